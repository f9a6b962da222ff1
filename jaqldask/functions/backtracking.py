"""Keeps a regular expression from running away, in time or in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe

_MAX_SIZE = 1_000_000
#: Up to this many repeats of a group try too few ways to matter.
_FEW_REPEATS = 4
#: Each loop that can take what follows it multiplies the time by the length of the text.
_FEW_GREEDY_LOOPS = 3
_SECONDS = 2.0
_SECONDS_A_CHARACTER = 5e-6
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ASCII = frozenset(map(chr, range(128)))
# Compiled on first use, which most queries never reach.
_TOKEN = r"""(?sx)
    (?P<open>\((?!\?P=)(?:\?(?P<look><?[=!])|\?P<\w+>|\?[a-z-]*[:>])?)
  | (?:(?P<repeat>[*+?]) | \{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\}) [?+]?
  | \[(?:\\.|\[(?:\\.|[^\]\\])*+\]|[^\]\\])*+\]
  | \(\?P=\w+\) | \\[pP]\{[^}]*\} | \\(?:U\w{8}|u\w{4}|x\w\w|.) | ."""


class _Part(NamedTuple):
    """What is known of a piece of a pattern. The default is the empty piece."""

    may_be_empty: bool = True
    first: frozenset[str] = frozenset()
    #: The characters with which it can go on where it could also end; and those of its loops.
    further: frozenset[str] = frozenset()
    looping: frozenset[str] = frozenset()
    #: Whether the next character does not always settle which way to go.
    is_ambiguous: bool = False
    greedy_loops: int = 0
    #: The engines need memory for each repeat that is required.
    size: int = 0


def _then(left: _Part, right: _Part) -> _Part:
    return _Part(
        left.may_be_empty and right.may_be_empty,
        left.first | right.first if left.may_be_empty else left.first,
        right.further | left.further if right.may_be_empty else right.further,
        right.looping | left.looping if right.may_be_empty else right.looping,
        left.is_ambiguous or right.is_ambiguous or bool(left.further & right.first),
        left.greedy_loops + right.greedy_loops + bool(left.looping & right.first),
        left.size + right.size,
    )


def _either(left: _Part, right: _Part) -> _Part:
    may_be_empty, first = left.may_be_empty or right.may_be_empty, left.first | right.first
    overlap = bool(left.first & right.first) or (left.may_be_empty and right.may_be_empty)
    return _Part(
        may_be_empty,
        first,
        left.further | right.further | (first if may_be_empty else frozenset()),
        left.looping | right.looping,
        left.is_ambiguous or right.is_ambiguous or overlap,
        max(left.greedy_loops, right.greedy_loops),
        left.size + right.size,
    )


@lru_cache(maxsize=1024)
def _atom(text: str, alphabet: frozenset[str]) -> _Part:
    """A character or a class, known by the part of `alphabet` that it takes; or an anchor."""
    if text in ("^", r"\A", r"\Z", r"\b", r"\B", r"\G"):
        return _Part()
    if len(text) == 1 and text != ".":
        return _Part(False, frozenset({text, text.swapcase()}), size=1)
    # `re` lacks some classes, and warns of those that hold set operators.
    if not re.search(r"\\[pPX1-9]|\(\?P=|(?<=[^\\])\[|&&|--", text):
        with suppress(re.error):  # Compiling the whole pattern reports it.
            alphabet = frozenset(filter(re.compile(text, re.ASCII | re.DOTALL).match, alphabet))
    return _Part(False, alphabet, size=1)


class _Analysis:
    def __init__(self, pattern: str) -> None:
        self.tokens = list(re.finditer(_TOKEN, pattern))[::-1]
        self.alphabet = _ASCII | {"\uffff", *pattern}
        self.is_exponential = False

    def branches(self) -> _Part:
        """Up to a closing bracket, or the end."""
        earlier, branch = None, _Part()
        while self.tokens and (token := self.tokens.pop())[0] != ")":
            if token[0] == "|":
                earlier, branch = _either(earlier, branch) if earlier else branch, _Part()
                continue
            part = self.branches() if token["open"] else _atom(token[0], self.alphabet)
            if token["look"]:
                part = _Part(greedy_loops=part.greedy_loops, size=part.size)
            while self.tokens and (self.tokens[-1]["repeat"] or self.tokens[-1]["least"]):
                part = self._repeated(part, *_bounds(self.tokens.pop()))
            branch = _then(branch, part)
        return _either(earlier, branch) if earlier else branch

    def _repeated(self, part: _Part, least: int, most: int | None) -> _Part:
        if most != 1 and (part.may_be_empty or part.further & part.first):
            part = part._replace(is_ambiguous=True)
        is_loop = most is None or most > _FEW_REPEATS
        self.is_exponential |= is_loop and part.is_ambiguous
        times = 1 if is_loop else most or 1
        return part._replace(
            may_be_empty=part.may_be_empty or not least,
            further=part.further if least == most else part.further | part.first,
            looping=part.looping | part.first if is_loop else part.looping,
            greedy_loops=part.greedy_loops * times + bool(part.looping & part.first) * (times - 1),
            size=max(part.size, 1) * max(least, 1),
        )


def _bounds(repeat: re.Match[str]) -> tuple[int, int | None]:
    if repeat["repeat"]:
        return _REPEATS[repeat["repeat"]]
    most = repeat["least"] if repeat["most"] is None else repeat["most"]
    return int(repeat["least"]), int(most) if most else None


def may_run_away(pattern: str) -> bool:
    """Whether a pattern in Python's syntax has very many ways to match some text."""
    analysis = _Analysis(pattern)
    whole = analysis.branches()
    if whole.size > _MAX_SIZE:
        raise ValueError("it repeats too often")
    return analysis.is_exponential or whole.greedy_loops > _FEW_GREEDY_LOOPS


class Timed:
    """A pattern of the `regex` library, whose methods fail where they would take too long."""

    def __init__(self, compiled: Any, spelling: str) -> None:
        self._compiled = compiled
        self._spelling = spelling
        self.groups = compiled.groups
        self.groupindex = compiled.groupindex

    def _run(self, method: Callable[..., Any], text: str, *leading: Any) -> Any:
        try:
            return method(*leading, text, timeout=_SECONDS + len(text) * _SECONDS_A_CHARACTER)
        except TimeoutError:
            raise JaqlError(
                f"the pattern {describe(self._spelling)} takes too long on {describe(text)}",
                hint="it has too many ways to match; ++ and *+ repeat without going back",
            ) from None

    def search(self, text: str) -> Any:
        return self._run(self._compiled.search, text)

    def match(self, text: str) -> Any:
        return self._run(self._compiled.match, text)

    def findall(self, text: str) -> Any:
        return self._run(self._compiled.findall, text)

    def split(self, text: str) -> Any:
        return self._run(self._compiled.split, text)

    def sub(self, template: str, text: str) -> Any:
        return self._run(self._compiled.sub, text, template)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        yield from self._run(self._all_matches, text)

    def _all_matches(self, text: str, timeout: float) -> list[re.Match[str]]:
        return list(self._compiled.finditer(text, timeout=timeout))
