"""`sort` and `top`: tasks store sorted runs, and each range of keys merges its part of them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cmp_to_key, partial
from io import BytesIO
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, TypeAlias

from jaqldask.io.base import Batch
from jaqldask.plan.stage import Column
from jaqldask.rewrite.uses import Uses
from jaqldask.runtime.blocks import Block, Shares, blocks_of
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow, Ready, flow_from, size_of, then
from jaqldask.runtime.operators.alignment import is_sorted_already
from jaqldask.runtime.operators.exchange import bucket_count, partition_size
from jaqldask.runtime.operators.positions import cut
from jaqldask.runtime.operators.regrouping import Source, interleaved, regroup
from jaqldask.runtime.operators.rounds import Round, finer_count, run_round
from jaqldask.runtime.pieces import Lists, Piece, in_arrow, in_pieces, together
from jaqldask.runtime.stages import Done, Ending, after_stages, conclude, run_stage
from jaqldask.runtime.work import BATCH_ROWS, Chunk, Collector, Reader, Task
from jaqldask.syntax.tree import Expr, Sort, Transform, Var, Variable
from jaqldask.values.json_lines import encode_lines
from jaqldask.values.order import compare, sorted_positions
from jaqldask.values.relational import take
from jaqldask.values.types import Array
from jaqldask.values.use import VERBATIM, Use

if TYPE_CHECKING:
    from jaqldask.codegen.vectors import VectorChunk
    from jaqldask.runtime.planner import Planner

#: A row's keys, and the place of its block in the input, which settles ties.
Mark: TypeAlias = tuple[Array, tuple[int, int]]
_BLOCKS_FOR_A_RANGE = 2
_SORTED_IN_ARROW = 50_000
_COMPARABLE = {int: frozenset({int, float}), float: frozenset({int, float}), str: frozenset({str})}


def _mark_order(descending: Sequence[bool]) -> Callable[[Mark], Any]:
    def difference(left: Mark, right: Mark) -> int:
        for first, second, reverse in zip(left[0], right[0], descending, strict=True):
            if found := compare(first, second):
                return -found if reverse else found
        return (left[1] > right[1]) - (left[1] < right[1])

    return cmp_to_key(difference)


def _order(piece: Piece, descending: Sequence[bool]) -> tuple[Piece, Any]:
    """The rows, perhaps in another form, and their order by all columns but the last."""
    keys: Piece = piece
    if isinstance(piece, Lists) and piece.count >= _SORTED_IN_ARROW:
        keys = in_arrow(Lists(piece.columns[:-1]))
    if not isinstance(keys, Lists):
        from jaqldask.runtime import arrow_keys

        found = arrow_keys.sorted_positions(keys.columns[: len(descending)], descending)
        if found is not None:
            return piece, found.to_pylist() if isinstance(piece, Lists) else found
    piece = Lists(piece.lists())
    return piece, sorted_positions(piece.columns[:-1], descending)


def _best(pieces: Sequence[Piece], descending: Sequence[bool], limit: int) -> Piece:
    piece, positions = _order(together(pieces), descending)
    return piece.take(positions[:limit])


def _with_lines(keys: list[Array], rows: Array, uses_arrow: bool) -> Piece:
    text = encode_lines(rows)
    if uses_arrow and not isinstance(piece := in_arrow(Lists(keys)), Lists):
        from jaqldask.codegen.vectorizing import lines_of

        piece.columns.append(lines_of(text))
        return piece
    return Lists([*keys, BytesIO(text).readlines()])


class _RunWriter(Collector):
    """Its note is each block's first mark and size, and each run's last mark with no size."""

    def __init__(self, descending: Sequence[bool], ranges: int, as_json: bool) -> None:
        self.descending = descending
        self.blocks = ranges * _BLOCKS_FOR_A_RANGE if ranges > 1 else 1
        self.as_json = as_json
        self.keeps_vectors = not as_json

    def collect(self, chunks: Iterator[Chunk], task: Task) -> list[tuple[Mark, int]]:
        if self.as_json:
            chunks = (_with_lines(keys, rows, task.uses_arrow) for *keys, rows in chunks if rows)
        note: list[tuple[Mark, int]] = []
        for unsorted in in_pieces(chunks, task.buffer // 2, task.uses_arrow):
            run, positions = _order(unsorted, self.descending)
            step = -(-run.count // self.blocks)
            for start in range(0, run.count, step):
                piece = run.take(positions[start : start + step])
                place = task.number, len(note)
                ends = [(piece.keys_at(at), place) for at in (0, piece.count - 1)]
                note.append((ends[0], task.blocks.add(piece, piece.count, label=ends).size))
            note.append((ends[1], 0))
        return note


class _Selector(Collector):
    """Keeps a task's best rows, and tells its loop which keys can no longer be among them."""

    def __init__(self, descending: Sequence[bool], limit: int) -> None:
        self.descending = descending
        self.limit = limit

    def take_vectors(self, vectors: VectorChunk) -> Iterator[Chunk]:
        from jaqldask.runtime.arrow_keys import within_cutoff

        return super().take_vectors(within_cutoff(vectors, self.descending[0], self.limit))

    def collect(self, chunks: Iterator[Chunk], task: Task) -> None:
        best: list[Piece] = []
        for piece in (Lists(chunk) for chunk in chunks if chunk[0]):
            best.append(piece)
            if sum(each.count for each in best) > 2 * self.limit:
                best = [_best(best, self.descending, self.limit)]
                last = best[0].keys_at(self.limit - 1)[0]
                task.cutoff = last, _COMPARABLE.get(type(last), frozenset())
        if best:
            kept = _best(best, self.descending, self.limit)
            task.blocks.add(kept, kept.count)


class _RangeReader(Reader):
    def __init__(self, descending: Sequence[bool], limit: int | None = None) -> None:
        self.descending = descending
        self.limit = limit
        self.boundaries = Variable("boundaries")

    def pieces(self, task: Task) -> Iterator[Piece]:
        """The rows in the task's range, with their keys."""
        boundaries = task.values[self.boundaries]
        low, high = [None, *boundaries, None][task.piece : task.piece + 2]
        blocks = blocks_of(task.inputs[0])
        # Ties keep the input's order, which the way here may not have kept.
        for block in sorted(blocks, key=lambda b: b.label[0][1]) if boundaries else blocks:
            piece = block.load()
            start = 0 if low is None else self._cut(block, piece, low)
            stop = piece.count if high is None else self._cut(block, piece, high)
            if start < stop:
                yield piece.cut(start, stop)

    def batches(self, task: Task) -> Iterator[Batch | VectorChunk]:
        pieces: list[Piece] = []
        count = 0
        for piece in self.pieces(task):
            pieces.append(piece)
            count += piece.count
            if self.limit is not None and count > 2 * self.limit + BATCH_ROWS:
                pieces, count = [_best(pieces, self.descending, self.limit)], self.limit
        if not pieces:
            return
        whole, positions = _order(together(pieces), self.descending)
        del pieces
        positions, rows = positions[: self.limit], whole.last_column()
        for start in range(0, len(positions), BATCH_ROWS):
            part = rows.take(positions[start : start + BATCH_ROWS])
            yield Batch(part.columns[0]) if isinstance(part, Lists) else part

    def _cut(self, block: Block, piece: Piece, boundary: Mark) -> int:
        """How many of the block's rows come before the boundary."""
        order = _mark_order(self.descending)
        (first, place), (last, _) = block.label
        if order((first, place)) >= order(boundary):
            return 0
        if order((last, place)) < order(boundary):
            return block.rows
        return bisect_left(
            range(block.rows),
            order(boundary),
            key=lambda at: order((piece.keys_at(at), place)),
        )


class _Resorter(Round):
    """Makes new runs of a range that is too large for one task."""

    def __init__(self, reader: _RangeReader, ranges: int) -> None:
        self.reader = reader
        self.writer = _RunWriter(reader.descending, ranges, as_json=False)

    def store(self, task: Task) -> Any:
        return self.writer.collect(self.reader.pieces(task), task)


def _boundaries(descending: Sequence[bool], count: int, notes: list[list[Any]]) -> list[Mark]:
    """The marks at which each range but the first begins, for ranges of like size."""
    samples = [sample for sample in chain.from_iterable(notes) if sample[1]]
    if not samples:
        return [([None] * len(descending), (0, 0))] * (count - 1)
    keys = [list(column) for column in zip(*(mark[0] for mark, _ in samples), strict=True)]
    samples = take(samples, sorted_positions(keys, descending))
    before = list(accumulate((size for _, size in samples), initial=0))
    starts = (bisect_left(before, before[-1] * at / count) for at in range(1, count))
    return [samples[min(start, len(samples) - 1)][0] for start in starts]


def _range_finder(descending: Sequence[bool], boundaries: list[Mark]) -> Callable[[Mark], int]:
    order = _mark_order(descending)
    return lambda mark: bisect_right(boundaries, order(mark), key=order)


def _assign_to_ranges(descending: Sequence[bool], boundaries: list[Mark], runs: Shares) -> Shares:
    """A block goes to every range that it overlaps."""
    range_of, shares = _range_finder(descending, boundaries), Shares()
    for block in blocks_of([runs]):
        first, last = map(range_of, block.label)
        for bucket in range(first, last + 1):
            shares.setdefault(bucket, []).append(block)
    return shares


def _sizes_by_range(range_of: Callable[[Mark], int], note: list[tuple[Mark, int]]) -> Counter[int]:
    """A block counts where it begins, but may reach into any range up to its run's end."""
    sizes: Counter[int] = Counter()
    for mark, size in note:
        sizes[range_of(mark)] += size
    sizes.update(dict.fromkeys(range(min(sizes, default=0), max(sizes, default=0)), 0))
    return sizes


def _input(planner: Planner, node: Sort, payload: Column) -> tuple[Flow, tuple[Column, ...]]:
    uses = Uses()
    columns = (*map(Column, node.keys), payload)
    for column in columns:
        uses.visit(column.value, column.use)
    return planner.flow(node.source, uses.of(node.item)), columns


def sort(planner: Planner, node: Sort, use: Use) -> Flow:
    flow, columns = _input(planner, node, Column(Var(node.item), use.decoded()))
    return (
        flow if is_sorted_already(flow, node) else _by_ranges(planner, node, flow, columns, False)
    )


def sort_for_json(planner: Planner, node: Sort, value: Expr) -> tuple[Flow, bool]:
    """`value` for each item in order, and whether the rows are already lines of JSON."""
    flow, columns = _input(planner, node, Column(value, VERBATIM))
    if is_sorted_already(flow, node):
        return then(flow, Transform(node, node.item, value)), False
    return _by_ranges(planner, node, flow, columns, as_json=True), True


def _by_ranges(
    planner: Planner, node: Sort, flow: Flow, columns: tuple[Column, ...], as_json: bool
) -> Flow:
    engine, count = planner.engine, bucket_count(planner, size_of(flow))
    writer = _RunWriter(node.descending, count, as_json)
    done = run_stage(planner, flow, Ending("sort", node.item, columns, writer))
    reader = _RangeReader(node.descending)
    while finer := finer_count(engine, count, done.size):
        partitions, boundaries = _ranges(planner, done, node.descending, count)
        weighed = [(partition, done.size // count) for partition in partitions]
        work = _Resorter(reader, finer // count)
        done = run_round(planner, work, done, weighed, {reader.boundaries: boundaries})
        count = finer
    if not engine.is_lazy:
        blocks = sum(size > 0 for output in done.outputs for _, size in output.report.note)
        count = max(1, min(blocks, -(-done.size // max(partition_size(planner, done.size), 1))))
    partitions, boundaries = _ranges(planner, done, node.descending, count)
    values = {reader.boundaries: boundaries}
    return flow_from(after_stages("merge", reader, partitions, [done], values))


def _ranges(
    planner: Planner, done: Done, descending: Sequence[bool], count: int
) -> tuple[list[Partition], Any]:
    """The blocks of each of `count` ranges, and the boundaries between them."""
    engine = planner.engine
    boundaries = conclude(planner, done, partial(_boundaries, descending, count))
    if count == 1:
        return [Partition(0, [done.data])], boundaries
    assign, range_of = partial(_assign_to_ranges, descending), _range_finder(descending, boundaries)
    shared = engine.shared(boundaries)
    sources = [
        Source(
            engine.apply(assign, shared, output.data),
            None if engine.is_lazy else _sizes_by_range(range_of, output.report.note),
        )
        for output in done.outputs
    ]
    if engine.is_lazy:
        sources = interleaved(sources)
    inputs = regroup(engine, sources, [range(at, at + 1) for at in range(count)])
    return [Partition(at, [each]) for at, each in enumerate(inputs)], boundaries


def top(planner: Planner, node: Sort, limit: int, use: Use) -> Flow:
    flow, columns = _input(planner, node, Column(Var(node.item), use.decoded()))
    if is_sorted_already(flow, node):
        return cut(planner, flow, 0, limit, use)
    selector = _Selector(node.descending, limit)
    done = run_stage(planner, flow, Ending("top", node.item, columns, selector, node.descending[0]))
    reader = _RangeReader(node.descending, limit)
    partitions = [Partition(0, [done.data])]
    size = 0 if planner.engine.is_lazy else done.size
    return flow_from(
        Ready("merge", reader, partitions, size, [done.number], {reader.boundaries: []})
    )
