"""Order, halting, closing and back-pressure on one connection."""
import os
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from programs import COMMON, SlowKernel, buffer, unique_source
from wire import KIB, MIB, notification, refused, request


def test_pipelined_commands_take_effect_in_order(client):
    program, target = client.build(COMMON), client.create("u32", 1)
    client.send(b"".join(
        notification("dispatch", program=program, kernel="advance", args=[buffer(target), i],
                     global_=1) for i in range(5000)))
    expected = 0
    for i in range(5000):
        expected = (expected * 3 + i) % 2**32
    assert client.values(target) == [expected]


def test_quick_answers_and_refusals_wait_behind_slow_ones(client):
    slow, target = SlowKernel(client, 0.05), client.create("u32", 1)
    msgids = [client.request("dispatch", **slow.arguments(target)),
              client.request("buffer.info", id=target), client.request("nonsense"),
              client.request("program.build", source=unique_source()), client.request("devices"),
              client.request("buffer.read", id=target), client.request("free", id=target)]
    assert [client.receive()[1] for _ in msgids] == msgids


def test_each_read_sees_the_writes_before_it_and_no_later_one(client):
    slow, target = SlowKernel(client, 0.05), client.create("u32", 1000)
    slow.start(target)
    reads = []
    for i in range(20):
        client.notify("buffer.write", id=target, data=np.full(1000, i, "u4").tobytes())
        reads.append(client.request("buffer.read", id=target))
    for i, msgid in enumerate(reads):
        assert client.result(msgid)["data"] == np.full(1000, i, "u4").tobytes()


def test_notifications_are_never_answered(client):
    target = client.create("u8", 4)
    for method in "sync", "status", "devices":
        client.notify(method)
    client.notify("buffer.info", id=target)
    client.notify("buffer.read", id=target)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive_until_closed() == []


def test_a_refused_request_does_not_halt(client):
    with refused("not_found"):
        client.read(1)
    client.notify("buffer.create", id=1, dtype="u8", shape=1, fill=3)
    assert client.values(1) == [3]


def test_a_failed_notification_halts_until_sync(client):
    kept, freed = client.create("u8", 1), client.create("u8", 1)
    client.notify("buffer.fill", id=kept, value=1)
    client.notify("buffer.fill", id=kept, value=256)
    client.notify("buffer.fill", id=kept, value=2)
    client.notify("nonsense")
    client.notify("free", id=freed)
    client.notify("free", id=12345)
    for method, arguments in [("buffer.read", dict(id=kept)), ("status", {}),
                              ("buffer.fill", dict(id=kept, value=3)), ("sync", {})]:
        with refused("out_of_range", 256, "sync") as refusal:
            client.call(method, **arguments)
        assert refusal.details["method"] == "buffer.fill"
    assert client.call("sync") is None
    assert client.values(kept) == [1]
    with refused("not_found"):
        client.read(freed)


def test_free_as_a_request_runs_on_a_halted_queue(client):
    freed = client.create("u8", 100)
    client.notify("nonsense")
    assert client.call("free", id=freed) is None
    with refused("unknown_method"):
        client.call("sync")
    assert client.pool()["live_bytes"] == 0


@pytest.mark.parametrize("code, method, arguments", [
    ("unknown_method", "nonsense", {}),
    ("invalid_argument", "buffer.fill", dict(id=1, valeu=1)),
    ("not_found", "dispatch", dict(program=9, kernel="k", global_=1)),
    ("not_found", "free", dict(id=9)),
    ("build_failed", "program.build", dict(source="not OpenCL")),
    ("invalid_argument", "shm.create", dict(bytes=1))])
def test_no_read_gets_past_a_failure(client, code, method, arguments):
    client.create("u8", 1, id=1)
    client.notify(method, **arguments)
    with refused(code, "sync") as refusal:
        client.read(1)
    assert refusal.details["method"] == method
    assert ("log" in refusal.details) == (code == "build_failed")
    assert not client.descriptors


def test_a_halt_spares_the_neighbours(daemon, client):
    client.notify("nonsense")
    with refused("unknown_method"):
        client.call("status")
    assert daemon.connect().call("sync") is None


def test_a_half_close_still_brings_every_answer(client):
    slow, target = SlowKernel(client, 0.05), client.create("u32", MIB // 4)
    slow.start(target, count=MIB // 4)
    client.request("program.build", source=unique_source())
    for _ in range(10):
        client.request("buffer.read", id=target)
    client.socket.shutdown(socket.SHUT_WR)
    built, *reads = client.receive_until_closed()
    assert built[3]["kernels"] == ["put"]
    assert [read[3]["data"] == b"\7\0\0\0" * (MIB // 4) for read in reads] == [True] * 10


def test_a_half_close_right_after_the_first_message(client):
    client.send(request(1, "sync"))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive_until_closed() == [[1, 1, None, None]]


def test_a_client_may_write_before_it_reads_up_to_unsent_bytes(client, limits):
    assert limits["unsent_bytes"] >= MIB
    target = client.create("u8", 64 * KIB)
    msgids = []
    for _ in range(limits["unsent_bytes"] // (65 * KIB)):
        msgids.append(client.request("buffer.read", id=target))
        client.notify("buffer.write", id=target, data=bytes(64 * KIB))
    for msgid in msgids:
        assert len(client.result(msgid)["data"]) == 64 * KIB


def test_a_client_that_does_not_read_is_held_back_and_loses_nothing(daemon, client, limits):
    target = client.create("u8", 64 * KIB)
    rounds = 8 * limits["unsent_bytes"] // (64 * KIB)
    stream = memoryview(b"".join(
        notification("buffer.write", id=target, data=bytes([i % 256]) * (64 * KIB))
        + request(i, "buffer.read", id=target) for i in range(rounds)))
    while stream and select.select([], [client.socket], [], 0.3)[1]:
        stream = stream[client.socket.send(stream):]
    assert stream, "the daemon kept reading"

    neighbour = daemon.connect()
    assert neighbour.values(neighbour.create("u8", 1, fill=2)) == [2]
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(client.send, stream)
        for i in range(rounds):
            assert set(client.result(i)["data"][::1021]) == {i % 256}
        sending.result()


def test_notifications_alone_never_deadlock(client):
    slow, target = SlowKernel(client, 0.1), client.create("u32", 64 * KIB)
    slow.start(target)
    client.send(notification("buffer.fill", id=target, value=1, count=1) * 20_000)
    client.send(notification("buffer.write", id=target, offset=1, data=b"\1" * (128 * KIB)) * 200)
    assert client.values(target, count=2) == [1, 0x01010101]


@pytest.mark.cpu_only
def test_a_cpu_drivers_threads_do_not_preempt_the_loop(client, device):
    if device["platform"] != "Portable Computing Language":
        pytest.skip("other drivers start their threads later, from the loop")
    if os.sched_getscheduler(0) != os.SCHED_OTHER:
        pytest.skip("a policy that the daemon was given stays")
    worker = client.call("status")["worker"]["pid"]
    policies = [os.sched_getscheduler(int(task)) for task in os.listdir(f"/proc/{worker}/task")]
    assert os.sched_getscheduler(worker) == os.SCHED_OTHER
    assert os.SCHED_BATCH in policies
