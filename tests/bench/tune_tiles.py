"""Times tile shapes for the daemon's own matrix kernels on the first GPU.

The best go into daemon/ops/product_tuning.c. Candidates compile in parallel and are timed one at a
time. Each line of output has the microseconds for each shape, or says what went wrong.
"""
import argparse
import ctypes
import itertools
import multiprocessing
import re
import time
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
DTYPES = dict(f16="float16", f32="float32", f64="float64", c64="complex64", c128="complex128")
# Batch, m, k and n.
SHAPES = [(1, 4096, 4096, 4096), (1, 1024, 1024, 1024), (1024, 64, 64, 64), (1, 256, 784, 256),
          (1, 100000, 32, 16), (1, 100000, 128, 8)]
RAGGED = (2, 200, 328, 136)
ELEMENTS = 4096 * 4096
LOCAL_BYTES = 48 << 10
# OpenCL's constants.
CPU, GPU, COPY_HOST_POINTER, BUILD_LOG = 1 << 1, 1 << 2, 1 << 5, 0x1183


class Tile(NamedTuple):
    """As in daemon/ops/product_tuning.h. With `stages` it is for the tensor cores."""
    m: int
    n: int
    k: int
    item_m: int
    item_n: int
    stages: int = 0
    registers: int = 0

    @property
    def group(self):
        return self.m // self.item_m * (self.n // self.item_n) * (32 if self.stages else 1)


def plain_candidates(itemsize):
    sides, items = [16, 32, 64, 128], [(4, 4), (8, 4), (8, 8), (16, 8)]
    for m, n, k, item in itertools.product(sides, sides, [8, 16, 32], items):
        tile = Tile(m, n, k, *item)
        if (m >= n and 64 <= tile.group <= 256 and item[0] * item[1] * itemsize <= 512
                and 2 * (m + n + 8) * k * itemsize <= LOCAL_BYTES):
            yield tile


def tensor_candidates(itemsize):
    depths, items = ([32, 64], [(64, 64), (64, 32), (32, 32)]) if itemsize == 2 else (
        [8, 16], [(64, 32), (32, 32)])
    for m, n, k, item in itertools.product([64, 128, 256], [64, 128], depths, items):
        tile = Tile(m, n, k, *item, stages=min(LOCAL_BYTES // ((m + n) * k * itemsize), 4))
        if m >= n and tile.stages > 1 and 128 <= tile.group <= 512:
            yield tile


def source_of(name):
    return re.sub(r'#include "(.*)"', lambda match: source_of(match[1]),
                  (KERNELS / name).read_text())


class Bench:
    def __init__(self, lock, device_type, dtype):
        self.lock, self.dtype, self.cl = lock, dtype, ctypes.CDLL("libOpenCL.so.1")
        for made in "Context", "CommandQueue", "Buffer", "ProgramWithSource", "Kernel":
            getattr(self.cl, f"clCreate{made}").restype = c_void_p
        platforms, count, self.id = (c_void_p * 8)(), ctypes.c_uint(), c_void_p()
        self.cl.clGetPlatformIDs(8, platforms, byref(count))
        assert any(self.cl.clGetDeviceIDs(c_void_p(platform), c_uint64(device_type), 1,
                                          byref(self.id), None) == 0
                   for platform in platforms[:count.value]), "there is no such device"
        self.context = c_void_p(self.cl.clCreateContext(None, 1, byref(self.id), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(self.context, self.id, c_uint64(), None))
        parts = np.random.default_rng(0).random(2 * ELEMENTS, "f") - 0.5
        self.values = (parts.view("F") if dtype[0] == "c" else parts[:ELEMENTS]).astype(
            DTYPES[dtype])
        self.buffers = [self.upload(self.values) for _ in range(3)]

    def upload(self, array):
        return c_void_p(self.cl.clCreateBuffer(self.context, c_uint64(COPY_HOST_POINTER),
                                               c_size_t(array.nbytes), array.ctypes, None))

    def build(self, source, name, options):
        program = c_void_p(self.cl.clCreateProgramWithSource(
            self.context, 1, byref(c_char_p(source.encode())), None, None))
        options = f"-DT={self.dtype} -DR={self.dtype} -DLOGICAL=0 -DUNARY=0 {options}"
        if self.cl.clBuildProgram(program, 0, None, options.encode(), None, None):
            log = ctypes.create_string_buffer(1 << 20)
            self.cl.clGetProgramBuildInfo(program, self.id, BUILD_LOG, c_size_t(len(log)), log,
                                          None)
            raise RuntimeError(log.value.decode()[:600])
        return c_void_p(self.cl.clCreateKernel(program, name.encode(), None))

    def build_tile(self, tile):
        width = 16 // max(self.values.itemsize, 1 if tile.stages else 4)
        return self.build(
            source_of("product_tensor.cl" if tile.stages else "product_tiles.cl"), "tiles",
            f"-DGROUP={tile.group} -DTILE_M={tile.m} -DTILE_N={tile.n} -DTILE_K={tile.k} "
            f"-DITEM_M={tile.item_m} -DITEM_N={tile.item_n} -DSTAGES={tile.stages} -DA_DEEP=1 "
            f"-DB_DEEP=0 -DA_WIDTH={width} -DB_WIDTH={width}"
            + (f" -cl-nv-maxrregcount={tile.registers}" if tile.registers else ""))

    def set_arguments(self, kernel, *values):
        for index, buffer in enumerate(self.buffers):
            self.cl.clSetKernelArg(kernel, index, c_size_t(8), byref(buffer))
        for index, value in enumerate(map(np.asarray, values), len(self.buffers)):
            self.cl.clSetKernelArg(kernel, index, c_size_t(value.nbytes), value.ctypes)

    def launch(self, kernel, tasks, group, count):
        """The seconds that each of `count` launches takes."""
        sizes = byref(c_size_t(tasks * group)), byref(c_size_t(group))
        started = time.perf_counter()
        for _ in range(count):
            status = self.cl.clEnqueueNDRangeKernel(self.queue, kernel, 1, None, *sizes, 0, None,
                                                    None)
        if status or (status := self.cl.clFinish(self.queue)):
            raise RuntimeError(f"status {status}")
        return (time.perf_counter() - started) / count

    def microseconds(self, kernel, tasks, group):
        count = min(int(0.003 / self.launch(kernel, tasks, group, 1)) + 2, 50)
        return round(1e6 * min(self.launch(kernel, tasks, group, count) for _ in range(2)), 1)

    def prepare(self, kernel, tile, batch, m, k, n):
        """Sets the arguments for contiguous matrices, and returns the number of tasks."""
        tasks = batch * -(-m // tile.m) * -(-n // tile.n)
        self.set_arguments(kernel, [n, m, batch] + [1] * 5, [1, n, m * n] + [0] * 5,
                           [0, k, m * k] + [0] * 5, [1, 0, k * n] + [0] * 5, [0] * 4, [0, 1, n, 0],
                           k, k, tasks, 0, tasks, np.uint32(0), np.uint32(2))
        return tasks

    def result(self, *shape):
        c = np.empty(shape, self.values.dtype)
        self.cl.clEnqueueReadBuffer(self.queue, self.buffers[0], 1, c_size_t(0), c_size_t(c.nbytes),
                                    c.ctypes, 0, None, None)
        return c

    def try_tile(self, tile, shapes):
        kernel = self.build_tile(tile)
        batch, m, k, n = RAGGED
        with self.lock:
            times = [self.microseconds(kernel, self.prepare(kernel, tile, *shape), tile.group)
                     for shape in shapes]
            self.launch(kernel, self.prepare(kernel, tile, *RAGGED), tile.group, 1)
            c = self.result(batch, m, n)
        a, b = (self.values[:batch * rows * columns].reshape(batch, rows, columns).astype("D")
                for rows, columns in [(m, k), (k, n)])
        if not np.allclose(c, a @ b, rtol=0, atol=min(500 * np.finfo(c.dtype).eps, 0.02)):
            raise RuntimeError("wrong product")
        return times


def search(lock, options, dtype, tiles):
    bench = Bench(lock, CPU if options.cpu else GPU, dtype)
    for tile in tiles:
        try:
            outcome = bench.try_tile(tile, [RAGGED] if options.cpu else SHAPES)
        except RuntimeError as error:
            outcome = error
        print(dtype, tuple(tile), outcome, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dtype", choices=DTYPES)
    parser.add_argument("--tensor", action="store_true", help="use NVIDIA's tensor cores")
    parser.add_argument("--tiles", nargs="+", metavar="M,N,K,ITEM_M,ITEM_N[,STAGES[,REGISTERS]]",
                        type=lambda text: Tile(*map(int, text.split(","))), help="only these")
    parser.add_argument("--processes", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--cpu", action="store_true", help="use a CPU device")
    options = parser.parse_args()

    itemsize = np.dtype(DTYPES[options.dtype]).itemsize
    tiles = options.tiles or list(tensor_candidates(itemsize) if options.tensor
                                  else plain_candidates(max(itemsize, 4)))
    print("batch, m, k, n:", *SHAPES)
    lock = multiprocessing.Lock()
    for i in range(min(options.processes, len(tiles))):
        multiprocessing.Process(target=search, args=(lock, options, options.dtype,
                                                     tiles[i::options.processes])).start()


if __name__ == "__main__":
    main()
