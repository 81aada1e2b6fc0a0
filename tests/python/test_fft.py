"""clmux.fft takes NumPy's arguments, and works out each result's shape and dtype by itself."""
import clmux
import numpy as np
import pytest

SIGNAL = np.random.default_rng(0).standard_normal((6, 2, 18)).astype(np.float32)


@pytest.mark.parametrize("name, arguments", [
    *((name, arguments) for name in "fft ifft rfft irfft hfft ihfft".split()
      for arguments in [(), (18, 0, "ortho")]),
    *((name + rank, arguments) for name in "fft ifft rfft irfft".split() for rank in "2n"
      for arguments in [(), ((6, 18), (1, 0), "forward")]),
    ("fftn", ((6, 18), (2, 2))), ("irfftn", ((6, 18), (2, 2))), ("fftn", (None, ())),
])
def test_like_numpy(gpu, name, arguments):
    expected = getattr(np.fft, name)(SIGNAL.astype(float), *arguments)
    result = getattr(clmux.fft, name)(gpu.asarray(SIGNAL), *arguments)
    assert result.shape == expected.shape
    assert result.dtype == (np.complex64 if expected.dtype.kind == "c" else np.float32)
    np.testing.assert_allclose(result.numpy(), expected, atol=1e-6 * abs(expected).max())


def test_out_takes_the_result(gpu):
    out = gpu.zeros((6, 2, 10), np.complex64)
    assert clmux.fft.rfft(gpu.asarray(SIGNAL), out=out) is out
    np.testing.assert_allclose(out.numpy(), np.fft.rfft(SIGNAL), atol=1e-5)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(gpu, name):
    result = getattr(clmux.fft, name)(7, d=0.1, dtype=np.float32, device=gpu)
    assert result.numpy().tolist() == getattr(np.fft, name)(7, 0.1).astype(np.float32).tolist()


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, -1, (0, 1), ()])
def test_shifts(gpu, name, axes):
    odd = SIGNAL[:5, :, :7]
    np.testing.assert_array_equal(getattr(clmux.fft, name)(gpu.asarray(odd), axes).numpy(),
                                  odd if axes == () else getattr(np.fft, name)(odd, axes))


@pytest.mark.parametrize("attempt, error, words", [
    (lambda x: clmux.fft.fft(x, 0), ValueError, "0 are asked for"),
    (lambda x: clmux.fft.irfft(x[:1], axis=0), ValueError, "no points"),
    (lambda x: clmux.fft.fft(x, norm="unit"), ValueError, "'unit'"),
    (lambda x: clmux.fft.fftn(x, (4,), (0, 1)), ValueError, "axes has 2"),
    (lambda x: clmux.fft.rfftn(x, axes=()), ValueError, "at least one axis"),
    (lambda x: clmux.fft.fftfreq(0, device=x.connection), ValueError, "at least 1"),
    (lambda x: clmux.fft.ihfft(clmux.fft.fft(x)), TypeError, "real array"),
])
def test_a_wrong_call_raises_at_once(gpu, attempt, error, words):
    with pytest.raises(error, match=words):
        attempt(gpu.asarray(SIGNAL))
