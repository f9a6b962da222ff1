"""Functions of an array that run in pieces, in parallel and inside `group`."""

from __future__ import annotations

from functools import reduce

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import wrong
from jaqldask.functions.declare import Aggregate, aggregate
from jaqldask.values.order import orders_natively, sort_key, sorted_positions
from jaqldask.values.text import describe
from jaqldask.values.types import NUMBER_TYPES, Array, Function, NoneType, Value, type_of

_TOTALLY_ORDERED = ({int}, {str})
_PLAIN_NUMBERS = frozenset({int, float})


def present(values: Array) -> Array:
    return [value for value in values if value is not None]


@aggregate("count")
class Count(Aggregate[int]):
    """The number of elements, nulls included.

    jaql> count([1, null, 'a'])
    3
    """

    def partial(self, values: Array) -> int:
        return len(values)

    def merge(self, left: int, right: int) -> int:
        return left + right

    def finish(self, state: int) -> Value:
        return state


class _Extreme(Aggregate[Value]):
    greatest: bool

    def partial(self, values: Array) -> Value:
        choose = max if self.greatest else min
        kinds = set(map(type, values))
        if NoneType in kinds:
            kinds.remove(NoneType)
            values = present(values)
        if len(values) < 2:
            return values[0] if values else None
        if kinds in _TOTALLY_ORDERED or orders_natively(values):
            return choose(values)
        if len(kinds) > 1 and not kinds <= NUMBER_TYPES:
            self._refuse_mix(values)
        return choose(values, key=sort_key)

    def _refuse_mix(self, values: Array) -> None:
        first = type_of(values[0])
        for value in values:
            if type_of(value) is not first and not {first, type(value)} <= NUMBER_TYPES:
                raise JaqlError(
                    f"{'max' if self.greatest else 'min'} cannot compare "
                    f"{describe(values[0])} with {describe(value)}",
                    hint="argmin, argmax and sort order values of any types",
                )

    def merge(self, left: Value, right: Value) -> Value:
        if type(left) in _PLAIN_NUMBERS and type(right) in _PLAIN_NUMBERS:
            # Both tests fail for NaN.
            if left < right:
                return right if self.greatest else left
            if left > right:
                return left if self.greatest else right
        return self.partial([left, right])

    def finish(self, state: Value) -> Value:
        return state


@aggregate("min")
class Min(_Extreme):
    """The least element that is not null, or null. Only numbers may differ in type.

    jaql> min([3, null, 1.5])
    1.5
    """

    arrow_parts = ("min",)
    greatest = False


@aggregate("max")
class Max(_Extreme):
    """The greatest element that is not null, or null. NaN is greater than any other number.

    jaql> max(['pear', 'apple'])
    "pear"
    """

    arrow_parts = ("max",)
    greatest = True


@aggregate("any")
class AnyElement(Aggregate[Value]):
    """The first element that is not null, or null. It is not a boolean test.

    jaql> any([null, 'a', 'b'])
    "a"
    """

    def partial(self, values: Array) -> Value:
        for value in values:
            if value is not None:
                return value
        return None

    def merge(self, left: Value, right: Value) -> Value:
        return right if left is None else left

    def finish(self, state: Value) -> Value:
        return state


class Collecting(Aggregate[Array]):
    """An aggregate whose state is the elements that it keeps, in order."""

    def merge(self, left: Array, right: Array) -> Array:
        left.extend(right)
        return left


@aggregate("array")
class AllElements(Collecting):
    """The elements, nulls included; null if there are none.

    jaql> array([1, null])
    [1, null]
    jaql> array([])
    null
    """

    def partial(self, values: Array) -> Array:
        return values.copy()

    def finish(self, state: Array) -> Value:
        return state or None


@aggregate("singleton")
class Singleton(Aggregate[Array]):
    """The only element that is not null, or null. Any element after it is an error.

    jaql> singleton([null, 7])
    7
    jaql> singleton([7, 8])
    error: singleton found more than one element
    """

    def partial(self, values: Array) -> Array:
        if earlier := present(values[:-1]):
            raise JaqlError(f"singleton found more than one element, after {describe(earlier[0])}")
        return values[-1:]

    def merge(self, left: Array, right: Array) -> Array:
        return self.partial(left + right)

    def finish(self, state: Array) -> Value:
        return state[0] if state else None


@aggregate("pickN")
class PickN(Aggregate[Array]):
    """The first `n` elements that are not null.

    jaql> pickN([null, 'a', 'b', 'c'], 2)
    ["a", "b"]
    """

    def __init__(self, n: int) -> None:
        self.n = max(n, 0)

    def partial(self, values: Array) -> Array:
        return present(values)[: self.n]

    def merge(self, left: Array, right: Array) -> Array:
        left.extend(right[: max(self.n - len(left), 0)])
        return left

    def finish(self, state: Array) -> Value:
        return state


@aggregate("topN")
class TopN(Aggregate[Array]):
    """The first `n` elements that are not null, in the stable order of a `cmp` function.

    jaql> topN([3, 9, null, 5], 2, cmp(x) [x desc])
    [9, 5]
    """

    def __init__(self, n: int, comparator: Function) -> None:
        if comparator.descending is None:
            raise wrong("topN", "a comparator", comparator, "write one as cmp(x) [x.size desc]")
        self.n = max(n, 0)
        self.descending = comparator.descending
        self.keys = comparator.positional(1)

    def partial(self, values: Array) -> Array:
        values = present(values)
        return self._best(list(map(self.keys, values)), values)

    def _best(self, keys: Array, values: Array) -> Array:
        """The state: [keys, element] pairs, so that no key is computed twice."""
        if len(values) > 1 and self.descending:
            order = sorted_positions(list(zip(*keys, strict=True)), self.descending)
        else:
            order = list(range(len(values)))
        return [[keys[at], values[at]] for at in order[: self.n]]

    def merge(self, left: Array, right: Array) -> Array:
        both = left + right
        return self._best([keys for keys, _ in both], [value for _, value in both])

    def finish(self, state: Array) -> Value:
        return [value for _, value in state]


class _ArgExtreme(Aggregate[Array]):
    """The state is [key, element], or [] before there is one."""

    greatest: bool

    def __init__(self, f: Function) -> None:
        self.key = f.positional(1)

    def partial(self, values: Array) -> Array:
        values = present(values)
        return self._best(list(map(self.key, values)), values)

    def _best(self, keys: Array, values: Array) -> Array:
        if not (candidates := present(keys)):
            return []
        choose = max if self.greatest else min
        best = choose(candidates, key=None if orders_natively(candidates) else sort_key)
        # By identity: `index` would take true for 1.
        return next([key, value] for key, value in zip(keys, values, strict=True) if key is best)

    def merge(self, left: Array, right: Array) -> Array:
        return self._best(left[:1] + right[:1], left[1:] + right[1:])

    def finish(self, state: Array) -> Value:
        return state[1] if state else None


@aggregate("argmax")
class ArgMax(_ArgExtreme):
    """The first element with the greatest `f(element)`, skipping null elements and results.

    jaql> argmax([{id: 1, ms: 40}, {id: 2, ms: 95}], fn(r) r.ms)
    {"id": 2, "ms": 95}
    """

    greatest = True


@aggregate("argmin")
class ArgMin(_ArgExtreme):
    """The first element with the least `f(element)`, skipping null elements and results.

    jaql> argmin(['three', 'one', 'two'], strLen)
    "one"
    """

    greatest = False


@aggregate("combine")
class Combine(Aggregate[Value]):
    """Folds the elements that are not null with an associative `f(x, y)`; null if there are none.

    jaql> combine([2, 3, null, 4], fn(x, y) x * y)
    24
    """

    def __init__(self, f: Function) -> None:
        self.both = f.positional(2)

    def partial(self, values: Array) -> Value:
        return reduce(self.merge, values, None)

    def merge(self, left: Value, right: Value) -> Value:
        if left is None or right is None:
            return right if left is None else left
        if (combined := self.both(left, right)) is None:
            raise JaqlError(
                f"the function of combine gave null for {describe(left)} and {describe(right)}"
            )
        return combined

    def finish(self, state: Value) -> Value:
        return state
