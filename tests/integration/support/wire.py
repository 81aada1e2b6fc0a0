"""A client made of a stock msgpack library and a socket, sharing no code with the daemon."""
import array
import collections
import contextlib
import mmap
import os
import select
import socket

import msgpack
import numpy as np

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

# Only there to turn a hang into a failure.
DEADLINE = float(os.environ.get("CLMUX_TEST_DEADLINE", 60))

DTYPES = {name: np.dtype(numpy_name) for name, numpy_name in dict(
    u8="uint8", i8="int8", u16="uint16", i16="int16", u32="uint32", i32="int32", u64="uint64",
    i64="int64", f16="float16", f32="float32", f64="float64", c64="complex64", c128="complex128",
    bool="bool",
).items()}

pack = msgpack.packb


def params(arguments):
    """A trailing underscore gets `as_` and `global_` past Python's keywords."""
    return [{key.rstrip("_"): value for key, value in arguments.items()}]


def request(msgid, method, /, **arguments):
    return pack([0, msgid, method, params(arguments)])


def notification(method, /, **arguments):
    return pack([2, method, params(arguments)])


class Refusal(Exception):
    def __init__(self, code, message, details=None):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.details = code, message, details or {}


@contextlib.contextmanager
def refused(codes, *words):
    """Expects an error with one of the space-separated codes, whose message has all the words."""
    caught = Refusal("", "")
    try:
        yield caught
    except Refusal as refusal:
        vars(caught).update(vars(refusal))
    else:
        raise AssertionError(f"succeeded instead of failing with {codes}")
    assert caught.code in codes.split(), caught.message
    for word in words:
        assert str(word) in caught.message


class Connection:
    """Messages and descriptors, with no knowledge of any method. No path leaves it unconnected."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self.socket.settimeout(DEADLINE)
        self.descriptors = collections.deque()
        self._unpacker = msgpack.Unpacker(max_buffer_size=256 * MIB)
        self._arrived = collections.deque()
        self._msgid = 0
        try:
            if path:
                self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise

    def close(self):
        self.socket.close()
        while self.descriptors:
            os.close(self.descriptors.pop())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def send(self, raw):
        self.socket.sendall(raw)

    def notify(self, method, /, **arguments):
        self.send(notification(method, **arguments))

    def request(self, method, /, **arguments):
        """Sends without waiting, and returns the msgid for `result`."""
        self._msgid += 1
        self.send(request(self._msgid, method, **arguments))
        return self._msgid

    def call(self, method, /, **arguments):
        return self.result(self.request(method, **arguments))

    def result(self, msgid):
        """The next answer, which must be the one to `msgid`."""
        kind, answered, error, result = self.receive()
        assert (kind, answered) == (1, msgid), error
        if error is not None:
            assert result is None
            raise Refusal(*error)
        return result

    def receive(self):
        while not self._arrived:
            if not self._read():
                raise EOFError("the daemon closed the connection")
        return self._arrived.popleft()

    def receive_until_closed(self):
        with contextlib.suppress(ConnectionResetError):
            while self._read():
                pass
        messages = list(self._arrived)
        self._arrived.clear()
        return messages

    def has_answer(self):
        return bool(self._arrived or select.select([self.socket], [], [], 0)[0])

    def _read(self):
        raw, ancillary, _, _ = self.socket.recvmsg(256 * KIB, socket.CMSG_SPACE(256))
        for _, _, descriptors in ancillary:
            self.descriptors.extend(array.array("i", descriptors))
        self._unpacker.feed(raw)
        self._arrived.extend(self._unpacker)
        return bool(raw)


class Client(Connection):
    """Shorthands for the steps that a test is not about."""

    def create(self, dtype, shape, **arguments):
        return self.call("buffer.create", dtype=dtype, shape=shape, **arguments)["id"]

    def upload(self, values):
        return self.create(values.dtype.name, list(values.shape), data=values.tobytes())

    def read(self, buffer, **arguments):
        result = self.call("buffer.read", id=buffer, **arguments)
        return np.frombuffer(result["data"], DTYPES[result["dtype"]]).reshape(result["shape"])

    def values(self, buffer, **arguments):
        return self.read(buffer, **arguments).tolist()

    def share(self, size):
        """New shared memory: its id, and its mapping as an array of bytes."""
        shm = self.call("shm.create", bytes=size)["id"]
        with open(self.descriptors.popleft(), "r+b", buffering=0) as memfd:
            return shm, np.frombuffer(mmap.mmap(memfd.fileno(), size), np.uint8)

    def build(self, source, **arguments):
        return self.call("program.build", source=source, **arguments)["id"]

    def run(self, program, kernel, args, size=1, **arguments):
        return self.call("dispatch", program=program, kernel=kernel, args=args, global_=size,
                         **arguments)

    def pool(self):
        return self.call("status")["pool"]
