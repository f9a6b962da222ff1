"""Reading: a source's splits, packed into tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from jaqldask.io.base import Batch, ColumnBatch, Request, Source, Split, Tally
from jaqldask.io.descriptor import open_source
from jaqldask.io.runs import in_runs
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow, Opened, Origin, Ready, flow_from, flow_of_rows
from jaqldask.runtime.operators.collecting import ending_with
from jaqldask.runtime.stages import conclude, run_stage
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import Variable
from jaqldask.values.text import dumps
from jaqldask.values.types import Value
from jaqldask.values.use import UNUSED, WHOLE, Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

# Opening a file costs about as much as reading this many bytes.
_COST_OF_A_SPLIT = 4096
# Row groups rarely add up to a split exactly, and the remainder is not worth a task.
_OVERFILL = 1.25


class _SplitReader(Reader):
    def __init__(self, source: Source, request: Request) -> None:
        self.source = source
        self.request = request
        self.facts = Variable("facts")
        self.client_only = source.client_only

    def batches(self, task: Task) -> Iterator[Batch | ColumnBatch]:
        for split in task.piece:
            yield from self.source.read(
                split, self.request, task.values[self.facts], task.report.tally
            )


class _Surveyor(Reader, Collector):
    def __init__(self, source: Source, request: Request) -> None:
        self.source = source
        self.request = request
        self.client_only = source.client_only

    def batches(self, task: Task) -> Iterator[Batch]:
        return iter(())

    def collect(self, chunks: Iterator[Chunk], task: Task) -> list[Any]:
        return [self.source.survey(split, self.request) for split in task.piece]


def _concluded(source: Source, request: Request, surveys: list[list[Any]]) -> Any:
    return source.conclude(list(chain.from_iterable(surveys)), request)


class Scan(Origin):
    name = "read"
    is_input = True

    def __init__(self, source: Source) -> None:
        self.source = source
        self.size = source.size
        self.is_slow = source.task_per_split
        self.needs_finish = source.needs_finish

    def partitions(self, planner: Planner, request: Request) -> list[Partition]:
        # Columns are read so quickly that further tasks would cost more than they even out.
        size = planner.split_size(self.size, is_quick=self.source.columnar)
        splits = self.source.splits(size, request)
        return _packed(splits, 0 if self.source.task_per_split else size)

    def open(self, planner: Planner, request: Callable[[], Request], may_guess: bool) -> Opened:
        source, wanted = self.source, request()
        partitions = self.partitions(planner, wanted)
        facts = source.guess(wanted) if source.needs_survey and may_guess else None
        is_guess = facts is not None
        if source.needs_survey and not is_guess:
            surveyor = _Surveyor(source, wanted)
            flow = flow_from(Ready("survey", surveyor, partitions, self.size))
            done = run_stage(planner, flow, ending_with("types", surveyor, UNUSED))
            facts = conclude(planner, done, partial(_concluded, source, wanted))
            self.after = [done.number]
        reader = _SplitReader(source, wanted)
        details = _details(source, wanted) if planner.context.views is not None else {}
        return Opened(reader, partitions, {reader.facts: facts}, is_guess, details)

    def finish(self, tallies: list[Tally]) -> None:
        self.source.finish(tallies)


def _packed(splits: Sequence[Split], size: int) -> list[Partition]:
    packs = in_runs(list(splits), lambda split: max(split.size, _COST_OF_A_SPLIT), size * _OVERFILL)
    return [Partition(pack) for pack in packs]


def _paths(use: Use, path: str) -> Iterator[str]:
    if use.whole or not (use.fields or use.elements):
        yield path if use.whole or use.inspected else f"{path} (not decoded)"
        return
    for name, field in use.fields.items():
        yield from _paths(field, f"{path}.{name}")
    if use.elements:
        yield from _paths(use.elements, f"{path}[*]")


def _details(source: Source, request: Request) -> dict[str, str]:
    details = {"source": source.describe(), "decodes": ", ".join(_paths(request.use, "$"))}
    if request.conditions:
        details["pushed down"] = " and ".join(
            f"$.{'.'.join(each.path)} {each.operator} {dumps(each.constant)}"
            for each in request.conditions
        )
    return details


def read(planner: Planner, descriptor: Value) -> Flow:
    """An array of descriptors is their sources, one after another."""
    if descriptor is None or descriptor == []:
        return flow_of_rows([])
    if type(descriptor) is list:
        return [branch for each in descriptor for branch in read(planner, each)]
    location = descriptor.get("location") if type(descriptor) is dict else None
    if type(location) is str and location in planner.context.kept:
        return planner.context.kept[location].flow(planner, WHOLE)
    return flow_from(Scan(open_source(descriptor)))
