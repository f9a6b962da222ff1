"""Reading, writing and descriptors. Importing this module declares every I/O built-in."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect, builtin
from jaqldask.io import adapters, descriptor_functions, hadoop_functions, table_functions
from jaqldask.io.descriptor import open_sink, open_source
from jaqldask.io.descriptor_functions import hdfs, http
from jaqldask.io.listing import find, in_name_order
from jaqldask.io.serial import read_whole, write_whole
from jaqldask.values.types import Array, Record, Value

__all__ = ["adapters", "descriptor_functions", "hadoop_functions", "table_functions"]

_LS_DETAILS = (
    "modifyTime",
    "accessTime",
    "blockSize",
    "replication",
    "owner",
    "group",
    "permission",
)


@builtin("read", effects=Effect.READS)
def read(descriptor: Value) -> Array:
    """The elements stored there. An array of descriptors gives theirs, one after another."""
    if type(descriptor) is list:
        return [row for each in descriptor for row in read(each)]
    return read_whole(open_source(descriptor))


@builtin("write", effects=Effect.WRITES)
def write(a: Array, descriptor: Value) -> Value:
    """Store the elements in place of any earlier output, and give the descriptor."""
    sink = open_sink(descriptor)
    write_whole(sink, [a if sink.arrange is None else sink.arrange(a)])
    return descriptor


@builtin("localRead", "stRead", effects=Effect.READS)
def local_read(descriptor: Value) -> Array:
    """An older name for `read`."""
    return read(descriptor)


@builtin("localWrite", effects=Effect.WRITES)
def local_write(a: Array, descriptor: Value) -> Value:
    """An older name for `write`."""
    return write(a, descriptor)


@builtin("hdfsRead", effects=Effect.READS)
def hdfs_read(location: Value) -> Array:
    """`read(hdfs(location))`."""
    return read(hdfs(location))


@builtin("hdfsWrite", effects=Effect.WRITES)
def hdfs_write(location: Value, *options_and_array: Value) -> Value:
    """`a -> write(hdfs(location, options))`. The array comes last; the options may be left out."""
    match options_and_array:
        case (list() | None as rows,):
            return write(rows or [], hdfs(location))
        case (dict() | None as options, list() | None as rows):
            return write(rows or [], hdfs(location, options))
    raise JaqlError("hdfsWrite takes a location, perhaps a record of options, and an array")


@builtin("arrayRead", effects=Effect.READS)
def array_read(a: Array) -> Array:
    """The array's elements, each in a task of its own."""
    return a


@builtin("httpGet", effects=Effect.READS)
def http_get(url: str, args: Record | None = None, options: Record | None = None) -> Array:
    """`read(http(url, args, options))`."""
    return read(http(url, args, options))


@builtin("jaqlGet", effects=Effect.READS)
def jaql_get(url: str, args: Record | None = None) -> Value:
    """The JSON reply to a GET request, with no array around it."""
    return next(iter(http_get(url, args)), None)


@builtin("ls", effects=Effect.READS)
def ls(glob: str, options: Record | None = None) -> Array:
    """A record for each file or folder that matches: its path, length, times and owner."""
    matches = [match for part in find(glob, options or {}, hidden=True) for match in part]
    listing = []
    for store, _, entry in in_name_order(matches):
        with store.failing("list", entry.path):
            details = dict.fromkeys(_LS_DETAILS) | store.details(entry)
        length = 0 if entry.is_folder else entry.size
        listing.append({"path": store.url(entry.path), "length": length} | details)
    return listing
