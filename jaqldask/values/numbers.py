"""Arithmetic with Jaql's promotion and null rules."""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe
from jaqldask.values.types import NUMBER_TYPES, Number, Value

DECIMAL = decimal.Context(prec=34, rounding=decimal.ROUND_HALF_EVEN, Emin=-6143, Emax=6144)


def to_double(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def to_decimal(number: Number) -> Decimal:
    """A double by its exact binary value, rounded to 34 digits."""
    if type(number) is float and not math.isfinite(number):
        raise JaqlError(f"{describe(number)} has no value as a decfloat")
    return DECIMAL.create_decimal(number)


def whole(value: Value, role: str) -> int:
    """A number of any type that has no fraction, as an int. `role` names it in the error."""
    if type(value) is int:
        return value
    if type(value) in NUMBER_TYPES and math.isfinite(value) and value == int(value):
        return int(value)
    raise JaqlError(f"{role} must be a whole number, not {describe(value)}")


def promoted(
    phrase: str,
    longs: Callable[[int, int], Any],
    doubles: Callable[[float, float], Any],
    decimals: Callable[[Decimal, Decimal], Any],
) -> Callable[[Value, Value], Value]:
    """An operator that works in the wider type of its operands, and gives null for null."""

    def apply(left: Value, right: Value) -> Value:
        if left is None or right is None:
            return None
        first, second = type(left), type(right)
        if first is int and second is int:
            return longs(left, right)
        if first not in NUMBER_TYPES or second not in NUMBER_TYPES:
            hint = "double(x) turns text into a number, and strcat(x, y) joins any values as text"
            raise JaqlError(
                f"cannot {phrase.format(describe(left), describe(right))}",
                hint=hint if str in (first, second) else None,
            )
        if first is not Decimal and second is not Decimal:
            return doubles(to_double(left), to_double(right))
        try:
            return decimals(to_decimal(left), to_decimal(right))
        except decimal.DecimalException:
            operands = phrase.format(describe(left), describe(right))
            raise JaqlError(f"cannot {operands}: no decfloat holds the result") from None

    return apply


def divide_longs(left: int, right: int) -> int:
    """Truncates toward zero, where Python's `//` rounds down."""
    if right == 0:
        raise JaqlError("division by zero", hint="with a double on either side it gives Infinity")
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def divide_doubles(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _divide_decimals(left: Decimal, right: Decimal) -> Decimal | None:
    return DECIMAL.divide(left, right) if right else None


add_numbers = promoted("add {} and {}", operator.add, operator.add, DECIMAL.add)
subtract = promoted("subtract {1} from {0}", operator.sub, operator.sub, DECIMAL.subtract)
multiply = promoted("multiply {} by {}", operator.mul, operator.mul, DECIMAL.multiply)
divide = promoted("divide {} by {}", divide_longs, divide_doubles, _divide_decimals)


def add(left: Value, right: Value) -> Value:
    """`+`, which also joins two strings."""
    return left + right if type(left) is str and type(right) is str else add_numbers(left, right)


OPERATORS = {"+": add, "-": subtract, "*": multiply, "/": divide}
