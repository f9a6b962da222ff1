"""Locks that keep two commits to one location apart, and that lapse if their holder dies."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from random import Random
from threading import Event, Thread

from jaqldask.io.stores.base import WritableStore, child

LEASE_SECONDS = 30.0
_PAUSES = (0.05, 0.5)
_PREFIX = "lock-"


def folder_lock(folder: str) -> AbstractContextManager[object] | None:
    """The operating system's lock on a local folder, already held; None if it has none."""
    if sys.platform == "win32":
        return None
    import fcntl

    with suppress(OSError), ExitStack() as held:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return held.pop_all()
    return None


@contextmanager
def lease(store: WritableStore, folder: str) -> Iterator[None]:
    """A lock for any store whose listings are up to date.

    Each contender writes a file and then lists the folder; one that sees no other file holds the
    lock. It rewrites its file now and then, so a file that stays the same belongs to a dead
    process. No two clocks are ever compared.
    """
    mine = child(folder, _PREFIX + os.urandom(8).hex())
    done = Event()

    def announce(beat: int) -> None:
        with store.create(mine) as file:
            file.write(b"." * beat)

    def keep_alive() -> None:
        beat = 1
        while not done.wait(LEASE_SECONDS / 6):
            beat += 1
            with suppress(*store.faults):
                announce(beat)

    heart = Thread(target=keep_alive, daemon=True)
    first_seen: dict[tuple[str, int], float] = {}
    try:
        while True:
            announce(1)
            locks = [entry for entry in store.children(folder) if entry.name.startswith(_PREFIX)]
            rivals = [entry for entry in locks if entry.path != mine]
            if not rivals:
                break
            store.remove(mine)
            for rival in rivals:
                since = first_seen.setdefault((rival.path, rival.size), time.monotonic())
                if time.monotonic() - since > LEASE_SECONDS:
                    store.remove(rival.path)
            time.sleep(Random().uniform(*_PAUSES))
        heart.start()
        yield
    finally:
        done.set()
        if heart.is_alive():
            heart.join()
        with suppress(*store.faults):
            store.remove(mine)
