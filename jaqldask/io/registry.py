"""The descriptor types, each a class that is imported when it is first used."""

from __future__ import annotations

from abc import ABC
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from jaqldask.errors import JaqlError, suggest
from jaqldask.values.types import Record, Value

if TYPE_CHECKING:
    from jaqldask.io.base import Sink, Source

ENTRY_POINT_GROUP = "jaqldask.formats"

TYPES = {
    "jsonl": "jaqldask.io.formats.jsonl:JsonLines",
    "lines": "jaqldask.io.formats.lines:Lines",
    "del": "jaqldask.io.formats.delimited:Delimited",
    "csv": "jaqldask.io.formats.csv:Csv",
    "parquet": "jaqldask.io.formats.parquet:Parquet",
    "xml": "jaqldask.io.formats.xml:Xml",
    "hdfs": "jaqldask.io.formats.hadoop:Hadoop",
    "jaqltemp": "jaqldask.io.formats.jaqltemp:JaqlTemp",
    "local": "jaqldask.io.formats.json_file:JsonFile",
    "table": "jaqldask.io.table:Table",
    "sql": "jaqldask.io.sql:Sql",
    "hbase": "jaqldask.io.hbase:HBase",
    "uri": "jaqldask.io.http:Http",
    "array": "jaqldask.io.task_list:TaskList",
}


class Connector(ABC):  # noqa: B024 - either method may be left out
    """A descriptor type that is not a file format. It is made with no arguments."""

    #: A descriptor with no location is refused before it gets here.
    needs_location = True

    def source(self, location: Value, options: Record) -> Source:
        raise JaqlError(f"a {type(self).__name__} descriptor cannot be read")

    def sink(self, location: Value, options: Record) -> Sink:
        raise JaqlError(f"a {type(self).__name__} descriptor cannot be written")


def find_type(name: str, others: tuple[str, ...] = ()) -> Any:
    """The `FileFormat` or `Connector` class of a built-in or installed type.

    `others` are further names to suggest for a misspelt one.
    """
    if name in TYPES:
        return resolve_name(TYPES[name])
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = [*TYPES, *installed.names, *others]
        raise JaqlError(f"unknown descriptor type '{name}'", hint=suggest(name, known))
    try:
        return installed[name].load()
    except (ImportError, AttributeError) as error:
        raise JaqlError(f"cannot load the plug-in for the type '{name}': {error}") from None


def missing_extra(purpose: str, extra: str) -> JaqlError:
    """The error for a driver that is not installed."""
    return JaqlError(
        f"{purpose} needs a package that is not installed",
        hint=f"pip install 'jaqldask[{extra}]'",
    )
