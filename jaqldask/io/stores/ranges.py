"""A file that can seek, made from requests for ranges of bytes."""

from __future__ import annotations

import io
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

#: Gives exactly the bytes from one offset up to another.
Fetch = Callable[[int, int], bytes]

_SMALLEST = 64 << 10
_LARGEST = 8 << 20


class _RangeReader(io.RawIOBase):
    def __init__(self, fetch: Fetch, size: int, start: int, end: int | None) -> None:
        self._fetch = fetch
        self._size = size
        self._position = start
        #: The bytes that are sure to be read, and a few more for the end of the last record.
        self._expected = range(0) if end is None else range(start, min(end + _SMALLEST, size))
        self._block, self._block_start = memoryview(b""), start
        self._helper = ThreadPoolExecutor(1)
        self._ahead: tuple[int, Future[bytes]] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._load(len(buffer))
        data = self._block[self._position - self._block_start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load(self, wanted: int) -> None:
        start, ahead, self._ahead = self._position, self._ahead, None
        if ahead and ahead[0] == start:
            block = ahead[1].result()
        elif start in self._expected:
            block = self._fetch(start, min(start + _LARGEST, self._expected.stop))
        else:
            # Reading on from the last block doubles the request; a jump starts small again.
            grown = 2 * len(self._block) if start == self._block_start + len(self._block) else 0
            count = max(wanted, _SMALLEST, min(grown, _LARGEST))
            block = self._fetch(start, min(start + count, self._size))
        self._block, self._block_start = memoryview(block), start
        if (after := start + len(block)) in self._expected:
            end = min(after + _LARGEST, self._expected.stop)
            self._ahead = after, self._helper.submit(self._fetch, after, end)

    def close(self) -> None:
        self._helper.shutdown(wait=False, cancel_futures=True)
        super().close()


def ranged_file(fetch: Fetch, size: int, start: int, end: int | None) -> BinaryIO:
    """Up to `end`, the next range is fetched while the last one is being used."""
    return io.BufferedReader(_RangeReader(fetch, size, start, end))
