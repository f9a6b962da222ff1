"""The interactive shell."""

from __future__ import annotations

import inspect
import os
import re
import shutil
from pathlib import Path

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer

from jaqldask.cli.editing import JaqlCompleter, JaqlLexer
from jaqldask.cli.output import write_text
from jaqldask.cli.running import Runner, report
from jaqldask.errors import JaqlError, mask_secrets, suggest
from jaqldask.functions.declare import BUILTINS
from jaqldask.functions.python import PythonFunction
from jaqldask.session.variables import Global
from jaqldask.syntax.parser import IncompleteQuery, parse_statements
from jaqldask.syntax.printer import to_text
from jaqldask.syntax.statements import Assign, Extern
from jaqldask.syntax.tree import Named
from jaqldask.values.text import describe

_HELP = re.compile(r"\s*help\s*(?:\(\s*['\"]?([\w$]*)['\"]?\s*\))?\s*;?\s*")
_GUIDE = """\
Enter runs a whole statement, or adds a line to an unfinished one. Alt-Enter always adds a line.
Tab completes names, and paths inside quotes. help(name) explains a function or a variable.
Ctrl-C cancels a query. Ctrl-D or quit ends the shell."""
_RESERVED_LINES, _FEWEST_ROWS = 5, 5


class _MaskedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(mask_secrets(string))


def _history() -> History:
    file = Path(os.environ.get("JAQL_HISTORY") or Path.home() / ".jaqldask_history")
    try:
        file.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return _MaskedHistory(file)


class Shell:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._scope = runner.scope
        runner.form = runner.form or "jaql"

    def run(self) -> None:
        prompt: PromptSession[str] = PromptSession(
            "jaql> ",
            prompt_continuation="....> ",
            multiline=True,
            history=_history(),
            lexer=PygmentsLexer(JaqlLexer),
            completer=JaqlCompleter(self._scope),
            complete_while_typing=False,
            key_bindings=self._keys(),
        )
        write_text("jaqldask: help explains the keys, quit ends the shell.")
        while True:
            try:
                if not self._answer(prompt.prompt()):
                    return
            except EOFError:
                return
            except KeyboardInterrupt:
                click.echo("cancelled", err=True)
            except JaqlError as error:
                report(error)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter")
        def run_or_continue(event: KeyPressEvent) -> None:
            if self._is_unfinished(event.current_buffer.text):
                event.current_buffer.newline(copy_margin=False)
            else:
                event.current_buffer.validate_and_handle()

        @keys.add("escape", "enter")
        def add_line(event: KeyPressEvent) -> None:
            event.current_buffer.newline()

        return keys

    def _is_unfinished(self, text: str) -> bool:
        scope = self._scope.scratch()
        try:
            for statement in parse_statements(text, scope):
                if isinstance(statement, Assign | Extern):
                    scope.define(Global(statement.name))
        except JaqlError as error:
            return isinstance(error, IncompleteQuery)
        return False

    def _answer(self, text: str) -> bool:
        if (asked := _HELP.fullmatch(text)) and not self._scope.lookup("help"):
            write_text(self._help(asked[1]) if asked[1] else _GUIDE)
            return True
        if text.lstrip().startswith("->"):
            raise JaqlError(
                "a statement cannot start with ->",
                hint="to go on to a new line, end the line with -> or press Alt-Enter",
            )
        self._runner.limit = max(shutil.get_terminal_size().lines - _RESERVED_LINES, _FEWEST_ROWS)
        return self._runner.run(text)

    def _help(self, name: str) -> str:
        if variable := self._scope.lookup(name):
            return _about(variable)
        if name not in BUILTINS:
            raise JaqlError(f"{name} is not defined", hint=suggest(name, self._scope.names()))
        function = BUILTINS[name]
        heading = f"{name}({', '.join(function.parameter_names)})"
        return f"{heading}\n\n{inspect.getdoc(function.declaration) or ''}"


def _about(variable: Global) -> str:
    match variable.definition:
        case None:
            return f"{variable.name} has no value"
        case Named(name, PythonFunction() as function):
            heading = f"{name}({', '.join(function.parameter_names)})"
            return f"{heading}\n\n{inspect.getdoc(function.function) or 'A Python function.'}"
        case Named(name, value):
            return mask_secrets(f"{name} is {describe(value)}")
        case definition:
            return mask_secrets(f"{variable.name} = {to_text(definition)}")
