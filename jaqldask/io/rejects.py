"""Bad records: failing at the first, or skipping, counting and listing them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, TypeAlias

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.base import Tally
from jaqldask.io.files import InputFile
from jaqldask.io.lines import line_numbers
from jaqldask.io.options import choice_option, count_option
from jaqldask.values.types import Record

#: Where a record is. `(offset, n)` is `n` lines after the line that holds that byte of what
#: `InputFile.open` gives, so `(0, 6)` is line 7; a bare offset is `(offset, 0)`. A format that
#: has no lines gives words, such as "record 7".
Position: TypeAlias = int | tuple[int, int] | str

_LONGEST_TEXT = 1 << 20


class Skipped(NamedTuple):
    file: InputFile
    position: Position
    cause: str
    text: str


class ErrorPolicy(msgspec.Struct, frozen=True):
    """The options `onError`, `maxErrors` and `rejects`."""

    skips: bool = False
    most: int | None = None
    lists: bool = False
    lone_cr: bool = False

    @classmethod
    def of(cls, options: Record, lone_cr: bool = False) -> ErrorPolicy:
        skips = choice_option(options, "onError", ("fail", "skip"), "fail") == "skip"
        most = count_option(options, "maxErrors", None)
        return cls(skips, most, skips and options.get("rejects") is not None, lone_cr)

    def check(self, count: int, example: Skipped) -> None:
        if self.most is not None and count > self.most:
            raise JaqlError(
                f"more bad records than maxErrors ({self.most}) allows, such as: {example.cause}",
                origin=Rejects(example.file, self).origin(example.position),
            )

    def listing(self, skipped: Iterable[Skipped]) -> Iterator[list[Record]]:
        """The entries of the `rejects` file, from one pass over each input file."""
        for url, group in groupby(skipped, lambda each: each.file.url):
            records = list(group)
            lines = _lines(records[0].file, [each.position for each in records], self.lone_cr)
            yield [
                {
                    "file": url,
                    "line": line,
                    "cause": cause if line else f"{position}: {cause}",
                    "text": text,
                }
                for (_, position, cause, text), line in zip(records, lines, strict=True)
            ]


def _lines(file: InputFile, positions: list[Position], lone_cr: bool) -> list[int | None]:
    pairs = [None if isinstance(p, str) else (p, 0) if isinstance(p, int) else p for p in positions]
    numbers = line_numbers(file, (pair[0] for pair in pairs if pair), lone_cr)
    return [numbers[pair[0]] + pair[1] if pair else None for pair in pairs]


class Rejects:
    """What a format tells about the bad records of one file."""

    def __init__(
        self, file: InputFile, policy: ErrorPolicy | None = None, tally: Tally | None = None
    ) -> None:
        self._file = file
        self._policy = policy or ErrorPolicy()
        self._tally = Tally() if tally is None else tally

    @property
    def skips(self) -> bool:
        """Whether `reject` returns. If not, yield the rows before the bad record first."""
        return self._policy.skips

    def origin(self, position: Position) -> str:
        """Such as "a.jsonl, line 7". It reads the file up to there, so call it only for errors."""
        [line] = _lines(self._file, [position], self._policy.lone_cr)
        return f"{self._file.url}, {f'line {line}' if line else position}"

    def reject(
        self, position: Position, cause: str, text: str | bytes = "", hint: str | None = None
    ) -> None:
        """Raise an error for this record, or count it as skipped."""
        if not self.skips:
            raise JaqlError(
                cause,
                origin=self.origin(position),
                hint=hint or "the option onError: 'skip' leaves out bad records",
            )
        text = text[:_LONGEST_TEXT]
        if not isinstance(text, str):
            text = text.decode("utf-8", "backslashreplace")
        skipped = Skipped(self._file, position, cause, text.rstrip("\r\n"))
        self._tally.skipped += 1
        if self._policy.lists or not self._tally.rejects:
            self._tally.rejects.append(skipped)
        self._policy.check(self._tally.skipped, skipped)
