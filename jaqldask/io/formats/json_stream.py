"""The elements of a JSON array, or a run of values, from a sliding window of text."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch
from jaqldask.io.formats.utf8 import not_utf8
from jaqldask.values.datatext import IncompleteText, MalformedText, parse_prefix, skip_blanks
from jaqldask.values.text import quote
from jaqldask.values.types import Array, Value

#: The most characters in one element.
MAX_ELEMENT = 2**30
# A fault this near the window's end may only be a word or an escape that was cut in two.
_LONGEST_TOKEN = 16
_scan = json.JSONDecoder().raw_decode
_decoder = msgspec.json.Decoder()


class _NeedsMore(Exception):
    """The window ends before the next step does."""


class JsonStream:
    """With `as_array` None, text that starts with `[` is one array, and any other is a run."""

    def __init__(self, pieces: Iterable[str], name: str, as_array: bool | None = None) -> None:
        self._pieces = iter(pieces)
        self._name = name
        self._as_array = as_array
        self._text = ""
        self._at = 0
        self._first_line = 1
        self._ended = False
        self._step = self._opening
        self._done = False
        self._plain = True
        self._may_leap = True
        self._rows: Array = []
        #: Where each row starts; for rows that were decoded together, where the first does.
        self._starts: list[int] = []

    def batches(self) -> Iterator[Batch]:
        while not self._done:
            self._slide()
            fault = None
            try:
                while not self._done:
                    self._step()
            except _NeedsMore:
                pass
            except JaqlError as error:
                fault = error
            if self._rows:
                where = partial(_origin, self._name, self._first_line, self._text, self._starts)
                yield Batch(self._rows, where)
            if fault:
                raise fault

    def _slide(self) -> None:
        """Drop what was read, and at least double the rest, so that a long value costs O(n)."""
        self._first_line += self._text.count("\n", 0, self._at)
        kept = [self._text[self._at :]]
        self._text, self._at = "", 0
        if (wanted := len(kept[0])) > MAX_ELEMENT:
            raise self._fault("one value has over 2^30 characters", 0, "is a quote left open?")
        wanted = min(wanted, MAX_ELEMENT - wanted)
        while wanted >= 0 and not self._ended:
            try:
                piece = next(self._pieces, None)
            except UnicodeDecodeError as error:
                line = self._first_line + sum(text.count("\n") for text in kept)
                line += error.object.count(b"\n", 0, error.start)
                raise not_utf8(f"{self._name}, line {line}") from None
            self._ended = piece is None
            kept.append(piece or "")
            wanted -= len(kept[-1])
        self._text = "".join(kept)
        self._rows, self._starts = [], []
        self._plain = self._may_leap = True

    def _fault(self, message: str, position: int, hint: str | None = None) -> JaqlError:
        line = self._first_line + self._text.count("\n", 0, position)
        return JaqlError(message, origin=f"{self._name}, line {line}", hint=hint)

    def _unexpected(self, wanted: str, at: int, hint: str | None = None) -> JaqlError:
        found = quote(self._text[at : at + 20]) if at < len(self._text) else "the end of the text"
        return self._fault(f"expected {wanted}, but found {found}", at, hint)

    def _token(self, at: int) -> tuple[str, int]:
        """The next character that is no blank or comment ('' at the end), and where it is."""
        text = self._text
        at = skip_blanks(text, at)
        if not self._ended and (at >= len(text) - 1 or text.startswith("/*", at)):
            raise _NeedsMore
        return text[at : at + 1], at

    def _opening(self) -> None:
        mark, at = self._token(0)
        if self._as_array and mark != "[":
            raise self._unexpected("an array", at, "{asArray: false} reads a run of values")
        self._as_array = mark == "[" and self._as_array is not False
        if self._as_array:
            mark, at = self._token(at + 1)
        self._at = at
        self._step = self._closing if mark == ("]" if self._as_array else "") else self._element

    def _closing(self) -> None:
        if self._as_array:
            mark, at = self._token(self._at + 1)
            if mark:
                hint = "{asArray: false} reads a run of values, each array as one element"
                raise self._unexpected("nothing after the array", at, hint)
        self._done = True

    def _element(self) -> None:
        """Read the element at `_at` and its separator: both, or if the window is short, neither."""
        value, end = self._value()
        mark, at = self._token(end)
        if mark == ("]" if self._as_array else ""):
            self._step = self._closing
        elif self._as_array:
            if mark != ",":
                raise self._unexpected("',' or ']'", at)
            at = self._token(at + 1)[1]
        self._rows.append(value)
        self._starts.append(self._at)
        self._at = at
        if self._may_leap and self._step == self._element:
            self._may_leap = False
            self._leap(self._text[end:at])

    def _value(self) -> tuple[Value, int]:
        text, at = self._text, self._at
        # Not for numbers: JSON would stop short in `1.5m`.
        if self._plain and text.startswith(("{", "[", '"'), at):
            try:
                return _scan(text, at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if cut and not self._ended:
                    raise _NeedsMore from None
            except (ValueError, RecursionError):
                pass
            self._plain = False
        try:
            return parse_prefix(text, at)
        except MalformedText as error:
            cut = isinstance(error, IncompleteText) or error.position > len(text) - _LONGEST_TOKEN
            if cut and not self._ended:
                raise _NeedsMore from None
            raise self._fault(error.message, error.position, error.hint) from None

    def _leap(self, separator: str) -> None:
        """Decode most of the window in one call, up to what looks like an element's start.

        The look is only a guess, but text cut anywhere else is not valid, and is left alone.
        """
        text, at = self._text, self._at
        if not self._plain or not separator or separator.strip(" \t\r\n,"):
            return
        if text.startswith("{", at):
            opening = text[at : at + 60].partition(":")[0]
        else:
            opening = text[at] if text.startswith(("[", '"'), at) else ""
        cut = text.rfind(separator + opening, at)
        if cut <= at:
            return
        try:
            after = self._token(cut + len(separator))[1]
            if self._as_array:
                rows = _decoder.decode(f"[{text[at:cut]}]")
            else:
                rows = _decoder.decode_lines(text[at:cut])
        except (_NeedsMore, msgspec.MsgspecError, ValueError, RecursionError):
            return
        # In a run, the decoder takes `1-2` for two numbers.
        if after < len(text) and (self._as_array or set(map(type, rows)) <= {dict, list, str}):
            self._rows += rows
            self._starts += [at] * len(rows)
            self._at = after


def _origin(name: str, first_line: int, text: str, starts: list[int], row: int) -> str:
    at = starts[row]
    for _ in range(row - starts.index(at)):
        try:
            end = _scan(text, at)[1]
        except RecursionError:
            break
        at = skip_blanks(text, end)
        at = skip_blanks(text, at + text.startswith(",", at))
    line = first_line + text.count("\n", 0, at)
    return f"{name}, line {line}"
