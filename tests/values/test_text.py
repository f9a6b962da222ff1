import json
import math
from datetime import UTC, datetime
from decimal import Decimal
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaqldask.errors import JaqlError
from jaqldask.values.conversion import converter
from jaqldask.values.datatext import IncompleteText, MalformedText, parse_prefix, parse_value
from jaqldask.values.dates import from_millis, parse_iso
from jaqldask.values.schema import NULL, ArraySchema, AtomSchema, union
from jaqldask.values.text import describe, dumps
from jaqldask.values.types import Regex, Span

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
JSON_ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
OTHER_ATOMS = (
    st.binary()
    | st.decimals(-(10**9), 10**9, places=4)
    | st.integers(-(10**13), 10**14).map(from_millis)
    | st.builds(Span, st.integers(0, 9), st.integers(9, 99))
    | st.builds(Regex, st.text(), st.sampled_from(["", "gi"]))
)


def nested(atoms):
    def containers(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3)

    return st.recursive(atoms, containers, max_leaves=6)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.0, "1.0"),
        (0.001, "0.001"),
        (1e7, "1.0E7"),
        (-2.25e-7, "-2.25E-7"),
        (-math.inf, "-Infinity"),
        (Decimal("1.50"), "1.50m"),
        (b"\x00\xff", "hex('00FF')"),
        (datetime(2010, 1, 2, 3, 4, 5, tzinfo=UTC), "date('2010-01-02T03:04:05.000Z')"),
        ("it's é\x1b\ud800", r'''"it's é\u001b\ud800"'''),
        ({"b": [], "a": [None, True]}, '{"b": [], "a": [null, true]}'),
        (union([NULL, AtomSchema(int)]), "schema long?"),
        (Regex("a+", "gi"), """regex("a+",'gi')"""),
    ],
)
def test_printing(value, text):
    assert dumps(value) == text


@SEEDED
@given(nested(JSON_ATOMS))
def test_plain_values_print_as_json(value):
    assert repr(json.loads(dumps(value, indent=2))) == repr(value)


@SEEDED
@given(nested(JSON_ATOMS | OTHER_ATOMS))
def test_printed_values_read_back(value):
    text = dumps(value)
    assert repr(parse_prefix(text)) == repr((value, len(text)))


def test_an_integer_past_the_limit_of_python_prints_and_reads():
    assert parse_value(dumps(10**5000)) == 10**5000


def test_a_value_too_deep_to_print_is_refused():
    with pytest.raises(JaqlError, match="too deeply"):
        dumps(reduce(lambda inner, _: [inner], range(50_000), []))


def test_a_description_is_short():
    assert describe("12.50") == 'a string ("12.50")'
    assert len(describe([{"a": "x" * 10**6}] * 10**5)) < 80


def test_data_text_is_more_than_json():
    assert parse_value("{a: 'b', /* c */ d: [0x10, 1d, NULL]}") == {"a": "b", "d": [16, 1.0, None]}


@pytest.mark.parametrize("text", ["[1 2]", "{a 1}", "1 2 ", "[1 + 1]", "[" * 600 + "]" * 600])
def test_malformed_data_text(text):
    with pytest.raises(MalformedText):
        parse_value(text)


def test_every_beginning_of_a_value_is_incomplete():
    text = "{a: [1.5e3, 'x\\n', true, date('2010-01-02')] /* c */}"
    for end in range(len(text)):
        with pytest.raises(IncompleteText):
            parse_prefix(text[:end])


@pytest.mark.parametrize(
    "text",
    ["2010-01-02T03:00:00Z", "2010-01-02 03:00", "2010-01-02T04:00:00.0004+01:00", "20100102T03"],
)
def test_dates_are_in_utc_to_the_millisecond(text):
    assert parse_iso(text).isoformat() == "2010-01-02T03:00:00+00:00"


def test_strings_convert_by_a_schema():
    types = [AtomSchema(int), AtomSchema(float), union([AtomSchema(Decimal), NULL])]
    assert repr(converter(ArraySchema(types))(["007", "1e3", None])) == "[7, 1000.0, None]"


@pytest.mark.parametrize("text", ["1_000", "1.5", "", "\u0663", None])
def test_text_that_is_no_long(text):
    with pytest.raises(JaqlError, match="cannot convert"):
        converter(AtomSchema(int))(text)
