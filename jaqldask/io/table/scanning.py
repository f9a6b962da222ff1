"""Reads row groups of one part from the files of its column groups, side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import accumulate

import pyarrow as pa

from jaqldask.io.arrow import record_origin, table_of
from jaqldask.io.base import Batch, ColumnBatch, Request, Tally
from jaqldask.io.files import InputFile
from jaqldask.io.parquet_files import Reader
from jaqldask.io.stores.base import changed, child
from jaqldask.io.table.assembly import KeyColumn, RecordAssembly
from jaqldask.io.table.folder import ClosedTable
from jaqldask.io.table.key_ranges import KeyRange
from jaqldask.io.table.manifest import damaged
from jaqldask.values.use import Condition, Use

_BATCH_ROWS = 4096
_JOINED_BYTES = 2 << 20

#: Consecutive rows, and how many of the table's come before them.
_Rows = tuple[int, pa.Table]


class Scan:
    def __init__(self, table: ClosedTable, part: int, request: Request, keys: KeyRange) -> None:
        manifest = table.manifest
        self._table = table
        self._part = manifest.parts[part]
        before = sum(group.rows for each in manifest.parts[:part] for group in each.row_groups)
        self._starts = list(accumulate((g.rows for g in self._part.row_groups), initial=before))
        self._keys = keys
        self._key = KeyColumn(manifest.row, manifest.sort[0].path) if keys.is_limited else None
        use = request.use | self._key.use if self._key else request.use
        self._assembly = RecordAssembly(manifest.row, use)
        #: By group, the columns to read.
        self._wanted: dict[str, dict[str, Use]] = {}
        for column, column_use in self._assembly.columns():
            self._wanted.setdefault(column.group, {})[column.column] = column_use
        #: The conditions that a group's own statistics can test, by its own column names.
        self._tests = [
            (column.group, Condition((column.column, *c.path[len(path) :]), c.operator, c.constant))
            for c in request.conditions
            for path, column in manifest.row.columns()
            if c.path[: len(path)] == path
            and column.encoding == "plain"
            and column.group in self._wanted
        ]

    def batches(self, row_groups: Sequence[int], tally: Tally) -> Iterator[Batch | ColumnBatch]:
        assembly, origin = self._assembly, partial(record_origin, self._table.url)
        pieces = ((start, rows) for start, rows in self._pieces(row_groups, tally) if rows.num_rows)
        if assembly.is_table:
            for start, table in _joined((start, assembly.table(rows)) for start, rows in pieces):
                yield ColumnBatch(table, partial(origin, start))
            return
        for start, rows in pieces:
            for skipped in range(0, rows.num_rows, _BATCH_ROWS):
                values = assembly.values(rows.slice(skipped, min(_BATCH_ROWS, len(rows) - skipped)))
                yield Batch(values, partial(origin, start + skipped))

    def _pieces(self, row_groups: Sequence[int], tally: Tally) -> Iterator[_Rows]:
        with ExitStack() as files:
            readers: dict[str, tuple[Reader, list[int]]] = {}

            def opened(group: str) -> tuple[Reader, list[int]]:
                if group not in readers:
                    reader = files.enter_context(closing(self._open(group)))
                    files.callback(_count_bytes, reader, tally)
                    readers[group] = reader, self._leaves(group, reader)
                return readers[group]

            for number in row_groups:
                if all(opened(g)[0].leaves.may_match(number, test) for g, test in self._tests):
                    yield self._stored(number, [opened(group) for group in self._wanted])

    def _open(self, group: str) -> Reader:
        store, path = self._table.store, child(self._table.path, f"{group}/{self._part.file}")
        with store.failing("read", path):
            entry = store.stat(path)
        if entry is None:
            raise changed(store.url(path))
        return Reader(InputFile(store, entry), dictionaries=True)

    def _leaves(self, group: str, reader: Reader) -> list[int]:
        columns = [reader.leaves.of_column(*column) for column in self._wanted[group].items()]
        if not all(columns) or reader.metadata.num_row_groups != len(self._part.row_groups):
            raise self._mismatch(reader)
        return sorted(leaf for leaves in columns for leaf in leaves)

    def _mismatch(self, reader: Reader) -> Exception:
        return damaged(self._table.url, f"{reader.url} does not agree with the manifest")

    def _stored(self, number: int, readers: list[tuple[Reader, list[int]]]) -> _Rows:
        count = self._part.row_groups[number].rows
        columns: dict[str, pa.ChunkedArray] = {}
        for reader, leaves in readers:
            piece = reader.read(number, leaves)
            if piece.num_rows != count:
                raise self._mismatch(reader)
            columns.update(zip(piece.column_names, piece.columns, strict=True))
        stored = table_of(columns, count)
        rows = self._keys.rows(count, partial(self._key.at, stored)) if self._key else range(count)
        return self._starts[number] + rows.start, stored.slice(rows.start, len(rows))


def _joined(pieces: Iterable[_Rows]) -> Iterator[_Rows]:
    """Neighbouring row groups as one, since Arrow's operators have a cost for each call."""
    held: list[pa.Table] = []
    first = stop = size = 0
    for start, table in pieces:
        if held and (start != stop or size >= _JOINED_BYTES or not table.num_columns):
            yield first, _concatenated(held)
            held = []
        if not held:
            first, size = start, 0
        held.append(table)
        stop, size = start + table.num_rows, size + table.get_total_buffer_size()
    if held:
        yield first, _concatenated(held)


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    # Arrow loses count of the rows of a table that has no columns.
    return pa.concat_tables(tables) if tables[1:] else tables[0]


def _count_bytes(reader: Reader, tally: Tally) -> None:
    tally.bytes += reader.fetched
