"""Joins of three inputs, against nested loops."""

import random
from itertools import product

import pytest

from jaqldask import Session

CONDITIONS = {
    "join": "join {}a, {}b, {}c where a.k == b.k and b.j == c.j into [a.id, b.id, c.id]",
    "equijoin": "equijoin {}a on a.k, {}b on b.k, {}c on c.k into [a.id, b.id, c.id]",
}


def same(left, right):
    return left is not None and left == right


def matches(form, a, b, c):
    key = "j" if form == "join" else "k"
    return same(a["k"], b["k"]) and same(b[key], c[key])


@pytest.mark.parametrize("form", CONDITIONS)
@pytest.mark.parametrize("preserved", list(product([False, True], repeat=3)), ids=str)
def test_all_matches_and_every_preserved_element_appear(form, preserved):
    chance, jaql = random.Random(0), Session("sync")
    query = CONDITIONS[form].format(*["preserve " * each for each in preserved])
    for _ in range(8):
        keys = [0, 1, 2, None]
        inputs = [
            [{"id": n, "k": chance.choice(keys), "j": chance.choice(keys)} for n in range(size)]
            for size in chance.choices([0, 2, 4, 5], k=3)
        ]
        rows = jaql.run(query, **dict(zip("abc", inputs, strict=True)))
        full = [[x["id"] for x in triple] for triple in product(*inputs) if matches(form, *triple)]
        assert sorted(row for row in rows if None not in row) == full
        assert len(set(map(tuple, rows))) == len(rows)
        kept = [at for at in range(3) if preserved[at]]
        for at in kept:
            assert {row[at] for row in rows} >= {element["id"] for element in inputs[at]}
        assert all(any(row[at] is not None for at in kept) for row in rows if None in row)
