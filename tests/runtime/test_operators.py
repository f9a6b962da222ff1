"""Each operator on files, against plain Python."""

import json
from collections import Counter

import pytest

import jaqldask
from jaqldask import JaqlError, Session


def unordered(rows):
    return Counter(json.dumps(row, sort_keys=True) for row in rows)


@pytest.fixture
def ask(scheduler, save, orders, users):
    files = {"orders": save("orders.jsonl", orders), "users": save("users.jsonl", users)}
    with Session(scheduler=scheduler, split_size=6000) as session:
        session.run("o = read(jsonl(orders)); u = read(jsonl(users));", **files)
        yield session.run


def test_steps_keep_order(ask, orders):
    query = "o -> filter $.total > 20 -> expand each x (x.items -> transform [x.id, $.sku])"
    assert ask(query) == [
        [o["id"], i["sku"]] for o in orders if o["total"] > 20 for i in o["items"]
    ]


def test_group_with_aggregates(ask, orders):
    found = ask("o -> group by c = $.shop.city into [c, count($), sum($[*].total), max($[*].id)]")
    cities = {o["shop"]["city"] for o in orders}
    groups = {city: [o for o in orders if o["shop"]["city"] == city] for city in cities}
    assert sorted(found) == sorted(
        [c, len(g), sum(o["total"] for o in g), max(o["id"] for o in g)] for c, g in groups.items()
    )


def test_a_group_keeps_its_rows_in_order(ask, orders):
    found = dict(ask("o -> group by k = $.user into [k, $[*].id]"))
    keys = {o["user"] for o in orders}
    assert found == {key: [o["id"] for o in orders if o["user"] == key] for key in keys}


def test_cogroup(ask, orders, users):
    found = ask("group o by k = $.user as a, u by k = $.id as b into [k, count(a), count(b)]")
    left, right = Counter(o["user"] for o in orders), Counter(u["id"] for u in users)
    assert unordered(found) == unordered([key, left[key], right[key]] for key in left | right)


@pytest.mark.parametrize("left", ["", "preserve"])
@pytest.mark.parametrize("right", ["", "preserve"])
def test_join(ask, orders, users, left, right):
    found = ask(f"join {left} o, {right} u where o.user == u.id into [o.id, u.name]")
    pairs = [(o, u) for o in orders for u in users if o["user"] == u["id"] and u["id"] is not None]
    expected = [[o["id"], u["name"]] for o, u in pairs]
    if left:
        expected += [[o["id"], None] for o in orders if not any(o is met for met, _ in pairs)]
    if right:
        expected += [[None, u["name"]] for u in users if not any(u is met for _, met in pairs)]
    assert unordered(found) == unordered(expected)


def test_sort_and_top_are_stable(ask, orders, tmp_path):
    ranked = [o["id"] for o in sorted(orders, key=lambda o: (-o["total"], o["shop"]["city"]))]
    by = "by [$.total desc, $.shop.city]"
    assert ask(f"o -> sort {by} -> transform $.id") == ranked
    assert ask(f"o -> top 30 {by} -> transform $.id") == ranked[:30]
    ask(f"o -> sort {by} -> transform $.id -> write(jsonl(out))", out=str(tmp_path / "o.jsonl"))
    assert list(map(int, (tmp_path / "o.jsonl").read_text().split())) == ranked


def test_sort_spreads_equal_keys(ask, orders):
    assert ask("o -> sort by [$.missing] -> transform $.id") == list(range(len(orders)))


def test_positions(ask, orders):
    ids = list(range(len(orders)))
    assert ask("(o -> transform $.id)[150:170]") == ids[150:171]
    assert ask("(o -> transform $.id)[390:*]") == ids[390:]
    assert ask("o -> transform $.id -> reverse()") == ids[::-1]
    assert ask("o -> transform $.id -> enumerate()") == [[n, n] for n in ids]
    assert ask("o -> transform $.id -> batch(150) -> transform count($)") == [150, 150, 100]


def test_a_subquery_in_a_step(ask, orders):
    most = max(o["total"] for o in orders)
    found = ask("o -> filter $.total == max(o[*].total) -> transform $.id")
    assert found == [o["id"] for o in orders if o["total"] == most]


def test_a_seeded_sequence_ignores_the_splits(ask, orders):
    assert ask("o -> transform randomLong(7)") == jaqldask.run(
        "range(400) -> transform randomLong(7)"
    )


def test_errors_are_counted_over_all_partitions(ask):
    query = "o -> transform catch(if ($.id in [5, 200, 399]) 1 / 0 else 1, {errThresh: n}) -> sum()"
    assert ask(query, n=3) == 397
    with pytest.raises(JaqlError, match="division by zero"):
        ask(query, n=2)


def test_the_first_bad_record_is_the_one_reported(ask):
    with pytest.raises(JaqlError, match=r"orders.jsonl, line 131\b"):
        ask("o -> transform if ($.id >= 130) $.id * 'x'")


def test_a_limit_hides_only_what_it_does_not_need(ask):
    query = "o -> transform 100 / (100 - $.id) -> top n -> count()"
    assert ask(query, n=100) == 100
    with pytest.raises(JaqlError, match="division by zero"):
        ask(query, n=101)


@pytest.mark.parametrize("split_size", [1, 7, 300, 1 << 20])
def test_keys_that_python_confuses(save, split_size):
    keys = [1, True, 1.0, "1", None, [1], [True], {"a": 1, "b": 2}, {"b": 2, "a": 1.0}, 0, False]
    session = Session(scheduler="sync", split_size=split_size)
    session.run("rows = read(jsonl(path))", path=save("keys.jsonl", keys))
    expected = [[1, 2], [{"a": 1, "b": 2}, 2]]
    expected += [[key, 1] for key in [True, "1", None, [1], [True], 0, False]]
    for size in ("count($)", "count(reverse($))"):
        found = session.run(f"rows -> group by k = $ into [k, {size}]")
        assert unordered(found) == unordered(expected)


def test_a_variable_used_twice_is_read_once(save, orders):
    session = Session()
    query = "(x = read(jsonl(path)), [count(x), x -> top 1 by [$.total], x -> filter $.id == 3])"
    assert session.run(query, path=save("orders.jsonl", orders))[2] == [orders[3]]
    assert session.stats.rows == len(orders)


def test_a_limit_reads_only_the_first_splits(save, orders):
    session = Session(split_size=2000)
    assert session.run("read(jsonl(p)) -> top 3", p=save("orders.jsonl", orders)) == orders[:3]
    assert session.stats.rows < len(orders) / 10
