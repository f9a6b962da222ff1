"""A stage's input from rows to columns for its Arrow form, and back for its row loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from jaqldask.codegen.kernels import prefiltered, run_on_columns
from jaqldask.codegen.vectorizing import vector_of
from jaqldask.codegen.vectors import FALLBACKS, VectorChunk
from jaqldask.errors import JaqlError
from jaqldask.io.arrow import to_rows
from jaqldask.io.base import Batch, ColumnBatch
from jaqldask.plan.stage import Stage
from jaqldask.syntax.tree import Variable
from jaqldask.values.types import Value

Origin = Callable[[int], str] | None


class _Transposed(VectorChunk):
    """Several batches, which still know where their rows came from."""

    def __init__(self, batches: list[tuple[VectorChunk, Origin]]) -> None:
        whole = VectorChunk.concatenated([chunk for chunk, _ in batches])
        super().__init__(whole.columns, whole.count)
        self.batches = batches


def _converted(batch: Any) -> VectorChunk | None:
    try:
        if isinstance(batch, Batch) and batch.rows and batch.lines is None:
            return VectorChunk([vector_of(batch.rows, batch.shape).opened()], len(batch.rows))
    except FALLBACKS:
        pass
    return None


def _emptied(held: list[tuple[VectorChunk, Origin]]) -> Iterator[Batch | VectorChunk]:
    batches = held.copy()
    held.clear()
    try:
        return iter([_Transposed(batches)] if batches else [])
    except FALLBACKS:
        return _as_before(batches)


def _as_before(batches: list[tuple[VectorChunk, Origin]]) -> Iterator[Batch]:
    return (Batch(chunk.lists()[0], origin) for chunk, origin in batches)


def transposed(
    batches: Iterator[Any], stage: Stage, outer: Mapping[Variable, Value], limit: int
) -> Iterator[Any]:
    """Batches of rows as columns of about `limit` bytes, for as long as that works."""
    held: list[tuple[VectorChunk, Origin]] = []
    size = 0
    try:
        for batch in batches:
            chunk = _converted(batch)
            if chunk is None or not (held or run_on_columns(stage, chunk.cut(0, 0), outer)):
                yield from _emptied(held)
                yield batch
                break
            size = chunk.size + (size if held else 0)
            held.append((chunk, batch.origin))
            if size >= limit:
                yield from _emptied(held)
    except JaqlError:
        yield from _emptied(held)  # The rows before a bad record come before its error.
        raise
    yield from _emptied(held)
    yield from batches


def as_rows(
    batch: ColumnBatch | VectorChunk,
    stage: Stage,
    outer: Mapping[Variable, Value],
    count: int,
    optimize: bool,
) -> Iterator[Batch]:
    """About `count` rows at a time."""
    if isinstance(batch, _Transposed):
        yield from _as_before(batch.batches)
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
