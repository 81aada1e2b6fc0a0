"""Joining, repeating, padding, rolling, tiling, triangles and diagonals."""
import numpy as np

from ops_driver import ANY, Row, random
from wire import DTYPES


def concatenating(rng, dtype):
    for shapes, axis in (([(3,)], 0), ([(0,), (5,), (0,), (64,)], -1), ([(2, 0), (1, 0)], 0),
                         ([(3, 4), (3, 8), (3, 1)], 1), ([(2, 3, 8), (2, 1, 8)], -2),
                         ([(n % 3,) for n in range(16)], 0), ([(300, 77), (300, 160)], 1)):
        yield [random(rng, dtype, shape) for shape in shapes], dict(axis=axis)


def stacking(rng, dtype):
    for shape, axis in ((), 0), ((0, 2), 1), ((3, 4), 0), ((3, 4), 1), ((3, 4), -1), ((9001,), 1):
        yield [random(rng, dtype, shape) for _ in range(3)], dict(axis=axis)


def repeating(rng, dtype):
    for shape, repeats, axis in (((), 3, None), ((2, 3), 0, 1), ((2, 3), 2, None),
                                 ((2, 3, 4), 3, 1), ((5, 2), 1, 0), ((301, 7), 33, -1)):
        yield [random(rng, dtype, shape)], dict(repeats=repeats, axis=axis)


def repeating_by_counts(rng, dtype):
    for shape, axis, counts in (((0,), 0, "i64"), ((2, 3), None, "u8"), ((2, 9, 4), 1, "i16"),
                                ((0, 4), 1, "u64"), ((9001,), 0, "i32")):
        x = random(rng, dtype, shape)
        length = x.size if axis is None else shape[axis]
        yield [x, rng.integers(0, 4, length, DTYPES[counts])], dict(axis=axis)


def pad(x, value, widths, mode):
    """Spelled out, since NumPy 1 loses the period of very wide pads."""
    if mode == "constant":
        return np.pad(x, np.reshape(widths, (-1, 2)), constant_values=value)
    for axis, (before, after) in enumerate(np.reshape(widths, (-1, 2))):
        n = x.shape[axis]
        period = dict(edge=None, wrap=[*range(n)], symmetric=[*range(n), *range(n)[::-1]],
                      reflect=[*range(n), *range(n - 2, 0, -1)])[mode]
        x = x.take([period[i % len(period)] if period else min(max(i, 0), n - 1)
                    for i in range(-before, n + after)], axis)
    return x


def padding(rng, dtype):
    value = random(rng, dtype, ())[()]
    for mode in "constant", "edge", "reflect", "symmetric", "wrap":
        for shape, widths in (((3,), [11, 8]), ((2, 1, 3), [1, 2, 2, 0, 0, 0]),
                              ((2, 3, 2), [0, 0, 2, 1, 0, 0]), ((90, 301), [3, 1, 2, 5])):
            yield [random(rng, dtype, shape), value], dict(widths=widths, mode=mode)
    yield [random(rng, dtype, (0, 2)), value], dict(widths=[1, 1, 0, 1], mode="constant")


def rolling(rng, dtype):
    for shape, shifts in (((0, 2), [1, 1]), ((7,), [-2**63]), ((3, 4, 2), [1, -5, 0]),
                          ((3, 1, 4), [-1, 9, 4]), ((90, 301), [1, -1])):
        yield [random(rng, dtype, shape)], dict(shifts=shifts)


def roll(x, shifts):
    return np.roll(x, [shift % (n or 1) for shift, n in zip(shifts, x.shape)], range(x.ndim))


def tiling(rng, dtype):
    for shape, reps in (((), []), ((), [3]), ((3,), [2, 0]), ((2, 3), [4]), ((2, 3), [3, 2, 1]),
                        ((2, 1, 2, 1, 2, 1, 2, 1), [1, 2] * 4), ((9, 31), [10, 11])):
        yield [random(rng, dtype, shape)], dict(reps=reps)


def cutting(rng, dtype):
    for shape, k in (((0, 3), 0), ((4, 6), 0), ((2, 5, 3), -1), ((3, 1), 1), ((3, 3), 9),
                     ((99, 201), 7)):
        yield [random(rng, dtype, shape)], dict(k=k)


def eye(rows, dtype, columns=None, k=0):
    return np.eye(rows, columns, k, DTYPES[dtype])


def making_eyes(rng, dtype):
    for params in (dict(rows=0), dict(rows=1), dict(rows=5, k=-2), dict(rows=3, columns=7, k=3),
                   dict(rows=2, k=9)):
        yield [], dict(params, dtype=dtype)


def taking_diagonals(rng, dtype):
    for shape, k in (((0,), 2), ((1,), 0), ((4,), 2), ((4,), -3), ((3, 5), 1), ((3, 5), 3),
                     ((5, 3), -1), ((3, 5), -3), ((150,), 0)):
        yield [random(rng, dtype, shape)], dict(k=k)


ROWS = [
    Row("concatenate", ANY, lambda *x, axis: np.concatenate(x, axis), concatenating),
    Row("stack", ANY, lambda *x, axis: np.stack(x, axis), stacking),
    Row("repeat", ANY, np.repeat, repeating),
    Row("repeat_counts", ANY, lambda x, counts, axis: np.repeat(x, counts.astype(int), axis),
        repeating_by_counts),
    Row("pad", ANY, pad, padding),
    Row("roll", ANY, roll, rolling),
    Row("tile", ANY, np.tile, tiling),
    Row("tril", ANY, np.tril, cutting),
    Row("triu", ANY, np.triu, cutting),
    Row("eye", ANY, eye, making_eyes),
    Row("diag", ANY, np.diag, taking_diagonals),
]
