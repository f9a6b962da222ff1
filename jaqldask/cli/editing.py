"""Highlighting and completion in the interactive shell."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text

from jaqldask.session.scope import Scope

_KEYWORDS = """
    aggregate and as asc by cmp desc each else equijoin expand explain extern false filter fn for
    group if import in instanceof into isdefined isnull join materialize not null on or preserve
    quit schema sort top transform true unroll using where while
"""
_STRING = r"""(?:'(?:\\.|[^'\\])*|"(?:\\.|[^"\\])*)"""
_STRINGS = re.compile(f"({_STRING})(['\"]?)")
_LAST_WORD = re.compile(r"(?<![.\w$])(?:(\w+)::)?([\w$]*)$")


class JaqlLexer(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r"//.*|/\*[\s\S]*?(?:\*/|\Z)", Comment),
            (f"{_STRING}['\"]?", String),
            (r"\.[A-Za-z_]\w*", Name.Attribute),
            (words(_KEYWORDS.split(), suffix=r"\b"), Keyword),
            (r"\$\w*", Name.Variable),
            (r"[A-Za-z_]\w*(?=\()", Name.Function),
            (r"[A-Za-z_]\w*", Name),
            (r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?[md]?", Number),
            (r"[-+*/<>=!]+", Operator),
            (r"\s+|.", Text),
        ]
    }


class JaqlCompleter(Completer):
    """Completes a file's path inside a string, and elsewhere a name."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        unclosed = [text for text, closing in _STRINGS.findall(before) if not closing]
        if unclosed:
            yield from PathCompleter().get_completions(Document(unclosed[-1][1:]), event)
        elif (found := _LAST_WORD.search(before)) and found[0]:
            module, start = found.groups()
            if module in self._scope.imports:
                names = [*self._scope.imports[module].own()]
            else:
                names = [*self._scope.names(), *self._scope.imports, *_KEYWORDS.split(), "help"]
            for name in sorted(set(names)):
                if name.startswith(start):
                    yield Completion(name, -len(start))
