"""A value for each of many rows, held in Arrow arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import methodcaller
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from jaqldask.io.arrow import holds_wide_longs, to_values
from jaqldask.values.relational import records
from jaqldask.values.types import Array, NoneType, Value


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

    @abstractmethod
    def outline(self) -> Any:
        """Equal for vectors that differ only in their arrays."""

    def as_array(self) -> Any:
        raise Unsupported

    def opened(self) -> Vector:
        """With `Records` in place of structs that are never null."""
        return self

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

    def outline(self) -> Any:
        is_atom = type(self.value) in (NoneType, str, float, bool)
        return repr(self.value) if is_atom else id(self.value)


class Cells(Vector):
    def __init__(self, array: Any) -> None:
        self.array = array

    @property
    def kind(self) -> pa.DataType:
        return self.array.type

    def values(self, count: int) -> Array:
        return to_values(self.array)

    def mapped(self, change: Callable[[Any], Any]) -> Vector:
        return Cells(change(self.array))

    def outline(self) -> Any:
        return None

    def as_array(self) -> Any:
        return self.array

    def opened(self) -> Vector:
        if not types.is_struct(self.kind) or self.array.null_count:
            return self
        parts = zip(self.kind.names, self.array.flatten(), strict=True)
        return Records({name: Cells(part).opened() for name, part in parts})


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

    def outline(self) -> Any:
        return tuple((name, vector.outline()) for name, vector in self.fields.items())

    def as_array(self) -> Any:
        if not self.fields:
            raise Unsupported
        parts = [vector.as_array() for vector in self.fields.values()]
        return pa.StructArray.from_arrays(parts, list(self.fields))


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

    def outline(self) -> Any:
        return [vector.outline() for vector in self.elements]


class VectorChunk:
    """A stage's columns for `count` rows."""

    def __init__(self, columns: list[Vector], count: int) -> None:
        self.columns = columns
        self.count = count

    @classmethod
    def concatenated(cls, chunks: Sequence[VectorChunk]) -> VectorChunk:
        rows = [Arrays(chunk.columns) for chunk in chunks]
        outline = rows[0].outline()
        if any(each.outline() != outline for each in rows):
            raise Unsupported
        arrays = map(_concatenated, zip(*(each.leaves() for each in rows), strict=True))
        return chunks[0].mapped(lambda _: next(arrays), sum(chunk.count for chunk in chunks))

    @property
    def size(self) -> int:
        arrays = Arrays(self.columns).leaves()
        return 8 * self.count + sum(array.get_total_buffer_size() for array in arrays)

    def mapped(self, change: Callable[[Any], Any], count: int) -> VectorChunk:
        return VectorChunk([column.mapped(change) for column in self.columns], count)

    def cut(self, start: int, stop: int) -> VectorChunk:
        count = max(min(stop, self.count) - start, 0)
        return self.mapped(methodcaller("slice", start, count), count)

    def take(self, positions: Any) -> VectorChunk:
        return self.mapped(methodcaller("take", positions), len(positions))

    def keys_at(self, position: int) -> Array:
        """One row's values in each column but the last."""
        one = methodcaller("slice", position, 1)
        return [column.mapped(one).values(1)[0] for column in self.columns[:-1]]

    def last_column(self) -> VectorChunk:
        return VectorChunk(self.columns[-1:], self.count)

    def as_table(self) -> pa.Table | None:
        """The only column's records, if each field is an array."""
        rows = self.columns[0].opened()
        if not isinstance(rows, Records) or not rows.fields:
            return None
        try:
            arrays = [vector.mapped(_on_its_own).as_array() for vector in rows.fields.values()]
        except FALLBACKS:
            return None
        return pa.table(arrays, list(rows.fields))

    def lists(self) -> list[Array]:
        return [column.values(self.count) for column in self.columns]

    def as_lists(self, rows_at_a_time: int) -> Iterator[tuple[Array, ...]]:
        for start in range(0, self.count, rows_at_a_time):
            yield tuple(self.cut(start, start + rows_at_a_time).lists())

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorChunk, (self.mapped(_on_its_own, self.count).columns, self.count)


def _on_its_own(array: Any) -> Any:
    """A pickle of a slice would hold all of the array, and all of its dictionary."""
    array = _concatenated([array])
    return array.dictionary_decode() if types.is_dictionary(array.type) else array


def _concatenated(arrays: Sequence[Any]) -> Any:
    kind = next((array.type for array in arrays if array.type != pa.null()), pa.null())
    parts = [pa.nulls(len(array), kind) if array.type == pa.null() else array for array in arrays]
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    return pa.concat_arrays(chunks or [pa.nulls(0, kind)])


ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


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
    if isinstance(vector, Constant) and (kind := type(vector.value)) in ARROW_TYPES:
        return pa.scalar(vector.value, ARROW_TYPES[kind]), kind
    if not isinstance(vector, Cells):
        raise Unsupported
    array, kind = vector.array, atom_class(vector.array.type)
    return array if array.type == ARROW_TYPES[kind] else array.cast(ARROW_TYPES[kind]), kind


def key_atoms(vector: Vector) -> Any:
    """An array whose cells Arrow orders and tells apart as Jaql does."""
    if not isinstance(vector, Cells):
        raise Unsupported
    array, kind = atoms(vector)
    if kind is float:
        require_ordinary(array)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def require_ordinary(doubles: Any) -> None:
    """Arrow orders and groups NaN and -0.0 in its own way."""
    for part in doubles.chunks if isinstance(doubles, pa.ChunkedArray) else [doubles]:
        if (
            pc.any(pc.is_nan(part)).as_py()
            or pc.min(part.view(pa.int64())).as_py() == _NEGATIVE_ZERO
        ):
            raise Unsupported
