"""Reading and writing in this process, with no plan."""

from __future__ import annotations

from collections.abc import Sequence

from jaqldask.io.base import Batch, ColumnBatch, Request, Sink, Source, Tally
from jaqldask.values.types import Array


def rows_of(batch: Batch | ColumnBatch) -> Array:
    if isinstance(batch, Batch):
        return batch.rows
    from jaqldask.io.arrow import to_rows

    return to_rows(batch.table)


def write_whole(sink: Sink, batches: Sequence[Array]) -> None:
    """Write everything as one part, from this process."""
    sink.prepare()
    try:
        facts = sink.conclude([sink.survey(batches)]) if sink.needs_survey else None
        sink.commit([sink.write(0, batches, facts)], facts)
    except BaseException:
        sink.abort()
        raise


def read_whole(source: Source) -> Array:
    """Every element, read in this process."""
    request, tally = Request(), Tally()
    splits = source.splits(max(source.size, 1), request)
    facts = None
    if source.needs_survey:
        facts = source.conclude([source.survey(split, request) for split in splits], request)
    rows: Array = []
    for split in splits:
        for batch in source.read(split, request, facts, tally):
            rows += rows_of(batch)
    source.finish([tally])
    return rows
