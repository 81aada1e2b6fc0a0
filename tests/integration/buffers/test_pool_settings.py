"""The pool's flags, pool.trim and the figures of status."""
import resource
import time

import pytest

from harness import eventually, process_stat
from memory import CAP, info, is_resident
from wire import KIB, MIB, refused


def cycle(client, size):
    """Creates and frees a buffer, and gives the size of its block."""
    buffer = client.create("u8", size)
    block = info(client, buffer, "block_bytes")
    client.call("free", id=buffer)
    return block


def test_the_limits_on_blocks_and_on_the_cache(start_memory_daemon):
    client = start_memory_daemon("--pool-min-block", "4K", "--pool-max-block", "1M",
                                 "--pool-cached", "3M").connect()
    assert cycle(client, 1) == 4 * KIB
    assert cycle(client, MIB + 1) == MIB + 1
    assert (client.pool()["cached_bytes"], client.pool()["device_bytes"]) == (4 * KIB, 4 * KIB)
    for buffer in [client.create("u8", MIB - 1) for _ in range(5)]:
        client.notify("free", id=buffer)
    assert client.pool()["cached_bytes"] == 3 * MIB
    assert client.call("pool.trim") == dict(released_bytes=3 * MIB)
    assert client.call("pool.trim") == dict(released_bytes=0)
    assert client.pool()["device_bytes"] == 0


def test_a_largest_block_of_zero_pools_nothing(start_daemon):
    client = start_daemon("--pool-max-block", "0").connect()
    assert [cycle(client, size) for size in (1, 1024, 1024)] == [1, 1024, 1024]
    assert (client.pool()["hits"], client.pool()["cached_bytes"]) == (0, 0)


def test_idle_blocks_go_but_preallocated_ones_stay(start_memory_daemon):
    daemon = start_memory_daemon("--pool-preallocate", "2x1M,3x64K", "--pool-idle", "0.1")
    client, preallocated = daemon.connect(), 2 * MIB + 192 * KIB
    assert client.pool()["cached_bytes"] == preallocated
    cycle(client, MIB)
    assert (client.pool()["hits"], client.pool()["misses"]) == (1, 0)
    cycle(client, 4 * MIB)
    eventually(lambda: client.pool()["device_bytes"], preallocated)
    assert daemon.connect(isolated=True).pool()["cached_bytes"] == preallocated


def test_a_block_is_idle_from_when_its_owner_leaves(start_daemon):
    daemon = start_daemon("--pool-idle", "0.5")
    client, leaver = daemon.connect(), daemon.connect()
    leaver.create("u8", MIB)
    cycle(client, KIB)
    time.sleep(0.3)
    left = time.monotonic()
    leaver.close()
    eventually(lambda: client.pool()["device_bytes"], 0)
    assert time.monotonic() - left >= 0.5


def test_the_cache_defaults_to_half_the_device(capped):
    client = capped.connect()
    for buffer in [client.create("u8", MIB) for _ in range(7)]:
        client.notify("free", id=buffer)
    assert client.pool()["cached_bytes"] == CAP // 2


def test_a_small_buffer_leaves_a_large_block_alone(capped):
    client = capped.connect()
    cycle(client, MIB)
    assert info(client, client.create("u8", 3), "block_bytes") == 256
    assert client.pool()["cached_bytes"] == MIB


def test_figures_for_each_client_and_for_the_device(start_daemon):
    daemon = start_daemon()
    first, second = daemon.connect(name="first"), daemon.connect(name="second", isolated=True)
    for _ in range(3):
        cycle(first, 1000)
    first.create("u8", 999)
    second.create("u8", 5000)
    status = first.call("status")
    keys = "live_bytes peak_bytes cached_bytes allocations hits misses hit_ratio".split()
    assert {entry["name"]: [entry[key] for key in keys] for entry in status["clients"]} == dict(
        first=[999, 1000, 0, 4, 3, 1, 0.75], second=[5000, 5000, 0, 1, 0, 1, 0])
    assert [status["pool"][key] for key in keys] == [5999, 6000, 0, 5, 3, 2, 0.6]
    assert status["pool"]["device_bytes"] == 1024 + 5120
    assert status["pools"] == [status["pool"]]


def test_cached_blocks_give_way_to_another_worker_before_any_buffer(capped):
    first, second = capped.connect(), capped.connect(isolated=True)
    kept = first.create("u8", MIB, fill=1)
    for buffer in [first.create("u8", MIB) for _ in range(4)]:
        first.notify("free", id=buffer)
    spills = first.pool()["spills"]
    second.create("u8", 7 * MIB, fill=2)
    assert is_resident(first, kept)
    pool = first.pool()
    assert (pool["cached_bytes"], pool["device_bytes"], pool["spills"]) == (0, CAP, spills)


@pytest.mark.cpu_only
def test_a_reused_block_is_zero_where_a_kernel_overran_its_buffer(capped):
    client = capped.connect()
    program = client.build("kernel void put(global uint *x) { x[1020] = 7; }")
    overrun = client.create("u32", 1000)
    client.run(program, "put", [dict(buffer=overrun)])
    client.call("free", id=overrun)
    assert not client.read(client.create("u32", 1024)).any()


@pytest.mark.cpu_only
def test_when_the_driver_runs_out_before_the_budget(start_daemon):
    """A CPU device's memory is the worker's address space, which can be limited."""
    daemon = start_daemon("--device-memory", "4G")
    client, worker = daemon.connect(), daemon.worker_pid()
    if client.call("status")["device"]["unified_memory"] is False:
        pytest.skip("the driver allocates lazily")
    cycle(client, 1)
    client.call("pool.trim")
    oldest = client.create("u8", 256 * MIB)
    cycle(client, 256 * MIB)
    room = int(process_stat(worker)[20]) + 160 * MIB
    resource.prlimit(worker, resource.RLIMIT_AS, (room, resource.RLIM_INFINITY))

    client.create("u8", 224 * MIB)
    assert client.pool()["cached_bytes"] == 0 and is_resident(client, oldest)
    client.create("u8", 240 * MIB)
    assert not is_resident(client, oldest)
    with refused("out_of_memory", "other programs"):
        client.create("u8", 1024 * MIB)
    assert client.values(oldest, count=2) == [0, 0]
    resource.prlimit(worker, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)


def test_another_workers_blocks_give_way_when_the_driver_runs_out(start_daemon):
    """Its unused lease is larger than the shortfall, but giving that back frees nothing."""
    daemon = start_daemon("--device-memory", "4G")
    client, worker = daemon.connect(), daemon.worker_pid()
    if client.call("status")["device"]["unified_memory"] is False:
        pytest.skip("the driver allocates lazily")
    cycle(client, 1)
    cycle(daemon.connect(isolated=True), 64 * MIB)
    room = int(process_stat(worker)[20]) + 32 * MIB
    resource.prlimit(worker, resource.RLIMIT_AS, (room, resource.RLIM_INFINITY))
    with refused("out_of_memory", "other programs"):
        client.create("u8", 128 * MIB)
    resource.prlimit(worker, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    assert client.pool()["cached_bytes"] == 0
