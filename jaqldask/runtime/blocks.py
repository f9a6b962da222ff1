"""Encoded columns on their way between stages: in memory while small, else in a spill file."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, SupportsIndex, TypeAlias

import msgspec
from msgspec.structs import replace

from jaqldask.errors import JaqlError

_KEPT_IN_MEMORY = 1 << 18


class Pack:
    """The bytes of many blocks, for Dask to hold.

    One large allocation goes back to the system when Dask spills it, where many small ones would
    stay in the heap and stall the worker. It is also sent and spilled without a copy.
    """

    def __init__(self, data: bytearray) -> None:
        self.data = data

    def add(self, data: bytes | memoryview) -> Place:
        self.data += data
        return self, len(self.data) - len(data)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return Pack, (pickle.PickleBuffer(self.data) if int(protocol) >= 5 else bytes(self.data),)


Place: TypeAlias = bytes | tuple[str | Pack, int]


class Block(msgspec.Struct, frozen=True):
    rows: int
    size: int
    #: The pickle, or the file or pack and the offset where it lies.
    data: Place
    #: What an operator wants to know of the block without loading it.
    label: Any = None

    def load(self) -> Any:
        return pickle.loads(self.read())

    def read(self) -> bytes | memoryview:
        if isinstance(self.data, bytes):
            return self.data
        holder, offset = self.data
        if isinstance(holder, Pack):
            return memoryview(holder.data)[offset : offset + self.size]
        with open(holder, "rb") as file:
            file.seek(offset)
            return file.read(self.size)

    @property
    def holder(self) -> str | Pack | None:
        return None if isinstance(self.data, bytes) else self.data[0]


class Shares(dict[int, list[Block]]):
    """Blocks by the bucket that they go to, each list in order."""

    def __sizeof__(self) -> int:
        # Dask spills by this figure. Half as much again leaves room for cutting and receiving.
        return 256 + sum(block.size for blocks in self.values() for block in blocks) * 3 // 2


Input: TypeAlias = list[Shares]


def blocks_of(shares: Iterable[Shares]) -> Iterator[Block]:
    return (block for each in shares for blocks in each.values() for block in blocks)


def repacked(shares: Shares) -> Shares:
    """The same blocks, no longer keeping the rest of their packs in memory."""
    pack = Pack(bytearray())

    def moved(block: Block) -> Block:
        is_packed = isinstance(block.holder, Pack)
        return replace(block, data=pack.add(block.read())) if is_packed else block

    return Shares({bucket: list(map(moved, blocks)) for bucket, blocks in shares.items()})


def discard(blocks: Iterable[Block]) -> None:
    """Remove the spill files of all of some tasks' blocks."""
    for path in {block.holder for block in blocks if isinstance(block.holder, str)}:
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
        self._pack = Pack(bytearray())

    def add(self, columns: Any, rows: int, bucket: int = 0, label: Any = None) -> Block:
        data = pickle.dumps(columns, protocol=5)
        block = Block(rows, len(data), self.place(data), label)
        self.shares.setdefault(bucket, []).append(block)
        return block

    def place(self, data: bytes) -> Place:
        if self._folder is None:
            return self._pack.add(data)
        if self._in_memory + len(data) <= _KEPT_IN_MEMORY:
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
