"""Columns whose type the option `schema` gives."""

from __future__ import annotations

import re
from decimal import Decimal

import pyarrow as pa

from jaqldask.errors import JaqlError
from jaqldask.io.formats.csv.dialect import Dialect
from jaqldask.io.formats.csv.inference import Column, Form, converted, forms_of, plain_numeral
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
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


class Declared:
    def __init__(self, name: str, schema: Schema, decimal: str | None, dialect: Dialect) -> None:
        self._name, self._decimal, self._delimiter = name, decimal, dialect.delimiter
        self._convert = atom_converter(schema)
        self._nullable = schema.matches(None)
        atom = without_null(schema)
        self._kind = atom.kind if isinstance(atom, AtomSchema) else str

    def column(self, cells: pa.Array) -> Column:
        """The values, or the error of some cell that has none."""
        if self._nullable or not cells.null_count:
            if self._kind is str:
                return cells
            if self._kind in _CASTABLE and self._decimal != ",":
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
        text = cell.strip(" ")
        if self._kind is bool:
            if text.lower() not in ("true", "false"):
                raise JaqlError(f"cannot convert {describe(cell)} to boolean")
            return text
        if self._kind not in (int, float, Decimal):
            return cell
        if self._decimal:
            known = _NUMERALS[self._decimal].fullmatch(text)
            return plain_numeral(text, self._decimal) if known else text
        if self._delimiter != b"," and _DECIMAL_COMMA.fullmatch(text):
            if self._delimiter != b";" and _THOUSANDS.fullmatch(text):
                hint = "name the decimal mark with {decimal: ','} or {decimal: '.'}"
                raise JaqlError(f"the comma in {text} may be decimal or not", hint=hint)
            return text.replace(",", ".")
        return text
