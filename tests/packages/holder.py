"""Holds an array from its first line of output to its first of input, and expects a new daemon."""
import sys

import clmux
import numpy as np

gpu = clmux.connect()
values = np.arange(1 << 20, dtype=np.float32)
x = gpu.asarray(values) + 1
before = gpu.status()["daemon"]["pid"]
print("holding", flush=True)
sys.stdin.readline()
np.testing.assert_array_equal((x + 1).numpy(), values + 2)
assert gpu.status()["daemon"]["pid"] != before, "the old daemon is still serving"
