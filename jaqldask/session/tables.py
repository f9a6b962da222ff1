"""Results as Arrow tables and Dask DataFrames, in types that hold every row."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from jaqldask.io.arrow_writing import profile_of, to_table, unified_schema
from jaqldask.io.profile import Profile
from jaqldask.io.registry import missing_extra
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from dask.bag import Bag

_FRAME_ROWS = 1_000_000


def _profile(rows: Array) -> Profile:
    return profile_of(rows, "a table")


def arrow_table(batches: Iterable[Array]) -> pa.Table:
    # Until the last row has settled the types, rows wait in their most compact form.
    profile, waiting = Profile(), []
    for rows in batches:
        profile.merge(_profile(rows))
        waiting.append(pickle.dumps(rows))
    schema = unified_schema(profile)
    tables = [to_table(pickle.loads(rows), schema) for rows in waiting]
    return pa.concat_tables(tables or [to_table([], schema)])


def require_pandas() -> None:
    if not find_spec("pandas"):
        raise missing_extra("dataframe()", "dataframe")


def _frame(table: pa.Table) -> Any:
    import pandas

    # NumPy's types would turn a column of longs with one null into doubles.
    return table.to_pandas(types_mapper=pandas.ArrowDtype)


def local_frame(table: pa.Table) -> Any:
    from dask.dataframe import from_pandas

    return from_pandas(_frame(table), chunksize=_FRAME_ROWS)


def cluster_frame(rows: Bag, client: Any) -> Any:
    """The partitions stay on the cluster. They are computed now, since the types need them all."""
    from dask.dataframe import from_delayed

    parts = client.compute(rows.map_partitions(list).to_delayed())
    schema = unified_schema(Profile.merged(client.gather(client.map(_profile, parts))))
    frames = client.map(_frame, client.map(to_table, parts, schema=schema))
    return from_delayed(frames, meta=_frame(to_table([], schema)), verify_meta=False)
