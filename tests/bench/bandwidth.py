#!/usr/bin/python3
"""Times the operations that memory limits, beside `buffer.copy` and, on a CPU device, NumPy.

Each counts the bytes that it has to read and write. Every side writes into an existing array."""
import numpy as np

from rig import attempt, main, wire
from tables import speed_row, time_row

TABLE, NUMPY_TABLE = "Built-in operations", "Built-in operations beside NumPy"
OF_COPY_AT_LEAST, OF_NUMPY_AT_MOST = 0.92, 1.5
# Inputs repeat with this prime period, so that they are quick to make.
PERIOD = 100003
HALF = {"scalar": 0.5}


def fused_log(a, b, out):
    np.log(a * a + b * b + np.float32(0.5), out=out)


def list_cases():
    """The title, the operation, its parameters, its inputs, and the same in NumPy.

    An input is a scalar, or a function that makes it as a view of two square matrices."""
    def first(a, b):
        return a

    def second(a, b):
        return b

    def halves(pick):
        return lambda a, b: pick(a, b).view(np.float16)

    return [
        ("`add`", "add", {}, [first, second], np.add),
        ("`mul` by a scalar", "mul", {}, [first, HALF], lambda a, out: np.multiply(a, 0.5, out)),
        ("`exp`", "exp", {}, [first], np.exp),
        ("`map` of `log(a*a + b*b + s)`", "map",
         dict(expr="log(a*a + b*b + s)", names=["a", "b", "s"]), [first, second, HALF], fused_log),
        ("`add` in f16", "add", {}, [halves(first), halves(second)], np.add),
        ("`add` of a row to a matrix", "add", {}, [first, lambda a, b: b[0]], np.add),
        ("`add` of a column to a matrix", "add", {}, [first, lambda a, b: b[0, :, None]], np.add),
        ("`add` of two slices", "add", {},
         [lambda a, b: a[1:-1, 1:-1], lambda a, b: b[2:, :-2]], np.add),
        ("`add` of a transpose", "add", {}, [first, lambda a, b: b.T], np.add),
        ("`sum`", "sum", {}, [first], lambda a, out: np.sum(a, out=out)),
        ("`sum` of each row", "sum", dict(axis=1), [first], lambda a, out: np.sum(a, 1, out=out)),
        ("`sum` of each column", "sum", dict(axis=0), [first],
         lambda a, out: np.sum(a, 0, out=out)),
    ]


def make_matrix(side, seed):
    """Its bytes are ordinary positive numbers both as f32 and as f16."""
    halves = (0.5 + np.random.default_rng(seed).random(2 * PERIOD)).astype(np.float16)
    return np.resize(halves.view(np.float32), (side, side))


class Bench:
    def __init__(self, rig, client, side):
        self.rig, self.client = rig, client
        self.matrices = [make_matrix(side, seed) for seed in (1, 2)]
        self.bytes = self.matrices[0].nbytes
        self.shm, self.shared = client.share(self.bytes)
        self.buffers = [client.create("f32", [side, side]) for _ in self.matrices]
        self.out = client.create("f32", [side, side])
        for buffer, matrix in zip(self.buffers, self.matrices):
            self.shared[:] = matrix.reshape(-1).view(np.uint8)
            client.call("buffer.write", id=buffer, shm=self.shm, count=matrix.size)

    def launcher(self, method, /, **arguments):
        message = wire.notification(method, **arguments)

        def launch(repeats):
            self.client.send(message * repeats)
            self.client.call("sync")
        return launch

    def window(self, view):
        """The same view of the matrix's copy on the device."""
        index = next(i for i, matrix in enumerate(self.matrices)
                     if np.may_share_memory(view, matrix))
        offset = view.ctypes.data - self.matrices[index].ctypes.data
        return {"buffer": self.buffers[index], "dtype": view.dtype.name, "shape": view.shape,
                "offset": offset // view.itemsize,
                "strides": [stride // view.itemsize for stride in view.strides]}

    def measure(self, title, name, params, inputs, in_numpy):
        operands = [each(*self.matrices) if callable(each) else each for each in inputs]
        views = [each for each in operands if isinstance(each, np.ndarray)]
        shape = views[0].shape
        if name == "sum":
            shape = shape[:1] if params else ()
        expected = np.empty(shape, views[0].dtype)

        def with_numpy(repeats):
            for _ in range(repeats):
                in_numpy(*views, expected)

        ours = self.launcher(
            "op", name=name, params=params,
            in_=[self.window(each) if isinstance(each, np.ndarray) else each for each in operands],
            out={"buffer": self.out, "dtype": expected.dtype.name, "shape": shape})
        copy = self.launcher("buffer.copy", src=self.buffers[0], dst=self.out)
        seconds, copy_seconds, *numpy_seconds = self.rig.race(
            ours, copy, *[with_numpy] * (not self.rig.is_gpu))

        ours(1)  # the copy has overwritten its result
        if self.rig.is_gpu:
            with_numpy(1)  # it took no part in the race
        self.client.call("buffer.read", id=self.out, shm=self.shm)
        actual = self.shared[:expected.nbytes].view(expected.dtype).reshape(shape)
        assert np.array_equal(actual, expected) or (
            np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max()), f"{title} is wrong"

        moved = expected.nbytes + sum(view.nbytes for view in views)
        return [speed_row(TABLE, title, "a copy", moved / seconds, 2 * self.bytes / copy_seconds,
                          self.rig.is_gpu and OF_COPY_AT_LEAST, "bytes_per_second"),
                *(time_row(NUMPY_TABLE, title, "NumPy", seconds, theirs, OF_NUMPY_AT_MOST)
                  for theirs in numpy_seconds)]


def operations(rig):
    cases = [case for case in list_cases() if rig.wants(case[0])]
    while cases:
        with rig.connect_plainly() as client:
            bench = Bench(rig, client, rig.size(8192, 8192, 64))
            while cases:
                case = cases.pop(0)
                yield from (rows := attempt(TABLE, case[0], bench.measure, *case))
                if rows[-1].has_failed:
                    break  # its connection may be left with a halt or an unread answer


if __name__ == "__main__":
    main(__doc__, operations)
