"""PoCL compiles a kernel again for each local size. The daemon keeps those compiles few."""
import math
import re
from pathlib import Path

import pytest

from harness import eventually
from programs import buffer

SOURCE = """
#define NOTE x[get_global_id(1) * get_global_size(0) + get_global_id(0) - get_global_offset(0)]
kernel void plain(global uint *x) { NOTE += get_local_size(0); }
kernel void with_local(global uint *x, local uint *unused) { NOTE += get_local_size(0); }
"""
FIRST_SIZES = 5, 10, 20, 40
FEW = {1, 4, 16, 64, 256}


@pytest.fixture(autouse=True)
def only_where_needed(device):
    if "compiles-at-launch" not in device["quirks"]:
        pytest.skip("the driver compiles a kernel once")


@pytest.fixture
def group_of(start_daemon, shared_daemon):
    """Runs a kernel in a new worker. Each work-item must run once, in groups of one size."""
    client = start_daemon(cache_dir=shared_daemon.cache_dir).connect()
    program = client.build(SOURCE)

    def launch(size, kernel="plain", *more, **arguments):
        target = client.create("u32", math.prod(size) + 1)
        client.run(program, kernel, [buffer(target), *more], size, **arguments)
        *groups, beyond = client.values(target)
        client.call("free", id=target)
        assert beyond == 0 and len(set(groups)) == 1 and size[0] % groups[0] == 0
        return groups[0]

    launch.first = [launch([size]) for size in FIRST_SIZES]
    return launch


def test_after_its_first_few_global_sizes_a_kernel_gets_few_local_sizes(group_of):
    assert not FEW & set(group_of.first)
    sizes = [[size] for size in [*range(41, 140), 1000, 1024, 10_000, 65_280]]
    chosen = {group_of(size) for size in [*sizes, [48, 7], [7, 48]]}
    assert {1, 4, 16} <= chosen <= FEW
    assert group_of([77], offset=[3]) == 1
    assert group_of([77], local=[7]) == 7
    assert [group_of([size]) for size in FIRST_SIZES] == group_of.first


def test_a_size_that_is_used_often_gets_the_drivers_choice(group_of):
    chosen = [group_of([15]) for _ in range(1030)]
    assert chosen == [1] * 1024 + [15] * 6


def test_a_kernel_with_local_memory_always_gets_the_drivers_choice(group_of):
    sizes = *FIRST_SIZES, 15
    assert [group_of([size], "with_local", {"local": 4}) for size in sizes] == [*group_of.first, 15]


def test_the_files_of_old_variants_are_removed(start_daemon):
    daemon = start_daemon("--cache-size", 0, env={"POCL_CACHE_DIR": None})
    client = daemon.connect()
    program, target = client.build(SOURCE), client.create("u32", 64)
    sizes = [*range(1, 26), 1]
    for size in sizes:
        client.notify("dispatch", program=program, kernel="plain", args=[buffer(target)],
                      global_=size, local=size)
    # A larger grid than before makes PoCL look for the first variant's file again.
    client.run(program, "plain", [buffer(target)], 64, local=1)
    assert client.values(target) == [sum(size for size in sizes if size > i) + 1 for i in range(64)]
    kept = Path(f"/proc/{daemon.worker_pid()}/cwd").glob("**/plain/[1-9]*")
    assert sorted(int(path.name.split("-")[0]) for path in kept) == [1, *range(9, 26)]


def test_loaded_variants_stay_within_the_cache_size(start_daemon):
    daemon = start_daemon("--cache-size", "192K")
    client = daemon.connect()
    program, target = client.build(SOURCE), client.create("u32", 16)
    for size in range(1, 17):
        client.run(program, "plain", [buffer(target)], size, local=size)
    assert client.values(target) == [sum(range(i + 1, 17)) for i in range(16)]
    maps = Path(f"/proc/{daemon.worker_pid()}/maps").read_text()
    assert 0 < len(set(re.findall(r"/plain/([1-9][^/]*)/", maps))) <= 6
    eventually(lambda: daemon.log().count("a slower form"), 1)
