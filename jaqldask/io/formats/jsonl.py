"""One JSON value a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from typing import Any, BinaryIO

import msgspec

from jaqldask.io.formats.base import (
    Batch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    byte_ranges,
    line_chunks,
)
from jaqldask.io.formats.utf8 import is_utf8
from jaqldask.io.structs import ANY, Shape, record_shape, shape_for
from jaqldask.values.json_lines import decode_line, encode_lines
from jaqldask.values.types import Array, Record
from jaqldask.values.use import Use

_MISSES = (ValueError, RecursionError)  # msgspec's errors and UnicodeDecodeError are ValueErrors.
# A miss costs about as much as eight lines save, so a decoder that misses more often is dropped.
_LINES_TO_PAY_FOR_A_MISS = 8
_FREE_MISSES = 16


class _Decoder:
    def __init__(self, shape: Shape, keeps_lines: bool) -> None:
        self.shape = None if shape is ANY else shape
        self.keeps_lines = keeps_lines and self.shape is not None
        self.decode: Callable[[bytes], Any] = msgspec.json.Decoder(shape.annotation).decode


def _decoders(use: Use) -> list[_Decoder]:
    """From the quickest, which assumes most, to the general one."""
    # When the whole record is needed too, it is decoded from its line for the rows that get there.
    in_two_steps = use.whole and bool(use.fields)
    make = record_shape if in_two_steps else shape_for
    shapes = [make(use, True), make(use, False)]
    return [*(_Decoder(s, in_two_steps) for s in shapes if s is not ANY), _Decoder(ANY, False)]


class JsonLines(FileFormat):
    extension = ".jsonl"
    takes_json = True

    def __init__(self, options: Record) -> None:
        self._last: tuple[Use | None, list[_Decoder]] = (None, [])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ({},)

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        use, decoders = self._last
        if use != request.use:
            decoders = _decoders(request.use)
            self._last = (request.use, decoders)
        reader = _Reader(decoders, rejects)
        for offset, chunk in line_chunks(split):
            yield from reader.batches(offset, chunk)

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        out.writelines(map(encode_lines, batches))


class _Reader:
    def __init__(self, decoders: list[_Decoder], rejects: Rejects) -> None:
        self.decoders = decoders
        self.rejects = rejects
        self.credit = _FREE_MISSES * _LINES_TO_PAY_FOR_A_MISS

    def batches(self, offset: int, chunk: bytes) -> Iterator[Batch]:
        """Runs of lines that the decoder takes; between them, each line that it does not."""
        checked = is_utf8(chunk)  # Fields that are skipped are not checked for it.
        # Not decode_lines: it takes two values on a line, and one value over two lines.
        lines = BytesIO(chunk)
        done = 0
        while (start := lines.tell()) < len(chunk):
            decoder = self.decoders[0 if checked else -1]
            rows: Array = []
            missed = False
            try:
                rows.extend(map(decoder.decode, lines))
            except _MISSES:
                missed = True
            end = chunk.rfind(b"\n", 0, lines.tell() - 1) + 1 if missed else len(chunk)
            if rows:
                kept = None
                if decoder.keeps_lines:
                    kept = list(islice(BytesIO(chunk[start:end]), len(rows)))
                yield Batch(rows, partial(self._origin, offset, done), decoder.shape, kept)
            done += len(rows)
            self.credit = min(self.credit + len(rows), 4096)
            if missed:
                yield from self._odd_line(offset, done, chunk[end : lines.tell()])
                done += 1

    def _odd_line(self, offset: int, number: int, line: bytes) -> Iterator[Batch]:
        if not line.strip(b" \t\r\n"):
            return
        try:
            value = decode_line(line.rstrip(b"\r\n"))
        except ValueError as error:
            whole_file = (offset, number) == (0, 0) and line.lstrip()[:1] in (b"[", b"{")
            hint = "file() reads a JSON array, or values that span lines" if whole_file else None
            self.rejects.reject((offset, number), f"malformed JSON: {error}", line, hint)
            return
        self.credit -= _LINES_TO_PAY_FOR_A_MISS
        if self.credit < 0 and len(self.decoders) > 1:
            self.decoders = self.decoders[1:]
            self.credit = _FREE_MISSES * _LINES_TO_PAY_FOR_A_MISS
        yield Batch([value], partial(self._origin, offset, number))

    def _origin(self, offset: int, first: int, position: int) -> str:
        return self.rejects.origin((offset, first + position))
