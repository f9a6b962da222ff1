"""Calling functions, handling errors, and the session's options."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from itertools import groupby

from jaqldask.errors import JaqlError, Site
from jaqldask.functions.checks import elements, key_and_value, one_function, wrong
from jaqldask.functions.dates import now
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.signature import Lazy
from jaqldask.values import order
from jaqldask.values.context import FAULTS, current_context
from jaqldask.values.dates import to_millis
from jaqldask.values.numbers import whole
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Array, Function, Record, Value

_CONTEXT_WIDTH = 500
_SECONDS_TO_STOP = 0.5


@builtin("compare")
def compare(x: Value, y: Value) -> int:
    """-1, 0 or 1, by the order that `sort` uses. It is never null.

    jaql> [compare(1, 2), compare(null, null), compare(1, 'a')]
    [-1, 0, 1]
    """
    return order.compare(x, y)


@builtin("tee")
def tee(a: Array, *f: Function | None) -> Array:
    """Calls each function with the whole array, drops their results, and gives the array.

    jaql> [1, 2] -> tee(-> write(jsonl('copy.jsonl'))) -> sum()
    3
    """
    for branch in filter(None, f):
        branch(a)
    return a


@builtin("daisyChain")
def daisy_chain(x: Value, functions: Array) -> Value:
    """Passes `x` through each function of an array in turn.

    jaql> daisyChain(' a ', [trim, upper])
    "A"
    """
    for function in functions:
        x = one_function("daisyChain", function)(x)
    return x


@builtin("streamSwitch")
def stream_switch(pairs: Iterable[Value], f: Function, *more: Function) -> Iterator[Value]:
    """For each run of `[i, value]` pairs with one `i`, calls function `i` with the run's values.

    It concatenates the results. The functions count from 0.

    jaql> [[0, 1], [0, 2], [1, 3]] -> streamSwitch(fn(run) [sum(run)], fn(run) [run])
    [3, [3]]
    """
    functions = (f, *more)

    def choice(pair: Value) -> int:
        chosen = whole(key_and_value("streamSwitch", pair)[0], "a key of streamSwitch")
        if not 0 <= chosen < len(functions):
            raise wrong("streamSwitch", f"keys from 0 to {len(more)}", chosen)
        return chosen

    for chosen, run in groupby(pairs, choice):
        result = functions[chosen]([value for _, value in run])
        yield from elements(result, "the result of a function of streamSwitch")


@builtin("fence")
def fence(a: Iterable[Value] | None, f: Function) -> Iterator[Value] | None:
    """The same as `a -> transform f($)`, but null if either is null.

    jaql> [1, 2] -> fence(fn(x) x + 1)
    [2, 3]
    """
    return None if a is None else map(f.positional(1), a)


@builtin("fencePush")
def fence_push(x: Value, f: Function) -> Value:
    """`f(x)`; null, without a call, if either is null.

    jaql> fencePush(1, fn(x) x + 1)
    2
    """
    return None if x is None else f(x)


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


class _Evaluation(threading.Thread):
    """An expression on a thread of its own, which can be told to stop."""

    def __init__(self, expression: Lazy) -> None:
        super().__init__(daemon=True)
        self._expression = expression
        self._variables = copy_context()
        self._changing = threading.Lock()
        self._running = True
        self.value: Value = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            try:
                self.value = self._variables.run(self._expression)
            finally:
                with self._changing:
                    self._running = False
        except BaseException as error:  # noqa: BLE001  # The waiting thread raises it.
            self.error = error

    def stop(self) -> bool:
        """Whether it was still running. Python acts on the request between two instructions."""
        with self._changing:
            if not self._running:
                return False
            import ctypes

            thread = ctypes.c_ulong(self.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
            return True


@builtin("timeout", effects=Effect.VARIES)
def timeout(e: Lazy, millis: int | None = 10000) -> Value:
    """`e`, or an error if it takes longer than `millis` milliseconds.

    jaql> timeout(while (n = 0, true) n + 1, 50)
    error: the expression took longer than 50 milliseconds
    """
    allowed = 10000 if millis is None else min(max(millis, 0), int(threading.TIMEOUT_MAX))
    evaluation = _Evaluation(e)
    evaluation.start()
    try:
        evaluation.join(allowed / 1000)
    finally:
        late = evaluation.stop()
        evaluation.join(_SECONDS_TO_STOP if late else None)
    if late:
        raise JaqlError(f"the expression took longer than {allowed} milliseconds")
    if evaluation.error:
        raise evaluation.error
    return evaluation.value


@builtin("perf", effects=Effect.VARIES)
def perf(e: Lazy) -> Record:
    """Evaluates `e`, and gives `{start, end, millis, count}`: an array's length, or else 1.

    jaql> perf(range(100)).count
    100
    """
    start = now()
    value = e()
    end = now()
    size = len(value) if type(value) is list else 1
    return {"start": start, "end": end, "millis": to_millis(end) - to_millis(start), "count": size}


@builtin("const", inline=True)
def const(e: Value) -> Value:
    """`e`, evaluated once for the statement.

    jaql> const(1 + 2)
    3
    """
    return e


@builtin("inline", "unrollLoop", inline=True)
def hint(e: Value) -> Value:
    """`e`. Older scripts use these names as hints, which the optimiser does not need.

    jaql> inline(1 + 2)
    3
    """
    return e


@builtin("listVariables", effects=Effect.READS)
def list_variables() -> Array:
    """`{var, schema, isTable, package, module, alias}` for each global variable.

    jaql> limit = 10
    jaql> 'limit' in listVariables()[*].var
    true
    """
    return current_context().global_variables()


def _merged(old: Value, new: Value) -> Value:
    if type(old) is not dict or type(new) is not dict:
        return new
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}


@builtin("setOptions", effects=Effect.WRITES)
def set_options(options: Record | None) -> bool:
    """Merges a record, deeply, into the session's options. Hadoop's settings have no effect.

    jaql> setOptions({conf: {a: 1}})
    true
    """
    current = current_context().options
    current.update(_merged(current, options or {}))
    return True


@builtin("getOptions", effects=Effect.READS)
def get_options() -> Record:
    """The options that `setOptions` has set.

    jaql> setOptions({report: {title: 'Errors'}})
    jaql> getOptions().report
    {"title": "Errors"}
    """
    return dict(current_context().options)
