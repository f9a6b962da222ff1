"""Damaged binary input gives values or a JaqlError, and never takes much memory."""

import random
import tracemalloc
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaqldask import JaqlError
from jaqldask.io.formats import jaql_binary, packed_values
from jaqldask.io.formats.hadoop_codecs import CODECS
from jaqldask.io.functions import read, write
from jaqldask.io.hadoop_functions import build_jindex, probe_jindex
from jaqldask.values.text import dumps
from jaqldask.values.types import Regex, Span

SAMPLE = [
    {"a": 1, "b": "é" * 140, "c": [1.5, None, True, {"d": -70000}], "e": b"\0\1"},
    [Decimal("1.50"), datetime(2020, 1, 2, tzinfo=UTC), Regex("a", "g"), Span(1, 300), 2**40],
]
MOST_MEMORY = 32 << 20


def values(integers, text):
    atoms = st.none() | st.booleans() | integers | st.floats() | text | st.binary()
    atoms |= st.decimals(-(10**9), 10**9, places=3)
    return st.recursive(
        atoms, lambda inner: st.lists(inner) | st.dictionaries(text, inner), max_leaves=9
    )


@settings(derandomize=True, deadline=None, database=None)
@given(values(st.integers(-(2**63), 2**63 - 1), st.text()))
def test_binary_values_read_back(value):
    data = jaql_binary.encode(value)
    decoded = jaql_binary.decode(data)
    assert jaql_binary.encode(decoded) == data
    assert sorted(dumps(decoded)) == sorted(dumps(value))  # Fields change places.


@settings(derandomize=True, deadline=None, database=None)
@given(values(st.integers(), st.text(st.characters(max_codepoint=0xE000))))
def test_packed_values_read_back(value):
    assert dumps(packed_values.unpack(packed_values.pack([value]))) == dumps([value])


def damaged(data, draw):
    data = bytearray(data)
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(data) + 1)
        noise = draw.choice([draw.randbytes(1), b"\xff" * 4, b"\xdd\x0f\xff\xff\xff", b"\x1f\xff"])
        data[at : at + draw.choice([0, 1, len(noise), len(noise), 9999])] = noise
    return bytes(data)


def refusals(data, decode, rounds):
    """How many damaged forms are refused. What is accepted must print as Jaql values."""
    draw, accepted = random.Random(5), 0
    decode(data)
    tracemalloc.start()
    try:
        for _ in range(rounds):
            with suppress(JaqlError):
                found = decode(damaged(data, draw))
                accepted += 1
            if accepted:
                dumps(found)
        assert tracemalloc.get_traced_memory()[1] < MOST_MEMORY
    finally:
        tracemalloc.stop()
    return rounds - accepted


def test_damaged_binary_values():
    assert refusals(jaql_binary.encode(SAMPLE), jaql_binary.decode, 3000) > 1500


def test_damaged_blocks_with_a_sound_checksum():
    zstd = CODECS["zstd"]
    plain = zstd.unpack(packed_values.pack([*SAMPLE, 2**70, {"\ud800": "\udfff"}]))
    assert refusals(plain, lambda data: packed_values.unpack(zstd.pack(data)), 3000) > 1500


@pytest.mark.parametrize(
    ("kind", "codec", "unit"),
    [
        ("jaqltemp", None, None),
        ("hdfs", None, None),
        *(("hdfs", codec, unit) for codec in CODECS for unit in ("record", "block")),
    ],
)
def test_damaged_files(tmp_path, kind, codec, unit):
    path = tmp_path / "a.seq"
    options = {"compression": codec, "compressionType": unit}
    descriptor = write(SAMPLE * 3, {"type": kind, "location": str(path), "options": options})

    def decode(data):
        path.write_bytes(data)
        return read(descriptor)

    assert refusals(path.read_bytes(), decode, 150) > 75


def test_damaged_indexes(tmp_path):
    path = tmp_path / "index"
    descriptor = build_jindex([[n, "v"] for n in range(300)], {"location": str(path)})

    def decode(data):
        path.write_bytes(data)
        return probe_jindex(descriptor, {})

    assert refusals(path.read_bytes(), decode, 150) > 75


def test_deep_nesting_is_refused():
    with pytest.raises(JaqlError, match="too deeply"):
        jaql_binary.decode(b"\x04\x01" * 100_000 + b"\x02")
    with pytest.raises(JaqlError, match="damaged"):
        packed_values.unpack(CODECS["zstd"].pack(b"\x91" * 100_000 + b"\xc0"))
