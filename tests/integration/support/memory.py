"""What the tests of budgets, residency, names and views share."""
import concurrent.futures
import contextlib
import mmap
import os

import numpy as np

from harness import eventually
from wire import DTYPES, MIB, Client

CAP = 8 * MIB

KERNELS = """
kernel void bump(global uint *x, uint a) { x[get_global_id(0)] += a; }

kernel void blend(global uint *to, global const uint *from)
{
    to[get_global_id(0)] = to[get_global_id(0)] * 3 + from[get_global_id(0)];
}

kernel void peek(global uint *to, constant uint *from) { to[0] = from[0]; }

/* One work-item for any count, so that no device compiles it twice. */
kernel void blend_all(global uint *to, global const uint *from, uint count)
{
    for (uint i = 0; i < count; i++)
        to[i] = to[i] * 3 + from[i];
}
"""


def pattern(size, seed):
    """`size` bytes of u32."""
    return np.random.default_rng(seed).integers(1, 1 << 32, size // 4, np.uint32)


def info(client, buffer, *keys):
    answer = client.call("buffer.info", id=buffer)
    return answer[keys[0]] if len(keys) == 1 else tuple(answer[key] for key in keys)


def is_resident(client, buffer):
    return info(client, buffer, "block_bytes") > 0


def is_unified(client):
    return client.call("status")["device"]["unified_memory"]


def map_answer(client, answer, access):
    """The elements that an answer of buffer.map lends."""
    descriptor = client.descriptors.popleft()
    try:
        pages = mmap.mmap(descriptor, answer["offset_bytes"] + answer["bytes"],
                          access=mmap.ACCESS_READ if access == "read" else mmap.ACCESS_WRITE)
    finally:
        os.close(descriptor)
    return np.frombuffer(pages, DTYPES[answer["dtype"]], offset=answer["offset_bytes"])


def map_buffer(client, buffer, access="readwrite"):
    return map_answer(client, client.call("buffer.map", id=buffer, access=access), access)


@contextlib.contextmanager
def mapped(client, buffer, access="readwrite"):
    yield map_buffer(client, buffer, access)
    client.call("buffer.unmap", id=buffer)


def view(client, src, **arguments):
    return client.call("buffer.view", src=src, **arguments)["id"]


def open_name(client, name):
    return client.call("buffer.open", name=name)["id"]


def concurrently(work, items):
    with concurrent.futures.ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


def expect_emptied(daemon):
    """Once the clients and the names have gone, every counter comes back to zero."""
    daemon.disconnect_all()
    with Client(daemon.socket) as client:
        eventually(lambda: len(client.call("status")["clients"]), 1)
        for entry in client.call("buffer.list"):
            if entry["persist"]:
                client.call("buffer.unlink", name=entry["name"])
        # A name lasts until the commands of the client that left have let go of its buffer.
        eventually(lambda: client.call("buffer.list"), [])

        def counters():
            client.call("pool.trim")
            pool = client.pool()
            return [pool[key + "_bytes"] for key in ("live", "cached", "device", "host")]

        eventually(counters, [0, 0, 0, 0])
