"""The progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jaqldask.cli.reports import size_text
from jaqldask.errors import printable
from jaqldask.runtime.executor import Executor
from jaqldask.runtime.reports import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

#: Work that ends sooner shows no bar.
_PATIENCE_SECONDS = 0.5


class _LateBar:
    def __init__(self) -> None:
        self._shown_after = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Bar | None = None
        self._stage: str | None = None

    def update(self, progress: Progress) -> None:
        if time.monotonic() < self._shown_after:
            return
        bar = self._bar = self._bar or _started_bar()
        (task,) = bar.task_ids
        if progress.stage != self._stage:
            self._stage = progress.stage
            bar.reset(task, completed=progress.done)
        bar.update(
            task,
            description=printable(f"{progress.stage[:30]}: {progress.rows:,} rows, ")
            + size_text(progress.bytes),
            completed=progress.done,
            total=progress.total,
            refresh=progress.done == progress.total,
        )

    def hide(self) -> None:
        self._shown_after = float("inf")
        if self._bar:
            self._bar.stop()
            self._bar = None


def _started_bar() -> Bar:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("")
    bar.start()
    return bar


@contextmanager
def progress_bar(executor: Executor) -> Iterator[Callable[[], None]]:
    """Show long work on a terminal. Gives a function that hides the bar."""
    bar = _LateBar()
    executor.progress = bar.update if sys.stderr.isatty() else None
    try:
        yield bar.hide
    finally:
        executor.progress = None
        bar.hide()
