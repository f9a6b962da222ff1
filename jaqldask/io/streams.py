"""Binary files made from plain functions and iterators, so that they can be layered."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, BinaryIO

# Dask's workers set this variable, with which glibc maps fresh pages for every block from 128 KiB.
CHUNK_SIZE = (120 if "MALLOC_TRIM_THRESHOLD_" in os.environ else 256) << 10

Blocks = Generator[bytes, None, None]


def blocks_of(file: BinaryIO, size: int = CHUNK_SIZE) -> Iterator[bytes]:
    return iter(partial(file.read, size), b"")


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        self._position += count
        return count

    def close(self) -> None:
        self._blocks.close()
        super().close()


def reader(blocks: Blocks) -> BinaryIO:
    """A file that holds these blocks. Closing it closes the generator."""
    return io.BufferedReader(_BlockReader(blocks))


class _BlockWriter(io.RawIOBase):
    def __init__(self, take: Callable[[Any], object]) -> None:
        self._take = take
        self._position = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, block: Any) -> int:
        self._take(block)
        self._position += len(block)
        return len(block)


def writer(take: Callable[[Any], object]) -> BinaryIO:
    """A file that hands what is written to `take`, as views that last for the call."""
    return io.BufferedWriter(_BlockWriter(take), 64 << 10)
