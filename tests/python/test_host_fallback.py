"""When NumPy and SciPy may take an array to the host, and how the program learns of it."""
import io
import warnings

import clmux
import numpy as np
import pytest
from support import same

pytestmark = pytest.mark.filterwarnings("error")
HOST = np.float32([[3, 1, 2], [6, 5, 4]])


@pytest.fixture
def strict(daemon):
    with clmux.connect(host_fallback=False) as connection:
        yield connection


@pytest.mark.parametrize("call, way", [
    (np.sort, "clmux.sort"),
    (np.linalg.norm, "clmux.linalg.norm"),
    (lambda x: np.vstack([x, x]), "clmux.vstack"),
    (lambda x: np.fft.rfft(x, n=4), "clmux.fft.rfft"),
    (lambda x: np.sum(x, dtype=float), "clmux.sum"),
    (lambda x: np.where(x), "clmux.where"),
    (lambda x: np.reshape(x, (3, 2), "F"), "clmux.reshape"),
    (lambda x: np.mean([x, x]), "clmux.stack"),
    (lambda x: np.zeros(2, like=x), "clmux.zeros"),
    (lambda x: np.poly(x[0]), r"call numpy\(\)"),
])
def test_by_default_a_function_gives_a_host_result_and_warns_once(gpu, call, way):
    x = gpu.asarray(HOST)
    with pytest.warns(clmux.HostFallbackWarning, match=way) as caught:
        results = call(x), call(x)
    assert [each.filename for each in caught] == [__file__]
    for result in results:
        assert isinstance(result, type(call(HOST)))
        assert np.array_equal(result, call(HOST))


def test_by_default_some_calls_stay_on_the_device(gpu):
    x = gpu.asarray(HOST)
    same(np.reshape(x, (3, 2)), HOST.reshape(3, 2))
    np.copyto(x, 1)
    whole = gpu.zeros((4, 3), np.float32)
    assert np.concatenate([x, HOST], out=whole) is whole
    same(whole, np.vstack([np.ones_like(HOST), HOST]))


def test_a_view_of_the_host_copy_is_read_only(gpu):
    with pytest.warns(clmux.HostFallbackWarning), pytest.raises(ValueError, match="read-only"):
        np.squeeze(gpu.asarray(HOST)).fill(0)


def test_the_environment_gives_the_default(daemon, monkeypatch):
    monkeypatch.setenv("CLMUX_HOST_FALLBACK", "0")
    with clmux.connect() as implied, clmux.connect(host_fallback=True) as chosen:
        same(np.flip(implied.asarray(HOST)), np.flip(HOST))
        with pytest.raises(clmux.HostFallbackWarning):
            np.flip(chosen.asarray(HOST))
    monkeypatch.setenv("CLMUX_HOST_FALLBACK", "no")
    with pytest.raises(clmux.InvalidArgumentError, match="CLMUX_HOST_FALLBACK is 'no'"):
        clmux.connect()


@pytest.mark.parametrize("call, words", [
    (np.poly, "numpy.poly does not run"),
    (np.emath.sqrt, "sqrt does not run"),
    (lambda x: np.mean([x, x]), "numpy.mean would copy"),
    (np.vectorize(abs), "numpy.vectorize would copy"),
    (lambda x: np.sort(x, order="field"), "does not take order="),
    (np.divide.accumulate, "divide.accumulate does not run"),
    (np.frompyfunc(abs, 1, 1), "does not run"),
    (lambda x: np.sum(x, out=np.zeros(())), "cannot go into a NumPy array"),
    (lambda x: np.put(np.zeros(3), [0], x), "cannot go into a NumPy array"),
    (lambda x: np.add.at(np.zeros(3), 0, x), "cannot go into a NumPy array"),
])
def test_without_the_fallback_the_rest_raises(strict, call, words):
    with pytest.raises((clmux.UnsupportedError, clmux.TypeMismatchError), match=words):
        call(strict.asarray(HOST))


def test_asking_for_the_elements_is_always_allowed(gpu, strict):
    for x in gpu.asarray(HOST), strict.asarray(HOST):
        np.testing.assert_array_equal(x, HOST)
        np.save(file := io.BytesIO(), x)
        np.copyto(target := np.zeros_like(HOST), x)
        for copy in np.load(io.BytesIO(file.getvalue())), target, np.array(x), np.asarray(x):
            assert np.array_equal(copy, HOST)
        assert np.full(2, x[0, 0]).tolist() == [3, 3]
        assert np.array(x).flags.writeable
        assert np.asarray(x).flags.writeable == (x.connection is gpu)
        assert (np.shape(x), np.result_type(x)) == (HOST.shape, HOST.dtype)
        assert np.can_cast(x, float) and np.may_share_memory(x, x[1])


def test_scipy_cannot_lose_a_write(gpu, strict):
    from scipy import ndimage

    for connection in gpu, strict:
        x = connection.asarray(HOST)
        for source in HOST, x:
            with pytest.raises(clmux.UnsupportedError, match="uniform_filter would write"):
                ndimage.uniform_filter(source, output=x)
        for call in (lambda: ndimage.label(HOST, output=x),
                     lambda: ndimage.binary_fill_holes(HOST, output=x),
                     lambda: ndimage.distance_transform_edt(HOST, return_indices=True, indices=x)):
            with pytest.raises(clmux.UnsupportedError, match="would write"):
                call()
        with x.mapped() as view:
            ndimage.uniform_filter(HOST, output=view)
        same(x, ndimage.uniform_filter(HOST))
    assert np.array_equal(ndimage.sobel(gpu.asarray(HOST)), ndimage.sobel(HOST))
    with pytest.warns(clmux.HostFallbackWarning, match="scipy.sobel"):
        ndimage.sobel(strict.asarray(HOST))


def test_scipy_overwriting_its_input_is_reported(gpu):
    from scipy import signal

    x = gpu.asarray(HOST.astype(float))
    assert signal.lfilter([1], [1, 0.5], x[:0]).shape == (0, 3)
    signal.detrend(x[0])
    with pytest.warns(RuntimeWarning, match="scipy.detrend wrote to a host copy"):
        signal.detrend(x[0], overwrite_data=True)


def test_scipys_ufuncs_run_on_the_device(gpu):
    from scipy import special

    same(special.erf(gpu.asarray(HOST / 4)), special.erf(HOST / 4), 1e-6)
    with pytest.raises(clmux.UnsupportedError, match="j0 does not run"):
        special.j0(gpu.asarray(HOST))


def test_another_librarys_lost_write_is_reported(gpu):
    def paint(value, out):
        np.asarray(out)[1:][..., 0] = value

    x = gpu.asarray(HOST)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        paint(HOST[1, 0], x)
        assert not caught
        paint(0, x)
    assert ["paint wrote to a host copy" in str(each.message) for each in caught] == [True]
