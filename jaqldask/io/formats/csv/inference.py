"""A column's type, from the ways in which its cells are spelt.

Python values are never passed to Arrow's kernels here: converting one imports pandas.
"""

from __future__ import annotations

import re
from decimal import Decimal
from enum import IntFlag, auto
from functools import cache
from math import isfinite
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.errors import JaqlError
from jaqldask.io.formats.csv.numerals import SAFE_LENGTH, plain_numbers
from jaqldask.values.types import Array

#: An Arrow array, or the values themselves where no Arrow type holds them.
Column: TypeAlias = pa.Array | Array


class Form(IntFlag):
    """The spellings that occur in a column."""

    NONE = 0
    LONG = auto()
    POINT = auto()  # 1.5
    COMMA = auto()  # 1,5
    BOOLEAN = auto()
    POINT_OR_THOUSANDS = auto()  # 1.234
    COMMA_OR_THOUSANDS = auto()  # 1,234
    SCIENTIFIC = auto()  # 1.5e3, 1e-05, NaN, -0
    CODE_OR_POWER = auto()  # 12E3
    GROUPED_POINT = auto()  # 1,234.5
    GROUPED_COMMA = auto()  # 1.234,5
    PADDED = auto()
    NO_DOUBLE = auto()  # A number that a double would round.
    TEXT = auto()
    # What stands between the cells of the files that have a COMMA_OR_THOUSANDS.
    AMONG_COMMAS = auto()
    AMONG_OTHERS = auto()  # Neither commas nor semicolons.


_SURE_POINT = Form.POINT | Form.GROUPED_POINT
_SURE_COMMA = Form.COMMA | Form.GROUPED_COMMA
_COMMAS = _SURE_COMMA | Form.COMMA_OR_THOUSANDS
_GROUPED = Form.GROUPED_POINT | Form.GROUPED_COMMA
_FRACTIONS = _SURE_POINT | _COMMAS | Form.POINT_OR_THOUSANDS | Form.SCIENTIFIC
_POWERS = Form.SCIENTIFIC | Form.CODE_OR_POWER
_PLAIN_DOUBLES = Form.LONG | Form.POINT | Form.POINT_OR_THOUSANDS
_NARROWER = {Form.POINT: Form.POINT_OR_THOUSANDS, Form.COMMA: Form.COMMA_OR_THOUSANDS}

_WHOLE = "(?:0|[1-9][0-9]*)"
_LEAD = "-?[1-9][0-9]{0,2}"
_BLANK = "[ \u00a0\u202f']"
_DOUBTFUL = re.compile(rf"{_LEAD}[.,][0-9]{{3}}")
_NOT_IN_NUMBER = re.compile(f"[.,]|{_BLANK}")
_MOST_DIGITS = 4000


@cache
def _patterns(delimiter: bytes, decimal: str | None) -> dict[Form, str]:
    """In the order in which they are tried. A later one may match an earlier one's cells too."""
    point = decimal != ","
    comma = decimal == "," or (decimal is None and delimiter != b",")
    marks = "." * point + "," * comma
    fraction = "?" * bool(decimal)
    patterns = {
        Form.LONG: "0|-?[1-9][0-9]*",
        Form.POINT_OR_THOUSANDS: point and comma and rf"{_LEAD}\.[0-9]{{3}}",
        Form.POINT: point and rf"-?{_WHOLE}?\.[0-9]+",
        Form.COMMA_OR_THOUSANDS: not decimal and rf"{_LEAD},[0-9]{{3}}",
        Form.COMMA: comma and rf"-?{_WHOLE},[0-9]+",
        Form.BOOLEAN: "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]",
        Form.SCIENTIFIC: rf"-?{_WHOLE}(?:[{marks}][0-9]+[eE][-+]?|[eE][-+])[0-9]{{1,3}}"
        "|NaN|-?Infinity|-0",
        Form.CODE_OR_POWER: rf"-?{_WHOLE}[eE][0-9]{{1,3}}",
        Form.GROUPED_POINT: point
        and rf"{_LEAD}(?:(?:,|{_BLANK})[0-9]{{3}})+(?:\.[0-9]+){fraction}",
        Form.GROUPED_COMMA: comma
        and rf"{_LEAD}(?:(?:\.|{_BLANK})[0-9]{{3}})+(?:,[0-9]+){fraction}",
    }
    return {form: f"^(?:{pattern})$" for form, pattern in patterns.items() if pattern}


def forms_of(cells: pa.Array, delimiter: bytes, decimal: str | None) -> Form:
    """The forms of these cells, or just TEXT if one of them is."""
    cells = cells.drop_null() if cells.null_count else cells
    patterns = _patterns(delimiter, decimal)
    forms, rest = _matched(cells, patterns)
    if len(rest):
        padded, rest = _matched(pc.ascii_trim(rest, " "), patterns)
        if len(rest):
            return Form.TEXT
        forms |= padded | Form.PADDED
    if Form.COMMA_OR_THOUSANDS in forms and delimiter != b";":
        forms |= Form.AMONG_COMMAS if delimiter == b"," else Form.AMONG_OTHERS
    longest = pc.max(pc.binary_length(cells)).as_py() or 0
    if longest > _MOST_DIGITS:
        return Form.TEXT
    may_round = (longest > SAFE_LENGTH or forms & _POWERS) and Form.BOOLEAN not in forms
    if may_round and not _doubles_hold(_plain(cells, forms, decimal or ".")):
        forms |= Form.NO_DOUBLE
    return forms


def _matched(cells: pa.Array, patterns: dict[Form, str]) -> tuple[Form, pa.Array]:
    """The forms that occur, and the cells that are left from the first one that has none."""
    forms = Form.NONE
    while len(cells):
        # The first cell tells which pattern is worth a pass over the others.
        first = cells[0].as_py()
        form = next((f for f, pattern in patterns.items() if re.fullmatch(pattern, first)), None)
        if form is None:
            break
        forms |= form
        matches = pc.match_substring_regex(cells, patterns[form])
        within = _NARROWER.get(form, Form.NONE)
        if within in patterns and pc.any(pc.match_substring_regex(cells, patterns[within])).as_py():
            forms |= within
        cells = cells.filter(pc.invert(matches))
    return forms, cells


def _doubles_hold(numerals: pa.Array) -> bool:
    """Whether each numeral is what its double gives when printed to as many digits."""
    numerals = numerals.filter(pc.match_substring_regex(numerals, "^.{16}|[eE][-+]?[0-9]{3}"))
    shortest = numerals.cast(pa.float64()).cast(pa.string())
    others = numerals.filter(pc.not_equal(numerals, shortest))
    return all(_double_holds(cell.as_py()) for cell in others)


def _double_holds(numeral: str) -> bool:
    number, exact = float(numeral), Decimal(numeral)
    if not isfinite(number):
        return False
    digits = len(exact.as_tuple().digits)
    return exact in (Decimal(repr(number)), Decimal(f"{number:.{digits - 1}e}"))


def type_of_column(name: str, forms: Form) -> type:
    numeric = forms & ~(Form.BOOLEAN | Form.PADDED)
    if Form.TEXT in forms or (Form.BOOLEAN in forms and numeric):
        return str
    if not numeric:
        return bool
    if not numeric & ~(Form.LONG | Form.NO_DOUBLE):
        return int
    if Form.NO_DOUBLE in forms or not forms & _FRACTIONS:
        return str
    if Form.AMONG_COMMAS in forms and Form.GROUPED_POINT not in forms:
        return str
    if _doubtful_mark(forms) is None:
        raise JaqlError(
            f"the column {name} is ambiguous: in a number such as 1,234 or 1.234, "
            "the mark may be decimal or may set off thousands",
            hint="name the decimal mark with {decimal: ','} or {decimal: '.'}",
        )
    return float


def _doubtful_mark(forms: Form) -> str | None:
    """The decimal mark for cells such as 1,234 and 1.234; None if the others do not settle it."""
    if Form.COMMA_OR_THOUSANDS in forms:
        if Form.GROUPED_POINT in forms and not forms & _SURE_COMMA:
            return "."
        if forms & _SURE_POINT or (Form.AMONG_OTHERS in forms and not forms & _SURE_COMMA):
            return None
    if Form.POINT_OR_THOUSANDS in forms and forms & _COMMAS:
        return "," if Form.GROUPED_COMMA in forms and not forms & _SURE_POINT else None
    return "," if forms & _COMMAS and Form.POINT_OR_THOUSANDS not in forms else "."


def with_harmless(forms: Form) -> Form:
    """These forms, and others that could join them in any mixture and change no value."""
    kind = type_of_column("", forms)
    if kind is int:
        return forms | Form.NO_DOUBLE
    if kind is not float:
        return forms
    if not forms & _COMMAS:
        return forms | Form.LONG | Form.POINT | Form.POINT_OR_THOUSANDS | _POWERS
    if forms & _SURE_COMMA and not forms & _SURE_POINT:
        return forms | Form.LONG | Form.COMMA | Form.COMMA_OR_THOUSANDS | Form.AMONG_OTHERS
    return forms | Form.LONG


def converted_if_plain(cells: pa.Array, kind: type, forms: Form) -> pa.Array | None:
    """A quick `converted` for the usual numbers, which also proves that they have these forms."""
    if kind is int or (kind is float and not forms & _COMMAS and _PLAIN_DOUBLES in forms):
        return plain_numbers(cells, kind) if Form.LONG in forms else None
    return None


def converted(cells: pa.Array, kind: type, forms: Form, decimal: str | None) -> Column:
    if kind is str:
        return cells
    cells = _plain(cells, forms, decimal or _doubtful_mark(forms) or ".")
    if kind is not int:
        return cells.cast(pa.float64() if kind is float else pa.bool_())
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return [cell and int(cell) for cell in cells.to_pylist()]


def _plain(cells: pa.Array, forms: Form, mark: str) -> pa.Array:
    """The cells as Arrow's casts read them."""
    if Form.PADDED in forms:
        cells = pc.ascii_trim(cells, " ")
    if forms & _GROUPED:
        texts = [cell and plain_numeral(cell, mark) for cell in cells.to_pylist()]
        return pa.array(texts, pa.string())
    return pc.replace_substring(cells, ",", ".") if forms & (_COMMAS | Form.SCIENTIFIC) else cells


def plain_numeral(text: str, mark: str) -> str:
    """A number with a point and no grouping. `mark` is decimal unless the text shows otherwise."""
    last = max(".,", key=text.rfind)
    if text.count(last) == 1 and not _DOUBTFUL.fullmatch(text):
        mark = last
    whole, point, fraction = text.partition(mark)
    return _NOT_IN_NUMBER.sub("", whole) + "." * bool(point) + fraction
