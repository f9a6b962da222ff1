"""Rows and models that pass between a query and the Python program that runs it."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable
from typing import Any

from jaqldask.errors import JaqlError, printable, suggest
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.python import PythonFunction, from_python, user_error
from jaqldask.values.context import current_context
from jaqldask.values.numbers import whole
from jaqldask.values.python import is_plain
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Array, Function, Record, Schema, Value, type_name

CAPTURE_LIMIT = 64 << 20
_LOG_DEFAULTS: Record = {"logFrequency": 0, "format": "row {0} is {1}"}


class Model(Function):
    """Stands for a model that is no Jaql value. A registered function gets the object itself."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        return RegisteredFunction(_opened(self), self.name)(*arguments, **named)

    def text(self) -> str:
        return f"system::getModel({self.name!r})"


def _opened(value: Value) -> Any:
    return current_context().model(value.name) if type(value) is Model else value


class RegisteredFunction(PythonFunction):
    """A Python function that can be given models."""

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        if Model in map(type, arguments):
            arguments = tuple(map(_opened, arguments))
        if named:
            named = {name: _opened(value) for name, value in named.items()}
        return PythonFunction.__call__(self, *arguments, **named)


class BatchFunction(RegisteredFunction):
    """Takes a list for each positional argument, and gives as many results."""

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        return self.for_batch([list(arguments)], named)[0]

    def for_batch(self, calls: list[Array], named: Record) -> Array:
        results = super().__call__(*map(list, zip(*calls, strict=True)), **named)
        if type(results) is not list or len(results) != len(calls):
            raise JaqlError(
                f"the batch function {self.name} must give one result for each of its"
                f" {len(calls)} inputs, but gave {describe(results)}"
            )
        return results


def call_raw(function: Function, *arguments: Any) -> Any:
    """Call a function whose arguments and result, if it is Python's, need not be Jaql values."""
    if not isinstance(function, PythonFunction):
        return function(*map(from_python, arguments))
    try:
        return function.function(*arguments)
    except JaqlError:
        raise
    except Exception as error:  # noqa: BLE001 - a user's code may raise anything
        raise user_error(function.name, error) from None


def too_large(name: str, limit: int) -> JaqlError:
    return JaqlError(
        f"collectRecords cannot keep more than {limit:,} bytes for '{name}'",
        hint="raise maxBytes, or write() the rows to a file",
    )


def _pickled(value: Any, dump: Callable[[Any], bytes]) -> bytes:
    try:
        return dump(value)
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise JaqlError(f"cannot send this to the session: {error}") from None


def _filled(template: str, *fields: object) -> str:
    # Not str.format, with which a query could reach Python attributes.
    return printable(re.sub(r"\{([01])\}", lambda found: str(fields[int(found[1])]), template))


@builtin("emitRecords")
def emit_records(rows: Array, schema: Schema | None = None) -> Array:
    """The rows of an array or a Python collection. Each must be a record that matches `schema`.

    jaql> emitRecords([{sky: 'rain', degrees: 18}], schema {sky: string, degrees: long})
    [{"sky": "rain", "degrees": 18}]
    """
    for row in rows:
        if type(row) is not dict or (schema and not schema.matches(row)):
            wanted = f"match {schema!r}" if schema and type(row) is dict else "be a record"
            raise JaqlError(f"each row of emitRecords must {wanted}, but one is {describe(row)}")
    return rows


@builtin("collectRecords", effects=Effect.CALLS)
def collect_records(rows: Array, name: str, max_bytes: int = CAPTURE_LIMIT) -> Array:
    """Passes the rows on, and keeps a copy in `Session.captured[name]`.

    It is an error if the copy takes more than `maxBytes` when pickled, 64 MiB by default.

    jaql> [1, 2, 3] -> collectRecords('all') -> sum()
    6
    """
    copy = _pickled(rows, pickle.dumps) if rows else b""
    if len(copy) > max_bytes:
        raise too_large(name, max_bytes)
    current_context().send("records", (name, max_bytes, copy))
    return rows


@builtin("logRows", effects=Effect.CALLS)
def log_rows(rows: Array, options: Record | None = None, step: int = 0, before: int = 0) -> Array:
    """Passes the rows on, and logs their type, some of them, and their count.

    The options are `logFrequency` (n logs every nth row; the default 0 none) and `format`
    (`'row {0} is {1}'`). The messages go to the session's `jaqldask` logger, at the level INFO.
    Plans fill in `step`, which names this call, and `before`, the rows in earlier partitions.

    jaql> [1, 2, 3] -> logRows({logFrequency: 2}) -> sum()
    6
    """
    for name in sorted((options or {}).keys() - _LOG_DEFAULTS):
        raise JaqlError(f"logRows has no option {name}", hint=suggest(name, _LOG_DEFAULTS))
    options = _LOG_DEFAULTS | (options or {})
    frequency, template = whole(options["logFrequency"], "logFrequency"), options["format"]
    if frequency < 0 or type(template) is not str:
        raise JaqlError("logRows needs a logFrequency of 0 or more, and a string for format")
    chosen = range(-(before + 1) % frequency, len(rows), frequency) if frequency else ()
    lines = [_filled(template, before + at + 1, dumps(rows[at])) for at in chosen]
    types = sorted({type_name(row) for row in {type(row): row for row in rows}.values()})
    current_context().send("log", (step, len(rows), types, lines))
    return rows


@builtin("putModel", effects=Effect.CALLS)
def put_model(rows: Array, name: str, train: Function, merge: Function) -> str:
    """Makes a model of the rows for later statements, and gives its name.

    `train(partition)` gives a fragment, and `merge(a, b)` joins two, in the order of the rows.
    Python functions may give and take any object that can be pickled.

    jaql> [1, 2, 3] -> putModel('total', sum, fn(a, b) a + b)
    "total"
    """
    import cloudpickle

    fragment = _pickled(call_raw(train, rows), cloudpickle.dumps) if rows else b""
    current_context().send("model", (name, merge, fragment))
    return name


@builtin("getModel", effects=Effect.READS)
def get_model(name: str) -> Value:
    """The model that `putModel` or `Session.put_model` stored.

    A model that is not plain data can be passed to a registered function, or called if callable.

    jaql> [1, 2, 3] -> putModel('total', sum, fn(a, b) a + b)
    jaql> getModel('total')
    6
    """
    context = current_context()

    def fetch() -> Value:
        model = context.model(name)
        return model if is_plain([model]) else Model(name)

    return context.local(("model", name), fetch)


@builtin("callInBatches", effects=Effect.CALLS)
def call_in_batches(pairs: Array, f: Function, named: Record) -> Array:
    """Turns each `[row, arguments]` into `[row, f(arguments)]`. Plans use it for batch functions.

    jaql> callInBatches([['a', [-1]], ['b', [2]]], abs, {})
    [["a", 1], ["b", 2]]
    """
    if not all(type(pair) is list and len(pair) == 2 and type(pair[1]) is list for pair in pairs):
        raise JaqlError("callInBatches needs an array of [row, arguments] pairs")
    calls = [arguments for _, arguments in pairs]
    if isinstance(f, BatchFunction) and calls:
        results = f.for_batch(calls, named)
    else:
        results = [f(*arguments, **named) for arguments in calls]
    return [[row, result] for (row, _), result in zip(pairs, results, strict=True)]
