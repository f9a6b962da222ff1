"""Arrow's forms of operators against their row forms, on the values where the two could differ."""

import random

import pyarrow as pa
import pytest

from jaqldask import JaqlError, Session, dumps

COLUMNS = {
    "small": [None, 0, 1, -1, 2, 7, -7],
    "wide": [None, 1, 2**53 + 1, 2**62, -(2**63), 2**63 - 1],
    "plain": [None, 0.5, 1.0, -2.25, 7.0],
    "odd": [None, 0.0, -0.0, float("nan"), float("inf"), 1.0],
    "text": [None, "", "a", "ab", "é", "\U0001f600", "\uffff"],
    "flag": [None, True, False],
    "nested": [None, {"n": None}, {"n": 1}, {"n": 2}],
    "list": [None, [], [1], [2, None, 3]],
}
ATOMS = ["$.small", "$.wide", "$.plain", "$.odd", "$.text", "$.flag", "$.nested.n", "$.absent"]
CONSTANTS = ["0", "2", "1.0", "9007199254740993", "'a'", "true", "null"]
SHAPES = [
    "{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} == {}", "{} != {}", "{} < {}", "{} >= {}",
    "isnull {} or {}", "not {} and {}", "{} in [1, 7]", "{} in ['a', 'é']", "strLen({})",
    "if ($.flag) {} else {}", "startsWith({}, 'a')", "contains({}, '')", "[{}, {}]",
]  # fmt: skip
PIPELINES = [
    "transform {{$.small, v: {a}}}",
    "filter {a} -> transform $.id",
    "filter {a} -> transform {{$.*}}",
    "group by k = {a} into [k, count($)] -> sort by [$]",
    "group by k = {{x: $.flag, y: $.text}} into [k, min($ -> transform {a})] -> sort by [$]",
    "group by k = $.small into [k, sum($ -> transform {a}), avg($[*].plain)] -> sort by [$]",
    "transform {a} -> max()",
    "top 5 by [({a}) desc] -> transform $.id",
    "top 5 by [{a}, $.small desc] -> transform $.id",
    "expand each r (r.list -> filter $ > 1 -> transform [r.id, $])",
]


@pytest.fixture(scope="module")
def table():
    chance = random.Random(1)
    rows = [{"id": n, **{k: chance.choice(v) for k, v in COLUMNS.items()}} for n in range(120)]
    return pa.concat_tables([pa.Table.from_pylist(rows[:50]), pa.Table.from_pylist(rows[50:])])


def outcome(session, query, rows):
    try:
        return dumps(session.run(query, rows=rows))
    except JaqlError:
        return "error"


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_both_forms_agree(table, pipeline):
    chance, session, rows = random.Random(pipeline), Session(), table.to_pylist()
    for shape in ["{}"] * 8 + SHAPES * 4:
        term = shape.format(chance.choice(ATOMS), chance.choice(ATOMS + CONSTANTS))
        query = "rows -> " + pipeline.format(a=f"({term})")
        assert outcome(session, query, table) == outcome(session, query, rows), query


def test_many_groups_of_json_records(save):
    rows = [{"k": n % 30_000, "v": 2**62 if n == 5 else n, "w": n / 2} for n in range(60_000)]
    query = "read(jsonl(path)) -> group by k = $.k into [k, sum($[*].v), max($[*].w), count($)]"
    pairs = zip(rows, rows[30_000:], strict=False)
    expected = [[a["k"], a["v"] + b["v"], b["w"], 2] for a, b in pairs]
    assert sorted(Session().run(query, path=save("rows.jsonl", rows))) == expected
