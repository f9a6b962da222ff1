"""Progress, figures and stages, for a person to read."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import indent
from typing import TYPE_CHECKING

from jaqldask.errors import mask_secrets, printable
from jaqldask.runtime.executor import Executor
from jaqldask.runtime.reports import Progress, StageView, Stats
from jaqldask.session.markup import stage_title

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

#: Work that ends sooner shows no bar.
_PATIENCE_SECONDS = 0.5


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def stats_text(stats: Stats) -> str:
    lines = [
        f"{number}. {printable(stage.name)}: {stage.tasks:,} tasks, {stage.rows:,} rows,"
        f" {_size(stage.bytes)}, {stage.seconds:.2f} s"
        for number, stage in enumerate(stats.stages, 1)
    ]
    total = f"{stats.rows:,} rows, {_size(stats.bytes)}, {stats.skipped:,} skipped"
    return "\n".join([*lines, f"total: {total}, {stats.seconds:.2f} s"])


def stages_text(stages: Sequence[StageView]) -> str:
    """The stages as comments, so that the plan around them still runs."""
    lines = []
    for number, stage in enumerate(stages):
        inputs = ", ".join(str(each + 1) for each in stage.inputs)
        lines.append(stage_title(number, stage) + (f", after: {inputs}" if inputs else ""))
        lines += [indent(f"{name}: {text}", "     ") for name, text in stage.details.items()]
    return indent(mask_secrets("\n".join(lines)), "// ")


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
            + _size(progress.bytes),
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
