"""A stage: what one task does to each batch of its partition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import msgspec

from jaqldask.errors import Site
from jaqldask.functions.declare import AggregateFunction
from jaqldask.io.base import Request
from jaqldask.rewrite.evaluation import may_skip
from jaqldask.rewrite.joins import conjuncts
from jaqldask.rewrite.uses import Uses, elements
from jaqldask.syntax.tree import (
    ArrayOf,
    BuiltinName,
    Call,
    Compare,
    Expand,
    Expr,
    Field,
    Filter,
    In,
    Literal,
    Named,
    Transform,
    Var,
    Variable,
)
from jaqldask.syntax.walk import descendants, free_variables
from jaqldask.values.types import Value
from jaqldask.values.use import WHOLE, Condition, Extent, Use

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_UNKNOWN = object()


class Column(msgspec.Struct, frozen=True):
    """One output of a stage: a value for each element that leaves the pipeline."""

    value: Expr
    use: Use = WHOLE
    #: The aggregate that gets the values, and its place. A wrong value fails at its own record.
    feeds: tuple[AggregateFunction, Site | None] | None = None


class Stage(msgspec.Struct, frozen=True, eq=False):
    """`pipeline`, a per-element chain over `rows`, then `columns` of each resulting `item`."""

    rows: Variable
    pipeline: Expr
    item: Variable
    columns: tuple[Column, ...]
    #: The rows are tuples of this many values, which stand for arrays.
    width: int | None = None
    #: For `top`: whether the first column descends. Rows past the task's cut-off are dropped.
    cuts_off: bool | None = None

    @property
    def expressions(self) -> list[Expr]:
        return [self.pipeline, *(column.value for column in self.columns)]

    @property
    def outer_variables(self) -> list[Variable]:
        return [v for v in free_variables(*self.expressions) if v not in (self.rows, self.item)]

    @property
    def steps(self) -> list[Filter | Transform | Expand]:
        steps, node = [], self.pipeline
        while isinstance(node, Filter | Transform | Expand):
            steps.append(node)
            node = node.source
        return steps[::-1]

    @property
    def is_quicker_in_arrow(self) -> bool:
        """Whether converting its rows to columns costs less than the columns save."""
        expansions = (step.body for step in self.steps if isinstance(step, Expand))
        parts = (part for body in expansions for part in descendants(body))
        return any(isinstance(p, BuiltinName) and p.name in ("matches", "strSplit") for p in parts)

    def request(self, known: Mapping[Variable, Value]) -> Request:
        """What the stage needs of its source, given the values of outer variables."""
        uses = Uses()
        for column in self.columns:
            uses.visit(column.value, column.use)
        use = uses.visit(self.pipeline, elements(uses.of(self.item))).of(self.rows).element()
        selects = self.cuts_off is not None or any(isinstance(s, Filter) for s in self.steps)
        if use.extent is Extent.WHOLE and not selects:
            use = WHOLE  # Every row is needed whole, so decoding some fields first gains nothing.
        use = use.decoded() if self.is_quicker_in_arrow else use
        return Request(use, tuple(self._conditions(known)))

    def _conditions(self, known: Mapping[Variable, Value]) -> Iterator[Condition]:
        for step in self.steps:
            if not isinstance(step, Filter) or not may_skip(step.body):
                return
            tests = conjuncts(step.body)
            while tests:
                match tests.pop():
                    case Call(BuiltinName("mayPass"), (inner,)):
                        tests += conjuncts(inner)
                        continue
                    case Compare(symbol, left, right):
                        forms = [(left, symbol, right), (right, _MIRRORED[symbol], left)]
                    case In(left, right):
                        forms = [(left, "in", right)]
                    case _:
                        continue
                for subject, operator, other in forms:
                    path, constant = field_path(subject, step.item), _constant(other, known)
                    fits = type(constant) is list if operator == "in" else constant is not _UNKNOWN
                    if path and fits:
                        yield Condition(path, operator, constant)


def field_path(node: Expr, item: Variable) -> tuple[str, ...] | None:
    """The names in `item.a.b`, or None for any other expression."""
    match node:
        case Var(variable) if variable is item:
            return ()
        case Field(record, Literal(str() as name) | Named(_, str() as name)):
            return None if (path := field_path(record, item)) is None else (*path, name)
    return None


def _constant(node: Expr, known: Mapping[Variable, Value]) -> Value:
    match node:
        case Literal(value) | Named(_, value):
            return value
        case Var(variable):
            return known.get(variable, _UNKNOWN)
        case ArrayOf(parts):
            values = [_constant(part, known) for part in parts]
            return _UNKNOWN if any(value is _UNKNOWN for value in values) else values
    return _UNKNOWN
