"""The `shapes` suite: other kinds of record, other kinds of work, and real data."""

import gzip
import json
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from zlib import crc32

from benchmarks import records
from benchmarks.datasets import generated, repeated
from benchmarks.job import Job
from benchmarks.suites.bags import sum_by
from benchmarks.suites.events import FEWER_EVENTS

REAL_DATA = Path(__file__).parents[3] / "shared" / "data"
NARROW_PER_MEGABYTE = 5000
NARROW = generated("narrow", records.narrow, NARROW_PER_MEGABYTE)
OWNERS = generated("owners", records.user, NARROW_PER_MEGABYTE // 20)
WIDE = generated("wide", records.wide, 100)
DEEP = generated("deep", records.deep, 400)
LOGS = generated("logs", records.log_entry, 1000)
IRREGULAR = generated(
    "irregular", records.irregular, 1200, [{"kind": "", "value": 0.5, "where": {"country": ""}}]
)
DEEP_PATH = ".".join("c" * 12)
WIDE_NUMBERS = [f"n{column}" for column in range(100)]
PLACE = ["city", "state", "county"]


def botocore_shapes() -> bytes:
    """The type definitions of AWS's services, which ship inside botocore, one a line."""
    lines = []
    for model in sorted(Path(str(files("botocore"))).glob("data/[a-e]*/*/service-2.json*")):
        with (gzip.open if model.suffix == ".gz" else open)(model, "rb") as stream:
            shapes = json.load(stream)["shapes"]
        lines += [json.dumps({"name": name, **shape}) + "\n" for name, shape in shapes.items()]
    return "".join(lines).encode()


def shard(message: str) -> int:
    return crc32(message.encode()) % 16


@contextmanager
def with_python_function(logs):
    import jaqldask

    session = jaqldask.Session()
    session.register("shard", shard)
    text = "read(jsonl(logs)) -> group by k = shard($.message) into {k, n: count($)}"
    yield partial(session.run, text, logs=logs)


def deepest(pl):
    column = pl.col("c")
    for _ in range(11):
        column = column.struct["c"]
    return column


def real(name, format, example):
    return repeated(name, format, (REAL_DATA / f"{name}.{format}").read_bytes, 0.2, example)


GENERATED = [
    Job(
        "narrow",
        {"t": NARROW},
        fields="k v",
        jaql="read(jsonl(t)) -> group by k = $.k into {k, total: sum($[*].v)}",
        sql="SELECT k, sum(v) FROM t GROUP BY 1",
        polars=lambda pl, t: t.group_by("k").agg(pl.sum("v")),
    ),
    Job(
        "millions-of-groups",
        {"t": NARROW},
        fields="visitor",
        jaql="""read(jsonl(t)) -> group by $.visitor into count($)
                -> group by visits = $ into {visits, visitors: count($)}""",
        sql="SELECT n, count(*) FROM (SELECT count(*) n FROM t GROUP BY visitor) GROUP BY 1",
        polars=lambda pl, t: t.group_by("visitor").len("n").group_by("n").len(),
    ),
    Job(
        "skewed-join",
        {"t": NARROW, "owners": OWNERS},
        fields="owner v; id plan",
        jaql="""join r in read(jsonl(t)), o in read(jsonl(owners)) where r.owner == o.id
                into {o.plan, r.v} -> group by plan = $.plan into {plan, total: sum($[*].v)}""",
        sql="SELECT plan, sum(v) FROM t JOIN owners ON owner = id GROUP BY 1",
        polars=lambda pl, t, owners: (
            t.join(owners, left_on="owner", right_on="id").group_by("plan").agg(pl.sum("v"))
        ),
    ),
    Job(
        "wide",
        {"t": WIDE},
        fields="s50 n99",
        jaql="read(jsonl(t)) -> group by k = $.s50 into {k, total: sum($[*].n99)}",
        sql="SELECT s50, sum(n99) FROM t GROUP BY 1",
        polars=lambda pl, t: t.group_by("s50").agg(pl.sum("n99")),
    ),
    Job(
        "wide-100-fields",
        {"t": WIDE},
        fields=" ".join(WIDE_NUMBERS),
        jaql=f"read(jsonl(t)) -> transform $.{' + $.'.join(WIDE_NUMBERS)} -> max()",
        sql=f"SELECT max({' + '.join(WIDE_NUMBERS)}) FROM t",
        polars=lambda pl, t: t.select(pl.sum_horizontal(WIDE_NUMBERS).max()),
    ),
    Job(
        "deep",
        {"t": DEEP},
        fields=f"{DEEP_PATH}.k {DEEP_PATH}.v",
        jaql=f"""read(jsonl(t)) -> transform $.{DEEP_PATH}
                 -> group by k = $.k into {{k, total: sum($[*].v)}}""",
        sql=f"SELECT t.{DEEP_PATH}.k, sum(t.{DEEP_PATH}.v) FROM t GROUP BY 1",
        polars=lambda pl, t: t.select(deepest(pl)).unnest("c").group_by("k").agg(pl.sum("v")),
    ),
    Job(
        "irregular",
        {"t": IRREGULAR},
        fields="kind where.country value",
        jaql="""read(jsonl(t)) -> filter $.kind == 'view'
                -> group by k = $.where.country into {k, mean: avg($[*].value)}""",
        sql="""SELECT "where".country, avg(value) FROM t WHERE kind = 'view' GROUP BY 1""",
        polars=lambda pl, t: (
            t.filter(pl.col("kind") == "view")
            .group_by(pl.col("where").struct["country"])
            .agg(pl.mean("value"))
        ),
    ),
    Job(
        "every-field",
        {"t": FEWER_EVENTS},
        fields="*",
        writes="jsonl",
        jaql="read(jsonl(t)) -> transform {$.*, slow: $.millis > 1000} -> write(jsonl(out))",
        sql="SELECT *, millis > 1000 AS slow FROM t",
        polars=lambda pl, t: t.with_columns(slow=pl.col("millis") > 1000),
    ),
    Job(
        "strings",
        {"t": LOGS},
        fields="request message",
        jaql="""read(jsonl(t)) -> filter startsWith($.request, 'P')
                -> group by k = strToUpperCase(substring($.message, 0, 4))
                   into {k, letters: sum($ -> transform strLen($.message))}""",
        sql="""SELECT upper(message[1:4]), sum(length(message)) FROM t
               WHERE starts_with(request, 'P') GROUP BY 1""",
        polars=lambda pl, t: (
            t.filter(pl.col("request").str.starts_with("P"))
            .group_by(k=pl.col("message").str.head(4).str.to_uppercase())
            .agg(pl.col("message").str.len_chars().sum())
        ),
    ),
    Job(
        "regex",
        {"t": LOGS},
        fields="agent request",
        jaql="""read(jsonl(t)) -> filter regex_test(regex('(Linux|Android); rv:1'), $.agent)
                -> group by k = regex_extract(regex(' /([a-z]+)/'), $.request)[0]
                   into {k, n: count($)}""",
        sql="""SELECT regexp_extract(request, ' /([a-z]+)/', 1), count(*) FROM t
               WHERE regexp_matches(agent, '(Linux|Android); rv:1') GROUP BY 1""",
        polars=lambda pl, t: (
            t.filter(pl.col("agent").str.contains("(Linux|Android); rv:1"))
            .group_by(pl.col("request").str.extract(" /([a-z]+)/"))
            .len()
        ),
    ),
    Job(
        "dates",
        {"t": LOGS},
        fields="moment",
        jaql="read(jsonl(t)) -> group by k = dateParts(date($.moment)).month into {k, n: count($)}",
        sql="SELECT month(moment::TIMESTAMP), count(*) FROM t GROUP BY 1",
        polars=lambda pl, t: t.group_by(
            pl.col("moment").str.to_datetime("%Y-%m-%dT%H:%M:%SZ").dt.month()
        ).len(),
    ),
    Job(
        "python-function",
        {"logs": LOGS},
        fields="message",
        jaql=with_python_function,
        polars=lambda pl, logs: logs.group_by(
            pl.col("message").map_elements(shard, pl.Int64)
        ).len(),
        bag=lambda logs: sum_by(logs.map(lambda entry: (shard(entry["message"]), 1))),
    ),
    Job(
        "botocore",
        {"t": repeated("botocore", "jsonl", botocore_shapes, 0.2, {"type": "", "required": [""]})},
        fields="type required",
        jaql="""read(jsonl(t)) -> group by k = $.type
                into {k, n: count($), required: sum($ -> transform count($.required))}""",
        sql="SELECT type, count(*), sum(coalesce(len(required), 0)) FROM t GROUP BY 1",
        polars=lambda pl, t: t.group_by("type").agg(pl.len(), pl.col("required").list.len().sum()),
    ),
]

REAL = [
    Job(
        "quakes",
        {"t": real("quakes", "jsonl", {"properties": {"mag": 0.5, "net": ""}})},
        fields="properties.mag properties.net",
        jaql="""read(jsonl(t)) -> filter $.properties.mag >= 2 -> group by net = $.properties.net
                into {net, n: count($), worst: max($[*].properties.mag)}""",
        sql="""SELECT properties.net, count(*), max(properties.mag) FROM t
               WHERE properties.mag >= 2 GROUP BY 1""",
        polars=lambda pl, t: (
            t.unnest("properties")
            .filter(pl.col("mag") >= 2)
            .group_by("net")
            .agg(pl.len(), pl.max("mag"))
        ),
    ),
    Job(
        "movies",
        {"t": real("movies", "jsonl", {"Major Genre": "", "IMDB Rating": 0.5})},
        fields="Major~Genre IMDB~Rating",
        jaql="""read(jsonl(t))
                -> group by genre = $.'Major Genre' into {genre, mean: avg($[*].'IMDB Rating')}""",
        sql='SELECT "Major Genre", avg("IMDB Rating") FROM t GROUP BY 1',
        polars=lambda pl, t: t.group_by("Major Genre").agg(pl.mean("IMDB Rating")),
    ),
    Job(
        "zip-codes",
        {
            "t": real(
                "zipcodes",
                "csv",
                {"zip_code": "", "latitude": 0.5, "longitude": 0.5} | dict.fromkeys(PLACE, ""),
            )
        },
        fields="state latitude",
        jaql="read(csv(t)) -> group by state = $.state into {state, north: max($[*].latitude)}",
        sql="SELECT state, max(latitude) FROM t GROUP BY 1",
        polars=lambda pl, t: t.group_by("state").agg(pl.max("latitude")),
    ),
]

JOBS = GENERATED + (REAL if REAL_DATA.is_dir() else [])
