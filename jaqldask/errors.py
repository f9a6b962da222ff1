"""The one exception that a query or its data can cause, and how it is shown."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_SECRET_WORD = (
    "secret|passw|pwd|token|credential|signature|authoriz|auth(?![a-z])|cookie"
    "|(?:api|access|account|private)[_-]?key"
)
_ANY_KEY = "|key(?!word)"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_WIDTH = 120


def _secrets(option_word: str) -> str:
    # The bounds keep a long line from taking quadratic time.
    option, parameter = (
        rf"[\w.-]{{0,40}}(?:{word})[\w.-]{{0,40}}"
        for word in (option_word, _SECRET_WORD + _ANY_KEY)
    )
    return (
        r"(?i)://[^/\s:@'\"]{0,256}:(?P<password>[^\s'\"]{1,2048})@"
        r"|https?://(?P<token>[^/\s:@'\"]{1,2048})@"
        rf"|[?&;](?:{parameter}|sig)=(?P<parameter>[^&;\s'\"]+)"
        rf"|(?<![\w.-]){option}['\"]?\s*[:=]\s*(?P<quote>['\"])(?P<option>.*?)(?P=quote)"
    )


def mask_secrets(text: str) -> str:
    """Stars in place of passwords and keys. The length stays, so a caret still points true."""

    def mask(found: re.Match[str]) -> str:
        start, end = found.span(found.lastgroup or 0)
        return text[found.start() : start] + "*" * (end - start) + text[end : found.end()]

    # Elsewhere `key` is an ordinary field, and stars would change the answer of a printed plan.
    has_options = re.search("storageOptions|headers|secret", text)
    return re.sub(_secrets(_SECRET_WORD + (_ANY_KEY if has_options else "")), mask, text)


def mask_option(name: str, value: str) -> str:
    is_secret = re.search(_SECRET_WORD + _ANY_KEY, name, re.IGNORECASE)
    return "*" * len(value) if is_secret else mask_secrets(value)


def printable(text: str) -> str:
    """`text` with controls escaped, so that data cannot drive a terminal or reverse a line."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def suggest(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the choice nearest to a misspelt word."""
    import difflib

    by_folded = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1)
    return f"did you mean {by_folded[close[0]]}?" if close else None


class Site(NamedTuple):
    """A range of characters in a query's text."""

    text: str
    start: int
    end: int
    name: str = "query"

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.text.rfind("\n", 0, self.start)

    def __repr__(self) -> str:
        return f"{self.name}, line {self.line}, column {self.column}"

    def excerpt(self) -> list[str]:
        """The line, and carets under this range."""
        offset = self.column - 1
        line = mask_secrets(self.text[self.start - offset :].partition("\n")[0].rstrip("\r"))
        skipped = max(0, offset - _LINE_WIDTH // 2) if len(line) > _LINE_WIDTH else 0
        line, offset = line[skipped : skipped + _LINE_WIDTH].replace("\t", " "), offset - skipped
        width = max(1, min(self.end - self.start, len(line) - offset))
        return [line, " " * offset + "^" * width]


class JaqlError(Exception):
    """A failure caused by a query or by its data.

    `site` is where in the query, `origin` where in the data ("logs/a.jsonl, line 7"), and
    `detail` a longer text such as the traceback of a user's Python function.
    """

    def __init__(
        self,
        message: str,
        *,
        site: Site | None = None,
        origin: str | None = None,
        hint: str | None = None,
        detail: str | None = None,
    ) -> None:
        self.message = mask_secrets(message)
        super().__init__(self.message)
        self.site = site
        self.origin = origin and mask_secrets(origin)
        self.hint = hint
        self.detail = detail

    def __str__(self) -> str:
        lines = [self.message]
        if self.site:
            lines += [f"  {self.site!r}", *(f"    {line}" for line in self.site.excerpt())]
        if self.origin:
            lines.append(f"  while reading {self.origin}")
        if self.hint:
            lines.append(f"  hint: {mask_secrets(self.hint)}")
        if self.detail:
            lines += [f"  {line}" for line in mask_secrets(self.detail).splitlines()]
        return printable("\n".join(lines))


#: Generated code keeps its sites under this global; a line number is a position among them.
SITES = "__jaql_sites__"


def located(error: BaseException) -> JaqlError:
    """The error as a `JaqlError`, at the innermost expression that was running."""
    if isinstance(error, JaqlError):
        found = error
    elif isinstance(error, RecursionError):
        found = JaqlError("functions call each other, or values nest, too deeply")
    else:
        found = JaqlError("out of memory" if isinstance(error, MemoryError) else str(error))
    site, trace = None, error.__traceback__
    while trace and not found.site:
        if sites := trace.tb_frame.f_globals.get(SITES):
            site = sites[max(trace.tb_lineno or 1, 1) - 1] or site
        trace = trace.tb_next
    found.site = found.site or site
    return found
