"""Walks a job's tree from the top, so that each operator knows which parts of its rows are used."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from jaqldask.codegen.programs import evaluate
from jaqldask.errors import located
from jaqldask.plan.datasets import CONCATENATIONS, draws_from_seed, is_dataset, is_job
from jaqldask.plan.folds import find_aggregations
from jaqldask.rewrite.evaluation import Timing, called_builtin, map_operands, may_skip
from jaqldask.rewrite.uses import Uses, elements
from jaqldask.runtime.context import QueryContext
from jaqldask.runtime.engines.base import NeedsRecords, Ref
from jaqldask.runtime.flows import Dataset, Flow, flow_of_rows, then
from jaqldask.runtime.operators import folding, grouping, joining, positions, scanning, sorting
from jaqldask.runtime.operators.collecting import Spooled, collect, gather, store
from jaqldask.runtime.stages import conclude
from jaqldask.syntax import tree
from jaqldask.syntax.tree import BuiltinName, Call, Expr, Literal, Var, Variable, builtin_call
from jaqldask.syntax.walk import descendants, free_variables
from jaqldask.values import operators
from jaqldask.values.context import FAULTS
from jaqldask.values.types import Value
from jaqldask.values.use import UNUSED, WHOLE, Use

_SMALLEST_SPLIT = 1 << 20
_LARGEST_SPLIT = 64 << 20
_SPLITS_A_WORKER = 4
# Past this count, `top` sorts everything: one task would have too much to merge.
_LARGEST_TOP = 100_000


class Planner:
    def __init__(self, context: QueryContext, variables: dict[Variable, Any]) -> None:
        self.context = context
        self.engine = context.engine
        #: In a lazy plan, a `Ref` for each value that needs records.
        self.variables = variables

    def split_size(self, total: int, is_quick: bool = False) -> int:
        """For `total` bytes: a whole number of rounds, so that no core idles at the end."""
        engine = self.engine
        if engine.split_size:
            return engine.split_size
        is_large = engine.is_large(total)
        largest = min(_LARGEST_SPLIT, engine.largest_input)
        if not is_large:
            return largest
        rounds = max(1 if is_quick else _SPLITS_A_WORKER, -(-total // (largest * engine.workers)))
        return max(min(_SMALLEST_SPLIT, largest), -(-total // (rounds * engine.workers)))

    def value(self, node: Expr, use: Use = WHOLE) -> Value:
        if self.engine.is_lazy and self._needs_records(node):
            raise NeedsRecords
        return evaluate(node, self.variables, use)

    def _needs_records(self, node: Expr) -> bool:
        match node:
            case Call(BuiltinName("spool")):
                return False
        late = any(type(self.variables[variable]) is Ref for variable in free_variables(node))
        return late or not may_skip(node) or any(map(is_job, descendants(node)))  # type: ignore[arg-type]  # It takes any node.

    def value_or_task(self, node: Expr, use: Use) -> Any:
        """In a lazy plan, a value that needs records is a task that waits for its sub-queries."""
        if not (self.engine.is_lazy and self._needs_records(node)):
            return self.value(node, use)
        if isinstance(node, tree.Block):
            self.bind(node, use)
            return self.value_or_task(node.result, use)
        if is_dataset(node):
            return collect(self, self.flow(node, use.element()), use.element())

        def lifted(operand: Expr, timing: Timing) -> Expr:
            if timing not in (Timing.ONCE, Timing.GUARDED) or not self._needs_records(operand):
                return operand
            variable = Variable("subquery")
            self.variables[variable] = self.value_or_task(operand, WHOLE)
            return Var(variable)

        one = self.in_one_task(tree.ArrayOf((map_operands(node, lifted),)))
        return conclude(self, gather(self, one, WHOLE), _only_value)

    def in_one_task(self, array: Expr) -> Flow:
        return then(flow_of_rows([None], name="query"), tree.Expand(array, Variable("_"), array))

    def bind(self, node: tree.Block, use: Use) -> None:
        uses = Uses().visit(node, use)
        for each in node.bindings:
            value = self.value_or_task(
                each.value, uses.of(each.variable) if each.variable else UNUSED
            )
            if each.variable:
                self.variables[each.variable] = value

    def spool(self, node: Expr, use: Use) -> Dataset:
        return Spooled(store(self, self.flow(node, use), use))

    def flow(self, node: Expr, use: Use) -> Flow:
        """The rows of an array expression, with at least the parts in `use`."""
        try:
            return self._dataset(node, use) if is_dataset(node) else self._in_memory(node, use)
        except FAULTS as fault:
            error = located(fault)
            error.site = error.site or node.site
            raise error from None

    def _in_memory(self, node: Expr, use: Use) -> Flow:
        rows = self.value_or_task(node, elements(use.decoded()))
        if type(rows) is not Ref:
            return flow_of_rows(operators.as_array(rows))
        variable = Variable("rows")
        self.variables[variable] = rows
        return self.in_one_task(Var(variable))

    def _dataset(self, node: Expr, use: Use) -> Flow:
        match node:
            case tree.Expand(source) if not is_dataset(source):
                return self._each_dataset(node, use)
            case tree.Filter() | tree.Transform() | tree.Expand():
                needed = Uses().input_of(node, use)
                rows = self.flow(node.source, needed)
                in_turn = draws_from_seed(node.body)
                return then(positions.in_one_piece(self, rows, needed) if in_turn else rows, node)
            case tree.Block():
                self.bind(node, elements(use))
                return self.flow(node.result, use)
            case tree.If(test, first, second):
                return self.flow(first if operators.as_boolean(self.value(test)) else second, use)
            case tree.Sort():
                return sorting.sort(self, node, use) if node.keys else self.flow(node.source, use)
            case tree.Top(source, count):
                return self._cut(source, 0, operators.top_count(self.value(count)), use)
            case tree.Slice(source, low, high):
                ends = [self.value(end) for end in (low or Literal(0), high) if end]
                return self._cut(source, *operators.slice_bounds(*ends), use)
            case tree.Group(inputs, key, body):
                if len(inputs) == 1 and (
                    found := find_aggregations(body, inputs[0].members, (key,))
                ):
                    return folding.fold(self, node, *found)
                return grouping.cogroup(self, node, use)
            case tree.Join():
                return joining.join(self, node, use)
        assert isinstance(node, Call)
        return self._call(node, use)

    def _each_dataset(self, node: tree.Expand, use: Use) -> Flow:
        flow: Flow = []
        for element in operators.as_array(self.value(node.source)):
            self.variables[node.item] = element
            for branch in self.flow(node.body, use):
                used = (v for v in free_variables(branch.pipeline) if v in self.variables)
                flow.append(
                    replace(branch, values={v: self.variables[v] for v in used} | branch.values)
                )
        return flow or flow_of_rows([])

    def _cut(self, source: Expr, start: int, stop: int | None, use: Use) -> Flow:
        if isinstance(source, tree.Sort) and source.keys and stop and stop <= _LARGEST_TOP:
            best = sorting.top(self, source, stop, use)
            return positions.cut(self, best, start, stop, use) if start else best
        return positions.cut(self, self.flow(source, use), start, stop, use)

    def _call(self, node: Call, use: Use) -> Flow:
        function = called_builtin(node)
        assert function is not None
        source, *rest = node.arguments
        if function.name in CONCATENATIONS:
            return [branch for each in node.arguments for branch in self.flow(each, use)]
        if function.name == "read":
            return scanning.read(self, self.value(source))
        if function.name == "unspool":
            kept = self.value(source)
            return kept.flow(self, use) if isinstance(kept, Dataset) else flow_of_rows(kept or [])
        flow = self.flow(source, WHOLE)
        if function.name == "perPartition":
            return positions.per_partition(
                flow, lambda rows: replace(node, arguments=(rows, *rest))
            )
        if function.name not in ("reverse", "enumerate"):
            settings = [self.value(each) for each in rest]
            return positions.streamed_flow(self, function, flow, settings, node.site)

        def body(rows: Expr, offset: Expr) -> Expr:
            if function.name == "reverse":
                return replace(node, arguments=(rows,))
            start = tree.Arithmetic("+", rest[0], offset, site=node.site) if rest else offset
            return builtin_call("enumerate", rows, start, site=node.site)

        return positions.by_partition(self, flow, body, reverse=function.name == "reverse")


def _only_value(notes: list[list[Value]]) -> Value:
    return notes[0][0]
