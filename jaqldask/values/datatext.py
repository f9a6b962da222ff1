"""Data text: JSON, plus bare names, single quotes, comments, and Jaql's other atoms."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable

from jaqldask.errors import JaqlError
from jaqldask.values.dates import parse_iso
from jaqldask.values.literals import (
    BLANKS,
    NOT_FINITE,
    NUMBER,
    STRING,
    parse_hex,
    parse_number,
    parse_string,
)
from jaqldask.values.text import quote
from jaqldask.values.types import Regex, Span, Value

MAX_NESTING = 500

_TOKEN = re.compile(
    rf"{BLANKS}(?:(?P<string>{STRING})|(?P<word>(?:[+-]|[\w$.])(?:[\w$.]|(?<=[eE])[+-])*+)"
    r"""|(?P<end>\Z|["']|/\*|/\Z)|(?P<mark>[\s\S]))"""
)
_SIGNED_NUMBER = re.compile(rf"[+-]?(?:{NUMBER})")
_NAME = re.compile(r"[\w$]+")
_BLANKS = re.compile(BLANKS)
_ANY_CASE = {"true": True, "false": False, "null": None}
_CONSTRUCTORS: dict[str, tuple[Callable[..., Value], tuple[type, ...]]] = {
    "date": (parse_iso, (str,)),
    "hex": (parse_hex, (str,)),
    "span": (Span, (int, int)),
    "regex": (Regex, (str, str)),
}


class MalformedText(JaqlError):
    #: Where in the text the fault is.
    position = 0


class IncompleteText(MalformedText):
    """The text ends inside a value, so more of it could help."""


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.start = self.end = position
        self.kind = self.token = ""

    def advance(self) -> str:
        found = _TOKEN.match(self.text, self.end)
        assert found and found.lastgroup
        self.kind = found.lastgroup
        self.start, self.end = found.span(self.kind)
        self.token = found[self.kind]
        return self.token

    def unexpected(self, wanted: str) -> MalformedText:
        rest = quote(self.text[self.start : self.start + 20])
        error: MalformedText
        if self.kind == "end" or (self.kind == "word" and self.end == len(self.text)):
            found = f"only {rest} before the text ends" if self.token else "the end of the text"
            error = IncompleteText(f"expected {wanted}, but found {found}")
        else:
            error = MalformedText(f"expected {wanted}, but found {rest}")
        error.position = self.start
        return error

    def expect(self, mark: str) -> None:
        if self.advance() != mark:
            raise self.unexpected(f"'{mark}'")

    def simple_atom(self) -> Value:
        token = self.token
        if self.kind == "string":
            return parse_string(token)
        if _SIGNED_NUMBER.fullmatch(token):
            return parse_number(token)
        if token.lower() in _ANY_CASE:
            return _ANY_CASE[token.lower()]
        if token in NOT_FINITE:
            return NOT_FINITE[token]
        raise self.unexpected("a value")

    def atom(self) -> Value:
        if self.token not in _CONSTRUCTORS:
            return self.simple_atom()
        build, kinds = _CONSTRUCTORS[self.token]
        arguments: list[Value] = []
        for kind in kinds:
            self.expect("," if arguments else "(")
            self.advance()
            arguments.append(self.simple_atom())
            if type(arguments[-1]) is not kind:
                raise self.unexpected("a string" if kind is str else "an integer")
        self.expect(")")
        return build(*arguments)

    def name(self) -> str:
        """A field's name, after which the token is the first of its value."""
        if self.kind != "string" and not _NAME.fullmatch(self.token):
            raise self.unexpected("a field name")
        name = parse_string(self.token) if self.kind == "string" else self.token
        self.expect(":")
        self.advance()
        return name

    def value(self) -> Value:
        """Keeps its own stack, so that the depth does not depend on Python's recursion limit."""
        outermost: list[Value] = []
        stack: list[Value] = [outermost]
        self.advance()
        while True:
            parent = stack[-1]
            name = self.name() if type(parent) is dict else None
            opens = self.token in ("[", "{")
            value = ([] if self.token == "[" else {}) if opens else self.atom()
            if name is None:
                parent.append(value)
            else:
                parent[name] = value
            if opens:
                if len(stack) > MAX_NESTING:
                    raise JaqlError(f"the value is nested more than {MAX_NESTING} levels deep")
                stack.append(value)
            if not self.reach_next(stack, opens):
                return outermost[0]

    def reach_next(self, stack: list[Value], first: bool) -> bool:
        """Close what ends here. Whether the token then starts another element or field."""
        while len(stack) > 1:
            closing = "]" if type(stack[-1]) is list else "}"
            if self.advance() != closing:
                if first:
                    return True
                if self.token != ",":
                    raise self.unexpected(f"',' or '{closing}'")
                self.advance()
                return True
            stack.pop()
            first = False
        return False


def skip_blanks(text: str, start: int = 0) -> int:
    """The position after any white space and whole comments at `start`."""
    found = _BLANKS.match(text, start)
    return found.end() if found else start


def parse_prefix(text: str, start: int = 0) -> tuple[Value, int]:
    """The first value at or after `start`, and the position after it.

    A bare number that reaches the end of the text counts as complete; a reader that has more
    text to come must try again with it.
    """
    reader = _Reader(text, start)
    try:
        return reader.value(), reader.end
    except MalformedText:
        raise
    except JaqlError as cause:
        error = MalformedText(cause.message, hint=cause.hint)
        error.position = reader.start
        raise error from None


def parse_value(text: str) -> Value:
    """The one value that the text holds."""
    if text.count("[") + text.count("{") <= MAX_NESTING:
        # Most data text is plain JSON, which C reads many times faster.
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    value, end = parse_prefix(text)
    if skip_blanks(text, end) < len(text):
        reader = _Reader(text, end)
        reader.advance()
        raise reader.unexpected("nothing after the value")
    return value
