"""Views and scratch memory."""
import numpy as np
import pytest

from memory import KERNELS, info, mapped, pattern, view
from programs import buffer
from wire import refused

# In elements: 4096 bytes is aligned on every device.
ALIGNED = 1024


def test_a_view_reshapes_slices_and_reinterprets(client):
    data = np.arange(12, dtype=np.uint32).reshape(3, 4)
    parent, flat = client.upload(data), data.ravel()
    before = client.pool()
    for arguments, expected in [
            ({}, data), (dict(shape=[2, 6]), data.reshape(2, 6)), (dict(offset=5), flat[5:]),
            (dict(offset=2, count=3), flat[2:5]), (dict(offset=4, shape=[2, 2]), [[4, 5], [6, 7]]),
            (dict(offset=12), []), (dict(dtype="i32"), data), (dict(dtype="u8"), flat.view("u1")),
            (dict(offset=2, count=4, dtype="u64"), flat[2:6].view("u8"))]:
        assert client.values(view(client, parent, **arguments)) == np.array(expected).tolist()
    assert client.values(view(client, view(client, parent, offset=3), offset=2, count=1)) == [5]
    assert client.pool() == before


@pytest.mark.parametrize("code, arguments", [
    ("out_of_range", dict(offset=13)), ("out_of_range", dict(offset=1, count=12)),
    ("out_of_range", dict(offset=10, shape=3)), ("out_of_range", dict(offset=2**64 - 1, count=2)),
    ("invalid_argument", dict(shape=11)), ("invalid_argument", dict(count=3, dtype="u64")),
    ("invalid_argument", dict(offset=1, count=2, dtype="u64"))])
def test_a_view_that_does_not_fit_is_refused(client, code, arguments):
    with refused(code):
        view(client, client.create("u32", 12), **arguments)


def test_a_view_keeps_its_parent_alive_and_stays_inside_its_bounds(capped):
    client = capped.connect()
    parent = client.create("u32", 6, fill=1)
    left, middle = view(client, parent, count=3), view(client, parent, offset=2, count=2)
    client.call("free", id=parent)
    client.create("u32", 6, fill=9)
    client.call("buffer.fill", id=middle, value=5)
    with refused("out_of_range"):
        client.call("buffer.write", id=middle, data=[1, 2, 3])
    with mapped(client, middle, "write") as elements:
        elements[1] = 6
    client.call("buffer.copy", src=middle, dst=left, dst_offset=1)
    assert client.values(left) == [1, 5, 6]
    assert info(client, left, "view", "version") == (True, 3)


@pytest.mark.parametrize("to", [0, 1, ALIGNED])
@pytest.mark.parametrize("source", [2 * ALIGNED, 2 * ALIGNED + 3])
def test_a_kernel_sees_a_view_from_its_first_element(capped, to, source):
    client = capped.connect()
    model = pattern(4 * 3 * ALIGNED, 7)
    program, parent = client.build(KERNELS), client.upload(model)
    allocations = client.pool()["allocations"]
    args = [buffer(view(client, parent, offset=start, count=100)) for start in (to, source)]
    for _ in range(2):
        client.run(program, "blend_all", [*args, 99])
        model[to:to + 99] = model[to:to + 99] * 3 + model[source:source + 99]
    assert (client.read(parent) == model).all()
    temporaries = sum(start % ALIGNED != 0 for start in (to, source))
    assert client.pool()["allocations"] == allocations + 2 * temporaries


def test_an_unaligned_view_may_not_overlap_a_written_argument(capped):
    client = capped.connect()
    program, parent = client.build(KERNELS), client.create("u32", 8, fill=1)
    part, twin = (view(client, parent, offset=1) for _ in range(2))
    for args in (part, parent), (parent, part):
        with refused("unsupported", "overlap"):
            client.run(program, "blend_all", [*map(buffer, args), 1])
    client.run(program, "blend_all", [buffer(part), buffer(twin), 1])
    assert client.values(parent, count=3) == [1, 4, 1]


def scratch(client, name, dtype, shape):
    answer = client.call("buffer.scratch", name=name, dtype=dtype, shape=shape)
    return answer["id"], answer["reused"]


def test_scratch_is_reused_until_it_must_grow(capped):
    client = capped.connect()
    first, reused = scratch(client, "s", "u32", 4)
    assert not reused and client.values(first) == [0] * 4
    client.call("buffer.fill", id=first, value=0x0101)
    client.call("free", id=first)
    allocations = client.pool()["allocations"]
    smaller, reused = scratch(client, "s", "u8", [2, 2])
    assert reused and client.values(smaller) == [[1, 1], [0, 0]]
    assert client.pool()["allocations"] == allocations

    larger, reused = scratch(client, "s", "u32", 5)
    assert not reused and client.values(larger) == [0] * 5
    assert client.values(smaller) == [[1, 1], [0, 0]]
    client.call("free", id=smaller)
    assert client.pool()["live_bytes"] == 20


def test_scratch_belongs_to_its_connection(daemon, client):
    mine, _ = scratch(client, "s", "u8", 3)
    client.call("buffer.fill", id=mine, value=1)
    other = daemon.connect()
    assert other.values(scratch(other, "s", "u8", 3)[0]) == [0, 0, 0]
    assert client.call("buffer.list") == []
    for method, arguments in ("publish", dict(name="s")), ("freeze", {}):
        with refused("invalid_argument", "scratch"):
            client.call(f"buffer.{method}", id=mine, **arguments)
    assert [entry["bytes"] for entry in client.call("buffer.list", scratch=True)] == [3]
    client.call("buffer.unlink", name="s", scratch=True)
    assert client.values(mine) == [1, 1, 1]
    assert not scratch(client, "s", "u8", 1)[1]
