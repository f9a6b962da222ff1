"""Seeded random text, against parsers that are too simple to be wrong."""

import json
import random

import pytest

from jaqldask.errors import JaqlError
from jaqldask.io.formats.del_text import Dialect
from jaqldask.io.formats.json_stream import JsonStream
from jaqldask.values.datatext import parse_prefix, parse_value, skip_blanks

FLAGS = [{"ddquote": d, "escape": e} for d in (True, False) for e in (True, False)]
SHORT = dict(zip("'\\bfnrt", "'\\\b\f\n\r\t", strict=True))


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except JaqlError:
        return "error"


def quoted_field(rest, ddquote, escape):
    field = ""
    while rest:
        if rest.startswith('""' if ddquote else '\\"'):
            field, rest = field + '"', rest[2:]
        elif rest[0] == '"':
            return field, rest[1:]
        elif escape and rest[0] == "\\" and rest[1:2] in SHORT:
            field, rest = field + SHORT[rest[1]], rest[2:]
        elif escape and rest.startswith("\\u0041"):
            field, rest = field + "A", rest[6:]
        else:
            field, rest = field + rest[0], rest[1:]
    raise JaqlError("open")


def simple_cells(rest, flags):
    cells = []
    while True:
        if rest.startswith('"'):
            field, rest = quoted_field(rest[1:], **flags)
            if rest[:1] not in ("", ","):
                raise JaqlError("text after the quote")
        else:
            field = rest.partition(",")[0]
            field, rest = field or None, rest[len(field) :]
        cells.append(field)
        if not rest:
            return cells
        rest = rest[1:]


@pytest.mark.parametrize("flags", FLAGS)
def test_del_parts_any_line_as_the_rules_say(flags):
    rng, dialect = random.Random(1), Dialect(flags)
    pieces = ['"', '"', '"', ",", ',"', '",', "\\", "\\", "n", "'", "u0041", "x", " "]
    for _ in range(5000):
        line = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        assert outcome(dialect.cells, line) == outcome(simple_cells, line, flags), line


@pytest.mark.parametrize("delimiter", ",\t]^\\-")
@pytest.mark.parametrize("ddquote", [True, False])
def test_del_reads_what_it_writes(delimiter, ddquote):
    rng, dialect = random.Random(2), Dialect({"delimiter": delimiter, "ddquote": ddquote})
    letters = "\"'\\,\t\n\r\0\x85un0é😀" + delimiter
    for _ in range(300):
        row = ["".join(rng.choices(letters, k=rng.randint(0, 5))) for _ in range(3)]
        row[rng.randrange(3)] = None
        assert dialect.cells(dialect.line(row)) == row


def random_value(rng, depth=0):
    if depth < 3 and rng.random() < 0.5:
        parts = [random_value(rng, depth + 1) for _ in range(rng.randint(0, 3))]
        return parts if rng.random() < 0.4 else dict(zip("abc", parts, strict=False))
    return rng.choice([None, True, 0, -12, 2**70, 1.5e-9, "", '}, {"a": [', "é\\\n😀", "\ud800"])


def streamed(text, as_array, rng):
    size = rng.choice([1, 2, 7, 40, 1000])
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    return [row for batch in JsonStream(pieces, "f", as_array).batches() for row in batch.rows]


def whole(text, as_array):
    if as_array:
        if type(value := parse_value(text)) is not list:
            raise JaqlError("no array")
        return value
    values, at = [], 0
    while skip_blanks(text, at) < len(text):
        value, at = parse_prefix(text, at)
        values.append(value)
    return values


@pytest.mark.parametrize("as_array", [True, False])
def test_a_json_stream_agrees_with_the_whole_text_wherever_it_is_cut(as_array):
    rng = random.Random(3)
    noise = [*'[]{},:"\\ \n-1e/', "/* , */", "// ]\n", "'x'", "1.5m", "NaN", "hex('0A')", ""]
    for _ in range(2500):
        values = [random_value(rng) for _ in range(rng.randint(0, 8))]
        indent = rng.choice([None, 2])
        if as_array:
            text = json.dumps(values, indent=indent)
        else:
            text = rng.choice(" \n").join(json.dumps(value, indent=indent) for value in values)
        assert repr(streamed(text, as_array, rng)) == repr(values)
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(noise) + text[at + rng.choice([0, 1, 1, 1000]) :]
        assert outcome(streamed, text, as_array, rng) == outcome(whole, text, as_array), text
