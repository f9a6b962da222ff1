"""The local disk, through `os`: importing fsspec would double the time of a small query."""

from __future__ import annotations

import errno
import io
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from jaqldask.io.stores.base import Entry, WritableStore, changed
from jaqldask.io.streams import CHUNK_SIZE
from jaqldask.values.types import Record

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def _entry(path: str, status: os.stat_result) -> Entry:
    mode, size = status.st_mode, status.st_size
    # Files that the kernel makes up as they are read claim to be empty.
    return Entry(path, stat.S_ISDIR(mode), size, status.st_mtime_ns, size > 0)


class _WatchedFile(io.BufferedReader):
    """Fails at the end of a `with` block if another program wrote to the file meanwhile."""

    entry: Entry

    def has_changed(self) -> bool:
        status = os.fstat(self.fileno())
        return status.st_size != self.entry.size or status.st_mtime_ns != self.entry.version

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        spoilt = kind is None and self.has_changed()
        self.close()
        if spoilt:
            raise changed(self.entry.path)


class LocalStore(WritableStore):
    faults = (OSError, UnicodeEncodeError)

    def url(self, path: str) -> str:
        return path

    def stat(self, path: str) -> Entry | None:
        try:
            return _entry(path, os.stat(path))
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise

    def children(self, folder: str) -> list[Entry]:
        prefix = folder.removesuffix("/") + "/"
        entries = []
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(prefix) as listing:
            for each in listing:
                try:
                    status = each.stat()
                except FileNotFoundError:
                    # A broken link, or just removed: an error only for a query that reads it.
                    entries.append(Entry(prefix + each.name))
                    continue
                if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                    entries.append(_entry(prefix + each.name, status))
        return entries

    def open(self, entry: Entry, start: int = 0, end: int | None = None) -> BinaryIO:
        try:
            file = _WatchedFile(io.FileIO(entry.path))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise changed(entry.path) from None
        file.entry = entry
        if file.has_changed():
            file.close()
            raise changed(entry.path)
        if start:
            file.seek(start)
        return file

    def details(self, entry: Entry) -> Record:
        path = Path(entry.path)
        status = path.stat() if path.exists() else path.lstat()
        details = {
            "modifyTime": datetime.fromtimestamp(status.st_mtime_ns // 10**6 / 1000, UTC),
            "accessTime": datetime.fromtimestamp(status.st_atime_ns // 10**6 / 1000, UTC),
            "blockSize": getattr(status, "st_blksize", None),
            "replication": 1,
            "owner": str(status.st_uid),
            "group": str(status.st_gid),
            "permission": stat.filemode(status.st_mode)[1:],
        }
        with suppress(KeyError, NotImplementedError, FileNotFoundError):
            details |= {"owner": path.owner(), "group": path.group()}
        return details

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        folder = os.path.dirname(path)
        # Another writer may tidy away an empty work folder between the steps of the first try.
        with suppress(FileNotFoundError):
            os.makedirs(folder, exist_ok=True)
        os.makedirs(folder, exist_ok=True)
        with open(path, "wb") as file:
            yield file

    def persist(self, paths: Iterable[str]) -> None:
        for path in paths:
            with open(path, "r+b") as file:
                os.fsync(file.fileno())

    def move(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(FileNotFoundError):
            shutil.copymode(target, source)
        os.replace(source, target)

    def remove(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            os.rmdir(folder)

    def remove_tree(self, folder: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(folder)

    def resolve(self, path: str) -> str:
        return Path(os.path.realpath(path)).as_posix()

    def staging_home(self, path: str) -> str:
        if os.path.isdir(path) and not self.can_swap(path) and sys.platform == "linux":
            return path
        # Missing folders are made only by the commit, so that a failed write leaves none.
        home = next(folder for folder in Path(path).parents if folder.exists())
        if not home.is_dir():
            raise NotADirectoryError(errno.ENOTDIR, f"{home} is not a folder")
        return home.as_posix()

    def can_swap(self, folder: str) -> bool:
        return (
            sys.platform == "linux"
            and os.access(os.path.dirname(folder), os.W_OK)
            and not os.path.ismount(folder)
            and not Path.cwd().is_relative_to(folder)
        )

    def swap(self, source: str, target: str) -> bool:
        if not self.can_swap(target):
            return False
        import ctypes

        exchange = getattr(ctypes.CDLL(None), "renameat2", None)
        if os.path.isdir(source) == os.path.isdir(target):
            shutil.copymode(target, source)
        paths = _AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target)
        return exchange is not None and exchange(*paths, _RENAME_EXCHANGE) == 0

    def lock(self, path: str, work_folder: str) -> AbstractContextManager[object]:
        from jaqldask.io.stores.locks import folder_lock, lease

        return folder_lock(os.path.dirname(path)) or lease(self, work_folder)

    def concatenate(self, pieces: Sequence[str], target: str) -> None:
        os.replace(pieces[0], target)
        with open(target, "r+b") as out:
            for path in pieces[1:]:
                out.seek(0, os.SEEK_END)
                with open(path, "rb") as piece:
                    _copy(piece, out)
                os.unlink(path)


def _copy(source: BinaryIO, out: BinaryIO) -> None:
    """Copy inside the kernel where it can; whatever is left goes through this process."""
    copied, start = 0, out.tell()
    if sys.platform == "linux":
        with suppress(OSError):
            while count := os.copy_file_range(
                source.fileno(), out.fileno(), 1 << 30, copied, start + copied
            ):
                copied += count
    source.seek(copied)
    out.seek(start + copied)
    shutil.copyfileobj(source, out, CHUNK_SIZE)
