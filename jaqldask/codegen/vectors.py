"""A value for each of many rows, held in Arrow arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from operator import methodcaller
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from jaqldask.io.arrow import holds_wide_longs, records, to_values
from jaqldask.values.types import Array, Value


class Unsupported(Exception):
    """Arrow cannot do this, or might give another answer than the row loop."""


#: With any of these, the row loop does the work, and gives the answer or the proper error.
FALLBACKS = (Unsupported, pa.ArrowException, OverflowError, UnicodeError)
_NEGATIVE_ZERO = -(1 << 63)


class Vector(ABC):
    @abstractmethod
    def values(self, count: int) -> Array:
        """The Jaql value of each of the `count` rows."""

    @abstractmethod
    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        """The same structure over changed arrays."""

    def leaves(self) -> Iterator[Any]:
        """The arrays, in the order in which `mapped` meets them."""
        found: list[Any] = []
        self.mapped(found.append)
        return iter(found)


class Constant(Vector):
    def __init__(self, value: Value) -> None:
        self.value = value

    def values(self, count: int) -> Array:
        return [self.value] * count

    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        return self


class Cells(Vector):
    def __init__(self, array: Any) -> None:
        self.array = array

    def values(self, count: int) -> Array:
        return to_values(self.array)

    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        return Cells(change(self.array))


class Records(Vector):
    """Records that all have these fields."""

    def __init__(self, fields: dict[str, Vector]) -> None:
        self.fields = fields

    @classmethod
    def of(cls, table: pa.Table) -> Records:
        if any(map(holds_wide_longs, table.schema)):
            raise Unsupported
        return cls(dict(zip(table.column_names, map(Cells, table.columns), strict=True)))

    def values(self, count: int) -> Array:
        return records(list(self.fields), [v.values(count) for v in self.fields.values()], count)

    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        return Records({name: vector.mapped(change) for name, vector in self.fields.items()})


class Arrays(Vector):
    """Arrays that all have these elements, one or more."""

    def __init__(self, elements: list[Vector]) -> None:
        self.elements = elements

    def values(self, count: int) -> Array:
        return list(
            map(list, zip(*(vector.values(count) for vector in self.elements), strict=True))
        )

    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        return Arrays([vector.mapped(change) for vector in self.elements])


class VectorChunk:
    """A stage's columns for `count` rows."""

    def __init__(self, columns: list[Vector], count: int) -> None:
        self.columns = columns
        self.count = count

    def as_lists(self, rows_at_a_time: int) -> Iterator[tuple[Array, ...]]:
        for start in range(0, self.count, rows_at_a_time):
            count = min(rows_at_a_time, self.count - start)
            part = methodcaller("slice", start, count)
            yield tuple(column.mapped(part).values(count) for column in self.columns)


_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


def atom_class(kind: pa.DataType) -> type:
    if types.is_dictionary(kind):
        return atom_class(kind.value_type)
    if types.is_integer(kind):
        return int
    if types.is_float64(kind) or types.is_float32(kind):
        return float
    if types.is_string(kind) or types.is_large_string(kind):
        return str
    if types.is_boolean(kind):
        return bool
    raise Unsupported


def atoms(vector: Vector) -> tuple[Any, type]:
    """An array or scalar of longs, doubles, strings or booleans, and that class."""
    if isinstance(vector, Constant) and (kind := type(vector.value)) in _ARROW_TYPES:
        return pa.scalar(vector.value, _ARROW_TYPES[kind]), kind
    if not isinstance(vector, Cells):
        raise Unsupported
    array, kind = vector.array, atom_class(vector.array.type)
    return array if array.type == _ARROW_TYPES[kind] else array.cast(_ARROW_TYPES[kind]), kind


def cells_of(values: Array) -> Cells:
    """A list of atoms of one class, and nulls."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) != 1 or (kind := _ARROW_TYPES.get(kinds.pop())) is None:
        raise Unsupported
    return Cells(pa.array(values, kind))


def require_ordinary(doubles: Any) -> None:
    """Arrow orders and groups NaN and -0.0 in its own way."""
    for part in doubles.chunks if isinstance(doubles, pa.ChunkedArray) else [doubles]:
        if (
            pc.any(pc.is_nan(part)).as_py()
            or pc.min(part.view(pa.int64())).as_py() == _NEGATIVE_ZERO
        ):
            raise Unsupported
