"""The functions that make descriptors. None of them touches storage."""

from __future__ import annotations

from jaqldask.functions.declare import Effect, builtin
from jaqldask.io.options import means_to_keep
from jaqldask.values.context import current_context
from jaqldask.values.schema import ANY
from jaqldask.values.types import Record, Schema, Value

_WRITERS_OPTIONS = (
    "append",
    "compression",
    "converter",
    "encoding",
    "parts",
    "partitionBy",
    "storageOptions",
)


def _descriptor(kind: str, location: Value, options: Record | None, *sides: str) -> Record:
    given = {} if options is None else dict.fromkeys(sides or ["options"], options)
    return {"type": kind, "location": location} | given


@builtin("jsonl")
def jsonl(location: Value, options: Record | None = None) -> Record:
    """A descriptor for one JSON value a line."""
    return _descriptor("jsonl", location, options)


@builtin("lines")
def lines(location: Value, options: Record | None = None) -> Record:
    """A descriptor for lines of text. The option `schema` applies only to reading."""
    given = (options or {}).items()
    shared = {name: v for name, v in given if name in _WRITERS_OPTIONS or means_to_keep(name, v)}
    descriptor = _descriptor("lines", location, options, "inoptions")
    return descriptor | {"outoptions": shared} if shared else descriptor


@builtin("del")
def del_(location: Value, options: Record | None = None) -> Record:
    """A descriptor for delimited text with no header."""
    return _descriptor("del", location, options, "inoptions", "outoptions")


@builtin("csv")
def csv(location: Value, options: Record | None = None) -> Record:
    """A descriptor for records named by a header row."""
    return _descriptor("csv", location, options)


@builtin("parquet")
def parquet(location: Value, options: Record | None = None) -> Record:
    """A descriptor for Parquet files."""
    return _descriptor("parquet", location, options)


@builtin("table")
def table(location: Value, options: Record | None = None) -> Record:
    """A descriptor for records in column groups, perhaps sorted."""
    return _descriptor("table", location, options)


@builtin("hdfs")
def hdfs(location: Value, options: Record | None = None) -> Record:
    """A descriptor for Hadoop SequenceFiles, on any store."""
    return _descriptor("hdfs", location, options)


@builtin("xml")
def xml(location: Value, options: Record | None = None) -> Record:
    """A descriptor for chosen elements of XML files."""
    return _descriptor("xml", location, options)


@builtin("file")
def file(location: Value, options: Record | None = None) -> Record:
    """A descriptor for a JSON array, or a run of JSON values."""
    return _descriptor("local", location, options)


@builtin("sql")
def sql(location: Value, options: Record | None = None) -> Record:
    """A descriptor for rows in the database at a SQLAlchemy URL."""
    return _descriptor("sql", location, options)


@builtin("hbase")
def hbase(location: Value, options: Record | None = None) -> Record:
    """A descriptor for an HBase table."""
    return _descriptor("hbase", location, options)


@builtin("jaqltemp")
def jaqltemp(location: Value, schema: Schema) -> Record:
    """A descriptor for compact binary files whose elements match the schema."""
    return _descriptor("jaqltemp", location, {"schema": schema})


@builtin("HadoopTemp", effects=Effect.VARIES)
def hadoop_temp(schema: Schema = ANY) -> Record:
    """A `jaqltemp` descriptor at a new location, which is removed when the statement ends."""
    return jaqltemp(current_context().temporary_location(), schema)


@builtin("http")
def http(url: str, args: Record | None = None, options: Record | None = None) -> Record:
    """A descriptor for the JSON reply to a GET request. `args` are its query parameters."""
    if args is not None:
        options = (options or {}) | {"args": args}
    return _descriptor("uri", url, options, "inoptions")
