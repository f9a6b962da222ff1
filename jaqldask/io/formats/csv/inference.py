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
from jaqldask.io.formats.csv.numerals import plain_numbers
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
    CODE_OR_POWER = auto()  # 12E3, inf, nan
    GROUPED_LONG = auto()  # 1'234
    CODE_OR_GROUPED = auto()  # 612 345 678
    GROUPED_POINT = auto()  # 1,234.5
    GROUPED_COMMA = auto()  # 1.234,5
    UNTIDY = auto()  # Blanks around it, or a typographic minus sign.
    NO_DOUBLE = auto()  # A number that a double would round.
    TEXT = auto()
    # Where a cell such as 1,234 or 1.234 stood.
    AMONG_COMMAS = auto()
    AMONG_SEMICOLONS = auto()
    AMONG_OTHERS = auto()
    AMONG_DECIMAL_COMMAS = auto()


_SURE_POINT = Form.POINT | Form.GROUPED_POINT
_SURE_COMMA = Form.COMMA | Form.GROUPED_COMMA
_COMMAS = _SURE_COMMA | Form.COMMA_OR_THOUSANDS
_LONGS = Form.LONG | Form.GROUPED_LONG | Form.CODE_OR_GROUPED | Form.NO_DOUBLE
_GROUPED = Form.GROUPED_POINT | Form.GROUPED_COMMA | Form.GROUPED_LONG | Form.CODE_OR_GROUPED
_AMONG = {b",": Form.AMONG_COMMAS, b";": Form.AMONG_SEMICOLONS}
_NOT_AMONG_COMMAS = Form.AMONG_SEMICOLONS | Form.AMONG_OTHERS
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
_SAFE_LENGTH = 15  # A double holds any numeral of this many characters.
PADDING = " \u00a0"
MINUS_SIGN = "\u2212"
DECIMAL_HINT = "name the decimal mark with {decimal: ','} or {decimal: '.'}"


@cache
def _patterns(delimiter: bytes, decimal: str | None) -> dict[Form, str]:
    """In the order in which they are tried. A later one may match an earlier one's cells too."""
    point = decimal != ","
    comma = decimal == "," or (decimal is None and delimiter != b",")
    marks = "." * point + "," * comma
    thousands = "\u00a0\u202f'" + " " * bool(decimal) + "." * (not point)
    patterns = {
        Form.LONG: "0|-?[1-9][0-9]*",
        Form.POINT_OR_THOUSANDS: point and comma and rf"{_LEAD}\.[0-9]{{3}}",
        Form.POINT: point and rf"-?{_WHOLE}?\.[0-9]+",
        Form.COMMA_OR_THOUSANDS: not decimal and rf"{_LEAD},[0-9]{{3}}",
        Form.COMMA: comma and rf"-?{_WHOLE},[0-9]+",
        Form.BOOLEAN: "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]",
        Form.SCIENTIFIC: rf"-?{_WHOLE}(?:[{marks}][0-9]+[eE][-+]?|[eE][-+])[0-9]{{1,3}}"
        "|NaN|-?Infinity|-0",
        Form.CODE_OR_POWER: rf"-?{_WHOLE}[eE][0-9]{{1,3}}|-?[Ii]nf|nan",
        # One comma alone is COMMA_OR_THOUSANDS, unless the decimal mark is known.
        Form.GROUPED_LONG: rf"{_LEAD}(?:[{thousands}][0-9]{{3}})+"
        + rf"|{_LEAD}(?:,[0-9]{{3}}){{{1 if decimal else 2},}}" * (not comma),
        Form.CODE_OR_GROUPED: not decimal and rf"{_LEAD}(?: [0-9]{{3}})+",
        Form.GROUPED_POINT: point and rf"{_LEAD}(?:(?:,|{_BLANK})[0-9]{{3}})+\.[0-9]+",
        Form.GROUPED_COMMA: comma and rf"{_LEAD}(?:(?:\.|{_BLANK})[0-9]{{3}})+,[0-9]+",
    }
    return {form: f"^(?:{pattern})$" for form, pattern in patterns.items() if pattern}


def forms_of(
    cells: pa.Array, delimiter: bytes, decimal: str | None, decimal_commas: bool = False
) -> Form:
    """The forms of these cells, or just TEXT if one of them is."""
    cells = cells.drop_null() if cells.null_count else cells
    patterns = _patterns(delimiter, decimal)
    forms, rest = _matched(cells, patterns)
    if len(rest):
        if not _matched(_tidied(rest[:1]), patterns)[0]:  # Spares a column of text the work.
            return Form.TEXT
        untidy, rest = _matched(_tidied(rest), patterns)
        if len(rest):
            return Form.TEXT
        forms |= untidy | Form.UNTIDY
    if Form.COMMA_OR_THOUSANDS in forms:
        forms |= _AMONG.get(delimiter, Form.AMONG_OTHERS)
    if decimal_commas and forms & (Form.POINT_OR_THOUSANDS | Form.AMONG_COMMAS):
        forms |= Form.AMONG_DECIMAL_COMMAS
    longest = _longest(cells)
    if longest > _MOST_DIGITS:
        return Form.TEXT
    may_round = (longest > _SAFE_LENGTH or forms & _POWERS) and Form.BOOLEAN not in forms
    if may_round and not _doubles_hold(_plain(cells, forms, decimal or ".")):
        forms |= Form.NO_DOUBLE
    return forms


def _longest(cells: pa.Array) -> int:
    return pc.max(pc.binary_length(cells)).as_py() or 0


def _tidied(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_trim(cells, PADDING), MINUS_SIGN, "-")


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
    numeric = forms & ~(Form.BOOLEAN | Form.UNTIDY)
    if Form.TEXT in forms or (Form.BOOLEAN in forms and numeric):
        return str
    if not numeric:
        return bool
    if numeric in _LONGS:
        return int if numeric & (Form.LONG | Form.GROUPED_LONG) else str
    mark = _doubtful_mark(forms)
    if mark and numeric in _LONGS | Form.COMMA_OR_THOUSANDS | Form.AMONG_COMMAS:
        return int
    if Form.NO_DOUBLE in forms or not forms & _FRACTIONS:
        return str
    if mark is None:
        raise JaqlError(
            f"the column {name} is ambiguous: in a number such as 1,234 or 1.234, "
            "the mark may be decimal or may set off thousands",
            hint=DECIMAL_HINT,
        )
    return float


def _doubtful_mark(forms: Form) -> str | None:
    """The decimal mark for cells such as 1,234 and 1.234; None if the others do not settle it."""
    if Form.COMMA_OR_THOUSANDS in forms:
        if Form.GROUPED_POINT in forms and not forms & _SURE_COMMA:
            return "."
        if Form.AMONG_COMMAS in forms:
            return (
                None
                if forms & (_NOT_AMONG_COMMAS | _SURE_COMMA | Form.AMONG_DECIMAL_COMMAS)
                else "."
            )
        if forms & _SURE_POINT or (Form.AMONG_OTHERS in forms and not forms & _SURE_COMMA):
            return None
    if Form.POINT_OR_THOUSANDS not in forms:
        return "," if forms & _COMMAS else "."
    if forms & _COMMAS:
        return "," if Form.GROUPED_COMMA in forms and not forms & _SURE_POINT else None
    return None if forms & Form.AMONG_DECIMAL_COMMAS and not forms & _SURE_POINT else "."


def with_harmless(forms: Form) -> Form:
    """These forms, and others that could join them in any mixture and change no value."""
    kind = type_of_column("", forms)
    if kind is int:
        return forms | Form.LONG | Form.NO_DOUBLE
    if kind is not float:
        return forms
    if not forms & _COMMAS:
        return (
            forms
            | _PLAIN_DOUBLES
            | _POWERS
            | (Form.AMONG_DECIMAL_COMMAS if forms & _SURE_POINT else Form.NONE)
        )
    if forms & _SURE_COMMA and not forms & (_SURE_POINT | Form.POINT_OR_THOUSANDS):
        return forms | Form.LONG | Form.COMMA | Form.COMMA_OR_THOUSANDS | _NOT_AMONG_COMMAS
    return forms | Form.LONG


def converted_if_plain(cells: pa.Array, kind: type, forms: Form) -> pa.Array | None:
    """A quick `converted` for the usual numbers, where they are harmless among these forms."""
    if kind is int:
        return plain_numbers(cells, int)
    if kind is not float or _PLAIN_DOUBLES not in forms or forms & _COMMAS:
        return None
    numbers, longest = plain_numbers(cells, float), _longest(cells)
    if numbers is None or longest > _MOST_DIGITS:
        return None
    return numbers if longest <= _SAFE_LENGTH or _doubles_hold(cells) else None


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
    if Form.UNTIDY in forms:
        cells = _tidied(cells)
    if forms & (_GROUPED | Form.AMONG_COMMAS):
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
