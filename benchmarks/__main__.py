"""The benchmark's command line."""

import json
import os
import platform
import sys
import tempfile
from contextlib import closing
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import click
import psutil

from benchmarks import report
from benchmarks.host import ENGINES
from benchmarks.runner import Runner
from benchmarks.suites import SUITES

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "jaqldask-benchmarks"
FILE = click.Path(dir_okay=False, path_type=Path)


def _chosen_jobs(patterns, with_s3):
    chosen = {}
    for pattern in patterns.split(","):
        matches = [
            (suite, job)
            for suite, jobs in SUITES.items()
            for job in jobs
            if (fnmatch(suite, pattern) or fnmatch(job.name, pattern))
            and (with_s3 or not any(dataset.bucket for dataset in job.inputs.values()))
        ]
        if not matches:
            raise click.BadParameter(f"no suite or job matches {pattern}", param_hint="--jobs")
        chosen |= {job.name: (suite, job) for suite, job in matches}
    return list(chosen.values())


def _use_s3(port):
    endpoint = f"http://127.0.0.1:{port}"
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        FSSPEC_S3_ENDPOINT_URL=endpoint,
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )


def _machine():
    memory = psutil.virtual_memory().total / 2**30
    python = platform.python_version()
    return f"{os.cpu_count()} cores ({platform.machine()}), {memory:.0f} GiB, Python {python}"


def _measure(runner, jobs, json_path):
    versions = {name: version(ENGINES[name].package) for name in runner.engines}
    run = {"machine": _machine(), "size": runner.megabytes, "versions": versions, "suites": {}}
    for suite, job in jobs:
        result = runner.run(job)
        run["suites"].setdefault(suite, []).append(result)
        click.echo(report.progress(result), err=True)
        if json_path:  # After every job, so that an interrupted run keeps its figures.
            json_path.write_text(json.dumps(run, indent=1) + "\n")
    return run


@click.command(
    context_settings={"show_default": True},
    epilog="\n\n".join(
        f"{name}: {', '.join(j.name for j in jobs)}" for name, jobs in SUITES.items()
    ),
)
@click.option("--size", default=500.0, help="Megabytes of events; other inputs scale with it.")
@click.option("--jobs", default="*", help="Suites or jobs, separated by commas; * is a wildcard.")
@click.option("--engines", default=",".join(ENGINES), help="Engines and floors to run.")
@click.option("--repeat", default=2, type=click.IntRange(1), help="Timed runs; the best counts.")
@click.option("--timeout", default=300.0, help="Seconds that an engine may spend on a job.")
@click.option("--cache", default=CACHE, type=click.Path(path_type=Path), help="Keeps the inputs.")
@click.option("--s3-port", type=int, help="An S3 server on 127.0.0.1, as .ci/s3.sh starts it.")
@click.option("--prepare", is_flag=True, help="Only build the inputs.")
@click.option("--json", "json_path", type=FILE, help="Save the results here.")
@click.option("--load", type=FILE, help="Run nothing; report these saved results.")
@click.option("--chart", type=FILE, help="Draw the chosen jobs as an SVG file.")
def main(size, jobs, engines, repeat, timeout, cache, s3_port, prepare, json_path, load, chart):
    """Run the same jobs on jaqldask and its peers, check the answers, and print the times.

    Each engine stays warm in a process of its own and has every core. PySpark and dask.bag run
    once after a warm-up on a small input; the others run once untimed, then --repeat times.
    """
    chosen = _chosen_jobs(jobs, with_s3=bool(s3_port))
    names = engines.split(",")
    if unknown := set(names) - set(ENGINES):
        raise click.BadParameter(f"unknown: {', '.join(sorted(unknown))}", param_hint="--engines")
    if s3_port:
        _use_s3(s3_port)
    if load:
        run = json.loads(load.read_text())
    else:
        with (
            tempfile.TemporaryDirectory(prefix="jaqldask-benchmarks-") as scratch,
            closing(Runner(cache.resolve(), Path(scratch), size, names, repeat, timeout)) as runner,
        ):
            if prepare:
                for _, job in chosen:
                    runner.prepare(job)
                return
            run = _measure(runner, chosen, json_path)
    click.echo(report.tables(run))
    if chart:
        from benchmarks.chart import draw

        draw(run, [job.name for _, job in chosen], chart)
    sys.exit(any(result["problems"] for suite in run["suites"].values() for result in suite))


if __name__ == "__main__":
    main()
