"""The option `encoding`. Formats see only UTF-8; other encodings are converted on the way."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from typing import BinaryIO

from jaqldask.errors import JaqlError
from jaqldask.io.options import option
from jaqldask.io.streams import Blocks, blocks_of
from jaqldask.values.types import Record

# Bytes that the encoding lacks become FF, which UTF-8 lacks too, so only their record is bad.
_KEEP_INVALID = "jaqldask.invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", getattr(error, "end", 0)))


def encoding_option(options: Record) -> str | None:
    """The encoding's standard name, or None for UTF-8."""
    name = option(options, "encoding", str, "utf-8")
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise JaqlError(
            f"unknown encoding '{name}'", hint="try 'utf-8', 'utf-16', 'latin-1' or 'cp1252'"
        ) from None
    name = codecs.lookup(name).name
    return None if name == "utf-8" else name


def as_utf8(encoding: str, open_encoded: Callable[[], BinaryIO], name: str) -> Blocks:
    with open_encoded() as encoded:
        try:
            for text in codecs.iterdecode(blocks_of(encoded), encoding, _KEEP_INVALID):
                yield text.encode("utf-8", "surrogateescape")
        except UnicodeError as error:
            raise JaqlError(f"{name} is not {encoding} text: {error}") from None


def from_utf8(encoding: str, starts_file: bool) -> Callable[[bytes], bytes]:
    """Converts consecutive blocks. Only the start of a file gets a byte order mark."""
    decode = codecs.getincrementaldecoder("utf-8")("surrogatepass").decode
    encode = codecs.getincrementalencoder(encoding)().encode
    if not starts_file:
        encode("")

    def convert(block: bytes) -> bytes:
        try:
            return encode(decode(block))
        except UnicodeEncodeError as error:
            raise JaqlError(
                f"the encoding {encoding} has no character U+{ord(error.object[error.start]):04X}",
                hint="leave out the option encoding to write UTF-8",
            ) from None

    return convert
