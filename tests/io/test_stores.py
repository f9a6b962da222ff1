"""The same reads and writes on every store."""

import uuid
import zipfile

import fsspec
import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.base import Request, Tally
from jaqldask.io.descriptor import open_sink, open_source
from jaqldask.io.functions import read

ROWS = [{"n": n, "text": f"row {n}", "k": n % 2} for n in range(40)]


@pytest.fixture
def memory_url():
    return f"memory://{uuid.uuid4().hex}"


@pytest.fixture(params=["memory_url", "s3_url", "hdfs_url", "webhdfs_url"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def run():
    return Session("sync", split_size=600).run


def put(url, data):
    with fsspec.open(url, "wb", expand=False) as file:
        file.write(data)


def names(run, pattern):
    return [each["path"].rpartition("/")[2] for each in run("ls(p)", p=pattern)]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet", "hdfs", "file"])
def test_formats(run, url, form):
    run(f"rows -> write({form}(u + '/a.dat'))", rows=ROWS, u=url)
    assert (
        run(f"read({form}(u + '/a.dat')) -> write({form}(u + '/b.dat')) -> read()", u=url) == ROWS
    )
    assert names(run, f"{url}/*") == ["a.dat", "b.dat"]


def test_globs(run, url):
    for name in ("a1", "a[1]", "b 2", "d/a3", "d/_skip"):
        run("[n] -> write(jsonl(f, {parts: false}))", n=name, f=f"{url}/{name}")
    for pattern, expected in {
        "": ["a1", "a[1]", "b 2", "d/a3"],
        "a[1]": ["a[1]"],
        "a?": ["a1"],
        "{[^ad]*,d/{a,b}3}": ["b 2", "d/a3"],
        "**/a[0-9]": ["a1", "d/a3"],
    }.items():
        assert run("read(jsonl(f))", f=f"{url}/{pattern}") == expected
    [listed] = run("ls(f)", f=f"{url}/a1")
    assert (listed["path"], listed["length"]) == (f"{url}/a1", 5)
    assert listed["modifyTime"].year > 2020
    with pytest.raises(JaqlError, match="no file"):
        run("read(jsonl(f))", f=f"{url}/z")


def test_replacing_and_appending(run, url):
    out = f"{url}/out"
    for n, options in enumerate([{}, {}, {"parts": False}, {"parts": False}, {"partitionBy": "k"}]):
        rows = [{"n": n, "k": "a b"}, {"n": n, "k": "c:d+e"}]
        assert run("rows -> write(jsonl(f, o)) -> read()", rows=rows, f=out, o=options) == rows
    run("[{k: 'c:d+e'}] -> write(jsonl(f, {partitionBy: 'k', append: true}))", f=out)
    assert run("read(jsonl(f))", f=out) == [*rows, {"k": "c:d+e"}]
    assert run("[1] -> write(jsonl(f)) -> read()", f=out) == [1]
    assert len(names(run, f"{out}/[^_]*")) == 1
    assert names(run, f"{url}/*") == ["out"]


def test_staged_parts_are_invisible(run, url):
    target = run("[1] -> write(jsonl(f))", f=f"{url}/out")
    sink = open_sink(target)
    sink.write(0, [[2]], None)
    assert read(target) == run("read(jsonl(f))", f=url) == [1]
    sink.abort()
    assert names(run, f"{url}/*") == ["out"]


def test_a_file_that_changes_after_the_listing(url):
    put(f"{url}/f", b"1\n2\n")
    source = open_source({"type": "jsonl", "location": f"{url}/f"})
    [split] = source.splits(100, Request())
    put(f"{url}/f", b"10\n20\n")
    with pytest.raises(JaqlError, match="changed or vanished"):
        list(source.read(split, Request(), None, Tally()))


@pytest.mark.parametrize("store", ["s3_url", "hdfs_url", "webhdfs_url"])
def test_a_cluster_reads_globs_and_writes(request, store):
    url = request.getfixturevalue(store)
    data = b"".join(b'{"n":%d,"pad":"%s"}\n' % (n, b"x" * 1000) for n in range(12_000))
    put(f"{url}/in/a.jsonl", data)
    run = Session(request.getfixturevalue("cluster"), split_size="7MiB").run
    run("read(jsonl(u + '/in/*.jsonl')) -> write(jsonl(u + '/one.jsonl'))", u=url)
    run("read(jsonl(u + '/one.jsonl')) -> transform $.n -> write(jsonl(u + '/parts'))", u=url)
    assert run("read(jsonl(u + '/parts/part-*'))", u=url) == list(range(12_000))


def test_memory_is_used_only_from_this_process(memory_url, scheduler):
    query = "arrayRead([1, 2]) -> write(jsonl(f)) -> read()"
    assert Session(scheduler).run(query, f=memory_url) == [1, 2]


def test_a_wrong_secret_is_not_shown(run, s3_url):
    options = {"storageOptions": {"key": "test", "secret": "hunter2"}}
    with pytest.raises(JaqlError, match="cannot read s3://") as caught:
        run("read(jsonl(f, o))", f=f"{s3_url}/f", o=options)
    assert "hunter2" not in str(caught.value)


def test_hdfs_refuses_names_that_its_client_would_cut(run, hdfs_url):
    with pytest.raises(JaqlError, match="cannot write"):
        run("[1] -> write(jsonl(f))", f=f"{hdfs_url}/p#1.jsonl")


def test_a_chained_url(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("d/a.jsonl", "1\n")
        archive.writestr("d/b.jsonl", "2\n")
    assert run("read(jsonl(f))", f=f"zip://d/*.jsonl::file://{tmp_path}/a.zip") == [1, 2]
