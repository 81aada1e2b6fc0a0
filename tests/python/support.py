import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import textwrap

import clmux
import numpy as np
import pytest
from wire import DEADLINE

DTYPES = [np.dtype(code) for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split()]

SOURCE = """
typedef struct { int count; float weight; } Pair;

kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }

kernel void mix_all(global float4 *out, global const float *table, float4 v, Pair pair, long big,
                    local float *shared)
{
    shared[get_local_id(0)] = table[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = v * shared[get_local_size(0) - 1 - get_local_id(0)] +
                            pair.count * pair.weight + (big >> 60);
}
"""


def same(array, expected, tolerance=0):
    """Checks the contents, and that the client and the daemon both agree on shape and dtype."""
    expected = np.asarray(expected)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    info = array.connection.call("buffer.info", id=array)
    kind = "u" if array.dtype.kind == "b" else array.dtype.kind
    assert (tuple(info["shape"]), info["dtype"]) == (array.shape, f"{kind}{8 * array.itemsize}")
    actual = array.numpy()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if tolerance:
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    elif not np.array_equal(actual, expected):
        np.testing.assert_array_equal(actual, expected)


def random(shape, dtype=np.float32, seed=1):
    generator = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return generator.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    values = generator.uniform(0.5, 2, shape)
    if dtype.kind == "c":
        values = values + 1j * generator.uniform(-1, 1, shape)
    return np.asarray(values).astype(dtype)


@contextlib.contextmanager
def numpy_2_promotion():
    """NumPy 1.24 can already follow the later rules."""
    if not hasattr(np, "_set_promotion_state"):
        yield
        return
    previous = np._get_promotion_state()
    np._set_promotion_state("weak")
    try:
        yield
    finally:
        np._set_promotion_state(previous)


def own_figures(gpu):
    """This connection's row of `status`, provided that the process has no other."""
    row, = (row for row in gpu.status()["clients"] if row["pid"] == os.getpid())
    return row


@contextlib.contextmanager
def interrupted_while_waiting(is_ready=lambda: True):
    def interrupt(number, frame):
        if frame.f_code.co_name.startswith("wait_for_") and is_ready():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def fail_later(gpu):
    """Queues a command that only the daemon can refuse, with `BusyError`."""
    array = gpu.zeros(1, "u1")
    gpu.call("buffer.map", id=array)
    array.fill(1)


@contextlib.contextmanager
def held_up(gpu):
    """This thread's present queue stands still inside the block."""
    with clmux.connect() as other:
        gate = other.zeros(1).publish("gate")
        opened = gpu.open("gate")
        gpu._channel.change("buffer.wait", {"id": opened, "version": opened.version}, 0)
        try:
            yield
        finally:
            gate.fill(1)
            other.unlink("gate")


def require(*modules):
    """Unlike pytest.importorskip, this does not spend seconds on importing them."""
    for module in modules:
        if not importlib.util.find_spec(module):
            pytest.skip(f"needs the module {module}")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          timeout=4 * DEADLINE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def run_script(script, **options):
    """Its output. It must end well, with nothing on stderr."""
    done = run(sys.executable, "-X", "dev", "-c", textwrap.dedent(script), **options)
    assert done.stderr == ""
    return done.stdout
