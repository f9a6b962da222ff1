"""`group` whose body sees its rows only through aggregates: tasks exchange partial tables."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jaqldask.functions.declare import Builtin
from jaqldask.functions.internal import attempt
from jaqldask.plan.folds import Aggregation, aggregate_of
from jaqldask.plan.stage import Column
from jaqldask.rewrite.uses import Uses
from jaqldask.runtime.engines.base import Output, Partition
from jaqldask.runtime.flows import Flow, over_tuples
from jaqldask.runtime.folds import Fold, Folds
from jaqldask.runtime.operators.exchange import Exchange
from jaqldask.runtime.operators.partial_tables import (
    Folder,
    Refolder,
    ResultReader,
    merged_blocks,
    spread,
)
from jaqldask.runtime.stages import Ending, after_stages, run_stage
from jaqldask.syntax.tree import ArrayOf, Expr, Group, Literal, Var
from jaqldask.values.use import Extent, Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

# With more, the small tables of all tasks could be too much for one task to merge.
_FEW_BUCKETS = 64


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


def _in_buckets(planner: Planner, exchange: Exchange, output: Output) -> Output:
    if not output.report.note:
        return output
    share = sum(output.report.stored.values()) // exchange.count
    report = replace(output.report, stored=dict.fromkeys(range(exchange.count), share))
    return Output(planner.engine.apply(spread, exchange.count, output.data), report)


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
    may_keep_whole = not planner.engine.is_lazy and 1 < exchange.count < _FEW_BUCKETS
    folder = Folder(together, exchange.count, may_keep_whole)
    done = run_stage(planner, exchange.flows[0], Ending("fold", group.item, columns, folder))
    if may_keep_whole and not all(output.report.note for output in done.outputs):
        done = replace(done, outputs=[_in_buckets(planner, exchange, o) for o in done.outputs])
    (done,) = exchange.divided(done, work=partial(Refolder, together))
    partitions = exchange.receive(done)
    if len(partitions) == 1 and all(map(_needs_no_context, folds)):
        merged = planner.engine.merge_by_bucket(partial(merged_blocks, together), done.data)
        partitions = [Partition(inputs=[merged])]
    origin = after_stages("totals", ResultReader(together), partitions, [done])
    if isinstance(group.key, Literal):
        origin.size = 0
    return over_tuples(origin, [node.key, *(each.result for each in aggregations)], body)


def _needs_no_context(fold: Fold) -> bool:
    return isinstance(fold.function, Builtin) and not fold.settings
