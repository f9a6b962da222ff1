import json

import pytest

from jaqldask.errors import JaqlError
from jaqldask.syntax import statements
from jaqldask.syntax.parser import IncompleteQuery, parse_expression, parse_statements
from jaqldask.syntax.printer import to_text
from tests.syntax.trees import Names, outline

NAMES = Names("a", "b", "c", "rows")


def parse(text):
    return list(parse_statements(text, NAMES))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a or b and not c == 1", "a or (b and (not (c == 1)))"),
        ("isnull(a) == b", "isnull (a == b)"),
        ("a == b in c", "(a == b) in c"),
        ("a < b <= c", "a < b and b <= c"),
        ("a - b - c * -a", "(a - b) - (c * (0 - a))"),
        ("a + 1 instanceof schema long? == b", "((a + 1) instanceof (schema null | long)) == b"),
        ("if (a) if (b) 1 else 2", "if (a) (if (b) 1 else 2)"),
        ("if (a) b else c -> count()", "count(if (a) b else c)"),
        ("fn(x) x -> count()", "fn(x) (count(x))"),
        ("rows -> expand -> count()", "count(rows -> expand each v v)"),
        ("for (x in a, y in x) [y]", "a -> expand each x (x -> expand [$])"),
        ("rows -> top 2 by [$ desc]", "rows -> sort by [$ desc] -> top 2"),
        ("@{hint: 1} rows -> @{} group options {} into 1", "rows -> group by null expand [1]"),
        ("[1,,2,]", "[1, 2]"),
        ("{a, if: 1, b?}", "{'a': a, 'if': 1, 'b'?: b}"),
        ("0x1F /* c */ + .5 // d", "31 + 0.5"),
        ("<<END\n 'a'\\\r\nEND  \n", r'''" 'a'\\\n"'''),
        ("for $x in a where $x return 1", "a -> filter $ -> transform 1"),
        ("if (a)[0] - 1 > 0 then b else c", "if (a[0] - 1 > 0) b else c"),
        ("if (a) b.then", "if (a) (b.then)"),
        ("group $x in a by $k = $x into $g return $g", "a -> group by $ into $"),
        ("join $x in a on $x, b on 1 return b", "equijoin x in a on x, y in b on 1 into y"),
        ("fn(x) {x.a}", "fn(x) ({x.a})"),
    ],
)
def test_two_spellings_give_one_tree(text, meaning):
    assert outline(parse_expression(text, NAMES)) == outline(parse_expression(meaning, NAMES))


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("rws -> count()", "rws", "did you mean rows?"),
        ("rows -> fliter $.a", "fliter", "did you mean filter?"),
        ("rows -> count;", ";", "needs parentheses"),
        ("rows -> filter $.a = 1", "=", "== compares"),
        ("rows -> filter each r $.a", "$", "unless `each` names it"),
        ("rows -> sort by $.a", "$", "brackets"),
        ("rows -> count() > 1", ">", "expected `;`"),
        ("rows -> group by $.a as g into $", "$", "not defined"),
        ("rows -> group by $.a using a into 1", "using", "comparator"),
        ("fn(top) rows -> top 3", "3", "write #top"),
        ("1 + if (a) 1", "if", "needs parentheses"),
        ("if (a = 1) b", "=", "== compares"),
        ("group a by k = $, b by j = $ into 1", "j", "first input"),
        ("a % 2", "%", "mod(a, b)"),
        (r"'a\d'", "\\", r"write \\d"),
        ("x'0'", "x", "hexadecimal"),
        ("d'soon'", "d", "ISO 8601"),
        ("{count(a)}", "}", "needs a name"),
        ("{a[*].b}", "a[*].b", "has no name"),
        ("a.f(1)", "(", "(r.f)(x)"),
        ("a in b in c", "in", "expected `;`"),
        ("fn(x, x) 1", "x", "twice"),
        ("fn(x = 1, y) 1", "y", "must come last"),
        ("fn(x, y = x) 1", "x", "not defined"),
        ("fn(x) {k: 1, j: nope}", "nope", "not defined"),
        ("fn(x) {x.a} + nope", "nope", "not defined"),
        ("fn(x) { x + nope }", "nope", "not defined"),
        ("count(a = 1, 2)", "2", "come last"),
        ("null = 1", "null", "reserved"),
        ("extern e = 1", "=", ":="),
        ("schema lnog", "lnog", "did you mean long?"),
        ("schema {a, a}", "a", "twice"),
        ("schema string(-1)", "string(-1)", "0 or more"),
        ("fn(n) schema long(n)", "n", "constant"),
        ("join a, [1] where true into 1", "[1]", "needs a name"),
        ("join a, y in b, z in y where true into 1", "y", "not defined"),
        ("group [1] by $ into 1", "into", "`as`"),
        ("system::nope()", "system::nope", "not defined"),
        ("registerFunction('f', 'F')", "registerFunction", "Session.register"),
    ],
)
def test_an_error_marks_its_place_and_helps(text, marked, words):
    with pytest.raises(JaqlError) as caught:
        parse(text)
    site = caught.value.site
    assert text[site.start : site.end] == marked
    assert words in str(caught.value)
    assert not isinstance(caught.value, IncompleteQuery)


@pytest.mark.parametrize(
    "text", ["rows ->", "[1,", "{k:", "'a;", "1 /* ;", "x =", "<<END\n;", "fn(x) { x +", "if (a)"]
)
def test_text_that_stops_early_is_incomplete(text):
    with pytest.raises(IncompleteQuery):
        parse(text)


def test_an_error_names_the_script_line_and_column():
    with pytest.raises(JaqlError) as caught:
        list(parse_statements("1;\n2 + nope;", NAMES, "report.jaql"))
    assert str(caught.value).splitlines()[:4] == [
        "nope is not defined",
        "  report.jaql, line 2, column 5",
        "    2 + nope;",
        "        ^^^^",
    ]


def test_a_statement_is_read_only_when_asked_for():
    script = parse_statements("1; 'never closed", NAMES)
    assert next(script).value.value == 1
    with pytest.raises(IncompleteQuery):
        next(script)


def test_each_kind_of_statement():
    lazy, eager, extern, frozen, imported, explain, stop = parse(
        "x#1 = 1;; y: long := 2; extern z: string?; materialize a; import ::p::q as r (s, t);"
        "explain 1; quit"
    )
    assert (lazy.name, lazy.tag, lazy.eager) == ("x", "1", False)
    assert (eager.schema.text(), eager.eager) == ("long", True)
    assert (extern.name, extern.schema.text(), extern.default) == ("z", "string?", None)
    assert frozen.variable.name == "a"
    assert (imported.path, imported.alias, imported.names) == (("p", "q"), "r", ("s", "t"))
    assert imported.absolute
    assert (type(explain), type(stop)) == (statements.Explain, statements.Quit)


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("(", ")"),
        ("[", "]"),
        ("{k: ", "}"),
        ("count(", ")"),
        ("not ", ""),
        ("- ", ""),
        ("fn(x) ", ""),
        ("fn(x) { (", ") }"),
        ("", "[*].k"),
    ],
)
def test_nesting_has_a_limit(opener, closer):
    levels = 200 // (opener.count("{ (") * 2 + 1)
    assert parse(opener * levels + "a" + closer * levels)
    with pytest.raises(JaqlError, match="more than 200 levels"):
        parse(opener * 5000 + "a" + closer * 5000)


@pytest.mark.parametrize("link", [" + a", " -> filter $", " -> count()", ".k"])
def test_a_chain_may_be_long_but_has_a_limit(link):
    text = to_text(parse_expression("a" + link * 2400, NAMES))
    assert to_text(parse_expression(text, NAMES)) == text
    with pytest.raises(JaqlError, match="2,500 operations deep"):
        parse("a" + link * 2600)


def test_pasted_data_is_one_literal():
    rows = [{"id": -n, "tags": ["x", None]} for n in range(100)]
    assert parse_expression(json.dumps(rows), NAMES).value == rows
    for odd in ("a", "{k: 1, k: 2}", "{k?: null}"):
        assert len(parse_expression(f"[{'0, ' * 500}{odd}]", NAMES).elements) == 501


def test_else_if_does_not_count_as_nesting():
    text = " else ".join(f"if (a == {n}) {n}" for n in range(500))
    assert to_text(parse_expression(text, NAMES)) == text
