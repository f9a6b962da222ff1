"""Keeps an engine warm in a process of its own, and measures its time and memory."""

import os
import pickle
import shutil
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import answers, engines, floors
from benchmarks.suites import JOBS

FLOORS = {"read": floors.ReadFloor, "decode": floors.DecodeFloor}
ENGINES = {
    "jaqldask": engines.Jaqldask,
    "baseline": engines.Baseline,
    "duckdb": engines.DuckDB,
    "polars": engines.Polars,
    "pyspark": engines.Spark,
    "dask.bag": engines.Bag,
    **FLOORS,
}
SAMPLE_SECONDS = 0.02
SAMPLES_PER_LISTING = 20


class EngineError(Exception):
    """The engine failed, died or took too long."""


@dataclass(frozen=True)
class Request:
    job: str
    locations: dict[str, str]
    out: str
    runs: int
    on_json: bool = False


@dataclass(frozen=True)
class Reply:
    seconds: list[float]
    rows: list[list]


class Host:
    def __init__(self, engine: str, scratch: Path):
        self.command = [sys.executable, "-m", "benchmarks.host", engine]
        self.scratch = scratch
        self.log = scratch / f"{engine}.log"
        self.process = None

    def ask(self, request: Request, timeout: float) -> tuple[Reply, int]:
        """The reply, and the peak resident bytes of the engine's largest process."""
        if self.process is None:
            self._start()
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        with ThreadPoolExecutor(1) as reader:
            pending = reader.submit(pickle.load, self.process.stdout)
            peak = self._peak_until(pending, time.monotonic() + timeout)
            if not pending.done() or pending.exception():
                cause = self.log.read_text()[-2000:] if pending.done() else f"over {timeout:g} s"
                self._kill()
                raise EngineError(cause)
        if isinstance(pending.result(), str):
            raise EngineError(pending.result())
        return pending.result(), peak

    def close(self):
        if self.process:
            try:
                self.process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                self._kill()

    def _start(self):
        checkout = str(Path(__file__).parent.parent)
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.scratch,
                env=os.environ | {"PYTHONPATH": checkout, "TMPDIR": str(self.scratch)},
            )

    def _family(self):
        return [self.process, *self.process.children(recursive=True)]

    def _peak_until(self, pending, deadline):
        peak = 0
        while not pending.done() and time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess):
                family = self._family()
                for _ in range(SAMPLES_PER_LISTING):
                    peak = max(peak, *(process.memory_info().rss for process in family))
                    wait([pending], SAMPLE_SECONDS)
        return peak

    def _kill(self):
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.process = None


def _measure(engine, request: Request) -> Reply:
    job = JOBS[request.job].on_json() if request.on_json else JOBS[request.job]
    folder = Path(request.out).parent
    seconds = []
    with engine.prepared(job, request.locations, request.out) as action:
        for _ in range(request.runs):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            start = time.perf_counter()
            result = action()
            seconds.append(time.perf_counter() - start)
    return Reply(seconds, [] if job.writes else answers.as_rows(result))


def _serve(name):
    # Whatever the engine prints goes to the log, so that it cannot garble a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    engine = ENGINES[name]()
    while sys.stdin.buffer.peek():
        request = pickle.load(sys.stdin.buffer)
        try:
            reply = _measure(engine, request)
        except Exception:  # noqa: BLE001 - the other jobs still run, and the report shows this
            reply = traceback.format_exc(limit=-3)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    from benchmarks import host  # Replies must pickle under this name, not as `__main__`.

    host._serve(sys.argv[1])
