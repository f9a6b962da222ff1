"""A row loop shares a value among the rows that repeat it. Arrow would copy it for each."""

import pickle

import pyarrow as pa
import pytest

from jaqldask import Session
from jaqldask.codegen.vectors import Cells, VectorChunk
from jaqldask.runtime.pieces import in_pieces

COUNT = 4000
TEXT = "x" * 200_000
# A pool must outlive its buffers.
_POOLS = []


@pytest.fixture
def arrow_peak():
    """The most bytes that Arrow has held at once since the test began."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(watched := pa.proxy_memory_pool(usual))
    _POOLS.append(watched)
    yield watched.max_memory
    pa.set_memory_pool(usual)


@pytest.mark.parametrize("wide", [TEXT, [TEXT], {"t": TEXT}], ids=["text", "array", "record"])
@pytest.mark.parametrize(
    "rows",
    [
        "join a in many, b in one where a.k == b.k into [a.n, b.wide]",
        "join a in many, b in one where a.k == b.k into [a.n, b]",
        "join a in one, preserve b in many where a.k == b.k into [b.n, a.wide]",
        "one -> expand each r (r.ns -> transform [$, r.wide])",
    ],
)
def test_a_wide_value_in_many_rows(rows, wide, arrow_peak, arrow_at_any_size):
    many = pa.table({"k": [1] * COUNT, "n": range(COUNT)})
    one = pa.table({"k": [1, 2], "wide": [wide, None], "ns": [list(range(COUNT)), []]})
    query = f"{rows} -> sort by [$[0]] -> transform seen($) -> count()"
    assert Session("sync").run(query, many=many, one=one, seen=len) == COUNT
    assert arrow_peak() < COUNT * len(TEXT) / 4


def test_strings_in_a_dictionary_count_as_large_as_they_will_be_stored():
    texts = pa.array(["x" * 1000] * 1000).dictionary_encode()
    pieces = in_pieces([VectorChunk([Cells(texts)], len(texts))] * 20, limit=2_000_000)
    assert max(len(pickle.dumps(piece)) for piece in pieces) < 3_000_000
