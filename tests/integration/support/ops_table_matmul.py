import numpy as np

from ops_driver import COMPLEXES, FLOATS, Row, random

SINGLE = [((1, 1), (1, 1)), ((7, 5), (5, 3)), ((33, 257), (257, 65)), ((7,), (7,)), ((7,), (7, 3)),
          ((3, 7), (7,)), ((2, 3, 4, 5), (5, 6)), ((3, 4, 5), (5,)), ((1, 1, 2, 3), (1, 3, 4)),
          ((2, 40001), (40001, 3)), ((0, 3), (3, 2)), ((2, 0), (0, 3)),
          ((2, 3), (3, 0)), ((0,), (0,)), ((0, 2, 3), (1, 3, 4))]
BATCHED = [((5, 7, 3), (5, 3, 2)), ((7, 3), (5, 3, 2)), ((3,), (2, 5, 3, 2)),
           ((2, 1, 3, 4), (5, 4, 2)), ((5, 1, 3, 4), (2, 4, 2)), ((2, 3, 3, 4), (2, 1, 4, 2)),
           ((2, 1, 3, 1, 2, 3), (1, 4, 3, 2, 3, 2)), ((32769, 1, 2), (32769, 2, 1)),
           ((2, 2, 17000), (2, 17000, 2))]


def reference(a, b):
    return np.matmul(a, b, dtype=np.result_type(a, np.float64)).astype(a.dtype)


def calls(shapes):
    return lambda rng, dtype: (([random(rng, dtype, a), random(rng, dtype, b)], {})
                               for a, b in shapes)


ROWS = [
    Row("matmul", ["f32", "f64"] + COMPLEXES, reference, calls(SINGLE), ulps_of_largest=64,
        always=["f32"], seldom=["f64", "c64"], oclgrind=False),
    Row("matmul", ["f16"], reference, calls(SINGLE), ulps_of_largest=1, label="widened",
        oclgrind=False),
    Row("matmul", FLOATS + COMPLEXES, reference, calls(BATCHED), ulps_of_largest=64,
        always=["f32"], label="batched", oclgrind=False),
]
