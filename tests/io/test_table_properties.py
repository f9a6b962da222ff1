"""Arbitrary records, hints, orders and requests; and arbitrary damage to options and manifests."""

import json
import random
import shutil
from contextlib import suppress
from datetime import UTC
from itertools import pairwise
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaqldask import JaqlError, Session, dumps
from jaqldask.io.base import Request, Tally
from jaqldask.io.descriptor import open_source
from jaqldask.io.serial import rows_of
from jaqldask.io.table.grammar import parse_columns, parse_sort, parse_storage, path_text
from jaqldask.values.dates import in_utc
from jaqldask.values.operators import comparison
from jaqldask.values.order import compare, sort_key
from jaqldask.values.types import Regex, Span
from jaqldask.values.use import WHOLE, Condition, Use

# The first query raises Python's recursion limit, which Hypothesis would warn of inside a test.
Session().run("1")


def seeded(examples):
    return settings(derandomize=True, deadline=None, database=None, max_examples=examples)


NAMES = st.sampled_from(["a", "b", "c", "A", "a.b", "$", "", "é \0'"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map(tuple)
ATOM_KINDS = [
    st.none(),
    st.booleans(),
    st.integers(-3, 3),
    st.integers(-(2**70), 2**70),
    st.floats(),
    st.decimals(-1000, 1000, places=2),
    st.decimals(allow_nan=False, allow_infinity=False),
    st.text(max_size=3),
    st.sampled_from(["\ud800", "\ud83d\ude00", '"$"']),
    st.binary(max_size=2),
    st.datetimes(timezones=st.just(UTC)).map(in_utc),
    st.sampled_from([Regex("a", "g"), Span(1, 2)]),
]
VALUES = st.recursive(
    st.one_of(ATOM_KINDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES | st.just("\udc00"), inner),
    max_leaves=5,
)


def record_kinds(kinds):
    fields = st.dictionaries(NAMES, kinds, max_size=4)
    return fields.map(st.fixed_dictionaries) | fields.map(
        lambda optional: st.fixed_dictionaries({}, optional=optional)
    )


# Strategies for values of one kind, which are the ones that get typed columns.
KINDS = st.recursive(
    st.sampled_from([*ATOM_KINDS, VALUES]),
    lambda kinds: (
        record_kinds(kinds)
        | kinds.map(lambda kind: st.lists(kind, max_size=2))
        | kinds.map(lambda kind: kind | st.none())
    ),
    max_leaves=4,
)
ROWS = record_kinds(KINDS).flatmap(lambda row: st.lists(row, max_size=8)) | st.lists(
    st.dictionaries(NAMES, VALUES), max_size=6
)
HINTS = st.dictionaries(PATHS, st.integers(0, 2), max_size=4).map(
    lambda groups: "; ".join(
        f"[{', '.join(path_text(path) for path in groups if groups[path] == number)}]"
        for number in range(3)
    )
)
MISSING = "missing"


def at(value, path, otherwise=None):
    for name in path:
        if type(value) is not dict or name not in value:
            return otherwise
        value = value[name]
    return value


def use_of(path, use=WHOLE):
    return use_of(path[:-1], Use(fields={path[-1]: use})) if path else use


def read(source, splits, request):
    batches = (batch for split in splits for batch in source.read(split, request, None, Tally()))
    return [row for batch in batches for row in rows_of(batch)]


def write(folder, rows, **options):
    descriptor = {"type": "table", "location": f"{folder}/t", "options": options}
    Session(scheduler="sync").run("rows -> write(descriptor)", rows=rows, descriptor=descriptor)
    return open_source(descriptor)


@seeded(250)
@given(ROWS, HINTS, st.dictionaries(NAMES, st.booleans(), max_size=2), st.integers(1, 4), PATHS)
def test_any_records_round_trip(rows, hint, order, row_group_size, path):
    sort = ", ".join(path_text((name,)) + " desc" * down for name, down in order.items())
    expected = list(rows)
    for name, down in reversed(order.items()):
        expected.sort(key=lambda row, name=name: sort_key(row.get(name)), reverse=down)
    with TemporaryDirectory() as folder:
        source = write(folder, rows, storage=hint, sort=sort, rowGroupSize=row_group_size)
        assert source.sorted_by == tuple(order.items())
        assert dumps(read(source, source.splits(1, Request()), Request())) == dumps(expected)
        for presence, otherwise in [(False, None), (True, MISSING)]:
            request = Request(use_of(path, Use(WHOLE.extent, presence=presence)))
            found = read(source, source.splits(100, request), request)
            cells = [[at(row, path, otherwise) for row in each] for each in (found, expected)]
            assert dumps(cells[0]) == dumps(cells[1])


KEYS = st.sampled_from([None, False, "a", "b", "é", 0, 1, 1.0, 1.5, 2, 3, float("nan"), [1], {}])


@seeded(100)
@given(
    st.lists(KEYS, max_size=12) | st.lists(st.integers(0, 3), max_size=12),
    st.sampled_from(["k", "k desc", "r.k", "n"]),
    st.lists(st.tuples(st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), KEYS), max_size=2),
    st.integers(1, 5),
)
def test_key_ranges_lose_no_row(keys, sort, tests, row_group_size):
    rows = [{"n": n, "k": key, "r": {"k": key}} for n, key in enumerate(keys)]
    path = ("r", "k") if sort == "r.k" else ("k",)
    request = Request(conditions=tuple(Condition(path, *test) for test in tests))

    def passing(rows):
        return [r["n"] for r in rows if all(comparison(op, r["k"], c) for op, c in tests)]

    with TemporaryDirectory() as folder:
        source = write(folder, rows, sort=sort, rowGroupSize=row_group_size)
        assert sorted(passing(read(source, source.splits(50, request), request))) == passing(rows)
        if not sort.startswith("k"):
            return
        cuts = source.key_boundaries(1)
        assert all(compare(low, high) < 0 for low, high in pairwise(cuts))
        numbers = Request(use_of(("n",)))
        for low, high in zip([..., *cuts], [*cuts, ...], strict=True):
            found = read(source, source.key_splits(low, high, numbers), numbers)
            assert sorted(row["n"] for row in found) == [
                n
                for n, key in enumerate(keys)
                if (low is ... or compare(low, key) <= 0)
                and (high is ... or compare(key, high) < 0)
            ]


def test_boundaries_cut_pieces_of_about_the_size(tmp_path):
    source = write(tmp_path, [{"k": n} for n in range(1000)], sort="k desc", rowGroupSize=50)
    assert source.key_boundaries(source.size // 4) == [250, 500, 750]


@seeded(400)
@given(
    st.lists(
        st.sampled_from([*"[];,.:()'\"\\ ab", "record", "map", "collection", "int", "desc", "'\\u"])
        | st.text(max_size=2),
        max_size=12,
    ).map("".join)
)
def test_any_option_text_parses_or_is_refused(text):
    for parse in (parse_columns, parse_sort):
        with suppress(JaqlError):
            parse(text)
    with suppress(JaqlError):
        groups = parse_storage(text)
        spelt = ";".join(f"[{','.join(map(path_text, group))}]" for group in groups)
        assert parse_storage(spelt) == groups


def test_option_text_that_nests_too_deeply():
    with pytest.raises(JaqlError, match="levels deep"):
        parse_columns("a: record(" * 5000)


@pytest.fixture
def manifest(tmp_path):
    rows = [{"k": n, "v": [n, "x"], "r": {"a": n} if n % 2 else None} for n in range(6)]
    write(tmp_path, rows, sort="k", storage="[k]; [r.a]", rowGroupSize=2)
    return tmp_path / "t/_table.json"


@pytest.mark.parametrize("query", ["read(table(t))", "tableInfo(t)"])
def test_a_later_version_is_refused(manifest, query):
    manifest.write_text('{"format": "jaqldask-table", "version": 2, "parts": "quite different"}')
    with pytest.raises(JaqlError, match=r"layout version 2.*only up to version 1"):
        Session().run(query, t=str(manifest.parent))


def test_a_lost_or_swapped_file_is_an_error(manifest):
    [keys], [others] = (list(manifest.parent.glob(f"group-{n}/*")) for n in (0, 2))
    shutil.copy(others, keys)
    with pytest.raises(JaqlError, match="does not agree with the manifest"):
        Session().run("read(table(t))", t=str(manifest.parent))
    keys.unlink()
    with pytest.raises(JaqlError, match="vanished"):
        Session().run("read(table(t))", t=str(manifest.parent))


def places(value):
    for key in range(len(value)) if type(value) is list else value if type(value) is dict else ():
        yield value, key
        yield from places(value[key])


def test_a_damaged_manifest_gives_no_other_exception(manifest):
    whole, dice, jaql, refused = (
        manifest.read_text(),
        random.Random(1),
        Session(scheduler="sync"),
        0,
    )
    odd = [None, -1, 0, 3, 10**30, "", "../x", "k", "plain", "json", "any", True, [], {}, {"$": 1}]
    for _ in range(300):
        data = json.loads(whole)
        (parent, key), (other, other_key) = dice.sample(list(places(data)), 2)
        if dice.random() < 0.2:
            del parent[key]
        else:
            parent[key] = dice.choice([*odd, json.loads(json.dumps(other[other_key]))])
        text = json.dumps(data)
        manifest.write_text(text if dice.random() < 0.9 else text[: dice.randrange(len(text))])
        try:
            jaql.run("[tableInfo(t), read(table(t)) -> filter $.k > 2]", t=str(manifest.parent))
        except JaqlError:
            refused += 1
    assert refused > 150
