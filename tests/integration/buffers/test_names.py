"""Buffers that clients share by name."""
import os
import signal
import time

import numpy as np
import pytest

from harness import eventually
from memory import KERNELS, concurrently, info, map_buffer, mapped, open_name, view
from programs import SlowKernel, buffer
from wire import MIB, notification, refused


def publish(client, name, count=4, **options):
    made = client.create("u32", count, fill=1)
    client.call("buffer.publish", id=made, name=name, **options)
    return made


def names(client):
    return [entry["name"] for entry in client.call("buffer.list")]


def test_clients_of_one_worker_share_one_copy(capped):
    first, second = capped.connect(), capped.connect()
    made = first.create("u32", [2, 2], data=[1, 2, 3, 4])
    first.call("buffer.publish", id=made, name="größe")
    first.call("buffer.publish", id=view(first, made, offset=2), name="tail")
    allocations = first.pool()["allocations"]
    layout = dict(dtype="u32", shape=[2, 2], count=4, bytes=16, readonly=False, version=0)
    assert second.call("buffer.open", id=1, name="größe") == dict(layout, id=1)
    assert second.call("buffer.list")[0] == dict(layout, name="größe", persist=False,
                                                 pid=os.getpid())
    second.call("buffer.write", id=open_name(second, "tail"), data=[7])
    assert first.values(made) == [[1, 2], [7, 4]]
    assert (first.pool()["live_bytes"], first.pool()["allocations"]) == (16, allocations)

    with refused("already_exists", "tail"):
        second.call("buffer.publish", id=1, name="tail")
    for name in "", "x" * 256, b"\xff":
        with refused("invalid_argument"):
            second.call("buffer.publish", id=1, name=name)
    with refused("not_found", "isolated"):
        open_name(capped.connect(isolated=True), "tail")


def test_a_name_lasts_while_anyone_holds_its_buffer(capped):
    first, second = capped.connect(), capped.connect()
    publish(first, "a")
    opened = open_name(second, "a")
    part = view(second, opened, count=1)
    first.close()
    eventually(capped.holdings, (1, 16))
    second.call("free", id=opened)
    assert names(second) == ["a"] and second.values(part) == [1]
    second.call("free", id=part)
    with refused("not_found", "persist"):
        open_name(second, "a")


def test_a_persistent_name_lasts_until_it_is_unlinked(capped):
    with capped.connect() as first:
        publish(first, "a", persist=True)
    eventually(capped.holdings, (0, 16))
    second = capped.connect()
    opened = open_name(second, "a")
    second.call("buffer.unlink", name="a")
    with refused("not_found"):
        second.call("buffer.unlink", name="a")
    second.call("buffer.fill", id=publish(second, "a"), value=2)
    assert second.values(opened) == [1] * 4


def test_a_name_does_not_outlive_its_worker(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    publish(client, "a", persist=True)
    os.kill(daemon.worker_pid(), signal.SIGKILL)
    client.receive_until_closed()
    assert names(daemon.connect()) == []


def test_the_number_of_names_is_limited(start_daemon):
    client = start_daemon("--objects", "16").connect()
    made = client.create("u8", 1)
    for number in range(16):
        client.call("buffer.publish", id=made, name=str(number))
    with refused("quota_exceeded", "16 names", "unlink") as refusal:
        client.call("buffer.publish", id=made, name="more")
    assert refusal.details == dict(requested=1, used=16, limit=16)


@pytest.mark.parametrize("way", ["publish", "freeze", "immutable"])
def test_read_only_binds_everyone(capped, way):
    owner, guest = capped.connect(), capped.connect()
    made = owner.create("u32", 4, fill=1, immutable=way == "immutable")
    earlier_view = view(owner, made, offset=1)
    if way == "freeze":
        owner.call("buffer.freeze", id=earlier_view)
    owner.call("buffer.publish", id=made, name="a", readonly=way == "publish")
    for client, id in (owner, made), (owner, earlier_view), (guest, open_name(guest, "a")):
        program, spare = client.build(KERNELS), client.create("u32", 4)
        for method, arguments in [
                ("buffer.write", dict(id=id, data=[2])), ("buffer.write", dict(id=id, data=[])),
                ("buffer.fill", dict(id=id, value=2)), ("buffer.map", dict(id=id)),
                ("buffer.map", dict(id=id, access="write")),
                ("buffer.copy", dict(src=spare, dst=id, count=1)),
                ("dispatch", dict(program=program, kernel="bump", args=[buffer(id), 1],
                                  global_=1))]:
            with refused("permission_denied", "read-only"):
                client.call(method, **arguments)
        with refused("permission_denied", "declare the parameter const"):
            client.run(program, "bump", [buffer(id), 1])
        for kernel in "peek", "blend":
            client.run(program, kernel, [buffer(spare), buffer(id)])
        assert client.values(spare, count=1) == [4]
        with mapped(client, id, "read") as elements:
            assert (elements == 1).all()
        assert info(client, id, "readonly", "version") == (True, 0)


def test_a_buffer_that_is_mapped_for_writing_cannot_become_read_only(client):
    made = client.create("u32", 1)
    map_buffer(client, made)
    for method, arguments in ("freeze", {}), ("publish", dict(name="a", readonly=True)):
        with refused("busy", "unmap"):
            client.call(f"buffer.{method}", id=made, **arguments)
    assert names(client) == [] and not info(client, made, "readonly")


def test_readers_never_see_half_a_frame(capped):
    """Each write adds 1 throughout, so a frame holds its own version."""
    count, frames = MIB // 4, 40
    writers, readers = ([capped.connect() for _ in range(2)] for _ in range(2))
    writers[0].call("buffer.publish", id=writers[0].create("u32", count), name="frame")
    opened = {client: open_name(client, "frame") for client in writers + readers}

    def write(client):
        program = client.build(KERNELS)
        for frame in range(frames // 2):
            client.notify("dispatch", program=program, kernel="bump", global_=count,
                          args=[buffer(opened[client]), 1])
            if frame % 3 == 0:
                client.call("sync")

    def read(client):
        version = 0
        while version < frames:
            client.call("buffer.wait", id=opened[client], version=version)
            frame = client.call("buffer.read", id=opened[client])
            assert frame["version"] > version
            version = frame["version"]
            assert (np.frombuffer(frame["data"], np.uint32) == version).all()

    concurrently(lambda client: (write if client in writers else read)(client), writers + readers)


@pytest.mark.parametrize("method", ["op", "texture.sample"])
def test_nobody_comes_between_reading_an_input_and_writing_over_it(start_daemon, shared_daemon,
                                                                   method):
    """Behind a slow kernel, the queue fills up at each point of the command in turn."""
    daemon = start_daemon("--queued-commands", 4, cache_dir=shared_daemon.cache_dir)
    first, second = daemon.connect(), daemon.connect()
    slow, spare = SlowKernel(first, 0.05), first.create("u32", 1, fill=1)
    made = first.create("f32", 4)
    first.call("buffer.publish", id=made, name="a")
    opened, head = open_name(second, "a"), view(first, made, count=2)
    table = first.call("texture.create", dtype="f32", shape=[3], channels=2,
                       data=[0, 0, 2, 2, 5, 5])["id"]
    out = view(first, made, shape=[2, 2])
    arguments = dict(name="add", in_=[out, head]) if method == "op" else dict(
        texture=table, coordinates=head)
    for ahead in range(4):
        first.call("buffer.fill", id=made, value=1)
        version = info(first, made, "version")
        slow.start(spare)
        first.send(notification("buffer.fill", id=spare, value=1) * ahead
                   + notification(method, out=out, **arguments))
        second.call("status")
        second.call("buffer.fill", id=opened, value=2.5)
        assert set(first.values(made)) in ({2.5}, {5})
        assert info(first, made, "version") == version + 2


def test_a_read_still_tells_the_version_once_the_name_is_unlinked(client):
    made = publish(client, "a")
    client.call("buffer.unlink", name="a")
    client.call("buffer.fill", id=made, value=2)
    assert client.call("buffer.read", id=made)["version"] == 1


def test_a_write_comes_after_another_clients_slow_command(capped):
    first, second = capped.connect(), capped.connect()
    slow, made = SlowKernel(first, 0.05), publish(first, "a")
    opened = open_name(second, "a")
    slow.start(made, 4)
    eventually(lambda: info(second, opened, "version"), 1)
    second.call("buffer.write", id=opened, data=[8])
    assert first.values(made) == [8, 7, 7, 7]


def test_a_wait_ends_when_the_next_write_has_finished(capped):
    producer, consumer = capped.connect(), capped.connect()
    slow, made = SlowKernel(producer, 0.05), publish(producer, "a")
    opened = open_name(consumer, "a")
    waiting = consumer.request("buffer.wait", id=opened, version=0)
    producer.read(made)
    elements = map_buffer(producer, made)
    producer.call("status")
    assert not consumer.has_answer()
    elements[:] = 2
    producer.call("buffer.unmap", id=made)
    assert consumer.result(waiting) == dict(version=1)

    waiting = consumer.request("buffer.wait", id=opened, version=1)
    started = time.monotonic()
    timed = producer.request("dispatch", **slow.arguments(made, 4), timing=True)
    assert consumer.result(waiting) == dict(version=2)
    waited = time.monotonic() - started
    assert waited >= 0.9e-9 * producer.result(timed)["device_ns"]
    assert consumer.call("buffer.wait", id=opened, version=0, timeout=0) == dict(version=2)
    assert consumer.call("buffer.read", id=opened, as_="list") == dict(
        dtype="u32", shape=[4], version=2, data=[7] * 4)


def test_a_wait_times_out(client):
    made = publish(client, "a")
    client.call("buffer.fill", id=made, value=2)
    for timeout in 0, 0.03:
        started = time.monotonic()
        with refused("timed_out", "version 1"):
            client.call("buffer.wait", id=made, timeout=timeout)
        assert time.monotonic() - started >= timeout
    for timeout in -1, float("nan"), "soon":
        with refused("invalid_argument", "timeout"):
            client.call("buffer.wait", id=made, timeout=timeout)


@pytest.mark.parametrize("timeout", [None, 0.05])
def test_a_client_can_leave_while_it_waits(daemon, client, timeout):
    made, waiter = publish(client, "a"), daemon.connect()
    waiter.send(notification("buffer.open", id=1, name="a")
                + notification("buffer.publish", id=1, name="waiting")
                + notification("buffer.wait", id=1, timeout=timeout))
    eventually(lambda: names(client), ["a", "waiting"])
    waiter.close()
    eventually(daemon.holdings, (1, 16))
    with refused("timed_out"):
        client.call("buffer.wait", id=made, timeout=0.06)
    client.call("buffer.fill", id=made, value=2)
    client.call("free", id=made)
    assert names(client) == []
