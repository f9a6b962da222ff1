"""Random, well-typed expressions over a row, each with its SQL twin where there is one.

The kind `big` is a long near the limits of 64 bits. The kind `rounded` is a double whose last
digits may vary, so nothing further is computed from it.
"""

from dataclasses import dataclass

from tests.properties.data import PAIR

COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
SCALARS = ["long", "number", "string", "boolean"]
LITERALS = {
    "long": ["0", "1", "2", "5", "(-1)"],
    "big": ["1", "9007199254740993"],
    "number": ["0.5", "1.0", "2.0", "(-0.25)"],
    "string": ["'a'", "'b'", "''", "'é'", "'ab'"],
    "boolean": ["true", "false"],
    "longs": ["[1, 2]", "[]"],
    "record": ["{x: 1, y: 'a'}"],
    "records": ["[{x: 2}]"],
    "any": ["1", "'a'", "true", "[1]", "1.0", "{x: 1}"],
}

#: For each kind of result: Jaql, SQL, and the kinds of the operands.
FORMS = {
    "long": [
        *((f"({{}} {op} {{}})", f"({{}} {op} {{}})", "long long") for op in "+-*"),
        ("({} / 2)", "({} // 2)", "long"),
        ("mod({}, 3)", "({} % 3)", "long"),
        ("abs({})", "abs({})", "long"),
        ("strLen({})", "length({})", "string"),
        ("count({})", None, "longs"),
        ("count({})", None, "records"),
        ("sum({})", None, "longs"),
        ("({})[1]", None, "longs"),
        ("({})[0].x", None, "records"),
        ("({}).x", None, "record"),
        ("(-{})", "(- {})", "long"),
        ("(t = {}, t * t)", None, "long"),
        ("(fn(p, q = 1) p - q)({})", None, "long"),
        ("max({})", None, "longs"),
        ("strPos({}, 'b')", None, "string"),
        ("arity({})", None, "record"),
        ("compare({}, {})", None, "any any"),
    ],
    "big": [("({} + {})", None, "big big"), ("({} * {})", None, "big long")],
    "number": [
        ("({} + {})", "({} + {})", "number number"),
        ("({} * {})", "({} * {})", "number long"),
        ("({} - {})", "({} - {})", "long number"),
        ("({} / 2.0)", "({} / 2.0)", "number"),
        ("abs({})", "abs({})", "number"),
        ("double({})", "({})::DOUBLE", "long"),
    ],
    "string": [
        ("({} + {})", "({} || {})", "string string"),
        ("strToUpperCase({})", "upper({})", "string"),
        ("strcat({}, {})", "concat({}, {})", "string long"),
        ("({}).y", None, "record"),
        ("strToLowerCase({})", "lower({})", "string"),
        ("strSplit({}, ' ')[0]", None, "string"),
        ("strJoin(({})[*].y, '-')", None, "records"),
    ],
    "boolean": [
        *(
            (f"({{}} {op} {{}})", f"({{}} {op} {{}})", kinds)
            for op in COMPARISONS
            for kinds in ["long long", "number long", "string string", "any any", "big number"]
        ),
        *[("({} and {})", "({} AND {})", "boolean boolean")] * 4,
        *[("({} or {})", "({} OR {})", "boolean boolean")] * 3,
        *[("(not {})", "(NOT {})", "boolean")] * 2,
        *(("(isnull {})", "({} IS NULL)", kind) for kind in ["long", "string", "record", "any"]),
        ("({} in [1, 2, 5])", "({} IN (1, 2, 5))", "long"),
        ("({} in ['a', null])", "({} IN ('a', NULL))", "string"),
        ("({} in {})", None, "long longs"),
        ("({} == {})", None, "any long"),
        ("({} == {})", None, "record record"),
        ("startsWith({}, 'a')", "starts_with({}, 'a')", "string"),
        ("exists({})", None, "longs"),
        ("({} < {} <= 4)", None, "long long"),
        ("({} in [1, 'a', [1]])", None, "any"),
        ("({} instanceof schema string)", None, "any"),
        ("(isdefined ({}).x)", None, "record"),
    ],
    "longs": [
        ("({})[*].x", None, "records"),
        ("({} -> filter each e e > {})", None, "longs long"),
        ("({} -> transform each e e + {})", None, "longs long"),
        ("({})[0:1]", None, "longs"),
        ("({})[].x", None, "records"),
        ("(for (e in {}) [e, {}])", None, "longs long"),
        ("[{}, {}]", None, "long long"),
    ],
    "record": [("{{x: {}, y?: {}}}", None, "long string"), ("({})[0]", None, "records")],
    "records": [("({} -> filter each e e.x != {})", None, "records long")],
    "any": [("(if ({}) {} else {})", None, "boolean long string"), ("[{}]", None, "any")],
}


@dataclass(frozen=True)
class Term:
    jaql: str
    sql: str | None


def combined(jaql, sql, *terms):
    has_twin = sql and all(term.sql for term in terms)
    twin = sql.format(*(term.sql for term in terms)) if has_twin else None
    return Term(jaql.format(*(term.jaql for term in terms)), twin)


class Expressions:
    """`rows` maps each variable in scope to its fields' kinds."""

    def __init__(self, random, rows, sql_only):
        self.random = random
        self.sql_only = sql_only
        self.paths = {}
        for variable, fields in rows.items():
            table = "" if variable == "$" else f"{variable}."
            for name, kind in fields.items():
                self._add(kind, Term(f"{variable}.{name}", table + name))
                for inner, inner_kind in PAIR.items() if kind == "record" else ():
                    self._add(inner_kind, Term(f"{variable}.{name}.{inner}", None))

    def _add(self, kind, term):
        if kind != "rounded":
            self.paths.setdefault(kind, []).append(term)

    def any_kind(self):
        return self.random.choice([*self.paths, *SCALARS])

    def of(self, kind, depth=None):
        random = self.random
        depth = random.choice([0, 0, 0, 1, 1, 2]) if depth is None else depth
        if depth == 0:
            if kind in self.paths and random.random() < 0.85:
                return random.choice(self.paths[kind])
            return self.literal(kind)
        forms = [
            form
            for form in FORMS[kind]
            if (form[1] or not self.sql_only) and set(form[2].split()) <= {*self.paths, *SCALARS}
        ]
        if not forms or random.random() < 0.15:
            forms = [
                ("firstNonNull({}, {})", "coalesce({}, {})", f"{kind} {kind}"),
                ("(if ({}) {} else {})", "if({}, {}, {})", f"boolean {kind} {kind}"),
            ]
        jaql, sql, kinds = random.choice(forms)
        operands = [self.of(operand, random.randrange(depth)) for operand in kinds.split()]
        return combined(jaql, sql, *operands)

    def literal(self, kind):
        text = self.random.choice(LITERALS[kind])
        cast = {"long": "::BIGINT", "number": "::DOUBLE", "string": "::TEXT"}.get(kind, "::BOOL")
        return Term(text, text + cast)

    def condition(self):
        """Often a field against a constant, which readers use to skip data."""
        if self.random.random() < 0.6:
            return self.of("boolean", self.random.choice([1, 1, 2]))
        kind = self.random.choice(SCALARS[:3])
        form = f"({{}} {self.random.choice(COMPARISONS)} {{}})"
        return combined(form, form, self.of(kind, 0), self.literal(kind))
