"""Reductions, scans and histogram. Rows share dtypes where they share a program."""
import functools
import warnings

import numpy as np

from ops_driver import ALL, ANY, EVERYTHING, REALS, SIZES, Row, free, random
from wire import DTYPES

# Short and long lines, contiguous and not, in one part and in several, starting at any alignment.
SHAPES = [(5, 7), (3, 331), (331, 3), (2, 1, 515), (3, 37, 9), (2, 3, 2, 3, 2), (0, 3), (300, 1030),
          (70001, 3), (2, 140003)]


# Axes that merge and axes that do not, on either side, and none.
SEVERAL_AXES = [((3, 4, 40), dict(axis=[0, 2])), ((3, 5, 7), dict(axis=[-1, 0], keepdims=True)),
                ((4, 9, 2, 10), dict(axis=[1, 2])), ((2, 3), dict(axis=[]))]
# Enough for an operation that shares its way through memory with `sum`.
FEW = [((), {}), ((1031,), {}), ((3, 331), dict(axis=1)), ((331, 3), dict(axis=0)),
       ((5, 20), dict(axis=0)), ((140003,), {}), ((3000, 40), dict(axis=0))]


def shapes_and_axes(several=True):
    for shape in [(), *((size,) for size in SIZES), (300007,)]:
        yield shape, {}
    yield (3, 4, 5), {}
    for shape in SHAPES:
        for axis in range(len(shape)):
            yield shape, dict(axis=axis - len(shape) * (len(shape) % 2))
    yield from SEVERAL_AXES * several


def terms(rng, dtype, shape):
    """Floats have one sign, so that the error can be measured against the result."""
    values = random(rng, dtype, shape)
    if values.dtype.kind in "biu":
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
    for shape, params in shapes_and_axes(several=keepdims):
        yield [terms(rng, dtype, shape) for _ in range(operands)], params
    for params in (dict(keepdims=True), dict(axis=1, keepdims=True)) * keepdims:
        yield [terms(rng, dtype, (2, 3, 4)) for _ in range(operands)], params
    if DTYPES[dtype].kind == "f":
        for values, params in with_infinities(rng, dtype):
            yield [values] * operands, params


def of_view(client, name, view, **params):
    out = client.call("op", name=name, in_=[view], params=params)["id"]
    result = client.read(out)
    free(client, out)
    return result


def numpys(name):
    """NumPy's function, with the wire's parameters."""
    def reference(x, axis=None, correction=None, include_initial=False, dtype=None, **params):
        params.update({} if correction is None else dict(ddof=correction))
        params.update({} if dtype is None else dict(dtype=DTYPES[dtype]))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = getattr(np, name)(x, tuple(axis) if isinstance(axis, list) else axis, **params)
        if include_initial:
            result = np.insert(result, 0, "prod" in name, axis)
        return result
    return reference


def precisely(function, result=lambda dtype: dtype):
    """NumPy's own sums along an axis are less accurate than ours."""
    def reference(*inputs, **params):
        dtype = result(inputs[0].dtype)
        if dtype.kind in "biu" or "dtype" in params:
            return function(*inputs, **params)
        wide = np.clongdouble if inputs[0].dtype.kind == "c" else np.longdouble
        return np.asarray(function(*(x.astype(wide) for x in inputs), **params)).astype(dtype)
    return reference


def inexact(dtype):
    return np.dtype(float) if dtype.kind in "biu" else dtype


def magnitude(dtype):
    return np.finfo(inexact(dtype)).dtype


def few(values, nan=False, extra=()):
    """Calls on values(rng, dtype, shape). With `nan`, a third are NaN, and then all."""
    def calls(rng, dtype):
        for shape, params in [*FEW, *extra]:
            x = values(rng, dtype, shape)
            if nan and x.dtype.kind in "fc":
                x[rng.random(shape) < 0.3] = np.nan
            yield [x], params
        if nan and DTYPES[dtype].kind in "fc":
            yield [np.full(70, np.nan, DTYPES[dtype])], {}
    return calls


def factors(rng, dtype, shape):
    """Units and a few small numbers, so that the product is exact in any order."""
    kind = DTYPES[dtype].kind
    if kind in "iu":
        return np.asarray(random(rng, dtype, shape) | DTYPES[dtype].type(1))
    values = np.array(rng.choice({"b": [1], "f": [1, -1], "c": [1, -1, 1j]}[kind], shape), complex)
    values.flat[rng.integers(values.size, size=4) if values.size else []] = (
        0 if kind == "b" else [3, 0.5, -1.25, 2 + 1j * (kind == "c")])
    return np.asarray(values if kind == "c" else values.real, DTYPES[dtype])


def offset(rng, dtype, shape):
    """So far from 0 that the mean of the squares would hold nothing of the variance."""
    values = random(rng, dtype, shape)
    if values.dtype.kind in "biu":
        return values
    return np.asarray(values + 0.01 / float(np.finfo(values.dtype).eps) ** 0.75, values.dtype)


def sparse(rng, dtype, shape):
    """Hardly any zeros, or hardly anything else."""
    rare = rng.random(shape) < 2 / max(np.prod(shape), 1)
    values = np.where(rare ^ (rng.random() < 0.5), random(rng, dtype, shape), 0)
    return np.asarray(values, DTYPES[dtype])


def locate(name):
    """Over several axes the index is a flat one, and among nothing but NaN it is -1."""
    def reference(x, axis=None, keepdims=False):
        axes = sorted(np.arange(x.ndim)[slice(None) if axis is None else axis].flat)
        kept = [each for each in range(x.ndim) if each not in axes]
        lines = x.transpose(kept + axes).reshape(*(x.shape[each] for each in kept),
                                                 int(np.prod([x.shape[each] for each in axes])))
        is_lost = np.isnan(lines).all(-1) & ("nan" in name)
        lines = np.where(is_lost[..., None], x.dtype.type(0), lines)
        found = np.where(is_lost, -1, getattr(np, name)(lines, -1))
        return np.expand_dims(found, axes) if keepdims else found
    return reference


def norm(x, axis=None, ord=2):
    sizes = abs(x)
    if np.isinf(ord):
        return sizes.max(axis, initial=0) if ord > 0 else sizes.min(axis)
    if ord == 0:
        return (sizes != 0).sum(axis)
    return (sizes ** ord).sum(axis) ** (1 / sizes.dtype.type(ord))


def averaging(rng, dtype):
    for (values,), params in adding(rng, dtype):
        is_signed = values.dtype.kind == "i"
        yield [np.asarray(values | np.iinfo(values.dtype).min, values.dtype) if is_signed
               else values], params


def dot(a, b, **params):
    products = a * b
    return np.asarray(numpys("sum")(products, **params), products.dtype)


def choosing(rng, dtype):
    numpy_dtype = DTYPES[dtype]
    for shape, params in shapes_and_axes():
        if 0 not in shape or params.get("axis") == 1:
            yield [random(rng, dtype, shape)], params
    if numpy_dtype.kind == "b":
        palettes = [[False], [True]]
    elif numpy_dtype.kind == "f":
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


ORDERED = REALS + ["bool"]
EMPTY = [((0, 3), dict(axis=0))]
INITIAL = [(shape, dict(axis=axis, include_initial=True))
           for shape, axis in [((2, 0, 3), 1), ((2, 1, 3), 1), ((3, 40, 9), 1), ((2, 140003), 1)]]
CORRECTED = [((5, 20), dict(axis=1, correction=1.5)), ((2,), dict(correction=2)), *EMPTY]
# Each of these orders is a program of its own.
ORDERS = [((3, 331), dict(axis=1, ord=order))
          for order in [np.inf, -np.inf, 3, -1.5, *[0, 1] * EVERYTHING]]
# The row shares its program with another that runs under Oclgrind, but for a few lines.
SHARED = dict(always=("f32",), oclgrind=EVERYTHING)


def row(name, calls, reference=None, dtypes=ANY, **options):
    return Row(name, dtypes, reference or precisely(numpys(name)), calls, **options)


def averaged(name, result, calls, **options):
    return row(name, calls, precisely(numpys(name), result), **options)


ROWS = [
    row("min", choosing, numpys("min"), ORDERED, always=("f32", "i8"), oclgrind=EVERYTHING),
    row("max", choosing, numpys("max"), ORDERED, always=("f16", "u32")),
    row("argmin", locating, locate("argmin"), ORDERED, always=("f64", "i16"), oclgrind=EVERYTHING),
    row("argmax", locating, locate("argmax"), ORDERED, always=("f32", "u8", "i64")),
    *(row(name, few(random, nan=True), numpys(name), ORDERED, **SHARED)
      for name in ("nanmin", "nanmax")),
    *(row(name, few(random, nan=True), locate(name), ORDERED, **SHARED)
      for name in ("nanargmin", "nanargmax")),

    row("sum", adding, ulps=2, always=("i8", "f16", "f32", "c64", "bool")),
    row("nansum", few(terms, nan=True), ulps=2, **SHARED),
    averaged("mean", inexact, averaging, ulps=2, always=("i8", "f16", "f32", "c64"),
             oclgrind=EVERYTHING),
    # Integers have both signs, and those of 64 bits are rounded before they cancel.
    averaged("nanmean", inexact, few(terms, nan=True), ulps=2, ulps_of_largest=2,
             always=("f32", "c64")),
    row("dot", functools.partial(adding, operands=2), precisely(dot), ALL, ulps=3,
        always=("i8", "c64"), oclgrind=EVERYTHING),
    row("any", few(sparse, extra=EMPTY), numpys("any"), **SHARED),
    row("all", few(sparse, extra=EMPTY), numpys("all"), **SHARED),
    row("count_nonzero", few(sparse, extra=EMPTY), numpys("count_nonzero"), always=("bool",),
        oclgrind=EVERYTHING),
    # As in NumPy, the root's exponent is rounded, which shows with 64-bit integers.
    row("vector_norm", few(terms, extra=ORDERS + EMPTY), precisely(norm, magnitude), ulps=16,
        **SHARED),

    row("prod", few(factors, extra=EMPTY), ulps=1, always=("f32", "u16")),
    row("nanprod", few(factors, nan=True), ulps=1, **SHARED),

    averaged("var", magnitude, few(offset, extra=CORRECTED), ulps=4, always=("f32", "c128")),
    averaged("std", magnitude, few(offset), ulps=4, **SHARED),
    averaged("nanvar", magnitude, few(offset, nan=True, extra=CORRECTED), ulps=4, **SHARED),
    averaged("nanstd", magnitude, few(offset, nan=True), ulps=4, **SHARED),

    row("cumsum", functools.partial(adding, keepdims=False), ulps=2, always=("i8", "f32"),
        oclgrind=EVERYTHING),
    row("nancumsum", few(terms, nan=True, extra=INITIAL), ulps=2, always=("f32",)),
    row("cumprod", few(factors, extra=INITIAL), ulps=1, always=("f32",)),
    row("nancumprod", few(factors, nan=True), ulps=1, **SHARED),

    Row("histogram", REALS, histogram, binning, always=("i8", "f32")),
]
