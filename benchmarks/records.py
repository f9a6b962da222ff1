"""Seeded records of each shape. A maker gets a random source, a row number and the row count."""

import itertools
import time

SYLLABLES = ["ka", "lo", "mi", "ne", "su", "tar", "vin", "or", "pe", "dus", "ri", "an", "bel", "co"]
WORDS = ["".join(parts) for n in (2, 3, 4) for parts in itertools.product(SYLLABLES, repeat=n)]
COUNTRIES = [first + second for first in "BCDEFGNP" for second in "AEORZ"]
CITIES = ["Zürich", "São Paulo", "Kraków", "Oslo", "Lima", "Perth", "Accra", "Pune", "Quebec"]
KINDS = ["view", "view", "view", "search", "cart", "purchase"]
SYSTEMS = ["Android", "iOS", "Linux", "Windows", "macOS"]
PLANS = ["free", "free", "team", "business", "enterprise"]
EVENTS_PER_USER = 4
YEAR_START, YEAR_SECONDS = 1_704_067_200, 366 * 86_400


def below(random, limit):
    return int(random() * limit)


def pick(random, choices):
    return choices[int(random() * len(choices))]


def skewed(random, limit):
    """A number below `limit`; as in natural text, its frequency falls with its rank."""
    return int(limit ** random()) - 1


def sentence(random, length):
    return " ".join([WORDS[skewed(random, len(WORDS))] for _ in range(length)])


def price(random):
    return (100 + below(random, 20_000)) / 100


def timestamp(random):
    moment = time.gmtime(YEAR_START + below(random, YEAR_SECONDS))
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment)


def event(random, number, total):
    """A web shop's event, of 300 to 800 bytes."""
    user_id = below(random, total // EVENTS_PER_USER)
    return {
        "id": number,
        "ts": YEAR_START * 1000 + below(random, YEAR_SECONDS * 1000),
        "kind": pick(random, KINDS),
        "session": f"s{below(random, total) * 2_654_435_761:016x}",
        "customer": {
            "id": user_id,
            "name": WORDS[user_id % len(WORDS)].title(),
            "address": {"country": pick(random, COUNTRIES), "city": pick(random, CITIES)},
        },
        "device": {"os": pick(random, SYSTEMS), "mobile": random() < 0.6},
        "url": f"https://shop.example/{pick(random, WORDS)}?page={below(random, 50)}",
        "amount": price(random),
        "millis": below(random, 3000),
        "coupon": pick(random, WORDS) if random() < 0.1 else None,
        "items": [
            {
                "sku": f"sku-{below(random, 2000)}",
                "qty": 1 + below(random, 5),
                "price": price(random),
            }
            for _ in range(below(random, 8))
        ],
        "tags": sentence(random, 1 + below(random, 4)).split(),
        "note": sentence(random, 3 + below(random, 16)),
    }


def user(random, number, total):
    return {
        "id": number,
        "plan": pick(random, PLANS),
        "email": f"{pick(random, WORDS)}{number}@mail.example",
        "profile": {"age": 18 + below(random, 60), "about": sentence(random, 8)},
    }


def order(random, number, total):
    """A flat record that every format can hold."""
    return {
        "id": number,
        "customer": below(random, total // EVENTS_PER_USER),
        "country": pick(random, COUNTRIES),
        "product": f"sku-{below(random, 2000)}",
        "qty": 1 + below(random, 5),
        "price": price(random),
        "note": f"{sentence(random, 2)}, {sentence(random, 5)}",
    }


def text_line(random, number, total):
    return {"line": sentence(random, 6 + below(random, 12))}


def narrow(random, number, total):
    """A tiny record. `visitor` has nearly as many values as rows; `owner` is 0 in half of them."""
    return {
        "k": below(random, 100),
        "v": below(random, 1000),
        "visitor": below(random, total * 4),
        "owner": 0 if random() < 0.5 else below(random, total // 20),
    }


def wide(random, number, total):
    numbers = {f"n{column}": below(random, 100) for column in range(100)}
    return numbers | {f"s{column}": pick(random, COUNTRIES) for column in range(100)}


def deep(random, number, total):
    record = {"k": pick(random, COUNTRIES), "v": below(random, 1000)}
    for level in range(12):
        record = {"depth": level, "label": pick(random, WORDS), "c": record}
    return record


def irregular(random, number, total):
    """Fields come and go, in any order, and `value` changes its type."""
    fields = {
        "kind": pick(random, KINDS),
        "value": pick(random, [below(random, 100), price(random), None]),
        "extra": pick(random, [number, "none", [1, "two"], {"a": {"b": []}}, True]),
        "where": pick(random, [{"country": pick(random, COUNTRIES)}, {}, None]),
        pick(random, WORDS): sentence(random, 12),
    }
    return {name: fields[name] for name in sorted(fields, key=lambda _: random()) if random() < 0.8}


def log_entry(random, number, total):
    path = f"/{pick(random, KINDS)}/{pick(random, WORDS)}/{below(random, 10_000)}"
    return {
        "moment": timestamp(random),
        "request": f"{pick(random, ['GET', 'POST', 'PUT'])} {path} HTTP/1.1",
        "agent": f"Mozilla/5.0 ({pick(random, SYSTEMS)}; rv:{below(random, 130)})",
        "message": sentence(random, 10),
    }
