"""Rows to the columns of a table's layout. `assembly` goes the other way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat

import pyarrow as pa

from jaqldask.io.arrow import table_of
from jaqldask.io.table.layout import Layout
from jaqldask.io.table.manifest import Column, Divided
from jaqldask.io.table.tagged import encode_cells
from jaqldask.values.types import Array, Record


def shred(rows: list[Record], layout: Layout) -> pa.Table:
    """The columns of all groups, side by side."""
    types = {field.name: field.type for schema in layout.groups.values() for field in schema}
    columns = {name: pa.array(cells, types[name]) for name, cells in _cells(layout.row, rows)}
    return table_of(columns, len(rows))


def _cells(node: Column | Divided, values: Array) -> Iterator[tuple[str, Array]]:
    if isinstance(node, Column):
        plain = node.encoding == "plain"
        yield node.column, values if plain else encode_cells(values, node.encoding)
        return
    records = values
    if node.holds != "records":
        records = [value if type(value) is dict else {} for value in values]
    for field in node.fields:
        yield from _cells(field, list(map(dict.get, records, repeat(field.name))))
    if node.shapes:
        yield node.shapes.column, _shapes(node, values)


def _shapes(node: Divided, values: Array) -> list[bytes | None]:
    if node.others or node.holds == "any":
        listed = {field.name for field in node.fields}
        shapes = [
            {name: None if name in listed else field for name, field in value.items()}
            if type(value) is dict
            else value
            for value in values
        ]
        return encode_cells(shapes, "tagged")
    names = [None if value is None else tuple(value) for value in values]
    distinct = list(set(names))
    shapes = [None if each is None else dict.fromkeys(each) for each in distinct]
    texts = dict(zip(distinct, encode_cells(shapes, "tagged"), strict=True))
    return list(map(texts.__getitem__, names))
