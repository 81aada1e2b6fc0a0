"""The C extension against the pure Python that it stands in for.

The other tests use the extension if it has been built, which under the sanitizers it has not."""
import ctypes
import enum
import math
import os
import random
import signal
import sys
from types import SimpleNamespace

import clmux
import msgpack
import numpy as np
import pytest
from clmux import _speedups
from harness import eventually
from support import run

needs_extension = pytest.mark.skipif(not _speedups.ARE_IN_USE, reason="needs the C extension")
REQUESTS_READ, ANSWERS_WRITTEN = 128, 512  # offsets of counters in the rings' memory
PLAIN = [None, True, False, "", "é" * 20, "x" * 70000, b"", bytes(300), 0.5, -0.0, math.inf,
         *(sign * 2**bits + step for sign in (1, -1) for bits in (5, 7, 8, 15, 16, 31, 32, 62)
           for step in (-1, 0)), 2**63 - 1, -2**63, SimpleNamespace(_id=7)]


@pytest.fixture(params=["socket", pytest.param("rings", marks=needs_extension)])
def connect(request, monkeypatch):
    if request.param == "socket":
        monkeypatch.setattr(_speedups, "ARE_IN_USE", False)
        monkeypatch.setattr(_speedups, "encode", None)

    def connect(daemon):
        connection = clmux.connect(daemon.socket)
        has_rings = getattr(connection._channel._stream, "_rings", None) is not None
        assert has_rings == (request.param == "rings")
        return connection
    return connect


def nested(generator, depth):
    kind = generator.choice([list, tuple, dict, None]) if depth else None
    if kind is None:
        return generator.choice(PLAIN)
    items = [nested(generator, depth - 1) for _ in range(generator.choice([0, 1, 3, 16]))]
    return {str(key): item for key, item in enumerate(items)} if kind is dict else kind(items)


@needs_extension
def test_it_encodes_as_msgpack_does():
    generator = random.Random(1)
    for value in PLAIN + [nested(generator, 2) for _ in range(100)]:
        assert _speedups.encode(b"\x93\x02", "op", {"key": value}) == msgpack.packb(
            [2, "op", [{"key": value}]], default=lambda resource: resource._id)


@needs_extension
def test_it_leaves_unusual_values_to_msgpack():
    cycle = []
    cycle.append(cycle)
    for value in (2**63, -2**63 - 1, "\ud800", bytearray(1), np.float64(1), {1: 2}, 1j, cycle,
                  enum.IntEnum("Kind", "A").A, SimpleNamespace(_id="7")):
        assert _speedups.encode(b"", "op", {"key": [value]}) is None


@needs_extension
def test_it_leaves_subclasses_and_a_list_that_shrinks():
    class Settings(dict):
        __getattr__ = dict.__getitem__

    class Shrinker:
        @property
        def _id(self):
            shrinking.clear()
            return 7

    shrinking = [Shrinker(), 1]
    tagged = [type("Tagged", (base,), {"_id": 7})()
              for base in (int, float, str, bytes, bytearray, tuple, list, dict)]
    for value in Settings(axis=1), shrinking, *tagged:
        assert _speedups.encode(b"", "op", {"key": value}) is None


def test_the_extension_of_another_version_is_left_alone(daemon, tmp_path):
    (tmp_path / "_clmux_speedups.py").write_text("INTERFACE = 0")
    script = ("import sys; sys.path.insert(0, sys.argv[1]); import clmux; "
              "print(clmux._speedups.ARE_IN_USE, clmux.connect().asarray([7]).item())")
    assert run(sys.executable, "-c", script, tmp_path).stdout.split() == ["False", "7"]


def ring_addresses():
    size = (4 + 2 * 256) << 10
    with open("/proc/self/maps") as maps:
        spans = [[int(end, 16) for end in line.split()[0].split("-")]
                 for line in maps if "memfd:" in line]
    return {start for start, end in spans if end - start == size}


@needs_extension
@pytest.mark.parametrize("offset", [REQUESTS_READ, ANSWERS_WRITTEN])
def test_an_impossible_counter_ends_the_connection(daemon, offset):
    others = ring_addresses()
    with clmux.connect(daemon.socket) as gpu:
        address, = ring_addresses() - others
        x, channel = gpu.zeros(1 << 20, "u1"), gpu._channel
        gpu.sync()
        ctypes.c_uint32.from_address(address + offset).value = 1 << 31
        # Neither step gives the daemon any work, in which it would put the counter right.
        if offset == ANSWERS_WRITTEN:
            channel._receive()
        else:
            with pytest.raises(clmux.BadMessageError, match="counter"):
                gpu.call("buffer.write", id=x, data=bytes(1 << 20))
        with pytest.raises(clmux.BadMessageError, match="counter"):
            gpu.sync()


def test_more_than_fits_passes_both_ways_at_once(daemon, connect):
    """The daemon stops reading while its answers are unread, so the sender has to take them in."""
    host = np.random.default_rng(1).integers(0, 255, 250_000, np.uint8)
    with connect(daemon) as gpu:
        fetches = [gpu.asarray(host + step).fetch() for step in np.arange(40, dtype=np.uint8)]
        assert all((fetch.result() == host + np.uint8(step)).all()
                   for step, fetch in enumerate(fetches))
        large = np.tile(host, 5)  # through shared memory, whose descriptor comes on the socket
        assert (gpu.asarray(large).fetch().result() == large).all()


@pytest.mark.parametrize("size", [1, 1 << 20], ids=["waiting", "sending"])
def test_a_killed_worker_is_noticed(start_daemon, connect, size):
    daemon = start_daemon()
    with connect(daemon) as gpu:
        x, worker = gpu.zeros(size, "u1"), gpu.status()["worker"]["pid"]
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: os.path.exists(f"/proc/{worker}"), False)
        with pytest.raises(clmux.DeviceError):
            gpu.call("buffer.write", id=x, data=bytes(size))


def test_small_requests_are_right_on_the_short_ways_of_a_gpu(daemon, start_daemon, connect):
    """There a first operation starts without waiting for a chain, and a read ends in a flag."""
    with connect(start_daemon("--assume-discrete", "--cache-dir", daemon.cache_dir)) as gpu:
        for length in range(1, 25):
            host = np.arange(length, 2 * length, dtype=np.float32)
            x, odd = gpu.asarray(host), gpu.asarray(host.astype(np.uint8))
            gpu.sync()
            assert np.array_equal((x + x).numpy(), host + host)
            assert np.array_equal((x + x + x).numpy(), host + host + host)
            assert np.array_equal(odd.numpy(), host)
