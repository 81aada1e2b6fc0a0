"""A fault ends one worker, says why, and leaves the service up."""
import contextlib
import os
import re
import signal
import subprocess
import time

import pytest

from harness import BIN_DIR, eventually, is_running
from programs import (COMMON, ENDLESS_ROUNDS, ENDLESS_SOURCE, SlowKernel, buffer, run_put,
                      unique_source)
from wire import DEADLINE, notification, refused

POKE = """
kernel void poke(global int *x) { *x = 1; }
kernel void divide(global int *x, int by) { *x /= by; }
"""


def greet(daemon, **hello):
    client = daemon.connect()
    return client, client.call("hello", **hello)["worker_pid"]


def fault_of(daemon, worker):
    def matching():
        return [fault for fault in daemon.status()["faults"] if fault["worker_pid"] == worker]
    eventually(lambda: is_running(worker), False)
    eventually(lambda: len(matching()), 1)
    return matching()[0]


def endless_dispatch(client):
    return dict(program=client.build(COMMON), kernel="slow", global_=1,
                args=[buffer(client.create("u32", 1)), 1, ENDLESS_ROUNDS, 7])


def states(daemon):
    return {worker["pid"]: worker["state"] for worker in daemon.status()["workers"]}


def test_a_healthy_daemon_counts_what_it_does(start_daemon):
    daemon = start_daemon()
    loner, worker = greet(daemon, isolated=True)
    loner.notify("buffer.create", id=1, dtype="u8", shape=1)
    loner.call("free", id=1)
    with refused("not_found"):
        loner.call("free", id=1)
    loner.close()
    eventually(lambda: is_running(worker), False)

    status = daemon.status()
    assert (status["health"], status["faults"], status["other_users"]) == ("ok", [], [])
    counters = status["counters"]
    assert {name: count for name, count in counters["commands"].items() if count} == {
        "hello": 1, "buffer.create": 1, "free": 2}
    assert {code: count for code, count in counters["errors"].items() if count} == {"not_found": 1}
    latency = counters["latency"]
    assert sum(latency["counts"]) == 3 and len(latency["counts"]) == len(latency["bounds_ns"]) + 1
    assert latency["sum_ns"] > 0 and counters["faults"] == counters["refusals"] == 0


@pytest.mark.cpu_only
def test_a_crash_names_its_kernel_even_inside_a_pipeline(start_daemon):
    daemon = start_daemon()
    loner = daemon.connect(isolated=True)
    kept = loner.create("u8", 1, fill=5)
    neighbour = daemon.connect(name="neighbour")
    neighbour.create("u8", 1, fill=1)
    client, worker = greet(daemon)
    program, target, null = client.build(POKE), client.create("i32", 1), client.create("i32", 0)
    for _ in range(3):
        client.run(program, "poke", [buffer(target)])
        client.run(program, "divide", [buffer(target), 0])

    client.send(b"".join(
        notification("dispatch", program=program, kernel=kernel, args=args, global_=1)
        for kernel, args in [("poke", [buffer(null)]), ("divide", [buffer(target), 1])]))
    with contextlib.suppress(ConnectionError):
        client.request("buffer.read", id=target)
    assert all(error[0] == "device_error" for _, _, error, _ in client.receive_until_closed())
    assert neighbour.receive_until_closed() == []

    fault = fault_of(daemon, worker)
    assert "a kernel crashed with SIGSEGV" in fault["cause"]
    assert (fault["kernel"], fault["client_pid"]) == ("poke", os.getpid())
    assert abs(fault["time"] - time.time()) < DEADLINE
    assert daemon.status()["health"] == "degraded"
    assert loner.values(kept) == [5]

    with refused("device_error", "SIGSEGV", '"poke"', os.getpid()):
        loner.run(loner.build(POKE), "poke", [buffer(loner.create("i32", 0))])
    text = subprocess.check_output([BIN_DIR / "clmux", "status", "--socket", daemon.socket],
                                   text=True, timeout=DEADLINE)
    assert re.search(r"health +degraded", text) and re.search(r"shared +running", text)
    assert re.search(rf"worker {worker} .*SIGSEGV.*pid {os.getpid()}, kernel poke", text)


@pytest.mark.cpu_only
def test_the_kernel_timeout_spares_a_long_queue_and_ends_an_endless_kernel(start_daemon):
    daemon = start_daemon("--kernel-timeout", 1)
    client, worker = greet(daemon)
    slow, target = SlowKernel(client, 0.05), client.create("u32", 1)
    started = time.monotonic()
    while time.monotonic() - started < 1.2:
        for _ in range(25):
            slow.start(target)
        assert client.values(target) == [7]
    with refused("device_error", "--kernel-timeout", '"slow"'):
        client.call("dispatch", **endless_dispatch(client))
    assert fault_of(daemon, worker)["client_pid"] == os.getpid()


@pytest.mark.cpu_only
def test_a_quick_kernel_that_turns_endless_in_a_pipeline_gets_one_timeout(start_daemon):
    daemon = start_daemon("--kernel-timeout", DEADLINE / 25)
    client, worker = greet(daemon)
    quick, endless = endless_dispatch(client), endless_dispatch(client)
    quick["args"][2] = 1
    for _ in range(3):
        client.call("dispatch", **quick)
        client.call("sync")
    client.send(b"".join(notification("dispatch", **each) for each in [endless] + [quick] * 30))
    with refused("device_error", "--kernel-timeout"):
        client.call("sync")


@pytest.mark.cpu_only
def test_an_endless_build(start_daemon):
    daemon = start_daemon("--build-timeout", 0.3)
    client, worker = greet(daemon)
    with refused("device_error", "--build-timeout"):
        client.build(ENDLESS_SOURCE)
    assert fault_of(daemon, worker)["kernel"] is None


@pytest.mark.cpu_only
def test_an_orphaned_kernel_ends_a_worker_that_holds_nothing_else(start_daemon):
    daemon = start_daemon("--orphan-timeout", 0.1)
    client, worker = greet(daemon)
    client.notify("dispatch", **endless_dispatch(client))
    eventually(lambda: daemon.status()["counters"]["commands"]["dispatch"], 1)
    time.sleep(0.3)  # Past the time-out, which must not run while the client is there.
    assert (daemon.status()["health"], daemon.status()["orphans"]) == ("ok", [])
    client.close()
    fault = fault_of(daemon, worker)
    assert "--orphan-timeout" in fault["cause"] and fault["kernel"] == "slow"


def test_a_crash_outside_any_kernel_blames_none(start_daemon):
    daemon = start_daemon(env={"ASAN_OPTIONS": os.getenv("ASAN_OPTIONS", "") + ":handle_segv=0"})
    _, worker = greet(daemon)
    os.kill(worker, signal.SIGSEGV)
    fault = fault_of(daemon, worker)
    assert "the worker crashed with SIGSEGV" in fault["cause"]
    assert fault["kernel"] is fault["client_pid"] is None


def test_a_crash_loop_backs_off_and_a_waiting_client_goes_to_the_successor(start_daemon):
    daemon = start_daemon()
    watcher = daemon.connect(isolated=True)
    lost = []
    worker = daemon.worker_pid()
    for _ in range(5):
        eventually(lambda: sum(w["connections"] for w in watcher.call("status")["workers"]), 1)
        os.kill(worker, signal.SIGSTOP)
        with daemon.connect() as client:
            msgid = client.request("hello")
            time.sleep(0.05)
            killed = time.monotonic()
            os.kill(worker, signal.SIGKILL)
            lost.insert(0, worker)
            worker = client.result(msgid)["worker_pid"]
    assert time.monotonic() - killed > 0.35  # the back-off has doubled from 50 to 400 ms
    status = daemon.status()
    assert [fault["worker_pid"] for fault in status["faults"]] == lost
    assert (status["health"], status["counters"]["faults"]) == ("failing", 5)


def test_a_stuck_worker_is_shown_and_then_killed(start_daemon, device):
    # The time-out also covers a worker's start, which takes seconds on a crowded GPU or Rusticl.
    starts_fast = device["type"] == "cpu" and device["platform"] != "rusticl"
    daemon = start_daemon("--worker-timeout", 2.5 if starts_fast else 12)
    _, sleeper = greet(daemon, isolated=True)
    stuck, worker = greet(daemon, isolated=True)
    os.kill(worker, signal.SIGSTOP)
    status = daemon.status()
    assert status["health"] == "failing"
    assert [w["pid"] for w in status["workers"] if w["state"] == "unresponsive"] == [worker]
    assert stuck.receive_until_closed() == []
    assert "--worker-timeout" in fault_of(daemon, worker)["cause"]
    assert states(daemon)[sleeper] == "running"


def test_an_idle_worker_goes_unless_it_holds_a_persistent_buffer(start_daemon):
    daemon = start_daemon("--worker-idle", 0.05)
    client, worker = greet(daemon)
    client.call("buffer.publish", id=client.create("u8", 1, fill=9), name="kept", persist=True)
    client.close()
    time.sleep(0.3)
    with daemon.connect() as client:
        assert client.values(client.call("buffer.open", name="kept")["id"]) == [9]
        client.call("buffer.unlink", name="kept")
    eventually(lambda: is_running(worker), False)
    assert [w["isolated"] for w in daemon.connect(isolated=True).call("status")["workers"]] == [
        True]
    assert daemon.status()["faults"] == []


def test_no_client_is_lost_to_a_worker_that_is_just_leaving(start_daemon):
    daemon = start_daemon("--worker-idle", 0.002)
    workers = set()
    while len(workers) < 6:
        for pause in range(8):
            client, worker = greet(daemon)
            assert client.values(client.create("u8", 1, fill=3)) == [3]
            client.close()
            workers.add(worker)
            time.sleep(pause * 0.0005)
    assert daemon.status()["faults"] == []


def test_a_workers_stderr_reaches_the_log_escaped_and_bounded(start_daemon):
    daemon = start_daemon()
    client, worker = greet(daemon)
    try:
        pipe = open(f"/proc/{worker}/fd/2", "wb")
    except PermissionError:
        pytest.skip("this user cannot reach the worker's descriptors")
    with pipe:
        pipe.write(b"    #0 0x1 in main a.c:3\n\x1b[2J\0clmuxd[1]: forged\n" + b"chat\n" * 400000)
    eventually(lambda: "say too much" in daemon.log())
    log = daemon.log()
    assert f"worker {worker} stderr:     #0 0x1 in main a.c:3\n" in log
    assert r"stderr: \x1b[2J\x00clmuxd[1]: forged" in log
    assert len(log) < 400000
    client.call("sync")


def test_a_full_cache_folder_costs_only_the_cache(start_daemon, folder):
    fill = 'mount -t tmpfs -o size=4k none "$0" && head -c 4096 /dev/zero >"$0/all" && exec "$@"'
    launcher = ["unshare", "--mount", "sh", "-c", fill, folder]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    daemon = start_daemon(launcher=launcher, cache_dir=folder, env={"POCL_CACHE_DIR": None})
    client = daemon.connect()
    assert run_put(client, client.build(unique_source(4))) == 4
    eventually(lambda: bool(re.search(f"{folder}.*No space left", daemon.log())))
