"""A result as it may be shown: `write` gives its descriptor, which can hold credentials."""

from __future__ import annotations

from jaqldask.errors import mask_option
from jaqldask.values.types import Value, is_descriptor

_SETTINGS = ("location", "options", "inoptions", "outoptions")


def without_secrets(value: Value) -> Value:
    if not is_descriptor(value):
        return value
    return value | {name: _masked(name, value[name]) for name in _SETTINGS if name in value}


def _masked(name: str, value: Value) -> Value:
    if type(value) is dict:
        return {field: _masked(field, part) for field, part in value.items()}
    if type(value) is list:
        return [_masked(name, part) for part in value]
    return mask_option(name, value) if type(value) is str else value
