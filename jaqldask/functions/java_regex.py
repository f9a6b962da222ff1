"""Java's regular expressions, translated for `re`, or for `regex` where `re` would not do."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.functions.backtracking import Timed, may_run_away
from jaqldask.functions.memo import Memo
from jaqldask.values.text import describe
from jaqldask.values.types import Regex

_LINE_ENDS = r"\n\r\x85\u2028\u2029"
_ASCII_SETS = {"d": "0-9", "w": "A-Za-z0-9_", "s": r" \t\n\x0b\f\r"}
_SPACE_SETS = {
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": rf"\x0b\f{_LINE_ENDS}",
}
_POSIX_SETS = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "A-Za-z",
    "Digit": "0-9",
    "Alnum": "A-Za-z0-9",
    "Punct": r"!-/:-@\[-`{-\~",
    "Graph": r"!-\~",
    "Print": r" -\~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9A-Fa-f",
    "Space": _ASCII_SETS["s"],
}
_JAVA_PROPERTIES = {"javaLowerCase": "Ll", "javaUpperCase": "Lu", "javaWhitespace": "White_Space"}
_ESCAPE = r"""
    \\Q(?P<quoted>.*?)(?:\\E|\Z)
  | \\(?P<property>[pP])(?:\{(?P<long_name>[\w=\ -]+)\}|(?P<letter_name>\w))
  | \\u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})
  | \\x\{(?P<code>[0-9a-fA-F]{1,6})\}
  | \\0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})
  | \\c(?P<control>.)
  | \\k<(?P<reference>\w+)>
  | \\(?P<escaped>.)
"""
_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_IN_CLASS = re.compile(_ESCAPE + r"| \[\^?\]? | && | .", _FLAGS)
_OUTSIDE = re.compile(
    _ESCAPE
    + r"""
  | \(\?(?P<on>[idmsuxU]*)(?:-(?P<off>[idmsuxU]*))?(?P<scope>[:)])
  | \(\?<(?P<group>[A-Za-z]\w*)>
  | \{[0-9]+(?:,[0-9]*)?\}
  | \[\^?\]? | .""",
    _FLAGS,
)


class _NeedsMore(Exception):
    """The pattern uses something that `re` lacks."""


class _Translation:
    """One pass over a pattern. `extended` output is for `regex`, in its version 1 syntax."""

    def __init__(self, regex: Regex, extended: bool) -> None:
        self.pattern = regex.pattern
        self.extended = extended
        self.flags = set(regex.flags)
        self.outer_flags: list[set[str]] = []
        self.class_depth = 0
        self.at = 0

    def text(self) -> str:
        # Python can switch letter case only for a whole group, so each branch is one.
        parts = [self._open()]
        while self.at < len(self.pattern):
            token = (_IN_CLASS if self.class_depth else _OUTSIDE).match(self.pattern, self.at)
            assert token is not None
            self.at = token.end()
            parts.append(self._translate(token))
        if self.outer_flags or self.class_depth:
            raise ValueError("a bracket is not closed")
        return "".join(parts) + ")"

    def _open(self) -> str:
        if self.flags & {"u", "U"}:
            self._extend()
        return "(?i:" if "i" in self.flags else "(?-i:" if self._switches_case() else "(?:"

    def _switches_case(self) -> bool:
        return any("i" in flags for flags in self.outer_flags)

    def _extend(self) -> None:
        if not self.extended:
            raise _NeedsMore

    def _translate(self, token: re.Match[str]) -> str:
        text = token[0]
        if text == "\\":
            raise ValueError("it ends with a backslash")
        if text[0] == "\\":
            return self._escape(token)
        if "x" in self.flags and (text == "#" or text in " \t\n\r\f\v"):
            if text == "#":
                self.at = (self.pattern + "\n").index("\n", self.at)
            return ""
        if text[0] == "[":
            if self.class_depth:
                self._extend()
            self.class_depth += 1
            return text.replace("]", r"\]")
        return self._in_class(text) if self.class_depth else self._outside(token)

    def _in_class(self, text: str) -> str:
        if text == "]":
            self.class_depth -= 1
        elif text == "&&":
            self._extend()
        elif text in "&|~:" or (text == "-" and self.pattern[self.at - 2] == "-"):
            return "\\" + text  # Doubled, these are operators on sets in Python.
        elif text == "-" and re.search(r"\\[dwsDWShv]$|\}$", self.pattern[: self.at - 1][-2:]):
            return r"\-"  # Java takes a hyphen beside a set literally.
        elif text == "-" and re.match(r"\\[dwsDWShvpP]|-", self.pattern[self.at : self.at + 2]):
            return r"\-"
        return text

    def _outside(self, token: re.Match[str]) -> str:
        text = token[0]
        if token["scope"]:
            changed = (self.flags | set(token["on"])) - set(token["off"] or "")
            if token["scope"] == ")":
                self.flags = changed
                return ")" + self._open()
            return self._enter("(?:", changed)
        if token["group"]:
            return self._enter(f"(?P<{token['group']}>", self.flags)
        if text == "(":
            kind = re.match(r"\?(?:<?[=!]|>)|(?![?*])", self.pattern[self.at : self.at + 3])
            if kind is None:
                raise ValueError("unknown kind of group")
            self.at += kind.end()
            return self._enter("(" + kind[0], self.flags)
        if text == ")":
            if not self.outer_flags:
                raise ValueError("a bracket is not opened")
            self.flags = self.outer_flags.pop()
            return "))"
        if text == "|":
            return ")|" + self._open()
        return r"\{" if text == "{" else self._line_symbol(text)

    def _enter(self, opening: str, flags: set[str]) -> str:
        self.outer_flags.append(self.flags)
        self.flags = flags
        return opening + self._open()

    def _line_symbol(self, text: str) -> str:
        ends = r"\n" if "d" in self.flags else _LINE_ENDS
        whole_end = "" if "d" in self.flags else r"(?!(?<=\r)\n)"
        if text == ".":
            return "(?s:.)" if "s" in self.flags else f"[^{ends}]"
        if text == "^" and "m" in self.flags:
            return rf"(?:(?<![^{ends}]){whole_end}(?!\Z))"
        if text == "$" and "m" in self.flags:
            return rf"(?:(?![^{ends}]){whole_end})"
        if text in ("$", r"\Z"):
            return rf"(?:\Z|(?=(?:\r\n|[{ends}])\Z){whole_end})"
        return text

    def _set(self, members: str, negated: bool) -> str:
        if self.class_depth and not negated:
            return members
        if self.class_depth:
            self._extend()
        return f"[{'^' * negated}{members}]"

    def _escape(self, token: re.Match[str]) -> str:
        if token["quoted"] is not None:
            return re.escape(token["quoted"])
        if token["property"]:
            name = token["long_name"] or token["letter_name"]
            if name in _POSIX_SETS and "U" not in self.flags:
                return self._set(_POSIX_SETS[name], token["property"] == "P")
            self._extend()
            name = _JAVA_PROPERTIES.get(name, name.removeprefix("Is"))
            return f"\\{token['property']}{{{name}}}"
        if token["reference"]:
            return f"(?P={token['reference']})"
        if token["escaped"]:
            return self._letter(token["escaped"])
        if token["high"]:
            code = ord(bytes.fromhex(token["high"] + token["low"]).decode("utf-16-be"))
        elif token["control"]:
            code = ord(token["control"]) ^ 64
        else:
            code = int(token["code"], 16) if token["code"] else int(token["octal"], 8)
        return f"\\U{code:08x}"

    def _letter(self, letter: str) -> str:
        if letter in "hHvV":
            return self._set(_SPACE_SETS[letter.lower()], letter.isupper())
        if letter in "dDwWsS" and self.extended and "U" not in self.flags:
            return self._set(_ASCII_SETS[letter.lower()], letter.isupper())
        if letter in "bB" and not self.extended and not self.class_depth:
            return f"(?u:\\{letter})"  # Unlike \w, a word's edge knows every alphabet.
        if letter in "GX":
            self._extend()
        if letter in "bZzR" and self.class_depth:
            raise ValueError(f"\\{letter} cannot stand in a class")
        if letter == "Z":
            return self._line_symbol(r"\Z")
        spelt = {"z": r"\Z", "e": r"\x1b", "R": rf"(?>\r\n|[{_SPACE_SETS['v']}])"}
        return spelt.get(letter, "\\" + letter)


def _compile_with_regex(flags: str, text: str, source: Regex) -> Any:
    import regex

    is_risky = may_run_away(text)
    try:
        compiled = regex.compile(flags + text)
    except regex.error as error:
        # The position is one in the translation.
        raise ValueError(str(error).partition(" at position")[0]) from None
    return Timed(compiled, source.pattern) if is_risky else compiled


def _compile_with_either(source: Regex) -> Any:
    try:
        text = _Translation(source, extended=False).text()
        compiled = re.compile(text, re.ASCII)
    except (_NeedsMore, re.error) as error:
        if isinstance(error, re.error) and "look-behind" not in error.msg:
            raise ValueError(error.msg) from None
        return _compile_with_regex("(?V1)(?-f)", _Translation(source, extended=True).text(), source)
    # `re` is several times quicker, but nothing can stop it.
    return _compile_with_regex("(?aV0)", text, source) if may_run_away(text) else compiled


def _compile(source: Regex) -> re.Pattern[str]:
    try:
        compiled: re.Pattern[str] = _compile_with_either(source)
    except (ValueError, OverflowError, RecursionError) as error:
        raise JaqlError(
            f"{describe(source.pattern)} is not a regular expression: {error}",
            hint=r"a backslash, written '\\' in a string, makes the next symbol literal",
        ) from None
    return compiled


#: Compiled patterns. Those from `regex` have the same methods as those from `re`.
PATTERNS = Memo(_compile)


def _splitter(pattern: str) -> Callable[[str], list[str]]:
    if re.fullmatch(r"(?:[^\\.^$|?*+()\[{]|\\[^A-Za-z0-9])+", pattern):
        separator = re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL)
        return lambda text: text.split(separator)
    compiled = PATTERNS[Regex(pattern)]
    stride = compiled.groups + 1

    def split(text: str) -> list[str]:
        pieces = compiled.split(text)
        if stride > 1:
            pieces = pieces[::stride]
        # As in Java, an empty match at the start makes no empty first piece.
        if not pieces[0] and (first := compiled.match(text)) and not first.end():
            del pieces[0]
        return pieces

    return split


SPLITTERS = Memo(_splitter)
