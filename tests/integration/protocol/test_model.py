"""Random pipelines from several clients at once, against numpy."""
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from programs import COMMON, buffer
from wire import DTYPES

SHM_BYTES = 1 << 20
# Those in which any bytes are a value.
NUMBERS = [dtype for dtype in DTYPES if dtype != "bool"]


class Mirror:
    """Does each step twice: as a notification, and to an array."""

    def __init__(self, client, seed):
        self.client, self.random, self.arrays = client, random.Random(seed), {}
        self.program = client.build(COMMON)
        self.shm, self.memory = client.share(SHM_BYTES)
        self.memory[:] = np.frombuffer(self.random.randbytes(SHM_BYTES), "u1")

    def pick(self):
        """A buffer, and a range of it."""
        id = self.random.choice(list(self.arrays))
        start, end = sorted(self.random.randint(0, self.arrays[id].size) for _ in range(2))
        return id, start, self.arrays[id][start:end]

    def create(self):
        id = self.random.randint(1, 8)
        if id in self.arrays:
            self.client.notify("free", id=id)
        dtype = self.random.choice([*NUMBERS, *["u32"] * 6])
        count = self.random.choice([0, 1, 33, 1000, 1024, 40_000])
        fill = self.random.choice([None, 0, 77])
        self.arrays[id] = np.full(count, fill or 0, DTYPES[dtype])
        self.client.notify("buffer.create", id=id, dtype=dtype, shape=count, fill=fill)

    def write(self):
        id, offset, part = self.pick()
        data = self.random.randbytes(part.nbytes)
        part.view("u1")[:] = np.frombuffer(data, "u1")
        self.client.notify("buffer.write", id=id, offset=offset, data=data)

    def write_shared(self):
        id, offset, part = self.pick()
        start = self.random.randint(0, SHM_BYTES - part.nbytes)
        part.view("u1")[:] = self.memory[start:start + part.nbytes]
        self.client.notify("buffer.write", id=id, offset=offset, count=part.size, shm=self.shm,
                           shm_offset=start)

    def fill(self):
        id, offset, part = self.pick()
        part[:] = value = self.random.randint(0, 127)
        self.client.notify("buffer.fill", id=id, offset=offset, count=part.size, value=value)

    def copy(self):
        src, src_offset, part = self.pick()
        dst = self.random.choice([id for id, array in self.arrays.items()
                                  if array.dtype == part.dtype and array.size >= part.size])
        dst_offset = self.random.randint(0, self.arrays[dst].size - part.size)
        self.arrays[dst][dst_offset:dst_offset + part.size] = part.copy()
        self.client.notify("buffer.copy", src=src, dst=dst, src_offset=src_offset,
                           dst_offset=dst_offset, count=part.size)

    def dispatch(self):
        id, offset, part = self.pick()
        if part.dtype == np.uint32:
            addend = self.random.getrandbits(32)
            part[:] = part * np.uint32(3) + np.uint32(addend)
            self.client.notify("dispatch", program=self.program, kernel="advance", local=1,
                               args=[buffer(id), addend], global_=part.size, offset=offset)

    def check(self):
        id, offset, part = self.pick()
        read = self.client.read(id, offset=offset, count=part.size)
        assert np.array_equal(read.view("u1"), part.view("u1"))

    def play(self, steps):
        self.create()
        for step in self.random.choices([self.create, self.write, self.write_shared, self.fill,
                                         self.copy, self.dispatch, self.check], k=steps):
            step()
        for id, array in self.arrays.items():
            assert np.array_equal(self.client.read(id).view("u1"), array.view("u1"))
        return sum(array.nbytes for array in self.arrays.values())


@pytest.mark.parametrize("kind", ["as found", "discrete"])
def test_random_pipelines(daemon, start_daemon, kind):
    if kind == "discrete":
        daemon = start_daemon("--assume-discrete")
    mirrors = [Mirror(daemon.connect(), seed) for seed in range(3)]
    with ThreadPoolExecutor(len(mirrors)) as threads:
        live_bytes = sum(threads.map(lambda mirror: mirror.play(1500), mirrors))
    assert daemon.holdings() == (len(mirrors), live_bytes)
