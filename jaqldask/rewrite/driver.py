"""The order of the passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from jaqldask.rewrite.calls import check_calls
from jaqldask.rewrite.evaluation import map_operands
from jaqldask.rewrite.inline import inline
from jaqldask.rewrite.lowering import LOWERING, forgiving
from jaqldask.rewrite.pushdown import PUSHING, filter_before_join
from jaqldask.rewrite.simplify import SIMPLIFYING
from jaqldask.syntax.tree import Expr

Rule: TypeAlias = Callable[[Expr], Expr | None]
_ROUNDS = 4


def apply_once(node: Expr, rule: Rule) -> Expr:
    """Apply a rule at each node, children first, and not again to what it makes."""
    node = map_operands(node, lambda operand, _: apply_once(operand, rule))
    return rule(node) or node


def apply_rules(root: Expr, rules: Sequence[Rule]) -> Expr:
    """Apply rules, children first, until none fits anywhere."""
    settled: set[Expr] = set()

    def visit(node: Expr) -> Expr:
        while node not in settled:
            node = map_operands(node, lambda operand, _: visit(operand))
            if changed := next(filter(None, (rule(node) for rule in rules)), None):
                node = changed
            else:
                settled.add(node)
        return node

    return visit(root)


def rewrite(expression: Expr, *, optimize: bool = True, forgive: bool = False) -> Expr:
    expression = check_calls(expression)
    if forgive:
        expression = apply_once(expression, forgiving)
    expression = apply_rules(expression, LOWERING)
    if not optimize:
        return expression
    for _ in range(_ROUNDS):
        inlined = inline(expression)
        expression = apply_rules(inlined, (*LOWERING, *SIMPLIFYING, *PUSHING))
        if expression is inlined:
            break
    return apply_rules(apply_once(expression, filter_before_join), PUSHING)
