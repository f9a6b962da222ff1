"""Builds the graph of a lazy bag, and runs nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.engines.base import Engine, NeedsRecords, Output, TaskSet
from jaqldask.runtime.engines.graphs import constant, deferred, foldby_bucket, node, stage_nodes
from jaqldask.runtime.engines.tasks import Setup, report_of, run_or_raise
from jaqldask.runtime.shipments import Shipment, pack


class LazyEngine(Engine):
    is_lazy = True

    def __init__(self, eager: Engine, ship_model: Callable[[str], Shipment]) -> None:
        self._eager = eager
        self._ship_model = ship_model
        self.split_size = eager.split_size

    @property
    def workers(self) -> int:
        return self._eager.workers

    @property
    def buffer(self) -> int:
        return self._eager.buffer

    @property
    def largest_input(self) -> int:
        return self._eager.largest_input

    def is_large(self, size: int) -> bool:
        self._eager.is_large(size)
        return True

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return deferred(function, *arguments)

    def merge_by_bucket(self, merge: Callable[[Any, Any], Any], shares: list[Any]) -> list[Any]:
        return foldby_bucket(merge, shares)

    def fetch(self, values: list[Any]) -> list[Any]:
        raise NeedsRecords

    def run(self, tasks: TaskSet) -> list[Output]:
        setup = Setup(random_name(), None, self.buffer)
        models = {name: _node_of(self._ship_model(name)) for name in tasks.models}
        nodes = stage_nodes(tasks.name, run_or_raise, setup, tasks.assignments, _shipped, models)
        name = f"report-{setup.token}"
        return [Output(each, node((name, at), report_of, each)) for at, each in enumerate(nodes)]


def _node_of(shipment: Shipment) -> Any:
    return constant(f"{shipment.kind}-{shipment.token}", shipment)


def _shipped(work: Any) -> Any:
    return _node_of(pack("work", work, None))
