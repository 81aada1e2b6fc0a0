"""Writes each target's seeds to FOLDER/TARGET/."""
import io
import sys
from pathlib import Path

import msgpack
import numpy as np

from manifest_seeds import manifest_seeds

# See input.h.
OTHER_CLIENT = b"\xc1\x01"
PADDING = b"\xc1\x02"
HAND_OVER = b"\xc1\x03"
DISCRETE = 1


def expression_seeds():
    texts = ["a * x + y", "where(x >= 0.5e-3, -x ** -2, +tanh(x_1) / .5)", "(a != b) - 1E+9",
             "-9223372036854775808 == 18446744073709551616.", "minimum(a <= b, a > b)\t< 1",
             "(" * 30 + "x" + ")" * 30, "x+" * 99 + "x", "1" * 63]
    return [text.encode() for text in texts]


def npy_seeds():
    block = np.arange(24).reshape(2, 3, 4)
    arrays = [block.astype("u1"), block.T.astype(">i2"), block.T > 5, np.array(1.5),
              np.ones(2, ">c8"), np.ones((0, 3), "f2"), np.ones((1,) * 7 + (2,), "u8"),
              np.zeros(1, [("a", "f4")])]
    for index, array in enumerate(arrays):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(index % 3 + 1, 0))
        yield file.getvalue()


def call(method, /, **arguments):
    return msgpack.packb([0, 7, method, [arguments]])


def notify(method, /, **arguments):
    return msgpack.packb([2, method, [arguments]])


def create(id, shape, dtype="f32", **more):
    return call("buffer.create", id=id, dtype=dtype, shape=shape, **more)


def dispatch(kernel, *args, size=4, **more):
    return call("dispatch", program=9, kernel=kernel, args=args, **{"global": size}, **more)


def op(name, *operands, out=None, **params):
    return call("op", name=name, out=out, params=params, **{"in": operands})


def sharing_scripts(read):
    start = [call("hello", priority="low"), create(1, 4),
             call("queue.create", id=7, priority="high")]
    park, fill = notify("buffer.wait", id=1, queue=7), notify("buffer.fill", id=1, value=1)
    yield [*start, fill, call("client.priority", pid=1, priority="normal"), read, call("status")]
    yield [*start, park, fill, OTHER_CLIENT, call("client.kill", pid=2), call("client.kill", pid=1)]
    yield [*start, call("trace.start", limit=9), fill, park, read, call("trace.read"),
           call("trace.stop"), call("trace.read"), call("trace.start"), fill]
    yield [call("trace.start"), OTHER_CLIENT, *start, call("trace.start"), create(2, 60000),
           notify("buffer.fill", id=2, value=1), fill, create(3, 60000, fill=1), park, OTHER_CLIENT,
           call("trace.stop"), call("trace.read")]


def queue_scripts(read):
    start = [create(1, 4), notify("queue.create", id=7), call("queue.create", id=8, timing=True)]
    park, fill = notify("buffer.wait", id=1, queue=7), notify("buffer.fill", id=1, value=1)
    yield [*start, park, notify("buffer.view", id=2, src=1, queue=7), notify("free", id=7),
           call("buffer.read", id=2, queue=8), notify("free", id=2), create(2, 1), fill]
    yield [*start, park, notify("event.mark", id=3, queue=7), call("event.wait", id=3, timeout=9),
           notify("queue.wait", id=3, queue=8), call("event.info", id=3), fill]
    yield [*start, notify("buffer.fill", id=1, value=2, event=3, queue=8),
           call("buffer.read", id=1, event=4), call("event.wait", id=3), call("event.info", id=4)]
    yield [*start, notify("free", id=5, queue=7), notify("buffer.fill", id=1, value=1, queue=7),
           notify("op", name="neg", out=2, event=3, queue=7, **{"in": [1]}), read,
           notify("queue.wait", id=3, queue=8), notify("free", id=2),
           call("sync", queue=7, resume=False), call("sync", queue=7), call("sync", queue=8)]
    # These two close while a named queue is halted.
    yield [*start, notify("free", id=5, queue=7), notify("buffer.fill", id=1, value=1, queue=7)]
    yield [*start, park, notify("free", id=5, queue=8), notify("buffer.view", id=2, src=1, queue=8)]
    yield [*start, park, *[notify("sync", queue=7)] * 12, notify("queue.create", id=8), read]


def durable_scripts(read):
    start = [create(1, [2, 2], fill=1), call("buffer.publish", id=1, name="d/../e", durable=True)]
    yield [*start, notify("buffer.fill", id=1, value=2), call("buffer.save", id=1),
           call("buffer.list"), call("buffer.unlink", name="d/../e"), call("buffer.save", id=1)]
    yield [*start, create(2, 3, "i8"), call("buffer.save", id=2, name="d/../e"),
           notify("free", id=1), OTHER_CLIENT, call("buffer.open", id=1, name="d/../e"),
           call("buffer.save", name="d/../e"), read]
    yield [create(1, 0, "bool"),
           call("buffer.publish", id=1, name="r", durable=True, readonly=True),
           call("buffer.publish", id=1, name="r", durable=True), call("buffer.open", name="r")]


def buffer_scripts():
    read = call("buffer.read", id=1)
    yield [call("hello", version=1, name="n", device="cpu", isolated=False), call("devices")]
    yield [create(1, 4), call("status"), call("free", id=1), call("pool.trim")]
    yield [call("op.list")]
    yield [create(1, [2, 2], data=[1, 2.5, -3, 4]), call("buffer.info", id=1),
           call("buffer.read", id=1, offset=1, count=2, dtype="f32", **{"as": "list"})]
    yield [create(1, 8, "u8", fill=3), notify("buffer.write", id=1, offset=2, data=b"abc"),
           call("buffer.copy", src=1, dst=1, src_offset=1, dst_offset=2, count=4), read]
    yield [create(1, 3, "c64"), call("buffer.fill", id=1, value=[1, 2], offset=1, count=2),
           notify("free", id=5), read, call("sync")]
    yield [create(1, 16, "i16"), call("shm.create", id=2, bytes=64),
           call("buffer.write", id=1, shm=2, shm_offset=8, count=4),
           call("buffer.read", id=1, shm=2, shm_offset=0), notify("free", id=2)]
    yield [create(1, 64, "f16", mappable=True), call("buffer.map", id=1, access="write"), read,
           call("buffer.unmap", id=1), call("buffer.prefetch", id=1, to="device"),
           call("buffer.map", id=1, access="read"), call("buffer.freeze", id=1)]
    yield [create(2, 64), call("buffer.view", id=1, src=2, offset=2, shape=[2, 3], dtype="u64"),
           notify("buffer.fill", id=1, value=1), notify("free", id=2), read]
    yield [call("buffer.scratch", id=id, name="s", dtype="f64", shape=id * 99) for id in (1, 2)] + [
        call("buffer.list", scratch=True), call("buffer.unlink", name="s", scratch=True)]
    yield [create(1, 4), call("buffer.publish", id=1, name="p", persist=True, readonly=False),
           OTHER_CLIENT, call("buffer.open", id=1, name="p"),
           call("buffer.wait", id=1, version=0, timeout=9), read, OTHER_CLIENT,
           call("buffer.fill", id=1, value=2), call("buffer.list"), call("buffer.unlink", name="p")]
    yield [create(id, 25000, fill=id) for id in (1, 2, 3)] + [
        call("buffer.read", id=1, count=2), OTHER_CLIENT, create(1, 20000, fill=1)]
    yield [create(1, 65536, "u8", data=bytes(65536))[:-65536], PADDING, call("sync")]
    yield [create(1, 64, "u8"), call("buffer.fill", id=1, pattern=b"abcd", offset=4, count=8),
           call("buffer.write", id=1, box=[2, 2], pitch=[8], data=b"abcd"), call("device.query"),
           call("buffer.copy", src=1, dst=1, box=[2, 2, 2], src_pitch=[4, 8], dst_offset=3),
           call("buffer.read", id=1, offset=1, box=[1, 2, 3], pitch=[2, 16]), call("output.read")]
    yield from queue_scripts(read)
    yield from sharing_scripts(read)
    yield from durable_scripts(read)
    yield [call("ring.create"), call("ring.start"), call("sync")]


def kernel_scripts():
    build = call("program.build", id=9, source="any", options="-D A=1 -I . -cl-mad-enable")
    x, y = {"buffer": 1}, {"buffer": 2}
    image = call("texture.create", id=3, dtype="f32", shape=[2, 4], channels=1, filter="linear")
    yield [build, create(1, 4), create(2, 4, "u8", immutable=True),
           dispatch("mix", x, x, y, 1.5, size=[4, 2], local=[2, 1], offset=[0, 1], timing=True)]
    yield [build, create(1, 4), dispatch("mix", {"memory": 1}, {"memory": 0}, x, 1, event=3)]
    files = [{"path": "a.h", "contents": "", "folder": "/"}, {"path": "b.h", "error": "no"}]
    yield [call("program.compile", id=9, source="#include <c.h>", headers={"d.h": ""}, files=files),
           build, call("program.link", programs=[9], options="-create-library"),
           call("program.binary", id=9), call("program.load", binary=b"clmux program 1")]
    yield [call("program.build", source="any"), call("program.build", source="", options="")]
    yield [build, create(1, 4), dispatch("tiled", x, size=[4, 4]), dispatch("idle"),
           dispatch("values", -1, 2, [1, 2, 3], {"bytes": bytes(8)}, x, {"local": 64})]
    yield [build, image, call("texture.create", id=4, dtype="u8", shape=[1, 1], data=[1]),
           dispatch("images", {"texture": 3}, {"texture": 4}, {"sampler": 3}),
           dispatch("images", {"texture": 4}, {"texture": 3},
                    {"sampler": {"address": "wrap", "normalized": True}})]
    yield [image, create(1, [2, 2]), call("texture.write", id=3, offset=[0, 2], buffer=1),
           call("texture.read", id=3, offset=[1, 1], shape=[1, 2], **{"as": "list"}),
           call("texture.sample", texture=3, coordinates=1, out=2, address="mirror")]
    yield [create(1, [2, 2, 2, 4], "f16"), call("texture.create", id=3, buffer=1, channels=4),
           call("shm.create", id=2, bytes=64), call("texture.read", id=3, shm=2, shm_offset=0),
           call("texture.write", id=3, shape=[1, 1, 1], data=bytes(8))]
    operations = [
        op("add", 1, 2, out=1), op("axpy", {"scalar": 2}, 1, 2), op("where", 3, 1, 2),
        op("cast", 1, dtype="i64"), op("complex", 1, 2), op("pow", 3, {"scalar": 2}),
        op("map", 1, 2, expr="where(a > 0, a ** 2, -b / 3)", names=["a", "b"]),
        op("window.hann", length=8, periodic=True, dtype="f64"),
        op("arange", start=1, stop=9, step=2, dtype="i32"),
        op("linspace", start=0, stop=1.5, num=5, endpoint=False),
        op("sum", 1, axis=1, keepdims=True), op("argmax", 1), op("dot", 1, 1, axis=0),
        op("cumsum", 1, axis=0), op("histogram", 1, bins=4, range=[0, 1]),
        op("transpose", 1, axes=[1, 0]), op("take", 1, 3, axis=1, mode="clip"),
        op("frame", 2, length=2, hop=1), op("conv2d", 1, 1, address="wrap"),
        op("gaussian_blur", 1, sigma=1.5, truncate=2), op("matmul", 1, 1), op("rfft", 1, axis=0)]
    for operation in operations:
        yield [create(1, [3, 3]), create(2, 3), create(3, 3, "u8"), operation]


def view_scripts():
    def view(id, shape, strides=None, **more):
        return {"buffer": id, "shape": shape, "strides": strides, **more}

    def step(name, *operands, out):
        return notify("op", name=name, out=out, **{"in": operands})

    start = [create(1, [4, 4], fill=1), create(2, 16, "i32")]
    flipped, column = view(1, [4, 4], [-4, 1], offset=12), view(1, [4], [4], offset=1)
    row = view(2, [4, 4], [0, 1], dtype="f32")
    yield [*start, op("add", flipped, row, out=view(1, [4, 4], [1, 4])), op("copy", column),
           op("sum", flipped, axis=0), op("less", column, view(1, [], offset=3))]
    yield [*start, op("matmul", flipped, row), op("sort", column), op("cumsum", row, axis=1),
           op("take", flipped, view(2, [2], [3]), axis=0, mode="clip")]
    yield [*start, call("buffer.read", id=flipped), call("buffer.write", id=column, data=bytes(16)),
           call("program.build", id=9, source="any"),
           dispatch("mix", column, view(1, [4], offset=8), view(2, [3], [2], dtype="u8"), 1)]
    # A chain that is fused.
    yield [*start, step("add", flipped, row, out=3), step("exp", 3, out=4), notify("free", id=3),
           step("sum", 4, out=5), notify("free", id=4), call("buffer.read", id=5)]


def image_scripts():
    def image(id, type, size, order="rgba", channel="unsigned_int8", **more):
        return call("image.create", id=id, type=type, channel_order=order, channel_type=channel,
                    size=size, **more)

    build = call("program.build", id=9, source="any")
    yield [image(3, "2d_array", [4, 3, 2]), image(4, "1d_array", [4, 3]), create(1, 8),
           call("image.write", id=3, origin=[1, 1, 1], region=[2, 1], data=bytes(8)),
           call("image.copy", src=3, dst=4, src_origin=[0, 1], dst_origin=1, region=[2, 2, 1]),
           call("image.copy", src=4, dst=4, dst_origin=[1, 1], region=[2, 2]),
           call("image.read", id=4, region=3, buffer=1, buffer_offset=4), call("image.read", id=3)]
    yield [image(3, 0x10f2, [2, 2, 2], 0x10b0, 0x10de), call("shm.create", id=2, bytes=64),
           call("image.fill", id=3, origin=[0, 1], color=[0.5, 1, 2, 3]),
           call("image.read", id=3, shm=2, shm_offset=4), call("image.write", id=3, shm=2)]
    yield [build, create(1, 64), call("buffer.view", id=2, src=1, offset=32),
           image(3, "1d_buffer", 8, buffer=1), image(4, "1d_buffer", 4, buffer=2),
           dispatch("lines", {"image": 3}, {"image": 4}), notify("free", id=1),
           call("image.fill", id=4, color=bytes(16)), call("image.copy", src=4, dst=3)]
    yield [build, image(3, "2d", [2, 2], "bgra", "unorm_int8"),
           dispatch("images", {"image": 3}, {"image": 3}, {"sampler": {"address": "none"}})]


def npz_seeds():
    for save in np.savez, np.savez_compressed:
        for arrays in {"a": np.arange(6.0)}, {"b": np.zeros(0), "a": np.ones((2, 3), "u1").T}:
            stream = io.BytesIO()
            save(stream, **arrays)
            yield stream.getvalue()


def table_seeds():
    """The first byte chooses the options."""
    tables = ["1,2\n3,4\n", "\ufeffTitle\r\n\r\na;b\r\n1,5;2\r\n1.234,5;-4e3\r\n",
              "# note\n1 2\t3\n", ',"a\n""b""",c\nx,"1,000.5",TRUE\n,,\n', ",0,1\n0,(1+2j),nan\n",
              "sep=|\n1|2|\r3|4|"]
    for options, table in enumerate(tables):
        yield b"\0" + table.encode()
        yield bytes([options * 37]) + table.encode("utf-16")


def program_seeds():
    files = ["a.h", '#pragma once\n#include "../d/b.h"\n#define N <c.h>', "d/b.h",
             "#include_next <b.h>\r\n%:import ??/\n'a.h'", "c.h", "#include __FILE__"]
    for options, source in [
        ("""-I "d" -D T="a b" -DC='a' -U T -Wno-x -g -include a.h -cl-std=CL2.0""", "#include N"),
        ("-DS(x)=#x -DX(x)=S(x) -DD=d", "#include X(D/b.h) /* a\n*/\n#if __has_include(N)\n"),
        ("-create-library", '#define J(a,...) <a##__VA_ARGS__.h>\n#pragma push_macro("J")\n'
                            '#include J(,c)\n#define H __has_include("a.h")\n#embed "a.h"'),
    ]:
        yield "\0".join([options, source, *files]).encode()
    unit = msgpack.packb([b"-w \0", False, False, b"source"])
    yield b"clmux program 1\0\0device\0\0\0" + msgpack.packb([2, unit, unit])


def exchange_seeds():
    for script in *buffer_scripts(), *kernel_scripts(), *view_scripts(), *image_scripts():
        yield bytes([0, 0, 0, 0]) + b"".join(script)
        yield bytes([DISCRETE, 1, 40, 200]) + b"".join([*script[:-1], HAND_OVER, script[-1]])


def main():
    targets = {"exchange": exchange_seeds, "expression": expression_seeds,
               "manifest": manifest_seeds, "npy": npy_seeds, "npz": npz_seeds,
               "program": program_seeds, "table": table_seeds}
    for target, seeds in targets.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds()):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
