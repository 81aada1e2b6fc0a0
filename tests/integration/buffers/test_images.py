"""Images of every type and format: their contents, their memory, and their way into kernels."""
import json
import re

import numpy as np
import pytest

from harness import ROOT, eventually
from wire import KIB, MIB, pack, refused

# By OpenCL's numbers. An order is the components of a colour that it stores.
TYPES = {0x10f1: "2d", 0x10f2: "3d", 0x10f3: "2d_array", 0x10f4: "1d", 0x10f5: "1d_array",
         0x10f6: "1d_buffer"}
ORDERS = {0x10b0: "r", 0x10b1: "a", 0x10b2: "rg", 0x10b3: "ra", 0x10b5: "rgba", 0x10b6: "bgra",
          0x10b7: "argb", 0x10c3: "abgr"}
NORMALIZED = {0x10d0: "i1", 0x10d1: "i2", 0x10d2: "u1", 0x10d3: "u2"}
PLAIN = {0x10d7: "i1", 0x10d8: "i2", 0x10d9: "i4", 0x10da: "u1", 0x10db: "u2", 0x10dc: "u4",
         0x10dd: "f2", 0x10de: "f4"}
READ_ONLY = 4
SIZES = {"1d": [11], "1d_buffer": [11], "1d_array": [11, 5], "2d": [11, 5], "2d_array": [11, 5, 3],
         "3d": [11, 5, 3]}

SOURCE = """
kernel void gather(read_only image1d_t a, read_only image1d_buffer_t b, read_only image1d_array_t c,
                   read_only image2d_t d, read_only image2d_array_t e, read_only image3d_t f,
                   sampler_t sampler, global uint4 *out) {
    out[0] = read_imageui(a, sampler, 9);
    out[1] = read_imageui(b, 9);
    out[2] = read_imageui(c, sampler, (int2)(9, 4));
    out[3] = read_imageui(d, sampler, (int2)(9, 4));
    out[4] = read_imageui(e, sampler, (int4)(9, 4, 2, 0));
    out[5] = read_imageui(f, sampler, (int4)(9, 4, 2, 0));
}
kernel void step_line(read_only image1d_buffer_t from, write_only image1d_buffer_t to) {
    write_imageui(to, 1, read_imageui(from, 0) + 1);
}
kernel void look(read_only image2d_t image, int is_integer, int is_signed, global float4 *out) {
    int2 at = (int2)(1, 1);
    *out = !is_integer ? read_imagef(image, at)
           : is_signed ? convert_float4(read_imagei(image, at))
                       : convert_float4(read_imageui(image, at));
}
"""


@pytest.fixture
def program(client):
    return client.build(SOURCE)


class Image:
    """An image, and a model of its bytes by z, y and x. One over a buffer starts at `start`."""

    def __init__(self, client, type, order="rgba", channel="unsigned_int8", size=None, start=0):
        self.client, size = client, size or SIZES[type]
        self.buffer = view = None
        if type == "1d_buffer":
            self.buffer = client.create("u8", start + 16 * size[0] + 1)
            view = client.call("buffer.view", src=self.buffer, offset=start)["id"]
        made = client.call("image.create", type=type, channel_order=order, channel_type=channel,
                           size=size, buffer=view)
        if view:
            client.notify("free", id=view)
        self.id, self.argument = made["id"], {"image": made["id"]}
        self.model = np.zeros([*(size + [1, 1])[2::-1], made["texel_bytes"]], np.uint8)
        assert made["bytes"] == self.model.nbytes

    def scramble(self, rng):
        self.model = rng.integers(256, size=self.model.shape, dtype=np.uint8)
        self.client.notify("image.write", id=self.id, data=self.model.tobytes())
        return self

    def box(self, rng, region=None):
        """A random origin and region, and that part of the model."""
        size = self.model.shape[2::-1]
        region = region or [int(rng.integers(1, extent + 1)) for extent in size]
        origin = [int(rng.integers(extent - n + 1)) for extent, n in zip(size, region)]
        index = tuple(slice(at, at + n) for at, n in zip(origin, region))[::-1]
        return dict(origin=origin, region=region), self.model[index]

    def check(self):
        assert self.client.call("image.read", id=self.id)["data"] == self.model.tobytes()

    def free(self):
        for each in filter(None, [self.id, self.buffer]):
            self.client.notify("free", id=each)


def offers(client, access=7):
    rows = client.call("device.query")["image_formats"]
    found = [(TYPES[type], order, channel)
             for type, flags, order, channel in rows if flags & access]
    assert len(found) >= 11
    return found


def color_and_texel(order, channel):
    """A colour that the format holds exactly, and its bytes."""
    dtype = np.dtype((NORMALIZED | PLAIN)[channel])
    stored = np.array([3, -5 if dtype.kind != "u" else 5, 100, 7], dtype)
    color = stored / np.iinfo(dtype).max if channel in NORMALIZED else stored
    return color.tolist(), stored[["rgba".index(c) for c in ORDERS[order]]].view(np.uint8)


def is_modelled(order, channel):
    return order in ORDERS and channel in NORMALIZED | PLAIN


def test_every_offered_format_starts_as_zeros_and_keeps_its_bits(client):
    rng = np.random.default_rng(1)
    for offer in offers(client):
        image = Image(client, *offer)
        box, part = image.box(rng)
        part[...] = rng.integers(256, size=part.shape)
        client.notify("image.write", id=image.id, data=part.tobytes(), **box)
        if is_modelled(*offer[1:]):
            box, part = image.box(rng)
            color, part[...] = color_and_texel(*offer[1:])
            client.notify("image.fill", id=image.id, color=color, **box)
        assert client.call("image.read", id=image.id)["data"] == image.model.tobytes(), offer
        image.scramble(rng).free()


def test_kernels_read_every_offered_format(client, program):
    out = client.create("f32", 4)
    for type, order, channel in offers(client, READ_ONLY):
        if type != "2d" or not is_modelled(order, channel):
            continue
        image = Image(client, type, order, channel)
        color, texel = color_and_texel(order, channel)
        client.notify("image.write", id=image.id, origin=[1, 1], region=1, data=texel.tobytes())
        kind = PLAIN.get(channel, "f")[0]
        client.run(program, "look",
                   [image.argument, int(kind != "f"), int(kind == "i"), {"buffer": out}])
        stored = ["rgba".index(name) for name in ORDERS[order]]
        np.testing.assert_allclose(client.read(out)[stored], np.take(color, stored), 1e-5,
                                   err_msg=f"{order:x} {channel:x}")
        image.free()


@pytest.mark.parametrize("flags", [[], ["--assume-discrete", "--driver-quirks",
                                        "scaled-image-offset,no-sub-buffer-images"]],
                         ids=["native", "quirky"])
def test_commands_against_a_model(start_daemon, flags):
    client, rng = start_daemon(*flags).connect(), np.random.default_rng(2)
    images = [Image(client, type) for type in SIZES]
    images += [Image(client, "1d_buffer", start=start) for start in (4, 4 * KIB)]
    buffer, (shm, memory) = client.create("f32", KIB), client.share(4 * KIB)
    for source in images:
        for target in images:
            source.scramble(rng)
            limit = np.minimum(source.model.shape, target.model.shape)[2::-1]
            region = [int(rng.integers(1, extent + 1)) for extent in limit]
            at = int(rng.integers(100))
            for place in None, dict(buffer=buffer, buffer_offset=at), dict(shm=shm, shm_offset=at):
                (src, texels), (dst, part) = source.box(rng, region), target.box(rng, region)
                if place:
                    client.notify("image.read", id=source.id, **src, **place)
                    client.call("image.write", id=target.id, **dst, **place)
                    between = memory if "shm" in place else client.read(buffer).view(np.uint8)
                    assert between[at:at + texels.size].tobytes() == texels.tobytes()
                else:
                    client.notify("image.copy", src=source.id, dst=target.id, region=region,
                                  src_origin=src["origin"], dst_origin=dst["origin"])
                part[...] = texels.copy()
                target.check()
        box, part = source.box(rng)
        part[...] = 1, 2, 3, 4
        client.notify("image.fill", id=source.id, color=np.uint32([1, 2, 3, 4]).tobytes(), **box)
        client.notify("image.fill", id=source.id, color=[9] * 4, region=0)
        rest = client.call("image.read", id=source.id, origin=2)
        assert rest["data"] == source.model[:, :, 2:].tobytes()


def test_a_fill_saturates_and_rounds(client):
    for channel, color, dtype, expected in [
        ("unorm_int8", [-1, 0.301, 2, np.nan], "u1", [0, 77, 255, 0]),
        ("unorm_int16", [0.25, 1, np.inf, 0], "u2", [16384, 65535, 65535, 0]),
        ("signed_int8", [-200, -3, 200, 0], "i1", [-128, -3, 127, 0]),
        ("unsigned_int16", [1 << 31, 3, 65536, 0], "u2", [65535, 3, 65535, 0]),
        ("half_float", [0.5, -2, np.inf, 0], "f2", [0.5, -2, np.inf, 0]),
    ]:
        image = Image(client, "1d_buffer", channel=channel)
        client.notify("image.fill", id=image.id, color=color)
        image.model[...] = np.array(expected, dtype).view(np.uint8)
        image.check()


def test_the_documented_example(client):
    text = (ROOT / "docs/images.md").read_text()
    client.send(b"".join(pack(json.loads(line)) for line in re.findall(r"^\[\d.*", text, re.M)))
    assert list(client.result(7)["data"]) == json.loads(re.search(r"read are `(.*?)`", text)[1])


def test_every_type_reaches_a_kernel(client, program):
    rng, out = np.random.default_rng(3), client.create("u32", [6, 4])
    images = [Image(client, type).scramble(rng) for type in SIZES]
    client.run(program, "gather", [*(image.argument for image in images),
                                   {"sampler": {"address": "none"}}, {"buffer": out}])
    assert client.values(out) == [image.model[-1, -1, 9].tolist() for image in images]


@pytest.mark.parametrize("start", [0, 4, 4 * KIB])
def test_an_image_shares_its_buffer_through_spills(start_daemon, start):
    daemon = start_daemon("--device-memory", 256 * KIB)
    client = daemon.connect()
    program = client.build(SOURCE)
    image = Image(client, "1d_buffer", start=start)
    for value in 10, 20:
        client.notify("buffer.fill", id=image.buffer, value=value)
        client.run(program, "step_line", [image.argument] * 2)
        client.call("free", id=client.create("u8", 256 * KIB, fill=1))
        assert client.values(image.buffer, offset=start, count=9) == [
            *[value] * 4, *[value + 1] * 4, value]
    assert client.pool()["spills"] >= 2

    client.call("buffer.freeze", id=image.buffer)
    with refused("permission_denied", f"image {image.id}"):
        client.run(program, "step_line", [image.argument] * 2)
    with refused("permission_denied"):
        client.call("image.fill", id=image.id, color=[0] * 4)
    client.call("free", id=image.buffer)
    assert client.call("image.read", id=image.id, origin=1, region=1)["data"] == bytes([21] * 4)
    client.close()
    eventually(daemon.holdings, (0, 0))


def test_an_image_is_spoiled_with_its_buffer(client):
    image, queue = Image(client, "1d_buffer"), client.call("queue.create")["id"]
    client.notify("buffer.fill", id=image.buffer, value=256, queue=queue)
    with refused("out_of_range"):
        image.check()


def test_images_are_budgeted_and_come_back_from_spilling(start_daemon):
    daemon = start_daemon("--device-memory", 256 * KIB, "--client-memory", 8 * MIB)
    client, rng = daemon.connect(), np.random.default_rng(4)
    with refused("quota_exceeded"):
        Image(client, "2d_array", size=[1024, 1024, 3])
    images = [Image(client, type, "rgba", "signed_int16", size).scramble(rng) for type, size in [
        ("1d_array", [1000, 20]), ("2d_array", [50, 40, 10]), ("3d", [10, 40, 50])]]
    assert client.pool()["live_bytes"] == 3 * 160_000
    for image in images * 2:
        image.check()
    assert client.pool()["spills"] >= 6


def test_a_refused_creation_leaves_nothing(client):
    buffer = client.create("u8", 7)
    odd = client.call("buffer.view", src=buffer, offset=1)["id"]
    usual = dict(id=1, type="2D", channel_order="rgba", channel_type="unorm_int8", size=[2, 2])
    for code, word, changes in [
        ("invalid_argument", "2d_array", dict(type="cube")),
        ("invalid_argument", "bgra", dict(channel_order=(1 << 32) + 0x10b5)),
        ("invalid_argument", "half_float", dict(channel_type=[])),
        ("unsupported", "rgba unorm_short_565", dict(channel_type="unorm_short_565")),
        ("invalid_argument", "at least 1", dict(size=[2, 0])),
        ("invalid_argument", "has 2 of", dict(size=[2, 2, 2])),
        ("invalid_argument", "x, y and z", dict(size=[1] * 4)),
        ("too_large", "largest 2d image", dict(size=[(1 << 32) + 1, 1])),
        ("too_large", "largest 1d_array", dict(type="1d_array", size=[1, 1 << 20])),
        ("too_large", "largest 3d", dict(type="3d", size=[1 << 62] * 3)),
        ("invalid_argument", "needs a buffer", dict(type="1d_buffer", size=1)),
        ("invalid_argument", "no other", dict(buffer=buffer)),
        ("out_of_range", "7 bytes", dict(type="1d_buffer", size=2, buffer=buffer)),
        ("invalid_argument", "multiple of 4", dict(type="1d_buffer", size=1, buffer=odd)),
    ]:
        with refused(code, word):
            client.call("image.create", **usual | changes)
    assert client.pool()["live_bytes"] == 7
    client.call("image.create", **usual)


def test_refused_commands_change_nothing(client, program):
    image = Image(client, "2d").scramble(np.random.default_rng(5))
    buffer, (shm, _) = client.create("u8", 220), client.share(16)
    for code, word, arguments in [
        ("out_of_range", "[11, 5, 1]", dict(origin=[1, 1], region=[11, 1], shm=shm)),
        ("out_of_range", "edge", dict(origin=(1 << 64) - 1, region=2, shm=shm)),
        ("out_of_range", "edge", dict(origin=[0, 0, 1], region=1, shm=shm)),
        ("out_of_range", "shared memory", dict(shm=shm)),
        ("out_of_range", "220 bytes", dict(buffer=buffer, buffer_offset=1)),
        ("out_of_range", "220 bytes", dict(buffer=buffer, buffer_offset=(1 << 64) - 1)),
        ("invalid_argument", "needs buffer", dict(shm=shm, buffer_offset=0)),
        ("invalid_argument", "give", dict(buffer=buffer, shm=shm)),
    ]:
        for method in "image.write", "image.read":
            with refused(code, word):
                client.call(method, id=image.id, **arguments)
    other, line = Image(client, "2d", channel="unorm_int8"), Image(client, "1d")
    for code, word, method, arguments in [
        ("invalid_argument", "take 220", "image.write", dict(id=image.id, data=bytes(219))),
        ("invalid_argument", "four u32", "image.fill", dict(id=image.id, color=[1, 2, 3])),
        ("out_of_range", "color", "image.fill", dict(id=image.id, color=[-1] * 4)),
        ("type_mismatch", "convert", "image.copy", dict(src=other.id, dst=image.id)),
        ("out_of_range", "dst_origin", "image.copy", dict(src=line.id, dst=image.id, dst_origin=1)),
        ("type_mismatch", '"image"', "texture.read", dict(id=image.id)),
        ("invalid_argument", '"none"', "texture.create", dict(dtype="u8", shape=1, address="none")),
    ]:
        with refused(code, word):
            client.call(method, **arguments)
    with refused("type_mismatch", "is an image1d_t"):
        client.run(program, "step_line", [line.argument] * 2)
    image.check()
