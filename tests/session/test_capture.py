import logging
import os
from collections import Counter

import pytest

from jaqldask import JaqlError, Session

NUMBERS = list(range(40))


@pytest.fixture
def start(tmp_path):
    """Makes a session whose variable `numbers` is a file of several partitions."""
    (tmp_path / "n.jsonl").write_text("".join(f"{n}\n" for n in NUMBERS))
    sessions = []

    def start(scheduler="sync", **settings):
        sessions.append(Session(scheduler, split_size=25, workers=2, **settings))
        sessions[-1].run("numbers = read(jsonl(p))", p=tmp_path / "n.jsonl")
        return sessions[-1]

    yield start
    for session in sessions:
        session.close()


def test_emit_records_checks_each_row(start):
    jaql = start()
    assert jaql.run("emitRecords(rows, schema {a: long})", rows=iter([{"a": 1}])) == [{"a": 1}]
    with pytest.raises(JaqlError, match="must match"):
        jaql.run("emitRecords(rows, schema {a: long})", rows=[{"a": 1}, {"a": "x"}])
    with pytest.raises(JaqlError, match="be a record"):
        jaql.run("emitRecords(numbers)")


def test_one_run_gives_several_results(start, scheduler):
    jaql = start(scheduler)
    query = "numbers -> collectRecords('all') -> filter $ > 36 -> collectRecords('big') -> sum()"
    for _ in range(2):
        assert jaql.run(query) == 114
        assert jaql.captured == {"all": NUMBERS, "big": [37, 38, 39]}


def test_a_copy_is_whole_whatever_follows(start):
    jaql = start()
    rows = "numbers -> transform {a: $, b: 1} -> collectRecords('all')"
    assert jaql.run(f"{rows} -> transform $.a -> top 1") == [0]
    assert jaql.captured["all"] == [{"a": n, "b": 1} for n in NUMBERS]


@pytest.mark.parametrize("limit", [10, 100])
def test_a_copy_past_its_limit_is_refused(start, limit):
    jaql = start()
    with pytest.raises(JaqlError, match=f"more than {limit} bytes for 'all'"):
        jaql.run("numbers -> collectRecords('all', maxBytes = n) -> count()", n=limit)
    assert not jaql.captured


def test_a_lazy_bag_cannot_collect(start):
    with pytest.raises(JaqlError, match="lazy collection cannot"):
        start().bag("numbers -> collectRecords('all')")


def test_a_paused_statement_keeps_its_own_copy(start):
    jaql = start()
    paused = jaql.iterate("numbers -> collectRecords('slow')")
    assert next(paused) == 0
    jaql.run("[1] -> collectRecords('quick')")
    assert list(paused) == NUMBERS[1:]
    assert jaql.captured == {"quick": [1], "slow": NUMBERS}


def test_log_rows_numbers_rows_across_partitions(start, scheduler, caplog):
    caplog.set_level(logging.INFO, "jaqldask")
    assert start(scheduler).run("numbers -> logRows({logFrequency: 15}) -> count()") == 40
    logged = [record.message for record in caplog.records if record.name == "jaqldask"]
    assert logged == ["input type is long", "row 15 is 14", "row 30 is 29", "counted 40 rows"]


def test_each_log_rows_counts_for_itself(start, caplog):
    caplog.set_level(logging.INFO, "jaqldask")
    start().run("numbers -> logRows() -> filter $ < 3 -> logRows() -> count()")
    assert caplog.messages[-2:] == ["counted 40 rows", "counted 3 rows"]


def test_the_log_format_is_only_text(start, caplog):
    caplog.set_level(logging.INFO, "jaqldask")
    start().run("['{0}'] -> logRows({logFrequency: 1, format: '%s {0.real} {1} #{0}'})")
    assert caplog.messages[1] == '%s {0.real} "{0}" #1'


def test_fragments_merge_in_order_and_score_the_next_query(start, scheduler):
    class Seen:
        def __init__(self, rows):
            self.rows = rows

    jaql = start(scheduler)
    jaql.register("train", Seen)
    jaql.register("join2", lambda a, b: Seen(a.rows + b.rows))
    jaql.register("score", lambda n, model: n + len(model.rows))
    assert jaql.run("numbers -> putModel('m', train, join2)") == "m"
    assert jaql.get_model("m").rows == NUMBERS
    assert jaql.run("numbers -> transform score($, getModel('m'))") == [n + 40 for n in NUMBERS]


def test_model_errors(start):
    jaql = start()
    with pytest.raises(JaqlError, match="merge"):
        jaql.run("numbers -> putModel('m', sum)")
    with pytest.raises(JaqlError, match="no rows"):
        jaql.run("numbers -> filter false -> putModel('m', sum, fn(a, b) a + b)")
    with pytest.raises(JaqlError, match="no model"):
        jaql.run("getModel('m')")
    with pytest.raises(JaqlError, match="no model"):
        jaql.get_model("m")


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_model_crosses_to_each_worker_once(start, tmp_path, request, where):
    def arrive(log):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return abs

    class Traveller:
        def __reduce__(self):
            return arrive, (str(tmp_path / "arrivals"),)

    jaql = start(request.getfixturevalue(where) if where == "cluster" else where)
    jaql.put_model("m", Traveller())
    for _ in range(3):
        assert jaql.run("numbers -> transform getModel('m')(-$)") == NUMBERS
    assert set(Counter((tmp_path / "arrivals").read_text().split()).values()) == {1}


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(
    ("query", "result", "is_batched"),
    [
        ("transform {n: $, twice: times($, 2) + 0}.twice", [n * 2 for n in NUMBERS], True),
        ("filter times($, $) < 5", [0, 1, 2], True),
        ("filter times(times($, 2), 2) < 5", [0, 1], True),
        ("transform times($, 1, plus = 5)", [n + 5 for n in NUMBERS], True),
        ("transform times($, 1, plus = $)", [n * 2 for n in NUMBERS], False),
        ("transform (m = $ + 1, times(m, 1))", [n + 1 for n in NUMBERS], False),
        ("transform if ($ > 0) times(1 / $, 1) else 0", [0, 1, *[0] * 38], False),
    ],
)
def test_batch_functions(start, query, result, is_batched, optimize):
    sizes = []

    def times(left, right, plus=0):
        sizes.append(len(left))
        return [a * b + plus for a, b in zip(left, right, strict=True)]

    jaql = start(optimize=optimize)
    jaql.register("times", times, batch=True)
    assert jaql.run(f"numbers -> {query}") == result
    assert (max(sizes) > 1) == is_batched
    assert jaql.run(jaql.explain(f"numbers -> {query}")) == result


def test_a_batch_function_may_use_numpy_and_a_model(start, scheduler):
    import numpy

    jaql = start(scheduler)
    jaql.put_model("line", numpy.poly1d([2, 1]))
    jaql.register("predict", lambda xs, model: model(numpy.array(xs)), batch=True)
    query = "numbers -> transform predict($, model = getModel('line'))"
    assert jaql.run(query) == [2 * n + 1 for n in NUMBERS]


def test_a_batch_function_must_give_a_result_for_each_input(start):
    jaql = start()
    jaql.register("short", lambda xs: xs[1:], batch=True)
    with pytest.raises(JaqlError, match="one result for each"):
        jaql.run("numbers -> transform short($)")
