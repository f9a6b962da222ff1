"""Pairs sorted by key, in blocks, with a directory so that a probe reads only what it needs."""

from __future__ import annotations

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.formats.base import Batch, FileFormat, FileSplit, InputFile, Rejects, Request
from jaqldask.io.formats.packed_values import blocks_of_rows, pack, unpack
from jaqldask.values.order import sort_key
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record, Value

# A file is the blocks, the directory, and a tail that tells where the directory starts.
_TAIL = struct.Struct(">Q8s")
_MAGIC = b"JINDEX01"
_BLOCK_PAIRS = 256


class JIndex(FileFormat):
    """Its options are the bounds of a probe, `low` and `high`."""

    is_text = False
    compresses_itself = True
    one_file = True

    def __init__(self, options: Record) -> None:
        self._bounds = options

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        first_keys: Array = []
        offsets = [0]
        previous: Array = []
        for block in blocks_of_rows(batches, _BLOCK_PAIRS):
            _check_sorted(previous + block)
            previous = block[-1:]
            first_keys.append(block[0][0])
            offsets.append(offsets[-1] + out.write(pack(block)))
        out.write(pack([first_keys, offsets]) + _TAIL.pack(offsets[-1], _MAGIC))

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        file = split.file
        try:
            first_keys, offsets = _directory(file)
            start, end = self._within(first_keys)
            # The block before the first such key may end with keys in range.
            for place in pairwise(offsets[max(start - 1, 0) : end + 1]):
                pairs = unpack(_bytes_at(file, *place))
                yield Batch(pairs[slice(*self._within([pair[0] for pair in pairs]))])
        except JaqlError as error:
            error.origin = file.url
            raise

    def _within(self, keys: Array) -> tuple[int, int]:
        bounds = self._bounds
        start, end = 0, len(keys)
        if "low" in bounds:
            start = bisect_left(keys, sort_key(bounds["low"]), key=sort_key)
        if "high" in bounds:
            end = bisect_right(keys, sort_key(bounds["high"]), key=sort_key)
        return start, end


def _check_sorted(pairs: Array) -> None:
    for pair in pairs:
        if type(pair) is not list or len(pair) != 2:
            raise JaqlError(f"an index holds [key, value] pairs, not {describe(pair)}")
    for (before, _), (key, _) in pairwise(pairs):
        if sort_key(key) < sort_key(before):
            raise JaqlError(
                f"an index needs sorted keys, but {describe(key)} follows {describe(before)}",
                hint="sort by [$[0]] first",
            )


def _bytes_at(file: InputFile, start: int, end: int) -> bytes:
    with file.open(start, end) as stream:
        return stream.read(end - start)


def _directory(file: InputFile) -> Value:
    end = file.size - _TAIL.size
    if end > 0 and file.splittable:
        start, magic = _TAIL.unpack(_bytes_at(file, end, file.size))
        if magic == _MAGIC and start < end:
            return unpack(_bytes_at(file, start, end))
    raise JaqlError("this is not a whole index from buildJIndex, in a store that reads ranges")
