"""The `formats` suite: every format and store, read and written."""

from dataclasses import replace

import msgspec

from benchmarks import records
from benchmarks.datasets import by_duckdb, converted, generated, gzipped, in_files
from benchmarks.job import Job
from benchmarks.suites.bags import largest, sum_by
from benchmarks.suites.events import COUNT, FEWER_EVENTS
from benchmarks.suites.routines import query

ORDERS = generated("orders", records.order, 3000)
FEWER_ORDERS = generated("fewer-orders", records.order, 300)
ORDER_SCHEMA = """schema {id: long, customer: long, country: string, product: string,
                          qty: long, price: double, note: string}"""
OTHER_FORMATS = {
    "del": f"del(LOCATION, {{schema: {ORDER_SCHEMA}}})",
    "file": "file(LOCATION)",
    "hdfs": "hdfs(LOCATION)",
    "jaqltemp": f"jaqltemp(LOCATION, {ORDER_SCHEMA})",
    "table": "table(LOCATION)",
    "sql": "sql('sqlite:///' + LOCATION, {table: 'orders'})",
}
REVENUE = """-> filter $.qty >= 2 -> group by country = $.country
             into {country, revenue: sum($ -> transform $.qty * $.price)}"""
REVENUE_SQL = "SELECT country, sum(qty * price) FROM orders WHERE qty >= 2 GROUP BY 1"


def by_jaqldask(source, suffix, format, descriptor):
    def convert(source_path, path):
        import jaqldask

        text = f"read(jsonl(source)) -> write({descriptor.replace('LOCATION', 'out')})"
        jaqldask.run(text, source=str(source_path), out=str(path))

    return converted(source, suffix, format, convert)


def each_row(source, suffix, format, as_text, before="", after=""):
    def convert(source_path, path):
        with source_path.open("rb") as lines, path.open("w", encoding="utf-8") as out:
            out.write(before)
            out.writelines(f"{as_text(msgspec.json.decode(line))}\n" for line in lines)
            out.write(after)

    return converted(source, suffix, format, convert)


def as_xml(order):
    return f"<order>{''.join(f'<{name}>{cell}</{name}>' for name, cell in order.items())}</order>"


TEXT = each_row(generated("text", records.text_line, 1500), ".txt", "lines", lambda r: r["line"])
XML = each_row(FEWER_ORDERS, ".xml", "xml", as_xml, "<orders>\n", "</orders>\n")
TABLE = by_jaqldask(
    ORDERS,
    "-sorted",
    "table",
    "table(LOCATION, {storage: '[id]; [country, price]', sort: 'id'})",
)


def scan(format):
    return Job(
        format,
        {"orders": by_duckdb(ORDERS, format)},
        fields="country qty price",
        jaql=f"read({format}(orders)) {REVENUE}",
        sql=REVENUE_SQL,
        spark=True,
        polars=lambda pl, orders: (
            orders.filter(pl.col("qty") >= 2)
            .group_by("country")
            .agg((pl.col("qty") * pl.col("price")).sum())
        ),
        bag=lambda orders: sum_by(
            orders.filter(lambda order: int(order["qty"]) >= 2).map(
                lambda order: (order["country"], int(order["qty"]) * float(order["price"]))
            )
        ),
    )


def read(format, descriptor):
    return Job(
        f"read-{format}",
        {"orders": by_jaqldask(FEWER_ORDERS, f"-{format}", format, descriptor)},
        jaql=f"read({descriptor.replace('LOCATION', 'orders')}) {REVENUE}",
        sql=REVENUE_SQL,
    )


def write(format, descriptor=None):
    """Copies JSON lines into the format. Only formats without a descriptor here have peers."""
    target = (descriptor or f"{format}(LOCATION)").replace("LOCATION", "out")
    return Job(
        f"write-{format}",
        {"orders": FEWER_ORDERS},
        fields="*",
        writes=target if descriptor else format,
        jaql=f"read(jsonl(orders)) -> write({target})",
        sql="SELECT * FROM orders",
        polars=lambda pl, orders: orders,
    )


PRICES = "-> group by country = $.country into {country, total: sum($[*].price)}"

JOBS = [
    scan("csv"),
    scan("parquet"),
    Job(
        "word-count",
        {"texts": TEXT},
        fields="*",
        ordered=True,
        jaql="""read(lines(texts)) -> expand strSplit($, ' ')
                -> group by word = $ into {word, n: count($)} -> top 20 by [$.n desc, $.word]""",
        sql="""SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM texts)
               GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20""",
        spark="""SELECT word, count(*) FROM (SELECT explode(split(line, ' ')) word FROM texts)
                 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20""",
        polars=lambda pl, texts: (
            texts.select(pl.col("line").str.split(" ").explode())
            .group_by("line")
            .len()
            .sort("len", "line", descending=[True, False])
            .head(20)
        ),
        bag=lambda texts: largest(texts.map(str.split).flatten().frequencies(), 20),
    ),
    replace(COUNT, name="gzip", inputs={"events": gzipped(FEWER_EVENTS, 8)}),
    replace(COUNT, name="small-files", inputs={"events": in_files(FEWER_EVENTS, 10_000)}),
    replace(COUNT, name="s3", inputs={"events": replace(FEWER_EVENTS, bucket="benchmarks")}),
    Job(
        "table-aggregate",
        {"orders": TABLE, "source": ORDERS},
        jaql=f"read(table(orders)) {PRICES}",
        sql="SELECT country, sum(price) FROM orders GROUP BY 1",
        baseline=query(f"read(jsonl(source)) {PRICES}"),
        against="its JSON source",
    ),
    Job(
        "table-lookup",
        {"orders": TABLE},
        jaql="read(table(orders)) -> filter $.id == 1234",
        sql="SELECT * FROM orders WHERE id = 1234",
        baseline=query("read(table(orders)) -> filter serialize($.id) == '1234'"),
        against="a full scan",
    ),
    *(read(format, descriptor) for format, descriptor in OTHER_FORMATS.items()),
    Job(
        "read-xml",
        {"orders": XML},
        jaql=f"""read(xml(orders, {{element: 'order'}}))
                 -> transform {{$.country, qty: long($.qty), price: double($.price)}} {REVENUE}""",
        sql=REVENUE_SQL,
    ),
    *(write(format) for format in ("jsonl", "csv", "parquet")),
    *(write(format, descriptor) for format, descriptor in OTHER_FORMATS.items()),
]
