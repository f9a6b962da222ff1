"""The file that says which parts of a folder count, where the folder cannot be swapped whole."""

from __future__ import annotations

import re
from posixpath import dirname

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.stores.base import Entry, Store, child

MARKER = "_PARTS.json"
PART_PREFIX = "part-"
_MARKED_PART = re.compile(r"part-\d+-j[0-9a-f]{12}")


class Marker(msgspec.Struct, frozen=True):
    """Paths are relative to the marker's folder."""

    parts: frozenset[str] = frozenset()
    #: Files of the output before, which may not have been removed yet.
    replaced: frozenset[str] = frozenset()

    def shows(self, path: str) -> bool:
        if path in self.parts:
            return True
        return path not in self.replaced and not _MARKED_PART.match(path.rpartition("/")[2])

    def encoded(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")


def read_marker(store: Store, folder: str) -> Marker | None:
    entry = store.stat(child(folder, MARKER))
    if entry is None:
        return None
    with store.open(entry) as file:
        try:
            return msgspec.json.decode(file.read(), type=Marker)
        except msgspec.DecodeError as error:
            raise JaqlError(f"{store.url(entry.path)} is damaged: {error}") from None


class Markers:
    """The markers above some files, each read once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.found: dict[str, Marker] = {}
        self._owners: dict[str, str | None] = {}

    def _owner(self, folder: str) -> str | None:
        if folder not in self._owners:
            owner = None
            if marker := read_marker(self._store, folder):
                owner, self.found[folder] = folder, marker
            elif "=" in folder.rpartition("/")[2]:
                owner = self._owner(dirname(folder))
            self._owners[folder] = owner
        return self._owners[folder]

    def shows(self, file: Entry) -> bool:
        folder, _, name = file.path.rpartition("/")
        if not name.startswith((PART_PREFIX, MARKER)):
            return True
        owner = self._owner(folder or "/")
        path = file.path.removeprefix(child(owner or "", ""))
        return name != MARKER and (owner is None or self.found[owner].shows(path))
