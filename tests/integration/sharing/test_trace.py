"""The trace methods, and the timeline that `clmux trace` makes of them."""
import collections
import contextlib
import json
import os
import signal

import numpy as np
import pytest

from cli_support import BAD_FILE, FAILED, USAGE, Shell
from harness import BIN_DIR, eventually
from programs import COMMON, SlowKernel, buffer, unique_source
from spans import of_kind, read_all, tracing
from users import FIRST, GROUP, SECOND, connect_as
from wire import DEADLINE, Refusal, refused

WORK = "kernel", "transfer"


def client_names(spans):
    return {(span["worker"], span["client"]): span["name"] for span in of_kind(spans, "client")}


def can_start(client):
    try:
        return bool(client.call("trace.start"))
    except Refusal as refusal:
        assert refusal.code == "busy"
        return False


def fill(client, times=1, **arguments):
    target = client.create("u8", 16)
    for _ in range(times):
        client.notify("buffer.fill", id=target, value=1, **arguments)
    client.call("sync", **arguments)


def test_each_command_is_a_span_on_its_queue_in_order(daemon, client):
    worker = daemon.connect(name="worker", priority="low")
    program, queue = worker.build(COMMON), worker.call("queue.create", priority="high")["id"]
    x, y = worker.upload(np.ones(4, "u4")), worker.upload(np.ones(4, "f4"))
    worker.run(program, "advance", [buffer(x), 1], 4)
    with tracing(client) as spans:
        worker.notify("buffer.write", id=x, data=bytes(16))
        for _ in range(70):
            worker.notify("dispatch", program=program, kernel="advance", global_=4,
                          args=[buffer(x), 1])
        worker.read(x, count=3)
        worker.run(program, "scale", [buffer(y), 2.0], 4, queue=queue)
    fill(worker)
    assert read_all(client) == []

    work = of_kind(spans, *WORK)
    assert [(s["queue"], s["priority"], s["kind"], s["name"], s.get("bytes")) for s in work] == [
        (0, "low", "transfer", "buffer.write", 16), *[(0, "low", "kernel", "advance", None)] * 70,
        (0, "low", "transfer", "buffer.read", 12), (queue, "high", "kernel", "scale", None)]
    assert {(s["pid"], client_names(spans)[s["worker"], s["client"]]) for s in work} == {
        (os.getpid(), "worker")}
    times = [span[key] for span in work for key in ("start_ns", "end_ns")]
    assert times == sorted(times) and times[-1] < DEADLINE * 1e9


def test_a_change_of_priority_holds_for_every_queue(daemon, client):
    queue = client.call("queue.create", priority="high")["id"]
    client.call("client.priority", pid=os.getpid(), priority="low")
    with tracing(daemon.connect()) as spans:
        fill(client, queue=queue)
    assert {(s["queue"], s["priority"]) for s in of_kind(spans, *WORK)} == {(queue, "low")}


def test_kernels_waits_and_compiles_have_their_lengths(daemon, client):
    hog, victim = daemon.connect(name="hog"), daemon.connect(name="victim")
    slow, target = SlowKernel(hog, 0.2), hog.create("u32", 1)
    hog.call("buffer.publish", id=target, name="contested")
    opened = victim.call("buffer.open", name="contested")["id"]
    victim.call("buffer.fill", id=opened, value=1)
    with tracing(client) as spans:
        slow.start(target)
        hog.call("queue.create")  # answered at once, and after the launch
        victim.call("buffer.fill", id=opened, value=2)
        hog.call("sync")
        victim.build(unique_source())
    names = client_names(spans)
    longest = {(names[s["worker"], s["client"]], s["kind"]): s
               for s in sorted(spans, key=lambda s: s["end_ns"] - s["start_ns"])}
    kernel, wait = longest["hog", "kernel"], longest["victim", "device_wait"]
    assert (kernel["name"], wait["name"]) == ("slow", "buffer.fill")
    assert wait["start_ns"] < kernel["end_ns"] and kernel["start_ns"] < wait["end_ns"]
    assert wait["end_ns"] == longest["victim", "transfer"]["start_ns"]
    compiling = longest["victim", "compile"]
    assert compiling["name"] == "program.build" and compiling["start_ns"] >= kernel["end_ns"]


def test_a_kernel_has_the_drivers_length_and_its_client_loses_nothing(daemon, client):
    timer, plain = daemon.connect(), daemon.connect()
    slow, target = SlowKernel(timer, 0.01), timer.create("u32", 1)
    program, x = plain.build(COMMON), plain.create("u32", 4)

    def advance():
        for _ in range(10):
            plain.notify("dispatch", program=program, kernel="advance", global_=4,
                         args=[buffer(x), 1])

    # The plain client's stream is changed twice with commands in flight, and then for an event.
    advance()
    with tracing(client) as spans:
        advance()
        plain.call("sync")
        lengths = [timer.call("dispatch", **slow.arguments(target), timing=True)["device_ns"]
                   for _ in range(3)]
        advance()
    advance()
    assert plain.run(program, "advance", [buffer(x), 1], 4, timing=True)["device_ns"] > 0
    assert plain.values(x) == [(3 ** 41 - 1) // 2 % 2 ** 32] * 4
    traced = [s["end_ns"] - s["start_ns"] for s in of_kind(spans, "kernel") if s["name"] == "slow"]
    assert traced == pytest.approx(lengths, rel=0.05)


def test_what_began_before_and_ends_after_is_cut_to_the_trace(daemon, client):
    waiter = daemon.connect()
    slow, target = SlowKernel(waiter, 0.5), waiter.create("u32", 1)
    queue, gate = waiter.call("queue.create")["id"], waiter.create("u8", 1)
    slow.start(target)
    waiter.notify("buffer.wait", id=gate, queue=queue)
    waiter.call("queue.create")
    with tracing(client) as spans:
        pass
    assert sorted((s["kind"], s["name"], s["start_ns"]) for s in spans if s.get("unfinished")) == [
        ("kernel", "slow", 0), ("other_wait", "buffer.wait", 0)]
    waiter.call("sync")


def test_spills(capped):
    client, limit = capped.connect(), capped.connect().call("hello")["limits"]["device_memory"]
    with tracing(capped.connect()) as spans:
        for _ in range(3):
            client.create("u8", limit // 2, fill=1)
    assert [(s["client"], s["pid"], s["bytes"]) for s in of_kind(spans, "spill")] == [
        (0, capped.worker_pid(), limit // 2)]
    assert of_kind(spans, "memory_wait")


def test_workers_that_come_and_go_meanwhile_are_included(daemon, client):
    with tracing(client) as spans:
        isolated = daemon.connect(name="passing", isolated=True)
        fill(isolated, 3)
        worker = isolated.call("status")["worker"]["pid"]
        isolated.close()
        eventually(lambda: worker in [each["pid"] for each in daemon.status()["workers"]], False)
        fill(daemon.connect(name="staying"), 2)
    names = client_names(spans)
    assert collections.Counter((names[s["worker"], s["client"]], s["worker"] == worker)
                               for s in of_kind(spans, *WORK)) == {("passing", True): 3,
                                                                   ("staying", False): 2}


def test_a_user_has_one_trace_which_ends_with_its_connection(daemon, client):
    elsewhere = daemon.connect(isolated=True)
    elsewhere.call("trace.start")
    assert not can_start(client) and not can_start(elsewhere)
    os.kill(elsewhere.call("status")["worker"]["pid"], signal.SIGTERM)
    eventually(lambda: can_start(client))
    assert not can_start(daemon.connect())
    client.close()
    for _ in range(20):
        with daemon.connect() as hasty:
            hasty.request("trace.start")
    last = daemon.connect()
    eventually(lambda: can_start(last))
    fill(daemon.connect())
    last.call("trace.stop")
    assert not can_start(daemon.connect())
    assert len(of_kind(read_all(last), *WORK)) == 1
    assert can_start(daemon.connect())


def test_it_is_bounded(daemon, client):
    for limit in 0, 250_001:
        with refused("invalid_argument", "limit", 250_000):
            client.call("trace.start", limit=limit)
    for method in "trace.read", "trace.stop":
        with refused("not_found", "trace.start"):
            client.call(method)
    with tracing(client, limit=3000) as spans:
        fill(daemon.connect(), 3100)
    assert len(spans) == 3000 and client.call("trace.read") == {"spans": [], "full": True}
    with tracing(client):
        assert not client.call("trace.read")["full"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_each_user_sees_only_their_own_work(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, socket=folder / "run/socket")
    clients = {uid: connect_as(daemon, uid, GROUP) for uid in (0, FIRST, SECOND)}
    with contextlib.ExitStack() as stack:
        traces = {uid: stack.enter_context(tracing(clients[uid])) for uid in (0, FIRST)}
        for client in clients.values():
            fill(client)
    for uid, spans in traces.items():
        assert set(client_names(spans).values()) == {f"client of {uid}"}
        assert {span["worker"] for span in spans} == {clients[uid].call("status")["worker"]["pid"]}
        assert len(of_kind(spans, *WORK)) == 1


@contextlib.contextmanager
def recording(shell, daemon, options=""):
    """Runs `clmux trace` until the block ends, unless it ends by itself."""
    def starts():
        return daemon.status()["counters"]["commands"]["trace.start"]

    before = starts()
    with shell.start(f"trace -o trace.json --seconds 600 {options}") as process:
        try:
            eventually(starts, before + 1)
            yield process
        finally:
            process.kill()


def events_of(shell):
    return json.loads((shell.folder / "trace.json").read_text("utf-8"))["traceEvents"]


def test_the_timeline_has_a_track_for_each_client_and_queue(shell, daemon):
    hostile = 'a"}], \\ \x1b[2J\n\u009b é'
    with recording(shell, daemon) as process:
        first, second = daemon.connect(name=hostile), daemon.connect(name="ö" * 100)
        queue = first.call("queue.create")["id"]
        fill(first, 2), fill(first, 3, queue=queue), fill(second, 4)
        shell(f"exec {BIN_DIR}/plain-opencl")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=DEADLINE) == ("", "") and process.returncode == 0
    assert not {"\x1b", "\u009b"} & set((shell.folder / "trace.json").read_text("utf-8"))

    events = events_of(shell)
    labels = {what: {(e["pid"], e["tid"]): e["args"]["name"] for e in events
                     if (e["ph"], e["name"]) == ("M", what)}
              for what in ("process_name", "thread_name")}
    tracks = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    assert tracks.keys() == labels["thread_name"].keys()
    assert sorted(labels["process_name"].values()) == [hostile, "plain-opencl"]
    fills = {labels["thread_name"][key]: sum(e["name"] == "buffer.fill" for e in spans)
             for key, spans in tracks.items() if key[0] == os.getpid()}
    assert {name: count for name, count in fills.items() if count} == {
        f"{hostile}: queue 0": 2, f"{hostile}: queue {queue}": 3, "ö" * 42 + ": queue 0": 4}
    assert any(e.get("cat") == "kernel" and e["pid"] != os.getpid() for e in events)
    # Perfetto drops spans that overlap on a track.
    for spans in tracks.values():
        times = [round(1000 * time) for e in spans for time in (e["ts"], e["ts"] + e["dur"])]
        assert times == sorted(times)


def test_the_command_ends_at_its_time_or_its_limit(shell, daemon):
    assert json.loads(shell("trace -o - --seconds 0.01"))["traceEvents"] == []
    with recording(shell, daemon, "--limit 100") as process:
        shell.fails("trace -o second.json", FAILED, "already")
        fill(daemon.connect(), 200)
        assert "limit of 100 spans" in process.communicate(timeout=DEADLINE)[1]
        assert process.returncode == 0
    assert 90 < sum(event["ph"] == "X" for event in events_of(shell)) < 100
    assert list(shell.files()) == ["trace.json"]


def test_bad_command_lines(shell):
    shell.fails("trace", USAGE, "-o trace.json")
    for option in "--seconds 0", "--seconds nan", "--seconds 1s", "--limit 0", "--limit many":
        shell.fails(f"trace -o x.json {option}", USAGE, *option.split())
    shell.fails("trace -o x.json --limit 250001", FAILED, "250000")
    shell.fails("trace -o absent/x.json", BAD_FILE, "absent/x.json")
    assert shell.files() == {}


def test_what_came_before_a_lost_worker_is_saved(start_daemon, folder):
    daemon = start_daemon()
    shell = Shell(daemon.socket, folder)
    with recording(shell, daemon) as process:
        fill(daemon.connect(), 200)
        reads = daemon.status()["counters"]["commands"]["trace.read"]
        eventually(lambda: daemon.status()["counters"]["commands"]["trace.read"] > reads + 1)
        os.kill(daemon.worker_pid(), signal.SIGKILL)
        assert "signal 9" in process.communicate(timeout=DEADLINE)[1]
        assert process.returncode == FAILED
    assert sum(event["name"] == "buffer.fill" for event in events_of(shell)) >= 64
