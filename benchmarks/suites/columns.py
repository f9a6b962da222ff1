"""The `columns` suite: more than a scan, on CSV and Parquet."""

from benchmarks.datasets import by_duckdb
from benchmarks.job import Job
from benchmarks.suites.events import USERS
from benchmarks.suites.formats import ORDERS

CSV, PARQUET = by_duckdb(ORDERS, "csv"), by_duckdb(ORDERS, "parquet")

JOBS = [
    Job(
        "parquet-join",
        {"orders": PARQUET, "users": by_duckdb(USERS, "parquet")},
        fields="customer price; id plan",
        jaql="""join o in read(parquet(orders)), u in read(parquet(users))
                where o.customer == u.id into {u.plan, o.price}
                -> group by plan = $.plan into {plan, total: sum($[*].price)}""",
        sql="SELECT plan, sum(price) FROM orders JOIN users u ON customer = u.id GROUP BY 1",
        polars=lambda pl, orders, users: (
            orders.join(users, left_on="customer", right_on="id")
            .group_by("plan")
            .agg(pl.sum("price"))
        ),
    ),
    Job(
        "csv-stddev",
        {"orders": CSV},
        fields="product price",
        jaql="read(csv(orders)) -> group by k = $.product into {k, spread: stddev($[*].price)}",
        sql="SELECT product, stddev_pop(price) FROM orders GROUP BY 1",
        polars=lambda pl, orders: orders.group_by("product").agg(pl.col("price").std(ddof=0)),
    ),
    Job(
        "csv-to-parquet",
        {"orders": CSV},
        fields="*",
        writes="parquet",
        jaql="read(csv(orders)) -> write(parquet(out))",
        sql="SELECT * FROM orders",
        polars=lambda pl, orders: orders,
    ),
]
