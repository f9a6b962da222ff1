"""The descriptor type `jaqltemp`: a SequenceFile in which each record is a block of elements."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.formats.base import (
    Batch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    byte_ranges,
    option,
)
from jaqldask.io.formats.packed_values import blocks_of_rows, pack_in_pieces, unpack
from jaqldask.io.formats.sequence_file import NULL_WRITABLE, Header, join_files, read_split
from jaqldask.values.schema import ANY, ArraySchema, AtomSchema, RecordSchema
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record, Schema

_BLOCK_CLASS = "jaqldask.ValueBlock"
_VERSION = "1"


class JaqlTemp(FileFormat):
    is_text = False
    compresses_itself = True

    def __init__(self, options: Record) -> None:
        self.schema = option(options, "schema", Schema, ANY)  # type: ignore[type-abstract]  # It is only compared with.
        metadata = {"version": _VERSION, "schema": self.schema.text()}
        self.layout = Header(NULL_WRITABLE, _BLOCK_CLASS, os.urandom(16), metadata=metadata)
        self.join = join_files if option(options, "append", bool, False) else None

    def header(self, facts: Any) -> bytes:
        return self.layout.to_bytes()

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        for block in blocks_of_rows(batches):
            self._check(block)
            out.write(self.layout.pack(list(pack_in_pieces(block))))

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        url = split.file.url
        for header, records in read_split(split):
            _check_version(header, url)
            for offset, block in zip(records.offsets, records.values, strict=True):
                try:
                    rows = unpack(block)
                    if header.metadata != self.layout.metadata:
                        self._check(rows)
                except JaqlError as error:
                    error.origin = f"{url}, the block at byte {offset}"
                    raise
                yield Batch(rows, partial(_origin, url, offset))

    def _check(self, rows: Array) -> None:
        if not _all_match(self.schema, rows):
            misfit = next(row for row in rows if not self.schema.matches(row))
            raise JaqlError(f"{describe(misfit)} does not match the schema {self.schema.text()}")


def _origin(url: str, offset: int, row: int) -> str:
    return f"{url}, record {row + 1} of the block at byte {offset}"


def _check_version(header: Header, url: str) -> None:
    if header.value_class != _BLOCK_CLASS:
        raise JaqlError(
            "this SequenceFile was not written by jaqldask's jaqltemp()",
            origin=url,
            hint="hdfs() reads SequenceFiles of Jaql's binary values",
        )
    if (version := header.metadata.get("version", "")) != _VERSION:
        raise JaqlError(
            f"the jaqltemp file has version {version[:20]}, and only {_VERSION} can be read",
            origin=url,
        )


def _all_match(schema: Schema, values: Array) -> bool:
    """Whether each value matches; the usual schemas are checked a column at a time."""
    if schema == ANY:
        return True
    kinds = set(map(type, values))
    match schema:
        case AtomSchema(length=None, value=None) if kinds == {schema.kind}:
            return True
        case ArraySchema(head=(), rest=Schema() as rest) if kinds == {list}:
            return _all_match(rest, list(chain.from_iterable(values)))
        case RecordSchema() if kinds == {dict} and all(
            map(schema.by_name.keys().__eq__, map(dict.keys, values))
        ):
            return all(
                _all_match(field.schema, list(map(itemgetter(field.name), values)))
                for field in schema.fields
            )
    return all(map(schema.matches, values))
