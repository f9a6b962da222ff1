"""Conversions between types. Those whose names start with `try` give null instead of failing."""

from __future__ import annotations

import decimal
import re
from decimal import Decimal
from typing import TypeVar

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import builtin
from jaqldask.values.literals import DECIMAL_TEXT, LONG_TEXT, MAX_DIGITS, NOT_FINITE, parse_long
from jaqldask.values.numbers import DECIMAL, to_decimal, to_double
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import NUMBER_TYPES, Number, Value

T = TypeVar("T")

_INTEGER = re.compile(LONG_TEXT)
_DECIMAL = re.compile(DECIMAL_TEXT)
_BOOLEANS = {"true": True, "false": False}


def _needed(result: T | None, x: Value, kind: str, lenient: str) -> T | None:
    if result is None and x is not None:
        raise JaqlError(
            f"cannot convert {describe(x)} to a {kind}",
            hint=f"{lenient}(x) gives null for such a value",
        )
    return result


@builtin("tryLong")
def try_long(x: Value) -> int | None:
    """Like `long`, but null where that fails.

    jaql> ['12', '-', 3.9] -> transform tryLong($)
    [12, null, 3]
    """
    kind = type(x)
    if kind is str:
        if x.isdigit() and x.isascii() and len(x) < 100:
            return int(x)
        text = x.strip()
        return parse_long(text) if len(text) <= MAX_DIGITS and _INTEGER.fullmatch(text) else None
    if kind is float:
        return int(x) if x - x == 0 else None
    return int(x) if kind is int or kind is bool or kind is Decimal else None


@builtin("long", inline=True)
def long(x: Value) -> int | None:
    """A number truncated toward zero, an integer's text (decimal or `0x`), or a boolean as 1 or 0.

    jaql> [long(-2.9), long(' 42 '), long('0xff'), long(true)]
    [-2, 42, 255, 1]
    jaql> long('1.5')
    error: cannot convert
    """
    return (
        int(x)
        if (type(x) is str and x.isdigit() and x.isascii() and len(x) < 100)
        or (type(x) is float and x - x == 0)
        else x
        if type(x) is int
        else _needed(try_long(x), x, "long", "tryLong")
    )


@builtin("tryDouble")
def try_double(x: Value) -> float | None:
    """Like `double`, but null where that fails.

    jaql> ['0.25', 'n/a'] -> transform tryDouble($)
    [0.25, null]
    """
    if type(x) is not str:
        return to_double(x) if type(x) in NUMBER_TYPES else None
    try:
        number = float(x)
    except ValueError:
        text = x.strip()
        suffixed = text.endswith(("d", "D")) and _DECIMAL.fullmatch(text[:-1])
        return float(text[:-1]) if suffixed else None
    if number - number == 0:
        return number if x.isascii() and "_" not in x else None
    return number if _DECIMAL.fullmatch(x.strip()) else NOT_FINITE.get(x.strip())


@builtin("double", inline=True)
def double(x: Value) -> float | None:
    """A number, or the text of one, as a double.

    jaql> [double(1), double('2.5e3')]
    [1.0, 2500.0]
    """
    return (
        float(x)
        if type(x) is float
        or (type(x) is int and -1e308 < x < 1e308)
        or (type(x) is str and x.isascii() and x.replace(".", "", 1).isdigit())
        else _needed(try_double(x), x, "double", "tryDouble")
    )


@builtin("tryDecfloat")
def try_decfloat(x: Value) -> Decimal | None:
    """Like `decfloat`, but null where that fails.

    jaql> ['9.90', ''] -> transform tryDecfloat($)
    [9.90m, null]
    """
    try:
        if type(x) is str:
            text = x.strip().removesuffix("m")
            return DECIMAL.create_decimal(text) if _DECIMAL.fullmatch(text) else None
        return to_decimal(x) if type(x) in NUMBER_TYPES else None
    except (decimal.DecimalException, JaqlError):
        return None


@builtin("decfloat")
def decfloat(x: Value) -> Decimal | None:
    """A number, or the text of one, as a decfloat of at most 34 digits.

    jaql> decfloat('0.1') + decfloat('0.2')
    0.3m
    """
    return _needed(try_decfloat(x), x, "decfloat", "tryDecfloat")


@builtin("number")
def number(x: Value) -> Number | None:
    """A number as it is, and the text of one as a decfloat.

    jaql> [number(1), number('1')]
    [1, 1m]
    """
    kept: Number | None = x if type(x) in NUMBER_TYPES else decfloat(x)
    return kept


@builtin("tryNumber")
def try_number(x: Value) -> Number | None:
    """Like `toNumber`, but null where that fails.

    jaql> ['7', '7.5', 'seven'] -> transform tryNumber($)
    [7, 7.5m, null]
    """
    found: Number | None = x if type(x) in NUMBER_TYPES else try_long(x)
    return try_decfloat(x) if found is None else found


@builtin("toNumber")
def to_number(x: Value) -> Number | None:
    """A number as it is; text as a long if it is an integer, else a decfloat; a boolean as 1 or 0.

    jaql> [toNumber('12'), toNumber('12.50'), toNumber(true)]
    [12, 12.50m, 1]
    """
    return _needed(try_number(x), x, "number", "tryNumber")


@builtin("tryBoolean")
def try_boolean(x: Value) -> bool | None:
    """A boolean as it is, the text `true` or `false` in any letter case, and otherwise null.

    jaql> ['TRUE', 'maybe'] -> transform tryBoolean($)
    [true, null]
    """
    return _BOOLEANS.get(x.strip().lower()) if type(x) is str else x if type(x) is bool else None


@builtin("toString", inline=True)
def to_string(x: Value) -> str | None:
    """The value's text, as `strcat` has it; null for null.

    jaql> [toString(404), toString('a'), toString(null)]
    ["404", "a", null]
    """
    return None if x is None else text_of(x)
