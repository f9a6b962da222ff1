"""Windows against their plain definitions, which hold the whole input."""

from itertools import count, islice, product

import pytest

import jaqldask
from jaqldask.functions.library import BUILTINS

INPUTS = [list(range(length)) for length in (0, 1, 2, 12)]


def test_sliding_by_size():
    for values, size, offset, exact in product(INPUTS, range(4), range(-5, 6), (False, True)):
        windows = [(v, [w for w in values if 0 <= w - v - offset < size]) for v in values]
        expected = [{"cur": v, "window": w} for v, w in windows if not exact or len(w) == size]
        assert BUILTINS["slidingWindowBySize"](values, size, offset, exact) == expected


def test_shift():
    for values, before, after in product(INPUTS, range(4), range(4)):
        expected = [
            [w if w in values else None for w in range(v - before, v + after + 1)] for v in values
        ]
        assert BUILTINS["shift"](values, before, after) == expected


@pytest.mark.parametrize(("low", "high"), [(-3, 0), (0, 0), (-1, 2), (2, 4), (-5, -2)])
def test_sliding_by_tests(low, high):
    values = [0, 1, 1, 2, 7, 8, 20, 21, 23]
    windows = jaqldask.run(
        "a -> slidingWindow(fn(first, cur) first >= cur + low, fn(cur, last) last <= cur + high)"
        " -> transform $.window",
        a=values,
        low=low,
        high=high,
    )
    assert windows == [[w for w in values if low <= w - v <= high] for v in values]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("fn(size) size == 3", "[[1, 2, 3], [4, 5, 6], [7]]"),
        ("fn(next, first) next - first > 1", "[[1, 2], [3, 4], [5, 6], [7]]"),
        ("fn(prev, last) last > 2 * firstNonNull(prev, 0)", "[[1], [2, 3], [4, 5, 6, 7]]"),
        ("fn(size) size == 2, fn(size) size == 1", "[[2, 3], [5, 6]]"),
        ("fn(size) size == 3, firstGroup = false, lastGroup = false", "[[4, 5, 6]]"),
        ("fn(x) true", "error: may declare prev, first, last, next, size, but not x"),
        ("fn(size) size", "error: must give a boolean"),
    ],
)
def test_tumbling(check, arguments, expected):
    check(f"range(1, 7) -> tumblingWindow({arguments})", expected)


def test_a_null_neighbour_differs_from_none(check):
    check(
        "prevAndNextElement([null, null])",
        '[{"cur": null, "next": null}, {"cur": null, "prev": null}]',
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("shift", (1, 2)), ("slidingWindowBySize", (3,)), ("batch", (2,)), ("nextElement", ())],
)
def test_the_input_is_read_only_as_far_as_needed(name, settings):
    endless = count()
    assert len(list(islice(BUILTINS[name].implementation(endless, *settings), 5))) == 5
    assert next(endless) <= 10
