"""Testing values against schemas, and finding the shape of unknown data."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import wrong
from jaqldask.functions.declare import Aggregate, aggregate, builtin
from jaqldask.functions.memo import Memo
from jaqldask.functions.shapes import exact_schema, infer, mismatch, parts_of, widen
from jaqldask.values.conversion import converter
from jaqldask.values.datatext import MAX_NESTING
from jaqldask.values.schema import ArraySchema, RecordSchema, alternatives
from jaqldask.values.types import TYPE_NAMES, Array, Schema, Value, type_name

_CONVERTERS = Memo(converter)


@builtin("typeof", inline=True)
def typeof(x: Value) -> str:
    """The name of the value's type.

    jaql> [1, 1.5, 'a', [], {}, null] -> transform typeof($)
    ["long", "double", "string", "array", "record", "null"]
    """
    return TYPE_NAMES.get(type(x)) or type_name(x)


@builtin("schemaof")
def schemaof(x: Value) -> Schema:
    """The narrowest schema that `x` matches, with its values fixed.

    jaql> schemaof({a: [1]})
    schema {"a": [long(value=1)]}
    """
    return exact_schema(x)


@builtin("check", "assert")
def check(x: Value, schema: Schema | None) -> Value:
    """`x` if it matches the schema, and otherwise an error that names the part at fault.

    jaql> check({id: 7}, schema {id: long})
    {"id": 7}
    jaql> check({ids: [7, '8']}, schema {ids: [long *]})
    error: $.ids[1] is a string ("8"), not long
    """
    if schema is None:
        raise wrong("check", "a schema", schema)
    if not schema.matches(x):
        raise JaqlError(f"the value does not match its schema: {mismatch(x, schema)}")
    return x


@builtin("convert")
def convert(x: Value, schema: Schema | None) -> Value:
    """Parses a string, or a flat array or record of strings, into the schema's types.

    Null is an error unless the type admits it. Any text but `true` is a false boolean.

    jaql> convert(['7', '2.5', null], schema [long, double, date?])
    [7, 2.5, null]
    """
    if schema is None:
        raise wrong("convert", "a schema", schema)
    return _CONVERTERS[schema](x)


@builtin("isNullable")
def is_nullable(schema: Schema | None) -> bool:
    """Whether null matches the schema; false for a null argument.

    jaql> [isNullable(schema long?), isNullable(schema long)]
    [true, false]
    """
    return schema is not None and schema.matches(None)


@builtin("elementsOf")
def elements_of(schema: Schema) -> Schema | None:
    """One schema for all the elements of an array schema; null if it can have none.

    jaql> elementsOf(schema [long(1), long(2), string])
    schema long | string
    """
    arrays = [option for option in alternatives(schema) if isinstance(option, ArraySchema)]
    parts = list(chain.from_iterable(map(parts_of, arrays)))
    return widen(parts) if parts else None


@builtin("fieldsOf")
def fields_of(schema: Schema) -> Array | None:
    """`{name, schema, isOptional, index}` for each field that a record schema lists; else null.

    jaql> fieldsOf(schema {id?: long, *})
    [{"name": "id", "schema": schema long, "isOptional": true, "index": 0}]
    """
    if not isinstance(schema, RecordSchema):
        return None
    return [
        {"name": field.name, "schema": field.schema, "isOptional": field.optional, "index": index}
        for index, field in enumerate(schema.fields)
    ]


def _paths(value: Value, path: str, depth: int) -> Iterator[str]:
    # A path grows with the depth, so their total grows with its square.
    if depth > MAX_NESTING:
        raise JaqlError(f"dataGuide takes values nested at most {MAX_NESTING} levels deep")
    if type(value) is dict:
        yield path
        for name, field in value.items():
            yield from _paths(field, f"{path}.{name}", depth + 1)
    elif type(value) is list:
        yield f"{path}[]"
        for element in value:
            yield from _paths(element, f"{path}[]", depth + 1)
    else:
        yield f"{path}:{type_name(value)}"


@builtin("dataGuide")
def data_guide(x: Value) -> Iterator[Value]:
    """The path of each part of `x`, depth first, with the type of each atom.

    Group the paths of a file's records to count how often each occurs.

    jaql> dataGuide({id: 7, tags: ['a', null]})
    ["$", "$.id:long", "$.tags[]", "$.tags[]:string", "$.tags[]:null"]
    """
    return _paths(x, "$", 0)


@aggregate("inferElementSchema")
class InferElementSchema(Aggregate[Schema | None]):
    """A schema that every element matches; null if there are none.

    A field that some records lack is optional, and differing types become alternatives.

    jaql> inferElementSchema([{id: 1, tags: ['a']}, {id: 'x'}])
    schema {"id": long | string, "tags"?: [string *]}
    """

    def partial(self, values: Array) -> Schema | None:
        return infer(values) if values else None

    def merge(self, left: Schema | None, right: Schema | None) -> Schema | None:
        if left is None or right is None or left == right:
            return left or right
        return widen([left, right])

    def finish(self, state: Schema | None) -> Value:
        return state
