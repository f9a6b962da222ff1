"""Every fsspec file system. Only its literal operations are used: the others expand patterns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from posixpath import dirname
from stat import filemode
from typing import Any, BinaryIO, ClassVar
from urllib.parse import quote, urlsplit

from jaqldask.errors import JaqlError, mask_secrets
from jaqldask.io.registry import missing_extra
from jaqldask.io.stores.base import Entry, WritableStore, changed, child, failure
from jaqldask.io.stores.locks import lease
from jaqldask.io.stores.ranges import ranged_file
from jaqldask.values.types import Record

_VERSIONS = ("ETag", "etag", "mtime", "modification_time", "modificationTime")
_REQUESTS_AT_ONCE = 8
_S3_PART_SIZES = range(5 << 20, 5 << 30)
_S3_MOST_PARTS = 10_000


class RemoteStore(WritableStore):
    """Only a file is taken to move in one step."""

    renames_folders = False
    faults = (Exception,)  # Each driver has exceptions of its own.
    defaults: ClassVar[Record] = {"use_listings_cache": False}

    def __init__(self, scheme: str, authority: str, outer: str, options: Record) -> None:
        self._scheme, self._authority, self._outer = scheme, authority, outer
        self._options = options
        self.client_only = scheme == "memory"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._scheme, self._authority, self._outer, self._options)

    @cached_property
    def _mount(self) -> tuple[Any, str]:
        from fsspec.core import url_to_fs

        root = f"{self._scheme}://{self._authority}/{self._outer}"
        try:
            system, path = url_to_fs(root, **self.defaults | self._options)
        except self.faults as error:
            raise failure("reach", root, error) from None
        return system, path.strip("/")

    @property
    def system(self) -> Any:
        return self._mount[0]

    @property
    def has_folders(self) -> bool:
        # The object stores are the asynchronous ones.
        return not self.system.async_impl

    @property
    def authority_is_folder(self) -> bool:
        """Whether what follows `://` is a bucket or a folder, and not a server."""
        return bool(self._mount[1]) or not self._authority

    def _native(self, path: str) -> str:
        return path[1:] if self.authority_is_folder and not self.system.root_marker else path

    def url(self, path: str) -> str:
        server = "/" if self.authority_is_folder else f"//{self._authority.rpartition('@')[2]}"
        return mask_secrets(f"{self._scheme}:{server}{path}{self._outer}")

    def _entry(self, path: str, facts: Record) -> Entry:
        version = next((str(facts[name]) for name in _VERSIONS if name in facts), None)
        return Entry(path, facts["type"] == "directory", facts.get("size") or 0, version)

    def stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._entry(path, self.system.info(self._native(path)))
        return None

    def _listed_path(self, facts: Record) -> str:
        return "/" + str(facts["name"]).strip("/")

    def children(self, folder: str) -> list[Entry]:
        if folder.endswith("/") and folder != "/":
            raise JaqlError(
                f"cannot list {self.url(folder)}/: its keys have two slashes in a row",
                hint="rename them, or use a pattern that leaves them out",
            )
        with suppress(FileNotFoundError, NotADirectoryError):
            listing = self.system.ls(self._native(folder), detail=True)
            paths = list(map(self._listed_path, listing))
            return [
                self._entry(*each) for each in zip(paths, listing, strict=True) if each[0] != folder
            ]
        return []

    def open(self, entry: Entry, start: int = 0, end: int | None = None) -> BinaryIO:
        return ranged_file(partial(self._checked_range, entry), entry.size, start, end)

    def _range(self, path: str, start: int, end: int) -> bytes:
        data: bytes = self.system.cat_file(self._native(path), start=start, end=end)
        return data

    def _checked_range(self, entry: Entry, start: int, end: int) -> bytes:
        with self.failing("read", entry.path):
            try:
                data = self._range(entry.path, start, end)
            finally:
                if self.stat(entry.path) != entry:
                    raise changed(self.url(entry.path))
        if len(data) != end - start:
            raise JaqlError(f"cannot read {self.url(entry.path)}: the reply was cut short")
        return data

    def details(self, entry: Entry) -> Record:
        with suppress(NotImplementedError, IsADirectoryError, FileNotFoundError, KeyError):
            return {"modifyTime": _date(self.system.modified(self._native(entry.path)).timestamp())}
        return {}

    def _make_folder(self, folder: str) -> None:
        if self.has_folders:
            self.system.makedirs(self._native(folder), exist_ok=True)

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        self._make_folder(dirname(path))
        with self.system.open(self._native(path), "wb") as file:
            yield file

    def move(self, source: str, target: str) -> None:
        if self.has_folders and self.existing(source).is_folder:
            self.move_all([(e.path, child(target, e.name)) for e in self.children(source)])
            self.remove_if_empty(source)
            return
        self._make_folder(dirname(target))
        try:
            self.system.cp_file(self._native(source), self._native(target))
        except NotImplementedError:
            self.system.mv(self._native(source), self._native(target))
        # The target is in place, so a commit has happened. Staged files are swept again later.
        with suppress(*() if self.has_folders else self.faults):
            self.remove(source)

    def move_all(self, moves: Sequence[tuple[str, str]]) -> None:
        if self.has_folders:
            return super().move_all(moves)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda move: self.move(*move), moves))
        return None

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.system.rm_file(self._native(path))

    def remove_if_empty(self, folder: str) -> None:
        with suppress(*self.faults):
            if self.has_folders and not self.children(folder):
                self.system.rmdir(self._native(folder))

    def staging_home(self, path: str) -> str:
        return path if self.authority_is_folder and dirname(path) == "/" else dirname(path)

    def lock(self, path: str, work_folder: str) -> AbstractContextManager[object]:
        return lease(self, work_folder)


class S3Store(RemoteStore):
    defaults = RemoteStore.defaults | {
        "config_kwargs": {"retries": {"max_attempts": 4, "mode": "standard"}}
    }

    def can_name(self, location: str) -> bool:
        # s3fs cuts a key there, and would silently use another object.
        return "?versionId=" not in location

    def _native(self, path: str) -> str:
        if not self.can_name(path):
            raise JaqlError(f"cannot use {self.url(path)}: object versions are not supported")
        return super()._native(path)

    def _listed_path(self, facts: Record) -> str:
        # The keys under `a//` are listed as the folder `a/`, which must not be taken for `a`.
        is_folder = facts["type"] == "directory"
        return f"/{facts['name']}" if is_folder else super()._listed_path(facts)

    def concatenate(self, pieces: Sequence[str], target: str) -> None:
        sizes = {entry.path: entry.size for entry in self.children(dirname(target))}
        *others, last = (sizes.get(path, 0) for path in pieces)
        fits = all(size in _S3_PART_SIZES for size in others) and 0 < last < _S3_PART_SIZES.stop
        if fits and len(pieces) <= _S3_MOST_PARTS:
            self.system.merge(self._native(target), list(map(self._native, pieces)))
        else:
            super().concatenate(pieces, target)


class HdfsStore(RemoteStore):
    renames_folders = True
    defaults: ClassVar[Record] = {}
    driver = "hdfs_native"

    @cached_property
    def _mount(self) -> tuple[Any, str]:
        from importlib.util import find_spec

        if find_spec(self.driver) is None:
            raise missing_extra("HDFS", "hdfs")
        return super()._mount

    def can_name(self, location: str) -> bool:
        # The clients cut a path at these, and would silently use another file.
        return "?" not in location and "#" not in location

    def _native(self, path: str) -> str:
        if not self.can_name(path):
            raise JaqlError(f"the HDFS clients cannot use {self.url(path)}: it has a ? or a #")
        return path

    def move(self, source: str, target: str) -> None:
        self._make_folder(dirname(target))
        self.system.mv(self._native(source), self._native(target), overwrite=True)

    def remove_if_empty(self, folder: str) -> None:
        with suppress(*self.faults):
            self.remove(folder)

    def details(self, entry: Entry) -> Record:
        facts = self.system.info(self._native(entry.path))
        mode = facts["permission"]
        return {
            "modifyTime": _date(
                facts.get("modification_time", facts.get("modificationTime")) / 1000
            ),
            "accessTime": _date(facts.get("access_time", facts.get("accessTime")) / 1000),
            "permission": filemode(mode if type(mode) is int else int(mode, 8))[1:],
        } | {name: facts.get(name) for name in ("blockSize", "replication", "owner", "group")}


class WebHdfsStore(HdfsStore):
    driver = "requests"

    def _range(self, path: str, start: int, end: int) -> bytes:
        # fsspec's files give a data node's error page as if it were the data.
        call = partial(self.system._call, "OPEN", path=path, offset=start, length=end - start)
        if "%" in self._native(path) or "+" in path:
            # The data nodes of Hadoop 2 decode a path twice.
            target = urlsplit(self.system._apply_proxy(call(redirect=False).headers["Location"]))
            twice = target._replace(path="/webhdfs/v1" + quote(quote(path)))
            if (reply := self.system.session.get(twice.geturl())).ok:
                return bytes(reply.content)
        return bytes(call().content)

    def move(self, source: str, target: str) -> None:
        self._make_folder(dirname(target))
        # fsspec's `mv` cannot replace a file, and reports success when it has done nothing.
        self.system._call(
            "RENAME", "put", source, destination=self._native(target), renameoptions="OVERWRITE"
        )


def _date(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)


_STORES = {"s3": S3Store, "s3a": S3Store, "hdfs": HdfsStore, "webhdfs": WebHdfsStore}


def remote_store(location: str, options: Record) -> tuple[RemoteStore, str]:
    """`zip://a.json::s3://bucket/b.zip` is a file in the store that follows `::`."""
    scheme, _, rest = location.partition("://")
    rest, chained, outer = (
        rest.partition("::") if "://" in rest.partition("::")[2] else (rest, "", "")
    )
    authority, _, path = rest.partition("/")
    store = _STORES.get(scheme, RemoteStore)(scheme, authority, chained + outer, options)
    return store, child("", rest.lstrip("/") if store.authority_is_folder else path)
