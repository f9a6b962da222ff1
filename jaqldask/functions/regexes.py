r"""Regular expressions, in Java's dialect: `\d`, `\w` and `\s` are ASCII only.

A string needs each backslash doubled, as in `regex('\\d+')`. A pattern that could try too many
ways to match, such as `(a|aa)+$`, is an error once it has spent about two seconds on one string.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import SHORT_TEXT, check_size, wrong
from jaqldask.functions.declare import builtin
from jaqldask.functions.java_regex import PATTERNS
from jaqldask.functions.memo import Memo
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Regex, Span


def _checked(spelling: tuple[str, str | None]) -> Regex:
    pattern, flags = spelling
    if not set(flags or "") <= set("gim"):
        raise wrong("regex", "flags among g, i and m", flags)
    made = Regex(pattern, "".join(sorted(set(flags or ""))))
    PATTERNS[made]  # A bad pattern fails where it is written.
    return made


def _template(pattern: re.Pattern[str], replacement: str) -> str:
    """Java's replacement text as Python's."""

    def translate(found: re.Match[str]) -> str:
        quoted, digits, name = found.groups()
        if quoted:
            return quoted.replace("\\", "\\\\")
        if name in pattern.groupindex:
            return f"\\g<{name}>"
        # As many digits as still name a group.
        for length in range(min(len(digits or ""), 4), 0, -1):
            if int(digits[:length]) <= pattern.groups:
                return f"\\g<{int(digits[:length])}>{digits[length:]}"
        raise JaqlError(
            f"{found[0][:20]} in the replacement {describe(replacement)} names no group",
            hint=r"write '\\$' for a dollar sign, and '\\\\' for a backslash",
        )

    return re.sub(r"(?s)\\(.)|\$([0-9]+)|\$\{(\w+)\}|[$\\]", translate, replacement)


def _replacer(use: tuple[Regex, str | None]) -> Callable[[str], str]:
    pattern = PATTERNS[use[0]]
    template = _template(pattern, use[1] or "")
    replace = partial(pattern.sub, template)

    def checked(s: str) -> str:
        check_size("strReplace", len(pattern.findall(s)) * len(template))
        return replace(s)

    return replace if len(template) < SHORT_TEXT else checked


_REGEXES = Memo(_checked)
_REPLACERS = Memo(_replacer)


@builtin("regex", inline=True)
def make_regex(pattern: str, flags: str | None = "") -> Regex:
    """A regular expression, with any of the flags g (all matches), i (any case), m (multi-line).

    jaql> regex('a+', 'ig')
    regex("a+",'gi')
    """
    return _REGEXES[pattern, flags]


@builtin("regex_test", inline=True)
def regex_test(regex: Regex, s: str) -> bool:
    """Whether the expression matches anywhere in `s`.

    jaql> regex_test(regex('time ?out', 'i'), 'Gateway Timeout')
    true
    """
    return PATTERNS[regex].search(s) is not None


@builtin("regex_match")
def regex_match(regex: Regex, s: str) -> Array:
    r"""An array of the first matched text or, with the flag g, of all of them.

    jaql> regex_match(regex('\\d+', 'g'), '3 of 12')
    ["3", "12"]
    """
    pattern = PATTERNS[regex]
    if "g" not in regex.flags:
        found = pattern.search(s)
        return [found[0]] if found else []
    return [each[0] for each in pattern.finditer(s)] if pattern.groups else pattern.findall(s)


@builtin("regex_spans")
def regex_spans(regex: Regex, s: str) -> Array:
    """Like `regex_match`, giving spans. Each ends at the last matched position, not after it.

    jaql> regex_spans(regex('b+'), 'abbc')
    [span(1,2)]
    """
    pattern = PATTERNS[regex]
    matches = pattern.finditer(s) if "g" in regex.flags else [pattern.search(s)]
    return [Span(found.start(), found.end() - 1) for found in matches if found]


@builtin("regex_extract")
def regex_extract(regex: Regex, s: str) -> Array | None:
    r"""The groups of the first match, with null for one that took no part; null if no match.

    jaql> regex_extract(regex('(\\w+) (/\\S*)'), 'GET /home HTTP/1.1')
    ["GET", "/home"]
    """
    found = PATTERNS[regex].search(s)
    return [*found.groups()] if found else None


@builtin("regex_extract_all")
def regex_extract_all(regex: Regex, s: str) -> Array:
    r"""The groups of every match, with or without the flag g.

    jaql> regex_extract_all(regex('(\\w)=(\\d)'), 'a=1 b=2')
    [["a", "1"], ["b", "2"]]
    """
    return [[*found.groups()] for found in PATTERNS[regex].finditer(s)]


@builtin("strReplace", inline=True)
def str_replace(s: str, regex: Regex, replacement: str | None) -> str:
    r"""Replaces every match. In the replacement, `$1` or `${name}` is a group; a backslash quotes.

    jaql> strReplace('/user/42/cart', regex('/(\\w+)/\\d+'), '/$1/:id')
    "/user/:id/cart"
    """
    return _REPLACERS[regex, replacement](s)
