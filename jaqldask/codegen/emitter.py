"""Builds one Python function, statement by statement.

Statements are templates over generated identifiers. A user's names and values enter only as
constants in the syntax tree or as globals, so none of them can become code.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from jaqldask.errors import SITES, Site

_CONSTANT = "constant_"
# CPython compiles at most 20 nested loops and `try`s, and an `except` counts for up to three.
_DEEPEST = 12


class Emitter:
    def __init__(self) -> None:
        self._sites: list[Site | None] = [None]
        self._globals: dict[str, Any] = {SITES: self._sites}
        self._global_names: dict[int, str] = {}
        self._constants: dict[str, Any] = {}
        self._numbers = count()
        self._module: list[ast.stmt] = []
        self._body = self._module
        self._line = 1
        self._depth = 0
        #: What is known in each enclosing block, innermost last.
        self.scopes: list[dict[Any, Any]] = [{}]

    def fresh(self, prefix: str = "v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def name_of(self, value: Any) -> str:
        """An identifier that gives `value` in the generated code."""
        if value is None or type(value) is bool:
            return str(value)
        if type(value) in (str, float) or (type(value) is int and abs(value) < 1 << 64):
            name = self.fresh(_CONSTANT)
            self._constants[name] = self._globals[name] = value
            return name
        if id(value) not in self._global_names:
            label = getattr(value, "__name__", "")
            is_ours = str(getattr(value, "__module__", "")).startswith(("jaqldask.", "builtins"))
            name = self.fresh(f"{label}_" if is_ours and label.isidentifier() else "g")
            self._global_names[id(value)] = name
            self._globals[name] = value
        return self._global_names[id(value)]

    @contextmanager
    def at(self, site: Site | None) -> Iterator[None]:
        """An error in what is emitted here is reported at `site`."""
        outer = self._line
        if site is not None:
            self._sites.append(site)
            self._line = len(self._sites)
        yield
        self._line = outer

    def emit(self, statement: str) -> Any:
        tree: Any = ast.parse(statement).body[0]
        if _CONSTANT in statement:
            tree = _Constants(self._constants).visit(tree)
        for node in ast.walk(tree):
            node.lineno = node.end_lineno = self._line  # type: ignore[attr-defined]  # Harmless where unused.
            node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]  # Likewise.
        self._body.append(tree)
        return tree

    def assign(self, expression: str) -> str:
        name = self.fresh()
        self.emit(f"{name} = {expression}")
        return name

    def call(self, function: Any, *arguments: str) -> str:
        """The text of a call."""
        return f"{self.name_of(function)}({', '.join(arguments)})"

    @contextmanager
    def _into(self, body: list[ast.stmt], depth: int) -> Iterator[None]:
        outer = self._body, self._depth
        self._body, self._depth = body, depth
        self.scopes.append({})
        yield
        self.scopes.pop()
        if len(body) > 1 and isinstance(body[0], ast.Pass):
            del body[0]
        self._body, self._depth = outer

    @contextmanager
    def branch(self, test: str) -> Iterator[None]:
        with self._into(self.emit(f"if {test}: pass").body, self._depth):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """The `else` of the branch that has just ended."""
        last = self._body[-1]
        assert isinstance(last, ast.If)
        with self._into(last.orelse, self._depth):
            yield

    @contextmanager
    def function(self, name: str, *parameters: str) -> Iterator[None]:
        with self._into(self.emit(f"def {name}({', '.join(parameters)}): pass").body, 0):
            yield

    @contextmanager
    def _room_to_nest(self, assigned: tuple[str, ...]) -> Iterator[None]:
        """Past Python's limit, go on in a function of its own. `assigned` must exist already."""
        if self._depth < _DEEPEST:
            yield
            return
        name = self.fresh("inner")
        with self.function(name):
            if assigned:
                self.emit(f"nonlocal {', '.join(assigned)}")
            yield
        self.emit(f"{name}()")

    @contextmanager
    def loop(self, header: str, *assigned: str) -> Iterator[None]:
        with (
            self._room_to_nest(assigned),
            self._into(self.emit(f"{header}: pass").body, self._depth + 1),
        ):
            yield

    @contextmanager
    def attempt(self, errors: Any, result: str, fallback: str) -> Iterator[None]:
        """`try`, which assigns `result`; on `errors` it is `fallback`, which sees `error`."""
        if self._depth >= _DEEPEST:
            self.emit(f"{result} = None")
        with self._room_to_nest((result,)):
            handler = f"except {self.name_of(errors)} as error: {result} = {fallback}"
            with self._into(self.emit(f"try: pass\n{handler}").body, self._depth + 1):
                yield

    @contextmanager
    def before_failing(self, statement: str) -> Iterator[None]:
        """An error in what is emitted here is raised only after `statement`."""
        guard = self.emit(f"try: pass\nexcept Exception:\n    {statement}\n    raise")
        with self._into(guard.body, self._depth + 1):
            yield

    @property
    def source(self) -> str:
        return ast.unparse(ast.Module(self._module, []))

    def compiled(self, name: str) -> Any:
        exec(compile(ast.Module(self._module, []), "<jaql>", "exec"), self._globals)
        return self._globals.pop(name)


class _Constants(ast.NodeTransformer):
    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    # Python warns of `1 is None` and `1[0]`, even where they never run. There the global stays.
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return node if isinstance(node.ops[0], ast.Is | ast.IsNot) else self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return node if getattr(node.value, "id", "") in self.values else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(self.values[node.id]) if node.id in self.values else node
