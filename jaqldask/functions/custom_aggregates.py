"""Aggregates made of your own functions, and the steps of an aggregate one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import check_size, elements, key_and_value, strings, wrong
from jaqldask.functions.declare import Aggregate, AggregateFunction, aggregate, builtin
from jaqldask.functions.signature import bind
from jaqldask.values.order import from_key, to_key
from jaqldask.values.types import Array, Function, Value


@aggregate("udacall", array="array")
class UserSteps(Aggregate[Value]):
    """Applies `uda(init, accumulate, combine, final)` to an array at once.

    jaql> udacall([1, 2, 3], fn() 0, fn(s, x) s + x * x, fn(s, t) s + t, fn(s) {squares: s})
    {"squares": 14}
    """

    def __init__(
        self, init: Function, accumulate: Function, combine: Function, final: Function
    ) -> None:
        self.init = init.positional(0)
        self.accumulate = accumulate.positional(2)
        self.combine = combine.positional(2)
        self.final = final.positional(1)

    def partial(self, values: Array) -> Value:
        return reduce(self.accumulate, values, self.init())

    def merge(self, left: Value, right: Value) -> Value:
        return self.combine(left, right)

    def finish(self, state: Value) -> Value:
        return self.final(state)


class UserAggregate(AggregateFunction):
    def __init__(self, *steps: Function) -> None:
        self.steps = steps

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("a",)

    def aggregate(self, *settings: Value) -> Aggregate[Any]:
        bind("uda", self.parameter_names, 1, [[], *settings], ())
        return UserSteps(*self.steps)

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        given = bind("uda", self.parameter_names, 1, arguments, named.items())[0]
        steps = self.aggregate()
        return steps.finish(steps.partial(elements(given, "the argument of an aggregate")))

    def text(self) -> str:
        return f"system::uda({', '.join(step.text() for step in self.steps)})"


@builtin("uda")
def uda(init: Function, accumulate: Function, combine: Function, final: Function) -> Function:
    """An aggregate made of four functions, which runs in parallel as the built-in ones do.

    `init()` gives the empty state, `accumulate(state, element)` gets every element, nulls too,
    `combine(state, state)` merges two states, and `final(state)` gives the result.

    jaql> product = uda(fn() 1, fn(s, x) s * x, fn(s, t) s * t, fn(s) s)
    jaql> product([2, 3, 4])
    24
    """
    return UserAggregate(init, accumulate, combine, final)


def _steps(f: Function, settings: tuple[Value, ...]) -> Aggregate[Any]:
    if not isinstance(f, AggregateFunction):
        raise wrong("aggregating in steps", "an aggregate, such as sum or a uda", f)
    return f.aggregate(*settings)


@contextmanager
def _written_states(f: Function) -> Iterator[None]:
    """These states come from the query, so they may be anything."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        raise JaqlError(
            f"these are not partial states of {f.text()}",
            hint="`aggregate initial` with the same aggregates gives them",
        ) from None


def _merged(steps: Aggregate[Any], states: Iterable[Value]) -> Value:
    return reduce(steps.merge, states, steps.partial([]))


@builtin("aggregateInitial")
def aggregate_initial(f: Function, a: Array, *settings: Value) -> Value:
    """The partial state of the aggregate `f` after these elements, as in `aggregate initial`.

    jaql> aggregateInitial(avg, [1, 2, 6])
    [9, 3]
    """
    return _steps(f, settings).partial(a)


@builtin("aggregateMerge")
def aggregate_merge(f: Function, states: Array, *settings: Value) -> Value:
    """One partial state of `f` for several, as in `aggregate partial`.

    jaql> aggregateMerge(avg, [[9, 3], [1, 1]])
    [10, 4]
    """
    steps = _steps(f, settings)
    with _written_states(f):
        return _merged(steps, states)


@builtin("aggregateFinal")
def aggregate_final(f: Function, states: Array, *settings: Value) -> Value:
    """The result of `f` from its partial states, as in `aggregate final`.

    jaql> aggregateFinal(avg, [[9, 3], [1, 1]])
    2.5
    """
    steps = _steps(f, settings)
    with _written_states(f):
        return steps.finish(_merged(steps, states))


@builtin("groupCombine")
def group_combine(
    pairs: Iterable[Value], initial: Function, partial: Function, final: Function
) -> Iterator[Value]:
    """Groups `[key, value]` pairs, and concatenates `final(k, partial(k, initial(k, values)))`.

    All three functions take a key and an array, and give an array.

    jaql> add = fn(k, values) [sum(values)]
    jaql> [['a', 1], ['a', 2]] -> groupCombine(add, add, fn(k, sums) [{k, total: sums[0]}])
    [{"k": "a", "total": 3}]
    """
    groups: dict[Any, Array] = {}
    for pair in pairs:
        key, value = key_and_value("groupCombine", pair)
        groups.setdefault(to_key(key), []).append(value)
    steps = [step.positional(2) for step in (initial, partial, final)]
    for key, values in groups.items():
        for step in steps:
            values = elements(step(from_key(key), values), "the result of a step of groupCombine")
        yield from values


@builtin("icebergCubeInMemory")
def iceberg_cube(
    input_: Array, columns: Array, per_group_fn: Function, min_support: int = 1
) -> Iterator[Value]:
    """Groups records by every subset of the named columns, the empty one too.

    It concatenates `perGroupFn(rows, key)` for the groups of at least `minSupport` rows.

    jaql> [{os: 'a'}, {os: 'a'}, {os: 'b'}]
    ....>   -> icebergCubeInMemory(['os'], fn(rows, key) [{key.*, n: count(rows)}], 2)
    [{"n": 3}, {"os": "a", "n": 2}]
    """
    names = list(dict.fromkeys(strings("icebergCubeInMemory", columns)))
    for row in input_:
        if type(row) is not dict:
            raise wrong("icebergCubeInMemory", "records", row)
    per_group = per_group_fn.positional(2)
    pending: list[tuple[Array, dict[str, Value], int]] = [(input_, {}, 0)]
    if min_support <= 1:
        check_size("icebergCubeInMemory", 2 ** len(names))
    while pending:
        rows, key, first = pending.pop()
        # A finer group has no more rows, so it need not be formed either.
        if len(rows) < max(min_support, 1):
            continue
        yield from elements(per_group(rows, key), "the result of perGroupFn")
        for at in reversed(range(first, len(names))):
            groups: dict[Any, Array] = {}
            for row in rows:
                groups.setdefault(to_key(row.get(names[at])), []).append(row)
            for value, group in reversed(groups.items()):
                pending.append((group, key | {names[at]: from_key(value)}, at + 1))
