from itertools import product

import pytest

from jaqldask.functions.library import BUILTINS
from jaqldask.functions.shapes import widen
from tests.functions.odd_values import VALUES


def test_a_value_matches_its_own_schema_and_any_widening_of_it():
    schemas = list(map(BUILTINS["schemaof"], VALUES))
    for (value, own), other in product(zip(VALUES, schemas, strict=True), schemas[::3]):
        assert own.matches(value)
        assert widen([other, own]).matches(value)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("inferElementSchema([1, null, 2])", "long?"),
        ("inferElementSchema([[], [1, 'a'], [2]])", "[long | string *]"),
        ("inferElementSchema([{a: {b: 1}}, {a: {c: null}}])", "{a: {b?: long, c?: null}}"),
        ("elementsOf(schema [long(1), long(1)])", "long(1)"),
        ("elementsOf(schema [string(value='a'), string(value='bc') *])", "string"),
        ("elementsOf(schema [{a: long}, {*: string}])", "{a?: long | string, *: string}"),
        ("elementsOf(schema [long, *])", "any"),
    ],
)
def test_derived_schemas(check, query, expected):
    check(f"{query} == (schema {expected})", "true")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1, schema double", "$ is a long (1), not double"),
        ("{a: {}}, schema {a: {b: long}?}", "$.a lacks the field b"),
        ("[{b: 1}], schema [{} *]", "$[0] has the unlisted field b"),
        ("[1, 2], schema [long]", "the length of $ is 2, not 1"),
        ("[], schema [long, *]", "the length of $ is 0, not at least 1"),
        ("1, null", "needs a schema"),
    ],
)
def test_a_failed_check_names_the_fault(check, arguments, message):
    check(f"check({arguments})", f"error: {message}")


def test_json_reads_what_serialize_writes(check):
    value = "{a: [1, 1.0, 1.0m, 'é\\n', x'00', d'2024-03-01', span(1, 2), regex('a', 'g')]}"
    check(f"serialize(json(serialize({value}))) == serialize({value})", "true")


def test_json_evaluates_nothing(check):
    check("json('1 + 2')", "error: as JSON")
