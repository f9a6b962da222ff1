"""Keeps a regular expression from running away, in time or in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe

_MAX_SIZE = 1_000_000
#: Up to this many repeats of a group try too few ways to matter.
_FEW_REPEATS = 4
_FEW_WILDCARDS = 3
_SECONDS = 2.0
_SECONDS_A_CHARACTER = 5e-6


class _Part:
    def __init__(self, size: int = 0, *, is_wildcard: bool = False) -> None:
        self.size = size
        self.is_wildcard = is_wildcard
        self.has_choices = False


class Cost:
    """Follows a pattern's structure, to tell whether a match could take very long."""

    def __init__(self) -> None:
        self.may_run_away = False
        self._groups = [_Part()]
        self._last = _Part()
        self._wildcards = 0

    def atom(self, *, is_wildcard: bool = False) -> None:
        self._add(_Part(1, is_wildcard=is_wildcard))

    def open(self) -> None:
        self._groups.append(_Part(1))

    def close(self) -> None:
        self._add(self._groups.pop())

    def branch(self) -> None:
        self._groups[-1].has_choices = True

    def repeat(self, least: int, most: int | None) -> None:
        part, group = self._last, self._groups[-1]
        if most is None or most > _FEW_REPEATS:
            self._wildcards += part.is_wildcard
            self.may_run_away |= part.has_choices or self._wildcards > _FEW_WILDCARDS
        group.has_choices |= least != most
        # The engines need memory for each repeat that is required.
        group.size += part.size * max(least - 1, 0)
        if group.size > _MAX_SIZE:
            raise ValueError("it repeats too often")
        self._last = _Part()

    def _add(self, part: _Part) -> None:
        self._groups[-1].size += part.size
        self._groups[-1].has_choices |= part.has_choices
        self._last = part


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
