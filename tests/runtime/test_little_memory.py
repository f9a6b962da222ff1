"""Operators whose input is many times their buffers."""

import pytest

from jaqldask import Session

COUNT = 6000
ROWS = [
    {"id": n, "key": 0 if n % 3 else n, "pad": f"{n * 7919 % COUNT:0200}"} for n in range(COUNT)
]


@pytest.fixture
def ask(save):
    session = Session(scheduler="sync", memory_limit="1MB")
    session.run("a = read(jsonl(path)); b = read(jsonl(path))", path=save("a.jsonl", ROWS))
    return session.run


def test_sort(ask):
    assert ask("a -> sort by [$.pad]") == sorted(ROWS, key=lambda row: row["pad"])


def test_a_group_for_each_row(ask):
    found = ask("a -> group by k = $.pad into [k, sum($[*].id)]")
    assert sorted(found) == sorted([row["pad"], row["id"]] for row in ROWS)


def test_groups_of_rows_that_grew_after_reading(save):
    query = """read(jsonl(path)) -> expand each n (range(3000) -> transform {k: $, n, pad})
               -> group by k = $.k into [k, reverse($)[0].n]"""
    session = Session(scheduler="sync", memory_limit="1MB")
    found = session.run(
        query.replace("pad}", "pad: strcat($, pad)}"), path=save("n.jsonl", range(9)), pad="x" * 99
    )
    assert sorted(found) == [[k, 8] for k in range(3000)]


@pytest.mark.parametrize("preserve", ["", "preserve"])
def test_a_join_on_a_skewed_key(ask, preserve):
    found = ask(f"join a, {preserve} b where a.key == b.id into [a.pad, b.pad]")
    expected = [[row["pad"], ROWS[row["key"]]["pad"]] for row in ROWS]
    if preserve:
        expected += [[None, row["pad"]] for row in ROWS if row["id"] % 3]
    assert sorted(found, key=str) == sorted(expected, key=str)
