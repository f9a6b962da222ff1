"""The little languages of a table's options: column lists, storage hints and sort orders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.profile import MAX_DEPTH, has_surrogates
from jaqldask.io.table.manifest import Path, SortKey
from jaqldask.values.literals import STRING, parse_string
from jaqldask.values.schema import (
    ANY,
    NULL,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    SchemaField,
    union,
)
from jaqldask.values.text import quote
from jaqldask.values.types import Schema

T = TypeVar("T")

_WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(rf"{STRING}|{_WORD.pattern}|\S")
_ATOMS = {
    **dict.fromkeys(("int", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    **dict.fromkeys(("bool", "boolean"), bool),
    **dict.fromkeys(("bytes", "binary"), bytes),
    **dict.fromkeys(("datetime", "date"), datetime),
    "string": str,
    "decfloat": Decimal,
}
_TYPES = (*_ATOMS, "record", "collection", "map", "any")
_EXAMPLES = {
    "schema": "Name: string, Age: int, Notes",
    "storage": "[Name, Address.City]; [Salary]",
    "sort": "Name, Age desc",
}


class _Parser:
    def __init__(self, option: str, text: str) -> None:
        self._option = option
        self._tokens = ["", *reversed([found[0] for found in _TOKEN.finditer(text)])]
        if has_surrogates(text):
            raise self.error("it holds a lone surrogate")

    @property
    def next(self) -> str:
        return self._tokens[-1]

    def error(self, problem: str, hint: str | None = None) -> JaqlError:
        hint = hint or f"write it like '{_EXAMPLES[self._option]}'"
        return JaqlError(f"in the option {self._option}: {problem}", hint=hint)

    def unexpected(self, wanted: str, hint: str | None = None) -> JaqlError:
        found = quote(self.next[:40]) if self.next else "the end"
        return self.error(f"expected {wanted}, but found {found}", hint)

    def accept(self, token: str) -> bool:
        if found := self.next.lower() == token:
            self._tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'" if token else "nothing more")

    def separated(self, item: Callable[[], T], separator: str = ",") -> list[T]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    def once_each(self, paths: Iterable[Path]) -> None:
        for path, count in Counter(paths).items():
            if count > 1:
                raise self.error(f"the column {path_text(path)} is listed twice")

    def name(self) -> str:
        if _WORD.fullmatch(self.next):
            return self._tokens.pop()
        if len(self.next) < 2 or has_surrogates(parse_string(self.next)):
            raise self.unexpected("a column's name")
        return parse_string(self._tokens.pop())

    def path(self) -> Path:
        path = tuple(self.separated(self.name, "."))
        self.within_depth(len(path))
        return path

    def within_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"a column is more than {MAX_DEPTH} levels deep")

    def group(self) -> tuple[Path, ...]:
        if self.next in ("", ";"):
            return ()
        self.expect("[")
        paths = () if self.next == "]" else tuple(self.separated(self.path))
        self.expect("]")
        return paths

    def sort_key(self) -> SortKey:
        return SortKey(self.path(), not self.accept("asc") and self.accept("desc"))

    def columns(self, depth: int) -> RecordSchema:
        fields = self.separated(lambda: self.column(depth))
        self.once_each((field.name,) for field in fields)
        return RecordSchema(fields)

    def column(self, depth: int) -> SchemaField:
        return SchemaField(self.name(), self.type(depth) if self.accept(":") else ANY, True)

    def type(self, depth: int) -> Schema:
        self.within_depth(depth)
        word = self.next.lower()
        if word not in _TYPES:
            raise self.unexpected("a type", suggest(word, _TYPES))
        self.accept(word)
        if word == "any":
            return ANY
        if word in _ATOMS:
            return union([AtomSchema(_ATOMS[word]), NULL])
        inner: Schema = ANY
        if bracketed := self.accept("("):
            is_type = word == "map" or (word == "collection" and self.at_type())
            inner = self.type(depth + 1) if is_type else self.columns(depth + 1)
            self.expect(")")
        if word == "collection":
            return union([ArraySchema((), inner), NULL])
        return union([inner if word == "record" and bracketed else RecordSchema((), inner), NULL])

    def at_type(self) -> bool:
        """A collection holds either one type or a list of columns."""
        return self.next.lower() in _TYPES and self._tokens[-2] in ("(", ")")


def parse_columns(text: str) -> RecordSchema:
    """Zebra's column list. Every column may be null or missing."""
    parser = _Parser("schema", text)
    schema = parser.columns(1)
    parser.expect("")
    return schema


def parse_storage(text: str) -> list[tuple[Path, ...]]:
    parser = _Parser("storage", text)
    groups = [group for group in parser.separated(parser.group, ";") if group]
    parser.once_each(path for group in groups for path in group)
    parser.expect("")
    return groups


def parse_sort(text: str) -> tuple[SortKey, ...]:
    parser = _Parser("sort", text)
    keys = parser.separated(parser.sort_key) if parser.next else []
    parser.once_each(key.path for key in keys)
    parser.expect("")
    return tuple(keys)


def path_text(path: Path) -> str:
    return ".".join(name if _WORD.fullmatch(name) else quote(name) for name in path)


def sort_text(keys: Iterable[SortKey]) -> str:
    return ", ".join(path_text(key.path) + " desc" * key.descending for key in keys)
