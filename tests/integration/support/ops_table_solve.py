import numpy as np

from ops_driver import Row, random

DTYPES = ["f32", "f64", "c64", "c128"]
# One panel, a panel and a bit, and several.
SYSTEMS = [((1, 1), (1,)), ((3, 3), (3,)), ((5, 5), (5, 1)), ((19, 19), (19, 2)), ((33, 33), (33,)),
           ((100, 100), (100, 70)), ((4, 3, 3), (3,)), ((3, 3), (2, 3, 4)), ((0, 0), (0, 2)),
           ((2, 1, 3, 3), (4, 3, 2)), ((3, 40, 40), (3, 40, 5)), ((0, 2, 2), (2,))]
SQUARES = [(1, 1), (3, 3), (19, 19), (33, 33), (100, 100), (2, 3, 4, 4), (3, 40, 40), (0, 0)]


def in_double(x):
    return x.astype(np.result_type(x, float))


def solve(a, b):
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return np.linalg.solve(*(np.broadcast_to(in_double(x), batch + x.shape[-2:])
                             for x in (a, b))).astype(a.dtype)


def systems(rng, dtype):
    """Unitary matrices are as well conditioned as can be. A zero in the corner needs a pivot."""
    for a_shape, b_shape in SYSTEMS:
        a = random(rng, dtype, a_shape)
        if a.size > 1:
            a[..., 0, 0] = 0
            a = np.linalg.qr(a)[0]
        yield [a, random(rng, dtype, b_shape)], {}


def cholesky(a, upper):
    if upper:
        return cholesky(a.swapaxes(-1, -2), False).swapaxes(-1, -2)
    return np.linalg.cholesky(np.tril(in_double(a))).astype(a.dtype)


def squares(rng, dtype):
    """The triangle that is not to be read holds NaN."""
    for shape in SQUARES:
        x, n = random(rng, dtype, shape), shape[-1]
        a = x @ x.conj().swapaxes(-1, -2) + 9 * n * np.eye(n, dtype=x.dtype)
        is_lower = np.tri(n, dtype=bool)
        yield [np.where(is_lower, a, np.nan)], dict(upper=False)
        yield [np.where(is_lower.T, a, np.nan)], dict(upper=True)


ROWS = [
    Row("solve", DTYPES, solve, systems, ulps_of_largest=128, always=["f32", "c128"],
        seldom=["f64", "c64"]),
    Row("cholesky", DTYPES, cholesky, squares, ulps_of_largest=8, always=["f32", "c128"]),
]
