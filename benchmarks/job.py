"""A job: one question, and how each engine asks it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.datasets import Dataset


@dataclass(frozen=True)
class Job:
    """Every version gives the same columns in the same order, and knows the inputs by name."""

    name: str
    inputs: dict[str, Dataset]
    jaql: str | Callable
    """A query, whose variables are the inputs' locations and `out`; or a routine, as `baseline`."""
    sql: str | None = None
    """For DuckDB, over views. Where there is a baseline, it only checks the answer."""
    spark: str | bool = False
    """Spark SQL, or True if `sql` serves."""
    polars: Callable | None = None
    """From lazy frames to a lazy frame."""
    bag: Callable | None = None
    """From bags to a bag."""
    baseline: Callable | None = None
    """A context manager: takes the inputs' locations, sets up, and yields the function to time."""
    against: str = ""
    """What the baseline is."""
    fields: str = ""
    """The paths in use, for the floors: `a.b c[].d`, or `*`. `;` parts inputs; `~` is a blank."""
    writes: str | None = None
    """If the rows are written: `jsonl`, `csv` or `parquet`, or else a Jaql descriptor of `out`."""
    ordered: bool = False
    same_answer: bool = True
    """False where the baseline does other work, so that only `sql` checks the answer."""
    reports: str = ""
    """Keeps the answer, a single number, among the saved figures under this name."""

    def on_json(self) -> "Job":
        """The job on the JSON lines behind its inputs, which DuckDB can always run."""
        inputs = {
            name: dataset if dataset.format == "jsonl" else dataset.source or dataset
            for name, dataset in self.inputs.items()
        }
        return replace(self, inputs=inputs, writes=self.writes and "jsonl")
