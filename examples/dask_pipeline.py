"""Put a query in the middle of a Dask graph: a bag and a DataFrame go in, and a bag comes out.

It needs the `dataframe` extra.
"""

import dask
import dask.bag as db
import pandas as pd

import jaqldask


def order(number):
    return {
        "id": number,
        "items": [{"sku": sku, "qty": 1 + number % 3} for sku in "abc"[number % 3 :]],
    }


orders = db.range(3000, npartitions=4).map(order)
prices = pd.DataFrame({"sku": ["a", "b", "c"], "cents": [250, 100, 75]})

# Nothing runs yet.
sales = jaqldask.bag(
    """join item in (orders -> expand $.items), price in prices
       where item.sku == price.sku
       into {item.sku, cents: item.qty * price.cents}""",
    orders=orders,
    prices=prices,
)

# One graph: the orders are made once, and the query runs once.
count, total, lines = dask.compute(
    orders.count(),
    sales.pluck("cents").sum(),
    sales.pluck("sku").frequencies(),
    scheduler="threads",
)
print(f"{count} orders, {total} cents, lines by product: {sorted(lines)}")
