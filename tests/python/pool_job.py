"""usage: pool_job.py fork|spawn|dask. Workers look up rows of a table that is passed to them."""
import multiprocessing
import os
import sys

import clmux
import numpy as np


def look_up(table, row):
    values = table[row].numpy().tolist()
    return os.getpid(), values, table.connection.status()["pool"]["live_bytes"]


def with_multiprocessing(table, rows):
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        return pool.starmap(look_up, [(table, row) for row in rows])


def with_dask(table, rows):
    from distributed import Client, Nanny, Scheduler, SpecCluster

    # Even with no dashboard each node serves HTTP, by default on every interface.
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Nanny, "options": {**local, "nthreads": 2, "local_directory": os.getcwd()}}
    cluster = SpecCluster({0: worker, 1: worker}, {"cls": Scheduler, "options": local})
    with cluster, Client(cluster) as client:
        return client.gather([client.submit(look_up, table, row) for row in rows])


if __name__ == "__main__":
    host = np.arange(1 << 20, dtype=np.int32).reshape(-1, 4)
    table = clmux.connect().asarray(host).publish("table", readonly=True)
    rows = range(0, len(host), 20_000)
    results = (with_dask if sys.argv[1] == "dask" else with_multiprocessing)(table, rows)
    pids, values, live_bytes = zip(*results)
    assert os.getpid() not in pids
    assert list(values) == host[rows].tolist()
    assert set(live_bytes) == {host.nbytes}, live_bytes
    print(len(results))
