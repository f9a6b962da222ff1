"""Any cut of an aggregate's input, merged in order, gives the answer for the whole."""

import math
import pickle
import statistics
from decimal import Decimal
from functools import cache
from random import Random

import pytest

import jaqldask
from jaqldask import JaqlError, dumps
from jaqldask.functions.declare import AggregateFunction
from jaqldask.functions.library import BUILTINS

AGGREGATES = sorted({f.name for f in BUILTINS.values() if isinstance(f, AggregateFunction)})
SETTINGS = {
    "pickN": "3",
    "topN": "3, cmp(x) [typeof(x) desc]",
    "argmax": "fn(x) strLen(serialize(x))",
    "argmin": "fn(x) strLen(serialize(x))",
    "combine": "fn(x, y) strcat(x, y)",
    "udacall": "fn() [], fn(s, x) append(s, [x]), fn(s, t) append(s, t), fn(s) s",
    "percentile": "[0, 33.3, 100]",
    "quantile": "0.9",
}


def messy(random, depth=2):
    kind = random.randrange(4) if depth else 0
    if kind == 2:
        return [messy(random, depth - 1) for _ in range(random.randrange(3))]
    if kind == 3:
        return {
            name: messy(random, depth - 1) for name in random.sample("abc", random.randrange(3))
        }
    return random.choice([None, True, 1, 1.0, 2, "1", "", "b", math.nan, b"1"])


ELEMENTS = [
    lambda random: random.choice([None, -3, 0, 7, 2**70]),
    lambda random: random.choice([1, 1.0, None, 0.25, -8.5, 1024.0]),
    lambda random: random.choice([Decimal("0.1"), Decimal("1E+40"), Decimal("-1E+40"), 3, None]),
    lambda random: random.choice([1.5, 2, math.nan, math.inf, -math.inf]),
    lambda random: random.choice(["a", "b", "", None]),
    lambda random: random.choice([None, None, None, 5]),
    lambda random: random.choice([None, [1, 2], [Decimal("0.5"), -4]]),
    messy,
]


@cache
def settings_of(name):
    return jaqldask.run(f"[{SETTINGS[name]}]") if name in SETTINGS else []


def state_of(steps, values, random):
    """Merges pieces, some of them empty, along a random tree. States travel between them."""
    if random.random() < 0.55:
        return pickle.loads(pickle.dumps(steps.partial(values)))
    cut = random.randint(0, len(values))
    return steps.merge(state_of(steps, values[:cut], random), state_of(steps, values[cut:], random))


def answer(compute, *arguments):
    try:
        result = compute(*arguments)
    except JaqlError:
        return "an error"
    # The rounding in a sum of doubles may vary.
    return f"{result:.9e}" if type(result) is float else dumps(result)


@pytest.mark.parametrize("name", AGGREGATES)
def test_any_cut_gives_the_same_answer(name):
    function, settings, random = BUILTINS[name], settings_of(name), Random(name)
    steps = function.aggregate(*settings)
    answers = set()
    for _ in range(300):
        element = random.choice(ELEMENTS)
        values = [element(random) for _ in range(random.randrange(9))]
        whole = answer(function, values, *settings)
        cut = answer(lambda values: steps.finish(state_of(steps, values, random)), values)
        assert cut == whole, dumps(values)
        answers.add(whole)
    assert len(answers) > 3


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("avg", statistics.mean),
        ("variance", statistics.pvariance),
        ("varianceSample", statistics.variance),
        ("stddev", statistics.pstdev),
        ("stddevSample", statistics.stdev),
        ("median", statistics.median),
    ],
)
def test_statistics_of_large_close_numbers_are_stable(name, reference):
    random = Random(1)
    values = [1e9 + random.random() for _ in range(500)]
    steps = BUILTINS[name].aggregate()
    assert steps.finish(state_of(steps, values, random)) == pytest.approx(reference(values), 1e-9)


def test_an_approximate_count_is_close_and_ignores_the_cut():
    values = [f"user {number % 30_000}" for number in range(40_000)]
    steps = BUILTINS["approxCountDistinct"].aggregate()
    estimate = steps.finish(steps.partial(values))
    assert estimate == pytest.approx(30_000, rel=0.04)
    pieces = steps.merge(steps.partial(values[:11_111]), steps.partial(values[11_111:]))
    assert steps.finish(pieces) == estimate


def test_every_element_matches_the_inferred_schema():
    random = Random(2)
    for _ in range(200):
        values = [messy(random, 3) for _ in range(random.randint(1, 6))]
        assert all(map(BUILTINS["inferElementSchema"](values).matches, values))


@pytest.mark.parametrize("name", AGGREGATES)
def test_groups_of_a_file_in_many_splits_agree_with_a_direct_call(name, tmp_path):
    random, path = Random(name), tmp_path / "rows.jsonl"
    element = {"covStats": 6, "vectorSum": 6, "inferElementSchema": 7}.get(name, 2)
    keys = range(9) if name == "singleton" else [0, 1, 2] * 12
    rows = [[key, ELEMENTS[element](random)] for key in keys]
    path.write_text("".join(f"{dumps(dumps(row))}\n" for row in rows))
    settings = f", {SETTINGS[name]}" if name in SETTINGS else ""
    found = jaqldask.Session(scheduler="sync", split_size=100).run(
        "read(jsonl(path)) -> transform json($) -> group by k = $[0]"
        f" into [k, {name}($[*][1]{settings})] -> sort by [$[0]]",
        path=str(path),
    )
    assert dumps(found) == dumps(
        [
            [key, BUILTINS[name]([value for k, value in rows if k == key], *settings_of(name))]
            for key in sorted(set(keys))
        ]
    )
