"""Rectangular writes, reads and copies, and fills with a pattern."""
import numpy as np
import pytest

from wire import refused


def random_box(random, size):
    """Extents, and a function that places them: an offset, pitches and the flat indices."""
    extents = [int(random.integers(1, 5)) for _ in range(3)]

    def place():
        row = extents[0] + int(random.integers(0, 4))
        plane = row * (extents[1] + int(random.integers(0, 3)))
        z, y, x = np.indices(extents[::-1])
        indices = (z * plane + y * row + x).ravel()
        offset = int(random.integers(0, size - indices[-1]))
        return offset, [row, plane], indices + offset
    return extents, place


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_random_boxes_against_numpy(start_memory_daemon, dtype):
    client, random, size = start_memory_daemon().connect(), np.random.default_rng(5), 200
    models = [random.integers(0, 99, size + 8).astype(dtype) for _ in range(2)]
    wholes = [client.upload(model) for model in models]
    views = [client.call("buffer.view", src=whole, offset=5, count=size)["id"] for whole in wholes]
    windows = [model[5:5 + size] for model in models]
    for _ in range(150):
        box, place = random_box(random, size)
        to, source = random.integers(0, 2, 2)
        offset, pitch, indices = place()
        if random.random() < 0.4:
            windows[to][indices] = data = random.integers(0, 99, len(indices)).astype(dtype)
            client.notify("buffer.write", id=views[to], offset=offset, box=box, pitch=pitch,
                          data=data.tobytes())
        else:
            src_offset, src_pitch, src_indices = place()
            windows[to][indices] = windows[source][src_indices]
            client.notify("buffer.copy", src=views[source], dst=views[to], box=box,
                          src_offset=src_offset, src_pitch=src_pitch, dst_offset=offset,
                          dst_pitch=pitch)
        offset, pitch, indices = place()
        assert client.values(views[to], offset=offset, box=box, pitch=pitch) == list(
            windows[to][indices])
    assert [client.values(whole) for whole in wholes] == [list(model) for model in models]


@pytest.mark.parametrize("rows", [4, 5])
def test_a_nearly_square_box_at_the_end_of_its_memory(client, rows):
    """The daemon cuts such a box up, and a part with as many rows as its pitch trips Rusticl."""
    size = 1 << 16  # a whole block of the pool
    model = np.arange(size, dtype="u1")
    source, target = client.upload(model), client.create("u8", size)
    offset = size - 4 * rows + 2
    client.call("buffer.copy", src=source, dst=target, box=[2, rows], src_offset=offset,
                dst_offset=offset, src_pitch=4, dst_pitch=4)
    expected = np.where((np.arange(size) - offset) % 4 < 2, model, 0)[offset:]
    assert client.values(target, offset=offset) == list(expected)


def test_a_box_through_shared_memory_leaves_the_rest_zero(client):
    target = client.create("u8", 12)
    shm, memory = client.share(8)
    memory[:4] = 1, 2, 3, 4
    client.call("buffer.write", id=target, offset=1, box=[2, 2], pitch=4, shm=shm)
    client.call("buffer.read", id=target, offset=2, box=[1, 3], pitch=[4], shm=shm, shm_offset=4)
    assert client.values(target) == [0, 1, 2, 0, 0, 3, 4, 0, 0, 0, 0, 0]
    assert list(memory[4:7]) == [2, 4, 0]


@pytest.mark.parametrize("arguments, code, word", [
    (dict(box=[4, 4], pitch=[5]), "out_of_range", "16 elements"),
    (dict(box=[2, 2], pitch=[1 << 63]), "out_of_range", "box"),
    (dict(box=[1 << 32, 1 << 32, 2]), "out_of_range", "box"),
    (dict(box=[3, 2], pitch=[2]), "invalid_argument", "pitch"),
    (dict(box=[2, 2, 2], pitch=[2, 5]), "invalid_argument", "whole number"),
    (dict(box=[2, 2, 2], pitch=[2, 2]), "invalid_argument", "pitch"),
    (dict(box=[1, 1, 1, 1]), "invalid_argument", "1 to 3"),
    (dict(box=[2, -1]), "invalid_argument out_of_range", "box[1]"),
    (dict(box=[2, 2], count=4), "invalid_argument", "not both"),
    (dict(pitch=[4]), "invalid_argument", "needs box"),
])
def test_a_bad_box_is_refused(client, arguments, code, word):
    with refused(code, word):
        client.call("buffer.read", id=client.create("u8", 16), **arguments)


def test_data_must_fill_its_box(client):
    with refused("invalid_argument", "3 elements", "box has 4"):
        client.call("buffer.write", id=client.create("u8", 16), box=[2, 2], data=b"abc")


def test_a_pattern_of_each_size(client):
    target = client.create("u8", 512)
    for size in (1 << power for power in range(8)):
        pattern = bytes(range(1, size + 1))
        client.call("buffer.fill", id=target, value=0)
        client.call("buffer.fill", id=target, pattern=pattern, offset=size, count=2 * size)
        assert bytes(client.read(target)) == bytes(size) + 2 * pattern + bytes(512 - 3 * size)
    for bad in dict(pattern=b"abc"), dict(pattern=b""), dict(pattern=b"abcd", offset=2, count=4):
        with refused("invalid_argument", "pattern"):
            client.call("buffer.fill", id=target, **bad)
