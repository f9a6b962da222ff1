"""What each form of the language gives, with the optimiser on and off, and from its plan."""

from pathlib import Path

import pytest

from jaqldask import JaqlError, Session, dumps

PRELUDE = """
    r = {a: 1, n: null};
    xs = [{k: 1, v: 'a'}, {k: 2, v: 'b'}, {k: 1.0, v: 'c'}, {v: 'd'}];
    ys = [{k: 1, w: 10}, {k: 3, w: 30}, {k: null, w: 0}];
"""
FAILS = "error"
# A case is a query, `=>`, and its result as `dumps` prints it with single quotes.
CASES = Path(__file__).with_name("language_cases.txt").read_text().splitlines()


def outcome(session, query):
    try:
        return dumps(session.run(query)).replace('"', "'")
    except JaqlError as error:
        assert error.site, query
        return FAILS


@pytest.fixture(params=[True, False], ids=["optimised", "plain"])
def jaql(request):
    session = Session("sync", optimize=request.param)
    session.run(PRELUDE)
    return session


@pytest.mark.parametrize("case", CASES)
def test_result(jaql, case):
    query, expected = case.split(" => ")
    assert outcome(jaql, query) == expected
    if expected != FAILS:
        assert outcome(jaql, jaql.explain(query)) == expected


def test_split_sends_each_element_to_its_first_branch(jaql):
    seen = []
    jaql.register("see", lambda rows: seen.append(rows))
    branches = "if ($ > 2) (-> see()) if ($ > 9) (-> see()) if ($ > 1) see else see"
    assert jaql.run(f"[1, 2, 3, null, 10] -> split {branches}") is None
    assert seen == [[3, 10], [], [2], [1, None]]


def test_the_middle_of_a_comparison_runs_once(jaql):
    seen = []
    jaql.register("see", lambda n: seen.append(n) or n)
    assert jaql.run("see(1) < see(2) < see(3)") is True
    assert seen == [1, 2, 3]


def test_a_handler_drops_elements_in_transform_but_not_in_a_path(jaql):
    jaql.run("registerExceptionHandler({errThresh: 9})")
    assert jaql.run("[r, 5] -> transform $.a") == [1]
    assert outcome(jaql, "[r, 5][*].a") == FAILS


@pytest.mark.parametrize("call", ["g(g, n + 1)", "g(g, n = n + 1)", "[1] -> fence(fn(x) g(g, x))"])
def test_endless_recursion_is_an_error(jaql, call):
    with pytest.raises(JaqlError, match="too deeply"):
        jaql.run(f"f = fn(g, n) {call}; f(f, 0)")


def test_a_function_prints_with_what_it_captured(jaql):
    text = dumps(jaql.run("(fn(n) fn(x, m = 2) x * m + n.a)(r)"))
    assert Session().run(f"({text})(10)") == 21


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("n" + " + n" * 2400, 2401),
        ("n == 0" + " or n == 0" * 2400, False),
        ("[n]" + " -> transform $ + 1" * 1200 + " -> sum()", 1201),
        ("[n]" + " -> filter $ > 0" * 1200 + " -> sum()", 1),
        ("[n]" + " -> expand [$, $][0:0]" * 300 + " -> sum()", 1),
        ("n" + " -> abs()" * 2400, 1),
        ("{k: n}" + ".a" * 2400, None),
        (" else ".join(f"if (n == {case}) {case}" for case in range(2000, 0, -1)), 1),
        ("(" + "n = n + 1, " * 1000 + "n)", 1001),
        ("count(" + "for (i in [n, n][0:0]) " * 190 + "[i])", 1),
        ("[{a: n}]" + " -> transform {a: $.a} -> filter $.a > 0" * 400 + " -> count()", 1),
        ("firstNonNull(" + "null, " * 3000 + "n)", 1),
        ("count(" + "[" * 190 + "n" + "]" * 190 + ")", 1),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_query_near_the_limits_runs(query, expected):
    assert Session("sync").run(query, n=1) == expected
