"""The Fourier transforms. A GPU compiles for each length, so the rows share a few."""
import functools

import numpy as np

from ops_driver import COMPLEXES, EVERYTHING, Row, random

REALS = ["f32", "f64"]


def reference(name, x, **params):
    if "s" in params:
        params["axes"] = params.get("axes", range(-len(params["s"]), 0))
        params["s"] = [x.shape[axis] if n == -1 else n
                       for n, axis in zip(params["s"], params["axes"])]
    result = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), **params)
    precision = np.result_type(x, np.complex64)
    return result.astype(precision if result.dtype.kind == "c" else np.finfo(precision).dtype)


def row(name, dtypes, cases, always=("f32",), **options):
    def calls(rng, dtype):
        return (([random(rng, dtype, shape)], dict(params)) for shape, params in cases)

    return Row(name, dtypes, functools.partial(reference, name), calls, ulps_of_largest=8,
               always=always, **options)


# Every radix; one pass and several, along the last axis and another; Bluestein's; and no work.
COMPLEX = [((34, 18), {}), ((2, 160, 3), dict(axis=1)), ((1001,), dict(norm="ortho")),
           ((3, 17), {}), ((3, 1, 5), dict(axis=1)), ((0, 4), {}), ((4, 0), dict(axis=0)),
           ((2, 25), dict(n=18)), ((2, 5), dict(n=18, norm="forward")), ((2, 16384), {}),
           ((2, 1031, 2), dict(axis=-2)), ((67, 3), dict(axis=0))]
# An even length in one pass, with its pairs in place and apart; an odd one; and Bluestein's.
REAL = [((3, 64), {}), ((3, 61), dict(n=64, norm="ortho")), ((15, 3), dict(axis=0)),
        ((2, 34), {}), ((2, 1), {}), ((2, 2), {}), ((2, 32768), {})]
HALVES = [((3, 33), {}), ((9, 3), dict(axis=0, n=12, norm="forward")), ((3, 5), dict(n=15)),
          ((2, 18), {}), ((2, 1), dict(n=1)), ((2, 16385), {})]
SEVERAL = [((6, 18), {}), ((2, 7, 20), dict(s=[6, 18], norm="ortho")),
           ((6, 2, 18), dict(axes=[0, -1], s=[-1, 18]))]
# Each of these shares its programs with another operation, whose row runs under Oclgrind.
SHARED = dict(oclgrind=EVERYTHING)

ROWS = [
    row("fft", REALS + COMPLEXES, COMPLEX, always=("c64",)),
    row("ifft", REALS + COMPLEXES, COMPLEX, always=("f32", "c128"), **SHARED),
    row("rfft", REALS, REAL, always=REALS),
    row("ihfft", REALS, REAL, **SHARED),
    row("irfft", REALS + COMPLEXES, HALVES, always=("c64",)),
    row("hfft", REALS + COMPLEXES, HALVES, always=("f32", "c128"), **SHARED),
    row("fftn", REALS + COMPLEXES, SEVERAL + [((6, 6), dict(axes=[1, 1]))], **SHARED),
    row("ifftn", REALS + COMPLEXES, SEVERAL, always=("c64",), **SHARED),
    row("rfftn", REALS, SEVERAL, **SHARED),
    row("irfftn", REALS + COMPLEXES, SEVERAL, always=("c64",), **SHARED),
]
