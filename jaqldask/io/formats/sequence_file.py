"""Hadoop's SequenceFile container, version 6. Keys and values are opaque bytes here."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from sys import maxsize
from typing import IO, Any, BinaryIO

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.files import FileSplit, InputFile, whole_file
from jaqldask.io.formats.hadoop_codecs import BLOCK_SIZE, Codec, check_size, codec_named
from jaqldask.io.streams import blocks_of

MAGIC = b"SEQ\x06"
NULL_WRITABLE = "org.apache.hadoop.io.NullWritable"
_ESCAPE = b"\xff" * 4
_MARKER_SIZE = 20
_FIRST_READ = 4096
_CHUNK = 256 * 1024
# Hadoop's own distance between markers.
_MARKER_EVERY = 2000
_lengths = struct.Struct(">ii")


class Header(msgspec.Struct, frozen=True):
    key_class: str
    value_class: str
    sync: bytes
    codec: Codec | None = None
    in_blocks: bool = False
    metadata: dict[str, str] = {}

    @property
    def key(self) -> bytes:
        """What we write as every record's key: nothing, or Jaql's null."""
        return b"" if self.key_class == NULL_WRITABLE else b"\x02"

    @property
    def marker(self) -> bytes:
        return _ESCAPE + self.sync

    def to_bytes(self) -> bytes:
        parts = [MAGIC, text_bytes(self.key_class), text_bytes(self.value_class)]
        parts.append(bytes((self.codec is not None, self.in_blocks)))
        if self.codec:
            parts.append(text_bytes(self.codec.class_name))
        parts.append(struct.pack(">i", len(self.metadata)))
        parts += (text_bytes(text) for entry in self.metadata.items() for text in entry)
        return b"".join(parts) + self.sync

    def pack(self, values: Sequence[bytes]) -> bytes:
        """Records that start with a marker, so they can follow any others."""
        if not values:
            return b""
        key = self.key
        check_size(len(key) + max(map(len, values)))
        marker, codec = self.marker, self.codec
        if codec and self.in_blocks:
            count = len(values)
            if count > 1 and sum(map(len, values)) > BLOCK_SIZE:
                return self.pack(values[: count // 2]) + self.pack(values[count // 2 :])
            sizes = b"".join(map(_vint_bytes, map(len, values)))
            parts = [marker, _vint_bytes(count)]
            for plain in (_vint_bytes(len(key)) * count, key * count, sizes, b"".join(values)):
                check_size(len(plain))
                packed = codec.pack(plain)
                parts += _vint_bytes(len(packed)), packed
            return b"".join(parts)
        out, next_marker, key_size = bytearray(), 0, len(key)
        for value in map(codec.pack, values) if codec else values:
            if len(out) >= next_marker:
                out += marker
                next_marker = len(out) + _MARKER_EVERY
            out += _lengths.pack(key_size + len(value), key_size)
            out += key
            out += value
        return bytes(out)


class Records(msgspec.Struct):
    """Consecutive records, with the byte at which each one, or its block, starts."""

    offsets: list[int]
    values: list[bytes]
    in_block: bool = False


def _vint_bytes(number: int) -> bytes:
    if number < 128:
        return bytes((number,))
    size = (number.bit_length() + 7) // 8
    return bytes((144 - size,)) + number.to_bytes(size)


def _vint(data: bytes, at: int) -> tuple[int, int]:
    """A length in Hadoop's variable-length form, and where it ends."""
    first = data[at]
    if first < 128:
        return first, at + 1
    if not 136 <= first < 144:
        raise JaqlError("a length is negative")
    end = at + 145 - first
    return int.from_bytes(data[at + 1 : end]), end


def text_bytes(text: str) -> bytes:
    """Hadoop's `Text`."""
    data = utf8_bytes(text)
    return _vint_bytes(len(data)) + data


def text_from(data: bytes) -> str:
    size, at = _vint(data, 0) if data else (-1, 0)
    if at + size != len(data):
        raise JaqlError("a text does not fill its record")
    return utf8_text(data[at:])


def utf8_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        raise JaqlError("a text is not UTF-8") from None


def utf8_bytes(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        raise JaqlError("a text with a lone surrogate cannot be written as UTF-8") from None


def _cut(lengths: bytes, items: bytes, count: int) -> list[bytes]:
    """The items of a block's buffer."""
    sizes: Sequence[int] = lengths
    if not lengths.isascii():
        sizes, at = [], 0
        while at < len(lengths) and len(sizes) <= count:
            size, at = _vint(lengths, at)
            sizes.append(size)
    if len(sizes) != count or sum(sizes) != len(items):
        raise JaqlError("a block's lengths do not match its contents")
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


class Reader:
    """Reads a stream that stands at the byte `start` of a file."""

    def __init__(self, stream: IO[bytes], start: int = 0) -> None:
        self._stream = stream
        self._buffer = b""
        self._at = 0
        self._base = start
        self._chunk = _FIRST_READ

    @property
    def position(self) -> int:
        return self._base + self._at

    def _holds(self, size: int) -> bool:
        """Whether `size` more bytes exist. A false length costs no more memory than the file."""
        held = len(self._buffer) - self._at
        if held < size:
            pieces = [self._buffer[self._at :]]
            while held < size and (piece := self._stream.read(self._chunk)):
                pieces.append(piece)
                held += len(piece)
                self._chunk = min(self._chunk * 4, _CHUNK)
            self._buffer, self._base, self._at = b"".join(pieces), self.position, 0
        return held >= size

    def _need(self, size: int) -> None:
        if not self._holds(size):
            raise JaqlError("the file is cut short")

    def _take(self, size: int) -> bytes:
        self._need(check_size(size))
        self._at += size
        return self._buffer[self._at - size : self._at]

    def _take_vint(self) -> int:
        first = self._take(1)
        return _vint(first + self._take(144 - first[0] if 128 <= first[0] < 144 else 0), 0)[0]

    def _take_text(self) -> str:
        return utf8_text(self._take(self._take_vint()))

    def header(self) -> Header:
        magic = self._take(4) if self._holds(4) else b""
        if not magic.startswith(MAGIC[:3]):
            raise JaqlError(
                "this is not a Hadoop SequenceFile",
                hint="hdfs() names a binary format; jsonl(), csv() and lines() read text files",
            )
        if magic != MAGIC:
            raise JaqlError(f"the SequenceFile has version {magic[3]}, and only 6 can be read")
        key_class, value_class = self._take_text(), self._take_text()
        compressed, in_blocks = self._take(2)
        if (compressed, in_blocks) not in ((0, 0), (1, 0), (1, 1)):
            raise JaqlError("the SequenceFile's compression flags are damaged")
        codec = codec_named(self._take_text()) if compressed else None
        entries = range(int.from_bytes(self._take(4)))
        metadata = {self._take_text(): self._take_text() for _ in entries}
        return Header(key_class, value_class, self._take(16), codec, bool(in_blocks), metadata)

    def records(self, header: Header, end: int) -> Iterator[Records]:
        """From here up to the first marker that starts at or after `end`."""
        return self._blocks(header, end) if header.in_blocks else self._plain(header, end)

    def find(self, marker: bytes, end: int) -> bool:
        """Go to the next marker, if it starts before `end`."""
        while self.position < end and self._holds(_MARKER_SIZE):
            if (found := self._buffer.find(marker, self._at)) >= 0:
                self._at = found
                return self.position < end
            self._at = len(self._buffer) - _MARKER_SIZE + 1
        return False

    def _pass_marker(self, header: Header, end: int) -> bool:
        """Whether what follows the marker belongs to a split that ends at `end`."""
        offset = self.position
        # The marker that ends a split is checked too: the next split would not find a damaged one.
        if self._take(_MARKER_SIZE) != header.marker:
            raise JaqlError("a sync marker is damaged")
        return offset < end

    def _blocks(self, header: Header, end: int) -> Iterator[Records]:
        assert header.codec
        while self._holds(1) and self._pass_marker(header, end):
            offset = self.position - _MARKER_SIZE
            count = self._take_vint()
            key_sizes, keys, sizes, values = (
                header.codec.unpack(self._take(self._take_vint())) for _ in range(4)
            )
            # Every value that we can read takes a byte or more.
            if count > len(values):
                raise JaqlError("a block's count does not match its contents")
            _cut(key_sizes, keys, count)
            yield Records([offset] * count, _cut(sizes, values, count), in_block=True)

    def _plain(self, header: Header, end: int) -> Iterator[Records]:
        read_lengths, marker = _lengths.unpack_from, header.marker
        while self._holds(1):
            self._need(8)
            size, key_size = read_lengths(self._buffer, self._at)
            if size == -1:
                if not self._pass_marker(header, end):
                    return
                continue
            if not 0 <= key_size <= size:
                raise JaqlError("a record's lengths are damaged")
            self._need(8 + check_size(size))
            # Take the sound records that the buffer holds; the checks above meet any other.
            buffer, at, base = self._buffer, self._at, self._base
            offsets, values, held = [], [], len(buffer)
            while at + 8 <= held:
                size, key_size = read_lengths(buffer, at)
                if 0 <= key_size <= size and (after := at + 8 + size) <= held:
                    offsets.append(base + at)
                    values.append(buffer[at + 8 + key_size : after])
                    at = after
                elif base + at < end and buffer.startswith(marker, at):
                    at += _MARKER_SIZE
                else:
                    break
            records = Records(offsets, values)
            yield from _unpacked(records, header.codec) if header.codec else [records]
            self._at = at


def _unpacked(records: Records, codec: Codec) -> Iterator[Records]:
    """Records that were compressed one by one, in groups that stay small once unpacked."""
    group, size = Records([], []), 0
    for offset, packed in zip(records.offsets, records.values, strict=True):
        group.offsets.append(offset)
        group.values.append(codec.unpack(packed))
        size += len(group.values[-1])
        if size >= _CHUNK:
            yield group
            group, size = Records([], []), 0
    yield group


@contextmanager
def _naming(file: InputFile, reader: Reader) -> Iterator[None]:
    try:
        yield
    except JaqlError as error:
        error.origin = error.origin or f"{file.url}, near byte {reader.position}"
        raise


def read_header(file: InputFile) -> Header:
    with file.open(0, _FIRST_READ) as stream, _naming(file, reader := Reader(stream)):
        return reader.header()


def read_split(split: FileSplit) -> Iterator[tuple[Header, Records]]:
    """The records that follow the markers which start in the split."""
    file, start = split.file, split.start
    end = split.end if file.splittable else maxsize
    with file.open(start, split.end) as stream, _naming(file, reader := Reader(stream, start)):
        header = read_header(file) if start else reader.header()
        if not start or reader.find(header.marker, end):
            for records in reader.records(header, end):
                yield header, records


def join_files(files: Sequence[InputFile], out: BinaryIO, facts: Any) -> None:
    """The first file as it is, then the others' records with its markers and compression."""
    first, *others = files
    header = read_header(first)
    with first.open() as stream:
        out.writelines(blocks_of(stream))
    for file in others:
        for own, records in read_split(*whole_file(file)):
            if _contents(own) != _contents(header):
                raise JaqlError(
                    f"cannot append to {first.url}: its classes or its schema are different",
                    hint="append with the options that wrote it, or to a folder of parts",
                )
            out.write(header.pack(records.values))


def _contents(header: Header) -> tuple[object, ...]:
    return header.key_class, header.value_class, header.metadata
