"""Columns whose type the option `schema` gives."""

from __future__ import annotations

import re
from decimal import Decimal

import pyarrow as pa

from jaqldask.errors import JaqlError
from jaqldask.io.formats.csv.header import Header
from jaqldask.io.formats.csv.inference import (
    DECIMAL_HINT,
    MINUS_SIGN,
    PADDING,
    Column,
    Form,
    converted,
    forms_of,
    plain_numeral,
)
from jaqldask.io.formats.csv.numerals import plain_numbers
from jaqldask.values.conversion import atom_converter
from jaqldask.values.schema import AtomSchema, without_null
from jaqldask.values.text import describe
from jaqldask.values.types import Schema, Value

_CASTABLE: dict[type, Form] = {
    bool: Form.BOOLEAN,
    int: Form.LONG | Form.NO_DOUBLE,
    float: Form.LONG | Form.POINT | Form.SCIENTIFIC | Form.CODE_OR_POWER | Form.NO_DOUBLE,
}
_NUMERALS = {
    ".": re.compile(r"[-+]?[0-9]{1,3}(?:[, \u00a0\u202f'][0-9]{3})+(?:\.[0-9]+)?"),
    ",": re.compile(r"[-+]?(?:[0-9]+|[0-9]{1,3}(?:[. \u00a0\u202f'][0-9]{3})+)(?:,[0-9]+)?"),
}
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")
_DOUBTFUL = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_NOT_FINITE = {
    "inf": "Infinity",
    "Inf": "Infinity",
    "-inf": "-Infinity",
    "-Inf": "-Infinity",
    "nan": "NaN",
}


class Declared:
    def __init__(self, name: str, schema: Schema, decimal: str | None, header: Header) -> None:
        delimiter = header.dialect.delimiter
        if delimiter == b"," and not header.decimal_commas:
            decimal = decimal or "."
        self._name, self._decimal = name, decimal
        #: The marks that could be decimal or not in a number such as 1,234.
        self._doubtful = "." * (header.decimal_commas and delimiter != b",") + "," * (
            delimiter != b";"
        )
        self._convert = atom_converter(schema)
        self._nullable = schema.matches(None)
        atom = without_null(schema)
        self._kind = atom.kind if isinstance(atom, AtomSchema) else str
        points = decimal == "." or not (decimal or header.decimal_commas)
        self._castable = self._kind in _CASTABLE and (points or self._kind is not float)

    def column(self, cells: pa.Array) -> Column:
        """The values, or the error of some cell that has none."""
        if self._nullable or not cells.null_count:
            if self._kind is str:
                return cells
            if self._castable:
                numbers = None if self._kind is bool else plain_numbers(cells, self._kind)
                if numbers is not None:
                    return numbers
                forms = forms_of(cells, b",", ".")
                if forms in _CASTABLE[self._kind]:
                    return converted(cells, self._kind, forms, ".")
        return list(map(self.value, cells.to_pylist()))

    def value(self, cell: str | None) -> Value:
        if cell == "" and self._kind is not str:
            cell = None
        try:
            return self._convert(cell and self._prepared(cell))
        except JaqlError as error:
            raise JaqlError(f"the column {self._name}: {error.message}", hint=error.hint) from None

    def _prepared(self, cell: str) -> str:
        text = cell.strip(PADDING).replace(MINUS_SIGN, "-")
        if self._kind is bool:
            if text.lower() not in ("true", "false"):
                raise JaqlError(f"cannot convert {describe(cell)} to boolean")
            return text
        if self._kind not in (int, float, Decimal):
            return cell
        text = _NOT_FINITE.get(text, text)
        if self._decimal:
            known = _NUMERALS[self._decimal].fullmatch(text)
            return plain_numeral(text, self._decimal) if known else text
        if (found := _DOUBTFUL.fullmatch(text)) and found[1] in self._doubtful:
            raise JaqlError(f"the mark in {text} may be decimal or not", hint=DECIMAL_HINT)
        return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
