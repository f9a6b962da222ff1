"""Standard input and named pipes, which only the client can read."""

from __future__ import annotations

import os
import sys
import weakref
from contextlib import ExitStack
from functools import lru_cache
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, BinaryIO

from jaqldask.io.stores.base import Entry, Store
from jaqldask.io.stores.locate import STANDARD_STREAM
from jaqldask.io.streams import CHUNK_SIZE, Blocks, reader


class _Recording:
    """Keeps what has been read on disk, for a second pass or for an error's line number."""

    def __init__(self, stream: Any, resources: ExitStack) -> None:
        self._stream = stream
        self._copy = resources.enter_context(TemporaryFile())  # noqa: SIM115 - closed with self
        self._lock = Lock()
        self._ended = False
        weakref.finalize(self, resources.close)

    def _block_at(self, position: int) -> bytes:
        with self._lock:
            self._copy.seek(position)
            block = self._copy.read(CHUNK_SIZE)
            if not block and not self._ended:
                block = self._stream.read1(CHUNK_SIZE)
                self._ended = not block
                self._copy.seek(0, os.SEEK_END)
                self._copy.write(block)
            return block

    def blocks(self) -> Blocks:
        position = 0
        while block := self._block_at(position):
            position += len(block)
            yield block


@lru_cache(maxsize=1)
def _standard_input(stream: Any) -> _Recording:
    return _Recording(stream, ExitStack())


class PipeStore(Store):
    client_only = True
    lists = False

    def __init__(self) -> None:
        self._recordings: dict[str, _Recording] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def url(self, path: str) -> str:
        return "standard input" if path == STANDARD_STREAM else path

    def stat(self, path: str) -> Entry:
        return Entry(path, ranged=False)

    def open(self, entry: Entry, start: int = 0, end: int | None = None) -> BinaryIO:
        if entry.path == STANDARD_STREAM:
            return reader(_standard_input(sys.stdin.buffer).blocks())
        if entry.path not in self._recordings:
            resources = ExitStack()
            pipe = resources.enter_context(open(entry.path, "rb"))  # noqa: SIM115 - as above
            self._recordings[entry.path] = _Recording(pipe, resources)
        return reader(self._recordings[entry.path].blocks())
