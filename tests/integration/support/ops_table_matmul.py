import numpy as np

from ops_driver import ANY, Row, random

# Vectors, tiny matrices, whole matrices with ragged and with aligned edges, and long sums.
SINGLE = [((1, 1), (1, 1)), ((7, 5), (5, 3)), ((7,), (7,)), ((7,), (7, 3)), ((3, 7), (7,)),
          ((9, 112), (112,)), ((24,), (24, 40)), ((1031,), (1031,)), ((21, 19), (19, 18)),
          ((20, 24), (24, 24)), ((12, 80), (80, 12)), ((133, 257), (257, 165)),
          ((2, 40001), (40001, 3)), ((12, 17000), (17000, 12))]
EMPTY = [((0, 3), (3, 2)), ((2, 0), (0, 3)), ((2, 3), (3, 0)), ((0,), (0,)), ((0, 2, 3), (1, 3, 4))]
BATCHED = [((2, 3, 4, 5), (5, 6)), ((3, 4, 5), (5,)), ((1, 1, 2, 3), (1, 3, 4)),
           ((5, 7, 3), (5, 3, 2)), ((7, 3), (5, 3, 2)), ((3,), (2, 5, 3, 2)),
           ((2, 1, 3, 4), (5, 4, 2)), ((2, 3, 3, 4), (2, 1, 4, 2)), ((2, 12, 5), (2, 5, 13)),
           ((2, 1, 3, 1, 2, 3), (1, 4, 3, 2, 3, 2)), ((32769, 1, 2), (32769, 2, 1)),
           ((2, 2, 17000), (2, 17000, 2))]
TENSORDOTS = [((3, 4, 5), (4, 5, 2), {}), ((3, 4), (2,), dict(axes=0)), ((), (), dict(axes=0)),
              ((3, 4, 5), (4, 3, 2), dict(axes=[[1, 0], [0, 1]])),
              ((3, 4, 5), (5, 2, 3), dict(axes=[[0, -1], [-1, 0]])),
              ((3, 4), (3, 2), dict(axes=[0, 0])), ((3, 0), (0, 2), dict(axes=1))]
EINSUMS = [("ij,jk", (3, 4), (4, 5)), ("ij,kj->ki", (13, 4), (12, 4)), ("ii", (4, 4)),
           ("ii->i", (4, 4)), ("ijk->j", (3, 4, 5)), ("ij->", (9, 70)), ("bA", (2, 3)),
           ("i,j", (3,), (4,)), ("ij,ij->i", (5, 33), (5, 33)), (",i", (), (3,)),
           ("...ij, ...j -> ...i", (2, 1, 3, 4), (5, 4)), ("i...i", (3, 2, 3)),
           ("ij,ij->j", (1, 4), (3, 4)), ("ij,k->i", (3, 4), (5,)), ("ij,j->i", (3, 0), (0,)),
           ("ij,jk,kl->il", (9, 2), (2, 9), (9, 3)), ("ab,bc,cd,da", *[(3, 3)] * 4)]


def in_double(function):
    def reference(*inputs, **params):
        wide = [x.astype(np.result_type(x, float)) if x.dtype.kind in "fc" else x for x in inputs]
        return np.asarray(function(*wide, **params)).astype(inputs[0].dtype)

    return reference


def factors(rng, dtype, *shapes):
    """Booleans are mostly false, or every long sum of them would be true."""
    if dtype == "bool":
        return [np.asarray(rng.random(shape) < np.prod(shape) ** -0.25 / 2 if np.prod(shape)
                           else np.zeros(shape, bool)) for shape in shapes]
    return [random(rng, dtype, shape) for shape in shapes]


def matmuls(rng, dtype):
    return ((factors(rng, dtype, a, b), {}) for a, b in SINGLE + EMPTY + BATCHED)


def tensordots(rng, dtype):
    return ((factors(rng, dtype, a, b), params) for a, b, params in TENSORDOTS)


def einsums(rng, dtype):
    return ((factors(rng, dtype, *shapes), dict(subscripts=subscripts))
            for subscripts, *shapes in EINSUMS)


@in_double
def einsum(*inputs, subscripts):
    return np.einsum(subscripts, *inputs)


NOT_HALF = [dtype for dtype in ANY if dtype != "f16"]
SELDOM = ["u8", "i16", "u16", "u32", "i32", "u64", "i64", "f64", "c64"]

ROWS = [
    Row("matmul", NOT_HALF, in_double(np.matmul), matmuls, ulps_of_largest=256,
        always=["f32", "c128", "i8", "bool"], seldom=SELDOM),
    Row("matmul", ["f16"], in_double(np.matmul), matmuls, ulps_of_largest=1, label="widened"),
    Row("tensordot", ANY, in_double(np.tensordot), tensordots, ulps_of_largest=4, always=["f32"]),
    Row("einsum", ANY, einsum, einsums, ulps_of_largest=8, always=["f32"]),
]
