"""Building arrays, taking parts of them and changing their shape."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, zip_longest

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import at_least, check_size, elements, wrong
from jaqldask.functions.declare import builtin
from jaqldask.functions.records import unite
from jaqldask.values.order import to_key
from jaqldask.values.types import Array, Record, Value

_MAX_POWERSET = 22


@builtin("range")
def range_(start_or_size: int, end: int | None = None, by: int = 1) -> Array:
    """`range(n)` counts from 0 to n-1, and `range(a, b)` from a to b, with b included.

    jaql> range(3)
    [0, 1, 2]
    jaql> range(10, 20, by = 5)
    [10, 15, 20]
    """
    at_least(1, by, "by of range")
    start, stop = (0, start_or_size) if end is None else (start_or_size, end + 1)
    check_size("range", (stop - start) // by)
    return list(range(start, stop, by))


@builtin("exists", inline=True)
def exists(x: Value) -> bool | None:
    """False for `[]`, null for null, and true for anything else.

    jaql> [exists([]), exists([null]), exists(null)]
    [false, true, null]
    """
    return None if x is None else type(x) is not list or len(x) > 0


@builtin("distinct")
def distinct(a: Iterable[Value]) -> Iterator[Value]:
    """The first of each set of equal elements, in any order.

    jaql> distinct([2, 1, 2.0, null]) -> sort by [$]
    [null, 1, 2]
    """
    seen: set[Hashable] = set()
    for element in a:
        if (key := to_key(element)) not in seen:
            seen.add(key)
            yield element


@builtin("append")
def append(a: Array, *more: Array) -> Array:
    """The arrays, one after another. Null adds nothing.

    jaql> append([1], null, [2, 3])
    [1, 2, 3]
    """
    return list(chain(a, *more))


@builtin("union", "merge")
def union(a: Array, *more: Array) -> Array:
    """Like `append`: duplicates stay. The inputs may be read in parallel.

    jaql> union([1, 2], [2, 3])
    [1, 2, 2, 3]
    """
    return append(a, *more)


@builtin("mergeContainers")
def merge_containers(x: Value, *more: Value) -> Array | Record | None:
    """Concatenates arrays, or unites records, in which a repeated name is an error.

    jaql> mergeContainers({a: 1}, null, {b: 2})
    {"a": 1, "b": 2}
    """
    parts = [part for part in (x, *more) if part is not None]
    if not parts:
        return None
    for part in parts:
        if type(part) not in (list, dict) or type(part) is not type(parts[0]):
            raise wrong("mergeContainers", "only arrays or only records", part)
    return append(*parts) if type(parts[0]) is list else unite("mergeContainers", parts)


@builtin("reverse", inline=True)
def reverse(a: Array) -> Array:
    """The elements, last first.

    jaql> reverse([1, 2, 3])
    [3, 2, 1]
    """
    return a[::-1]


@builtin("enumerate")
def enumerate_(a: Iterable[Value], start: int = 0) -> Iterator[Value]:
    """`[index, element]` pairs, counting from `start`.

    jaql> enumerate(['a', 'b'], 1)
    [[1, "a"], [2, "b"]]
    """
    return map(list, enumerate(a, start))


@builtin("index", inline=True)
def index(a: Array, i: int) -> Value:
    """The same as `a[i]`: null if there is no such element.

    jaql> index(['a', 'b'], 1)
    "b"
    """
    return a[i] if 0 <= i < len(a) else None


@builtin("slice")
def slice_(a: Array, low: int | None, high: int | None) -> Array:
    """The elements from `low` to `high`, both included. A null bound leaves that end open.

    jaql> slice(['a', 'b', 'c', 'd'], 1, 2)
    ["b", "c"]
    """
    return a[max(low or 0, 0) : None if high is None else max(high + 1, 0)]


@builtin("removeElement")
def remove_element(a: Array, i: int | None) -> Array:
    """The array without element `i`; unchanged if there is no such element.

    jaql> removeElement(['a', 'b', 'c'], 1)
    ["a", "c"]
    """
    return a if i is None or i < 0 else a[:i] + a[i + 1 :]


@builtin("replaceElement")
def replace_element(a: Array, i: int | None, value: Value) -> Array:
    """The array with element `i` replaced, padded with nulls if `i` is past its end.

    jaql> replaceElement(['a'], 2, 'c')
    ["a", null, "c"]
    """
    if i is None or i < 0:
        return a
    check_size("replaceElement", i - len(a))
    return [*a[:i], *[None] * (i - len(a)), value, *a[i + 1 :]]


@builtin("pair", inline=True)
def pair(x: Value, y: Value) -> Array:
    """The array `[x, y]`.

    jaql> pair('a', null)
    ["a", null]
    """
    return [x, y]


@builtin("pairwise")
def pairwise(a: Iterable[Value], b: Array, *more: Array) -> Iterator[Value]:
    """The first elements of all the arrays, then the second ones, and so on, padded with nulls.

    jaql> pairwise([1, 2], ['a'])
    [[1, "a"], [2, null]]
    """
    return map(list, zip_longest(a, b, *more))


@builtin("asArray", inline=True)
def as_array(a: Array) -> Array:
    """The array itself, or `[]` for null. Any other value is an error.

    jaql> asArray(null)
    []
    """
    return a


@builtin("toArray", inline=True)
def to_array(x: Value) -> Array | None:
    """An array or null as it is, and anything else as an array of one element.

    jaql> toArray('a')
    ["a"]
    """
    return x if x is None or type(x) is list else [x]


def _subsets(a: Array) -> list[Array]:
    subsets: list[Array] = [[]]
    for element in a:
        subsets += [[*subset, element] for subset in subsets]
    return subsets


@builtin("powerset")
def powerset(a: Array) -> Iterator[Value]:
    """All subsets of up to 22 elements, in the order of counting in binary.

    jaql> powerset([1, 2])
    [[], [1], [2], [1, 2]]
    """
    if len(a) > _MAX_POWERSET:
        raise JaqlError(f"powerset takes at most {_MAX_POWERSET} elements, not {len(a)}")
    # By halves, so that only their subsets are held.
    lows, highs = _subsets(a[: len(a) // 2]), _subsets(a[len(a) // 2 :])
    return (low + high for high in highs for low in lows)


@builtin("columnwise")
def columnwise(records: Array | None) -> Record | None:
    """A record of equally long arrays, one for each field name, with null where a row lacks it.

    jaql> columnwise([{a: 1, b: 2}, {a: 3}])
    {"a": [1, 3], "b": [2, null]}
    """
    if records is None:
        return None
    rows = [row for row in records if row is not None]
    for row in rows:
        if type(row) is not dict:
            raise wrong("columnwise", "records", row)
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


@builtin("rowwise")
def rowwise(record: Record) -> Array:
    """The inverse of `columnwise`: a record for each position of the arrays, without the nulls.

    jaql> rowwise({a: [1, 3], b: [2, null]})
    [{"a": 1, "b": 2}, {"a": 3}]
    """
    columns = [elements(column, "each field given to rowwise") for column in record.values()]
    return [
        {name: value for name, value in zip(record, row, strict=True) if value is not None}
        for row in zip_longest(*columns)
    ]
