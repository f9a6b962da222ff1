"""Versions of a job that need setting up: context managers that yield the function to time."""

import json
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.engines import CORES, warm_pool


def query(text, **settings):
    """Runs Jaql text in a session with these settings."""

    @contextmanager
    def routine(**locations):
        import jaqldask

        yield partial(jaqldask.Session(**settings).run, text, **locations)

    return routine


def on_cluster(text):
    @contextmanager
    def routine(**locations):
        from distributed import Client

        with (
            Client(
                n_workers=CORES, threads_per_worker=1, dashboard_address="127.0.0.1:0"
            ) as client,
            query(text, scheduler=client)(**locations) as action,
        ):
            yield action

    return routine


def command_line(text):
    @contextmanager
    def routine(**locations):
        variables = [f"--var={name}={location}" for name, location in locations.items()]
        command = [Path(sys.executable).with_name("jaqldask"), *variables, "-e", text]
        yield lambda: json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))

    return routine


@contextmanager
def importing_dask_bag(**locations):
    yield partial(subprocess.check_call, [sys.executable, "-c", "import dask.bag"])


def on_pool(function, load=str):
    """Times `function(load(events))`, with Dask's default scheduler set to a warm pool."""

    @contextmanager
    def routine(events):
        import dask

        loaded = load(events)
        with dask.config.set(scheduler=warm_pool()):
            yield partial(function, loaded)

    return routine
