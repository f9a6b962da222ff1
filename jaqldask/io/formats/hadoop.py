"""The descriptor type `hdfs`: SequenceFiles, or whatever its class-name options choose."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.formats import jaql_binary
from jaqldask.io.formats.base import (
    Batch,
    FileFormat,
    FileSplit,
    InputFile,
    Rejects,
    Request,
    byte_ranges,
    choice_option,
    line_chunks,
    option,
)
from jaqldask.io.formats.hadoop_codecs import codec_named
from jaqldask.io.formats.hadoop_converters import (
    converter_option,
    decoded_batches,
    first_value,
)
from jaqldask.io.formats.packed_values import blocks_of_rows
from jaqldask.io.formats.sequence_file import (
    NULL_WRITABLE,
    Header,
    Records,
    join_files,
    read_split,
    text_bytes,
    text_from,
    utf8_bytes,
    utf8_text,
)
from jaqldask.io.registry import find_type
from jaqldask.values.text import dumps, text_of
from jaqldask.values.types import Array, Record, Value

JSON_HOLDER = "com.ibm.jaql.io.hadoop.JsonHolderDefault"
_TEXT = "org.apache.hadoop.io.Text"
_TEXT_CONFIGURATOR = "com.ibm.jaql.io.hadoop.TextFileOutputConfigurator"


def _both(pattern: str) -> tuple[str, ...]:
    return pattern.format("Input"), pattern.format("Output")


_SEQUENCE_FORMATS = _both("org.apache.hadoop.mapred.SequenceFile{}Format")
_TEXT_FORMATS = _both("org.apache.hadoop.mapred.Text{}Format")
_STREAM_FORMATS = _both("com.ibm.jaql.io.stream.converter.JsonText{}Stream")
_HADOOP_ADAPTERS = _both("com.ibm.jaql.io.hadoop.DefaultHadoop{}Adapter")
_STREAM_ADAPTERS = _both("com.ibm.jaql.io.stream.FileStream{}Adapter")
_CONFIGURATORS = (*_both("com.ibm.jaql.io.hadoop.File{}Configurator"), _TEXT_CONFIGURATOR)
_STORED_VALUES: dict[str, Callable[[bytes], Value]] = {
    JSON_HOLDER: jaql_binary.decode,
    _TEXT: text_from,
}


def _class_option(options: Record, name: str, known: Collection[str]) -> str | None:
    given = option(options, name, str, None)
    if given is not None and given not in known:
        raise JaqlError(f"unknown {name} class '{given}'", hint=suggest(given, known))
    return given


class Hadoop(FileFormat):
    """A SequenceFile whose values are Jaql's binary values, or texts."""

    is_text = False
    compresses_itself = True

    def __init__(self, options: Record) -> None:
        converter = converter_option(options)
        if converter in ("del", "lines"):
            raise JaqlError(
                f"the {converter} converter is for text files, not for a SequenceFile",
                hint=f"use {converter}(), or the option format: '{_TEXT_FORMATS[0]}'",
            )
        self.is_json = converter is not None
        self.as_text = self.is_json or options.get("configurator") == _TEXT_CONFIGURATOR
        name = option(options, "compression", str, "none")
        codec = None if name.lower() == "none" else codec_named(name)
        unit = choice_option(options, "compressionType", ("block", "record"), "block")
        classes = (NULL_WRITABLE, _TEXT) if self.as_text else (JSON_HOLDER, JSON_HOLDER)
        self.layout = Header(*classes, os.urandom(16), codec, bool(codec) and unit == "block")
        self.join = join_files if option(options, "append", bool, False) else None

    @classmethod
    def choose(cls, options: Record, writing: bool) -> FileFormat:
        adapter = _class_option(options, "adapter", _HADOOP_ADAPTERS + _STREAM_ADAPTERS)
        kind = _class_option(options, "format", _SEQUENCE_FORMATS + _TEXT_FORMATS + _STREAM_FORMATS)
        _class_option(options, "configurator", _CONFIGURATORS)
        converter = converter_option(options)
        if adapter in _STREAM_ADAPTERS or kind in _STREAM_FORMATS:
            other = "local"
        elif kind not in _TEXT_FORMATS:
            return cls(options)
        elif converter == "json":
            return DataTextLines(options)
        else:
            other = converter or "lines"
        names = ("adapter", "format", "configurator", "converter")
        rest = {name: value for name, value in options.items() if name not in names}
        chosen: FileFormat = find_type(other).choose(rest, writing)
        return chosen

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        for header, records in read_split(split):
            decode = self._decoder(header.value_class, split.file)
            yield from decoded_batches(records.values, decode, partial(_place, records), rejects)

    def _decoder(self, value_class: str, file: InputFile) -> Callable[[bytes], Value]:
        stored = _STORED_VALUES.get(value_class)
        if stored is None or (self.is_json and value_class != _TEXT):
            wanted = "the JSON converter" if stored else "hdfs()"
            raise JaqlError(
                f"{wanted} cannot read a SequenceFile whose values are {value_class[:100]}",
                origin=file.url,
            )
        return (lambda data: first_value(stored(data))) if self.is_json else stored

    def header(self, facts: Any) -> bytes:
        return self.layout.to_bytes()

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        encode = _json_text if self.is_json else _bare_text if self.as_text else jaql_binary.encode
        for block in blocks_of_rows(batches):
            out.write(self.layout.pack(list(map(encode, block))))


def _json_text(value: Value) -> bytes:
    return text_bytes(dumps(value))


def _bare_text(value: Value) -> bytes:
    return text_bytes(text_of(value))


def _place(records: Records, number: int) -> str:
    offset = records.offsets[number]
    if records.in_block:
        return f"record {number + 1} of the block at byte {offset}"
    return f"the record at byte {offset}"


class DataTextLines(FileFormat):
    """A line an element, through the JSON converter."""

    lone_cr = True

    def splits(self, file: InputFile, size: int, request: Request) -> Iterable[FileSplit]:
        return byte_ranges(file, size)

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        for offset, chunk in line_chunks(split, lone_cr=True):
            yield from decoded_batches(
                chunk.splitlines(),
                lambda line: first_value(utf8_text(line)),
                partial(_line_after, offset),
                rejects,
            )

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        for rows in filter(None, batches):
            out.write(utf8_bytes("\n".join(map(dumps, rows))))
            out.write(b"\n")


def _line_after(offset: int, number: int) -> tuple[int, int]:
    return offset, number
