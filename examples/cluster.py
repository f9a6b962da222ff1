"""Join and write on a Dask cluster.

With no arguments this starts two local workers. For a cluster that is already running, give its
address and a location that every worker can reach:

    python examples/cluster.py tcp://scheduler:8786 s3://bucket/example
"""

import sys
import tempfile

from distributed import Client

import jaqldask

MAKE_DATA = """
    range(1000) -> transform {id: $, plan: if (mod($, 10) == 0) 'team' else 'free'}
                -> write(jsonl(folder + '/users'));
    range(20000) -> transform {user: mod($ * 7, 1000), cents: mod($, 500)}
                 -> write(jsonl(folder + '/orders'))"""

REVENUE = """
    join u in read(jsonl(folder + '/users')), o in read(jsonl(folder + '/orders'))
    where u.id == o.user
    into {u.plan, o.cents}
    -> group by plan = $.plan into {plan, orders: count($), cents: sum($[*].cents)}
    -> write(parquet(folder + '/revenue'))"""


def report(client, folder):
    # Small splits, so that even this little input keeps several workers busy.
    with jaqldask.Session(scheduler=client, split_size="64KiB") as jaql:
        jaql.run(MAKE_DATA, folder=folder)
        output = jaql.run(REVENUE, folder=folder)
        for row in jaql.run("read(output) -> sort by [$.plan]", output=output):
            print(row)


# Dask's local workers import this file again.
if __name__ == "__main__":
    if len(sys.argv) > 1:
        address, location = sys.argv[1:]
        with Client(address) as client:
            report(client, location)
    else:
        with (
            tempfile.TemporaryDirectory() as folder,
            Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client,
        ):
            report(client, folder)
