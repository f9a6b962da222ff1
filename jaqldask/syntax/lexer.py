"""Cuts a script into tokens, a statement at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from jaqldask.errors import JaqlError, Site
from jaqldask.values import literals
from jaqldask.values.dates import parse_iso
from jaqldask.values.types import Value

NAME = r"[A-Za-z_$][A-Za-z0-9_]*+"
RESERVED = frozenset({"and", "or", "not", "null", "true", "false", "fn", "cmp"})

_BLANKS = re.compile(literals.BLANKS)
_TOKEN = re.compile(
    rf"(?P<string>[xXdD]?(?:{literals.STRING}))"
    rf"|(?P<word>{NAME}(?:#[A-Za-z0-9_]++)?)"
    rf"|(?P<number>{literals.NUMBER})"
    r"|(?P<keyword>#[A-Za-z]++)"
    r"|(?P<unclosed>['\"]|/\*)"
    r"|(?P<here><<)"
    r"|(?P<symbol>->|::|:=|[=!<>]=|\.\.\.|[-+*/<>=(){}\[\],.:;?|@])"
)
_LINE = re.compile(r"([^\r\n]*+)(\r\n?|\n|)")
_INSTEAD = {
    "%": "use mod(a, b)",
    "&": "use `and`",
    "!": "use `not`, or != to compare",
    "^": "use pow(a, b)",
    "#": "a comment starts with //",
    **dict.fromkeys("`\u2018\u2019\u201c\u201d", "a string takes straight quotes, ' or \""),
}


class IncompleteQuery(JaqlError):
    """The text ends in the middle of a statement, so more of it may mend the error."""


class Kind(Enum):
    WORD = auto()
    KEYWORD = auto()  # Written `#word`. Its text is the word alone.
    LITERAL = auto()
    SYMBOL = auto()
    END = auto()


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int
    value: Value = None

    @property
    def name(self) -> str:
        return self.text.partition("#")[0]

    @property
    def tag(self) -> str | None:
        return self.text.partition("#")[2] or None

    @property
    def is_word(self) -> bool:
        return self.kind is Kind.WORD

    @property
    def is_name(self) -> bool:
        """Whether this could be a variable."""
        return self.kind is Kind.WORD and self.name not in RESERVED


def statements_of(text: str, name: str) -> Iterator[list[Token]]:
    """Each statement's tokens. The last of them is `;` or the end of the text."""
    tokens: list[Token] = []
    position = 0
    while True:
        blanks = _BLANKS.match(text, position)
        start = blanks.end() if blanks else position
        if start == len(text):
            yield [*tokens, Token(Kind.END, "", position, position)]
            return
        try:
            token = _token(text, start)
        except JaqlError as error:
            start += error.offset if isinstance(error, literals.BadEscape) else 0
            error.site = Site(text, start, start + 1, name)
            raise
        tokens.append(token)
        position = token.end
        if token.text == ";":
            yield tokens
            tokens = []


def _token(text: str, start: int) -> Token:
    found = _TOKEN.match(text, start)
    if not found:
        raise JaqlError(f"unexpected character {text[start]!r}", hint=_INSTEAD.get(text[start]))
    word, end = found[0], found.end()
    match found.lastgroup:
        case "symbol":
            return Token(Kind.SYMBOL, word, start, end)
        case "word":
            return Token(Kind.WORD, word, start, end)
        case "keyword":
            return Token(Kind.KEYWORD, word[1:], start, end)
        case "number":
            return Token(Kind.LITERAL, word, start, end, literals.parse_number(word))
        case "string":
            return Token(Kind.LITERAL, word, start, end, _quoted(word))
        case "here":
            return _here_document(text, start)
    raise IncompleteQuery(f"this {'comment' if word == '/*' else 'string'} is never closed")


def _quoted(word: str) -> Value:
    if word[0] in "xX":
        return literals.parse_hex(word[2:-1])
    return parse_iso(word[2:-1]) if word[0] in "dD" else literals.parse_string(word)


def _here_document(text: str, start: int) -> Token:
    lines = _LINE.finditer(text, start + 2)
    tag = next(lines)[1].strip()
    if not tag:
        raise JaqlError("a here-document needs a tag after <<")
    body: list[str] = []
    for line in lines:
        if line[1].rstrip() == tag:
            return Token(Kind.LITERAL, "<<", start, line.end(1), "".join(body))
        body.append(line[1] + "\n")
    raise IncompleteQuery(f"no line that is just {tag[:60]} closes this here-document")
