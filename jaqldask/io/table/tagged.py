"""Any Jaql value as JSON, exactly: what JSON lacks is written `{"$": [type, content]}`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.profile import has_surrogates
from jaqldask.io.table.manifest import Encoding
from jaqldask.values.context import current_context
from jaqldask.values.dates import format_iso, parse_iso
from jaqldask.values.text import dumps, format_double
from jaqldask.values.types import (
    TYPE_NAMES,
    Array,
    Function,
    Regex,
    Schema,
    Span,
    Value,
    type_of,
)

_TAG = "$"
_encode = msgspec.json.Encoder().encode


def _function_text(function: Function) -> str:
    text = dumps(function)
    try:
        current_context().literal(text)
    except JaqlError:
        raise JaqlError(f"a table cannot hold {text}, which needs a Python function") from None
    return text


def _decfloat(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError(f"{text} is not a decfloat")
    return number


def _literal(text: str) -> Value:
    return current_context().literal(text)


#: For each type: the type of its content, and the ways there and back.
_FORMS: dict[type, tuple[Any, Callable[[Any], Any], Callable[[Any], Value]]] = {
    int: (str, hex, lambda text: int(text, 16)),
    float: (str, format_double, float),
    Decimal: (str, str, _decfloat),
    str: (
        str,
        lambda text: text.encode("utf-8", "surrogatepass").hex(),
        lambda digits: bytes.fromhex(digits).decode("utf-8", "surrogatepass"),
    ),
    bytes: (str, bytes.hex, bytes.fromhex),
    datetime: (str, format_iso, parse_iso),
    dict: (list[tuple[str, Any]], lambda record: list(map(list, record.items())), dict),
    Regex: (tuple[str, str], lambda each: [each.pattern, each.flags], lambda pair: Regex(*pair)),
    Span: (tuple[int, int], lambda span: [span.begin, span.end], lambda pair: Span(*pair)),
    Schema: (str, dumps, _literal),
    Function: (str, _function_text, _literal),
}
_BY_NAME = {TYPE_NAMES[kind]: form for kind, form in _FORMS.items()}


def tag(value: Value) -> Any:
    kind = type_of(value)
    if kind is list:
        return list(map(tag, value))
    if kind is dict and _TAG not in value and not has_surrogates("".join(value)):
        return {name: tag(field) for name, field in value.items()}
    if (
        kind not in _FORMS
        or (kind is str and not has_surrogates(value))
        or (kind is int and -(2**63) <= value < 2**63)
        or (kind is float and isfinite(value))
    ):
        return value
    return {_TAG: [TYPE_NAMES[kind], tag(_FORMS[kind][1](value))]}


def untag(data: Any) -> Value:
    kind = type(data)
    if kind is list:
        return list(map(untag, data))
    if kind is not dict:
        return data
    if _TAG not in data:
        return {name: untag(field) for name, field in data.items()}
    try:
        name, content = data[_TAG]
        form, _, build = _BY_NAME[name]
        return build(msgspec.convert(untag(content), form))
    except (msgspec.ValidationError, ValueError, TypeError, KeyError, ArithmeticError):
        raise JaqlError("a table holds a tagged value that is not valid") from None


def encode_cells(values: Array, encoding: Encoding) -> list[bytes | None]:
    plain = values if encoding == "json" else map(tag, values)
    return [None if value is None else _encode(value) for value in plain]


def decode_cells(cells: list[str | None], encoding: Encoding) -> Array:
    text = f"[{','.join([cell or 'null' for cell in cells])}]"
    try:
        values: Array = msgspec.json.decode(text)
        if len(values) != len(cells):
            raise msgspec.DecodeError("a cell holds several values")
    except msgspec.DecodeError as error:
        raise JaqlError(f"a table holds a cell that is not valid JSON: {error}") from None
    return list(map(untag, values)) if encoding == "tagged" and f'"{_TAG}"' in text else values
