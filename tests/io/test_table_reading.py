"""What a query over a table or a Parquet file leaves unread, by the bytes taken from the disk."""

import io
import random
from collections import Counter
from pathlib import Path

import pytest

from jaqldask import Session, dumps
from jaqldask.io.base import ColumnBatch, Request, Tally
from jaqldask.io.descriptor import open_source
from jaqldask.io.stores.local import LocalStore
from jaqldask.values.use import WHOLE, Condition, Use

COUNT = 20_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, dice = tmp_path_factory.mktemp("tables"), random.Random(1)
    rows = [
        {"id": n, "pad": dice.randbytes(100).hex(), "who": {"age": n % 50, "tag": n % 2 or "odd"}}
        | ({"bonus": 1} if n % 3 else {})
        for n in range(COUNT)
    ]
    script = """
        rows -> write(jsonl(j));
        read(jsonl(j)) -> transform {$.id, $.pad} -> write(parquet(p, {rowGroupSize: 500}));
        read(jsonl(j)) -> write(table(t,
            {storage: '[id, pad]; [who.age]; [bonus]', sort: 'id', rowGroupSize: 500}));
    """
    places = {"j": str(folder / "j.jsonl"), "p": str(folder / "p.parquet"), "t": str(folder / "t")}
    Session(scheduler="sync", split_size=1 << 20).run(script, rows=rows, **places)
    return folder


@pytest.fixture
def run(folder, monkeypatch):
    """Runs a query, and gives its answer and the bytes that it read of each Parquet file."""
    taken, real_open = Counter(), LocalStore.open

    class Counting(io.BufferedReader):
        def read(self, size=-1):
            data = super().read(size)
            taken[Path(self.name)] += len(data)
            return data

    def counting_open(store, entry, start=0, end=None):
        file = real_open(store, entry, start, end)
        return Counting(file.detach()) if entry.path.endswith(".parquet") else file

    monkeypatch.setattr(LocalStore, "open", counting_open)
    monkeypatch.chdir(folder)
    return lambda query: (Session(scheduler="sync").run(query), taken)


def size_of(files):
    return sum(file.stat().st_size for file in files)


@pytest.mark.parametrize(
    ("pipe", "answer", "groups"),
    [
        ("count()", COUNT, set()),
        ("transform $.who.age -> max()", 49, {"group-1"}),
        ("filter $.who.age == 1 -> transform $.bonus -> sum()", 267, {"group-1", "group-2"}),
        ("filter $.who.tag == 1 -> count()", COUNT // 2, {"group-3"}),
        ("filter isdefined $.bonus -> count()", 13333, {"group-2", "shapes"}),
        ("filter $.id > 1000000", [], set()),
    ],
)
def test_unused_groups_stay_closed(run, pipe, answer, groups):
    found, taken = run(f"read(table('t')) -> {pipe}")
    assert found == answer
    assert {file.parent.name for file in taken} == groups


@pytest.mark.parametrize("condition", ["$.id == 12345", "$.id >= 12345 and 12346 > $.id"])
def test_a_lookup_reads_one_row_group_of_one_part(run, folder, condition):
    found, taken = run(f"read(table('t')) -> filter {condition} -> transform strLen($.pad)")
    files = list(folder.glob("t/group-0/*"))
    assert found == [200]
    assert len(taken) == 1 < len(files)
    assert taken.total() < size_of(files) / 15


@pytest.mark.parametrize(
    ("pipe", "answer"),
    [
        ("transform $.id -> max()", COUNT - 1),
        ("filter $.id == 7 -> transform strLen($.pad)", [200]),
    ],
)
def test_parquet_leaves_columns_and_row_groups_unread(run, folder, pipe, answer):
    found, taken = run(f"read(parquet('p.parquet')) -> {pipe}")
    assert found == answer
    assert 0 < taken.total() < size_of([folder / "p.parquet"]) / 15


def test_typed_columns_stay_in_arrow_and_a_lookup_gives_only_its_rows(folder):
    source = open_source({"type": "table", "location": str(folder / "t")})
    use = Use(fields={"id": WHOLE, "bonus": WHOLE, "who": Use(fields={"age": WHOLE})})
    request = Request(use, (Condition(("id",), "in", [777, 778]),))
    [split] = source.splits(1 << 30, request)
    [batch] = source.read(split, request, None, Tally())
    assert isinstance(batch, ColumnBatch)
    assert batch.table.to_pylist() == [
        {"id": 777, "who": {"age": 27}, "bonus": None},
        {"id": 778, "who": {"age": 28}, "bonus": 1},
    ]
    assert batch.origin(0).endswith("/t, record 778")


QUERIES = [
    "SOURCE -> group by c = $.city into {c, n: count($), s: sum($[*].n)} -> sort by [$.c]",
    "SOURCE -> group by c = $.home.zip into {c, m: max($[*].city)} -> sort by [$.c]",
    "SOURCE -> filter $.city >= 'b' and $.k < 700 -> transform [$.k, $.home]",
    "SOURCE -> filter $.k in [5, 1500] or isnull $.home -> count()",
    "SOURCE -> filter $.k >= 990 and $.k <= 1010 -> expand $.tags",
    "SOURCE -> transform $.home.absent -> distinct()",
    "SOURCE -> top 5 by [$.city desc, $.n]",
    "SOURCE -> sort by [$.k] -> transform $.n",
    "SOURCE -> group by k = $.k into [k, $[*].n] -> sort by [$]",
    "join a in SOURCE, b in (SOURCE -> filter $.n < 900) where a.k == b.k into [a.n, b.n]"
    " -> sort by [$]",
]


@pytest.fixture(scope="module")
def regular(tmp_path_factory):
    """The same rows in memory, as a table and as Parquet, with strings that repeat."""
    folder, dice = tmp_path_factory.mktemp("regular"), random.Random(2)
    rows = [
        {
            "k": n // 3 * 2 if n > 4 else None,
            "n": n,
            "city": dice.choice(["a", "b", f"c{n // 700}", None]),
            "home": {"zip": dice.choice("xyz"), "floor": n % 3} if n % 7 else None,
            "tags": ["t"] * (n % 3),
        }
        for n in range(2500)
    ]
    names = {"rows": rows, "t": str(folder / "t"), "p": str(folder / "p")}
    script = """
        rows -> write(parquet(p, {rowGroupSize: 400}));
        read(parquet(p)) -> write(table(t, {sort: 'k', storage: '[home.zip]', rowGroupSize: 400}));
    """
    Session(scheduler="sync").run(script, **names)
    return names


@pytest.mark.parametrize("query", QUERIES)
def test_columns_give_the_answers_of_rows(regular, query):
    expected = dumps(Session(scheduler="sync").run(query.replace("SOURCE", "rows"), **regular))
    for split_size in (1, None):
        jaql = Session(scheduler="sync", split_size=split_size)
        for source in ("read(table(t))", "read(parquet(p))"):
            assert dumps(jaql.run(query.replace("SOURCE", source), **regular)) == expected


@pytest.mark.parametrize(
    "query",
    [
        "SOURCE -> sort by [$.k] -> transform $.n",
        "SOURCE -> group by k = $.k into $[*].n",
        "join a in SOURCE, b in SOURCE where a.k == b.k into a.n + b.n",
    ],
)
def test_a_sorted_table_needs_no_exchange(regular, query):
    jaql, moves = Session(scheduler="sync", split_size=1), []
    for source in ("read(table(t))", "read(parquet(p))"):
        jaql.run(query.replace("SOURCE", source), **regular)
        moves.append(any(stage.name.endswith(("exchange", "sort")) for stage in jaql.stats.stages))
    assert moves == [False, True]
