import functools

import scipy.signal.windows

from ops_driver import FLOATS, SIZES, Row
from wire import DTYPES


def reference(name, length, periodic, dtype):
    window = getattr(scipy.signal.windows, name)(length, sym=not periodic)
    return window.clip(min=0).astype(DTYPES[dtype])  # SciPy's Blackman starts at -1e-17


def calls(rng, dtype):
    for length in (2, *SIZES):
        for periodic in False, True:
            yield [], dict(length=length, periodic=periodic, dtype=dtype)


# Blackman's has the fourth power of a sine, and so twice the error of the others.
ROWS = [Row(f"window.{name}", FLOATS, functools.partial(reference, name), calls,
            ulps_of_largest=ulps) for name, ulps in dict(hann=4, hamming=4, blackman=8).items()]
