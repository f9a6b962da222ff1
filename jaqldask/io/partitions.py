"""Fields that are kept in the names of `key=value` folders.

A folder's name does not tell 7 from "7", so the name of a part that we write ends in a letter for
each key's type. Other tools' folders are typed as the columns of a CSV file are.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from urllib.parse import unquote

from jaqldask.errors import JaqlError
from jaqldask.io.listing import Match
from jaqldask.values.dates import parse_iso
from jaqldask.values.order import compare
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import NUMBER_TYPES, NoneType, Record, Value
from jaqldask.values.use import Condition

_NULL = "__HIVE_DEFAULT_PARTITION__"
_UNSAFE = re.compile(r"""[\x00-\x1f\x7f"#%'*,/:<=>?\[\\\]^{|}]""")
_TYPED_PART = re.compile(r"part-\d+(?:-j[0-9a-f]{12})?_([nbldmst]+)(?:\.|$)")
_LETTERS = {NoneType: "n", bool: "b", int: "l", float: "d", Decimal: "m", str: "s", datetime: "t"}
_PARSERS: dict[str, Callable[[str], Value]] = {
    "n": lambda text: None,
    "b": lambda text: text == "true",
    "l": int,
    "d": float,
    "m": Decimal,
    "s": str,
    "t": parse_iso,
}
_SPELLINGS = {
    "b": re.compile("true|false"),
    "l": re.compile("0|-?[1-9][0-9]*"),
    "d": re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,17})?"),
}


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text)


def folder_for(keys: Sequence[str], values: Sequence[Value]) -> tuple[str, str]:
    """The path of a partition's folder, and the end of its parts' names."""
    names = []
    for key, value in zip(keys, values, strict=True):
        if type(value) not in _LETTERS:
            raise JaqlError(f"the field {key} cannot name a folder: it is {describe(value)}")
        text = _NULL if value is None else str(value) if type(value) is Decimal else text_of(value)
        names.append(f"{re.sub('^[.]', '%2E', _escaped(key))}={_escaped(text)}")
    return "/".join(names), "_" + "".join(_LETTERS[type(value)] for value in values)


def _named_fields(file: Match) -> dict[str, tuple[str, str | None]]:
    """The text of each key, and its type's letter if the file's name has one."""
    *folders, name = file.entry.path.split("/")
    typed = _TYPED_PART.match(name)
    letters = typed[1] if typed else ""
    if not all("=" in folder for folder in folders[-len(letters) :]):
        letters = ""
    own = len(folders) - len(letters)
    fields = {}
    for depth in range(min(file.root.removesuffix("/").count("/") + 1, own), len(folders)):
        key, is_pair, text = folders[depth].partition("=")
        if key and is_pair:
            fields[unquote(key)] = unquote(text), letters[depth - own] if depth >= own else None
    return fields


def _narrowest(texts: Iterable[str]) -> str:
    present = set(texts) - {_NULL}
    fitting = (kind for kind, form in _SPELLINGS.items() if all(map(form.fullmatch, present)))
    return next(fitting, "s")


def _value(text: str, letter: str) -> Value:
    with suppress(ValueError, ArithmeticError, JaqlError):
        return _PARSERS[letter](text)
    return text


def folder_fields(files: Sequence[Match]) -> list[Record]:
    """Each file's fields: from the folders below its location, and from those that we named."""
    named = [_named_fields(f) if f.store.lists and "=" in f.entry.path else {} for f in files]
    keys = {key for fields in named for key in fields}
    kinds = {key: _narrowest(fields[key][0] for fields in named if key in fields) for key in keys}
    return [
        {
            key: _value(text, letter or ("n" if text == _NULL else kinds[key]))
            for key, (text, letter) in fields.items()
        }
        for fields in named
    ]


def _fails(value: Value, operator: str, constant: Value) -> bool:
    if operator == "in":
        return type(constant) is list and all(
            each is not None and _fails(value, "==", each) for each in constant
        )
    if value is None:
        return True
    kinds = {type(value), type(constant)}
    if value != value or constant != constant:
        return False
    if len(kinds) > 1 and not kinds <= NUMBER_TYPES:
        return operator == "=="
    order = compare(value, constant)
    return operator not in (
        ("==", "<=", ">=") if order == 0 else ("!=", "<", "<=") if order < 0 else ("!=", ">", ">=")
    )


def ruled_out(fields: Record, conditions: Iterable[Condition]) -> bool:
    """Whether no record with these fields can pass."""
    return any(
        len(each.path) == 1
        and each.path[0] in fields
        and _fails(fields[each.path[0]], each.operator, each.constant)
        for each in conditions
    )
