"""A session's choices about where and in what pieces its queries run."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from typing import Any

from jaqldask.errors import JaqlError, suggest

LOCAL_SCHEDULERS = ("sync", "threads", "processes")
_LARGEST_BUFFER = 32 << 20
# Decoded values take up to ten times their encoded size, and a task holds a few buffers.
_BUFFERS_A_WORKER = 40


def _size(name: str, value: Any) -> int | None:
    if isinstance(value, str):
        value = int(value) if value.isdecimal() else _spelt_size(name, value)
    if value is not None and (type(value) is not int or value < 1):
        raise JaqlError(f"{name} must be a positive number, not {value!r}")
    return value


def _spelt_size(name: str, text: str) -> int:
    from dask.utils import parse_bytes

    try:
        return parse_bytes(text)
    except (ValueError, OverflowError):
        raise JaqlError(f"{name} must be a size such as '64MiB', not {text!r}") from None


def buffer_size(worker_memory: int) -> int:
    """How many encoded bytes an operator may hold before it spills or splits its work."""
    return max(1 << 16, min(_LARGEST_BUFFER, worker_memory // _BUFFERS_A_WORKER))


class Settings:
    def __init__(
        self,
        scheduler: Any = None,
        split_size: int | str | None = None,
        workers: int | None = None,
        memory_limit: int | str | None = None,
        spill_dir: str | os.PathLike[str] | None = None,
        optimize: bool = True,
    ) -> None:
        if not (scheduler is None or scheduler in LOCAL_SCHEDULERS or is_client(scheduler)):
            raise JaqlError(
                f"scheduler must be {', '.join(LOCAL_SCHEDULERS)} or a distributed.Client, "
                f"not {scheduler!r}",
                hint=suggest(str(scheduler), LOCAL_SCHEDULERS),
            )
        self.scheduler = scheduler
        self.split_size = _size("split_size", split_size)
        self._workers = _size("workers", workers)
        #: For all local workers together.
        self.memory_limit = _size("memory_limit", memory_limit)
        self.spill_dir = None if spill_dir is None else os.path.abspath(spill_dir)
        self.optimize = optimize

    @cached_property
    def workers(self) -> int:
        from loky import cpu_count

        return self._workers or int(cpu_count())

    @cached_property
    def buffer(self) -> int:
        if self.memory_limit is None:
            import psutil

            return buffer_size(psutil.virtual_memory().total // 2 // self.workers)
        return buffer_size(self.memory_limit // self.workers)

    def chosen_scheduler(self) -> Any:
        """The session's scheduler, else the one that Dask is set to use, else None."""
        if self.scheduler is not None or not (
            "dask" in sys.modules or "DASK_SCHEDULER" in os.environ
        ):
            return self.scheduler
        import dask

        configured = dask.config.get("scheduler", None)
        if configured in (None, "dask.distributed", "distributed"):
            return _active_client()
        return _DASK_NAMES.get(configured, configured if is_client(configured) else None)


_DASK_NAMES = {
    **dict.fromkeys(("sync", "synchronous", "single-threaded"), "sync"),
    **dict.fromkeys(("threads", "threading"), "threads"),
    **dict.fromkeys(("processes", "multiprocessing"), "processes"),
}


def is_client(value: Any) -> bool:
    # Whoever holds a client has imported its package.
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(value, distributed.Client)


def _active_client() -> Any:
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return distributed.default_client()
        except ValueError:
            return None
    return "sync"  # A task that waited for other tasks could starve the cluster.
