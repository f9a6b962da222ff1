"""The few operations on files from which listing, reading and committing are built."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from posixpath import dirname
from typing import BinaryIO

import msgspec

from jaqldask.errors import JaqlError, mask_secrets
from jaqldask.io.streams import blocks_of
from jaqldask.values.types import Record


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A file or folder as a listing found it. Paths are absolute, with `/` between names."""

    path: str
    is_folder: bool = False
    size: int = 0
    #: Differs once the file has changed.
    version: int | str | None = None
    #: Any range of it can be read. If not, `size` is only a guess.
    ranged: bool = True

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def child(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}"


def shown(location: str) -> str:
    """The location with no secret in it. What stands before a server's name may be a token."""
    return mask_secrets(re.sub(r"://[^/]*@", "://", location))


def changed(url: str) -> JaqlError:
    return JaqlError(
        f"{url} changed or vanished while the query ran",
        hint="run the query again when nothing is writing there",
    )


def failure(action: str, url: str, error: BaseException) -> JaqlError:
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    if reason in ("", "None"):
        reason = str(error.__cause__ or type(error).__name__)
    # A client may quote its request, whose parameters can hold credentials under any name.
    reason = re.sub(r"\?\w+=\S*", "", reason)
    return JaqlError(f"cannot {action} {url}: {reason}")


class Store(ABC):
    """A place that holds files. It pickles, and takes every path literally."""

    #: Only the client's process can reach it.
    client_only = False
    #: Folders can be listed, so a location may be a pattern.
    lists = True
    #: What its client library raises when an operation fails.
    faults: tuple[type[Exception], ...] = (OSError,)

    @abstractmethod
    def url(self, path: str) -> str:
        """The path as users name it, with no secret in it."""

    @abstractmethod
    def stat(self, path: str) -> Entry | None:
        """What is at the path. Where a file and a folder share it, the file."""

    @abstractmethod
    def open(self, entry: Entry, start: int = 0, end: int | None = None) -> BinaryIO:
        """The file, positioned at `start`; an error if it has changed. `end` is only a hint."""

    def children(self, folder: str) -> list[Entry]:
        """What the folder holds, in any order; nothing if there is no such folder."""
        return []

    def can_name(self, location: str) -> bool:
        """Whether a file could have this very name."""
        return True

    def file_name(self, entry: Entry) -> str:
        """The name whose extension tells the file's compression."""
        return entry.path

    def details(self, entry: Entry) -> Record:
        """The fields of `ls` that this store knows."""
        return {}

    @contextmanager
    def failing(self, action: str, path: str) -> Iterator[None]:
        """Turns the store's own errors into ones that name the location."""
        try:
            yield
        except JaqlError:
            raise
        except self.faults as error:
            raise failure(action, self.url(path), error) from None


class WritableStore(Store):
    #: A folder moves in one step.
    renames_folders = True

    @property
    def has_folders(self) -> bool:
        """Whether folders exist in their own right, so that a file cannot share one's path."""
        return True

    @abstractmethod
    def create(self, path: str) -> AbstractContextManager[BinaryIO]:
        """A new file, in a folder that is made if need be. A failure may leave part of it."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Put a file at `target` in one step, over any file there; or a folder, where none is."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, if it is there."""

    @abstractmethod
    def remove_if_empty(self, folder: str) -> None: ...

    @abstractmethod
    def lock(self, path: str, work_folder: str) -> AbstractContextManager[object]:
        """Keeps out other commits to `path`, and lapses if this process dies."""

    def remove_tree(self, folder: str) -> None:
        for entry in self.children(folder):
            (self.remove_tree if entry.is_folder else self.remove)(entry.path)
        self.remove_if_empty(folder)

    def resolve(self, path: str) -> str:
        """The path that a write to `path` should replace."""
        return path

    def staging_home(self, path: str) -> str:
        """The folder in which to keep work in progress for `path`."""
        return dirname(path)

    def persist(self, paths: Iterable[str]) -> None:
        """Make these closed files outlast a power cut. Remote stores do so on closing."""
        return

    def move_all(self, moves: Sequence[tuple[str, str]]) -> None:
        for source, target in moves:
            self.move(source, target)

    def can_swap(self, folder: str) -> bool:
        """Whether `swap` is worth trying on this folder."""
        return False

    def swap(self, source: str, target: str) -> bool:
        """Exchange two files or folders in one step, if the store can."""
        return False

    def concatenate(self, pieces: Sequence[str], target: str) -> None:
        """Make a new file of these staged files, end to end. It may use them up."""
        with self.create(target) as out:
            for path in pieces:
                with self.open(self.existing(path)) as piece:
                    for block in blocks_of(piece):
                        out.write(block)

    def existing(self, path: str) -> Entry:
        entry = self.stat(path)
        if entry is None:
            raise changed(self.url(path))
        return entry
