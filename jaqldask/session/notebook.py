"""The `%%jaql` cell."""

from __future__ import annotations

from inspect import ismodule
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import display

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import BUILTINS
from jaqldask.runtime.collections import bind
from jaqldask.session.api import Session
from jaqldask.session.diagram import plan_svg
from jaqldask.session.markup import value_html
from jaqldask.session.plans import plan_text, steps
from jaqldask.session.scope import Scope
from jaqldask.session.secrets import without_secrets
from jaqldask.session.variables import Global
from jaqldask.values.text import dumps
from jaqldask.values.types import Value

_OPTIONS = MagicArgumentParser("%%jaql")
_OPTIONS.add_argument("-o", "--output", metavar="NAME")
_OPTIONS.add_argument("-s", "--session", metavar="NAME")
_OPTIONS.add_argument("-n", "--rows", type=int, default=20)
_OPTIONS.add_argument("--plan", action="store_true")


class Notebook:
    def __init__(self, shell: Any) -> None:
        self._session = Session()
        self._python: dict[str, Any] = shell.user_ns
        self._hidden: dict[str, Any] = shell.user_ns_hidden

    def jaql(self, line: str, cell: str | None = None) -> Value:
        """Run Jaql that sees the notebook's variables. `%jaql query` gives a Python value.

        -o NAME  keep the whole result in this variable
        -s NAME  use the Session in this variable
        -n ROWS  show this many rows, not 20
        --plan   draw the plan, and run nothing
        """
        options = _OPTIONS.parse_argstring("" if cell is None else line)
        session = self._python.get(options.session) if options.session else self._session
        if not isinstance(session, Session):
            raise UsageError(f"{options.session} is not a jaqldask.Session")
        scope = self._scope(session)
        try:
            if cell is None:
                return session.interpreter.value(session.interpreter.last(line, scope))
            if options.plan:
                _draw(session, cell, scope)
            else:
                self._show(session, cell, scope, options.output, max(options.rows, 0))
        except JaqlError as error:
            # IPython shows these lines in place of a traceback through our own code.
            lines = f"JaqlError: {error}".splitlines()
            vars(error)["_render_traceback_"] = lambda: lines
            raise
        return None

    def _scope(self, session: Session) -> Scope:
        seen: dict[str, Global] = {}

        def python_variable(name: str) -> Global | None:
            name = name.removeprefix("$") if name not in BUILTINS else ""
            if name not in seen and name in self._python and self._is_visible(name):
                seen[name] = Global(name, bind(name, self._python[name]))
            return seen.get(name)

        scope = session.scope_with({})
        scope.outer = python_variable
        return scope

    def _is_visible(self, name: str) -> bool:
        """IPython's own names, such as `quit`, and modules would only hide Jaql's words."""
        hidden, value = self._hidden, self._python[name]
        return not (name in hidden and hidden[name] is value) and not ismodule(value)

    def _show(self, session: Session, text: str, scope: Scope, name: str | None, rows: int) -> None:
        interpreter = session.interpreter
        if (last := interpreter.last(text, scope)) is None:
            return
        if name:
            self._python[name] = value = interpreter.value(last)
        else:
            value = interpreter.beginning(last, rows + 1)
        shown = value[:rows] if type(value) is list else without_secrets(value)
        is_cut = type(value) is list and len(value) > rows
        plain = dumps(shown, indent=2) + "\n..." * is_cut
        display({"text/html": value_html(shown, is_cut), "text/plain": plain}, raw=True)


def _draw(session: Session, text: str, scope: Scope) -> None:
    for step in steps(session.interpreter, text, scope):
        views = {"text/plain": plan_text(session.interpreter, step)}
        if step.tree is not None and (stages := session.executor.stages(step.tree)):
            views["image/svg+xml"] = plan_svg(stages)
        display(views, raw=True)
