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
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
# Arrow cannot take rows from these, or gives a list view's elements in another order.
_UNFIT_TYPES = (
    types.is_string_view,
    types.is_binary_view,
    types.is_list_view,
    types.is_large_list_view,
    types.is_run_end_encoded,
)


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
        return cls(dict(zip(table.column_names, map(_cells_of, table.columns), strict=True)))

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


def where_true(mask: Any) -> Any:
    # Before version 27, pyarrow crashes on a column that has no chunks.
    return pc.indices_nonzero(mask.combine_chunks() if isinstance(mask, pa.ChunkedArray) else mask)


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
        return 8 * self.count + sum(map(_stored_size, Arrays(self.columns).leaves()))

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
            return pa.table(arrays, list(rows.fields))
        except FALLBACKS:
            return None

    def lists(self) -> list[Array]:
        return [column.values(self.count) for column in self.columns]

    def as_lists(self, rows_at_a_time: int) -> Iterator[tuple[Array, ...]]:
        for start in range(0, self.count, rows_at_a_time):
            yield tuple(self.cut(start, start + rows_at_a_time).lists())

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorChunk, (self.mapped(_on_its_own, self.count).columns, self.count)


def chunks_of(array: Any) -> list[Any]:
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def _cells_of(column: pa.ChunkedArray) -> Cells:
    if types.is_string_view(column.type) or types.is_binary_view(column.type):
        return Cells(column.cast(_WITHOUT_VIEWS[column.type]))
    _require_fit(column.type)
    return Cells(column)


def _require_fit(kind: pa.DataType) -> None:
    """Later steps take, join and store rows of any column, where they can no longer fall back."""
    if any(test(kind) for test in _UNFIT_TYPES):
        raise Unsupported
    if types.is_struct(kind) and len(set(kind.names)) < kind.num_fields:
        raise Unsupported
    if isinstance(kind, pa.BaseExtensionType):
        _require_fit(kind.storage_type)
    elif types.is_dictionary(kind):
        _require_fit(kind.value_type)
    for at in range(kind.num_fields):
        _require_fit(kind.field(at).type)


def _stored_size(array: Any) -> int:
    """About the size of `_on_its_own(array)`, or more."""
    size: int = array.get_total_buffer_size()
    if types.is_dictionary(array.type):
        for part in chunks_of(array):
            entries = part.dictionary
            size += len(part) * entries.get_total_buffer_size() // max(len(entries), 1)
    return size


def _on_its_own(array: Any) -> Any:
    """A pickle of a slice would hold all of the array, and all of its dictionary."""
    array = _concatenated([array])
    return array.dictionary_decode() if types.is_dictionary(array.type) else array


def _concatenated(arrays: Sequence[Any]) -> Any:
    kind = next((array.type for array in arrays if array.type != pa.null()), pa.null())
    parts = [pa.nulls(len(array), kind) if array.type == pa.null() else array for array in arrays]
    chunks = [chunk for part in parts for chunk in chunks_of(part)]
    return pa.concat_arrays(chunks or [pa.nulls(0, kind)])
