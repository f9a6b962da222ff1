"""The `json` suite: the main operators on nested events."""

from operator import itemgetter

from benchmarks import records
from benchmarks.datasets import generated
from benchmarks.job import Job
from benchmarks.suites.bags import largest, sum_by

EVENTS_PER_MEGABYTE = 1800
EVENTS = generated("events", records.event, EVENTS_PER_MEGABYTE)
FEWER_EVENTS = generated("fewer-events", records.event, EVENTS_PER_MEGABYTE // 5)
USERS = generated("users", records.user, EVENTS_PER_MEGABYTE // records.EVENTS_PER_USER)


def country(pl):
    return pl.col("customer").struct["address"].struct["country"]


def customer_id(pl):
    return pl.col("customer").struct["id"]


def bag_join(events, users):
    """`Bag.join` wants its other side in one partition; `groupby` would be far slower."""
    plans = users.map(itemgetter("id", "plan")).repartition(npartitions=1)
    amounts = events.map(lambda event: (event["customer"]["id"], event["amount"]))
    return sum_by(amounts.join(plans, itemgetter(0)).starmap(lambda u, e: (u[1], e[1])))


def bag_sort(events):
    """A bag has no sort: gather the rows into one partition, and sort that."""
    rows = events.map(lambda event: {name: event[name] for name in ("ts", "id", "url", "amount")})
    return rows.repartition(npartitions=1).map_partitions(sorted, key=itemgetter("ts", "id"))


COUNT = Job(
    "count",
    {"events": EVENTS},
    fields="customer.address.country",
    jaql="""read(jsonl(events))
            -> group by country = $.customer.address.country into {country, n: count($)}""",
    sql="SELECT customer.address.country, count(*) FROM events GROUP BY 1",
    spark=True,
    polars=lambda pl, events: events.group_by(country(pl)).len(),
    bag=lambda events: events.map(lambda e: e["customer"]["address"]["country"]).frequencies(),
)

JOBS = [
    COUNT,
    Job(
        "filter-top",
        {"events": EVENTS},
        fields="kind device.mobile customer.name millis",
        ordered=True,
        jaql="""read(jsonl(events)) -> filter $.kind == 'purchase' and $.device.mobile
                -> group by name = $.customer.name into {name, total: sum($[*].millis)}
                -> top 10 by [$.total desc, $.name]""",
        sql="""SELECT customer.name, sum(millis) FROM events
               WHERE kind = 'purchase' AND device.mobile GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10""",
        spark=True,
        polars=lambda pl, events: (
            events.filter(pl.col("kind") == "purchase", pl.col("device").struct["mobile"])
            .group_by(pl.col("customer").struct["name"])
            .agg(pl.sum("millis"))
            .sort("millis", "name", descending=[True, False])
            .head(10)
        ),
        bag=lambda events: largest(
            sum_by(
                events.filter(lambda e: e["kind"] == "purchase" and e["device"]["mobile"]).map(
                    lambda e: (e["customer"]["name"], e["millis"])
                )
            ),
            10,
        ),
    ),
    Job(
        "expand",
        {"events": EVENTS},
        fields="items[].sku items[].qty items[].price",
        jaql="""read(jsonl(events)) -> expand $.items
                -> group by sku = $.sku into {sku, revenue: sum($ -> transform $.qty * $.price)}""",
        sql="""SELECT item.sku, sum(item.qty * item.price)
               FROM (SELECT unnest(items) AS item FROM events) GROUP BY 1""",
        spark="SELECT sku, sum(qty * price) FROM (SELECT inline(items) FROM events) GROUP BY 1",
        polars=lambda pl, events: (
            events.select(pl.col("items").explode().drop_nulls())
            .unnest("items")
            .group_by("sku")
            .agg((pl.col("qty") * pl.col("price")).sum())
        ),
        bag=lambda events: sum_by(
            events.pluck("items").flatten().map(lambda i: (i["sku"], i["qty"] * i["price"]))
        ),
    ),
    Job(
        "join",
        {"events": EVENTS, "users": USERS},
        fields="customer.id amount; id plan",
        jaql="""join e in read(jsonl(events)), u in read(jsonl(users))
                where e.customer.id == u.id into {u.plan, e.amount}
                -> group by plan = $.plan into {plan, total: sum($[*].amount)}""",
        sql="""SELECT u.plan, sum(e.amount) FROM events e JOIN users u ON e.customer.id = u.id
               GROUP BY 1""",
        spark=True,
        polars=lambda pl, events, users: (
            events.select(customer_id(pl), "amount")
            .join(users, on="id")
            .group_by("plan")
            .agg(pl.sum("amount"))
        ),
        bag=bag_join,
    ),
    Job(
        "reshape",
        {"events": EVENTS},
        fields="id amount url customer.address.country items[].none",
        writes="jsonl",
        jaql="""read(jsonl(events)) -> filter $.amount >= 100
                -> transform {$.id, $.customer.address.country, $.url, n: count($.items)}
                -> write(jsonl(out))""",
        sql="""SELECT id, customer.address.country, url, len(items) AS n FROM events
               WHERE amount >= 100""",
        spark="""SELECT id, customer.address.country, url, size(items) AS n FROM events
                 WHERE amount >= 100""",
        polars=lambda pl, events: events.filter(pl.col("amount") >= 100).select(
            "id", country(pl), "url", n=pl.col("items").list.len()
        ),
        bag=lambda events: events.filter(lambda e: e["amount"] >= 100).map(
            lambda e: {
                "id": e["id"],
                "country": e["customer"]["address"]["country"],
                "url": e["url"],
                "n": len(e["items"]),
            }
        ),
    ),
    Job(
        "sort",
        {"events": EVENTS},
        fields="ts id url amount",
        writes="jsonl",
        ordered=True,
        jaql="""read(jsonl(events)) -> transform {$.ts, $.id, $.url, $.amount}
                -> sort by [$.ts, $.id] -> write(jsonl(out))""",
        sql="SELECT ts, id, url, amount FROM events ORDER BY ts, id",
        spark=True,
        polars=lambda pl, events: events.select("ts", "id", "url", "amount").sort("ts", "id"),
        bag=bag_sort,
    ),
    Job(
        "many-groups",
        {"events": EVENTS},
        fields="session millis",
        writes="jsonl",
        jaql="""read(jsonl(events))
                -> group by session = $.session into {session, millis: sum($[*].millis)}
                -> write(jsonl(out))""",
        sql="SELECT session, sum(millis) AS millis FROM events GROUP BY 1",
        spark=True,
        polars=lambda pl, events: events.group_by("session").agg(pl.sum("millis")),
        bag=lambda events: sum_by(events.map(itemgetter("session", "millis"))).starmap(
            lambda session, millis: {"session": session, "millis": millis}
        ),
    ),
]
