"""A flow's own rows: brought to the client, kept in blocks, or streamed."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from jaqldask.plan.stage import Column
from jaqldask.runtime.blocks import blocks_of, discard, random_name
from jaqldask.runtime.engines.base import Assignment, Partition
from jaqldask.runtime.engines.tasks import Setup, arguments_of, new_task
from jaqldask.runtime.flows import BlockReader, Dataset, Flow, Ready, flow_from
from jaqldask.runtime.pieces import in_pieces
from jaqldask.runtime.stages import Done, Ending, StageRun, conclude, run_stage
from jaqldask.runtime.work import Chunk, Collector, Task
from jaqldask.syntax.tree import Var, Variable
from jaqldask.values.types import Array
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

_BLOCK_SIZE = 1 << 18


def ending_with(name: str, collector: Collector, use: Use) -> Ending:
    """An ending whose one column is the rows themselves."""
    item = Variable("item")
    return Ending(name, item, (Column(Var(item), use),), collector)


def concatenated(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else list(chain.from_iterable(arrays))


class Gatherer(Collector):
    """Its note is the rows."""

    def collect(self, chunks: Iterator[Chunk], task: Task) -> Array:
        return concatenated([rows for (rows,) in chunks])


class Storer(Collector):
    """Its note is the number of rows."""

    def collect(self, chunks: Iterator[Chunk], task: Task) -> int:
        pieces = in_pieces(chunks, _BLOCK_SIZE)
        return sum(task.blocks.add(piece.lists()[0], piece.count).rows for piece in pieces)


def gather(planner: Planner, flow: Flow, use: Use) -> Done:
    return run_stage(planner, flow, ending_with("collect", Gatherer(), use.decoded()))


def collect(planner: Planner, flow: Flow, use: Use) -> Any:
    return conclude(planner, gather(planner, flow, use), concatenated)


def store(planner: Planner, flow: Flow, use: Use) -> Done:
    return run_stage(planner, flow, ending_with("keep", Storer(), use.decoded()))


class Spooled(Dataset):
    def __init__(self, done: Done) -> None:
        self.done = done

    def flow(self, planner: Planner, use: Use) -> Flow:
        partitions = [Partition(inputs=[[data]]) for data in self.done.data]
        return flow_from(
            Ready("kept", BlockReader(), partitions, self.done.size, [self.done.number])
        )


def waves(run: StageRun, first: int, most: int) -> Iterator[list[Assignment]]:
    """The tasks in order, in groups that double in size."""
    start, count = 0, first
    while start < len(run.assignments):
        yield run.assignments[start : start + count]
        start, count = start + count, min(2 * count, most)


def stream(planner: Planner, flow: Flow, use: Use) -> Generator[Array, None, None]:
    """Batches of rows, in order, computed only a little ahead of their use."""
    engine = planner.engine
    run = StageRun(planner, flow, ending_with("stream", Storer(), use.decoded()), may_guess=False)
    for wave in waves(run, engine.workers if run.is_large else 1, 4 * engine.workers):
        if all(_runs_here(run, each) for each in wave):
            for each in wave:
                yield from _directly(planner, run, each)
            continue
        for output in run.run(wave):
            blocks = list(blocks_of(engine.fetch([output.data])))
            yield from (block.load() for block in blocks)
            discard(blocks)
            run.accept(output.report)
    run.finish()


def _runs_here(run: StageRun, each: Assignment) -> bool:
    if each.partition.is_held_by_dask:
        return False
    return each.work.reader.client_only or not run.is_large


def _directly(planner: Planner, run: StageRun, each: Assignment) -> Iterator[Array]:
    setup = Setup(random_name(), planner.engine.folder, planner.engine.buffer)
    task = new_task(setup, each.work, *arguments_of(each), planner.context.models)
    chunks = each.work.chunks(task)
    while True:
        with task.context.active():
            chunk = next(chunks, None)
        if chunk is None:
            break
        if chunk[0]:
            yield chunk[0]
    run.watch(task.report)
    run.accept(task.report)
