"""Strings to typed values, by a schema: the rules of `convert`, `lines` and `del`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import TypeAlias

from jaqldask.errors import JaqlError
from jaqldask.values.dates import parse_iso
from jaqldask.values.literals import DECIMAL_TEXT, LONG_TEXT, parse_decfloat, parse_long
from jaqldask.values.schema import (
    NONNULL,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    without_null,
)
from jaqldask.values.text import describe
from jaqldask.values.types import Schema, Value

Converter: TypeAlias = Callable[[Value], Value]


def _mismatch(value: Value, schema: Schema, hint: str | None = None) -> JaqlError:
    return JaqlError(f"cannot convert {describe(value)} to {schema.text()}", hint=hint)


def _numeric(kind: type, pattern: str, parse: Callable[[str], Value]) -> Converter:
    """Checks the spelling first, since Python also reads `1_000`, `inf` and other scripts."""
    is_number = re.compile(pattern).fullmatch

    def convert(text: str) -> Value:
        if not is_number(digits := text.strip()):
            raise _mismatch(text, AtomSchema(kind))
        return parse(digits)

    return convert


_FROM_STRING: dict[Schema, Converter] = {
    NONNULL: str,
    AtomSchema(str): str,
    AtomSchema(int): _numeric(int, LONG_TEXT, parse_long),
    AtomSchema(float): _numeric(float, rf"{DECIMAL_TEXT}|NaN|[+-]?Infinity", float),
    AtomSchema(Decimal): _numeric(Decimal, DECIMAL_TEXT, parse_decfloat),
    AtomSchema(bool): lambda text: text.lower() == "true",
    AtomSchema(datetime): parse_iso,
}


def _unsupported(schema: Schema) -> JaqlError:
    return JaqlError(
        f"text cannot be converted to {schema.text()}",
        hint="use string, long, double, decfloat, boolean, date or any, each perhaps with ?, "
        "or an array or record of those with no * and no optional field",
    )


def _guarded(schema: Schema, kind: type, convert: Converter) -> Converter:
    """`convert` for values of one class. Any other value must match the schema as it is."""

    def guarded(value: Value) -> Value:
        if type(value) is kind:
            return convert(value)
        if schema.matches(value):
            return value
        hint = f"the type {schema.text()}? also admits null" if value is None else None
        raise _mismatch(value, schema, hint)

    return guarded


def atom_converter(schema: Schema) -> Converter:
    """Like `converter`, but an array or record schema is an error."""
    convert = _FROM_STRING.get(without_null(schema))
    if convert is None:
        raise _unsupported(schema)
    return _guarded(schema, str, convert)


def _array_converter(schema: ArraySchema) -> Converter:
    if schema.rest:
        raise _unsupported(schema)
    parts = [atom_converter(part) for part in schema.head]

    def convert(array: Value) -> Value:
        if len(array) != len(parts):
            raise _mismatch(array, schema, f"its length is {len(array)}, not {len(parts)}")
        return [part(element) for part, element in zip(parts, array, strict=True)]

    return convert


def _record_converter(schema: RecordSchema) -> Converter:
    if schema.rest or any(field.optional for field in schema.fields):
        raise _unsupported(schema)
    parts = {field.name: atom_converter(field.schema) for field in schema.fields}

    def convert(record: Value) -> Value:
        if record.keys() != parts.keys():
            odd = min(record.keys() ^ parts.keys())
            raise _mismatch(record, schema, f"only one of them has the field {odd}")
        return {name: part(record[name]) for name, part in parts.items()}

    return convert


def converter(schema: Schema) -> Converter:
    """The function that converts a string, or a flat array or record of strings, to the schema."""
    shape = without_null(schema)
    if isinstance(shape, ArraySchema):
        return _guarded(schema, list, _array_converter(shape))
    if isinstance(shape, RecordSchema):
        return _guarded(schema, dict, _record_converter(shape))
    return atom_converter(schema)
