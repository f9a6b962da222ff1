"""A stage's input from rows to columns for its Arrow form, and back for its row loop."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

from jaqldask.codegen.kernels import prefiltered, run_on_columns
from jaqldask.codegen.vectorizing import vector_of
from jaqldask.codegen.vectors import FALLBACKS, Records, VectorChunk
from jaqldask.errors import JaqlError
from jaqldask.io.arrow import to_rows
from jaqldask.io.base import Batch, ColumnBatch
from jaqldask.plan.stage import Stage
from jaqldask.syntax.tree import Variable
from jaqldask.values.types import Value

#: Rows in Arrow, and the batch that they came from. That of a `Batch` has lost its rows.
Converted: TypeAlias = tuple[VectorChunk, Batch | ColumnBatch]


class _Transposed(VectorChunk):
    """Several batches, which still know where their rows came from."""

    def __init__(self, batches: list[Converted]) -> None:
        whole = VectorChunk.concatenated([chunk for chunk, _ in batches])
        super().__init__(whole.columns, whole.count)
        self.batches = batches


def _converted(batch: Any) -> Converted | None:
    try:
        if isinstance(batch, ColumnBatch):
            return VectorChunk([Records.of(batch.table)], batch.table.num_rows), batch
        if isinstance(batch, Batch) and batch.rows and batch.lines is None:
            rows = vector_of(batch.rows, batch.shape).opened()
            return VectorChunk([rows], len(batch.rows)), Batch([], batch.origin)
    except FALLBACKS:
        pass
    return None


def _emptied(held: list[Converted]) -> Iterator[Any]:
    batches = held.copy()
    held.clear()
    try:
        return iter([_Transposed(batches)] if batches else [])
    except FALLBACKS:
        return _as_before(batches)


def _as_before(batches: list[Converted]) -> Iterator[Batch | ColumnBatch]:
    for chunk, batch in batches:
        yield Batch(chunk.lists()[0], batch.origin) if isinstance(batch, Batch) else batch


def transposed(
    batches: Iterator[Any], stage: Stage, outer: Mapping[Variable, Value], limit: int
) -> Iterator[Any]:
    """Batches as columns of about `limit` bytes, for as long as that works."""
    held: list[Converted] = []
    size = 0
    try:
        for batch in batches:
            found = _converted(batch)
            if not found or not (held or run_on_columns(stage, found[0].cut(0, 0), outer)):
                yield from _emptied(held)
                yield batch
                break
            size = found[0].size + (size if held else 0)
            held.append(found)
            if size >= limit:
                yield from _emptied(held)
    except JaqlError:
        yield from _emptied(held)  # The rows before a bad record come before its error.
        raise
    yield from _emptied(held)
    yield from batches


def as_rows(
    batch: Batch | ColumnBatch | VectorChunk,
    stage: Stage,
    outer: Mapping[Variable, Value],
    count: int,
    optimize: bool,
) -> Iterator[Batch]:
    """About `count` rows at a time."""
    if isinstance(batch, Batch):
        yield batch
    elif isinstance(batch, _Transposed):
        for each in _as_before(batch.batches):
            yield from as_rows(each, stage, outer, count, optimize)
    elif isinstance(batch, VectorChunk):
        for columns in batch.as_lists(count):
            yield Batch(list(zip(*columns, strict=True)) if stage.width else columns[0])
    else:
        table, former = prefiltered(stage, batch.table, outer) if optimize else (batch.table, int)

        def origin(start: int, at: int) -> str:
            return batch.origin(former(start + at)) if batch.origin else ""

        for start in range(0, table.num_rows, count):
            rows = to_rows(table.slice(start, min(count, table.num_rows - start)))
            yield Batch(rows, partial(origin, start))
