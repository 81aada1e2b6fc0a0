#!/usr/bin/python3
"""Times indexing, arranging and sorting from Python, beside CuPy or else NumPy.

Both sides run the same line and pipeline their calls, and their results are compared."""
import numpy as np

from rig import attempt, clmux, main
from tables import speed_row

TABLE = "Indexing and sorting"


def sort(xp, x):
    return xp.sort(x)


def argsort(xp, x):
    return xp.argsort(x, kind="stable")


def least_ten(xp, x):
    return xp.sort(xp.take_along_axis(x, xp.argpartition(x, 10)[..., :10], -1))


def gather(xp, x, chosen):
    return x[chosen]


def assign(xp, x, indices, values):
    x[indices] = values
    return x


def add_at(xp, table, indices, values):
    sums = xp.zeros_like(table)
    (clmux.add_at if xp is clmux else xp.add.at)(sums, indices, values)
    return sums


def cases(n):
    """Yields a title, a function of the library and the arrays, and the arrays."""
    random = np.random.default_rng(0)
    x, order = random.random(n, "f"), random.permutation(n)
    rows, short = x.reshape(-1, 128), x[:n // 16]
    for lines in x, x.reshape(256, -1), x.reshape(-1, 1024), x.reshape(-1, 32):
        yield "`sort`", sort, [lines]
    yield "`sort`", sort, [x.astype("d")]
    yield "`sort`", sort, [order.astype("i")]
    for lines in x, short, rows:
        yield "`argsort`", argsort, [lines]
    for lines in x, x.reshape(64, -1):
        yield "The least 10 by `argpartition`", least_ten, [lines]
    yield "`median`", lambda xp, a: xp.median(a), [x]
    yield "`unique`", lambda xp, a: xp.unique(a), [(order % 1000).astype("i")]
    yield "`searchsorted`", lambda xp, a, v: xp.searchsorted(a, v), [np.sort(short), x]
    for table, indices in (rows, order[:1000] % len(rows)), (x, order):
        yield "`x[indices]`", gather, [table, indices]
    yield "`x[indices] = values`", assign, [x, order, x]
    for table, values in ((64, 128), rows), ((1000,), short):
        yield "`add.at`", add_at, [np.zeros(table, "f"), order[:len(values)] % table[0], values]
    for flat in x, short:
        yield "`x[mask]`", gather, [flat, flat < 0.5]
    yield "`nonzero`", lambda xp, a: xp.nonzero(a)[0], [x < 0.5]
    yield "`bincount`", lambda xp, a: xp.bincount(a), [order[:n // 16] % 64]
    yield "`concatenate`", lambda xp, a: xp.concatenate([a, a], 1), [rows]
    yield "`roll`", lambda xp, a: xp.roll(a, 1, 1), [rows]
    yield "`pad`", lambda xp, a: xp.pad(a, 1, "reflect"), [x.reshape(1024, -1)]


def measure(rig, title, function, arrays):
    xp = rig.cupy or np
    others = [xp.array(array) for array in arrays]

    def theirs(repeats):
        for _ in range(repeats):
            function(xp, *others)
        if rig.cupy:
            xp.cuda.Device().synchronize()

    with rig.connect() as gpu:
        own = [gpu.asarray(array) for array in arrays]

        def ours(repeats):
            for _ in range(repeats):
                function(clmux, *own)
            gpu.sync()

        seconds = rig.race(ours, theirs)
        actual = xp.asarray(function(clmux, *own).numpy())
    expected, tolerance = function(xp, *others), 1e-4 if function is add_at else 0
    assert actual.shape == expected.shape and xp.allclose(actual, expected, tolerance, 0), title
    return [speed_row(TABLE, title, "CuPy" if rig.cupy else "NumPy", *seconds)]


def indexing_and_sorting(rig, is_main=True):
    for name, function, arrays in cases(rig.size(1 << 24, 1 << 20, 1 << 17)):
        title = f"{name} {arrays[0].dtype}, " + " and ".join(
            " x ".join(f"{extent:,}" for extent in array.shape) for array in arrays[:2])
        if rig.wants(title, is_main):
            yield from attempt(TABLE, title, measure, rig, title, function, arrays)


if __name__ == "__main__":
    main(__doc__, indexing_and_sorting)
