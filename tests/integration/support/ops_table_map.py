import numpy as np

from ops_driver import COMPLEXES, FLOATS, INTEGERS, SIZES, Row, random

FUNCTIONS = dict(log=np.log, abs=np.abs, where=np.where, maximum=np.maximum, conj=np.conj,
                 exp=np.exp, complex=lambda re, im: re + 1j * im)


def evaluate(*inputs, expr, names):
    """The syntax is Python's. f16 is computed in f32."""
    is_half = inputs[0].dtype == np.float16
    values = [np.asarray(x, inputs[0].real.dtype) if np.isscalar(x) else x for x in inputs]
    values = [x.astype(np.float32) if is_half else x for x in values]
    result = eval(expr, dict(FUNCTIONS), dict(zip(names, values)))
    return result.astype(np.float16) if is_half and result.dtype != bool else result


def row(label, expr, dtypes, **options):
    def calls(rng, dtype):
        for size in SIZES:
            scalar = int(rng.integers(1, 100)) if dtype in INTEGERS else 1 + rng.random()
            yield [*random(rng, dtype, (2, size)), scalar], dict(expr=expr, names=["a", "b", "s"])
    return Row("map", dtypes, evaluate, calls, label=label, **options)


ROWS = [
    row("power", "log(a*a + b*b + s)", FLOATS, ulps=4),
    row("precedence", "-a**2 - b/s/2.5e0 * -(a - -.5) + +3", FLOATS),
    row("integers", "where(a > b, a*b - 3, maximum(a, s)) + (a != b) * b", INTEGERS),
    row("comparison", "a*s <= b + 1", FLOATS),
    row("magnitude", "log(abs(a * conj(b)) + s)", COMPLEXES, ulps=8, ulps_of_largest=2),
    row("polar", "a * exp(complex(0, s * b))", ["f32", "f64"], ulps=12),
]
