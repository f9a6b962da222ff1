"""Strings. Positions count characters from 0."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from string import ascii_letters, digits

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import MAX_SIZE, SHORT_TEXT, check_size, wrong
from jaqldask.functions.declare import builtin
from jaqldask.functions.java_regex import SPLITTERS
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Array, Value

PLAIN_CHARACTERS = frozenset(ascii_letters + digits + " \t\n!\"#%&',-/:;<=>@_`~")
_TOKENS = re.compile("[A-Za-z0-9]+").findall


@builtin("strcat")
def strcat(*x: Value) -> str:
    """Joins the text of values of any type, skipping nulls.

    jaql> strcat('page ', 2, null, '/', 3.5)
    "page 2/3.5"
    """
    text = ""
    for part in x:
        if type(part) is str:
            text += part
        elif type(part) is int and -1e18 < part < 1e18:
            text += f"{part}"
        elif part is not None:
            text += text_of(part)
    return text


@builtin("strJoin")
def str_join(a: Iterable[Value], separator: str | None) -> str:
    """Joins the text of the elements that are not null, with a separator between them.

    jaql> strJoin(['a', null, 1], ', ')
    "a, 1"
    """
    if separator is None:
        raise wrong("strJoin", "a string for separator", None)
    parts = a if type(a) is list else list(a)
    if len(separator) >= SHORT_TEXT:
        check_size("strJoin", len(separator) * (len(parts) - 1))
    try:
        return separator.join(parts)
    except TypeError:
        return separator.join([text_of(part) for part in parts if part is not None])


def _split(s: str, pattern: str | None) -> Array:
    if pattern is None:
        raise wrong("strSplit", "a string for pattern", None)
    if not s:
        return [s]
    pieces = SPLITTERS[pattern](s)
    while pieces and not pieces[-1]:
        pieces.pop()
    return pieces


@builtin("strSplit", inline=True)
def str_split(s: str, pattern: str | None) -> Array:
    r"""Splits at a regular expression, given as a string. Empty pieces at the end are dropped.

    jaql> strSplit('a,b,,c,,', ',')
    ["a", "b", "", "c"]
    jaql> strSplit('10.0.0.1', '\\.')
    ["10", "0", "0", "1"]
    """
    return (
        s.split(pattern)
        if pattern in PLAIN_CHARACTERS and s and s[-1] != pattern
        else _split(s, pattern)
    )


@builtin("strSplitN")
def str_split_n(s: str, separator: str | None, n: int | None) -> Array:
    """Splits at the first character of `separator` into at most `n` pieces.

    jaql> strSplitN('key=a=b', '=', 2)
    ["key", "a=b"]
    """
    if not separator:
        raise wrong("strSplitN", "a character for separator", separator)
    if n is None or n < 1:
        raise wrong("strSplitN", "at least 1 for n", n)
    return s.split(separator[0], n - 1 if n < sys.maxsize else -1)


@builtin("strLen", "strlen", inline=True)
def str_len(s: str) -> int:
    """The number of characters.

    jaql> strLen('café')
    4
    """
    return len(s)


def _outside(s: str, start: int | None, end: int | None) -> str:
    if start is None or not 0 <= start <= len(s):
        raise JaqlError(
            f"substring cannot start at {describe(start)} in {describe(s)}",
            hint="left(s, n) and right(s, n) take strings of any length",
        )
    raise JaqlError(f"substring cannot end at {describe(end)}, before its start at {start}")


@builtin("substring", inline=True)
def substring(s: str, start: int | None, end: int | None = None) -> str:
    """The characters from `start` up to, not including, `end`. A start outside `s` is an error.

    jaql> [substring('abcdef', 1, 3), substring('abcdef', 4)]
    ["bc", "ef"]
    """
    return (
        s[start:end]
        if start is not None and 0 <= start <= len(s) and (end is None or start <= end)
        else _outside(s, start, end)
    )


@builtin("left", inline=True)
def left(s: str, n: int) -> str:
    """The first `n` characters, or all if there are fewer.

    jaql> left('2024-03-01', 7)
    "2024-03"
    """
    return s[:n] if n > 0 else ""


@builtin("right", inline=True)
def right(s: str, n: int) -> str:
    """The last `n` characters, or all if there are fewer.

    jaql> right('report.csv', 3)
    "csv"
    """
    return s[-n:] if n > 0 else ""


@builtin("strPos", inline=True)
def str_pos(s: str | None, part: str | None, start: int | None = 0) -> int:
    """The position of the first `part` at or after `start`; -1 if there is none, or for null.

    jaql> strPos('banana', 'an', 2)
    3
    """
    return -1 if s is None or part is None else s.find(part, start if start and start > 0 else 0)


@builtin("strPosList")
def str_pos_list(s: str | None, part: str | None, start: int | None = 0) -> Array:
    """The positions of every `part` at or after `start`, overlapping ones too.

    jaql> strPosList('banana', 'ana')
    [1, 3]
    """
    positions = []
    while (found := str_pos(s, part, start)) >= 0:
        positions.append(found)
        start = found + 1
    return positions


@builtin("startsWith", inline=True)
def starts_with(s: str, prefix: str) -> bool:
    """Whether `s` begins with `prefix`, in the same letter case.

    jaql> startsWith('/api/orders', '/api')
    true
    """
    return s.startswith(prefix)


@builtin("endsWith", inline=True)
def ends_with(s: str, suffix: str) -> bool:
    """Whether `s` ends with `suffix`, in the same letter case.

    jaql> endsWith('logo.PNG', '.png')
    false
    """
    return s.endswith(suffix)


@builtin("contains", inline=True)
def contains(s: str, part: str) -> bool:
    """Whether `part` occurs in `s`, in the same letter case. For arrays there is `x in a`.

    jaql> contains('connection timed out', 'timed')
    true
    """
    return part in s


@builtin("strToLowerCase", "lower", inline=True)
def lower(s: str) -> str:
    """The string in lower case.

    jaql> lower('GET')
    "get"
    """
    return s.lower()


@builtin("strToUpperCase", "upper", inline=True)
def upper(s: str) -> str:
    """The string in upper case.

    jaql> upper('warn')
    "WARN"
    """
    return s.upper()


@builtin("trim", inline=True)
def trim(s: str, characters: str | None = None) -> str:
    """The string without white space, or any of `characters`, at either end.

    jaql> [trim('  a b '), trim('[ok]', '[]')]
    ["a b", "ok"]
    """
    return s.strip(characters)


@builtin("ltrim", inline=True)
def ltrim(s: str, characters: str | None = None) -> str:
    """Like `trim`, at the start only.

    jaql> ltrim('00700', '0')
    "700"
    """
    return s.lstrip(characters)


@builtin("rtrim", inline=True)
def rtrim(s: str, characters: str | None = None) -> str:
    """Like `trim`, at the end only.

    jaql> rtrim('/docs/', '/')
    "/docs"
    """
    return s.rstrip(characters)


def _replace_checked(s: str, old: str, new: str) -> str:
    if not old:
        return s
    check_size("replace", s.count(old) * (len(new) - len(old)))
    return s.replace(old, new)


@builtin("replace", inline=True)
def replace(s: str, old: str, new: str) -> str:
    """Replaces every `old`, taken literally, with `new`. `strReplace` takes a regular expression.

    jaql> replace('1.2.3', '.', '-')
    "1-2-3"
    """
    return s.replace(old, new) if old and len(new) < SHORT_TEXT else _replace_checked(s, old, new)


def _unpadded(function: str, s: str, width: int, fill: str) -> str:
    """The answer to a fill or a width that Python's own padding must not get."""
    if len(fill) != 1:
        raise wrong(function, "one character for fill", fill)
    check_size(function, width)
    return s


@builtin("lpad", inline=True)
def lpad(s: str, width: int, fill: str = " ") -> str:
    """The string with enough of the character `fill` before it to be `width` long.

    jaql> lpad('42', 5, '0')
    "00042"
    """
    return (
        s.rjust(width, fill)
        if len(fill) == 1 and 0 < width <= MAX_SIZE
        else _unpadded("lpad", s, width, fill)
    )


@builtin("rpad", inline=True)
def rpad(s: str, width: int, fill: str = " ") -> str:
    """The string with enough of the character `fill` after it to be `width` long.

    jaql> rpad('ab', 4, '.')
    "ab.."
    """
    return (
        s.ljust(width, fill)
        if len(fill) == 1 and 0 < width <= MAX_SIZE
        else _unpadded("rpad", s, width, fill)
    )


@builtin("tokenize", inline=True)
def tokenize(s: str) -> Array:
    """The runs of ASCII letters and digits.

    jaql> tokenize('GET /a-1.html')
    ["GET", "a", "1", "html"]
    """
    return _TOKENS(s)
