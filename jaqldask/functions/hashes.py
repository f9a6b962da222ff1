"""Hashes and binary encodings. Where these take bytes, a string stands for its UTF-8."""

from __future__ import annotations

import binascii
import hashlib
import zlib
from decimal import Decimal
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import wrong
from jaqldask.functions.declare import builtin
from jaqldask.values.order import stable_hash, to_key
from jaqldask.values.text import describe
from jaqldask.values.types import Schema, Value

_FROM_URL_ALPHABET = str.maketrans("-_", "+/", " \t\r\n=")


def _canonical(key: Any) -> bytes:
    """Bytes that are the same for equal keys, in every process."""
    kind = type(key)
    if kind is str:
        return b"s" + utf8(key)
    if kind is int:
        return b"n%x/1" % key
    if kind is Decimal or (kind is float and key - key == 0):
        return b"n%x/%x" % key.as_integer_ratio()
    if kind is tuple:
        return b"a" + b"".join(b"%x," % key_hash(part) for part in key)
    if isinstance(key, frozenset):
        return b"r%x" % sum(map(key_hash, key))
    return b"o" + repr(stable_hash(key) if isinstance(key, Schema) else key).encode()


def key_hash(key: Any) -> int:
    """64 well-mixed bits, signed, for what `to_key` gave."""
    return int.from_bytes(hashlib.blake2b(_canonical(key), digest_size=8).digest(), signed=True)


def utf8(data: Any) -> bytes:
    encoded: bytes = data.encode("utf-8", "surrogatepass") if type(data) is str else data
    return encoded


@builtin("hash")
def short_hash(x: Value) -> int:
    """A signed 32-bit hash that is the same for equal keys and in every run; 0 for null.

    jaql> hash({a: 1, b: 2}) == hash({b: 2.0, a: 1})
    true
    """
    return long_hash(x) >> 32


@builtin("longHash")
def long_hash(x: Value) -> int:
    """Like `hash`, with 64 bits.

    jaql> longHash(1) == longHash(true)
    false
    """
    return 0 if x is None else key_hash(to_key(x))


@builtin("md5", inline=True)
def md5(data: str | bytes) -> str:
    """The MD5 digest, in hex digits.

    jaql> md5('abc')
    "900150983cd24fb0d6963f7d28e17f72"
    """
    return hashlib.md5(utf8(data), usedforsecurity=False).hexdigest()


@builtin("sha1", inline=True)
def sha1(data: str | bytes) -> str:
    """The SHA-1 digest, in hex digits.

    jaql> sha1('abc')
    "a9993e364706816aba3e25717850c26c9cd0d89d"
    """
    return hashlib.sha1(utf8(data), usedforsecurity=False).hexdigest()


@builtin("sha256", inline=True)
def sha256(data: str | bytes) -> str:
    """The SHA-256 digest, in hex digits.

    jaql> substring(sha256('abc'), 0, 16)
    "ba7816bf8f01cfea"
    """
    return hashlib.sha256(utf8(data)).hexdigest()


@builtin("crc32", inline=True)
def crc32(data: str | bytes) -> int:
    """The CRC-32 checksum, as zip files have it.

    jaql> crc32('abc')
    891568578
    """
    return zlib.crc32(utf8(data))


@builtin("hex")
def from_hex(s: str) -> bytes:
    """The binary that pairs of hex digits spell.

    jaql> hex('00ff')
    hex('00FF')
    """
    try:
        return binascii.a2b_hex(s)
    except ValueError:
        raise wrong("hex", "pairs of hex digits", s) from None


@builtin("hexEncode", inline=True)
def to_hex(data: str | bytes) -> str:
    """The bytes as hex digits, in lower case.

    jaql> hexEncode('Hi')
    "4869"
    """
    return utf8(data).hex()


@builtin("base64", "base64Decode")
def from_base64(s: str) -> bytes:
    """Decodes base64 text, in the standard or the URL alphabet, with or without its padding.

    jaql> utf8Decode(base64('SGk='))
    "Hi"
    """
    digits = s.translate(_FROM_URL_ALPHABET)
    try:
        if "=" not in s.rstrip("= \t\r\n"):
            return binascii.a2b_base64(digits + "=" * (-len(digits) % 4), strict_mode=True)
    except ValueError:
        pass
    raise wrong("base64", "base64 text", s, "base64 decodes; base64Encode encodes")


@builtin("base64Encode", inline=True)
def to_base64(data: str | bytes) -> str:
    """The bytes as base64 text.

    jaql> base64Encode('Hi')
    "SGk="
    """
    return binascii.b2a_base64(utf8(data), newline=False).decode()


@builtin("utf8Encode", inline=True)
def utf8_encode(s: str) -> bytes:
    """The string's bytes in UTF-8.

    jaql> utf8Encode('é')
    hex('C3A9')
    """
    return utf8(s)


@builtin("utf8Decode")
def utf8_decode(data: bytes) -> str:
    """The string that the bytes spell in UTF-8.

    jaql> utf8Decode(hex('C3A9'))
    "é"
    """
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise JaqlError(f"{describe(data)} is not UTF-8, at byte {error.start}") from None
