"""The total order of values, and the keys by which they group."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import repeat
from math import isnan
from typing import Any
from zlib import crc32

from jaqldask.errors import JaqlError
from jaqldask.values.types import Function, NoneType, Regex, Schema, Span, Value, type_of

RANKS: dict[type, int] = {
    NoneType: 0,
    list: 1,
    dict: 2,
    bool: 3,
    str: 4,
    int: 5,
    float: 5,
    Decimal: 5,
    bytes: 7,
    datetime: 8,
    Schema: 9,
    Function: 10,
    Regex: 11,
    Span: 12,
}
_NAN_RANK = 6


class _Unordered:
    def __eq__(self, other: object) -> bool:
        raise JaqlError("cannot compare two functions")


def sort_key(value: Value) -> tuple[Any, ...]:
    """A tuple that Python orders as Jaql orders the value."""
    kind = type_of(value)
    if kind is list:
        return 1, [sort_key(element) for element in value]
    if kind is dict:
        return 2, [(name, sort_key(value[name])) for name in sorted(value)]
    if kind is float and value != value:
        return (_NAN_RANK,)
    if kind is Schema:
        return RANKS[kind], value.sort_key()
    return RANKS[kind], _Unordered() if kind is Function else value


def compare(left: Value, right: Value) -> int:
    """-1, 0 or 1 by the total order."""
    first, second = sort_key(left), sort_key(right)
    return 0 if first == second else -1 if first < second else 1


def orders_natively(values: Sequence[Value]) -> bool:
    """Whether Python's own `<` gives the total order on these values."""
    kinds = set(map(type, values))
    if kinds <= {int, float, Decimal}:
        return not _has_nan(values, kinds)
    return len(kinds) == 1 and kinds <= {str, bool, bytes, datetime}


def _has_nan(values: Sequence[Value], kinds: set[type]) -> bool:
    if float not in kinds:
        return False
    return any(map(isnan, values)) if len(kinds) == 1 else any(v != v for v in values)


def sorted_positions(columns: Sequence[Sequence[Value]], descending: Sequence[bool]) -> list[int]:
    """The rows' positions in the stable order of their keys, given a column for each key."""
    positions = list(range(len(columns[0])))
    for column, reverse in zip(reversed(columns), reversed(descending), strict=True):
        keys = column if orders_natively(column) else list(map(sort_key, column))
        positions.sort(key=keys.__getitem__, reverse=reverse)
    return positions


# Python holds True == 1 and NaN != NaN, so these values need stand-ins.
_TRUE, _FALSE, _NAN = frozenset({"true"}), frozenset({"false"}), frozenset({"NaN"})
_STAND_INS = {_TRUE: True, _FALSE: False, _NAN: float("nan")}
_OWN_KEYS = frozenset({NoneType, str, int, Decimal, bytes, datetime, Regex, Span})


class _RecordKey(frozenset[tuple[str, Hashable]]):
    """Equal whatever the order of the fields, which `record` remembers."""

    record: Value


def to_key(value: Value) -> Hashable:
    """A stand-in that is equal for exactly the values that the total order calls equal."""
    kind = type(value)
    key: Hashable = value
    if kind in _OWN_KEYS:
        return key
    if kind is float:
        return key if value == value else _NAN
    if kind is bool:
        return _TRUE if value else _FALSE
    if kind is list:
        # Not `map`, which recurses on C's stack: a very deep array would crash the process.
        return tuple([to_key(element) for element in value])
    if kind is dict:
        fields = _RecordKey([(name, to_key(part)) for name, part in value.items()])
        fields.record = value
        return fields
    if type_of(value) is Function:
        raise JaqlError("a function cannot be a key")
    return key


def from_key(key: Any) -> Value:
    """The value that `to_key` was given."""
    kind = type(key)
    if kind is tuple:
        return [from_key(part) for part in key]
    if kind is frozenset:
        return _STAND_INS[key]
    return key.record if kind is _RecordKey else key


def to_keys(values: list[Value]) -> list[Any]:
    """`to_key` of each value; the list itself where the values are their own keys."""
    kinds = set(map(type, values))
    if kinds - {float} <= _OWN_KEYS and not _has_nan(values, kinds):
        return values
    return list(map(to_key, values))


def from_keys(keys: list[Any]) -> list[Value]:
    return keys if set(map(type, keys)) - {float} <= _OWN_KEYS else list(map(from_key, keys))


def stable_hash(key: Any) -> int:
    """A hash of a key that is the same in every process, unlike Python's hash of text."""
    kind = type(key)
    if kind is str:
        return crc32(key.encode("utf-8", "surrogatepass"))
    if kind is int or kind is float or kind is Decimal:
        return hash(key)
    if kind is tuple:
        return hash(tuple([stable_hash(part) for part in key]))
    if isinstance(key, frozenset):
        return hash(sum([stable_hash(part) for part in key]))
    # Equal schemas may differ in their text, so they all share one hash.
    return 0 if isinstance(key, Schema) else crc32(repr(key).encode())


def stable_hashes(keys: list[Any]) -> Iterator[int]:
    """Each key's `stable_hash`."""
    kinds = set(map(type, keys))
    if kinds <= {int, float}:
        return map(hash, keys)
    if kinds == {str}:
        return map(crc32, map(str.encode, keys, repeat("utf-8"), repeat("surrogatepass")))
    return map(stable_hash, keys)


def bucket_of(hashes: Any, count: int) -> Any:
    """One of `count` buckets for a hash, or for each in a NumPy array of them."""
    # An integer is its own hash, so its bits need mixing. The mask drops those that NumPy lacks.
    return (hashes * 0x4F1BBCDCBFA53E0B >> 32 & 0x7FFFFFFF) * count >> 31
