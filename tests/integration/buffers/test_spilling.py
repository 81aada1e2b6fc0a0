"""More buffers than the device holds."""
import os
import signal
import threading

import pytest

from harness import eventually
from memory import (CAP, KERNELS, concurrently, expect_emptied, info, is_resident, map_buffer,
                    mapped, pattern, view)
from programs import SlowKernel, buffer
from wire import KIB, MIB, notification, refused


def connect(daemon, workers):
    """A client for each letter: s for the shared worker, i for an isolated one."""
    return [daemon.connect(isolated=letter == "i") for letter in workers]


@pytest.mark.parametrize("workers", ["sss", "sii"])
def test_a_working_set_of_three_times_the_cap(capped, workers):
    clients = connect(capped, workers)
    spills = clients[0].pool()["spills"]

    def work(client):
        program, seed = client.build(KERNELS), clients.index(client)
        models = [pattern(MIB, [seed, index]) for index in range(CAP // MIB)]
        ids = [client.upload(model) for model in models]
        for step in range(24):
            to, source = step % len(ids), (step + 3) % len(ids)
            client.notify("dispatch", program=program, kernel="blend", global_=MIB // 4,
                          args=[buffer(ids[to]), buffer(ids[source])])
            models[to] = models[to] * 3 + models[source]
        assert all((client.read(id) == model).all() for id, model in zip(ids, models))

    concurrently(work, clients)
    pool = clients[0].pool()
    assert pool["live_bytes"] == 3 * CAP and pool["device_bytes"] <= CAP
    assert pool["spills"] - spills >= 2 * CAP // MIB


@pytest.mark.parametrize("workers", ["ssss", "siii"])
def test_rivals_that_each_need_most_of_the_device_all_finish(capped, workers):
    def work(client):
        first, second = client.create("u8", 4 * MIB, fill=1), client.create("u8", 3 * MIB)
        for mark in range(10):
            client.notify("buffer.copy", src=first, dst=second, dst_offset=mark, count=1)
            client.notify("buffer.fill", id=first, value=mark + 2, count=1)
            client.call("sync")
        assert client.values(second, count=11) == [*range(1, 11), 0]

    concurrently(work, connect(capped, workers))


def test_rivals_with_small_buffers_in_their_own_way_all_finish(capped):
    def work(client):
        small = client.create("u8", 256 * KIB)
        for mark in range(40):
            client.notify("buffer.fill", id=small, value=mark)
            client.notify("buffer.create", id=1, dtype="u8", shape=CAP - 512 * KIB * (mark % 2))
            client.notify("free", id=1)
        assert (client.read(small) == 39).all()

    concurrently(work, connect(capped, "sii"))


@pytest.mark.parametrize("workers", ["ss", "si", "siii"])
def test_the_least_recently_used_go_first(capped, workers):
    clients = connect(capped, workers) * 4
    held = [(clients[i], clients[i].create("u8", MIB, fill=i)) for i in range(8)]
    order = [5, 2, 7, 1, 0, 6, 3, 4]
    for index in order:
        held[index][0].read(held[index][1], count=1)
    for spilled in range(1, 6):
        clients[0].create("u8", MIB)
        assert {index for index in order if not is_resident(*held[index])} == set(order[:spilled])
    assert info(*held[5], "location", "downloaded_bytes") == ("host", MIB)
    assert all((client.read(id) == index).all() for index, (client, id) in enumerate(held))


def test_no_worker_spills_while_another_has_cached_blocks(capped):
    asker, holder, freer = connect(capped, "sii")
    held = holder.create("u8", 4 * MIB, fill=1)
    freer.call("free", id=freer.create("u8", 4 * MIB))
    asker.create("u8", 4 * MIB)
    assert is_resident(holder, held)


def test_several_workers_each_give_a_part(capped):
    asker, *others = connect(capped, "siii")
    held = [(client, client.create("u8", MIB, fill=1)) for client in others for _ in range(2)]
    asker.create("u8", 5 * MIB)
    assert [is_resident(*each) for each in held] == [False] * 3 + [True] * 3


def test_a_worker_that_does_not_answer_is_passed_over(capped):
    stuck, asker, holder = connect(capped, "sii")
    stuck.create("u8", MIB, fill=1)
    held, worker = holder.create("u8", 6 * MIB, fill=1), capped.worker_pid()
    os.kill(worker, signal.SIGSTOP)
    try:
        asker.create("u8", 4 * MIB)
    finally:
        os.kill(worker, signal.SIGCONT)
    assert not is_resident(holder, held)


def residents_after_crowding(capped, seconds):
    """Asks for room while the least recently used buffer is under a kernel. Returns which buffers
    stay, or None if the kernel was over before the room was asked for."""
    worker, other = connect(capped, "ss")
    slow, busy = SlowKernel(worker, seconds), worker.create("u32", MIB)
    idle = other.create("u8", 3 * MIB)
    worker.send(notification("dispatch", **slow.arguments(busy))
                + notification("buffer.publish", id=busy, name="busy"))
    finished = worker.request("sync")
    eventually(lambda: len(other.call("buffer.list")), 1)
    other.read(idle, count=1)
    # This is noted first because spilling the wrong buffer would itself wait for the kernel.
    was_busy = not worker.has_answer()
    other.create("u8", 3 * MIB)
    worker.result(finished)
    residents = dict(busy=is_resident(worker, busy), idle=is_resident(other, idle))
    expect_emptied(capped)
    return residents if was_busy else None


def test_an_idle_buffer_goes_before_a_busy_one(capped, device):
    # On a crowded machine a short kernel can end too early, so longer ones follow.
    outcomes = []
    for seconds in 0.25, 1, 3:
        outcomes.append(residents_after_crowding(capped, seconds))
        if outcomes[-1] == dict(busy=True, idle=False):
            return
    runs_side_by_side = "Portable Computing" in device["platform"] and device["compute_units"] > 1
    assert not any(outcomes) and not runs_side_by_side, outcomes
    pytest.skip("this device reads no buffer while a kernel runs")


@pytest.mark.parametrize("workers", ["ss", "si"])
def test_a_buffer_under_a_running_kernel_spills_with_its_result(capped, workers):
    worker, other = connect(capped, workers)
    slow, busy = SlowKernel(worker, 0.05), worker.create("u32", MIB)
    slow.start(busy, MIB)
    other.call("status")
    whole = other.create("u8", CAP, fill=1)
    assert (worker.read(busy) == 7).all()
    assert other.read(whole).all()


@pytest.mark.parametrize("workers", ["ss", "si"])
def test_a_client_that_never_stops_writing_cannot_keep_the_device(capped, workers):
    hog, other = connect(capped, workers)
    hog.create("u8", 6 * MIB, id=1, fill=1)
    has_begun, must_stop = threading.Event(), threading.Event()

    def work(client):
        while client is hog and not must_stop.is_set():
            hog.send(notification("buffer.fill", id=1, value=2, count=1) * 200)
            has_begun.set()
        try:
            has_begun.wait()
            for _ in range(3 if client is other else 0):
                other.call("free", id=other.create("u8", 6 * MIB))
        finally:
            must_stop.set()

    concurrently(work, [hog, other])
    assert hog.values(1, count=2) == [2, 1]


def test_zeros_and_current_host_copies_spill_without_a_copy(capped):
    client = capped.connect()
    zeros, written, clean = client.create("u8", MIB), client.create("u8", MIB, fill=1), \
        client.create("u32", MIB // 4, mappable=True)
    with mapped(client, clean, "write") as elements:
        elements[:] = 3
    client.read(clean)
    client.read(zeros)
    for _ in range(2):
        client.call("free", id=client.create("u8", CAP))
        assert [info(client, id, "location", "downloaded_bytes") for id in (zeros, written, clean)
                ] == [("none", 0), ("host", MIB), ("host", 0)]
        assert [set(client.read(id)[::999]) for id in (zeros, written, clean)] == [{0}, {1}, {3}]


def test_a_spill_leaves_a_mapping_alone(capped):
    client = capped.connect()
    target = client.upload(pattern(MIB, 4))
    elements = map_buffer(client, target)
    elements[0] = 1
    client.create("u8", CAP, fill=2)
    elements[1] = 2
    client.call("buffer.unmap", id=target)
    assert client.values(target, count=3) == [1, 2, pattern(MIB, 4)[2]]


@pytest.mark.parametrize("size", [KIB, MIB])
def test_a_spilled_buffer_is_mapped_where_it_lies(capped, size):
    client = capped.connect()
    target = client.upload(pattern(size, 5))
    client.create("u8", CAP)
    with mapped(client, target, "read") as elements:
        assert (elements == pattern(size, 5)).all()
    assert info(client, target, "uploaded_bytes", "downloaded_bytes") == (0, size)


def test_only_a_command_whose_own_buffers_do_not_fit_is_refused(capped):
    client = capped.connect()
    sizes = [4 * MIB + 4, 4 * MIB - 4, 4 * MIB]
    large, small, middling = (client.upload(pattern(size, 6)) for size in sizes)
    with refused("out_of_memory", CAP + 4, CAP):
        client.call("buffer.copy", src=middling, dst=large)
    client.read(large, count=1)
    assert info(client, large, "block_bytes") > sizes[0]

    client.call("buffer.copy", src=small, dst=large, dst_offset=2)
    assert [info(client, id, "block_bytes") for id in (large, small)] == sizes[:2]
    assert (client.read(large, offset=2) == pattern(sizes[1], 6)).all()
    assert (client.read(large, count=2) == pattern(8, 6)).all()


def test_a_view_whose_copy_does_not_fit_is_told_of_alignment(capped):
    client = capped.connect()
    whole = client.create("u8", 3 * CAP // 4, fill=1)
    program = client.build("kernel void bump(global uchar *x) { x[0]++; }")
    with refused("out_of_memory", "starts at a multiple of"):
        client.run(program, "bump", [{"buffer": view(client, whole, offset=1)}])
    client.run(program, "bump", [{"buffer": view(client, whole, offset=4096)}])
    # A built-in operation that takes strides needs no such copy.
    assert client.values(client.call("op", name="max", in_=[view(client, whole, offset=1)],
                                     params=dict(keepdims=True))["id"]) == [2]


@pytest.mark.parametrize("workers", ["s", "si"])
def test_with_the_host_full_too_nothing_is_lost(start_memory_daemon, workers):
    daemon = start_memory_daemon("--device-memory", "4M", "--host-memory", "2560K")
    clients = connect(daemon, workers) * 2
    for client in clients:
        client.share(4 * KIB)
    held = [(clients[i % 2], clients[i % 2].create("u8", MIB, fill=i)) for i in range(1, 7)]
    for client in clients[:2]:
        with refused("out_of_memory", "host"):
            client.create("u8", MIB)
    for client, id in held[-2:]:
        client.call("free", id=id)
    assert all((client.read(id) == i).all() for i, (client, id) in enumerate(held[:-2], 1))
    expect_emptied(daemon)


def test_with_the_host_full_too_every_buffer_can_still_be_read(start_memory_daemon):
    client = start_memory_daemon("--device-memory", "1M", "--host-memory", "1028K").connect()
    shm, shared = client.share(4 * KIB)
    zeros, data = client.create("u32", MIB // 4), pattern(MIB, 7)
    spilled, resident = client.upload(data), client.create("u8", MIB, fill=1)
    assert (client.read(spilled) == data).all() and not client.read(zeros).any()
    part = view(client, spilled, offset=3)
    assert client.call("buffer.read", id=part, offset=2, count=2, as_="list")["data"] == [
        *data[5:7]]
    client.call("buffer.read", id=part, count=1, shm=shm, shm_offset=4)
    assert shared[4:8].tobytes() == data[3].tobytes()
    assert is_resident(client, resident) and not is_resident(client, spilled)


def test_a_full_host_is_out_of_memory_also_when_a_block_must_shrink(start_daemon):
    """The view's temporary fits the device only if its parent's block loses its rounding."""
    client = start_daemon("--device-memory", "8M", "--host-memory", "1M").connect()
    parent = client.create("u32", MIB + 1, fill=1)
    unaligned = view(client, parent, offset=1, count=MIB - 1)
    with refused("out_of_memory", "host"):
        client.run(client.build(KERNELS), "bump", [buffer(unaligned), 1])
    assert (client.read(parent) == 1).all()
