from pathlib import Path

import pytest

from jaqldask import run
from tests.io.text_files import check, check_fails, saved


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fields_and_line_ends():
    saved('\ufeffa,,""\r\n"x,""y""",\u2028 "q",\r"\\n\\p",null,"\\u00e9"')
    rows = [["a", None, ""], ['x,"y"', '\u2028 "q"', None], ["\n\\p", "null", "é"]]
    check("read(del('f'))", rows)


@pytest.mark.parametrize(
    ("options", "line", "expected"),
    [
        ({"delimiter": "\t"}, "a,b\tc", ["a,b", "c"]),
        ({"quoted": False}, '"a,b"', ['"a', 'b"']),
        ({"ddquote": False}, r'"a\"b",c', ['a"b', "c"]),
        ({"escape": False}, r'"a\n",c', ["a\\n", "c"]),
    ],
)
def test_options(options, line, expected):
    saved(line)
    check("read(del('f', options))", [expected], options=options)


@pytest.mark.parametrize(
    "options",
    [
        "{delimiter: '::'}",
        "{quoted: null}",
        "{convert: true}",
        "{schema: schema long}",
        "{schema: schema [long *]}",
    ],
)
def test_wrong_options_fail_whatever_the_data(options):
    saved("")
    check_fails(f"read(del('f', {options}))")


def test_a_schema_names_and_converts_the_fields():
    saved("1,2.5,x\n0x10,,\n")
    query = "read(del('f', {schema: schema {z: long, a: double?, s}}))"
    check(query, [{"z": 1, "a": 2.5, "s": "x"}, {"z": 16, "a": None, "s": None}])
    check_fails("read(del('f', {schema: schema [long, double, string]})) -> count()", "line 2")


def test_every_split_takes_its_width_from_the_first_row_of_the_file():
    saved("a,b\nc,d\ne\nf\n")
    check_fails("read(del('f'))", "1 field, but the first row has 2", "f, line 3")


def test_bad_rows_are_skipped_alone():
    saved(b'"open,a\n1,2\r3\n\xff,4\n"x"y,5\n6,7\n')
    check("read(del('f', {onError: 'skip', rejects: 'r.jsonl'}))", [["1", "2"], ["6", "7"]])
    check("read(jsonl('r.jsonl')) -> transform $.line", [1, 3, 4, 5])


def test_writing():
    run("""[[1, 1.5m, true, null, 'a"\\n', [1]], 'x'] -> write(del('o.del'))""")
    assert Path("o.del").read_text() == '1,1.5,true,,"a""\\n","[1]"\n"x"\n'
    run("[{a: 1, b: 2}, {a: 3}] -> write(del('o.del', {schema: schema {b, a}}))")
    assert Path("o.del").read_text() == "2,1\n,3\n"
    check_fails("[{a: 1}] -> write(del('o.del'))", "record schema")
