"""The socket: finding it, moving bytes and descriptors, and waiting for them."""
from __future__ import annotations

import array
import errno
import mmap
import os
import select
import socket
from collections import deque
from time import monotonic
from typing import Any, Sequence

import msgpack

from ._errors import Error, InvalidArgumentError, NoDaemonError, PermissionDeniedError

_SYSTEM_SOCKET = "/run/clmux/socket"
_PATH_BYTES_MAX = 107
_RECEIVE_BYTES = 64 << 10
_POLL_SECONDS_MAX = 3600.0
# Plain integers, because combining the enum's members takes longer than the system call.
_SEND_FLAGS = int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
_RECEIVE_FLAGS = int(socket.MSG_DONTWAIT | socket.MSG_CMSG_CLOEXEC)


def _candidates(path: str | os.PathLike[str] | None) -> list[str]:
    # Someone who names a socket wants that daemon, not whichever other one is running.
    if path is not None:
        return [os.fspath(path)]
    if named := os.environ.get("CLMUX_SOCKET"):
        return [named]
    folder = os.environ.get("XDG_RUNTIME_DIR")
    return [f"{folder}/clmux/socket", _SYSTEM_SOCKET] if folder else [_SYSTEM_SOCKET]


def dial(path: str | os.PathLike[str] | None, kind: type[Stream] | None = None) -> Stream:
    paths = _candidates(path)
    error: Error = NoDaemonError(
        f"no daemon listens on {' or '.join(paths)}; start one with "
        f"`clmuxd{'' if paths[-1] == _SYSTEM_SOCKET else ' --socket ' + paths[-1]}`, "
        "set CLMUX_SOCKET to the socket of one, or run inside `with clmux.private_daemon():`")
    for candidate in paths:
        if not 0 < len(os.fsencode(candidate)) <= _PATH_BYTES_MAX:
            error = InvalidArgumentError(
                f"the socket path {candidate!r} must have 1 to {_PATH_BYTES_MAX} bytes")
            continue
        try:
            return (kind or Stream)(candidate)
        except PermissionError:
            error = PermissionDeniedError(
                f"this user may not connect to {candidate}; check its owner, group and folder")
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
            continue
    raise error


class Descriptor:
    """Shared memory from the daemon. It closes itself, also if its answer is never collected."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._close = os.close  # the module may be gone when the interpreter exits

    def __del__(self) -> None:
        if self._number >= 0:
            self._close(self._number)

    def fileno(self) -> int:
        if self._number < 0:
            raise OSError(errno.EMFILE, "no descriptor is left to receive shared memory")
        return self._number

    def map(self, size: int, is_writable: bool) -> mmap.mmap:
        return mmap.mmap(self.fileno(), size,
                         prot=mmap.PROT_READ | (mmap.PROT_WRITE if is_writable else 0))


class Stream:
    """Only the `wait` methods block. They move nothing, so an exception there loses nothing."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self.unsent = bytearray()
        self.sent_bytes = 0
        self.sends_cheaply = False  # without a system call
        self.is_midway = False  # the daemon may hold the start of a message whose rest is unsent
        self.descriptors: deque[Descriptor] = deque()
        self._unpacker = msgpack.Unpacker(max_buffer_size=2**31 - 1, read_size=_RECEIVE_BYTES)
        self._fed_bytes = self._partial_bytes = 0
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._socket.settimeout(None)  # whatever socket.setdefaulttimeout says
        try:
            self._socket.connect(path)
        except BaseException:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        self._descriptor = self._socket.fileno()
        self._readable = select.poll()
        self._readable.register(self._socket, select.POLLIN)

    def send(self) -> None:
        """Sends as much of `unsent` as the socket takes."""
        try:
            count = self._write()
            if count:
                self.is_midway = count < len(self.unsent)
            del self.unsent[:count]
            self.sent_bytes += count
        except BlockingIOError:
            pass
        except ConnectionError:
            # The daemon's reason may be waiting to be read, and the end of the stream after it.
            self.unsent.clear()
            self.is_midway = False

    def receive(self, wants_descriptors: bool, expects_one: bool) -> Sequence[Any] | None:
        """The messages that have arrived whole, or None at the end of the stream."""
        try:
            data = self._read(wants_descriptors)
        except BlockingIOError:
            return ()
        except ConnectionError:
            return None
        if expects_one and not self._partial_bytes:
            try:
                return (msgpack.unpackb(data),)  # in a third of the streaming decoder's time
            except (ValueError, msgpack.OutOfData):
                pass  # a part of a message, or more than one
        self._unpacker.feed(data)
        self._fed_bytes += len(data)
        self._partial_bytes += len(data)
        messages = []
        for message in self._unpacker:
            messages.append(message)
            self._partial_bytes = self._fed_bytes - self._unpacker.tell()
        return messages if data else None

    def _write(self) -> int:
        return self._socket.send(self.unsent, _SEND_FLAGS)

    def _read(self, wants_descriptors: bool) -> bytes:
        """Empty at the end of the stream. Raises BlockingIOError if nothing has arrived."""
        if not wants_descriptors:
            return os.read(self._descriptor, _RECEIVE_BYTES)
        data, extras, flags, _ = self._socket.recvmsg(_RECEIVE_BYTES, socket.CMSG_SPACE(64),
                                                      _RECEIVE_FLAGS)
        for _, _, numbers in extras:
            self.descriptors.extend(map(Descriptor, array.array("i", numbers)))
        if flags & socket.MSG_CTRUNC:
            self.descriptors.append(Descriptor(-1))
        return data

    def wait_for_input_awake(self, seconds: float) -> bool:
        """Polls at least once. False if the time ran out."""
        if not seconds:
            return bool(self._readable.poll(0))
        end = monotonic() + seconds
        while not self._readable.poll(0):
            if monotonic() >= end:
                return False
        return True

    def wait_for_input_asleep(self, seconds: float | None) -> bool:
        """False if the time ran out."""
        return bool(self._readable.poll(None if seconds is None else 1000 * seconds))

    def wait_for_input(self, deadline: float) -> bool:
        """False if the deadline came first. For a wait without one there is `Waiter`."""
        while not self.wait_for_input_asleep(
                min(max(deadline - monotonic(), 0), _POLL_SECONDS_MAX)):
            if monotonic() >= deadline:
                return False
        return True

    def wait_for_room(self, or_input: bool, seconds: float) -> bool:
        """False if the time ran out. Unlike `wait_for_input`, several threads may be in here."""
        poller = select.poll()
        poller.register(self._socket, select.POLLOUT | (select.POLLIN if or_input else 0))
        return bool(poller.poll(1000 * seconds))

    def shut_down(self) -> None:
        """Wakes a thread that waits. Never for a forked child, whose parent has this socket too."""
        try:
            self._socket.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass

    def close(self) -> None:
        self._socket.close()
        self.descriptors.clear()

    def __del__(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()
