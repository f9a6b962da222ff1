"""Parquet through the public interface."""

import json
import os
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jaqldask import JaqlError, Session, dumps


@pytest.fixture(params=[64, None])
def jaql(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Session(scheduler="sync", split_size=request.param)


def save(rows, path="in.jsonl"):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_a_late_field_is_kept_on_every_scheduler(tmp_path, scheduler, name):
    save([{"id": 1}] * 50 + [{"id": 2.5, "coupon": {"pct": 5}}], tmp_path / "in.jsonl")
    query = "read(read(jsonl(f)) -> write(parquet(out)))"
    places = {"f": str(tmp_path / "in.jsonl"), "out": str(tmp_path / name)}
    found = Session(scheduler=scheduler, split_size=100).run(query, **places)
    expected = [{"id": 1.0, "coupon": None}] * 50 + [{"id": 2.5, "coupon": {"pct": 5}}]
    assert dumps(found) == dumps(expected)
    assert pq.read_table(places["out"]).to_pylist() == expected


def test_a_late_conflict_names_the_field_and_writes_nothing(jaql):
    save([{"v": 4}] * 50 + [{"v": "4"}])
    with pytest.raises(JaqlError, match="the field v holds long and string"):
        jaql.run("read(jsonl('in.jsonl')) -> write(parquet('out'))")
    assert os.listdir() == ["in.jsonl"]


def test_totals_pass_the_width_of_a_column(jaql):
    n = 6 * 10**18
    pq.write_table(pa.table({"k": ["a", "a"], "n": [n, n]}), "f.parquet")
    assert jaql.run("read(parquet('f.parquet')) -> transform $.n -> sum()") == 2 * n
    assert jaql.run("read(parquet('f.parquet')) -> transform $.n * 4") == [4 * n] * 2
    assert jaql.run("read(parquet('f.parquet')) -> group by k = $.k into sum($[*].n)") == [2 * n]


def test_long_identifiers(jaql):
    ids = [2**53, 2**53 + 1, 2**65 + 1]
    jaql.run("ids -> transform {id: $} -> write(parquet('f.parquet'))", ids=ids)
    query = "read(parquet('f.parquet')) -> group by k = $.id into k -> sort by [$]"
    assert dumps(jaql.run(query)) == dumps(ids)
    assert jaql.run("read(parquet('f.parquet')) -> filter $.id == n", n=ids[2]) == [{"id": ids[2]}]


def test_partition_folders(jaql):
    rows = [{"n": n, "year": 2000 + n % 2} for n in range(4)]
    jaql.run("rows -> write(parquet('out', {partitionBy: 'year'}))", rows=rows)
    assert jaql.run("read(parquet('out')) -> sort by [$.n]") == rows
    for name in os.listdir("out/year=2000"):
        os.truncate(f"out/year=2000/{name}", 3)
    assert jaql.run("read(parquet('out')) -> filter $.year == 2001 -> transform $.n") == [1, 3]


def test_files_with_different_columns(jaql):
    pq.write_table(pa.table({"a": [1]}), "1.parquet")
    pq.write_table(pa.table({"b": [2], "a": ["x"]}), "2.parquet")
    pq.write_table(pa.table({"b": [3]}), "3.parquet")
    assert jaql.run("read(parquet('*.parquet')) -> transform $.a") == [1, "x", None]


def test_appending_to_one_file_unifies_types(jaql):
    query = "read(rows -> write(parquet('f.parquet', {append: true})))"
    for rows in ([], [{"n": 1}], [{"n": 2}], [{"n": 2**70}], []):
        jaql.run(query, rows=rows)
    found = jaql.run(query, rows=[{"n": Decimal("0.5"), "s": "x"}])
    assert found == [*({"n": n, "s": None} for n in (1, 2, 2**70)), {"n": Decimal("0.5"), "s": "x"}]
    with pytest.raises(JaqlError, match="the field s holds long and string"):
        jaql.run(query, rows=[{"s": 1}])


def test_appending_never_coarsens_another_writers_file(jaql):
    pq.write_table(pa.table({"at": [datetime(2020, 1, 1, microsecond=1)]}), "f.parquet")
    with pytest.raises(JaqlError, match="without changing the types"):
        jaql.run("[{at: date('2021-01-01')}] -> write(parquet('f.parquet', {append: true}))")


def test_an_error_names_the_record(jaql):
    pq.write_table(pa.table({"a": [None, None, None, "x"]}), "f.parquet", row_group_size=2)
    with pytest.raises(JaqlError, match=r"f\.parquet, record 4"):
        jaql.run("read(parquet('f.parquet')) -> transform $.a * 2")


@pytest.mark.parametrize("store", ["s3_url", "hdfs_url", "webhdfs_url"])
@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_remote_stores(request, jaql, store, name):
    save(rows := [{"n": n, "s": str(n)} for n in range(20)])
    out = f"{request.getfixturevalue(store)}/{name}"
    jaql.run("read(jsonl('in.jsonl')) -> write(parquet(out, {rowGroupSize: 3}))", out=out)
    assert jaql.run("read(parquet(out)) -> filter $.n > 4", out=out) == rows[5:]
