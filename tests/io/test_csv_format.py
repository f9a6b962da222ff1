import csv
import gzip
import io
import random
from datetime import UTC, datetime
from decimal import Decimal
from math import inf, nan

import pytest

from jaqldask import Session, run
from tests.io.text_files import check, check_fails, saved


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n1,Ann\n2,Bo\n",
        "\ufeffid,name\r\n1,Ann\r\n2,Bo",
        "id,name\r1,Ann\r2,Bo\r",
        "id;name\n1;Ann\n2;Bo\n",
        "id\tname\n1\tAnn\n2\tBo\n",
        "id|name\n1|Ann\n2|Bo\n",
        "id::name\n1::Ann\n2::Bo\n",
        'id, name\n1, "Ann"\n2, Bo\n',
        '"id","name"\n"1","Ann"\n"2","Bo"\n',
        "\n\nid,name\n\n1,Ann\n,\n  \n2,Bo\n,\n",
        "Staff list\nid,name\n1,Ann\n2,Bo\n",
        "Staff list,\n,\nid,name\n1,Ann\n2,Bo\n",
        "# exported\n# today\nid,name\n1,Ann\n2,Bo\n",
        "sep=;\nid;name\n1;Ann\n2;Bo\n",
        "id,name,\n1,Ann,\n2,Bo,\n",
    ],
)
def test_files_as_people_save_them(text):
    saved(text)
    check("read(csv('f'))", [{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bo"}])
    check("read(csv('f')) -> count()", 2)
    check("read(csv('f')) -> transform $.id", [1, 2])


def test_line_breaks_inside_quotes():
    saved('id,note\n1,"a\n2,b\n"\n3,"say ""hi"""')
    check("read(csv('f'))", [{"id": 1, "note": "a\n2,b\n"}, {"id": 3, "note": 'say "hi"'}])
    check("read(csv('f')) -> count()", 2)


def test_a_quote_inside_a_bare_cell_is_ordinary():
    saved('size,note\n5" nail,"a\nb"\n7,c\n')
    check("read(csv('f')) -> transform [$.size, $.note]", [['5" nail', "a\nb"], ["7", "c"]])


def test_empty_cells_short_rows_and_names():
    saved('a,a,,b\n"",x\n1,"2",3,')
    first = {"a": "", "a_2": "x", "column3": None, "b": None}
    check("read(csv('f'))", [first, {"a": "1", "a_2": "2", "column3": 3, "b": None}])


@pytest.mark.parametrize("text", ["", "\ufeff", "a,b\n", "a,b"])
def test_no_rows(text):
    saved(text)
    check("read(csv('f'))", [])


def column(delimiter, cells, other="x"):
    rows = [f'"{cell}"' * bool(cell) + delimiter + other for cell in cells]
    saved("\n".join([f"n{delimiter}other", *rows]))


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["120", "045", ""], ["120", "045", None]),
        (",", ["1", "-0", "0"], [1.0, -0.0, 0.0]),
        (",", ["1", "0x1F"], ["1", "0x1F"]),
        (",", ["1", "+4"], ["1", "+4"]),
        (",", ["1.5", "01.5"], ["1.5", "01.5"]),
        (",", ["1.5", "1."], ["1.5", "1."]),
        (",", ["TRUE", "false", ""], [True, False, None]),
        (",", ["true", "1"], ["true", "1"]),
        (",", [" 1 ", "\u22122"], [1, -2]),
        (",", ["1", "36893488147419103233"], [1, 36893488147419103233]),
        (",", ["0.5", "9007199254740993"], ["0.5", "9007199254740993"]),
        (",", ["0.5", "0.30000000000000004"], [0.5, 0.30000000000000004]),
        (",", ["0.5", "1e5", "-inf", "NaN"], [0.5, 1e5, -inf, nan]),
        (",", ["12E3", "7"], ["12E3", "7"]),
        (",", ["3", "1,200", "1,200,000"], [3, 1200, 1200000]),
        (",", ["0.5", "1,200", "1,200.25"], [0.5, 1200.0, 1200.25]),
        (",", ["612 345 678"], ["612 345 678"]),
        (";", ["3", "1 200"], [3, 1200]),
        (";", ["3", "0,5", "1,200"], [3.0, 0.5, 1.2]),
        (";", ["1.200", "1.200,5"], [1200.0, 1200.5]),
        (";", ["0.5", "1.200"], [0.5, 1.2]),
        ("\t", ["3", "1.200"], [3.0, 1.2]),
    ],
)
def test_a_column_has_the_narrowest_type_that_loses_nothing(delimiter, cells, expected):
    column(delimiter, cells)
    check("read(csv('f')) -> transform $.n", expected)


@pytest.mark.parametrize(
    ("delimiter", "cell", "other", "with_comma", "with_point"),
    [
        ("\t", "1,200", "x", 1.2, 1200),
        (";", "1.200", "x", 1200, 1.2),
        ("\t", "1.200", "0,5", 1200, 1.2),
        (",", "1,200", '"0,5"', 1.2, 1200),
    ],
)
def test_a_doubtful_mark_must_be_named(delimiter, cell, other, with_comma, with_point):
    column(delimiter, [cell], other)
    check_fails("read(csv('f')) -> transform $.n", "column n is ambiguous", "decimal:")
    check_fails("read(csv('f', {schema: schema {n: double}}))", "line 2", "decimal:")
    check("read(csv('f', {decimal: ','})) -> transform $.n", [with_comma])
    check("read(csv('f', {decimal: '.'})) -> transform $.n", [with_point])


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("7", "7.5", [7.0, 7.5]),
        ("7", "7b", ["7", "7b"]),
        ("7", "07", ["7", "07"]),
        ("0.5", "9007199254740993", ["0.5", "9007199254740993"]),
    ],
)
def test_a_type_that_changes_late(first, last, expected):
    early = "x,pad\n" + f"{first},padding\n" * 50_000
    saved(f"{early}{last},\n")
    saved(early, "a.csv")
    saved(f"pad,x\n,{last}\n", "b.csv")
    for location in ("f", "*.csv"):
        query = "xs = read(csv(f)) -> transform $.x; [xs[0], xs[50000]]"
        check(query, expected, (100_000, 1 << 26), f=location)


def test_totals_pass_64_bits():
    saved("n\n6000000000000000000\n6000000000000000000\n")
    check("read(csv('f')) -> transform $.n -> sum()", 12 * 10**18)
    check("read(csv('f')) -> transform $.n * 4", [24 * 10**18] * 2)


def test_files_of_a_glob_match_columns_by_name():
    saved("\ufeffa,b\n1,x\n", "1.csv")
    saved(gzip.compress("\ufeffb;a;c\ny;2,5;true\n".encode()), "2.csv.gz")
    check("read(csv('*.csv*')) -> transform [$.a, $.b, $.c]", [[1.0, "x", None], [2.5, "y", True]])


@pytest.mark.parametrize("bad", [b"3,4,5", b"3,\xff"])
@pytest.mark.parametrize("rest", ["", " -> count()", " -> transform $.a"])
def test_a_fault_in_an_unused_column_is_found(bad, rest):
    saved(b'a,b\n1,"x\ny"\n' + bad + b"\n6,z\n")
    check_fails("read(csv('f'))" + rest, "f, line 4")


def test_skipped_rows_are_listed_and_do_not_affect_types():
    saved("a,b\r\n1,2\r\nx,4,5\r\n6,7\r\ny,8,9\r\n")
    check("read(csv('f', {onError: 'skip', rejects: 'r.jsonl'})) -> transform $.a", [1, 6])
    check("read(jsonl('r.jsonl')) -> transform [$.line, $.text]", [[3, "x,4,5"], [5, "y,8,9"]])
    check_fails("read(csv('f', {onError: 'skip', maxErrors: 1}))", "maxErrors", sizes=[4])


def test_an_open_quote_is_damage_that_cannot_be_skipped():
    saved('a,b\n1,2\n3,"x\n4,5\n')
    check_fails("read(csv('f', {onError: 'skip'}))", "never closed", "line 3")


def test_an_error_in_the_query_names_its_row():
    saved('a,b\n1,"x\ny"\n\n0,z\n')
    check_fails("read(csv('f')) -> transform 1 / $.a", "division by zero", "f, line 5")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings(encoding):
    saved("a,b\né,€\n".encode(encoding))
    check_fails("read(csv('f'))", "encoding")
    check("read(csv('f', {encoding: e}))", [{"a": "é", "b": "€"}], e=encoding)


def test_a_schema_overrides_types():
    saved("zip,price,day,n\n1234,1.50,2024-03-01,007\n5678,,2024-03-02,8\n")
    schema = "schema {zip: string, price: decfloat?, day: date, n: long}"
    first = {"zip": "1234", "price": Decimal("1.50"), "day": datetime(2024, 3, 1, tzinfo=UTC)}
    check(f"read(csv('f', {{schema: {schema}}}))[0]", first | {"n": 7})
    check_fails("read(csv('f', {schema: schema {price: double}})) -> count()", "price", "line 3")
    check_fails("read(csv('f', {schema: schema {prize: double}}))", "did you mean price")


def test_no_header_and_skipped_lines():
    saved("junk,more\n1,x\n")
    check("read(csv('f', {header: false, skipLines: 1}))", [{"column1": 1, "column2": "x"}])
    check("read(csv('f', {header: false, skipLines: 1, schema: schema {a, b}}))[0].a", 1)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a,b;c\n1,2;3\n", "delimiter is ambiguous"),
        ("Q1,,Q2,\nlow,high,low,high\n1,2,3,4\n", "two rows"),
        ("```csv\na,b\n1,2\n```\n", "Markdown"),
    ],
)
def test_a_doubtful_layout_is_refused(text, problem):
    saved(text)
    check_fails("read(csv('f'))", problem)


def test_a_cell_longer_than_a_block():
    saved('n,pad\n1,a\n2,"' + ("x" * 999 + "\n") * 5000 + '"\n3,b\n')
    query = "read(csv('f')) -> transform [$.n, strlen($.pad)]"
    check(query, [[1, 1], [2, 5_000_000], [3, 1]], (3 << 20, 1 << 26))


def test_each_scheduler_follows_quotes_and_late_types(scheduler):
    path = saved("n,note\n" + '1,"a\n2,b"\n' * 50 + "1.5,c\n")
    with Session(scheduler=scheduler, split_size=97) as session:
        values = session.run("read(csv(f)) -> transform $.n", f=path)
    assert str(values) == str([1.0] * 50 + [1.5])


def contents(name):
    with open(name, encoding="utf-8", newline="") as file:
        return file.read()


def test_writing_takes_the_union_of_fields_unless_a_schema_names_them():
    rows = [{"a": 1}, {"b": "x,y", "a": None}, {}, {"c": [1, True], "b": ""}]
    run("rows -> write(csv('o.csv'))", rows=rows)
    assert contents("o.csv") == 'a,b,c\n1,,\n,"x,y",\n"" ,,\n,"","[1, true]"\n'
    check("read(csv('o.csv'))[2]", {"a": None, "b": None, "c": None})
    options = "{schema: schema {b, a}, delimiter: ';', decimal: ','}"
    run(f"[{{a: 1.5, b: true, c: 2}}] -> write(csv('o.csv', {options}))")
    assert contents("o.csv") == "b;a\ntrue;1,5\n"
    check_fails("[1] -> write(csv('o.csv'))", "must be a record")


def test_formulas_stay_text_and_come_back():
    rows = [{"=h": text, "n": -1} for text in ("=1+1", "+x", "-x", "@x", "'=x", "'x")]
    run("rows -> write(csv('o.csv'))", rows=rows)
    cells = [row[0] for row in csv.reader(io.StringIO(contents("o.csv")))]
    assert cells == ["'=h", "'=1+1", "'+x", "'-x", "'@x", "''=x", "'x"]
    check("read(csv('o.csv'))", rows)
    run("[{a: '=1'}] -> write(csv('o.csv', {escapeFormulas: false}))")
    assert contents("o.csv") == "a\n=1\n"


@pytest.mark.parametrize("seed", range(40))
def test_what_is_written_is_read_back(seed):
    rng = random.Random(seed)
    pieces = [*",;\t|\"\r\n ='#é", "::", "x", "a b", "\ufeff"]

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(0, 3)))

    names = list(dict.fromkeys(text() or "n" for _ in range(rng.randint(1, 3))))
    rows = [{name: text() if rng.random() < 0.8 else None for name in names} for _ in range(5)]
    run("rows -> write(csv('o.csv'))", rows=rows)
    check("read(csv('o.csv'))", rows, (3, 1 << 20))


@pytest.mark.parametrize(
    "names",
    [["sep=x"], ["SEP=", "a"], ["sep=;", "a"], ["a b", " "], ["#", "\n", "c"], [" ", "  "]],
)
def test_names_that_look_like_a_preamble_are_read_back(names):
    rows = [dict.fromkeys(names, text) for text in ("x", "y", "z")]
    run("rows -> write(csv('o.csv'))", rows=rows)
    check("read(csv('o.csv'))", rows)


@pytest.mark.parametrize("names", [[""], ["a b", ""], ["a", "", "c"]])
def test_an_empty_name_loses_no_row(names):
    rows = [dict.fromkeys(names, text) for text in ("x", "1", "z")]
    run("rows -> write(csv('o.csv'))", rows=rows)
    named = [name or f"column{number}" for number, name in enumerate(names, 1)]
    check("read(csv('o.csv'))", [dict.fromkeys(named, text) for text in ("x", "1", "z")])
