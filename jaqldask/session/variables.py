"""Global variables, and how a statement that mentions them becomes a closed tree."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from jaqldask.errors import JaqlError
from jaqldask.syntax.tree import Binding, Block, Expr, Named, Var, Variable
from jaqldask.syntax.walk import descendants, substitute
from jaqldask.values.schema import ANY
from jaqldask.values.text import describe
from jaqldask.values.types import Schema, Value

_serials = count()


class Global(Variable):
    """A variable that outlives its statement. Without a `definition` it has no value."""

    def __init__(
        self,
        name: str,
        definition: Expr | None = None,
        schema: Schema | None = None,
        is_extern: bool = False,
    ) -> None:
        super().__init__(name)
        self.definition = definition
        self.schema = schema or ANY
        self.is_extern = is_extern
        # A definition mentions only older variables, so this orders them by dependency.
        self.serial = next(_serials)

    def assign(self, value: Value) -> None:
        if not self.schema.matches(value):
            raise JaqlError(f"{self.name} must match {self.schema!r}, but is {describe(value)}")
        self.definition = Named(self.name, value)


def _definitions(expression: Expr) -> dict[Global, Expr]:
    found: dict[Global, Expr] = {}
    pending = [expression]
    while pending:
        for node in descendants(pending.pop()):
            if not (isinstance(node, Var) and isinstance(variable := node.variable, Global)):
                continue
            if variable.definition is None:
                raise JaqlError(
                    f"the variable {variable.name} has no value",
                    site=node.site,
                    hint=f"give it one with {variable.name} := ...",
                )
            if variable not in found:
                found[variable] = variable.definition
                pending.append(variable.definition)
    return found


def closed(expression: Expr, spell: Callable[[Global, Named], Expr] | None = None) -> Expr:
    """The expression with its globals' values in place, and each lazy one bound once before it.

    `spell` may give another tree for a value.
    """
    definitions = _definitions(expression)
    if not definitions:
        return expression
    replacements: dict[Variable, Expr] = {}
    bindings = []
    for variable in sorted(definitions, key=lambda each: each.serial):
        definition = definitions[variable]
        if isinstance(definition, Named):
            replacements[variable] = spell(variable, definition) if spell else definition
        else:
            local = Variable(variable.name)
            bindings.append(Binding(local, substitute(definition, replacements)))
            replacements[variable] = Var(local)
    result = substitute(expression, replacements)
    return Block(tuple(bindings), result, site=expression.site) if bindings else result
