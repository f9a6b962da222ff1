"""Carries out a script's statements."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import chain, islice
from typing import assert_never

from jaqldask.errors import JaqlError, Site, located
from jaqldask.rewrite.evaluation import may_skip
from jaqldask.runtime.executor import Executor, Stream
from jaqldask.session.modules import Modules
from jaqldask.session.partitions import by_partition
from jaqldask.session.receiving import receiving
from jaqldask.session.scope import Scope
from jaqldask.session.variables import Global, closed
from jaqldask.syntax.parser import parse_statements
from jaqldask.syntax.statements import (
    Assign,
    Evaluate,
    Explain,
    Extern,
    Import,
    Materialize,
    Quit,
    Statement,
)
from jaqldask.syntax.tree import Expr, Literal, Named, Var, builtin_call
from jaqldask.values.operators import as_array
from jaqldask.values.schema import ANY
from jaqldask.values.types import Array, Value


@contextmanager
def _at(site: Site | None) -> Iterator[None]:
    try:
        yield
    except JaqlError as error:
        error.site = error.site or site
        raise
    except RecursionError as error:
        raise located(error) from None


class Interpreter:
    def __init__(self, executor: Executor, modules: Modules) -> None:
        self.executor = executor
        self.captured: dict[str, Array] = {}
        self._modules = modules

    def last(self, text: str, scope: Scope, name: str | None = None) -> Expr | None:
        """Run all but a final expression, and give its closed tree."""
        statements = parse_statements(text, scope, name)
        pending = None
        while True:
            try:
                statement = next(statements, None)
            except JaqlError:
                self._discard(pending)
                raise
            if statement is None:
                return pending
            self._discard(pending)
            if isinstance(statement, Quit):
                return None
            pending = self.execute(statement, scope)

    def run(self, text: str, scope: Scope, name: str | None = None) -> None:
        """Run a script for its effects."""
        self._discard(self.last(text, scope, name))

    def execute(self, statement: Statement, scope: Scope) -> Expr | None:
        """Carry out a declaration, or give the closed tree of the statement's result."""
        with _at(statement.site):
            match statement:
                case Evaluate():
                    return by_partition(closed(statement.value))
                case Explain():
                    return Literal(
                        self.executor.explain(
                            printable_tree(statement.value, scope), scope.hiding()
                        )
                    )
                case Assign():
                    self._assign(statement, scope)
                case Extern():
                    self._extern(statement, scope)
                case Materialize():
                    self._materialize(statement.variable)
                case Import():
                    self._modules.bring(statement, scope, self.run)
                case Quit():
                    pass
                case _:
                    assert_never(statement)
        return None

    def value(self, expression: Expr | None, keep: bool = False) -> Value:
        """The whole value of a closed tree."""
        if expression is None:
            return None
        with receiving(self.executor, self.captured):
            return self.executor.evaluate(expression, keep=keep)

    @contextmanager
    def result(self, expression: Expr) -> Iterator[Stream | Value]:
        """The value of a closed tree: a `Stream` of batches if it is a dataset."""
        with receiving(self.executor, self.captured):
            result = self.executor.stream(expression)
            with closing(result) if isinstance(result, Stream) else nullcontext():
                yield result

    def batches(self, expression: Expr) -> Generator[Array]:
        with self.result(expression) as result:
            yield from result if isinstance(result, Stream) else [as_array(result)]

    def beginning(self, expression: Expr, rows: int) -> Value:
        """The value, but of a dataset only the first rows. Effects still happen in full."""
        with self.result(expression) as result:
            if not isinstance(result, Stream):
                return result
            first = list(islice(chain.from_iterable(batches := iter(result)), rows))
            if not may_skip(expression):
                deque(batches, maxlen=0)
            return first

    def _discard(self, expression: Expr | None) -> None:
        if expression is not None:
            with self.result(expression) as result:
                deque(result if isinstance(result, Stream) else (), maxlen=0)

    def _value(self, expression: Expr) -> Value:
        return self.value(by_partition(closed(expression)), keep=True)

    def _assign(self, statement: Assign, scope: Scope) -> None:
        name, schema, value = statement.name, statement.schema, statement.value
        old = scope.lookup(name, statement.tag)
        if old and old.is_extern:
            if not statement.eager:
                raise JaqlError(f"{name} is an extern", hint=f"change it with {name} := ...")
            self._extern(Extern(name, schema), scope, value)
        elif statement.eager:
            variable = Global(name, schema=schema)
            try:
                variable.assign(self._value(value))
            except JaqlError:  # Declared without a value. Ctrl-C keeps the old variable.
                scope.define(variable, statement.tag)
                raise
            scope.define(variable, statement.tag)
        else:
            if schema:
                value = builtin_call("check", value, Literal(schema), site=statement.site)
            scope.define(Global(name, value, schema), statement.tag)

    def _extern(self, statement: Extern, scope: Scope, new_value: Expr | None = None) -> None:
        name, old = statement.name, scope.lookup(statement.name)
        kept = old if old and old.is_extern else None
        schema = statement.schema or (kept.schema if kept else ANY)
        if kept and kept.schema not in (ANY, schema):
            raise JaqlError(f"the extern {name} has {kept.schema!r}, which cannot change")
        variable = Global(name, schema=schema, is_extern=True)
        if not old or old.definition is None:
            new_value = new_value or statement.default
            kept = kept or scope.define(variable)
        else:
            new_value = new_value or Var(old)
        if new_value is not None:
            variable.assign(self._value(new_value))
        if kept:
            kept.schema, kept.definition = schema, variable.definition
        else:
            scope.define(variable)

    def _materialize(self, reference: Expr) -> None:
        if isinstance(reference, Var) and isinstance(variable := reference.variable, Global):
            if variable.is_extern:
                raise JaqlError(f"{variable.name} is an extern, which cannot be materialized")
            if not isinstance(variable.definition, Named):
                variable.assign(self._value(reference))


def printable_tree(expression: Expr, scope: Scope) -> Expr:
    """The closed tree for a plan's text. A value whose name now means another is spelt out."""

    def spell(variable: Global, value: Named) -> Expr:
        reached = scope.find(value.name)
        is_reached = isinstance(reached, Var) and reached.variable is variable
        return value if is_reached else Literal(value.value)

    return by_partition(closed(expression, spell))
