import functools

import numpy as np

from ops_driver import COMPLEXES, Row, random

REALS = ["f32", "f64"]


def reference(name, x, axis):
    wide = x.astype(np.result_type(x, np.float64))
    return getattr(np.fft, name)(wide, axis=axis).astype(np.result_type(x, np.complex64))


def row(name, dtypes, label, cases, **options):
    def calls(rng, dtype):
        return (([random(rng, dtype, shape)], dict(axis=axis)) for shape, axis in cases)

    return Row(name, dtypes, functools.partial(reference, name), calls, ulps_of_largest=8,
               label=label, **{"oclgrind": False, **options})


# Each length and number of rows is a plan of its own to compile, so the cases share them.
ROWS = [
    row("fft", REALS + COMPLEXES, "axes", always=["f32", "c64"], oclgrind=True,
        cases=[((34, 18), -1), ((2, 18, 17), 1), ((18, 34), 0), ((17, 18, 2), -2), ((1,), 0),
               ((3, 1, 5), 1), ((0, 4), 1), ((4, 0), 0)]),
    row("ifft", REALS + COMPLEXES, "prime", [((3, 17), -1), ((17, 3), 0), ((2, 1), 1)],
        always=["c128", "f64"]),
    row("ifft", COMPLEXES, "passes", [((2, 16384), -1)], always=["c64"]),
    row("rfft", REALS, "", always=["f32"],
        cases=[((3, 1024), -1), ((4, 15), -1), ((2, 18, 17), 1), ((2, 19), -1), ((1,), 0)]),
]
