"""The top of a file: its delimiter, any title, and the names of its columns."""

from __future__ import annotations

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from itertools import islice
from typing import NamedTuple

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.files import InputFile
from jaqldask.io.formats.csv.dialect import SEP_LINE, Dialect, Row, dialect_of
from jaqldask.io.formats.csv.settings import Settings, is_delimiter
from jaqldask.io.formats.csv.writing import distinct_names, quoted, unescape_formula
from jaqldask.io.formats.utf8 import decoded
from jaqldask.values.text import quote

_DELIMITERS = (b",", b";", b"\t", b"|", b"::")
_SAMPLE_SIZES = (64 << 10, 1 << 20, 16 << 20)
_SAMPLE_ROWS = 24
_MAX_COLUMNS = 100_000
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n|\Z)")
_NUMBER = re.compile(rb" *[-+]?[.,]?[0-9][0-9.,]* *")
_FRACTION = re.compile(rb" *-?(?:0([.,])[0-9]+|[0-9]+([.,])(?:[0-9]{1,2}|[0-9]{4,})) *")
# A name that was quoted to keep its blanks, where a title would have an empty cell.
_QUOTED_BLANKS = re.compile(rb'(?<!")"\s+"(?!")')
_QUOTED = re.compile(rb'"[^"]*"')


class Header(NamedTuple):
    dialect: Dialect
    names: tuple[str, ...]
    #: The names that we made up for the empty cells at the header's end.
    spare: frozenset[str]
    #: Where the rows start.
    end: int
    #: The first rows suggest decimal commas. That settles nothing, but makes 1.234 ambiguous.
    decimal_commas: bool = False


class _Reading(NamedTuple):
    """The sample's rows, if the delimiter is this one."""

    delimiter: bytes
    titles: int
    rows: list[Row]

    @property
    def merit(self) -> tuple[bool, int, float]:
        fits = [len(row.cells) == len(self.rows[0].cells) for row in self.rows[1:]] or [True]
        share = sum(fits) / len(fits)
        return fits[0] and share > 0.5, -self.titles, share


def read_header(file: InputFile, settings: Settings) -> Header:
    """It depends on the file alone, so every split finds the same one."""
    sample = b""
    with file.open(0, _SAMPLE_SIZES[0]) as stream:
        for size in _SAMPLE_SIZES:
            sample += stream.read(size - len(sample))
            try:
                header = _header(sample, len(sample) < size, size == _SAMPLE_SIZES[-1], settings)
            except JaqlError as error:
                error.origin = file.url
                raise
            if header:
                return header
    raise JaqlError(f"no header row ends in the first {len(sample):,} bytes", origin=file.url)


def _header(sample: bytes, whole: bool, last_try: bool, settings: Settings) -> Header | None:
    if sample.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise JaqlError("the file is UTF-16 text, not UTF-8", hint="add {encoding: 'utf-16'}")
    start = len(BOM_UTF8) if sample.startswith(BOM_UTF8) else 0
    if sample.startswith(b"```", start) and settings.skip_lines is None:
        raise JaqlError("the file starts with a Markdown fence", hint="remove both lines of ```")
    delimiter = settings.delimiter
    if settings.skip_lines:
        for skipped in islice(_LINE.finditer(sample, start), min(settings.skip_lines, len(sample))):
            start = skipped.end()
    if (told := SEP_LINE.match(sample, start)) and is_delimiter(decoded(told[1])):
        delimiter, start = delimiter or decoded(told[1]), told.end()
    data = sample[start:]
    choices = [delimiter.encode()] if delimiter else [d for d in _DELIMITERS if d in data]
    readings = [_reading(data, whole, choice, settings) for choice in choices or [b","]]
    reading = _best(data, readings, delimiter)
    if not whole and len(reading.rows) < (1 if last_try else 2):
        return None
    if not reading.rows:
        return Header(dialect_of(reading.delimiter), (), frozenset(), len(sample))
    top = reading.rows[0]
    line = data[top.start : top.end]
    after = _QUOTED.sub(b"", line).split(reading.delimiter)[1:]
    spaced = any(cell[:1] == b" " for cell in after) and all(c[:1] in b" \r\n" for c in after)
    dialect = dialect_of(reading.delimiter, spaced and settings.header)
    cells = next(dialect.rows(line)).cells
    if len(cells) > _MAX_COLUMNS:
        raise JaqlError(f"the header has more than the limit of {_MAX_COLUMNS:,} columns")
    decimal_commas = not settings.decimal and _suggests_decimal_commas(reading)
    if not settings.header:
        given = [field.name for field in settings.schema.fields] if settings.schema else []
        return Header(
            dialect, distinct_names(given or [""] * len(cells)), frozenset(), start, decimal_commas
        )
    if len(dialect.toggles(line)) % 2:
        raise JaqlError("a quote in the header row is never closed")
    titles = [decoded(cell or b"") for cell in cells]
    titles = [title if quoted(title).encode() in line else title.strip(" ") for title in titles]
    names = distinct_names(
        list(map(unescape_formula, titles)) if settings.escape_formulas else titles
    )
    named = max((number for number, title in enumerate(titles, 1) if title), default=len(titles))
    if settings.skip_lines is None:
        _refuse_two_rows(reading.rows)
    _check_declared(names, settings)
    return Header(dialect, names, frozenset(names[named:]), start + top.end, decimal_commas)


def _suggests_decimal_commas(reading: _Reading) -> bool:
    cells = (cell for row in reading.rows for cell in _filled(row))
    marks = {found[1] or found[2] for found in map(_FRACTION.fullmatch, cells) if found}
    return b"," in marks or (reading.delimiter == b";" and not marks)


def _reading(data: bytes, whole: bool, delimiter: bytes, settings: Settings) -> _Reading:
    rows = dialect_of(delimiter).rows(data)
    complete = (row for row in rows if not row.blank and (whole or row.end < len(data)))
    sample = list(islice(complete, _SAMPLE_ROWS))
    titles = _titles(data, sample) if settings.header and settings.skip_lines is None else 0
    return _Reading(delimiter, titles, sample[titles:])


def _best(data: bytes, readings: list[_Reading], told: str | None) -> _Reading:
    if told:
        return readings[0]
    viable = [
        each
        for each in readings
        if each.rows
        and len(each.rows[0].cells) > 1
        and each.delimiter in _QUOTED.sub(b"", data[each.rows[0].start : each.rows[0].end])
    ]
    if not viable:  # There is one column.
        return readings[0]._replace(delimiter=b",")
    merit = max(each.merit for each in viable)
    best = [each for each in viable if each.merit == merit]
    if len(best) > 1:
        choices = [quote(each.delimiter.decode()) for each in best]
        raise JaqlError(
            f"the delimiter is ambiguous: the rows part equally well at {' and '.join(choices)}",
            hint=f"name it, as in {{delimiter: {choices[-1]}}}",
        )
    return best[0]


def _filled(row: Row) -> list[bytes]:
    return [cell for cell in row.cells if cell and cell.strip()]


def _numbers(row: Row) -> int:
    return sum(1 for cell in _filled(row) if _NUMBER.fullmatch(cell))


def _titles(data: bytes, rows: list[Row]) -> int:
    """How many rows stand above the header. Without good evidence, none do."""
    if rows and _QUOTED_BLANKS.search(data, rows[0].start, rows[0].end):
        return 0
    for position, row in enumerate(rows[1:], 1):
        above, below = rows[:position], rows[position + 1 :]
        widest = max(len(_filled(title)) for title in above)
        if len(_filled(row)) <= max(widest, 1):
            continue
        fitting = sum(len(other.cells) == len(row.cells) for other in below)
        if fitting * 2 <= len(below) and below:
            continue
        gap = data[above[-1].end - 1 : row.start] not in (b"\r", b"\n", b"\r\n")
        remarks = all((title.cells[0] or b"").startswith(b"#") for title in above)
        lone = widest == 1 and all(title.cells[0] for title in above)
        wordy = any(b" " in _filled(title)[0].strip() for title in above if _filled(title))
        narrow = all(len(title.cells) < len(row.cells) for title in above)
        if _numbers(row):
            # Years can name columns, but only clear signs tell such a header from data.
            found = lone and (gap or remarks) and wordy and _numbers(row) < len(_filled(row))
        elif gap or remarks:
            found = lone or narrow or any(map(_numbers, below))
        else:
            found = lone and bool(below) and (wordy or any(map(_numbers, below)))
        if found and not any(map(_is_data, above)):
            return position
        if not remarks:
            break
    return 0


def _is_data(row: Row) -> bool:
    return bool(row.cells[0] and _NUMBER.fullmatch(row.cells[0]))


def _refuse_two_rows(rows: list[Row]) -> None:
    if len(rows) < 3:
        return
    first, second, third = rows[:3]
    inner_gap = b"_x" in b"".join(b"x" if cell else b"_" for cell in first.cells).lstrip(b"_")
    all_named = len(_filled(second)) == len(first.cells) and not _numbers(second)
    if inner_gap and all_named and _numbers(third):
        raise JaqlError(
            "the header seems to take two rows: the first has gaps, and the second has only names",
            hint="{skipLines: 1} takes the second row's names, and {skipLines: 0} the first's",
        )


def _check_declared(names: tuple[str, ...], settings: Settings) -> None:
    for field in settings.schema.fields if settings.schema else ():
        if not field.optional and field.name not in names:
            raise JaqlError(
                f"the schema names the column {field.name}, which the header lacks",
                hint=suggest(field.name, names) or "{header: false} reads a file with no header",
            )
