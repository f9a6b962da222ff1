"""Gives `const(e)` one value for the whole statement."""

from __future__ import annotations

from typing import cast

from jaqldask.rewrite.inline import block
from jaqldask.syntax.tree import Binding, Block, BuiltinName, Call, Expr, Node, Var, Variable
from jaqldask.syntax.walk import descendants, free_variables, map_children


def _is_const(node: Node) -> bool:
    return isinstance(node, BuiltinName) and node.name == "const"


def hoist_constants(statement: Expr) -> Expr:
    """Bind each `const(e)` ahead of the part of the statement that holds it."""
    if not any(map(_is_const, descendants(statement))):
        return statement
    bindings: list[Binding] = []
    visible: set[Variable | None] = set()

    def bind(binding: Binding) -> None:
        bindings.append(binding)
        visible.add(binding.variable)

    def visit(node: Node) -> Node:
        match node := map_children(node, visit):
            case Call(function, (value,)) if _is_const(function):
                if visible.issuperset(free_variables(value)):
                    constant = Variable("constant")
                    bind(Binding(constant, value, site=node.site))
                    return Var(constant, site=node.site)
        return node

    # The outermost blocks bind the lazy variables of the session.
    while isinstance(statement, Block):
        for binding in statement.bindings:
            bind(map_children(binding, visit))
        statement = statement.result
    result = cast("Expr", visit(statement))
    return block(bindings, result)
