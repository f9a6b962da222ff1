"""Tasks as Dask graphs and bags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from dask.bag.core import Bag
from dask.task_spec import DataNode, List, Task, TaskRef

from jaqldask.runtime.blocks import Shares, random_name
from jaqldask.runtime.engines.base import Assignment, Ref
from jaqldask.runtime.engines.tasks import Setup, arguments_of, unwrapped

_MERGED_AT_ONCE = 16


def _argument(value: Any, needs: list[Ref]) -> Any:
    if type(value) is Ref:
        needs.append(value)
        return value.owner if isinstance(value.owner, TaskRef) else TaskRef(value.key)
    if type(value) is list and _holds_refs(value):
        return List(*[_argument(part, needs) for part in value])
    if type(value) is dict and _holds_refs(value.values()):
        return Task(None, _named, DataNode(None, list(value)), _argument([*value.values()], needs))
    return DataNode(None, value)


def _named(names: list[str], values: list[Any]) -> dict[str, Any]:
    return dict(zip(names, values, strict=True))


def _holds_refs(values: Iterable[Any]) -> bool:
    return any(type(v) is Ref or (type(v) is list and _holds_refs(v)) for v in values)


def node(key: Any, function: Callable[..., Any], *arguments: Any) -> Ref:
    needs: list[Ref] = []
    return Ref(key, Task(key, function, *[_argument(each, needs) for each in arguments]), needs)


def constant(name: str, value: Any) -> Ref:
    return node(name, _same, value)


def _same(value: Any) -> Any:
    return value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(
        *[list(map(unwrapped, a)) if type(a) is list else unwrapped(a) for a in arguments]
    )


def deferred(function: Callable[..., Any], *arguments: Any) -> Ref:
    name = getattr(function, "__name__", "call").strip("_").replace("_", "-")
    return node(f"{name}-{random_name()}", _call, function, *arguments)


def stage_nodes(
    name: str,
    function: Callable[..., Any],
    setup: Setup,
    assignments: Sequence[Assignment],
    ship: Callable[[Any], Any],
    models: dict[str, Any],
) -> list[Ref]:
    """A node for each task, under the keys of one bag."""
    name = f"{name}-{random_name()}"
    works = {id(each.work): each.work for each in assignments}
    shipped = {identity: ship(work) for identity, work in works.items()}
    return [
        node((name, at), function, setup, shipped[id(each.work)], *arguments_of(each), models)
        for at, each in enumerate(assignments)
    ]


def foldby_bucket(merge: Callable[[Any, Any], Any], shares: list[Any]) -> list[Any]:
    """A tree of merges, so that no one task needs every partition's table."""
    if len(shares) <= _MERGED_AT_ONCE:
        return shares
    name = f"tables-{random_name()}"
    tables = bag_of([node((name, at), _call, _entries, each) for at, each in enumerate(shares)])
    merged = tables.foldby(
        itemgetter(0), partial(_merge_entries, merge), split_every=_MERGED_AT_ONCE
    )
    return [deferred(_as_shares, Ref((merged.name, 0), owner=merged))]


def _entries(shares: Shares) -> list[tuple[int, Any]]:
    return list(shares.items())


def _merge_entries(merge: Callable[[Any, Any], Any], left: Any, right: Any) -> tuple[int, Any]:
    return left[0], merge(left[1], right[1])


def _as_shares(totals: Iterable[tuple[int, Any]]) -> Shares:
    return Shares(entry for _, entry in totals)


def graph_of(refs: Iterable[Ref]) -> dict[Any, Any]:
    graph: dict[Any, Any] = {}
    owners: dict[int, Any] = {}
    pending = list(refs)
    while pending:
        ref = pending.pop()
        if ref.task is not None and ref.key not in graph:
            graph[ref.key] = ref.task
            pending += ref.needs
        elif ref.owner is not None and not isinstance(ref.owner, TaskRef):
            layers = ref.owner.__dask_graph__()
            owners[id(layers)] = layers
    for layers in owners.values():
        graph.update(layers)
    return graph


def priorities(refs: Iterable[Ref]) -> dict[Any, float]:
    """By key: the calls on one value run together, and the calls on their results run next.

    In Dask's own order, a value that has spilled would be read back for each call that cuts it.
    """
    found: dict[Any, float] = defaultdict(float)
    ranks: dict[Any, int] = {}

    def visit(ref: Ref) -> float:
        if ref.key not in found and ref.needs and ref.task.func is _call:
            depth = int(max(map(visit, ref.needs))) + 1
            found[ref.key] = depth + 1 / (2 + ranks.setdefault(ref.needs[-1].key, len(ranks)))
        return found[ref.key]

    for ref in refs:
        for need in ref.needs:
            visit(need)
    return found


def bag_of(partitions: Sequence[Ref]) -> Bag:
    """The bag of nodes whose keys are `(name, 0)`, `(name, 1)` and so on."""
    return Bag(graph_of(partitions), partitions[0].key[0], len(partitions))
