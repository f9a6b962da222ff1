"""Rewrites calls that work on whole partitions, so that their input stays partitioned."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import cast

from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.functions.capture import BatchFunction
from jaqldask.functions.declare import BUILTINS
from jaqldask.rewrite.calls import by_position
from jaqldask.syntax import tree
from jaqldask.syntax.tree import Binding, Block, Call, Expr, Literal, Node, Var, Variable
from jaqldask.syntax.walk import (
    bound_variables,
    children,
    descendants,
    free_variables,
    map_children,
    substitute,
)

_PARTITION_WISE = frozenset({"emitRecords", "collectRecords", "logRows", "putModel"})
#: Nodes that evaluate each of their parts exactly once.
_STRICT = (
    *(tree.ArrayOf, tree.RecordOf, tree.NamedField, tree.Splice, tree.Field, tree.Index),
    *(tree.Arithmetic, tree.Compare, tree.Not, tree.IsNull, tree.In, tree.Argument),
    *(Block, Binding),
)


def by_partition(expression: Expr) -> Expr:
    steps = count(1)

    def visit(node: Node) -> Node:
        node = map_children(node, visit)
        if isinstance(node, tree.Transform | tree.Filter):
            return _batched(node)
        if isinstance(node, Call) and (name := _partition_wise(node.function)):
            return _spread(node, name, next(steps))
        return node

    if not any(_partition_wise(node) or _is_batch(node) for node in descendants(expression)):
        return expression
    return cast("Expr", visit(expression))


def _partition_wise(node: Node) -> str | None:
    is_one = isinstance(node, tree.BuiltinName) and node.name in _PARTITION_WISE
    return cast("tree.BuiltinName", node).name if is_one else None


def _is_batch(node: Node) -> bool:
    return isinstance(node, tree.Named) and isinstance(node.value, BatchFunction)


def _per_partition(source: Expr, part: Variable, body: Expr) -> Call:
    function = tree.Lambda((tree.Parameter(part),), body)
    return tree.builtin_call("perPartition", source, function, site=body.site)


def _spread(call: Call, name: str, step: int) -> Expr:
    try:
        source, *settings = by_position(call, name).arguments
    except JaqlError as error:
        error.site = call.site
        raise
    if name == "logRows":
        return call if len(settings) > 1 else _logged(call, source, settings, step)
    variables = [Variable("setting") for _ in settings]
    bindings = tuple(map(Binding, variables, settings))
    part = Variable("partition")
    each = tree.builtin_call(name, Var(part), *map(Var, variables), site=call.site)
    if name != "putModel":
        return Block(bindings, _per_partition(source, part, each))
    trained = _per_partition(source, part, Block((Binding(None, each),), tree.ArrayOf(())))
    return Block((*bindings, Binding(None, trained)), Var(variables[0]))


def _logged(call: Call, source: Expr, settings: list[Expr], step: int) -> Expr:
    part, pair, options = Variable("partition"), Variable("pair"), Variable("options")
    if not settings:
        each = tree.builtin_call("logRows", Var(part), Literal(None), Literal(step), site=call.site)
        return _per_partition(source, part, each)
    # Rows are numbered first, so that each task can pick the nth of them all.
    rows = tree.Transform(Var(part), pair, _at(pair, 1))
    before = tree.builtin_call("firstNonNull", tree.Index(_at(part, 0), Literal(0)), Literal(0))
    each = tree.builtin_call("logRows", rows, Var(options), Literal(step), before, site=call.site)
    numbered = tree.builtin_call("enumerate", source, site=call.site)
    return Block((Binding(options, settings[0]),), _per_partition(numbered, part, each))


def _always_evaluated(node: Node) -> Iterator[Node]:
    """The parts that run once whenever the node does, innermost first."""
    parts: list[Node] = []
    match node:
        case tree.If(first) | tree.Logical(_, first):
            parts = [first]
        case Call(tree.BuiltinName(name)):
            if not any(parameter.lazy for parameter in BUILTINS[name].signature.parameters):
                parts = children(node)
        case Call(tree.Named()):
            parts = children(node)
        case _ if isinstance(node, _STRICT):
            parts = children(node)
    for part in parts:
        yield from _always_evaluated(part)
    yield node


def _batched(loop: tree.Transform | tree.Filter) -> Expr:
    """Call a batch function once a partition, and run the rest of the body on its results."""
    for call in _always_evaluated(loop.body):
        if isinstance(call, Call) and _is_batch(call.function) and _can_hoist(call, loop):
            break
    else:
        return loop
    row, part, pair = Variable("row"), Variable("partition"), Variable("pair")
    arguments = substitute(tree.ArrayOf(call.arguments), {loop.item: Var(row)})
    inputs = tree.Transform(loop.source, row, tree.ArrayOf((Var(row), arguments)), site=loop.site)
    named = tree.RecordOf(tuple(tree.NamedField(Literal(a.name), a.value) for a in call.named))
    each = tree.builtin_call("callInBatches", Var(part), call.function, named, site=call.site)

    def without_call(node: Node) -> Node:
        return _at(pair, 1) if node is call else map_children(node, without_call)

    body = substitute(cast("Expr", without_call(loop.body)), {loop.item: _at(pair, 0)})
    rest = _batched(replace(loop, source=_per_partition(inputs, part, each), item=pair, body=body))
    if isinstance(loop, tree.Transform):
        return rest
    kept = Variable("pair")
    return tree.Transform(rest, kept, _at(kept, 0))


def _can_hoist(call: Call, loop: tree.Transform | tree.Filter) -> bool:
    needs_block = bound_variables(loop.body).intersection(free_variables(call))
    return bool(call.arguments) and not needs_block and loop.item not in free_variables(*call.named)


def _at(pair: Variable, position: int) -> Expr:
    return tree.Index(Var(pair), Literal(position))
