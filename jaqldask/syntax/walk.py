"""One generic walk over nodes, for every pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from msgspec.structs import astuple, replace

from jaqldask.syntax.tree import Expr, Literal, Named, Node, Var, Variable

N = TypeVar("N", bound=Node)


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    if not isinstance(node, Literal | Named):
        for field in astuple(node):
            if isinstance(field, Node):
                found.append(field)
            elif type(field) is tuple:
                found += [part for part in field if isinstance(part, Node)]
    return found


def descendants(node: Node) -> Iterator[Node]:
    """The node and everything below it, parents first."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """The node with each child changed; the very same node if none is."""
    if isinstance(node, Literal | Named):
        return node
    changes: dict[str, Any] = {}
    for name, field in zip(node.__struct_fields__, astuple(node), strict=True):
        if isinstance(field, Node):
            if (new := change(field)) is not field:
                changes[name] = new
        elif type(field) is tuple and field and isinstance(field[0], Node):
            parts = [change(part) for part in field]
            if any(new is not old for new, old in zip(parts, field, strict=True)):
                changes[name] = tuple(parts)
    return replace(node, **changes) if changes else node


def binders(node: Node) -> dict[str, Variable]:
    """The variables that this node itself binds, by the field that holds each."""
    if isinstance(node, Var):
        return {}
    fields = zip(node.__struct_fields__, astuple(node), strict=True)
    return {name: field for name, field in fields if isinstance(field, Variable)}


def bound_variables(node: Node) -> set[Variable]:
    return {variable for part in descendants(node) for variable in binders(part).values()}


def free_variables(*nodes: Node) -> list[Variable]:
    """The variables that the nodes use but do not bind, in order of first use."""
    used: dict[Variable, None] = {}
    bound: set[Variable] = set()
    for node in nodes:
        for part in descendants(node):
            if isinstance(part, Var):
                used[part.variable] = None
            else:
                bound.update(binders(part).values())
    return [variable for variable in used if variable not in bound]


def count_uses(node: Node, variable: Variable) -> int:
    return sum(isinstance(part, Var) and part.variable is variable for part in descendants(node))


def substitute(node: N, replacements: Mapping[Variable, Expr]) -> N:
    def visit(part: Node) -> Node:
        if isinstance(part, Var):
            return replacements.get(part.variable, part)
        return map_children(part, visit)

    return cast(N, visit(node))


def fresh_copy(node: N) -> N:
    """A copy with its own bound variables, which can stand in the same tree as the original."""
    fresh = {variable: Variable(variable.name) for variable in bound_variables(node)}

    def visit(part: Node) -> Node:
        if isinstance(part, Var):
            return replace(part, variable=fresh.get(part.variable, part.variable))
        renamed = {name: fresh[variable] for name, variable in binders(part).items()}
        return replace(map_children(part, visit), **renamed)

    return cast(N, visit(node))
