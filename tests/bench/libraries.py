"""Times matmul and the Fourier transforms through a daemon, and cuBLAS and cuFFT if CuPy is there.

CLMUX_BIN_DIR names the folder with clmuxd. Each figure is the best of three pipelined runs.
"""
import argparse
import math
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration/support"))

from harness import Daemon  # noqa: E402
from wire import DTYPES, notification  # noqa: E402

try:
    import cupy
except ImportError:
    cupy = None

RUN_SECONDS = 0.04
SMALL = [("matmul", "f32", [(64, 64)] * 2), ("matmul", "f32", [(1024, 1024)] * 2),
         ("matmul", "f32", [(1024, 64, 64)] * 2), ("fft", "c64", [(1024,)]),
         ("fft", "c64", [(1024, 1009)])]
LARGE = [*(("matmul", dtype, [(4096, 4096)] * 2) for dtype in ("f32", "f64", "c64", "c128", "f16")),
         ("matmul", "f32", [(8192, 8192), (8192,)]), ("fft", "c64", [(32768, 1024)]),
         ("fft", "c128", [(16384, 1024)]), ("rfft", "f32", [(65536, 1024)]),
         ("fft", "c64", [(1 << 24,)]), ("fft", "c64", [(1000003,)]),
         ("fft", "c64", [(1024, 32768)], 0)]


def seconds_each(repeat):
    """`repeat(count)` makes that many calls and waits for them."""
    def timed(count):
        started = time.perf_counter()
        repeat(count)
        return (time.perf_counter() - started) / count

    repeat(1)
    count = math.ceil(RUN_SECONDS / statistics.median(timed(1) for _ in range(3)))
    return min(timed(count) for _ in range(3))


def through_clmux(client, name, arrays, params):
    operands = []
    for array in arrays:
        shm, shared = client.share(array.nbytes)
        shared[:] = array.view(np.uint8).ravel()
        operands.append(client.create(array.dtype.name, array.shape))
        client.call("buffer.write", id=operands[-1], shm=shm, count=array.size)
        client.call("free", id=shm)
    out = client.call("op", name=name, in_=operands, params=params)["id"]
    message = notification("op", name=name, in_=operands, out=out, params=params)

    def repeat(count):
        client.send(message * count)
        client.call("sync")

    return seconds_each(repeat)


def through_cupy(name, arrays, params):
    function = cupy.matmul if name == "matmul" else getattr(cupy.fft, name)
    operands = [cupy.asarray(array) for array in arrays]

    def repeat(count):
        for _ in range(count):
            function(*operands, **params)
        cupy.cuda.Device().synchronize()

    return seconds_each(repeat)


def report(daemon, name, dtype, shapes, axis=None):
    params = {} if axis is None else dict(axis=axis)
    rng = np.random.default_rng(0)
    arrays = [rng.random(shape, "f").astype(DTYPES[dtype]) for shape in shapes]
    with daemon.connect() as client:
        ours = through_clmux(client, name, arrays, params)
    label = " ".join([name, dtype, *(str(list(shape)) for shape in shapes), str(params or "")])
    line = f"{label:52} {ours * 1e6:10.1f} us"
    if cupy:
        theirs = through_cupy(name, arrays, params)
        line += f"   CuPy {theirs * 1e6:10.1f} us   speed {theirs / ours:5.2f} of CuPy's"
    print(line, flush=True)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with Daemon() as daemon:
        device = daemon.connect().call("hello")["device"]
        print(f"OpenCL device: {device['name']}")
        for case in SMALL + (LARGE if device["type"] == "gpu" else []):
            report(daemon, *case)


if __name__ == "__main__":
    main()
