"""One line of Jaql's delimited text, in both directions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import repeat
from typing import TypeAlias

from jaqldask.errors import JaqlError
from jaqldask.values.conversion import atom_converter, converter
from jaqldask.values.schema import (
    NONNULL,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    without_null,
)
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Array, Record, Schema, Value

Cells: TypeAlias = list[str | None]

_SHORT_ESCAPES = dict(zip("'\\bfnrt", "'\\\b\f\n\r\t", strict=True))
_ESCAPES = r"\\['\\bfnrt]|(?:\\u[0-9a-fA-F]{4})+"
_WRITTEN_ESCAPES = {
    **{code: f"\\u{code:04x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **{ord(character): f"\\{letter}" for letter, character in _SHORT_ESCAPES.items()},
}
# Columns of plain numbers, one a line, which Python's own `int` and `float` read as Jaql does.
_PLAIN_COLUMNS: dict[Schema, tuple[re.Pattern[str], Callable[[str], Value]]] = {
    AtomSchema(int): (re.compile(r"(?:-?[0-9]{1,18}+\n)*+"), int),
    AtomSchema(float): (re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?+\n)*+"), float),
}


def _flag(options: Record, name: str) -> bool:
    value = options.get(name, True)
    if type(value) is not bool:
        raise JaqlError(f"the option {name} must be true or false, not {describe(value)}")
    return value


def _unescaped(found: re.Match[str]) -> str:
    letter = found[0][1]
    if letter == "u":
        return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    return _SHORT_ESCAPES.get(letter, '"')


class Dialect:
    """The options of `del`, checked."""

    def __init__(self, options: Record) -> None:
        for retired in options.keys() & {"convert", "fields"}:
            raise JaqlError(f"the option {retired} is retired", hint="give a schema instead")
        self.quoted, self.ddquote, self.escape = (
            _flag(options, name) for name in ("quoted", "ddquote", "escape")
        )
        delimiter = options.get("delimiter", ",")
        if type(delimiter) is not str or len(delimiter) != 1 or not delimiter.isascii():
            raise JaqlError(
                f"the delimiter must be one ASCII character, not {describe(delimiter)}",
                hint="csv() takes longer ones",
            )
        if delimiter in "\r\n" or (self.quoted and delimiter == '"'):
            raise JaqlError(f"the delimiter cannot be {dumps(delimiter)}")
        self.delimiter = delimiter
        self.schema: Schema | None = options.get("schema")
        shape = without_null(self.schema) if isinstance(self.schema, Schema) else self.schema
        if not isinstance(shape, RecordSchema | ArraySchema | None):
            raise JaqlError(
                f"the schema of del must be of a record or an array, not {describe(self.schema)}",
                hint="such as schema {name: string, age: long}",
            )
        self.shape = shape
        self.names = list(shape.by_name) if isinstance(shape, RecordSchema) else None

        quote = '""' if self.ddquote else '\\"'
        self._written = {**(_WRITTEN_ESCAPES if self.escape else {}), ord('"'): quote}
        self._special = re.compile(f"[{re.escape(''.join(map(chr, self._written)))}]")
        self._escaped = re.compile(re.escape(quote) + f"|{_ESCAPES}" * self.escape)
        if self.ddquote:
            inside = '[^"]++|""'
        else:
            inside = r'[^"\\]++|\\["\\]?+' if self.escape else r'[^"\\]++|\\"?+'
        mark = re.escape(delimiter)
        # The last choice swallows the rest of a faulty line, so that matching stays linear.
        self._field = re.compile(rf'("(?:{inside})*+"|(?!")[^{mark}]*+){mark}|.+', re.DOTALL)

    def cells(self, line: str) -> Cells:
        if not self.quoted or '"' not in line:
            return [cell or None for cell in line.split(self.delimiter)]
        fields = self._field.findall(line + self.delimiter)
        if len("".join(fields)) + len(fields) != len(line) + 1:
            raise JaqlError(
                f"the quote that opens field {len(fields)} does not close at the field's end",
                hint="csv() reads line breaks inside quotes; {quoted: false} makes quotes ordinary",
            )
        if "\\" in line or '""' in line:
            unescape = self._escaped.sub
            return [
                unescape(_unescaped, field[1:-1]) if field[:1] == '"' else field or None
                for field in fields
            ]
        return [(field[1:-1] if field[0] == '"' else field) if field else None for field in fields]

    def all_cells(self, lines: Sequence[str]) -> list[Cells]:
        """`cells` of each line."""
        if self.quoted and '"' in "".join(lines):
            return list(map(self.cells, lines))
        rows: Array = list(map(str.split, lines, repeat(self.delimiter)))
        if all(map(all, rows)):
            return rows
        return [row if all(row) else [cell or None for cell in row] for row in rows]

    def line(self, value: Value) -> str:
        if type(value) is dict:
            if self.names is None:
                raise JaqlError(
                    f"del needs a record schema to write {describe(value)}",
                    hint="{schema: schema {a, b}} chooses the columns; csv() needs no schema",
                )
            return self.delimiter.join(map(self._cell, map(value.get, self.names)))
        return self.delimiter.join(map(self._cell, value if type(value) is list else [value]))

    def _cell(self, value: Value) -> str:
        kind = type(value)
        if kind is not str:
            if value is None:
                return ""
            if kind is Decimal and self.quoted:
                return str(value)
            value = dumps(value)
            if kind is int or kind is float or kind is bool:
                return str(value)
        if not self.quoted:
            return str(value)
        return f'"{value.translate(self._written) if self._special.search(value) else value}"'


class RowReader:
    """Lines to elements. `width` is the number of fields that every line must have, if known."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.width: int | None = None
        self._types: Sequence[Schema] = ()
        if (shape := dialect.shape) is not None:
            converter(shape)  # Refuses a schema that text cannot be converted to.
            if isinstance(shape, ArraySchema):
                self._types = shape.head
            else:
                self._types = [field.schema for field in shape.fields]
            self.width = len(self._types)
        self._converters = list(map(atom_converter, self._types))

    def read(self, lines: Sequence[str]) -> Array:
        rows = self.dialect.all_cells(lines)
        for width in set(map(len, rows)) - {self.width} if self.width is not None else ():
            source = "the first row" if self.dialect.shape is None else "the schema"
            raise JaqlError(
                f"the row has {width} field{'s' * (width > 1)}, but {source} has {self.width}"
            )
        if self.dialect.shape is None or not rows:
            return rows
        columns = map(self._column, range(len(self._types)), zip(*rows, strict=True))
        typed = zip(*columns, strict=True)
        if (names := self.dialect.names) is None:
            return list(map(list, typed))
        return list(map(dict, map(zip, repeat(names), typed)))

    def _column(self, position: int, cells: Sequence[Value]) -> Sequence[Value]:
        schema = without_null(self._types[position])
        if None not in cells:
            if schema in (NONNULL, AtomSchema(str)):
                return cells
            if schema in _PLAIN_COLUMNS:
                pattern, parse = _PLAIN_COLUMNS[schema]
                text = "\n".join(cells) + "\n"
                if pattern.fullmatch(text) and text.count("\n") == len(cells):
                    return list(map(parse, cells))
        return list(map(self._converters[position], cells))
