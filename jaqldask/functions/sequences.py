"""Passes over an array in its order. They hold little, so a file of any size can be the input."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import at_least, key_and_value, passes
from jaqldask.functions.declare import builtin
from jaqldask.values.numbers import whole
from jaqldask.values.order import compare, to_key
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Function, Value


def batches(values: Iterable[Value], size: int) -> Iterator[Array]:
    remaining = iter(values)
    while batch := list(islice(remaining, min(size, sys.maxsize))):
        yield batch


@builtin("batch")
def batch(a: Iterable[Value], n: int) -> Iterator[Value]:
    """Consecutive arrays of `n` elements; the last may be shorter.

    jaql> batch([1, 2, 3], 2)
    [[1, 2], [3]]
    """
    return batches(a, at_least(1, n, "n of batch"))


@builtin("until")
def until(
    input_: Iterable[Value], when: Function, inclusive: bool | None = True
) -> Iterator[Value]:
    """The elements up to the first that passes `when`, which is kept if `inclusive`.

    jaql> [1, 2, 3, 4] -> until(fn(x) x == 3)
    [1, 2, 3]
    """
    test = when.positional(1)
    for element in input_:
        if passes(test(element), "when of until"):
            if inclusive:
                yield element
            return
        yield element


@builtin("skipUntil")
def skip_until(
    input_: Iterable[Value], when: Function, inclusive: bool | None = True
) -> Iterator[Value]:
    """The elements from the first that passes `when`, which is kept if `inclusive`.

    jaql> [1, 2, 3, 4] -> skipUntil(fn(x) x == 3, inclusive = false)
    [4]
    """
    test = when.positional(1)
    remaining = iter(input_)
    for element in remaining:
        if passes(test(element), "when of skipUntil"):
            if inclusive:
                yield element
            yield from remaining
            return


@builtin("runningCombine")
def running_combine(
    input_: Iterable[Value], init: Value, add: Function, into: Function
) -> Iterator[Value]:
    """For each element, sets `state = add(state, element)` and gives `into(state, element)`.

    jaql> [5, 1, 2] -> runningCombine(0, fn(total, x) total + x, fn(total, x) total)
    [5, 6, 8]
    """
    step, result = add.positional(2), into.positional(2)
    state = init
    for element in input_:
        state = step(state, element)
        yield result(state, element)


@builtin("keyLookup")
def key_lookup(outer: Iterable[Value], inner: Array) -> Iterator[Value]:
    """`[key, value, innerValue]` for each `[key, value]` of `outer`, with null for no match.

    `inner` is held in memory. The last pair of a key wins, and null matches null.

    jaql> keyLookup([['fr', 1], ['xx', 2]], [['fr', 'France']])
    [["fr", 1, "France"], ["xx", 2, null]]
    """
    table = {}
    for pair in inner:
        key, value = key_and_value("keyLookup", pair)
        table[to_key(key)] = value
    for pair in outer:
        key, value = key_and_value("keyLookup", pair)
        yield [key, value, table.get(to_key(key))]


def _ascending(pairs: Iterable[Value]) -> Iterator[Array]:
    previous = None
    for pair in pairs:
        key, _ = key_and_value("keyMerge", pair)
        if key is not None:
            if compare(previous, key) > 0:
                raise JaqlError(
                    f"keyMerge needs sorted keys, but {describe(key)} follows {describe(previous)}",
                    hint="sort both inputs by key, or use keyLookup",
                )
            previous = key
        yield pair


@builtin("keyMerge")
def key_merge(outer: Iterable[Value], inner: Array) -> Iterator[Value]:
    """Like `keyLookup`, for inputs sorted by key. The first pair wins, and null matches nothing.

    jaql> keyMerge([[1, 'a'], [2, 'b']], [[2, 'x'], [2, 'y']])
    [[1, "a", null], [2, "b", "x"]]
    """
    candidates = _ascending(inner)
    candidate = next(candidates, None)
    for key, value in _ascending(outer):
        order = 1
        while key is not None and candidate and (order := compare(candidate[0], key)) < 0:
            candidate = next(candidates, None)
        yield [key, value, candidate[1] if candidate and order == 0 else None]


@builtin("probeLongList")
def probe_long_list(pairs: Iterable[Value], longs: Array) -> Iterator[Value]:
    """`[key, value, i]` for each pair: the key's place among the sorted `longs`, or -1.

    jaql> probeLongList([[7, 'a'], [8, 'b']], [7, 3])
    [[7, "a", 1], [8, "b", -1]]
    """
    role = "a key of probeLongList"
    ordered = sorted({whole(number, role) for number in longs if number is not None})
    places = {number: place for place, number in enumerate(ordered)}
    for pair in pairs:
        key, value = key_and_value("probeLongList", pair)
        yield [key, value, -1 if key is None else places.get(whole(key, role), -1)]
