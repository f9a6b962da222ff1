"""The descriptor `sql`, on SQLite and on a real PostgreSQL."""

import math
import os
import socket
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import pytest
import sqlalchemy as sa

from jaqldask import JaqlError, Session, dumps
from jaqldask.io.base import Request, Tally
from jaqldask.io.descriptor import open_source
from jaqldask.values.use import Condition

DAY = datetime(2020, 1, 2, 3, 4, 5, 678000, tzinfo=UTC)


class Database:
    def __init__(self, url):
        self.url = url
        driver_url = url.replace("postgresql://", "postgresql+psycopg://")
        self.engine = sa.create_engine(
            driver_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT"
        )
        self.is_sqlite = url.startswith("sqlite")

    def execute(self, *statements):
        with self.engine.connect() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def run(self, text, split_size=None, scheduler="sync", **variables):
        table = {"type": "sql", "location": self.url, "options": {"table": "t"}}
        session = Session(scheduler=scheduler, split_size=split_size)
        return session.run(text, db=self.url, t=table, **variables)


@pytest.fixture
def sqlite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/a.db")


@pytest.fixture
def postgresql():
    if "POSTGRES_URL" not in os.environ:
        pytest.skip("no PostgreSQL server: start one with .ci/postgres.sh")
    server, name = Database(os.environ["POSTGRES_URL"]), f"test_{uuid.uuid4().hex}"
    server.execute(f"CREATE DATABASE {name}", f"ALTER DATABASE {name} SET timezone = 'Asia/Tokyo'")
    yield Database(f"{server.url.rpartition('/')[0]}/{name}")
    server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def selects():
    """The SQL and the parameters of each statement that reads rows from the table t."""
    seen = []

    def note(connection, cursor, statement, parameters, context, many):
        if statement.startswith("SELECT t."):
            seen.append((" ".join(statement.split()), parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield seen
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


def test_every_type_reads_back(db):
    row = {"b": True, "i": -(2**63), "f": 0.1, "m": Decimal("1.25"), "s": "é\t\n\\N'", "x": b"\0\\"}
    row |= {"d": DAY, "j": {"z": [1, None], "a": "x"}, "mixed": "1", "nothing": None}
    rows = [row, dict.fromkeys(row) | {"mixed": 1, "f": math.inf}]
    assert dumps(db.run("rows -> write(t) -> read()", rows=rows)) == dumps(rows)


def test_the_columns_are_the_union_of_all_fields(db):
    rows = [{"a": n} for n in range(3000)] + [{"a": 0.5, "late": "x"}]
    found = db.run("rows -> write(t) -> read()", rows=rows)
    assert found == [{"late": None} | row for row in rows]


@pytest.mark.parametrize(
    "name", ['a"; DROP TABLE t; --', "100% :x ?", "%(a)s", "Mixed.Case", "order"]
)
def test_names_and_values_stay_text(db, name):
    rows = [{name: name}, {name: "other"}]
    query = "rows -> write(sql(db, {table: n})) -> read() -> filter $.(n) == n"
    assert db.run(query, rows=rows, n=name) == rows[:1]


def test_ranges_give_every_row_once_and_in_order(db, scheduler):
    db.execute("CREATE TABLE t (id BIGINT PRIMARY KEY, part INTEGER)")
    ids = [-(2**63), *range(-50, 50), 2**63 - 1]
    rows = [{"id": n, "part": n % 7 or None} for n in ids]
    db.run("rows -> write(sql(db, {table: 't', append: true}))", rows=rows[::-1])
    run = partial(db.run, split_size=700, scheduler=scheduler)
    assert run("read(t)") == rows
    by_part = sorted(rows, key=lambda row: row["part"] or 0)
    assert run("read(sql(db, {table: 't', splitBy: 'part'}))") == by_part
    source = open_source(db.run("t"))
    assert len(source.splits(700, Request())) > 4


def test_columns_and_filters_reach_the_database_as_parameters(db, selects):
    rows = [{"id": n, "city": f"c'{n % 3}", "unused": "x"} for n in range(20)]
    db.run("rows -> write(t)", rows=rows)
    query = 'read(t) -> filter $.id >= 14 and $.city == "c\'2" -> transform $.id'
    assert db.run(query) == [14, 17]
    [(statement, parameters)] = selects
    assert "unused" not in statement and "14" not in statement and "c'" not in statement
    assert {14, "c'2"} <= set(parameters if db.is_sqlite else parameters.values())
    assert db.run("read(t) -> count()") == 20


def test_pushed_filters_keep_every_row_that_jaql_would(db):
    collation = "NOCASE" if db.is_sqlite else '"en-x-icu"'
    db.execute(
        f"CREATE TABLE t (i INTEGER PRIMARY KEY, s TEXT COLLATE {collation}, r REAL, c CHAR(3), "
        "f DOUBLE PRECISION, m DECIMAL(9, 2), b BOOLEAN, d TIMESTAMP, day DATE)",
        "INSERT INTO t (i) VALUES (0)",
        "INSERT INTO t VALUES (1, 'a', 0.1, 'a', 0.1, 0.1, true, '2020-01-02 03:04:05.678', "
        "'2020-01-02'), (2, 'B', 2, 'B', 'NaN', 2, false, '2020-01-02T01:00:00', '2020-01-03')",
    )
    rows = db.run("read(t)")
    constants = {
        "i": [1, 1.5, 2**70],
        "s": ["a", "A", "\0"],
        "r": [0.1],
        "c": ["a  ", "a"],
        "f": [0.1, 2**53 + 1],
        "m": [Decimal("0.1"), 0.1, 2],
        "b": [True, 1],
        "d": [DAY],
        "day": [DAY],
    }
    source = open_source(db.run("t"))
    keyed = source.splits(source.size, Request())[-1]
    for name, constant in ((n, c) for n, some in constants.items() for c in some):
        for operator, operand in (("!=", constant), ("<", constant), ("in", [constant])):
            request = Request(conditions=(Condition((name,), operator, operand),))
            kept = [row["i"] for b in source.read(keyed, request, None, Tally()) for row in b.rows]
            query = f"rows -> filter $.{name} {operator} c -> transform $.i"
            assert set(db.run(query, rows=rows, c=operand)) <= set(kept), (query, operand)


def test_an_existing_table_changes_only_when_asked(db):
    db.run("[{a: 1}] -> write(t)")
    with pytest.raises(JaqlError, match=r"(?s)exists already.*append"):
        db.run("[{a: 2}] -> write(t)")
    db.run("[{a: 2}] -> write(sql(db, {table: 't', append: true}))")
    db.run("read(t) -> transform {a: $.a * 10} -> write(sql(db, {table: 't', replace: true}))")
    assert db.run("read(t)") == [{"a": 10}, {"a": 20}]
    assert db.run("[] -> write(sql(db, {table: 't', replace: true})) -> read()") == []


@pytest.mark.parametrize(
    ("last", "cause"), [({"a": 1}, "(?i)unique"), ({"b": 1}, "no column b"), (5, "takes records")]
)
def test_a_failed_write_changes_nothing(db, last, cause):
    db.execute("CREATE TABLE t (a INTEGER UNIQUE)", "INSERT INTO t VALUES (-1)")
    rows = [*({"a": n} for n in range(3000)), last]
    with pytest.raises(JaqlError, match=cause):
        db.run("rows -> write(sql(db, {table: 't', replace: true}))", rows=rows)
    assert db.run("read(t)") == [{"a": -1}]


def test_queries_take_parameters_and_cannot_write(db):
    db.run("[{a: 1, s: '5%'}, {a: 2, s: ':x'}] -> write(t)")
    query = partial(db.run, "read(sql(db, {query: q, parameters: p}))")
    assert query(q="SELECT a FROM t WHERE s = :s", p={"s": "5%"}) == [{"a": 1}]
    assert query(q="SELECT a FROM t WHERE s = ':x' OR s LIKE 'z%'", p=None) == [{"a": 2}]
    for text in ("DELETE FROM t", "DROP TABLE t", "SELECT a, a FROM t", "SELEC"):
        with pytest.raises(JaqlError):
            query(q=text, p=None)
    assert db.run("read(t) -> count()") == 2


def test_views_and_missing_tables(db):
    db.execute("CREATE TABLE t (a INTEGER)", "INSERT INTO t VALUES (1)")
    db.execute("CREATE VIEW doubled AS SELECT a * 2 AS b FROM t")
    assert db.run("read(sql(db, {table: 'doubled'}))", 1) == [{"b": 2}]
    with pytest.raises(JaqlError, match="did you mean doubled"):
        db.run("read(sql(db, {table: 'dubled'}))")


@pytest.mark.parametrize("value", [2**64, Decimal("0.1234567890123456789"), math.nan])
def test_sqlite_refuses_what_it_would_change(sqlite, value):
    with pytest.raises(JaqlError, match="cannot hold"):
        sqlite.run("[{a: v}] -> write(t)", v=value)
    with pytest.raises(JaqlError, match="there is no table"):
        sqlite.run("read(t)")


def test_sqlite_cells_of_another_type_than_their_column(sqlite):
    sqlite.execute(
        "CREATE TABLE t (k INTEGER, d DATE, b BOOLEAN)",
        "INSERT INTO t VALUES (1, 'soon', 7), (2.5, 3, 'no'), (9, NULL, 1), ('x', NULL, 0)",
    )
    rows = sqlite.run("read(sql(db, {table: 't', splitBy: 'k'})) -> transform [$.k, $.d, $.b]", 1)
    assert dumps(rows) == '[[1, "soon", 7], [2.5, 3, "no"], [9, null, true], ["x", null, false]]'


def test_a_path_is_a_sqlite_file_and_reading_makes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = Session(scheduler="sync")
    with pytest.raises(JaqlError, match="no database at"):
        session.run("read(sql('a.db', {table: 't'}))")
    assert not os.listdir()
    assert session.run("[{a: 1}] -> write(sql('new/a?.db', {table: 't'})) -> read()") == [{"a": 1}]
    assert os.listdir("new") == ["a?.db"]


def test_postgresql_types(postgresql):
    postgresql.execute(
        "CREATE SCHEMA other",
        "CREATE TABLE other.t (n INET, c CIDR[], a INT[], j JSONB, p POINT, i INTERVAL, m NUMERIC)",
        "INSERT INTO other.t VALUES ('10.0.0.1', '{10.0.0.0/8}', '{1}', '\"1\"', "
        "'(1,2)', '1 s', 'NaN')",
    )
    table = "sql(db, {table: 't', namespace: 'other', append: true})"
    first, second = postgresql.run(
        f"[{{a: [2, 3], j: [1], m: big}}] -> write({table}) -> read()", big=2**70
    )
    assert (
        dumps(list(first.values()))
        == '["10.0.0.1", ["10.0.0.0/8"], [1], "1", "(1,2)", 1000.0, NaN]'
    )
    assert (second["a"], second["j"], second["m"]) == ([2, 3], [1], 2**70)


def test_no_password_reaches_an_error():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        for url in (f"postgresql://u:hunter2@{address}/d", f"nosuch://u:hunter2@{address}/d"):
            with pytest.raises(JaqlError, match="cannot read") as caught:
                Session(scheduler="sync").run(f"read(sql('{url}', {{table: 't'}}))")
            assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("location", [1, "a\0.db", "sqlite://", "://"])
def test_locations_that_name_no_database(location):
    with pytest.raises(JaqlError, match="must be"):
        Session(scheduler="sync").run("[{a: 1}] -> write(sql(l, {table: 't'}))", l=location)
