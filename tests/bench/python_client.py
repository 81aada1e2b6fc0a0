#!/usr/bin/python3
"""Times a small operation and its read back in Python: clmux, PyOpenCL and, on a GPU, CuPy.

The contenders take turns in short rounds, and every result is checked. CLMUX_BIN_DIR names the
folder with clmuxd."""
import argparse
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "client/python"))

import clmux  # noqa: E402

COUNT = 256
ROUND_CALLS = 100
# They take turns, so that reused memory does not hold the right answer already.
ADDENDS = 5
ADD = """kernel void add(global float *out, global const float *x, global const float *y)
         { size_t i = get_global_id(0); out[i] = x[i] + y[i]; }"""


def with_clmux(gpu, a, addends):
    x, ys = gpu.asarray(a), [gpu.asarray(b) for b in addends]
    return {"clmux": lambda turn: (x + ys[turn]).numpy()}


def with_pyopencl(gpu, a, addends):
    import pyopencl as cl
    import pyopencl.array
    import pyopencl.tools

    device = next(device for platform in cl.get_platforms() for device in platform.get_devices()
                  if device.name.strip() == gpu.device["name"])
    queue = cl.CommandQueue(cl.Context([device]))
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue))
    x, out, *ys = (pyopencl.array.to_device(queue, host, allocator=pool)
                   for host in (a, a, *addends))
    program = cl.Program(queue.context, ADD).build()
    kernels = [cl.Kernel(program, "add") for _ in ys]
    for kernel, y in zip(kernels, ys):
        kernel.set_args(out.data, x.data, y.data)

    def by_hand(turn):
        result = np.empty_like(a)
        cl.enqueue_nd_range_kernel(queue, kernels[turn], a.shape, None)
        cl.enqueue_copy(queue, result, out.data)
        return result

    return {"PyOpenCL array": lambda turn: (x + ys[turn]).get(), "PyOpenCL by hand": by_hand}


def with_cupy(gpu, a, addends):
    import cupy

    x, ys = cupy.asarray(a), [cupy.asarray(b) for b in addends]
    return {"CuPy": lambda turn: (x + ys[turn]).get()}


def measure(jobs, sums, seconds):
    turns = [call % ADDENDS for call in range(ROUND_CALLS)]

    def run_round(name):
        job, times, results = jobs[name], [], []
        for turn in turns:
            start = time.perf_counter_ns()
            result = job(turn)
            times.append(time.perf_counter_ns() - start)
            results.append(result)
        if not (np.array(results) == sums[turns]).all():
            sys.exit(f"{name} gave a wrong result")
        return times

    samples = {name: [] for name in jobs}
    for name in jobs:
        run_round(name)  # compiles
    end = time.monotonic() + seconds
    while not samples["clmux"] or time.monotonic() < end:
        for name in jobs:
            samples[name] += run_round(name)
    return {name: np.percentile(times, [50, 99]) / 1000 for name, times in samples.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="an index, a type or part of a name")
    parser.add_argument("--seconds", type=float, default=3, help="how long to measure")
    parser.add_argument("--no-baselines", action="store_true", help="time clmux alone")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("flags", nargs="*", help="for clmuxd, after --")
    options = parser.parse_args()
    device = int(options.device) if (options.device or "").isdecimal() else options.device
    clmuxd = Path(os.environ.get("CLMUX_BIN_DIR", ROOT / "build/bin")) / "clmuxd"
    a, *addends = np.random.default_rng(1).random((1 + ADDENDS, COUNT), np.float32)

    with (clmux.private_daemon(*options.flags, executable=clmuxd),
          clmux.connect(device=device) as gpu):
        jobs = with_clmux(gpu, a, addends)
        baselines = [with_pyopencl] + [with_cupy] * ("NVIDIA" in gpu.device["vendor"])
        for baseline in [] if options.no_baselines else baselines:
            try:
                jobs.update(baseline(gpu, a, addends))
            except ImportError as error:
                print(f"left out: {error}", file=sys.stderr)
        figures = measure(jobs, a + np.array(addends), options.seconds)

    rows = [{"name": name, "median_us": median, "p99_us": p99,
             "clmux_ratio": figures["clmux"][0] / median}
            for name, (median, p99) in figures.items()]
    if options.json:
        print(json.dumps({"device": gpu.device["name"], "rows": rows}))
        return
    print(f"x + y of {COUNT} float32 and its read back, on {gpu.device['name']}")
    print(f"{'':18}{'median':>12}{'p99':>12}  clmux takes")
    for row in rows:
        print("{name:18}{median_us:9.1f} us{p99_us:9.1f} us{clmux_ratio:12.2f}x".format(**row))


if __name__ == "__main__":
    main()
