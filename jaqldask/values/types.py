"""The Python classes of Jaql's values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

from jaqldask.errors import JaqlError

# Exactly these classes, never subclasses: None, bool, int, float, Decimal (finite), str, bytes,
# datetime (UTC), list, dict, Regex and Span; or any Schema or Function. Values are never mutated.
Value: TypeAlias = Any
Array: TypeAlias = list[Value]
Record: TypeAlias = dict[str, Value]
Number: TypeAlias = int | float | Decimal

NUMBER_TYPES = frozenset({int, float, Decimal})
NoneType = type(None)


class Regex(msgspec.Struct, frozen=True, order=True):
    """A regular expression in Java's dialect, with any of the flags g, i and m."""

    pattern: str
    flags: str = ""


class Span(msgspec.Struct, frozen=True, order=True):
    """A range of positions in a string."""

    begin: int
    end: int


class Schema(ABC):
    """A set of values. Equal schemas are `==` and hash alike."""

    @abstractmethod
    def matches(self, value: Value) -> bool: ...

    @abstractmethod
    def text(self) -> str:
        """The type as Jaql writes it, without the word `schema`."""

    @abstractmethod
    def sort_key(self) -> tuple[Any, ...]:
        """Its place in a fixed order. Equal schemas share one, though their text may differ."""

    def __repr__(self) -> str:
        return f"schema {self.text()}"


class Function(ABC):
    """A function as a value. Calling it checks the arguments."""

    #: For a `cmp` function, the direction of each key in the array that it gives.
    descending: tuple[bool, ...] | None = None
    #: Written as `fn($x) { ... }`, so `mapReduce` calls it for each element.
    per_element: bool = False

    @abstractmethod
    def __call__(self, /, *arguments: Value, **named: Value) -> Value: ...

    @abstractmethod
    def text(self) -> str:
        """Jaql text that gives this function."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ()

    def positional(self, count: int) -> Callable[..., Value]:
        """The quickest callable for many calls with `count` positional arguments."""
        return self

    def __repr__(self) -> str:
        return self.text()


TYPE_NAMES: dict[type, str] = {
    NoneType: "null",
    list: "array",
    dict: "record",
    bool: "boolean",
    str: "string",
    int: "long",
    float: "double",
    Decimal: "decfloat",
    bytes: "binary",
    datetime: "date",
    Schema: "schematype",
    Function: "function",
    Regex: "regex",
    Span: "span",
}


def type_of(value: Value) -> type:
    """The value's class, as `TYPE_NAMES` lists it."""
    kind = type(value)
    if kind in TYPE_NAMES:
        return kind
    for base in (Schema, Function):
        if isinstance(value, base):
            return base
    raise JaqlError(f"a Python {kind.__name__} is not a Jaql value")


def type_name(value: Value) -> str:
    return TYPE_NAMES[type_of(value)]


def with_article(name: str) -> str:
    return name if name == "null" else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def is_descriptor(value: Value) -> bool:
    return type(value) is dict and "type" in value and "location" in value
