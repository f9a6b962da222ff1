"""A table's folder: finding its manifest, and the steps by which a write replaces it.

Every data file has a name of its own, which holds the id of its write. Putting the manifest in
place is the one step that readers can notice.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.stores.base import Entry, Store, WritableStore, child
from jaqldask.io.table.manifest import (
    GROUP_PATTERN,
    PART_PATTERN,
    Manifest,
    decode_manifest,
    encode_manifest,
)

MANIFEST = "_table.json"
_LOCKS = "_locks"
_STAGING = "_staging-"
_OWN_FOLDER = re.compile(rf"{GROUP_PATTERN}|{_STAGING}[0-9a-f]{{16}}|{_LOCKS}")


def _manifest_bytes(store: Store, folder: str) -> bytes | None:
    with store.failing("read", folder):
        entry = store.stat(child(folder, MANIFEST))
        if entry is None or entry.is_folder:
            return None
        with store.open(entry, 0, entry.size) as file:
            return file.read()


def no_table(location: str) -> JaqlError:
    return JaqlError(
        f"there is no table at {location}",
        hint=f"a table is a folder with a {MANIFEST}, which appears when its write ends",
    )


class ClosedTable(msgspec.Struct, frozen=True):
    store: Store
    path: str
    manifest: Manifest

    @classmethod
    def at(cls, store: Store, path: str) -> ClosedTable:
        if (data := _manifest_bytes(store, path)) is None:
            raise no_table(store.url(path))
        return cls(store, path, decode_manifest(data, store.url(path)))

    @property
    def url(self) -> str:
        return self.store.url(self.path)


class Output:
    """One write to one folder."""

    def __init__(self, store: WritableStore, path: str, write_id: str) -> None:
        self.store = store
        self.path = path
        self.url = store.url(path)
        self._id = write_id
        self._staging = child(path, _STAGING + write_id)
        self._existed = False
        #: The manifest that this write may replace.
        self._previous: bytes | None = None
        #: The files and folders to remove once the new manifest is in place.
        self._stale: tuple[list[str], list[str]] = [], []

    def failing(self) -> AbstractContextManager[None]:
        return self.store.failing("write", self.path)

    def prepare(self, overwrite: bool) -> None:
        with self.failing():
            entry = self.store.stat(self.path)
            if entry and not entry.is_folder:
                raise JaqlError(f"cannot write a table to {self.url}, which is a file")
            self._existed = entry is not None
            self._previous = _manifest_bytes(self.store, self.path)
            if self._previous is not None and not overwrite:
                raise JaqlError(
                    f"a table already exists at {self.url}",
                    hint="the option overwrite: true replaces it",
                )
            if stranger := next(self._strangers(), None):
                raise JaqlError(
                    f"cannot write a table to {self.url}: the folder is not empty, "
                    f"and {stranger.name} is no part of a table",
                    hint="choose another location, or empty the folder",
                )

    def _strangers(self) -> Iterator[Entry]:
        for entry in self.store.children(self.path):
            if entry.is_folder and _OWN_FOLDER.fullmatch(entry.name):
                continue
            if entry.name != MANIFEST and not entry.name.startswith("."):
                yield entry
        for entry in self._group_files():
            if not re.fullmatch(PART_PATTERN, entry.name) and not entry.name.startswith("."):
                yield entry

    def _folders(self, pattern: str) -> list[str]:
        found = self.store.children(self.path)
        return [each.path for each in found if each.is_folder and re.fullmatch(pattern, each.name)]

    def _group_files(self) -> list[Entry]:
        return [
            file for group in self._folders(GROUP_PATTERN) for file in self.store.children(group)
        ]

    def _part_files(self) -> list[str]:
        return [file.path for file in self._group_files() if re.fullmatch(PART_PATTERN, file.name)]

    def staged(self, group: str, file: str) -> str:
        """Where to write a data file. A store without folders would have to copy it to move it."""
        return child(self._staging if self.store.has_folders else self.path, f"{group}/{file}")

    def _stage_manifest(self, data: bytes) -> None:
        with self.store.create(child(self._staging, MANIFEST)) as file:
            file.write(data)

    def _publish_manifest(self) -> None:
        self.store.move(child(self._staging, MANIFEST), child(self.path, MANIFEST))

    @contextmanager
    def claim(self, manifest: Manifest) -> Iterator[None]:
        """Keeps other writers out, and fails if one has closed a table here since `prepare`."""
        with self.failing():
            self._refuse_if_overtaken()
            self._stage_manifest(encode_manifest(manifest))
            with self.store.lock(child(self.path, MANIFEST), child(self.path, _LOCKS)):
                self._refuse_if_overtaken()
                yield
        with suppress(*self.store.faults):
            self.store.remove_if_empty(child(self.path, _LOCKS))

    def _refuse_if_overtaken(self) -> None:
        if _manifest_bytes(self.store, self.path) != self._previous:
            raise JaqlError(f"another write closed a table at {self.url} first")

    def place(self, groups: Sequence[str], files: Sequence[str]) -> None:
        """Move the data files where the manifest will look for them, and note what is stale."""
        placed = {
            child(self.path, f"{group}/{file}"): self.staged(group, file)
            for group in groups
            for file in files
        }
        with self.failing():
            if self._previous is not None:
                self.store.persist([*placed.values(), child(self._staging, MANIFEST)])
            if self.store.has_folders:
                self.store.move_all([(source, target) for target, source in placed.items()])
            # Listed before the manifest changes: whoever wrote these can no longer commit.
            present = set(self._part_files())
            if not placed.keys() <= present:
                raise JaqlError(f"a file of the table {self.url} vanished before it was closed")
            self._stale = sorted(present - placed.keys()), self._folders(f"{_STAGING}.*")

    def publish(self) -> None:
        with self.failing():
            self._publish_manifest()

    def withdraw(self) -> None:
        """Undo `publish`, whether or not it took effect."""
        with suppress(JaqlError, *self.store.faults):
            if self._previous is None:
                self.store.remove(child(self.path, MANIFEST))
            else:
                self._stage_manifest(self._previous)
                self._publish_manifest()

    def sweep(self) -> None:
        self._remove(*self._stale)

    def abort(self) -> None:
        with suppress(JaqlError, *self.store.faults):
            # A manifest that could not be withdrawn keeps its files.
            if self._id.encode() not in (_manifest_bytes(self.store, self.path) or b""):
                self._remove([p for p in self._part_files() if self._id in p], [self._staging])
                self.store.remove_if_empty(child(self.path, _LOCKS))
                if not self._existed:
                    self.store.remove_if_empty(self.path)

    def _remove(self, files: Sequence[str], folders: Sequence[str]) -> None:
        """What cannot be removed is harmless, and the next write removes it."""
        with suppress(JaqlError, *self.store.faults):
            for file in files:
                self.store.remove(file)
            for group in {file.rpartition("/")[0] for file in files}:
                self.store.remove_if_empty(group)
            for folder in folders:
                self.store.remove_tree(folder)


def close_all(tables: Sequence[tuple[Output, Manifest]], groups: Sequence[str]) -> None:
    """Publish every table, or after an error none."""
    with ExitStack() as claims:
        # One order for all writers, so that none waits for a lock while holding a later one.
        for output, manifest in sorted(tables, key=lambda table: table[0].url):
            claims.enter_context(output.claim(manifest))
        for output, manifest in tables:
            output.place(groups, [part.file for part in manifest.parts])
        with ExitStack() as undo:
            for output, _ in tables:
                undo.callback(output.withdraw)
                output.publish()
            undo.pop_all()
        for output, _ in tables:
            output.sweep()
