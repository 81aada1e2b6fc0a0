"""Infinities, NaNs, signed zeros, and the accuracy of the functions that the daemon has itself."""
import numpy as np
import pytest
import scipy.special

from ops_driver import EVERYTHING, assert_matches, run
from ops_table_elementwise import combinations, pair

COMPLEX_FUNCTIONS = "sqrt exp log sin cos tan sinh cosh tanh".split() + [
    "arc" + name for name in "sin cos tan sinh cosh tanh".split()]


@pytest.mark.parametrize("part", [np.float32, np.float64][:1 + EVERYTHING])
@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_complex_functions_follow_annex_g(ops_client, name, part):
    """NumPy has these from the C library. Signs are left open where the input is not finite."""
    sizes = np.array([0, 0.5, 1, 2, np.inf], part)
    z = pair(*combinations(np.concatenate([sizes, -sizes, [part(np.nan)]]), 2))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    actual = run(ops_client, name, z)
    is_open = np.isnan(z) | (np.isinf(z) & (np.isnan(expected) | (expected == 0)))
    if name in ("tan", "tanh"):
        is_open |= np.isinf(z.real) & np.isinf(z.imag)
    for got, wanted in (actual.real, expected.real), (actual.imag, expected.imag):
        assert_matches(abs(got), abs(wanted), ulps=16)
        differs = (np.signbit(got) != np.signbit(wanted)) & ~is_open & ~np.isnan(wanted)
        assert not differs.any(), z[differs]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name, ulps", [("exp", 3), ("expm1", 3), ("log", 3), ("log1p", 3),
                                        ("tanh", 5), ("sin", 4), ("cos", 4), ("erf", 16)])
def test_functions_at_every_magnitude(ops_client, device, name, ulps, dtype):
    if dtype == np.float64 and not device["fp64"]:
        pytest.skip("needs fp64")
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    lowest, highest = np.log([limits.smallest_subnormal, limits.max]).astype(float)
    for _ in range(100 if EVERYTHING else 4):
        x = np.concatenate([np.exp(rng.uniform(lowest, highest, 250)) * rng.choice([-1, 1], 250),
                            rng.uniform(lowest - 2, highest + 2, 250), rng.uniform(-2, 2, 250),
                            1 + rng.standard_normal(125) / 1000,
                            rng.integers(1, 10**4, 125) * np.pi / 2]).astype(dtype)
        with np.errstate(all="ignore"):
            expected = (scipy.special.erf(x.astype(float)) if name == "erf"
                        else getattr(np, name)(x.astype(np.longdouble))).astype(dtype)
        if device["platform"] == "rusticl":  # it flushes subnormal results to 0
            is_normal = ~(abs(expected) < limits.tiny)
            x, expected = x[is_normal], expected[is_normal]
        assert_matches(run(ops_client, name, x), expected, ulps)


def test_a_bool_is_true_for_any_byte_but_zero(ops_client):
    raw = ops_client.upload(np.uint8([0, 1, 2, 255]))
    truths = dict(buffer=raw, dtype="bool")
    assert ops_client.call("buffer.read", id=truths, as_="list")["data"] == [False] + [True] * 3
    for name, other, expected in ("add", 0, [0, 1, 1, 1]), ("bitwise_and", True, [0, 1, 1, 1]):
        out = ops_client.call("op", name=name, in_=[truths, {"scalar": other}], promote=True)
        assert ops_client.values(out["id"]) == expected
