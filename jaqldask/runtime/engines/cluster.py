"""A `distributed` cluster. Blocks stay on its workers, which spill and recompute them."""

from __future__ import annotations

import os
import pickle
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from typing import Any

from dask.base import annotate, get_annotations
from distributed import Client, KilledWorker, as_completed

from jaqldask.errors import JaqlError
from jaqldask.functions.python import user_error
from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.engines.base import Engine, Output, Ref, TaskSet
from jaqldask.runtime.engines.graphs import (
    constant,
    deferred,
    foldby_bucket,
    graph_of,
    node,
    priorities,
    stage_nodes,
)
from jaqldask.runtime.engines.tasks import (
    Setup,
    report_of,
    run_here,
    run_task,
    unwrapped,
    up_to_first_error,
)
from jaqldask.runtime.reports import Report
from jaqldask.runtime.settings import Settings, buffer_size
from jaqldask.runtime.shipments import Shipment, pack

_SECONDS_TO_STOP = 10
# A shipment this small goes inside each task: fetching it would cost a round trip.
_SMALL_SHIPMENT = 1 << 15


class ClusterEngine(Engine):
    def __init__(
        self,
        settings: Settings,
        client: Client,
        ship_model: Callable[[str], Shipment],
        held: dict[str, Any],
    ) -> None:
        self._client = client
        self._ship_model = ship_model
        #: Futures that keep the session's models on the workers.
        self._held = held
        self.split_size = settings.split_size

    @cached_property
    def _members(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    @property
    def workers(self) -> int:
        return max(1, sum(worker["nthreads"] for worker in self._members))

    @cached_property
    def _memory(self) -> int:
        limits = [w["memory_limit"] // w["nthreads"] for w in self._members if w["memory_limit"]]
        return min(limits, default=1 << 40)

    @property
    def buffer(self) -> int:
        return buffer_size(self._memory)

    @property
    def largest_input(self) -> int:
        # A task's output stays in memory, and other results already fill most of the worker.
        return 2 * buffer_size(self._memory // 2)

    def shared(self, value: Any) -> Any:
        is_small = len(pickle.dumps(value)) < _SMALL_SHIPMENT
        return value if is_small else constant(f"shared-{random_name()}", value)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        call = deferred(function, *arguments)
        return call if call.needs else function(*arguments)

    def merge_by_bucket(self, merge: Callable[[Any, Any], Any], shares: list[Any]) -> list[Any]:
        return foldby_bucket(merge, shares)

    def shares_folder(self, folder: str) -> bool:
        return all(self._client.run(os.path.isdir, folder).values())

    def fetch(self, values: list[Any]) -> list[Any]:
        refs = [value for value in values if type(value) is Ref]
        found = iter(self._client.gather(self._submit(refs)))
        return [unwrapped(next(found)) if type(value) is Ref else value for value in values]

    def _submit(self, refs: list[Ref]) -> list[Any]:
        new = [ref for ref in refs if ref.task is not None]
        keys = [ref.key for ref in new]
        with annotate(**{"priority": priorities(new).__getitem__} | get_annotations()):
            futures = iter(self._client.get(graph_of(new), keys, sync=False) if new else ())
        return [ref.owner if ref.task is None else next(futures) for ref in refs]

    def _model(self, name: str) -> Ref:
        shipment = self._ship_model(name)
        key = f"model-{shipment.token}"
        held = self._held.get(name)
        if held is None or held.key != key or held.client is not self._client:
            [self._held[name]] = self._submit([constant(key, shipment)])
        return Ref(key, owner=self._held[name])

    def run(self, tasks: TaskSet) -> list[Output]:
        setup = Setup(random_name(), None, self.buffer)
        if not tasks.is_large:
            return run_here(setup, tasks)
        models = {name: self._model(name) for name in tasks.models}
        nodes = stage_nodes(tasks.name, run_task, setup, tasks.assignments, _shipped, models)
        name = f"report-{setup.token}"
        notes = [node((name, at), report_of, each) for at, each in enumerate(nodes)]
        futures = self._submit(nodes + notes)
        results, pending = futures[: len(nodes)], futures[len(nodes) :]
        try:
            reports = self._reports(setup, tasks, pending)
        except BaseException as error:
            self._stop(setup, futures)
            if isinstance(error, KilledWorker | CancelledError | OSError):
                raise JaqlError(f"the cluster lost the stage {tasks.name}: {error}") from None
            if isinstance(error, Exception) and not isinstance(error, JaqlError):
                raise user_error("that makes a partition", error) from None
            raise
        refs = [Ref(future.key, owner=future) for future in results]
        outputs = up_to_first_error(list(map(Output, refs, reports)))
        if outputs[-1].report.error:
            self._stop(setup, futures[len(outputs) :])
        return outputs

    def _reports(self, setup: Setup, tasks: TaskSet, futures: list[Any]) -> list[Report]:
        """In order, as far as the first error."""
        reports: dict[int, Report] = {}
        needed = len(futures)
        settled = 0
        for future, report in as_completed(futures, loop=self._client.loop, with_results=True):
            if isinstance(report, CancelledError):
                raise report
            position = future.key[1]
            reports[position] = report
            future.release()  # Dask takes a report for small, and would never spill it.
            tasks.watch(report)
            if report.error and position < needed:
                needed = position + 1
                self._client.run(setup.stop_after, tasks.assignments[position].number)
            while settled in reports:
                settled += 1
            if settled >= needed:
                break
        return [reports[position] for position in range(needed)]

    def _stop(self, setup: Setup, futures: list[Any]) -> None:
        """Wait for running tasks too, so that none writes after the clean-up."""
        with suppress(Exception):  # The first failure is the one to report.
            self._client.cancel(futures)
            deadline = time.monotonic() + _SECONDS_TO_STOP
            while any(self._client.run(setup.stop_after, -1).values()):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.05)


def _shipped(work: Any) -> Any:
    shipment = pack("work", work, None)
    is_small = shipment.block.size < _SMALL_SHIPMENT
    return shipment if is_small else constant(f"plan-{shipment.token}", shipment)
