"""A dataset that is not yet computed: where its rows come from, and the steps so far."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
from msgspec.structs import replace

from jaqldask.io.base import Batch, Request, Tally
from jaqldask.runtime.blocks import blocks_of
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.work import BATCH_ROWS, Reader, Task
from jaqldask.syntax.tree import Binding, Block, Expand, Expr, Index, Literal, Var, Variable
from jaqldask.values.types import Array
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner


class Opened(msgspec.Struct, frozen=True):
    reader: Reader
    partitions: Sequence[Partition]
    #: What the reader looks up in its task.
    values: dict[Variable, Any] = {}
    #: The reader goes by a guess, which may prove wrong.
    is_guess: bool = False
    details: dict[str, str] = {}


class Origin(ABC):
    name: str
    #: About how many bytes it holds.
    size: int
    #: The stages that it comes from.
    after: Sequence[int] = ()
    #: It is worth a core a partition, whatever its size.
    is_slow = False
    #: Its rows come from outside the query.
    is_input = False
    needs_finish = False

    @abstractmethod
    def open(self, planner: Planner, request: Callable[[], Request], may_guess: bool) -> Opened: ...

    def finish(self, tallies: list[Tally]) -> None:  # noqa: B027 - optional
        """After its partitions are read."""


class Ready(Origin):
    """Partitions that are the same whatever is asked of them."""

    def __init__(
        self,
        name: str,
        reader: Reader,
        partitions: Sequence[Partition],
        size: int,
        after: Sequence[int] = (),
        values: dict[Variable, Any] | None = None,
    ) -> None:
        self.name = name
        self.size = size
        self.after = after
        self.opened = Opened(reader, partitions, values or {})

    def open(self, planner: Planner, request: Callable[[], Request], may_guess: bool) -> Opened:
        return self.opened


class Branch(msgspec.Struct, frozen=True):
    origin: Origin
    rows: Variable
    pipeline: Expr
    #: Values of this branch's own, which take the place of the planner's.
    values: dict[Variable, Any] = {}
    details: dict[str, str] = {}
    #: The stages that made those values.
    after: tuple[int, ...] = ()


#: Branches, one after another. There is at least one, with at least one partition.
Flow: TypeAlias = list[Branch]


class Dataset(ABC):
    """What `unspool` reads, other than an array."""

    @abstractmethod
    def flow(self, planner: Planner, use: Use) -> Flow: ...


def flow_from(origin: Origin) -> Flow:
    rows = Variable("rows")
    return [Branch(origin, rows, Var(rows))]


def then(flow: Flow, step: Any) -> Flow:
    """With one more filter, transform or expand, whose own source is ignored."""
    return [replace(branch, pipeline=replace(step, source=branch.pipeline)) for branch in flow]


def over_tuples(origin: Origin, variables: Sequence[Variable], body: Expr) -> Flow:
    """`body`'s elements for each row, whose parts are the values of `variables`."""
    row = Variable("row")
    parts = [Binding(name, Index(Var(row), Literal(at))) for at, name in enumerate(variables)]
    return then(flow_from(origin), Expand(Literal(None), row, Block(tuple(parts), body)))


def size_of(flow: Flow) -> int:
    return sum(branch.origin.size for branch in flow)


def in_batches(rows: Iterable[Any], count: int = BATCH_ROWS) -> Iterator[Batch]:
    rows = iter(rows)
    while batch := list(islice(rows, count)):
        yield Batch(batch)


class PieceReader(Reader):
    """The rows are the partition's piece."""

    def __init__(self, client_only: bool) -> None:
        self.client_only = client_only

    def batches(self, task: Task) -> Iterator[Batch]:
        return in_batches(task.piece)


def flow_of_rows(rows: Iterable[Any], size: int = 0, name: str = "array") -> Flow:
    """Rows that this process has, or makes as they are asked for."""
    reader = PieceReader(client_only=type(rows) is not list or len(rows) > BATCH_ROWS)
    return flow_from(Ready(name, reader, [Partition(rows)], size))


def stored_rows(task: Task) -> Iterator[Array]:
    return (block.load() for block in blocks_of(task.inputs[0]))


class BlockReader(Reader):
    def batches(self, task: Task) -> Iterator[Batch]:
        return map(Batch, stored_rows(task))
