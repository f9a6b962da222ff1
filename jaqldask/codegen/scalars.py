"""Operators: Python's own where the operands' classes allow it, else the general function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jaqldask.codegen.code import (
    BOOLEAN,
    NULL,
    NUMBERS,
    TRUTH,
    UNKNOWN,
    Code,
    Kinds,
    all_of,
    either,
)
from jaqldask.syntax.tree import Arithmetic, Compare, In, Logical
from jaqldask.values.numbers import OPERATORS
from jaqldask.values.operators import Membership, comparison
from jaqldask.values.types import NoneType

if TYPE_CHECKING:
    from jaqldask.codegen.generator import Generator

_STRING: Kinds = frozenset({str})
_DOUBLE: Kinds = frozenset({float})


def _both(left: Code, right: Code, kinds: Kinds) -> str | None:
    """The test that both have these classes, or None if they cannot."""
    if all(any(map(code.may_be, kinds)) for code in (left, right)):
        return all_of(left.test(kinds), right.test(kinds))
    return None


def _general(g: Generator, left: Code, right: Code, call: str) -> str:
    nulls = [g.is_null(code) for code in (left, right) if code.may_be(NoneType)]
    return f"None if {' or '.join(nulls)} else {call}" if nulls else call


def arithmetic(g: Generator, node: Arithmetic) -> Code:
    left, right, symbol = g.value(node.left), g.value(node.right), node.operator
    slow = g.call(OPERATORS[symbol], left.name, right.name)
    value = _general(g, left, right, slow)
    quick = f"{left.name} {symbol} {right.name}"
    if symbol == "+" and (test := _both(left, right, _STRING)):
        value = f"{quick} if {test} else ({value})"
    if test := _both(left, right, NUMBERS):
        if symbol == "/":
            # Python's `//` agrees with Jaql only where nothing is negative.
            floors = f"{left.name} // {right.name} if {left.name} >= 0 < {right.name} else {slow}"
            quick = f"({quick} if {left.test(_DOUBLE)} or {right.test(_DOUBLE)} else {floors})"
        value = f"{quick} if {test} else ({value})"
    result = g.fresh()
    with g.attempt(ArithmeticError, result, slow):
        g.emit(f"{result} = {value}")
    kinds = either(left, right)
    return Code(result, kinds if kinds and kinds <= NUMBERS | _STRING | NULL else None)


def compare(g: Generator, node: Compare) -> Code:
    left, right, symbol = g.value(node.left), g.value(node.right), node.operator
    value = _general(g, left, right, g.call(comparison, g.name_of(symbol), left.name, right.name))
    tests = [test for kinds in (NUMBERS, _STRING, BOOLEAN) if (test := _both(left, right, kinds))]
    if tests:
        value = f"{left.name} {symbol} {right.name} if {' or '.join(tests)} else ({value})"
    return Code(g.assign(value), BOOLEAN if "True" in tests else TRUTH)


def logical(g: Generator, node: Logical) -> Code:
    decisive = node.operator == "or"
    left = g.truth(node.left)
    result = g.assign(left.name)
    with g.branch(f"{result} is not {decisive}"):
        right = g.truth(node.right)
        g.emit(f"if {result} is not None or {right.name} is {decisive}: {result} = {right.name}")
    return Code(result, either(left, right))


def membership(g: Generator, node: In) -> Code:
    element, array = g.value(node.element), g.value(node.array)
    value = g.call(Membership(), element.name, array.name)
    if array.constant is not UNKNOWN and type(array.constant) is list:
        kinds = frozenset(map(type, array.constant))
        if kinds <= {str, int}:
            members = g.name_of(frozenset(array.constant))
            value = f"{element.name} in {members} if {element.test(kinds)} else {value}"
    return Code(g.assign(value), TRUTH)
