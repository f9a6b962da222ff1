"""Turns every join into equijoins of two inputs."""

from __future__ import annotations

from functools import reduce

from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.syntax.tree import (
    ArrayOf,
    Compare,
    Expr,
    Filter,
    If,
    Index,
    IsNull,
    Join,
    JoinInput,
    Literal,
    Logical,
    Node,
    Var,
    Variable,
)
from jaqldask.syntax.walk import free_variables, fresh_copy, substitute

Equality = dict[Variable, Expr]  # The expression over each of its two inputs.
_NULL = Literal(None)


def conjuncts(condition: Expr) -> list[Expr]:
    found, pending = [], [condition]
    while pending:
        part = pending.pop()
        if isinstance(part, Logical) and part.operator == "and":
            pending += [part.right, part.left]
        else:
            found.append(part)
    return found


def conjunction(conditions: list[Expr]) -> Expr:
    return reduce(lambda left, right: Logical("and", left, right, site=right.site), conditions)


def filtered(source: Expr, item: Variable, condition: Expr) -> Filter:
    """A filter on a condition over `item`, with variables of its own."""
    own = Variable(item.name)
    return Filter(source, own, substitute(fresh_copy(condition), {item: Var(own)}))


def lower_join(node: Expr) -> Expr | None:
    if not isinstance(node, Join) or (node.condition is None and len(node.inputs) == 2):
        return None
    inputs = {each.item: each for each in node.inputs}
    equalities: list[Equality] = []
    others: list[Expr] = []

    def mentioned(part: Node) -> list[Variable]:
        return [variable for variable in free_variables(part) if variable in inputs]

    keys = [{each.item: each.key} for each in node.inputs if each.key is not None]
    for condition in conjuncts(node.condition) if node.condition else ():
        items = mentioned(condition)
        if isinstance(condition, Compare) and condition.operator == "==" and len(items) == 2:
            left, right = mentioned(condition.left), mentioned(condition.right)
            if len(left) == len(right) == 1:
                equalities.append({left[0]: condition.left, right[0]: condition.right})
                continue
        if any(each.preserve for each in node.inputs if [each.item] != items):
            raise JaqlError(
                "with a preserved input, this condition could apply before or after the join",
                site=condition.site,
                hint="filter the input, or the join's result",
            )
        if len(items) == 1:
            source = filtered(inputs[items[0]].source, items[0], condition)
            inputs[items[0]] = replace(inputs[items[0]], source=source)
        else:
            others.append(condition)
    body = If(conjunction(others), node.body, _NULL) if others else node.body
    return _chained(node, list(inputs.values()), equalities, keys, body)


def _chained(
    node: Join,
    waiting: list[JoinInput],
    equalities: list[Equality],
    shared_key: list[Equality],
    body: Expr,
) -> Expr:
    """Join one input at a time to the rows so far, which are arrays of the inputs' elements."""
    preserved = [each.item for each in waiting if each.preserve]
    waiting.sort(key=lambda each: not each.preserve)
    left = waiting.pop(0)
    elements: dict[Variable, Expr] = {left.item: Var(left.item)}
    kept_in_hope = False
    while True:
        right, pairs = _next_input(node, waiting, list(elements), equalities, shared_key)
        if preserved and len({frozenset(pair) for pair in pairs}) > 1:
            raise JaqlError(
                "with a preserved input, equalities cannot form a cycle", site=node.site
            )
        waiting.remove(right)
        # Its unmatched elements may still be partners of a preserved input that comes later.
        hopeful = not right.preserve and any(each.preserve for each in waiting)
        kept_in_hope |= hopeful
        right_key = _key([pair[right.item] for pair in pairs])
        left_key = _key([key for pair in pairs for item, key in pair.items() if item != right.item])
        sides = (
            replace(left, key=substitute(left_key, elements), preserve=bool(preserved)),
            replace(right, key=right_key, preserve=right.preserve or hopeful),
        )
        elements[right.item] = Var(right.item)
        if not waiting:
            if kept_in_hope:
                body = If(conjunction([IsNull(Var(item)) for item in preserved]), _NULL, body)
            return Join(sides, None, substitute(body, elements), site=node.site)
        rows = Join(sides, None, ArrayOf((ArrayOf(tuple(elements.values())),)), site=node.site)
        left = JoinInput(rows, Variable("joined"))
        elements = {item: Index(Var(left.item), Literal(at)) for at, item in enumerate(elements)}


def _next_input(
    node: Join,
    waiting: list[JoinInput],
    joined: list[Variable],
    equalities: list[Equality],
    shared_key: list[Equality],
) -> tuple[JoinInput, list[Equality]]:
    if shared_key:
        keys = {item: key for each in shared_key for item, key in each.items()}
        # After an outer join, any of the inputs so far may be the one that holds the key.
        known = [If(IsNull(Var(item)), _NULL, keys[item]) for item in joined]
        key = reduce(lambda first, second: If(IsNull(fresh_copy(first)), second, first), known)
        return waiting[0], [{joined[0]: key, waiting[0].item: keys[waiting[0].item]}]
    for candidate in waiting:
        reachable = {candidate.item, *joined}
        if pairs := [p for p in equalities if candidate.item in p and p.keys() <= reachable]:
            return candidate, pairs
    raise JaqlError(
        f"no equality connects {waiting[0].item.name} to the other inputs of this join",
        site=node.site,
        hint="join on a condition such as a.id == b.id",
    )


def _key(parts: list[Expr]) -> Expr:
    """One key for several equalities: null, and so matching nothing, if any part is."""
    if len(parts) == 1:
        return fresh_copy(parts[0])
    tests: list[Expr] = [IsNull(fresh_copy(part)) for part in parts]
    missing = reduce(lambda left, right: Logical("or", left, right), tests)
    return If(missing, _NULL, ArrayOf(tuple(map(fresh_copy, parts))))
