"""The spelling of strings, numbers and binaries, which queries and data text share."""

from __future__ import annotations

import binascii
import decimal
import math
import re
from decimal import Decimal

from jaqldask.errors import JaqlError
from jaqldask.values.numbers import DECIMAL
from jaqldask.values.types import Number

#: Reading an integer takes time in the square of its length.
MAX_DIGITS = 100_000

STRING = r""""(?:[^"\\]++|\\[\s\S])*+"|'(?:[^'\\]++|\\[\s\S])*+'"""
NUMBER = r"0[xX][0-9a-fA-F]+|(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?[dDmM]?"
BLANKS = r"(?:[\s\ufeff]++|//[^\r\n]*+|/\*[\s\S]*?\*/)*+"
#: Numbers in strings. Python's own parsers also take underscores and the digits of other scripts.
LONG_TEXT = r"[+-]?(?:[0-9]+|0[xX][0-9a-fA-F]+)"
DECIMAL_TEXT = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "+Infinity": math.inf, "-Infinity": -math.inf}

_ESCAPE = re.compile(
    r"\r\n?|\\(?:u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|(?P<code>u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})|(?P<letter>[\s\S]))"
)
_LETTERS = dict(zip("'\"\\/bfnrt", "'\"\\/\b\f\n\r\t", strict=True))


class BadEscape(JaqlError):
    #: Where the backslash is, counted from the opening quote.
    offset = 0


def _unescape(found: re.Match[str]) -> str:
    if found["low"]:
        return bytes.fromhex(found["high"] + found["low"]).decode("utf-16-be")
    if found["code"]:
        return chr(int(found["code"][1:], 16))
    letter = found["letter"]
    if letter is None:
        return "\n"
    if letter in _LETTERS:
        return _LETTERS[letter]
    error = BadEscape(
        f"\\{letter} is not an escape that a string can hold",
        hint=f"for a backslash, as in a regular expression or a Windows path, write \\\\{letter}",
    )
    error.offset = found.start()
    raise error


def parse_string(quoted: str) -> str:
    """The value of text that matches `STRING`."""
    return _ESCAPE.sub(_unescape, quoted)[1:-1]


def parse_long(digits: str) -> int:
    """A decimal or `0x` integer, perhaps signed."""
    if len(digits) > MAX_DIGITS:
        raise JaqlError(f"an integer cannot have more than {MAX_DIGITS:,} digits")
    if "x" in digits or "X" in digits:
        return int(digits, 16)
    # Decimal is not bound by Python's limit on digits, which can be set as low as 640.
    return int(digits) if len(digits) < 640 else int(Decimal(digits))


def parse_decfloat(digits: str) -> Decimal:
    try:
        return DECIMAL.create_decimal(digits)
    except decimal.DecimalException:
        raise JaqlError(f"{digits[:60]} is outside the range of a decfloat") from None


def parse_number(text: str) -> Number:
    """The value of text that matches `NUMBER`, perhaps after a sign."""
    if text.lstrip("+-").isdigit() or "x" in text or "X" in text:
        return parse_long(text)
    return parse_decfloat(text[:-1]) if text[-1] in "mM" else float(text.rstrip("dD"))


def parse_hex(digits: str) -> bytes:
    try:
        return binascii.a2b_hex(digits)
    except ValueError:
        raise JaqlError(f"{digits[:60]!r} is not pairs of hexadecimal digits") from None
