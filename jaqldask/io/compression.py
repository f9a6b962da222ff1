"""Whole-file compression. Streams joined end to end are one stream, in every codec here."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.io.options import choice_option
from jaqldask.io.streams import CHUNK_SIZE, Blocks
from jaqldask.values.types import Record

_GZIP_WINDOW = 31


class Codec(NamedTuple):
    extension: str
    module: str
    error: str  # The module's exception for bad data, if that is not an OSError.
    compressor: Callable[[Any], Any]
    unpack: Callable[[Any, BinaryIO], Blocks]


def _gzip_members(isal_zlib: Any, packed: BinaryIO) -> Blocks:
    with import_module("isal.igzip").IGzipFile(fileobj=packed, mode="rb") as plain:
        while block := plain.read(CHUNK_SIZE):
            yield block


def _members(decompressor: str) -> Callable[[Any, BinaryIO], Blocks]:
    # Python's own readers of bzip2 and xz take a damaged later member for trailing garbage.
    def unpack(module: Any, packed: BinaryIO) -> Blocks:
        data = b""
        while data or (data := packed.read(CHUNK_SIZE)):
            member = getattr(module, decompressor)()
            while not member.eof:
                if member.needs_input and not (data or (data := packed.read(CHUNK_SIZE))):
                    raise EOFError
                yield member.decompress(data, CHUNK_SIZE)
                data = b""
            data = member.unused_data.lstrip(b"\0")
            while not data and (padded := packed.read(CHUNK_SIZE)):
                data = padded.lstrip(b"\0")

    return unpack


CODECS = {
    "gzip": Codec(
        ".gz", "isal.isal_zlib", "error", lambda m: m.compressobj(wbits=_GZIP_WINDOW), _gzip_members
    ),
    "bzip2": Codec(".bz2", "bz2", "", lambda m: m.BZ2Compressor(), _members("BZ2Decompressor")),
    "xz": Codec(
        ".xz", "lzma", "LZMAError", lambda m: m.LZMACompressor(), _members("LZMADecompressor")
    ),
    "zstd": Codec(
        ".zst",
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
        "ZstdError",
        lambda m: m.ZstdCompressor(options={m.CompressionParameter.checksum_flag: 1}),
        _members("ZstdDecompressor"),
    ),
}
_BY_WORD = {name: name for name in CODECS} | {c.extension[1:]: name for name, c in CODECS.items()}


def compression_option(options: Record) -> Callable[[str], str | None]:
    """The codec for a file's name: the one that the options choose, or else its extension's."""
    word = choice_option(options, "compression", [*_BY_WORD, "none"], None)
    return _by_extension if word is None else lambda _: _BY_WORD.get(word)


def _by_extension(name: str) -> str | None:
    _, dot, extension = name.rpartition(".")
    return _BY_WORD.get(extension.lower()) if dot else None


def compressor(codec: str) -> Any:
    """An object with `compress(data)` and `flush()`."""
    return CODECS[codec].compressor(import_module(CODECS[codec].module))


def unpacked(codec: str, open_packed: Callable[[], BinaryIO], name: str) -> Blocks:
    """The plain bytes of the file called `name`, in blocks of a bounded size."""
    module = import_module(CODECS[codec].module)
    bad_data: type[Exception] = getattr(module, CODECS[codec].error, OSError)
    with open_packed() as packed:
        try:
            yield from CODECS[codec].unpack(module, packed)
        except EOFError:
            raise JaqlError(f"{name} is cut short: its {codec} data has no end") from None
        except (OSError, bad_data) as error:
            raise JaqlError(
                f"{name} is damaged, or is not {codec} data: {error}",
                hint="the option compression names the codec, or 'none'",
            ) from None
