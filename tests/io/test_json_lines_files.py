"""JSON lines and plain lines, on the inputs where line readers usually go wrong."""

import gzip
from math import nan
from pathlib import Path

import pytest

from tests.io.text_files import check, check_fails, saved

LARGE = (100_000, 1 << 26)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_field_that_appears_late():
    saved('{"id":1}\n' * 50_000 + '{"id":2,"coupon":{"pct":5}}')
    check("read(jsonl('f')) -> filter $.coupon.pct > 0", [{"id": 2, "coupon": {"pct": 5}}], LARGE)
    check("read(read(jsonl('f')) -> write(jsonl('o.jsonl')))[0]", {"id": 1}, LARGE)


@pytest.mark.parametrize("before", [0, 50_000])
def test_a_field_that_changes_type(before):
    saved('{"v":4}\n' * before + '{"v":4}\n{"v":4.5}\n{"v":"4"}\n{"v":true}\n{"v":[4]}\n{}')
    expected = [4] * before + [4, 4.5, "4", True, [4], None]
    check("read(jsonl('f')) -> transform $.v", expected, LARGE if before else (1, 5, 100))


def test_long_identifiers():
    ids = [2**53, 2**53 + 1, 2**65 + 1]
    saved("".join(f'{{"id":{number}}}\n' for number in reversed(ids)))
    check("read(jsonl('f')) -> group by k = $.id into k -> sort by [$]", ids)
    check("read(jsonl('f')) -> sort by [$.id] -> transform $.id", ids)
    join = "join a in read(jsonl('f')), b in read(jsonl('f')) where a.id == b.id into b.id"
    check(f"{join} -> sort by [$]", ids)
    check("read(read(jsonl('f')) -> transform $.id -> write(jsonl('o')))", ids[::-1])


def test_each_file_may_have_a_byte_order_mark():
    saved('\ufeff{"id":1}', "a")
    saved('\ufeff{"id":2}', "b")
    check("read(jsonl('[ab]'))", [{"id": 1}, {"id": 2}])
    check("read(file('[ab]'))", [{"id": 1}, {"id": 2}])
    check("read(lines('[ab]'))", ['{"id":1}', '{"id":2}'])


def test_line_ends_and_blank_lines():
    saved('\n{"a":1}\r\n \r\n{"a":2}', "a")
    saved("", "b")
    check("read(jsonl('[ab]'))", [{"a": 1}, {"a": 2}])
    check("read(jsonl('[ab]')) -> count()", 2)
    saved("x\r\n\ry\n")
    check("read(lines('f'))", ["x", None, "y"])


@pytest.mark.parametrize("kind", ["jsonl", "lines", "del"])
def test_separators_that_are_not_line_ends(kind):
    saved('{"s":"x\u2028y\u2029\x85"}')
    check(f"read({kind}('f')) -> count()", 1)


def test_a_record_longer_than_a_split():
    saved('{"n":1}\n{"n":2,"pad":"' + "x" * 5_000_000 + '"}\n{"n":3}')
    check("read(jsonl('f')) -> transform $.n", [1, 2, 3], LARGE)
    check("read(file('f')) -> transform $.n", [1, 2, 3], LARGE)


def test_one_bad_line():
    saved('{"a":1}\n{"a":\n{"a":NaN}')
    check_fails("read(jsonl('f'))", "f, line 2")
    check("read(jsonl('f', {onError: 'skip'}))", [{"a": 1}, {"a": nan}])


def test_accounting_for_what_was_skipped():
    path = saved("".join("oops\n" if n in (400, 900) else f"{n}\n" for n in range(1, 1001)))
    check("read(jsonl('f', {onError: 'skip', rejects: 'r.jsonl'})) -> count()", 998, (100, 9999))
    listed = "read(jsonl('r.jsonl')) -> transform [$.file, $.line, $.text]"
    check(listed, [[path, 400, "oops"], [path, 900, "oops"]], [1000])
    check_fails("read(jsonl('f', {onError: 'skip', maxErrors: 1}))", "maxErrors", sizes=[100])


@pytest.mark.parametrize(
    "bad", [b'{"a":1,"b":[1,,2]}', b'{"a":1,"b":"\xff"}', b'{"a":1} {"a":2}', b'{"a":\n1}']
)
def test_every_query_meets_the_same_bad_lines(bad):
    saved(b'{"a":0}\n' + bad)
    for rest, expected in (("transform $.a", [0]), ("count()", 1)):
        check_fails(f"read(jsonl('f')) -> {rest}", "f, line 2")
        check(f"read(jsonl('f', {{onError: 'skip'}})) -> {rest}", expected)


@pytest.mark.parametrize("kind", ["jsonl", "lines", "del", "csv", "file"])
def test_gzip_members_and_a_file_cut_short(kind):
    saved(gzip.compress(b"1\n2") + gzip.compress(b"2\n3\n"), "f.gz")
    check(f"read({kind}('f.gz')) -> count()", 2 if kind == "csv" else 3)
    saved(Path("f.gz").read_bytes()[:-4], "f.gz")
    check_fails(f"read({kind}('f.gz')) -> count()", "f.gz")
