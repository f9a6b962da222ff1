"""Blocks of rows to columns of cells. Arrow parses a clean block, and Python any other."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jaqldask.errors import JaqlError
from jaqldask.io.formats.csv.declared import Declared
from jaqldask.io.formats.csv.dialect import NULL_ROW, Row, next_boundary
from jaqldask.io.formats.csv.header import Header
from jaqldask.io.formats.csv.inference import Column
from jaqldask.io.formats.csv.settings import Settings
from jaqldask.io.formats.csv.writing import ESCAPED, unescape_formula
from jaqldask.io.formats.utf8 import is_utf8, not_utf8
from jaqldask.values.schema import ANY

_SLOW_BLOCK_SIZE = 32 << 10
_STAND_IN = b"\x1f"


class Cells(NamedTuple):
    """Consecutive good rows. Only the columns that the schema declares are no longer text."""

    columns: dict[str, Column]
    rows: int
    #: The byte offset of the row at a position.
    offset: Callable[[int], int]


class BadRow(NamedTuple):
    offset: int
    cause: str
    text: bytes
    hint: str | None


class CellParser:
    """Every row is checked whole, whichever columns are `wanted`."""

    def __init__(self, header: Header, wanted: Collection[str] | None, settings: Settings) -> None:
        self._dialect, self._width = header.dialect, len(header.names)
        self._unescapes = settings.escape_formulas
        self._delimiter = self._dialect.delimiter if self._dialect.is_simple else _STAND_IN
        fields = settings.schema.fields if settings.schema else ()
        self.declared = {
            field.name: Declared(field.name, field.schema, settings.decimal, header)
            for field in fields
            if field.schema != ANY and field.name in header.names
        }
        self._positions = {
            name: position
            for position, name in enumerate(header.names)
            if wanted is None or name in wanted or name in self.declared
        }

    def parse(self, offset: int, block: bytes) -> Iterator[Cells | BadRow]:
        if cells := self._by_arrow(offset, block):
            yield cells
            return
        middle = None
        if len(block) > _SLOW_BLOCK_SIZE:
            middle = next_boundary(block, self._dialect.toggles(block), len(block) // 2)
        if middle and middle < len(block):
            yield from self.parse(offset, block[:middle])
            yield from self.parse(offset + middle, block[middle:])
        else:
            yield from self._by_python(offset, block)

    def _by_arrow(self, offset: int, block: bytes) -> Cells | None:
        data = self._simplified(block)
        if data is None or data.startswith(BOM_UTF8) or not is_utf8(data):
            return None
        if data[-1] not in b"\r\n":
            data += b"\n"  # Or Arrow may take a last empty cell for a quoted one.
        numbers = [str(position) for position in self._positions.values()]
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=list(map(str, range(self._width))),
                ),
                csv.ParseOptions(delimiter=self._delimiter.decode(), newlines_in_values=True),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(numbers, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    # An empty list would mean every column.
                    include_columns=numbers or ["none"],
                    include_missing_columns=True,
                ),
            )
            texts = [_one_array(table[number]) for number in numbers]
            if self._has_odd_rows(data, texts):
                return None
            columns = self._columns(texts, block)
        except (pa.ArrowInvalid, JaqlError):
            return None
        return Cells(columns, table.num_rows, partial(self._offset, offset, block))

    def _simplified(self, block: bytes) -> bytes | None:
        """The block with the one-byte delimiter that Arrow needs."""
        if self._dialect.is_simple:
            return block
        if b'"' in block or _STAND_IN in block:
            return None
        if self._dialect.spaced:
            return self._dialect.between.sub(_STAND_IN, block)
        return block.replace(self._dialect.delimiter, _STAND_IN)

    def _has_odd_rows(self, data: bytes, texts: list[pa.Array]) -> bool:
        """Whether there may be a blank row or a row of nulls, which Arrow reads differently."""
        # Such a row has a null in each column but perhaps the first.
        full = [
            position
            for position, cells in zip(self._positions.values(), texts, strict=True)
            if not cells.null_count
        ]
        if any(full):
            return False
        starts = [NULL_ROW] if b'"' in data else []
        if self._width == 1:
            starts += [b" ", b"\t"]
        elif not full:
            starts.append(self._delimiter * (self._width - 1))
        if not starts:
            return False
        if data.startswith(tuple(starts)):
            return True
        lone_cr = b"\r" in data and data.count(b"\r") != data.count(b"\r\n")
        return any(end + start in data for start in starts for end in (b"\n", b"\r")[: 1 + lone_cr])

    def _offset(self, offset: int, block: bytes, position: int) -> int:
        rows = (row for row in self._dialect.rows(block) if not row.blank)
        return offset + next(islice(rows, position, None)).start

    def _by_python(self, offset: int, block: bytes) -> Iterator[Cells | BadRow]:
        good: list[Row] = []
        for row in self._dialect.rows(block):
            if row.blank:
                continue
            text = block[row.start : row.end]
            try:
                self._check(row, text)
            except JaqlError as error:
                yield from self._gathered(offset, block, good)
                yield BadRow(offset + row.start, error.message, text, error.hint)
                good = []
            else:
                good.append(row)
        yield from self._gathered(offset, block, good)

    def _check(self, row: Row, text: bytes) -> None:
        if not is_utf8(text):
            raise not_utf8()
        if len(row.cells) > self._width:
            raise JaqlError(
                f"the row has {len(row.cells)} cells, but the header has {self._width}",
                hint="put quotes around a cell that holds the delimiter; {skipLines: 1} passes "
                "over a title, and {onError: 'skip'} leaves out bad rows",
            )
        row.cells.extend([None] * (self._width - len(row.cells)))
        for name, declared in self.declared.items():
            cell = row.cells[self._positions[name]]
            value = None if cell is None else cell.decode()
            declared.value(unescape_formula(value) if value and self._unescapes else value)

    def _gathered(self, offset: int, block: bytes, rows: list[Row]) -> Iterator[Cells]:
        if rows:
            texts = [
                pa.array([row.cells[position] for row in rows], pa.string())
                for position in self._positions.values()
            ]
            columns = self._columns(texts, block[rows[0].start : rows[-1].end])
            yield Cells(columns, len(rows), lambda position: offset + rows[position].start)

    def _columns(self, texts: list[pa.Array], block: bytes) -> dict[str, Column]:
        if self._unescapes and b"'" in block:
            texts = list(map(_unescaped, texts))
        return {
            name: self.declared[name].column(cells) if name in self.declared else cells
            for name, cells in zip(self._positions, texts, strict=True)
        }


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _unescaped(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, ESCAPED.pattern, r"\1", max_replacements=1)
