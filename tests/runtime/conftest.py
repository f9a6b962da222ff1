import json
import random

import pytest


def make_orders(count):
    chance = random.Random(4)
    return [
        {
            "id": number,
            "user": chance.choice([None, *range(40)]),
            "shop": {"city": chance.choice(["Oslo", "Lima", "Pune", "Kyiv"])},
            "total": chance.choice([chance.randrange(50), chance.randrange(200) / 4]),
            "items": [{"sku": chance.choice("abcdef"), "n": n} for n in range(chance.randrange(4))],
        }
        for number in range(count)
    ]


@pytest.fixture
def save(tmp_path):
    def write(name, rows):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return str(path)

    return write


@pytest.fixture
def orders():
    return make_orders(400)


@pytest.fixture
def users():
    return [{"id": key, "name": f"user {key}"} for key in [*range(20, 60), 25, None]]
