"""When, and how often, each part of an expression is evaluated; and what doing so affects."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeVar

from msgspec.structs import astuple, replace

from jaqldask.functions.declare import Builtin, Effect
from jaqldask.functions.library import BUILTINS
from jaqldask.syntax import tree
from jaqldask.syntax.tree import BuiltinName, Call, Expr, Lambda, Literal, Named, Node
from jaqldask.values.types import Function

N = TypeVar("N", bound=Node)


class Timing(IntEnum):
    ONCE = 0
    MAYBE = 1
    GUARDED = 2  # A built-in evaluates it, and may watch it or catch its error.
    MANY = 3
    LATER = 4  # Whenever a function is called.


_TIMINGS: dict[tuple[type[Node], str], Timing] = {
    (tree.If, "then"): Timing.MAYBE,
    (tree.If, "otherwise"): Timing.MAYBE,
    (tree.Logical, "right"): Timing.MAYBE,
    (tree.While, "test"): Timing.MANY,
    (tree.While, "body"): Timing.MANY,
    (tree.Filter, "body"): Timing.MANY,
    (tree.Transform, "body"): Timing.MANY,
    (tree.Expand, "body"): Timing.MANY,
    (tree.Sort, "keys"): Timing.MANY,
    (tree.GroupInput, "key"): Timing.MANY,
    (tree.Group, "body"): Timing.MANY,
    (tree.JoinInput, "key"): Timing.MANY,
    (tree.Join, "condition"): Timing.MANY,
    (tree.Join, "body"): Timing.MANY,
    (tree.Kept, "value"): Timing.MANY,
    (tree.Project, "others"): Timing.MANY,
    (tree.Parameter, "default"): Timing.LATER,
    (tree.Lambda, "body"): Timing.LATER,
}
_EXPRESSIONS = frozenset(Expr.__args__)


def called_builtin(node: Node) -> Builtin | None:
    if isinstance(node, Call) and isinstance(node.function, BuiltinName):
        return BUILTINS[node.function.name]
    return None


def map_operands(node: N, change: Callable[[Expr, Timing], Expr]) -> N:
    """The node with each expression directly under it changed, in order of evaluation."""
    if isinstance(node, Literal | Named):
        return node
    function = called_builtin(node)

    def visit(part: Any, name: str, position: int = 0) -> Any:
        if type(part) not in _EXPRESSIONS:
            return map_operands(part, change)
        if function and name == "arguments" and function.signature.parameter(position).lazy:
            return change(part, Timing.GUARDED)
        return change(part, _TIMINGS.get((type(node), name), Timing.ONCE))

    changes: dict[str, Any] = {}
    for name, field in zip(node.__struct_fields__, astuple(node), strict=True):
        if isinstance(field, Node):
            if (new := visit(field, name)) is not field:
                changes[name] = new
        elif type(field) is tuple and field and isinstance(field[0], Node):
            parts = [visit(part, name, position) for position, part in enumerate(field)]
            if any(new is not old for new, old in zip(parts, field, strict=True)):
                changes[name] = tuple(parts)
    return replace(node, **changes) if changes else node


def operands(node: Node) -> list[tuple[Expr, Timing]]:
    found: list[tuple[Expr, Timing]] = []

    def note(operand: Expr, timing: Timing) -> Expr:
        found.append((operand, timing))
        return operand

    map_operands(node, note)
    return found


def effects(*nodes: Node) -> Effect:
    """What evaluating the nodes may do, besides giving a value or failing."""
    total, pending = Effect.NONE, list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, Call):
            total |= own_effects(node)
        pending += [part for part, timing in operands(node) if timing is not Timing.LATER]
    return total


def own_effects(node: Node) -> Effect:
    """The effects of the node's last step, once its operands are evaluated."""
    if isinstance(node, tree.SortUsing):
        return _effects_of_calling(node.comparator)
    if not isinstance(node, Call):
        return Effect.NONE
    if (function := called_builtin(node)) is None:
        return _effects_of_calling(node.function)
    total = function.effects
    for position, argument in enumerate(node.arguments):
        if Function in (function.signature.parameter(position).classes or ()):
            total |= _effects_of_calling(argument)
    return total


def _effects_of_calling(function: Expr) -> Effect:
    match function:
        case Lambda():
            return effects(*[part for part, _ in operands(function)])
        case BuiltinName(name):
            return BUILTINS[name].effects
        case Literal(value) | Named(_, value):
            known: Effect = getattr(value, "effects", Effect.ALL)
            return known if isinstance(value, Function) else Effect.NONE
    return Effect.ALL


def is_pure(*nodes: Node) -> bool:
    return not effects(*nodes)


def may_skip(*nodes: Node) -> bool:
    return not effects(*nodes) & (Effect.CALLS | Effect.WRITES)
