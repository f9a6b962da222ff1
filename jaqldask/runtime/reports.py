"""What tasks tell the client, and what the client tells the user."""

from __future__ import annotations

from typing import Any

import msgspec

from jaqldask.errors import Site
from jaqldask.io.base import Tally


class Forgiven(msgspec.Struct):
    """The errors that one handler swallowed."""

    count: int
    threshold: int
    last: Exception


class Report(msgspec.Struct):
    """The small part of a task's result, which always goes to the client."""

    rows: int = 0
    #: Encoded bytes in each bucket that the task stored.
    stored: dict[int, int] = {}
    #: What the collector has to say: a receipt, a sample, a count.
    note: Any = None
    tally: Tally = msgspec.field(default_factory=Tally)
    forgiven: dict[Site | None, Forgiven] = {}
    messages: list[tuple[str, Any]] = []
    error: Exception | None = None


class StageStats(msgspec.Struct):
    name: str
    tasks: int = 0
    rows: int = 0
    bytes: int = 0
    seconds: float = 0.0


class Stats(msgspec.Struct):
    """A statement's figures. `rows` and `bytes` count what was read from sources."""

    rows: int = 0
    bytes: int = 0
    skipped: int = 0
    seconds: float = 0.0
    stages: list[StageStats] = []


class Progress(msgspec.Struct, frozen=True):
    stage: str
    done: int
    total: int
    rows: int
    bytes: int


class StageView(msgspec.Struct, frozen=True):
    """A stage for people to read. `inputs` are positions in the list of stages."""

    name: str
    partitions: int
    inputs: list[int]
    details: dict[str, str]
    code: str
