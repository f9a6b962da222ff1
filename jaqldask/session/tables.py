"""Results as Arrow tables and Dask DataFrames, in types that hold every row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from jaqldask.io.arrow_writing import to_table, unified_schema
from jaqldask.io.profile import Profile, require_records
from jaqldask.io.registry import missing_extra
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from dask.bag import Bag


def _profile(rows: Array) -> Profile:
    return Profile.of(require_records(list(rows), "a table"))


def arrow_table(batches: list[Array]) -> pa.Table:
    schema = unified_schema(Profile.merged(map(_profile, batches)))
    return pa.concat_tables([to_table(rows, schema) for rows in batches or [[]]])


def _frame(rows: Array, schema: pa.Schema) -> Any:
    import pandas

    # NumPy's types would turn a column of longs with one null into doubles.
    return to_table(list(rows), schema).to_pandas(types_mapper=pandas.ArrowDtype)


def dask_frame(rows: Bag, scheduler: Any) -> Any:
    """The partitions are computed once and kept, since the columns' types depend on them all."""
    import dask

    try:
        from dask.dataframe.io import from_delayed
    except ImportError:
        raise missing_extra("dataframe()", "dataframe") from None

    parts = rows.persist(scheduler=scheduler).to_delayed()
    nearby = None if isinstance(scheduler, str) or scheduler is None else scheduler
    profiles = dask.compute(*map(dask.delayed(_profile), parts), scheduler=nearby)
    schema = unified_schema(Profile.merged(profiles))
    frames = [dask.delayed(_frame)(part, schema) for part in parts]
    return from_delayed(frames, meta=_frame([], schema), verify_meta=False)
