"""The contract between the runtime and everything that can be read or written."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from jaqldask.values.types import Array
from jaqldask.values.use import WHOLE, Condition, Use

if TYPE_CHECKING:
    import pyarrow as pa


class Request(msgspec.Struct, frozen=True):
    """What a query needs of a source's elements. A source may always give more."""

    use: Use = WHOLE
    conditions: tuple[Condition, ...] = ()


class Batch(msgspec.Struct):
    """Consecutive elements: about 256 KiB of input, or a few thousand rows."""

    rows: Array
    #: Where the row at a position came from ("a.jsonl, line 7"). Called only for an error.
    origin: Callable[[int], str] | None = None
    #: Only for JSON lines: the rows are Structs of this `io.structs.Shape`, and their source lines.
    shape: Any = None
    lines: list[bytes] | None = None


class ColumnBatch(msgspec.Struct):
    """Consecutive records as Arrow columns. `io.arrow.to_rows` gives their values."""

    table: pa.Table
    origin: Callable[[int], str] | None = None


class Split(Protocol):
    """A piece of a source that one task reads. It must pickle."""

    @property
    def size(self) -> int:
        """About how many bytes of plain data it holds; for a compressed file, once unpacked."""


class Tally(msgspec.Struct):
    """What reading met. Each task fills one, and the source sees them all at the end."""

    bytes: int = 0
    skipped: int = 0
    #: Whatever the source wants to remember of the skipped records.
    rejects: list[Any] = []


class WrongGuess(Exception):
    """A split contradicts `Source.guess`."""


class Source(ABC):
    """Something to read. It is made in the client, pickled, and read in the workers.

    Making one may list files and read metadata, but no records.
    """

    #: Each split gets a task and a core of its own, whatever its size.
    task_per_split: bool = False
    #: Only the client's process can read it, as with standard input.
    client_only: bool = False
    #: Reading needs facts about the whole input, such as the types of a CSV file's columns.
    needs_survey: bool = False
    #: `finish` has work to do, so even a lazy bag must wait for every split before its first row.
    needs_finish: bool = False
    #: Its batches are `ColumnBatch`es.
    columnar: bool = False
    #: The fields by which the elements are known to be sorted, and whether each descends.
    sorted_by: tuple[tuple[str, bool], ...] = ()

    @property
    @abstractmethod
    def size(self) -> int:
        """About how many bytes of plain data there are in all."""

    @abstractmethod
    def describe(self) -> str:
        """A short name for plans and progress bars, with no secret in it."""

    @abstractmethod
    def splits(self, size: int, request: Request) -> Sequence[Split]:
        """Pieces of about `size` bytes, in order. The runtime packs small ones into one task."""

    @abstractmethod
    def read(
        self, split: Any, request: Request, facts: Any, tally: Tally
    ) -> Iterator[Batch | ColumnBatch]:
        """The split's elements in order. The rows before a bad record come before its error."""

    def survey(self, split: Any, request: Request) -> Any:
        """What one split adds to the facts."""
        return None

    def conclude(self, surveys: list[Any], request: Request) -> Any:
        """The facts for `read`, from every split's survey in order."""
        return None

    def guess(self, request: Request) -> Any:
        """Likely facts from a glance at the input, or None.

        `read` must raise `WrongGuess` in some split unless they are the true facts. On that, or
        on any error, the runtime drops the stage's output, surveys, and reads again.
        """
        return None

    def finish(self, tallies: list[Tally]) -> None:  # noqa: B027 - optional
        """After all splits, before any output is committed: check totals and write rejects."""


class Sink(ABC):
    """Somewhere to write. It is made in the client, pickled, and written from the workers."""

    #: One process must write everything, in order, as a single part: in the client.
    serial: bool = False
    #: Writing needs facts about all rows, such as the union of their fields.
    needs_survey: bool = False
    #: Parts come as blocks of whole JSON lines (`write_json`), not as values.
    takes_json: bool = False
    #: A batch for `survey` and `write` may be an Arrow table in place of a list of its records.
    takes_tables: bool = False
    #: A Jaql function of an array that the runtime applies first, such as a sort; or None.
    arrange: Any = None

    @abstractmethod
    def describe(self) -> str:
        """A short name for plans and progress bars, with no secret in it."""

    def prepare(self) -> None:  # noqa: B027 - optional
        """Before any work: refuse a location that cannot be replaced. Changes nothing."""

    def survey(self, batches: Iterable[Array]) -> Any:
        """What one part's rows add to the facts."""
        return None

    def conclude(self, surveys: list[Any]) -> Any:
        """The facts for `write` and `commit`, from every part's survey in order."""
        return None

    @abstractmethod
    def write(self, part: int, batches: Iterable[Array], facts: Any) -> Any:
        """Stage one part where no reader sees it, and give a small receipt.

        A part may be written again after a worker dies; only the receipts given to `commit` count.
        """

    def write_json(self, part: int, blocks: Iterable[bytes]) -> Any:
        """Like `write`, for a sink that `takes_json`."""
        raise NotImplementedError

    @abstractmethod
    def commit(self, receipts: list[Any], facts: Any) -> None:
        """Make the parts, one or more in order, visible as a whole."""

    @abstractmethod
    def abort(self) -> None:
        """Remove whatever was staged. Earlier output stays."""
