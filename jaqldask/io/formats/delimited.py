"""Jaql's delimited text: one row a line, with no header."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.formats.base import (
    Batch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    byte_ranges,
    line_chunks,
    whole_file,
)
from jaqldask.io.formats.del_text import Dialect, RowReader
from jaqldask.io.formats.utf8 import decoded, encoded
from jaqldask.values.types import Array, Record


class Delimited(FileFormat):
    extension = ".del"
    lone_cr = True

    def __init__(self, options: Record) -> None:
        self._dialect = Dialect(options)

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        RowReader(self._dialect)  # A schema that cannot be read is refused whatever the data.
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        reader = RowReader(self._dialect)
        for offset, chunk in line_chunks(split, lone_cr=True):
            if reader.width is None:
                chunks = line_chunks(whole_file(split.file)[0], lone_cr=True)
                reader.width = self._first_width(chunks if split.start else [(offset, chunk)])
            yield from _batches(reader, chunk.splitlines(), offset, 0, rejects)

    def _first_width(self, chunks: Iterable[tuple[int, bytes]]) -> int | None:
        """How many fields the first line has that is not malformed in itself."""
        for _, chunk in chunks:
            for line in chunk.splitlines():
                try:
                    return len(self._dialect.cells(decoded(line)))
                except JaqlError:
                    continue
        return None

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        for batch in filter(None, batches):
            out.write(encoded("\n".join(map(self._dialect.line, batch)) + "\n"))


def _batches(
    reader: RowReader, lines: list[bytes], offset: int, first: int, rejects: Rejects
) -> Iterator[Batch]:
    """All the lines at once, or else each half, down to the bad ones."""
    try:
        rows = reader.read(decoded(b"\n".join(lines)).split("\n"))
    except JaqlError as error:
        fault = error
    else:
        yield Batch(rows, partial(_origin, rejects, offset, first))
        return
    if half := len(lines) // 2:
        yield from _batches(reader, lines[:half], offset, first, rejects)
        yield from _batches(reader, lines[half:], offset, first + half, rejects)
    else:
        rejects.reject((offset, first), fault.message, lines[0], fault.hint)


def _origin(rejects: Rejects, offset: int, first: int, position: int) -> str:
    return rejects.origin((offset, first + position))
