"""From a location to its store, and its path there."""

from __future__ import annotations

import os
import re
from pathlib import Path

from jaqldask.errors import JaqlError
from jaqldask.io.options import option
from jaqldask.io.stores.base import Store
from jaqldask.io.stores.local import LocalStore
from jaqldask.values.types import Record

STANDARD_STREAM = "-"
LOCAL = LocalStore()
_URL = re.compile(r"(?:\w+::)*([A-Za-z][\w+.-]+)://")


def is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def locate(location: str, options: Record) -> tuple[Store, str]:
    """A local path may still be relative: see `working_folder`."""
    if not location or "\0" in location:
        raise JaqlError("a location cannot be empty, or hold the character U+0000")
    if is_web(location):
        from jaqldask.io.stores.web import WebStore

        return WebStore(options), location
    if (url := _URL.match(location)) and url[0].lower() != "file://":
        from jaqldask.io.stores.remote import remote_store

        return remote_store(location, option(options, "storageOptions", dict, {}))
    path = re.sub(r"(?i)^file:(?://(?:localhost)?)?(?=/)|^file://", "", location)
    return LOCAL, os.path.expanduser(path)


def working_folder(path: str) -> str:
    """What the path is relative to. Workers have other working folders, so they never see it."""
    return "" if path.startswith("/") or os.path.isabs(path) else Path.cwd().as_posix()


def absolute(path: str) -> str:
    folder = working_folder(path)
    names = f"{folder}/{path}".split("/") if folder else path.split("/")
    return "/".join([names[0], *(name for name in names[1:] if name not in ("", "."))]) or "/"


def is_stream(location: str) -> bool:
    """Whether it is standard input or output, a named pipe or a device."""
    if location == STANDARD_STREAM or location.startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(location) and not (os.path.isfile(location) or os.path.isdir(location))
