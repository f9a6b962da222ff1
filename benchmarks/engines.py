"""How each engine opens the inputs, runs its version of a job, and writes or returns the rows."""

import csv
import json
import os
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.datasets import files_at
from benchmarks.job import Job

CORES = os.cpu_count()
COMMON_FORMATS = {"jsonl", "csv", "parquet", "lines"}


class Engine:
    """Made once, in a process of its own. Only `run` is timed."""

    package: str
    slow = False
    """Whether to run once after a small warm-up, and not several times."""
    reads_s3 = True

    @classmethod
    def version_of(cls, job: Job):
        """This engine's way of asking the job's question, or None."""
        raise NotImplementedError

    @classmethod
    def can_run(cls, job: Job) -> bool:
        return (
            bool(cls.version_of(job))
            and job.writes in {None, *COMMON_FORMATS}
            and all(dataset.format in COMMON_FORMATS for dataset in job.inputs.values())
            and (cls.reads_s3 or not any(dataset.bucket for dataset in job.inputs.values()))
        )

    @contextmanager
    def prepared(self, job: Job, locations: dict[str, str], out: str):
        """Yields the function to time."""
        tables = {name: self.opener(job.inputs[name], at) for name, at in locations.items()}
        yield lambda: self.run(job, {name: open_() for name, open_ in tables.items()}, out)

    def opener(self, dataset, location):
        """A function that opens the input, with its column types worked out in advance."""
        raise NotImplementedError

    def run(self, job, tables, out):
        raise NotImplementedError


def _pattern(location):
    return f"{location}/*" if Path(location).is_dir() else location


class Jaqldask(Engine):
    package = "jaqldask"

    def __init__(self):
        import jaqldask

        self.session = jaqldask.Session()

    @classmethod
    def can_run(cls, job):
        return True

    @contextmanager
    def prepared(self, job, locations, out):
        if callable(job.jaql):
            with job.jaql(**locations) as action:
                yield action
        else:
            yield partial(self.session.run, job.jaql, out=out, **locations)


class Baseline(Engine):
    package = "jaqldask"

    @classmethod
    def can_run(cls, job):
        return job.baseline is not None

    def prepared(self, job, locations, out):
        return job.baseline(**locations)


class DuckDB(Engine):
    package = "duckdb"

    def __init__(self):
        import duckdb

        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.db.sql("SET enable_progress_bar = false; SET enable_external_file_cache = false")

    @classmethod
    def version_of(cls, job):
        return not job.baseline and job.sql

    def opener(self, dataset, location):
        if dataset.bucket and not self.db.filesystem_is_registered("s3"):
            import fsspec

            # Its own S3 client is an extension that it would have to download.
            self.db.register_filesystem(fsspec.filesystem("s3"))
        empty = self.db.from_arrow(dataset.schema().empty_table())
        columns = dict(zip(empty.columns, map(str, empty.types), strict=True))
        read_csv = partial(self.db.read_csv, columns=columns, auto_detect=False)
        read = {
            "jsonl": partial(self.db.read_json, columns=columns, format="newline_delimited"),
            "csv": partial(read_csv, header=True),
            "lines": partial(read_csv, header=False, sep="\t"),
            "parquet": self.db.read_parquet,
        }[dataset.format]
        return partial(read, _pattern(location))

    def run(self, job, tables, out):
        for name, table in tables.items():
            table.create_view(name)
        if not job.writes:
            return self.db.sql(job.sql).fetchall()
        format = "json" if job.writes == "jsonl" else job.writes
        self.db.execute(f"COPY ({job.sql}) TO $out (FORMAT {format})", {"out": out})
        return None


class Polars(Engine):
    package = "polars"
    reads_s3 = False

    def __init__(self):
        import polars

        self.pl = polars

    @classmethod
    def version_of(cls, job):
        return job.polars

    def opener(self, dataset, location):
        pl = self.pl
        schema = pl.from_arrow(dataset.schema().empty_table()).schema
        scan = {
            "jsonl": partial(pl.scan_ndjson, schema=schema),
            "csv": partial(pl.scan_csv, schema=schema),
            "lines": partial(pl.scan_csv, schema=schema, has_header=False, separator="\t"),
            "parquet": pl.scan_parquet,
        }[dataset.format]
        return partial(scan, _pattern(location))

    def run(self, job, tables, out):
        frame = job.polars(self.pl, **tables)
        if not job.writes:
            return frame.collect(engine="streaming").rows()
        {"jsonl": frame.sink_ndjson, "csv": frame.sink_csv, "parquet": frame.sink_parquet}[
            job.writes
        ](out)
        return None


class Spark(Engine):
    package = "pyspark"
    slow = True
    reads_s3 = False

    def __init__(self):
        os.environ.pop("HADOOP_CONF_DIR", None)  # It would send bare paths to HDFS.
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        from pyspark.sql import SparkSession

        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "4g",
            "spark.log.level": "ERROR",
            "spark.sql.shuffle.partitions": 2 * CORES,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        self.spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()

    @classmethod
    def version_of(cls, job):
        return job.sql if job.spark is True else job.spark

    def opener(self, dataset, location):
        from pyspark.sql.pandas.types import from_arrow_schema

        reader = self.spark.read.schema(from_arrow_schema(dataset.schema()))
        read = {
            "jsonl": reader.json,
            "csv": partial(reader.csv, header=True),
            "lines": reader.text,
            "parquet": reader.parquet,
        }[dataset.format]
        return partial(read, location)

    def run(self, job, tables, out):
        for name, table in tables.items():
            table.createOrReplaceTempView(name)
        frame = self.spark.sql(self.version_of(job))
        if not job.writes:
            return [tuple(row) for row in frame.collect()]
        frame.write.save(out, "json" if job.writes == "jsonl" else job.writes, header=True)
        return None


def _csv_rows(names, lines):
    return (row for row in csv.DictReader(lines, names) if row[names[0]] != names[0])


def _row_group(location, group):
    import pyarrow.parquet as pq

    return pq.ParquetFile(location).read_row_group(group).to_pylist()


def warm_pool():
    import loky

    return loky.get_reusable_executor(max_workers=CORES, timeout=3600)


class Bag(Engine):
    """`dask.bag` with the standard library's parsers, on a warm pool of processes."""

    package = "dask"
    slow = True

    @classmethod
    def version_of(cls, job):
        return job.bag

    def opener(self, dataset, location):
        import dask.bag as db
        import pyarrow.parquet as pq

        def lines():
            if Path(location).is_dir():
                per_partition = max(len(files_at(location)) // (4 * CORES), 1)
                return db.read_text(_pattern(location), files_per_partition=per_partition)
            return db.read_text(location, blocksize="16MiB")

        def row_groups():
            groups = range(pq.ParquetFile(location).num_row_groups)
            numbers = db.from_sequence(groups, partition_size=1)
            return numbers.map(partial(_row_group, location)).flatten()

        names = dataset.schema().names
        return {
            "jsonl": lambda: lines().map(json.loads),
            "csv": lambda: lines().map_partitions(partial(_csv_rows, names)),
            "lines": lines,
            "parquet": row_groups,
        }[dataset.format]

    def run(self, job, tables, out):
        import dask

        with dask.config.set(scheduler=warm_pool()):
            rows = job.bag(**tables)
            if not job.writes:
                return rows.compute()
            rows.map(json.dumps).to_textfiles(f"{out}/*.jsonl")
        return None
