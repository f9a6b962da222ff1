import gzip
import json
import tracemalloc
from datetime import UTC, datetime
from decimal import Decimal
from math import inf
from pathlib import Path

import pytest

from jaqldask import Session, run
from tests.io.text_files import check, check_fails, saved


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\ufeff{"id":1}', [{"id": 1}]),
        ('\ufeff[\r\n  {"id": 1},\r\n  null\r\n]\r\n', [{"id": 1}, None]),
        ('{"a":1} {"a":2}', [{"a": 1}, {"a": 2}]),
        ('{"a":\n1}', [{"a": 1}]),
        ("[36893488147419103233, -Infinity, 4.0]", [2**65 + 1, -inf, 4.0]),
        ("// note\n[{a: 'x', a: 1.50m}]", [{"a": Decimal("1.50")}]),
        ("[ ]", []),
        ("", []),
    ],
)
def test_arrays_documents_and_runs(text, expected):
    saved(text)
    check("read(file('f'))", expected)


def test_the_option_as_array():
    saved("[1]\n[2]")
    check_fails("read(file('f'))", "asArray: false", "line 2")
    check("read(file('f', {asArray: false}))", [[1], [2]])
    saved("{}")
    check_fails("read(file('f', {asArray: true}))", "expected an array")


@pytest.mark.parametrize("end", [b"", b",\n", b'{"a": [1,,2]}]', b'"\xff"]', b"1 2]", b"[" * 5000])
def test_damage_is_never_skipped(end):
    saved(b"[\n" + b'{"a": 1},\n' * 40_000 + end)
    query = "read(file('f', {onError: 'skip'})) -> count()"
    check_fails(query, "f, line 40002", sizes=[1])


def test_an_error_in_the_query_names_its_element():
    saved(json.dumps([{"n": n} for n in range(30_000)], indent=1))
    check_fails("read(file('f')) -> transform 1 / ($.n - 20000)", "f, line 60002", sizes=[1])


def test_memory_does_not_grow_with_the_array():
    element = json.dumps({"pad": "x" * 1000}).encode()
    saved(gzip.compress(b"[" + b", ".join([element] * 40_000) + b"]", 1), "f.json.gz")
    with Session(scheduler="sync") as session:
        session.run("read(file(f)) -> count()", f=saved("[1]"))
        tracemalloc.start()
        try:
            assert session.run("read(file('f.json.gz')) -> filter $.pad != '' -> count()") == 40_000
            assert tracemalloc.get_traced_memory()[1] < 15 << 20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("least", [0, 3, 9])
def test_parts_are_joined_into_one_array(least):
    saved("".join(f'{{"n": {n}}}\n' for n in range(6)))
    expected = [{"n": n} for n in range(least, 6)]
    query = "read(read(jsonl('f')) -> filter $.n >= least -> write(file('o')))"
    check(query, expected, least=least)
    assert json.loads(Path("o").read_text()) == expected


@pytest.mark.parametrize("options", [{}, {"asArray": False}])
def test_other_atoms_come_back(options):
    values = [[1], {"a": [datetime(2024, 3, 1, tzinfo=UTC), b"\1", Decimal("1.0"), inf]}, "\ud800"]
    check("read(values -> write(file('o', options)))", values, values=values, options=options)


def test_output_is_pretty_printed_and_can_grow():
    run("[{a: 'é'}] -> write(file('o')); [2] -> write(file('o', {append: true}))")
    assert Path("o").read_text("utf-8") == '[\n  {\n    "a": "é"\n  },\n  2\n]\n'
