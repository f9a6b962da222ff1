"""The syntax of rows: where quotes open and close, and how a row parts into cells.

A quote opens a cell only at the cell's start. CR and LF each end a row, so CRLF ends a row and
then a blank one.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

#: Starts a row of nulls that is a record; bare delimiters are a blank row.
NULL_ROW = b'"" '
#: Excel's way to name the delimiter, above the header.
SEP_LINE = re.compile(rb'"?sep=([^"\r\n]{1,4}?)"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
LINE_END = re.compile(rb"[\r\n]")

_PLAIN_ROW = re.compile(rb'([^"\r\n]*+)(?:[\r\n]|\Z)')
_INSIDE_QUOTES = rb'(?:[^"]++|"")*+'


class Row(NamedTuple):
    start: int
    end: int
    #: None for an empty cell with no quotes.
    cells: list[bytes | None]
    blank: bool


class Dialect:
    """With `spaced`, blanks after a delimiter belong to it."""

    def __init__(self, delimiter: bytes, spaced: bool) -> None:
        self.delimiter = delimiter
        self.spaced = spaced
        self.is_simple = len(delimiter) == 1 and not spaced
        literal = re.escape(delimiter)
        self.between = re.compile(literal + b" *+" * spaced)
        bare = rb"[^%s\r\n]*+" if len(delimiter) == 1 else rb"(?:(?!%s)[^\r\n])*+"
        self._cell = re.compile(
            rb'(?:"(%s)"?)?(%s)(?:(%s)|[\r\n]|\Z)'
            % (_INSIDE_QUOTES, bare % literal, self.between.pattern)
        )
        self._before_cell = b"\r\n" + delimiter * self.is_simple
        self._quoted = re.compile(
            rb'"(?<![^%s]")%s(")?' % (re.escape(self._before_cell), _INSIDE_QUOTES)
        )

    def rows(self, data: bytes) -> Iterator[Row]:
        position = 0
        while position < len(data):
            start, cells = position, []
            if plain := _PLAIN_ROW.match(data, position):
                position = plain.end()
                cells = [cell or None for cell in self.between.split(plain[1])]
                blank = not any(cells) or (len(cells) == 1 and not plain[1].strip(b" \t"))
            else:
                while found := self._cell.match(data, position):
                    quoted, rest, more = found.groups()
                    position = found.end()
                    text = rest or None if quoted is None else quoted.replace(b'""', b'"') + rest
                    cells.append(text)
                    if more is None:
                        break
                blank = False
                if data.startswith(NULL_ROW, start) and cells == [b" ", *[None] * (len(cells) - 1)]:
                    cells[0] = None
            yield Row(start, position, cells, blank)

    def toggles(self, data: bytes) -> Any:
        """Ascending positions; a line end is inside quotes if an odd number of them precede it."""
        if b'"' not in data:
            return ()
        import numpy as np

        if not self.is_simple:
            data = self.between.sub(lambda found: b"\n" * len(found[0]), data)
        octets = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(octets == ord('"'))
        # Counting quotes is right unless one of them stands in the middle of an unquoted cell.
        may_precede = np.zeros(256, bool)
        may_precede[list(self._before_cell + b'"')] = True
        if may_precede[octets[np.maximum(quotes[::2] - 1, 0)]].all():
            return quotes
        return [
            position
            for found in self._quoted.finditer(data)
            for position in ((found.start(), found.start(1)) if found[1] else (found.start(),))
        ]


@cache
def dialect_of(delimiter: bytes, spaced: bool = False) -> Dialect:
    return Dialect(delimiter, spaced)


def next_boundary(data: bytes, toggles: Any, position: int) -> int | None:
    """The first place, from `position` on, that follows a row's end."""
    search_from = max(position - 1, 0)
    while found := LINE_END.search(data, search_from):
        passed = bisect_left(toggles, found.start())
        if passed % 2 == 0:
            return found.end()
        if passed == len(toggles):
            break
        search_from = int(toggles[passed])
    return None


def last_boundary(data: bytes, toggles: Any) -> int:
    """The last place that follows a row's end, or 0."""
    limit = len(data)
    while True:
        end = data.rfind(b"\n", 0, limit)
        end = max(end, data.rfind(b"\r", end + 1, limit))
        passed = bisect_left(toggles, end)
        if passed % 2 == 0:
            return end + 1
        limit = int(toggles[passed - 1])
