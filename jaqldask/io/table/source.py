"""Reading tables: only the groups, row groups and rows that a query can use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import msgspec

from jaqldask.io.base import Batch, ColumnBatch, Request, Source, Tally
from jaqldask.io.runs import in_runs
from jaqldask.io.table.folder import ClosedTable
from jaqldask.io.table.key_ranges import OPEN, KeyRange
from jaqldask.io.table.scanning import Scan
from jaqldask.io.table.tagged import untag
from jaqldask.values.order import compare
from jaqldask.values.types import Value


class TableSplit(msgspec.Struct, frozen=True):
    """Some row groups of one part, cut down to the keys from `low` up to `high`."""

    table: int
    part: int
    row_groups: list[int]
    size: int
    low: Value = OPEN
    high: Value = OPEN


class TableSource(Source):
    """One table, or several one after another.

    A batch is a `ColumnBatch` where Arrow holds all that the request uses exactly.
    """

    columnar = True

    def __init__(self, tables: Sequence[ClosedTable]) -> None:
        self._tables = tables
        self.client_only = any(table.store.client_only for table in tables)
        if len(tables) == 1:
            keys = takewhile(lambda key: len(key.path) == 1, tables[0].manifest.sort)
            self.sorted_by = tuple((key.path[0], key.descending) for key in keys)

    @property
    def size(self) -> int:
        parts = (part for table in self._tables for part in table.manifest.parts)
        return sum(group.bytes for part in parts for group in part.row_groups)

    def describe(self) -> str:
        return ", ".join(table.url for table in self._tables)

    def splits(self, size: int, request: Request) -> Sequence[TableSplit]:
        return list(self._splits(size, request, OPEN, OPEN))

    def key_boundaries(self, size: int) -> list[Value]:
        """Values of the first sort column that cut the table into pieces of about `size` bytes.

        They are distinct and ascend, whatever the table's direction. Needs `sorted_by`.
        """
        manifest = self._tables[0].manifest
        descending = manifest.sort[0].descending
        groups = [group for part in manifest.parts for group in part.row_groups]
        starts: list[Value] = []
        filled = 0
        for group in reversed(groups) if descending else groups:
            assert group.keys
            lowest = untag(group.keys[descending])
            if not starts or (filled >= size and compare(starts[-1], lowest) < 0):
                starts.append(lowest)
                filled = 0
            filled += group.bytes
        return starts[1:]

    def key_splits(self, low: Value, high: Value, request: Request) -> Sequence[TableSplit]:
        """Splits with exactly the rows whose first sort column has `low <= key < high`.

        The order is Jaql's total one, where null is a key like any other; an open end is `...`
        (`Ellipsis`). Rows come in the table's order, less any that fail the request's conditions.
        """
        return list(self._splits(self.size, request, low, high))

    def _splits(self, size: int, request: Request, low: Value, high: Value) -> Iterator[TableSplit]:
        for position, table in enumerate(self._tables):
            keys = KeyRange(table.manifest.sort, request.conditions, low, high)
            for number, part in enumerate(table.manifest.parts):
                groups = enumerate(part.row_groups)
                sizes = {index: group.bytes for index, group in groups if keys.touches(group)}
                for run in filter(None, in_runs(list(sizes), sizes.__getitem__, size)):
                    stored = sum(sizes[index] for index in run)
                    yield TableSplit(position, number, run, stored, low, high)

    def read(
        self, split: TableSplit, request: Request, facts: Any, tally: Tally
    ) -> Iterator[Batch | ColumnBatch]:
        table = self._tables[split.table]
        keys = KeyRange(table.manifest.sort, request.conditions, split.low, split.high)
        return Scan(table, split.part, request, keys).batches(split.row_groups, tally)
