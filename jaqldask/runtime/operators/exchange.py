"""Moves rows with equal keys to one partition, each key's rows staying in order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from jaqldask.io.runs import in_runs
from jaqldask.plan.stage import Column
from jaqldask.runtime.blocks import Block, BlockWriter, blocks_of
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import size_of
from jaqldask.runtime.operators.alignment import Keyed, aligned
from jaqldask.runtime.operators.regrouping import Source, regroup
from jaqldask.runtime.operators.rounds import Round, fan_out, finer_count, run_round
from jaqldask.runtime.pieces import Lists, Piece, in_pieces
from jaqldask.runtime.stages import Done, Ending, run_stage
from jaqldask.runtime.work import Chunk, Collector, Task
from jaqldask.syntax.tree import Literal, Var
from jaqldask.values.order import bucket_of, stable_hashes, to_keys
from jaqldask.values.relational import add_to_groups
from jaqldask.values.types import Array
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

# Below this many bytes, a partition is not worth its task.
_SMALLEST_PARTITION = 1 << 19


def bucket_count(planner: Planner, size: int) -> int:
    """For the first round, on input of this size. Buckets that turn out small are read together."""
    splits = -(-size // planner.split_size(size))
    at_least = min(splits, 4 * planner.engine.workers) if splits > 1 else 1
    return min(fan_out(planner.engine), max(at_least, -(-2 * size // planner.engine.buffer)))


def scatter(
    blocks: BlockWriter,
    count: int,
    piece: Piece,
    label: Any = None,
    keys_of: Callable[[Array], Array] = list,
) -> None:
    """Store rows in the bucket of their first column. In lists, `keys_of` gives its keys."""
    if count == 1:
        blocks.add(piece, piece.count, 0, label)
        return
    positions: Mapping[int, Sequence[int]]
    if isinstance(piece, Lists):
        buckets = map(bucket_of, stable_hashes(keys_of(piece.columns[0])), repeat(count))
        positions = add_to_groups(defaultdict(list), buckets, range(piece.count))
    else:
        from jaqldask.runtime.arrow_keys import positions_by_bucket

        positions = positions_by_bucket(piece, count)
    for bucket, at in positions.items():
        blocks.add(piece.take(at), len(at), bucket, label)


class _Scatterer(Collector):
    keeps_vectors = True

    def __init__(self, count: int) -> None:
        self.count = count

    def collect(self, chunks: Iterator[Chunk], task: Task) -> None:
        for piece in in_pieces(chunks, task.buffer // 4, task.uses_arrow):
            scatter(task.blocks, self.count, piece, keys_of=to_keys)


class Rescatterer(Round):
    """Divides each bucket further."""

    def __init__(self, count: int) -> None:
        self.count = count

    def keys_of(self, column: Array) -> Array:
        return to_keys(column)

    def combined(self, label: Any, pieces: Iterator[Any], buffer: int) -> Iterator[Piece]:
        return in_pieces(pieces, buffer // 4)

    def store(self, task: Task) -> None:
        for label, run in groupby(blocks_of(task.inputs[0]), attrgetter("label")):
            for piece in self.combined(label, map(Block.load, run), task.buffer):
                task.check()
                scatter(task.blocks, self.count, piece, label, self.keys_of)


def partition_size(planner: Planner, total: int) -> int:
    """How many stored bytes a task after an exchange should get."""
    engine = planner.engine
    even = (
        max(total // (2 * engine.workers), _SMALLEST_PARTITION) if engine.is_large(total) else total
    )
    return min(even, engine.buffer // 2, engine.split_size or even)


def bucket_sizes(done: Done) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for output in done.outputs:
        sizes.update(output.report.stored)
    return sizes


def _bucket_ranges(planner: Planner, count: int, *inputs: Done) -> list[range]:
    """The buckets that each task reads, by their measured sizes."""
    if planner.engine.is_lazy:
        return [range(bucket, bucket + 1) for bucket in range(count)]
    sizes: Counter[int] = sum(map(bucket_sizes, inputs), Counter())
    limit = partition_size(planner, sizes.total())
    _, *later = in_runs(sorted(sizes), sizes.__getitem__, limit)
    return [range(*ends) for ends in pairwise([0, *(run[0] for run in later), count])]


class Exchange:
    """Brings together the rows of several inputs that have equal keys."""

    def __init__(self, planner: Planner, sides: Sequence[Keyed]) -> None:
        self._planner = planner
        self._sides = sides
        in_step = aligned(planner, sides)
        self.is_needed = in_step is None
        self.flows = in_step or [flow for flow, _, _ in sides]
        self._is_keyed = self.is_needed and not all(isinstance(key, Literal) for *_, key in sides)
        self.count = bucket_count(planner, sum(map(size_of, self.flows))) if self._is_keyed else 1

    def send(self, side: int, use: Use) -> Done:
        """Store one input as blocks of a key column and a row column."""
        _, item, key = self._sides[side]
        columns = Column(key), Column(Var(item), use.decoded())
        name = "exchange" if self.is_needed else "keep"
        ending = Ending(name, item, columns, _Scatterer(self.count))
        return run_stage(self._planner, self.flows[side], ending)

    def divided(self, *sent: Done, work: Callable[[int], Rescatterer] = Rescatterer) -> list[Done]:
        """The same rows in as many more buckets as their measured size calls for."""
        planner, sides = self._planner, list(sent)
        while self._is_keyed and (
            count := finer_count(planner.engine, self.count, sum(done.size for done in sides))
        ):
            for at, done in enumerate(sides):
                sizes = bucket_sizes(done)
                weighed = [(p, sum(sizes[b] for b in p.piece)) for p in self.receive(done)]
                sides[at] = run_round(planner, work(count), done, weighed)
            self.count = count
        return sides

    def receive(self, *sent: Done) -> list[Partition]:
        """Its piece is the range of buckets that a partition holds."""
        if not self.is_needed:
            rounds = zip(*(done.data for done in sent), strict=True)
            return [Partition(range(0), [[data] for data in each]) for each in rounds]
        ranges = _bucket_ranges(self._planner, self.count, *sent)
        inputs = [regroup(self._planner.engine, self._sources(done), ranges) for done in sent]
        return [Partition(buckets, each) for buckets, *each in zip(ranges, *inputs, strict=True)]

    def _sources(self, done: Done) -> list[Source]:
        is_lazy = self._planner.engine.is_lazy
        return [Source(each.data, None if is_lazy else each.report.stored) for each in done.outputs]
