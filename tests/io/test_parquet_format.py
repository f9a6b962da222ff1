"""The Parquet format on its own: types, pruning and damaged files."""

import itertools
import pickle
import random
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jaqldask import Session
from jaqldask.errors import JaqlError
from jaqldask.io.arrow import to_rows
from jaqldask.io.formats.base import InputFile, Rejects, Request
from jaqldask.io.formats.parquet import Parquet
from jaqldask.io.stores.local import LocalStore
from jaqldask.values.text import dumps
from jaqldask.values.use import UNUSED, WHOLE, Condition, Use

NAN = float("nan")


def input_file(path):
    return InputFile(LocalStore(), LocalStore().existing(str(path)))


def batches(path, use=WHOLE, conditions=(), size=1 << 30):
    parquet, file, request = Parquet({}), input_file(path), Request(use, tuple(conditions))
    for split in pickle.loads(pickle.dumps(parquet.splits(file, size, request))):
        yield from parquet.read(split, request, None, Rejects(file))


def read(path, *arguments, **named):
    return [row for batch in batches(path, *arguments, **named) for row in to_rows(batch.table)]


def write(path, *parts, **options):
    parquet = Parquet(options)
    schema = parquet.conclude_rows([parquet.survey_rows([rows]) for rows in parts])
    pieces = [path.with_name(f"piece-{number}") for number in range(len(parts))]
    for piece, rows in zip(pieces, parts, strict=True):
        with piece.open("wb") as out:
            parquet.write([rows], out, pickle.loads(pickle.dumps(schema)))
    with path.open("wb") as out:
        parquet.join([input_file(piece) for piece in pieces], out, schema)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


def test_nested_values_round_trip(path):
    moment = datetime(2020, 1, 2, 3, 4, 5, 6000, UTC)
    rows = [
        {"s": "é", "b": b"\0", "d": moment, "m": Decimal("1.50"), "r": {"a": [[1], []]}, "x": NAN},
        {"s": None, "b": None, "d": None, "m": None, "r": None, "x": -0.0},
    ]
    write(path, rows[:1], [], rows[1:])
    assert dumps(read(path)) == dumps(rows)


def test_types_are_unified_over_all_parts(path):
    write(path, [{"n": 1}], [{"n": 2.5, "late": {"a": 1}}], [{"late": {"b": [None, True]}}])
    assert dumps(read(path)) == dumps(
        [
            {"n": 1.0, "late": None},
            {"n": 2.5, "late": {"a": 1, "b": None}},
            {"n": None, "late": {"a": None, "b": [None, True]}},
        ]
    )
    assert duckdb.sql(f"select sum(n), max(late.a) from '{path}'").fetchall() == [(3.5, 1)]


@pytest.mark.parametrize("numbers", [[2**53 + 1, 2**53], [2**64 - 1], [2**65 + 1, -1], [10**75]])
def test_long_identifiers_keep_every_digit(path, numbers):
    rows = [{"id": number, "in": [{"list": [number]}]} for number in numbers]
    write(path, rows, rows)
    assert dumps(read(path)) == dumps(rows * 2)


def test_longs_join_decfloats(path):
    write(path, [{"n": 7}, {"n": Decimal("1E+3")}], [{"n": Decimal("0.25")}])
    assert [row["n"] for row in read(path)] == [7, 1000, Decimal("0.25")]


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        (1, "1", "long and string"),
        (True, 1.5, "boolean and double"),
        (2**53 + 1, 0.5, "would round"),
        ([1], {"a": 1}, "array and record"),
        ({}, {}, "empty records"),
        ("\ud800", "", "lone surrogate"),
        (10**80, 1, "76 digits"),
    ],
)
def test_a_conflict_names_its_field(path, first, second, problem):
    with pytest.raises(JaqlError, match=rf"field a\.b\[\*\] holds .*{problem}"):
        write(path, [{"a": {"b": [first]}}], [{"a": {"b": [second]}}])


def test_rows_must_be_records(path):
    with pytest.raises(JaqlError, match="must be a record, not a long"):
        write(path, [{"a": 1}, 2])


def test_no_rows(path):
    write(path, [], [])
    assert read(path) == []


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli", "none"])
def test_compression_and_row_group_size(path, codec):
    rows = [{"n": n} for n in range(25)]
    write(path, rows[:13], rows[13:], compression=codec, rowGroupSize=10)
    assert read(path, size=1) == rows
    assert pq.read_metadata(path).num_row_groups == 3


def test_types_of_other_writers(path):
    day, identifier = datetime(2020, 1, 2, tzinfo=UTC), UUID(int=7)
    cells = {
        "small": (pa.array([1], pa.uint8()), 1),
        "single": (pa.array([0.5], pa.float32()), 0.5),
        "day": (pa.array([date(2020, 1, 2)]), day),
        "fine": (
            pa.array([-1], pa.timestamp("ns")),
            datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
        ),
        "zoned": (pa.array([day], pa.timestamp("s", "Asia/Tokyo")), day),
        "time": (pa.array([time(1, 2, 3)], pa.time32("ms")), "01:02:03.000"),
        "length": (pa.array([timedelta(seconds=1.5)]), 1500.0),
        "category": (pa.array(["a"]).dictionary_encode(), "a"),
        "map": (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), {"k": 1}),
        "pairs": (pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())), [{"key": 1, "value": 2}]),
        "fixed": (pa.array([[day, None]], pa.list_(pa.timestamp("us"), 2)), [day, None]),
        "uuid": (pa.array([identifier.bytes], pa.uuid()), str(identifier)),
        "a.b": (pa.array(["dotted"], pa.large_string()), "dotted"),
    }
    pq.write_table(pa.table({name: column for name, (column, _) in cells.items()}), path)
    assert dumps(read(path)) == dumps([{name: value for name, (_, value) in cells.items()}])
    for name, (_, value) in cells.items():
        assert read(path, Use(fields={name: WHOLE})) == [{name: value}]


def test_only_the_parts_in_use_are_read(path):
    write(path, [{"a": 1, "r": {"x": 2, "y": 3}, "items": [{"p": 4, "q": 5}]}])
    items = Use(elements=Use(fields={"q": WHOLE}))
    use = Use(fields={"items": items, "r": Use(fields={"y": WHOLE}), "absent": WHOLE})
    assert read(path, use) == [{"r": {"y": 3}, "items": [{"q": 5}]}]
    assert read(path, UNUSED) == [{}]


@pytest.mark.parametrize("size", [1, 1 << 30])
@pytest.mark.parametrize(
    ("condition", "groups"),
    [
        (Condition(("n",), "==", 25), [2]),
        (Condition(("n",), "<", 10.0), [0]),
        (Condition(("n",), "in", [3, 33]), [0, 3]),
        (Condition(("n",), "!=", 3), [0, 1, 2, 3]),
        (Condition(("n",), ">", 39), []),
        (Condition(("r", "s"), ">=", "k25"), [2, 3]),
        (Condition(("d",), "<=", datetime(2010, 1, 1, tzinfo=UTC)), [0, 1]),
        (Condition(("x",), ">", 28), [2, 3]),
    ],
)
def test_statistics_skip_row_groups(path, size, condition, groups):
    rows = [
        {"n": n, "r": {"s": f"k{n:02}"}, "d": datetime(2000 + n, 1, 1, tzinfo=UTC), "x": n + 0.0}
        for n in range(40)
    ]
    rows[35]["x"] = NAN
    write(path, rows, rowGroupSize=10)
    found = list(batches(path, WHOLE, [condition], size))
    assert [batch.table["n"][0].as_py() // 10 for batch in found] == groups
    assert [batch.origin(1) for batch in found] == [f"{path}, record {g * 10 + 2}" for g in groups]


@pytest.mark.parametrize("keep", [0, 3, 50, -1])
def test_a_truncated_file_is_an_error(path, keep):
    write(path, [{"n": 1}])
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(JaqlError, match=r"cannot read .*a\.parquet as Parquet"):
        read(path)


def test_a_damaged_page_gives_no_other_exception(path):
    write(path, [{"n": n, "s": [str(n)]} for n in range(20)], rowGroupSize=10)
    whole, dice, refused = path.read_bytes(), random.Random(1), 0
    pages = len(whole) - 8 - pq.read_metadata(path).serialized_size
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[dice.randrange(pages)] ^= 1 << dice.randrange(8)
        path.write_bytes(damaged)
        try:
            read(path, WHOLE, [Condition(("n",), ">", 3)], dice.choice([1, 1 << 30]))
        except JaqlError:
            refused += 1
    assert refused > 50


def test_strings_that_repeat_only_at_first(path):
    texts = ["same"] * 70_000 + [f"other {n}" for n in range(70_000)]
    column = pa.array(texts)
    table = pa.table({"s": column, "r": pa.StructArray.from_arrays([column], ["s"])})
    pq.write_table(table, path, row_group_size=70_000, dictionary_pagesize_limit=1000)
    assert pa.types.is_dictionary(next(batches(path)).table["s"].type)
    assert read(path) == [{"s": text, "r": {"s": text}} for text in texts]


def test_a_damaged_footer_never_ends_the_process(path):
    rows = [{"n": n, "s": [str(n)], "t": "a"} for n in range(20)]
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=10, store_schema=False)
    whole = path.read_bytes()
    footer = range(len(whole) - 8 - pq.read_metadata(path).serialized_size, len(whole))
    for position, bit in itertools.product(footer, (2, 16)):
        damaged = bytearray(whole)
        damaged[position] ^= bit
        path.write_bytes(damaged)
        with suppress(JaqlError):
            read(path, WHOLE, [Condition(("n",), ">", 3), Condition(("t",), "==", "a")], 1)
        with suppress(JaqlError):
            assert len(read(path)) == len(rows)


def test_parts_are_joined_when_only_a_later_one_holds_a_wide_long(tmp_path):
    rows = [{"n": 1}] * 20 + [{"n": 2**70}]
    query = "read(read(rows -> write(jsonl(text))) -> write(parquet(out)))"
    places = {"text": str(tmp_path / "a.jsonl"), "out": str(tmp_path / "out.parquet")}
    assert repr(Session("sync", 40).run(query, rows=rows, **places)) == repr(rows)
