"""The descriptor type `uri`: the JSON reply to a GET request."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, Request, Source, Tally
from jaqldask.io.encoding import encoding_option
from jaqldask.io.formats.base import MAX_RECORD_SIZE
from jaqldask.io.options import option
from jaqldask.io.registry import Connector
from jaqldask.io.stores.base import shown
from jaqldask.io.stores.locate import is_web
from jaqldask.io.stores.web import body
from jaqldask.io.stores.web_client import Client, Reply
from jaqldask.values.json_lines import decode_line
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Record, Value


class _Whole(NamedTuple):
    size: int = 1


def _with_parameters(url: str, args: Record) -> str:
    """An array repeats its parameter."""
    pairs = [
        (name, text_of(each).encode(errors="surrogatepass"))
        for name, value in args.items()
        for each in (value if type(value) is list else [value])
        if each is not None
    ]
    url = url.partition("#")[0]
    query = urlencode(pairs, quote_via=quote, errors="surrogatepass")
    return f"{url}{'&' if '?' in url else '?'}{query}" if pairs else url


class _Reply(Source):
    client_only = True

    def __init__(self, url: str, options: Record) -> None:
        self._url = _with_parameters(url, option(options, "args", dict, {}))
        self._as_array = option(options, "asArray", bool, False)
        self._encoding = encoding_option(options)
        self._client = Client.of(options)

    @property
    def size(self) -> int:
        return 1

    def describe(self) -> str:
        return shown(self._url).partition("?")[0]

    def splits(self, size: int, request: Request) -> Sequence[_Whole]:
        return [_Whole()]

    def _take(self, reply: Reply) -> bytes:
        data = bytearray()
        for block in body(reply, self._url):
            data += block
            if len(data) > MAX_RECORD_SIZE:
                raise JaqlError(
                    f"the reply from {self.describe()} is over {MAX_RECORD_SIZE:,} bytes",
                    hint="file() and jsonl() stream a large reply",
                )
        return bytes(data)

    def read(self, split: _Whole, request: Request, facts: Any, tally: Tally) -> Iterator[Batch]:
        data = self._client.get(self._url, self._take, {})
        tally.bytes += len(data)
        try:
            if self._encoding:
                data = data.decode(self._encoding).encode()
            value = decode_line(data.removeprefix(BOM_UTF8))
        except ValueError as error:
            raise JaqlError(
                f"the reply from {shown(self._url)} is not one JSON value: {error}",
                hint="jsonl(), csv() and lines() read other formats from a URL",
            ) from None
        if self._as_array and type(value) is not list:
            raise JaqlError(f"asArray needs an array from {self.describe()}, not {describe(value)}")
        yield Batch(value if self._as_array else [value])


class Http(Connector):
    def source(self, location: Value, options: Record) -> Source:
        if type(location) is not str or not is_web(location):
            raise JaqlError(f"http needs an http:// or https:// URL, not {describe(location)}")
        return _Reply(location, options)
