"""Reductions, cumsum and histogram. Rows share dtypes where they share a program."""
import functools

import numpy as np

from ops_driver import ALL, REALS, SIZES, Row, random
from wire import DTYPES

# Short and long lines, contiguous and not, in one part and in several, starting at any alignment.
SHAPES = [(5, 7), (3, 331), (331, 3), (2, 1, 515), (3, 37, 9), (2, 3, 2, 3, 2), (0, 3), (300, 1030),
          (70001, 3), (2, 140003)]


def shapes_and_axes():
    for shape in [(), *((size,) for size in SIZES), (300007,)]:
        yield shape, {}
    yield (3, 4, 5), {}
    for shape in SHAPES:
        for axis in range(len(shape)):
            yield shape, dict(axis=axis - len(shape) * (len(shape) % 2))


def terms(rng, dtype, shape):
    """Floats have one sign, so that the error can be measured against the result."""
    values = random(rng, dtype, shape)
    if values.dtype.kind in "iu":
        return values
    positive = abs(values.real) + (0.25j * abs(values.imag) if values.dtype.kind == "c" else 0)
    return np.asarray(positive / 32, values.dtype)


def with_infinities(rng, dtype):
    for shape, params in ((1031,), {}), ((140003,), {}), ((257, 3), dict(axis=0)):
        for odd in [np.inf], [-np.inf], [np.inf, -np.inf], [np.nan]:
            values = terms(rng, dtype, shape)
            values.flat[rng.choice(values.size, len(odd), replace=False)] = odd
            yield values, params


def adding(rng, dtype, operands=1, keepdims=True):
    for shape, params in shapes_and_axes():
        yield [terms(rng, dtype, shape) for _ in range(operands)], params
    for params in (dict(keepdims=True), dict(axis=1, keepdims=True)) * keepdims:
        yield [terms(rng, dtype, (2, 3, 4)) for _ in range(operands)], params
    if DTYPES[dtype].kind == "f":
        for values, params in with_infinities(rng, dtype):
            yield [values] * operands, params


def precisely(function):
    """NumPy's own sums along an axis are less accurate than ours."""
    def reference(*inputs, **params):
        dtype = inputs[0].dtype
        if dtype.kind in "iu":
            return function(*inputs, **params)
        wide = np.clongdouble if dtype.kind == "c" else np.longdouble
        return np.asarray(function(*(x.astype(wide) for x in inputs), **params)).astype(dtype)
    return reference


def mean(x, axis=None, **params):
    total = x.sum(axis, np.result_type(x, np.longdouble), **params)
    quotient = np.asarray(total / (x.size if axis is None else x.shape[axis]))
    return quotient.astype(float if x.dtype.kind in "iu" else x.dtype)


def averaging(rng, dtype):
    for (values,), params in adding(rng, dtype):
        is_signed = values.dtype.kind == "i"
        yield [np.asarray(values | np.iinfo(values.dtype).min, values.dtype) if is_signed
               else values], params


def dot(a, b, **params):
    return np.sum(a * b, dtype=a.dtype, **params)


def choosing(rng, dtype):
    numpy_dtype = DTYPES[dtype]
    for shape, params in shapes_and_axes():
        if 0 not in shape or params.get("axis") == 1:
            yield [random(rng, dtype, shape)], params
    if numpy_dtype.kind == "f":
        tiny = np.finfo(numpy_dtype).smallest_subnormal
        palettes = [[-1, 0, 1], [-np.inf], [np.inf], [-tiny, 0, tiny],
                    [-np.nan, np.nan, np.inf, -np.inf, *range(99)]]
    else:
        limits = np.iinfo(numpy_dtype)
        palettes = [[limits.min], [limits.max], [limits.min, limits.max, *range(99)]]
    for palette in palettes:
        for shape, params in (((1031,), {}), ((140003,), {}), ((3, 331), dict(axis=1)),
                              ((331, 3), dict(axis=0, keepdims=True))):
            yield [rng.choice(np.array(palette, numpy_dtype), shape)], params


def locating(rng, dtype):
    yield from choosing(rng, dtype)
    if DTYPES[dtype].kind == "f":
        for first in 0.0, -0.0:
            yield [np.array([first, -first] * 99, DTYPES[dtype])], {}


def histogram(x, bins=10, range=None):
    """By the edges alone: NumPy's shortcut for equal bins can miss them by more than one bin."""
    if not isinstance(bins, list):
        if range is None and x.size:
            range = float(x.min()), float(x.max())
        first, last = range or (0, 1)
        widening = 0.5 * (first == last)
        bins = np.linspace(first - widening, last + widening, bins + 1,
                           dtype=x.dtype if x.dtype.kind == "f" else float)
    return np.histogram(x.astype(float), np.asarray(bins, float))[0]


def binning(rng, dtype):
    numpy_dtype = DTYPES[dtype]
    for size in *SIZES, 70001:
        yield [random(rng, dtype, size)], {}
    yield [random(rng, dtype, (9, 111))], dict(bins=5003)
    yield [np.full(9, 7, numpy_dtype)], dict(bins=4)
    small = np.arange(0 if numpy_dtype.kind == "u" else -128, 128).astype(numpy_dtype)
    for bins, ends in ((1, [0, 100]), (10, [0, 100]), (7, [-3.5, 9.25]), (300, [-1000, 1000]),
                       (3, [5, 5]), (4, [300, 400]), (4, [-400, -300]), (2, [0.25, 0.75])):
        yield [small], dict(bins=bins, range=ends)
    yield [small], dict(bins=[-np.inf, -2.5, 0, 1, 1, 1.00000001, 64, 127])
    if numpy_dtype.kind == "f":
        edges = np.linspace(-0.7, 1.3, 101).astype(numpy_dtype)
        beside = [np.nextafter(edges, numpy_dtype.type(way)) for way in (-np.inf, np.inf)]
        odd = np.array([np.nan, np.inf, -np.inf, -0.0], numpy_dtype)
        for params in dict(bins=100, range=[-0.7, 1.3]), dict(bins=[-0.7, 0, 0.1, 1.3, np.inf]):
            yield [np.concatenate([edges, *beside, odd])], params
    elif numpy_dtype.itemsize == 8:
        yield [np.arange(2**60 - 300, 2**60 + 700, dtype=numpy_dtype)], dict(
            bins=2, range=[2.0**60, 2.0**60 + 512])


ROWS = [
    Row("min", REALS, np.min, choosing, always=("f32", "i8")),
    Row("max", REALS, np.max, choosing, always=("f16", "u32")),
    Row("argmin", REALS, np.argmin, locating, always=("f64", "i16")),
    Row("argmax", REALS, np.argmax, locating, always=("f32", "u8", "i64")),
    Row("sum", ALL, precisely(np.sum), adding, ulps=2, always=("i8", "f16", "f32", "c64")),
    Row("mean", ALL, mean, averaging, ulps=2, always=("i8", "f16", "f32", "c64")),
    Row("dot", ALL, precisely(dot), functools.partial(adding, operands=2), ulps=3,
        always=("i8", "f32", "c64")),
    Row("cumsum", ALL, precisely(np.cumsum), functools.partial(adding, keepdims=False), ulps=2,
        always=("i8", "f32")),
    Row("histogram", REALS, histogram, binning, always=("i8", "f32")),
]
