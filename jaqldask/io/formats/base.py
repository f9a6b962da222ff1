"""What a file format implements, and everything that it needs to do so."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, ColumnBatch, Request
from jaqldask.io.files import FileSplit, InputFile, byte_ranges, whole_file
from jaqldask.io.lines import MAX_RECORD_SIZE, line_chunks
from jaqldask.io.options import choice_option, count_option, names_option, option
from jaqldask.io.rejects import Position, Rejects
from jaqldask.values.types import Array, Record

__all__ = [
    "MAX_RECORD_SIZE",
    "Batch",
    "ColumnBatch",
    "FileFormat",
    "FileSplit",
    "InputFile",
    "Position",
    "Rejects",
    "Request",
    "byte_ranges",
    "choice_option",
    "count_option",
    "line_chunks",
    "names_option",
    "option",
    "whole_file",
]


class FileFormat:
    """A format knows its own bytes and nothing else.

    Globs, stores, compression, encodings, `onError`, `key=value` folders and committing are shared
    code. An instance is made in the client and pickled to the workers; threads may share it.

    An output file is `header`, then the bodies that `write` made for one or more parts, with
    `separator` between those that are not empty, then `footer`. A format whose files cannot be
    put together like that writes a complete file in `write`, and defines `join`.
    """

    #: Ends the names of the parts in an output folder, such as ".csv".
    extension: str = ""
    #: It reads and writes UTF-8, and the shared code applies the option `encoding`.
    is_text: bool = True
    #: A CR alone ends a line too. This is for line numbers; tell `line_chunks` as well.
    lone_cr: bool = False
    #: The option `compression` is the format's own, and the shared code compresses nothing.
    compresses_itself: bool = False
    #: Output is one file by default, even at a location with no extension.
    one_file: bool = False

    #: `read` gives `ColumnBatch`es.
    columnar: bool = False
    #: `read` needs the facts that `survey` and `conclude` find.
    needs_survey: bool = False
    #: `write` needs the facts that `survey_rows` and `conclude_rows` find.
    needs_row_survey: bool = False
    #: A body is plain JSON lines, so the runtime may supply its bytes in place of `write`.
    takes_json: bool = False
    #: A batch for `survey_rows` and `write` may be an Arrow table in place of its records.
    takes_tables: bool = False
    #: `join(parts, out, facts)` makes one file from two or more complete ones, in order.
    join: Callable[[Sequence[InputFile], BinaryIO, Any], None] | None = None

    def __init__(self, options: Record) -> None:
        """Check and keep the options that concern the format. Ignore all others."""

    @classmethod
    def choose(cls, options: Record, writing: bool) -> FileFormat:
        """The format that these options mean, which may be of another class."""
        return cls(options)

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        """Pieces of about `size` bytes, in order: `byte_ranges`, or by default the whole file."""
        return whole_file(file)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch | ColumnBatch]:
        """The split's elements. A bad record goes to `rejects`; a damaged file is an error."""
        raise JaqlError(f"the format {type(self).__name__} cannot be read")

    def survey(self, split: FileSplit, request: Request, rejects: Rejects) -> Any:
        """What one split adds to the facts. What it rejects is not counted twice."""
        return None

    def conclude(self, surveys: list[Any], request: Request) -> Any:
        """The facts for `read`, from every split's survey in order."""
        return None

    def guess(self, first: InputFile, request: Request) -> Any:
        """Likely facts from a glance at the first file, or None; see `Source.guess`."""
        return None

    def survey_rows(self, batches: Iterable[Array]) -> Any:
        """What one part's rows add to the facts for writing."""
        return None

    def conclude_rows(self, surveys: list[Any]) -> Any:
        """The facts for writing, from every part's survey in order."""
        return None

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        """Write one part's body. `out` can `tell` but not seek; leave it open."""
        raise JaqlError(f"the format {type(self).__name__} cannot be written")

    def header(self, facts: Any) -> bytes:
        return b""

    def separator(self, facts: Any) -> bytes:
        return b""

    def footer(self, facts: Any) -> bytes:
        return b""
