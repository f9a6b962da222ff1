"""With no scheduler named, a stage begins in this process and moves to the pool if it is slow."""

import os

import pytest

from jaqldask import JaqlError, Session

NUMBERS = list(range(100, 400))


@pytest.fixture
def session(monkeypatch):
    local = "jaqldask.runtime.engines.local"
    monkeypatch.setattr(f"{local}._LARGE", 0)
    monkeypatch.setattr(f"{local}._SECONDS_FOR_A_COLD_POOL", -1)
    monkeypatch.setattr(f"{local}.pool.is_warm", lambda: False)
    return Session(split_size=200, workers=2)


def places(session, path):
    query = "read(jsonl(path)) -> transform [$, place($)]"
    rows = session.run(query, path=path, place=lambda _: os.getpid())
    assert [number for number, _ in rows] == NUMBERS
    assert session.stats.rows == len(NUMBERS)
    return [pid == os.getpid() for _, pid in rows]


def test_the_pool_takes_the_tasks_that_are_left(session, save):
    here = places(session, save("a.jsonl", NUMBERS))
    assert here[0]
    assert not here[-1]


@pytest.mark.parametrize("line", [2, 70, 290])
def test_the_first_error_counts_on_either_side_of_the_move(line, session, save):
    rows = ["x" if at in (line, 300) else number for at, number in enumerate(NUMBERS, 1)]
    with pytest.raises(JaqlError, match=f"line {line}\\b"):
        session.run("read(jsonl(path)) -> transform $ * 2", path=save("a.jsonl", rows))


def test_parts_from_both_sides_make_one_output(session, save, tmp_path):
    query = "read(jsonl(path)) -> sort by [$ desc] -> write(jsonl(out)) -> read()"
    found = session.run(query, path=save("a.jsonl", NUMBERS), out=str(tmp_path / "out"))
    assert found == NUMBERS[::-1]
