"""`Session`, and the functions that use one for a single script."""

from __future__ import annotations

import os
import re
import weakref
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any, Self

from jaqldask.errors import JaqlError, suggest
from jaqldask.functions.capture import BatchFunction, RegisteredFunction
from jaqldask.io.formats.base import FileFormat
from jaqldask.io.registry import Connector
from jaqldask.runtime.collections import bind
from jaqldask.runtime.executor import Executor
from jaqldask.runtime.reports import Stats
from jaqldask.runtime.settings import Settings, is_client
from jaqldask.session.modules import ModulePath, Modules
from jaqldask.session.plans import plan_text, steps
from jaqldask.session.receiving import refuse_senders
from jaqldask.session.scope import Scope
from jaqldask.session.script import Interpreter
from jaqldask.session.variables import Global, closed
from jaqldask.syntax.lexer import NAME, RESERVED
from jaqldask.syntax.tree import Expr, Named
from jaqldask.values.types import Array, Value

if TYPE_CHECKING:
    from dask.bag import Bag


class Session:
    """Runs Jaql scripts. Assignments, imports and registered functions last until it ends.

    `scheduler` is "sync", "threads", "processes", a `distributed.Client`, or None to choose.
    `split_size` and `memory_limit` are bytes, or text such as "64MiB". One thread at a time may
    use a session.
    """

    def __init__(
        self,
        scheduler: Any = None,
        split_size: int | str | None = None,
        module_path: ModulePath = None,
        *,
        workers: int | None = None,
        memory_limit: int | str | None = None,
        spill_dir: str | os.PathLike[str] | None = None,
        optimize: bool = True,
    ) -> None:
        self._settings = Settings(
            scheduler=scheduler,
            split_size=split_size,
            workers=workers,
            memory_limit=memory_limit,
            spill_dir=spill_dir,
            optimize=optimize,
        )
        self.scope = Scope(self._constant, registered={})
        self.executor = Executor(self._settings, self.scope.listing)
        self.interpreter = Interpreter(self.executor, Modules(module_path))

    def run(self, text: str, /, **variables: Any) -> Value:
        """Run a script, and give the value of its last statement."""
        return self.interpreter.value(self._last(text, variables))

    def iterate(self, text: str, /, **variables: Any) -> Generator[Value]:
        """The elements of the last statement's array, in order, computed as they are asked for."""
        batches = self.interpreter.batches(self._last_expression(text, variables))

        def elements() -> Generator[Value]:
            with closing(batches):
                for batch in batches:
                    yield from batch

        return elements()

    def arrow(self, text: str, /, **variables: Any) -> Any:
        """The last statement's records as a `pyarrow.Table`."""
        from jaqldask.session.tables import arrow_table

        return arrow_table(self.interpreter.batches(self._last_expression(text, variables)))

    def dataframe(self, text: str, /, **variables: Any) -> Any:
        """The last statement's records as a Dask DataFrame. They are computed now, and kept."""
        from jaqldask.session import tables

        tables.require_pandas()
        if is_client(scheduler := self._settings.chosen_scheduler()):
            return tables.cluster_frame(self.bag(text, **variables), scheduler)
        return tables.local_frame(self.arrow(text, **variables))

    def bag(self, text: str, /, **variables: Any) -> Bag:
        """Run all but the last statement, and give that one's array as a lazy `Bag`."""
        last = self._last_expression(text, variables)
        refuse_senders(last)
        rows: Bag = self.executor.bag(last)
        return rows

    def explain(self, text: str, /, **variables: Any) -> str:
        """The script's plan, as Jaql text that runs. Nothing runs now, apart from imports."""
        planned = steps(self.interpreter, _script(text), self.scope_with(variables))
        return "\n".join(plan_text(self.interpreter, step) for step in planned)

    def register(self, name: str, function: Callable[..., Any], *, batch: bool = False) -> None:
        """Let queries call a Python function by this name.

        With `batch`, it gets a list for each positional argument and gives as many results.
        """
        if not re.fullmatch(NAME, _string("a function's name", name)) or name in RESERVED:
            raise ValueError(f"a query could not call a function named {name!r}")
        if not callable(function):
            raise TypeError(f"register() needs a callable, not {type(function).__name__}")
        wrapped = (BatchFunction if batch else RegisteredFunction)(function, name)
        self.scope.variables.pop(name, None)
        self.scope.registered[name] = Global(name, Named(name, wrapped))

    def put_model(self, name: str, model: Any) -> None:
        """Store any picklable object for `getModel(name)`. Each worker gets it once."""
        self.executor.models[_string("a model's name", name)] = model

    def get_model(self, name: str) -> Any:
        """The object that `putModel` or `put_model` stored."""
        if _string("a model's name", name) not in (models := self.executor.models):
            raise JaqlError(f"there is no model '{name}'", hint=suggest(name, models))
        return models[name]

    @property
    def captured(self) -> dict[str, Array]:
        """The rows that `collectRecords` last kept under each name."""
        return self.interpreter.captured

    def register_format(self, name: str, kind: type) -> None:
        """Let a `FileFormat` or `Connector` class serve descriptors of the type `name`."""
        if not (isinstance(kind, type) and issubclass(kind, FileFormat | Connector)):
            raise TypeError(f"a format must be a subclass of FileFormat or Connector, not {kind!r}")
        self.executor.adapters[_string("a format's name", name)] = kind

    @property
    def stats(self) -> Stats:
        """The rows, bytes, skipped records, seconds and stages of the last statement."""
        return self.executor.stats

    def close(self) -> None:
        """Remove the temporary files that `:=` kept."""
        self.executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def scope_with(self, variables: dict[str, Any]) -> Scope:
        """The names that a script sees when it is given these Python variables."""
        passed = [Global(name, bind(name, value)) for name, value in variables.items()]
        return self.scope.with_passed(passed)

    def _constant(self, expression: Expr) -> Value:
        return self.executor.evaluate(closed(expression))

    def _last(self, text: str, variables: dict[str, Any]) -> Expr | None:
        return self.interpreter.last(_script(text), self.scope_with(variables))

    def _last_expression(self, text: str, variables: dict[str, Any]) -> Expr:
        if (last := self._last(text, variables)) is None:
            raise JaqlError("the script must end with an expression that gives an array")
        return last


def _script(text: str) -> str:
    return _string("a script", text)


def _string(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    return text


def run(text: str, /, **variables: Any) -> Value:
    """Run a script in a new session, and give the value of its last statement."""
    with Session() as session:
        return session.run(text, **variables)


def bag(text: str, /, **variables: Any) -> Bag:
    """The array that a script's last statement gives, as a lazy `dask.bag.Bag`."""
    session = Session()
    rows = session.bag(text, **variables)
    # The session's temporary files must last. Bags made from this one share its layer.
    weakref.finalize(rows.dask.layers[rows.name], session.close)
    return rows
