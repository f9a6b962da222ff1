"""Paths, comparisons and constructors for any values: the slow paths of generated code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.values.numbers import whole
from jaqldask.values.order import RANKS, compare, to_key
from jaqldask.values.text import describe, quote
from jaqldask.values.types import Array, Function, Record, Schema, Value, is_descriptor, type_of

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def comparison(symbol: str, left: Value, right: Value) -> bool | None:
    kind = type_of(left)
    if left is None or RANKS[kind] != RANKS[type_of(right)]:
        return None
    if (kind is float and left != left) or (type(right) is float and right != right):
        return symbol == "!="
    order = compare(left, right)
    if kind is dict and order and symbol not in ("==", "!="):
        return None
    return COMPARISONS[symbol](order, 0)


def as_boolean(value: Value) -> bool | None:
    if value is None or value is True or value is False:
        return value
    raise JaqlError(
        f"a condition must be true, false or null, not {describe(value)}",
        hint="compare it with something, or test it with isnull or exists",
    )


def as_array(value: Value) -> Array:
    if type(value) is list:
        return value
    if value is None:
        return []
    hint = "toArray(x) wraps a value that is not an array"
    hint = "read(x) gives the rows of a descriptor" if is_descriptor(value) else hint
    raise JaqlError(f"expected an array, not {describe(value)}", hint=hint)


def as_record(value: Value) -> Record | None:
    if value is None or type(value) is dict:
        return value
    raise JaqlError(f"expected a record, not {describe(value)}")


def as_function(value: Value) -> Function:
    if isinstance(value, Function):
        return value
    raise JaqlError(f"cannot call {describe(value)}")


def as_name(value: Value) -> str:
    if type(value) is str:
        return value
    raise JaqlError(f"a field's name must be a string, not {describe(value)}")


def has_field(record: Value, name: Value) -> bool | None:
    if record is None or name is None:
        return None
    if type(record) is list:
        # Its elements are not shown: the parts that the query does not use were never decoded.
        spelt = name if as_name(name).isidentifier() else quote(name)
        raise JaqlError(
            f"cannot take the field {name} of an array",
            hint=f"x[*].{spelt} takes it from every element",
        )
    if type(record) is not dict:
        raise JaqlError(f"cannot take the field {as_name(name)} of {describe(record)}")
    return as_name(name) in record


def field(record: Value, name: Value) -> Value:
    return record[name] if has_field(record, name) else None


def put_field(record: Record, name: Value, value: Value) -> None:
    if as_name(name) in record:
        raise JaqlError(f"the field {name} is given twice", hint="remap(old, new) overrides fields")
    record[name] = value


def splice(record: Record, other: Value) -> None:
    if fields := as_record(other):
        if not record.keys().isdisjoint(fields):
            put_field(record, next(name for name in fields if name in record), None)
        record.update(fields)


def element(array: Value, index: Value) -> Value:
    if array is None or index is None:
        return None
    elements, position = as_array(array), whole(index, "an index")
    return elements[position] if 0 <= position < len(elements) else None


def slice_bounds(low: Value, high: Value = ...) -> tuple[int, int | None]:
    """Python's bounds for `[low:high]`; without `high`, up to the end."""
    if low is None or high is None:
        return 0, 0
    start = max(0, whole(low, "a slice's bound"))
    return start, None if high is ... else max(0, whole(high, "a slice's bound") + 1)


def top_count(count: Value) -> int:
    return 0 if count is None else max(0, whole(count, "the count of top"))


def instance_of(value: Value, schema: Value) -> bool | None:
    if schema is None:
        return None
    if not isinstance(schema, Schema):
        raise JaqlError(f"instanceof needs a schema, not {describe(schema)}")
    return schema.matches(value)


def unroll(root: Value, path: Sequence[tuple[bool, Value]]) -> Array:
    """A copy of `root` for each element of the array at a path of (is a field, key) steps."""
    if not path:
        return as_array(root) or [None]
    (is_field, key), *rest = path
    inner = field(root, key) if is_field else element(root, key)
    if inner is None:
        return [root]
    if is_field:
        return [{**root, key: part} for part in unroll(inner, rest)]
    return [[*root[: int(key)], part, *root[int(key) + 1 :]] for part in unroll(inner, rest)]


class Membership:
    """`in` at one place in a query. An array that comes again is turned into a set."""

    def __init__(self) -> None:
        self._last: tuple[Value, frozenset[Any] | None] = (None, None)

    def __call__(self, value: Value, array: Value) -> bool | None:
        if value is None or array is None:
            return None
        last, keys = self._last
        if last is not array:
            self._last = (as_array(array), None)
            if type(value) is str:
                return value in array or (None if None in array else False)
            keys = None
        if keys is None:
            try:
                keys = frozenset(map(to_key, array))
            except JaqlError:  # It holds a function, which is no key.
                matches = (comparison("==", value, each) for each in array)
                return any(matches) or (None if None in array else False)
            self._last = (array, keys)
        if type(value) is str or type(value) is int:
            found = value in keys
        else:
            # NaN is one key, but as an operand it equals nothing.
            found = value == value and to_key(value) in keys
        return found or (None if None in keys else False)
