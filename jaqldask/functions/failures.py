"""Catching errors. A handler forgives a number of them, and raises the next."""

from __future__ import annotations

from jaqldask.errors import JaqlError, Site
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.signature import Lazy
from jaqldask.values.context import FAULTS, current_context
from jaqldask.values.numbers import whole
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Record, Value

_CONTEXT_WIDTH = 500


def _threshold(options: Record | None) -> int | None:
    given = options.get("errThresh") if options else None
    return None if given is None else max(whole(given, "errThresh"), 0)


@builtin("catch", effects=Effect.CALLS)
def catch(
    e: Lazy, options: Record | None = None, context: Lazy | None = None, *, site: Site | None = None
) -> Value:
    """`e`, or null if it fails and no more than `options.errThresh` failures have happened here.

    Without that option the registered handler decides, and by default it forgives nothing.
    `context` is evaluated only on a failure, and is added to the message.

    jaql> ['1', 'x'] -> transform catch(long($), {errThresh: 10})
    [1, null]
    """
    threshold = _threshold(options)
    try:
        return e()
    except FAULTS as error:
        if isinstance(error, JaqlError) and context and (note := context()) is not None:
            lines = [f"context: {dumps(note)[:_CONTEXT_WIDTH]}", error.detail]
            error.detail = "\n".join(filter(None, lines))
        if threshold is None:
            current_context().forgive(error)
        else:
            # Called as a value it has no place, but must still not use the registered handler.
            current_context().forgive(error, site or Site("catch", 0, 5), threshold)
        return None


@builtin("registerExceptionHandler", effects=Effect.WRITES)
def register_exception_handler(options: Record | None) -> bool:
    """Installs a fresh handler that forgives `options.errThresh` errors, and gives true.

    A bare `catch` then gives null for each, and `transform` and `filter` drop the element.

    jaql> registerExceptionHandler({errThresh: 1})
    true
    jaql> ['1', 'x'] -> transform long($)
    [1]
    """
    if (threshold := _threshold(options)) is not None:
        current_context().register_handler(threshold)
    return True


@builtin("expectException", effects=Effect.CALLS)
def expect_exception(e: Lazy, *classes: Value) -> str:
    """A fixed string if `e` fails, and an error if it does not. `classes` are ignored.

    jaql> expectException(1 / 0)
    "Expected exception occured"
    """
    try:
        value = e()
    except FAULTS:
        return "Expected exception occured"
    raise JaqlError(f"expectException expected a failure, but got {describe(value)}")
