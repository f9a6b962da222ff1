"""The order of the passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from jaqldask.rewrite.calls import check_calls
from jaqldask.rewrite.constants import hoist_constants
from jaqldask.rewrite.evaluation import map_operands
from jaqldask.rewrite.inline import inline
from jaqldask.rewrite.lowering import LOWERING, forgiving
from jaqldask.rewrite.pushdown import PUSHING, filter_before_join
from jaqldask.rewrite.simplify import SIMPLIFYING
from jaqldask.syntax.tree import Expr

Rule: TypeAlias = Callable[[Expr], Expr | None]
_ROUNDS = 4
# Each filter of a long pipe can pass each step before it, which takes time in the square.
_MAX_CHANGES = 2_000


def apply_once(node: Expr, rule: Rule) -> Expr:
    """Apply a rule at each node, children first, and not again to what it makes."""
    node = map_operands(node, lambda operand, _: apply_once(operand, rule))
    return rule(node) or node


def apply_rules(root: Expr, rules: Sequence[Rule], *, required: Sequence[Rule] = ()) -> Expr:
    """Apply rules, children first, until none fits. After many changes, only `required` ones."""
    settled: set[Expr] = set()
    every_rule, changes = (*required, *rules), 0

    def visit(node: Expr) -> Expr:
        nonlocal changes
        while node not in settled:
            node = map_operands(node, lambda operand, _: visit(operand))
            allowed = every_rule if changes < _MAX_CHANGES else required
            if changed := next(filter(None, (rule(node) for rule in allowed)), None):
                node = changed
                changes += 1
            else:
                settled.add(node)
        return node

    return visit(root)


def rewrite(expression: Expr, *, optimize: bool = True, forgive: bool = False) -> Expr:
    expression = hoist_constants(check_calls(expression))
    if forgive:
        expression = apply_once(expression, forgiving)
    expression = apply_rules(expression, (), required=LOWERING)
    if not optimize:
        return expression
    for _ in range(_ROUNDS):
        inlined = inline(expression)
        expression = apply_rules(inlined, (*SIMPLIFYING, *PUSHING), required=LOWERING)
        if expression is inlined:
            break
    return apply_rules(apply_once(expression, filter_before_join), PUSHING)
