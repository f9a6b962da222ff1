"""Python's and Dask's collections as variables."""

from datetime import UTC, datetime

import dask
import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from jaqldask import JaqlError, Session

ROWS = [{"k": n % 3, "name": f"n{n}"} for n in range(30)]
QUERY = "rows -> filter $.k > 0 -> sort by [$.k desc] -> transform $.name"
EXPECTED = [row["name"] for k in (2, 1) for row in ROWS if row["k"] == k]
MAKERS = {
    "generator": lambda: (row for row in ROWS),
    "bag": lambda: dask.bag.from_sequence(ROWS, npartitions=4).map(dict),
    "pandas": lambda: pd.DataFrame(ROWS),
    "dataframe": lambda: dask.dataframe.from_pandas(pd.DataFrame(ROWS), npartitions=4),
    "arrow": lambda: pa.Table.from_pylist(ROWS),
    "delayed": lambda: dask.delayed(list)(ROWS),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind_on_each_scheduler(kind, scheduler):
    assert Session(scheduler=scheduler).run(QUERY, rows=MAKERS[kind]()) == EXPECTED


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind_into_a_bag(kind):
    assert Session().bag(QUERY, rows=MAKERS[kind]()).compute(scheduler="sync") == EXPECTED


def test_futures_and_persisted_bags(cluster):
    session = Session(scheduler=cluster)
    assert session.run(QUERY, rows=cluster.submit(list, ROWS)) == EXPECTED
    assert session.run("n + 1", n=cluster.submit(len, ROWS)) == 31
    assert session.run(QUERY, rows=cluster.persist(MAKERS["bag"]())) == EXPECTED
    assert cluster.compute(session.bag(QUERY, rows=cluster.submit(list, ROWS))).result() == EXPECTED


def test_a_bag_shares_work_with_the_users_graph():
    calls = []
    numbers = dask.bag.from_sequence(range(6), npartitions=2).map(lambda n: calls.append(n) or n)
    doubled = Session().bag("numbers -> transform $ * 2", numbers=numbers)
    assert calls == []
    assert dask.compute(doubled.sum(), numbers.max(), scheduler="sync") == (30, 5)
    assert sorted(calls) == list(range(6))


def test_numpy_and_pandas_values():
    frame = pd.DataFrame({"at": pd.to_datetime(["2020-01-02", None]), "x": [np.int8(1), "a"]})
    day = datetime(2020, 1, 2, tzinfo=UTC)
    assert Session().run("rows", rows=frame) == [{"at": day, "x": 1}, {"at": None, "x": "a"}]
    assert Session().run("rows[*].at", rows=frame) == [day, None]


def test_unused_columns_are_not_converted():
    frame = pd.DataFrame({"n": [1, 2], "odd": [object(), object()]})
    assert Session().run("sum(rows[*].n)", rows=frame) == 3
    with pytest.raises(JaqlError, match="not a Jaql value"):
        Session().run("rows", rows=frame)


def test_a_partition_that_fails(scheduler):
    with pytest.raises(JaqlError, match="KeyError"):
        Session(scheduler=scheduler).run(
            "sum(b)", b=dask.bag.from_sequence([0]).map(lambda n: {}[n])
        )
