"""Arrow's forms of operators against their row forms, on the values where the two could differ."""

import random

import pyarrow as pa
import pytest

from jaqldask import JaqlError, Session, dumps
from tests.runtime.outcomes import outcome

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


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_both_forms_agree(table, pipeline):
    chance, session, rows = random.Random(pipeline), Session(), table.to_pylist()
    for shape in ["{}"] * 8 + SHAPES * 4:
        term = shape.format(chance.choice(ATOMS), chance.choice(ATOMS + CONSTANTS))
        query = "rows -> " + pipeline.format(a=f"({term})")
        assert outcome(session, query, rows=table) == outcome(session, query, rows=rows), query


def drifting(chance, count):
    """Runs of rows whose fields each keep one type, so that some batches suit Arrow."""
    rows = []
    for _ in range(chance.choice([1, 1, 3])):
        keys, values = (chance.choice(list(COLUMNS.values())) for _ in range(2))
        rows += [{"k": chance.choice(keys), "v": chance.choice(values)} for _ in range(count)]
    return [{"id": number, **row} for number, row in enumerate(rows)]


AFTER_DECODING = [
    "A -> group by k = $.k into [k, count($)] -> sort by [$]",
    "A -> group by k = [$.k, $.v] into [k, count($), max($[*].id)] -> sort by [$]",
    "A -> group by k = {$.k, $.v} into [k, avg($[*].id)] -> sort by [$]",
    "A -> group by k = $.id / 3 into [k, min($[*].v)] -> sort by [$]",
    "A -> group by k = $.id / 3 into [k, sum($[*].v)] -> sort by [$]",
    "A -> sort by [$.k desc, $.v]",
    "A -> sort by [$.k] -> write(jsonl(out)); read(jsonl(out))",
    "A -> transform {$.k, $.gone, w: {$.v}} -> write(jsonl(out)); read(jsonl(out))",
    "join a in A, b in B where a.k == b.k into {a.id, b.v, other: b.id} -> sort by [$]",
    "join preserve a in A, b in B where a.k == b.k into [a.id, b] -> sort by [$]",
    "join preserve a in A, b in B where a.id == b.id into {a.id, b.v} -> sort by [$]",
    "join preserve a in A, preserve b in B where a.k == b.k into [a.id, b.id] -> sort by [$]",
    "join a in A, b in B where a.id == b.id and a.k == b.k into [a, b.v] -> sort by [$]",
]


@pytest.mark.parametrize("query", AFTER_DECODING)
def test_json_gives_the_same_answers_through_arrow(query, save, tmp_path, arrow_at_any_size):
    chance = random.Random(query)
    for _ in range(40):
        a, b = save("a.jsonl", drifting(chance, 60)), save("b.jsonl", drifting(chance, 10))
        text = f"A = read(jsonl('{a}')); B = read(jsonl('{b}')); {query}"
        session = Session("sync", chance.choice([400, 3000, 10**6]))
        out = str(tmp_path / "out.jsonl")
        expected = outcome(Session("sync", optimize=False), text, out=out)
        assert outcome(session, text, out=out) == expected, text


@pytest.mark.parametrize("preserve", ["", "preserve"])
def test_a_join_of_two_large_sides_through_arrow(preserve, save, tmp_path, arrow_at_any_size):
    left = save("a.jsonl", [{"k": n % 7000, "v": n} for n in range(14_000)])
    right = save("b.jsonl", [{"k": n % 5000, "w": str(n)} for n in range(10_000)])
    query = f"""join {preserve} a in read(jsonl(left)), b in read(jsonl(right))
                where a.k == b.k into [a.v, b.w] -> sort by [$]"""
    session = Session("sync", memory_limit=20_000, spill_dir=tmp_path)
    found = session.run(query, left=left, right=right)
    assert any(stage.name.startswith("join") for stage in session.stats.stages)
    assert found == Session(optimize=False).run(query, left=left, right=right)
    assert len(found) == (24_000 if preserve else 20_000)


@pytest.mark.parametrize("odd", ["", " ", "  ", " a", "a ", "a  b  ", "é ü", None])
def test_splitting_in_arrow(odd, save, arrow_at_any_size):
    path = save("texts.jsonl", ["x y", odd, "z"])
    query = "read(jsonl(path)) -> expand strSplit($, ' ')"
    assert Session("sync").run(query, path=path) == Session(optimize=False).run(query, path=path)


def test_an_error_after_a_join_in_arrow_names_its_line(save, arrow_at_any_size):
    left = save("a.jsonl", [{"k": 1, "v": int(n != 700)} for n in range(1, 1000)])
    right = save("b.jsonl", [{"k": 1}])
    query = "join a in read(jsonl(left)), b in read(jsonl(right)) where a.k == b.k into b.k / a.v"
    with pytest.raises(JaqlError, match=r"a\.jsonl, line 700"):
        Session("sync").run(query, left=left, right=right)


def test_a_record_that_every_row_lacks(save, arrow_at_any_size):
    path = save("a.jsonl", [{"id": 1}, {"id": 2}])
    query = """join a in read(jsonl(path)), b in read(jsonl(path)) where a.id == b.id
               into [isdefined a.k, a.k.n]"""
    assert Session("sync").run(query, path=path) == [[False, None]] * 2


@pytest.mark.parametrize("is_lazy", [False, True])
def test_keys_meet_whatever_form_their_tasks_took(is_lazy, scheduler, save, arrow_at_any_size):
    longs = [-(2**63), -(2**61), -2, -1, 0, 1, 2**61, 2**62]
    runs = [longs, list(map(float, longs)), [*longs, True, None], [-1, 0, 1, -2], [-0.0, 1.0]]
    keys = [key for run in runs for key in run * 40]
    path = save("a.jsonl", [{"k": key, "n": n} for n, key in enumerate(keys)])
    few = "(read(jsonl(path)) -> filter mod($.n, 101) == 0)"
    for query in [
        "read(jsonl(path)) -> group by k = $.k into [k, count($), sum($[*].n)]",
        f"join preserve a in read(jsonl(path)), preserve b in {few} where a.k == b.k into a.n",
    ]:
        query += " -> sort by [$]"
        session = Session(scheduler, split_size=1500)
        if is_lazy:
            found = session.bag(query, path=path).compute(
                scheduler="sync" if scheduler == "processes" else scheduler
            )
        else:
            found = session.run(query, path=path)
            assert max(stage.tasks for stage in session.stats.stages) > 16
        assert dumps(found) == dumps(Session(optimize=False).run(query, path=path))
