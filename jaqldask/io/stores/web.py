"""Files on HTTP servers: in ranges where the server gives them, else in one pass."""

from __future__ import annotations

import re
from functools import partial
from typing import BinaryIO
from urllib.parse import urlsplit

from jaqldask.io.compression import compression_option, unpacked
from jaqldask.io.stores.base import Entry, Store, changed, shown
from jaqldask.io.stores.ranges import ranged_file
from jaqldask.io.stores.web_client import Client, Reply, blocks
from jaqldask.io.streams import Blocks, reader
from jaqldask.values.types import Record

_CONTENT_RANGE = re.compile(r"bytes (\d+)-(\d+)/(\d+)")
_PARTIAL, _NO_SUCH_RANGE = 206, 416


def _version(reply: Reply) -> str | None:
    return reply.headers.get("ETag") or reply.headers.get("Last-Modified")


def _is_gzipped(reply: Reply) -> bool:
    return reply.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")


def _range_of(reply: Reply) -> tuple[int, ...] | None:
    """The first byte, the last byte and the file's size."""
    found = _CONTENT_RANGE.fullmatch(reply.headers.get("Content-Range", ""))
    return tuple(map(int, found.groups())) if found and reply.status == _PARTIAL else None


def body(reply: Reply, url: str) -> Blocks:
    """The reply's bytes, without any compression that the server added."""
    if _is_gzipped(reply):
        return unpacked("gzip", lambda: reader(blocks(reply)), shown(url))
    return blocks(reply)


class WebStore(Store):
    """A path is a whole URL."""

    lists = False

    def __init__(self, options: Record) -> None:
        self._client = Client.of(options)
        self._options = {"compression": options.get("compression")}

    def url(self, path: str) -> str:
        return shown(path)

    def file_name(self, entry: Entry) -> str:
        return urlsplit(entry.path).path

    def stat(self, path: str) -> Entry:
        def examine(reply: Reply) -> Entry:
            served = _range_of(reply)
            if served and not _is_gzipped(reply):
                return Entry(path, size=served[2], version=_version(reply))
            length = reply.headers.get("Content-Length", "")
            return Entry(path, size=int(length) if length.isdecimal() else 0, ranged=False)

        return self._client.get(path, examine, {"Range": "bytes=0-0"}, _NO_SUCH_RANGE)

    def open(self, entry: Entry, start: int = 0, end: int | None = None) -> BinaryIO:
        if entry.ranged:
            return ranged_file(partial(self._range, entry), entry.size, start, end)
        return reader(self._stream(entry))

    def _stream(self, entry: Entry) -> Blocks:
        # Many servers call a .gz file gzip-encoded; it must not be unpacked twice.
        is_packed = compression_option(self._options)(self.file_name(entry)) == "gzip"
        with self.failing("read", entry.path), self._client.open(entry.path) as reply:
            yield from blocks(reply) if is_packed else body(reply, entry.path)

    def _range(self, entry: Entry, start: int, end: int) -> bytes:
        def take(reply: Reply) -> bytes:
            if (_range_of(reply), _version(reply)) != ((start, end - 1, entry.size), entry.version):
                raise changed(shown(entry.path))
            data = b"".join(blocks(reply))
            if len(data) != end - start:
                raise ConnectionError("the reply was cut short")
            return data

        headers = {"Range": f"bytes={start}-{end - 1}"}
        return self._client.get(entry.path, take, headers, _NO_SUCH_RANGE)
