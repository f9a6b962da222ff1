"""Rows as columns: in Arrow where the values allow it and the input is large, else in lists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

from jaqldask.runtime.blocks import encoded_size
from jaqldask.values.order import to_keys
from jaqldask.values.relational import take
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from jaqldask.codegen.vectors import VectorChunk

# Rows are larger than this only if they share large values, which Arrow would copy for each.
_LARGEST_CONVERTED = 64 << 20


class Lists:
    """The counterpart of `VectorChunk`."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns = list(columns)
        self.count = len(columns[0])

    @property
    def size(self) -> float:
        return encoded_size(self.columns)

    def cut(self, start: int, stop: int) -> Lists:
        return Lists([column[start:stop] for column in self.columns])

    def take(self, positions: Sequence[int]) -> Lists:
        return Lists([take(column, positions) for column in self.columns])

    def keys_at(self, position: int) -> Array:
        return [column[position] for column in self.columns[:-1]]

    def last_column(self) -> Lists:
        return Lists(self.columns[-1:])

    def lists(self) -> list[Array]:
        return self.columns


Piece: TypeAlias = "Lists | VectorChunk"


def piece_of(chunk: Any) -> Piece:
    return Lists(chunk) if type(chunk) is tuple else chunk


def in_arrow(piece: Piece) -> Piece:
    """The same rows, in Arrow if they can be."""
    from jaqldask.codegen.vectorizing import vector_of
    from jaqldask.codegen.vectors import FALLBACKS, VectorChunk

    try:
        if isinstance(piece, Lists) and piece.count and piece.size <= _LARGEST_CONVERTED:
            return VectorChunk(list(map(vector_of, piece.columns)), piece.count)
    except FALLBACKS:
        pass
    return piece


def together(pieces: Sequence[Piece]) -> Piece:
    """The rows of one or more pieces, none empty."""
    if not all(isinstance(piece, Lists) for piece in pieces):
        from jaqldask.codegen.vectors import FALLBACKS, VectorChunk

        vectors = [piece for piece in map(in_arrow, pieces) if not isinstance(piece, Lists)]
        try:
            if len(vectors) == len(pieces):
                return VectorChunk.concatenated(vectors)
        except FALLBACKS:
            pass
    parts = zip(*(piece.lists() for piece in pieces), strict=True)
    return Lists([list(chain.from_iterable(part)) for part in parts])


def in_pieces(chunks: Iterable[Any], limit: int, uses_arrow: bool = False) -> Iterator[Piece]:
    """The chunks' rows, in pieces of about `limit` encoded bytes, none empty."""
    held: list[Piece] = []
    size = 0.0
    for piece in map(piece_of, chunks):
        if not piece.count:
            continue
        # A chunk is converted while it is in the processor's cache.
        held.append(in_arrow(piece) if uses_arrow else piece)
        size += held[-1].size
        if size >= limit:
            whole, held, size = together(held), [], 0.0
            uses_arrow = uses_arrow and not isinstance(whole, Lists)
            yield whole
    if held:
        yield together(held)


def keyed_lists(piece: Piece) -> list[Array]:
    """The columns, with `to_key` of each value in the first."""
    keys, *rest = piece.lists()
    return [to_keys(keys), *rest]
