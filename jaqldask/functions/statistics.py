"""Spread, percentiles and distinct counts. All are aggregates, and skip nulls."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import repeat
from operator import mul, sub

from jaqldask.errors import JaqlError
from jaqldask.functions.aggregates import Collecting
from jaqldask.functions.checks import wrong
from jaqldask.functions.declare import Aggregate, aggregate
from jaqldask.functions.hashes import key_hash
from jaqldask.functions.totals import EXACT, add_totals, exact, numbers_among, ratio, rounded
from jaqldask.values.numbers import DECIMAL, to_double
from jaqldask.values.order import from_keys, orders_natively, sort_key, to_keys
from jaqldask.values.types import NUMBER_TYPES, Array, Number, Value


def _exact_moments(numbers: Array, kinds: set[type]) -> Array:
    """The count, sum and sum of squares of longs and decfloats, with no rounding."""
    if Decimal not in kinds:
        return [len(numbers), sum(numbers), sum(map(mul, numbers, numbers))]
    squares = map(EXACT.multiply, numbers, numbers)
    return [len(numbers), reduce(EXACT.add, numbers), reduce(EXACT.add, squares)]


def _double_moments(numbers: list[float]) -> Array:
    """The count, the first number, the mean's distance from it, and the squared deviations.

    Distances from a member keep their digits when the numbers are large and close together.
    """
    if not numbers:
        return []
    distances = list(map(sub, numbers, repeat(numbers[0])))
    offset = sum(distances) / len(numbers)
    deviations = list(map(sub, distances, repeat(offset)))
    return [len(numbers), numbers[0], offset, sum(map(mul, deviations, deviations))]


def _merge_doubles(left: Array, right: Array) -> Array:
    if not left or not right:
        return left or right
    count, pivot, offset, squares = left
    other_count, other_pivot, other_offset, other_squares = right
    gap = (other_pivot - pivot) + (other_offset - offset)
    share = other_count / (count + other_count)
    squares += other_squares + gap * gap * count * share
    return [count + other_count, pivot, offset + gap * share, squares]


class _Spread(Aggregate[Array]):
    accepts = NUMBER_TYPES
    name: str
    sample = False
    root = False

    def partial(self, values: Array) -> Array:
        numbers, kinds = numbers_among(self.name, values)
        if float not in kinds:
            return [_exact_moments(numbers, kinds), []]
        others: Array = []
        if len(kinds) > 1:
            others = [number for number in numbers if type(number) is not float]
            numbers = [number for number in numbers if type(number) is float]
        return [_exact_moments(others, kinds), _double_moments(numbers)]

    def merge(self, left: Array, right: Array) -> Array:
        return [list(map(add_totals, left[0], right[0])), _merge_doubles(left[1], right[1])]

    def finish(self, state: Array) -> Value:
        (count, total, squares), doubles = state
        as_decimal = type(total) is Decimal
        double_count, pivot, offset, deviations = doubles or (0, 0.0, 0.0, 0.0)
        count += double_count
        if (divisor := count - self.sample) < 1:
            return None
        if not math.isfinite(deviations):
            if as_decimal:
                raise JaqlError(f"the {self.name} of these numbers has no value as a decfloat")
            return math.nan
        if count == double_count:
            variance = deviations / divisor
        else:
            if doubles or as_decimal:
                mean = Fraction(pivot) + Fraction(offset)
                total = Fraction(total) + mean * double_count
                squares = Fraction(squares) + Fraction(deviations) + mean * mean * double_count
            above, below = (count * squares - total * total).as_integer_ratio()
            below *= count * divisor
            if as_decimal:
                wide = DECIMAL.copy()
                wide.Emax = EXACT.Emax
                quotient = wide.divide(above, below)
                return rounded(wide.sqrt(quotient) if self.root else quotient)
            variance = ratio(above, below)
        return math.sqrt(variance) if self.root else variance


@aggregate("variance")
class Variance(_Spread):
    """The population variance: a decfloat if any number is one, otherwise a double.

    jaql> variance([1, 2, 3, 4])
    1.25
    """

    name = "variance"


@aggregate("varianceSample")
class SampleVariance(_Spread):
    """The sample variance, which divides by one less than the count; null for fewer than two.

    jaql> varianceSample([1, 2, 3])
    1.0
    """

    name = "varianceSample"
    sample = True


@aggregate("stddev")
class Deviation(_Spread):
    """The population standard deviation: the square root of `variance`.

    jaql> stddev([2, 4, 4, 4, 5, 5, 7, 9])
    2.0
    """

    name = "stddev"
    root = True


@aggregate("stddevSample")
class SampleDeviation(_Spread):
    """The sample standard deviation: the square root of `varianceSample`.

    jaql> stddevSample([10, 20, 30])
    10.0
    """

    name = "stddevSample"
    sample = root = True


class _Quantiles(Collecting):
    accepts = NUMBER_TYPES

    def __init__(self, name: str, wanted: Value, scale: int) -> None:
        self.name = name
        self.several = type(wanted) is list
        self.shares = []
        for each in wanted if isinstance(wanted, list) else [wanted]:
            if type(each) not in NUMBER_TYPES or not 0 <= each <= scale:
                raise wrong(name, f"a number from 0 to {scale}", each)
            # By its digits, so that 0.1 is exactly a tenth.
            self.shares.append(Fraction(Decimal(str(each))) / scale)

    def partial(self, values: Array) -> Array:
        return numbers_among(self.name, values)[0].copy()

    def finish(self, state: Array) -> Value:
        if not state:
            return None
        ordered = sorted(state, key=None if orders_natively(state) else sort_key)
        as_decimal = Decimal in set(map(type, ordered))
        found = [self._at(ordered, share, as_decimal) for share in self.shares]
        return found if self.several else found[0]

    def _at(self, ordered: Array, share: Fraction, as_decimal: bool) -> Value:
        at, beyond = divmod(share.numerator * (len(ordered) - 1), share.denominator)
        low, high = ordered[at], ordered[at + bool(beyond)]
        if as_decimal:
            weight = DECIMAL.divide(beyond, share.denominator)
            gap = EXACT.subtract(exact(high), exact(low))
            return rounded(EXACT.fma(gap, weight, exact(low)))
        if low == high:
            return to_double(low)
        if not math.isfinite(to_double(low)) or not math.isfinite(to_double(high)):
            return to_double(low) + to_double(high)
        between = Fraction(low) * (share.denominator - beyond) + Fraction(high) * beyond
        return ratio(between.numerator, between.denominator * share.denominator)


@aggregate("percentile")
class Percentile(_Quantiles):
    """The exact percentile, for `percent` from 0 to 100, or one for each of an array of them.

    It interpolates between neighbours, is typed as `avg` is, and keeps the numbers in memory.

    jaql> percentile(range(1, 101), 95)
    96.0
    jaql> percentile([10, 20, 30, 40], [50, 100])
    [25.0, 40.0]
    """

    def __init__(self, percent: Number | Array | None) -> None:
        super().__init__("percentile", percent, 100)


@aggregate("quantile")
class Quantile(_Quantiles):
    """Like `percentile`, for a `share` from 0 to 1.

    jaql> quantile([10, 20, 30], 0.25)
    15.0
    """

    def __init__(self, share: Number | Array | None) -> None:
        super().__init__("quantile", share, 1)


@aggregate("median")
class Median(_Quantiles):
    """The middle number, or the mean of the middle two: `percentile(a, 50)`.

    jaql> median([7, 1, 4, 2])
    3.0
    """

    def __init__(self) -> None:
        super().__init__("median", 50, 100)


def _distinct_keys(values: Array) -> Array:
    keys = dict.fromkeys(to_keys(values))
    keys.pop(None, None)
    return list(keys)


@aggregate("countDistinct")
class CountDistinct(Aggregate[Array]):
    """The exact number of different values other than null. It keeps each of them in memory.

    jaql> countDistinct([1, 1.0, '1', null])
    2
    """

    def partial(self, values: Array) -> Array:
        """The state: how many values were distinct when last counted, and the values."""
        distinct = from_keys(_distinct_keys(values))
        return [len(distinct), distinct]

    def merge(self, left: Array, right: Array) -> Array:
        counted, values = left
        values.extend(right[1])
        # Dropping repeats only when the list has doubled keeps many merges linear.
        return self.partial(values) if len(values) > 2 * counted else left

    def finish(self, state: Array) -> Value:
        counted, values = state
        return len(values if counted == len(values) else _distinct_keys(values))


@aggregate("approxCountDistinct")
class ApproximateCountDistinct(Aggregate[list[int]]):
    """Like `countDistinct`, in fixed memory: exact below 8,192, and typically 1% off above.

    The same values always give the same estimate.

    jaql> approxCountDistinct(['a', 'b', 'a'])
    2
    """

    KEPT = 8192

    def partial(self, values: Array) -> list[int]:
        """The state: the least hashes, whose density tells how many there are in all."""
        return sorted(set(map(key_hash, _distinct_keys(values))))[: self.KEPT]

    def merge(self, left: list[int], right: list[int]) -> list[int]:
        return sorted(dict.fromkeys(left + right))[: self.KEPT]

    def finish(self, state: list[int]) -> Value:
        if len(state) < self.KEPT:
            return len(state)
        return (self.KEPT - 1) * 2**64 // (state[-1] + 2**63 + 1)
