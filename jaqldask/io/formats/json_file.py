"""A JSON array, one document, or a run of values, read as a stream."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from jaqldask.io.formats.base import Batch, FileFormat, FileSplit, Rejects, Request, option
from jaqldask.io.formats.json_stream import JsonStream
from jaqldask.io.formats.utf8 import encoded
from jaqldask.io.streams import blocks_of
from jaqldask.values.text import dumps
from jaqldask.values.types import Array, Record, Value

_INDENT = 2
_plain_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


class JsonFile(FileFormat):
    extension = ".json"
    one_file = True

    def __init__(self, options: Record) -> None:
        self._as_array = option(options, "asArray", bool, None)
        self._bare = self._as_array is False

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        with split.file.open() as stream:
            pieces = codecs.iterdecode(blocks_of(stream), "utf-8")
            yield from JsonStream(pieces, split.file.url, self._as_array).batches()

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        for number, batch in enumerate(filter(None, batches)):
            if self._bare:
                text = "\n".join(map(_pretty, batch)) + "\n"
            else:
                text = "," * bool(number) + _as_elements(batch)
            out.write(encoded(text))

    def header(self, facts: Any) -> bytes:
        return b"" if self._bare else b"["

    def separator(self, facts: Any) -> bytes:
        return b"" if self._bare else b","

    def footer(self, facts: Any) -> bytes:
        return b"" if self._bare else b"\n]\n"


def _as_json(value: Value) -> str | None:
    """None if only data text can spell it."""
    try:
        return msgspec.json.format(_plain_json(value), indent=_INDENT)
    except (TypeError, ValueError):
        return None


def _pretty(value: Value) -> str:
    return _as_json(value) or dumps(value, indent=_INDENT)


def _as_elements(values: Array) -> str:
    """What stands between an array's brackets. No element's spelling depends on another's."""
    if whole := _as_json(values):
        return whole.removeprefix("[").removesuffix("\n]")
    return ("\n" + ",\n".join(map(_pretty, values))).replace("\n", "\n" + " " * _INDENT)
