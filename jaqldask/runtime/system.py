"""The namespace of the built-ins, and the way from a closed tree to the one that runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import jaqldask.io.functions  # noqa: F401 - declares the built-ins that read and write
from jaqldask.codegen.programs import evaluate
from jaqldask.functions.library import BUILTINS
from jaqldask.plan.sharing import arrange
from jaqldask.rewrite.driver import rewrite
from jaqldask.syntax.tree import BuiltinName, Expr, Named
from jaqldask.syntax.walk import descendants
from jaqldask.values.types import Value


class System:
    """The built-ins, under any variables given."""

    def __init__(self, variables: Mapping[str, Value] | None = None) -> None:
        self._variables = variables or {}

    def find(self, name: str, tag: str | None = None) -> Expr | None:
        if tag is None and name in self._variables:
            return Named(name, self._variables[name])
        return self.find_in("system", name) if tag is None else None

    def find_in(self, module: str, name: str) -> Expr | None:
        found = module == "system" and BUILTINS.get(name)
        return BuiltinName(found.name) if found else None

    def names(self) -> Iterable[str]:
        return [*self._variables, *BUILTINS]

    def constant(self, expression: Expr) -> Value:
        return evaluate(rewrite(expression), {})


SYSTEM = System()


def prepared(expression: Expr, optimize: bool, has_handler: bool) -> Expr:
    forgive = has_handler or any(
        isinstance(part, BuiltinName) and part.name == "registerExceptionHandler"
        for part in descendants(expression)
    )
    return arrange(rewrite(expression, optimize=optimize, forgive=forgive))
