"""Every table of operations, on the device and under Oclgrind."""
import contextlib
import dataclasses
import glob
import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from harness import Daemon, eventually
from ops_driver import EVERYTHING, assert_matches, check, random, run, select, tables
from ops_table_reduce import of_view
from ops_table_sorting import awkward
from views import Mirror
from wire import DTYPES, Client, notification

TABLES = tables()
OCLGRIND = glob.glob("/usr/lib/**/liboclgrind-rt-icd.so") + glob.glob(
    "/usr/lib/*/oclgrind/liboclgrind-rt-icd.so")
# Oclgrind interprets each work-item.
OCLGRIND_ELEMENTS_MAX = 1100
CHAIN_IDS = itertools.count(1)


def cases(turn=0, wanted=lambda row: True):
    return [pytest.param(row, dtype, id="-".join(filter(None, [family, row.op, row.label, dtype])))
            for family, rows in TABLES.items()
            for row, dtype in select(list(filter(wanted, rows)), turn)]


def test_the_tables_cover_the_catalogue(client):
    covered = {}
    for row in (row for rows in TABLES.values() for row in rows):
        covered.setdefault(row.op, set()).update(row.dtypes)
    assert covered == {op["name"]: set(op["dtypes"])
                       for op in client.call("op.list", promote=True)["ops"]}


@pytest.mark.parametrize("row, dtype", cases())
def test_on_the_device(ops_client, device, row, dtype):
    if not device["fp64"] and DTYPES[dtype].char in "dD":
        pytest.skip("needs fp64")
    if not device["fp64"] and row.op == "linspace":
        row = dataclasses.replace(row, ulps_of_largest=4)  # it is then computed in f32
    if device["platform"] == "rusticl" and row.op in ("sigmoid", "nextafter"):
        row = dataclasses.replace(row, ulps_of_largest=1e-30)  # subnormal results are flushed to 0
    check(ops_client, row, dtype)


class Hoarder(Client):
    """Never frees, and waits for the release of an operation's temporaries: Oclgrind can crash if
    one thread releases memory while another allocates or uses some."""

    def __init__(self, socket):
        super().__init__(socket)
        self.greeting = self.call("hello")

    def call(self, method, /, **arguments):
        result = super().call(method, **arguments)
        if method == "op":
            eventually(self._has_only_idle_threads)
        return result

    def _has_only_idle_threads(self):
        """The turn of the loop in between would start a release that is still queued."""
        before = self._threads()
        self.call("sync")
        return self._threads() == before and all(state == "S" for state, _ in before)

    def _threads(self):
        """The state and the sleeps so far of each of the worker's threads but its loop."""
        worker = str(self.greeting["worker_pid"])
        threads = []
        for task in Path(f"/proc/{worker}/task").iterdir():
            if task.name != worker:
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    threads += re.findall(r"State:\s(\w).*\nvoluntary_ctxt_switches:\s(\d+)",
                                          (task / "status").read_text(), re.S)
        assert threads
        return threads

    def notify(self, method, /, **arguments):
        if method != "free":
            super().notify(method, **arguments)


@pytest.fixture(scope="session")
def oclgrind(tmp_path_factory):
    """A function that lends an action a client, and returns what Oclgrind reported meanwhile."""
    if not OCLGRIND:
        pytest.skip("Oclgrind is not installed")
    log = tmp_path_factory.mktemp("oclgrind") / "log"
    environment = dict(OCL_ICD_VENDORS=OCLGRIND[0], OCL_ICD_FILENAMES=None, OCLGRIND_LOG=log,
                       OCLGRIND_DATA_RACES=1, OCLGRIND_NUM_THREADS=1,
                       # Small groups have fewer idle items to interpret, and more borders.
                       OCLGRIND_MAX_WGSIZE=32,
                       # It misreads some of the vector instructions that its optimiser makes.
                       OCLGRIND_BUILD_OPTIONS="-cl-opt-disable")

    def reports(action):
        start = len(log.read_text())
        action(client)
        return log.read_text()[start:]

    # Unpooled blocks have their buffers' exact sizes, so that one byte too far is an overrun.
    # Oclgrind never calls back about an event that has already finished, so the daemon has to poll.
    with Daemon("--cache-size", 0, "--pool-max-block", 0, "--spin", 1,
                "--sandbox-path", f"rw:{log.parent}", env=environment) as daemon:
        client = Hoarder(daemon.socket)
        assert "Oclgrind" in client.greeting["device"]["name"]
        yield reports
        daemon.kill()  # an orderly exit would free everything at once
        client.close()


@pytest.mark.about_other_tools
@pytest.mark.parametrize("row, dtype", cases(turn=1, wanted=lambda row: row.oclgrind))
def test_under_oclgrind(oclgrind, row, dtype):
    assert not oclgrind(lambda client: check(client, row, dtype, OCLGRIND_ELEMENTS_MAX))


@pytest.mark.about_other_tools
def test_reductions_of_views_under_oclgrind(oclgrind):
    """The views touch both ends of their buffer, and the long ones are cut into parts."""
    def reduce_views(client):
        mirror = Mirror(client, np.arange(4400, dtype=np.float32) % 7)
        grid = mirror.host.reshape(100, 44)
        for name, view, axis in [("sum", mirror.host[1:], 0), ("sum", grid[::-9, 4:], None),
                                 ("argmax", grid[::11, ::-1].T, 1),
                                 ("cumsum", mirror.host[::-1], 0)]:
            np.testing.assert_array_equal(of_view(client, name, mirror.view(view), axis=axis),
                                          getattr(view, name)(axis))

    assert not oclgrind(reduce_views)


@pytest.mark.about_other_tools
def test_the_radix_sort_under_oclgrind(oclgrind):
    """The lines are just long enough for it, and their last tiles are not full. The longer one has
    enough tiles for their counts to be summed by a kernel of its own."""
    def sort_long_lines(client):
        for shape in [(2, 2060)] + [(8200,)] * EVERYTHING:
            x = awkward(np.random.default_rng(0), "i8", shape)
            np.testing.assert_array_equal(run(client, "argsort", x), np.argsort(x, kind="stable"))

    assert not oclgrind(sort_long_lines)


@pytest.mark.about_other_tools
@pytest.mark.parametrize("shape, pick", [
    pytest.param((19, 20), lambda m: m[::-1], id="packed"),
    pytest.param((19, 21), lambda m: m[:, ::-2], id="spread"),
    pytest.param((21, 19), lambda m: m.T, id="tiled"),
])
def test_strides_and_fusion_under_oclgrind(oclgrind, shape, pick):
    """The views reach both ends of their buffers, and the last tiles are not full."""
    def run_chain(client):
        rng = np.random.default_rng(0)
        x = Mirror(client, random(rng, "f32", shape))
        column, view = random(rng, "i16", (19, 1)), pick(x.host)
        product, result = next(CHAIN_IDS), next(CHAIN_IDS)
        client.send(notification("op", name="mul", in_=[x.view(view), client.upload(column)],
                                 out=product, promote=True)
                    + notification("op", name="abs", in_=[product], out=result)
                    + notification("free", id=product))
        assert_matches(client.read(result), abs(view * column))

    assert not oclgrind(run_chain)


@pytest.mark.about_other_tools
@pytest.mark.parametrize("statement, report", [
    ("x[0] = get_global_id(0)", "data race"),
    ("x[get_global_id(0) + 1] = 1", "Invalid write"),
])
def test_oclgrind_reports_a_faulty_kernel(oclgrind, statement, report):
    def launch(client):
        program = client.build(f"kernel void faulty(global int *x) {{ {statement}; }}")
        client.run(program, "faulty", [{"buffer": client.create("i32", 7)}], 7)

    assert report in oclgrind(launch)
