"""Hadoop's compression codecs, as a SequenceFile uses them: one stream for each buffer."""

from __future__ import annotations

import bz2
import struct
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jaqldask.errors import JaqlError

#: The most bytes in one record or block, packed or unpacked.
MAX_ITEM = 512 * 2**20
#: A writer cuts a block that is larger than this, unless it is one record.
BLOCK_SIZE = 4 * 2**20
_PACKAGE = "org.apache.hadoop.io.compress."
# Hadoop unpacks each piece into a buffer of 256 KiB, or of 64 KiB in early versions.
_PIECE = 48 * 1024
# An LZ4 frame with independent blocks of up to 4 MiB, and no checksums.
_LZ4_FRAME = bytes.fromhex("04224d18607073")


class Codec(NamedTuple):
    class_name: str
    pack: Callable[[bytes], bytes]
    unpacker: Callable[[bytes], bytes]

    def unpack(self, data: bytes) -> bytes:
        try:
            return self.unpacker(data)
        except (zlib.error, OSError, EOFError, ValueError, IndexError, struct.error) as error:
            raise JaqlError(f"compressed data is damaged: {error}") from None


def check_size(size: int) -> int:
    if not 0 <= size <= MAX_ITEM:
        raise JaqlError(f"a record or block cannot have {size:,} bytes: the limit is 512 MiB")
    return size


def _one_stream(start: Callable[[], Any], data: bytes) -> bytes:
    stream = start()
    plain: bytes = stream.decompress(data, MAX_ITEM + 1)
    check_size(len(plain))
    if not stream.eof or stream.unused_data:
        raise ValueError("a stream does not end where its record does")
    return plain


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _pack_zstd(data: bytes) -> bytes:
    zstd = _zstd()
    return bytes(zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}))


def _unpack_zstd(data: bytes) -> bytes:
    try:
        return _one_stream(_zstd().ZstdDecompressor, data)
    except _zstd().ZstdError as error:
        raise ValueError(error) from None


def _pack_pieces(codec: str, data: bytes) -> bytes:
    """Hadoop's framing of Snappy and LZ4: a plain size, then pieces with their packed sizes."""
    import pyarrow as pa

    out = [struct.pack(">i", len(data))]
    for start in range(0, len(data), _PIECE):
        piece = pa.compress(data[start : start + _PIECE], codec, asbytes=True)
        out += struct.pack(">i", len(piece)), piece
    return b"".join(out)


def _unpack_pieces(unpack: Callable[[bytes, int], bytes], data: bytes) -> bytes:
    plain, at = bytearray(), 0
    while at < len(data):
        goal = check_size(len(plain) + struct.unpack_from(">I", data, at)[0])
        at += 4
        while len(plain) < goal:
            end = at + 4 + struct.unpack_from(">I", data, at)[0]
            plain += unpack(data[at + 4 : end], goal - len(plain))
            at = end
        if len(plain) != goal or at > len(data):
            raise ValueError("a piece does not have its stated size")
    return bytes(plain)


def _unpack_snappy(piece: bytes, most: int) -> bytes:
    import pyarrow as pa

    # A piece starts with its plain size, seven bits a byte.
    size = 0
    for position in range(5):
        size |= (piece[position] & 127) << 7 * position
        if piece[position] < 128:
            break
    if size > most:
        raise ValueError("a piece is larger than its block")
    return bytes(pa.decompress(piece, size, "snappy", asbytes=True))


def _unpack_lz4(piece: bytes, most: int) -> bytes:
    import pyarrow as pa

    # Arrow must be told the plain size of a bare block, which Hadoop does not keep, but it finds
    # the size of one inside a frame.
    frame = _LZ4_FRAME + struct.pack("<I", len(piece)) + piece + bytes(4)
    return bytes(pa.CompressedInputStream(pa.BufferReader(frame), "lz4").read())


_UNZIP = partial(_one_stream, zlib.decompressobj)

#: By the value of the option `compression`.
CODECS = {
    "zlib": Codec(_PACKAGE + "DefaultCodec", zlib.compress, _UNZIP),
    "deflate": Codec(_PACKAGE + "DeflateCodec", zlib.compress, _UNZIP),
    "gzip": Codec(
        _PACKAGE + "GzipCodec",
        partial(zlib.compress, wbits=31),
        partial(_one_stream, partial(zlib.decompressobj, wbits=31)),
    ),
    "bzip2": Codec(
        _PACKAGE + "BZip2Codec", bz2.compress, partial(_one_stream, bz2.BZ2Decompressor)
    ),
    "snappy": Codec(
        _PACKAGE + "SnappyCodec",
        partial(_pack_pieces, "snappy"),
        partial(_unpack_pieces, _unpack_snappy),
    ),
    "lz4": Codec(
        _PACKAGE + "Lz4Codec",
        partial(_pack_pieces, "lz4_raw"),
        partial(_unpack_pieces, _unpack_lz4),
    ),
    "zstd": Codec(_PACKAGE + "ZStandardCodec", _pack_zstd, _unpack_zstd),
}
_BY_NAME = {
    **CODECS,
    **{codec.class_name.lower(): codec for codec in CODECS.values()},
    "bz2": CODECS["bzip2"],
    "gz": CODECS["gzip"],
    "zst": CODECS["zstd"],
}


def codec_named(name: str) -> Codec:
    """The codec with this short name or Hadoop class name."""
    if name.lower() not in _BY_NAME:
        raise JaqlError(
            f"unknown SequenceFile codec {name[:100]!r}", hint=f"known: {', '.join(CODECS)}"
        )
    return _BY_NAME[name.lower()]
