"""URLs, whole or as a request's path and query. Text that is no URL gives null."""

from __future__ import annotations

from urllib.parse import SplitResult, parse_qsl, quote, unquote_plus, urlsplit

from jaqldask.functions.declare import builtin
from jaqldask.functions.hashes import utf8
from jaqldask.values.types import Record


def _split(url: str) -> SplitResult | None:
    try:
        return urlsplit(url)
    except ValueError:
        return None


@builtin("urlParts", "parseUrl")
def url_parts(url: str) -> Record | None:
    """The URL's parts, still percent-encoded, with null for those that it lacks.

    jaql> urlParts('https://Example.org:8443/a/b?q=1#top')
    {"scheme": "https", "host": "example.org", "port": 8443, "path": "/a/b", "query": "q=1",
     "fragment": "top"}
    """
    try:
        parts = urlsplit(url)
        return {
            "scheme": parts.scheme or None,
            "host": parts.hostname,
            "port": parts.port,
            "path": parts.path,
            "query": parts.query or None,
            "fragment": parts.fragment or None,
        }
    except ValueError:
        return None


@builtin("urlHost")
def url_host(url: str) -> str | None:
    """The host, in lower case.

    jaql> urlHost('https://www.example.org/a')
    "www.example.org"
    """
    parts = _split(url)
    return parts.hostname if parts else None


@builtin("urlPath")
def url_path(url: str) -> str | None:
    """The path, without the query.

    jaql> urlPath('/search?q=jaql')
    "/search"
    """
    parts = _split(url)
    return parts.path if parts else None


@builtin("urlParams")
def url_params(url: str) -> Record | None:
    """The query's parameters, decoded, as a record of strings. The first of a name wins.

    jaql> urlParams('/search?q=big+data&page=2')
    {"q": "big data", "page": "2"}
    """
    if not (parts := _split(url)):
        return None
    parameters: Record = {}
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        parameters.setdefault(name, value)
    return parameters


@builtin("urlParam")
def url_param(url: str, name: str) -> str | None:
    """One parameter of the query, decoded, or null.

    jaql> urlParam('/search?q=caf%C3%A9', 'q')
    "café"
    """
    return (url_params(url) or {}).get(name)


@builtin("urlEncode", inline=True)
def url_encode(s: str) -> str:
    """The string percent-encoded, to stand in a path or a query.

    jaql> urlEncode('a b/c')
    "a%20b%2Fc"
    """
    return quote(utf8(s), safe="")


@builtin("urlDecode", inline=True)
def url_decode(s: str) -> str:
    """Decodes percent-encoded text, and `+` as a blank.

    jaql> urlDecode('a+b%2Fc')
    "a b/c"
    """
    return unquote_plus(s)
