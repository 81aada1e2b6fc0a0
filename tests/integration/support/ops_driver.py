"""Checks built-in operations against NumPy and SciPy.

Each file ops_table_FAMILY.py has a list ROWS, and test_ops.py runs them all. A kernel takes most
of a second to compile on a CPU device, so a row runs with only some of its dtypes, chosen so that
a family covers them all. CLMUX_TEST_ALL_OPS=1 runs every row with every dtype.
"""
import dataclasses
import importlib
import os
import typing
from pathlib import Path

import numpy as np

from wire import DTYPES

INTEGERS = "u8 i8 u16 i16 u32 i32 u64 i64".split()
FLOATS = "f16 f32 f64".split()
COMPLEXES = "c64 c128".split()
REALS = INTEGERS + FLOATS
ALL = REALS + COMPLEXES
ANY = ALL + ["bool"]

# Empty, one, primes, just past a work-group, and just past a work-group of 16-byte vectors.
SIZES = (0, 1, 7, 257, 1031, 4099)

CANARY, CANARY_BYTES = 0xA5, 1024
EVERYTHING = bool(os.environ.get("CLMUX_TEST_ALL_OPS"))


@dataclasses.dataclass
class Row:
    op: str
    dtypes: list
    # reference(*inputs, **params) is the right result. Without `promote`, bool stands for u8.
    reference: typing.Callable
    # calls(rng, dtype name) yields (inputs, params). An input that is no ndarray is a scalar.
    calls: typing.Callable
    # The error allowed, in epsilons of the result's dtype: times each element's magnitude, and
    # times the largest magnitude. With neither, even the signs of zeros must match.
    ulps: float = 0
    ulps_of_largest: float = 0
    always: tuple = ()  # dtypes that are never left out
    seldom: tuple = ()  # dtypes so slow to compile that they run only with CLMUX_TEST_ALL_OPS
    label: str = ""  # tells apart the rows of one operation
    promote: bool = False  # the calls ask for NumPy's promotion, as those with bool always do
    updates: bool = False  # the first input stands for `out`, which the operation changes
    oclgrind: bool = True  # false for kernels that are not the project's own


def random(rng, dtype, shape):
    """Integers from the whole range, or floats of ordinary size."""
    dtype = DTYPES.get(dtype, dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = 3 * rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 3j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def tables():
    paths = sorted(Path(__file__).parent.glob("ops_table_*.py"))
    return {path.stem[len("ops_table_"):]: importlib.import_module(path.stem).ROWS
            for path in paths}


def select(rows, turn=0):
    """(row, dtype) pairs that cover every row and every dtype. Each `turn` gives other ones."""
    if EVERYTHING:
        return [(row, dtype) for row in rows for dtype in row.dtypes]
    uses = dict.fromkeys(ALL[::-1] + ["bool"] if turn % 2 else ANY, 0)
    pairs = []
    for row in rows:
        rarest = min((dtype for dtype in uses if dtype in row.dtypes), key=uses.get)
        for dtype in row.always if row.always and not turn else [rarest]:
            uses[dtype] += 1
            pairs.append((row, dtype))
    for dtype in (dtype for dtype, count in uses.items() if not count and not turn):
        pairs += [(row, dtype) for row in rows if dtype in row.dtypes][:1]
    return [(row, dtype) for row, dtype in pairs if dtype not in row.seldom]


def operand(client, value):
    if isinstance(value, np.ndarray):
        return client.upload(value)
    value = value.item() if isinstance(value, np.generic) else value
    return {"scalar": [value.real, value.imag] if isinstance(value, complex) else value}


def run(client, name, /, *inputs, promote=None, **params):
    """The result of an operation on arrays and scalars, in a buffer that the daemon creates."""
    operands = [operand(client, value) for value in inputs]
    out = client.call("op", name=name, in_=operands, params=params, promote=promote)["id"]
    result = client.read(out)
    free(client, out, *operands)
    return result


def free(client, *operands):
    for buffer in operands:
        if isinstance(buffer, int):
            client.notify("free", id=buffer)


def run_update(client, name, target, inputs, params, promote):
    """What an operation makes of a copy of `target`."""
    out, *operands = [operand(client, value) for value in (target, *inputs)]
    client.call("op", name=name, in_=operands, out=out, params=params, promote=promote)
    result = client.read(out)
    free(client, out, *operands)
    return result


def run_between_canaries(client, name, inputs, params, like, promote=None):
    operands = [operand(client, value) for value in inputs]
    whole = client.create("u8", like.nbytes + 2 * CANARY_BYTES, fill=CANARY)
    out = client.call("buffer.view", src=whole, offset=CANARY_BYTES, count=like.nbytes,
                      dtype=like.dtype.name, shape=like.shape)["id"]
    client.call("op", name=name, in_=operands, out=out, params=params, promote=promote)
    raw = client.read(whole)
    assert (raw[:CANARY_BYTES] == CANARY).all() and (raw[-CANARY_BYTES:] == CANARY).all()
    for buffer, value in zip(operands, inputs):
        if isinstance(value, np.ndarray):
            assert client.read(buffer).tobytes() == value.tobytes(), "an input was changed"
    free(client, whole, out, *operands)
    return raw[CANARY_BYTES:-CANARY_BYTES].view(like.dtype).reshape(like.shape)


def assert_matches(actual, expected, ulps=0, ulps_of_largest=0, context=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    actual, expected = actual.ravel(), expected.ravel()
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected, context)
        return
    limits = np.finfo(expected.dtype)
    good = np.ones(expected.shape, bool)
    with np.errstate(all="ignore"):
        size = np.fmax(*(np.where(np.isfinite(part), abs(part), 0).astype(float)
                         for part in (expected.real, expected.imag)))
        allowed = float(limits.eps) * (ulps * np.maximum(size, float(limits.tiny))
                                       + ulps_of_largest * size.max(initial=0))
        for got, wanted in (actual.real, expected.real), (actual.imag, expected.imag):
            close = (got == wanted) | (abs(got.astype(float) - wanted.astype(float)) <= allowed)
            if not ulps and not ulps_of_largest:
                close &= np.signbit(got) == np.signbit(wanted)
            good &= close | (np.isnan(got) & np.isnan(wanted))
    wrong = np.flatnonzero(~good)[:8]
    assert good.all(), f"{context}: at {wrong} got {actual[wrong]}, not {expected[wrong]}"


def check(client, row, dtype, largest=None):
    """Makes the row's calls. Oclgrind needs no canaries, and no array past `largest` elements."""
    checked, promote = 0, row.promote or dtype == "bool"
    for inputs, params in row.calls(np.random.default_rng(ANY.index(dtype)), dtype):
        with np.errstate(all="ignore"):
            expected = np.asarray(row.reference(*inputs, **params))
        if expected.dtype == bool and not promote:
            expected = expected.astype(np.uint8)
        if largest and max(map(np.size, [expected, *inputs])) > largest:
            continue
        context = f"{row.op} of {dtype} {[np.shape(value) for value in inputs]} {params}"
        if row.updates:
            actual = run_update(client, row.op, inputs[0], inputs[1:], params, promote)
        else:
            actual = run(client, row.op, *inputs, promote=promote, **params)
        assert_matches(actual, expected, row.ulps, row.ulps_of_largest, context)
        if not largest and not row.updates:
            again = run_between_canaries(client, row.op, inputs, params, expected, promote)
            assert_matches(again, actual, context=context)
        checked += 1
    assert checked
