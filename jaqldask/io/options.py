"""Typed access to a descriptor's options."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypeVar, cast

from jaqldask.errors import JaqlError, suggest
from jaqldask.values.types import TYPE_NAMES, Record, Value, type_name, type_of, with_article

T = TypeVar("T")
Default = TypeVar("Default")


def option(
    options: Record, name: str, kind: type[T], default: Default, *, nullable: bool = True
) -> T | Default:
    """The option, which must be of this class. Null means the default if it is `nullable`."""
    value = options.get(name)
    if value is None and (nullable or name not in options):
        return default
    if kind is float and type(value) is int:
        value = float(value)
    if type_of(value) is not kind:
        wanted, found = with_article(TYPE_NAMES[kind]), with_article(type_name(value))
        raise JaqlError(f"the option {name} must be {wanted}, not {found}")
    return cast(T, value)


def choice_option(
    options: Record, name: str, choices: Collection[str], default: Default
) -> str | Default:
    """One of a few words, in any letter case."""
    word = option(options, name, str, None)
    if word is None:
        return default
    for choice in choices:
        if choice.lower() == word.lower():
            return choice
    raise JaqlError(
        f"the option {name} must be one of {', '.join(choices)}, not '{word}'",
        hint=suggest(word, choices),
    )


def count_option(options: Record, name: str, default: Default, least: int = 0) -> int | Default:
    """A whole number of at least `least`."""
    count = option(options, name, int, None)
    if count is not None and count < least:
        raise JaqlError(f"the option {name} must be at least {least}, not {count}")
    return default if count is None else count


def means_to_keep(name: str, value: Value) -> bool:
    """Whether a writer's unknown option looks like a wish to keep the earlier output."""
    if name in ("overwrite", "replace"):
        return value is False
    if name == "mode":
        return value not in (None, "w", "overwrite")
    return name != "append" and value is True and suggest(name, ["append"]) is not None


def names_option(options: Record, name: str) -> tuple[str, ...]:
    """A string or an array of strings; none by default."""
    value = options.get(name)
    names = [] if value is None else value if type(value) is list else [value]
    if any(type(each) is not str for each in names):
        raise JaqlError(f"the option {name} must be a string or an array of strings")
    return tuple(names)
