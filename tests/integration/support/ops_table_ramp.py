import numpy as np

from ops_driver import FLOATS, INTEGERS, SIZES, Row
from wire import DTYPES


def exact_arange(stop, dtype, start=0, step=1):
    return np.array(range(start, stop, step), DTYPES[dtype])


def integer_calls(rng, dtype):
    limits = np.iinfo(DTYPES[dtype])
    low, high = int(limits.min), int(limits.max)
    for size in SIZES:
        yield [], dict(stop=min(size, high + 1), dtype=dtype)
    for start, stop, step in [(low, high, high // 5), (high, low, -(high // 7)), (5, 2, 1),
                              (high - 3, high, 1), (high, high - 1, -100)]:
        yield [], dict(start=start, stop=stop, step=step, dtype=dtype)


def float_calls(rng, dtype):
    for size in SIZES:
        start, step = rng.standard_normal(2).tolist()
        yield [], dict(start=start, stop=start + size * step, step=step, dtype=dtype)
    yield [], dict(start=1, stop=1.3, step=0.1, dtype=dtype)
    yield [], dict(start=1, stop=-1, dtype=dtype)


def linspace_calls(rng, dtype):
    for num in 2, *SIZES:
        for endpoint in False, True:
            start, stop = (100 * rng.standard_normal(2)).tolist()
            yield [], dict(start=start, stop=stop, num=num, endpoint=endpoint, dtype=dtype)


def from_numpy(function):
    return lambda dtype, **params: function(**params, dtype=DTYPES[dtype])


ROWS = [
    Row("arange", INTEGERS, exact_arange, integer_calls, label="integers"),
    Row("arange", FLOATS, from_numpy(np.arange), float_calls),
    Row("linspace", FLOATS, from_numpy(np.linspace), linspace_calls),
]
