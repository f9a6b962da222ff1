"""Dying workers, interruptions and full disks."""

import errno
import io
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from jaqldask import JaqlError, Session

ROWS = [{"id": n, "key": n % 500, "pad": "x" * 200} for n in range(4000)]


def dies_once_at(wanted, flag):
    def through(number):
        if number == wanted and not os.path.exists(flag):
            open(flag, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    return through


@pytest.fixture(params=["processes", "cluster"])
def mortal(request):
    if request.param == "processes":
        yield "processes"
        return
    cluster = request.getfixturevalue("cluster")
    yield cluster
    cluster.wait_for_workers(2)


def test_a_worker_dies_in_a_join_that_is_being_written(mortal, save, tmp_path):
    session = Session(scheduler=mortal, split_size=100_000)
    query = """
        join preserve a in read(jsonl(path)), preserve b in read(jsonl(path)) where a.id == b.id
        into through(a.id) -> write(jsonl(out)) -> read()
    """
    flag, out = tmp_path / "died", str(tmp_path / "out")
    found = session.run(
        query, path=save("a.jsonl", ROWS), out=out, through=dies_once_at(3000, flag)
    )
    assert flag.exists()
    assert sorted(found) == list(range(4000))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "died", "out"]


def test_a_task_that_always_kills_its_worker_is_an_error(save, tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("1\n")
    with pytest.raises(JaqlError, match="a worker died"):
        Session(scheduler="processes").run(
            "read(jsonl(path)) -> transform die($) -> write(jsonl(out))",
            path=save("a.jsonl", [1]),
            out=str(out),
            die=lambda _: os.kill(os.getpid(), signal.SIGKILL),
        )
    assert out.read_text() == "1\n"


@pytest.mark.parametrize("local", ["sync", "threads", "processes"])
def test_spill_files_go_after_success_and_failure(local, save, tmp_path):
    spill = tmp_path / "spill"
    session = Session(scheduler=local, spill_dir=spill, memory_limit="20MB", split_size="2MB")
    session.run("rows = read(jsonl(path)) -> sort by [$.key]", path=save("a.jsonl", ROWS))
    spilled = session.run(
        "rows -> transform [files(), $.pad] -> top 1", files=lambda: len(list(spill.glob("*/*")))
    )
    assert spilled[0][0] > 0
    with pytest.raises(JaqlError, match="cannot multiply"):
        session.run("rows -> transform $.pad * 2")
    assert list(spill.iterdir()) == []


def test_a_spill_folder_that_cannot_be_written(save):
    path = save("a.jsonl", ROWS)
    with pytest.raises(JaqlError, match="cannot spill"):
        Session(spill_dir=f"{path}/spill").run("read(jsonl(p)) -> sort by [$.key]", p=path)


@pytest.mark.parametrize("local", ["sync", "threads"])
def test_a_disk_that_fills_while_spilling(local, save, tmp_path, monkeypatch):
    class Filling(io.FileIO):
        def write(self, data):
            if self.tell():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    monkeypatch.setattr("jaqldask.runtime.blocks.open", Filling, raising=False)
    spill, out = tmp_path / "spill", tmp_path / "out.jsonl"
    out.write_text("1\n")
    session = Session(local, spill_dir=spill, memory_limit="1MB", split_size="2MB")
    query = "read(jsonl(path)) -> sort by [$.key] -> write(jsonl(out))"
    with pytest.raises(JaqlError, match=r"cannot spill .* No space left"):
        session.run(query, path=save("a.jsonl", ROWS), out=str(out))
    assert out.read_text() == "1\n"
    assert {path.name for path in tmp_path.rglob("*")} == {"a.jsonl", "out.jsonl", "spill"}


SLOW = """
import pathlib, time
def slow(row):
    pathlib.Path("started").touch()
    time.sleep(0.05)
    return row
"""


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_nothing_behind(interruption, save, tmp_path):
    save("a.jsonl", ROWS)
    (tmp_path / "slow.py").write_text(SLOW)
    (tmp_path / "out.jsonl").write_text("1\n")
    (tmp_path / "tmp").mkdir()
    query = "read(jsonl('a.jsonl')) -> sort by [$.key] -> transform slow($)"
    query += " -> write(jsonl('out.jsonl'))"
    options = ["--scheduler", "processes", "--functions", "slow.py", "-e", query]
    command = subprocess.Popen(
        [sys.executable, "-m", "jaqldask", *options],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"},
        stderr=subprocess.PIPE,
    )
    while not (tmp_path / "started").exists():
        assert command.poll() is None
        time.sleep(0.05)
    workers = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(interruption)
    assert b"Traceback" not in command.communicate()[1]
    assert command.returncode != 0
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(workers, 5)[1])
    assert (tmp_path / "out.jsonl").read_text() == "1\n"
    left = {path.name for path in tmp_path.rglob("*")}
    assert left == {"a.jsonl", "slow.py", "out.jsonl", "started", "tmp"}


def test_a_script_needs_no_main_guard_and_leaves_nothing_behind(save, tmp_path):
    script, temporary = tmp_path / "script.py", tmp_path / "tmp"
    temporary.mkdir()
    script.write_text(
        "import jaqldask, psutil\n"
        "session = jaqldask.Session(scheduler='processes', split_size=400_000)\n"
        "query = 'read(jsonl(p)) -> sort by [$.pad] -> write(HadoopTemp())'\n"
        f"session.run('kept := ' + query, p={save('a.jsonl', ROWS)!r})\n"
        "print(session.run('read(kept) -> count()'))\n"
        "print(*[child.pid for child in psutil.Process().children(recursive=True)])\n"
    )
    done = subprocess.run(
        [sys.executable, script],
        env={**os.environ, "TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
        check=True,
    )
    count, *workers = map(int, done.stdout.split())
    assert (count, done.stderr) == (4000, "")
    assert workers
    left = [each for each in psutil.process_iter() if each.pid in workers]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(left, 5)[1])
    assert list(temporary.iterdir()) == []
