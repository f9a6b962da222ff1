"""What every file format shares: lines, compression, encodings, bad records and folders' fields."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

import jaqldask
from jaqldask import JaqlError, Session
from jaqldask.io import scatter
from jaqldask.io.base import Request, Tally
from jaqldask.io.descriptor import open_source


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[1, 7, None])
def run(request):
    return Session(scheduler="sync", split_size=request.param).run


def put(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())


def test_byte_order_marks_line_ends_and_blank_lines(run):
    put("d/a", '\ufeff{"a":1}\r\n\r\n  \n{"a":2}')
    put("d/b", "")
    put("d/c", '\ufeff{"a":"x\u2028y"}\n')
    assert run("read(jsonl('d'))") == [{"a": 1}, {"a": 2}, {"a": "x\u2028y"}]
    assert run("read(jsonl('d')) -> count()") == 3


def test_lines_end_at_lf_crlf_or_cr(run):
    put("f", "\ufeffa\rb\r\n\nc\u2028\x0c\x85d\n\re")
    assert run("read(lines('f'))") == ["a", "b", None, "c\u2028\x0c\x85d", None, "e"]


def test_lines_with_a_schema(run):
    put("f", "1\r\n\r\n3")
    assert run("read(lines('f', {schema: schema long?}))") == [1, None, 3]
    with pytest.raises(JaqlError, match="line 2"):
        run("read(lines('f', {schema: schema long}))")
    with pytest.raises(JaqlError, match="cannot be converted"):
        run("read(lines('f', {schema: schema [long]}))")


def test_writing_lines(run):
    run("['a\\nb', null, 1.5, true] -> write(lines('f.txt'))")
    assert Path("f.txt").read_text() == "a b\n\n1.5\ntrue\n"
    assert run("['z'] -> write(lines('f.txt', {append: true})) -> read()")[-2:] == ["true", "z"]
    with pytest.raises(JaqlError, match="lines cannot hold"):
        run("[[1]] -> write(lines('f.txt'))")


def test_a_record_longer_than_a_buffer():
    put("f", '{"n":1}\n{"n":2,"pad":"' + "x" * 2_000_000 + '"}\n{"n":3}')
    assert Session("sync", 100_000).run("read(jsonl('f')) -> transform $.n") == [1, 2, 3]


@pytest.mark.parametrize(
    "bad", [b'{"a":', b'{"a":1,"b":[1,,2]}', b'{"a":1} {"a":2}', b'{"a":1,"b":"\xff"}']
)
def test_a_bad_line_fails_every_query_or_is_skipped_by_all(run, bad):
    put("f", b'{"a":1}\n' + bad + b'\n{"a":3}')
    for rest in ("", "-> transform $.a", "-> count()"):
        with pytest.raises(JaqlError, match=r"/f, line 2"):
            run(f"read(jsonl('f')) {rest}")
    assert run("read(jsonl('f', {onError: 'skip'})) -> transform $.a") == [1, 3]


def test_skipped_records_are_listed_and_limited(scheduler, tmp_path):
    put("f", "".join("oops\n" if n in (400, 900) else f"{n}\n" for n in range(1, 1001)))
    run = Session(scheduler, split_size=1000).run
    assert run("read(jsonl('f', {onError: 'skip', rejects: 'r.jsonl'})) -> count()") == 998
    rejects = run("read(jsonl('r.jsonl'))")
    assert [(r["file"], r["line"], r["text"]) for r in rejects] == [
        (f"{tmp_path}/f", 400, "oops"),
        (f"{tmp_path}/f", 900, "oops"),
    ]
    with pytest.raises(JaqlError, match="maxErrors"):
        run("read(jsonl('f', {onError: 'skip', maxErrors: 1})) -> write(jsonl('out'))")
    assert not Path("out").exists()


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_members_may_end_within_a_line(run, extension, module):
    put(f"f.{extension}", module.compress(b"1\n2") + module.compress(b"3\n4\n"))
    assert run("read(jsonl(f))", f=f"f.{extension}") == [1, 23, 4]
    run("read(jsonl(f)) -> write(jsonl(f))", f=f"f.{extension}")
    assert module.decompress(Path(f"f.{extension}").read_bytes()) == b"1\n23\n4\n"


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz", "zst"])
def test_a_cut_file_is_an_error_even_when_skipping(run, extension):
    put("f", "1\n2\n3\n")
    name = f"f.{extension}"
    assert run("read(jsonl('f')) -> write(jsonl(f)) -> read()", f=name) == [1, 2, 3]
    put(name, Path(name).read_bytes()[:-4])
    with pytest.raises(JaqlError, match=r"cut short|damaged"):
        run("read(jsonl(f, {onError: 'skip'})) -> count()", f=name)


def test_compressed_parts_have_the_extension(run):
    run("[1, 2] -> write(jsonl('out', {compression: 'gzip'}))")
    assert os.listdir("out") == ["part-00000.jsonl.gz"]
    assert run("read(jsonl('out'))") == [1, 2]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_encodings(run, encoding):
    put("f", '"é"\n"€"\n"ü"\n'.encode(encoding))
    assert run("read(jsonl('f', {encoding: e}))", e=encoding) == ["é", "€", "ü"]
    put("g", '"é"\n"€"\n"ü"\n')
    run("read(jsonl('g')) -> write(jsonl('out.jsonl', {encoding: e}))", e=encoding)
    assert Path("out.jsonl").read_bytes() == Path("f").read_bytes()


def test_the_path_field(run, tmp_path):
    put("a", '{"n":1}\n2')
    assert run("read(jsonl('a', {pathField: 'from'}))") == [
        {"n": 1, "from": f"{tmp_path}/a"},
        {"value": 2, "from": f"{tmp_path}/a"},
    ]


def test_a_new_file_is_seen_by_the_next_query(scheduler):
    put("d/a", "1\n")
    run = Session(scheduler).run
    assert run("read(jsonl('d')) -> count()") == 1
    put("d/b", "1\n")
    assert run("read(jsonl('d')) -> count()") == 2


@pytest.mark.parametrize("change", [lambda: put("f", "10\n20\n"), lambda: os.remove("f")])
def test_a_file_that_changes_after_the_listing(change):
    put("f", "1\n2\n")
    source = open_source({"type": "jsonl", "location": "f"})
    [split] = source.splits(100, Request())
    change()
    with pytest.raises(JaqlError, match="changed or vanished"):
        list(source.read(split, Request(), None, Tally()))


def test_standard_input_and_output(run, monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\n3\n")))
    run("read(jsonl('-')) -> filter $ > 1 -> write(jsonl('-'))")
    assert capfd.readouterr().out == "2\n3\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\nx\n")))
    with pytest.raises(JaqlError, match="standard input, line 3"):
        run("read(jsonl('-'))")


def test_a_named_pipe_is_read_and_written_not_replaced(run):
    os.mkfifo("pipe")
    other = threading.Thread(target=put, args=("pipe", "1\n2\n"))
    other.start()
    assert run("read(jsonl('pipe'))") == [1, 2]
    other.join()
    other = threading.Thread(target=lambda: put("got", Path("pipe").read_bytes()))
    other.start()
    run("[3] -> write(jsonl('pipe'))")
    other.join()
    assert Path("got").read_text() == "3\n"
    assert Path("pipe").is_fifo()


def test_a_lazy_bag_reads_every_file(cluster):
    for n in range(3):
        put(f"d/{n}.csv", f"n\n{n}\n")
    query = "join a in read(csv('d')), b in read(csv('d')) where a.n == b.n into a.n -> sort by [$]"
    assert jaqldask.bag(query).compute(scheduler=cluster) == [0, 1, 2]


def test_a_task_list(scheduler):
    query = "read({type: 'array', inoptions: {array: [1, 2, 3]}}) -> transform range(1, $)"
    assert Session(scheduler).run(query) == [[1], [1, 2], [1, 2, 3]]


def test_read_and_write_as_function_values(run):
    functions = run("{ws: [write], rs: [read]}")
    assert run("ws -> transform ($)([1, 2], jsonl('f')) -> transform (rs[0])($)", **functions) == [
        [1, 2]
    ]


def test_partition_values_come_back_with_their_types(run, monkeypatch):
    monkeypatch.setattr(scatter, "_ROWS_IN_MEMORY", 3)
    day = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    keys = [7, "7", 7.0, True, None, "", "../a=b%41 é?*", Decimal("1.50"), day, 2**70] * 2
    rows = [{"n": n, "k": key} for n, key in enumerate(keys)]
    run("rows -> write(jsonl('out', {partitionBy: 'k'}))", rows=rows)
    back = run("read(jsonl('out')) -> sort by [$.n]")
    assert jaqldask.dumps(back) == jaqldask.dumps(rows)
    assert os.listdir() == ["out"]
    assert run("read(jsonl('out/k=true'))") == [{"n": 3, "k": True}, {"n": 13, "k": True}]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet", "hdfs", "file"])
def test_a_filter_skips_folders(run, form):
    rows = [{"n": n, "y": 2020 + n % 2, "c": "ab"[n // 2]} for n in range(4)]
    run(f"rows -> write({form}('out', {{partitionBy: ['y', 'c']}}))", rows=rows)
    assert run(f"read({form}('out')) -> sort by [$.n]") == rows
    [part] = Path("out/y=2020/c=a").iterdir()
    part.write_bytes(b'"\xff')
    assert run(f"read({form}('out')) -> filter $.y > 2020 -> transform $.c") == ["a", "b"]
    assert run(f"read({form}('out')) -> filter $.c == 'b' -> transform $.n") == [2, 3]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_grouping_by_a_folder_field_of_mixed_types(scheduler, form):
    rows = [{"n": n, "k": key} for n, key in enumerate([1, "1", None, 1.0, True, 2**70])]
    jaql = Session(scheduler)
    jaql.run(f"rows -> write({form}('out', {{partitionBy: 'k'}}))", rows=rows)
    query = f"read({form}('out')) -> group by k = $.k into sum($[*].n)"
    assert sorted(jaql.run(query)) == [1, 2, 3, 4, 5]
    assert jaql.run(f"read({form}('out')) -> filter $.k == 1 -> count()") == 2
    assert len(jaqldask.bag(f"read({form}('out'))").compute(scheduler="sync")) == 6


def test_folders_of_other_tools_are_typed_together(run):
    for path in ("x=1/t/m=01/d=1", "x=1/t/m=10/d=__HIVE_DEFAULT_PARTITION__"):
        put(f"{path}/f", '{"d":0}')
    assert run("read(jsonl('x=1/t'))") == [{"m": "01", "d": 1}, {"m": "10", "d": None}]


def test_partitions_need_records_with_atomic_keys(run):
    for rows, message in (([1], "needs records"), ([{"k": []}], "cannot name a folder")):
        with pytest.raises(JaqlError, match=message):
            run("rows -> write(jsonl('out', {partitionBy: 'k'}))", rows=rows)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        ("'f'", "a descriptor is a record"),
        ("{location: 'f'}", "needs a type"),
        ("{type: 'jsonl'}", "needs a location"),
        ("{type: 'jsnol', location: 'f'}", "did you mean jsonl"),
        ("jsonl('f', {adapter: 'x'})", "unknown adapter"),
        ("jsonl('f', {onError: 'skp'})", "did you mean skip"),
        ("jsonl('f', {encoding: 'x'})", "unknown encoding"),
        ("jsonl('nosuchstore://f')", "cannot reach"),
    ],
)
def test_bad_descriptors(descriptor, message):
    with pytest.raises(JaqlError, match=message):
        jaqldask.run(f"read({descriptor})")


def test_local_files_load_no_slow_library():
    script = (
        "import sys, json, jaqldask;"
        "jaqldask.run(\"[1] -> write(jsonl('f')) -> read()\");"
        "print(json.dumps(sorted({'fsspec', 'pyarrow', 's3fs'} & set(sys.modules))))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == []
