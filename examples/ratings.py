"""Summarise `::`-delimited film ratings, and let one result decide the next query."""

import random
import tempfile
from pathlib import Path

import jaqldask


def write_ratings(path):
    rng = random.Random(1)
    lines = ["userID::movieID::rating"]
    for user in range(1, 6):
        lines += [f"{user}::{movie}::{rng.randint(1, user)}" for movie in range(20 * user)]
    path.write_text("\n".join(lines) + "\n")


with tempfile.TemporaryDirectory() as folder, jaqldask.Session() as jaql:
    path = Path(folder, "ratings.txt")
    write_ratings(path)
    jaql.run("ratings = read(csv(path, {delimiter: '::'}))", path=str(path))

    users = jaql.run("""
        ratings
        -> group by user = $.userID into {
             user,
             count: count($),
             min: min($[*].rating),
             max: max($[*].rating),
             avg: avg($[*].rating),
             stddev: stddev($[*].rating)
           }
        -> sort by [$.user]""")
    for user in users:
        print(
            "user {user}: {count} ratings, {min} to {max}, {avg:.2f} +- {stddev:.2f}".format(**user)
        )

    # Somebody who gives every film the same rating says nothing about any of them.
    telling = [user["user"] for user in users if user["stddev"] > 0]
    kept = jaql.run("ratings -> filter $.userID in telling -> count()", telling=telling)
    print(f"{kept} ratings from users {telling}")
