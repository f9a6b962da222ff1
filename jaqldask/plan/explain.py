"""A plan as Jaql text that runs, with a `mapReduce` or `mrAggregate` call for each stage."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from jaqldask.errors import mask_secrets
from jaqldask.plan.datasets import is_dataset
from jaqldask.plan.folds import find_aggregations
from jaqldask.rewrite.evaluation import Timing, is_pure, map_operands
from jaqldask.rewrite.inline import block
from jaqldask.rewrite.lowering import record_of
from jaqldask.syntax.printer import to_text
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    BuiltinName,
    Call,
    Expand,
    Expr,
    Filter,
    Group,
    GroupInput,
    Index,
    Join,
    Lambda,
    Literal,
    Parameter,
    Slice,
    Top,
    Transform,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import fresh_copy


def explain(plan: Expr, shadowed: Collection[str]) -> str:
    return mask_secrets(to_text(_with_jobs(plan), multiline=True, shadowed=shadowed))


def _with_jobs(node: Expr) -> Expr:
    match node:
        case Call(BuiltinName("write"), (rows, target)) if job := _job(rows, _with_jobs(target)):
            return job
        case Top(source) | Slice(source) if _is_step(source):
            # A job would read all of its input, where a limit stops early.
            return replace(node, source=_unstaged(source))
    if job := _job(node, _temporary()):
        return builtin_call("read", job)
    return map_operands(
        node, lambda part, timing: part if timing >= Timing.MANY else _with_jobs(part)
    )


def _is_step(node: Expr) -> bool:
    return isinstance(node, Filter | Transform | Expand) and is_dataset(node.source)


def _unstaged(node: Expr) -> Expr:
    if isinstance(node, Filter | Transform | Expand):
        return replace(node, source=_unstaged(node.source))
    return _with_jobs(node)


def _temporary() -> Expr:
    return builtin_call("HadoopTemp")


def _function(body: Expr, *variables: Variable) -> Lambda:
    return Lambda(tuple(map(Parameter, variables)), body)


def _mapped(source: Expr, item: Variable, key: Expr) -> tuple[Expr, Lambda]:
    """A job's input, and the `map` that gives a `[key, item]` pair for each row of `source`."""
    partition = Variable("partition")

    def split(node: Expr) -> tuple[Expr, Expr]:
        match node:
            case Filter() | Transform() | Expand() if _is_step(node):
                descriptor, steps = split(node.source)
                return descriptor, replace(node, source=steps)
            case Call(BuiltinName("read"), (descriptor,)):
                return _with_jobs(descriptor), Var(partition)
        written = _job(node, _temporary()) or builtin_call("write", _with_jobs(node), _temporary())
        return written, Var(partition)

    descriptor, steps = split(source)
    return descriptor, _function(Transform(steps, item, ArrayOf((key, Var(item)))), partition)


def _job(node: Expr, output: Expr) -> Expr | None:
    """The call that writes a dataset to `output`, if the dataset ends in a stage."""
    if _is_step(node):
        source, mapper = _mapped(node, Variable("$"), Literal(None))
        return builtin_call("mapReduce", record_of(input=source, output=output, map=mapper))
    if isinstance(node, Group) and is_dataset(node):
        return _aggregating(node, output) or _reducing(node, output)
    if (
        isinstance(node, Join)
        and is_dataset(node)
        and is_pure(*(s.key for s in node.inputs if s.key))
    ):
        return _reducing(_as_group(node), output)
    return None


def _aggregating(node: Group, output: Expr) -> Expr | None:
    each = node.inputs[0]
    found = len(node.inputs) == 1 and find_aggregations(node.body, each.members, (node.key,))
    if not found or any(aggregation.guarded for aggregation in found[1]):
        return None
    body, aggregations = found
    source, mapper = _mapped(each.source, each.item, each.key)
    results = Variable("results")
    parts = [
        Binding(a.result, Index(Var(results), Literal(at))) for at, a in enumerate(aggregations)
    ]
    calls = ArrayOf(tuple(aggregation.call for aggregation in aggregations))
    job = record_of(
        input=source,
        output=output,
        map=mapper,
        aggregate=_function(calls, Variable("key"), each.members),
        final=_function(block(parts, body), node.key, results),
    )
    return builtin_call("mrAggregate", job)


def _reducing(node: Group, output: Expr) -> Expr:
    sources, mappers = zip(*(_mapped(s.source, s.item, s.key) for s in node.inputs), strict=True)
    is_single = len(node.inputs) == 1
    job = record_of(
        input=sources[0] if is_single else ArrayOf(sources),
        output=output,
        map=mappers[0] if is_single else ArrayOf(mappers),
        reduce=_function(node.body, node.key, *(each.members for each in node.inputs)),
    )
    return builtin_call("mapReduce", job)


def _as_group(node: Join) -> Group:
    """The join of the rows that share each key."""
    inputs = [
        fresh_copy(
            GroupInput(Literal(None), side.item, side.key or Literal(None), Variable("rows"))
        )
        for side in node.inputs
    ]
    pairs = list(zip(node.inputs, inputs, strict=True))
    within = replace(node, inputs=tuple(replace(s, source=Var(g.members)) for s, g in pairs))
    return Group(tuple(replace(g, source=s.source) for s, g in pairs), Variable("key"), within)
