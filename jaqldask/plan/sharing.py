"""Arranges a tree so that no dataset is collected, or computed twice, without need."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from jaqldask.functions.declare import Effect
from jaqldask.plan.datasets import is_dataset, is_job
from jaqldask.plan.folds import aggregate_of, find_aggregations
from jaqldask.rewrite.driver import apply_once, apply_rules
from jaqldask.rewrite.evaluation import Timing, effects, is_pure, map_operands, operands
from jaqldask.rewrite.inline import block, inline
from jaqldask.rewrite.simplify import SIMPLIFYING
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    Block,
    BuiltinName,
    Call,
    Expr,
    Group,
    GroupInput,
    If,
    Index,
    IsNull,
    Literal,
    Slice,
    Top,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import (
    bound_variables,
    count_uses,
    descendants,
    free_variables,
    fresh_copy,
    substitute,
)


def arrange(expression: Expr) -> Expr:
    if not _reads(expression):
        return expression
    return _hoist(apply_once(_share(expression), _reduce_in_parallel))


def _reads(node: Expr) -> bool:
    sources = (part for part in descendants(node) if isinstance(part, BuiltinName))
    return any(source.name in ("read", "unspool") for source in sources)


def _share(node: Expr) -> Expr:
    """A dataset in a variable is aggregated in one pass, or else kept in partitions."""
    if not isinstance(node, Block):
        return map_operands(node, lambda operand, _: _share(operand))
    first, rest = node.bindings[0], block(list(node.bindings[1:]), node.result)
    value, variable = _share(first.value), first.variable
    if variable and is_dataset(value) and not _is_captured(variable, rest):
        if folded := find_aggregations(rest, variable):
            rest, aggregations = folded
            calls = [builtin_call("attempt", a.call) if a.guarded else a.call for a in aggregations]
            value, variable = _aggregated(value, variable, calls), Variable("totals")
            results = [Index(Var(variable), Literal(at)) for at in range(len(calls))]
            rest = substitute(
                rest, {a.result: r for a, r in zip(aggregations, results, strict=True)}
            )
        else:
            value = builtin_call("spool", value, site=value.site)
            rest = substitute(rest, {variable: builtin_call("unspool", Var(variable))})
            rest = apply_rules(inline(apply_rules(rest, SIMPLIFYING)), SIMPLIFYING)
    rest = _share(rest)
    if isinstance(rest, Block):
        return block([Binding(variable, value), *rest.bindings], rest.result)
    return block([Binding(variable, value)], rest)


def _is_captured(variable: Variable, node: Expr) -> bool:
    """A function can outlive the statement, so what it captures must be a plain value."""
    return any(
        count_uses(operand, variable) if timing is Timing.LATER else _is_captured(variable, operand)
        for operand, timing in operands(node)
    )


def _aggregated(source: Expr, rows: Variable, calls: Sequence[Expr]) -> Expr:
    """The array of the calls' results, with the whole of `source` as `rows`."""
    everything = GroupInput(source, Variable("$"), Literal(None), rows)
    results = ArrayOf(tuple(calls))
    group = Group((everything,), Variable("all"), ArrayOf((results,)), site=source.site)
    only = Variable("results")
    of_nothing = substitute(fresh_copy(results), {rows: ArrayOf(())})
    # An empty input has no group.
    return block(
        [Binding(only, Index(group, Literal(0)))], If(IsNull(Var(only)), of_nothing, Var(only))
    )


def _reduce_in_parallel(node: Expr) -> Expr | None:
    """Calls that make a small value of a dataset, as operators that run where the data is."""
    match node:
        case Call(BuiltinName("distinct"), (source,)) if is_dataset(source):
            item, key = Variable("$"), Variable("value")
            inputs = (GroupInput(source, item, Var(item), Variable("copies")),)
            return Group(inputs, key, ArrayOf((Var(key),)), site=node.site)
        case Call(BuiltinName("exists"), (source,)) if is_dataset(source):
            if not isinstance(source, Top):
                return replace(node, arguments=(Top(source, Literal(1), site=node.site),))
        case Call(_, (source, *settings)) if aggregate_of(node) and is_dataset(source):
            rows = Variable("rows")
            call = replace(node, arguments=(Var(rows), *settings))
            return Index(_aggregated(source, rows, [call]), Literal(0))
        case Index(source, position) if is_dataset(source) and is_pure(position):
            if not _is_short(source):
                one = Slice(source, position, fresh_copy(position), site=node.site)
                return Index(one, Literal(0), site=node.site)
    return None


def _is_short(source: Expr) -> bool:
    match source:
        case Top() | Slice(_, _, Literal()) | Group((GroupInput(key=Literal()),), _, ArrayOf()):
            return True
    return False


def _hoist(node: Expr) -> Expr:
    """A sub-query that is the same for every element runs once, before the loop."""
    hoisted: list[Binding] = []
    if any(timing is Timing.MANY and _reads(operand) for operand, timing in operands(node)):
        varying, parallel = bound_variables(node), is_job(node)
        allowed = Effect.NONE if Effect.WRITES in effects(node) else Effect.READS

        def lift(part: Expr, timing: Timing) -> Expr:
            if timing is Timing.LATER or not _reads(part):
                return part
            # Workers need a dataset as an array, but this process can scan it for each element.
            if (
                (parallel or not is_dataset(part))
                and not isinstance(part, BuiltinName)
                and varying.isdisjoint(free_variables(part))
                and not effects(part) & ~allowed
            ):
                once = Variable("once")
                hoisted.append(Binding(once, builtin_call("attempt", _hoist(part))))
                return builtin_call("outcome", Var(once))
            return map_operands(part, lift)

        node = map_operands(node, lambda p, timing: lift(p, timing) if timing is Timing.MANY else p)
    return block(hoisted, map_operands(node, lambda operand, _: _hoist(operand)))
