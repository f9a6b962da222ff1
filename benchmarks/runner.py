"""Runs one job on every engine in turn, and checks that the answers agree."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import answers
from benchmarks.datasets import files_at
from benchmarks.host import ENGINES, FLOORS, EngineError, Host, Request
from benchmarks.job import Job
from jaqldask.errors import JaqlError

WARM_UP_MEGABYTES = 2


@dataclass
class Runner:
    cache: Path
    scratch: Path
    megabytes: float
    engines: list[str]
    repeat: int
    timeout: float
    hosts: dict[str, Host] = field(default_factory=dict)

    def prepare(self, job: Job) -> int:
        """Builds the job's inputs, and gives their size in bytes."""
        self._locations(job, min(WARM_UP_MEGABYTES, self.megabytes))
        paths = [dataset.stored(self.cache, self.megabytes) for dataset in job.inputs.values()]
        return sum(file.stat().st_size for path in paths for file in files_at(path))

    def run(self, job: Job) -> dict:
        result = {"job": job.name, "against": job.against, "bytes": 0}
        result |= {"engines": {}, "problems": {}}
        try:
            result["bytes"] = self.prepare(job)
            self._compare(job, result["engines"], result["problems"])
        except (EngineError, JaqlError) as error:
            # An input could not be built, or an answer could not be checked.
            result |= {"engines": {}, "problems": {"jaqldask": str(error)}}
        return result

    def _compare(self, job, figures, problems):
        found = {}
        for name in self.engines:
            if not ENGINES[name].can_run(job):
                continue
            try:
                figures[name], rows = self._time(name, job)
            except EngineError as error:
                problems[name] = str(error)
                continue
            if name not in FLOORS and (name != "baseline" or job.same_answer):
                found[name] = rows
        if not found:
            return
        referee, expected = self._expected(job, found)
        for name, rows in found.items():
            if difference := answers.difference(job, rows, expected):
                problems[name] = f"disagrees with {referee}: {difference}"
                del figures[name]

    def close(self):
        for host in self.hosts.values():
            host.close()

    def _time(self, name, job):
        if ENGINES[name].slow:
            self._ask(name, job, min(WARM_UP_MEGABYTES, self.megabytes), runs=1)
            reply, peak = self._ask(name, job, self.megabytes, runs=1)
            seconds = reply.seconds[0]
        else:
            reply, peak = self._ask(name, job, self.megabytes, runs=1 + self.repeat)
            seconds = min(reply.seconds[1:])
        rows = None if name in FLOORS else self._answer(job, reply)
        figures = {"seconds": seconds, "peak_bytes": peak}
        if job.reports:
            figures[job.reports] = rows[0][0]
        return figures, rows

    def _expected(self, job, found):
        if "duckdb" in found:
            return "duckdb", found["duckdb"]
        if job.sql:
            reply, _ = self._ask("duckdb", job.on_json(), self.megabytes, runs=1, on_json=True)
            return "duckdb", self._answer(job.on_json(), reply)
        return list(found.items())[-1]

    def _ask(self, name, job, megabytes, runs, on_json=False):
        if name not in self.hosts:
            self.hosts[name] = Host(name, self.scratch)
        request = Request(job.name, self._locations(job, megabytes), self._out(job), runs, on_json)
        return self.hosts[name].ask(request, self.timeout)

    def _answer(self, job, reply):
        return answers.digest(job, self._out(job)) if job.writes else reply.rows

    def _locations(self, job, megabytes):
        return {name: data.location(self.cache, megabytes) for name, data in job.inputs.items()}

    def _out(self, job):
        suffix = f".{job.writes}" if job.writes in ("jsonl", "csv", "parquet") else ""
        return str(self.scratch / "out" / f"rows{suffix}")
