"""`dask scheduler` and `dask worker` as programs, each in a folder of its own."""

import os
import subprocess
import sys

import pytest
from distributed import Client

from jaqldask import Session


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    address = str(tmp_path_factory.mktemp("cluster") / "scheduler.json")
    common = ["--scheduler-file", address, "--host", "127.0.0.1", "--no-dashboard"]
    scheduler = ["scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    programs = []
    for arguments in (scheduler, worker, worker):
        folder = tmp_path_factory.mktemp(arguments[0])
        programs.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=folder,
                env={**os.environ, "TMPDIR": str(folder)},
                stderr=subprocess.DEVNULL,
            )
        )
    try:
        with Client(scheduler_file=address, set_as_default=False, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            yield client
    finally:
        for program in programs:
            program.kill()
            program.wait()


def test_relative_paths_are_the_clients(remote, save, orders, tmp_path, monkeypatch):
    save("orders.jsonl", orders)
    monkeypatch.chdir(tmp_path)
    query = "read(jsonl('orders.jsonl')) -> sort by [$.total] -> write(jsonl('sorted')) -> read()"
    found = Session(scheduler=remote, split_size=5000).run(query)
    assert found == sorted(orders, key=lambda order: order["total"])


def test_temporary_outputs_need_no_shared_folder(remote, save, orders, tmp_path):
    # Like a folder on another machine, this one resolves elsewhere for each worker.
    if not os.path.isdir("/proc/self/cwd"):
        pytest.skip("needs /proc")
    path = save("orders.jsonl", orders)
    query = "read(jsonl(path)) -> group by k = $.user into [k, count($)] -> sort by [$]"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        session = Session(scheduler=remote, split_size=5000, spill_dir="/proc/self/cwd/scratch")
        assert session.run(session.explain(query, path=path), path=path) == Session().run(
            query, path=path
        )
        assert any(stage.name.endswith("keep") for stage in session.stats.stages)


def test_tasks_are_named_after_their_operators(remote, save, orders):
    session = Session(scheduler=remote, split_size=5000)
    session.run("read(jsonl(p)) -> filter $.id > 3 -> top 2 by [$.id]", p=save("o.jsonl", orders))
    names = remote.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))
    assert "read-filter-top" in names
