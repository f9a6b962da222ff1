"""Random queries over the arrays `A` and `B`, whose answers the language fixes."""

from dataclasses import dataclass, replace

from tests.properties.data import FIELDS, PAIR
from tests.properties.expressions import SCALARS, Expressions, Term, combined

MOST_PAIRS = 20_000
MOST_NESTED_STEPS = 200_000  # Without the optimiser, a sub-query runs once for each row.

#: Jaql, SQL, the operand's kind and the result's kind.
AGGREGATES = [
    ("count({})", "count(*)", "long", "long"),
    *((f"{f}({{}})", f"{f}({{}})", k, k) for f in ["sum", "min", "max"] for k in SCALARS[:2]),
    *((f"{f}({{}})", f"{f}({{}})", k, k) for f in ["min", "max"] for k in SCALARS[2:]),
    ("avg({})", "avg({})", "number", "rounded"),
    ("avg({})", "avg({})", "long", "rounded"),
    ("stddev({})", "stddev_pop({})", "number", "rounded"),
    ("count(distinct(denull({})))", "count(DISTINCT {})", "string", "long"),
    ("(max({0}) - min({0}))", "(max({0}) - min({0}))", "long", "long"),
    ("({} -> filter $ > 0 -> count())", "count(*) FILTER ({} > 0)", "long", "long"),
    ("sum({})", None, "big", "big"),
    ("max({})", None, "big", "big"),
    ("({} -> sort by [$])", None, "long", "longs"),
    ("topN({}, 2, cmp(x) [x desc])", None, "long", "longs"),
    ("combine({}, fn(x, y) x + y)", None, "long", "long"),
    ("argmax({}, fn(x) -x)", None, "long", "long"),
    ("(fn(all) sum(all) + count(all))({})", None, "long", "long"),
    ("({} -> expand -> sum())", None, "longs", "long"),
    ("count(distinct({}))", None, "any", "long"),
    ("exists(denull({}))", None, "long", "boolean"),
]
ORDERED_AGGREGATES = [
    ("{}", None, "long", "longs"),
    ("any({})", None, "string", "string"),
    ("pickN({}, 2)", None, "long", "longs"),
    ("({})[0]", None, "any", "any"),
]


@dataclass(frozen=True)
class Query:
    term: Term
    fields: dict[str, str]
    most_rows: int
    ordered: bool = True
    exact: bool = True
    """Whether it is fixed which of two equal values, such as 1 and 1.0, is in the answer."""


def _list(form, terms):
    """The terms with commas between them. `form` spells one: Jaql, then SQL."""
    named = [
        combined(*(text.replace("NAME", name) for text in form), term)
        for name, term in terms.items()
    ]
    slots = ", ".join(["{}"] * len(named))
    return combined(slots, slots, *named)


def _columns(terms):
    return _list(("NAME: {}", "{} AS NAME"), terms)


class Queries:
    """Builds one query. `steps` keeps every part of it, smallest first, to narrow a failure."""

    def __init__(self, random, flavour, sizes, sql_only=False):
        self.random = random
        self.sql_only = sql_only
        fields = {"id": "long"} | FIELDS[flavour]
        self.inputs = [Query(Term(name, f"FROM {name}"), fields, n) for name, n in sizes.items()]
        self.steps = []

    def query(self, length):
        if length == 0:
            return self.random.choice(self.inputs)
        operators = [self.filter, self.transform, self.group, self.join] * 2
        operators += [self.sort, self.top, self.distinct, self.aggregate]
        operators += [self.union, self.sub_query, self.self_join]
        if not self.sql_only:
            operators += [self.expand, self.cogroup, self.slice, self.guarded, self.extend]
            operators += [self.through_values, self.group_expand, self.three_way_join, self.tee]
        self.steps.append(self.random.choice(operators)(self.query(length - 1)))
        if self.random.random() < 0.15:  # Most rewrite rules move a filter past another step.
            self.steps.append(self.filter(self.steps[-1]))
        return self.steps[-1]

    def over(self, rows):
        return Expressions(self.random, rows, self.sql_only)

    def columns(self, rows, prefix="c"):
        expressions = self.over(rows)
        kinds = {f"{prefix}{n}": expressions.any_kind() for n in range(self.random.randint(1, 4))}
        return _columns({name: expressions.of(kind) for name, kind in kinds.items()}), kinds

    def filter(self, rows):
        condition = self.over({"$": rows.fields}).condition()
        term = combined("{} -> filter {}", "FROM ({}) WHERE {}", rows.term, condition)
        return replace(rows, term=term)

    def transform(self, rows):
        columns, kinds = self.columns({"$": rows.fields})
        term = combined("{} -> transform {{{}}}", "FROM ({}) SELECT {}", rows.term, columns)
        return replace(rows, term=term, fields=kinds)

    def extend(self, rows):
        """Copies fields, which keeps a missing one missing, and adds one."""
        kept = self.random.sample(list(rows.fields), self.random.randint(1, len(rows.fields)))
        copies = self.random.choice(["$.{}", "${{.{}}}"])
        copied = ", ".join(copies.format(name) for name in kept)
        if self.random.random() < 0.4:
            kept, copied = rows.fields, "$.*"
        name, value = f"e{len(self.steps)}", self.over({"$": rows.fields}).of("long")
        text = f"{rows.term.jaql} -> transform {{{copied}, {name}: {value.jaql}}}"
        fields = {field: rows.fields[field] for field in kept} | {name: "long"}
        return replace(rows, term=Term(text, None), fields=fields)

    def through_values(self, rows):
        """Rows that are not records, for a while."""
        expressions = self.over({"$": rows.fields})
        kind = expressions.any_kind()
        text = f"{rows.term.jaql} -> transform {expressions.of(kind).jaql}"
        step, ordered = self.random.choice(
            [
                ("sort by [$ desc]", True),
                ("top 7 by [$]", True),
                ("distinct()", False),
                ("group by k = $ into k", False),
                ("filter not isnull $", rows.ordered),
            ]
        )
        term = Term(f"{text} -> {step} -> transform {{v: $}}", None)
        return Query(term, {"v": kind}, rows.most_rows, ordered, rows.exact and rows.ordered)

    def tee(self, rows):
        return replace(rows, term=Term(f"{rows.term.jaql} -> tee(-> write(HadoopTemp()))", None))

    def guarded(self, rows):
        """The second filter would fail on the rows that the first one drops."""
        value = self.over({"$": rows.fields}).of("any", 0).jaql
        text = (
            f"{rows.term.jaql} -> filter typeof({value}) == 'string' -> filter {value} + 'a' > 'a'"
        )
        return replace(rows, term=Term(text, None))

    def expand(self, rows):
        expressions = self.over({"$": rows.fields})
        arrays = [name for name, kind in rows.fields.items() if kind == "longs"]
        if arrays and self.random.random() < 0.3:
            name = self.random.choice(arrays)
            body, fields = f"unroll $.{name}", rows.fields | {name: "long"}
        elif self.random.random() < 0.4:
            body, fields = f"({expressions.of('records').jaql} -> denull())", PAIR
        else:
            columns, fields = self.columns({"$": rows.fields, "item": PAIR})
            items = expressions.of("records").jaql
            body = f"({items} -> transform each item {{{columns.jaql}}})"
        term = Term(f"{rows.term.jaql} -> expand {body}", None)
        return replace(rows, term=term, fields=fields, most_rows=rows.most_rows * 3)

    def aggregates(self, rows, group, prefix):
        expressions = self.over({"$": rows.fields})
        choices = AGGREGATES + (ORDERED_AGGREGATES if rows.ordered else [])
        choices = [choice for choice in choices if choice[1] or not self.sql_only]
        terms, kinds = {}, {}
        for number in range(self.random.randint(1, 3)):
            jaql, sql, operand, kinds[f"{prefix}{number}"] = self.random.choice(choices)
            value = expressions.of(operand)
            is_path = value.jaql.startswith("$.") and self.random.random() < 0.7
            values = (
                f"{group}[*]{value.jaql[1:]}" if is_path else f"({group} -> transform {value.jaql})"
            )
            terms[f"{prefix}{number}"] = combined(jaql, sql, Term(values, value.sql))
        return terms, kinds

    def group(self, rows):
        expressions = self.over({"$": rows.fields})
        kinds = {f"g{n}": expressions.any_kind() for n in range(self.random.choice([1, 1, 2]))}
        keys = {name: expressions.of(kind) for name, kind in kinds.items()}
        if len(keys) == 1:
            by, named = keys["g0"].jaql, {"g0": Term("key", keys["g0"].sql)}
        else:
            by = f"{{{_columns(keys).jaql}}}"
            named = {name: Term(f"key.{name}", key.sql) for name, key in keys.items()}
        terms, results = self.aggregates(rows, "$", "a")
        term = combined(
            "{0} -> group by key = {1} into {{{2}}}",
            "FROM ({0}) SELECT {2} GROUP BY {1}",
            rows.term,
            Term(by, ", ".join(str(n + 1) for n in range(len(keys)))),
            _columns(named | terms),
        )
        return Query(term, kinds | results, rows.most_rows, False, rows.exact and rows.ordered)

    def group_expand(self, rows):
        """A query over each group's rows."""
        expressions = self.over({"$": rows.fields})
        key = expressions.of(expressions.any_kind()).jaql
        operator = self.random.choice([self.filter, self.top, self.slice, self.aggregate])
        inner = operator(replace(rows, term=Term("g", None)))
        text = f"{rows.term.jaql} -> group by {key} as g expand ({inner.term.jaql})"
        return replace(inner, term=Term(text, None), most_rows=rows.most_rows, ordered=False)

    def aggregate(self, rows):
        terms, kinds = self.aggregates(rows, "$", "a")
        jaql = "[{} -> aggregate into {{{}}}]"
        term = combined(jaql, "FROM ({}) SELECT {}", rows.term, _columns(terms))
        return Query(term, kinds, 1, True, rows.exact and rows.ordered)

    def cogroup(self, left):
        right = self.query(self.random.randrange(2))
        kind = self.over({"$": left.fields}).any_kind()
        keys = [self.over({"$": side.fields}).of(kind).jaql for side in (left, right)]
        left_terms, left_kinds = self.aggregates(left, "ls", "a")
        right_terms, right_kinds = self.aggregates(right, "rs", "z")
        text = (
            f"(group ({left.term.jaql}) by key = {keys[0]} as ls, "
            f"({right.term.jaql}) by {keys[1]} as rs "
            f"into {{key, {_columns(left_terms | right_terms).jaql}}})"
        )
        fields = {"key": kind} | left_kinds | right_kinds
        return Query(Term(text, None), fields, left.most_rows + right.most_rows, False, False)

    def join(self, left, right=None):
        right = right or self.query(self.random.randrange(2))
        pairs = (left.most_rows + 1) * (right.most_rows + 1)
        paths = [self.over({"l": left.fields}).paths, self.over({"r": right.fields}).paths]
        if not (kinds := [kind for kind in paths[0] if kind in paths[1]]):
            return self.filter(left)
        keys = [
            self.random.choice(side[kind])
            for kind in self.random.choices(kinds, k=self.random.choice([1, 1, 2]))
            for side in paths
        ]
        if pairs > MOST_PAIRS:
            if "id" not in right.fields or "long" not in paths[0]:
                return self.group(left)
            # Few rows share an id, so this equality keeps the answer small.
            by_id = [self.random.choice(paths[0]["long"]), Term("r.id", "r.id")]
            keys, pairs = by_id + keys[2:], left.most_rows + right.most_rows
        equalities = " and ".join(["{} == {}"] * (len(keys) // 2))
        marks, join = self.random.choice(
            [
                *[(("", ""), "INNER")] * 3,
                (("preserve ", ""), "LEFT"),
                (("", "preserve "), "RIGHT"),
                (("preserve ", "preserve "), "FULL"),
            ]
        )
        columns, fields = self.columns({"l": left.fields, "r": right.fields}, "j")
        term = combined(
            f"(join {marks[0]}l in ({{}}), {marks[1]}r in ({{}}) where {{}} into {{{{{{}}}}}})",
            f"FROM ({{}}) l {join} JOIN ({{}}) r ON {{}} SELECT {{}}",
            left.term,
            right.term,
            combined(equalities, equalities, *keys),
            columns,
        )
        return Query(term, fields, pairs, False, left.exact and right.exact)

    def three_way_join(self, rows):
        fields = self.inputs[0].fields
        key = self.over({"l": rows.fields}).paths.get("long")
        if not key:
            return self.filter(rows)
        marks = self.random.choices(["", "", "preserve "], k=3)
        where = f"{self.random.choice(key).jaql} == a.id and a.k == b.id"
        if not any(marks):
            where += f" and {self.over({'a': fields}).of('long', 0).jaql} > 0"
        columns, kinds = self.columns({"l": rows.fields, "a": fields, "b": fields}, "j")
        inputs = f"{marks[0]}l in ({rows.term.jaql}), {marks[1]}a in A, {marks[2]}b in B"
        term = Term(f"(join {inputs} where {where} into {{{columns.jaql}}})", None)
        most_rows = sum(side.most_rows for side in [rows, *self.inputs])
        return Query(term, kinds, most_rows, False, rows.exact)

    def shared(self, rows, use):
        """Binds the rows to a variable, which `use` mentions several times."""
        name = f"v{len(self.steps)}"
        result = use(replace(rows, term=Term(name, rows.term.sql)))
        text = f"({name} = {rows.term.jaql}, {result.term.jaql})"
        return replace(result, term=Term(text, result.term.sql))

    def self_join(self, rows):
        return self.shared(rows, lambda v: self.join(self.filter(v), self.group(v)))

    def union(self, rows):
        def both(variable):
            sides = [self.filter(variable).term for _ in range(2)]
            term = combined("union({}, {})", "({}) UNION ALL ({})", *sides)
            return replace(rows, term=term, most_rows=2 * rows.most_rows)

        return self.shared(rows, both)

    def sub_query(self, rows):
        def compared_with(other, rows):
            if other.most_rows * rows.most_rows > MOST_NESTED_STEPS:
                return self.filter(rows)
            inner = self.over({"$": other.fields}).of("long")
            jaql, sql = self.random.choice(
                [
                    ("{0} < max({1} -> transform {2})", "{0} < (FROM ({1}) SELECT max({2}))"),
                    ("{0} in ({1} -> transform {2})", "{0} IN (FROM ({1}) SELECT {2})"),
                    ("{0} <= count({1})", "{0} <= (FROM ({1}) SELECT count(*))"),
                ]
            )
            test = combined(jaql, sql, self.over({"$": rows.fields}).of("long"), other.term, inner)
            term = combined("{} -> filter {}", "FROM ({}) WHERE {}", rows.term, test)
            return replace(rows, term=term)

        if self.random.random() < 0.5:
            return compared_with(self.query(self.random.randrange(2)), rows)
        return self.shared(rows, lambda variable: compared_with(variable, variable))

    def without_rounding(self, rows):
        return self.transform(rows) if "rounded" in rows.fields.values() else rows

    def distinct(self, rows):
        rows = self.transform(rows)
        term = combined("{} -> distinct()", "FROM ({}) SELECT DISTINCT *", rows.term)
        return replace(rows, term=term, ordered=False, exact=rows.exact and rows.ordered)

    def sort(self, rows, jaql="{} -> sort by [{}]", sql="FROM ({}) ORDER BY {}"):
        """Ties keep their order. Where that order is free, further keys leave no ties."""
        rows = self.without_rounding(rows)
        expressions = self.over({"$": rows.fields})
        keys = [expressions.of(expressions.any_kind()) for _ in range(self.random.randint(1, 2))]
        if self.sql_only:
            keys += [Term(f"$.{name}", name) for name in rows.fields]
        elif not rows.ordered:
            keys.append(Term("$", None))
        directions = [("{}", "{} NULLS FIRST"), ("{} desc", "{} DESC NULLS LAST")]
        keys = {
            str(n): combined(*self.random.choice(directions), key) for n, key in enumerate(keys)
        }
        term = combined(jaql, sql, rows.term, _list(("{}", "{}"), keys))
        return replace(rows, term=term, ordered=True, exact=rows.exact and rows.ordered)

    def top(self, rows):
        count = self.random.choice([1, 3, 10, 25])
        jaql, sql = f"{{}} -> top {count} by [{{}}]", f"FROM ({{}}) ORDER BY {{}} LIMIT {count}"
        return replace(self.sort(rows, jaql, sql), most_rows=count)

    def slice(self, rows):
        rows = rows if rows.ordered else self.sort(rows)
        low, high = self.random.randrange(12), self.random.randrange(30)
        form = self.random.choice(
            [
                f"{{}} -> top {high}",
                f"({{}})[{low}:{high}]",
                f"({{}})[{low}:*]",
                f"slice({{}}, {low}, {high})",
                "{} -> reverse()",
                "{} -> enumerate() -> filter mod($[0], 3) != 1 -> transform $[1]",
            ]
        )
        return replace(rows, term=combined(form, None, rows.term))
