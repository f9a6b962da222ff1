import gc
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import dask
import dask.bag
import pyarrow as pa
import pytest

import jaqldask
from jaqldask import JaqlError, Session

ROWS = [{"id": n, "tag": f"t{n % 3}"} for n in range(60)]


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return file


def test_a_small_query_imports_no_large_library(path):
    script = f"""
import sys, jaqldask
assert jaqldask.run("read(jsonl(p)) -> count()", p={str(path)!r}) == 60
print(*{{"dask", "distributed", "rich", "pyarrow", "numpy", "prompt_toolkit"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "\n")


def test_iterate_keeps_the_order(path, scheduler):
    with Session(scheduler, split_size=200) as jaql:
        assert list(jaql.iterate("read(jsonl(p))", p=path)) == ROWS
        assert jaql.stats.rows == len(ROWS)


def test_iterate_computes_only_what_is_asked_for(path):
    with path.open("a") as file:
        file.write("malformed\n")
    with Session("sync", split_size=50) as jaql:
        rows = jaql.iterate("read(jsonl(p))", p=path)
        assert list(islice(rows, 2)) == ROWS[:2]
        assert jaql.run("1 + 1") == 2
        with pytest.raises(JaqlError, match="line 61"):
            list(rows)


def test_iterate_needs_an_array():
    with Session() as jaql:
        assert list(jaql.iterate("[1, 2]")) == [1, 2]
        with pytest.raises(JaqlError, match="array"):
            list(jaql.iterate("5"))
        with pytest.raises(JaqlError, match="must end with an expression"):
            jaql.iterate("x = [1]")


def test_bag_reads_no_record_before_compute(tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text("1\n2\n")
    query = "read(jsonl(p)) -> sort by [$ desc]"
    assert jaqldask.bag(query, p=file).map(str).compute(scheduler="sync") == ["2", "1"]
    file.write_text("malformed\n")
    rows = jaqldask.bag(query, p=file)
    with pytest.raises(JaqlError, match="line 1"):
        rows.compute(scheduler="sync")


def test_a_bag_keeps_its_temporary_files_while_it_lives(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    total = jaqldask.bag("t := range(5) -> write(HadoopTemp()); read(t)").sum()
    gc.collect()
    assert total.compute(scheduler="sync") == 10
    del total
    gc.collect()
    assert list(tmp_path.iterdir()) == []


def test_bag_shares_work_with_the_users_graph():
    seen = []
    source = dask.bag.from_sequence(range(6), npartitions=3).map(lambda n: seen.append(n) or n)
    doubled = jaqldask.bag("rows -> transform $ * 2", rows=source)
    assert not seen
    assert dask.compute(doubled.sum(), source.sum(), scheduler="sync") == (30, 15)
    assert sorted(seen) == list(range(6))


LATE_DOUBLE = "read(jsonl(p)) -> transform {$.id, n: if ($.id == 59) 0.5 else if ($.id > 0) 1}"


def test_arrow_types_hold_every_row(path):
    with Session("sync", split_size=200) as jaql:
        table = jaql.arrow(LATE_DOUBLE, p=path)
        assert table.schema == pa.schema({"id": pa.int64(), "n": pa.float64()})
        assert table["n"].to_pylist() == [None, *[1] * 58, 0.5]
        assert jaql.arrow("[]").num_rows == 0
        with pytest.raises(JaqlError, match="must be a record"):
            jaql.arrow("[1]")


def test_dataframe_types_hold_every_row(path, scheduler):
    with Session(scheduler, split_size=400) as jaql:
        frame = jaql.dataframe(LATE_DOUBLE, p=path)
    nearby = "sync" if isinstance(scheduler, str) else scheduler
    assert frame.n.sum().compute(scheduler=nearby) == 58.5
    assert frame.id.compute(scheduler=nearby).tolist() == list(range(60))


def test_sessions_in_several_threads_keep_apart(path):
    def work(n):
        with Session("threads", split_size=300) as jaql:
            jaql.run("mine := n", n=n)
            query = "read(jsonl(p)) -> filter $.id < mine -> collectRecords('kept') -> count()"
            return [(jaql.run(query, p=path), len(jaql.captured["kept"])) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[(n, n)] * 5 for n in range(8)]


def test_a_thousand_queries_do_not_grow_memory(path):
    def objects_after(numbers):
        for n in numbers:
            source = "[{id: x}]" if n % 10 else "read(jsonl(p))"
            jaql.run(f"x := {source} -> filter $.id < {n} -> count()", p=path)
        gc.collect()
        return sys.getallocatedblocks()

    with Session("sync") as jaql:
        warm = objects_after(range(500))
        assert objects_after(range(500, 1000)) - warm < 2500


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("run", [b"1"], "a script must be a str, not bytes"),
        ("explain", [None], "a script must be a str"),
        ("iterate", [5], "a script must be a str"),
        ("register", [len, "size"], "a function's name must be a str"),
        ("register", ["my-size", len], "could not call"),
        ("register", ["not", len], "could not call"),
        ("put_model", [{}, "weights"], "a model's name must be a str"),
        ("register_format", ["events", dict], "FileFormat or Connector"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(method, arguments, message):
    with Session() as jaql, pytest.raises((TypeError, ValueError), match=message):
        getattr(jaql, method)(*arguments)


def test_register_format(tmp_path):
    from jaqldask.io.formats.jsonl import JsonLines

    (tmp_path / "a").write_text("[1]\n")
    with Session("sync") as jaql:
        jaql.register_format("events", JsonLines)
        assert jaql.run("read({type: 'events', location: p})", p=tmp_path / "a") == [[1]]
