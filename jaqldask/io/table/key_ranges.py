"""Which row groups and rows of a sorted table hold the keys that a query wants."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

from jaqldask.io.pruning import may_pass
from jaqldask.io.table.manifest import RowGroup, SortKey
from jaqldask.io.table.tagged import untag
from jaqldask.values.order import compare
from jaqldask.values.types import Value
from jaqldask.values.use import Condition

#: An end of a range that has no limit. Null cannot say that, since it is a key.
OPEN = ...


class KeyRange:
    """The values of the first sort column that lie in `[low, high)` and may pass the conditions."""

    def __init__(
        self, sort: Sequence[SortKey], conditions: Sequence[Condition], low: Value, high: Value
    ) -> None:
        self._descending = bool(sort) and sort[0].descending
        self._conditions = [each for each in conditions if sort and each.path == sort[0].path]
        self._low, self._high = low, high
        self.is_limited = bool(self._conditions) or low is not OPEN or high is not OPEN

    def _meets(self, first: Value, last: Value) -> bool:
        """Whether a run of rows with these keys at its ends may hold a wanted one."""
        lowest, highest = (last, first) if self._descending else (first, last)
        return (
            (self._low is OPEN or compare(highest, self._low) >= 0)
            and (self._high is OPEN or compare(lowest, self._high) < 0)
            and all(may_pass(condition, lowest, highest) for condition in self._conditions)
        )

    def touches(self, group: RowGroup) -> bool:
        return not (self.is_limited and group.keys) or self._meets(*map(untag, group.keys))

    def rows(self, count: int, key_at: Callable[[int], Value]) -> range:
        """The positions from the first wanted row of a row group to its last."""
        first, last = key_at(0), key_at(count - 1)
        start, stop = 0, count
        if not self._meets(first, first):
            start = bisect_left(range(count), True, key=lambda n: self._meets(first, key_at(n)))
        if not self._meets(last, last):
            stop = bisect_left(range(count), True, key=lambda n: not self._meets(key_at(n), last))
        return range(start, stop)
