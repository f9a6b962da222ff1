"""Finds the aggregates through which an expression sees an array, so that it need not be built."""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from jaqldask.functions.declare import AggregateFunction
from jaqldask.rewrite.evaluation import Timing, called_builtin, is_pure, map_operands, may_skip
from jaqldask.rewrite.inline import block
from jaqldask.rewrite.simplify import root_of_chain
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    Block,
    BuiltinName,
    Call,
    Compare,
    Expr,
    Index,
    Literal,
    Named,
    Transform,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import bound_variables, count_uses, free_variables, fresh_copy, substitute


class Aggregation(msgspec.Struct, frozen=True):
    """A call of an aggregate on a per-element chain over the array; `result` stands for it."""

    result: Variable
    call: Call
    #: Its value may not be needed, so an error is kept as an `attempt` keeps it.
    guarded: bool

    @property
    def counts_rows(self) -> bool:
        match self.call:
            case Call(BuiltinName("count"), (chain,)):
                return self.is_one_to_one and may_skip(chain)
        return False

    @property
    def is_one_to_one(self) -> bool:
        chain = self.call.arguments[0]
        while isinstance(chain, Transform):
            chain = chain.source
        return isinstance(chain, Var)

    def input_for(self, element: Expr) -> Expr:
        """What one element adds: a value if `is_one_to_one`, else an array of them."""

        def value(chain: Expr) -> Expr:
            if isinstance(chain, Transform):
                return block([Binding(chain.item, value(chain.source))], chain.body)
            return element

        def array(chain: Expr) -> Expr:
            if isinstance(chain, Var):
                return ArrayOf((element,))
            return replace(chain, source=array(chain.source))  # type: ignore[union-attr]  # A chain.

        added = (value if self.is_one_to_one else array)(self.call.arguments[0])
        return builtin_call("attempt", added) if self.guarded else added


def aggregate_of(node: Expr) -> AggregateFunction | None:
    """The aggregate that this node calls on its first argument."""
    if not isinstance(node, Call) or not node.arguments or node.named:
        return None
    function = node.function.value if isinstance(node.function, Named) else called_builtin(node)
    return function if isinstance(function, AggregateFunction) else None


def find_aggregations(
    body: Expr, array: Variable, later: tuple[Variable, ...] = ()
) -> tuple[Expr, list[Aggregation]] | None:
    """The body over its aggregates' results, or None if it needs the array itself.

    An aggregate cannot depend on `later` variables, which have no value while it is computed.
    """
    unknown = bound_variables(body) | set(later)
    found: list[Aggregation] = []

    def is_chain(node: Expr) -> bool:
        root = root_of_chain(node)
        return isinstance(root, Var) and root.variable is array and count_uses(node, array) == 1

    def visit(node: Expr, timing: Timing) -> Expr:
        match node:
            case Call(BuiltinName("exists"), (chain,)) if is_chain(chain):
                node = Compare(">", builtin_call("count", chain), Literal(0))
            case Index(chain, Literal(0)) if is_chain(chain):
                # Boxed, because `any` passes over nulls.
                item = Variable("$")
                boxed = Transform(chain, item, ArrayOf((Var(item),)))
                node = Index(builtin_call("any", boxed), Literal(0))
            case Block(bindings, result):
                for at, each in enumerate(bindings):
                    if each.variable and is_chain(each.value) and is_pure(each.value):
                        rest = block([*bindings[:at], *bindings[at + 1 :]], result)
                        return visit(_copied_into(rest, each.variable, each.value), timing)
        if (
            isinstance(node, Call)
            and aggregate_of(node)
            and is_chain(node.arguments[0])
            and unknown.isdisjoint(free_variables(node))
            and count_uses(node, array) == 1
            and is_pure(*node.arguments[1:])
            and (timing is Timing.ONCE or is_pure(node))
        ):
            found.append(Aggregation(Variable("aggregate"), node, timing is not Timing.ONCE))
            result = Var(found[-1].result, site=node.site)
            return builtin_call("outcome", result) if found[-1].guarded else result
        if timing is Timing.LATER:
            return node
        return map_operands(node, lambda operand, inner: visit(operand, max(timing, inner)))

    body = visit(body, Timing.ONCE)
    return None if count_uses(body, array) else (body, found)


def _copied_into(node: Expr, variable: Variable, value: Expr) -> Expr:
    if isinstance(node, Var):
        return fresh_copy(substitute(node, {variable: value}))
    return map_operands(node, lambda operand, _: _copied_into(operand, variable, value))
