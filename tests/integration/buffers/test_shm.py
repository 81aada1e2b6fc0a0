"""Bulk data through sealed memfds."""
import fcntl
import os

import numpy as np
import pytest

from programs import SlowKernel
from wire import MIB, refused


def test_the_memfd_is_zeroed_and_sealed(client):
    result = client.call("shm.create", id=1, bytes=5000)
    assert (result["id"], result["bytes"], result["fds"]) == (1, 5000, 1)
    [memfd] = client.descriptors
    assert os.pread(memfd, 5000, 0) == bytes(5000)
    seals = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL
    assert fcntl.fcntl(memfd, fcntl.F_GET_SEALS) & seals == seals
    for size in 0, MIB:
        with pytest.raises(PermissionError):
            os.ftruncate(memfd, size)


def test_descriptors_arrive_in_order_and_in_time(client):
    target = client.create("u8", MIB)
    msgids = [(client.request("buffer.read", id=target), client.request("shm.create", bytes=size))
              for size in range(65536, 9 * 65536, 65536)]
    for index, (read, create) in enumerate(msgids):
        client.result(read)
        size = client.result(create)["bytes"]
        assert os.fstat(client.descriptors[index]).st_size == size
    assert len(client.descriptors) == len(msgids)


def test_a_transfer_past_the_inline_limit(client, limits):
    values = np.arange(limits["inline_bytes"] // 4 + 1, dtype="u4")
    shm, memory = client.share(values.nbytes)
    target = client.create("u32", values.size)
    memory.view("u4")[:] = values
    client.call("buffer.write", id=target, shm=shm, count=values.size)
    memory[:] = 0
    assert client.call("buffer.read", id=target, shm=shm) == dict(dtype="u32", shape=[values.size])
    assert np.array_equal(memory.view("u4"), values)


def test_shm_offset_is_in_bytes_and_need_not_be_aligned(client):
    shm, memory = client.share(32)
    memory[:] = range(32)
    target = client.create("u16", 4)
    client.notify("buffer.write", id=target, offset=1, shm=shm, shm_offset=3, count=2)
    result = client.call("buffer.read", id=target, offset=1, count=3, shm=shm, shm_offset=21)
    assert result == dict(dtype="u16", shape=[3])
    assert client.values(target) == [0, 0x0403, 0x0605, 0]
    assert memory.tolist() == [*range(21), 3, 4, 5, 6, 0, 0, *range(27, 32)]


def test_a_later_answer_proves_a_notified_read(client):
    slow, target = SlowKernel(client, 0.05), client.create("u32", 4)
    shm, memory = client.share(16)
    slow.start(target, count=4)
    client.notify("buffer.read", id=target, shm=shm)
    client.call("buffer.info", id=target)
    assert memory.view("u4").tolist() == [7] * 4


def test_a_later_refusal_hands_the_range_back_too(client):
    slow, target = SlowKernel(client, 0.05), client.create("u32", 4)
    shm, memory = client.share(16)
    slow.start(target)
    client.notify("buffer.write", id=target, shm=shm, count=4)
    with refused("unknown_method"):
        client.call("nonsense")
    memory[:] = 255
    assert client.values(target) == [0] * 4


@pytest.mark.parametrize("shm_offset, count", [(0, 26), (97, 1), (101, 0), ((1 << 64) - 4, 2)])
def test_a_range_past_the_end(client, shm_offset, count):
    shm, memory = client.share(100)
    target = client.create("u32", 64, fill=1)
    for method in "buffer.write", "buffer.read":
        with refused("out_of_range"):
            client.call(method, id=target, shm=shm, shm_offset=shm_offset, count=count)
    assert not memory.any() and client.values(target) == [1] * 64


@pytest.mark.parametrize("method, arguments", [
    ("buffer.write", dict(shm=2)),
    ("buffer.write", dict(shm=2, count=1, data=[1])),
    ("buffer.write", dict(data=[1], shm_offset=1)),
    ("buffer.read", dict(shm_offset=1)),
    ("buffer.read", dict(shm=2, as_="list"))])
def test_arguments_at_odds(client, method, arguments):
    client.create("u8", 4, id=1)
    client.call("shm.create", id=2, bytes=4)
    with refused("invalid_argument"):
        client.call(method, id=1, **arguments)


def test_empty_transfers(client):
    shm, _ = client.share(4)
    empty = client.create("f32", 0)
    client.call("buffer.write", id=empty, shm=shm, shm_offset=4, count=0)
    assert client.call("buffer.read", id=empty, shm=shm) == dict(dtype="f32", shape=[0])


@pytest.mark.parametrize("size", [1 << 60, (1 << 64) - 1])
def test_an_absurd_size(client, size):
    with refused("too_large quota_exceeded"):
        client.call("shm.create", bytes=size)


def test_free_while_in_use(client):
    slow, target = SlowKernel(client, 0.1), client.create("u32", 1024)
    (source, outgoing), (sink, incoming) = client.share(4092), client.share(4096)
    outgoing.view("u4")[:] = 5
    slow.start(target)
    client.notify("buffer.write", id=target, offset=1, shm=source, count=1023)
    client.notify("buffer.read", id=target, shm=sink)
    for used in source, sink, target:
        client.notify("free", id=used)
    client.call("sync")
    assert incoming.view("u4").tolist() == [7] + [5] * 1023


def test_memory_that_a_client_has_mapped_is_never_handed_out_again(daemon, client):
    shm, old = client.share(4096)
    client.call("free", id=shm)
    old[:] = 1
    _, new = daemon.connect().share(4096)
    assert not new.any()
    new[:] = 2
    assert (old == 1).all()


def test_the_number_of_shared_memories_is_bounded(client, limits):
    for _ in range(limits["shm_objects"]):
        last = client.call("shm.create", bytes=1)["id"]
        os.close(client.descriptors.pop())
    with refused("quota_exceeded"):
        client.call("shm.create", bytes=1)
    client.notify("free", id=last)
    client.call("shm.create", bytes=1)
