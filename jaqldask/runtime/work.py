"""What a task does: a reader's batches go through a stage's loop into a collector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import length_hint
from typing import Any, TypeAlias

import msgspec

from jaqldask.codegen.programs import StageFunction, stage_code
from jaqldask.errors import located
from jaqldask.functions.declare import Effect
from jaqldask.io.base import Batch, ColumnBatch
from jaqldask.plan.stage import Stage
from jaqldask.rewrite.evaluation import effects
from jaqldask.runtime.blocks import BlockWriter, Input
from jaqldask.runtime.context import Environment, QueryContext
from jaqldask.syntax.tree import Variable
from jaqldask.values.context import FAULTS
from jaqldask.values.types import Value

#: A list of values for each column of a stage; for a collector that takes them, Arrow arrays.
Chunk: TypeAlias = tuple[Any, ...]
#: The rows that a reader hands on at a time.
BATCH_ROWS = 4096


class Late(msgspec.Struct, frozen=True):
    """A value that another task computes: its position among a task's late arguments."""

    position: int


class Task:
    """One partition's run of a `Work`."""

    def __init__(
        self,
        context: QueryContext,
        work: Work,
        number: int,
        piece: Any,
        inputs: list[Input],
        late: list[Any],
        check: Callable[[], None],
    ) -> None:
        self.context = context
        self.report = context.report
        self.number = number
        self.piece = piece
        self.inputs = inputs
        self.values = {
            variable: late[value.position] if type(value) is Late else value
            for variable, value in work.values.items()
        }
        #: Raises if the task's result is no longer wanted.
        self.check = check
        self.blocks = BlockWriter(context.engine.folder)
        #: For `top`: the key past which rows are dropped, and the classes that compare with it.
        self.cutoff: tuple[Value, frozenset[type]] = (None, frozenset())

    @property
    def buffer(self) -> int:
        return self.context.engine.buffer


class Reader(ABC):
    #: Its rows are tuples of this many values.
    width: int | None = None
    #: Only the client's process can run it.
    client_only = False

    @abstractmethod
    def batches(self, task: Task) -> Iterator[Batch | ColumnBatch]: ...


class Collector(ABC):
    """Its result is the blocks that it stores, and a note to the client."""

    takes_arrow = False

    @abstractmethod
    def collect(self, chunks: Iterator[Chunk], task: Task) -> Any: ...


class Unpacked(ABC):
    """A value that is sent in one form, and made ready once in each worker."""

    @property
    @abstractmethod
    def value(self) -> Value: ...


class Work:
    def __init__(
        self,
        reader: Reader,
        stage: Stage,
        collector: Collector,
        values: dict[Variable, Any],
        environment: Environment,
    ) -> None:
        self.reader = reader
        self.stage = stage
        self.collector = collector
        self.values = values
        self.environment = environment
        self._loops: dict[tuple[Any, bool], StageFunction] = {}
        self._kernels: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Work, (self.reader, self.stage, self.collector, self.values, self.environment)

    @cached_property
    def calls_python(self) -> bool:
        return Effect.CALLS in effects(*self.stage.expressions)

    @cached_property
    def _outer(self) -> list[Variable]:
        return self.stage.outer_variables

    def chunks(self, task: Task) -> Iterator[Chunk]:
        outer = [task.values[variable] for variable in self._outer]
        outer = [value.value if isinstance(value, Unpacked) else value for value in outer]
        for batch in self.reader.batches(task):
            task.check()
            if isinstance(batch, ColumnBatch):
                task.report.rows += batch.table.num_rows
                for rows in _as_rows(batch):
                    yield from self._through_loop(rows, task, outer)
            else:
                task.report.rows += len(batch.rows)
                yield from self._through_loop(batch, task, outer)

    def _through_loop(self, batch: Batch, task: Task, outer: list[Value]) -> Iterator[Chunk]:
        form = batch.shape, batch.lines is not None
        if form not in self._loops:
            self._loops[form] = stage_code(self.stage, *form).compiled("stage")
        rows = iter(batch.rows)
        try:
            yield from self._loops[form](rows, batch.lines, *task.cutoff, *outer)
        except FAULTS as fault:
            error = located(fault)
            if batch.origin and not error.origin:
                error.origin = batch.origin(max(len(batch.rows) - length_hint(rows) - 1, 0))
            raise error from None


def _as_rows(batch: ColumnBatch) -> Iterator[Batch]:
    from jaqldask.io.arrow import to_rows

    def origin_from(start: int) -> Callable[[int], str] | None:
        origin = batch.origin
        return (lambda position: origin(start + position)) if origin else None

    for start in range(0, batch.table.num_rows, BATCH_ROWS):
        count = min(BATCH_ROWS, batch.table.num_rows - start)
        yield Batch(to_rows(batch.table.slice(start, count)), origin_from(start))
