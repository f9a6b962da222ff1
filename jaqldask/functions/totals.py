"""Sums and means. They skip nulls, and are exact for longs."""

from __future__ import annotations

import decimal
from collections.abc import Iterable
from decimal import Decimal
from functools import reduce
from itertools import zip_longest

from jaqldask.errors import JaqlError
from jaqldask.functions.aggregates import present
from jaqldask.functions.checks import check_size, elements, wrong
from jaqldask.functions.declare import Aggregate, aggregate, builtin
from jaqldask.values.numbers import DECIMAL, add_numbers, divide, to_decimal, to_double
from jaqldask.values.types import NUMBER_TYPES, Array, NoneType, Number, Value

#: States keep every digit, so that where the input is cut cannot change the one rounding.
EXACT = decimal.Context(prec=decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def numbers_among(function: str, values: Array) -> tuple[Array, set[type]]:
    """The values that are not null, which must be numbers, and their classes."""
    kinds = set(map(type, values))
    if kinds <= NUMBER_TYPES:
        return values, kinds
    kinds.discard(NoneType)
    values = present(values)
    if not kinds <= NUMBER_TYPES:
        found = next(value for value in values if type(value) not in NUMBER_TYPES)
        hint = "double(x) turns text into a number" if type(found) is str else None
        raise wrong(function, "numbers", found, hint)
    return values, kinds


def exact(number: Number) -> Decimal:
    return to_decimal(number) if type(number) is float else Decimal(number)


def add_totals(left: Value, right: Value) -> Value:
    """The sum of two totals, either of which may be null for no numbers."""
    if left is None or right is None:
        return right if left is None else left
    if type(left) is Decimal or type(right) is Decimal:
        return EXACT.add(exact(left), exact(right))
    return add_numbers(left, right)


def total_of(numbers: Array, kinds: set[type]) -> Value:
    if Decimal not in kinds:
        try:
            return sum(numbers) if numbers else None
        except OverflowError:  # A long too large for a double met one.
            return sum(map(to_double, numbers))
    return reduce(EXACT.add, numbers if float not in kinds else map(exact, numbers))


def rounded(total: Value) -> Value:
    try:
        return DECIMAL.create_decimal(total) if type(total) is Decimal else total
    except decimal.Overflow:
        raise JaqlError("the result is too large for a decfloat") from None


def ratio(numerator: int, denominator: int) -> float:
    """The nearest double, for a positive denominator."""
    try:
        return numerator / denominator
    except OverflowError:
        return to_double(numerator)


@aggregate("sum")
class Sum(Aggregate[Value]):
    """The sum of the numbers, in the widest of their types; null if there are none.

    jaql> sum([1, 2, null])
    3
    jaql> sum([])
    null
    """

    accepts = NUMBER_TYPES
    arrow_parts = ("sum",)

    def partial(self, values: Array) -> Value:
        return total_of(*numbers_among("sum", values))

    def merge(self, left: Value, right: Value) -> Value:
        return add_totals(left, right)

    def finish(self, state: Value) -> Value:
        return rounded(state)


@aggregate("avg")
class Average(Aggregate[Array]):
    """The mean: a decfloat if any number is one, otherwise a double; null if there are none.

    jaql> avg([1, 2, null])
    1.5
    """

    accepts = NUMBER_TYPES
    arrow_parts = ("sum", "count")

    def from_arrow(self, *parts: Array) -> list[Array]:
        return [[total if count else 0, count] for total, count in zip(*parts, strict=True)]

    def partial(self, values: Array) -> Array:
        numbers, kinds = numbers_among("avg", values)
        return [total_of(numbers, kinds) if numbers else 0, len(numbers)]

    def merge(self, left: Array, right: Array) -> Array:
        if not left[1] or not right[1]:
            return left if left[1] else right  # Adding 0 would change a decfloat's digits.
        return [add_totals(left[0], right[0]), left[1] + right[1]]

    def finish(self, state: Array) -> Value:
        total, count = state
        if not count:
            return None
        if type(total) is float:
            return total / count
        return ratio(total, count) if type(total) is int else divide(total, count)


@aggregate("vectorSum")
class VectorSum(Aggregate[Array]):
    """Adds arrays position by position, as `sum` does. The result is as long as the longest.

    jaql> vectorSum([[1, 2], null, [10, 20, 30]])
    [11, 22, 30]
    """

    def partial(self, values: Array) -> Array:
        rows = [elements(row, "each element given to vectorSum") for row in values]
        columns = zip_longest(*rows)
        return [total_of(*numbers_among("vectorSum", list(column))) for column in columns]

    def merge(self, left: Array, right: Array) -> Array:
        return [add_totals(*totals) for totals in zip_longest(left, right)]

    def finish(self, state: Array) -> Value:
        return list(map(rounded, state))


@aggregate("covStats")
class CovarianceTotals(Aggregate[Array]):
    """The totals behind a covariance matrix, for equally long arrays of numbers; null if none.

    With 1 put in front of each array `v`, they are the sums of `v[i] * v[j]` for `i <= j`.

    jaql> covStats([[2], [3]])
    [2m, 5m, 13m]
    """

    def partial(self, values: Array) -> Array:
        return reduce(self.merge, map(self._products, present(values)), [])

    def _products(self, row: Value) -> Array:
        if type(row) is not list or not set(map(type, row)) <= NUMBER_TYPES:
            raise wrong("covStats", "arrays of numbers", row)
        check_size("covStats", len(row) ** 2)
        vector = [Decimal(1), *map(exact, row)]
        return [EXACT.multiply(x, y) for at, x in enumerate(vector) for y in vector[at:]]

    def merge(self, left: Array, right: Array) -> Array:
        if left and right and len(left) != len(right):
            raise JaqlError("covStats needs arrays that all have the same length")
        return list(map(EXACT.add, left, right)) or left or right

    def finish(self, state: Array) -> Value:
        return list(map(rounded, state)) or None


@builtin("expSmooth")
def exponential_average(a: Iterable[Value], alpha: float) -> float | None:
    """The exponential average: the first element, then `alpha * x + (1 - alpha) * previous`.

    It depends on the order, so it runs in one piece. A null element is an error.

    jaql> expSmooth([10, 20, 40], 0.5)
    27.5
    """
    average = None
    for value in a:
        if type(value) not in NUMBER_TYPES:
            raise wrong("expSmooth", "numbers", value)
        number = to_double(value)
        average = number if average is None else alpha * number + (1 - alpha) * average
    return average
