"""One machine: this thread, a pool of threads, or the pool of processes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.engines import pool
from jaqldask.runtime.engines.base import Engine, Output, TaskSet
from jaqldask.runtime.engines.tasks import Setup, run_here
from jaqldask.runtime.settings import Settings
from jaqldask.runtime.shipments import Shipment

# Below these sizes, this process is done before the pool could have helped.
_LARGE_FOR_A_WARM_POOL = 4 << 20
_LARGE_FOR_A_COLD_POOL = 48 << 20
# Whatever the machine, buffers are at least this large; asking would slow a small query.
_SMALL_BUFFER = 4 << 20


class LocalEngine(Engine):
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
        return size > (_LARGE_FOR_A_WARM_POOL if pool.is_warm() else _LARGE_FOR_A_COLD_POOL)

    def run(self, tasks: TaskSet) -> list[Output]:
        setup = Setup(random_name(), self.folder, self.buffer)
        scheduler = self._scheduler or ("processes" if len(tasks.assignments) > 1 else "sync")
        if scheduler == "sync" or not tasks.is_large:
            return run_here(setup, tasks)
        from jaqldask.runtime.engines.local_bags import compute

        models: dict[str, Any] = tasks.models
        if scheduler == "processes":
            models = {name: self._ship_model(name) for name in models}
        return compute(setup, tasks, models, scheduler, self.workers)
