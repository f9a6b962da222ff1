"""A write appears whole or not at all."""

import errno
import itertools
import json
import os
import threading
from pathlib import Path

import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.descriptor import open_sink
from jaqldask.io.functions import read, write
from jaqldask.io.stores import locks
from jaqldask.io.stores.base import WritableStore
from jaqldask.io.stores.local import LocalStore
from jaqldask.io.stores.remote import RemoteStore


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    Path("in").write_text("".join(f'{{"n":{n}}}\n' for n in range(20)))
    return Session("sync", split_size=40).run


def jsonl(location, **options):
    return {"type": "jsonl", "location": location, "options": options}


def tree():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_location_decides_the_shape(run):
    for target in ("jsonl('a.jsonl')", "file('b')", "jsonl('c', {parts: false})"):
        run(f"read(jsonl('in')) -> write({target})")
    for target in ("jsonl('d')", "jsonl('e.x', {parts: true})", "jsonl('v1.2')", "jsonl('f.x/')"):
        run(f"read(jsonl('in')) -> write({target})")
    assert {p.name for p in Path().iterdir() if p.is_dir()} == {"d", "e.x", "v1.2", "f.x"}
    assert Path("a.jsonl").read_text() == Path("in").read_text()
    assert len(json.loads(Path("b").read_text())) == 20
    assert len(os.listdir("d")) > 1


@pytest.mark.parametrize("form", ["jsonl", "csv", "file", "parquet", "hdfs"])
@pytest.mark.parametrize("location", ["out", "out.dat"])
@pytest.mark.parametrize("least", [0, 15, 99])
def test_parts_without_rows(run, form, location, least):
    query = f"read(jsonl('in')) -> filter $.n >= least -> write({form}(f)) -> read()"
    assert run(query, f=location, least=least) == [{"n": n} for n in range(least, 20)]


@pytest.mark.parametrize(("first", "second"), list(itertools.product([True, False], repeat=2)))
def test_an_output_replaces_its_own_input(run, first, second):
    run("read(jsonl('in')) -> write(jsonl('out', {parts: p}))", p=first)
    run("read(jsonl('out')) -> filter $.n > 18 -> write(jsonl('out', {parts: p}))", p=second)
    assert run("read(jsonl('out'))") == [{"n": 19}]
    assert Path("out").is_dir() == second
    assert sorted(os.listdir()) == ["in", "out"]


@pytest.mark.parametrize("stranger", ["notes.txt", ".git/config", "k=1/notes.txt"])
def test_a_folder_with_other_files_is_refused(run, stranger):
    run("[1] -> write(jsonl('out'))")
    Path("out", stranger).parent.mkdir(exist_ok=True)
    Path("out", stranger).touch()
    before = tree()
    with pytest.raises(JaqlError, match="not earlier output"):
        run("[2] -> write(jsonl('out'))")
    assert tree() == before


@pytest.mark.parametrize("location", ["out", "out.jsonl", "new/deep/out"])
def test_a_failed_write_changes_nothing(run, location):
    run("[1] -> write(jsonl('out')); [1] -> write(jsonl('out.jsonl'))")
    with Path("in").open("a") as file:
        file.write("oops")
    before = tree()
    with pytest.raises(JaqlError, match="line 21"):
        run("read(jsonl('in')) -> write(jsonl(f))", f=location)
    assert tree() == before


def test_a_full_disk(run, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run("[1] -> write(jsonl('out.jsonl'))")
    before = tree()
    monkeypatch.setattr(LocalStore, "concatenate", full)
    with pytest.raises(JaqlError, match=r"cannot write .*out.jsonl: No space left"):
        run("read(jsonl('in')) -> write(jsonl('out.jsonl'))")
    assert tree() == before


def test_a_link_and_permissions_survive(run):
    Path("real.jsonl").touch(0o600)
    Path("link.jsonl").symlink_to("real.jsonl")
    run("[1] -> write(jsonl('link.jsonl'))")
    assert Path("real.jsonl").read_text() == "1\n"
    assert Path("real.jsonl").stat().st_mode & 0o777 == 0o600


def test_the_working_folder_as_output(run, monkeypatch):
    os.mkdir("out")
    monkeypatch.chdir("out")
    assert run("[1] -> write(jsonl('.')); [2] -> write(jsonl('.')) -> read()") == [2]


@pytest.mark.parametrize(
    "target",
    [
        "jsonl('out', o)",
        "jsonl('out.gz', o)",
        "csv('out.csv', o)",
        "file('out.json', o)",
        "parquet('out.parquet', o)",
        "hdfs('out', o)",
    ],
)
def test_append(run, target):
    for keep in ("$.n < 9", "$.n == 9", "$.n > 9"):
        run(f"read(jsonl('in')) -> filter {keep} -> write({target})", o={"append": True})
    assert run(f"read({target})", o={}) == [{"n": n} for n in range(20)]


def test_append_ends_the_last_line_and_checks_the_header(run):
    Path("a.csv").write_bytes(b"a,b\r\n1,2")
    assert run("[{a: 3, b: 4}] -> write(csv('a.csv', {append: true})) -> read()") == [
        {"a": 1, "b": 2},
        {"a": 3, "b": 4},
    ]
    with pytest.raises(JaqlError, match="cannot append"):
        run("[{b: 3, a: 4}] -> write(csv('a.csv', {append: true}))")


class Killed(BaseException):
    pass


CHANGES = ["move", "swap", "remove", "remove_tree", "remove_if_empty"]


def die_after(patch, store, count, counted):
    done = []

    def mortal(name, operation):
        def step(*arguments):
            if len(done) >= count:
                raise Killed
            result = operation(*arguments)
            done.extend({name}.intersection(counted))
            return result

        return step

    for name in CHANGES:
        patch.setattr(store, name, mortal(name, getattr(store, name)))


FOLDER, FILE, BY_KEY = {}, {"parts": False}, {"partitionBy": "k"}
APPEND = {"append": True}
SAME_SHAPE = [
    *itertools.product([None, FOLDER, BY_KEY], [FOLDER, BY_KEY, BY_KEY | APPEND]),
    *itertools.product([None, FILE], [FILE, FILE | APPEND]),
]
OTHER_SHAPE = [(FILE, FOLDER), (FOLDER, FILE)]


@pytest.fixture
def memory_url(tmp_path):
    return f"memory:/{tmp_path}"


@pytest.mark.parametrize(
    ("place", "before", "options"),
    [("tmp_path", *change) for change in SAME_SHAPE + OTHER_SHAPE]
    + [("memory_url", *change) for change in SAME_SHAPE]
    + [("s3_url", *change) for change in OTHER_SHAPE],
)
def test_a_commit_killed_at_any_step(request, monkeypatch, place, before, options):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.001)
    monkeypatch.setattr(locks, "_PAUSES", (0, 0))
    monkeypatch.setattr(RemoteStore, "move_all", WritableStore.move_all)
    old, new = [{"n": 1, "k": 1}, {"n": 2, "k": 2}], [{"n": 3, "k": 2}, {"n": 4, "k": 3}]
    kept = old if before is not None and "append" in options else []
    store = LocalStore if place == "tmp_path" else RemoteStore

    def outcome(location):
        try:
            return sorted(read(jsonl(location)), key=lambda row: row["n"])
        except JaqlError:
            return None

    for last_step in itertools.count():
        location = f"{request.getfixturevalue(place)}/{last_step}"
        if before is not None:
            write(old, jsonl(location, **before))
        sink = open_sink(jsonl(location, **options))
        receipts = [sink.write(n, [[row]], None) for n, row in enumerate(new)]
        with monkeypatch.context() as patch:
            # Only moves change what S3 shows, and its listings are slow.
            die_after(patch, store, last_step, ["move"] if place == "s3_url" else CHANGES)
            try:
                sink.commit(receipts, None)
                break
            except Killed:
                pass
        assert outcome(location) in (None if before is None else old, kept + new)
        assert place == "s3_url" or read(write(new[:1], jsonl(location))) == new[:1]
    assert last_step > 0
    assert outcome(location) == kept + new


@pytest.mark.parametrize("before", [{}, {"parts": False}])
@pytest.mark.parametrize("place", ["", "memory:/"])
def test_a_failed_move_is_taken_back(monkeypatch, tmp_path, place, before):
    monkeypatch.setattr(LocalStore, "can_swap", lambda *_: False)
    store = RemoteStore if place else LocalStore
    target = write([{"k": 1}], jsonl(f"{place}{tmp_path}/out", **before))
    move = store.move

    def failing(self, source, to):
        if "k=3" in to:
            raise OSError(errno.EIO, "gone")
        move(self, source, to)

    monkeypatch.setattr(store, "move", failing)
    with pytest.raises(JaqlError, match="gone"):
        write([{"k": 2}, {"k": 3}], jsonl(target["location"], partitionBy="k"))
    assert read(target) == [{"k": 1}]


@pytest.mark.parametrize("prefix", ["", "memory:/"])
@pytest.mark.parametrize("name", ["out", "out.jsonl"])
def test_writers_at_once_lose_nothing(tmp_path, prefix, name):
    target = jsonl(f"{prefix}{tmp_path}/{name}", append=True)
    writers = [threading.Thread(target=write, args=([n, n], target)) for n in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted(read(target)) == [0, 0, 1, 1, 2, 2, 3, 3]
