"""Writing files of any format, to any store."""

from __future__ import annotations

import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.io.appending import copy_for_append
from jaqldask.io.base import Sink
from jaqldask.io.commits import Output, Part
from jaqldask.io.compression import CODECS, compression_option
from jaqldask.io.encoding import encoding_option
from jaqldask.io.files import InputFile
from jaqldask.io.formats.base import FileFormat
from jaqldask.io.options import means_to_keep, names_option, option
from jaqldask.io.packing import Packing
from jaqldask.io.scatter import by_partition, without_keys
from jaqldask.io.stores.base import Entry, failure
from jaqldask.io.stores.locate import STANDARD_STREAM, is_stream
from jaqldask.values.types import Array, Function, Record

Body = Callable[[BinaryIO], object]
_EXTENSION = re.compile(r"[^/]\.[0-9]*[A-Za-z][A-Za-z0-9]*$")


def file_sink(
    form: FileFormat, location: str, options: Record, converter: Function | None = None
) -> Sink:
    for name, value in options.items():
        if means_to_keep(name, value) and not options.get("append"):
            raise JaqlError(
                f"a write to files has no option {name}, and would replace the earlier output",
                hint="append: true keeps it",
            )
    keys = names_option(options, "partitionBy")
    is_file = (form.one_file and not keys) or bool(_EXTENSION.search(location))
    in_parts = option(options, "parts", bool, bool(keys) or not is_file)
    if keys and (not in_parts or is_stream(location)):
        raise JaqlError("the option partitionBy needs a folder of parts")
    kind = _Stream if is_stream(location) else _Folder if in_parts else _OneFile
    return kind(form, location, options, converter)


class _FileSink(Sink):
    def __init__(
        self, form: FileFormat, location: str, options: Record, converter: Function | None
    ) -> None:
        self._format = form
        self._location = location
        self._converter = converter
        self._keys = tuple(dict.fromkeys(names_option(options, "partitionBy")))
        self._appends = option(options, "append", bool, False)
        self._packing = Packing(
            None if form.compresses_itself else compression_option(options)(location),
            encoding_option(options) if form.is_text else None,
        )
        self.needs_survey = form.needs_row_survey
        is_direct = not self._keys and converter is None
        self.takes_json = form.takes_json and is_direct
        self.takes_tables = form.takes_tables and is_direct

    def _converted(self, batches: Iterable[Array]) -> Iterable[Array]:
        if self._converter is None:
            return batches
        convert = self._converter.positional(1)
        return (list(map(convert, rows)) for rows in batches)

    def survey(self, batches: Iterable[Array]) -> Any:
        batches = self._converted(batches)
        if self._keys:
            batches = (without_keys(rows, self._keys) for rows in batches)
        return self._format.survey_rows(batches)

    def conclude(self, surveys: list[Any]) -> Any:
        return self._format.conclude_rows(surveys)

    def _body(self, batches: Iterable[Array], facts: Any) -> Body:
        return lambda out: self._format.write(batches, out, facts)

    def write(self, part: int, batches: Iterable[Array], facts: Any) -> Any:
        return self._write(part, self._body(self._converted(batches), facts), facts)

    def write_json(self, part: int, blocks: Iterable[bytes]) -> Any:
        return self._write(part, lambda out: out.writelines(blocks), None)

    @abstractmethod
    def _write(self, part: int, body: Body, facts: Any) -> Any: ...

    def _complete(self, body: Body, facts: Any, out: BinaryIO) -> int:
        """Write a complete file, and give the size of its body."""
        start = out.write(self._format.header(facts))
        body(out)
        size = out.tell() - start
        out.write(self._format.footer(facts))
        return size


class _Stream(_FileSink):
    """Standard output, a pipe or a device: what is written cannot be taken back."""

    serial = True

    def describe(self) -> str:
        return "standard output" if self._location == STANDARD_STREAM else self._location

    def _write(self, part: int, body: Body, facts: Any) -> None:
        sys.stdout.flush()
        is_standard = self._location == STANDARD_STREAM
        try:
            with (
                nullcontext(sys.stdout.buffer) if is_standard else open(self._location, "ab") as to
            ):
                with self._packing.into(to) as out:
                    self._complete(body, facts, out)
                to.flush()
        except BrokenPipeError:
            raise  # The reader has had enough, which the command line does not count as a failure.
        except OSError as error:
            raise failure("write", self.describe(), error) from None

    def commit(self, receipts: list[Any], facts: Any) -> None:
        return None

    def abort(self) -> None:
        return None


class _Piece(NamedTuple):
    staged: str
    has_body: bool


class _Stored(_FileSink):
    def __init__(
        self, form: FileFormat, location: str, options: Record, converter: Function | None
    ) -> None:
        super().__init__(form, location, options, converter)
        self._output = Output(location, options)
        self.serial = self._output.store.client_only

    def describe(self) -> str:
        return self._output.url

    def prepare(self) -> None:
        self._check(self._output.check())

    def _check(self, earlier: Entry | None) -> None:
        if self._appends and earlier and earlier.is_folder != isinstance(self, _Folder):
            shape = "a folder" if earlier.is_folder else "one file"
            raise JaqlError(
                f"cannot append to {self._output.url} in another shape: it is {shape}",
                hint=f"add the option parts: {str(earlier.is_folder).lower()}",
            )

    def _stage(self, write: Body, starts_file: bool = True) -> _Piece:
        staged = self._output.fresh_path()
        with self._output.create(staged) as file, self._packing.into(file, starts_file) as out:
            return _Piece(staged, bool(write(out)))

    def abort(self) -> None:
        self._output.discard()


class _Folder(_Stored):
    def _part(self, body: Body, facts: Any, folder: str = "", tag: str = "") -> tuple[Part, bool]:
        piece = self._stage(partial(self._complete, body, facts))
        codec = self._packing.compression
        ending = tag + self._format.extension + (CODECS[codec].extension if codec else "")
        return Part(piece.staged, ending, folder), piece.has_body

    def _write(self, part: int, body: Body, facts: Any) -> list[tuple[Part, bool]]:
        return [self._part(body, facts)]

    def write(self, part: int, batches: Iterable[Array], facts: Any) -> Any:
        if not self._keys:
            return super().write(part, batches, facts)
        with self._output.store.failing("write", self._output.path):
            return [
                (self._part(self._body(rows, facts), facts, folder, tag)[0], True)
                for folder, tag, rows in by_partition(self._converted(batches), self._keys)
            ]

    def commit(self, receipts: list[Any], facts: Any) -> None:
        parts = [part for receipt in receipts for part, has_body in receipt if has_body]
        with self._output.committing() as earlier:
            self._check(earlier)
            if not parts and not (self._appends and earlier):
                parts = [self._part(self._body([], facts), facts)[0]]
            self._output.put_parts(parts, earlier, self._appends)


class _OneFile(_Stored):
    """Parts are packed where they are made, and joined as they are."""

    def _write(self, part: int, body: Body, facts: Any) -> _Piece:
        if self._format.join:
            return self._stage(partial(self._complete, body, facts))
        starts_file = part == 0 and not self._appends

        def write(out: BinaryIO) -> int:
            start = out.write(self._format.header(facts)) if starts_file else 0
            body(out)
            return out.tell() - start

        return self._stage(write, starts_file)

    def commit(self, receipts: list[Any], facts: Any) -> None:
        with self._output.committing() as earlier:
            self._check(earlier)
            start = self._stored(earlier) if earlier and self._appends else None
            assemble = self._joined if self._format.join else self._end_to_end
            self._output.put_file(assemble(start, receipts, facts), earlier)

    def _stored(self, entry: Entry) -> InputFile:
        return InputFile(self._output.store, entry, *self._packing)

    def _joined(self, start: InputFile | None, pieces: Sequence[_Piece], facts: Any) -> list[str]:
        paths = [piece.staged for piece in pieces if piece.has_body] or [pieces[0].staged]
        if start is None and not paths[1:]:
            return paths
        join, store = self._format.join, self._output.store
        assert join is not None
        files = [*filter(None, [start]), *(self._stored(store.existing(path)) for path in paths)]
        return [self._stage(lambda out: join(files, out, facts)).staged]

    def _end_to_end(self, start: InputFile | None, pieces: list[_Piece], facts: Any) -> list[str]:
        form = self._format
        if start is not None:
            pieces = [self._stage(partial(copy_for_append, form, start, facts)), *pieces]
        elif self._appends:
            pieces = [self._stage(partial(self._begin, facts)), *pieces]
        paths, follows_body = [pieces[0].staged], pieces[0].has_body
        for piece in pieces[1:]:
            if piece.has_body:
                paths += self._glue(form.separator(facts)) if follows_body else []
                paths.append(piece.staged)
                follows_body = True
        return paths + self._glue(form.footer(facts))

    def _begin(self, facts: Any, out: BinaryIO) -> None:
        out.write(self._format.header(facts))

    def _glue(self, text: bytes) -> list[str]:
        return [self._stage(lambda out: out.write(text), starts_file=False).staged] if text else []
