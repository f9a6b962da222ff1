"""The `csv` format's answers to the shared file code. Arrow is loaded only to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from jaqldask.io.formats.base import (
    Batch,
    ColumnBatch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    byte_ranges,
)
from jaqldask.io.formats.csv.settings import Settings
from jaqldask.io.formats.csv.writing import Writer, field_names
from jaqldask.values.types import Array, Record

if TYPE_CHECKING:
    from jaqldask.io.formats.csv.reading import Reader


class Csv(FileFormat):
    extension = ".csv"
    lone_cr = True
    columnar = True
    needs_survey = True
    takes_tables = True

    def __init__(self, options: Record) -> None:
        self._settings = Settings.of(options)
        self.needs_row_survey = self._settings.schema is None

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def _reader(self, file: InputFile, request: Request) -> Reader:
        from jaqldask.io.formats.csv.reading import Reader

        return Reader(file, self._settings, request)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch | ColumnBatch]:
        return self._reader(split.file, request).read(split, facts, rejects)

    def guess(self, first: InputFile, request: Request) -> Any:
        return self._reader(first, request).guess()

    def survey(self, split: FileSplit, request: Request, rejects: Rejects) -> Any:
        return self._reader(split.file, request).survey(split)

    def conclude(self, surveys: list[Any], request: Request) -> Any:
        from jaqldask.io.formats.csv.reading import conclude

        return conclude(surveys)

    def survey_rows(self, batches: Iterable[Array]) -> list[str]:
        return field_names(batches)

    def conclude_rows(self, surveys: list[Any]) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(surveys)))

    def _writer(self, names: Any) -> Writer:
        schema = self._settings.schema
        return Writer([field.name for field in schema.fields] if schema else names, self._settings)

    def header(self, facts: Any) -> bytes:
        return self._writer(facts).header()

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        out.writelines(map(self._writer(facts).rows, batches))
