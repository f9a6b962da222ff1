"""Runs a script's statements, and prints what each gives."""

from __future__ import annotations

import sys
from dataclasses import dataclass

import click

from jaqldask.cli.output import write_rows, write_text, write_value
from jaqldask.cli.progress import progress_bar
from jaqldask.cli.reports import stages_text, stats_text
from jaqldask.errors import JaqlError
from jaqldask.rewrite.evaluation import may_skip
from jaqldask.runtime.executor import Stream
from jaqldask.session.api import Session
from jaqldask.session.plans import plan_text, steps
from jaqldask.session.scope import Scope
from jaqldask.session.secrets import without_secrets
from jaqldask.syntax.parser import parse_statements
from jaqldask.syntax.statements import Assign, Evaluate, Explain, Materialize, Quit
from jaqldask.syntax.tree import Expr, Literal
from jaqldask.values.types import Value, is_descriptor


def report(error: JaqlError) -> None:
    click.echo(f"error: {error}", err=True)


def _wrote_to_stdout(tree: Expr, value: Value) -> bool:
    """Those rows must not be followed by the descriptor that `write` gives."""
    return is_descriptor(value) and value["location"] == "-" and not may_skip(tree)


@dataclass
class Runner:
    session: Session
    scope: Scope
    form: str | None
    explain: bool
    stats: bool
    #: The most rows to show of an array.
    limit: int | None = None

    def run(self, text: str, name: str | None = None) -> bool:
        """Whether the script ended without `quit`."""
        if self.explain:
            self._explain(text, name)
            return True
        for statement in parse_statements(text, self.scope, name):
            if isinstance(statement, Quit):
                return False
            with progress_bar(self.session.executor):
                tree = self.session.interpreter.execute(statement, self.scope)
            if isinstance(statement, Explain) and isinstance(tree, Literal):
                write_text(tree.value)
            elif tree is not None:
                self._show(tree)
            is_eager = isinstance(statement, Assign) and statement.eager
            if is_eager or isinstance(statement, Evaluate | Materialize):
                self._report_stats()
        return True

    def describe(self, location: str) -> None:
        from jaqldask.cli.describe import describe

        with progress_bar(self.session.executor):
            paths = describe(self.session, self.scope, location, self.form in (None, "table"))
        write_value(paths, self.form or "table")
        self._report_stats()

    def _show(self, tree: Expr) -> None:
        interpreter, form = self.session.interpreter, self.form or "json"
        with progress_bar(self.session.executor) as hide_bar:
            if self.limit is not None:
                value = interpreter.beginning(tree, self.limit + 1)
            else:
                with interpreter.result(tree) as value:
                    if isinstance(value, Stream):
                        write_rows(value, form, hide_bar if sys.stdout.isatty() else lambda: None)
                        return
        if self.limit is not None and type(value) is list and len(value) > self.limit:
            write_value(value[: self.limit], form)
            write_text(f"... the first {self.limit} rows only; count() or write() takes them all")
        elif not _wrote_to_stdout(tree, value):
            write_value(without_secrets(value), form)

    def _explain(self, text: str, name: str | None) -> None:
        for step in steps(self.session.interpreter, text, self.scope, name):
            write_text(plan_text(self.session.interpreter, step))
            if step.tree is not None and (stages := self.session.executor.stages(step.tree)):
                write_text(stages_text(stages))

    def _report_stats(self) -> None:
        if self.stats:
            click.echo(stats_text(self.session.stats), err=True)
