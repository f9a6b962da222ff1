import random
import re

import pytest

from jaqldask.errors import JaqlError
from jaqldask.syntax.parser import parse_expression, parse_statements
from jaqldask.syntax.printer import to_text
from tests.syntax.trees import NAMES, Names, Trees, outline


@pytest.mark.parametrize("multiline", [False, True])
def test_a_printed_tree_parses_to_itself(multiline):
    for seed in range(multiline, 2400, 2):
        trees = Trees(seed)
        expression = trees.expression(1 + seed // 2 % 3)
        text = to_text(expression, multiline, trees.globals)
        assert outline(parse_expression(text, Names(*trees.globals))) == outline(expression), text


def test_damaged_text_gives_a_tree_that_prints_or_an_error_with_a_place():
    pieces = [
        *NAMES,
        *[
            "(",
            ")",
            "[",
            "]",
            "{",
            "}",
            ",",
            ";",
            ".",
            "*",
            "?",
            ":",
            ":=",
            "=",
            "->",
            "-",
            "|",
            "...",
            "::",
            "#",
            "'",
            '"',
            "/*",
            "<<",
            "@",
            "1",
            "x'",
            "\\",
        ],
    ]
    chance, accepted = random.Random(1), 0
    for seed in range(3000):
        trees = Trees(seed)
        words = re.findall(r"[\w$]+|\s+|.", to_text(trees.expression(2), False, trees.globals))
        at = chance.randrange(len(words))
        words[at : at + chance.randrange(3)] = chance.choices(pieces, k=chance.randrange(3))
        text, names = "".join(words), Names(*trees.globals)
        try:
            statements = list(parse_statements(text, names))
        except JaqlError as error:
            assert "^" in str(error), text
            continue
        for value in filter(None, (getattr(each, "value", None) for each in statements)):
            printed = to_text(value, False, trees.globals)
            assert outline(parse_expression(printed, names)) == outline(value), text
            accepted += 1
    assert accepted > 200


@pytest.mark.parametrize(
    "text",
    [
        "g -> filter $.a > 1 -> transform {$.a, b: $.c[0]} -> count()",
        "g -> group by k = $.a into {k: k, n: count($)} -> sort by [$.n desc] -> top 3",
        "join preserve a in g, b in g where a.k == b.k into [a, b]",
        "(1 + 2) * 3 - (4 - 5)",
        "g{.a, * - .b, .c}",
        "fn(count) system::count(count)",
        "fn(filter) g -> #filter filter",
        "fn(g) [g, ::g]",
        "fn(x#1) fn(x) x#1 + x",
    ],
)
def test_plain_queries_print_as_written(text):
    assert to_text(parse_expression(text, Names("g"))) == text


def test_a_long_pipe_takes_a_line_for_each_step():
    steps = ["filter $.status >= 500", "transform {$.host, $.path}", "sort by [$.host]", "top 10"]
    expression = parse_expression(" -> ".join(["read(g)", *steps]), Names("g"))
    assert to_text(expression, multiline=True) == "\n-> ".join(["read(g)", *steps])
