import numpy as np
import scipy.special

from ops_driver import ALL, ANY, COMPLEXES, EVERYTHING, FLOATS, REALS, SIZES, Row, random
from wire import DTYPES

# On a CPU, small arrays share a few kernels, and larger ones need one for each function. That
# kernel differs only in the function, so by default just some rows have them.
USUAL_SIZES = SIZES if EVERYTHING else (0, 1, 7, 257)


def special_values(dtype):
    dtype = DTYPES.get(dtype, dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, 3, limits.max, limits.max - 1, limits.min]
                        + [-1, -2] * (dtype.kind == "i"), dtype)
    limits = np.finfo(dtype)
    sizes = [0, 1, np.inf, limits.max, limits.tiny / 4]
    if dtype.kind == "f":
        sizes += [2, 0.5, limits.tiny, 100]
    parts = np.array([np.nan, *sizes, *(-float(size) for size in sizes)], limits.dtype)
    return parts if dtype.kind == "f" else pair(*combinations(parts, 2))


def combinations(values, count):
    return [grid.ravel() for grid in np.meshgrid(*[values] * count)]


def pair(re, im):
    return np.stack([re, im], -1).view(np.result_type(re, np.complex64))[..., 0]


def calls_of(count, specials=special_values, sizes=USUAL_SIZES):
    def calls(rng, dtype):
        for size in sizes:
            yield [random(rng, dtype, size) for _ in range(count)], {}
        yield combinations(specials(dtype), min(count, 2)) + [
            random(rng, dtype, len(specials(dtype)) ** 2) for _ in range(count - 2)], {}
    return calls


def finite_if_complex(dtype):
    """C leaves many signs open where a part is infinite. cosh overflows from `edge` on."""
    if dtype not in COMPLEXES:
        return special_values(dtype)
    limits = np.finfo(DTYPES[dtype])
    edge = np.log(limits.max) + 0.9
    return pair(*combinations(np.array([0, -0.0, 1, -1, 30, edge, -edge], limits.dtype), 2))


def power_calls(rng, dtype):
    kind = DTYPES[dtype].kind
    for size in USUAL_SIZES:
        base, exponent = random(rng, dtype, size), random(rng, dtype, size)
        if kind == "c":
            exponent = exponent / 4
        if kind in "fc":
            exponent[::2] = np.round(exponent[::2].real)
        yield [base, np.maximum(exponent, ~exponent) if kind == "i" else exponent], {}
    if kind == "c":
        yield combinations(np.array([0, 1, 2, -3, 0.5], DTYPES[dtype]), 2), {}
    else:
        base, exponent = combinations(special_values(dtype), 2)
        yield [base, np.maximum(exponent, 0) if kind == "i" else exponent], {}


def broadcast_calls(rng, dtype):
    for shapes in [([33, 20], [20]), ([33, 7], [33, 1]), ([5, 3], []), ([0, 3], [1, 3]), ([], []),
                   ([2, 1, 3, 1, 2, 1, 3, 1], [3, 1, 2, 1, 2, 1, 4]), ([2, 3, 1, 4, 4], [4, 4])]:
        yield [random(rng, dtype, shape) for shape in shapes], {}


def where_calls(rng, dtype):
    for size in SIZES:
        yield [rng.integers(0, 3, size, np.uint8), *random(rng, dtype, (2, size))], {}


def cast(x, dtype):
    """NumPy's, except that a float saturates an integer and NaN is 0."""
    target = DTYPES[dtype]
    x = x if target.kind in "bc" else x.real
    if x.dtype.kind != "f" or target.kind not in "iu":
        return x.astype(target)
    limits = np.iinfo(target)
    return np.array([0 if v != v else int(min(max(v, limits.min), limits.max)) for v in x.tolist()],
                    target)


def cast_row(target, *always, sizes=USUAL_SIZES):
    def calls(rng, dtype):
        for x in *(random(rng, dtype, size) for size in sizes), special_values(dtype):
            yield [x], dict(dtype=target)
        if dtype == "f64":  # just past ties of f16, which rounding through f32 would lose
            yield [np.array([1 + 2**-11 + 2**-40, -1 - 3 * 2**-11 + 2**-40])], dict(dtype=target)
    return Row("cast", ANY, cast, calls, always=always, label=f"to-{target}",
               promote=target == "bool")


def in_single(function):
    """For f16, which is rounded once, and the small integers whose results are f16."""
    def reference(*inputs):
        dtype = function(*(x[:0] for x in inputs)).dtype
        if dtype != np.float16:
            return function(*inputs)
        return function(*(x.astype(np.float32) for x in inputs)).astype(dtype)
    return reference


def in_double(function):
    """NumPy's own vectorised f32 functions are a few ulps off."""
    def reference(*inputs):
        dtype = function(*(x[:0] for x in inputs)).dtype
        if dtype.kind in "biu":
            return function(*inputs)
        return function(*(x.astype(np.result_type(x, float)) for x in inputs)).astype(dtype)
    return reference


def extreme(function):
    """Which of two zeros NumPy returns depends on the processor."""
    return lambda a, b: np.where(a == b, b, function(a, b))


def multiply(a, b):
    """Newer NumPy fuses the complex product on processors that can."""
    if a.dtype.kind != "c":
        return a * b
    return pair(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def sigmoid(x):
    return scipy.special.expit(x.astype(float)).astype(x.dtype)


ORDERED = REALS + ["bool"]
UNARY, BINARY, TERNARY = calls_of(1), calls_of(2), calls_of(3)
LONG_BINARY = calls_of(2, sizes=SIZES)
TRIGONOMETRIC = calls_of(1, finite_if_complex)

ROWS = [
    Row("add", ANY, np.add, LONG_BINARY),
    Row("add", ["u8", "f32", "c64"], np.add, broadcast_calls, always=("f32",), label="broadcast"),
    Row("sub", ALL, np.subtract, BINARY),
    Row("mul", ANY, multiply, LONG_BINARY, always=("u16", "c64")),
    Row("div", REALS, np.divide, BINARY, always=("f32",)),
    Row("div", COMPLEXES, np.divide, BINARY, ulps=2, always=("c64",), label="complex"),
    Row("pow", ALL, in_double(np.power), power_calls, ulps=24, always=("i32", "f32", "c64")),
    Row("minimum", ORDERED, extreme(np.minimum), LONG_BINARY, always=("f16",)),
    Row("maximum", ORDERED, extreme(np.maximum), BINARY, always=("f64",)),
    Row("axpy", ALL, in_single(lambda a, x, y: multiply(a, x) + y), TERNARY, always=("f32",)),
    Row("eq", ANY, np.equal, BINARY),
    Row("ne", ANY, np.not_equal, BINARY),
    Row("lt", ORDERED, np.less, LONG_BINARY),
    Row("le", ORDERED, np.less_equal, BINARY),
    Row("gt", ORDERED, np.greater, BINARY),
    Row("ge", ORDERED, np.greater_equal, BINARY),
    Row("where", ANY, np.where, where_calls),
    Row("neg", ALL, np.negative, UNARY),
    Row("abs", ORDERED, np.abs, UNARY),
    Row("abs", COMPLEXES, np.abs, UNARY, ulps=4, always=("c64",), label="complex"),
    Row("sqrt", REALS, np.sqrt, UNARY),
    Row("sqrt", COMPLEXES, np.sqrt, UNARY, ulps=4, label="complex"),
    Row("exp", ALL, in_double(np.exp), UNARY, ulps=8, always=("c64",)),
    Row("log", ALL, in_double(np.log), UNARY, ulps=8, always=("c128",)),
    Row("sin", ALL, in_double(np.sin), TRIGONOMETRIC, ulps=8),
    Row("cos", ALL, in_double(np.cos), TRIGONOMETRIC, ulps=8),
    Row("tanh", ALL, in_double(np.tanh), TRIGONOMETRIC, ulps=12),
    Row("relu", REALS, lambda x: np.where(x <= 0, x.dtype.type(0), x), UNARY),
    Row("sigmoid", FLOATS, sigmoid, UNARY, ulps=6, always=("f32",)),
    Row("conj", ALL, np.conj, UNARY, always=("c64",)),
    Row("real", ANY, np.real, UNARY, always=("c128",)),
    Row("imag", ANY, np.imag, UNARY, always=("c64",)),
    Row("complex", ["f32", "f64"], pair, BINARY),
    cast_row("f16", "f64", sizes=SIZES),
    cast_row("i32", "f32"),
    cast_row("u64", "c64", sizes=SIZES),
    cast_row("u8", "i64"),
    cast_row("c128", "i16"),
    cast_row("bool", "c64"),
]
if EVERYTHING:
    ROWS += [cast_row(target) for target in "i8 u16 i16 u32 i64 f32 f64 c64".split()]
