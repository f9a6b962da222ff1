"""Train a model a partition at a time, inspect it, and score with it in the next query."""

import json
import random
import tempfile
from pathlib import Path

import numpy as np

import jaqldask


def write_flats(path):
    """A rent is 200 and 12 for each square metre, give or take; three flats cost far more."""
    rng = random.Random(1)
    with path.open("w") as out:
        for number in range(3000):
            area = rng.randint(20, 140)
            rent = 200 + 12 * area + rng.randint(-50, 50) + (900 if number % 1000 == 7 else 0)
            print(json.dumps({"id": number, "area": area, "rent": rent}), file=out)


def train(flats):
    """The sums that least squares needs. Those of two partitions add up."""
    columns = np.array([[1, flat["area"], flat["rent"]] for flat in flats], dtype=float)
    return columns.T @ columns


def merge(left, right):
    return left + right


def predict(areas, line):
    return line[0] + line[1] * np.array(areas)


with tempfile.TemporaryDirectory() as folder, jaqldask.Session(split_size="32KiB") as jaql:
    path = Path(folder, "flats.jsonl")
    write_flats(path)
    jaql.register("train", train)
    jaql.register("mergeSums", merge)
    jaql.register("predict", predict, batch=True)
    jaql.run("flats = read(jsonl(path))", path=str(path))

    jaql.run("flats -> putModel('sums', train, mergeSums)")
    sums = jaql.get_model("sums")
    line = np.linalg.solve(sums[:2, :2], sums[:2, 2])
    print(f"rent = {line[0]:.0f} + {line[1]:.0f} * area")

    jaql.put_model("line", line)
    overpriced = jaql.run("""
        flats -> filter $.rent - predict($.area, line = getModel('line')) > 500
              -> transform $.id""")
    print("overpriced:", overpriced)
