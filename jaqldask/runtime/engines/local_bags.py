"""Computes one stage as a bag, on one of Dask's local schedulers."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from dask.bag.core import Bag
from dask.base import get_scheduler
from dask.local import SynchronousExecutor

from jaqldask.errors import JaqlError
from jaqldask.functions.python import user_error
from jaqldask.runtime.engines.base import Output, TaskSet
from jaqldask.runtime.engines.graphs import bag_of, stage_nodes
from jaqldask.runtime.engines.pool import Pool
from jaqldask.runtime.engines.tasks import Result, Setup, run_task, up_to_first_error
from jaqldask.runtime.shipments import pack

_ATTEMPTS = 3
_SECONDS_TO_STOP = 2


class _Watched(Executor):
    def __init__(self, executor: Executor, workers: int) -> None:
        self._executor = executor
        self._max_workers = workers  # Dask asks for it.
        self.unfinished: set[Future[Any]] = set()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        try:
            future = self._executor.submit(function, *arguments)
        except RuntimeError as error:  # Another session has just discarded the pool.
            raise BrokenExecutor from error
        self.unfinished.add(future)
        future.add_done_callback(self.unfinished.discard)
        return future


def _numbered(setup: Setup, work: Any, number: int, *rest: Any) -> list[tuple[int, Result]]:
    return [(number, run_task(setup, work, number, *rest))]


def compute(
    setup: Setup, tasks: TaskSet, models: dict[str, Any], scheduler: str, workers: int
) -> list[Output]:
    results: dict[int, Result] = {}
    ship = partial(pack, "work", folder=setup.folder) if scheduler == "processes" else lambda w: w

    def finished(key: Any, value: Any, *_: Any) -> None:
        match value:
            case [(int() as number, Result() as result)] if number not in results:
                results[number] = result
                tasks.watch(result.report)
                if result.report.error:
                    setup.stop_processes_after(number)

    for _ in range(_ATTEMPTS):
        waiting = [each for each in tasks.assignments if each.number not in results]
        nodes = stage_nodes(tasks.name, _numbered, setup, waiting, ship, models)
        # Fusing keeps a user's partitions inside one process; ours have nothing to fuse.
        fuse = any(node.needs for node in nodes)
        executor = _executor(scheduler, workers)
        watched = _Watched(executor, workers)
        try:
            _run(bag_of(nodes), watched, fuse, finished)
        except BrokenExecutor:
            assert isinstance(executor, Pool)
            executor.discard()
            continue
        except BaseException as error:
            setup.stop_processes_after(-1)
            if wait(set(watched.unfinished), _SECONDS_TO_STOP).not_done and isinstance(
                executor, Pool
            ):
                executor.discard()
            if fuse and isinstance(error, Exception) and not isinstance(error, JaqlError):
                raise user_error("that makes a partition", error) from None
            raise
        finally:
            executor.shutdown(wait=False)
        ordered = [results[each.number] for each in tasks.assignments]
        return up_to_first_error([Output(result.shares, result.report) for result in ordered])
    raise JaqlError(
        f"a worker died {_ATTEMPTS} times in the stage {tasks.name}",
        hint="if it ran out of memory, lower split_size or workers",
    )


def _run(bag: Bag, executor: Executor, fuse: bool, finished: Callable[..., None]) -> None:
    """Not `bag.compute`, whose last task would send every result to a worker and back."""
    graph, keys = bag.__dask_graph__(), bag.__dask_keys__()
    graph = bag.__dask_optimize__(graph, keys) if fuse else graph
    hooks = [(None, None, None, finished, None)]
    get_scheduler(scheduler=executor)(graph, keys, chunksize=1, callbacks=hooks)


def _executor(scheduler: str, workers: int) -> Executor:
    if scheduler == "processes":
        return Pool(workers)
    return ThreadPoolExecutor(workers) if scheduler == "threads" else SynchronousExecutor()
