"""One machine: this thread, a pool of threads, or the pool of processes."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.engines import pool
from jaqldask.runtime.engines.base import Engine, Output, TaskSet
from jaqldask.runtime.engines.tasks import Setup, run_here
from jaqldask.runtime.settings import Settings
from jaqldask.runtime.shipments import Shipment

# Below this size, this process is done before even a warm pool could have helped.
_LARGE = 4 << 20
# From this size on, or this much work in all, the pool repays its start.
_LARGE_FOR_A_COLD_POOL = 48 << 20
_SECONDS_FOR_A_COLD_POOL = 0.8
# Whatever the machine, buffers are at least this large; asking would slow a small query.
_SMALL_BUFFER = 4 << 20


class LocalEngine(Engine):
    #: How long this process has spent on tasks that a warm pool would have shared.
    _seconds_alone = 0.0

    def __init__(
        self,
        settings: Settings,
        scheduler: str | None,
        folder: str,
        ship_model: Callable[[str], Shipment],
    ) -> None:
        self._settings = settings
        self._scheduler = scheduler
        self._ship_model = ship_model
        self._has_large_input = False
        self.folder = folder
        self.split_size = settings.split_size

    @property
    def workers(self) -> int:
        return 1 if self._scheduler == "sync" else self._settings.workers

    @property
    def buffer(self) -> int:
        is_known = self._has_large_input or self._settings.memory_limit
        return self._settings.buffer if is_known else _SMALL_BUFFER

    def is_large(self, size: int) -> bool:
        self._has_large_input |= size > _SMALL_BUFFER
        if self._scheduler is not None:
            return self._scheduler != "sync"
        return size > _LARGE

    def run(self, tasks: TaskSet) -> list[Output]:
        setup = Setup(random_name(), self.folder, self.buffer)
        scheduler = self._scheduler or ("processes" if len(tasks.assignments) > 1 else "sync")
        if scheduler == "sync" or not tasks.is_large:
            return run_here(setup, tasks)
        outputs: list[Output] = []
        if not (self._scheduler or pool.is_warm() or tasks.size > _LARGE_FOR_A_COLD_POOL):
            outputs = self._while_quick(setup, tasks)
            tasks = replace(tasks, assignments=tasks.assignments[len(outputs) :])
            if not tasks.assignments or outputs[-1].report.error:
                return outputs
        from jaqldask.runtime.engines.local_bags import compute

        models: dict[str, Any] = tasks.models
        if scheduler == "processes":
            models = {name: self._ship_model(name) for name in models}
        return outputs + compute(setup, tasks, models, scheduler, self.workers)

    def _while_quick(self, setup: Setup, tasks: TaskSet) -> list[Output]:
        """Runs tasks here, until the work done and the work ahead are worth starting the pool."""
        outputs: list[Output] = []
        for done, each in enumerate(tasks.assignments, 1):
            started = time.perf_counter()
            outputs += run_here(setup, replace(tasks, assignments=[each]))
            seconds = time.perf_counter() - started if done > 1 else 0  # The first also imports.
            LocalEngine._seconds_alone += seconds
            ahead = seconds * (len(tasks.assignments) - done)
            if outputs[-1].report.error or self._seconds_alone + ahead > _SECONDS_FOR_A_COLD_POOL:
                break
        return outputs
