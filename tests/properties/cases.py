"""A seed's data and query, and the comparison of two ways to answer it."""

import math
import os
from dataclasses import replace
from random import Random

import pytest

import jaqldask
from tests.properties import data
from tests.properties.queries import Queries

#: `JAQL_SEEDS=5000` runs so many cases of each test, and `JAQL_SEEDS=70:80` a range of them.
SEEDS = os.environ.get("JAQL_SEEDS")


def seeds(usual_count):
    return range(*map(int, SEEDS.split(":"))) if SEEDS else range(usual_count)


def canonical(value, exact):
    """A form whose `repr` is the same for two answers that agree."""
    if isinstance(value, list):
        return [canonical(element, exact) for element in value]
    if isinstance(value, dict):
        fields = value.items() if exact else sorted(value.items())
        return {name: canonical(field, exact) for name, field in fields}
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    rounded = round(value, 7) + 0.0
    return int(rounded) if rounded.is_integer() and not exact else rounded


def lines(rows, query):
    texts = [ascii(canonical(row, query.exact)) for row in rows]
    return texts if query.ordered else sorted(texts)


def plainly(text, **tables):
    """The reference: the query as it is written, over arrays in memory."""
    with jaqldask.Session("sync", optimize=False) as session:
        return session.run(text, **tables)


class Case:
    def __init__(self, seed, flavour, sql_only=False, sizes=None, length=None):
        self.random = Random(f"{flavour} {seed}")
        self.flavour = flavour
        self.sizes = sizes or {
            "A": self.random.choice([1, 12, 40, 40, 60, 60, 1500]),
            "B": self.random.choice([2, 12, 30]),
        }
        rows = data.Rows(self.random, flavour)
        self.tables = {name: rows.table(size) for name, size in self.sizes.items()}
        queries = Queries(self.random, flavour, self.sizes, sql_only)
        queries.query(length or self.random.randint(1, 4))
        # SQL keeps no order, and has one type for a column.
        loosened = {"ordered": False, "exact": False} if sql_only else {}
        self.steps = [replace(step, **loosened) for step in queries.steps]
        self.query = self.steps[-1]

    def split_size(self):
        """From less than a record to more than the input, without making thousands of tasks."""
        return self.random.choice([8, 20, 60, 1000]) * self.sizes["A"] + 60

    def in_files(self, format, folder):
        """Statements that define `A` and `B` as files."""
        statements = ""
        for name, rows in self.tables.items():
            path = folder / f"{name}.{format}"
            if format == "table":
                options = "{storage: '[k, s]; [r.x, m]', sort: 'id'}"
                jaqldask.run(f"rows -> write(table(path, {options}))", rows=rows, path=str(path))
            else:
                path.mkdir()
                step = len(rows) // self.random.choice([1, 1, 3]) + 1
                for start in range(0, len(rows), step):
                    part = path / f"{start:06}.{format}"
                    data.write(rows[start : start + step], self.flavour, format, part, self.random)
            statements += f"{name} = read({format}({jaqldask.dumps(str(path))}));\n"
        return statements

    def check(self, answer, expected=None):
        """Fails with the smallest part of the query on which `answer(term)` is not as expected."""
        expected = expected or (lambda term: plainly(term.jaql, **self.tables))

        def difference(query):
            wanted = lines(expected(query.term), query)
            found = lines(answer(query.term), query)
            pairs = zip([*found, "nothing"], [*wanted, "nothing"], strict=False)
            return next(
                (f"{one}\nin place of\n{other}" for one, other in pairs if one != other), ""
            )

        def fault(query):
            try:
                return difference(query)
            except jaqldask.JaqlError as error:
                return str(error)

        if fault(self.query):
            smallest = next(step for step in self.steps if fault(step))
            pytest.fail(f"{smallest.term.jaql}\ngives\n{fault(smallest)}", pytrace=False)
