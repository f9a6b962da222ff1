"""The names that a script or a module can see."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from jaqldask.runtime.system import SYSTEM
from jaqldask.session.variables import Global
from jaqldask.syntax.tree import Expr, Named, Var
from jaqldask.values.types import Record, Value


@dataclass(frozen=True)
class Package:
    """A folder of modules. A folder of the module path is a package with no name."""

    folder: Path
    parent: Package | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.parent.path, self.folder.name) if self.parent else ()


@dataclass
class Scope:
    """The `Namespace` of a session's script or of one module."""

    constant: Callable[[Expr], Value]
    #: Python functions, which modules see as they see the built-ins.
    registered: dict[str, Global]
    package: Package | None = None
    module: str = ""
    #: By name, and if tagged also by `name#tag`.
    variables: dict[str, Global] = field(default_factory=dict)
    imports: dict[str, Scope] = field(default_factory=dict)
    #: What Python passed for this call. It hides older variables, and newer ones hide it.
    passed: dict[str, Global] = field(default_factory=dict)
    #: Asked for a name that nothing else defines, as a notebook's variables are.
    outer: Callable[[str], Global | None] | None = None

    def with_passed(self, variables: Iterable[Global]) -> Scope:
        """A view of this scope for one call: what the call defines lasts."""
        passed = {variable.name: variable for variable in variables}
        with_dollar = {f"${name}": variable for name, variable in passed.items()}
        return replace(self, passed=with_dollar | passed)

    def scratch(self) -> Scope:
        """A copy in which definitions do not last."""
        return replace(
            self, variables={**self.variables}, imports={**self.imports}, passed={**self.passed}
        )

    def define(self, variable: Global, tag: str | None = None) -> Global:
        self.passed.pop(variable.name, None)
        self.variables[variable.name] = variable
        if tag:
            self.variables[f"{variable.name}#{tag}"] = variable
        return variable

    def lookup(self, name: str, tag: str | None = None) -> Global | None:
        if tag:
            return self.variables.get(f"{name}#{tag}")
        return self.passed.get(name) or self.variables.get(name) or self.registered.get(name)

    def find(self, name: str, tag: str | None = None) -> Expr | None:
        variable = self.lookup(name, tag)
        if not variable and not tag and self.outer:
            variable = self.outer(name)
        return Var(variable) if variable else SYSTEM.find(name, tag)

    def find_in(self, module: str, name: str) -> Expr | None:
        if module not in self.imports:
            return SYSTEM.find_in(module, name)
        variable = self.imports[module].variables.get(name)
        return Var(variable) if variable else None

    def names(self) -> Iterable[str]:
        return [*self.passed, *self.own(), *self.registered, *SYSTEM.names()]

    def hiding(self) -> list[str]:
        """The names that mean variables here, even where a built-in or a keyword has them too."""
        return [*self.passed, *self.own(), *self.registered]

    def own(self) -> dict[str, Global]:
        return {name: variable for name, variable in self.variables.items() if "#" not in name}

    def listing(self) -> list[Record]:
        """What `listVariables` gives."""
        scopes = {"": self, **self.imports}
        return [entry for alias, scope in scopes.items() for entry in scope._entries(alias)]

    def _entries(self, alias: str) -> Iterator[Record]:
        for name, variable in self.own().items():
            value = variable.definition.value if isinstance(variable.definition, Named) else None
            yield {
                "var": name,
                "schema": variable.schema,
                "isTable": type(value) is list and set(map(type, value)) == {dict},
                "package": "::".join(self.package.path) if self.package else "",
                "module": self.module,
                "alias": alias,
            }
