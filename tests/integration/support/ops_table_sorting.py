"""Sorting, top-k, searching, unique, median and quantiles."""
import warnings

import numpy as np

from ops_driver import REALS, Row, random

ORDERED = REALS + ["bool"]


def awkward(rng, dtype, shape):
    """Full of ties, and for floats with both zeros, both infinities and NaN of either sign."""
    x = random(rng, dtype, shape)
    pool = random(rng, dtype, 7)
    if x.dtype.kind == "f":
        pool[:6] = 0, -0.0, np.inf, -np.inf, np.nan, -np.nan
    elif x.dtype.kind in "iu":
        pool[:2] = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return np.where(rng.random(shape) < 0.4, rng.choice(pool, shape), x)


def argsort(x, axis=-1, descending=False):
    if descending:
        x = -x if x.dtype.kind == "f" else ~x
    return np.argsort(x, axis, "stable")


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def sorting(rng, dtype):
    """A tile has 128 or 256 records under Oclgrind, and otherwise 1024 or 2048."""
    for shape, axis, descending in (((0,), 0, False), ((3, 0), 0, False), ((1,), 0, True),
                                    ((37, 3), 1, False), ((2, 9, 3), 1, True), ((523,), -1, False),
                                    ((2049,), 0, True), ((3, 5003), -1, False),
                                    ((5003, 3), 0, True), ((700, 33), -1, False),
                                    ((70001,), 0, False)):
        yield [awkward(rng, dtype, shape)], dict(axis=axis, descending=descending)


def argtopk(x, k, axis=-1, largest=True):
    return np.take(argsort(x, axis, largest), range(k), axis)


def topk(x, k, axis=-1, largest=True):
    return np.take_along_axis(x, argtopk(x, k, axis, largest), axis)


def selecting(rng, dtype):
    for shape, axis, k in (((5,), 0, 0), ((5,), 0, 5), ((9, 4), 0, 2), ((1061,), 0, 3),
                           ((2, 9001), 1, 256), ((9001, 2), 0, 513), ((300001,), 0, 10)):
        yield [awkward(rng, dtype, shape)], dict(k=k, axis=axis, largest=k % 2 == 0)
    # Every element is better than all before it, so none can be discarded early.
    yield [np.sort(random(rng, dtype, 20001))], dict(k=100)


def partition_line(line, kth):
    """One of the many valid results: the few up to the nearer end are sorted, and each index that
    they displace goes where the chain of its displacers ends."""
    n = len(line)
    kth %= n
    end = range(n - 1, kth - 1, -1) if kth > n // 2 else range(kth + 1)
    if len(end) > 256:
        return argsort(line)
    ranks = np.unique(line, return_inverse=True)[1]
    best = dict(zip(end, argsort(ranks, descending=kth > n // 2)))
    result = np.arange(n)
    result[list(best)] = list(best.values())
    for index in best.keys() - best.values():
        place = index
        while place in best:
            place = best[place]
        result[place] = index
    assert (np.sort(result) == range(n)).all()
    assert (ranks[result[:kth]] <= ranks[result[kth]]).all()
    assert (ranks[result[kth:]] >= ranks[result[kth]]).all()
    return result


def argpartition(x, kth, axis):
    return np.apply_along_axis(partition_line, axis, x, kth)


def partitioning(rng, dtype):
    for shape, axis, kth in (((1,), 0, 0), ((2, 21, 3), 1, 9), ((5, 21), 1, -10),
                             ((9001, 2), 0, -1), ((3, 9001), 1, 255), ((9001,), 0, 4000)):
        yield [awkward(rng, dtype, shape)], dict(kth=kth, axis=axis)


def searching(rng, dtype):
    for length, shape in (0, 3), (1, ()), (6, 0), (57, (3, 41)), (5000, 5000):
        for side in "left", "right":
            table = np.sort(awkward(rng, dtype, length))
            yield [table, awkward(rng, dtype, shape)], dict(side=side)


def testing(rng, dtype):
    for shape, count in (3, 0), ((), 1), ((5, 21), 30), (9000, 3000):
        both = awkward(rng, dtype, np.prod(shape, dtype=int) + count)
        yield [both[count:].reshape(shape), both[:count]], dict(invert=count == 30)


def isin(x, test, invert):
    return (x[..., None] == test).any(-1) != invert


def unique(x, equal_nan=True):
    """With return_index NumPy sorts stably, which decides the sign of the zero."""
    return np.unique(x, return_index=True, equal_nan=equal_nan)[0]


def deduplicating(rng, dtype):
    for shape in 0, (), (5, 13), 70001:
        yield [awkward(rng, dtype, shape)], dict(equal_nan=shape != (5, 13))


def statistic(plain, skipping):
    def reference(x, skip_nan=False, **params):
        result = x.dtype if x.dtype.kind == "f" else np.float64
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # about lines with no numbers
            return np.asarray((skipping if skip_nan else plain)(x.astype(float), **params), result)
    return reference


def with_gaps(rng, dtype, shape):
    x = random(rng, dtype, shape)
    if x.dtype.kind == "f":
        x[0], x[1, ::2] = np.nan, np.nan
    return x


def halving(rng, dtype):
    for shape, params in (((), {}), (0, {}), ((2, 3), dict(keepdims=True)), ((3, 7), dict(axis=-1)),
                          ((2, 4, 3), dict(axis=1, keepdims=True)), (5000, {})):
        yield [random(rng, dtype, shape)], params
    for skip_nan in False, True:
        yield [with_gaps(rng, dtype, (3, 9))], dict(axis=1, skip_nan=skip_nan)


def quartering(rng, dtype):
    for method in "linear", "lower", "higher", "nearest", "midpoint":
        yield [random(rng, dtype, (11, 2))], dict(q=[0, 0.05, 0.15, 0.3, 0.77, 1], axis=0,
                                                  method=method)
    yield [random(rng, dtype, (50, 100))], dict(q=0.999, keepdims=True)
    yield [with_gaps(rng, dtype, (3, 9))], dict(q=[0.4], axis=1, skip_nan=True)


ROWS = [
    Row("sort", ORDERED, sort, sorting),
    Row("argsort", ORDERED, argsort, sorting, always=("f32", "f64")),
    Row("topk", ORDERED, topk, selecting, always=("f32",)),
    Row("argtopk", ORDERED, argtopk, selecting, always=("i64",)),
    Row("argpartition", ORDERED, argpartition, partitioning, always=("f32",)),
    Row("searchsorted", ORDERED, np.searchsorted, searching, always=("f32",)),
    Row("isin", ORDERED, isin, testing, always=("f16",)),
    Row("unique", ORDERED, unique, deduplicating, always=("f32",)),
    Row("median", ORDERED, statistic(np.median, np.nanmedian), halving, ulps=1, always=("f32",)),
    Row("quantile", ORDERED, statistic(np.quantile, np.nanquantile), quartering, ulps_of_largest=2,
        always=("f32",)),
]
