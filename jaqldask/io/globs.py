"""Hadoop's glob patterns, and `**` for any depth of folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NoReturn

from jaqldask.errors import JaqlError

ANY_DEPTH = "**"
MOST_ALTERNATIVES = 100_000
_TOKEN = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])+\]|.", re.DOTALL)
_SET_MEMBER = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)


def _refuse(pattern: str, reason: str) -> NoReturn:
    raise JaqlError(
        f"no file is called {pattern}, and as a pattern it {reason}",
        hint="a backslash makes the next character plain",
    )


def alternatives(pattern: str) -> list[list[str]]:
    """For each part between commas, the patterns that its braces stand for."""
    # Each open brace has the choices that are complete, and the beginnings of the current one.
    parts: list[list[str]] = []
    levels: list[tuple[list[str], list[str]]] = []
    current = [""]
    for token in _TOKEN.findall(pattern):
        if token in ("[", "\\"):
            _refuse(pattern, "has a [ with no ]" if token == "[" else "ends in a backslash")
        if token == "{":
            levels.append((current, []))
            current = [""]
        elif token == "," and levels:
            levels[-1][1].extend(current)
            current = [""]
        elif token == ",":
            parts.append(current)
            current = [""]
        elif token == "}" and levels:
            before, choices = levels.pop()
            choices += current
            if len(before) * len(choices) > MOST_ALTERNATIVES:
                _refuse(pattern, f"has more than {MOST_ALTERNATIVES:,} alternatives")
            current = [start + choice for start in before for choice in choices]
        else:
            current = [start + token for start in current]
    if levels:
        _refuse(pattern, "has a { with no }")
    return [*parts, current]


def plain_name(segment: str) -> str | None:
    """The one name that a segment of a path matches, or None if it has a wildcard."""
    tokens = _TOKEN.findall(segment)
    if any(token[0] in "*?[" for token in tokens):
        return None
    return "".join(token[-1] for token in tokens)


def _set_members(segment: str, members: str) -> Iterator[str]:
    for low, high in _SET_MEMBER.findall(members):
        if high and high < low:
            _refuse(segment, f"has the backwards range {low}-{high}")
        yield re.escape(low) + (high and f"-{re.escape(high)}")


def name_pattern(segment: str) -> re.Pattern[str]:
    runs = [""]
    for token in _TOKEN.findall(segment):
        if token == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "."
        elif token.startswith("[") and len(token) > 1:
            mark = "^" if token.startswith("[^") and token != "[^]" else ""
            runs[-1] += f"[{mark}{''.join(_set_members(segment, token[1 + len(mark) : -1]))}]"
        else:
            runs[-1] += re.escape(token[-1])
    first, *rest = runs
    # Taking each run's first match, and never going back, keeps many stars from taking for ever.
    middle = "".join(f"(?>.*?{run})" for run in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL)
