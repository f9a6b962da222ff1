"""Inputs that need more partitions than one round of an exchange makes."""

import pytest

from jaqldask import Session

COUNT = 9000
ROWS = [{"id": n, "k": n * 7919 % 3000, "pad": f"{n:060}"} for n in range(COUNT)]
ODD = [{**row, "k": [float, int, str][row["id"] % 3](row["k"])} for row in ROWS]
QUERIES = [
    "A -> sort by [$.k desc]",
    "read(A -> sort by [mod($.id, 2)] -> write(jsonl(out)))",
    "A -> group by k = $.pad into [k, count($), max($[*].id)] -> sort by [$]",
    "A -> group by k = [$.k, $.id / 4000] into [k, array($[*].pad)] -> sort by [$]",
    "A -> group by k = $.k into [k, reverse($)] -> sort by [$]",
    "join preserve a in A, b in A where a.k == b.id into [a.pad, b.pad] -> sort by [$]",
]


@pytest.mark.parametrize("in_arrow", [False, True])
@pytest.mark.parametrize("rows", [ROWS, ODD], ids=["regular", "mixed"])
@pytest.mark.parametrize("query", QUERIES)
def test_rounds_keep_the_answer(query, rows, in_arrow, save, tmp_path, monkeypatch, request):
    if in_arrow:
        request.getfixturevalue("arrow_at_any_size")
    variables = {"path": save("a.jsonl", rows), "out": str(tmp_path / "out.jsonl")}
    text = f"A = read(jsonl(path)); {query}"
    expected = Session(optimize=False).run(text, **variables)
    monkeypatch.setattr("jaqldask.runtime.operators.rounds._FAN_OUT", 2)
    session = Session("sync", memory_limit="1MB")
    assert ascii(session.run(text, **variables)) == ascii(expected)
    names = [stage.name for stage in session.stats.stages]
    assert names[3 if "join" in query else 1] == "kept-divide"


def test_rounds_on_every_scheduler(scheduler, save, monkeypatch):
    monkeypatch.setattr("jaqldask.runtime.operators.rounds._FAN_OUT", 2)
    monkeypatch.setattr("jaqldask.runtime.settings._LARGEST_BUFFER", 0)
    session = Session(scheduler, workers=2, memory_limit="1MB")
    query = "read(jsonl(path)) -> group by $.id into reverse($)[0] -> sort by [$.k, $.id]"
    found = session.run(query, path=save("a.jsonl", ROWS))
    assert found == sorted(ROWS, key=lambda row: row["k"])
    assert sum(stage.name == "kept-divide" for stage in session.stats.stages) >= 2
