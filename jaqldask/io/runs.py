"""Cutting a sequence into runs of a limited total size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def in_runs(
    items: list[_Item], size_of: Callable[[_Item], int], limit: float, most: int | None = None
) -> Iterator[list[_Item]]:
    """At least one run of neighbours, each of at most `most`. Only a lone item passes `limit`."""
    start = filled = 0
    for at, size in enumerate(map(size_of, items)):
        if at - start == most or (filled and filled + size > limit):
            yield items[start:at]
            start, filled = at, 0
        filled += size
    yield items[start:]
