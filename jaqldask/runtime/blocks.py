"""Encoded columns on their way between stages: in memory while small, else in a spill file."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, TypeAlias

import msgspec

from jaqldask.errors import JaqlError

_KEPT_IN_MEMORY = 1 << 18


class Block(msgspec.Struct, frozen=True):
    rows: int
    size: int
    #: The pickle, or the file and offset where it lies.
    data: bytes | tuple[str, int]
    #: What an operator wants to know of the block without loading it.
    label: Any = None

    def load(self) -> Any:
        if isinstance(self.data, bytes):
            return pickle.loads(self.data)
        with open(self.data[0], "rb") as file:
            file.seek(self.data[1])
            return pickle.loads(file.read(self.size))


class Shares(dict[int, list[Block]]):
    """Blocks by the bucket that they go to, each list in order."""

    def __sizeof__(self) -> int:
        # Dask spills by this figure.
        return 256 + sum(block.size for blocks in self.values() for block in blocks)


Input: TypeAlias = list[Shares]


def blocks_of(shares: Iterable[Shares]) -> Iterator[Block]:
    return (block for each in shares for blocks in each.values() for block in blocks)


def discard(blocks: Iterable[Block]) -> None:
    """Remove the spill files of all of some tasks' blocks."""
    for path in {block.data[0] for block in blocks if isinstance(block.data, tuple)}:
        with suppress(OSError):
            os.remove(path)


def random_name() -> str:
    return os.urandom(12).hex()


def private_file(folder: str, name: str) -> BinaryIO:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return open(os.path.join(folder, name), "wb")


class BlockWriter:
    """Without a folder everything stays in memory, for Dask to spill."""

    def __init__(self, folder: str | None) -> None:
        self.shares = Shares()
        self._folder = folder
        self._file: BinaryIO | None = None
        self._in_memory = 0

    def add(self, columns: Any, rows: int, bucket: int = 0, label: Any = None) -> Block:
        data = pickle.dumps(columns, protocol=5)
        block = Block(rows, len(data), self.place(data), label)
        self.shares.setdefault(bucket, []).append(block)
        return block

    def place(self, data: bytes) -> bytes | tuple[str, int]:
        if self._folder is None or self._in_memory + len(data) <= _KEPT_IN_MEMORY:
            self._in_memory += len(data)
            return data
        try:
            self._file = self._file or private_file(self._folder, random_name())
            offset = self._file.tell()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise JaqlError(
                f"cannot spill to {self._folder}: {error.strerror}",
                hint="choose another folder with spill_dir",
            ) from None
        return self._file.name, offset

    def close(self) -> None:
        if self._file:
            # Only what `place` has already reported can be left to write.
            with suppress(OSError):
                self._file.close()


def encoded_size(columns: list[list[Any]]) -> float:
    """About how many bytes the columns, which are not empty, would take in a block."""
    count = len(columns[0])
    sample = [column[:: count // 4 + 1] for column in columns]
    # A value costs a pointer and an object, however short its encoding.
    return (len(pickle.dumps(sample, protocol=5)) / len(sample[0]) + 8 * len(columns)) * count
