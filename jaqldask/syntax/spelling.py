"""How the printer spells names, so that each one reaches what it meant."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from jaqldask.syntax.lexer import NAME, RESERVED
from jaqldask.syntax.tree import Variable

is_word = re.compile(NAME).fullmatch


def _plain(variable: Variable) -> str:
    name = variable.name
    if is_word(name) and name not in RESERVED:
        return name
    return "_" + re.sub(r"[^A-Za-z0-9_]", "_", name)


class Spelling:
    """A variable that another of its name hides gets a tag.

    That shows only at a use, after its declaration is printed: print again if `tags` grew.
    """

    def __init__(self, shadowed: Iterable[str]) -> None:
        self.tags: dict[Variable, int] = {}
        self._globals = frozenset(shadowed)
        self._visible: defaultdict[str, list[Variable]] = defaultdict(list)

    @contextmanager
    def scope(self, *variables: Variable) -> Iterator[None]:
        """These variables, declared together, are visible inside."""
        for variable in variables:
            visible = self._visible[_plain(variable)]
            # Untagged, `preserve in` would start a declaration.
            if variable.name == "in" or any(other in variables for other in visible):
                self._tag(variable)
            visible.append(variable)
        yield
        for variable in variables:
            self._visible[_plain(variable)].pop()

    def _tag(self, variable: Variable) -> None:
        self.tags.setdefault(variable, len(self.tags) + 1)

    def declaration(self, variable: Variable) -> str:
        return _plain(variable) + (f"#{self.tags[variable]}" if variable in self.tags else "")

    def use(self, variable: Variable) -> str:
        visible = self._visible[_plain(variable)]
        if variable not in visible:
            return self.outside(variable.name)
        if visible[-1] is not variable:
            self._tag(variable)
        return self.declaration(variable)

    def outside(self, name: str) -> str:
        """A name that the expression does not bind."""
        return f"::{name}" if self._visible[name] else name

    def is_taken(self, name: str) -> bool:
        return name in self._globals or bool(self._visible[name])

    def builtin(self, name: str) -> str:
        return f"system::{name}" if self.is_taken(name) else name

    def keyword(self, word: str) -> str:
        return f"#{word}" if self.is_taken(word) else word
