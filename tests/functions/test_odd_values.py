"""Whatever a pure built-in is given, it gives a value of its declared type or a JaqlError."""

from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest

import jaqldask
from jaqldask import JaqlError, dumps
from jaqldask.functions.declare import Effect
from jaqldask.functions.library import BUILTINS, FAMILIES
from jaqldask.values.text import describe
from jaqldask.values.types import type_of
from tests.functions.odd_values import VALUES, arguments_for

MODULES = {family.__name__ for family in FAMILIES} - {"jaqldask.functions.internal"}
PURE = {
    function.name: function
    for function in BUILTINS.values()
    if function.effects == Effect.NONE and function.declaration.__module__ in MODULES
}


def assert_is_value(value):
    kind = type_of(value)
    if kind is dict:
        assert set(map(type, value)) <= {str}
        value = list(value.values())
    if kind in (list, dict):
        for part in value:
            assert_is_value(part)
    assert kind is not Decimal or value.is_finite()
    assert kind is not datetime or (value.tzinfo is UTC and value.microsecond % 1000 == 0)


def outcome(function, arguments):
    """The result in an array, or None for an error."""
    try:
        return [function(*arguments)]
    except JaqlError:
        return None
    except Exception as error:
        error.add_note(f"{function.name} of {', '.join(map(describe, arguments))}")
        raise


@pytest.mark.parametrize("name", PURE)
def test_gives_a_value_or_a_jaql_error(name):
    function, random, before = PURE[name], Random(name), dumps(VALUES)
    declared = function.signature.result
    for _ in range(150):
        for result in outcome(function, arguments_for(function, random)) or ():
            assert_is_value(result)
            assert result is None or declared is None or type_of(result) in declared
    assert dumps(VALUES) == before, "an argument was changed"


@pytest.mark.parametrize("name", PURE)
def test_a_generated_loop_agrees_with_a_direct_call(name):
    function, random = PURE[name], Random(name)
    count = len(function.signature.parameters) + bool(function.signature.rest)
    rows = [arguments_for(function, random, count) for _ in range(40)]
    call = f"{name}({', '.join(f'$[{position}]' for position in range(count))})"
    results = jaqldask.run(f"rows -> transform catch([{call}], {{errThresh: 40}})", rows=rows)
    for row, result in zip(rows, results, strict=True):
        assert dumps(result) == dumps(outcome(function, row)), dumps(row)
