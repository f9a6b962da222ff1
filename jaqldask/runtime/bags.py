"""A statement as a lazy bag."""

from __future__ import annotations

from dask.bag.core import Bag

from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.context import QueryContext
from jaqldask.runtime.engines.base import NeedsRecords
from jaqldask.runtime.engines.graphs import bag_of, node
from jaqldask.runtime.operators.collecting import Storer, ending_with, gather
from jaqldask.runtime.planner import Planner
from jaqldask.runtime.reports import Report
from jaqldask.runtime.stages import run_stage
from jaqldask.syntax.tree import Block, BuiltinName, Call, Expr
from jaqldask.values.types import Array
from jaqldask.values.use import VERBATIM, WHOLE


def _rows_of(report: Report) -> Array:
    rows: Array = report.note
    return rows


def lazy_bag(context: QueryContext, plan: Expr) -> Bag:
    planner = Planner(context, {})
    try:
        done = gather(planner, planner.flow(plan, WHOLE), WHOLE)
    except NeedsRecords:
        done = gather(planner, planner.in_one_task(plan), WHOLE)
    name = f"jaql-{random_name()}"
    return bag_of([node((name, at), _rows_of, each.report) for at, each in enumerate(done.outputs)])


def dry_run(context: QueryContext, plan: Expr) -> None:
    """Plan the stages as far as that is possible without records, and run none."""
    planner = Planner(context, {})
    try:
        while isinstance(plan, Block):
            planner.bind(plan, WHOLE)
            plan = plan.result
        match plan:
            case Call(BuiltinName("write"), (rows, _)):
                ending = ending_with("write", Storer(), VERBATIM)
                run_stage(planner, planner.flow(rows, VERBATIM), ending)
            case _:
                planner.value_or_task(plan, WHOLE)
    except NeedsRecords:
        return
