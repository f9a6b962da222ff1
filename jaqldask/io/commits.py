"""Making staged files the output at a location: all of them, or none.

One file is renamed into place. A folder is swapped with the earlier one where the store can do
that; elsewhere its parts get unique names, and a marker says which of them count.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple
from zlib import crc32

from jaqldask.errors import JaqlError
from jaqldask.io.markers import MARKER, Marker, read_marker
from jaqldask.io.stores.base import Entry, WritableStore, child, failure, shown
from jaqldask.io.stores.locate import absolute, locate
from jaqldask.values.types import Record

_WORK = ".jaqldask-"
_PART = re.compile(r"part-(?:[mr]-)?(\d{5,})(?:[-_.].*)?")
_BYPRODUCT = re.compile(rf"_SUCCESS|_(?:common_)?metadata|\..*\.crc|\.DS_Store|{MARKER}")


class Part(NamedTuple):
    """A staged file that is to be a part of a folder."""

    staged: str
    #: What follows the number in its name.
    ending: str
    #: Its `key=value` folders.
    folder: str = ""


class Output:
    """A location being written. It pickles; any process may `create` staged files."""

    def __init__(self, location: str, options: Record) -> None:
        store, path = locate(location, options)
        if not isinstance(store, WritableStore) or not store.can_name(location):
            raise JaqlError(f"cannot write {shown(location)}: this store cannot hold a file there")
        self.store = store
        self._token = os.urandom(6).hex()
        with store.failing("write", path):
            self.path = store.resolve(absolute(path))
            home = store.staging_home(self.path)
        name = self.path.rpartition("/")[2].encode(errors="backslashreplace")
        self._work = child(home, f"{_WORK}{crc32(name):08x}")
        self._staging = child(self._work, self._token)

    @property
    def url(self) -> str:
        return self.store.url(self.path)

    def fresh_path(self) -> str:
        """A staged path that nothing else uses, not even another try at the same part."""
        return child(self._staging, os.urandom(8).hex())

    @contextmanager
    def create(self, staged: str) -> Iterator[BinaryIO]:
        with self.store.failing("write", self.path), self.store.create(staged) as file:
            yield file

    def check(self) -> Entry | None:
        """What is at the location now; an error if that cannot be replaced."""
        with self.store.failing("write", self.path):
            earlier = self.store.stat(self.path)
            if earlier and earlier.is_folder:
                self._contents(self.path)
            return earlier

    def _contents(self, folder: str) -> list[Entry]:
        """All that an earlier output holds, each folder after its files."""
        contents = []
        for entry in self.store.children(folder):
            name = entry.name
            if name.startswith(_WORK):
                continue
            if entry.is_folder and "=" in name and self.store.resolve(entry.path) == entry.path:
                contents += self._contents(entry.path)
            elif entry.is_folder or not (_PART.fullmatch(name) or _BYPRODUCT.fullmatch(name)):
                raise JaqlError(
                    f"will not replace the folder {self.url}: "
                    f"it holds {self._relative(entry)}, which is not earlier output",
                    hint="write to a new location, or empty the folder first",
                )
            contents.append(entry)
        return contents

    def _relative(self, entry: Entry) -> str:
        return entry.path.removeprefix(child(self.path, ""))

    @contextmanager
    def committing(self) -> Iterator[Entry | None]:
        """Keeps other writers out, and gives the earlier output. Staged files go afterwards."""
        try:
            with self.store.failing("write", self.path), self.store.lock(self.path, self._work):
                yield self.check()
        finally:
            self.discard()

    def discard(self) -> None:
        with suppress(*self.store.faults):
            self.store.remove_tree(self._staging)
            self.store.remove_if_empty(self._work)

    def put_file(self, pieces: Sequence[str], earlier: Entry | None) -> None:
        """While `committing`: these staged files, end to end, become the output."""
        whole = pieces[0]
        if pieces[1:]:
            self.store.concatenate(pieces, whole := self.fresh_path())
        if earlier:
            self.store.persist([whole])
        if not (earlier and earlier.is_folder):
            self.store.move(whole, self.path)
        elif self.store.has_folders:
            self._exchange(whole)
        else:
            contents = self._contents(self.path)
            self.store.move(whole, self.path)
            self._remove(contents)

    def put_parts(self, parts: Sequence[Part], earlier: Entry | None, append: bool) -> None:
        """While `committing`: these parts become the output, or follow the earlier ones."""
        store = self.store
        is_folder = earlier is not None and earlier.is_folder
        if append and earlier and not is_folder:
            raise JaqlError(f"cannot append parts to {self.url}, which is one file")
        if earlier:
            store.persist(part.staged for part in parts)
        if is_folder:
            as_a_whole = not append and store.can_swap(self.path)
        else:
            as_a_whole = store.has_folders if earlier else store.renames_folders
        if not as_a_whole:
            self._put_marked(parts, earlier, append)
            return
        folder = self.fresh_path()
        names = _names(parts, 0, "")
        moved = [p._replace(staged=child(folder, n)) for p, n in zip(parts, names, strict=True)]
        store.move_all([(old.staged, new.staged) for old, new in zip(parts, moved, strict=True)])
        if earlier is None:
            store.move(folder, self.path)
        elif not is_folder:
            self._exchange(folder)
        elif not store.swap(folder, self.path):
            self._put_marked(moved, earlier, append)

    def _exchange(self, staged: str) -> None:
        """A file takes a folder's place, or the reverse."""
        if self._work.startswith(child(self.path, "")):
            raise JaqlError(f"the folder {self.url} cannot be replaced by a file")
        store = self.store
        if store.swap(staged, self.path):
            return
        # Not among the staged files, which go whatever happens.
        aside = child(self._work, f"earlier-{self._token}")
        store.move(self.path, aside)
        try:
            store.move(staged, self.path)
        except BaseException:
            try:
                store.move(aside, self.path)
            except store.faults as error:
                cause = failure("write", self.url, error).message
                raise JaqlError(f"{cause}; the earlier output is at {store.url(aside)}") from None
            raise
        with suppress(*store.faults):
            store.move(aside, self.fresh_path())

    def _put_marked(self, parts: Sequence[Part], earlier: Entry | None, append: bool) -> None:
        store = self.store
        contents = self._contents(self.path)
        old = {self._relative(e) for e in contents if not e.is_folder and _PART.fullmatch(e.name)}
        marker = read_marker(store, self.path)
        kept = frozenset(filter(marker.shows, old) if marker else old) if append else frozenset()
        numbers = (_PART.fullmatch(name.rpartition("/")[2]) for name in kept)
        first = max((int(number[1]) + 1 for number in numbers if number), default=0)
        names = _names(parts, first, f"-j{self._token}")
        targets = [child(self.path, name) for name in names]
        if marker is None:
            self._mark(Marker(frozenset(old)))
        try:
            store.move_all([(part.staged, to) for part, to in zip(parts, targets, strict=True)])
        except BaseException:
            with suppress(*store.faults, JaqlError):
                for entry in self._contents(self.path):
                    if entry.is_folder or self._token in entry.name:
                        (store.remove_if_empty if entry.is_folder else store.remove)(entry.path)
                if marker is None:
                    store.remove(child(self.path, MARKER))
            raise
        self._mark(Marker(kept.union(names), frozenset(old - kept)))
        if earlier and not earlier.is_folder:
            store.remove(self.path)
        staying = kept | {MARKER}
        self._remove([entry for entry in contents if self._relative(entry) not in staying])

    def _mark(self, marker: Marker) -> None:
        with self.create(staged := self.fresh_path()) as file:
            file.write(marker.encoded())
        self.store.persist([staged])
        self.store.move(staged, child(self.path, MARKER))

    def _remove(self, entries: Sequence[Entry]) -> None:
        # The commit has happened. What cannot be removed stays hidden until the next one.
        with suppress(*self.store.faults):
            for entry in entries:
                (self.store.remove_if_empty if entry.is_folder else self.store.remove)(entry.path)


def _names(parts: Sequence[Part], first: int, token: str) -> list[str]:
    width = max(5, len(str(first + len(parts) - 1)))
    return [
        f"{part.folder}/part-{number:0{width}}{token}{part.ending}".removeprefix("/")
        for number, part in enumerate(parts, first)
    ]
