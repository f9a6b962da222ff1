"""Seeded rows in three flavours, from what any format can hold to what only JSON can.

Doubles are multiples of a quarter, so that sums are exact in any order.
"""

import json
import math

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

STRINGS = ["a", "b", "ab", "B", "", "é", "a b", 'q"t', "x,y", "two\nlines", "😀", "007", "\uffee"]
ANYTHING = [
    *(0, 1, 1.0, True, False, "1", "a", "", -0.0, 2.5, 2**53 + 1, 2.0**53, 2**70, math.nan),
    *([], [1], [1.0], [None], [True], [1, "a"], "\ud800"),
    *({}, {"x": 1}, {"x": 1.0}, {"x": None}, {"x": 1, "y": 2}, {"y": 2, "x": 1}),
]
INTRUDERS = [True, False, "7", 7, 7.5, [], [7], ["7"], [[7]], {}, {"x": "7"}, [{"x": True}]]
PAIR = {"x": "long", "y": "string"}
FLAT = {"k": "long", "n": "long", "f": "number", "s": "string", "b": "boolean"}
NESTED = FLAT | {"big": "big", "r": "record", "xs": "longs", "rs": "records"}
FIELDS = {"flat": FLAT, "nested": NESTED, "messy": NESTED | {"m": "any"}}

_ARROW_PAIR = pa.struct({"x": pa.int64(), "y": pa.string()})
ARROW_TYPES = {
    "long": pa.int64(),
    "big": pa.int64(),
    "number": pa.float64(),
    "string": pa.string(),
    "boolean": pa.bool_(),
    "record": _ARROW_PAIR,
    "longs": pa.list_(pa.int64()),
    "records": pa.list_(_ARROW_PAIR),
}


class Rows:
    def __init__(self, random, flavour):
        self.random = random
        self.messy = flavour == "messy"
        self.fields = FIELDS[flavour]
        self.null_rate = random.choice([0, 0.02, 0.2])
        self.special_rate = 0 if flavour == "flat" else random.choice([0, 0, 0.02, 0.2])

    def table(self, count):
        rows = [{"id": number} | self.record(self.fields) for number in range(count)]
        # With these cells, a CSV reader finds the intended types.
        rows[-1] |= {"f": 0.25, "s": "a"}
        return rows

    def record(self, fields):
        names = list(fields)
        if self.messy:
            self.random.shuffle(names)
            names = [name for name in names if self.random.random() >= self.null_rate]
        return {name: self.value(fields[name]) for name in names}

    def value(self, kind):
        random = self.random
        if random.random() < self.null_rate:
            return None
        match kind:
            case "long":
                return random.randint(-3, 6)
            case "big":
                return random.choice([1, -1, 2**53 + 1, 2**63 - 1, 2**62, -(2**63)])
            case "number" if random.random() < self.special_rate:
                return random.choice([math.nan, math.inf, -math.inf, -0.0])
            case "number":
                as_long = self.messy and random.random() < 0.4
                return random.randint(-2, 3) if as_long else random.randint(-8, 12) / 4
            case "string":
                return random.choice(STRINGS)
            case "boolean":
                return random.random() < 0.5
            case "record":
                return self.record(PAIR)
            case "longs" | "records":
                return [self.value(kind[:-1]) for _ in range(random.randrange(4))]
        return random.choice(ANYTHING)


def as_arrow(rows, flavour):
    types = {name: ARROW_TYPES[kind] for name, kind in ({"id": "long"} | FIELDS[flavour]).items()}
    return pa.Table.from_pylist(rows, pa.schema(types))


def as_json_line(row, random):
    """Usually as Python writes it, but now and then in another legal spelling."""
    text = json.dumps(row)
    if random.random() < 0.9:
        return text + "\n"
    spellings = [
        json.dumps(row, separators=(",", ":")),
        json.dumps(row, ensure_ascii="\\ud800" in text),
        json.dumps(row, indent=1).replace("\n", "\t"),
        text.replace('"k":', '"\\u006b":'),
        text.replace('"n":', '"n": ["replaced"], "n":'),
        text.replace(".25", "25e-2").replace(" 025e", " 25e").replace("-025e", "-25e"),
        f"  {text}\r",
        f"\n{text}",
    ]
    return random.choice(spellings) + "\n"


def write(rows, flavour, format, path, random):
    """Writes the rows without jaqldask, so that a reader's fault cannot cancel a writer's."""
    if format == "jsonl":
        path.write_text("".join(as_json_line(row, random) for row in rows), "utf-8", newline="")
    elif format == "csv":
        pyarrow.csv.write_csv(as_arrow(rows, flavour), path)
    else:
        pyarrow.parquet.write_table(as_arrow(rows, flavour), path, len(rows) // 4 + 1)
