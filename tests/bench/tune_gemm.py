"""Searches CLBlast's GEMM parameters on the first GPU, for daemon/opencl/gemm_tuning.c.

Candidates compile in parallel and are timed one at a time. One with a wrong product is dropped.
"""
import argparse
import ctypes
import itertools
import multiprocessing
import random
import time
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

import numpy as np

# CLBlast's letter and precision code.
DTYPES = {"float32": ("S", 32), "float64": ("D", 64), "complex64": ("C", 3232),
          "complex128": ("Z", 6464)}
COLUMN_MAJOR, AS_IS = 102, 111
LOCAL_BYTES = 48 << 10


def tiled_candidates(itemsize):
    sides = [64, 128] if itemsize < 16 else [32, 64]
    for m, n, k, (x, y), vm, vn, strided in itertools.product(
            sides, sides, [8, 16, 32], [(8, 8), (16, 8), (8, 16), (16, 16)], [1, 2, 4], [1, 2, 4],
            [0, 1]):
        accumulator_bytes = m * n // (x * y) * itemsize
        if (256 <= accumulator_bytes <= 512 and (m + n) * k * itemsize <= LOCAL_BYTES // 1.5
                and vm * itemsize == vn * itemsize == 16 and k % x == k % y == 0):
            yield dict(GEMMK=0, KREG=1, KWG=k, KWI=8, MDIMA=x, MDIMC=x, MWG=m, NDIMB=y, NDIMC=y,
                       NWG=n, SA=1, SB=1, STRM=1, STRN=strided, VWM=vm, VWN=vn)


def direct_candidates(itemsize):
    for side, (x, y), width in itertools.product([16, 32, 64], [(8, 8), (16, 8), (16, 16)], [1, 2]):
        if 2 * side * (side + 1) * itemsize <= LOCAL_BYTES and side % (x * width) == 0 \
                and 4 <= side * side // (x * y) <= 32:
            yield dict(KWID=8, MDIMAD=x, MDIMCD=x, NDIMBD=y, NDIMCD=y, PADA=1, PADB=1, VWMD=width,
                       VWND=width, WGD=side)


class Device:
    def __init__(self, lock, device_type):
        self.lock = lock
        self.cl, self.blas = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
        for maker in "clCreateContext", "clCreateCommandQueue", "clCreateBuffer":
            getattr(self.cl, maker).restype = c_void_p
        platforms, count, self.id = (c_void_p * 8)(), ctypes.c_uint(), c_void_p()
        self.cl.clGetPlatformIDs(8, platforms, byref(count))
        assert any(self.cl.clGetDeviceIDs(c_void_p(platform), c_uint64(device_type), 1,
                                          byref(self.id), None) == 0
                   for platform in platforms[:count.value]), "there is no such device"
        self.context = c_void_p(self.cl.clCreateContext(None, 1, byref(self.id), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(self.context, self.id, c_uint64(), None))

    def upload(self, array):
        copy_host_pointer = c_uint64(1 << 5)
        return c_void_p(self.cl.clCreateBuffer(self.context, copy_host_pointer,
                                               c_size_t(array.nbytes), array.ctypes, None))

    def override(self, dtype, kernel, values):
        count = len(values)
        assert self.blas.CLBlastOverrideParameters(
            self.id, kernel.encode(), DTYPES[dtype][1], c_size_t(count),
            (c_char_p * count)(*map(str.encode, values)), (c_size_t * count)(*values.values())) == 0

    def multiply(self, dtype, size, buffers):
        a, b, c, scratch = buffers
        real = ctypes.c_float if dtype in ("float32", "complex64") else ctypes.c_double
        pair = type("Pair", (ctypes.Structure,), {"_fields_": [("re", real), ("im", real)]})
        scalar = pair if "complex" in dtype else real
        n, zero = c_size_t(size), c_size_t(0)
        return getattr(self.blas, f"CLBlast{DTYPES[dtype][0]}gemmWithTempBuffer")(
            COLUMN_MAJOR, AS_IS, AS_IS, n, n, n, scalar(1), b, zero, n, a, zero, n, scalar(0), c,
            zero, n, byref(self.queue), None, scratch) == 0

    def seconds(self, dtype, size, buffers):
        self.cl.clFinish(self.queue)
        started = time.perf_counter()
        for _ in range(2):
            self.multiply(dtype, size, buffers)
        self.cl.clFinish(self.queue)
        return (time.perf_counter() - started) / 2

    def rates(self, dtype, sizes):
        """TFLOP/s at each size, or None if the parameters do not work."""
        side = sizes[-1]
        a = np.random.default_rng(0).random(side * side * np.dtype(dtype).itemsize // 4, "f")
        a = a.astype(np.zeros(0, dtype).real.dtype).view(dtype)[:side * side].reshape(side, side)
        product = np.zeros_like(a)
        buffers = [self.upload(a), self.upload(a), self.upload(product),
                   self.upload(np.zeros(3 * (side + 128) ** 2, dtype))]
        works, rates = self.multiply(dtype, 1, buffers), []
        with self.lock:
            for size in sizes if works else []:
                works &= self.multiply(dtype, size, buffers)
                operations = (8 if "complex" in dtype else 2) * size ** 3
                rates.append(round(operations / self.seconds(dtype, size, buffers) / 1e12, 2))
        self.cl.clEnqueueReadBuffer(self.queue, buffers[2], 1, c_size_t(0), c_size_t(a.nbytes),
                                    product.ctypes, 0, None, None)
        for buffer in buffers:
            self.cl.clReleaseMemObject(buffer)
        return rates if works and np.allclose(product[::61], a[::61] @ a, rtol=1e-4) else None


def search(lock, options, trials):
    device = Device(lock, 1 << 1 if options.cpu else 1 << 2)
    for dtype, kernel, values in trials:
        if values:
            device.override(dtype, kernel, values)
            threshold = 0 if kernel == "Xgemm" else 1 << 20
            device.override(dtype, "GemmRoutine", dict(XGEMM_MIN_INDIRECT_SIZE=threshold))
        sizes = options.sizes[:-1] if kernel == "XgemmDirect" else options.sizes
        print(dtype, kernel, device.rates(dtype, sizes), values or "defaults", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512, 768, 1024, 2048, 4096])
    parser.add_argument("--candidates", type=int, default=24, help="for each dtype and kernel")
    parser.add_argument("--processes", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--cpu", action="store_true", help="use a CPU device")
    options = parser.parse_args()

    trials = []
    for dtype in DTYPES:
        for kernel, candidates in ("Xgemm", tiled_candidates), ("XgemmDirect", direct_candidates):
            found = list(candidates(np.dtype(dtype).itemsize))
            random.Random(0).shuffle(found)
            trials += [(dtype, kernel, values) for values in found[:options.candidates]]
    random.Random(0).shuffle(trials)
    # An override lasts, so the defaults come first.
    trials = [(dtype, "both", None) for dtype in DTYPES] + trials
    lock = multiprocessing.Lock()
    for i in range(options.processes):
        share = trials[i::options.processes]
        multiprocessing.Process(target=search, args=(lock, options, share)).start()


if __name__ == "__main__":
    main()
