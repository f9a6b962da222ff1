"""Uses the order of sorted sources, in place of a sort or an exchange."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jaqldask.io.base import Request
from jaqldask.plan.stage import field_path
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow
from jaqldask.runtime.operators.scanning import Scan
from jaqldask.syntax.tree import Expr, Filter, Sort, Var, Variable
from jaqldask.values.types import Value

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

#: Rows, and their key as an expression over an item.
Keyed = tuple[Flow, Variable, Expr]


def _source_order(flow: Flow) -> list[tuple[tuple[str, ...] | None, bool]]:
    """The path and direction of each field by which the flow's rows are sorted."""
    pipeline = flow[0].pipeline
    while isinstance(pipeline, Filter):
        pipeline = pipeline.source
    if len(flow) > 1 or not isinstance(pipeline, Var) or not isinstance(flow[0].origin, Scan):
        return []
    return [((name,), descending) for name, descending in flow[0].origin.source.sorted_by]


def is_sorted_already(flow: Flow, node: Sort) -> bool:
    paths = [field_path(key, node.item) for key in node.keys]
    return _source_order(flow)[: len(paths)] == list(zip(paths, node.descending, strict=True))


class _RangeScan(Scan):
    def __init__(self, scan: Scan, boundaries: list[Value]) -> None:
        super().__init__(scan.source)
        self.ends = [..., *boundaries, ...]

    def partitions(self, planner: Planner, request: Request) -> list[Partition]:
        source: Any = self.source
        return [Partition(source.key_splits(*ends, request)) for ends in pairwise(self.ends)]


def aligned(planner: Planner, sides: Sequence[Keyed]) -> list[Flow] | None:
    """The flows with equal keys in partitions of the same number, if each is sorted by its key."""
    for flow, item, key in sides:
        if not (order := _source_order(flow)) or order[0][0] != field_path(key, item):
            return None
    scans: list[Any] = [flow[0].origin for flow, _, _ in sides]
    largest = max(scans, key=lambda scan: scan.size)
    boundaries = largest.source.key_boundaries(
        min(planner.split_size(largest.size), planner.engine.buffer)
    )
    details = {"exchange": "none: the input is sorted by the key"}
    return [
        [replace(flow[0], origin=_RangeScan(scan, boundaries), details=details)]
        for (flow, _, _), scan in zip(sides, scans, strict=True)
    ]
