"""Which columns of a table a query needs, and the rows that they make."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import compress, repeat
from operator import setitem
from typing import TypeAlias

import pyarrow as pa
from pyarrow import types

from jaqldask.errors import JaqlError
from jaqldask.io.arrow import table_of, to_values
from jaqldask.io.table.manifest import Column, Divided, Path
from jaqldask.io.table.tagged import decode_cells
from jaqldask.values.relational import records
from jaqldask.values.types import Array, Value
from jaqldask.values.use import WHOLE, Use

Assembly: TypeAlias = "ColumnAssembly | RecordAssembly"


class ColumnAssembly:
    def __init__(self, column: Column, use: Use) -> None:
        self._column = column
        self._use = use
        self.columnar = column.encoding == "plain"

    def columns(self) -> Iterator[tuple[Column, Use]]:
        yield self._column, self._use

    def array(self, stored: pa.Table) -> pa.Array:
        cells = stored.column(self._column.column)
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()

    def values(self, stored: pa.Table) -> Array:
        if self.columnar:
            return to_values(stored.column(self._column.column))
        return decode_cells(self.texts(stored), self._column.encoding)

    def texts(self, stored: pa.Table) -> Array:
        cells = stored.column(self._column.column)
        if not (types.is_string(cells.type) or types.is_dictionary(cells.type)):
            raise JaqlError(f"a table's column {self._column.column} should hold JSON text")
        return to_values(cells)


class RecordAssembly:
    """Puts together as much of a divided record as `use` asks for."""

    def __init__(self, node: Divided, use: Use) -> None:
        self._fields: dict[str, Assembly] = {
            field.name: ColumnAssembly(field, inner)
            if isinstance(field, Column)
            else RecordAssembly(field, inner)
            for field in node.fields
            if (inner := use.field(field.name))
        }
        needs_names = use.whole or any(field.presence for field in use.fields.values())
        #: The shapes are decoded, and not only asked which records are null.
        self._shaped = (
            node.holds == "any"
            or (node.uneven and needs_names)
            or (node.others and not use.fields.keys() <= self._fields.keys())
        )
        needed = node.shapes if self._shaped or node.holds != "records" else None
        self._shapes = ColumnAssembly(needed, WHOLE) if needed else None
        #: Whether `table` can stand for `values`.
        self.is_table = not self._shaped and all(f.columnar for f in self._fields.values())
        self.columnar: bool = self.is_table and bool(self._fields)

    def columns(self) -> Iterator[tuple[Column, Use]]:
        for part in [*self._fields.values(), *filter(None, [self._shapes])]:
            yield from part.columns()

    def table(self, stored: pa.Table) -> pa.Table:
        columns = {name: field.array(stored) for name, field in self._fields.items()}
        return table_of(columns, stored.num_rows)

    def array(self, stored: pa.Table) -> pa.Array:
        nulls = self._shapes.array(stored).is_null() if self._shapes else None
        fields = [field.array(stored) for field in self._fields.values()]
        return pa.StructArray.from_arrays(fields, list(self._fields), mask=nulls)

    def values(self, stored: pa.Table) -> Array:
        columns = {name: field.values(stored) for name, field in self._fields.items()}
        if not self._shapes:
            return records(list(columns), list(columns.values()), stored.num_rows)
        texts = self._shapes.texts(stored)
        if self._shaped:
            return _filled(texts, columns)
        rows = records(list(columns), list(columns.values()), stored.num_rows)
        return [None if text is None else row for text, row in zip(texts, rows, strict=True)]


def _filled(texts: Array, columns: dict[str, Array]) -> Array:
    """Each shape, with the cells of its row in the fields that it has."""
    distinct = list(set(texts))
    shapes = dict(zip(distinct, decode_cells(distinct, "tagged"), strict=True))
    blanks = {text: shape if type(shape) is dict else {} for text, shape in shapes.items()}
    rows = list(map(dict.copy, map(blanks.__getitem__, texts)))
    for name, cells in columns.items():
        present = list(map(dict.__contains__, rows, repeat(name)))
        deque(map(setitem, compress(rows, present), repeat(name), compress(cells, present)), 0)
    if all(type(shape) is dict for shape in shapes.values()):
        return rows
    return [row or shapes[text] for text, row in zip(texts, rows, strict=True)]


class KeyColumn:
    """The values at one path of the rows, one at a time."""

    def __init__(self, row: Divided, path: Path) -> None:
        self._path = path
        self.use = WHOLE
        for name in reversed(path):
            self.use = Use(fields={name: self.use})
        self._assembly = RecordAssembly(row, self.use)

    def at(self, stored: pa.Table, position: int) -> Value:
        value = self._assembly.values(stored.slice(position, 1))[0]
        for name in self._path:
            value = value.get(name) if type(value) is dict else None
        return value
