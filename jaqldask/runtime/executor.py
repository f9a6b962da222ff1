"""Runs a session's statements, each with its own engine and temporary folders."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import weakref
from collections import ChainMap
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from jaqldask.codegen.programs import evaluate
from jaqldask.plan.datasets import is_dataset
from jaqldask.runtime.blocks import random_name
from jaqldask.runtime.context import Environment, QueryContext
from jaqldask.runtime.engines.base import Engine
from jaqldask.runtime.engines.local import LocalEngine
from jaqldask.runtime.reports import Progress, StageView, Stats
from jaqldask.runtime.settings import Settings, is_client
from jaqldask.runtime.shipments import Shipment, pack
from jaqldask.syntax.limits import allow_deep_trees
from jaqldask.syntax.tree import Expr
from jaqldask.values.types import Array, Record, Value
from jaqldask.values.use import WHOLE

if TYPE_CHECKING:
    from dask.bag.core import Bag


class Stream:
    """A dataset's rows in order, a list at a time. Closing it leaves the rest uncomputed."""

    def __init__(self, batches: Generator[Array, None, None]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[Array]:
        return self._batches

    def close(self) -> None:
        self._batches.close()


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


class Executor:
    def __init__(self, settings: Settings, global_variables: Callable[[], list[Record]]) -> None:
        allow_deep_trees()
        self.settings = settings
        self.stats = Stats()
        self.progress: Callable[[Progress], None] | None = None
        self.receivers: dict[str, Callable[[Any], None]] = {}
        self.models: dict[str, Any] = {}
        self._global_variables = global_variables
        self._environment = Environment(settings.optimize)
        self._shipped: dict[tuple[str, bool], tuple[Any, Shipment]] = {}
        self._held: dict[str, Any] = {}
        self._kept: dict[str, Any] = {}
        self._lasting = self._new_folder()
        self._cleanup = weakref.finalize(self, _remove, self._lasting)

    @property
    def options(self) -> Record:
        return self._environment.options

    @property
    def adapters(self) -> dict[str, Any]:
        return self._environment.adapters

    def close(self) -> None:
        self._shipped.clear()
        self._held.clear()
        self._kept.clear()
        _remove(self._lasting)

    def _new_folder(self) -> str:
        """A folder that is made only when something is put in it."""
        parent = self.settings.spill_dir or tempfile.gettempdir()
        return os.path.join(parent, f"jaqldask-{random_name()}")

    def _ship_model(self, name: str, in_file: bool = False) -> Shipment:
        model = self.models[name]
        found = self._shipped.get((name, in_file))
        if found is None or found[0] is not model:
            found = model, pack("model", model, self._lasting if in_file else None)
            self._shipped[name, in_file] = found
        return found[1]

    def _engine(self, folder: str) -> Engine:
        scheduler = self.settings.chosen_scheduler()
        if not is_client(scheduler):
            return LocalEngine(
                self.settings, scheduler, folder, lambda n: self._ship_model(n, True)
            )
        from jaqldask.runtime.engines.cluster import ClusterEngine

        return ClusterEngine(self.settings, scheduler, self._ship_model, self._held)

    @contextmanager
    def _statement(self, keep: bool = False) -> Iterator[QueryContext]:
        started, folder = time.perf_counter(), self._new_folder()
        environment = self._environment
        environment.temporary_folder = self._lasting if keep else folder
        environment.counts = {None: environment.counts.get(None, 0)}
        context = QueryContext(environment, self._engine(folder), self.models)
        context.receivers, context.progress = self.receivers, self.progress
        context.global_variables = self._global_variables
        context.kept = self._kept if keep else ChainMap({}, self._kept)
        self.stats = context.stats
        try:
            yield context
        finally:
            _remove(folder)
            context.stats.seconds = time.perf_counter() - started

    def evaluate(self, expression: Expr, keep: bool = False) -> Value:
        """With `keep`, temporary locations last until the session closes."""
        with self._statement(keep) as context, context.active():
            return evaluate(context.prepare(expression), {})

    def stream(self, expression: Expr) -> Stream | Value:
        with self._statement() as context, context.active():
            plan = context.prepare(expression)
            if not is_dataset(plan):
                return evaluate(plan, {})
        return Stream(self._batches(plan))

    def _batches(self, plan: Expr) -> Generator[Array, None, None]:
        from jaqldask.runtime.operators.collecting import stream
        from jaqldask.runtime.planner import Planner

        with self._statement() as context:
            planner = Planner(context, {})
            with context.active():
                batches = stream(planner, planner.flow(plan, WHOLE), WHOLE)
            while True:
                with context.active():
                    rows = next(batches, None)
                if rows is None:
                    return
                yield rows

    @contextmanager
    def _lazy_statement(self) -> Iterator[QueryContext]:
        from jaqldask.runtime.engines.lazy import LazyEngine

        with self._statement(keep=True) as context, context.active():
            context.engine = LazyEngine(context.engine, self._ship_model)
            yield context

    def bag(self, expression: Expr) -> Bag:
        from jaqldask.runtime.bags import lazy_bag

        with self._lazy_statement() as context:
            return lazy_bag(context, context.prepare(expression))

    def stages(self, expression: Expr) -> list[StageView]:
        from jaqldask.runtime.bags import dry_run

        with self._lazy_statement() as context:
            context.views = []
            dry_run(context, context.prepare(expression))
            return context.views

    def explain(self, expression: Expr, shadowed: Collection[str] = ()) -> str:
        """`shadowed` are the names that will mean variables where the text is run."""
        from jaqldask.plan.explain import explain

        with self._statement() as context, context.active():
            return explain(context.prepare(expression), shadowed)
