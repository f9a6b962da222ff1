"""Values as Jaql text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.values.dates import format_iso
from jaqldask.values.types import (
    Function,
    NoneType,
    Regex,
    Schema,
    Span,
    Value,
    type_name,
    type_of,
    with_article,
)

_UNSAFE = re.compile(r"[\x7f-\x9f\ud800-\udfff]")
_DESCRIPTION_WIDTH = 60


def quote(text: str) -> str:
    """A string literal that is also valid JSON."""
    quoted = encode_basestring(text)
    if quoted.isprintable():
        return quoted
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def format_long(number: int) -> str:
    try:
        return str(number)
    except ValueError:  # Past Python's limit on digits, which Decimal does not have.
        return str(Decimal(number))


def format_double(number: float) -> str:
    """Java's form: plain from 0.001 up to 10^7, and otherwise like 2.5E-7."""
    if 1e-3 <= abs(number) < 1e7 or number == 0:
        return repr(number)
    if not math.isfinite(number):
        return "NaN" if number != number else "Infinity" if number > 0 else "-Infinity"
    shortest = Decimal(repr(abs(number)))
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{shortest.adjusted()}"


_ATOMS: dict[type, Callable[[Any], str]] = {
    NoneType: lambda _: "null",
    bool: lambda truth: "true" if truth else "false",
    str: quote,
    int: format_long,
    float: format_double,
    Decimal: lambda number: f"{number}m",
    bytes: lambda data: f"hex('{data.hex().upper()}')",
    datetime: lambda moment: f"date('{format_iso(moment)}')",
    Schema: lambda schema: f"schema {schema.text()}",
    Function: lambda function: function.text(),
    Regex: lambda regex: f"regex({quote(regex.pattern)},'{regex.flags}')",
    Span: lambda span: f"span({span.begin},{span.end})",
}


def _write(value: Value, step: str | None, margin: str) -> str:
    kind = type(value)
    if kind is not list and kind is not dict:
        return (_ATOMS.get(kind) or _ATOMS[type_of(value)])(value)
    inner = margin + step if step else margin
    if kind is list:
        opening, closing = "[", "]"
        parts = [_write(element, step, inner) for element in value]
    else:
        opening, closing = "{", "}"
        parts = [f"{quote(name)}: {_write(field, step, inner)}" for name, field in value.items()]
    if step is None or not parts:
        return f"{opening}{', '.join(parts)}{closing}"
    return f"{opening}{inner}{(',' + inner).join(parts)}{margin}{closing}"


def dumps(value: Value, *, indent: int | None = None) -> str:
    """The value as Jaql text, which is plain JSON where the value is plain JSON.

    The text is one line, unless `indent` gives the number of blanks for each level.
    """
    try:
        return _write(value, None if indent is None else " " * indent, "\n")
    except RecursionError:
        raise JaqlError("this value nests too deeply to print") from None
    except TypeError:
        raise JaqlError("a record's field names must be strings") from None


def text_of(value: Value) -> str:
    """Like `dumps`, except that a string or a date is bare."""
    if type(value) is str:
        return value
    return format_iso(value) if type(value) is datetime else dumps(value)


def _beginning(value: Value, room: int) -> str:
    """Text that starts like `dumps(value)`, and stops soon after `room` characters."""
    kind = type(value)
    if kind is msgspec.Raw:  # A part that the query did not need decoded.
        return bytes(value)[: 4 * max(room, 0) + 4].decode(errors="ignore")
    if kind is int and value.bit_length() > 4096:
        return f"about {int(math.log10(abs(value))) + 1} digits"
    if kind is not list and kind is not dict:
        return dumps(value[: max(room, 0)] if kind is str or kind is bytes else value)
    text = "[" if kind is list else "{"
    for position, part in enumerate(value):
        if len(text) > room:
            break
        text += ", " if position else ""
        text += _beginning(part, room - len(text))
        if kind is dict:
            text += ": " + _beginning(value[part], room - len(text) - 2)
    return text + ("]" if kind is list else "}")


def describe(value: Value) -> str:
    """The type and the start of a value, for an error message: `a string ("12.50")`."""
    if value is None:
        return "null"
    text = _beginning(value, _DESCRIPTION_WIDTH)
    if len(text) > _DESCRIPTION_WIDTH:
        text = text[: _DESCRIPTION_WIDTH - 3] + "..."
    return f"{with_article(type_name(value))} ({text})"
