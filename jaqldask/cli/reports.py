"""Figures and stages, for a person to read."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent

from jaqldask.errors import mask_secrets, printable
from jaqldask.runtime.reports import StageView, Stats
from jaqldask.session.plans import stage_title


def size_text(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def stats_text(stats: Stats) -> str:
    lines = [
        f"{number}. {printable(stage.name)}: {stage.tasks:,} tasks, {stage.rows:,} rows,"
        f" {size_text(stage.bytes)}, {stage.seconds:.2f} s"
        for number, stage in enumerate(stats.stages, 1)
    ]
    total = f"{stats.rows:,} rows, {size_text(stats.bytes)}, {stats.skipped:,} skipped"
    return "\n".join([*lines, f"total: {total}, {stats.seconds:.2f} s"])


def stages_text(stages: Sequence[StageView]) -> str:
    """The stages as comments, so that the plan around them still runs."""
    lines = []
    for number, stage in enumerate(stages):
        inputs = ", ".join(str(each + 1) for each in stage.inputs)
        lines.append(stage_title(number, stage) + (f", after: {inputs}" if inputs else ""))
        lines += [indent(f"{name}: {text}", "     ") for name, text in stage.details.items()]
    return indent(mask_secrets("\n".join(lines)), "// ")
