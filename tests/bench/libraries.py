#!/usr/bin/python3
"""Times products and Fourier transforms beside cuBLAS and cuFFT, through CuPy, or else NumPy.

Both sides pipeline their calls, and their results are compared."""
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


def measure(rig, title, name, dtype, shapes, target):
    xp, random = rig.cupy or np, np.random.default_rng(0)
    arrays = [np.resize((random.random(PERIOD) - 0.5).astype(wire.DTYPES[dtype]), shape)
              for shape in shapes]
    function = xp.matmul if name == "matmul" else getattr(xp.fft, name)
    operands = [xp.asarray(array) for array in arrays]

    def theirs(repeats):
        for _ in range(repeats):
            function(*operands)
        if rig.cupy:
            xp.cuda.Device().synchronize()

    with rig.connect_plainly() as client:
        buffers = [upload(client, array) for array in arrays]
        out = client.call("op", name=name, in_=buffers)
        message = wire.notification("op", name=name, in_=buffers, out=out["id"])

        def ours(repeats):
            client.send(message * repeats)
            client.call("sync")

        seconds = rig.race(ours, theirs)
        actual, expected = xp.asarray(download(client, out)), function(*operands)
    allowed = TOLERANCES[actual.real.dtype.itemsize] * float(abs(expected).max())
    assert float(abs(actual - expected).max()) <= allowed, f"{title} is wrong"

    if rig.cupy:
        return [speed_row(TABLE, title, "cuBLAS" if name == "matmul" else "cuFFT", *seconds,
                          target)]
    is_by_vector = name == "matmul" and len(shapes[1]) == 1
    return [time_row(TABLE, title, "NumPy", *seconds, is_by_vector and VECTOR_OF_NUMPY_AT_MOST)]


def products_and_transforms(rig):
    for case in rig.size(SMALL + LARGE, SMALL, SMALL[:1]):
        name, dtype, shapes, target = case
        title = f"`{name}` {dtype}, " + " by ".join(
            " x ".join(f"{extent:,}" for extent in shape) for shape in shapes)
        if rig.wants(title) and (target or rig.wants_more):
            yield from attempt(TABLE, title, measure, rig, title, *case)


if __name__ == "__main__":
    main(__doc__, products_and_transforms)
