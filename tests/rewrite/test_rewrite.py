"""Queries before and after the rewrite rules. `see` stands for a Python function."""

import pytest

from jaqldask.rewrite.driver import rewrite
from jaqldask.runtime.system import System
from jaqldask.syntax.parser import parse_expression
from jaqldask.syntax.printer import to_text


def rewritten(query):
    # Parameters, so that nothing is known about them.
    function = rewrite(parse_expression(f"fn(a, b, see) {query}", System()))
    return to_text(function.body)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1 + 2 * 3 > a", "7 > a"),
        ("if (1 > 2) a else {x: b, y: a.k}.x", "b"),
        ("(unused = read(a), x = a.k, y = x + 1, y * 2)", "(a.k + 1) * 2"),
        ("(f = fn(x, n = 2) x * n, f(a) + f(b, n = 3))", "a * 2 + b * 3"),
        ("(x = read(a), if (b) x)", "if (b) read(a)"),
        ("(x = see(1), y = see(2), [x, y])", "[see(1), see(2)]"),
        ("(x = see(1), y = see(2), [y, x])", "(x = see(1), [see(2), x])"),
        ("(x = see(1), y = x + 1, if (a) y)", "(x = see(1), if (a) x + 1)"),
        ("for (x in a) [x.k]", "a -> transform each x x.k"),
        ("read(a)[].k", "read(a) -> expand each item toArray(item.k)"),
        ("a -> sort using cmp(x) [x desc]", "a -> sort each x by [x desc]"),
        ("a -> sort by [$.k] -> filter $.n > 0", "a -> filter $.n > 0 -> sort by [$.k]"),
        ("a -> transform {k: $.n} -> filter $.k > 0", "a -> filter $.n > 0 -> transform {k: $.n}"),
        ("union(a, b) -> filter $ > 0", "a -> filter $ > 0 -> union(b -> filter $ > 0)"),
        (
            "a -> group by k = $.k into {k: k, n: count($)} -> filter $.k > 0",
            "a -> filter $.k > 0 -> group by k = $.k into {k: k, n: count($)}",
        ),
        (
            "join x in a, y in b where x.k == y.k and x.n > 0 into y",
            "equijoin x in (a -> filter each x x.n > 0) on x.k, y in b on y.k into y",
        ),
        (
            "equijoin x in a on x.k, y in b on y.k into {x.n} -> filter $.n > 0",
            "equijoin x in (a -> filter each x mayPass(x.n > 0)) on x.k, y in b on y.k into {x.n}"
            " -> filter $.n > 0",
        ),
        ("[a, b.k][1]", "b.k"),
        ("count(distinct(a))", "a -> transform [$] -> countDistinct()"),
        ("read(a) -> tee(see)", "(rows = read(a), see(rows), rows)"),
        ("perPartition(a, -> filter $ > 0)", "a -> filter $ > 0"),
        ("(x = see(1), [x, x]) -> filter $ > 0", "(x = see(1), [x, x] -> filter $ > 0)"),
        ("hdfsRead(a)", "read(hdfs(a))"),
        ("firstNonNull(a, b)", "if (isnull a) b else a"),
    ],
)
def test_a_rule_applies(before, after):
    assert rewritten(before) == after


@pytest.mark.parametrize(
    "query",
    [
        "if (a) 1 / 0",
        "(x = see(1), 2)",
        "(x = see(1), if (a) x)",
        "(x = randomLong(), a -> transform x)",
        "(x = read(a), b -> write(a), x)",
        "(x = 1 / a, catch(x))",
        "(x = a.k, fn() x)",
        "{x: see(1), y: 2}.y",
        "equijoin preserve y in b on y.k, x in a on x.k into {x.n} -> filter $.n > 0",
        "a -> sort by [$.k] -> filter see($)",
        "a -> transform {k: see($)} -> filter $.k > 0",
        'a -> group by k = $.k into {k: k} -> filter typeof($.k) == "long"',
    ],
)
def test_what_would_change_the_answer_stays(query):
    assert rewritten(query) == query
