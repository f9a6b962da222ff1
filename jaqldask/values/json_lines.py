"""Values to and from lines of JSON, exact where msgspec alone would refuse or change them."""

from __future__ import annotations

import json
import math
import re
import sys
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.values.text import dumps
from jaqldask.values.types import TYPE_NAMES, Array, Function, Regex, Schema, Span, Value

_decode = msgspec.json.Decoder().decode
_SURROGATE = re.compile("[\ud800-\udfff]")
# In MessagePack a double starts with CB, and all bits of NaN's and Infinity's exponent are set.
_NOT_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")
_LONGEST_DIRECT_INTEGER = 10**600


def decode_line(line: bytes) -> Value:
    """One JSON value. Anything else is a ValueError that says why."""
    try:
        try:
            return _decode(line)
        except msgspec.DecodeError:
            # NaN, Infinity, lone surrogates and huge exponents are what Python's json writes.
            return json.loads(line.decode())
    except json.JSONDecodeError as error:
        cause = error.msg.replace("Extra data", "Text after the value").removesuffix(" at")
        raise ValueError(f"{cause[0].lower()}{cause[1:]} at character {error.pos + 1}") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"invalid UTF-8 at byte {error.start + 1}") from None
    except ValueError:
        raise ValueError(f"an integer has over {sys.get_int_max_str_digits()} digits") from None
    except RecursionError:
        raise ValueError("the value is nested too deeply") from None


def _as_text(value: Any) -> str:
    if isinstance(value, Schema | Function | Regex | Span):
        return dumps(value)
    raise JaqlError(f"a Python {type(value).__name__} is not a Jaql value")


_encoder = msgspec.json.Encoder(enc_hook=_as_text, decimal_format="number")
_probe = msgspec.msgpack.Encoder(enc_hook=_as_text)


def _spelt_out(value: Value) -> Value:
    kind = type(value)
    if isinstance(value, msgspec.Struct) and kind not in TYPE_NAMES:
        pairs = zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
        return _spelt_out({name: part for name, part in pairs if part is not msgspec.UNSET})
    if kind is list:
        return list(map(_spelt_out, value))
    if kind is dict:
        if any(map(_SURROGATE.search, value)):
            fields = (
                dumps(name).encode() + b":" + _encoder.encode(_spelt_out(part))
                for name, part in value.items()
            )
            return msgspec.Raw(b"{" + b",".join(fields) + b"}")
        return {name: _spelt_out(part) for name, part in value.items()}
    if (
        (kind is float and not math.isfinite(value))
        or (kind is str and _SURROGATE.search(value))
        or (kind is int and abs(value) > _LONGEST_DIRECT_INTEGER)
    ):
        return msgspec.Raw(dumps(value).encode())
    return value


def encode_lines(values: Array) -> bytes:
    """A line a value. Dates become ISO strings, binary base64, and decfloats numbers."""
    try:
        lines = _encoder.encode_lines(values)
        # msgspec writes NaN and Infinity as null.
        if b"null" not in lines or not _NOT_FINITE.search(_probe.encode(values)):
            return lines
    except (ValueError, OverflowError):
        pass
    return _encoder.encode_lines(list(map(_spelt_out, values)))
