"""The warm pool of processes that all sessions share."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

_IDLE_SECONDS = 600
_pools: dict[int, Any] = {}
_lock = threading.Lock()
# A pool that outlived loky's own module would complain as it went.
atexit.register(_pools.clear)


def is_warm() -> bool:
    return bool(_pools)


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and it is the client that stops tasks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    import psutil

    while psutil.pid_exists(parent) and os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _as_client(
    folder: str,
    path: list[str],
    variables: dict[str, str],
    function: Callable[..., Any],
    *rest: Any,
) -> Any:
    """A worker outlives changes to the client's folder, import path and environment."""
    os.chdir(folder)
    sys.path[:] = path
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update({k: v for k, v in variables.items() if os.environ.get(k) != v})
    return function(*rest)


class Pool(Executor):
    """One stage's view of the pool."""

    def __init__(self, workers: int) -> None:
        from loky import ProcessPoolExecutor

        self._workers = workers
        self._client = os.getcwd(), list(sys.path), dict(os.environ)
        with _lock:
            if workers not in _pools:
                _pools[workers] = ProcessPoolExecutor(
                    workers,
                    timeout=_IDLE_SECONDS,
                    initializer=_start_worker,
                    initargs=(os.getpid(),),
                )
            self._processes = _pools[workers]

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = self._processes.submit(
            _as_client, *self._client, function, *arguments
        )
        return future

    def discard(self) -> None:
        """Kill the workers. The next stage starts new ones."""
        with _lock:
            if _pools.get(self._workers) is self._processes:
                del _pools[self._workers]
        self._processes.shutdown(wait=True, kill_workers=True)
