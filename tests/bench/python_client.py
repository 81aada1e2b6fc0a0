#!/usr/bin/python3
"""Times a small operation and its read back in Python, beside CuPy or else `pyopencl.array`.

It does so in a loop, and after pauses such as a service has between its requests."""
import statistics
import sys
import time

import numpy as np

from rig import main
from tables import Row, amounts, time_row

TABLE = "Python"
COUNT = 256
# They take turns, so that reused memory does not hold the right answer already.
ADDENDS = 5
# The title, the pause, the calls in a round, the rounds, and the target against CuPy.
CASES = [("`x + y` and its read back", 0, 100, 100, 1),
         ("`x + y` after a pause of 3 ms", 0.003, 15, 10, 1.2),
         ("`x + y` after a pause of 30 ms", 0.03, 5, 7, 1.2)]


def with_clmux(gpu, a, addends):
    x, ys = gpu.asarray(a), [gpu.asarray(b) for b in addends]
    return lambda turn: (x + ys[turn]).numpy()


def with_cupy(cupy, a, addends):
    x, ys = cupy.asarray(a), [cupy.asarray(b) for b in addends]
    return lambda turn: (x + ys[turn]).get()


def with_pyopencl(name, a, addends):
    import pyopencl as cl
    import pyopencl.array
    import pyopencl.tools

    device = next(device for platform in cl.get_platforms() for device in platform.get_devices()
                  if device.name.strip() == name)
    queue = cl.CommandQueue(cl.Context([device]))
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue))
    x, *ys = (pyopencl.array.to_device(queue, host, allocator=pool) for host in (a, *addends))
    return lambda turn: (x + ys[turn]).get()


def run_round(job, sums, pause, calls):
    turns, times, results = [call % ADDENDS for call in range(calls)], [], []
    for turn in turns:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        result = job(turn)
        times.append(time.perf_counter() - start)
        results.append(result)
    assert (np.array(results) == sums[turns]).all(), "a sum is wrong"
    return times


def small_requests(rig):
    if not (cases := [case for case in CASES if rig.wants(case[0])]):
        return
    a, *addends = np.random.default_rng(1).random((1 + ADDENDS, COUNT), np.float32)
    sums = a + np.array(addends)
    with rig.connect() as gpu:
        jobs = [with_clmux(gpu, a, addends)]
        if rig.cupy:
            jobs.append(with_cupy(rig.cupy, a, addends))
        elif not rig.is_quick:
            try:
                jobs.append(with_pyopencl(rig.device["name"], a, addends))
            except ImportError as error:
                print(f"no baseline: {error}", file=sys.stderr)
        for job in jobs:
            run_round(job, sums, 0, ADDENDS)  # compiles

        for title, pause, calls, rounds, target in cases:
            samples = [[] for _ in jobs]
            for _ in range(rig.size(rounds, rounds, 1)):
                for job, times in zip(jobs, samples):
                    times += run_round(job, sums, pause, calls)
            ours, *theirs = map(statistics.median, samples)
            if not theirs:
                yield Row(TABLE, title, "", amounts("seconds", ours))
            elif rig.cupy:
                yield time_row(TABLE, title, "CuPy", ours, *theirs, target)
            else:
                yield time_row(TABLE, title, "`pyopencl.array`", ours, *theirs, not pause and 1)


if __name__ == "__main__":
    main(__doc__, small_requests)
