"""Writes one part of one table: a Parquet file for each column group, with the same row groups."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from typing import Any, Self

import pyarrow as pa

from jaqldask.errors import JaqlError
from jaqldask.io.arrow_writing import RowGroups
from jaqldask.io.parquet_files import WriteSettings
from jaqldask.io.table.assembly import KeyColumn
from jaqldask.io.table.folder import Output
from jaqldask.io.table.layout import Layout
from jaqldask.io.table.manifest import RowGroup
from jaqldask.io.table.shredding import shred
from jaqldask.io.table.tagged import tag
from jaqldask.values.types import Record


class PartWriter:
    def __init__(
        self,
        output: Output,
        name: str,
        layout: Layout,
        settings: WriteSettings,
        key: KeyColumn | None,
    ) -> None:
        self._output = output
        self._layout = layout
        self._key = key
        self._row_groups = RowGroups(settings.row_group_rows, self._write)
        self.written: list[RowGroup] = []
        self._writers = []
        with output.failing(), ExitStack() as files:
            for group, schema in layout.groups.items():
                out = files.enter_context(output.store.create(output.staged(group, name)))
                self._writers.append(files.enter_context(settings.writer(out, schema)))
            self._files = files.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if error is None:
            with self._output.failing(), self._files:
                self._row_groups.flush()
        else:
            # The first error is the one to report, and it may not be the store's.
            with suppress(JaqlError), self._output.failing():
                self._files.close()

    def add(self, rows: list[Record]) -> None:
        self._row_groups.add(shred(rows, self._layout))

    def _write(self, stored: pa.Table) -> None:
        with self._output.failing():
            for writer in self._writers:
                writer.write_table(stored.select(writer.schema.names), len(stored))
        key, last = self._key, len(stored) - 1
        keys = (tag(key.at(stored, 0)), tag(key.at(stored, last))) if key else None
        self.written.append(RowGroup(len(stored), stored.nbytes, keys))
