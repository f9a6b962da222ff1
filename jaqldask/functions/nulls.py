"""Nulls and empty arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from jaqldask.functions.checks import elements
from jaqldask.functions.declare import builtin
from jaqldask.functions.signature import Lazy
from jaqldask.values.order import compare
from jaqldask.values.types import Array, Value


@builtin("firstNonNull", "coalesce")
def first_non_null(*x: Lazy) -> Value:
    """The first argument that is not null, or null. Later ones are not evaluated.

    jaql> firstNonNull(null, 'a', 1 / 0)
    "a"
    """
    for argument in x:
        if (value := argument()) is not None:
            return value
    return None


@builtin("nullIf", inline=True)
def null_if(x: Value, unwanted: Value) -> Value:
    """Null if `x` equals `unwanted`, otherwise `x`.

    jaql> ['-', 'ann'] -> transform nullIf($, '-')
    [null, "ann"]
    """
    return None if (x == unwanted if type(unwanted) is str else compare(x, unwanted) == 0) else x


@builtin("denull")
def denull(a: Iterable[Value]) -> Iterator[Value]:
    """The elements that are not null.

    jaql> denull([1, null, 2])
    [1, 2]
    """
    return (element for element in a if element is not None)


@builtin("deempty")
def deempty(a: Array | None) -> Array | None:
    """The elements other than null, `[]` and `{}`; null for null.

    jaql> deempty([1, null, [], {}, ''])
    [1, ""]
    """
    return a and [element for element in a if element not in (None, [], {})]


@builtin("emptyOnNull", inline=True)
def empty_on_null(a: Array) -> Array:
    """`[]` for null, otherwise the array.

    jaql> emptyOnNull(null)
    []
    """
    return a


@builtin("nullOnEmpty", inline=True)
def null_on_empty(a: Array) -> Array | None:
    """Null for `[]`, otherwise the array.

    jaql> nullOnEmpty([])
    null
    """
    return a or None


@builtin("nullElementOnEmpty", inline=True)
def null_element_on_empty(a: Array) -> Array:
    """`[null]` for null or `[]`, otherwise the array.

    jaql> nullElementOnEmpty([])
    [null]
    """
    return a or [None]


@builtin("onEmpty")
def on_empty(a: Array, b: Lazy) -> Array:
    """`a` if it has an element, otherwise the array `b`, which is evaluated only then.

    jaql> onEmpty([], ['none'])
    ["none"]
    """
    return a or elements(b(), "b of onEmpty")
