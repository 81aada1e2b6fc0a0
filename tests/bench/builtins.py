#!/usr/bin/python3
"""Times the built-in operations beside buffer.copy, and beside pyopencl.array if that imports.

usage: tests/bench/builtins.py [--mib SIZE] [--device DEVICE] [SECTION...]

It starts a daemon of its own from $CLMUX_BIN_DIR, by default build/bin. A section is a function
in SECTIONS that takes a Bench and prints its rows. A wrong result ends the run.
"""
import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration/support"))

from harness import Daemon  # noqa: E402
from wire import MIB, notification  # noqa: E402

ROUNDS = 5
ROUND_SECONDS = 0.03
SLOW_SECONDS = 0.5  # work that takes longer is timed only once
# Inputs repeat with this prime period, which is enough to check every element cheaply.
PERIOD = 100003


class Contender:
    """`launch(n)` does the work n times and waits for the device."""

    def __init__(self, launch):
        self.launch = launch
        launch(1)
        self.repeats, self.once = 1, 0
        self.once = self.time()
        self.repeats = min(max(int(ROUND_SECONDS / self.once), 1), 2000)

    def time(self):
        if self.once > SLOW_SECONDS:
            return self.once
        start = time.perf_counter()
        self.launch(self.repeats)
        return (time.perf_counter() - start) / self.repeats


def race(*contenders):
    """Median seconds for each, from alternating rounds, so that all meet the same noise."""
    rounds = [[contender.time() for contender in contenders] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds)]


class Bench:
    def __init__(self, client, device, size):
        self.client, self.device, self.size = client, device, size
        self.shm, self.shared = client.share(size)

    def contender(self, method, /, **arguments):
        message = notification(method, **arguments)

        def launch(repeats):
            self.client.send(message * repeats)
            self.client.call("sync")
        return Contender(launch)

    def upload(self, values):
        """Of at most `size` bytes."""
        buffer = self.client.create(values.dtype.name, list(values.shape))
        self.shared[:values.nbytes] = values.reshape(-1).view(np.uint8)
        self.client.call("buffer.write", id=buffer, shm=self.shm, count=values.size)
        return buffer

    def download(self, buffer, dtype):
        """Flat, and valid until the next transfer."""
        self.client.call("buffer.read", id=buffer, shm=self.shm)
        return self.shared[:self.client.call("buffer.info", id=buffer)["bytes"]].view(dtype)


def pyopencl_rivals(device, a, b):
    """For each row's label, the same work by pyopencl, into an existing array where it can."""
    try:
        import pyopencl as cl
        import pyopencl.array as cl_array
        from pyopencl.elementwise import ElementwiseKernel
    except ImportError:
        return {}
    context = cl.Context([next(found for platform in cl.get_platforms()
                               for found in platform.get_devices()
                               if found.name.strip() == device["name"])])
    queue = cl.CommandQueue(context)
    a, b = cl_array.to_device(queue, a), cl_array.to_device(queue, b)
    out = cl_array.empty_like(a)

    def repeated(work):
        def launch(repeats):
            for _ in range(repeats):
                work()
            queue.finish()
        return launch

    def elementwise(value):
        kernel = ElementwiseKernel(context, "float *out, float *a, float *b, float s",
                                   f"out[i] = {value}")
        return repeated(lambda: kernel(out, a, b, np.float32(0.5)))

    return {"add": elementwise("a[i] + b[i]"), "mul by a scalar": elementwise("a[i] * s"),
            "axpy": elementwise("s * a[i] + b[i]"), "div": elementwise("a[i] / b[i]"),
            "exp": elementwise("exp(a[i])"),
            "map log(a*a + b*b + s)": elementwise("log(a[i] * a[i] + b[i] * b[i] + s)"),
            "sum": repeated(lambda: cl_array.sum(a))}


def check_periodic(actual, expected, label):
    tolerance = 4 * np.finfo(np.float32).eps
    assert np.allclose(actual[:expected.size], expected, tolerance, tolerance), label
    assert np.array_equal(actual[expected.size:], actual[:-expected.size]), label


def bandwidth(bench):
    """Each row counts the bytes that it has to read and write."""
    client, count = bench.client, bench.size // 4
    x, y = 0.5 + np.random.default_rng(0).random((2, PERIOD), np.float32)
    long_x, long_y = np.resize(x, count), np.resize(y, count)
    a, b, out = bench.upload(long_x), bench.upload(long_y), client.create("f32", count)
    rivals = pyopencl_rivals(bench.device, long_x, long_y)
    copy = bench.contender("buffer.copy", src=a, dst=out)
    print(f"{f'f32, {bench.size // MIB} MiB':<28}{'GB/s':>9}{'of copy':>10}{'of pyopencl':>13}")

    def row(label, buffers_moved, name, inputs, into, **params):
        """Leaves the operation's result in `into`, for the caller to check."""
        ours = bench.contender("op", name=name, in_=inputs, out=into, params=params)
        rival = [Contender(rivals[label])] if label in rivals else []
        copy_seconds, *rival_seconds, seconds = race(copy, *rival, ours)
        ours.launch(1)  # a slow one sits out the rounds, in which the copy overwrites its result
        print(f"{label:<28}{buffers_moved * bench.size / seconds / 1e9:9.1f}"
              f"{buffers_moved / 2 * copy_seconds / seconds:10.2f}"
              + "".join(f"{theirs / seconds:13.2f}" for theirs in rival_seconds), flush=True)

    def view(buffer, **arguments):
        return client.call("buffer.view", src=buffer, **arguments)["id"]

    s = {"scalar": 0.5}
    for label, name, inputs, params, expected in [
        ("add", "add", [a, b], {}, x + y),
        ("mul by a scalar", "mul", [a, s], {}, x * 0.5),
        ("axpy", "axpy", [s, a, b], {}, 0.5 * x + y),
        ("div", "div", [a, b], {}, x / y),
        ("exp", "exp", [a], {}, np.exp(x)),
        ("map log(a*a + b*b + s)", "map", [a, b, s],
         dict(expr="log(a*a + b*b + s)", names=["a", "b", "s"]), np.log(x * x + y * y + 0.5)),
    ]:
        row(label, 1 + (a in inputs) + (b in inputs), name, inputs, out, **params)
        check_periodic(bench.download(out, np.float32), expected, label)

    for dtype in np.float16, np.uint8:
        small = (100 * x).astype(dtype)
        inputs = [bench.upload(np.resize(small, bench.size // small.itemsize)) for _ in range(2)]
        row(f"add in {small.dtype}", 3, "add", inputs, view(out, dtype=small.dtype.name))
        check_periodic(bench.download(out, dtype), small + small, dtype)
        for buffer in inputs:
            client.call("free", id=buffer)

    shape = [count // 1024, 1024]
    row("add a row to a matrix", 2, "add", [view(a, shape=shape), view(b, count=1024)],
        view(out, shape=shape))
    assert np.array_equal(bench.download(out, np.float32).reshape(shape),
                          long_x.reshape(shape) + y[:1024])

    total = client.create("f32", [])
    row("sum", 1, "sum", [a], total)
    np.testing.assert_allclose(client.read(total), long_x.sum(dtype=float), 1e-6)


def overhead(bench):
    """Pipelined calls on 1024 elements, beside a dispatch of the same kernel."""
    client = bench.client
    ones = np.ones(1024, np.float32)
    a, out = client.upload(ones), client.create("f32", 1024)
    program = client.build("""kernel void add(global float4 *out, global const float4 *a,
        global const float4 *b) { size_t i = get_global_id(0); out[i] = a[i] + b[i]; }""")
    dispatch = bench.contender("dispatch", program=program, kernel="add", global_=256, local=256,
                               args=[{"buffer": buffer} for buffer in (out, a, a)])
    print(f"{'f32, 4 KiB':<28}{'us':>9}{'of dispatch':>14}")
    for name, params, expected in [("add", {}, 2),
                                   ("map", dict(expr="a*b + 2", names=["a", "b"]), 3)]:
        theirs, ours = race(dispatch, bench.contender("op", name=name, in_=[a, a], out=out,
                                                      params=params))
        assert (client.read(out) == expected).all()
        print(f"{name:<28}{ours * 1e6:9.1f}{ours / theirs:14.2f}", flush=True)


SECTIONS = {"bandwidth": bandwidth, "overhead": overhead}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mib", type=int, default=256, help="the size of each buffer")
    parser.add_argument("--device", help="a type, or part of a name")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    options = parser.parse_args()
    if options.mib < 1 or not set(options.sections) <= set(SECTIONS):
        parser.error(f"--mib must be positive, and the sections are {', '.join(SECTIONS)}")
    with Daemon() as daemon:
        for name in options.sections or SECTIONS:
            with daemon.connect() as client:
                device = client.call("hello", device=options.device)["device"]
                print(f"\n{name} on {device['name']} ({device['platform']})")
                SECTIONS[name](Bench(client, device, options.mib * MIB))
        print()


if __name__ == "__main__":
    main()
