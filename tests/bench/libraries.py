#!/usr/bin/python3
"""Times products and Fourier transforms beside cuBLAS and cuFFT, through CuPy, or else NumPy.

Both sides pipeline their calls, and their results are compared. clmux's calls are encoded
beforehand, whereas CuPy can take longer over a call than the device does. So the f32 products that
have a target get a second row, against bare calls of cuBLAS."""
from functools import partial

import numpy as np

from rig import attempt, main, wire
from tables import speed_row, time_row

TABLE = "Products and transforms"
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-11}  # of the largest element, by the bytes of a real number
PERIOD = 100003  # of the inputs, so that they are quick to make
# The operation, the dtype, the operands' shapes, and the target against CuPy.
SMALL = [("matmul", "f32", [(64, 64)] * 2, 0.8), ("matmul", "f32", [(1024, 64, 64)] * 2, 0.8),
         ("matmul", "f32", [(1024, 1024)] * 2, 0.8),
         ("matmul", "f32", [(200000, 128), (128,)], 0.9),
         ("matmul", "f32", [(256, 784), (784, 256)], None),
         ("matmul", "f32", [(100000, 32), (32, 16)], None),
         ("fft", "c64", [(1024,)], None), ("fft", "c64", [(1024, 1009)], None)]
LARGE = [("matmul", "f32", [(8192, 8192), (8192,)], 0.9),
         ("matmul", "f32", [(8192,), (8192, 8192)], None),
         ("matmul", "f32", [(1 << 24,)] * 2, None),
         *(("matmul", dtype, [(4096, 4096)] * 2, target)
           for dtype, target in [("f32", 0.9), ("f64", 0.7), ("f16", 0.45), ("c64", None),
                                 ("c128", None)]),
         ("rfft", "f32", [(65536, 1024)], 0.85), ("fft", "c64", [(32768, 1024)], None),
         ("fft", "c128", [(16384, 1024)], None), ("fft", "c64", [(1 << 24,)], None),
         ("fft", "c64", [(1000003,)], None)]
VECTOR_OF_NUMPY_AT_MOST = 1.5
FACTORS = np.array([1, 0], np.float32)  # cuBLAS takes its alpha and beta by address


def upload(client, array):
    shm, shared = client.share(array.nbytes)
    shared[:] = array.view(np.uint8).ravel()
    buffer = client.create(array.dtype.name, array.shape)
    client.call("buffer.write", id=buffer, shm=shm, count=array.size)
    client.call("free", id=shm)
    return buffer


def download(client, description):
    shm, shared = client.share(description["bytes"])
    client.call("buffer.read", id=description["id"], shm=shm)
    return shared.view(wire.DTYPES[description["dtype"]]).reshape(description["shape"])


def check(title, actual, expected):
    allowed = TOLERANCES[actual.real.dtype.itemsize] * float(abs(expected).max())
    assert actual.shape == expected.shape, f"{title} has the wrong shape"
    assert float(abs(actual - expected).max()) <= allowed, f"{title} is wrong"


def bare_cublas(cupy, a, b, out):
    """A function that enqueues `out = a @ b`, for f32 matrices, batches, or a matrix and a vector.

    cuBLAS takes columns where these arrays have rows, so it is asked for the transposed product."""
    from cupy_backends.cuda.libs import cublas

    handle = cupy.cuda.device.get_cublas_handle()
    one, zero = FACTORS.ctypes.data, FACTORS[1:].ctypes.data
    at_a, at_b, at_out = (array.data.ptr for array in (a, b, out))
    (m, k), n = a.shape[-2:], b.shape[-1]
    plain, transposed = cublas.CUBLAS_OP_N, cublas.CUBLAS_OP_T
    if b.ndim == 1:
        return partial(cublas.sgemv, handle, transposed, k, m, one, at_a, k, at_b, 1, zero, at_out,
                       1)
    if b.ndim == 2:
        return partial(cublas.sgemm, handle, plain, plain, n, m, k, one, at_b, n, at_a, k, zero,
                       at_out, n)
    return partial(cublas.sgemmStridedBatched, handle, plain, plain, n, m, k, one, at_b, n, k * n,
                   at_a, k, m * k, zero, at_out, n, m * n, len(b))


def measure(rig, title, name, dtype, shapes, target):
    xp, random = rig.cupy or np, np.random.default_rng(0)
    arrays = [np.resize((random.random(PERIOD) - 0.5).astype(wire.DTYPES[dtype]), shape)
              for shape in shapes]
    function = xp.matmul if name == "matmul" else getattr(xp.fft, name)
    operands = [xp.asarray(array) for array in arrays]

    def pipelined(call):
        def launch(repeats):
            for _ in range(repeats):
                call()
            if rig.cupy:
                xp.cuda.Device().synchronize()
        return launch

    with rig.connect_plainly() as client:
        buffers = [upload(client, array) for array in arrays]
        out = client.call("op", name=name, in_=buffers)
        message = wire.notification("op", name=name, in_=buffers, out=out["id"])
        # Otherwise the first call's result would pass for that of the timed ones.
        client.call("buffer.fill", id=out["id"], value=0)

        def ours(repeats):
            client.send(message * repeats)
            client.call("sync")

        seconds = rig.race(ours, pipelined(partial(function, *operands)))
        expected = function(*operands)
        check(title, xp.asarray(download(client, out)), expected)
        if not rig.cupy:
            is_by_vector = name == "matmul" and len(shapes[1]) == 1
            yield time_row(TABLE, title, "NumPy", *seconds,
                           is_by_vector and VECTOR_OF_NUMPY_AT_MOST)
            return
        library = "cuBLAS" if name == "matmul" else "cuFFT"
        yield speed_row(TABLE, title, f"{library} through CuPy", *seconds, target)

        if (name, dtype) == ("matmul", "f32") and target:
            product = xp.zeros_like(expected)
            seconds = rig.race(ours, pipelined(bare_cublas(xp, *operands, product)))
            check(f"cuBLAS's {title}", product, expected)
            yield speed_row(TABLE, f"{title}, to bare calls", library, *seconds, target)


def products_and_transforms(rig):
    for case in rig.size(SMALL + LARGE, SMALL, SMALL[:1]):
        name, dtype, shapes, target = case
        title = f"`{name}` {dtype}, " + " by ".join(
            " x ".join(f"{extent:,}" for extent in shape) for shape in shapes)
        if rig.wants(title, is_main=bool(target)):
            yield from attempt("Failures", title, measure, rig, title, *case)


if __name__ == "__main__":
    main(__doc__, products_and_transforms)
