"""The states of several aggregates for each key."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec

from jaqldask.errors import Site, located
from jaqldask.functions.declare import Aggregate, AggregateFunction
from jaqldask.functions.internal import Failure, attempt, outcome
from jaqldask.values.context import FAULTS
from jaqldask.values.order import from_keys
from jaqldask.values.relational import add_to_groups
from jaqldask.values.types import Array, Value


class Fold(msgspec.Struct, frozen=True):
    """One call of an aggregate."""

    function: AggregateFunction
    settings: Array | Failure
    site: Site | None
    #: It counts rows, and so has no column.
    counts: bool
    #: Each row gives an array of values.
    flattens: bool
    #: Its errors become its result, as in `attempt`.
    guarded: bool

    def steps(self) -> Aggregate[Any]:
        def plain() -> Aggregate[Any]:
            steps = self.function.aggregate(*outcome(self.settings))
            return _Flattening(steps) if self.flattens else steps

        return _Guarded(attempt(plain), self.site) if self.guarded else plain()


class _Flattening(Aggregate[Any]):
    def __init__(self, inner: Aggregate[Any]) -> None:
        self.inner = inner

    def partial(self, values: Array) -> Any:
        return self.inner.partial(list(chain.from_iterable(values)))

    def merge(self, left: Any, right: Any) -> Any:
        return self.inner.merge(left, right)

    def finish(self, state: Any) -> Value:
        return self.inner.finish(state)


class _Guarded(Aggregate[Any]):
    def __init__(self, inner: Any, site: Site | None) -> None:
        self.inner = inner
        self.site = site

    def _unless_failed(self, inputs: Array, step: Callable[[], Any]) -> Any:
        if Failure in set(map(type, inputs := [self.inner, *inputs])):
            return next(each for each in inputs if type(each) is Failure)
        return attempt(lambda: _at(self.site, step))

    def partial(self, values: Array) -> Any:
        return self._unless_failed(values, lambda: self.inner.partial(values))

    def merge(self, left: Any, right: Any) -> Any:
        return self._unless_failed([left, right], lambda: self.inner.merge(left, right))

    def finish(self, state: Any) -> Value:
        return self._unless_failed([state], lambda: self.inner.finish(state))


def _at(site: Site | None, step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except FAULTS as fault:
        error = located(fault)
        error.site = error.site or site
        raise error from None


class Folds:
    def __init__(self, folds: list[Fold]) -> None:
        self.folds = folds

    def __reduce__(self) -> tuple[Any, ...]:
        return Folds, (self.folds,)

    @cached_property
    def steps(self) -> list[Aggregate[Any]]:
        return [_at(fold.site, fold.steps) for fold in self.folds]

    @cached_property
    def arrow_parts(self) -> list[tuple[str, ...]]:
        """Each aggregate's; empty for one that has no Arrow form."""
        pairs = zip(self.folds, self.steps, strict=True)
        return [("count_all",) if f.counts else s.arrow_parts for f, s in pairs]

    def states(self, keys: Array, values: list[Array]) -> tuple[Array, list[Array]]:
        """The distinct keys, and a column of states for each aggregate."""
        grouped: list[Iterable[Array]]
        if not values:
            counter = Counter(keys)
            distinct, sizes, grouped = list(counter), list(counter.values()), []
        elif keys[0] == keys[-1] and keys.count(keys[0]) == len(keys):
            distinct, sizes, grouped = keys[:1], [len(keys)], [[column] for column in values]
        else:
            tables = [add_to_groups(defaultdict(list), keys, column) for column in values]
            grouped = [table.values() for table in tables]
            distinct, sizes = list(tables[0]), list(map(len, grouped[0]))
        columns = iter(grouped)
        return distinct, [
            sizes.copy() if fold.counts else _at(fold.site, list, map(steps.partial, next(columns)))
            for fold, steps in zip(self.folds, self.steps, strict=True)
        ]


class Table:
    def __init__(self, folds: Folds) -> None:
        self._folds = folds
        self.positions: dict[Any, int] = {}
        self._columns: list[Array] = [[] for _ in folds.folds]

    def __len__(self) -> int:
        return len(self.positions)

    def add_states(self, keys: Array, columns: list[Array]) -> None:
        """States of distinct keys, for rows that come after all those so far."""
        known = len(self.positions)
        if not known:
            self.positions, self._columns = dict(zip(keys, range(len(keys)), strict=True)), columns
            return
        positions = self.positions
        places = [positions.setdefault(key, len(positions)) for key in keys]
        folds = self._folds
        for fold, steps, *pair in zip(
            folds.folds, folds.steps, self._columns, columns, strict=True
        ):
            _at(fold.site, _merge_into, steps.merge, known, places, *pair)

    def take(self) -> list[Array]:
        """The keys and the columns of states. The table is empty afterwards."""
        taken = [list(self.positions), *self._columns]
        self.positions, self._columns = {}, [[] for _ in self._columns]
        return taken

    def results(self) -> Iterator[tuple[Value, ...]]:
        keys, *columns = self.take()
        if not keys:
            return iter(())
        finished = [
            _at(fold.site, list, map(steps.finish, column))
            for fold, steps, column in zip(
                self._folds.folds, self._folds.steps, columns, strict=True
            )
        ]
        return zip(from_keys(keys), *finished, strict=True)


def _merge_into(
    merge: Callable[[Any, Any], Any], known: int, places: list[int], kept: Array, new: Array
) -> None:
    for place, state in zip(places, new, strict=True):
        if place < known:
            kept[place] = merge(kept[place], state)
        else:
            kept.append(state)
