"""Brings the engines' answers into one form, and compares them."""

import math
from collections.abc import Mapping
from pathlib import Path

from benchmarks.datasets import files_at
from benchmarks.job import Job


def as_rows(result) -> list[list]:
    """A single value, or an array of values, tuples or records, as lists of cells."""

    def cells(row):
        if isinstance(row, Mapping):
            return list(row.values())
        return list(row) if isinstance(row, list | tuple) else [row]

    return [cells(row) for row in (result if isinstance(result, list) else [result])]


def digest(job: Job, out: str) -> list[list]:
    """The number of rows that were written, and a hash of them all."""
    import duckdb

    readers = {"jsonl": duckdb.read_json, "csv": duckdb.read_csv, "parquet": duckdb.read_parquet}
    if job.writes in readers:
        files = [str(file) for file in files_at(out) if file.stat().st_size]
        written = readers[job.writes](files)
    else:
        import jaqldask

        copy = str(Path(out).with_name("copy.jsonl"))
        jaqldask.run(f"read({job.writes}) -> write(jsonl(copy))", out=out, copy=copy)
        written = duckdb.read_json(copy)
    cells = [f'"{name}"' for name in sorted(written.columns)]
    if job.ordered:
        cells.append("row_number() OVER ()")
    hashes = written.project(f"hash({', '.join(cells)}) AS h")
    return as_rows(hashes.aggregate("count(*), sum(h)").fetchall())


def _same_cell(left, right):
    if isinstance(left, float) or isinstance(right, float):
        return None not in (left, right) and math.isclose(left, right, rel_tol=1e-9)
    return left == right


def difference(job: Job, rows: list[list], expected: list[list]) -> str | None:
    """The first thing in which two answers differ. Sums of doubles may differ by rounding."""
    if len(rows) != len(expected):
        return f"{len(rows)} rows against {len(expected)}"
    if not job.ordered:
        # The first cell is the key, in every job that returns several rows.
        rows, expected = (sorted(side, key=lambda row: str(row[0])) for side in (rows, expected))
    for row, other in zip(rows, expected, strict=True):
        if len(row) != len(other) or not all(map(_same_cell, row, other)):
            return f"{row} against {other}"
    return None
