"""Rules that move a filter toward the input, so that less is built, exchanged and read."""

from __future__ import annotations

from typing import cast

from msgspec.structs import replace

from jaqldask.rewrite.evaluation import is_pure, may_skip
from jaqldask.rewrite.joins import conjunction, conjuncts, filtered
from jaqldask.rewrite.simplify import select_from_constructor
from jaqldask.syntax.tree import (
    ArrayOf,
    BuiltinName,
    Call,
    Compare,
    Expr,
    Field,
    Filter,
    Group,
    In,
    Index,
    IsNull,
    Join,
    Literal,
    Logical,
    Named,
    Node,
    Not,
    RecordOf,
    Sort,
    Transform,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import count_uses, free_variables, fresh_copy, map_children, substitute


def _is_path(node: Expr) -> bool:
    match node:
        case Field(inner, Literal()) | Index(inner, Literal()):
            return _is_path(inner)
    return isinstance(node, Var | Literal | Named)


def _restated(condition: Expr, item: Variable, value: Expr) -> Expr | None:
    """The condition with `value` for `item`, if that leaves only paths to evaluate twice."""
    if not is_pure(condition, value):
        return None

    def visit(node: Node) -> Node:
        if isinstance(node, Field | Index):
            base = node.record if isinstance(node, Field) else node.array
            if isinstance(base, Var) and base.variable is item:
                selected = select_from_constructor(substitute(node, {item: value}))
                if selected and _is_path(selected):
                    return selected
        return map_children(node, visit)

    if not isinstance(value, RecordOf | ArrayOf):
        return substitute(fresh_copy(condition), {item: value}) if _is_path(value) else None
    restated = cast("Expr", visit(fresh_copy(condition)))
    return None if count_uses(restated, item) else restated


def filter_before_sort(node: Expr) -> Expr | None:
    """The sort is stable, and the condition meets the same rows as before."""
    match node:
        case Filter(Sort() as sort) if is_pure(node.body) and may_skip(*sort.keys):
            return replace(sort, source=replace(node, source=sort.source))
    return None


def filter_before_transform(node: Expr) -> Expr | None:
    """The condition meets the same values, taken from the transform's input."""
    match node:
        case Filter(Transform() as inner, item, condition):
            if restated := _restated(condition, item, inner.body):
                return replace(inner, source=filtered(inner.source, inner.item, restated))
    return None


def filter_into_union(node: Expr) -> Expr | None:
    match node:
        case Filter(Call(BuiltinName("union"), arrays) as union, item, condition):
            if is_pure(condition):
                parts = tuple(filtered(array, item, condition) for array in arrays)
                return replace(union, arguments=parts)
    return None


def _treats_equal_keys_alike(condition: Expr) -> bool:
    """`typeof(k)` or `k / 2` would tell 1 from 1.0, which are one key."""
    match condition:
        case Compare(_, left, right) | In(left, right) | Logical(_, left, right):
            return _treats_equal_keys_alike(left) and _treats_equal_keys_alike(right)
        case Not(operand) | IsNull(operand):
            return _treats_equal_keys_alike(operand)
        case ArrayOf(elements):
            return all(map(_is_path, elements))
    return _is_path(condition)


def filter_before_group(node: Expr) -> Expr | None:
    """A condition on the key alone keeps or drops whole groups, and meets the same keys."""
    match node:
        case Filter(Group(inputs, key, ArrayOf((value,))) as group, item, condition):
            restated = _restated(condition, item, value)
            if (
                restated is None
                or not _treats_equal_keys_alike(restated)
                or any(count_uses(restated, each.members) for each in inputs)
                or not is_pure(*[each.key for each in inputs])
            ):
                return None
            tests = [substitute(restated, {key: each.key}) for each in inputs]
            sides = [
                replace(each, source=filtered(each.source, each.item, _unshared(test)))
                for each, test in zip(inputs, tests, strict=True)
            ]
            return replace(group, inputs=tuple(sides))
    return None


def _unshared(condition: Expr) -> Expr:
    """A condition in which a repeated key binds variables of its own each time."""
    match condition:
        case Compare() | In() | Logical() | Not() | IsNull():
            return map_children(condition, _unshared)
    return fresh_copy(condition)


def filter_before_join(node: Expr) -> Expr | None:
    """Drop an input's rows early if the filter would drop every pair that they are in.

    A row without a partner never met the condition, so the early test keeps rows on which the
    condition fails, and the filter stays. With the other input preserved, a dropped row would
    leave its partners unmatched, so then nothing moves.
    """
    if not isinstance(node, Filter) or not isinstance(join := node.source, Join):
        return None
    if join.condition or not isinstance(join.body, ArrayOf) or len(join.body.elements) != 1:
        return None
    if not is_pure(node.body, *[each.key for each in join.inputs if each.key]):
        return None
    tests = [_restated(part, node.item, join.body.elements[0]) for part in conjuncts(node.body)]
    sides = list(join.inputs)
    for position, (side, other) in enumerate(zip(join.inputs, join.inputs[::-1], strict=True)):
        mine = [test for test in tests if test and other.item not in free_variables(test)]
        if mine and not other.preserve:
            early = builtin_call("mayPass", conjunction(mine))
            sides[position] = replace(side, source=filtered(side.source, side.item, early))
    return replace(node, source=replace(join, inputs=tuple(sides)))


PUSHING = (filter_before_sort, filter_before_transform, filter_into_union, filter_before_group)
