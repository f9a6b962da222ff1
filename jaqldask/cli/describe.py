"""One pass over unknown data that lists its paths, their types and some values."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from itertools import chain
from pathlib import PurePosixPath

from jaqldask.errors import JaqlError
from jaqldask.runtime.collections import bind
from jaqldask.runtime.executor import Stream
from jaqldask.session.api import Session
from jaqldask.session.scope import Scope
from jaqldask.syntax.tree import Expr, Literal, Named, builtin_call
from jaqldask.values.text import describe as describe_value
from jaqldask.values.text import dumps
from jaqldask.values.types import Array, Record, Value, type_name

MOST_PATHS = 10_000
_EXAMPLES, _EXAMPLE_WIDTH = 3, 40
_QUERY = re.compile(r"->|^\s*[\w:]+\(.*\)[\s;]*$|^\s*\{.*:.*\}[\s;]*$|^\s*read\(", re.DOTALL)
_READERS = {
    **dict.fromkeys(["jsonl", "ndjson"], "jsonl"),
    **dict.fromkeys(["csv", "tsv"], "csv"),
    **dict.fromkeys(["txt", "log"], "lines"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    "json": "file",
    "xml": "xml",
}


def _too_many() -> JaqlError:
    return JaqlError(
        f"the data has more than {MOST_PATHS:,} paths",
        hint='if field names are data, leave them out: describe "read(...) -> transform {$.a}"',
    )


def _examples(values: Array) -> list[str]:
    found: dict[str, None] = {}
    seen = set()
    for value in values:
        if value is not None and (kind := type(value)) not in (list, dict):
            if (kind, value) not in seen:
                seen.add((kind, value))
                text = dumps(value)
                found[text[:_EXAMPLE_WIDTH] + "..." * (len(text) > _EXAMPLE_WIDTH)] = None
            if len(found) == _EXAMPLES:
                break
    return list(found)


def summarise(rows: Array) -> list[Record]:
    """An entry for each path in one partition, parents first. A step of null is `[*]`."""
    entries: list[Record] = []
    pending: list[tuple[list[str | None], Array]] = [([], rows)] if rows else []
    while pending:
        steps, values = pending.pop()
        specimens = dict(zip(map(type, values), values, strict=True))
        types = {type_name(specimens[kind]): n for kind, n in Counter(map(type, values)).items()}
        entries.append({"steps": steps, "types": types, "examples": _examples(values)})
        parts: defaultdict[str | None, Array] = defaultdict(list)
        if dict in specimens:
            for name, value in chain.from_iterable(v.items() for v in values if type(v) is dict):
                parts[name].append(value)
        if list in specimens:
            parts[None] = list(chain.from_iterable(v for v in values if type(v) is list))
        pending += [([*steps, step], part) for step, part in reversed(parts.items()) if part]
        if len(entries) + len(pending) > MOST_PATHS:
            raise _too_many()
    return entries


class _Place:
    def __init__(self) -> None:
        self.types: Counter[str] = Counter()
        self.examples: dict[str, None] = {}
        self.parts: defaultdict[str | None, _Place] = defaultdict(_Place)


def _path(parent: str, step: str | None) -> str:
    if step is None:
        return f"{parent}[*]"
    return f"{parent}.{step if step.isascii() and step.isidentifier() else dumps(step)}"


def _listing(root: _Place) -> list[Record]:
    listed = []
    pending = [("$", root, 0)]
    while pending:
        path, place, missing = pending.pop()
        counted = sorted(place.types.items(), key=lambda pair: (-pair[1], pair[0]))
        listed.append(
            {
                "path": path,
                "types": {name: count for name, count in counted if name != "null"},
                "null": place.types["null"],
                "missing": missing,
                "examples": list(place.examples)[:_EXAMPLES],
            }
        )
        for step, part in sorted(place.parts.items(), key=lambda pair: pair[0] is not None)[::-1]:
            absent = 0 if step is None else place.types["record"] - part.types.total()
            pending.append((_path(path, step), part, absent))
    return listed


def _rows(session: Session, scope: Scope, location: str) -> Expr:
    """The tree that gives the rows of a location, a descriptor or a query."""
    if os.path.exists(location) or not _QUERY.search(location):
        return builtin_call("read", builtin_call(_guess(session, location), Literal(location)))
    if (query := session.interpreter.last(location, scope)) is None:
        raise JaqlError("the query to describe must end with an expression")
    with session.interpreter.result(query) as value:
        if isinstance(value, Stream):  # It has read nothing yet.
            return query
    if type(value) is dict:
        return builtin_call("read", Literal(value))
    if type(value) is not list:
        raise JaqlError(f"describe needs an array or a descriptor, not {describe_value(value)}")
    return Named("rows", value)


def _guess(session: Session, location: str) -> str:
    """The reader that the location's name asks for, or else the names under it."""
    names = [location]
    if location != "-" and not _reader(location):
        listing = builtin_call("ls", Literal(f"{location.rstrip('/')}/**"))
        names = [entry["path"] for entry in session.interpreter.value(listing)]
    return next(filter(None, map(_reader, names)), "jsonl")


def _reader(name: str) -> str | None:
    suffixes = reversed(PurePosixPath(name.partition("?")[0] if "://" in name else name).suffixes)
    return next(filter(None, (_READERS.get(suffix[1:].lower()) for suffix in suffixes)), None)


def describe(session: Session, scope: Scope, location: str, is_for_people: bool) -> Value:
    rows = _rows(session, scope, location)
    summaries = builtin_call("perPartition", rows, bind("summarise", summarise))
    root, paths = _Place(), 0
    for entry in chain.from_iterable(session.interpreter.batches(summaries)):
        place = root
        for step in entry["steps"]:
            place = place.parts[step]
        paths += not place.types
        if paths > MOST_PATHS:
            raise _too_many()
        place.types.update(entry["types"])
        if len(place.examples) < _EXAMPLES:
            place.examples.update(dict.fromkeys(entry["examples"]))
    listed = _listing(root)
    return list(map(_in_words, listed)) if is_for_people else listed


def _in_words(entry: Record) -> Record:
    types = ", ".join(f"{name} {count}" for name, count in entry["types"].items())
    return entry | {"types": types, "examples": ", ".join(entry["examples"])}
