"""`group` whose body sees its rows only through aggregates: tasks exchange partial tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jaqldask.functions.internal import attempt
from jaqldask.io.base import Batch
from jaqldask.plan.folds import Aggregation, aggregate_of
from jaqldask.plan.stage import Column
from jaqldask.rewrite.uses import Uses
from jaqldask.runtime.blocks import Buffer, blocks_of, buffered
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow, Ready, in_batches, over_tuples, size_of
from jaqldask.runtime.operators.exchange import bucket_count, bucket_ranges, regroup, scatter
from jaqldask.runtime.stages import Ending, run_stage
from jaqldask.runtime.tables import Fold, Folds, Table
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import ArrayOf, Expr, Group, Literal, Var
from jaqldask.values.order import to_keys
from jaqldask.values.use import Extent, Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

_FOLDED_AT_ONCE = 2 << 20
_BYTES_A_GROUP = 256
# Among fewer rows, distinct keys say little about the input.
_ENOUGH_TO_JUDGE = 4096
_STATES, _VALUES = "states", "values"


class _Folder(Collector):
    def __init__(self, folds: Folds, count: int) -> None:
        self.folds = folds
        self.count = count

    def collect(self, chunks: Iterator[Chunk], task: Task) -> None:
        table = Table(self.folds)
        shrinks = True
        for keys, *values in buffered(chunks, min(task.buffer // 4, _FOLDED_AT_ONCE)):
            keys = to_keys(keys)
            if shrinks and len(keys) >= _ENOUGH_TO_JUDGE:
                shrinks = len(set(keys).difference(table.positions)) < 0.8 * len(keys)
            if table and (not shrinks or len(table) * _BYTES_A_GROUP > task.buffer):
                scatter(task, self.count, table.take(), _STATES)
            if shrinks:
                table.add_values(keys, values)
            else:
                scatter(task, self.count, [keys, *values], _VALUES)
        if table:
            scatter(task, self.count, table.take(), _STATES)


class _ResultReader(Reader):
    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        self.width = 1 + len(folds.folds)

    def batches(self, task: Task) -> Iterator[Batch]:
        table, waiting = Table(self.folds), Buffer(task.buffer)
        for block in blocks_of(task.inputs[0]):
            keys, *columns = loaded = block.load()
            if waiting and (block.label == _STATES or waiting.is_full):
                _add_waiting(table, waiting)
            if block.label == _STATES:
                table.add_states(keys, columns)
            else:
                waiting.add(loaded)
        if waiting:
            _add_waiting(table, waiting)
        return in_batches(table.results())


def _add_waiting(table: Table, waiting: Buffer) -> None:
    keys, *values = waiting.take()
    table.add_values(keys, values)


def _fold_of(planner: Planner, each: Aggregation) -> Fold:
    function = aggregate_of(each.call)
    assert function is not None
    settings = attempt(lambda: planner.value(ArrayOf(each.call.arguments[1:])))
    flattens = not each.is_one_to_one
    return Fold(function, settings, each.call.site, each.counts_rows, flattens, each.guarded)


def _column_of(each: Aggregation, fold: Fold, element: Expr) -> Column:
    if fold.flattens or fold.guarded or fold.settings:
        return Column(each.input_for(element))
    accepted = (fold.function.aggregate().accepts or frozenset()) & {int, float}
    use = Use(Extent.WHOLE, expected=accepted, inspected=True)
    return Column(each.input_for(element), use, (fold.function, fold.site))


def fold(planner: Planner, node: Group, body: Expr, aggregations: list[Aggregation]) -> Flow:
    (group,) = node.inputs
    folds = [_fold_of(planner, each) for each in aggregations]
    fed = [(each, fold) for each, fold in zip(aggregations, folds, strict=True) if not fold.counts]
    columns = Column(group.key), *(_column_of(*pair, Var(group.item)) for pair in fed)
    uses = Uses()
    for column in columns:
        uses.visit(column.value, column.use)
    flow = planner.flow(group.source, uses.of(group.item))
    is_single = isinstance(group.key, Literal)
    count = 1 if is_single else bucket_count(planner, size_of(flow))
    together = Folds(folds)
    done = run_stage(planner, flow, Ending("fold", group.item, columns, _Folder(together, count)))
    inputs = regroup(planner.engine, done.data, bucket_ranges(planner, count, done))
    partitions = [Partition(inputs=[each]) for each in inputs]
    size = 0 if is_single else done.size
    origin = Ready("totals", _ResultReader(together), partitions, size, [done.number])
    return over_tuples(origin, [node.key, *(each.result for each in aggregations)], body)
