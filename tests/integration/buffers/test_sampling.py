"""texture.sample"""
import itertools

import numpy as np
import pytest

from texture_reference import FORMATS, SHAPES, create, random_texels, sample
from wire import refused

MODES = [dict(address=address, filter=filter, normalized=normalized)
         for address, filter, normalized in itertools.product(
             ["clamp", "wrap", "mirror", "border"], ["point", "linear"], [False, True])]
LARGEST = np.finfo(np.float32).max
NAN = np.nan


def lookup(client, texture, points, **modes):
    coordinates = client.upload(np.float32(points))
    out = client.call("texture.sample", texture=texture, coordinates=coordinates, **modes)["id"]
    return client.read(out)


def hard_coordinates(rng, size, normalized):
    """Edges and centres with their neighbouring floats, then every magnitude, then the rest."""
    scale = size if normalized else 1
    marks = np.float32(np.arange(-4 * size - 2, 4 * size + 3) / 2 / scale)
    marks = marks[marks != 0]  # whose neighbours a device may flush to zero
    return np.concatenate([
        marks, np.nextafter(marks, LARGEST), np.nextafter(marks, -LARGEST),
        rng.uniform(-size, 2 * size, 100) / scale,
        rng.uniform(-1, 1, 158) * 2.0 ** np.arange(-30, 128),
        [0, -0.0, 2 ** 31, -2 ** 31, LARGEST, -LARGEST, np.inf, -np.inf, NAN],
    ], dtype=np.float32)


@pytest.mark.parametrize("shape", [*SHAPES, [1], [1, 2]], ids=str)
def test_every_format_and_mode_against_the_reference(client, shape):
    rng = np.random.default_rng(6)
    textures = {}
    for dtype, channels in FORMATS:
        texels = random_texels(rng, dtype, shape, channels)
        textures[create(client, texels, channels)] = texels
    for modes in MODES:
        # Each axis has its turn at the hard values while the others stay inside.
        parts = []
        for axis, size in enumerate(shape[::-1]):
            hard = hard_coordinates(rng, size, modes["normalized"])
            parts.append(rng.random((len(hard), len(shape)), np.float32))
            parts[-1] *= 1 if modes["normalized"] else np.float32(shape[::-1])
            parts[-1][:, axis] = hard
        points = np.concatenate(parts)
        for texture, texels in textures.items():
            found = lookup(client, texture, points if len(shape) > 1 else points[:, 0], **modes)
            np.testing.assert_allclose(found, sample(texels, len(shape), points, **modes),
                                       rtol=0, atol=5e-7, err_msg=f"{texels.dtype} {modes}")


@pytest.mark.parametrize("address, expected", [
    ("clamp", [10, 10, 15, 40, 40, 40, NAN]),
    ("wrap", [40, 25, 15, 25, 20, NAN, NAN]),
    ("mirror", [10, 10, 15, 40, 30, NAN, NAN]),
    ("border", [0, 5, 15, 20, 0, 0, NAN]),
])
def test_known_values(client, address, expected):
    texture = create(client, np.float32([10, 20, 30, 40]), address=address, filter="linear")
    found = lookup(client, texture, [-0.5, 0, 1, 4, 5.5, np.inf, NAN])
    np.testing.assert_array_equal(found, expected)


def test_x_runs_along_the_last_axis_and_given_modes_win(client):
    texture = create(client, np.float32([[1, 2, 3], [4, 5, 6]]), address="wrap", normalized=True)
    assert lookup(client, texture, [1.9, 0.1]) == 3
    assert lookup(client, texture, [[[3.5, 1.5]]], normalized=False).tolist() == [[4]]


def test_weights_have_all_their_bits(client):
    steps = np.arange(1, 100) * 2.0 ** -23
    texture = create(client, np.float32([0, 1]), filter="linear")
    np.testing.assert_array_equal(lookup(client, texture, 0.5 + steps), steps)

    # A product with the width would round to a thousandth of a texel here.
    zigzag = create(client, np.float32(np.arange(8001) % 2), filter="linear", normalized=True)
    at = np.float32(np.linspace(0.9, 0.99, 50))
    expected = np.interp(np.float64(at) * 8001 - 0.5, np.arange(8001), np.arange(8001) % 2)
    np.testing.assert_allclose(lookup(client, zigzag, at), expected, rtol=0, atol=2e-7)


def test_a_centre_is_not_spoilt_by_its_neighbours(client):
    texels = np.float32([np.inf, 3, NAN, -np.inf])
    texture = create(client, texels, filter="linear", address="border")
    found = lookup(client, texture, [0.5, 1.5, 2.5, 3.5, -7, 9])
    np.testing.assert_array_equal(found, [*texels, 0, 0])


def test_outputs(client):
    texture = create(client, np.float32([5, 6, 7]))
    at = client.upload(np.float32([2.5, 0.5, 1.5]))

    def run(coordinates=at, **arguments):
        return client.call("texture.sample", texture=texture, coordinates=coordinates, **arguments)

    assert run(out=1)["shape"] == [3] and client.values(1) == [7, 5, 6]
    whole = client.create("f32", 5, fill=-1)
    run(out=client.call("buffer.view", src=whole, offset=1, count=3)["id"])
    assert client.values(whole) == [-1, 7, 5, 6, -1]
    assert run(client.create("f32", [0, 4]))["shape"] == [0, 4]

    head, tail = (client.call("buffer.view", src=whole, offset=i, count=3)["id"] for i in (0, 2))
    client.call("buffer.write", id=head, data=[0, 1, 2])
    run(head, out=tail)
    assert client.values(whole) == [0, 1, 5, 6, 7]

    for code, word, arguments in [
        ("invalid_argument", "[5]", dict(out=whole)),
        ("invalid_argument", "free id", dict(out=0)),
        ("type_mismatch", "f64", dict(out=client.create("f64", 3))),
        ("type_mismatch", '"texture"', dict(out=texture)),
        ("type_mismatch", "i32", dict(coordinates=client.create("i32", 3))),
        ("permission_denied", "read-only", dict(out=client.create("f32", 3, immutable=True))),
    ]:
        with refused(code, word):
            run(**arguments)
    with refused("invalid_argument", "last extent must be 2"):
        client.call("texture.sample", texture=create(client, np.float32([[1]])), coordinates=at)
    assert run(out=at)["id"] == at and client.values(at) == [7, 5, 6]


def test_a_new_output_starts_at_version_zero(client):
    texture = client.call("texture.create", dtype="f32", shape=[1])["id"]
    out = client.call("texture.sample", texture=texture, coordinates=client.create("f32", 1))["id"]
    assert client.call("buffer.info", id=out)["version"] == 0
