"""Size classes, reuse, zeroing and budgets."""
import random

import pytest

from harness import eventually
from programs import SlowKernel
from wire import KIB, MIB, notification, refused


def test_a_block_wastes_at_most_an_eighth(client):
    generator = random.Random(3)
    sizes = [(1 << power) + step for power in range(12, 23) for step in (0, 1, (1 << power) - 1)]
    for size in sizes + [int(2 ** generator.uniform(12, 22)) for _ in range(60)]:
        buffer = client.create("u8", size)
        assert size <= client.call("buffer.info", id=buffer)["block_bytes"] <= size * 1.125
        client.notify("free", id=buffer)


def test_counters_through_a_blocks_life(start_daemon):
    daemon = start_daemon()
    first, second = daemon.connect(), daemon.connect()

    def figures():
        pool = second.pool()
        return [pool[key] for key in ("live_bytes", "cached_bytes", "peak_bytes", "hits", "misses")]

    assert figures() == [0, 0, 0, 0, 0]
    buffer = first.create("u8", MIB - 1)
    block = first.call("buffer.info", id=buffer)["block_bytes"]
    assert figures() == [MIB - 1, 0, MIB - 1, 0, 1]
    first.close()
    eventually(figures, [0, block, MIB - 1, 0, 1])
    second.create("f32", MIB // 4 - 5)
    assert figures() == [MIB - 20, 0, MIB - 1, 1, 1]


@pytest.mark.parametrize("size", [1, 100, 5001, MIB + 3])
def test_a_reused_block_shows_nothing_of_its_last_owner(daemon, client, size):
    owner = daemon.connect()
    owner.call("free", id=owner.create("u8", size, fill=0xAA))
    owner.call("sync")
    hits = client.pool()["hits"]
    assert not client.read(client.create("u8", size)).any()
    assert client.pool()["hits"] == hits + 1


@pytest.mark.parametrize("release", ["free", "close"])
def test_a_block_is_not_reused_while_a_kernel_has_it(daemon, client, release):
    count = 77_000 if release == "free" else 99_000  # classes that no other test leaves cached
    owner = daemon.connect()
    slow, target = SlowKernel(owner), owner.create("u32", count)
    slow.start(target, count)
    if release == "free":
        owner.notify("free", id=target)
    client.call("status")
    if release == "close":
        owner.close()
    mine = [client.create("u32", count) for _ in range(3)]
    eventually(lambda: client.pool()["live_bytes"], 3 * 4 * count)
    if release == "free":
        owner.call("sync")
    assert not any(client.read(buffer).any() for buffer in mine)


def test_a_client_that_takes_its_own_block_back_sees_zeros(client):
    slow = SlowKernel(client, 0.05)
    slow.start(client.create("u32", 1000, id=1), 1000)
    client.notify("free", id=1)
    client.notify("buffer.create", id=1, dtype="u32", shape=1000)
    assert not client.read(1).any()


def test_the_device_budget(start_daemon):
    daemon = start_daemon("--device-memory", "16M", "--client-memory", "64M")
    first, second = daemon.connect(), daemon.connect()
    for buffer in [first.create("u8", MIB) for _ in range(12)]:
        first.call("free", id=buffer)
    assert first.pool()["cached_bytes"] > 4 * MIB

    large = second.create("u8", 12 * MIB, fill=1)
    assert second.pool()["cached_bytes"] <= 4 * MIB
    with refused("out_of_memory", 17 * MIB, 16 * MIB):
        first.create("u8", 17 * MIB)
    assert second.read(large).all()


def test_the_client_budget_counts_buffers_and_shm_at_the_size_asked_for(start_daemon):
    daemon = start_daemon("--client-memory", "1M")
    client = daemon.connect()
    assert client.call("hello")["limits"]["client_memory"] == MIB
    buffer = client.create("u8", 600_001)
    shm, _ = client.share(MIB - 600_001)
    for method, arguments in [("buffer.create", dict(dtype="u8", shape=1)),
                              ("shm.create", dict(bytes=1))]:
        with refused("quota_exceeded") as refusal:
            client.call(method, **arguments)
        assert refusal.details == dict(requested=1, used=MIB, limit=MIB)
    daemon.connect().create("u8", MIB)
    client.notify("free", id=buffer)
    client.notify("free", id=shm)
    client.create("u8", MIB)


@pytest.mark.parametrize("flag", ["--client-memory", "--device-memory"])
def test_a_pipelined_create_and_free_loop_never_fails_by_timing(start_daemon, flag):
    client = start_daemon(flag, "1M").connect()
    SlowKernel(client, 0.1).start(client.create("u32", 1))
    for i in range(200):
        client.send(notification("buffer.create", id=1, dtype="u8", shape=(600 + i) * KIB, fill=1)
                    + notification("free", id=1))
    assert client.pool()["live_bytes"] == 4
