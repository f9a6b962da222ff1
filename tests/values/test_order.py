import math
import random
from datetime import UTC, datetime
from decimal import Decimal
from itertools import combinations

import pytest

from jaqldask.errors import JaqlError
from jaqldask.values import numbers
from jaqldask.values.operators import comparison
from jaqldask.values.order import compare, from_key, sorted_positions, stable_hash, to_key
from jaqldask.values.schema import ANY
from jaqldask.values.types import Regex, Span

ASCENDING = [
    *(None, [], [None], [False], [1], [1, 0], [2], {}, {"a": 9}, {"b": 0, "a": 10}, {"b": 0}),
    *(False, True, "", "Z", "a", "\uffff", "\U00010000"),
    *(-math.inf, -(10**400), -1, 0, Decimal("0.1"), 0.1, 1, 2.0**53, 2**53 + 1, math.inf, math.nan),
    *(b"", b"\x7f", b"\x80", datetime(2010, 1, 2, tzinfo=UTC), ANY, Regex("a"), Span(1, 2)),
]


def test_the_total_order_and_keys_tell_all_of_these_apart():
    for low, high in combinations(ASCENDING, 2):
        assert (compare(low, high), compare(high, low)) == (-1, 1), (low, high)
        assert to_key(low) != to_key(high)


@pytest.mark.parametrize(
    "values",
    [
        [1, 1.0, Decimal("1.00")],
        [0, -0.0],
        [float("nan"), float("nan")],
        [{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}],
    ],
)
def test_equal_values_are_one_key(values):
    assert all(compare(values[0], other) == 0 for other in values)
    assert len({to_key(value) for value in values}) == 1
    assert len({stable_hash(to_key(value)) for value in values}) == 1


def test_a_key_gives_its_value_back():
    assert repr([from_key(to_key(value)) for value in ASCENDING]) == repr(ASCENDING)


def test_sorting_follows_the_order_for_any_mix():
    chance = random.Random(0)
    for _ in range(300):
        ranks = chance.choices(range(len(ASCENDING)), k=chance.randrange(6))
        column, descending = [ASCENDING[rank] for rank in ranks], chance.random() < 0.5
        stable = sorted(range(len(ranks)), key=ranks.__getitem__, reverse=descending)
        assert sorted_positions([column], [descending]) == stable


@pytest.mark.parametrize(
    ("left", "symbol", "right", "result"),
    [
        (None, "==", None, None),
        (1, "!=", "a", None),
        (True, "==", 1, None),
        ([None], "==", [None], True),
        ([1], "==", ["a"], False),
        ({"a": 1}, "<", {"a": 2}, None),
        (math.nan, "!=", math.nan, True),
        (Decimal(1), "<", math.nan, False),
        (0.5, "==", Decimal("0.5"), True),
    ],
)
def test_comparisons(left, symbol, right, result):
    assert comparison(symbol, left, right) is result


@pytest.mark.parametrize(
    ("left", "symbol", "right", "result"),
    [
        (-7, "/", 2, -3),
        (7, "/", -2, -3),
        (2**63, "*", 2, 2**64),
        (1, "+", 0.5, 1.5),
        (10**400, "*", 1.0, math.inf),
        (0.5, "+", Decimal(1), Decimal("1.5")),
        (-1.0, "/", 0, -math.inf),
        (Decimal(1), "/", 0, None),
        (None, "*", "a", None),
        ("a", "+", "b", "ab"),
    ],
)
def test_arithmetic(left, symbol, right, result):
    assert repr(numbers.OPERATORS[symbol](left, right)) == repr(result)


@pytest.mark.parametrize(
    ("left", "symbol", "right"), [(1, "/", 0), ("a", "+", 1), (True, "+", 1), ("a", "*", 2)]
)
def test_arithmetic_that_fails(left, symbol, right):
    with pytest.raises(JaqlError):
        numbers.OPERATORS[symbol](left, right)
