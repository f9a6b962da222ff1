"""Reaching an HBase table, and how its keys, columns and cells stand for a record's parts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.io.formats import jaql_binary
from jaqldask.io.formats.sequence_file import utf8_bytes, utf8_text
from jaqldask.io.options import choice_option, count_option, option
from jaqldask.io.registry import missing_extra
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Record, Value

KEY = "key"
DEFAULT_FAMILY = "default"


def raw_bytes(value: Value, role: str = "cell") -> bytes:
    if type(value) is bytes:
        return value
    if type(value) is not str:
        raise JaqlError(f"an HBase {role} must be a string or binary, not {describe(value)}")
    return utf8_bytes(value)


def _text_bytes(value: Value) -> bytes:
    return utf8_bytes(text_of(value))


_CELLS: dict[str, tuple[Callable[[Value], bytes], Callable[[bytes], Value]]] = {
    "jaql": (jaql_binary.encode, jaql_binary.decode),
    "string": (_text_bytes, utf8_text),
    "binary": (raw_bytes, bytes),
}


@lru_cache(maxsize=4096)
def column_of(field: str) -> bytes:
    family, mark, qualifier = field.partition("#")
    if not mark:
        family, qualifier = DEFAULT_FAMILY, field
    if not family or ":" in family:
        raise JaqlError(f"the field '{field}' does not start with a column family's name")
    return utf8_bytes(f"{family}:{qualifier}")


@lru_cache(maxsize=4096)
def field_of(column: bytes) -> str:
    family, _, qualifier = utf8_text(column).partition(":")
    is_bare = family == DEFAULT_FAMILY and "#" not in qualifier and qualifier != KEY
    return qualifier if is_bare else f"{family}#{qualifier}"


def family_of(column: bytes) -> bytes:
    return column.partition(b":")[0]


class HBaseTable:
    def __init__(self, location: Value, options: Record) -> None:
        if type(location) is not str:
            raise JaqlError(f"an HBase table's name must be a string, not {describe(location)}")
        self.name = location
        # Settled here, since workers keep the environment that they started with.
        self.server = option(options, "server", str, os.environ.get("HBASE_THRIFT", "localhost"))
        host, _, port = self.server.partition(":")
        if not host or not (port or "0").isdecimal() or int(port or 0) > 65535:
            raise JaqlError(f"an HBase server is named as host or host:port, not '{self.server}'")
        self._settings = {
            "host": host,
            "port": int(port or 9090),
            "timeout": 1000 * count_option(options, "timeout", 60, least=1),
            "transport": choice_option(options, "transport", ("buffered", "framed"), "buffered"),
            "protocol": choice_option(options, "protocol", ("binary", "compact"), "binary"),
        }
        self.cells = choice_option(options, "cells", _CELLS, "jaql")
        self.encode, self.decode = _CELLS[self.cells]

    def describe(self) -> str:
        return f"HBase table {self.name} at {self.server}"

    def is_in(self, connection: Any) -> bool:
        return utf8_bytes(self.name) in connection.tables()

    @contextmanager
    def connection(self, action: str) -> Iterator[Any]:
        try:
            import happybase
            from thriftpy2.thrift import TException
        except ImportError:
            raise missing_extra("HBase", "hbase") from None
        try:
            with closing(happybase.Connection(autoconnect=False, **self._settings)) as connection:
                connection.open()
                yield connection
        except (TException, OSError) as error:
            message = getattr(error, "message", None) or str(error)
            cause = message.decode(errors="replace") if type(message) is bytes else message
            first_line = cause.partition("\n")[0]
            raise JaqlError(f"cannot {action} the {self.describe()}: {first_line}") from None
