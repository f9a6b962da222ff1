"""What a plan asks of the place where it runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from jaqldask.runtime.reports import Report

if TYPE_CHECKING:
    from jaqldask.runtime.work import Work


class Ref(msgspec.Struct, frozen=True, eq=False):
    """A value that Dask holds or will compute. Wherever one may stand, so may a plain value."""

    key: Any
    #: The Dask task and the values that it needs; or the future or collection that has the key.
    task: Any = None
    needs: Sequence[Ref] = ()
    owner: Any = None


class Partition(msgspec.Struct, frozen=True):
    #: For the reader: splits, rows, a range of keys.
    piece: Any = None
    #: Blocks or other values, in a list for each of the reader's inputs.
    inputs: Sequence[Sequence[Any]] = ()

    @property
    def is_held_by_dask(self) -> bool:
        return any(type(value) is Ref for values in self.inputs for value in values)


class Assignment(msgspec.Struct, frozen=True):
    work: Work
    number: int
    partition: Partition
    late: Sequence[Ref] = ()


class TaskSet(msgspec.Struct, frozen=True):
    """The tasks of one stage."""

    name: str
    assignments: list[Assignment]
    models: dict[str, Any]
    #: Worth the cost of other processes.
    is_large: bool
    #: About how many bytes they read; infinite where that says nothing of their work.
    size: float
    #: Called for each finished task, in any order.
    watch: Callable[[Report], None]


class Output(msgspec.Struct, frozen=True):
    """A task's blocks and its report; a `Ref` in place of either while Dask has it."""

    data: Any
    report: Any


class NeedsRecords(Exception):
    """A lazy plan cannot go on without a value that only running it would give."""


class Engine(ABC):
    #: Tasks only join a graph, so no report can be seen.
    is_lazy = False
    #: Where tasks spill; None where Dask does it.
    folder: str | None = None
    split_size: int | None = None

    @property
    @abstractmethod
    def workers(self) -> int: ...

    @property
    @abstractmethod
    def buffer(self) -> int:
        """How many encoded bytes an operator may hold."""

    @property
    def largest_input(self) -> int:
        """How many bytes a task should read, if it may store them all."""
        return 2 * self.buffer

    def is_large(self, size: int) -> bool:
        """Whether this many bytes of input are worth spreading over the workers."""
        return True

    @abstractmethod
    def run(self, tasks: TaskSet) -> list[Output]:
        """In order, up to and including the first that reports an error."""

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A quick call, made where its arguments are. They may be `Ref`s, or lists of them."""
        return function(*arguments)

    def shared(self, value: Any) -> Any:
        """What to give in place of a value that many calls of `apply` take."""
        return value

    def merge_by_bucket(self, merge: Callable[[Any, Any], Any], shares: list[Any]) -> list[Any]:
        """Fewer shares, where each bucket's lists of blocks may have been merged in order."""
        return shares

    def shares_folder(self, folder: str) -> bool:
        """Whether every worker sees this folder of the client's."""
        return True

    def fetch(self, values: list[Any]) -> list[Any]:
        """The values themselves, in this process."""
        return values
