"""`group` whose body sees its rows only through aggregates: tasks exchange partial tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from jaqldask.functions.declare import Builtin
from jaqldask.functions.internal import attempt
from jaqldask.io.base import Batch
from jaqldask.plan.folds import Aggregation, aggregate_of
from jaqldask.plan.stage import Column
from jaqldask.rewrite.uses import Uses
from jaqldask.runtime.blocks import Block, BlockWriter, blocks_of, buffered
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow, in_batches, over_tuples
from jaqldask.runtime.operators.exchange import Exchange, scatter
from jaqldask.runtime.stages import Ending, after_stages, run_stage
from jaqldask.runtime.tables import Fold, Folds, Table
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import ArrayOf, Expr, Group, Literal, Var
from jaqldask.values.order import to_keys
from jaqldask.values.types import Array
from jaqldask.values.use import Extent, Use

if TYPE_CHECKING:
    from jaqldask.codegen.vectors import VectorChunk
    from jaqldask.runtime.planner import Planner

_FOLDED_AT_ONCE = 2 << 20
_BYTES_A_GROUP = 256
# Among fewer rows, distinct keys say little about the input.
_ENOUGH_TO_JUDGE = 4096
_LITTLE_SHRINKING = 0.8
_STATES, _VALUES = "states", "values"


class _Folded(NamedTuple):
    keys: Array
    states: list[Array]


class _Folder(Collector):
    def __init__(self, folds: Folds, count: int) -> None:
        self.folds = folds
        self.count = count

    def take_vectors(self, vectors: VectorChunk) -> Iterator[Chunk]:
        from jaqldask.runtime.arrow_tables import states_of_vectors

        states = states_of_vectors(self.folds, vectors)
        return super().take_vectors(vectors) if states is None else iter([_Folded(*states)])

    def collect(self, chunks: Iterator[Chunk], task: Task) -> None:
        table = Table(self.folds)
        for keys, columns, label in self._pieces(chunks, table, task):
            if table and (label == _VALUES or len(table) * _BYTES_A_GROUP > task.buffer):
                scatter(task, self.count, table.take(), _STATES)
            if label == _STATES:
                table.add_states(keys, columns)
            else:
                scatter(task, self.count, [keys, *columns], _VALUES)
        if table:
            scatter(task, self.count, table.take(), _STATES)

    def _pieces(
        self, chunks: Iterator[Chunk], table: Table, task: Task
    ) -> Iterator[tuple[Array, list[Array], str]]:
        """States; or, once folding is seen to shrink nothing, the values as they are."""
        shrinks = True
        for kind, run in groupby(chunks, type):
            if kind is _Folded:
                yield from ((keys, states, _STATES) for keys, states in run)
                continue
            for keys, *values in buffered(run, min(task.buffer // 4, _FOLDED_AT_ONCE)):
                keys = to_keys(keys)
                if shrinks and not table and len(keys) >= _ENOUGH_TO_JUDGE:
                    shrinks = len(set(keys)) < _LITTLE_SHRINKING * len(keys)
                if shrinks:
                    yield *self.folds.states(keys, values), _STATES
                else:
                    yield keys, values, _VALUES


class _ResultReader(Reader):
    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        self.width = 1 + len(folds.folds)

    def batches(self, task: Task) -> Iterator[Batch]:
        return in_batches(_table_of(self.folds, blocks_of(task.inputs[0]), task.buffer).results())


def _table_of(folds: Folds, blocks: Iterable[Block], limit: int) -> Table:
    table = Table(folds)
    for label, run in groupby(blocks, attrgetter("label")):
        loaded = (block.load() for block in run)
        for keys, *columns in loaded if label == _STATES else buffered(loaded, limit):
            table.add_states(
                *((keys, columns) if label == _STATES else folds.states(keys, columns))
            )
    return table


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
    exchange = Exchange(planner, [(flow, group.item, group.key)])
    together = Folds(folds)
    ending = Ending("fold", group.item, columns, _Folder(together, exchange.count))
    done = run_stage(planner, exchange.flows[0], ending)
    partitions = exchange.receive(done)
    if len(partitions) == 1 and all(map(_needs_no_context, folds)):
        merged = planner.engine.merge_by_bucket(partial(_merged, together), done.data)
        partitions = [Partition(inputs=[merged])]
    origin = after_stages("totals", _ResultReader(together), partitions, [done])
    if isinstance(group.key, Literal):
        origin.size = 0
    return over_tuples(origin, [node.key, *(each.result for each in aggregations)], body)


def _needs_no_context(fold: Fold) -> bool:
    return isinstance(fold.function, Builtin) and not fold.settings


def _merged(folds: Folds, left: list[Block], right: list[Block]) -> list[Block]:
    columns = _table_of(folds, [*left, *right], _FOLDED_AT_ONCE).take()
    return [BlockWriter(None).add(columns, len(columns[0]), label=_STATES)]
