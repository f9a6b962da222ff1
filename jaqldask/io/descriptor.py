"""From a descriptor to the source or sink that it names."""

from __future__ import annotations

from typing import Any, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.io.base import Sink, Source
from jaqldask.io.file_sink import file_sink
from jaqldask.io.file_source import FileSource
from jaqldask.io.formats.base import FileFormat
from jaqldask.io.options import option
from jaqldask.io.registry import TYPES, Connector, find_type
from jaqldask.io.rejects import ErrorPolicy
from jaqldask.values.context import CURRENT
from jaqldask.values.text import describe
from jaqldask.values.types import Function, Record, Value

_ADAPTER_TYPES = {
    "com.ibm.jaql.io.hadoop.DefaultHadoop{}Adapter": "hdfs",
    "com.ibm.jaql.io.stream.FileStream{}Adapter": "local",
}
_HADOOP_TYPES = ("hdfs", "lines", "del", "jaqltemp")
_TEXT_FORMAT = "org.apache.hadoop.mapred.Text{}Format"


class _Resolved(NamedTuple):
    handler: FileFormat | Connector
    location: Value
    options: Record
    converter: Function | None


def _adapters() -> dict[str, Any]:
    context = CURRENT.get(None)
    return {} if context is None else context.adapters


def side_options(descriptor: Value, side: str) -> Record:
    """`inoptions` or `outoptions`, laid over the defaults of a type that a query registered."""
    if type(descriptor) is not dict:
        raise JaqlError(
            f"a descriptor is a record, not {describe(descriptor)}",
            hint="make one with a function such as jsonl('data.jsonl') or csv('data.csv')",
        )
    own = option(descriptor, side, dict, None)
    own = option(descriptor, "options", dict, {}) if own is None else own
    registered = _adapters().get(option(descriptor, "type", str, ""))
    return (registered.get(side) or {}) | own if type(registered) is dict else own


def _class_of(name: str | None, options: Record, direction: str) -> Any:
    adapters = _adapters()
    registered = None if name is None else adapters.get(name)
    if isinstance(registered, type):
        return registered
    adapter = option(options, "adapter", str, None)
    if registered is not None and name not in TYPES:
        name = "hdfs"
    named = None if name is None else find_type(name, tuple(adapters))
    if adapter is None:
        if named is None:
            raise JaqlError("a descriptor needs a type")
        return named
    meant = {pattern.format(direction): kind for pattern, kind in _ADAPTER_TYPES.items()}
    if adapter not in meant:
        raise JaqlError(f"unknown adapter '{adapter}'", hint=f"use {' or '.join(meant)}")
    keeps_type = meant[adapter] == "hdfs" and name in _HADOOP_TYPES
    return named if keeps_type else find_type(meant[adapter])


def _resolve(descriptor: Value, writing: bool) -> _Resolved:
    options = side_options(descriptor, "outoptions" if writing else "inoptions")
    direction = "Output" if writing else "Input"
    name = option(descriptor, "type", str, None)
    kind = _class_of(name, options, direction)
    location = descriptor.get("location")
    if location is None and getattr(kind, "needs_location", True):
        raise JaqlError("a descriptor needs a location")
    if issubclass(kind, Connector):
        return _Resolved(kind(), location, options, None)
    converter = options.get("converter")
    if not isinstance(converter, Function):
        return _Resolved(kind.choose(options, writing), location, options, None)
    options = {name: value for name, value in options.items() if name != "converter"}
    if options.get("format") == _TEXT_FORMAT.format(direction):
        kind = find_type("lines")
    return _Resolved(kind.choose(options, writing), location, options, converter)


def _rejects_sink(options: Record) -> Sink | None:
    if not ErrorPolicy.of(options).lists:
        return None
    target = options["rejects"]
    if type(target) is not dict:
        target = {"type": "jsonl", "location": option(options, "rejects", str, None)}
    sink = open_sink(target)
    sink.prepare()
    return sink


def open_source(descriptor: Value) -> Source:
    """What one descriptor reads. Files are listed now."""
    handler, location, options, converter = _resolve(descriptor, writing=False)
    if isinstance(handler, Connector):
        return handler.source(location, options)
    locations = location if type(location) is list else [location]
    if not locations or any(type(each) is not str for each in locations):
        raise JaqlError(f"a location is a string or an array of strings, not {describe(location)}")
    return FileSource(handler, locations, options, converter, _rejects_sink(options))


def open_sink(descriptor: Value) -> Sink:
    """Where one descriptor writes. Nothing changes there until the sink's `commit`."""
    handler, location, options, converter = _resolve(descriptor, writing=True)
    if isinstance(handler, Connector):
        return handler.sink(location, options)
    if type(location) is not str:
        raise JaqlError(f"a location to write is a string, not {describe(location)}")
    return file_sink(handler, location, options, converter)
