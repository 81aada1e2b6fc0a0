"""dask.array with device chunks, on two nodes that have a daemon each and a scheduler with none."""
import contextlib
import os
import subprocess
import sys

import clmux
import dask.array as da
import numpy as np
import pytest
from distributed import Client

from harness import Daemon, eventually

HOST = np.random.default_rng(1).standard_normal((60, 8))
# Even with no dashboard each process serves HTTP, by default on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def dask_process(folder, socket, *words):
    with subprocess.Popen([sys.executable, "-B", "-m", "dask", *words, *LOOPBACK,
                           "--scheduler-file", folder / "scheduler.json"],
                          env={**os.environ, "CLMUX_SOCKET": str(socket)}, cwd=folder) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def daemons():
    with Daemon() as first, Daemon() as second, clmux.connect(first.socket):
        yield {"first": first, "second": second}


@pytest.fixture(scope="module")
def client(daemons, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask_process(folder, folder / "no-daemon", "scheduler", "--port", "0"))
        eventually((folder / "scheduler.json").exists)
        for name, daemon in daemons.items():
            stack.enter_context(dask_process(folder, daemon.socket, "worker", "--no-nanny",
                                             "--name", name, "--nthreads", "2",
                                             "--local-directory", folder))
        client = stack.enter_context(Client(scheduler_file=str(folder / "scheduler.json")))
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture(scope="module")
def spread(client):
    """Rows of HOST, the upper half on the first node's device and the lower on the second's."""
    halves = [client.submit(clmux.asarray, rows, workers=[name])
              for rows, name in zip(np.split(HOST, 2), ["first", "second"])]
    return da.concatenate([da.from_delayed(half, (30, 8), meta=clmux.zeros((0, 0)))
                           for half in halves])


def operations(daemon):
    return daemon.status()["counters"]["commands"].get("op", 0)


def test_an_unpublished_array_travels_by_value(client, daemons):
    made = client.submit(lambda x: x * 2, clmux.asarray(HOST)[::2], workers=["first"])
    seen = client.submit(lambda x: (repr(x.connection), x + 1), made, workers=["second"])
    connection, result = seen.result()
    assert str(daemons["second"].socket) in connection
    assert np.array_equal(result.numpy(), HOST[::2] * 2 + 1)


def test_each_node_computes_on_its_own_daemon(client, daemons, spread):
    before = {name: operations(daemon) for name, daemon in daemons.items()}
    total = (spread * spread).sum()
    counted = {name: operations(daemon) for name, daemon in daemons.items()}
    assert counted["second"] == before["second"]
    assert float(total.compute()) == pytest.approx((HOST * HOST).sum())
    assert all(operations(daemon) > counted[name] for name, daemon in daemons.items())


@pytest.mark.parametrize("line", [
    "(x - x.mean(axis=0)) / x.std(axis=0)",
    "x.T @ x",
    "np.exp(x[::-1]).max(axis=1) + x[:, 0]",
    "x[5:50:2, [1, 6]]",
    "x.argmin()",
    "np.cumsum(x, axis=0)",
    "np.where(x > 0, x, 0).argmax(axis=0)",
    "np.concatenate([x, x * 2], axis=1)",
    "x[x[:, 0] > 0]",
])
def test_line(spread, line):
    result = eval(line, {"np": np, "x": spread}).compute()
    assert isinstance(result, clmux.Array)
    np.testing.assert_allclose(result.numpy(), eval(line, {"np": np, "x": HOST}), atol=1e-12)


def test_chunks_are_cut_and_joined_across_nodes(spread):
    assert np.array_equal(spread.rechunk((25, 3)).compute().numpy(), HOST)


def test_the_ways_in(client):
    for x in (da.from_array(HOST, (20, 8)).map_blocks(clmux.asarray),
              da.from_array(clmux.asarray(HOST), (20, 8))):
        result = x.sum(axis=0).compute()
        assert isinstance(result, clmux.Array)
        np.testing.assert_allclose(result.numpy(), HOST.sum(axis=0))
