"""A table appears whole or not at all, on every store."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Barrier

import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.descriptor import open_sink
from jaqldask.io.stores import locks
from jaqldask.io.stores.locate import locate

OLD = [{"a": n, "b": "old"} for n in range(3)]
NEW = [{"a": n, "b": "new"} for n in range(4)]
CHANGES = ("create", "move", "remove", "remove_tree", "remove_if_empty")


@pytest.fixture(params=["local", "s3_url", "hdfs_url", "webhdfs_url"])
def root(request, tmp_path):
    return str(tmp_path) if request.param == "local" else request.getfixturevalue(request.param)


def write(location, rows, **options):
    options = {"storage": "[a]; [b]"} | options
    Session("sync").run("rows -> write(table(t, options))", rows=rows, t=location, options=options)


def read(location):
    """The rows, or None if there is no table."""
    try:
        return Session("sync").run("read(table(t))", t=location)
    except JaqlError as error:
        if "there is no table" not in error.message:
            raise
        return None


def staged(location, rows, **options):
    """A write of two parts that is ready to commit, and the function that commits it."""
    sink = open_sink({"type": "table", "location": location, "options": options})
    sink.prepare()
    parts = [[rows[:2]], [rows[2:]]]
    facts = sink.conclude([sink.survey(part) for part in parts])
    receipts = [sink.write(number, part, facts) for number, part in enumerate(parts)]
    return sink, lambda: sink.commit(receipts, facts)


def files(location):
    store, path = locate(location, {})

    def under(folder):
        for entry in store.children(folder):
            yield from under(entry.path) if entry.is_folder else [entry.name]

    return sorted(under(path))


def test_a_table_is_replaced_only_on_request(root):
    write(t := f"{root}/t", OLD)
    with pytest.raises(JaqlError, match="already exists"):
        write(t, NEW)
    assert read(t) == OLD
    Session("sync").run("read(table(t)) -> top 1 -> write(table(t, {overwrite: true}))", t=t)
    assert read(t) == OLD[:1]
    assert len(files(t)) == 2


@pytest.mark.parametrize("name", ["t", "t/notes.txt", "t/group-0/notes.txt"])
def test_other_files_are_refused_before_any_work(root, name):
    store, path = locate(f"{root}/{name}", {})
    with store.create(path) as file:
        file.write(b"mine")
    work = []
    query = "arrayRead([1]) -> transform {a: note($)} -> write(table(t, {overwrite: true}))"
    with pytest.raises(JaqlError, match="cannot write a table"):
        Session("sync").run(query, t=f"{root}/t", note=work.append)
    assert (work, len(files(root))) == ([], 1)


def test_an_empty_folder_is_used_and_survives_a_failure(tmp_path):
    with pytest.raises(JaqlError):
        write(str(tmp_path), OLD, schema="a, b: int")
    assert os.listdir(tmp_path) == []
    write(str(tmp_path), OLD)
    assert sorted(os.listdir(tmp_path)) == ["_table.json", "group-0", "group-1"]


def test_readers_see_nothing_until_the_table_is_closed(root):
    _, commit = staged(t := f"{root}/t", NEW)
    assert read(t) is None
    commit()
    assert read(t) == NEW


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_racing_writers_one_wins(root, overwrite):
    t, start = f"{root}/t", Barrier(3)
    if overwrite:
        write(t, OLD)
    contents = [[{"writer": writer, "n": n} for n in range(4)] for writer in range(3)]

    def race(rows):
        sink, commit = staged(t, rows, overwrite=overwrite)
        start.wait()
        try:
            commit()
        except JaqlError:
            sink.abort()
            return None
        return rows

    with ThreadPoolExecutor(3) as pool:
        [winner] = filter(None, pool.map(race, contents))
    assert read(t) == winner
    assert len(files(t)) == 3


def test_routed_outputs_fail_together(root):
    a, b = f"{root}/a", f"{root}/b"
    sink, commit = staged([a, b], NEW, partitioner=Session().run("fn(row) 0"))
    write(b, OLD)
    with pytest.raises(JaqlError, match="another write closed a table"):
        commit()
    sink.abort()
    assert (read(a), read(b), files(a)) == (None, OLD, [])


def break_store(patch, location, step, error, for_good):
    """Make the change with this number fail, and perhaps each later one."""
    kind, steps = type(locate(location, {})[0]), count()

    def failing(real):
        def change(*arguments):
            number = next(steps)
            if number == step or (for_good and number > step):
                raise error
            return real(*arguments)

        return change

    for name in CHANGES:
        patch.setattr(kind, name, failing(getattr(kind, name)))
    return steps


class Death(BaseException):
    """After it, the store takes no more changes from the writer: it cannot clean up."""


@pytest.mark.parametrize(
    ("root", "before"),
    [("local", None), ("local", OLD), ("s3_url", None), ("hdfs_url", None)],
    indirect=["root"],
)
def test_a_write_that_dies_at_any_step(root, before, monkeypatch):
    outcomes = []
    for step in count():
        t = f"{root}/t{step}"
        if before:
            write(t, before)
        _, commit = staged(t, NEW, overwrite=True)
        with monkeypatch.context() as patch:
            break_store(patch, t, step, Death(), for_good=True)
            try:
                commit()
                break
            except Death:
                pass
        outcomes.append(read(t))
        with monkeypatch.context() as patch:
            patch.setattr(locks, "LEASE_SECONDS", 0.3)
            write(t, OLD[:1], overwrite=outcomes[-1] is not None)
        assert (read(t), len(files(t))) == (OLD[:1], 3)
    closed = outcomes.index(NEW)
    assert closed > 0
    assert outcomes == [before] * closed + [NEW] * (len(outcomes) - closed)


@pytest.mark.parametrize("before", [None, OLD])
def test_a_store_error_at_any_step_changes_all_outputs_or_none(tmp_path, before, monkeypatch):
    route = Session().run("fn(row) if (row.a < 1) 0 else 1")
    for step in count():
        pair = [f"{tmp_path}/{step}/a", f"{tmp_path}/{step}/b"]
        for t in pair if before else []:
            write(t, before)
        sink, commit = staged(pair, NEW, overwrite=True, partitioner=route)
        with monkeypatch.context() as patch:
            steps = break_store(patch, pair[0], step, OSError("disk trouble"), for_good=False)
            try:
                commit()
                expected = [NEW[:1], NEW[1:]]
            except JaqlError:
                sink.abort()
                expected = [before, before]
                assert len(files(f"{tmp_path}/{step}")) == (6 if before else 0)
        assert list(map(read, pair)) == expected
        if next(steps) <= step:
            break


KILLER = """
import itertools, os, signal, sys
import jaqldask

def write(name):
    query = "rows -> write(table(t, {storage: '[a]; [b]'}))"
    jaqldask.Session("sync").run(query, rows=%r, t=os.path.join(sys.argv[1], name))

def die_at(step):
    steps = itertools.count()
    def hook(event, arguments):
        changes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "fcntl.flock")
        if (changes or (event == "open" and arguments[1] == "w")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

write("warm")
for step in itertools.count():
    if not os.fork():
        die_at(step)
        write(str(step))
        os._exit(0)
    print(status := os.wait()[1], flush=True)
    if status != signal.SIGKILL:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_process_killed_at_each_system_call(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", KILLER % NEW, str(tmp_path)])
    *killed, finished = map(int, output.split())
    assert (set(killed), finished) == ({signal.SIGKILL}, 0)
    outcomes = [read(f"{tmp_path}/{step}") for step in range(len(killed))]
    closed = outcomes.index(NEW)
    assert outcomes == [None] * closed + [NEW] * (len(outcomes) - closed)
    for step in range(closed):
        write(t := f"{tmp_path}/{step}", OLD)
        assert (read(t), len(files(t))) == (OLD, 3)
