"""Cutting a split into chunks of whole lines, and finding a line's number afterwards."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from sys import maxsize
from typing import BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.files import FileSplit, InputFile
from jaqldask.io.stores.base import changed
from jaqldask.io.streams import CHUNK_SIZE

MAX_RECORD_SIZE = 1 << 30
_OVERRUN = 4096  # Read past a split's end, in the hope of finishing its last line.


def line_chunks(split: FileSplit, *, lone_cr: bool = False) -> Iterator[tuple[int, bytes]]:
    """The lines whose first byte is in the split, as (byte offset, chunk of about 256 KiB).

    A chunk is never empty, and ends with a line end unless the file does not. It is UTF-8, not
    validated, without a BOM. Lines end at LF, and with `lone_cr` also at a CR that no LF follows.
    """
    file, start = split.file, split.start
    size = file.size if file.splittable else None
    end = maxsize if size is None else split.end
    # The byte before the split tells whether a line starts with the split's first byte.
    offset = position = max(start - 1, 0)
    seeking = start > 0
    pending: list[bytes | memoryview] = []
    with file.open(position, end) as stream:
        while True:
            wanted = end - position + _OVERRUN if position < end else position - offset + _OVERRUN
            block = _read(stream, min(wanted, CHUNK_SIZE), lone_cr)
            base, position = position, position + len(block)
            if not block and size is not None and position != size:
                raise changed(file.url)
            first = 0
            if seeking:
                first = _after_first_end(block, 0, lone_cr)
                offset = base + first if first else position
                if offset >= end or not block:
                    return
                if not first:
                    continue
                seeking = False
            elif base == 0 and block.startswith(BOM_UTF8):
                offset = first = len(BOM_UTF8)
            last = position >= end and _after_first_end(block, max(end - 1 - base, first), lone_cr)
            if not last and (not block or position == size):
                cut, last = len(block), True
            else:
                cut = last or _after_last_end(block, first, lone_cr)
            if (base + cut if cut else position) - offset > MAX_RECORD_SIZE:
                raise _too_long(file, offset, lone_cr)
            if cut or last:
                if pending:
                    chunk = b"".join([*pending, memoryview(block)[first:cut]])
                else:
                    chunk = block[first:cut]
                pending = []
                if chunk:
                    yield offset, chunk
                if last:
                    return
                offset, first = base + cut, cut
            if first < len(block):
                pending.append(memoryview(block)[first:])


def _read(stream: BinaryIO, count: int, lone_cr: bool) -> bytes:
    """About `count` bytes, never parting a CR from its LF where that matters."""
    block = stream.read(count)
    if lone_cr and block.endswith(b"\r") and stream.peek(1).startswith(b"\n"):  # type: ignore[attr-defined]  # Every opened file is buffered.
        return block + stream.read(1)
    return block


def _after_first_end(block: bytes, start: int, lone_cr: bool) -> int:
    """The position after the first line end from `start` on, or 0."""
    after = block.find(b"\n", start) + 1
    if lone_cr:
        return block.find(b"\r", start, max(after - 2, 0) if after else None) + 1 or after
    return after


def _after_last_end(block: bytes, start: int, lone_cr: bool) -> int:
    after = block.rfind(b"\n", start) + 1
    return block.rfind(b"\r", max(after, start)) + 1 or after if lone_cr else after


def _too_long(file: InputFile, offset: int, lone_cr: bool) -> JaqlError:
    return JaqlError(
        f"a line is longer than the limit of {MAX_RECORD_SIZE:,} bytes",
        origin=f"{file.url}, line {line_numbers(file, [offset], lone_cr)[offset]}",
        hint="file() reads a large JSON array an element at a time",
    )


def line_numbers(file: InputFile, offsets: Iterable[int], lone_cr: bool) -> dict[int, int]:
    """The line, counted from 1, that holds each byte offset. It reads the file once."""
    wanted = sorted(set(offsets))
    numbers = dict.fromkeys(wanted, 1)
    if not any(wanted):
        return numbers
    line, position = 1, 0
    with file.open(0, wanted[-1]) as stream:
        for offset in wanted:
            while position < offset and (
                block := _read(stream, min(offset - position, CHUNK_SIZE), lone_cr)
            ):
                position += len(block)
                line += block.count(b"\n")
                if lone_cr:
                    line += block.count(b"\r") - block.count(b"\r\n")
            numbers[offset] = line
    return numbers
