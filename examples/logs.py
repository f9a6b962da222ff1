"""Analyse a web server's log: gzipped JSON lines with nested and missing fields."""

import gzip
import json
import random
import tempfile
from pathlib import Path

import jaqldask

PATHS = ["/", "/search", "/cart", "/checkout", "/help"]


def request(rng):
    path = rng.choice(PATHS)
    failed = rng.random() < (0.2 if path == "/checkout" else 0.02)
    entry = {
        "request": {"method": "GET", "path": path},
        "status": rng.choice([500, 503]) if failed else 200,
        "calls": [
            {"service": service, "ms": rng.randint(1, slowest)}
            for service, slowest in rng.sample([("db", 90), ("cache", 5), ("payments", 400)], 2)
        ],
    }
    if rng.random() < 0.7:
        entry["user"] = {"country": rng.choice(["NO", "PE", "IN"])}
    return entry


def write_logs(folder):
    rng = random.Random(1)
    for day in range(1, 4):
        with gzip.open(f"{folder}/day-{day}.jsonl.gz", "wt") as out:
            out.writelines(json.dumps(request(rng)) + "\n" for _ in range(2000))


QUESTIONS = {
    "Paths with the most errors": """
        log -> filter $.status >= 500
            -> group by path = $.request.path into {path, errors: count($)}
            -> top 3 by [$.errors desc, $.path]""",
    "Time spent in each service": """
        log -> expand $.calls
            -> group by service = $.service
               into {service, calls: count($), mean: long(avg($[*].ms)), worst: max($[*].ms)}
            -> sort by [$.mean desc]""",
    "Requests by country": """
        log -> group by country = firstNonNull($.user.country, 'unknown')
               into {country, requests: count($)}
            -> sort by [$.country]""",
}

with tempfile.TemporaryDirectory() as folder, jaqldask.Session() as jaql:
    write_logs(folder)
    jaql.run("log = read(jsonl(files))", files=str(Path(folder, "day-*.jsonl.gz")))
    for question, query in QUESTIONS.items():
        print(f"{question}:")
        for row in jaql.run(query):
            print("  ", row)
