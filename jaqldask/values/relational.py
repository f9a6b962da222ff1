"""Grouping, joining and sorting of rows that are in memory, given as columns."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import setitem
from typing import Any, TypeAlias

from jaqldask.errors import JaqlError
from jaqldask.values.operators import as_array, as_function
from jaqldask.values.order import from_key, sorted_positions, to_keys
from jaqldask.values.types import Array, Record, Value

Groups: TypeAlias = defaultdict[Any, Array]


def add_to_groups(groups: Groups, keys: Iterable[Any], rows: Iterable[Value]) -> Groups:
    deque(map(list.append, map(groups.__getitem__, keys), rows), maxlen=0)
    return groups


def cogroups(inputs: Sequence[Groups]) -> Iterator[tuple[Value, ...]]:
    """Each key of any input, with its array of rows from each."""
    for key in dict.fromkeys(chain.from_iterable(inputs)):
        yield from_key(key), *[groups.get(key) or [] for groups in inputs]


def group_columns(*inputs: tuple[Array, Array]) -> Iterator[tuple[Value, ...]]:
    return cogroups([add_to_groups(defaultdict(list), to_keys(k), rows) for k, rows in inputs])


def join_table(blocks: Iterable[Sequence[Array]]) -> Groups:
    """Rows by key, from pairs of a key column and a row column. A null key matches nothing."""
    table: Groups = defaultdict(list)
    for keys, rows in blocks:
        add_to_groups(table, keys, rows)
    table.pop(None, None)
    return table


def matching_pairs(table: Groups, keys: Array, rows: Array) -> Iterator[tuple[Value, Value]]:
    """Each row, with each of its partners in the table."""
    found = zip(rows, map(table.get, keys), strict=True)
    return ((row, partner) for row, partners in found if partners for partner in partners)


def join_columns(
    left: tuple[Array, Array], right: tuple[Array, Array], keep_left: bool, keep_right: bool
) -> Iterator[tuple[Value, Value]]:
    left_keys, right_keys = to_keys(left[0]), to_keys(right[0])
    table = join_table([(right_keys, right[1])])
    yield from matching_pairs(table, left_keys, left[1])
    if keep_left:
        yield from (
            (row, None) for k, row in zip(left_keys, left[1], strict=True) if k not in table
        )
    if keep_right:
        met = set(left_keys) - {None}
        yield from (
            (None, row) for k, row in zip(right_keys, right[1], strict=True) if k not in met
        )


def records(names: Sequence[str], columns: Sequence[Array], count: int) -> list[Record]:
    # Copying one dict and filling it by columns takes half the time of `dict(zip(...))`.
    rows = list(map(dict.copy, repeat(dict.fromkeys(names), count)))
    for name, column in zip(names, columns, strict=True):
        deque(map(setitem, rows, repeat(name), column), maxlen=0)
    return rows


def take(column: Sequence[Value], positions: Iterable[int]) -> Array:
    return list(map(column.__getitem__, positions))


def sort_rows(keys: Sequence[Array], descending: Sequence[bool], rows: Array) -> Array:
    return take(rows, sorted_positions(keys, descending)) if keys else rows


def sort_using(array: Value, comparator: Value) -> Value:
    function = as_function(comparator)
    if function.descending is None:
        raise JaqlError("sort using needs a comparator", hint="write cmp(x) [x.a desc, x.b]")
    if array is None:
        return None
    rows = as_array(array)
    keys = [list(column) for column in zip(*map(function.positional(1), rows), strict=True)]
    return sort_rows(keys, function.descending, rows)
