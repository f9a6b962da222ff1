"""The statements of a script, and what the parser needs to know of the names around them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol, TypeAlias

from jaqldask.syntax.tree import Expr, Node
from jaqldask.values.types import Schema, Value


class Namespace(Protocol):
    """The names outside the statement that is being read."""

    def find(self, name: str, tag: str | None = None) -> Expr | None:
        """What the global `name#tag` means: a variable, else a built-in, else None."""

    def find_in(self, module: str, name: str) -> Expr | None:
        """What `module::name` means. The module `system` holds the built-ins."""

    def names(self) -> Iterable[str]:
        """Every global name, for suggestions."""

    def constant(self, expression: Expr) -> Value:
        """The value of an argument in a schema, such as the 5 of `long(5)`."""


class Evaluate(Node, frozen=True):
    value: Expr


class Assign(Node, frozen=True):
    """`name#tag: schema = value`, or if eager `:=`"""

    name: str
    value: Expr
    eager: bool = False
    schema: Schema | None = None
    tag: str | None = None


class Extern(Node, frozen=True):
    """`extern name: schema := default`"""

    name: str
    schema: Schema | None = None
    default: Expr | None = None


class Materialize(Node, frozen=True):
    """`materialize variable`"""

    variable: Expr


class Import(Node, frozen=True):
    """`import a::b as alias (names)`. `everything` is `(*)`; `absolute` is a leading `::`."""

    path: tuple[str, ...]
    alias: str | None = None
    names: tuple[str, ...] = ()
    everything: bool = False
    absolute: bool = False


class Explain(Node, frozen=True):
    value: Expr


class Quit(Node, frozen=True):
    pass


Statement: TypeAlias = Evaluate | Assign | Extern | Materialize | Import | Explain | Quit
