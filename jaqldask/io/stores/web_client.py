"""GET requests, with time-outs and bounded retries."""

from __future__ import annotations

import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPException, HTTPResponse, InvalidURL
from itertools import count
from typing import Any, TypeAlias, TypeVar, cast
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.options import count_option, option
from jaqldask.io.stores.base import shown
from jaqldask.io.streams import CHUNK_SIZE, Blocks
from jaqldask.values.text import text_of
from jaqldask.values.types import Record

T = TypeVar("T")
Reply: TypeAlias = HTTPResponse

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0
_LONGEST_TIMEOUT = 86_400
_OUR_HEADERS = {"User-agent": "jaqldask"}


def blocks(reply: Reply) -> Blocks:
    try:
        while block := reply.read(CHUNK_SIZE):
            yield block
    except HTTPException:
        raise ConnectionError("the reply was cut short") from None
    if reply.length:
        raise ConnectionError("the reply was cut short")


class _Redirects(request.HTTPRedirectHandler):
    def redirect_request(self, req: request.Request, *rest: Any) -> request.Request | None:
        onward = super().redirect_request(req, *rest)
        if onward is None or onward.type not in ("http", "https"):
            return None
        # The user's headers may hold credentials, which are for the server that the user named.
        if urlsplit(onward.full_url)[:2] != urlsplit(req.full_url)[:2]:
            kept = {name: value for name, value in onward.headers.items() if name == "Range"}
            onward.headers = _OUR_HEADERS | kept
        return onward


class Client(msgspec.Struct, frozen=True):
    """The options `headers`, `timeout` and `retries`."""

    headers: dict[str, str]
    timeout: float
    retries: int

    @classmethod
    def of(cls, options: Record) -> Client:
        options = option(options, "storageOptions", dict, {}) | options
        given = option(options, "headers", dict, {})
        headers = {name: text_of(value) for name, value in given.items() if value is not None}
        for name, value in headers.items():
            text = name + value
            if not (name and text.isascii() and text.isprintable()) or {*name} & {":", " "}:
                raise JaqlError(f"the header '{name}' has a character that HTTP does not allow")
        timeout = option(options, "timeout", float, 30.0)
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise JaqlError(f"the option timeout must be above 0 and at most {_LONGEST_TIMEOUT:,}")
        return cls(headers, timeout, count_option(options, "retries", 3))

    def _request(self, url: str, headers: dict[str, str]) -> request.Request:
        parts = urlsplit(url)
        user, _, server = parts.netloc.rpartition("@")
        if user:
            pair = unquote(user if ":" in user else f"{user}:").encode()
            headers = {"Authorization": f"Basic {b64encode(pair).decode()}"} | headers
        path, query = (quote(text, safe="%/:=&?~+!$,;'@()*[]") for text in parts[2:4])
        target = parts._replace(netloc=server, path=path, query=query, fragment="").geturl()
        return request.Request(target, headers=_OUR_HEADERS | self.headers | headers)

    def open(self, url: str) -> Reply:
        """A reply to read as it comes. Only the request is retried."""
        return self._retrying(url, lambda: self._send(url, {}, None))

    def get(
        self,
        url: str,
        take: Callable[[Reply], T],
        headers: dict[str, str],
        accepted: int | None = None,
    ) -> T:
        """What `take` makes of the reply. One error status may be `accepted`."""

        def attempt() -> T:
            with closing(self._send(url, headers, accepted)) as reply:
                return take(reply)

        return self._retrying(url, attempt)

    def _send(self, url: str, headers: dict[str, str], accepted: int | None) -> Reply:
        opener = request.build_opener(_Redirects)
        try:
            return cast(Reply, opener.open(self._request(url, headers), timeout=self.timeout))
        except HTTPError as error:
            if error.code == accepted:
                return cast(Reply, error)
            error.close()
            raise

    def _retrying(self, url: str, attempt: Callable[[], T]) -> T:
        for tries in count(1):
            pause = _FIRST_PAUSE * 2 ** min(tries - 1, 10)
            try:
                return attempt()
            except HTTPError as error:
                reason = f"the server answered {error.code} {error.reason}".partition("\n")[0]
                may_pass = error.code in _PASSING_STATUSES
                asked = error.headers.get("Retry-After", "")
                pause = float(asked) if asked.isdecimal() else pause
            except (ValueError, InvalidURL):
                reason, may_pass = "it is not a valid URL", False
            except (OSError, HTTPException) as error:
                cause = error.reason if isinstance(error, URLError) else error
                reason, may_pass = getattr(cause, "strerror", None) or str(cause), True
            if not may_pass or tries > self.retries:
                break
            time.sleep(min(pause, _LONGEST_PAUSE))
        after = f" ({tries} tries)" if tries > 1 else ""
        raise JaqlError(f"cannot read {shown(url)}: {reason}{after}")
