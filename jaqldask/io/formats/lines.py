"""Text, an element a line."""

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
    option,
)
from jaqldask.values.conversion import Converter, atom_converter
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Array, Record, Schema, Value


class Lines(FileFormat):
    extension = ".txt"
    lone_cr = True

    def __init__(self, options: Record) -> None:
        self._schema: Schema | None = option(options, "schema", Schema, None)  # type: ignore[type-abstract]  # Only compared.

    @classmethod
    def choose(cls, options: Record, writing: bool) -> FileFormat:
        lines = cls({} if writing else options)
        lines._converter()
        return lines

    def _converter(self) -> Converter | None:
        return None if self._schema is None else atom_converter(self._schema)

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        convert = self._converter()
        for offset, chunk in line_chunks(split, lone_cr=True):
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            chunk = chunk.removesuffix(b"\n")
            try:
                rows: Array = chunk.decode().split("\n")
                if "" in rows:
                    rows = [line or None for line in rows]
                rows = list(map(convert, rows)) if convert else rows
            except (UnicodeDecodeError, JaqlError):
                yield from _line_by_line(offset, chunk, convert, rejects)
            else:
                yield Batch(rows, partial(_origin, rejects, offset, 0))

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        for rows in filter(None, batches):
            lines = [row if type(row) is str else _text(row) for row in rows]
            text = "\n".join(lines)
            if text.count("\n") >= len(lines):
                text = "\n".join(line.replace("\n", " ") for line in lines)
            try:
                out.write(text.encode() + b"\n")
            except UnicodeEncodeError:
                raise JaqlError("lines cannot hold a string with a lone surrogate") from None


def _text(value: Value) -> str:
    if type(value) in (list, dict):
        raise JaqlError(
            f"lines cannot hold {describe(value)}", hint="jsonl() writes arrays and records"
        )
    return "" if value is None else text_of(value)


def _origin(rejects: Rejects, offset: int, first: int, position: int) -> str:
    return rejects.origin((offset, first + position))


def _line_by_line(
    offset: int, chunk: bytes, convert: Converter | None, rejects: Rejects
) -> Iterator[Batch]:
    rows: Array = []
    first = 0
    for number, line in enumerate(chunk.split(b"\n")):
        try:
            text = line.decode() or None
            rows.append(convert(text) if convert else text)
            continue
        except UnicodeDecodeError as error:
            cause = f"invalid UTF-8 at byte {error.start + 1}"
            hint: str | None = "the option encoding names another encoding, such as 'cp1252'"
        except JaqlError as error:
            cause, hint = error.message, error.hint
        if rows:
            yield Batch(rows, partial(_origin, rejects, offset, first))
        rejects.reject((offset, number), cause, line, hint)
        rows, first = [], number + 1
    if rows:
        yield Batch(rows, partial(_origin, rejects, offset, first))
