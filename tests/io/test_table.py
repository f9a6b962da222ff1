"""Tables through the public interface: schemas, groups, order and routing."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jaqldask import JaqlError, Session, dumps

STAFF = [
    {"Name": "Mo", "Age": 51, "Salary": 700, "BonusPct": 0.5},
    {"Name": "Al", "Age": 23, "Salary": 300, "BonusPct": 0.1},
    {"Name": "zoe", "Age": 23, "Salary": 500, "BonusPct": None},
    {"Name": "Bea", "Age": 40, "Salary": 400, "BonusPct": 0.2},
]


@pytest.fixture
def jaql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Session(scheduler="sync")


def round_trip(jaql, rows, **options):
    return jaql.run("read(rows -> write(table('t', options)))", rows=rows, options=options)


def test_the_example_on_every_scheduler(tmp_path, scheduler):
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in STAFF))
    jaql = Session(scheduler=scheduler, split_size=40)
    names = {name: str(tmp_path / name) for name in ("staff", "young", "old")}
    script = """
        read(jsonl(f)) -> write(table(staff, {schema: 'Name, Age, Salary, BonusPct',
            storage: '[Name, Age]; [Salary, BonusPct]', sort: 'Name'}));
        read(jsonl(f)) -> write(table([young, old],
            {partitioner: fn(row, args) if (row.Age < args) 0 else 1, args: 40}));
        [read(table(staff)) -> filter $.Name >= 'M' -> transform $.Age,
         read(table(young)) -> transform $.Name, read(table(old)) -> transform $.Name];
    """
    found = jaql.run(script, f=str(tmp_path / "in.jsonl"), **names)
    assert found == [[51, 23], ["Al", "zoe"], ["Mo", "Bea"]]


def test_untyped_columns_hold_any_value(jaql):
    rows = """[{v: 1}, {v: 1.0}, {v: true}, {v: '1'}, {v: null}, {}, {v: 1.10m}, {w: 0, v: []},
        {v: x'00', w: 1}, {v: date('2020-01-02')}, {v: regex('a+', 'g')}, {v: span(1, 2)},
        {v: [schema {a: long}]}, {v: {'$': ['long', '0x1']}}, {v: -0.0}, {v: 0.0 / 0.0}]"""
    assert dumps(jaql.run(f"read({rows} -> write(table('t')))")) == dumps(jaql.run(rows))


def test_a_stored_function_can_be_called(jaql):
    jaql.run("n = 2; [{f: fn(x) x * n}] -> write(table('t'))")
    assert Session().run("read(table('t')) -> transform ($.f)(21)") == [42]
    with pytest.raises(JaqlError, match="cannot hold"):
        jaql.run("[{f}] -> write(table('u'))", f=lambda x: x)


def test_missing_stays_distinct_from_null(jaql):
    rows = [{"a": None, "r": {"x": None}}, {"b": 1, "r": {}}, {"a": 2, "r": None}]
    assert round_trip(jaql, rows, schema="a: int, b, r", storage="[a]; [r.x]") == rows
    found = jaql.run("read(table('t')) -> transform {$.a?, n: isnull $.r, d: isdefined $.r.x}")
    assert found == jaql.run(
        "rows -> transform {$.a?, n: isnull $.r, d: isdefined $.r.x}", rows=rows
    )


def test_very_many_field_names(jaql):
    for count in (1200, 10_500):
        rows = [{"id": n, f"k{n}": n} for n in range(count)]
        assert round_trip(jaql, rows, storage="[id]", sort="id", overwrite=True) == rows
        assert jaql.run("read(table('t')) -> transform $.k1100 -> sum()") == 1100


@pytest.mark.parametrize("depth", [28, 29, 30, 31, 100])
@pytest.mark.parametrize("wrap", [lambda value: [value], lambda value: {"a": value}])
def test_deep_values(jaql, depth, wrap):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    assert round_trip(jaql, [{"v": value}]) == [{"v": value}]


def test_a_column_list_with_types(jaql):
    schema = "n: int, x: double, r: record(d: date), m: map(float), c: collection(s: string, t)"
    row = {"n": 1, "x": 2, "r": {"d": datetime(2020, 1, 1, tzinfo=UTC)}, "m": {"k": 3}, "c": [{}]}
    assert dumps(round_trip(jaql, [row], schema=schema)) == dumps(
        [row | {"x": 2.0, "m": {"k": 3.0}}]
    )


@pytest.mark.parametrize(
    ("schema", "row", "message"),
    [
        ("'a: int'", "{a: '1'}", "column a must be long, not a string"),
        ("'a: long'", "{a: true}", "column a must be long, not a boolean"),
        ("'a: double'", "{a: 9007199254740993}", "column a must be double"),
        ("'a'", "{a: 1, b: 2}", "the column b, which is not in the table's schema"),
        ("'a: collection(record(b: bool))'", "{a: [{b: 1}]}", r"column a\[\*\]\.b must be boolean"),
        ("schema {a: long}", "{}", "lacks the column a"),
        ("schema {a: long}", "{a: null}", "column a must be long, not null"),
        ("schema [{a: double, *} *]", "{a: 1, b: 2}", "column a must be double"),
        ("null", "[1]", "must be a record"),
    ],
)
def test_a_row_that_does_not_fit(jaql, schema, row, message):
    with pytest.raises(JaqlError, match=message):
        jaql.run(f"[{row}] -> write(table('t', {{schema: {schema}}}))")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schema": "a, a"}, "a is listed twice"),
        ({"schema": "a: strng"}, "did you mean string"),
        ({"schema": 7}, "must be a column list"),
        ({"schema": "Age", "storage": "[age]"}, "did you mean Age"),
        ({"schema": "a: int", "storage": "[a.b]"}, "names a.b, which is not in the schema"),
        ({"schema": "a", "sort": "b"}, "names b, which is not in the schema"),
        ({"storage": "[a]; [b, a]"}, "a is listed twice"),
        ({"storage": "[a] secure by user:me"}, 'found "secure"'),
        ({"storage": "[a"}, "expected ']', but found the end"),
        ({"sort": "a down"}, 'found "down"'),
        ({"sort": lambda a, b: 0}, "or a comparator"),
        ({"overwite": True}, "did you mean overwrite"),
    ],
)
def test_bad_options(jaql, options, message):
    with pytest.raises(JaqlError, match=message):
        round_trip(jaql, [], **options)


def test_other_programs_open_a_group(jaql):
    rows = [row | {"Home": {"City": "Oslo", "Zip": row["Age"]}} for row in STAFF]
    schema = "Name, Age, Salary, BonusPct, Home, Note: string"
    round_trip(jaql, rows, schema=schema, storage="[Name, Home.City]; [Salary, Note]")
    assert pq.read_table("t/group-0").to_pylist()[0] == {"Name": "Mo", "Home.City": "Oslo"}
    assert pq.read_table("t/group-1").schema.types == [pa.int64(), pa.string()]
    query = """select sum(Age), max("Home.Zip") from 't/group-2/*.parquet'"""
    assert duckdb.sql(query).fetchall() == [(137, 51)]


@pytest.mark.parametrize(
    ("sort", "names"),
    [
        ("'Age, Name desc'", ["zoe", "Al", "Bea", "Mo"]),
        ("'Age DESC'", ["Mo", "Bea", "Al", "zoe"]),
        ("'BonusPct asc'", ["zoe", "Al", "Bea", "Mo"]),
        ("cmp(row) [strLen(row.Name) desc, folded(row.Name)]", ["Bea", "zoe", "Al", "Mo"]),
    ],
)
def test_sort_orders(jaql, sort, names):
    jaql.register("folded", str.lower)
    jaql.run(f"rows -> write(table('t', {{sort: {sort}, rowGroupSize: 1}}))", rows=STAFF)
    assert jaql.run("read(table('t')) -> transform $.Name") == names


def test_the_order_holds_across_parts(tmp_path):
    rows = [{"k": n * 37 % 101, "n": n} for n in range(1000)]
    jaql = Session(scheduler="sync", split_size=2000)
    places = {"f": str(tmp_path / "in.jsonl"), "t": str(tmp_path / "t")}
    query = "read(read(rows -> write(jsonl(f))) -> write(table(t, {sort: 'k desc'})))"
    assert jaql.run(query, rows=rows, **places) == sorted(rows, key=lambda row: -row["k"])
    assert len(os.listdir(tmp_path / "t/group-0")) > 1


def test_a_python_partitioner_is_called_once_a_row(jaql):
    seen = []

    def route(row, limits):
        seen.append(row["Name"])
        return sum(row["Age"] >= limit for limit in limits)

    options = {"partitioner": route, "args": [30, 35, 50], "sort": "Name"}
    jaql.run("rows -> write(table(['a', 'b', 'c', 'd'], options))", rows=STAFF, options=options)
    assert sorted(seen) == sorted(row["Name"] for row in STAFF)
    assert jaql.run("['a', 'b', 'c', 'd'] -> transform tableInfo($).rows") == [2, 0, 1, 1]
    assert jaql.run("read(table(['d', 'b', 'a'])) -> transform $.Name") == ["Mo", "Al", "zoe"]
    assert jaql.run("read(table('[a-c]')) -> transform $.Name") == ["Al", "zoe", "Bea"]


@pytest.mark.parametrize("index", ["2", "-1", "null", "true", "'0'"])
def test_an_index_out_of_range_leaves_no_output(jaql, index):
    options = f"{{rowGroupSize: 1, partitioner: fn(row) if (row.Age == 40) {index} else 0}}"
    with pytest.raises(JaqlError, match="out of range"):
        jaql.run(f"rows -> write(table(['a', 'b'], {options}))", rows=STAFF)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        ("table(['a', 'b'])", "needs the option partitioner"),
        ("table(['a', './a'], {partitioner: fn(row) 0})", "overlap"),
        ("table(['a/b', 'a'], {partitioner: fn(row) 0})", "overlap"),
        ("table('-')", "needs a folder"),
    ],
)
def test_bad_outputs(jaql, descriptor, message):
    with pytest.raises(JaqlError, match=message):
        jaql.run(f"[] -> write({descriptor})")


def test_table_info(jaql):
    options = {"schema": "Name, Age: int, Salary, BonusPct", "storage": "[Age]", "sort": "Age desc"}
    round_trip(jaql, STAFF, **options)
    groups = {"group-0": ["Age"], "group-1": ["Name", "Salary", "BonusPct"]}
    assert jaql.run("tableInfo('t')") == options | {"comparator": None, "groups": groups, "rows": 4}
    jaql.run("[] -> write(table('u', {schema: schema {a: long}, sort: cmp(r) [r.a]}))")
    assert jaql.run("tableInfo(table('u')).schema == schema {a: long}") is True
    assert jaql.run("tableInfo('u').comparator").startswith("cmp")
    with pytest.raises(JaqlError, match="there is no table at"):
        jaql.run("tableInfo('v')")


def test_table_info_does_not_import_arrow(jaql):
    round_trip(jaql, STAFF)
    code = (
        "import jaqldask, sys; jaqldask.run(\"tableInfo('t')\"); sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
