"""A stand-in for the daemon that shows whether a client's stream stands between two messages."""
import socket

import msgpack

from wire import DEADLINE, Client


class SlowReader:
    """Relays a client's `hello` to a real daemon. After that it reads only when told to."""

    def __init__(self, path, daemon):
        self._daemon = daemon
        self._server = socket.socket(socket.AF_UNIX)
        self._server.settimeout(DEADLINE)
        self._server.bind(str(path))
        self._server.listen()
        self._messages = msgpack.Unpacker()
        self._peer = None
        self._received = self._whole = 0
        self.methods = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.close()
        if self._peer:
            self._peer.close()

    def greet(self):
        self._peer = self._server.accept()[0]
        self._peer.settimeout(DEADLINE)
        self.read_until(lambda: self.methods)
        with Client(self._daemon.socket) as client:
            greeting = client.call("hello")
        greeting["features"].remove("ring")
        self._peer.sendall(msgpack.packb([1, 1, None, greeting]))

    def is_between_messages(self):
        return self._whole == self._received

    def read_until(self, condition):
        while not condition():
            data = self._peer.recv(1 << 20)
            assert data, "the client hung up"
            self._received += len(data)
            self._messages.feed(data)
            for message in self._messages:
                self.methods.append(message[-2])
                self._whole = self._messages.tell()
