"""The descriptor type `array`: elements that each get a task of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, Request, Source, Tally
from jaqldask.io.options import option
from jaqldask.io.registry import Connector
from jaqldask.values.types import Array, Record, Value


class _Task(NamedTuple):
    element: Value
    size: int = 1


class _Tasks(Source):
    task_per_split = True

    def __init__(self, elements: Array) -> None:
        self._elements = elements

    def __getstate__(self) -> dict[str, Any]:
        # Each split carries its own element.
        return {}

    @property
    def size(self) -> int:
        return len(self._elements)

    def describe(self) -> str:
        return "a task list"

    def splits(self, size: int, request: Request) -> Sequence[_Task]:
        return [_Task(element) for element in self._elements]

    def read(self, split: _Task, request: Request, facts: Any, tally: Tally) -> Iterator[Batch]:
        yield Batch([split.element])


class TaskList(Connector):
    needs_location = False

    def source(self, location: Value, options: Record) -> Source:
        if "array" not in options:
            raise JaqlError("a descriptor of the type array needs the option array")
        return _Tasks(option(options, "array", list, []))
