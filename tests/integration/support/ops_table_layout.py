"""transpose, frame, take and the convolutions."""
import itertools

import numpy as np
import scipy.ndimage
import scipy.signal

from ops_driver import ANY, COMPLEXES, FLOATS, INTEGERS, SIZES, Row, random
from wire import DTYPES

SCIPY_MODES = dict(clamp="nearest", wrap="wrap", mirror="reflect", border="constant")
PAD_MODES = dict(clamp="edge", wrap="wrap", mirror="symmetric", border="constant")


def transposing(rng, dtype):
    for shape in ((), (1,), (257,), (0, 3), (3, 5), (33, 31), (2, 521), (521, 2), (257, 129),
                  (2, 3, 2, 2, 3, 2, 2, 2), (67, 2, 2, 1, 2, 2, 2, 5)):
        yield [random(rng, dtype, shape)], {}
    for shape in (3, 19, 17), (4, 6, 8), (5, 1, 33), (40, 70, 3):
        for axes in itertools.permutations([0, -2, 2]):
            yield [random(rng, dtype, shape)], dict(axes=axes)


def frame(x, length, hop):
    return np.lib.stride_tricks.sliding_window_view(x, length, -1)[..., ::hop, :]


def framing(rng, dtype):
    for shape, length, hop in (((1,), 1, 1), ((7,), 7, 2**63), ((257,), 1, 3), ((97,), 8, 1),
                               ((257,), 16, 8), ((3, 101), 6, 4), ((3, 128), 32, 16),
                               ((2, 3, 31), 5, 9), ((200, 3), 1, 1), ((0, 9), 4, 2),
                               ((2, 70001), 400, 160)):
        yield [random(rng, dtype, shape)], dict(length=length, hop=hop)


def take(table, indices, axis=None, mode="raise"):
    """NumPy wraps by repeated subtraction, and refuses u64."""
    length = table.size if axis is None else table.shape[axis]
    fit = dict(wrap=lambda i: i % length, clip=lambda i: min(max(i, 0), length - 1)).get(mode, int)
    fitted = np.array([fit(i) for i in indices.ravel().tolist()], np.int64)
    return np.take(table, fitted.reshape(indices.shape), axis)


def taking(rng, dtype):
    for size in *SIZES, 70001:
        yield [random(rng, dtype, (10, 10)), rng.integers(-100, 100, size)], {}
    for axis, shape in itertools.product((0, 1, -1), ((), (2, 5))):
        yield [random(rng, dtype, (3, 5, 4)), np.asarray(rng.integers(-3, 3, shape))], dict(
            axis=axis)
    yield [random(rng, dtype, 256), random(rng, "u8", 257)], {}
    yield [random(rng, dtype, 128), random(rng, "i8", 257)], {}
    for index_dtype, mode in itertools.product(INTEGERS, ("wrap", "clip")):
        limits = np.iinfo(DTYPES[index_dtype])
        near = [i for i in range(-15, 16) if i >= limits.min]
        indices = np.array([limits.min, limits.max, *near], DTYPES[index_dtype])
        yield [random(rng, dtype, (7, 3)), indices], dict(axis=0, mode=mode)


def widened(x):
    return x.astype(np.result_type(x, float))


def conv2d(image, kernel, address="mirror"):
    if image.size and any(np.greater(kernel.shape, image.shape[-2:])):
        # ndimage reads outside its array when it reflects several times.
        batch = [(0, 0)] * (image.ndim - 2)
        padded = np.pad(widened(image), batch + [((n - 1) // 2, n // 2) for n in kernel.shape],
                        PAD_MODES[address])
        weights = widened(kernel)[(None,) * len(batch)]
        return scipy.signal.convolve(padded, weights, "valid", "direct").astype(image.dtype)
    weights = widened(kernel)[(None,) * (image.ndim - 2)]
    return scipy.ndimage.convolve(widened(image), weights, mode=SCIPY_MODES[address]).astype(
        image.dtype)


def convolving(rng, dtype):
    for address, (shape, taps) in itertools.product(SCIPY_MODES, [
            ((7, 9), (3, 3)), ((2, 2, 5, 6), (2, 4)), ((2, 263), (1, 5)), ((3, 2), (14, 11)),
            ((1, 1), (3, 2)), ((67, 301), (5, 6))]):
        yield [random(rng, dtype, shape), random(rng, dtype, taps)], dict(address=address)
    for shape in (0, 3, 3), (3, 0), (4, 4):
        yield [random(rng, dtype, shape), random(rng, dtype, (1, 1))], {}
    if dtype in FLOATS:
        image = random(rng, dtype, (9, 9))
        image[2, 2], image[6, 6] = np.nan, np.inf
        yield [image, np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], image.dtype)], {}


def gaussian_blur(image, sigma, address="mirror", truncate=4.0):
    sigmas = [0] * (image.ndim - 2) + list(np.broadcast_to(sigma, 2))
    return scipy.ndimage.gaussian_filter(widened(image), sigmas, mode=SCIPY_MODES[address],
                                         truncate=truncate).astype(image.dtype)


def blurring(rng, dtype):
    for address, (shape, sigma) in itertools.product(SCIPY_MODES, [
            ((7, 9), 1), ((2, 5, 6), [0.6, 1.7]), ((3, 2), 5.5), ((67, 301), 2.3)]):
        yield [random(rng, dtype, shape) + 9], dict(sigma=sigma, address=address)
    for sigma, truncate in (0, 4), ([0, 1], 4), (0.1, 4), (1, 1.49), (1, 1.5), (2, 0), (1e-200, 4):
        yield [random(rng, dtype, (6, 7))], dict(sigma=sigma, truncate=truncate)
    yield [random(rng, dtype, (0, 3))], dict(sigma=1)


def blurring_widely(rng, dtype):
    """Rounding errors, SciPy's too, grow with the root of the 4801 weights."""
    yield [random(rng, dtype, (2, 3)) + 9], dict(sigma=[1, 600])


ROWS = [
    Row("frame", ANY, frame, framing, always=("i16",)),
    Row("transpose", ANY, np.transpose, transposing, always=("u8", "f32")),
    Row("take", ANY, take, taking, always=("f32",)),
    Row("conv2d", FLOATS + COMPLEXES, conv2d, convolving, ulps_of_largest=16,
        always=("f32", "c64")),
    Row("gaussian_blur", FLOATS + COMPLEXES, gaussian_blur, blurring, ulps_of_largest=32,
        always=("f32", "f16")),
    Row("gaussian_blur", ["f32", "f64"], gaussian_blur, blurring_widely, ulps_of_largest=140,
        always=("f32",), label="wide", oclgrind=False),
]
