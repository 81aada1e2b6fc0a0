"""The functions that the package composes of several operations, against NumPy's.

Every dtype has kernels of its own to compile, so the default run takes few."""
import itertools
import os
import typing
import warnings

import clmux
import numpy as np
import pytest
from clmux._functions.quantiles import Method
from support import random, same

IS_EXHAUSTIVE = bool(os.getenv("CLMUX_TEST_ALL_OPS"))
IS_NUMPY_1 = np.__version__.startswith("1.")
exhaustive = pytest.mark.skipif(not IS_EXHAUSTIVE, reason="needs CLMUX_TEST_ALL_OPS=1")
NAN = np.nan


@pytest.fixture
def gpu(gpu):
    if not gpu.device["fp64"]:
        pytest.skip("expects NumPy's float64")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, about NaN
        yield gpu


def same_parts(array, expected):
    """Unlike `same`, this tells which part of a complex number is NaN."""
    same(array, expected)
    np.testing.assert_array_equal(array.numpy().reshape(-1).view("f4"),
                                  np.reshape(expected, -1).view("f4"))


def complex_numbers(parts):
    """Every pair of these parts, twice, shuffled."""
    pairs = np.float32(list(itertools.product(parts, repeat=2)) * 2)
    return np.random.default_rng(1).permutation(pairs.view("c8")[:, 0]).reshape(len(parts), -1)


def test_complex_numbers_sort_by_their_parts_with_nan_last(gpu):
    host = complex_numbers([-1, 0, 2, np.inf, NAN])
    same(clmux.argsort(gpu.asarray(host)), np.argsort(host, kind="stable"))


@exhaustive
@pytest.mark.parametrize("parts", [[-np.inf, -0.0, 0, 2, np.inf], [-1, 0, 2, NAN]])
def test_all_that_follows_from_the_order_of_complex_numbers(gpu, parts):
    host = complex_numbers(parts)
    z = gpu.asarray(host)
    for axis in None, 0, 1:
        same_parts(clmux.sort(z, axis), np.sort(host, axis))
        same(z.argsort(axis), host.argsort(axis, kind="stable"))
        same(z.argmax(axis), host.argmax(axis))
        same(z.argmin(axis, keepdims=True), host.argmin(axis, keepdims=True))
        same_parts(z.max(axis), host.max(axis))
        same_parts(z.min(axis, keepdims=True), host.min(axis, keepdims=True))
    same(clmux.argsort(z, descending=True), np.argsort(-host, kind="stable"))
    same(clmux.lexsort(z[:2]), np.lexsort(host[:2]))
    table = np.sort(host[0])
    for side in "left", "right":
        same(clmux.searchsorted(table, z, side), np.searchsorted(table, host, side))
    same(clmux.isin(z, z[0]), (host[..., None] == host[0]).any(-1))
    same(clmux.isin(z, z[:0], invert=True), np.ones(host.shape, bool))
    values, firsts, inverse, counts = clmux.unique(z, True, True, True)
    distinct = np.unique(host[~np.isnan(host)])
    expected = np.append(distinct, np.sort(host[np.isnan(host)])[:1])
    same_parts(values, expected)
    same_parts(z.ravel()[firsts], expected)
    places = np.searchsorted(distinct, host)
    same(inverse, places)
    same(counts, np.bincount(places.ravel()))
    assert clmux.unique_values(z).size == distinct.size + np.isnan(host).sum()
    same(clmux.unique(z[:0]), host.ravel()[:0])


def test_quantiles_that_pick_an_element_keep_all_of_its_bits(gpu):
    host = 1_700_000_000_000_000_001 + np.int64([[4, 0, 2, 8], [1, 7, 5, 3]])
    for method in "lower", "higher", "nearest", "inverted_cdf":
        same(clmux.percentile(gpu.asarray(host), [0, 40, 100], 1, method=method),
             np.percentile(host, [0, 40, 100], 1, method=method))


def test_a_quantile_beside_an_infinity_is_infinite(gpu):
    host = np.float64([1, -np.inf, 2])
    same(clmux.quantile(gpu.asarray(host), 0.4, method="hazen"),
         np.quantile(host, 0.4, method="hazen"))


@exhaustive
def test_a_quantile_has_the_precision_of_q_too(gpu):
    x = gpu.asarray(np.float32([1, 2, 4]))
    for q, dtype in (0.75, "f4"), (np.float64(0.75), "f8"), (np.float32([0.75]), "f4"):
        same(clmux.quantile(x, q), np.full(np.shape(q), 3, dtype))


@exhaustive
@pytest.mark.parametrize("method", typing.get_args(Method))
def test_every_method_of_quantiles(gpu, method):
    if IS_NUMPY_1 and method == "closest_observation":
        pytest.skip("NumPy 1 rounds halves to the wrong side")
    floats = random((3, 2, 10), "f8")
    floats[0, 0, 3:5] = floats[1, 1] = NAN
    shares = np.arange(21) / 20
    for host, name in itertools.product((floats, random((3, 2, 10), "i8")),
                                        ("quantile", "nanquantile")):
        for q, axis, keepdims in (shares, -1, False), (0.3, None, False), (shares, (0, 2), True):
            expected = getattr(np, name)(host, q, axis, method=method, keepdims=keepdims)
            actual = getattr(clmux, name)(gpu.asarray(host), q, axis, method=method,
                                          keepdims=keepdims)
            same(actual, np.asarray(expected, actual.dtype if IS_NUMPY_1 else None), 1e-12)


@exhaustive
def test_weights_count_like_repeats(gpu):
    host, weights = random((3, 7), "f8"), np.array([0, 2, 1, 0, 3, 2, 0])
    host[1, 2] = host[2, 1:6] = NAN
    x, shares = gpu.asarray(host), np.arange(17) / 16
    for name in "quantile", "nanquantile":
        for given, axis in (weights, 1), (np.tile(weights, (3, 1)), None):
            same(getattr(clmux, name)(x, shares, axis, method="inverted_cdf", weights=given),
                 getattr(np, name)(host.repeat(weights, 1), shares, axis, method="inverted_cdf"))
    for wrong in -weights, 0 * weights, weights + np.inf, weights[1:]:
        with pytest.raises(clmux.InvalidArgumentError, match="weights"):
            clmux.quantile(x, 0.5, 1, method="inverted_cdf", weights=wrong)
    with pytest.raises(clmux.InvalidArgumentError, match="inverted_cdf"):
        clmux.quantile(x, 0.5, 1, weights=weights)


PADDINGS = [
    ("maximum", {"stat_length": ((1, 2), (9, 3))}), ("minimum", {}), ("mean", {}),
    ("median", {"stat_length": 2}), ("linear_ramp", {"end_values": ((0, 9), (200, 1))}),
    ("reflect", {"reflect_type": "odd"}), ("symmetric", {"reflect_type": "odd"})]


@pytest.mark.parametrize("dtype", ["i8", "u1", "f4"] if IS_EXHAUSTIVE else ["i8"])
@pytest.mark.parametrize("mode, options", PADDINGS if IS_EXHAUSTIVE else PADDINGS[:1])
def test_padding(gpu, mode, options, dtype):
    for shape, widths in ((3, 4), ((1, 0), (2, 3))), ((3, 4), 49), ((1, 2), 2), ((3, 4), 0):
        host = random(shape, dtype)
        same(clmux.pad(gpu.asarray(host), widths, mode, **options),
             np.pad(host, widths, mode, **options), 1e-3 * (dtype == "f4"))


@exhaustive
def test_a_wider_out_sets_the_precision_of_a_sum(gpu):
    x = gpu.full(2, 60000, np.float16)
    same(x.sum(out=gpu.zeros((), "f4")), np.float32(120000))
    same(x.cumsum(out=gpu.zeros(2, "f4")), np.float32([60000, 120000]))
    same(clmux.cumulative_sum(x, out=gpu.zeros(2, "f4")), np.float32([60000, 120000]))
    same(np.add.reduce(x, out=gpu.zeros((), "f4")), np.float32(120000))


@exhaustive
def test_integers_do_not_wrap_around_on_their_way_to_an_out_of_floats(gpu):
    host = np.int64([2**62, 2**62, 4])
    for call in np.sum, np.add.reduce:
        same(call(gpu.asarray(host), out=gpu.zeros(())), call(host, out=np.zeros(())))


def test_a_python_number_widens_a_product_of_integers(gpu):
    host = np.uint8([200, 3])
    x = gpu.asarray(host)
    same(np.dot(x, 2), np.int64([400, 6]))
    same(clmux.kron(300, x), np.kron([300], host))
    same(np.dot(gpu.ones(2, "f4"), 2.5), np.float32([2.5, 2.5]))


@exhaustive
def test_an_integer_has_a_negative_power_only_if_that_is_on_the_device(gpu):
    x = gpu.asarray([2, 1, -1, 0])
    with pytest.raises(ValueError, match="negative powers"):
        x ** -1
    same(x ** gpu.full(4, -1), np.int64([0, 1, -1, 0]))


@exhaustive
def test_subtract_reduces_and_accumulates(gpu):
    host = random((3, 4), "i8")
    x = gpu.asarray(host)
    same(np.subtract.reduce(x), np.subtract.reduce(host))
    same(np.subtract.reduce(x, initial=5), np.subtract.reduce(host, initial=5))
    same(np.subtract.reduce(gpu.asarray(np.uint8([1, 3])), out=gpu.zeros((), int)), np.int64(-2))
    same(np.subtract.accumulate(x[0]), np.subtract.accumulate(host[0]))
    with pytest.raises(ValueError, match="one axis"):
        np.subtract.reduce(x, None)


def test_at_applies_any_ufunc_in_the_order_of_the_indices(gpu):
    host = np.int64([100, 200, 300, 400])
    x = gpu.asarray(host)
    for each in host, x:
        np.remainder.at(each, [2, 0, 2, -2], [70, 30, 11, 5])
        np.negative.at(each, [1, 3, 1])
    same(x, host)


def test_a_value_beyond_the_dtype_does_not_win_at_an_index(gpu):
    for ufunc, values in (np.maximum, np.int64([-1, 9])), (np.minimum, np.int64([256, 3])):
        host = np.uint8([5, 5])
        x = gpu.asarray(host)
        ufunc.at(host, [0, 1], values)
        ufunc.at(x, [0, 1], values if ufunc is np.maximum else gpu.asarray(values))
        same(x, host)


def test_reduceat_takes_indices_in_any_order(gpu):
    host, starts = random(8, "i8"), [0, 4, 1, 5, 5, 7, 2]
    for ufunc in np.add, np.subtract:
        same(ufunc.reduceat(gpu.asarray(host), starts), ufunc.reduceat(host, starts))
    for wrong in -1, 8:
        with pytest.raises(IndexError, match="from 0 to 7"):
            np.add.reduceat(gpu.asarray(host), [wrong])


@exhaustive
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_i0_and_spacing(gpu, dtype):
    info = np.finfo(dtype)
    host = np.array([0, -0.0, -1, 0.3, 8, 19.9, 20, -21, 80, 700, NAN], dtype)
    same(clmux.i0(gpu.asarray(host)), np.i0(host.astype(float)).astype(dtype), 16 * float(info.eps))
    host = np.append(host, np.array([info.max, -info.tiny, np.inf, -np.inf], dtype))
    same(np.spacing(gpu.asarray(host)), np.spacing(host))


@pytest.mark.parametrize("dtype", ["i8", "u8", "i1", "u2", "i4"] if IS_EXHAUSTIVE else ["i8"])
def test_bitwise_count(gpu, dtype):
    info = np.iinfo(dtype)
    host = np.random.default_rng(1).integers(info.min, info.max, 20, dtype)
    host[:3] = 0, info.min, info.max
    same(clmux.bitwise_count(gpu.asarray(host)), np.uint8(list(map(int.bit_count, host.tolist()))))


@exhaustive
def test_arithmetic_of_polynomials(gpu):
    host = np.int64([0, 2, -1, 3])
    for name in "polyadd", "polysub", "polymul":
        for other in [4, 5], [0]:
            same(getattr(clmux, name)(gpu.asarray(host), other), getattr(np, name)(host, other))


@pytest.mark.parametrize("function", [clmux.var, clmux.nanstd, clmux.nanmean])
def test_an_integer_dtype_that_the_daemon_would_refuse_is_refused_by_the_call(gpu, function):
    with pytest.raises(clmux.TypeMismatchError, match="float or complex dtype"):
        function(gpu.zeros(3, "i4"), dtype=int)


def test_scalars_are_keys_but_do_not_repeat_lists(gpu):
    labels, floats = gpu.asarray([3, 1, 3]), gpu.asarray([0.5, NAN])
    assert {3: "three"}[labels[0]] == "three" and hash(floats[0]) == hash(0.5)
    assert len({hash(floats[1]) for _ in range(2)}) == 1
    with pytest.raises(TypeError, match="unhashable"):
        hash(labels[0, ...])
    same([1, 2] * labels[0], np.int64([3, 6]))
