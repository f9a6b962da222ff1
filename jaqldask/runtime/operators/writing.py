"""`write`: tasks stage their parts, and the client commits them all or none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jaqldask.io.base import Batch, Sink
from jaqldask.io.descriptor import open_sink
from jaqldask.plan.datasets import is_dataset
from jaqldask.rewrite.evaluation import is_pure
from jaqldask.rewrite.inline import block
from jaqldask.runtime.blocks import Block, blocks_of
from jaqldask.runtime.engines.base import NeedsRecords, Partition
from jaqldask.runtime.flows import Dataset, Flow, flow_from
from jaqldask.runtime.operators.collecting import ending_with, stream
from jaqldask.runtime.operators.sorting import sort_for_json
from jaqldask.runtime.pieces import Lists, Piece, in_pieces, piece_of
from jaqldask.runtime.stages import after_stages, conclude, run_stage
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import Binding, Call, Expr, Named, Sort, Transform, Var, builtin_call
from jaqldask.values.json_lines import encode_lines
from jaqldask.values.types import Value
from jaqldask.values.use import VERBATIM, WHOLE, Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

_BLOCK_SIZE = 1 << 19


def _batch(piece: Piece) -> Any:
    """A sink's batch: the records of the one column, as a table if they can be."""
    table = None if isinstance(piece, Lists) else piece.as_table()
    return piece.lists()[0] if table is None else table


class _Writer(Collector):
    def __init__(self, sink: Sink, facts: Any) -> None:
        self.sink = sink
        self.facts = facts
        self.keeps_vectors = sink.takes_tables

    def collect(self, chunks: Iterator[Chunk], task: Task) -> Any:
        batches = (_batch(piece) for piece in map(piece_of, chunks) if piece.count)
        return self.sink.write(task.number, batches, self.facts)


class _JsonWriter(Collector):
    def __init__(self, sink: Sink, is_encoded: bool) -> None:
        self.sink = sink
        self.encode = b"".join if is_encoded else encode_lines

    def collect(self, chunks: Iterator[Chunk], task: Task) -> Any:
        return self.sink.write_json(task.number, (self.encode(rows) for (rows,) in chunks if rows))


class _Surveyor(Collector):
    """Keeps the rows, since they can be written only when all have been seen."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.keeps_vectors = sink.takes_tables

    def _kept(self, chunks: Iterator[Chunk], task: Task) -> Iterator[Any]:
        for piece in in_pieces(chunks, _BLOCK_SIZE, self.keeps_vectors and task.uses_arrow):
            task.blocks.add(piece, piece.count)
            yield _batch(piece)

    def collect(self, chunks: Iterator[Chunk], task: Task) -> Any:
        batches = self._kept(chunks, task)
        survey = self.sink.survey(batches)
        for _ in batches:  # A survey may stop early.
            pass
        return survey


class _KeptReader(Reader):
    def batches(self, task: Task) -> Iterator[Any]:
        for piece in map(Block.load, blocks_of(task.inputs[0])):
            yield Batch(piece.columns[0]) if isinstance(piece, Lists) else piece


class _Planned(Dataset):
    """An expression that has been optimised already."""

    def __init__(self, rows: Expr) -> None:
        self.rows = rows

    def flow(self, planner: Planner, use: Use) -> Flow:
        return planner.flow(self.rows, use)


def write(planner: Planner, rows: Expr, target: Expr) -> Value:
    if planner.engine.is_lazy:
        raise NeedsRecords
    if not is_dataset(rows):
        rows = Named("rows", planner.value(rows))
    if (descriptor := planner.value(target)) is None:
        return None
    if _is_out_of_reach(planner, descriptor):
        planner.context.kept[descriptor["location"]] = planner.spool(rows, WHOLE)
        return descriptor
    sink = open_sink(descriptor)
    sink.prepare()
    if sink.arrange is not None:
        unarranged = builtin_call("unspool", Named("rows", _Planned(rows)))
        rows = planner.context.prepare(Call(Named("arrange", sink.arrange), (unarranged,)))
    try:
        sink.commit(*_staged(planner, rows, sink))
    except BaseException:
        sink.abort()
        raise
    return descriptor


def _is_out_of_reach(planner: Planner, descriptor: Value) -> bool:
    """A temporary location that the workers cannot see is kept in their memory instead."""
    folder = planner.context.environment.temporary_folder
    location = descriptor.get("location") if type(descriptor) is dict else None
    is_temporary = type(location) is str and os.path.dirname(location) == folder
    return is_temporary and not planner.engine.shares_folder(folder)


def _staged(planner: Planner, rows: Expr, sink: Sink) -> tuple[list[Any], Any]:
    """The parts' receipts, and the facts that they were written with."""
    facts, use = None, WHOLE
    writer: Collector
    if sink.takes_json and not (sink.serial or sink.needs_survey):
        found, use = _sort_then_transforms(rows), VERBATIM
        flow, is_encoded = (
            sort_for_json(planner, *found) if found else (planner.flow(rows, use), False)
        )
        writer = _JsonWriter(sink, is_encoded)
    else:
        flow = planner.flow(rows, WHOLE)
        if sink.needs_survey:
            kept = run_stage(planner, flow, ending_with("survey", _Surveyor(sink), WHOLE))
            facts = conclude(planner, kept, sink.conclude)
            partitions = [Partition(inputs=[[data]]) for data in kept.data]
            flow = flow_from(after_stages("kept", _KeptReader(), partitions, [kept]))
        if sink.serial:
            return [sink.write(0, stream(planner, flow, WHOLE), facts)], facts
        writer = _Writer(sink, facts)
    ending = replace(ending_with("write", writer, use), details={"output": sink.describe()})
    return conclude(planner, run_stage(planner, flow, ending), list), facts


def _sort_then_transforms(rows: Expr) -> tuple[Sort, Expr] | None:
    """A sort, and what becomes of its item: that can be encoded before it is sorted."""
    if isinstance(rows, Sort) and rows.keys and is_dataset(rows):
        return rows, Var(rows.item)
    if not isinstance(rows, Transform) or not is_pure(rows.body):
        return None
    found = _sort_then_transforms(rows.source)
    return found and (found[0], block([Binding(rows.item, found[1])], rows.body))
