"""Mathematics. A result has the widest type of the arguments, unless its entry says otherwise."""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable
from decimal import Decimal

from jaqldask.errors import JaqlError
from jaqldask.functions.aggregates import Max, Min
from jaqldask.functions.declare import builtin
from jaqldask.functions.totals import EXACT, rounded
from jaqldask.values.numbers import DECIMAL, divide_doubles, divide_longs, promoted, to_double
from jaqldask.values.text import describe
from jaqldask.values.types import Number, Value

_MAX_POWER_BITS = 1_000_000
_MAX_DIGITS = 10_000
_SCALES = {digits: 10.0**digits for digits in range(16)}


def _divide_decimals(x: Decimal, y: Decimal) -> Decimal:
    if not y:
        raise JaqlError("division by zero")
    return EXACT.divide_int(x, y)


def _divide_doubles(x: float, y: float) -> float:
    return math.modf(divide_doubles(x, y))[1]


def _power_of_longs(x: int, y: int) -> int:
    if y < 0:
        raise JaqlError(
            f"pow cannot raise a long to a negative long, {describe(y)}",
            hint="with a double on either side it gives a double",
        )
    if abs(x) > 1 and (x.bit_length() - 1) * y > _MAX_POWER_BITS:
        raise JaqlError(f"the result of pow would have more than {_MAX_POWER_BITS:,} bits")
    power: int = x**y
    return power


def _power_of_doubles(x: float, y: float) -> float:
    try:
        return math.pow(x, y)
    except (OverflowError, ValueError):
        if x < 0 and not y.is_integer():
            return math.nan
        return math.copysign(math.inf, x if y % 2 == 1 else 1)


def _power_of_decimals(x: Decimal, y: Decimal) -> Decimal:
    if not x and y < 0:
        raise decimal.DivisionByZero
    return DECIMAL.power(x, y) if y else Decimal(1)


_remainder = promoted(
    "divide {} by {}",
    lambda x, y: x - y * divide_longs(x, y),
    lambda x, y: math.fmod(x, y) if y and math.isfinite(x) else math.nan,
    lambda x, y: EXACT.subtract(x, EXACT.multiply(y, _divide_decimals(x, y))),
)
_quotient = promoted(
    "divide {} by {}",
    divide_longs,
    _divide_doubles,
    lambda x, y: DECIMAL.plus(_divide_decimals(x, y)),
)
_power = promoted("raise {} to {}", _power_of_longs, _power_of_doubles, _power_of_decimals)


@builtin("abs", inline=True)
def absolute(x: Number) -> Number:
    """The absolute value.

    jaql> abs(-2.5)
    2.5
    """
    return x.copy_abs() if type(x) is Decimal else abs(x)  # type: ignore[return-value]  # A Number.


@builtin("sign")
def sign(x: Number) -> int | None:
    """-1, 0 or 1, as a long; null for NaN.

    jaql> sign(-0.5)
    -1
    """
    return (x > 0) - (x < 0) if x == x else None


@builtin("mod", inline=True)
def mod(x: Number, y: Number) -> Number:
    """The remainder, with the sign of `x`. Dividing by zero is an error, or NaN for doubles.

    jaql> [mod(7, 2), mod(-7, 2), mod(7.5, 2)]
    [1, -1, 1.5]
    """
    return x % y if type(x) is int and type(y) is int and x >= 0 < y else _remainder(x, y)


@builtin("div", inline=True)
def div(x: Number, y: Number) -> Number:
    """The quotient, truncated toward zero.

    jaql> [div(-7, 2), div(7.5, 2)]
    [-3, 3.0]
    """
    return x // y if type(x) is int and type(y) is int and x >= 0 < y else _quotient(x, y)


@builtin("pow")
def power(x: Number, y: Number) -> Number:
    """`x` to the power `y`. Two longs give an exact long, so `y` cannot then be negative.

    jaql> [pow(2, 64), pow(2.0, -1)]
    [18446744073709551616, 0.5]
    """
    result: Number = _power(x, y)
    return result


def _of_decimal(name: str, function: Callable[[Decimal], Decimal], x: Decimal) -> Decimal:
    try:
        if (result := function(x)).is_finite():
            return result
    except decimal.DecimalException:
        pass
    raise JaqlError(f"{name} of {describe(x)} has no value as a decfloat")


def _logarithm(function: Callable[[float], float], x: float) -> float:
    return function(x) if x > 0 else -math.inf if x == 0 else math.nan


@builtin("exp")
def exp(x: Number) -> float | Decimal:
    """e to the power `x`: a decfloat for a decfloat, otherwise a double.

    jaql> exp(0)
    1.0
    """
    if isinstance(x, Decimal):
        return _of_decimal("exp", DECIMAL.exp, x)
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf if x > 0 else 0.0


@builtin("ln", inline=True)
def ln(x: Number) -> float | Decimal:
    """The natural logarithm: a decfloat for a decfloat, otherwise a double.

    jaql> [ln(1), ln(0), ln(-1)]
    [0.0, -Infinity, NaN]
    """
    return (
        _of_decimal("ln", DECIMAL.ln, x)
        if isinstance(x, Decimal)
        else math.log(x)
        if x > 0
        else _logarithm(math.log, x)
    )


@builtin("log10")
def log10(x: Number) -> float | Decimal:
    """The logarithm to base 10, typed as `ln` is.

    jaql> log10(1000)
    3.0
    """
    if isinstance(x, Decimal):
        return _of_decimal("log10", DECIMAL.log10, x)
    return _logarithm(math.log10, x)


@builtin("log2", inline=True)
def log2(x: float) -> float:
    """The logarithm to base 2, as a double.

    jaql> log2(1024)
    10.0
    """
    return _logarithm(math.log2, x)


@builtin("sqrt", inline=True)
def sqrt(x: float) -> float:
    """The square root, as a double; NaN for a negative number.

    jaql> sqrt(9)
    3.0
    """
    return math.sqrt(x) if x >= 0 else math.nan


@builtin("floor", inline=True)
def floor(x: Number) -> int | float:
    """The greatest long that is not above `x`. NaN and the infinities stay as they are.

    jaql> [floor(2.7), floor(-2.1)]
    [2, -3]
    """
    return x if type(x) is float and x - x != 0 else math.floor(x)


@builtin("ceil", inline=True)
def ceil(x: Number) -> int | float:
    """The least long that is not below `x`. NaN and the infinities stay as they are.

    jaql> [ceil(2.1), ceil(-2.7)]
    [3, -2]
    """
    return x if type(x) is float and x - x != 0 else math.ceil(x)


@builtin("round")
def round_(x: Number, digits: int | None = None) -> Number:
    """The nearest long or, with `digits`, a number of the same type with that many decimals.

    Halves round away from zero, going by the digits that the number prints with.

    jaql> [round(2.5), round(2.675, 2), round(1250, -2)]
    [3, 2.68, 1300]
    """
    if type(x) is float:
        scale = _SCALES.get(digits or 0)
        if scale and -1e12 < (scaled := x * scale) < 1e12:
            nearest = math.floor(scaled + 0.5)
            # Away from a half, the product's own rounding cannot have changed the side.
            if -0.499 < scaled - nearest < 0.499:
                return nearest if digits is None else nearest / scale
        if not math.isfinite(x):
            return x
    return _round_digits(x, digits)


def _round_digits(x: Number, digits: int | None) -> Number:
    if abs(digits or 0) > _MAX_DIGITS:
        raise JaqlError(f"digits of round must be within {_MAX_DIGITS:,} of zero")
    if type(x) is int and (digits or 0) >= 0:
        return x
    spelt = Decimal(repr(x) if type(x) is float else x)
    result = spelt.quantize(Decimal((0, (1,), -(digits or 0))), decimal.ROUND_HALF_UP, EXACT)
    if digits is None or type(x) is int:
        return int(result)
    number: Number = to_double(result) if type(x) is float else rounded(result)
    return number


@builtin("isNaN", inline=True)
def is_nan(x: Number) -> bool:
    """Whether the number is NaN.

    jaql> isNaN(0.0 / 0.0)
    true
    """
    return x != x


@builtin("least")
def least(x: Value, *more: Value) -> Value:
    """The least argument that is not null, as `min` finds it.

    jaql> least(3, null, 2)
    2
    """
    return Min().merge(x, more[0]) if len(more) == 1 else Min().partial([x, *more])


@builtin("greatest")
def greatest(x: Value, *more: Value) -> Value:
    """The greatest argument that is not null, as `max` finds it.

    jaql> greatest(0, -5)
    0
    """
    return Max().merge(x, more[0]) if len(more) == 1 else Max().partial([x, *more])


@builtin("pi", inline=True)
def pi() -> float:
    """The double nearest to π.

    jaql> round(pi(), 4)
    3.1416
    """
    return math.pi


@builtin("sin", inline=True)
def sin(x: float) -> float:
    """The sine of an angle in radians.

    jaql> sin(pi() / 2)
    1.0
    """
    return math.sin(x) if x - x == 0 else math.nan


@builtin("cos", inline=True)
def cos(x: float) -> float:
    """The cosine of an angle in radians.

    jaql> cos(0)
    1.0
    """
    return math.cos(x) if x - x == 0 else math.nan


@builtin("tan", inline=True)
def tan(x: float) -> float:
    """The tangent of an angle in radians.

    jaql> tan(0)
    0.0
    """
    return math.tan(x) if x - x == 0 else math.nan


@builtin("atan2", inline=True)
def atan2(y: float, x: float) -> float:
    """The angle of the point (x, y), in radians from -π to π.

    jaql> atan2(1, 1) == pi() / 4
    true
    """
    return math.atan2(y, x)
