"""The `interfaces` suite: the ways in and out, start-up and scaling, each against a baseline."""

import json
import os
from contextlib import contextmanager

import msgspec

import jaqldask
from benchmarks import records
from benchmarks.datasets import converted, generated
from benchmarks.job import Job
from benchmarks.suites.events import COUNT, EVENTS, EVENTS_PER_MEGABYTE, FEWER_EVENTS
from benchmarks.suites.routines import command_line, importing_dask_bag, on_cluster, on_pool, query

BY_COUNTRY = "rows -> group by k = $.customer.address.country into {k, n: count($)}"
BY_KIND = "rows -> group by k = $.kind into {k, total: sum($[*].millis)}"
BY_KIND_SQL = "SELECT kind, sum(millis) FROM events GROUP BY 1"
COLUMNS = "read(jsonl(events)) -> transform {$.id, $.kind, $.amount}"
BUILT_INS = """read(jsonl(events)) -> transform
               strLen(strToUpperCase($.note)) + strPos($.url, '?') + mod(abs($.millis - 1500), 7)
               + count(strSplit($.note, ' ')) -> sum()"""


def first_megabyte(source, path):
    with source.open("rb") as lines:
        path.write_bytes(b"".join(lines.readlines(1_000_000)))


TENTH = generated("tenth-of-events", records.event, EVENTS_PER_MEGABYTE // 10)
ONE_MEGABYTE = converted(FEWER_EVENTS, "-1MB.jsonl", "jsonl", first_megabyte)


def as_bag(location):
    import dask.bag as db

    return db.read_text(location, blocksize="8MiB").map(json.loads)


def as_arrow(location):
    from pyarrow.json import read_json

    return read_json(location)


def as_pandas(location):
    return as_arrow(location).to_pandas()


def as_dask_dataframe(location):
    import dask.dataframe as dd

    flat = as_arrow(location).drop_columns(["customer", "device", "items", "tags"])
    return dd.from_pandas(flat.to_pandas(), npartitions=4)


def total_by_kind(frame):
    return frame.groupby("kind")["millis"].sum()


def rows_in(name, load, baseline, against):
    return Job(
        f"{name}-in",
        {"events": TENTH},
        jaql=on_pool(lambda rows: jaqldask.run(BY_KIND, rows=rows), load),
        baseline=on_pool(baseline, load),
        against=against,
        sql=BY_KIND_SQL,
    )


def rows_out(name, count_rows):
    return Job(
        f"{name}-out",
        {"events": FEWER_EVENTS},
        jaql=on_pool(lambda events: count_rows(jaqldask.Session(), events)),
        baseline=on_pool(lambda events: len(jaqldask.run(COLUMNS, events=events))),
        against="run()",
        sql="SELECT count(*) FROM events",
    )


def count_by(name, jaql, baseline, against, events=EVENTS, **more):
    inputs = {"events": events}
    return Job(name, inputs, jaql, COUNT.sql, baseline=baseline, against=against, **more)


class Event(msgspec.Struct):
    note: str
    url: str
    millis: int


@contextmanager
def hand_written_loop(events):
    def total():
        with open(events, "rb") as lines:
            return sum(
                len(e.note.upper())
                + e.url.find("?")
                + abs(e.millis - 1500) % 7
                + len(e.note.split(" "))
                for e in map(msgspec.json.Decoder(Event).decode, lines)
            )

    yield total


def graph_of_10000_splits(build):
    @contextmanager
    def routine(events):
        split_size = max(os.path.getsize(events) // 10_000, 1)
        yield lambda: len(build(events, split_size).__dask_graph__())

    return routine


def our_plan(events, split_size):
    return jaqldask.Session(split_size=split_size).bag(COUNT.jaql, events=events)


def bag_plan(events, split_size):
    import dask.bag as db

    return COUNT.bag(db.read_text(events, blocksize=split_size).map(json.loads))


@contextmanager
def ten_times_a_tenth(events, tenth):
    with query(COUNT.jaql, scheduler="processes")(events=tenth) as action:
        yield lambda: [action() for _ in range(10)][-1]


JOBS = [
    count_by("command-line", command_line(COUNT.jaql), query(COUNT.jaql), "a warm session"),
    count_by("cluster", on_cluster(COUNT.jaql), query(COUNT.jaql), "the process pool"),
    count_by(
        "two-workers",
        query(COUNT.jaql, scheduler="processes", workers=2),
        query(COUNT.jaql, scheduler="processes", workers=1),
        "one worker",
    ),
    count_by(
        "cold-start",
        command_line(COUNT.jaql),
        importing_dask_bag,
        "importing dask.bag",
        events=ONE_MEGABYTE,
        same_answer=False,
    ),
    Job(
        "ten-times-the-input",
        {"events": EVENTS, "tenth": TENTH},
        jaql=query(COUNT.jaql, scheduler="processes"),
        baseline=ten_times_a_tenth,
        against="ten runs on a tenth",
        same_answer=False,
        sql=COUNT.sql,
    ),
    Job(
        "dry-plan",
        {"events": FEWER_EVENTS},
        jaql=graph_of_10000_splits(our_plan),
        baseline=graph_of_10000_splits(bag_plan),
        against="dask.bag's graph of 10,000 splits",
        reports="tasks",
        same_answer=False,
    ),
    Job(
        "built-ins",
        {"events": FEWER_EVENTS},
        jaql=query(BUILT_INS, scheduler="sync"),
        baseline=hand_written_loop,
        against="a hand-written loop, on one core",
    ),
    count_by(
        "bag-in",
        on_pool(lambda rows: jaqldask.run(BY_COUNTRY, rows=rows), as_bag),
        on_pool(lambda rows: COUNT.bag(rows).compute(), as_bag),
        "the bag's own methods",
        events=TENTH,
    ),
    rows_in("pandas", as_pandas, lambda f: list(total_by_kind(f).items()), "pandas"),
    rows_in(
        "dataframe",
        as_dask_dataframe,
        lambda frame: list(total_by_kind(frame).compute().items()),
        "dask.dataframe",
    ),
    rows_in(
        "arrow",
        as_arrow,
        lambda table: table.group_by("kind").aggregate([("millis", "sum")]).to_pylist(),
        "pyarrow",
    ),
    rows_out("bag", lambda jaql, at: len(jaql.bag(COLUMNS, events=at).compute())),
    rows_out("dataframe", lambda jaql, at: len(jaql.dataframe(COLUMNS, events=at).compute())),
    rows_out("arrow", lambda jaql, at: len(jaql.arrow(COLUMNS, events=at))),
    rows_out("iterate", lambda jaql, at: sum(1 for _ in jaql.iterate(COLUMNS, events=at))),
]
