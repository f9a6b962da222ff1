"""Parquet files, read as Arrow columns and written in types that suit the whole output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import Any, BinaryIO

import pyarrow as pa

from jaqldask.errors import JaqlError
from jaqldask.io.arrow import holds_wide_longs, record_origin, to_rows
from jaqldask.io.arrow_writing import RowGroups, profile_of, to_table, unified_schema
from jaqldask.io.formats.base import (
    ColumnBatch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    whole_file,
)
from jaqldask.io.parquet_files import Reader, WriteSettings
from jaqldask.io.profile import Profile
from jaqldask.values.types import Array, Record

_ROW_GROUP_ROWS = 1 << 17
_USUAL_COMPRESSION_RATIO = 4


class Parquet(FileFormat):
    extension = ".parquet"
    is_text = False
    compresses_itself = True
    columnar = True
    needs_row_survey = True
    takes_tables = True

    def __init__(self, options: Record) -> None:
        self._settings = WriteSettings.of(options, _ROW_GROUP_ROWS)

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        # A small file's footer is left to the task that reads it.
        if not file.splittable or file.size * _USUAL_COMPRESSION_RATIO <= size:
            return whole_file(file)
        splits: list[FileSplit] = []
        with closing(Reader(file)) as reader:
            for number in _matching(reader, range(reader.metadata.num_row_groups), request):
                weight = reader.metadata.row_group(number).total_byte_size
                start = end = splits[-1].end if splits else 0
                numbers = []
                if splits and splits[-1].size + weight <= size:
                    start, numbers = splits[-1].start, splits.pop().detail
                splits.append(FileSplit(file, start, end + weight, [*numbers, number]))
        return splits

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[ColumnBatch]:
        with closing(Reader(split.file, dictionaries=True)) as reader:
            every = range(reader.metadata.num_row_groups)
            counts = (reader.metadata.row_group(number).num_rows for number in every)
            starts = list(accumulate(counts, initial=0))
            leaves = reader.leaves.of_rows(request.use)
            for number in split.detail or _matching(reader, every, request):
                start = starts[number]
                for table in reader.stream(number, leaves):
                    yield ColumnBatch(table, partial(record_origin, reader.url, start))
                    start += table.num_rows

    def survey_rows(self, batches: Iterable[Array]) -> Profile:
        return Profile.merged(profile_of(batch, "parquet") for batch in batches)

    def conclude_rows(self, surveys: list[Profile]) -> pa.Schema:
        return unified_schema(Profile.merged(surveys))

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: pa.Schema) -> None:
        self._write_tables((to_table(rows, facts) for rows in batches), out, facts)

    def join(self, parts: Sequence[InputFile], out: BinaryIO, facts: pa.Schema) -> None:
        tables = (table for part in parts for table in _tables(part))
        # With `append`, the first part is the earlier file, which has types of its own.
        with closing(Reader(parts[0])) as first, closing(Reader(parts[-1])) as last:
            earlier, latest = first.schema, last.schema
        has_wide_longs = any(map(holds_wide_longs, [*earlier, *latest]))
        if not (earlier.equals(facts) and earlier.equals(latest, check_metadata=has_wide_longs)):
            facts = _schema_for_appending(parts, earlier)
            tables = (to_table(to_rows(table), facts) for table in tables)
        self._write_tables(tables, out, facts)

    def _write_tables(self, tables: Iterable[pa.Table], out: BinaryIO, schema: pa.Schema) -> None:
        with self._settings.writer(out, schema) as writer:
            groups = RowGroups(
                self._settings.row_group_rows, lambda group: writer.write_table(group, len(group))
            )
            for table in tables:
                groups.add(table)
            groups.flush()


def _matching(reader: Reader, numbers: range, request: Request) -> Iterator[int]:
    for number in numbers:
        if all(reader.may_match(number, condition) for condition in request.conditions):
            yield number


def _schema_for_appending(parts: Sequence[InputFile], earlier: pa.Schema) -> pa.Schema:
    profiles = [Profile.merged(Profile.of(to_rows(t)) for t in _tables(part)) for part in parts]
    if profiles[0].count and not unified_schema(profiles[0]).equals(earlier):
        raise JaqlError(
            f"cannot append to {parts[0].url} without changing the types of its columns",
            hint="append to a folder of parts, where each file keeps its own types",
        )
    return unified_schema(Profile.merged(profiles))


def _tables(file: InputFile) -> Iterator[pa.Table]:
    with closing(Reader(file)) as reader:
        for number in range(reader.metadata.num_row_groups):
            yield from reader.stream(number, range(reader.metadata.num_columns))
