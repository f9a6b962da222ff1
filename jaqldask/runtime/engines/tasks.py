"""The function that every task runs, in whatever process."""

from __future__ import annotations

import gc
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.io.base import WrongGuess
from jaqldask.runtime.blocks import Shares, private_file
from jaqldask.runtime.context import QueryContext
from jaqldask.runtime.engines.base import Assignment, Engine, Output, TaskSet
from jaqldask.runtime.reports import Report
from jaqldask.runtime.shipments import Shipment
from jaqldask.runtime.work import Task, Work
from jaqldask.syntax.limits import allow_deep_trees

_REMEMBERED_STOPS = 256
_stops: dict[str, int] = {}
_running: Counter[str] = Counter()
_lock = threading.Lock()


class Stopped(Exception):
    """An earlier task has failed, or the user has interrupted the query."""


class Setup(msgspec.Struct, frozen=True):
    """What a task knows of its engine."""

    #: Names the stage's run, so that its tasks can be stopped.
    token: str
    folder: str | None
    buffer: int

    def stop_after(self, number: int) -> int:
        """Stop this run's later tasks. Gives how many of its tasks this process is running."""
        with _lock:
            _stops[self.token] = number = min(number, _stops.get(self.token, number))
            if len(_stops) > _REMEMBERED_STOPS:
                del _stops[next(iter(_stops))]
            return _running[self.token]

    def stop_processes_after(self, number: int) -> None:
        self.stop_after(number)
        if self.folder:
            with suppress(OSError), private_file(self.folder, self.token) as file:
                file.write(b"%d" % _stops[self.token])

    def check(self, number: int) -> None:
        last = _stops.get(self.token, number)
        if self.folder and os.path.exists(path := os.path.join(self.folder, self.token)):
            with suppress(OSError, ValueError), open(path, "rb") as file:
                last = int(file.read())
        if number > last:
            raise Stopped


class Result(msgspec.Struct, frozen=True):
    shares: Shares
    report: Report

    def __iter__(self) -> Iterator[Result]:
        yield self  # It is a bag's partition.

    def __sizeof__(self) -> int:
        return self.shares.__sizeof__()


class SerialEngine(Engine):
    """Runs tasks one after another, here: the engine of a job inside a task."""

    workers = 1

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.folder = setup.folder

    @property
    def buffer(self) -> int:
        return self._setup.buffer

    def is_large(self, size: int) -> bool:
        return False

    def run(self, tasks: TaskSet) -> list[Output]:
        return run_here(replace(self._setup, token="nested"), tasks)


def run_here(setup: Setup, tasks: TaskSet) -> list[Output]:
    if any(each.partition.is_held_by_dask for each in tasks.assignments):
        from jaqldask.runtime.engines.local_bags import compute

        return compute(setup, tasks, tasks.models, "sync", 1)
    outputs = []
    for each in tasks.assignments:
        result = run_task(setup, each.work, *arguments_of(each), tasks.models)
        outputs.append(Output(result.shares, result.report))
        tasks.watch(result.report)
        if result.report.error:
            break
    return outputs


def arguments_of(each: Assignment) -> tuple[int, Any, list[list[Any]], list[Any]]:
    inputs = [list(values) for values in each.partition.inputs]
    return each.number, each.partition.piece, inputs, list(each.late)


def unwrapped(value: Any) -> Any:
    return value.shares if type(value) is Result else value


def new_task(
    setup: Setup,
    work: Work,
    number: int,
    piece: Any,
    inputs: list[list[Any]],
    late: list[Any],
    models: dict[str, Any],
) -> Task:
    context = QueryContext(work.environment, SerialEngine(setup), models)
    context.environment = context.snapshot()
    inputs = [list(map(unwrapped, values)) for values in inputs]
    return Task(context, work, number, piece, inputs, late, lambda: setup.check(number))


@contextmanager
def _counted(token: str) -> Iterator[None]:
    with _lock:
        _running[token] += 1
    try:
        yield
    finally:
        with _lock:
            _running[token] -= 1
            if not _running[token]:
                del _running[token]


@contextmanager
def _collector_paused(pause: bool) -> Iterator[None]:
    """Jaql's values form no cycles, and looking for them would double the cost of decoding."""
    pause = pause and gc.isenabled()
    if pause:
        gc.disable()
    try:
        yield
    finally:
        if pause:
            gc.enable()


@cache
def _keep_freed_memory() -> None:
    """glibc keeps up to twice its largest freed block; else each chunk would fault in new pages."""
    bytes(16 << 20)


def run_task(
    setup: Setup,
    work: Work | Shipment,
    number: int,
    piece: Any,
    inputs: list[list[Any]],
    late: list[Any],
    models: dict[str, Any],
) -> Result:
    allow_deep_trees()
    _keep_freed_memory()
    try:
        ready: Work = work.unpack() if isinstance(work, Shipment) else work
    except JaqlError as error:
        return Result(Shares(), Report(error=error))
    task = new_task(setup, ready, number, piece, inputs, late, models)
    try:
        with (
            _counted(setup.token),
            _collector_paused(not ready.calls_python),
            task.context.active(),
        ):
            task.check()
            task.report.note = ready.collector.collect(ready.chunks(task), task)
    except (JaqlError, WrongGuess, Stopped) as error:
        task.report.error = error.with_traceback(None)
    finally:
        task.blocks.close()
    shares = task.blocks.shares
    task.report.stored = {at: sum(block.size for block in shares[at]) for at in shares}
    return Result(shares, task.report)


def run_or_raise(*arguments: Any) -> Result:
    """For a graph that the user computes: nobody reads the reports."""
    result = run_task(*arguments)
    if result.report.error:
        raise result.report.error
    return result


def report_of(result: Result) -> Report:
    return result.report


def up_to_first_error(outputs: list[Output]) -> list[Output]:
    failed = (at for at, output in enumerate(outputs) if output.report.error)
    return outputs[: next(failed, len(outputs)) + 1]
