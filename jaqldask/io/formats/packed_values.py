"""An array of any Jaql values as compressed MessagePack, with nothing changed or reordered."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any

from msgspec import DecodeError, msgpack

from jaqldask.errors import JaqlError
from jaqldask.io.formats.hadoop_codecs import BLOCK_SIZE, CODECS, check_size
from jaqldask.io.formats.jaql_binary import stored_decimal, stored_literal
from jaqldask.values.types import Array, NoneType, Regex, Span, Value

_BLOCK_ROWS = 2048
_ZSTD = CODECS["zstd"]
_NATIVE = {NoneType, bool, int, float, str, bytes, datetime, list, dict}
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG, _DECFLOAT, _STRING, _RECORD, _REGEX, _SPAN, _LITERAL = range(7)


def blocks_of_rows(batches: Iterable[Array], size: int = _BLOCK_ROWS) -> Iterator[Array]:
    """The same rows, in blocks that are neither empty nor longer than `size`."""
    return (rows[start : start + size] for rows in batches for start in range(0, len(rows), size))


def pack(values: Array) -> bytes:
    return _compressed(_encoded(values))


def pack_in_pieces(values: Array) -> Iterator[bytes]:
    """Like `pack`, but large values go into as many blocks as keep each one small."""
    plain = _encoded(values)
    if len(plain) <= BLOCK_SIZE or len(values) == 1:
        yield _compressed(plain)
        return
    for piece in blocks_of_rows([values], max(len(values) * BLOCK_SIZE // len(plain) // 2, 1)):
        yield from pack_in_pieces(piece)


def _compressed(plain: bytes) -> bytes:
    check_size(len(plain))
    return _ZSTD.pack(plain)


def unpack(data: bytes) -> Array:
    try:
        values: Array = _decode_array(_ZSTD.unpack(data))
    except (DecodeError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise JaqlError(f"a block of values is damaged: {error}") from None
    return values


def _encoded(values: Array) -> bytes:
    try:
        if _all_native(values):
            with suppress(OverflowError, UnicodeError):
                return msgpack.encode(values)
        return msgpack.encode(_extended(values))
    except RecursionError:
        raise JaqlError("a value is nested too deeply to be written") from None


def _all_native(values: Array) -> bool:
    """Checked a level of nesting at a time. msgspec would write a decfloat as a string."""
    while values:
        kinds = set(map(type, values))
        if not kinds <= _NATIVE:
            return False
        if list not in kinds and dict not in kinds:
            break
        nested = [v.values() if type(v) is dict else v for v in values if type(v) in (dict, list)]
        values = list(chain.from_iterable(nested))
    return True


def _extended(value: Value) -> Any:
    """The value, with an extension type for each part that MessagePack lacks."""
    kind = type(value)
    if kind is list:
        return list(map(_extended, value))
    if kind is dict:
        if any(map(_SURROGATE.search, value)):
            return _holding(_RECORD, [list(field) for field in value.items()])
        return dict(zip(value, map(_extended, value.values()), strict=True))
    if kind is str and _SURROGATE.search(value):
        return msgpack.Ext(_STRING, value.encode("utf-8", "surrogatepass"))
    if kind is int and not -(2**63) <= value < 2**63:
        return msgpack.Ext(_LONG, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if kind in _NATIVE:
        return value
    if kind is Decimal:
        return msgpack.Ext(_DECFLOAT, str(value).encode())
    if kind is Regex:
        return _holding(_REGEX, [value.pattern, value.flags])
    if kind is Span:
        return _holding(_SPAN, [value.begin, value.end])
    return _holding(_LITERAL, [repr(value)])


def _holding(code: int, parts: Array) -> msgpack.Ext:
    return msgpack.Ext(code, msgpack.encode(_extended(parts)))


_FROM_BYTES: dict[int, Callable[[bytes], Value]] = {
    _LONG: lambda data: int.from_bytes(data, signed=True),
    _DECFLOAT: lambda data: stored_decimal(data.decode()),
    _STRING: lambda data: data.decode("utf-8", "surrogatepass"),
}
_FROM_PARTS: dict[int, Callable[..., Value]] = {
    _RECORD: lambda *fields: dict(fields),
    _REGEX: Regex,
    _SPAN: Span,
    _LITERAL: stored_literal,
}


def _from_extension(code: int, data: memoryview) -> Value:
    if code in _FROM_BYTES:
        return _FROM_BYTES[code](bytes(data))
    if code not in _FROM_PARTS:
        raise ValueError(f"the type {code} is unknown")
    return _FROM_PARTS[code](*_decode_array(data))


_decode_array = msgpack.Decoder(list, ext_hook=_from_extension).decode
