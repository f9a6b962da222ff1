"""Generated code gives what the general functions give, whatever it knows of its operands."""

import math
from decimal import Decimal
from functools import partial
from itertools import product

import pytest

from jaqldask import JaqlError, Session, dumps
from jaqldask.functions.library import BUILTINS
from jaqldask.values import operators
from jaqldask.values.numbers import OPERATORS

VALUES = [
    *(None, True, False, "", "{a}", "k", [], [1, None], ["k", 1.0], {"k": 1}, Decimal("1.5")),
    *(0, 1, -7, 2**53 + 1, 10**400, 0.0, -0.0, 1.0, -2.5, 2.0**53, 1e308, math.inf, math.nan),
]
GENERAL = {
    **{f"a {symbol} b": function for symbol, function in OPERATORS.items()},
    **{f"a {symbol} b": partial(operators.comparison, symbol) for symbol in ("==", "!=", "<=")},
    "a in b": lambda a, b: operators.Membership()(a, b),
    "a[b]": operators.element,
    "a.(b)": operators.field,
    "isdefined a.(b)": operators.has_field,
    "strcat(a, b)": BUILTINS["strcat"],
}


def outcome(function, *arguments):
    try:
        return dumps(function(*arguments))
    except JaqlError:
        return "error"


@pytest.mark.parametrize("expression", GENERAL)
def test_an_operator_on_every_pair(expression):
    jaql, general = Session("sync"), GENERAL[expression]
    unknown = jaql.run(f"fn(a, b) {expression}")
    for known in VALUES:
        left = jaql.run(f"fn(b) {expression}", a=known)
        right = jaql.run(f"fn(a) {expression}", b=known)
        for other in VALUES:
            expected = outcome(general, known, other)
            assert outcome(unknown, known, other) == expected, (known, other)
            assert outcome(left, other) == expected, (known, other)
            assert outcome(right, other) == outcome(general, other, known), (other, known)


@pytest.mark.parametrize("word", ["and", "or"])
def test_three_valued_logic(word):
    function, order = Session("sync").run(f"fn(a, b) a {word} b"), [False, None, True]
    for a, b in product(order, repeat=2):
        assert function(a, b) is (min if word == "and" else max)(a, b, key=order.index)
