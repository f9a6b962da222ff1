"""A table's declared schema, and whether rows fit it."""

from __future__ import annotations

from itertools import chain, repeat

import msgspec

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.table.grammar import parse_columns, path_text
from jaqldask.io.table.manifest import Path
from jaqldask.values.schema import (
    ANY,
    NONNULL,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    alternatives,
    union,
    without_null,
)
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record, Schema, Value

_ANY_RECORD = RecordSchema((), ANY)


class Declared(msgspec.Struct, frozen=True):
    schema: RecordSchema
    #: A long becomes a double where a double is declared. Jaql's own schemas are strict.
    widens: bool = False

    @classmethod
    def of(cls, option: Value) -> Declared:
        if option is None:
            return cls(_ANY_RECORD)
        if type(option) is str:
            return cls(parse_columns(option), widens=True)
        if isinstance(option, ArraySchema) and not option.head and option.rest:
            option = option.rest
        if isinstance(option, RecordSchema):
            return cls(option)
        raise JaqlError(
            f"the option schema must be a column list or a record's schema, not {describe(option)}",
            hint="write 'Name: string, Age' or schema {Name: string, Age}",
        )

    def at(self, path: Path) -> Schema | None:
        """What the field at the path must match, or None if there can be no such field."""
        schema: Schema = self.schema
        for name in path:
            options = [_ANY_RECORD if each == NONNULL else each for each in alternatives(schema)]
            fields = [each.field_schema(name) for each in options if isinstance(each, RecordSchema)]
            if not any(fields):
                return None
            schema = union(filter(None, fields))
        return schema

    def require(self, path: Path, option: str) -> None:
        if self.at(path) is None:
            raise JaqlError(
                f"the option {option} names {path_text(path)}, which is not in the schema",
                hint=suggest(path[0], self.schema.by_name) if len(path) == 1 else None,
            )

    def fit(self, rows: list[Record]) -> list[Record]:
        """The rows as they are stored, or an error that names a column."""
        if _all_match(self.schema, rows):
            return rows
        return [self._fitted(self.schema, row, "") for row in rows]

    def _fitted(self, schema: Schema, value: Value, place: str) -> Value:
        if schema.matches(value):
            return value
        inner = without_null(schema)
        if isinstance(inner, RecordSchema) and type(value) is dict:
            return self._fitted_record(inner, value, place and f"{place}.")
        if isinstance(inner, ArraySchema) and type(value) is list and inner.rest and not inner.head:
            return [self._fitted(inner.rest, element, f"{place}[*]") for element in value]
        if self.widens and type(value) is int and abs(value) <= 2**53 and schema.matches(0.0):
            return float(value)
        raise JaqlError(f"the column {place} must be {inner.text()}, not {describe(value)}")

    def _fitted_record(self, schema: RecordSchema, record: Record, prefix: str) -> Record:
        fitted = {}
        for name, value in record.items():
            if (expected := schema.field_schema(name)) is None:
                raise JaqlError(
                    f"a row has the column {prefix}{name}, which is not in the table's schema",
                    hint=suggest(name, schema.by_name),
                )
            fitted[name] = self._fitted(expected, value, prefix + name)
        for field in schema.fields:
            if not field.optional and field.name not in record:
                raise JaqlError(f"a row lacks the column {prefix}{field.name}")
        return fitted


def _all_match(schema: Schema, values: Array) -> bool:
    """A column at a time, where that is simple."""
    if schema in (ANY, _ANY_RECORD) and (schema == ANY or set(map(type, values)) <= {dict}):
        return True
    options = alternatives(schema)
    simple = {
        each.kind
        for each in options
        if isinstance(each, AtomSchema) and each.length is None and each.value is None
    }
    kinds = set(map(type, values))
    if kinds <= simple:
        return True
    if not isinstance(schema, RecordSchema) or schema.rest not in (None, ANY) or kinds != {dict}:
        return all(map(schema.matches, values))
    if not schema.rest and not set(chain.from_iterable(values)) <= schema.by_name.keys():
        return False
    for name, expected, optional in schema.fields:
        if not optional and not all(map(dict.__contains__, values, repeat(name))):
            return False
        if not _all_match(expected, [record[name] for record in values if name in record]):
            return False
    return True
