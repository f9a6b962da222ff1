"""From a `table` descriptor to its source or sink. Importing it does not import Arrow."""

from __future__ import annotations

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.base import Sink, Source
from jaqldask.io.listing import find, in_name_order
from jaqldask.io.registry import Connector
from jaqldask.io.stores.base import WritableStore
from jaqldask.io.stores.locate import absolute, is_stream, is_web, locate
from jaqldask.io.table.folder import ClosedTable, no_table
from jaqldask.values.text import describe
from jaqldask.values.types import Record, Value

_OPTIONS = (
    *("schema", "storage", "sort", "partitioner", "args", "overwrite"),
    *("compression", "rowGroupSize", "storageOptions"),
    # The descriptor that a write returns can be read, so it may carry a reader's options too.
    *("onError", "maxErrors", "rejects"),
)


class Table(Connector):
    def source(self, location: Value, options: Record) -> Source:
        tables = [table for each in _locations(location) for table in tables_at(each, options)]
        from jaqldask.io.table.source import TableSource

        return TableSource(tables)

    def sink(self, location: Value, options: Record) -> Sink:
        for name in options:
            if name not in _OPTIONS:
                raise JaqlError(f"a table has no option {name}", hint=suggest(name, _OPTIONS))
        from jaqldask.io.table.sink import TableSink

        return TableSink([_writable(each, options) for each in _locations(location)], options)


def _locations(location: Value) -> list[str]:
    locations = location if type(location) is list else [location]
    if not locations or any(type(each) is not str for each in locations):
        raise JaqlError(f"a location is a string or an array of strings, not {describe(location)}")
    return locations


def tables_at(location: str, options: Record) -> list[ClosedTable]:
    """The table at a location, or those that a pattern matches."""
    if is_web(location):
        return [ClosedTable.at(*locate(location, options))]
    patterns = find(location, options)
    if not all(patterns):
        raise no_table(location)
    matches = in_name_order([match for pattern in patterns for match in pattern])
    return [ClosedTable.at(match.store, match.entry.path) for match in matches]


def _writable(location: str, options: Record) -> tuple[WritableStore, str]:
    store, path = locate(location, options)
    if not isinstance(store, WritableStore) or is_stream(location) or not store.can_name(location):
        raise JaqlError(f"cannot write a table to {location}: it needs a folder")
    with store.failing("write", path):
        return store, store.resolve(absolute(path))
