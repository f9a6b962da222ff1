"""The option `converter`: how an element becomes one text of a Hadoop file, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.formats.base import Batch, Position, Rejects
from jaqldask.values.context import current_context
from jaqldask.values.datatext import MalformedText, parse_prefix, parse_value, skip_blanks
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Function, Record, Value

_PACKAGE = "com.ibm.jaql.io.hadoop."
#: What each class converts, by whether it writes.
_CLASSES = {
    False: {
        _PACKAGE + "converter.FromJsonTextConverter": "json",
        _PACKAGE + "converter.FromDelConverter": "del",
        _PACKAGE + "FromLinesConverter": "lines",
    },
    True: {
        _PACKAGE + "converter.ToJsonTextConverter": "json",
        _PACKAGE + "converter.ToDelConverter": "del",
        _PACKAGE + "ToLinesConverter": "lines",
    },
}
#: What a decoder gives for an item that holds no element.
BLANK = object()


def converter_option(options: Record, writing: bool) -> str | Function | None:
    """The user's function, or for one of Jaql's classes the word json, del or lines."""
    given = options.get("converter")
    if given is None or isinstance(given, Function):
        return given
    if type(given) is not str:
        raise JaqlError(f"a converter must be a function or a class name, not {describe(given)}")
    # A class means its format in either direction, so what `write` gives back can be read.
    if kind := _CLASSES[writing].get(given) or _CLASSES[not writing].get(given):
        return kind
    if given.isidentifier():
        with suppress(JaqlError):
            if isinstance(named := current_context().query(given), Function):
                return named
    raise JaqlError(
        f"unknown converter '{given}'",
        hint=suggest(given, _CLASSES[writing]) or "give a function, or a registered one's name",
    )


def first_value(text: str) -> Value:
    """The JSON converter's reading: the rest of the text is ignored."""
    try:
        return parse_value(text)
    except MalformedText:
        return BLANK if skip_blanks(text) == len(text) else parse_prefix(text)[0]


def text_by(function: Function, value: Value) -> str:
    text = function(value)
    if type(text) is not str:
        raise JaqlError(f"the converter must give a string, not {describe(text)}")
    return text


def decoded_batches(
    items: Sequence[bytes],
    decode: Callable[[bytes], Value],
    position: Callable[[int], Position],
    rejects: Rejects,
) -> Iterator[Batch]:
    """Each item's element. An item that cannot be decoded is a bad record."""
    rows: Array = []
    first = 0

    def origin(first: int, row: int) -> str:
        return rejects.origin(position(first + row))

    for number, item in enumerate(items):
        fault = None
        try:
            if (value := decode(item)) is not BLANK:
                rows.append(value)
                continue
        except JaqlError as error:
            fault = error
        if rows:
            yield Batch(rows, partial(origin, first))
        rows, first = [], number + 1
        if fault:
            rejects.reject(position(number), fault.message, item, fault.hint)
    if rows:
        yield Batch(rows, partial(origin, first))
