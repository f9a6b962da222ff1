"""The built-ins for delimited text, indexes and HBase."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect, builtin
from jaqldask.io.descriptor import open_sink, open_source, side_options
from jaqldask.io.file_sink import file_sink
from jaqldask.io.file_source import FileSource
from jaqldask.io.formats.del_text import Dialect
from jaqldask.io.formats.jindex import JIndex
from jaqldask.io.serial import read_whole, write_whole
from jaqldask.values.types import Array, Record, Value


@builtin("jsonToDel")
def json_to_del(a: Array, options: Record | None = None) -> Array:
    """Each element as the line that `del` would write, given these options.

    jaql> [[1, 'a'], [null, 'b']] -> jsonToDel({delimiter: ';', quoted: false})
    ["1;a", ";b"]
    """
    return list(map(Dialect(options or {}).line, a))


def _index_file(descriptor: Record, side: str) -> tuple[str, Record]:
    location = descriptor.get("location")
    if type(location) is not str:
        raise JaqlError("an index needs a descriptor whose location is a string")
    storage = side_options(descriptor, side).get("storageOptions")
    return location, {"storageOptions": storage}


@builtin("buildJIndex", effects=Effect.WRITES)
def build_jindex(pairs: Array, descriptor: Record) -> Value:
    """Store `[key, value]` pairs, sorted by key, for `probeJIndex`; give the descriptor."""
    write_whole(file_sink(JIndex({}), *_index_file(descriptor, "outoptions")), [pairs])
    return descriptor


@builtin("probeJIndex", effects=Effect.READS)
def probe_jindex(descriptor: Record, bounds: Record | None) -> Array:
    """The stored pairs with keys from `bounds.low` to `bounds.high`. A missing bound is open."""
    location, options = _index_file(descriptor, "inoptions")
    return read_whole(FileSource(JIndex(bounds or {}), [location], options))


def _hbase(table: Value, side: str, options: Record | None) -> Record:
    return {"type": "hbase", "location": table} | ({} if options is None else {side: options})


@builtin("hbaseRead", effects=Effect.READS)
def hbase_read(table: Value, options: Record | None = None) -> Array:
    """The rows of an HBase table, as records."""
    return read_whole(open_source(_hbase(table, "inoptions", options)))


@builtin("hbaseWrite", effects=Effect.WRITES)
def hbase_write(a: Array, table: Value, options: Record | None = None) -> Value:
    """Put records, each with a field `key`, into an HBase table; give its descriptor."""
    descriptor = _hbase(table, "outoptions", options)
    write_whole(open_sink(descriptor), [a])
    return descriptor
