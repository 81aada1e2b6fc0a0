"""On a device without double precision, an operation works or is refused by its own call."""
import operator

import clmux
import numpy as np
import pytest
from harness import Daemon
from support import same

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


@pytest.fixture(scope="module")
def daemon(daemon):
    with Daemon("--driver-quirks", "no-fp64", cache_dir=daemon.cache_dir) as running:
        yield running


@pytest.fixture
def gpu(daemon):
    with clmux.connect(daemon.socket) as connection:
        assert not connection.device["fp64"]
        yield connection
        connection.sync()


def test_what_numpy_would_widen_stays_single(gpu):
    ints, floats = gpu.asarray(np.int32([1, 4])), gpu.asarray(np.float32([1, 4]))
    for result, expected in [
        (ints / 2, [0.5, 2]), (ints / ints, [1, 1]), (ints * 0.5, [0.5, 2]), (2 / ints, [2, 0.5]),
        (ints + floats, [2, 8]), (np.sqrt(ints), [1, 2]), (ints.mean(), 2.5),
        (floats + [1., 2.], [2, 6]), (floats + [1, 2], [2, 6]), (np.ones(2) + floats, [2, 5]),
        (floats * np.sqrt(4), [2, 8]), (clmux.dot(floats, [1., 2.]), 9),
        (clmux.where(floats > 2, 1.5, 0.5), [0.5, 1.5]),
        (clmux.evaluate("a + b", a=ints, b=0.5), [1.5, 4.5]),
        (gpu.arange(0, 1, 0.5), [0, 0.5]), (gpu.linspace(0, 1, 3), [0, 0.5, 1]),
        (gpu.hanning(3), [0, 1, 0]),
    ]:
        same(result, np.float32(expected), 1e-6)
    floats += [1., 2.]
    same(floats, np.float32([2, 6]))
    same(ints * 1j, np.complex64([1j, 4j]))
    same(clmux.histogram(ints, 2)[0], [1, 1])


def test_other_functions_of_integers_stay_single_too(gpu):
    ints = gpu.zeros((0, 2), np.int32)
    for result in [
        ints.var(1), clmux.nanstd(ints, 1), clmux.nanmean(ints, 1), clmux.median(ints, 1),
        clmux.quantile(ints, [0.5], 1), clmux.hypot(ints, 2),
        clmux.clip(ints, 0.5, 2), clmux.angle(ints), clmux.concatenate([ints, np.ones((0, 2))]),
        clmux.mean(ints, 1, where=ints > 0), clmux.bincount(ints[:, 0], ints[:, 1]),
        clmux.zeros(0, device=gpu), clmux.eye(0, device=gpu), clmux.asarray([], device=gpu),
    ]:
        same(result, np.zeros(result.shape, np.float32))


def test_comparisons_stay_exact(gpu):
    floats = np.float32([0.1, 0.5, 0.7, np.inf, -3e38, np.nan, 0])
    bounds = np.array([0.1, 0.5, 0.7, 1e300, -1e300, 1, 1e-60])
    ints = np.int32([2**24, 2**24 + 1, -3, 2**31 - 1])
    on_device = gpu.asarray(floats), gpu.asarray(ints)
    for compare in COMPARISONS:
        same(compare(on_device[0], bounds), compare(floats, bounds))
        same(compare(bounds, on_device[0]), compare(bounds, floats))
        for bound in 2**24 + 0.5, 2**24 + 1.0, -2.5, 1e300, -np.inf, np.nan:
            same(compare(on_device[1], bound), compare(ints.astype(float), bound))
    for other in on_device[0][:4], bounds[:4]:
        with pytest.raises(clmux.UnsupportedError, match="only exact in float64"):
            on_device[1] < other


def test_doubles_on_the_device_are_stored_but_not_computed_with(gpu):
    doubles, floats = gpu.asarray([[1., 2.], [3., 4.]]), gpu.ones(2, np.float32)
    for attempt in [
        lambda: doubles + doubles, lambda: doubles * 2, lambda: floats + doubles, doubles.sum,
        lambda: doubles > 1, lambda: floats > doubles, doubles.argmax,
        lambda: doubles @ doubles, lambda: clmux.add(floats, 1, out=doubles[0]),
        lambda: clmux.add(doubles, 1, out=doubles), lambda: clmux.fft.fft(doubles),
        lambda: doubles.astype(bool), lambda: floats.astype(float), lambda: doubles[[1]],
        lambda: operator.setitem(doubles, ..., floats), lambda: clmux.evaluate("a", a=doubles),
        lambda: gpu.linspace(0, 1, dtype=float), lambda: clmux.histogram(doubles, 2, (0, 4)),
    ]:
        with pytest.raises(clmux.UnsupportedError, match="no double precision.*dtype=np."):
            attempt()
    doubles[0] = 7
    same(doubles.copy(), [[7., 7.], [3., 4.]])
    doubles[...] = [5, 6]
    same(doubles.T, [[5., 5.], [6., 6.]])
