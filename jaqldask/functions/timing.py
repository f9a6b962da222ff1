"""Limiting and measuring the time that an expression takes."""

from __future__ import annotations

import threading
from contextvars import copy_context

from jaqldask.errors import JaqlError
from jaqldask.functions.dates import now
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.signature import Lazy
from jaqldask.values.dates import to_millis
from jaqldask.values.types import Record, Value

_SECONDS_TO_STOP = 0.5
_MAX_NESTING = 50


class _Evaluation(threading.Thread):
    """An expression on a thread of its own, which can be told to stop."""

    def __init__(self, expression: Lazy) -> None:
        super().__init__(daemon=True)
        outer = threading.current_thread()
        self._nesting: int = outer._nesting + 1 if isinstance(outer, _Evaluation) else 1
        # Each thread has a stack of its own, so Python's limit on recursion would never be met.
        if self._nesting > _MAX_NESTING:
            raise JaqlError(f"calls of timeout cannot nest more than {_MAX_NESTING} deep")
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
