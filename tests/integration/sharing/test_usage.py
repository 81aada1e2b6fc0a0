"""Where status, top and the metrics say that each client's time and bytes have gone."""
import json
import time

import numpy as np

from harness import eventually
from programs import SlowKernel, unique_source
from wire import KIB

FIGURES = "running_ns", "waiting_ns", "compiling_ns", "to_device_bytes", "from_device_bytes"


def usage(daemon, name):
    (entry,) = (each for each in daemon.status()["clients"] if each["name"] == name)
    return {key: entry[key] for key in FIGURES}


def growth(before, after):
    return {key: after[key] - before[key] for key in FIGURES}


def test_bytes_are_counted_once_for_whoever_moved_them(daemon):
    mover, idle = daemon.connect(name="mover"), daemon.connect(name="idle")
    totals = idle.call("status")["counters"]
    target = mover.upload(np.arange(1000, dtype="u1"))
    shm, _ = mover.share(4 * KIB)
    mover.call("buffer.write", id=target, shm=shm, count=200)
    mover.call("buffer.write", id=target, box=[5, 6], pitch=[10], data=bytes(30))
    mover.call("buffer.fill", id=target, value=1)
    mover.call("buffer.copy", src=target, dst=mover.create("u8", 1000))
    mover.read(target, count=100)
    mover.call("buffer.read", id=target, shm=shm, count=20)
    mover.call("buffer.read", id=target, box=[1, 3], pitch=[10])

    moved = {"to_device_bytes": 1230, "from_device_bytes": 123}
    assert usage(daemon, "mover").items() >= moved.items()
    assert usage(daemon, "idle") == dict.fromkeys(FIGURES, 0)
    mover.close()
    eventually(lambda: daemon.holdings()[0], 1)
    assert growth(totals, idle.call("status")["counters"]).items() >= moved.items()


def test_a_build_is_compiling_and_nothing_else(daemon):
    client = daemon.connect(name="builder")
    source, start = unique_source(), time.monotonic_ns()
    client.build(source)
    elapsed = time.monotonic_ns() - start
    built = usage(daemon, "builder")
    assert 0 < built["compiling_ns"] <= elapsed
    assert built["running_ns"] == built["waiting_ns"] == 0
    client.build(source)
    assert usage(daemon, "builder") == built


def test_waiting_for_a_neighbours_kernel_is_not_running(daemon, shell):
    hog, victim = daemon.connect(name="hog"), daemon.connect(name="victim")
    slow, target = SlowKernel(hog, 0.3), hog.create("u32", 1)
    hog.call("buffer.publish", id=target, name="contested")
    opened = victim.call("buffer.open", name="contested")["id"]
    victim.call("buffer.fill", id=opened, value=1)
    before = {name: usage(daemon, name) for name in ("hog", "victim")}

    with shell.start("top --json --count 0 --interval 0.05") as top:
        try:
            top.stdout.readline()
            kernel = hog.request("dispatch", **slow.arguments(target), timing=True)
            eventually(lambda: usage(daemon, "hog") != before["hog"])
            victim.call("buffer.fill", id=opened, value=2)
            kernel_ns = hog.result(kernel)["device_ns"]
            after = {name: usage(daemon, name) for name in before}
            samples, waited_ns = [], after["victim"]["waiting_ns"]
            while not samples or samples[-1]["victim"]["waiting_ns"] < waited_ns:
                clients = json.loads(top.stdout.readline())["clients"]
                samples.append({each["name"]: each for each in clients})
        finally:
            top.kill()

    hogs, victims = (growth(before[name], after[name]) for name in ("hog", "victim"))
    assert hogs["running_ns"] > kernel_ns / 2 > hogs["waiting_ns"]
    assert victims["waiting_ns"] > victims["running_ns"]
    during = max(samples, key=lambda sample: sample["victim"]["waiting"])
    assert list(during)[:2] == ["hog", "victim"]
    assert min(during["hog"]["running"], during["victim"]["waiting"]) > during["victim"]["running"]


def test_the_tables_of_status_and_top(daemon, shell):
    client = daemon.connect(name="mover", priority="high")
    client.read(client.upload(np.zeros(2 * KIB, "u1")), count=KIB)
    (row,) = (line for line in shell("status").splitlines() if line.endswith("mover"))
    assert " ".join(row.split()).endswith(" 0.000 s 2 KiB 1 KiB high shared mover")
    heading, row = shell("top --interval 0.01").splitlines()[-2:]
    assert heading.split()[5:] == "RUN WAIT COMP MOVED/S PRIO NAME".split()
    assert row.split()[7:] == "0% 0% 0% 0 B high mover".split()
