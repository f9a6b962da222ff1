"""Which files a location means."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaqldask.errors import JaqlError, suggest
from jaqldask.io import globs
from jaqldask.io.markers import MARKER, Marker, Markers
from jaqldask.io.stores.base import Entry, Store, changed, child, shown
from jaqldask.io.stores.locate import absolute, is_stream, locate, working_folder
from jaqldask.values.types import Record

_HIDDEN = ("_", ".")
_PATTERN_CHARACTER = re.compile(r"[*?[{,\\]")
_DEEPEST = 128
_LISTING_TRIES = 5


class Match(NamedTuple):
    store: Store
    #: The part of the location before any wildcard.
    root: str
    entry: Entry


def _is_shown(entry: Entry) -> bool:
    # Spark also keeps a partition folder whose key starts with an underscore.
    name = entry.name
    return not name.startswith(_HIDDEN) or (entry.is_folder and name[0] == "_" and "=" in name)


def _descendants(store: Store, folder: str, depth: int = 0) -> Iterator[Entry]:
    """Everything under a folder that is not hidden, and the markers."""
    if depth > _DEEPEST:
        raise JaqlError(f"the folders at {store.url(folder)} nest more than {_DEEPEST} deep")
    for entry in store.children(folder):
        if _is_shown(entry) or entry.name == MARKER:
            yield entry
            if entry.is_folder:
                yield from _descendants(store, entry.path, depth + 1)


def _matches(store: Store, path: str, segments: Sequence[str], hidden: bool) -> Iterator[Entry]:
    if not segments:
        yield from filter(None, [store.stat(path)])
        return
    first, rest = segments[0], segments[1:]
    if (name := globs.plain_name(first)) is not None:
        yield from _matches(store, child(path, name), rest, hidden)
    elif first == globs.ANY_DEPTH:
        folders = [entry.path for entry in _descendants(store, path) if entry.is_folder]
        for folder in [path, *folders]:
            yield from _matches(store, folder, rest or ["*"], hidden)
    else:
        fits = globs.name_pattern(first).fullmatch
        hidden_too = hidden or first.startswith(_HIDDEN)
        for entry in store.children(path):
            if fits(entry.name) and (hidden_too or _is_shown(entry)):
                if not rest:
                    yield entry
                elif entry.is_folder:
                    yield from _matches(store, entry.path, rest, hidden)


def _expand(pattern: str, options: Record, hidden: bool) -> list[Match]:
    store, path = locate(pattern, options)
    if not store.lists:
        return _named(pattern, options)
    segments = [each for each in path.split("/") if each not in ("", ".")]
    root = working_folder(path) or ("/" if path.startswith("/") else segments.pop(0))
    while segments and (name := globs.plain_name(segments[0])) is not None:
        root, segments = child(root, name), segments[1:]
    with store.failing("list", root):
        return [Match(store, root, entry) for entry in _matches(store, root, segments, hidden)]


def _named(location: str, options: Record) -> list[Match]:
    """The file or folder with exactly this name, if there is one."""
    store, path = locate(location, options)
    if is_stream(location):
        from jaqldask.io.stores.pipes import PipeStore

        store = PipeStore()
    path = absolute(path) if store.lists else path
    with store.failing("read", path):
        entry = store.stat(path)
    return [Match(store, path, entry)] if entry else []


def _is_pattern(location: str, options: Record) -> bool:
    return bool(_PATTERN_CHARACTER.search(location)) and locate(location, options)[0].lists


def find(location: str, options: Record, hidden: bool = False) -> list[list[Match]]:
    """What each of the location's patterns matches. With `hidden`, wildcards match every name."""
    if not _is_pattern(location, options):
        return [_named(location, options)]
    if locate(location, options)[0].can_name(location) and (named := _named(location, options)):
        return [named]
    return [
        [match for pattern in part if pattern for match in _expand(pattern, options, hidden)]
        for part in globs.alternatives(location)
    ]


def in_name_order(matches: list[Match]) -> list[Match]:
    """Each file once. A folder's files stay together, as they do in a tree."""
    by_name = {match.store.url(match.entry.path).replace("/", "\0"): match for match in matches}
    return [by_name[name] for name in sorted(by_name)]


def _missing(location: str, options: Record) -> JaqlError:
    if _is_pattern(location, options):
        return JaqlError(f"no file matches {shown(location)}")
    store, path = locate(location, options)
    folder, _, name = absolute(path).rpartition("/")
    try:
        hint = suggest(name, [entry.name for entry in store.children(folder or "/")][:1000])
    except store.faults:
        hint = None
    return JaqlError(f"no file or folder is called {shown(location)}", hint=hint)


def _committed(matches: list[Match], seen: dict[str, Marker]) -> list[Match]:
    """The files at and under these matches that no marker hides. The markers go into `seen`."""
    files: list[Match] = []
    markers: dict[Store, Markers] = {}
    for match in matches:
        store, root, entry = match
        if store not in markers:
            markers[store] = Markers(store)
        shows = markers[store].shows
        try:
            if entry.is_folder:
                under = (each for each in _descendants(store, entry.path) if not each.is_folder)
                files += [Match(store, root, each) for each in under if shows(each)]
            elif entry.path == root or shows(entry):
                files.append(match)
        except store.faults:
            with store.failing("list", entry.path):
                raise
    for store, above in markers.items():
        seen |= {store.url(folder): marker for folder, marker in above.found.items()}
    return in_name_order(files)


def files_at(location: str, options: Record) -> list[Match]:
    """The files that a read of the location takes, in order."""
    before: dict[str, Marker] = {}
    for _ in range(_LISTING_TRIES):
        parts = find(location, options)
        seen: dict[str, Marker] = {}
        files = [file for matches in parts for file in _committed(matches, seen)]
        # A listing is whole only if no commit ended while it was made.
        if seen == before:
            if not all(parts) or (seen and not files):
                raise _missing(location, options)
            return files
        before = seen
    raise changed(shown(location))
