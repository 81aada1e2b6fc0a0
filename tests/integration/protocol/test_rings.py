"""The shared-memory rings, driven from the layout in docs/protocol.md alone."""
import ctypes
import errno
import mmap
import os
import platform
import select
import socket
import struct
import threading

import msgpack
import numpy as np
import pytest

from harness import eventually
from wire import DEADLINE, MIB, notification, refused, request

CAPACITY = 262144
WRITTEN, READ, READER_SLEEPS = 0, 32, 64  # in words
OURS, THEIRS = 0, 128


class RingClient:
    """Python has no fences, so it always rings, and never relies on being woken."""

    def __init__(self, client):
        self.client = client
        size = client.call("ring.create")["bytes"]
        with open(client.descriptors.popleft(), "r+b", buffering=0) as memfd:
            self.memory = mmap.mmap(memfd.fileno(), size)
        self.words = np.frombuffer(self.memory, np.uint32, 256)
        self.unpacker = msgpack.Unpacker()
        assert client.call("ring.start") is None

    def ring(self):
        self.client.socket.send(b"!")

    def _span(self, header, counter, length):
        start = int(self.words[header + counter]) % CAPACITY
        base = 4096 + (CAPACITY if header == THEIRS else 0)
        return slice(base + start, base + min(start + length, CAPACITY))

    def _used(self, header):
        return int(self.words[header + WRITTEN]) - int(self.words[header + READ])

    def send(self, raw, rings=True):
        while raw:
            eventually(lambda: self._used(OURS) < CAPACITY)
            span = self._span(OURS, WRITTEN, min(len(raw), CAPACITY - self._used(OURS)))
            length = span.stop - span.start
            self.memory[span], raw = raw[:length], raw[length:]
            self.words[OURS + WRITTEN] += length
            if rings:
                self.ring()

    def receive(self):
        while (message := next(self.unpacker, None)) is None:
            eventually(lambda: self._used(THEIRS) > 0)
            chunk = self.memory[self._span(THEIRS, READ, self._used(THEIRS))]
            self.unpacker.feed(chunk)
            self.words[THEIRS + READ] += len(chunk)
            self.ring()
        return message

    def is_closed(self):
        try:
            return self.client.socket.recv(4096) == b""
        except ConnectionResetError:
            return True


@pytest.fixture(params=["0", "1ms"])
def spinning_daemon(request, start_daemon):
    return start_daemon("--spin", request.param)


def test_messages_larger_than_the_ring_pass_both_ways(spinning_daemon):
    rings = RingClient(spinning_daemon.connect())
    data = np.random.default_rng(1).bytes(MIB + 3)
    rings.send(notification("buffer.create", id=1, dtype="u8", shape=len(data), data=data)
               + request(5, "buffer.read", id=1) + request(6, "sync"))
    assert rings.receive() == [1, 5, None, {"dtype": "u8", "shape": [len(data)], "data": data}]
    assert rings.receive() == [1, 6, None, None]


def test_each_end_says_when_it_sleeps_and_is_then_woken(spinning_daemon):
    rings = RingClient(spinning_daemon.connect())
    eventually(lambda: rings.words[OURS + READER_SLEEPS], 1)
    rings.words[THEIRS + READER_SLEEPS] = 1
    rings.send(request(1, "sync"))
    assert select.select([rings.client.socket], [], [], DEADLINE)[0]
    assert rings.receive() == [1, 1, None, None]
    assert rings.words[THEIRS + READER_SLEEPS] == 0


def test_a_client_that_sleeps_on_the_futex_is_woken_there(spinning_daemon):
    number = {"x86_64": 202, "aarch64": 98, "riscv64": 98}.get(platform.machine())
    if number is None:
        pytest.skip("needs the number of the futex system call")
    rings = RingClient(spinning_daemon.connect())
    rings.words[THEIRS + READER_SLEEPS] = 2
    word = ctypes.c_void_p(rings.words[THEIRS + READER_SLEEPS:].ctypes.data)
    request_soon = threading.Timer(0.05, rings.send, [request(1, "sync")])
    request_soon.start()
    failed = ctypes.CDLL(None, use_errno=True).syscall(
        number, word, 0, 2, struct.pack("qq", int(DEADLINE), 0))
    assert not failed or ctypes.get_errno() == errno.EAGAIN  # the answer came first
    request_soon.join()
    assert rings.receive() == [1, 1, None, None]
    assert rings.words[THEIRS + READER_SLEEPS] == 0
    assert select.select([rings.client.socket], [], [], 0)[0] == []


def test_rings_are_offered_only_by_a_daemon_that_polls(start_daemon):
    offered = [("ring" in start_daemon("--spin", spin).connect().call("hello")["features"])
               for spin in ("0", "1ms")]
    assert offered == [False, True]


def test_a_descriptor_comes_on_the_socket(client):
    rings = RingClient(client)
    rings.send(request(1, "shm.create", id=1, bytes=8192))
    assert rings.receive() == [1, 1, None, {"id": 1, "bytes": 8192, "fds": 1}]
    _, (memfd,), _, _ = socket.recv_fds(client.socket, 16, 1)
    with open(memfd, "rb"):
        assert os.fstat(memfd).st_size == 8192


def test_more_descriptors_than_the_socket_holds_wait_for_their_reader(spinning_daemon):
    rings, count = RingClient(spinning_daemon.connect()), 600
    rings.send(b"".join(request(i, "shm.create", bytes=i) for i in range(count)))
    for _ in range(10):  # turns of the loop, in which the socket fills
        spinning_daemon.status()
    for i in range(count):
        _, (memfd,), _, _ = socket.recv_fds(rings.client.socket, 16, 1)
        with open(memfd, "rb"):
            assert os.fstat(memfd).st_size == i
        assert rings.receive()[:3] == [1, i, None]


def test_a_message_that_is_whole_in_the_ring_does_not_time_out(start_daemon):
    """No bell for its end: a daemon that is late may hear that and still meet its timer first."""
    flags = "--message-timeout", 1, "--stalled-bytes", 0, "--spin", 0
    rings = RingClient(start_daemon(*flags).connect(name="rings"))
    message = request(1, "buffer.create", dtype="u8", shape=100000, data=bytes(100000))
    rings.send(message[:-4])
    eventually(lambda: (rings.words[OURS + READ], rings.words[OURS + READER_SLEEPS]),
               (len(message) - 4, 1))
    rings.send(message[-4:], rings=False)
    assert rings.receive()[:3] == [1, 1, None]
    rings.send(message[:-4])
    assert rings.receive()[2][0] == "bad_message"


def test_a_bad_message_is_explained_through_the_ring(client):
    rings = RingClient(client)
    rings.send(b"\xc1")
    assert rings.receive()[2][0] == "bad_message"
    eventually(rings.is_closed)


@pytest.mark.parametrize("counter", [OURS + WRITTEN, THEIRS + READ])
def test_a_corrupt_counter_closes_only_that_connection(daemon, client, counter):
    rings = RingClient(daemon.connect())
    rings.send(request(1, "buffer.create", dtype="u8", shape=100))
    assert rings.receive()[2] is None
    rings.words[counter] += 2 * CAPACITY
    if counter == OURS + WRITTEN:
        rings.ring()
    else:  # the daemon looks at this counter only when it runs out of room
        rings.send(request(2, "buffer.create", id=1, dtype="u8", shape=CAPACITY)
                   + request(3, "buffer.read", id=1))
    eventually(rings.is_closed)
    assert client.pool()["live_bytes"] == 0


def test_the_socket_serves_until_the_rings_are_started(client):
    with refused("not_found", "ring.create"):
        client.call("ring.start")
    client.call("ring.create")
    with refused("already_exists"):
        client.call("ring.create")
    client.notify("ring.start")
    with refused("invalid_argument", "request"):
        client.call("sync")
    assert client.call("sync") is None
