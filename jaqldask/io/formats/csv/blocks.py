"""Cutting a byte range into blocks of whole rows."""

from __future__ import annotations

from collections.abc import Iterator
from sys import maxsize

from jaqldask.io.files import FileSplit, InputFile
from jaqldask.io.formats.csv.dialect import LINE_END, Dialect, last_boundary, next_boundary
from jaqldask.io.streams import blocks_of

BLOCK_SIZE = 4 << 20
MAX_ROW_SIZE = 128 << 20
_OVERRUN = 4096


class UnendedRow(Exception):
    """No row after this one can be found, so the file is damaged."""

    def __init__(self, offset: int, cause: str) -> None:
        self.offset, self.cause = offset, cause


def end_of(split: FileSplit) -> int:
    return split.end if split.file.splittable else maxsize


def line_start(split: FileSplit) -> int:
    """The first place in the split that follows a CR or LF; failing that, its end."""
    if not split.start:
        return 0
    position = split.start - 1
    with split.file.open(position, split.start + _OVERRUN) as stream:
        for block in blocks_of(stream, _OVERRUN):
            if found := LINE_END.search(block):
                return min(position + found.end(), split.end)
            position += len(block)
            if position >= split.end:
                break
    return split.end


def after_open_quote(split: FileSplit, dialect: Dialect, start: int) -> int:
    """Where the split's first row begins if `start` is inside quotes; failing that, its end."""
    data = b'"'
    with split.file.open(start, split.end) as stream:
        while block := stream.read(
            min(max(len(data), _OVERRUN), split.end - start + 1 - len(data))
        ):
            data += block
            if boundary := next_boundary(data, dialect.toggles(data), 0):
                return start + boundary - 1
            if len(data) > MAX_ROW_SIZE:
                break
    return split.end


class Blocks:
    """The rows that begin from `start`, where one does, up to `end`; with each block's offset."""

    def __init__(self, file: InputFile, dialect: Dialect, start: int, end: int) -> None:
        self._file, self._dialect, self._end = file, dialect, end
        #: Where the first row that has not been given begins.
        self.position = start
        #: The first line that starts after `end` starts inside quotes.
        self.ended_in_quotes = False

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        if self.position >= self._end:
            return
        start = self.position if self._file.splittable else 0
        with self._file.open(start, min(self._end, self._file.size)) as stream:
            stream.read(self.position - start)
            data = b""
            while self.position < self._end:
                room = self._end - self.position
                wanted = max(min(BLOCK_SIZE, room + _OVERRUN), 2 * len(data)) - len(data)
                wanted = min(wanted, MAX_ROW_SIZE + 1 - len(data))
                more = stream.read(wanted)
                data += more
                toggles = self._dialect.toggles(data)
                cut = next_boundary(data, toggles, room) if room <= len(data) else None
                at_end = len(more) < wanted
                if cut is None:
                    cut = len(data) if at_end and len(toggles) % 2 == 0 else 0
                    cut = cut or last_boundary(data, toggles)
                if not cut:
                    if not data:
                        return
                    self._check_unended(len(data), at_end)
                    continue
                if cut > room and LINE_END.search(data, room - 1, cut - 1):
                    self.ended_in_quotes = True
                offset, self.position = self.position, self.position + cut
                block, data = data[:cut], data[cut:]
                yield offset, block

    def _check_unended(self, size: int, at_end: bool) -> None:
        if at_end:
            raise UnendedRow(self.position, "a quote that opens in this row is never closed")
        if size > MAX_ROW_SIZE:
            limit = f"the limit of {MAX_ROW_SIZE:,} bytes"
            raise UnendedRow(self.position, f"a row is longer than {limit}, or a quote stays open")
