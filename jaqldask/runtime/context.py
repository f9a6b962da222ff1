"""The context of a running statement, in the client or in a task."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.structs import replace

from jaqldask.codegen.programs import evaluate
from jaqldask.errors import JaqlError, Site, located, suggest
from jaqldask.rewrite.driver import rewrite
from jaqldask.rewrite.evaluation import is_pure
from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.reports import Forgiven, Progress, Report, StageView, Stats
from jaqldask.runtime.shipments import Shipment
from jaqldask.runtime.system import SYSTEM, System, prepared
from jaqldask.syntax.parser import parse_expression
from jaqldask.syntax.tree import BuiltinName, Expr, Lambda, Literal, Variable
from jaqldask.values.context import CURRENT, FAULTS
from jaqldask.values.types import Record, Value
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.engines.base import Engine
    from jaqldask.runtime.flows import Dataset

T = TypeVar("T")


class Environment(msgspec.Struct):
    """The part of a session that tasks see."""

    optimize: bool = True
    options: Record = {}
    adapters: dict[str, Any] = {}
    #: Of the registered handler.
    threshold: int = 0
    #: Errors swallowed so far, by the place of each `catch`; None is the registered handler.
    counts: dict[Site | None, int] = {}
    #: Where `temporary_location` points.
    temporary_folder: str = ""


class QueryContext:
    """See `values.context.Context`."""

    def __init__(self, environment: Environment, engine: Engine, models: dict[str, Any]) -> None:
        self.environment = environment
        self.engine = engine
        self.models = models
        self.report = Report()
        self.stats = Stats()
        self.progress: Callable[[Progress], None] | None = None
        #: Datasets that stand in for temporary locations, by location.
        self.kept: MutableMapping[str, Dataset] = {}
        #: Filled with a view of each stage, unless None.
        self.views: list[StageView] | None = None
        self.global_variables: Callable[[], list[Record]] = list
        #: None in a task, whose messages wait in its report.
        self.receivers: dict[str, Callable[[Any], None]] | None = None
        self._locals: dict[Hashable, Any] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        token = CURRENT.set(self)
        try:
            yield
        except FAULTS as error:
            raise located(error).with_traceback(None) from None
        finally:
            CURRENT.reset(token)

    @property
    def options(self) -> Record:
        return self.environment.options

    @property
    def adapters(self) -> dict[str, Any]:
        return self.environment.adapters

    def snapshot(self) -> Environment:
        now = self.environment
        return replace(
            now, options={**now.options}, adapters={**now.adapters}, counts={**now.counts}
        )

    def prepare(self, expression: Expr) -> Expr:
        return prepared(expression, self.environment.optimize, self.environment.threshold > 0)

    def query(self, text: str, /, **variables: Value) -> Value:
        return evaluate(self.prepare(parse_expression(text, System(variables))), {})

    def literal(self, text: str) -> Value:
        tree = parse_expression(text, _NoConstants())
        if not isinstance(tree, Lambda | Literal | BuiltinName):
            raise JaqlError("expected a schema or a function", site=tree.site)
        return evaluate(rewrite(tree, optimize=False), {})

    def run_job(self, job: Expr, variables: dict[Variable, Value], use: Use) -> Value:
        # Jobs run tasks, and tasks run jobs.
        from jaqldask.runtime.jobs import run_job

        return run_job(self, job, variables, use)

    def forgive(self, error: Exception, site: Site | None = None, threshold: int = 0) -> None:
        threshold = threshold if site else self.environment.threshold
        self._count(site, Forgiven(1, threshold, located(error).with_traceback(None)))

    def _count(self, site: Site | None, new: Forgiven) -> None:
        counts = self.environment.counts
        counts[site] = counts.get(site, 0) + new.count
        if counts[site] > new.threshold:
            raise new.last
        earlier = self.report.forgiven.get(site)
        self.report.forgiven[site] = replace(
            new, count=new.count + (earlier.count if earlier else 0)
        )

    def register_handler(self, threshold: int) -> None:
        self.environment.threshold = threshold
        self.environment.counts.pop(None, None)

    def absorb(self, report: Report) -> None:
        """Take in what a finished task counted and sent."""
        for site, forgiven in report.forgiven.items():
            self._count(site, forgiven)
        for channel, payload in report.messages:
            self.send(channel, payload)

    def send(self, channel: str, payload: Any) -> None:
        if self.receivers is None:
            self.report.messages.append((channel, payload))
        else:
            self.receivers[channel](payload)

    def model(self, name: str) -> Any:
        if name not in self.models:
            raise JaqlError(f"there is no model named '{name}'", hint=suggest(name, self.models))
        model = self.models[name]
        return model.unpack() if isinstance(model, Shipment) else model

    def local(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._locals:
            self._locals[key] = make()
        state: T = self._locals[key]
        return state

    def temporary_location(self) -> str:
        folder = self.environment.temporary_folder
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return os.path.join(folder, random_name())


class _NoConstants(System):
    """Text from data may spell a schema or a function, but reading it must run nothing."""

    def constant(self, expression: Expr) -> Value:
        if not is_pure(expression):
            raise JaqlError("a schema's argument must be a constant", site=expression.site)
        return SYSTEM.constant(expression)
