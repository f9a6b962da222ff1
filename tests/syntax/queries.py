"""Random queries that are mostly well typed, over rows that are mostly regular."""

import random
import re

PART = re.compile(r"<(\^?)(\w+)>")

FORMS = {
    "number": [
        *("0", "1", "2", "1.0", "2.5", "null", "<row>.k", "<row>.n", "<row>.o.n", "<row>.a[0]"),
        *("(<number> + <number>)", "(<number> * <number>)", "(<number> / <number>)"),
        *("count(<rows>)", "sum(<numbers>)", "max(<numbers>)", "<numbers>[<number>]"),
        *("(if (<test>) <number> else <number>)", "firstNonNull(<number>, <number>)"),
        *("abs(<number>)", "{x: <number>, y: <number>}.x", "(fn(@row) <number>)(<^row>)"),
        "(@number = <^number>, <number> + <number>)",
    ],
    "test": [
        *("true", "false", "null", "(<number> > <number>)", "(<number> == <number>)"),
        *("(<row>.s == 'a')", "(<test> and <test>)", "(<test> or <test>)", "(not <test>)"),
        *("(isnull <number>)", "(isdefined <row>.n)", "(<number> in <numbers>)", "exists(<rows>)"),
    ],
    "row": [
        *("{k: 1, n: 2}", "{k: <number>, n: <number>}", "{<row>.k, <row>.n, a: <numbers>}"),
        *("{<row>{* - .n}, n?: <number>}", "<row>{.k, .o}", "<rows>[0]", "{k: <row>.n, o: <row>}"),
        "(if (<test>) <row> else <row>)",
    ],
    "numbers": [
        *("[1, 2]", "[]", "[<number>, <number>]", "(<row>.a)", "(<row>.a[*])", "(<rows>[*].n)"),
        *("(<rows>[].a)", "(<^rows> -> transform each @row <number>)", "(<numbers>[1:2])"),
        "(<^numbers> -> filter each @number <test>)",
        "(<^rows> -> expand each @row <numbers>)",
    ],
    "rows": [
        *("data", "data", "[<row>, <row>]", "(<rows> -> top 3)", "union(<rows>, <rows>)"),
        "(<^rows> -> filter each @row <test>)",
        "(<^rows> -> filter each @row <test>)",
        "(<^rows> -> transform each @row <row>)",
        "(<^numbers> -> transform each @number <row>)",
        "(<^rows> -> expand each @row <rows>)",
        "(<^rows> -> expand unroll $.a -> transform {$.k, n: $.a})",
        "(<^rows> -> sort each @row by [<number> desc])",
        "(@rows = <^rows>, <rows>)",
        "(<^rows> -> group by @number = $.k as @rows into {k: <number>, n: <number>} "
        "-> sort by [$])",
        "(join x in <rows>, y in <rows> where x.k == y.n into {x.k, y.n, y.s} -> sort by [$])",
        "(join preserve x in <rows>, y in <rows> where x.k == y.k into {x.k, y.n} -> sort by [$])",
    ],
}


class Queries:
    """In a form, `@kind` declares a variable, which `<kind>` may use and `<^kind>` may not."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.declared = 0

    def rows(self):
        choices = {
            "k": [0, 1, 1, 2, None],
            "n": [0, 1, 2, 2.5, -3, None],
            "s": ["a", "b", None],
            "a": [[], [1], [2, 0.5, None], None],
            "o": [{"n": 1}, {"m": 2}, None],
        }
        pick, chance = self.random.choice, self.random.random
        return [{k: pick(v) for k, v in choices.items() if chance() < 0.85} for _ in range(6)]

    def query(self, kind, depth, scope=()):
        variables = [name for name, its_kind in scope if its_kind == kind]
        if variables and (depth <= 0 or self.random.random() < 0.5):
            return self.random.choice(variables[-2:])
        forms = [form for form in FORMS[kind] if depth > 0 or not PART.search(form)]
        form, inner = self.random.choice(forms), list(scope)

        def declare(found):
            self.declared += 1
            inner.append((f"v{self.declared}", found[1]))
            return inner[-1][0]

        def fill(found):
            return self.query(found[2], depth - 1, scope if found[1] else inner)

        return PART.sub(fill, re.sub(r"@(\w+)", declare, form))
