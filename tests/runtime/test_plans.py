"""What a plan says, and how large its graph is."""

import pytest

from jaqldask import Session

QUERIES = {
    "o -> filter $.total > 20 -> transform $.id": "mapReduce",
    "o -> group by c = $.shop.city into {c, n: count($)} -> sort by [$.c]": "mrAggregate",
    "o -> group by c = $.user into $[*].id -> sort by [$]": "reduce",
    "join preserve o, u where o.user == u.id into [o.id, u.name] -> sort by [$]": "reduce",
}


@pytest.fixture
def session(save, orders, users):
    session = Session(scheduler="sync", split_size=3000)
    a, b = save("orders.jsonl", orders), save("users.jsonl", users)
    session.run(f"o = read(jsonl({a!r})); u = read(jsonl({b!r}));")
    return session


@pytest.mark.parametrize(("query", "word"), QUERIES.items())
def test_a_plan_is_a_query_of_jobs(session, query, word):
    plan = session.explain(query)
    assert word in plan
    assert Session().run(plan) == session.run(query) != []


@pytest.mark.parametrize("query", QUERIES)
def test_a_bag_gives_the_same_rows(session, query):
    assert session.bag(query).compute(scheduler="sync") == session.run(query)


def test_the_graph_of_an_exchange_is_far_from_quadratic(save):
    path = save("numbers.jsonl", [100_000 + n for n in range(2000)])
    session = Session(split_size=7, workers=64)
    groups = session.bag("read(jsonl(path)) -> group by k = $ into reverse($)", path=path)
    assert groups.npartitions == 256
    assert len(groups.dask) < 2000 * 256 / 6


def test_many_partial_tables_are_merged_with_foldby(save):
    path = save("numbers.jsonl", range(100, 200))
    total = Session(split_size=4).bag("[read(jsonl(path)) -> avg()]", path=path)
    assert any("foldby" in str(key) for key in total.dask)
    assert total.compute(scheduler="sync") == [149.5]


@pytest.mark.parametrize(
    "query",
    [
        "t -> sort by [$.user] -> transform $.user",
        "t -> group by k = $.user into [k, count($)] -> sort by [$]",
        "t -> group by k = $.user into [k, $[*].id] -> sort by [$]",
        "join preserve a in t, preserve b in t where a.user == b.user into [a.id, b.id]"
        " -> sort by [$]",
    ],
)
def test_a_sorted_table_needs_no_sort_or_exchange(session, tmp_path, query):
    session.run("t := o -> write(table(path, {sort: 'user'}))", path=str(tmp_path / "sorted"))
    expected = session.run(f"(t = read(t) -> transform {{$.*}}, {query})")
    assert (
        session.run(
            f"(d = t, {query.replace('t ->', 'read(d) ->', 1).replace(' in t', ' in read(d)')})"
        )
        == expected
    )
    reading = [stage.name for stage in session.stats.stages if stage.name.startswith("read")]
    assert reading
    assert not any("exchange" in name or "sort" in name for name in reading)


def test_a_plan_still_runs_where_a_variable_hides_a_built_in():
    session = Session()
    plan = session.explain("system::count(range(count))", count=3)
    assert session.run(plan, count=3) == 3
