"""Reading files of any format, from any store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, ColumnBatch, Request, Sink, Source, Tally
from jaqldask.io.compression import compression_option
from jaqldask.io.encoding import encoding_option
from jaqldask.io.files import FileSplit, InputFile
from jaqldask.io.formats.base import FileFormat
from jaqldask.io.listing import files_at
from jaqldask.io.options import option
from jaqldask.io.partitions import folder_fields, ruled_out
from jaqldask.io.rejects import ErrorPolicy, Rejects
from jaqldask.io.serial import rows_of, write_whole
from jaqldask.io.stores.base import failure, shown
from jaqldask.values.context import FAULTS
from jaqldask.values.types import Function, Record

if TYPE_CHECKING:
    import pyarrow as pa


class FileSource(Source):
    def __init__(
        self,
        form: FileFormat,
        locations: Sequence[str],
        options: Record,
        converter: Function | None = None,
        rejects: Sink | None = None,
    ) -> None:
        self._format = form
        self._name = shown(locations[0]) + (", ..." if locations[1:] else "")
        self._policy = ErrorPolicy.of(options, form.lone_cr)
        self._path_field = option(options, "pathField", str, None)
        self._converter = converter
        self._rejects = rejects
        self._files = _input_files(form, locations, options)
        self._added = {name for file in self._files for name in file.fields or ()}
        self._size = sum(file.size for file in self._files)
        self.client_only = any(file.store.client_only for file in self._files)
        self.needs_survey = form.needs_survey
        self.needs_finish = self._policy.skips and (
            rejects is not None or self._policy.most is not None
        )
        self.columnar = form.columnar and converter is None

    def __getstate__(self) -> dict[str, Any]:
        # Each split carries its own file, so no task needs the whole list.
        return {name: value for name, value in vars(self).items() if name != "_files"}

    @property
    def size(self) -> int:
        return self._size

    def describe(self) -> str:
        return self._name

    @cached_property
    def _added_names(self) -> frozenset[str]:
        return frozenset(self._added | {self._path_field} if self._path_field else self._added)

    def _adds_fields(self, request: Request) -> bool:
        if not self._added_names:
            return False
        used = request.use.whole or not self._added_names.isdisjoint(request.use.fields)
        return used or self._path_field is not None or self._converter is not None

    def _of_format(self, request: Request) -> Request:
        """What the format must give, so that what is made from it meets the request."""
        if self._converter is None and not self._adds_fields(request):
            return request
        if self._converter is not None or not self._format.columnar:
            return Request()
        kept = (each for each in request.conditions if self._added_names.isdisjoint(each.path[:1]))
        return Request(request.use.decoded(), tuple(kept))

    def _wanted(self, request: Request) -> list[InputFile]:
        if not (self._added and request.conditions):
            return self._files
        conditions = [each for each in request.conditions if each.path != (self._path_field,)]
        return [file for file in self._files if not ruled_out(file.fields or {}, conditions)]

    def splits(self, size: int, request: Request) -> Sequence[FileSplit]:
        inner = self._of_format(request)
        splits: list[FileSplit] = []
        for file in self._wanted(request):
            try:
                splits += self._format.splits(file, size, inner)
            except OSError as error:
                raise failure("read", file.url, error) from None
        return splits

    def read(
        self, split: FileSplit, request: Request, facts: Any, tally: Tally
    ) -> Iterator[Batch | ColumnBatch]:
        file = split.file
        rejects = Rejects(file, self._policy, tally)
        batches = self._format.read(split, self._of_format(request), facts, rejects)
        if self._converter is not None:
            batches = (done for batch in batches for done in _converted(batch, self._converter))
        if self._adds_fields(request):
            batches = (self._with_fields(batch, file) for batch in batches)
        tally.bytes += split.size if file.splittable else file.entry.size
        try:
            yield from batches
        except OSError as error:
            raise failure("read", file.url, error) from None

    def _with_fields(self, batch: Batch | ColumnBatch, file: InputFile) -> Batch | ColumnBatch:
        fields = (file.fields or {}) | ({self._path_field: file.url} if self._path_field else {})
        if isinstance(batch, ColumnBatch) and (table := _with_columns(batch.table, fields)):
            return ColumnBatch(table, batch.origin)
        rows = rows_of(batch)
        if self._path_field:
            rows = [row if type(row) is dict else {"value": row} for row in rows]
        return Batch([row | fields if type(row) is dict else row for row in rows], batch.origin)

    def survey(self, split: FileSplit, request: Request) -> Any:
        lenient = msgspec.structs.replace(self._policy, most=None, lists=False)
        with split.file.store.failing("read", split.file.entry.path):
            rejects = Rejects(split.file, lenient)
            return self._format.survey(split, self._of_format(request), rejects)

    def conclude(self, surveys: list[Any], request: Request) -> Any:
        return self._format.conclude(surveys, self._of_format(request))

    def guess(self, request: Request) -> Any:
        for first in self._wanted(request)[:1]:
            with first.store.failing("read", first.entry.path):
                return self._format.guess(first, self._of_format(request))
        return None

    def finish(self, tallies: list[Tally]) -> None:
        skipped = [each for tally in tallies for each in tally.rejects]
        if skipped:
            self._policy.check(sum(tally.skipped for tally in tallies), skipped[0])
        if self._rejects is not None:
            write_whole(self._rejects, list(self._policy.listing(skipped)))


def _input_files(form: FileFormat, locations: Sequence[str], options: Record) -> list[InputFile]:
    codec_of = None if form.compresses_itself else compression_option(options)
    encoding = encoding_option(options) if form.is_text else None
    found = [file for location in locations for file in files_at(location, options)]
    return [
        InputFile(store, entry, codec_of and codec_of(store.file_name(entry)), encoding, f or None)
        for (store, _, entry), f in zip(found, folder_fields(found), strict=True)
    ]


def _converted(batch: Batch | ColumnBatch, converter: Function) -> Iterator[Batch]:
    elements, rows = rows_of(batch), list[Any]()
    try:
        rows.extend(map(converter.positional(1), elements))
    except FAULTS as error:
        if isinstance(error, JaqlError) and batch.origin and not error.origin:
            error.origin = batch.origin(len(rows))
        yield Batch(rows, batch.origin)
        raise
    yield Batch(rows, batch.origin)


def _with_columns(table: pa.Table, fields: Record) -> pa.Table | None:
    """None if a field's value has no plain Arrow form."""
    import pyarrow as pa

    for name, value in fields.items():
        plain = value is None or type(value) in (bool, float) or _is_narrow(value)
        if not plain:
            return None
        column = pa.repeat(value, table.num_rows)
        if name in table.column_names:
            table = table.set_column(table.column_names.index(name), name, column)
        else:
            table = table.append_column(name, column)
    return table


def _is_narrow(value: Any) -> bool:
    return (type(value) is str and value.isprintable()) or (
        type(value) is int and abs(value) < 2**63
    )
