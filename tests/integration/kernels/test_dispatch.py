"""Work sizes, local memory and timing."""
import numpy as np
import pytest

from programs import COMMON, SlowKernel, buffer
from wire import refused

SOURCE = """
/* Every work-item records where it is. PoCL 7 cannot link get_global_offset() of a variable. */
kernel void locate(global uint *out)
{
    size_t item = 0, offsets[] = {get_global_offset(0), get_global_offset(1), get_global_offset(2)};
    for (uint d = 0; d < 3; d++)
        item = item * get_global_size(d) + get_global_id(d) - offsets[d];
    global uint *mine = out + 7 * item;
    for (uint d = 0; d < 3; d++) {
        mine[d] = get_global_id(d);
        mine[3 + d] = get_local_size(d);
    }
    mine[6] = get_work_dim();
}

kernel void reverse(global int *x, local int *first, local int *second)
{
    size_t i = get_local_id(0);
    first[i] = x[get_global_id(0)];
    second[i] = 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = first[get_local_size(0) - 1 - i] + second[0];
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(global uint *x)
{
    x[get_global_id(0)] = get_local_size(0);
}

kernel void nothing(void) {}
"""


@pytest.fixture
def program(client):
    return client.build(SOURCE)


def three(sizes, padding):
    sizes = np.atleast_1d(sizes).tolist()
    return sizes + [padding] * (3 - len(sizes))


@pytest.mark.parametrize("size, local, offset", [
    (7, None, None), ([6], 2, 5), ([6, 3], [2, 1], [0, 9]), ([4, 6, 2], [2, 3, 2], [1, 2, 3])])
def test_dimensions_local_sizes_and_offsets(client, program, size, local, offset):
    extents = three(size, 1)
    out = client.create("u32", extents + [7])
    assert client.run(program, "locate", [buffer(out)], size, local=local, offset=offset) is None
    seen = client.read(out)
    ids = np.moveaxis(np.indices(extents), 0, -1) + three(offset or 0, 0)
    assert np.array_equal(seen[..., :3], ids)
    assert (seen[..., 6] == np.size(size)).all()
    assert local is None or (seen[..., 3:6] == three(local, 1)).all()


def test_no_work_item_runs_past_a_prime_global_size(client):
    target = client.create("f32", 1100, fill=1)
    client.run(client.build(COMMON), "scale", [buffer(target), 2], 1009)
    assert client.values(target) == [2] * 1009 + [1] * 91


@pytest.mark.parametrize("size, local", [(0, None), ([4, 0], None), ([0, 2, 2], [2, 2, 2])])
def test_a_global_size_of_0_runs_nothing(client, program, size, local):
    out = client.create("u32", 64)
    client.run(program, "locate", [buffer(out)], size, local=local)
    assert not client.read(out).any()
    assert client.run(program, "locate", [buffer(out)], size, timing=True) == {"device_ns": 0}
    with refused("invalid_argument"):
        client.run(program, "locate", [], size)


@pytest.mark.parametrize("size, local, words", [(1000, 48, [1000, 48]),
                                                ([8, 35], [2, 13], [35, 13])])
def test_sizes_that_do_not_divide_are_both_named(client, program, size, local, words):
    with refused("invalid_argument", *words):
        client.run(program, "nothing", [], size, local=local)


@pytest.mark.parametrize("culprit, size, more", [
    ("global", [], {}), ("global", [1] * 4, {}), ("global", -1, {}), ("global", 1.5, {}),
    ("global", None, {}), ("local", 4, dict(local=0)), ("local", [4, 4], dict(local=2)),
    ("local", 4, dict(local=[2, 1])), ("offset", [4, 4], dict(offset=[1])),
    ("offset", 4, dict(offset=-1)), ("timing", 4, dict(timing="yes"))])
def test_malformed_sizes(client, program, culprit, size, more):
    with refused("invalid_argument", culprit):
        client.run(program, "nothing", [], size, **more)


def test_sizes_past_the_device(client, program, device):
    most = device["max_work_group_size"]
    for size, more in [(2 * most, dict(local=2 * most)), ([most, 2], dict(local=[most, 2])),
                       ([1 << 32] * 3, {}), (2, dict(offset=(1 << 64) - 1))]:
        with refused("too_large invalid_argument out_of_range"):
            client.run(program, "nothing", [], size, **more)


def test_local_memory(client, program):
    target = client.upload(np.arange(8, dtype="i4"))
    client.run(program, "reverse", [buffer(target), {"local": 16}, {"local": 16}], 8, local=4)
    assert client.values(target) == [103, 102, 101, 100, 107, 106, 105, 104]


def test_local_memory_is_bounded_in_sum(client, program, device):
    target, most = client.create("i32", 4), device["local_memory_bytes"]
    for first, second in (most + 4, 16), (most // 2 + 16, most // 2), (1 << 63, 1 << 63):
        with refused("too_large", "local"):
            client.run(program, "reverse", [buffer(target), {"local": first}, {"local": second}],
                       4, local=4)
    with refused("invalid_argument"):
        client.run(program, "reverse", [buffer(target), {"local": 0}, {"local": 16}], 4, local=4)


def test_a_required_work_group_size(client, program):
    for local in None, 4:
        target = client.create("u32", 8)
        client.run(program, "fixed", [buffer(target)], 8, local=local)
        assert client.values(target) == [4] * 8
    with refused("invalid_argument", 4):
        client.run(program, "fixed", [buffer(target)], 8, local=2)
    with refused("invalid_argument", 6, 4, "reqd_work_group_size"):
        client.run(program, "fixed", [buffer(target)], 6)


def test_args_is_optional(client, program):
    assert client.call("dispatch", program=program, kernel="nothing", global_=1) is None


def test_an_unknown_kernel_is_named(client, program):
    with refused("not_found", "lcoate"):
        client.run(program, "lcoate", [])


def test_timing_covers_this_kernel_alone(client):
    slow, target = SlowKernel(client, 0.2), client.create("u32", 1)
    long = client.request("dispatch", **slow.arguments(target), timing=True)
    slow.rounds = 1
    short = client.request("dispatch", **slow.arguments(target), timing=True)
    assert client.result(long)["device_ns"] > client.result(short)["device_ns"] > 0
    assert client.call("dispatch", **slow.arguments(target), timing=False) is None


def test_queued_work_outlives_its_program_and_buffer(client):
    slow = SlowKernel(client, 0.05)
    first, second = client.create("u32", 1), client.create("u32", 1)
    slow.start(first)
    client.notify("dispatch", program=slow.program, kernel="advance", args=[buffer(first), 1],
                  global_=1)
    client.notify("buffer.copy", src=first, dst=second)
    client.notify("free", id=slow.program)
    client.notify("free", id=first)
    assert client.values(second) == [22]


def test_clients_of_one_program_keep_their_own_arguments(daemon):
    clients = [daemon.connect() for _ in range(4)]
    for client in clients:
        client.build(COMMON, id=1)
        client.create("u32", 1, id=2)
    for _ in range(20):
        for number, client in enumerate(clients):
            client.notify("dispatch", program=1, kernel="advance", args=[buffer(2), number],
                          global_=1)
    for number, client in enumerate(clients):
        assert client.values(2) == [number * (3**20 - 1) // 2 % 2**32]
