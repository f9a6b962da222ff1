"""Arrow's rarer types and layouts give the answers that their rows give."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.arrow import to_rows
from tests.runtime.outcomes import outcome

TEXTS = ["b", "a", None, "b", "c", "a"]
LONGS = [2, 1, None, 2, 3, 1]
PAIRS = [[1, 2], [3, 4], None, [1, 2], [5, None], [0, 0]]
coded = pa.DictionaryArray.from_arrays
COLUMNS = {
    "uint64": pa.array([2**64 - 1, 1, None, 2**63, 3, 1], pa.uint64()),
    "float32": pa.array([0.1, 0.2, None, 0.1, -0.0, 0.0], pa.float32()),
    "timestamp": pa.array(LONGS, pa.timestamp("ns")),
    "decimal": pa.array(LONGS, pa.decimal128(5, 1)),
    "string view": pa.array(TEXTS, pa.string_view()),
    "binary view": pa.array(TEXTS, pa.binary_view()),
    "nested view": pa.array([[text] for text in TEXTS], pa.list_(pa.string_view())),
    "extended view": pa.array(TEXTS, pa.string_view()).view(pa.json_(pa.string_view())),
    "map": pa.array([text and {text: 1} for text in TEXTS], pa.map_(pa.string(), pa.int64())),
    "repeated entry": coded([0, 1, 2, 0, 1, 2], ["a", "b", "a"]),
    "null entry": coded([0, 1, None, 0, 1, 2], ["a", None, "b"]),
    "narrow codes": pa.chunked_array(
        coded(pa.array([0, 1, 2], pa.int8()), [f"{x}{n}" for n in range(100)]) for x in "xy"
    ),
    "fixed list": pa.array(PAIRS, pa.list_(pa.int64(), 2)),
    "list view": pa.ListViewArray.from_arrays([4, 2, 0, 6, 6, 6], [2, 2, 2, 0, 0, 0], LONGS),
    "sliced lists": pa.chunked_array([pa.array([[9], *PAIRS])[1:4], pa.array(PAIRS)[3:]]),
    "runs": pc.run_end_encode(pa.array(LONGS)),
    "repeated field": pa.StructArray.from_arrays([LONGS, TEXTS], ["n", "n"]),
}
QUERIES = [
    "A -> sort by [$.id desc]",
    "A -> top 2 by [$.v desc]",
    "A -> transform $.v.n",
    "A -> expand each r (r.v -> transform [r.id, $])",
    "A -> group by k = {$.v} into [k, count($), sum($[*].id)] -> sort by [$]",
    "A -> group by k = $.id / 2 into [k, $] -> sort by [$]",
    "join a in A, b in A where a.v == b.v into [a, b] -> sort by [$]",
    "join preserve a in A, b in A where a.id == b.id + 2 into [a, b] -> sort by [$]",
    "A -> write(csv(out)); read(lines(out))",
]


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_agree_with_rows(kind, tmp_path):
    table, out = pa.table({"id": range(6), "v": COLUMNS[kind]}), str(tmp_path / "out.csv")
    for query in QUERIES:
        expected = outcome(Session(optimize=False), query, A=to_rows(table), out=out)
        for split_size in (None, 20):
            assert outcome(Session("sync", split_size), query, A=table, out=out) == expected, query


def test_a_name_that_arrow_cannot_hold(tmp_path):
    query = "A -> transform {'\\ud800': $.v} -> write(parquet(out))"
    with pytest.raises(JaqlError, match="surrogate"):
        Session().run(query, A=pa.table({"v": [1]}), out=str(tmp_path / "out.parquet"))


def test_the_last_of_two_columns_with_one_name():
    table = pa.table([[1], [2], [3]], ["a", "b", "a"])
    assert Session().run("A -> transform $.a", A=table) == [3]


def test_a_frame_column_that_arrow_refuses():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": pandas.arrays.SparseArray([0, 1]), "b": ["x", "y"]})
    frame["c"] = pandas.Categorical([1, "one"])
    assert Session().run("A -> transform $.a", A=frame) == [0, 1]
    assert Session().run("A -> transform $.c", A=frame) == [1, "one"]


def test_a_join_table_that_the_query_made():
    query = "(t = same({a: [1]}), A -> expand matches(t, $.k, null))"
    rows, same = [{"k": "a"}, {"k": "b"}], {"same": lambda value: value}
    found = outcome(Session(), query, A=pa.Table.from_pylist(rows), **same)
    assert found == outcome(Session(), query, A=rows, **same)
