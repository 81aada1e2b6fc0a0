"""Each line of everyday_lines.txt gives NumPy's result, without its arrays leaving the device."""
import contextlib
import os
from pathlib import Path

import clmux
import numpy as np
import pytest

EVERYTHING = bool(os.environ.get("CLMUX_TEST_ALL_OPS"))
IS_NUMPY_1 = np.__version__.startswith("1.")
LINES = [line for line in Path(__file__).with_name("everyday_lines.txt").read_text().splitlines()
         if line and not line.startswith("#")]
# A line may read a count, a verdict or the two ends of a range.
READ_ELEMENTS_MAX = 2


def variables():
    rng = np.random.default_rng(3)
    x, y, m, t = (rng.standard_normal(shape, np.float32) for shape in (12, 12, (4, 6), (2, 3, 4)))
    return dict(x=x, y=y, m=m, t=t, z=x + 1j * y, p=abs(y) + np.float32(0.5),
                n=np.where(y > 0.5, np.float32("nan"), x), a=m @ m.T + np.eye(4, dtype=np.float32),
                k=np.array([3, 0, 1, 3, 2, 2, 0, 4, 1, 1, 3, 0]),
                image=rng.integers(256, size=(3, 2), dtype=np.uint8))


def run(line, names):
    """The value of an expression, and all the variables afterwards."""
    scope = {"np": np, **names}
    try:
        code = compile(line, "line", "eval")
    except SyntaxError:
        code = compile(line, "line", "exec")
    return eval(code, scope), [scope[name] for name in names]


@contextlib.contextmanager
def promoting_as_numpy_2():
    if not IS_NUMPY_1:
        yield
        return
    np._set_promotion_state("weak")
    try:
        yield
    finally:
        np._set_promotion_state("legacy")


def assert_same(actual, expected, line):
    if isinstance(expected, (list, tuple)):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_same(*pair, line)
    elif not isinstance(expected, (np.ndarray, np.generic)):
        assert actual == expected
    elif not isinstance(actual, clmux.Array):
        assert "histogram" in line, "only a histogram's edges are on the host"
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
    else:
        assert actual.shape == expected.shape
        # Many of NumPy 1's functions give doubles for single precision.
        assert actual.dtype == expected.dtype or (
            IS_NUMPY_1 and np.promote_types(actual.dtype, float) == expected.dtype
            and actual.dtype.kind == expected.dtype.kind)
        np.testing.assert_allclose(actual.numpy() * 1, expected * 1, rtol=2e-4, atol=2e-5)


@pytest.fixture(scope="module")
def strict(daemon):
    with clmux.connect(host_fallback=False) as connection:
        if not connection.device["fp64"]:
            pytest.skip("NumPy's dtypes need fp64")
        yield connection


@pytest.mark.parametrize("line", [line.removeprefix("* ") for line in LINES
                                  if EVERYTHING or line.startswith("*")])
def test_line(strict, line, monkeypatch):
    with promoting_as_numpy_2(), np.errstate(all="ignore"):
        expected = run(line, variables())

    def read_little(array, read=clmux.Array.numpy):
        assert array.size <= READ_ELEMENTS_MAX, f"{array!r} went to the host"
        return read(array)

    with monkeypatch.context() as patch:
        patch.setattr(clmux.Array, "numpy", read_little)
        actual = run(line, {name: strict.asarray(each) for name, each in variables().items()})
    assert_same(actual, expected, line)


def test_r_and_c_join_as_numpys_do(strict):
    x, m = (variables()[name] for name in "xm")
    on_device = strict.asarray(x), strict.asarray(m)
    for line in "r_[x, 0.5, x[:2]]", "r_[x, 1:3, [4]]", "r_[m, m]", "c_[m, x[:4]]":
        actual = eval(line, dict(zip("xm", on_device), r_=clmux.r_, c_=clmux.c_))
        assert_same(actual, eval(line, dict(x=x, m=m, r_=np.r_, c_=np.c_)), line)


@pytest.mark.parametrize("dtype", ["f4", "f2", "f8"] if EVERYTHING else ["f4"])
def test_frexp_and_ldexp_are_exact(strict, dtype):
    info = np.finfo(dtype)
    x = np.array([0, -0.0, 1, -0.7, info.max, info.tiny, info.tiny * 0.3, -info.smallest_subnormal,
                  np.inf, np.nan], dtype)
    shifts = np.int32([[0, 5, -1, info.maxexp, info.minexp - info.nmant, 2**31 - 1, -2**31]]).T
    with np.errstate(all="ignore"):
        expected = *np.frexp(x), np.ldexp(x, shifts)
    on_device = strict.asarray(x)
    for actual, wanted in zip((*np.frexp(on_device), np.ldexp(on_device, shifts)), expected):
        assert actual.dtype == wanted.dtype
        np.testing.assert_array_equal(actual.numpy(), wanted)
        assert (np.signbit(actual.numpy()) == np.signbit(wanted))[..., :-1].all()


if EVERYTHING:
    @pytest.mark.skipif(not hasattr(np, "matvec"), reason="needs NumPy 2.2")
    def test_the_newer_ufuncs(strict, monkeypatch):
        test_line(strict, "np.matvec(m, x[:6]), np.vecmat(z[:4], m), np.vecdot(m, m, axis=0)",
                  monkeypatch)

    def test_polyfit_uses_the_hosts_lapack_and_gives_a_device_array(strict):
        x, y, weights = (variables()[name].astype(float) for name in "xyp")
        assert_same(np.polyfit(strict.asarray(x), y, 2, w=weights), np.polyfit(x, y, 2, w=weights),
                    "polyfit")
