"""Reading splits, in one pass where the first block's types and the splits' line starts hold.

Otherwise a survey finds both. A split cannot tell whether its first line starts inside quotes,
so it is surveyed both ways, and `conclude` follows the true chain from the top of each file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import msgspec
import pyarrow as pa

from jaqldask.errors import JaqlError
from jaqldask.io.arrow import table_of, to_values
from jaqldask.io.base import Batch, ColumnBatch, Request, WrongGuess
from jaqldask.io.files import FileSplit, InputFile
from jaqldask.io.formats.csv.blocks import Blocks, UnendedRow, after_open_quote, end_of, line_start
from jaqldask.io.formats.csv.cells import BadRow, CellParser, Cells
from jaqldask.io.formats.csv.header import read_header
from jaqldask.io.formats.csv.inference import (
    Column,
    Form,
    converted,
    converted_if_plain,
    forms_of,
    type_of_column,
    with_harmless,
)
from jaqldask.io.formats.csv.settings import Settings
from jaqldask.io.rejects import Rejects
from jaqldask.values.relational import records

_GLANCE = 256 << 10
_NEVER = 1 << 63


class Facts(msgspec.Struct, frozen=True):
    forms: dict[str, Form]
    #: By file and split, the first row of each split whose first line starts none. None in a guess.
    starts: dict[tuple[str, int], int] | None


class Stretch(msgspec.Struct, frozen=True):
    """What some rows hold, and where the next one begins."""

    forms: dict[str, Form]
    next: int


class Survey(msgspec.Struct, frozen=True):
    url: str
    start: int
    line_start: int
    #: By each place where the split's first row might begin.
    stretches: dict[int, Stretch]


def _combined(parts: Iterable[dict[str, Form]]) -> dict[str, Form]:
    forms: dict[str, Form] = {}
    for part in parts:
        for name, form in part.items():
            forms[name] = forms.get(name, Form.NONE) | form
    return forms


class Reader:
    """Reads the used columns of one file."""

    def __init__(self, file: InputFile, settings: Settings, request: Request) -> None:
        self._file, self._settings = file, settings
        self._header = read_header(file, settings)
        self._wanted = request.use.columns()
        self._parser = CellParser(self._header, self._wanted, settings)

    def _first_line(self, split: FileSplit) -> int:
        return max(line_start(split), self._header.end)

    def _forms(self, cells: pa.Array) -> Form:
        header = self._header
        return forms_of(
            cells, header.dialect.delimiter, self._settings.decimal, header.decimal_commas
        )

    def _stretch(self, start: int, end: int) -> Stretch:
        blocks = Blocks(self._file, self._header.dialect, start, end)
        forms: dict[str, Form] = {}
        try:
            for offset, block in blocks:
                for piece in self._parser.parse(offset, block):
                    for name, cells in piece.columns.items() if isinstance(piece, Cells) else ():
                        known = forms.get(name, Form.NONE)
                        if Form.TEXT not in known and name not in self._parser.declared:
                            forms[name] = known | self._forms(cells)
        except UnendedRow:  # Reading reports it, if the rows do begin at `start`.
            return Stretch(forms, _NEVER)
        return Stretch(forms, blocks.position)

    def guess(self) -> Facts | None:
        forms = self._stretch(self._header.end, self._header.end + _GLANCE).forms
        try:
            kinds = {name: type_of_column(name, form) for name, form in forms.items()}
        except JaqlError:  # Later cells may settle the ambiguity.
            return None
        if any(kinds[name] is str and Form.TEXT not in form for name, form in forms.items()):
            return None
        return Facts({name: with_harmless(form) for name, form in forms.items()}, None)

    def survey(self, split: FileSplit) -> Survey:
        first, end = self._first_line(split), end_of(split)
        other = end
        if self._header.end < first < end:
            other = after_open_quote(split, self._header.dialect, first)
        # The two readings mostly meet after one row, and then share the rest.
        rest = cache(partial(self._stretch, end=end))
        head = self._stretch(first, other)
        tail = rest(head.next)
        stretches = {first: Stretch(_combined([head.forms, tail.forms]), tail.next)}
        if other < end:
            stretches[other] = rest(other)
        return Survey(self._file.url, split.start, first, stretches)

    def read(
        self, split: FileSplit, facts: Facts, rejects: Rejects
    ) -> Iterator[Batch | ColumnBatch]:
        start = (facts.starts or {}).get((self._file.url, split.start)) or self._first_line(split)
        blocks = Blocks(self._file, self._header.dialect, start, end_of(split))
        try:
            for offset, block in blocks:
                if blocks.ended_in_quotes and facts.starts is None:
                    raise WrongGuess
                for piece in self._parser.parse(offset, block):
                    if isinstance(piece, BadRow):
                        rejects.reject(*piece)
                    else:
                        yield self._batch(piece, facts, partial(_origin, rejects, piece.offset))
        except UnendedRow as row:
            raise JaqlError(
                row.cause,
                origin=rejects.origin(row.offset),
                hint='a quote inside a quoted cell is written twice, as in "say ""hi"""',
            ) from None

    def _batch(
        self, piece: Cells, facts: Facts, origin: Callable[[int], str]
    ) -> Batch | ColumnBatch:
        columns: dict[str, Column] = {}
        for name, cells in piece.columns.items():
            if name in self._parser.declared:
                if self._wanted is None or name in self._wanted:
                    columns[name] = cells
                continue
            forms = facts.forms.get(name, Form.NONE)
            column = self._typed(name, cells, forms, guessed=facts.starts is None)
            if forms or name not in self._header.spare:
                columns[name] = column
        if not any(isinstance(column, list) for column in columns.values()):
            return ColumnBatch(table_of(columns, piece.rows), origin)
        values = [each if isinstance(each, list) else to_values(each) for each in columns.values()]
        return Batch(records(list(columns), values, piece.rows), origin)

    def _typed(self, name: str, cells: pa.Array, forms: Form, guessed: bool) -> Column:
        decimal = self._settings.decimal
        try:
            kind = type_of_column(name, forms)
        except JaqlError as error:
            error.origin = self._file.url
            raise
        if guessed and Form.TEXT not in forms:
            quick = kind is int or not (decimal == "," or self._header.decimal_commas)
            if quick and (numbers := converted_if_plain(cells, kind, forms)) is not None:
                return numbers
            if self._forms(cells) not in forms:
                raise WrongGuess
        return converted(cells, kind, forms, decimal)


def _origin(rejects: Rejects, offset: Callable[[int], int], position: int) -> str:
    return rejects.origin(offset(position))


def conclude(surveys: list[Survey]) -> Facts:
    parts, starts, position = [], {}, 0
    for survey in surveys:
        # A line start that the rows before it have not passed is the start of a row.
        position = max(position if survey.start else 0, survey.line_start)
        if position != survey.line_start:
            starts[survey.url, survey.start] = position
        if stretch := survey.stretches.get(position):
            parts.append(stretch.forms)
            position = stretch.next
    return Facts(_combined(parts), starts)
