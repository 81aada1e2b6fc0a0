"""Creating, writing, filling, reading and copying."""
import numpy as np
import pytest

from wire import DTYPES, GIB, MIB, refused


def random_array(dtype, count):
    """Random bits, so NaN payloads and denormals are among them."""
    return np.frombuffer(np.random.default_rng(1).bytes(count * DTYPES[dtype].itemsize),
                         DTYPES[dtype])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_survives_a_round_trip(client, dtype):
    data = random_array(dtype, 1001).tobytes()
    created = client.call("buffer.create", id=1, dtype=dtype, shape=[7, 11, 13], data=data)
    expected = dict(id=1, dtype=dtype, shape=[7, 11, 13], count=1001, bytes=len(data))
    assert expected.items() <= created.items()
    assert client.call("buffer.read", id=1) == dict(dtype=dtype, shape=[7, 11, 13], data=data)
    info = client.call("buffer.info", id=1)
    assert expected.items() <= info.items()
    assert info["location"] == "device"


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name != "bool"])
def test_partial_ranges_count_elements(client, dtype):
    buffer = client.create(dtype, [2, 5], fill=9)
    client.notify("buffer.write", id=buffer, offset=1,
                  data=np.array([1, 2], DTYPES[dtype]).tobytes())
    client.notify("buffer.fill", id=buffer, offset=4, count=3, value=5)
    client.notify("buffer.fill", id=buffer, offset=9, value=6)
    client.notify("buffer.copy", src=buffer, dst=buffer, src_offset=2, dst_offset=7, count=1)
    assert client.values(buffer) == [[9, 1, 2, 9, 5], [5, 5, 2, 9, 6]]
    assert client.values(buffer, offset=2, count=3) == [2, 9, 5]
    assert client.values(buffer, offset=8) == [9, 6]
    assert client.values(buffer, count=2) == [9, 1]
    assert client.read(buffer, offset=0).shape == (10,)


@pytest.mark.parametrize("shape, extents", [
    (5, [5]), ([], []), ([1], [1]), ([2, 3], [2, 3]), ([2] * 8, [2] * 8), ([2.0, 3.0], [2, 3])])
def test_a_new_buffer_has_its_shape_and_holds_zeros(client, shape, extents):
    assert client.values(client.create("i16", shape)) == np.zeros(extents).tolist()


@pytest.mark.parametrize("shape", [[1] * 9, -1, [2, -3], [1.5], "3", [[2]], [None], True, {}])
def test_malformed_shape(client, shape):
    with refused("invalid_argument", "shape"):
        client.create("u8", shape)


@pytest.mark.parametrize("dtype, shape", [
    ("u8", [1 << 32, 1 << 32]), ("u8", [(1 << 64) - 1]), ("f64", [1 << 61]), ("c128", [1 << 60]),
    ("u8", [1 << 16] * 8), ("u8", [(1 << 63) + 1, 2]), ("u8", 1 << 50)])
def test_a_huge_size_does_not_wrap(client, dtype, shape):
    with refused("too_large"):
        client.create(dtype, shape)


def test_one_byte_past_the_devices_largest_buffer(client, limits):
    with refused("too_large"):
        client.create("u8", limits["buffer_bytes"] + 1)


@pytest.mark.parametrize("shape", [[0], [3, 0, 2], [1 << 40, 1 << 40, 0]])
def test_every_method_works_on_an_empty_buffer(client, shape):
    empty = client.create("f32", shape, data=b"")
    other = client.create("f32", 0, fill=1)
    client.call("buffer.write", id=empty, data=[])
    client.call("buffer.fill", id=empty, value=1)
    client.call("buffer.copy", src=empty, dst=other)
    assert client.call("buffer.read", id=empty) == dict(dtype="f32", shape=shape, data=b"")
    assert client.call("buffer.read", id=empty, as_="list")["data"] == []
    info = client.call("buffer.info", id=empty)
    assert (info["count"], info["bytes"], info["location"]) == (0, 0, "none")
    client.call("free", id=empty)


def test_an_empty_range_at_the_end_is_legal(client):
    buffer = client.create("u8", 4, fill=1)
    client.call("buffer.write", id=buffer, offset=4, data=b"")
    client.call("buffer.fill", id=buffer, offset=4, value=2)
    client.call("buffer.fill", id=buffer, count=0, value=2)
    client.call("buffer.copy", src=buffer, dst=buffer, dst_offset=4, count=0)
    assert client.values(buffer, offset=4) == []
    assert client.values(buffer, count=0) == []
    assert client.values(buffer) == [1] * 4


@pytest.mark.parametrize("offset, count", [
    (0, 5), (4, 1), (5, 0), (3, 2), (1 << 62, 1), ((1 << 64) - 1, 2), (1, (1 << 64) - 1),
    (0, 1 << 62)])
def test_a_range_past_the_end_changes_nothing(client, offset, count):
    small, large = client.create("u32", 4, fill=1), client.create("u32", 64, fill=2)
    for method, arguments in [
            ("buffer.read", dict(id=small, offset=offset, count=count)),
            ("buffer.fill", dict(id=small, offset=offset, count=count, value=3)),
            ("buffer.write", dict(id=small, offset=offset, data=[3] * min(count, 8))),
            ("buffer.copy", dict(src=small, dst=large, src_offset=offset, count=count)),
            ("buffer.copy", dict(src=large, dst=small, dst_offset=offset, count=count))]:
        with refused("out_of_range"):
            client.call(method, **arguments)
    assert (client.values(small), client.values(large)) == ([1] * 4, [2] * 64)


@pytest.mark.parametrize("data", [[1, 2], [1, 2, 3, 4], bytes(11), bytes(8), bytes(16), b"", []])
def test_create_needs_exactly_the_shapes_count(client, data):
    with refused("invalid_argument", "data"):
        client.create("f32", 3, id=1, data=data)
    assert client.create("f32", 3, id=1) == 1


@pytest.mark.parametrize("dtype, data", [("f32", bytes(5)), ("c64", [1, 2, 3])])
def test_a_write_needs_whole_elements(client, dtype, data):
    with refused("invalid_argument", "data"):
        client.call("buffer.write", id=client.create(dtype, 4), data=data)


def test_arguments_at_odds(client):
    with refused("invalid_argument", "data", "fill"):
        client.create("u8", 1, data=[1], fill=1)
    buffer = client.create("u8", 4)
    with refused("invalid_argument", "data"):
        client.call("buffer.write", id=buffer)
    with refused("invalid_argument", "count"):
        client.call("buffer.write", id=buffer, data=[1, 2], count=3)
    with refused("invalid_argument", "as", "json"):
        client.call("buffer.read", id=buffer, as_="json")


def test_dtype_in_a_read_is_a_check(client):
    buffer = client.create("f32", 1, fill=2)
    assert client.values(buffer, dtype="float32") == [2]
    with refused("type_mismatch", "f32", "i32"):
        client.read(buffer, dtype="i32")


def test_copy_takes_the_rest_of_the_source_by_default(client):
    source, target = client.upload(np.arange(1, 5, dtype="i2")), client.create("i16", 5)
    client.call("buffer.copy", src=source, dst=target, src_offset=1, dst_offset=1)
    assert client.values(target) == [0, 2, 3, 4, 0]
    with refused("out_of_range"):
        client.call("buffer.copy", src=target, dst=source)


def test_copy_needs_one_dtype(client):
    with refused("type_mismatch", "f32", "u32"):
        client.call("buffer.copy", src=client.create("f32", 1), dst=client.create("u32", 1))


@pytest.mark.parametrize("count", [100, MIB])
@pytest.mark.parametrize("source, target", [(0, 1), (1, 0), (0, 49), (49, 0), (7, 7)])
def test_copied_ranges_may_overlap(client, count, source, target):
    model = np.arange(count + 50, dtype="u4")
    buffer = client.upload(model)
    client.call("buffer.copy", src=buffer, dst=buffer, src_offset=source, dst_offset=target,
                count=count)
    model[target:target + count] = model[source:source + count].copy()
    assert np.array_equal(client.read(buffer), model)


def test_a_buffer_past_4_gib(start_daemon, limits, device):
    size = 4 * GIB + MIB
    if limits["buffer_bytes"] < size or device["memory_bytes"] < 3 * size:
        pytest.skip("the device has no room for a buffer past 4 GiB")
    client = start_daemon("--client-memory", "5G").connect()
    assert client.call("buffer.create", id=1, dtype="u8", shape=size)["bytes"] == size
    client.notify("buffer.write", id=1, offset=4 * GIB - 2, data=[1, 2, 3, 4])
    client.notify("buffer.fill", id=1, offset=4 * GIB + 3, count=2, value=9)
    client.notify("buffer.copy", src=1, dst=1, src_offset=4 * GIB, dst_offset=size - 6, count=5)
    assert client.values(1, offset=4 * GIB - 3, count=9) == [0, 1, 2, 3, 4, 0, 9, 9, 0]
    assert client.values(1, offset=size - 7) == [0, 3, 4, 0, 9, 9, 0]
    assert not client.read(1, count=MIB).any()  # where a 32-bit offset would have landed
    assert client.pool()["live_bytes"] == size


def test_fills_reach_every_gib_of_a_large_buffer(start_daemon, limits, device):
    size = 4 * GIB + MIB
    if device["type"] == "cpu" or limits["buffer_bytes"] < size:
        pytest.skip("needs a GPU with room for a buffer past 4 GiB")
    client = start_daemon().connect()
    edges = [0, *range(GIB - 2, size, GIB), size - 4]
    for fill, expected in [(7, 7), (None, 0)]:  # the second gets the block of the first
        large = client.create("u8", size, fill=fill)
        assert [client.values(large, offset=at, count=4) for at in edges] == [[expected] * 4] * 6
        client.call("free", id=large)
    assert client.pool()["hits"] == 1
