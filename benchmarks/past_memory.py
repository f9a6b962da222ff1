"""Sorts, joins and groups an input of four times the workers' memory, and checks the answers."""

import hashlib
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from logging import ERROR
from pathlib import Path

import click
import psutil

import jaqldask

WORKERS = 2
PAD_BYTES = 200
HALF = "read(jsonl(rows)) -> filter mod($.id, 2) == {}"


def pad_of(number):
    return hashlib.shake_128(b"%d" % number).hexdigest(PAD_BYTES)


def generate(path, size):
    count = size // (2 * PAD_BYTES + 20) // 2 * 2
    with path.open("w") as out:
        out.writelines(f'{{"id":{n},"pad":"{pad_of(n)}"}}\n' for n in range(count))
    return count


def sort(run, out, count):
    run("read(jsonl(rows)) -> sort by [$.pad] -> write(jsonl(out))")
    last, seen = b"", 0
    with out.open("rb") as lines:
        for line in lines:
            pad = line.partition(b"pad")[2]
            if pad <= last:
                return False
            last, seen = pad, seen + 1
    return seen == count


def join(run, out, count):
    text = f"""join a in ({HALF.format(0)}), b in ({HALF.format(1)}) where a.id + 1 == b.id
               into strLen(strcat(a.pad, b.pad)) -> sum()"""
    return run(text) == count * 2 * PAD_BYTES


def group(run, out, count):
    text = "read(jsonl(rows)) -> group by $.pad into count($) * max($[*].id) -> sum()"
    return run(text) == count * (count - 1) // 2


def peaks(pending):
    """The most resident bytes of this process, and of any worker."""
    client, own, peak = psutil.Process(), 0, 0
    while not wait([pending], 0.05).done:
        with suppress(psutil.NoSuchProcess):
            own, workers = max(own, client.memory_info().rss), client.children(recursive=True)
            peak = max([peak, *(worker.memory_info().rss for worker in workers)])
    return own, peak


@click.command(context_settings={"show_default": True})
@click.option("--memory", default=500, help="Megabytes for each of the two workers.")
@click.option("--cluster", is_flag=True, help="Use a local cluster, and not the process pool.")
def main(memory, cluster):
    limit = memory * 10**6
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        rows, out = folder / "rows.jsonl", folder / "out.jsonl"
        count = generate(rows, 4 * WORKERS * limit)
        if cluster:
            from distributed import Client

            settings = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
            client = Client(n_workers=WORKERS, memory_limit=limit, silence_logs=ERROR, **settings)
            session = jaqldask.Session(held.enter_context(client))
            workers = client.nthreads()
        else:
            session = jaqldask.Session("processes", workers=WORKERS, memory_limit=WORKERS * limit)

        def run(text):
            return session.run(text, rows=str(rows), out=str(out))

        click.echo(f"{rows.stat().st_size / 1e6:.0f} MB, {count:,} rows")
        for job in (sort, join, group):
            started = time.perf_counter()
            with ThreadPoolExecutor(1) as thread:
                pending = thread.submit(job, run, out, count)
                own, peak = (size // 10**6 for size in peaks(pending))
            if not pending.result():
                raise click.ClickException(f"{job.__name__} gave a wrong answer")
            if cluster and client.nthreads() != workers:
                raise click.ClickException(f"a worker ran out of memory in {job.__name__}")
            seconds = time.perf_counter() - started
            click.echo(f"{job.__name__}: {seconds:.0f} s, client {own} MB, worker {peak} MB")


if __name__ == "__main__":
    main()
