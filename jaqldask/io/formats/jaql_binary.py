"""Jaql's self-describing binary values: a tag byte and a body."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.values.context import current_context
from jaqldask.values.dates import from_millis, to_millis
from jaqldask.values.numbers import DECIMAL
from jaqldask.values.text import describe
from jaqldask.values.types import Function, Record, Regex, Schema, Span, Value, type_of

NULL, LONG_ARRAY, ARRAY, RECORD, BOOLEAN, STRING, BINARY, LONG, DECFLOAT, DATE = range(2, 12)
FUNCTION, SCHEMA, REGEX, SPAN, DOUBLE = 12, 13, 15, 16, 17
_JAVA_OBJECTS = (14, 18, 19)
_REGEX_FLAGS = {"g": 1, "i": 4, "m": 2}
# A first byte below its base is the number itself.
_SIZE, _BIG_SIZE = 252, 248

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_read_double = struct.Struct(">d").unpack_from
_tagged_double = struct.Struct(">Bd").pack


def decode(data: bytes) -> Value:
    """The one value that fills `data`."""
    try:
        if data[0] == RECORD:
            value, end = _record(data, 1)
        else:
            value, end = _value(data, 0)
    except (IndexError, struct.error):
        raise JaqlError("a binary value is cut short") from None
    except UnicodeError:
        raise JaqlError("a binary value holds text that is not UTF-8") from None
    except (ArithmeticError, ValueError):
        raise JaqlError("a binary value holds a decfloat that is not valid") from None
    except RecursionError:
        raise JaqlError("a binary value is nested too deeply") from None
    if end != len(data):
        raise JaqlError(f"a binary value takes {end} bytes, but its record has {len(data)}")
    return value


def _size(data: bytes, at: int, base: int = _SIZE) -> tuple[int, int]:
    first = data[at]
    if first < base:
        return first, at + 1
    end = at + 2 + first - base
    return base + int.from_bytes(data[at + 1 : end]), end


def _sized(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = _size(data, at)
    return data[at : at + size], at + size


def _record(data: bytes, at: int) -> tuple[Value, int]:
    # Calls are most of the cost, so the usual types are decoded in line, with tags as literals.
    count = data[at]
    at += 1
    if count >= 252:
        count, at = _size(data, at - 1)
    record: Record = {}
    while count:
        count -= 1
        size = data[at]
        at += 1
        if size >= 252:
            size, at = _size(data, at - 1)
        end = at + size
        name = data[at:end].decode()
        tag = data[end]
        if tag == 7 and (size := data[end + 1]) < 252:
            at = end + 2 + size
            record[name] = data[end + 2 : at].decode()
        elif tag == 9 and (first := data[end + 1]) >= 8:
            if first < 248:
                at = end + 2
                record[name] = first - 128
            else:
                at = end + first - 245
                record[name] = 120 + int.from_bytes(data[end + 2 : at])
        elif tag == 17:
            at = end + 9
            (record[name],) = _read_double(data, end + 1)
        elif tag == 5:
            record[name], at = _record(data, end + 1)
        else:
            record[name], at = _value(data, end)
    return record, at


def _value(data: bytes, at: int) -> tuple[Value, int]:
    tag = data[at]
    at += 1
    if tag in (ARRAY, LONG_ARRAY):
        count, at = _size(data, at, _SIZE if tag == ARRAY else _BIG_SIZE)
        array = []
        for _ in range(count):
            element, at = _record(data, at + 1) if data[at] == RECORD else _value(data, at)
            array.append(element)
        return array, at
    if tag == LONG:
        first = data[at]
        if 8 <= first < 248:
            return first - 128, at + 1
        end = at + (first - 246 if first >= 248 else 9 - first)
        rest = int.from_bytes(data[at + 1 : end])
        return 120 + rest if first >= 248 else rest - 120 - 256 ** (8 - first), end
    if tag == STRING:
        text, at = _sized(data, at)
        return text.decode(), at
    if tag == NULL:
        return None, at
    if tag == BOOLEAN:
        return data[at] != 0, at + 1
    if tag == DOUBLE:
        return _read_double(data, at)[0], at + 8
    if tag == RECORD:
        return _record(data, at)
    return _rare_value(tag, data, at)


def _rare_value(tag: int, data: bytes, at: int) -> tuple[Value, int]:
    if tag == BINARY:
        return _sized(data, at)
    if tag == DATE:
        return from_millis(struct.unpack_from(">q", data, at)[0]), at + 8
    if tag == REGEX:
        pattern, at = _sized(data, at)
        flags = "".join(flag for flag, bit in _REGEX_FLAGS.items() if data[at] & bit)
        return Regex(pattern.decode(), flags), at + 1
    if tag == SPAN:
        begin, at = _size(data, at, _BIG_SIZE)
        length, at = _size(data, at, _BIG_SIZE)
        return Span(begin, begin + length), at
    if tag not in (DECFLOAT, FUNCTION, SCHEMA):
        what = "a Java object" if tag in _JAVA_OBJECTS else "unknown"
        raise JaqlError(f"a binary value has the type tag {tag}, which is {what}")
    end = at + 2 + int.from_bytes(data[at : at + 2])
    # Java's modified UTF-8 spells NUL in two bytes, and each half of a surrogate pair in three.
    halves = data[at + 2 : end].replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    text = halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if tag == DECFLOAT:
        return stored_decimal(text), end
    return stored_literal(text if tag == FUNCTION else f"schema {text}"), end


def stored_decimal(text: str) -> Decimal:
    number = DECIMAL.create_decimal(text)
    if not number.is_finite():
        raise ValueError(text)
    return number


def stored_literal(text: str) -> Value:
    """A stored schema or function, which is parsed and never called."""
    return current_context().literal(text)


def encode(value: Value) -> bytes:
    """The value's bytes, with each record's fields in name order as the format demands."""
    out = bytearray()
    try:
        _write_all((value,), out)
    except UnicodeError:
        raise JaqlError(
            "Jaql's binary format cannot hold text with a lone surrogate",
            hint="jsonl and jaqltemp can",
        ) from None
    except RecursionError:
        raise JaqlError("a value is nested too deeply to be written") from None
    return bytes(out)


def _unsigned(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8 or 1)


def _size_bytes(size: int, base: int = _SIZE) -> bytes:
    if size < base:
        return bytes((size,))
    rest = _unsigned(size - base)
    return bytes((base - 1 + len(rest),)) + rest


def _sized_bytes(data: bytes) -> bytes:
    return _size_bytes(len(data)) + data


def _long_bytes(number: int) -> bytes:
    if not -(2**63) <= number < 2**63:
        raise JaqlError(
            f"Jaql's binary format cannot hold {describe(number)}, which needs over 64 bits",
            hint="jsonl and jaqltemp hold integers of any size",
        )
    if number >= 120:
        rest = _unsigned(number - 120)
        return bytes((LONG, 247 + len(rest))) + rest
    if number >= -120:
        return bytes((LONG, number + 128))
    rest = _unsigned(-121 - number)
    return bytes((LONG, 8 - len(rest), *(byte ^ 255 for byte in rest)))


_SMALL_LONGS = [_long_bytes(number) for number in range(1024)]
_STRING_HEADS = [bytes((STRING, size)) for size in range(_SIZE)]


@lru_cache(maxsize=512)
def _layout(names: tuple[str, ...]) -> tuple[bytes, list[tuple[str, bytes]]]:
    """A record's first bytes, and its sorted names with their bytes."""
    fields = [(name, _sized_bytes(name.encode())) for name in sorted(names)]
    return bytes((RECORD,)) + _size_bytes(len(names)), fields


def _write_all(values: Any, out: bytearray) -> None:
    for value in values:
        kind = type(value)
        if kind is dict:
            head, fields = _layout(tuple(value))
            out += head
            for name, label in fields:
                out += label
                field = value[name]
                kind = type(field)
                if kind is str and len(text := field.encode()) < 252:
                    out += _STRING_HEADS[len(text)]
                    out += text
                elif kind is int:
                    out += _SMALL_LONGS[field] if 0 <= field < 1024 else _long_bytes(field)
                elif kind is float:
                    out += _tagged_double(DOUBLE, field)
                else:
                    _write_all((field,), out)
        elif kind is list:
            out.append(ARRAY)
            out += _size_bytes(len(value))
            _write_all(value, out)
        else:
            out += (_ATOMS.get(kind) or _ATOMS[type_of(value)])(value)


def _short_text(tag: int, text: str) -> bytes:
    def halves(found: re.Match[str]) -> str:
        return "".join(map(chr, struct.unpack(">2H", found[0].encode("utf-16-be"))))

    data = _ASTRAL.sub(halves, text).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) > 0xFFFF:
        raise JaqlError("Jaql's binary format cannot hold a function or schema of over 64 KiB")
    return struct.pack(">BH", tag, len(data)) + data


def _regex_bytes(regex: Regex) -> bytes:
    flags = sum(bit for flag, bit in _REGEX_FLAGS.items() if flag in regex.flags)
    return bytes((REGEX, *_sized_bytes(regex.pattern.encode()), flags))


def _span_bytes(span: Span) -> bytes:
    if not 0 <= span.begin <= span.end < 2**63:
        raise JaqlError(f"Jaql's binary format cannot hold {describe(span)}")
    sizes = (_size_bytes(size, _BIG_SIZE) for size in (span.begin, span.end - span.begin))
    return bytes((SPAN,)) + b"".join(sizes)


_ATOMS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"\x02",
    bool: lambda truth: b"\x06\x01" if truth else b"\x06\x00",
    str: lambda text: b"\x07" + _sized_bytes(text.encode()),
    bytes: lambda data: b"\x08" + _sized_bytes(data),
    int: _long_bytes,
    float: lambda number: _tagged_double(DOUBLE, number),
    Decimal: lambda number: _short_text(DECFLOAT, str(number)),
    datetime: lambda date: struct.pack(">Bq", DATE, to_millis(date)),
    Function: lambda function: _short_text(FUNCTION, function.text()),
    Schema: lambda schema: _short_text(SCHEMA, schema.text()),
    Regex: _regex_bytes,
    Span: _span_bytes,
}
