"""Checks that several families of built-ins share, beyond those of their annotations."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Function, Value

#: The most elements, or characters, that one call may make out of small arguments.
MAX_SIZE = 50_000_000
#: Repeating a shorter text for each part of an argument is not worth a check.
SHORT_TEXT = 100


def check_size(function: str, size: int) -> None:
    if size > MAX_SIZE:
        raise JaqlError(
            f"the result of {function} would be too large: the limit is a size of {MAX_SIZE:,}",
            hint="make it in pieces, or read the values from a file",
        )


def at_least(least: int, number: int, role: str) -> int:
    if number < least:
        raise JaqlError(f"{role} must be at least {least}, not {describe(number)}")
    return number


def wrong(function: str, wanted: str, found: Value, hint: str | None = None) -> JaqlError:
    return JaqlError(f"{function} needs {wanted}, not {describe(found)}", hint=hint)


def passes(test: Value, role: str) -> bool:
    """Whether a function's answer is true. Null fails, and a non-boolean is an error."""
    if test is True or test is False or test is None:
        return test is True
    raise JaqlError(f"{role} must give a boolean, not {describe(test)}")


def elements(value: Value, role: str) -> Array:
    """A value that must be an array, or null for an empty one."""
    if type(value) is list:
        return value
    if value is None:
        return []
    raise JaqlError(f"{role} must be an array, not {describe(value)}")


def key_and_value(function: str, pair: Value) -> Array:
    if type(pair) is not list or len(pair) != 2:
        raise wrong(function, "[key, value] pairs", pair)
    return pair


def strings(function: str, values: Array) -> list[str]:
    for value in values:
        if type(value) is not str:
            raise wrong(function, "strings as names", value)
    return values


def one_function(function: str, value: Value) -> Function:
    if not isinstance(value, Function):
        raise wrong(function, "a function", value)
    return value
