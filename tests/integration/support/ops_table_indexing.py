"""Gathers and scatters by indices and by masks, nonzero and bincount."""
import numpy as np

from ops_driver import ALL, ANY, INTEGERS, Row, random
from wire import DTYPES

UFUNCS = dict(add=np.add, sub=np.subtract, mul=np.multiply, minimum=np.minimum, maximum=np.maximum,
              bitwise_and=np.bitwise_and, bitwise_or=np.bitwise_or, bitwise_xor=np.bitwise_xor)


def fitted(indices, length, mode):
    fit = dict(wrap=lambda i: i % length, clip=lambda i: min(max(i, 0), length - 1)).get(mode, int)
    return np.array([fit(i) for i in indices.ravel().tolist()], np.int64).reshape(indices.shape)


def key_of(x, indices, axis, mode):
    axis %= x.ndim
    return (slice(None),) * axis + tuple(fitted(index, length, mode)
                                         for index, length in zip(indices, x.shape[axis:]))


def key_along(x, indices, axis, mode):
    key = list(np.indices(x.shape, sparse=True))
    key[axis] = fitted(indices, x.shape[axis], mode)
    return tuple(key)


def updated(x, key, values, combine):
    x = x.copy()
    if combine == "set":
        x[key] = values
    else:
        UFUNCS[combine].at(x, key, np.broadcast_to(np.asarray(values, x.dtype), x[key].shape))
    return x


def gather(x, *indices, axis=0, mode="raise"):
    return x[key_of(x, indices, axis, mode)]


def scatter(x, values, *indices, axis=0, mode="raise", combine="set"):
    return updated(x, key_of(x, indices, axis, mode), values, combine)


def take_along_axis(x, indices, axis=-1, mode="raise"):
    return x[key_along(x, indices, axis, mode)]


def put_along_axis(x, values, indices, axis=-1, mode="raise", combine="set"):
    return updated(x, key_along(x, indices, axis, mode), values, combine)


def gather_mask(x, mask, axis=0):
    return x[(slice(None),) * axis + (mask != 0,)]


def scatter_mask(x, values, mask, axis=0):
    return updated(x, (slice(None),) * axis + (mask != 0,), values, "set")


def gathering(rng, dtype):
    for shape, axis, picks in (((5,), 0, [()]), ((0, 2), 0, [(0,)]), ((4, 0), 0, [(3,)]),
                               ((9, 8), 0, [(2, 7)]), ((3, 5, 4), -2, [(3, 1), (2,)]),
                               ((2, 3, 4, 6), 1, [(5,), ()]), ((2,) * 8, 0, [(3,)] * 8),
                               ((70001,), 0, [(50000,)])):
        indices = [np.asarray(rng.integers(-length, max(length, 1), pick))
                   for length, pick in zip(shape[axis:], picks)]
        yield [random(rng, dtype, shape), *indices], dict(axis=axis)
    for index_dtype, mode in ("i8", "wrap"), ("u16", "clip"), ("i64", "clip"), ("u64", "wrap"):
        limits = np.iinfo(DTYPES[index_dtype])
        near = [i for i in range(-9, 10) if i >= limits.min]
        indices = np.array([limits.min, limits.max, *near], DTYPES[index_dtype])
        yield [random(rng, dtype, (7, 3)), indices], dict(mode=mode)


def taking_along(rng, dtype):
    for shape, axis, picks in (((5,), 0, (9,)), ((3, 5), 1, (3, 2)), ((4, 1, 3), 0, (6, 2, 1)),
                               ((2, 3), -1, (2, 0)), ((300, 70), 1, (300, 70))):
        indices = rng.integers(-shape[axis], shape[axis], picks, np.int16)
        yield [random(rng, dtype, shape), indices], dict(axis=axis)


def sparse(rng, dtype, shape):
    """Half of the elements are zero, and for floats some of those negative."""
    x = random(rng, dtype, shape)
    return np.asarray(x * (rng.random(shape) < 0.5), x.dtype)


def masking(rng, dtype):
    for shape, axis, rank, mask in (((0,), 0, 1, "bool"), ((3,), 1, 0, "bool"),
                                    ((5, 29), 0, 2, "bool"), ((2, 3, 4, 8), 1, 2, "f32"),
                                    ((70, 3), 0, 1, "u8"), ((301, 299), 0, 2, "bool")):
        yield [random(rng, dtype, shape), sparse(rng, mask, shape[axis:][:rank])], dict(axis=axis)
    yield [random(rng, dtype, (3, 2)), np.zeros(3, bool)], {}


def with_values(calls, reference):
    """Turns a gather's calls into a scatter's, with values that are whole, a row or a scalar."""
    def scattering(rng, dtype):
        for turn, ((x, *indices), params) in enumerate(calls(rng, dtype)):
            shape = reference(x, *indices, **params).shape
            values = random(rng, dtype, shape[-1:] if turn % 5 == 4 else shape)
            yield [x, random(rng, dtype, ())[()] if turn == 0 else values, *indices], params
    return scattering


def combining(rng, dtype):
    """The floats are small whole numbers, whose sums and products are exact in any order."""
    kind = DTYPES[dtype].kind

    def numbers(shape, combine):
        if kind in "iub":
            return random(rng, dtype, shape) | (combine == "mul" and kind != "b")
        units = [1, -1, 1j] if kind == "c" else [1, -1]
        return np.asarray(rng.choice(units, shape) * (1 if combine == "mul" else 3), DTYPES[dtype])

    combines = dict(f=list(UFUNCS)[:5], c=list(UFUNCS)[:3], b=sorted(UFUNCS.keys() - {"sub"}))
    for combine in combines.get(kind, UFUNCS):
        x, values = numbers((2, 5, 3), combine), numbers((2, 7, 3), combine)
        if kind == "f":
            x[0, 1, 0] = values[0, 2, 1] = np.nan
        yield [x, values, rng.integers(-3, 4, 7)], dict(axis=1, combine=combine)
    yield [numbers((3, 4), "add"), numbers((), "add")[()], rng.integers(0, 3, (9, 1)),
           rng.integers(0, 4, 5)], dict(combine="add")
    # Some places get a few values, and some enough to be combined in blocks of blocks.
    for picks in 300, 9001:
        indices = np.minimum(rng.geometric(0.6, picks), 7)
        yield [numbers((8, 2), "add"), numbers((picks, 2), "add"), indices], dict(combine="add")


def locating(rng, dtype):
    for shape in (0, 3), (1,), (3, 5, 7), (70001,):
        yield [sparse(rng, dtype, shape)], {}
    if DTYPES[dtype].kind == "c":
        yield [np.array([1j, -0.0, 1, complex(0, -0.0), np.nan], DTYPES[dtype])], {}


def counting(rng, dtype):
    top = min(np.iinfo(DTYPES[dtype]).max, 9000)
    for count, greatest, minlength in ((0, 0, 0), (0, 0, 3), (99, 9, 12), (50000, 9, 0),
                                       (50000, top, 0)):
        yield [rng.integers(0, greatest, count, DTYPES[dtype], True)], dict(minlength=minlength)


def weighing(rng, dtype):
    for count, minlength in (0, 2), (99, 0), (5000, 50):
        weights = rng.integers(0, 4, count).astype(DTYPES[dtype])
        yield [rng.integers(0, 40, count), weights], dict(minlength=minlength)


def bincount_weighted(x, weights, minlength):
    return np.bincount(x, weights.real.astype(float), minlength).astype(int).astype(weights.dtype)


ROWS = [
    Row("gather", ANY, gather, gathering),
    Row("take_along_axis", ANY, take_along_axis, taking_along),
    Row("gather_mask", ANY, gather_mask, masking),
    Row("scatter", ANY, scatter, with_values(gathering, gather), updates=True),
    Row("scatter", ANY, scatter, combining, ulps=0.1, always=("f32", "i16"), label="combining",
        updates=True),
    Row("put_along_axis", ANY, put_along_axis, with_values(taking_along, take_along_axis),
        updates=True),
    Row("scatter_mask", ANY, scatter_mask, with_values(masking, gather_mask), updates=True),
    Row("nonzero", ANY, lambda x: np.array(np.nonzero(x)), locating, always=("c64", "f16", "bool")),
    Row("bincount", INTEGERS, lambda x, minlength: np.bincount(x.astype(int), minlength=minlength),
        counting, always=("i64",)),
    Row("bincount_weighted", ALL, bincount_weighted, weighing, always=("f32",)),
]
