"""Operators that depend on rows' positions, or on whole partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, Request, Tally
from jaqldask.rewrite.evaluation import may_skip
from jaqldask.runtime.engines.base import NeedsRecords, Output, Partition
from jaqldask.runtime.flows import (
    Branch,
    Flow,
    Opened,
    Origin,
    Ready,
    flow_from,
    flow_of_rows,
    over_tuples,
    size_of,
    stored_rows,
)
from jaqldask.runtime.operators.collecting import (
    Gatherer,
    Storer,
    concatenated,
    ending_with,
    store,
    stream,
    waves,
)
from jaqldask.runtime.operators.scanning import Scan
from jaqldask.runtime.stages import Done, StageRun, conclude, open_branch, run_stage
from jaqldask.runtime.work import Chunk, Reader, Task, Work
from jaqldask.syntax.tree import Expr, Var, Variable
from jaqldask.values.types import Array, Value
from jaqldask.values.use import WHOLE, Use

if TYPE_CHECKING:
    from jaqldask.functions.declare import Builtin
    from jaqldask.runtime.planner import Planner


class _Limiter(Storer):
    """Stores the first rows. An error after some rows is left for the client to judge."""

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def collect(self, chunks: Iterator[Chunk], task: Task) -> int:
        return super().collect(self._first(chunks, task), task)

    def _first(self, chunks: Iterator[Chunk], task: Task) -> Iterator[Chunk]:
        wanted = self.limit
        try:
            for (rows,) in chunks:
                yield (rows[:wanted],)
                if (wanted := wanted - len(rows)) <= 0:
                    return
        except JaqlError as error:
            task.report.error = error.with_traceback(None)


class _Counted(Reader):
    """Its partitions know how many rows come before each."""

    def __init__(self) -> None:
        self.offsets = Variable("offsets")

    def origin(self, planner: Planner, name: str, done: Done, reverse: bool = False) -> Ready:
        partitions = [Partition(at, [[data]]) for at, data in enumerate(done.data)]
        values = {self.offsets: conclude(planner, done, _offsets)}
        order = partitions[::-1] if reverse else partitions
        return Ready(name, self, order, done.size, [done.number], values)


def _offsets(counts: list[int]) -> list[int]:
    return list(accumulate(counts, initial=0))


class _SliceReader(_Counted):
    def __init__(self, start: int, stop: int | None) -> None:
        super().__init__()
        self.start = start
        self.stop = stop

    def batches(self, task: Task) -> Iterator[Batch]:
        at = task.values[self.offsets][task.piece]
        for rows in stored_rows(task):
            stop = None if self.stop is None else max(self.stop - at, 0)
            yield Batch(rows[max(self.start - at, 0) : stop])
            at += len(rows)


class _PartitionReader(_Counted):
    """One row: the partition's array, and the position of its first element."""

    width = 2

    def batches(self, task: Task) -> Iterator[Batch]:
        rows = concatenated(list(stored_rows(task)))
        yield Batch([(rows, task.values[self.offsets][task.piece])])


def cut(planner: Planner, flow: Flow, start: int, stop: int | None, use: Use) -> Flow:
    """Rows `start` to `stop`. Partitions after those that hold them stay unread."""
    if stop is None or not all(may_skip(branch.pipeline) for branch in flow):
        done = store(planner, flow, use)
    elif stop <= start:
        return flow_of_rows([])
    elif planner.engine.is_lazy:
        if any(isinstance(branch.origin, Scan) for branch in flow):
            raise NeedsRecords  # Only running partitions in turn can leave the later ones unread.
        done = run_stage(planner, flow, ending_with("limit", _Limiter(stop), use.decoded()))
    else:
        done = _first_partitions(planner, flow, stop, use)
    return flow_from(_SliceReader(start, stop).origin(planner, "slice", done))


def _first_partitions(planner: Planner, flow: Flow, wanted: int, use: Use) -> Done:
    ending = ending_with("limit", _Limiter(wanted), use.decoded())
    run = StageRun(planner, flow, ending, may_guess=False)
    outputs: list[Output] = []
    for output in chain.from_iterable(map(run.run, waves(run, 1, 4 * planner.engine.workers))):
        outputs.append(output)
        wanted -= output.report.note or 0
        run.accept(output.report, needs_all=wanted > 0)
        if wanted <= 0:
            break
    run.finish()
    return run.done(outputs)


def by_partition(
    planner: Planner, flow: Flow, body: Callable[[Expr, Expr], Expr], reverse: bool = False
) -> Flow:
    """`body(array, offset)` for each partition."""
    origin = _PartitionReader().origin(planner, "partition", store(planner, flow, WHOLE), reverse)
    rows, offset = Variable("partition"), Variable("offset")
    return over_tuples(origin, [rows, offset], body(Var(rows), Var(offset)))


class _Whole(Reader):
    """One row: the array of another stage's results for the partition."""

    width = 1

    def __init__(self, inner: Work) -> None:
        self.inner = inner
        self.client_only = inner.reader.client_only

    def batches(self, task: Task) -> Iterator[Batch]:
        rows = self.inner.collector.collect(self.inner.chunks(task), task)
        task.report.rows -= 1  # The inner stage has counted the rows.
        yield Batch([(rows,)])


class _WholePartitions(Origin):
    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        inner = branch.origin
        self.name, self.size, self.after = inner.name, inner.size, inner.after
        self.is_slow, self.is_input = inner.is_slow, inner.is_input
        self.needs_finish = inner.needs_finish

    def open(self, planner: Planner, request: Callable[[], Request], may_guess: bool) -> Opened:
        ending = ending_with("partition", Gatherer(), WHOLE)
        stage, opened = open_branch(planner, self.branch, ending, may_guess)
        inner = Work(opened.reader, stage, ending.collector, {}, planner.context.snapshot())
        return replace(opened, reader=_Whole(inner))

    def finish(self, tallies: list[Tally]) -> None:
        self.branch.origin.finish(tallies)


def per_partition(flow: Flow, body: Callable[[Expr], Expr]) -> Flow:
    """`body(array)` for each partition, in the task that makes it."""
    rows = Variable("partition")
    flows = (over_tuples(_WholePartitions(branch), [rows], body(Var(rows))) for branch in flow)
    return list(chain.from_iterable(flows))


def in_one_piece(planner: Planner, flow: Flow, use: Use) -> Flow:
    """The same rows as a single partition, which passes through the client."""
    if planner.engine.is_lazy:
        raise NeedsRecords
    return flow_of_rows(chain.from_iterable(stream(planner, flow, use)), size_of(flow), "serial")


def streamed(planner: Planner, function: Builtin, flow: Flow, rest: Array, site: Any) -> Value:
    """Calls a built-in that makes one pass, in the client, on rows as they arrive."""
    if planner.engine.is_lazy:
        raise NeedsRecords
    signature = function.signature
    if (checked := signature.check([[], *rest])) is None:
        return None
    call = partial(function.implementation, **({"site": site} if signature.wants_site else {}))
    return call(chain.from_iterable(stream(planner, flow, WHOLE)), *checked[1:])


def streamed_flow(planner: Planner, function: Builtin, flow: Flow, rest: Array, site: Any) -> Flow:
    rows = streamed(planner, function, flow, rest, site)
    return flow_of_rows(rows or [], size_of(flow), function.name)
