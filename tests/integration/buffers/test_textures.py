"""Textures' contents, their memory, and their way into kernels."""
import json
import re

import numpy as np
import pytest

from harness import ROOT, eventually
from texture_reference import FORMATS, SHAPES, create, random_texels, read, sample
from wire import DTYPES, KIB, MIB, pack, refused

SOURCE = """
kernel void look(read_only image2d_t image, sampler_t sampler, global const float2 *at,
                 global float4 *out) {
    out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]);
}
kernel void invert(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1 - read_imagef(from, at));
}
kernel void pick(read_only image1d_t line, read_only image3d_t box, global float *out) {
    out[0] = read_imagef(line, 5).x;
    out[1] = read_imagef(box, (int4)(4, 2, 1, 0)).x;
}
kernel void layers(read_only image2d_array_t image) {}
"""


@pytest.fixture
def program(client):
    return client.build(SOURCE)


def look(client, program, texture, sampler, points):
    out = client.create("f32", [len(points), 4])
    client.run(program, "look", [{"texture": texture}, {"sampler": sampler},
                                 {"buffer": client.upload(np.float32(points))}, {"buffer": out}],
               len(points), local=1)
    return client.read(out)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_format_by_every_route(client, shape):
    rng = np.random.default_rng(1)
    shm, memory = client.share(64 * KIB)
    for dtype, channels in FORMATS:
        texels = random_texels(rng, dtype, shape, channels)
        texture = create(client, texels, channels)
        np.testing.assert_array_equal(read(client, texture), texels, strict=True)
        assert client.call("texture.read", id=texture, as_="list")["data"] == [*texels.flat]

        copy = client.call("texture.create", buffer=client.upload(texels), channels=channels)
        assert (copy["dtype"], copy["shape"], copy["channels"]) == (dtype, shape, channels)
        assert "data" not in client.call("texture.read", id=copy["id"], shm=shm, shm_offset=3)
        assert memory[3:3 + texels.nbytes].tobytes() == texels.tobytes()

        blank = client.call("texture.create", dtype=dtype, shape=shape, channels=channels)["id"]
        assert not read(client, blank).any()
        client.call("texture.write", id=blank, shm=shm, shm_offset=3)
        whole = client.create(dtype, texels.size + 2, fill=7)
        inner = client.call("buffer.view", src=whole, offset=1, count=texels.size)["id"]
        client.call("texture.read", id=blank, buffer=inner)
        assert client.values(whole) == [7, *texels.flat, 7]
        for used in texture, blank:
            client.call("free", id=used)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_boxes_against_a_model(client, shape):
    rng = np.random.default_rng(2)

    def random_box():
        start = [int(rng.integers(extent)) for extent in shape]
        size = [int(rng.integers(extent - at + 1)) for extent, at in zip(shape, start)]
        return dict(offset=start, shape=size), tuple(slice(a, a + n) for a, n in zip(start, size))

    for dtype, channels in FORMATS:
        model = np.zeros_like(random_texels(rng, dtype, shape, channels))
        texture = client.call("texture.create", dtype=dtype, shape=shape, channels=channels)["id"]
        for step in range(6):
            box, index = random_box()
            model[index] = texels = random_texels(rng, dtype, box["shape"], channels)
            if step % 2:
                whole = client.upload(np.append(DTYPES[dtype].type(0), texels))
                box["buffer"] = client.call("buffer.view", src=whole, offset=1)["id"]
            else:
                box["data"] = texels.tobytes()
            client.notify("texture.write", id=texture, **box)
            box, index = random_box()
            np.testing.assert_array_equal(read(client, texture, **box), model[index], strict=True)
        rest = read(client, texture, offset=[1] * len(shape))
        np.testing.assert_array_equal(rest, model[(slice(1, None),) * len(shape)])


def test_the_documented_example(client):
    text = (ROOT / "docs/textures.md").read_text()
    client.send(b"".join(pack(json.loads(line)) for line in re.findall(r"^\[\d.*", text, re.M)))
    assert client.result(7)["data"] == json.loads(re.search(r"data read is `(.*?)`", text)[1])


def test_every_bit_survives(client):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(128, 256, 2)
    assert read(client, create(client, halves, 2)).tobytes() == halves.tobytes()


def test_a_new_texture_shows_nothing_of_a_freed_one(client):
    for _ in range(8):
        client.call("free", id=create(client, np.full((64, 64, 4), 255, np.uint8), 4))
        blank = client.call("texture.create", dtype="u8", shape=[64, 64], channels=4)["id"]
        client.call("texture.write", id=blank, shape=[1, 1], data=[1, 2, 3, 4])
        assert read(client, blank).sum() == 10


@pytest.mark.parametrize("code, word, changes", [
    ("invalid_argument", "u8, f16 or f32", dict(dtype="i32")),
    ("invalid_argument", "1, 2 or 4", dict(channels=3)),
    ("invalid_argument", "1, 2 or 4", dict(channels=257)),
    ("invalid_argument", "1 to 3 extents", dict(shape=[])),
    ("invalid_argument", "1 to 3 extents", dict(shape=[1, 1, 1, 1])),
    ("invalid_argument", "at least one texel", dict(shape=[2, 0])),
    ("invalid_argument", "needs dtype and shape", dict(shape=None)),
    ("invalid_argument", "data has 3 elements", dict(data=[1, 2, 3])),
    ("invalid_argument", '"mirror"', dict(address="repeat")),
    ("invalid_argument", '"linear"', dict(filter="cubic")),
    ("out_of_range", "data", dict(data=[1, 2, 3, 256])),
    ("too_large", "largest 1-D texture", dict(shape=(1 << 32) + 1)),
    ("too_large", "largest 2-D texture", dict(shape=[1 << 20, 1])),
    ("too_large", "largest 3-D texture", dict(shape=[1 << 62] * 3)),
])
def test_a_refused_creation_leaves_nothing(client, code, word, changes):
    with refused(code, word):
        client.call("texture.create", **{**dict(id=1, dtype="u8", shape=[2, 2]), **changes})
    assert client.pool()["live_bytes"] == 0
    client.call("texture.create", id=1, dtype="u8", shape=1)


def test_refused_transfers_change_nothing(client):
    texels = np.arange(6, dtype=np.float32).reshape(2, 3)
    texture, (shm, _) = create(client, texels), client.share(16)
    for code, word, arguments in [
        ("out_of_range", "[2, 3]", dict(offset=[1, 1], shape=[1, 3], shm=shm)),
        ("out_of_range", "edge", dict(offset=[(1 << 64) - 1, 0], shape=[2, 1], shm=shm)),
        ("out_of_range", "shared memory", dict(shm=shm)),
        ("invalid_argument", "2 axes", dict(offset=1, shm=shm)),
        ("invalid_argument", "buffer has 5", dict(buffer=client.create("f32", 5))),
        ("invalid_argument", "one of", dict(buffer=client.create("f32", 6), shm=shm)),
        ("type_mismatch", "does not convert", dict(buffer=client.create("i32", 6))),
        ("type_mismatch", '"texture"', dict(buffer=texture)),
    ]:
        for method in "texture.write", "texture.read":
            with refused(code, word):
                client.call(method, id=texture, **arguments)
    with refused("permission_denied"):
        client.call("texture.read", id=texture, buffer=client.create("f32", 6, immutable=True))
    with refused("invalid_argument", "2 channels"):
        client.call("texture.create", buffer=client.upload(texels), channels=2)
    np.testing.assert_array_equal(read(client, texture), texels)


@pytest.mark.parametrize("flags", [[], ["--assume-discrete"]], ids=["native", "discrete"])
def test_textures_are_budgeted_and_come_back_from_spilling(start_daemon, flags):
    cap = 512 * KIB
    daemon = start_daemon("--device-memory", cap, "--client-memory", 8 * MIB, *flags)
    client, rng = daemon.connect(), np.random.default_rng(3)
    with refused("quota_exceeded"):
        client.call("texture.create", dtype="f32", shape=[2048, 2048])
    with refused("out_of_memory"):
        client.call("texture.create", dtype="f32", shape=[1024, 1024])

    held, charged = {}, 0
    for dtype, channels in FORMATS:
        for shape in [4000], [120, 130], [20, 25, 30]:
            texels = random_texels(rng, dtype, shape, channels)
            made = client.call("texture.create", dtype=dtype, shape=shape, channels=channels,
                               data=texels.tobytes())
            assert made["bytes"] >= texels.nbytes
            held[made["id"]] = texels
            charged += made["bytes"]
    assert charged > 3 * cap and client.pool()["live_bytes"] == charged
    for texture, texels in 2 * list(held.items()):
        np.testing.assert_array_equal(read(client, texture), texels)
    for texture, texels in list(held.items())[::3]:
        last = client.upload(np.float32([3999.5]))
        found = client.call("texture.sample", texture=texture, coordinates=last)["id"]
        scale = 255 if texels.dtype == np.uint8 else 1
        np.testing.assert_allclose(client.read(found)[0] * scale, np.float32(texels[-1]), 1e-6)
    pool = client.pool()
    assert pool["spills"] >= len(held) and pool["device_bytes"] <= cap
    client.close()
    eventually(daemon.holdings, (0, 0))


@pytest.mark.parametrize("dtype, channels", FORMATS)
def test_kernels_read_and_write_every_format(client, program, dtype, channels):
    texels = random_texels(np.random.default_rng(4), dtype, [3, 5], channels)
    texels = texels if dtype == "u8" else np.round(8 * texels) / 8
    source, target = create(client, texels, channels), create(client, texels, channels)
    expected = np.float32([0, 0, 0, 1])
    expected[:channels] = texels[2, 4] / (255 if dtype == "u8" else 1)
    np.testing.assert_allclose(look(client, program, source, {}, [[4.5, 2.5]])[0], expected, 1e-6)

    client.run(program, "invert", [{"texture": source}, {"texture": target}], [5, 2], local=[1, 1])
    texels[:2] = (255 if dtype == "u8" else 1) - texels[:2]
    np.testing.assert_array_equal(read(client, target), texels)


def test_lines_and_boxes_reach_kernels(client, program):
    ramp, out = np.arange(30, dtype=np.float32), client.create("f32", 2)
    client.run(program, "pick", [{"texture": create(client, ramp)},
                                 {"texture": create(client, ramp.reshape(2, 3, 5))},
                                 {"buffer": out}])
    assert client.values(out) == [5, 29]


@pytest.mark.parametrize("address", ["clamp", "wrap", "mirror", "border"])
def test_samplers(client, program, address):
    rng = np.random.default_rng(5)
    texels = random_texels(rng, "f32", [4, 8], 4)
    # Weights that a texture unit's 8 bits can hold, and no point on an edge between texels.
    points = (2 * rng.integers(-80, 160, (64, 2)) + 1) / 16
    for filter in "point", "linear":
        for normalized in {True, address in ("wrap", "mirror")}:
            modes = dict(address=address, filter=filter, normalized=normalized)
            at = points / [8, 4] if normalized else points
            texture = create(client, texels, 4, **modes)
            for sampler in modes, texture:
                np.testing.assert_allclose(look(client, program, texture, sampler, at),
                                           sample(texels, 2, at, **modes), atol=1e-5)


def test_refused_arguments(client, program):
    plane, line = (create(client, np.zeros(shape, np.float32)) for shape in ([2, 2], [2]))
    buffer = client.create("f32", 4)
    for code, word, image, sampler in [
        ("type_mismatch", "is 1-D", {"texture": line}, {"sampler": {}}),
        ("type_mismatch", '{"texture": id}', {"buffer": buffer}, {"sampler": {}}),
        ("type_mismatch", '"buffer"', {"texture": buffer}, {"sampler": {}}),
        ("not_found", "texture 9", {"texture": 9}, {"sampler": {}}),
        ("not_found", "texture 9", {"texture": plane}, {"sampler": 9}),
        ("type_mismatch", '"sampler"', {"texture": plane}, {"bytes": bytes(8)}),
        ("invalid_argument", "undefined", {"texture": plane}, {"sampler": {"address": "wrap"}}),
        ("invalid_argument", "undefined", {"texture": plane}, {"sampler": {"address": "mirror"}}),
        ("invalid_argument", "normalised", {"texture": plane}, {"sampler": {"normalised": True}}),
        ("invalid_argument", "a map of", {"texture": plane}, {"sampler": "linear"}),
    ]:
        with refused(code, word):
            client.run(program, "look", [image, sampler, {"buffer": buffer}, {"buffer": buffer}])
    with refused("invalid_argument", "only once"):
        client.run(program, "invert", [{"texture": plane}] * 2)
    with refused("unsupported", "image2d_array_t"):
        client.run(program, "layers", [{"texture": plane}])
