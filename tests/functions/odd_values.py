"""Values at the edges of every type, and arguments drawn from them for any built-in."""

import math
from datetime import UTC, datetime
from decimal import Decimal

from jaqldask.functions.library import BUILTINS
from jaqldask.functions.signature import REQUIRED
from jaqldask.values.schema import ANY, ArraySchema, AtomSchema, RecordSchema, SchemaField
from jaqldask.values.types import Regex, Span, type_of

NUMBERS = [
    *(0, 1, -1, 2, 3, 2**63, -(2**63) - 1, 10**400),
    *(0.0, -0.0, 0.5, 2.0, -2.5, 1e308, 5e-324, math.nan, math.inf, -math.inf),
    *map(Decimal, ("0", "1.50", "-3", "9E+6144", "1E-6143")),
]
STRINGS = [
    *("", " ", "a", "a,b,,", "12", "-1.5e3", "1_0", "٣", "²", "0x1F", "NaN", "1e9999999999"),
    *("\x00", "\ud800", "é😀", "(", "[a", "\\", "$1", "%", "{}", "'", "g", "day", "months"),
    *("2024-02-29", "0001-01-01T00:00:00+05:00", "yyyy-MM-dd", "Asia/Tokyo", "-08:00", "../x"),
    *("<a b='1'>x<c/></a>", "//*", "http://[", "http://h:x/?a=%ff", "a" * 300),
]
DATES = [
    datetime(1, 1, 1, tzinfo=UTC),
    datetime(1969, 12, 31, 23, 59, 59, 999000, tzinfo=UTC),
    datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
]
ARRAYS = [
    *([], [None], [1, 2, 3], ["a", "b"], [1, "a", True, None], [[], {}], [[1, 2], [3]]),
    *([[0, 1], [1, None]], [{"a": 1}, {"a": [2], "b": None}], DATES, NUMBERS[:8], NUMBERS[7:13]),
    *([math.nan, 1], [math.inf, -math.inf], [1e308, 1e308], [Decimal(1), math.inf]),
    *([10**400, 0.5], [Decimal("9E+6144")] * 2, [Decimal("1.5"), 0.1, 2], [BUILTINS["abs"]] * 2),
]
RECORDS = [{}, {"a": 1}, {"a": "b", "b": None}, {"": [1], "a": [2, 3]}, {"a b": {"c": "\x01"}}]
OTHERS = [
    *(None, True, False, b"", b"\xff\x00", Span(0, 0), Span(1, 2**70)),
    *(Regex(""), Regex("(a)|(b)", "g"), Regex("^.*$", "im"), Regex("(")),
    *(ANY, AtomSchema(int), ArraySchema([AtomSchema(float)]), ArraySchema(rest=ANY)),
    RecordSchema([SchemaField("a", AtomSchema(str))]),
    *map(BUILTINS.get, ("pair", "toArray", "exists", "strcat", "sum", "variance", "pi", "least")),
]
VALUES = [*NUMBERS, *STRINGS, *DATES, *ARRAYS, *RECORDS, *OTHERS]


def arguments_for(function, random, count=None):
    """Mostly of the declared types, so that calls get past the checks."""
    signature = function.signature
    if count is None:
        least = sum(parameter.default is REQUIRED for parameter in signature.parameters)
        count = random.randint(least, len(signature.parameters) + 2 * bool(signature.rest))
    arguments = []
    for position in range(count):
        classes = signature.parameter(position).classes
        fitting = [value for value in VALUES if not classes or type_of(value) in classes]
        arguments.append(random.choice(fitting if random.random() < 0.85 else VALUES))
    return arguments
