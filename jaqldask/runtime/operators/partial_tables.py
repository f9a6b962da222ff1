"""What the tasks of a folding `group` do: fold their rows, and merge each other's tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from jaqldask.io.base import Batch
from jaqldask.runtime.blocks import Block, BlockWriter, Shares, blocks_of
from jaqldask.runtime.flows import in_batches
from jaqldask.runtime.folds import Folds, Table
from jaqldask.runtime.operators.exchange import Rescatterer, scatter
from jaqldask.runtime.pieces import Lists, Piece, in_pieces, piece_of
from jaqldask.runtime.work import Chunk, Collector, Reader, Task
from jaqldask.values.order import to_keys
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from jaqldask.codegen.vectors import VectorChunk

_FOLDED_AT_ONCE = 4 << 20
# With few groups, rows are folded while they are still in the processor's cache.
_FOLDED_IN_CACHE = 96 << 10
_FEW_GROUPS = 128
_BYTES_A_GROUP = 256
_SMALL_TABLE = 4096
# Among fewer rows, distinct keys say little about the input.
_ENOUGH_TO_JUDGE = 4096
_LITTLE_SHRINKING = 0.8
#: What a block holds: a table in lists or in Arrow, or rows that are not folded.
_STATES, _ARROW, _VALUES = "states", "arrow", "values"


class Folder(Collector):
    keeps_vectors = True

    def __init__(self, folds: Folds, count: int, may_keep_whole: bool) -> None:
        self.folds = folds
        self.count = count
        self.may_keep_whole = may_keep_whole

    def collect(self, chunks: Iterator[Chunk], task: Task) -> bool:
        """Whether the task's only table was so small that it was left in one block."""
        tables = self._tables(chunks, task)
        first = list(islice(tables, 2))
        is_whole = self.may_keep_whole and sum(piece.count for _, piece in first) <= _SMALL_TABLE
        is_whole &= len(first) < 2
        for label, piece in chain(first, tables):
            scatter(task.blocks, 1 if is_whole else self.count, piece, label)
        return is_whole

    def _tables(self, chunks: Iterator[Chunk], task: Task) -> Iterator[tuple[str, Piece]]:
        for label, run in groupby(self._folded(chunks, task), lambda pair: pair[0]):
            pieces = _combined(self.folds, label, (piece for _, piece in run), task.buffer)
            yield from ((label, piece) for piece in pieces)

    def _pieces(self, chunks: Iterator[Chunk], task: Task) -> Iterator[Piece]:
        """The first rows tell how many to fold at a time, and whether in Arrow."""
        limit = min(task.buffer // 4, _FOLDED_AT_ONCE)
        pieces = (piece for piece in map(piece_of, chunks) if piece.count)
        first = next(in_pieces(pieces, min(limit, _FOLDED_IN_CACHE)), None)
        if first is None:
            return iter(())
        uses_arrow = False
        if isinstance(first, Lists):
            if len(set(to_keys(first.columns[0]))) <= min(_FEW_GROUPS, first.count // 2):
                limit = min(limit, _FOLDED_IN_CACHE)
            else:
                uses_arrow = task.uses_arrow and all(self.folds.arrow_parts)
        return in_pieces(chain([first], pieces), limit, uses_arrow)

    def _folded(self, chunks: Iterator[Chunk], task: Task) -> Iterator[tuple[str, Piece]]:
        """Tables; or, once folding is seen to shrink nothing, the values as they are."""
        shrinks = None
        for piece in self._pieces(chunks, task):
            if not isinstance(piece, Lists):
                from jaqldask.runtime.arrow_folds import folded

                if table := folded(self.folds, piece):
                    yield _ARROW, table
                    continue
            keys, *values = piece.lists()
            keys = to_keys(keys)
            if shrinks is None and len(keys) >= _ENOUGH_TO_JUDGE:
                shrinks = len(set(keys)) < _LITTLE_SHRINKING * len(keys)
            if shrinks is False:
                yield _VALUES, Lists([keys, *values])
            else:
                distinct, states = self.folds.states(keys, values)
                yield _STATES, Lists([distinct, *states])


class Refolder(Rescatterer):
    def __init__(self, folds: Folds, count: int) -> None:
        super().__init__(count)
        self.folds = folds

    def keys_of(self, column: Array) -> Array:
        return column

    def combined(self, label: Any, pieces: Iterator[Any], buffer: int) -> Iterator[Piece]:
        return _combined(self.folds, label, pieces, buffer)


def _combined(folds: Folds, label: str, pieces: Iterator[Any], buffer: int) -> Iterator[Piece]:
    if label == _VALUES:
        return in_pieces(pieces, buffer // 4)
    return (_merged_in_arrow if label == _ARROW else _merged_in_lists)(folds, pieces, buffer)


def spread(count: int, whole: Shares) -> Shares:
    """A table that was left in one block, in the buckets of its keys."""
    writer = BlockWriter(None)
    for block in blocks_of([whole]):
        scatter(writer, count, block.load(), block.label)
    return writer.shares


def _merged_in_lists(folds: Folds, tables: Iterable[Lists], limit: int) -> Iterator[Piece]:
    table = Table(folds)
    for keys, *states in map(Lists.lists, tables):
        table.add_states(keys, states)
        if len(table) * _BYTES_A_GROUP > limit:
            yield Lists(table.take())
    if table:
        yield Lists(table.take())


def _merged_in_arrow(folds: Folds, tables: Iterable[VectorChunk], limit: int) -> Iterator[Piece]:
    from jaqldask.runtime.arrow_folds import merged

    held: list[VectorChunk] = []
    size = 0
    for table in chain(tables, [None]):
        if table:
            held.append(table)
            size += table.size
        if held and (not table or size > limit // 4):
            whole = merged(folds, held)
            yield from [whole] if whole else held
            held, size = [], 0


class ResultReader(Reader):
    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        self.width = 1 + len(folds.folds)

    def batches(self, task: Task) -> Iterator[Batch | VectorChunk]:
        blocks = list(blocks_of(task.inputs[0]))
        whole = _in_arrow(self.folds, blocks)
        if whole and all(len(parts) == 1 for parts in self.folds.arrow_parts):
            return iter([whole])
        table = _table_of(self.folds, [] if whole else blocks, task.buffer)
        if whole:
            _add(self.folds, table, whole)
        return in_batches(table.results())


def _in_arrow(folds: Folds, blocks: list[Block]) -> VectorChunk | None:
    if {block.label for block in blocks} != {_ARROW}:
        return None
    from jaqldask.runtime.arrow_folds import merged

    return merged(folds, list(map(Block.load, blocks)))


def _add(folds: Folds, table: Table, piece: Piece) -> None:
    if not isinstance(piece, Lists):
        from jaqldask.runtime.arrow_folds import as_states

        piece = as_states(folds, piece)
    table.add_states(piece.columns[0], piece.columns[1:])


def _table_of(folds: Folds, blocks: Iterable[Block], limit: int) -> Table:
    table = Table(folds)
    for label, run in groupby(blocks, attrgetter("label")):
        if label == _VALUES:
            for piece in in_pieces(map(Block.load, run), limit):
                keys, *values = piece.lists()
                table.add_states(*folds.states(keys, values))
        else:
            for block in run:
                _add(folds, table, block.load())
    return table


def merged_blocks(folds: Folds, left: list[Block], right: list[Block]) -> list[Block]:
    if whole := _in_arrow(folds, [*left, *right]):
        return [BlockWriter(None).add(whole, whole.count, label=_ARROW)]
    states = Lists(_table_of(folds, [*left, *right], _FOLDED_AT_ONCE).take())
    return [BlockWriter(None).add(states, states.count, label=_STATES)]
