"""SequenceFiles, jaqltemp, the class-name options and indexes, through queries."""

import json
import random
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

import jaqldask
from jaqldask import JaqlError, Session, dumps

FIXTURES = Path(__file__).resolve().parents[3] / "shared/fixtures/jaql05"
CODECS = ["zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"]
TO_JSON = {"converter": "com.ibm.jaql.io.hadoop.converter.ToJsonTextConverter"}
FROM_JSON = {"converter": "com.ibm.jaql.io.hadoop.converter.FromJsonTextConverter"}
TEXT_IN = {"format": "org.apache.hadoop.mapred.TextInputFormat"}
TEXT_OUT = {"format": "org.apache.hadoop.mapred.TextOutputFormat"}
AS_TEXT = {"configurator": "com.ibm.jaql.io.hadoop.TextFileOutputConfigurator"}
ORDERS = "schema {order: long, cust: string, items: [{item: long, qty: long} *]}"
ROWS = [{"id": n, "name": f"row {n}", "tags": [n / 2, None]} for n in range(3000)]
VALUES = """[null, true, '', 'é😀', 0, 119, 120, -120, -121, 65656, -9223372036854775807 - 1, -0.0,
    1.50m, hex('00FF'), date('1960-01-02T03:04:05.678Z'), [], {}, {a: [{b: null}]}, range(300),
    schema {a: long?}, regex('a+', 'gi'), span(2, 300)]"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, split_size=None, **variables):
    return Session(scheduler="sync", split_size=split_size).run(text, **variables)


def orders(count):
    draw = random.Random(1).randrange
    return [
        {
            "order": n,
            "cust": f"c{draw(100)}",
            "items": [{"item": draw(100), "qty": draw(20)} for _ in range(3)],
        }
        for n in range(count)
    ]


@pytest.mark.skipif(not FIXTURES.exists(), reason="the files that Jaql 0.5 wrote are absent")
@pytest.mark.parametrize("split_size", [None, 97])
@pytest.mark.parametrize(
    "name",
    [
        "all_types.seq",
        "empty.seq",
        "many.seq",
        "record_zlib.seq",
        "block_zlib.seq",
        "block_bzip2.seq",
        "json_text.seq",
        "parts",
        "grouped",
    ],
)
def test_reads_what_jaql_wrote(name, split_size):
    options = FROM_JSON if name == "json_text.seq" else {}
    found = run("read(hdfs(p, o))", split_size, p=str(FIXTURES / name), o=options)
    printed = (FIXTURES / name).with_suffix(".expected.jaql").read_text()
    assert dumps(found) == dumps(run(printed, NaN=float("nan"), Infinity=float("inf")))


@pytest.mark.parametrize("unit", ["block", "record"])
@pytest.mark.parametrize("codec", ["none", *CODECS])
def test_every_compression_reads_back_in_splits(codec, unit):
    options = {"compression": codec, "compressionType": unit}
    rows = ROWS if unit == "block" else ROWS[:200]
    run("rows -> write(hdfs('a.seq', o))", rows=rows, o=options)
    assert run("read(hdfs('a.seq'))", 1500) == rows


@pytest.mark.parametrize("target", ["hdfs('a.seq')", "jaqltemp('a.bin', schema any)"])
def test_every_type_reads_back(target):
    assert dumps(run(f"{VALUES} -> write({target}) -> read()")) == dumps(run(VALUES))
    assert run(f"f = read([fn(x) x + 1] -> write({target}))[0]; f(2)") == 3
    assert run(f"[] -> write({target}) -> read()") == []


@pytest.mark.parametrize("target", ["hdfs('b.seq')", "hdfs('b')", "jaqltemp('b.bin', schema any)"])
def test_parallel_copy(target, scheduler):
    run("rows -> write(hdfs('a.seq'))", rows=ROWS)
    session = Session(scheduler=scheduler, split_size=30_000)
    assert session.run(f"read(hdfs('a.seq')) -> write({target}) -> read()") == ROWS


@pytest.mark.parametrize("target", ["hdfs('a', {compression: 'lz4'})", "jaqltemp('a', schema any)"])
def test_large_values_make_more_blocks(target, monkeypatch):
    monkeypatch.setattr("jaqldask.io.formats.hadoop_codecs.MAX_ITEM", 5 << 20)
    rows = [str(n) * (1 << 20) for n in range(9)]
    assert run(f"rows -> write({target}) -> read()", rows=rows) == rows
    with pytest.raises(JaqlError, match="the limit is"):
        run(f"[strJoin(rows, '')] -> write({target})", rows=rows)


def test_the_documented_bytes():
    run("[{a: 1}] -> write(hdfs('a.seq'))")
    assert Path("a.seq").read_bytes().endswith(bytes.fromhex("00000007 00000001 02 050101610981"))


def test_only_hdfs_sorts_fields():
    assert list(run("[{b: 1, a: 2}] -> write(hdfs('a')) -> read()")[0]) == ["a", "b"]
    query = "[{b: 1, a: 2}] -> write(jaqltemp('b', schema {a: long, b: long})) -> read()"
    assert list(run(query)[0]) == ["b", "a"]


@pytest.mark.parametrize("value", [2**63, -(2**63) - 1, 10**40, "\ud800", {"\udfff": 1}])
def test_what_only_jaqltemp_can_hold(value):
    with pytest.raises(JaqlError, match="cannot hold"):
        run("[v] -> write(hdfs('a.seq'))", v=value)
    assert not Path("a.seq").exists()
    assert run("[v] -> write(jaqltemp('b', schema any)) -> read()", v=value) == [value]


def test_a_sequence_file_inside_a_value_does_not_confuse_splits():
    run("rows -> write(hdfs('a.seq'))", rows=ROWS[:200])
    inner = [Path("a.seq").read_bytes()] * 3
    assert run("rows -> write(hdfs('a.seq')) -> read()", 500, rows=inner) == inner


@pytest.mark.parametrize("kind", ["hdfs", "jaqltemp"])
@pytest.mark.parametrize("location", ["a.seq", "folder"])
def test_append(kind, location):
    for rows, codec in (([], "gzip"), (ROWS[:100], "none"), (ROWS[100:], "zlib")):
        options = {"append": True, "compression": codec}
        run(
            "rows -> write(d)",
            rows=rows,
            d={"type": kind, "location": location, "options": options},
        )
    assert run("read(d)", 2000, d={"type": kind, "location": location}) == ROWS


def test_append_refuses_other_classes():
    run("[1] -> write(hdfs('a.seq'))")
    with pytest.raises(JaqlError, match="cannot append"):
        run("[2] -> write(hdfs('a.seq', o))", o=TO_JSON | {"append": True})
    assert run("read(hdfs('a.seq'))") == [1]


@pytest.mark.parametrize("codec", ["none", "zlib"])
@pytest.mark.parametrize("split_size", [None, 700])
def test_damage_is_an_error_even_when_skipping(codec, split_size):
    run("rows -> write(hdfs('a.seq', {compression: c}))", rows=ROWS, c=codec)
    whole = Path("a.seq").read_bytes()
    marker = whole.rindex(whole[whole.index(b"\xff" * 4) :][:20])
    bad_marker = whole[: marker + 9] + bytes([whole[marker + 9] ^ 1]) + whole[marker + 10 :]
    for data, cause in ((whole[:-3], "cut short"), (bad_marker, "marker is damaged")):
        Path("a.seq").write_bytes(data)
        with pytest.raises(JaqlError, match=f"(?s){cause}.*a.seq"):
            run("read(hdfs('a.seq', {onError: 'skip'}))", split_size)


def test_a_bad_value_is_a_bad_record():
    run("['a', 'odd', 'c'] -> write(hdfs('a.seq'))")
    Path("a.seq").write_bytes(Path("a.seq").read_bytes().replace(b"\x07\x03odd", b"\x0e\x03odd"))
    with pytest.raises(JaqlError, match=r"(?s)Java object.*a\.seq, the record at byte \d+"):
        run("read(hdfs('a.seq'))")
    assert run("read(hdfs('a.seq', {onError: 'skip'}))") == ["a", "c"]


def test_a_text_file_is_refused_with_a_hint():
    Path("a.json").write_text("[1]")
    with pytest.raises(JaqlError, match=r"(?s)not a Hadoop SequenceFile.*jsonl\(\)"):
        run("read(hdfs('a.json'))")


@pytest.mark.parametrize(
    ("writing", "reading"),
    [(TO_JSON | TEXT_OUT, FROM_JSON | TEXT_IN), (TO_JSON | AS_TEXT, FROM_JSON)],
)
def test_json_text(writing, reading):
    rows = [*ROWS[:99], "a\nb", None, Decimal("1.50"), datetime(2020, 1, 2, tzinfo=UTC), b"\0"]
    run("rows -> write(hdfs('a.txt', o))", rows=rows, o=writing)
    assert dumps(run("read(hdfs('a.txt', o))", 200, o=reading)) == dumps(rows)
    if "format" in writing:
        assert json.loads(Path("a.txt").read_text().partition("\n")[0]) == ROWS[0]


def test_the_json_converter_takes_the_first_value_of_each_line():
    Path("a.txt").write_bytes(b"{a: 1},\r\n\n'b' 2\r[\n3")
    with pytest.raises(JaqlError, match=r"a\.txt, line 4"):
        run("read(hdfs('a.txt', o))", o=FROM_JSON | TEXT_IN)
    skipping = FROM_JSON | TEXT_IN | {"onError": "skip"}
    assert run("read(hdfs('a.txt', o))", 4, o=skipping) == [{"a": 1}, "b", 3]


def test_other_class_names():
    to_del = {"converter": "com.ibm.jaql.io.hadoop.converter.ToDelConverter", "delimiter": ";"}
    run("[[1, 'a']] -> write(hdfs('a.txt', o))", o=TEXT_OUT | to_del)
    assert run("read(hdfs('a.txt', o))", o=TEXT_IN) == ['1;"a"']
    stream = {"format": "com.ibm.jaql.io.stream.converter.JsonTextOutputStream"}
    run("[1, 2] -> write(hdfs('b', o))", o=stream)
    assert json.loads(Path("b").read_text()) == [1, 2]


@pytest.mark.parametrize("name", ["format", "converter", "adapter", "configurator", "compression"])
@pytest.mark.parametrize("value", ["", "org.example.Missing"])
def test_unknown_class_names(name, value):
    with pytest.raises(JaqlError, match="unknown"):
        run("[1] -> write(hdfs('a', o))", o={name: value})


def test_a_function_converts_the_texts_of_a_sequence_file():
    session = Session(scheduler="sync")
    session.register("shout", lambda text: text.upper())
    session.run("['a', 'b'] -> write(hdfs('a.seq', {o.*, converter: shout}))", o=AS_TEXT)
    assert session.run("read(hdfs('a.seq', {converter: fn(t) strcat(t, '!')}))") == ["A!", "B!"]


def test_jaqltemp_is_at_most_half_the_size_of_hdfs():
    rows = orders(1000)
    run(f"rows -> write(hdfs('a.dat')); rows -> write(jaqltemp('a.bin', {ORDERS}))", rows=rows)
    assert run(f"read(jaqltemp('a.bin', {ORDERS}))", 64) == rows
    assert Path("a.bin").stat().st_size <= Path("a.dat").stat().st_size / 2


@pytest.mark.parametrize(
    "change",
    [{"order": 1.0}, {"order": True}, {"cust": None}, {"more": 1}, {"items": [{"item": 1}]}],
)
def test_jaqltemp_checks_each_element(change):
    rows = orders(50)
    rows[31] |= change
    with pytest.raises(JaqlError, match=r"(?s)\"order\": (31|1\.0|true).*does not match"):
        run(f"rows -> write(jaqltemp('a.bin', {ORDERS}))", rows=rows)


def test_jaqltemp_checks_its_version_and_the_readers_schema():
    run("[1] -> write(jaqltemp('a.bin', schema long)); [1] -> write(hdfs('a.seq'))")
    assert run("read(jaqltemp('a.bin', schema long?))") == [1]
    with pytest.raises(JaqlError, match="does not match the schema string"):
        run("read(jaqltemp('a.bin', schema string))")
    with pytest.raises(JaqlError, match="not written by"):
        run("read(jaqltemp('a.seq', schema long))")
    Path("a.bin").write_bytes(Path("a.bin").read_bytes().replace(b"version\x011", b"version\x012"))
    with pytest.raises(JaqlError, match="version 2"):
        run("read(jaqltemp('a.bin', schema long))")


def test_probes_match_a_filter():
    draw = random.Random(2).randrange
    pairs = [
        [key, n] for n, key in enumerate(sorted([*(draw(50) for _ in range(900)), *[7] * 600]))
    ]
    session = Session(scheduler="sync")
    session.run("index = buildJIndex(pairs, file('index'))", pairs=pairs)
    for bounds in ({}, {"low": 7, "high": 7}, {"low": 30.5}, {"high": 6}, {"low": 9, "high": 3}):
        wanted = [p for p in pairs if bounds.get("low", 0) <= p[0] <= bounds.get("high", 50)]
        assert session.run("probeJIndex(index, b)", b=bounds) == wanted


def test_index_edges():
    assert run("probeJIndex(buildJIndex([], file('a')), {low: 1})") == []
    assert run("[buildJIndex([], null), probeJIndex(null, {})]") == [None, None]
    with pytest.raises(JaqlError, match="sorted keys"):
        run("buildJIndex([[2, 0], [1, 0]], file('a'))")
    with pytest.raises(JaqlError, match="pairs"):
        run("buildJIndex([1], file('a'))")
    with pytest.raises(JaqlError, match="not a whole index"):
        run("probeJIndex([1] -> write(hdfs('b.seq')), {})")


def test_json_to_del():
    query = "[{b: 'x\"', a: 1}, [null, 2]] -> jsonToDel({schema: schema {a, b}})"
    assert jaqldask.run(query) == ['1,"x"""', ",2"]
