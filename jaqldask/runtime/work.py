"""What a task does: a reader's batches go through a stage's loop into a collector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import length_hint
from typing import TYPE_CHECKING, Any, TypeAlias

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

if TYPE_CHECKING:
    from jaqldask.codegen.vectors import VectorChunk

#: A list of values for each column of a stage; for a collector that keeps them, a `VectorChunk`.
Chunk: TypeAlias = Any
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
        self.uses_arrow = work.uses_arrow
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
    def batches(self, task: Task) -> Iterator[Batch | ColumnBatch | VectorChunk]: ...


class Collector(ABC):
    """Its result is the blocks that it stores, and a note to the client."""

    keeps_vectors = False

    def take_vectors(self, vectors: VectorChunk) -> Iterator[Chunk]:
        """Columns that are still in Arrow, in a form that `collect` takes."""
        return iter([vectors]) if self.keeps_vectors else vectors.as_lists(BATCH_ROWS)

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
        uses_arrow: bool = False,
    ) -> None:
        self.reader = reader
        self.stage = stage
        self.collector = collector
        self.values = values
        self.environment = environment
        #: The input is large enough to repay the import of pyarrow.
        self.uses_arrow = uses_arrow and environment.optimize
        self._loops: dict[tuple[Any, bool], StageFunction] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.reader, self.stage, self.collector, self.values, self.environment
        return Work, (*parts, self.uses_arrow)

    @cached_property
    def calls_python(self) -> bool:
        return Effect.CALLS in effects(*self.stage.expressions)

    @cached_property
    def _outer(self) -> list[Variable]:
        return self.stage.outer_variables

    def chunks(self, task: Task) -> Iterator[Chunk]:
        outer = {variable: task.values[variable] for variable in self._outer}
        batches: Iterator[Any] = self.reader.batches(task)
        if self.uses_arrow and self.stage.is_quicker_in_arrow:
            from jaqldask.runtime.transposing import transposed

            batches = transposed(batches, self.stage, outer, task.buffer // 4)
        for batch in batches:
            task.check()
            if isinstance(batch, Batch):
                task.report.rows += len(batch.rows)
                yield from self._through_loop(batch, task, outer)
            else:
                yield from self._through_kernel(batch, task, outer)

    def _through_kernel(
        self, batch: ColumnBatch | VectorChunk, task: Task, outer: dict[Variable, Value]
    ) -> Iterator[Chunk]:
        from jaqldask.codegen.kernels import run_on_columns
        from jaqldask.runtime.transposing import as_rows

        rows = batch.table if isinstance(batch, ColumnBatch) else batch
        task.report.rows += batch.table.num_rows if isinstance(batch, ColumnBatch) else batch.count
        optimize = self.environment.optimize
        if optimize and (vectors := run_on_columns(self.stage, rows, outer)) is not None:
            yield from self.collector.take_vectors(vectors)
            return
        for each in as_rows(batch, self.stage, outer, BATCH_ROWS, optimize):
            yield from self._through_loop(each, task, outer)

    def _through_loop(
        self, batch: Batch, task: Task, outer: dict[Variable, Value]
    ) -> Iterator[Chunk]:
        values = [value.value if isinstance(value, Unpacked) else value for value in outer.values()]
        form = batch.shape, batch.lines is not None
        if form not in self._loops:
            self._loops[form] = stage_code(self.stage, *form).compiled("stage")
        rows = iter(batch.rows)
        try:
            yield from self._loops[form](rows, batch.lines, *task.cutoff, *values)
        except FAULTS as fault:
            error = located(fault)
            if batch.origin and not error.origin:
                error.origin = batch.origin(max(len(batch.rows) - length_hint(rows) - 1, 0))
            raise error from None
