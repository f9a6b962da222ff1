"""The session's side of `collectRecords`, `logRows` and `putModel`."""

from __future__ import annotations

import logging
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.functions.capture import call_raw, too_large
from jaqldask.runtime.executor import Executor
from jaqldask.syntax.tree import BuiltinName, Expr
from jaqldask.syntax.walk import descendants
from jaqldask.values.types import Array, Function

_log = logging.getLogger("jaqldask")


@dataclass
class _RowLog:
    count: int = 0
    types: set[str] = field(default_factory=set)


class _Statement:
    """What one statement has sent so far. Payloads come in the order of their partitions."""

    def __init__(self) -> None:
        self.records: defaultdict[str, Array] = defaultdict(list)
        self.sizes: Counter[str] = Counter()
        self.logs: defaultdict[int, _RowLog] = defaultdict(_RowLog)
        #: A model's merged fragment, once it has one.
        self.fragments: defaultdict[str, list[Any]] = defaultdict(list)

    def add_records(self, payload: tuple[str, int, bytes]) -> None:
        name, limit, copy = payload
        self.sizes[name] += len(copy)
        if self.sizes[name] > limit:
            raise too_large(name, limit)
        self.records[name] += pickle.loads(copy) if copy else []

    def add_log(self, payload: tuple[int, int, list[str], list[str]]) -> None:
        step, count, types, lines = payload
        log = self.logs[step]
        if not log.types.issuperset(types):
            log.types.update(types)
            _log.info("input type is %s", " | ".join(sorted(log.types)))
        for line in lines:
            _log.info("%s", line)
        log.count += count

    def add_fragment(self, payload: tuple[str, Function, bytes]) -> None:
        name, merge, fragment = payload
        held = self.fragments[name]
        held += [pickle.loads(fragment)] if fragment else []
        if len(held) == 2:
            held[:] = [call_raw(merge, *held)]


def refuse_senders(expression: Expr) -> None:
    """A lazy bag is computed where no session listens."""
    for node in descendants(expression):
        if isinstance(node, BuiltinName) and node.name in ("collectRecords", "logRows", "putModel"):
            raise JaqlError(
                f"{node.name} reports to the session, so a lazy collection cannot use it",
                hint="use it in an earlier statement, or with run() or iterate()",
            )


@contextmanager
def receiving(executor: Executor, captured: dict[str, Array]) -> Iterator[None]:
    """Take what one statement sends. Its copies and models count only if it succeeds."""
    sent = _Statement()
    executor.receivers = {
        "records": sent.add_records,
        "log": sent.add_log,
        "model": sent.add_fragment,
    }
    yield
    for log in sent.logs.values():
        _log.info("counted %d rows", log.count)
    captured.update(sent.records)
    for name, held in sent.fragments.items():
        if not held:
            raise JaqlError(f"putModel got no rows from which to make the model '{name}'")
        executor.models[name] = held[0]
