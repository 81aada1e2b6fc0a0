#!/usr/bin/python3
"""Times operations the first time that a daemon meets them, from their call to their result."""
import os
import statistics
import tempfile
import time
from unittest import mock

import numpy as np

from rig import clmux, daemon, main
from tables import Row, amounts, time_row, verdict

TABLE = "First use"
# The title and the target in seconds. The second daemon starts with the cache of the first.
PRODUCTS = [("The first 64 x 64 `matmul`, with a cold cache", 2),
            ("The first 64 x 64 `matmul` after a restart, with a warm cache", 1)]
NEW_ROWS = "`rfft` of a new number of rows"


def timed(compute, expected):
    start = time.perf_counter()
    actual = compute().numpy()
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())
    return seconds


def first_products(rig):
    if not any(rig.wants(title) for title, _ in PRODUCTS):
        return
    host = np.random.default_rng(1).random((64, 64), np.float32)
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ):
        # Left to itself, the daemon keeps the drivers' caches inside its own.
        for name in "POCL_CACHE_DIR", "CUDA_CACHE_PATH":
            os.environ.pop(name, None)
        for title, target in PRODUCTS:
            with daemon(cache) as socket, rig.connect(socket) as gpu:
                x = gpu.asarray(host)
                gpu.sync()
                seconds = timed(lambda: x @ x, host @ host)
            yield Row(TABLE, title, "", f"**{amounts('seconds', seconds)}**",
                      verdict(f"{target} s", seconds < target))


def new_row_counts(rig):
    if not rig.wants(NEW_ROWS):
        return
    frames = np.random.default_rng(1).random((200, 512), np.float32)
    with rig.connect() as gpu:
        def twice(rows):
            x, expected = gpu.asarray(frames[:rows]), np.fft.rfft(frames[:rows])
            gpu.sync()
            return [timed(lambda: clmux.fft.rfft(x), expected) for _ in range(2)]

        twice(200)
        first, again = map(statistics.mean, zip(*map(twice, range(101, 200, 14))))
    yield time_row(TABLE, NEW_ROWS, "the same call again", first, again)


if __name__ == "__main__":
    main(__doc__, first_products, new_row_counts)
