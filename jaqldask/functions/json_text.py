"""JSON held in strings."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import builtin
from jaqldask.values.datatext import parse_value
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Value


@builtin("serialize", inline=True)
def serialize(x: Value) -> str:
    r"""The value as Jaql text on one line, which is JSON where the value is plain JSON.

    jaql> serialize({tags: ['a', null]})
    "{\"tags\": [\"a\", null]}"
    """
    return dumps(x)


@builtin("json")
def json(s: str) -> Value:
    """The one value that the text holds. Nothing in it is evaluated.

    Besides JSON it reads bare names, single quotes, comments, `1.5m`, `date(...)` and `hex(...)`.

    jaql> json('{"user": {"id": 7}}').user.id
    7
    """
    try:
        return parse_value(s)
    except JaqlError as error:
        raise JaqlError(
            f"cannot read {describe(s)} as JSON: {error.message}",
            hint="tryJson(s) gives null for such text",
        ) from None


@builtin("tryJson")
def try_json(s: Value) -> Value:
    """Like `json`, but null where that fails.

    jaql> ['[1]', '[1'] -> transform tryJson($)
    [[1], null]
    """
    try:
        return parse_value(s) if type(s) is str else None
    except JaqlError:
        return None
