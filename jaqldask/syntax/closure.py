"""A function value that still knows its tree, so that it can travel and be inlined."""

from __future__ import annotations

from jaqldask.syntax.tree import Lambda, Literal, Named, Variable
from jaqldask.syntax.walk import fresh_copy, substitute
from jaqldask.values.types import Function, Value


class TreeFunction(Function):
    def __init__(self, tree: Lambda, captured: dict[Variable, Value]) -> None:
        self.tree = tree
        self.captured = captured
        self.descending = tree.descending
        self.per_element = tree.per_element

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.variable.name for parameter in self.tree.parameters)

    def reopened(self) -> Lambda:
        """A tree with no free variables that means this function."""
        values = {variable: Named(variable.name, v) for variable, v in self.captured.items()}
        return substitute(fresh_copy(self.tree), values)

    def text(self) -> str:
        from jaqldask.syntax.printer import to_text

        values = {variable: Literal(value) for variable, value in self.captured.items()}
        return to_text(substitute(self.tree, values))
