"""Runs flows into collectors, a stage at a time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from jaqldask.codegen.programs import stage_code
from jaqldask.io.base import WrongGuess
from jaqldask.plan.stage import Column, Stage
from jaqldask.rewrite.evaluation import may_skip
from jaqldask.runtime.context import Environment, QueryContext
from jaqldask.runtime.engines.base import (
    Assignment,
    Engine,
    NeedsRecords,
    Output,
    Partition,
    Ref,
    TaskSet,
)
from jaqldask.runtime.flows import Branch, Flow, Opened, Origin, Ready, size_of
from jaqldask.runtime.reports import Progress, Report, StageStats, StageView
from jaqldask.runtime.work import Collector, Late, Reader, Work
from jaqldask.syntax.tree import BuiltinName, Variable
from jaqldask.syntax.walk import descendants

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

# Below this many bytes of rows, importing pyarrow would cost more than it saves.
_REPAYS_ARROW = 16 << 20


class Ending(msgspec.Struct, frozen=True):
    """What becomes of each `item` of a flow."""

    name: str
    item: Variable
    columns: tuple[Column, ...]
    collector: Collector
    cuts_off: bool | None = None
    #: What the collector looks up in its task.
    values: dict[Variable, Any] = {}
    details: dict[str, str] = {}


class Done(msgspec.Struct, frozen=True):
    """A stage's outputs, and its position among the statement's stages."""

    outputs: list[Output]
    number: int
    #: The bytes that it stored: measured, or in a lazy plan estimated.
    size: int

    @property
    def data(self) -> list[Any]:
        return [output.data for output in self.outputs]


def after_stages(
    name: str,
    reader: Reader,
    partitions: Sequence[Partition],
    stages: Sequence[Done],
    values: dict[Variable, Any] | None = None,
) -> Ready:
    """Partitions of what earlier stages stored."""
    size = sum(done.size for done in stages)
    return Ready(name, reader, partitions, size, [done.number for done in stages], values)


def open_branch(
    planner: Planner, branch: Branch, ending: Ending, may_guess: bool
) -> tuple[Stage, Opened]:
    """The branch's stage, and its partitions with every value that the stage needs."""
    known = planner.variables | branch.values
    stage = Stage(branch.rows, branch.pipeline, ending.item, ending.columns, None, ending.cuts_off)
    plain = {variable: value for variable, value in known.items() if type(value) is not Ref}
    may_guess = may_guess and may_skip(*stage.expressions)
    opened = branch.origin.open(planner, partial(stage.request, plain), may_guess)
    values = {variable: known[variable] for variable in stage.outer_variables} | opened.values
    return replace(stage, width=opened.reader.width), replace(opened, values=values)


class StageRun:
    """The tasks of one stage, which may be run all at once or in waves."""

    def __init__(self, planner: Planner, flow: Flow, ending: Ending, may_guess: bool) -> None:
        self._planner = planner
        self._context = planner.context
        self._flow = flow
        self.assignments: list[Assignment] = []
        self._origins: list[Origin] = []
        self._reports: list[Any] = []
        self.is_guess = False
        self._details: dict[str, str] = {}
        for branch in flow:
            self._add(branch, ending, may_guess)
        self.name = "-".join(dict.fromkeys([flow[0].origin.name, *_step_names(self), ending.name]))
        is_large = planner.engine.is_large(size_of(flow))
        self.is_large = is_large or any(branch.origin.is_slow for branch in flow)
        self._details |= ending.details
        self._stats = StageStats(self.name)
        self.number = len(self._context.stats.stages)
        self._context.stats.stages.append(self._stats)
        if self._context.views is not None:
            self._context.views.append(self._view())

    def _add(self, branch: Branch, ending: Ending, may_guess: bool) -> None:
        stage, opened = open_branch(self._planner, branch, ending, may_guess)
        values = opened.values | ending.values
        late: list[Ref] = []
        for variable, value in values.items():
            if type(value) is Ref:
                values[variable] = Late(len(late))
                late.append(value)
        environment, uses_arrow = self._context.snapshot(), size_of(self._flow) >= _REPAYS_ARROW
        work = Work(opened.reader, stage, ending.collector, values, environment, uses_arrow)
        for partition in opened.partitions:
            self.assignments.append(Assignment(work, len(self.assignments), partition, late))
            self._origins.append(branch.origin)
        self.is_guess |= opened.is_guess
        self._details |= opened.details | branch.details

    def _view(self) -> StageView:
        inputs = sorted(
            {number for branch in self._flow for number in (*branch.origin.after, *branch.after)}
        )
        code = stage_code(self.assignments[0].work.stage, None, False).source
        return StageView(self.name, len(self.assignments), inputs, self._details, code)

    @property
    def stages(self) -> list[Stage]:
        return list(dict.fromkeys(each.work.stage for each in self.assignments))

    def run(self, assignments: list[Assignment]) -> list[Output]:
        """As far as the first that fails. `accept` is for the outputs that count."""
        client_only = any(each.work.reader.client_only for each in assignments)
        if client_only and self._planner.engine.is_lazy:
            raise NeedsRecords
        is_large = self.is_large and not client_only
        started = time.perf_counter()
        size = inf if any(branch.origin.is_slow for branch in self._flow) else size_of(self._flow)
        tasks = TaskSet(self.name, assignments, self._context.models, is_large, size, self.watch)
        outputs = self._planner.engine.run(tasks)
        self._stats.seconds += time.perf_counter() - started
        return outputs

    def watch(self, report: Report) -> None:
        stats = self._stats
        stats.tasks += 1
        stats.rows += report.rows
        stats.bytes += report.tally.bytes
        if self._context.progress:
            total = len(self.assignments)
            self._context.progress(Progress(self.name, stats.tasks, total, stats.rows, stats.bytes))

    def accept(self, report: Report, *, needs_all: bool = True) -> None:
        """Count the next task in order. Without `needs_all`, its rows before an error will do."""
        if self._origins[len(self._reports)].is_input:
            totals = self._context.stats
            totals.rows += report.rows
            totals.bytes += report.tally.bytes
            totals.skipped += report.tally.skipped
        self._reports.append(report.tally)
        self._context.absorb(report)
        if report.error and needs_all:
            raise report.error

    def finish(self) -> None:
        _finish(self._origins, self._reports)

    def done(self, outputs: list[Output]) -> Done:
        if self._planner.engine.is_lazy:
            return Done(self._after_checks(outputs), self.number, size_of(self._flow))
        size = sum(sum(output.report.stored.values()) for output in outputs)
        return Done(outputs, self.number, size)

    def _after_checks(self, outputs: list[Output]) -> list[Output]:
        """In a lazy plan, a limit on errors in all needs every partition before any counts."""
        parts = (p for stage in self.stages for e in stage.expressions for p in descendants(e))
        counts = any(isinstance(p, BuiltinName) and p.name in ("catch", "forgive") for p in parts)
        if not counts and not any(origin.needs_finish for origin in self._origins):
            return outputs
        apply = self._planner.engine.apply
        check = partial(_check_totals, self._context.snapshot(), self._origins)
        checked = apply(check, [output.report for output in outputs])
        return [
            Output(apply(_after, o.data, checked), apply(_after, o.report, checked))
            for o in outputs
        ]


def _step_names(run: StageRun) -> Iterator[str]:
    return (type(step).__name__.lower() for step in run.assignments[0].work.stage.steps)


def _finish(origins: Sequence[Origin], tallies: list[Any]) -> None:
    by_origin: dict[Origin, list[Any]] = {}
    for origin, tally in zip(origins, tallies, strict=False):
        by_origin.setdefault(origin, []).append(tally)
    for origin, its_tallies in by_origin.items():
        origin.finish(its_tallies)


def _check_totals(environment: Environment, origins: list[Origin], reports: list[Report]) -> None:
    context = QueryContext(environment, Engine, {})  # type: ignore[arg-type]  # It runs no job.
    context.environment = context.snapshot()
    with context.active():
        for report in reports:
            context.absorb(report)
        _finish(origins, [report.tally for report in reports])


def _after(value: Any, checked: None) -> Any:
    return value


def run_stage(planner: Planner, flow: Flow, ending: Ending) -> Done:
    if planner.engine.is_lazy:
        run = StageRun(planner, flow, ending, may_guess=False)
        return run.done(run.run(run.assignments))
    run = StageRun(planner, flow, ending, may_guess=True)
    outputs = run.run(run.assignments)
    if outputs[-1].report.error and run.is_guess:
        run = StageRun(planner, flow, ending, may_guess=False)
        outputs = run.run(run.assignments)
    for output in outputs:
        assert not isinstance(output.report.error, WrongGuess)
        run.accept(output.report)
    run.finish()
    return run.done(outputs)


def _of_notes(function: Callable[[list[Any]], Any], reports: list[Report]) -> Any:
    return function([report.note for report in reports])


def conclude(planner: Planner, done: Done, function: Callable[[list[Any]], Any]) -> Any:
    """`function` of the tasks' notes; in a lazy plan, a `Ref` to it."""
    return planner.engine.apply(partial(_of_notes, function), [o.report for o in done.outputs])
