"""Text to and from UTF-8, with the errors that a user should see."""

from __future__ import annotations

from jaqldask.errors import JaqlError

ENCODING_HINT = "name the file's encoding, as in {encoding: 'cp1252'} or {encoding: 'utf-16'}"


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def not_utf8(origin: str | None = None) -> JaqlError:
    return JaqlError("the text is not valid UTF-8", origin=origin, hint=ENCODING_HINT)


def decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise not_utf8() from None


def encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise JaqlError(
            "a text file cannot hold a string with a lone surrogate",
            hint="jsonl() writes such a string with an escape",
        ) from None
