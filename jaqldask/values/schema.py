"""The kinds of schema. Build alternatives with `union`, so that equal schemas are `==`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.values.dates import format_iso
from jaqldask.values.order import sort_key, to_key
from jaqldask.values.text import describe, dumps, quote
from jaqldask.values.types import TYPE_NAMES, Function, NoneType, Schema, Value, type_of

#: The arguments that each type takes, in order.
TYPE_ARGUMENTS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((bool, int, float, Decimal, datetime, Schema), ("value",)),
    **dict.fromkeys((str, bytes), ("length", "value")),
    **dict.fromkeys((Function, NoneType), ()),
}


class _Structural(Schema):
    """Equal to any schema of the same class and `_identity`."""

    _identity: Hashable

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)


class NonNullSchema(_Structural):
    _identity = None

    def matches(self, value: Value) -> bool:
        return value is not None

    def text(self) -> str:
        return "nonnull"

    def sort_key(self) -> tuple[Any, ...]:
        return ("nonnull",)


def _size(value: str | bytes) -> int:
    return len(value.encode("utf-8", "surrogatepass") if isinstance(value, str) else value)


def atom_literal(value: Value) -> str:
    """An expression for an atom that calls no function, so that no variable can change it."""
    if type(value) is bytes:
        return f"x'{value.hex().upper()}'"
    if type(value) is datetime:
        return f"d'{format_iso(value)}'"
    if type(value) is float and not math.isfinite(value):
        return f"{0.0 if value != value else math.copysign(1, value)} / 0.0"
    return dumps(value)


class AtomSchema(_Structural):
    """A type of `TYPE_ARGUMENTS`, perhaps with a fixed length in bytes or a fixed value."""

    def __init__(self, kind: type, length: Value = None, value: Value = None) -> None:
        name = TYPE_NAMES[kind]
        if value is not None and type_of(value) is not kind:
            raise JaqlError(f"the value of the type {name} cannot be {describe(value)}")
        if length is not None and (type(length) is not int or length < 0):
            raise JaqlError(
                f"the length of a {name} must be a long, 0 or more, not {describe(length)}",
                hint=f"{name}(value=...) fixes the value",
            )
        if isinstance(value, str | bytes):
            if length not in (None, _size(value)):
                raise JaqlError(f"{describe(value)} has {_size(value)} bytes, not the length given")
            length = _size(value)
        self.kind = kind
        self.length: int | None = length
        self.value = value
        self._key = to_key(value)
        self._identity = (name, length, self._key)

    def matches(self, value: Value) -> bool:
        if type_of(value) is not self.kind:
            return False
        if self.value is not None:
            return to_key(value) == self._key
        return self.length is None or _size(value) == self.length

    def text(self) -> str:
        given = {"length": self.length, "value": self.value}
        parts = [f"{name}={atom_literal(part)}" for name, part in given.items() if part is not None]
        return TYPE_NAMES[self.kind] + (f"({', '.join(parts)})" if parts else "")

    def sort_key(self) -> tuple[Any, ...]:
        return TYPE_NAMES[self.kind], sort_key(self.length), sort_key(self.value)


class ArraySchema(_Structural):
    """An element for each schema of `head`, then any number that match `rest`."""

    def __init__(self, head: Iterable[Schema] = (), rest: Schema | None = None) -> None:
        self.head = tuple(head)
        self.rest = rest
        self._identity = (self.head, rest)

    def matches(self, value: Value) -> bool:
        if type(value) is not list or len(value) < len(self.head):
            return False
        for position, element in enumerate(value):
            schema = self.head[position] if position < len(self.head) else self.rest
            if schema is None or not schema.matches(element):
                return False
        return True

    def text(self) -> str:
        parts = [schema.text() for schema in self.head]
        if self.rest:
            parts.append("*" if self.rest == ANY else f"{self.rest.text()} *")
        return f"[{', '.join(parts)}]"

    def sort_key(self) -> tuple[Any, ...]:
        return "array", [part.sort_key() for part in self.head], sort_key(self.rest)


class SchemaField(NamedTuple):
    name: str
    schema: Schema
    optional: bool = False


class RecordSchema(_Structural):
    """The listed fields, and others only if they match `rest`. Equality ignores their order."""

    def __init__(self, fields: Iterable[SchemaField] = (), rest: Schema | None = None) -> None:
        self.fields = tuple(fields)
        self.rest = rest
        self.by_name = {field.name: field for field in self.fields}
        self._required = {field.name for field in self.fields if not field.optional}
        self._identity = (tuple(self.by_name[name] for name in sorted(self.by_name)), rest)

    def field_schema(self, name: str) -> Schema | None:
        """What a field of this name must match, or None if there can be no such field."""
        field = self.by_name.get(name)
        return field.schema if field else self.rest

    def matches(self, value: Value) -> bool:
        if type(value) is not dict or not value.keys() >= self._required:
            return False
        for name, field in value.items():
            schema = self.field_schema(name)
            if schema is None or not schema.matches(field):
                return False
        return True

    def text(self) -> str:
        entries = [(quote(name) + "?" * optional, schema) for name, schema, optional in self.fields]
        entries += [("*", self.rest)] if self.rest else []
        parts = [name if schema == ANY else f"{name}: {schema.text()}" for name, schema in entries]
        return f"{{{', '.join(parts)}}}"

    def sort_key(self) -> tuple[Any, ...]:
        fields = [(name, optional, schema.sort_key()) for name, schema, optional in self.fields]
        return "record", sorted(fields), sort_key(self.rest)


class UnionSchema(_Structural):
    """Two or more alternatives, none of them a union, with null last."""

    def __init__(self, options: tuple[Schema, ...]) -> None:
        self.options = options
        self._identity = frozenset(options)

    def matches(self, value: Value) -> bool:
        return any(option.matches(value) for option in self.options)

    def text(self) -> str:
        if self == ANY:
            return "any"
        if self.options[1] == NULL:
            return f"{self.options[0].text()}?"
        return " | ".join([option.text() for option in self.options])

    def sort_key(self) -> tuple[Any, ...]:
        return "union", sorted([option.sort_key() for option in self.options])


NULL = AtomSchema(NoneType)
NONNULL = NonNullSchema()
ANY = UnionSchema((NONNULL, NULL))


def alternatives(schema: Schema) -> tuple[Schema, ...]:
    return schema.options if isinstance(schema, UnionSchema) else (schema,)


def union(schemas: Iterable[Schema]) -> Schema:
    """The schema that matches what any of one or more schemas does."""
    options = dict.fromkeys(option for schema in schemas for option in alternatives(schema))
    present: list[Schema] = [NONNULL] if NONNULL in options else [o for o in options if o != NULL]
    if len(present) > 1:
        present.sort(key=lambda option: option.text())
    present += [NULL] * (NULL in options)
    return present[0] if len(present) == 1 else UnionSchema(tuple(present))


def without_null(schema: Schema) -> Schema:
    """`T` for `T?`. The schema `null` stays as it is."""
    return union([option for option in alternatives(schema) if option != NULL] or [NULL])
