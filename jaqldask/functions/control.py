"""Calling functions, and hints on when to evaluate an expression."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from jaqldask.functions.checks import elements, key_and_value, one_function, wrong
from jaqldask.functions.declare import builtin
from jaqldask.values import order
from jaqldask.values.numbers import whole
from jaqldask.values.types import Array, Function, Value


@builtin("compare")
def compare(x: Value, y: Value) -> int:
    """-1, 0 or 1, by the order that `sort` uses. It is never null.

    jaql> [compare(1, 2), compare(null, null), compare(1, 'a')]
    [-1, 0, 1]
    """
    return order.compare(x, y)


@builtin("tee")
def tee(a: Array, *f: Function | None) -> Array:
    """Calls each function with the whole array, drops their results, and gives the array.

    jaql> [1, 2] -> tee(-> write(jsonl('copy.jsonl'))) -> sum()
    3
    """
    for branch in filter(None, f):
        branch(a)
    return a


@builtin("daisyChain")
def daisy_chain(x: Value, functions: Array) -> Value:
    """Passes `x` through each function of an array in turn.

    jaql> daisyChain(' a ', [trim, upper])
    "A"
    """
    for function in functions:
        x = one_function("daisyChain", function)(x)
    return x


@builtin("streamSwitch")
def stream_switch(pairs: Iterable[Value], f: Function, *more: Function) -> Iterator[Value]:
    """For each run of `[i, value]` pairs with one `i`, calls function `i` with the run's values.

    It concatenates the results. The functions count from 0.

    jaql> [[0, 1], [0, 2], [1, 3]] -> streamSwitch(fn(run) [sum(run)], fn(run) [run])
    [3, [3]]
    """
    functions = (f, *more)

    def choice(pair: Value) -> int:
        chosen = whole(key_and_value("streamSwitch", pair)[0], "a key of streamSwitch")
        if not 0 <= chosen < len(functions):
            raise wrong("streamSwitch", f"keys from 0 to {len(more)}", chosen)
        return chosen

    for chosen, run in groupby(pairs, choice):
        result = functions[chosen]([value for _, value in run])
        yield from elements(result, "the result of a function of streamSwitch")


@builtin("fence")
def fence(a: Iterable[Value] | None, f: Function) -> Iterator[Value] | None:
    """The same as `a -> transform f($)`, but null if either is null.

    jaql> [1, 2] -> fence(fn(x) x + 1)
    [2, 3]
    """
    return None if a is None else map(f.positional(1), a)


@builtin("fencePush")
def fence_push(x: Value, f: Function) -> Value:
    """`f(x)`; null, without a call, if either is null.

    jaql> fencePush(1, fn(x) x + 1)
    2
    """
    return None if x is None else f(x)


@builtin("const", inline=True)
def const(e: Value) -> Value:
    """`e`, evaluated once for the statement, unless it uses a variable of a loop or a function.

    jaql> range(100) -> transform const(randomLong()) -> distinct() -> count()
    1
    """
    return e


@builtin("inline", "unrollLoop", inline=True)
def hint(e: Value) -> Value:
    """`e`. Older scripts use these names as hints, which the optimiser does not need.

    jaql> inline(1 + 2)
    3
    """
    return e
