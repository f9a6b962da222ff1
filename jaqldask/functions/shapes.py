"""Schemas made from values and from other schemas, and why a value does not match one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from jaqldask.values.schema import (
    NONNULL,
    TYPE_ARGUMENTS,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    SchemaField,
    alternatives,
    union,
    without_null,
)
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record, Schema, Value, type_of

T = TypeVar("T")

_SCHEMA_WIDTH = 200


def _atom(kind: type) -> Schema:
    """Regular expressions and spans have no type of their own in a schema."""
    return AtomSchema(kind) if kind in TYPE_ARGUMENTS else NONNULL


def exact_schema(value: Value) -> Schema:
    kind = type_of(value)
    if kind is list:
        return ArraySchema(map(exact_schema, value))
    if kind is dict:
        return RecordSchema(SchemaField(name, exact_schema(part)) for name, part in value.items())
    return AtomSchema(kind, value=value) if TYPE_ARGUMENTS.get(kind) else _atom(kind)


def _infer_records(records: list[Record]) -> Schema:
    columns: dict[str, Array] = defaultdict(list)
    for record in records:
        for name, value in record.items():
            columns[name].append(value)
    return RecordSchema(
        SchemaField(name, infer(column), len(column) < len(records))
        for name, column in columns.items()
    )


def infer(values: Array) -> Schema:
    """A schema, with no fixed values or lengths, for one or more values: a column at a time."""
    kinds = set(map(type, values))
    options = []
    for kind in kinds:
        alike: Array = values if len(kinds) == 1 else [v for v in values if type(v) is kind]
        if kind is dict:
            options.append(_infer_records(alike))
        elif kind is list:
            elements = list(chain.from_iterable(alike))
            options.append(ArraySchema(rest=infer(elements) if elements else None))
        else:
            options.append(_atom(type_of(alike[0])))
    return options[0] if len(options) == 1 else union(options)


def parts_of(schema: ArraySchema) -> list[Schema]:
    return [*schema.head, *filter(None, [schema.rest])]


def _shared(values: Iterable[T]) -> T | None:
    first, *others = values
    return first if all(other == first for other in others) else None


def _widen_atoms(atoms: Sequence[AtomSchema]) -> Schema:
    return _shared(atoms) or AtomSchema(atoms[0].kind, _shared(atom.length for atom in atoms))


def _widen_arrays(arrays: Sequence[ArraySchema]) -> Schema:
    if _shared(len(array.head) for array in arrays) is None:
        return ArraySchema(rest=widen(chain.from_iterable(map(parts_of, arrays))))
    head = map(widen, zip(*(array.head for array in arrays), strict=True))
    rests = [array.rest for array in arrays if array.rest]
    return ArraySchema(head, widen(rests) if rests else None)


def _widen_records(records: Sequence[RecordSchema]) -> Schema:
    fields = []
    for name in dict.fromkeys(name for record in records for name in record.by_name):
        listed = [record.by_name.get(name) for record in records]
        schema = widen(filter(None, (record.field_schema(name) for record in records)))
        fields.append(SchemaField(name, schema, any(not each or each.optional for each in listed)))
    rests = [record.rest for record in records if record.rest]
    return RecordSchema(fields, widen(rests) if rests else None)


def widen(schemas: Iterable[Schema]) -> Schema:
    """A schema that matches what any of these does, with one alternative for each type."""
    options = dict.fromkeys(chain.from_iterable(map(alternatives, schemas)))
    atoms: dict[type, list[AtomSchema]] = defaultdict(list)
    for option in options:
        if isinstance(option, AtomSchema):
            atoms[option.kind].append(option)
    widened = [NONNULL] * (NONNULL in options) + list(map(_widen_atoms, atoms.values()))
    if arrays := [option for option in options if isinstance(option, ArraySchema)]:
        widened.append(_widen_arrays(arrays))
    if records := [option for option in options if isinstance(option, RecordSchema)]:
        widened.append(_widen_records(records))
    return union(widened)


def _record_mismatch(record: Record, schema: RecordSchema, path: str) -> str:
    for name, value in record.items():
        if (wanted := schema.field_schema(name)) is None:
            return f"{path} has the unlisted field {name}"
        if not wanted.matches(value):
            return mismatch(value, wanted, f"{path}.{name}")
    missing = (field for field in schema.fields if not field.optional and field.name not in record)
    return f"{path} lacks the field {next(missing).name}"


def _array_mismatch(array: Array, schema: ArraySchema, path: str) -> str:
    for position, value in enumerate(array):
        wanted = schema.head[position] if position < len(schema.head) else schema.rest
        if wanted and not wanted.matches(value):
            return mismatch(value, wanted, f"{path}[{position}]")
    wanted_length = f"{'at least ' if schema.rest else ''}{len(schema.head)}"
    return f"the length of {path} is {len(array)}, not {wanted_length}"


def mismatch(value: Value, schema: Schema, path: str = "$") -> str:
    """Words for the first part at fault in a value that does not match."""
    shape = without_null(schema)
    if type(value) is dict and isinstance(shape, RecordSchema):
        return _record_mismatch(value, shape, path)
    if type(value) is list and isinstance(shape, ArraySchema):
        return _array_mismatch(value, shape, path)
    return f"{path} is {describe(value)}, not {schema.text()[:_SCHEMA_WIDTH]}"
