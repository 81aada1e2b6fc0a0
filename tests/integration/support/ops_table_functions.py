"""The elementwise functions beyond basic arithmetic.

They launch as those of ops_table_elementwise.py do, so these rows are about values. Their arrays
are small, which on a CPU lets many functions share a kernel.
"""
import numpy as np
import scipy.special

from ops_driver import ALL, ANY, COMPLEXES, EVERYTHING, FLOATS, INTEGERS, REALS, Row, random
from ops_table_elementwise import (ORDERED, calls_of, combinations, extreme, in_double, multiply,
                                   pair, special_values)
from wire import DTYPES

SIZES = (257, 1031) if EVERYTHING else (257,)
BITS = INTEGERS + ["bool"]


def moderate_if_complex(dtype):
    """test_special_cases.py has the complex numbers that are not finite."""
    if dtype not in COMPLEXES:
        return special_values(dtype)
    parts = np.array([0, 1e-20, 1e-3, 0.5, 1, 2, 30], np.finfo(DTYPES[dtype]).dtype)
    return pair(*combinations(np.append(parts, -parts), 2))


def unary_calls(rng, dtype):
    yield from calls_of(1, moderate_if_complex, SIZES)(rng, dtype)
    if DTYPES[dtype].kind in "fc":
        yield [random(rng, dtype, 100) / 8], {}
    if dtype in FLOATS:
        yield [np.arange(-5, 5, 0.25, DTYPES[dtype])], {}


def binary_calls(rng, dtype):
    yield from calls_of(2, sizes=SIZES)(rng, dtype)
    yield combinations(np.array([-7, -1, 0, 1, 3, 7, 8, 15, 16, 31, 32, 63, 64, 65])
                       .astype(DTYPES[dtype]), 2), {}


def row(name, dtypes, reference, ulps=0, calls=None, **options):
    """With an error allowed, the reference is computed in double precision."""
    # Few dtypes keep the default run to few compiles.
    always = tuple(dtype for dtype in ("bool", "i8", "u64", "f32", "c64") if dtype in dtypes)
    if calls is None:
        calls = binary_calls if getattr(reference, "nin", 1) == 2 else unary_calls
    return Row(name, dtypes, in_double(reference) if ulps else reference, calls, ulps,
               **{"always": always, "oclgrind": EVERYTHING, **options})


def floor_divide(a, b):
    """With an infinity, the array API standard has the plain quotient."""
    if a.dtype.kind != "f":
        return a // b
    return np.where(np.isinf(a) | np.isinf(b), a / b, a // b)


def unchanged_unless_float(function):
    """Before NumPy 2.1, these gave floats for integers."""
    return lambda x: function(x) if x.dtype.kind == "f" else x


def in_own_dtype(function):
    """SciPy has no f16."""
    return lambda *inputs: function(*(x.astype(float) for x in inputs)).astype(inputs[0].dtype)


def reciprocal(x):
    return 1 / x if x.dtype.kind in "fc" else x * (abs(x.astype(float)) == 1)


def sign(x):
    return np.where(x == 0, 0, x / abs(x)) if x.dtype.kind == "c" else np.sign(x)


def lgamma(x):
    return np.where(x == -np.inf, np.inf, scipy.special.gammaln(x))


def positive_calls(rng, dtype):
    yield [abs(random(rng, dtype, 257)) + 3], {}
    yield [np.array([0, -1, 1, 2, np.inf, -np.inf, np.nan], DTYPES[dtype])], {}


def ordinary_calls(count):
    return lambda rng, dtype: [([random(rng, dtype, 257) / 2 for _ in range(count)], {})]


def log1p(x):
    """NumPy's complex one adds 1 first, and loses what is small."""
    if x.dtype.kind != "c":
        return np.log1p(x)
    near = np.log1p(x.real * (2 + x.real) + x.imag ** 2) / 2
    far = np.log(pair(1 + x.real, x.imag))
    return pair(np.where(abs(x) < 0.25, near, far.real), far.imag)


def clip(x, low, high):
    return extreme(np.minimum)(extreme(np.maximum)(x, low), high)


INEXACT = FLOATS + COMPLEXES
ROWS = [
    row("float_power", ["f64", "c128"], np.float_power, 64, ordinary_calls(2), seldom=("c128",),
        always=("f64",)),
    row("floor_divide", REALS, floor_divide, calls=binary_calls),
    row("remainder", REALS, np.remainder, oclgrind=True),
    row("fmod", REALS, np.fmod),
    row("gcd", INTEGERS, np.gcd),
    row("lcm", INTEGERS, np.lcm),
    row("fmin", ORDERED, extreme(np.fmin), calls=binary_calls),
    row("fmax", ORDERED, extreme(np.fmax), calls=binary_calls),
    row("clip", ORDERED, clip, calls=calls_of(3, sizes=SIZES), oclgrind=True),
    row("logical_and", ANY, np.logical_and),
    row("logical_or", ANY, np.logical_or),
    row("logical_xor", ANY, np.logical_xor, oclgrind=True),
    row("logical_not", ANY, np.logical_not),
    row("isnan", ANY, np.isnan, calls=calls_of(1, sizes=SIZES)),
    row("isinf", ANY, np.isinf, calls=calls_of(1, sizes=SIZES)),
    row("isfinite", ANY, np.isfinite, calls=calls_of(1, sizes=SIZES)),
    row("signbit", ORDERED, np.signbit),
    row("bitwise_and", BITS, np.bitwise_and),
    row("bitwise_or", BITS, np.bitwise_or),
    row("bitwise_xor", BITS, np.bitwise_xor),
    row("bitwise_invert", BITS, np.invert),
    row("bitwise_left_shift", INTEGERS, np.left_shift),
    row("bitwise_right_shift", INTEGERS, np.right_shift),
    row("positive", ALL, np.positive),
    row("copy", ANY, np.copy, oclgrind=True),
    row("fabs", FLOATS, np.fabs),
    row("sign", ALL, sign, 4),
    row("square", ALL, lambda x: multiply(x, x)),
    row("reciprocal", REALS, reciprocal),
    row("reciprocal", COMPLEXES, reciprocal, 4, ordinary_calls(1), label="complex"),
    row("floor", ORDERED, unchanged_unless_float(np.floor)),
    row("ceil", ORDERED, unchanged_unless_float(np.ceil)),
    row("trunc", ORDERED, unchanged_unless_float(np.trunc)),
    row("round", ALL, np.round),
    row("rint", INEXACT, np.rint),
    row("copysign", FLOATS, np.copysign),
    row("nextafter", FLOATS, lambda a, b: np.where(a == b, b, np.nextafter(a, b)),
        calls=binary_calls, always=("f16", "f32")),
    row("heaviside", FLOATS, np.heaviside),
    row("deg2rad", FLOATS, np.deg2rad, 2),
    row("rad2deg", FLOATS, np.rad2deg, 2),
    row("cbrt", FLOATS, np.cbrt, 4),
    row("hypot", FLOATS, np.hypot, 4),
    row("exp2", INEXACT, np.exp2, 32),
    row("expm1", INEXACT, np.expm1, 8),
    row("log2", INEXACT, np.log2, 8),
    row("log10", INEXACT, np.log10, 8),
    row("log1p", INEXACT, log1p, 8),
    # A sum near 0 keeps the error of its terms.
    row("logaddexp", FLOATS, np.logaddexp, 4, ulps_of_largest=1),
    row("logaddexp2", FLOATS, np.logaddexp2, 4, ulps_of_largest=1),
    row("xlogy", FLOATS, in_own_dtype(scipy.special.xlogy), 4, binary_calls),
    row("erf", FLOATS, in_own_dtype(scipy.special.erf), 16),
    row("erfc", FLOATS, in_own_dtype(scipy.special.erfc), 64),
    row("lgamma", FLOATS, in_own_dtype(lgamma), 16, positive_calls),
    row("tan", INEXACT, np.tan, 12),
    row("asin", INEXACT, np.arcsin, 8),
    row("acos", INEXACT, np.arccos, 8),
    row("atan", INEXACT, np.arctan, 8),
    row("atan2", FLOATS, np.arctan2, 8),
    row("sinh", INEXACT, np.sinh, 8),
    row("cosh", INEXACT, np.cosh, 8),
    row("asinh", INEXACT, np.arcsinh, 8),
    row("acosh", INEXACT, np.arccosh, 8),
    row("atanh", INEXACT, np.arctanh, 8),
    row("angle", INEXACT, np.angle, 8),
]
