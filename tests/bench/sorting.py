"""Times indexing, arranging and sorting through a daemon, beside CuPy or, without that, NumPy.

CLMUX_BIN_DIR names the folder with clmuxd. Each figure is the best of three pipelined runs, and
each result is compared with the other library's. A CPU device gets a sixteenth of the elements.
"""
import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration/support"))

from harness import Daemon  # noqa: E402
from libraries import seconds_each  # noqa: E402
from wire import notification  # noqa: E402

try:
    import cupy as xp
except ImportError:
    xp = np

SCATTERS = "scatter", "scatter_mask"


def assign(x, values, indices):
    x[indices] = values
    return x


def add_at(x, values, indices):
    xp.add.at(x, indices, values)
    return x


def least_ten(x):
    best = xp.partition(x, 9, -1)[..., :10]
    return xp.sort(best, -1)


def cases(n):
    """Yields an operation, its arrays and parameters, and the other library's way. A scatter's
    first array is its `out`."""
    rng = np.random.default_rng(0)
    x, order = rng.random(n, "f"), rng.permutation(n)
    rows, mask = x.reshape(-1, 128), x < 0.5
    for shape in (n,), (n // 256,), (-1, 65536), (-1, 1024), (-1, 32):
        lines = x[:shape[0]] if len(shape) == 1 else x.reshape(shape)
        yield "sort", [lines], {}, xp.sort
    yield "sort", [x.astype("d")], {}, xp.sort
    yield "sort", [order.astype("i")], {}, xp.sort
    for lines in x, rows:
        yield "argsort", [lines], {}, lambda a: xp.argsort(a, kind="stable")
    for lines in x, x.reshape(64, -1), x.reshape(-1, 1024):
        yield "topk", [lines], dict(k=10, largest=False), least_ten
    yield "argpartition", [x.reshape(64, -1)], dict(kth=9), lambda a: xp.argpartition(a, 9)
    yield "median", [x], {}, xp.median
    yield "unique", [(order % 1000).astype("i")], {}, xp.unique
    yield "searchsorted", [np.sort(x[:n // 16]), x], {}, xp.searchsorted
    for mode in "raise", "wrap":
        yield "gather", [rows, rng.integers(0, len(rows), 1000)], dict(mode=mode), lambda a, i: a[i]
    yield "gather", [rows, rng.permutation(len(rows))], {}, lambda a, i: a[i]
    yield "gather", [x, order], {}, lambda a, i: a[i]
    yield "scatter", [x, x, order], {}, assign
    for table, values in ((64, 128), rows), ((64, 32), x.reshape(-1, 32)), ((1000,), x[:n // 16]):
        arrays = [np.zeros(table, "f"), values, rng.integers(0, table[0], len(values))]
        yield "scatter", arrays, dict(combine="add"), add_at
    for count in n, n // 16:
        yield "gather_mask", [x[:count], mask[:count]], {}, lambda a, m: a[m]
    yield "nonzero", [mask], {}, lambda m: xp.nonzero(m)[0][None]
    yield "bincount", [order[:n // 16] % 64], {}, xp.bincount
    yield "concatenate", [rows, rows], dict(axis=1), lambda *both: xp.concatenate(both, 1)
    yield "roll", [rows], dict(shifts=[0, 1]), lambda a: xp.roll(a, 1, 1)
    yield "tril", [x.reshape(1024, -1)], {}, xp.tril


def upload(client, array):
    shm, shared = client.share(array.nbytes)
    shared[:] = array.view(np.uint8).ravel()
    buffer = client.create(array.dtype.name, array.shape)
    client.call("buffer.write", id=buffer, shm=shm, count=array.size)
    client.call("free", id=shm)
    return buffer


def through_clmux(client, name, arrays, params):
    """The first result, and the time that a call takes."""
    operands = [upload(client, array) for array in arrays]
    target = dict(out=operands.pop(0)) if name in SCATTERS else {}
    out = client.call("op", name=name, in_=operands, params=params, **target)
    shm, shared = client.share(out["bytes"])
    client.call("buffer.read", id=out["id"], shm=shm)
    message = notification("op", name=name, in_=operands, out=out["id"], params=params)

    def repeat(count):
        client.send(message * count)
        client.call("sync")

    return shared, seconds_each(repeat)


def through_other(function, arrays):
    operands = [xp.array(array) for array in arrays]
    result = function(*operands).copy()

    def repeat(count):
        for _ in range(count):
            function(*operands)
        if xp is not np:
            xp.cuda.Device().synchronize()

    return result, seconds_each(repeat)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the operations to time; by default, all")
    names = parser.parse_args().names
    with Daemon() as daemon:
        device = daemon.connect().call("hello")["device"]
        print(f"OpenCL device: {device['name']}. Microseconds a call:\n")
        print(f"| Operation | clmux | {xp.__name__} | Relative speed |\n|---|--:|--:|--:|")
        for name, arrays, params, function in cases(1 << (24 if device["type"] == "gpu" else 20)):
            if names and name not in names:
                continue
            with daemon.connect() as client:
                raw, ours = through_clmux(client, name, arrays, params)
                expected, theirs = through_other(function, arrays)
                actual = xp.asarray(raw.view(expected.dtype).reshape(expected.shape))
                if name == "argpartition":  # only the element at kth is determined
                    actual, expected = (xp.take_along_axis(xp.asarray(arrays[0]), each[:, 9:10], 1)
                                        for each in (actual, expected))
                is_right = xp.allclose(actual, expected, 1e-3 if "combine" in params else 0, 0)
            shapes = " ".join(str(list(array.shape)) for array in arrays)
            label = " ".join([f"`{name}`", arrays[0].dtype.name, shapes,
                              *(f"{key}={value}" for key, value in params.items())])
            print(f"| {label} | {ours * 1e6:,.0f} | {theirs * 1e6:,.0f} | {theirs / ours:.2f} |"
                  + ("" if is_right else " THE RESULTS DIFFER"), flush=True)


if __name__ == "__main__":
    main()
