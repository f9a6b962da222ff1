"""Steps that the optimiser puts in plans. They are declared so that a printed plan runs."""

from __future__ import annotations

from jaqldask.errors import located
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.signature import Lazy
from jaqldask.values.context import FAULTS, current_context
from jaqldask.values.order import to_key
from jaqldask.values.types import Array, Value


class Failure:
    """An error that counts only if its value is needed."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@builtin("attempt")
def attempt(e: Lazy) -> Value:
    """The value of `e`, or its error, kept for `outcome`."""
    try:
        return e()
    except FAULTS as error:
        return Failure(located(error))


@builtin("outcome")
def outcome(attempted: Value) -> Value:
    """The value that `attempt` kept, or its error."""
    if type(attempted) is Failure:
        raise attempted.error
    return attempted


@builtin("mayPass")
def may_pass(condition: Lazy) -> bool:
    """False only where a later filter on this condition would drop the row without an error."""
    try:
        passed = condition()
    except FAULTS:
        return True
    return passed is not False and passed is not None


@builtin("forgive", effects=Effect.CALLS)
def forgive(elements: Lazy) -> Value:
    """The array, or none if it fails and the registered handler swallows the error."""
    try:
        return elements()
    except FAULTS as error:
        current_context().forgive(error)
        return None


@builtin("spool", effects=Effect.READS)
def spool(a: Array) -> Value:
    """Keep a large array's partitions, so that it is computed once for several uses."""
    return a


@builtin("unspool")
def unspool(spooled: Array) -> Array:
    """The array that `spool` kept, or a collection from Python."""
    return spooled


@builtin("matches")
def matches(table: Value, key: Value, otherwise: Array) -> Array:
    """The rows of a broadcast join table that have this key."""
    found: Array = table.get(to_key(key), otherwise)
    return found
