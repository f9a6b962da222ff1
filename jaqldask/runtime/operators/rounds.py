"""Cutting stored rows into many partitions takes several rounds.

In one round, blocks would shrink as the input grows, and their number would grow with its square.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from jaqldask.io.base import Batch
from jaqldask.runtime.blocks import blocks_of, discard
from jaqldask.runtime.engines.base import Engine, Partition
from jaqldask.runtime.flows import flow_from
from jaqldask.runtime.operators.collecting import ending_with
from jaqldask.runtime.stages import Done, after_stages, run_stage
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import Variable
from jaqldask.values.use import UNUSED

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

_FAN_OUT = 64
# A lazy plan cannot measure what a round has stored, so it has only one.
_LAZY_FAN_OUT = 1024


def fan_out(engine: Engine) -> int:
    """The most ways in which one round cuts a task's rows."""
    return _LAZY_FAN_OUT if engine.is_lazy else max(_FAN_OUT, min(2 * engine.workers, 1024))


def finer_count(engine: Engine, count: int, size: int) -> int | None:
    """The number of partitions after another round, if `count` are too few for `size` bytes."""
    if engine.is_lazy or size <= count * engine.buffer:
        return None
    return count * min(fan_out(engine), -(-2 * size // (count * engine.buffer)))


class Round(Reader, Collector):
    """Stores a task's input blocks anew. They pass no stage's loop."""

    def batches(self, task: Task) -> Iterator[Batch]:
        return iter(())

    def collect(self, chunks: Iterator[Chunk], task: Task) -> Any:
        return self.store(task)

    @abstractmethod
    def store(self, task: Task) -> Any: ...


def run_round(
    planner: Planner,
    work: Round,
    earlier: Done,
    partitions: Sequence[tuple[Partition, int]],
    values: dict[Variable, Any] | None = None,
) -> Done:
    """Each partition of `earlier` comes with its size, and is shared in order among tasks."""
    slices = []
    for partition, size in partitions:
        (shares,) = partition.inputs
        step = -(-len(shares) // (size // planner.engine.largest_input + 1))
        starts = range(0, len(shares), step)
        slices += [Partition(partition.piece, [shares[at : at + step]]) for at in starts]
    origin = after_stages("kept", work, slices, [earlier], values)
    done = run_stage(planner, flow_from(origin), ending_with("divide", work, UNUSED))
    if planner.engine.folder:
        discard(blocks_of(earlier.data))
    return done
