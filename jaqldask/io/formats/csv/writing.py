"""Records to rows of cells."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, count, repeat
from math import isfinite
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.formats.csv.dialect import NULL_ROW, SEP_LINE
from jaqldask.io.formats.csv.settings import Settings
from jaqldask.io.formats.utf8 import encoded
from jaqldask.io.profile import require_records
from jaqldask.values.text import format_long, text_of
from jaqldask.values.types import Array, Value

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
# Text that looks escaped already gets one more apostrophe, so that reading can remove exactly one.
_FORMULA = r"'*[-=+@\t\r]"
ESCAPED = re.compile(f"^'({_FORMULA})")
_needs_escape = re.compile(_FORMULA).match


def unescape_formula(cell: str) -> str:
    return cell[1:] if ESCAPED.match(cell) else cell


def distinct_names(titles: list[str]) -> tuple[str, ...]:
    wanted = [title or f"column{number}" for number, title in enumerate(titles, 1)]
    taken, names = set(wanted), []
    suffixes: dict[str, Iterator[int]] = {}
    for name in wanted:
        if name in suffixes:
            numbered = (f"{name}_{number}" for number in suffixes[name])
            names.append(next(other for other in numbered if other not in taken))
            taken.add(names[-1])
        else:
            suffixes[name] = count(2)
            names.append(name)
    return tuple(names)


def field_names(batches: Iterable[Any]) -> list[str]:
    def names(batch: Any) -> Iterable[str]:
        if type(batch) is list:
            return chain.from_iterable(require_records(batch, "a CSV file"))
        return list(batch.column_names)

    return list(dict.fromkeys(chain.from_iterable(map(names, batches))))


def _columns(batch: Any, names: Sequence[str]) -> Iterator[Array]:
    """Each field's values in a list of records or in an Arrow table."""
    if type(batch) is list:
        rows = require_records(batch, "a CSV file")
        return (list(map(dict.get, rows, repeat(name))) for name in names)
    from jaqldask.io.arrow import to_values

    present = set(batch.column_names)
    return (to_values(batch[name]) if name in present else [None] * len(batch) for name in names)


class Writer:
    def __init__(self, names: Sequence[str], settings: Settings) -> None:
        self._names, self._settings = names, settings
        self._delimiter = settings.delimiter or ","
        # In a lone column, another usual delimiter would make the name above it look like a title.
        self._special = '"\r\n' + self._delimiter + ",;\t|:" * (len(names) == 1)
        self._needs_quotes = re.compile(
            rf"[{re.escape(self._special)}]|\A(?:[ \t\ufeff]|\Z)"
        ).search
        # Finds, in cells that each follow a NUL, any that `_string` would change.
        self._starts_oddly = re.compile("\0[-=+@'\t \ufeff\0]").search
        self._formats: dict[type, Callable[[Value], str]] = {
            type(None): lambda _: "",
            str: self._string,
            int: lambda number: self._cell(format_long(number)),
            float: lambda number: self._numeral(
                repr(number) if isfinite(number) else text_of(number)
            ),
            Decimal: lambda number: self._numeral(str(number)),
            bytes: lambda data: self._cell(data.hex().upper()),
        }

    def header(self) -> bytes:
        if not self._names or not self._settings.header:
            return b""
        # A gap could make the header look like a title.
        names = distinct_names(list(self._names))
        # Quotes keep a name from looking like a Markdown fence or like several cells.
        cells = [
            quoted(self._escaped(name)) if re.search(r"[,;\t|:`]|\s$", name) else self._string(name)
            for name in names
        ]
        line = encoded(self._delimiter.join(cells) + "\n")
        # Only the first line can name the delimiter.
        return encoded(f"sep={self._delimiter[:4]}\n") + line if SEP_LINE.match(line) else line

    def rows(self, batch: Any) -> bytes:
        columns = list(map(self._column, _columns(batch, self._names)))
        if not len(batch):
            return b""
        if not self._names:
            raise JaqlError("a CSV file cannot hold records that have no fields at all")
        lines = list(map(self._delimiter.join, zip(*columns, strict=True)))
        blank = self._delimiter * (len(self._names) - 1)
        if blank in lines:
            lines = [NULL_ROW.decode() + line if line == blank else line for line in lines]
        return encoded("\n".join(lines) + "\n")

    def _column(self, values: Array) -> list[str]:
        kinds = set(map(type, values))
        texts = None
        if kinds == {str} and not self._starts_oddly("\0" + "\0".join(values) + "\0"):
            texts = values
        elif kinds <= {int, float} and self._settings.decimal != ",":
            texts = _plain_numerals(values)
        if texts is not None:
            match list(filter("".join(texts).__contains__, self._special)):
                case []:
                    return texts
                case [special] if special != '"':
                    return [f'"{text}"' if special in text else text for text in texts]
        return [self._formats.get(type(value), self._other)(value) for value in values]

    def _cell(self, text: str) -> str:
        return quoted(text) if self._needs_quotes(text) else text

    def _escaped(self, text: str) -> str:
        return "'" + text if self._settings.escape_formulas and _needs_escape(text) else text

    def _string(self, text: str) -> str:
        return self._cell(self._escaped(text))

    def _numeral(self, text: str) -> str:
        return self._cell(text.replace(".", self._settings.decimal or "."))

    def _other(self, value: Value) -> str:
        return self._string(text_of(value))


def _plain_numerals(numbers: Array) -> list[str] | None:
    """None if msgspec, which is far quicker than `repr`, might spell one in another way."""
    try:
        text = msgspec.json.encode(numbers).decode()
    except ValueError:
        return None
    return None if "e" in text or "n" in text or "0.0000" in text else text[1:-1].split(",")


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
