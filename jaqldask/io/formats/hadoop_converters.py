"""The option `converter`: how an element becomes one text of a Hadoop file, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.formats.base import Batch, Position, Rejects, option
from jaqldask.values.datatext import MalformedText, parse_prefix, parse_value, skip_blanks
from jaqldask.values.types import Array, Record, Value

_PACKAGE = "com.ibm.jaql.io.hadoop."
_CLASSES = {
    _PACKAGE + name.format(direction): kind
    for direction in ("From", "To")
    for name, kind in (
        ("converter.{}JsonTextConverter", "json"),
        ("converter.{}DelConverter", "del"),
        ("{}LinesConverter", "lines"),
    )
}
#: What a decoder gives for an item that holds no element.
BLANK = object()


def converter_option(options: Record) -> str | None:
    """The word json, del or lines. A converter that is a function never reaches a format."""
    given = option(options, "converter", str, None)
    if given is not None and given not in _CLASSES:
        raise JaqlError(
            f"unknown converter class '{given}'",
            hint=suggest(given, _CLASSES) or "a function is given by its name, without quotes",
        )
    # A class means its format in either direction, so what `write` gives back can be read.
    return given and _CLASSES[given]


def first_value(text: str) -> Value:
    """The JSON converter's reading: the rest of the text is ignored."""
    try:
        return parse_value(text)
    except MalformedText:
        return BLANK if skip_blanks(text) == len(text) else parse_prefix(text)[0]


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
