"""The expressions that generated code hands to the runtime."""

from __future__ import annotations

from jaqldask.plan.datasets import is_dataset
from jaqldask.rewrite.evaluation import called_builtin
from jaqldask.runtime.context import QueryContext
from jaqldask.runtime.operators.collecting import collect
from jaqldask.runtime.operators.positions import streamed
from jaqldask.runtime.operators.writing import write
from jaqldask.runtime.planner import Planner
from jaqldask.syntax.tree import BuiltinName, Call, Expr, Variable
from jaqldask.values.types import Value
from jaqldask.values.use import WHOLE, Use


def run_job(context: QueryContext, job: Expr, variables: dict[Variable, Value], use: Use) -> Value:
    planner = Planner(context, variables)
    element = use.element().decoded()
    match job:
        case Call(BuiltinName("write"), (rows, target)):
            return write(planner, rows, target)
        case Call(BuiltinName("spool"), (rows,)):
            return planner.spool(rows, element)
        case Call(_, (rows, *rest)) if not is_dataset(job) and (function := called_builtin(job)):
            flow = planner.flow(rows, WHOLE)
            return streamed(planner, function, flow, list(map(planner.value, rest)), job.site)
    return collect(planner, planner.flow(job, element), element)
