"""Each element with its neighbours. These hold one window, however long the input."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count, pairwise

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import at_least, check_size, passes
from jaqldask.functions.declare import builtin
from jaqldask.functions.sequences import batches
from jaqldask.values.types import Array, Function, Record, Value

_END = object()


class _Cursor:
    """Positions in an array that is read only as far as asked, and forgotten from the front."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._remaining = iter(values)
        self._held: Array = []
        self._first = 0

    def has(self, position: int) -> bool:
        while position >= self._first + len(self._held):
            if (value := next(self._remaining, _END)) is _END:
                return False
            self._held.append(value)
        return True

    def at(self, position: int) -> Value:
        return self._held[position - self._first]

    def between(self, start: int, stop: int) -> Array:
        self.has(stop - 1)
        return self._held[max(start - self._first, 0) : max(stop - self._first, 0)]

    def forget_before(self, position: int) -> None:
        if (unneeded := position - self._first) > len(self._held) // 2:
            del self._held[:unneeded]
            self._first = position


def _with_previous(values: Iterable[Value]) -> Iterator[Record]:
    previous = _END
    for value in values:
        yield {"cur": value} if previous is _END else {"cur": value, "prev": previous}
        previous = value


def _with_next(rows: Iterator[Record]) -> Iterator[Record]:
    row = next(rows, None)
    while row:
        if following := next(rows, None):
            row["next"] = following["cur"]
        yield row
        row = following


@builtin("lag1")
def lag1(a: Iterable[Value] | None) -> Iterator[Value] | None:
    """`{prev, cur}` for each element after the first; null for null.

    jaql> lag1([10, 15, 12]) -> transform $.cur - $.prev
    [5, -3]
    """
    return None if a is None else ({"prev": before, "cur": value} for before, value in pairwise(a))


@builtin("prevElement")
def prev_element(a: Iterable[Value]) -> Iterator[Value]:
    """`{cur, prev}` for each element; the first has no `prev`.

    jaql> prevElement([1, 2])
    [{"cur": 1}, {"cur": 2, "prev": 1}]
    """
    return _with_previous(a)


@builtin("nextElement")
def next_element(a: Iterable[Value]) -> Iterator[Value]:
    """`{cur, next}` for each element; the last has no `next`.

    jaql> nextElement([1, 2])
    [{"cur": 1, "next": 2}, {"cur": 2}]
    """
    return _with_next({"cur": value} for value in a)


@builtin("prevAndNextElement")
def prev_and_next_element(a: Iterable[Value]) -> Iterator[Value]:
    """`{cur, prev, next}` for each element, without a neighbour that does not exist.

    jaql> prevAndNextElement([1, 2, 3])[1]
    {"cur": 2, "prev": 1, "next": 3}
    """
    return _with_next(_with_previous(a))


def _sliding(values: Iterable[Value], size: int, offset: int) -> Iterator[tuple[Value, Array]]:
    cursor = _Cursor(values)
    for position in count():
        if not cursor.has(position):
            return
        start = position + offset
        yield cursor.at(position), cursor.between(start, start + size)
        cursor.forget_before(min(start, position))


@builtin("shift")
def shift(a: Iterable[Value], before: int | None, after: int | None) -> Iterator[Value]:
    """For each element, an array of it and its neighbours, with null past either end.

    jaql> shift([1, 2, 3], 1, 1)
    [[null, 1, 2], [1, 2, 3], [2, 3, null]]
    """
    before = at_least(0, before or 0, "before of shift")
    size = before + 1 + at_least(0, after or 0, "after of shift")
    padding = 0
    for position, (_, window) in enumerate(_sliding(a, size, -before)):
        if len(window) < size:
            padding += size - len(window)
            check_size("shift", padding)
            window = [None] * max(before - position, 0) + window
            window += [None] * (size - len(window))
        yield window


@builtin("slidingWindowBySize")
def sliding_window_by_size(
    input_: Iterable[Value], size: int, offset: int | None = None, exact: bool | None = False
) -> Iterator[Value]:
    """`{cur, window}` for each element: `size` elements, from `offset` places after it.

    By default the window ends at the element. `exact` drops those that an end of the input cut.

    jaql> [1, 2, 6] -> slidingWindowBySize(2) -> transform avg($.window)
    [1.0, 1.5, 4.0]
    """
    at_least(0, size, "size of slidingWindowBySize")
    for value, window in _sliding(input_, size, 1 - size if offset is None else offset):
        if not exact or len(window) == size:
            yield {"cur": value, "window": window}


@builtin("slidingWindow")
def sliding_window(input_: Iterable[Value], start: Function, end: Function) -> Iterator[Value]:
    """`{cur, window}` for each element, with the window's ends given by two tests.

    Its front moves on until `start(first, cur)` passes, and it runs while `end(cur, last)` does.

    jaql> [1, 2, 9] -> slidingWindow(fn(first, cur) cur - first < 5, fn(cur, last) last <= cur)
    ....>   -> transform $.window
    [[1], [1, 2], [9]]
    """
    starts, includes = start.positional(2), end.positional(2)
    cursor = _Cursor(input_)
    position = front = 0
    while cursor.has(position):
        value = cursor.at(position)
        while cursor.has(front) and not passes(
            starts(cursor.at(front), value), "start of slidingWindow"
        ):
            front += 1
        back = front
        while cursor.has(back) and passes(includes(value, cursor.at(back)), "end of slidingWindow"):
            back += 1
        yield {"cur": value, "window": cursor.between(front, back)}
        position += 1
        cursor.forget_before(min(front, position))


@builtin("tumblingWindowBySize")
def tumbling_window_by_size(
    input_: Iterable[Value], size: int, last_group: bool | None = True
) -> Iterator[Value]:
    """Consecutive arrays of `size` elements. A shorter last one is kept only if `lastGroup`.

    jaql> [1, 2, 3] -> tumblingWindowBySize(2, lastGroup = false)
    [[1, 2]]
    """
    windows = batches(input_, at_least(1, size, "size of tumblingWindowBySize"))
    return (window for window in windows if last_group or len(window) == size)


def _by_name(test: Function, role: str, offered: tuple[str, ...]) -> Callable[..., bool]:
    """A test of all the offered values, from one that declares those that it wants."""
    names = [name.removeprefix("$") for name in test.parameter_names]
    for name in names:
        if name not in offered:
            raise JaqlError(f"{role} may declare {', '.join(offered)}, but not {name}")
    places = [offered.index(name) for name in names]
    call = test.positional(len(places))
    return lambda *values: passes(call(*map(values.__getitem__, places)), role)


@builtin("tumblingWindow")
def tumbling_window(
    input_: Iterable[Value],
    stop: Function,
    start: Function | None = None,
    first_group: bool | None = True,
    last_group: bool | None = True,
) -> Iterator[Value]:
    """Cuts the input into arrays, closing one before the element `next` when `stop` passes.

    `stop` declares, by name, any of `prev` (the element before the window), `first`, `last`, `next`
    and `size`. Before each window, elements are dropped until `start` passes; it may declare
    `prev`, `first` and `size` (the number dropped). `firstGroup = false` drops the first window,
    and `lastGroup = false` the one that the end of the input closes.

    jaql> [1, 2, 40, 41, 90] -> tumblingWindow(fn(last, next) next - last > 30)
    [[1, 2], [40, 41], [90]]
    """
    stops = _by_name(stop, "stop of tumblingWindow", ("prev", "first", "last", "next", "size"))
    starts = start and _by_name(start, "start of tumblingWindow", ("prev", "first", "size"))
    window: Array = []
    previous, dropped, wanted = None, 0, first_group
    for value in input_:
        if window and stops(previous, window[0], window[-1], value, len(window)):
            if wanted:
                yield window
            previous, window, dropped, wanted = window[-1], [], 0, True
        if window or starts is None or starts(previous, value, dropped):
            window.append(value)
        else:
            previous, dropped = value, dropped + 1
    if window and wanted and last_group:
        yield window
