"""One input file, and the byte ranges into which it is cut."""

from __future__ import annotations

from functools import partial
from typing import Any, BinaryIO

import msgspec

from jaqldask.io.compression import unpacked
from jaqldask.io.encoding import as_utf8
from jaqldask.io.stores.base import Entry, Store
from jaqldask.io.streams import reader
from jaqldask.values.types import Record

_USUAL_COMPRESSION_RATIO = 6
# Tiny splits of a large file would cost far more to list than to read.
_MOST_TINY_SPLITS = 2048
_TINY = 64 << 10


class InputFile(msgspec.Struct, frozen=True):
    """A file to read. It pickles, and means the same file in every process."""

    store: Store
    entry: Entry
    compression: str | None = None
    #: The encoding that `open` converts to UTF-8, or None if the bytes are left alone.
    encoding: str | None = None
    #: Fields that the shared code adds to each record, from `key=value` folders.
    fields: Record | None = None

    @property
    def url(self) -> str:
        """The file's name for messages: an absolute path, or a URL with no secret in it."""
        return self.store.url(self.entry.path)

    @property
    def splittable(self) -> bool:
        """Whether `open` can start anywhere and seek, and `size` is exact."""
        return self.entry.ranged and not self.compression and not self.encoding

    @property
    def size(self) -> int:
        """How many bytes `open` gives; an estimate unless the file is `splittable`."""
        return self.entry.size * (_USUAL_COMPRESSION_RATIO if self.compression else 1)

    def open(self, start: int = 0, end: int | None = None) -> BinaryIO:
        """The plain bytes, buffered: unpacked, and in UTF-8 for a text format. A BOM is kept.

        `start` must be 0 unless the file is `splittable`. Reading may go on past `end`, which
        only tells a remote store how far to fetch ahead.
        """
        if self.splittable:
            return self.store.open(self.entry, start, end)
        opener = partial(self.store.open, self.entry, 0, self.entry.size)
        if self.compression:
            plain = reader(unpacked(self.compression, opener, self.url))
        else:
            plain = opener()
        return reader(as_utf8(self.encoding, lambda: plain, self.url)) if self.encoding else plain


class FileSplit(msgspec.Struct, frozen=True):
    """The records that start in the bytes from `start` up to `end`.

    The one split of a file that is not `splittable` runs to the file's end, whatever `end` says.
    """

    file: InputFile
    start: int
    end: int
    #: Whatever else the format wants to remember, such as row groups.
    detail: Any = None

    @property
    def size(self) -> int:
        return self.end - self.start


def whole_file(file: InputFile) -> list[FileSplit]:
    return [FileSplit(file, 0, file.size)]


def byte_ranges(file: InputFile, size: int) -> list[FileSplit]:
    """Equal ranges of about `size` bytes; one split if the file is not `splittable`."""
    total = file.size
    if total <= size or not file.splittable:
        return [FileSplit(file, 0, total)]
    count = -(-total // max(size, min(total // _MOST_TINY_SPLITS, _TINY)))
    return [FileSplit(file, total * n // count, total * (n + 1) // count) for n in range(count)]
