"""Reopening a finished file, so that more elements can follow its own."""

from __future__ import annotations

from codecs import BOM_UTF8
from typing import Any, BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.files import InputFile
from jaqldask.io.formats.base import FileFormat
from jaqldask.io.streams import blocks_of


def copy_for_append(form: FileFormat, file: InputFile, facts: Any, out: BinaryIO) -> bool:
    """Copy the file without its footer, and tell whether it has a body."""
    header, footer = form.header(facts), form.footer(facts)
    with file.open() as earlier:
        start = earlier.read(len(header) + len(BOM_UTF8) + 1)
        if not start:
            out.write(header)
            return False
        plain = start.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        if not plain.startswith(header.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")):
            raise _mismatch(file, "start")
        last = start
        for block in blocks_of(earlier):
            held = last[-len(footer) - 1 :]
            out.write(last[: len(last) - len(held)])
            last = held + block
    if not last.endswith(footer):
        raise _mismatch(file, "end")
    out.write(last.removesuffix(footer))
    if form.is_text and not footer and not last.endswith(b"\n") and last != BOM_UTF8:
        out.write(b"\n")
    return out.tell() > len(header)


def _mismatch(file: InputFile, place: str) -> JaqlError:
    return JaqlError(
        f"cannot append to {file.url}: it does not {place} as the new elements would",
        hint="write the same columns in the same order, or append to a folder of parts",
    )
