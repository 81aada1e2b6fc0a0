"""Messages and answers on one socket, shared by threads and safe across forks and interrupts.

Threads. `lock` guards every record, and no thread holds it while it waits for an answer. The
threads that wait stand in a line. The first in line reads the socket, takes everybody's answers,
and rings the bell of each thread whose answer has come. Whoever leaves the line rings the new
first. A program with one thread therefore reads its own answers, with no hand-over.

Interrupts. An exception from a signal handler can arrive between any two steps. While bytes are on
their way between the socket and our records, `_is_torn` is set, and an exception then ends the
connection. At any other time, which includes every wait, it only leaves an answer uncollected.

Whole messages. A call returns only when the socket has taken all that the call began to send. A
finalizer must not wait, and an interrupted call cannot, so they leave the rest to a thread that
lasts until it has gone."""
from __future__ import annotations

import _thread
import abc
import contextlib
import operator
import os
import struct
import threading
import weakref
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Callable

import msgpack

from . import _errors, _speedups
from ._errors import (BadMessageError, DeviceError, DisconnectedError, Error, ForkedError,
                      TooLargeError, TypeMismatchError)
from ._objects import Resource
from ._rings import CorruptRings
from ._stream import Stream
from ._waiter import Waiter

Arguments = dict[str, Any]

# Stands for the queue of a request whose answer says nothing about any queue's earlier commands.
NO_QUEUE = -1

# All but the arguments of a message is packed by hand, which saves a fifth of the packing.
NOTIFICATION = b"\x93\x02"  # [2, ...
_REQUEST, _PACK_REQUEST = b"\x94\x00\xce", struct.Struct(">3sI").pack  # [0, msgid, ...
_ARRAY_OF_ONE, _EMPTY_MAP = b"\x91", b"\x80"
_METHODS: dict[str, bytes] = {}
_METHODS_MAX = 256

_MSGID_MAX = 2**31
_DESCRIPTOR_METHODS = frozenset(["buffer.map", "ring.create", "shm.create"])
# A sender looks up this often, since another thread may have sent its bytes or left the line.
_ROOM_SECONDS = 0.02
_REENTERED = ("a signal handler or finalizer used a clmux connection in the middle of another call "
              "on it")
_TORN = ("the connection was closed because an exception, such as KeyboardInterrupt, cut a message "
         "in two; connect again")
_LINKS: weakref.WeakSet[Link] = weakref.WeakSet()


class Reply:
    """A request's place for its answer."""

    __slots__ = ("method", "queue", "sequence", "made", "is_done", "result", "error", "output",
                 "resumes")
    result: Any
    # Set for a `sync`: false if it leaves a halt in place.
    resumes: bool

    def __init__(self, method: str, queue: int, sequence: int, made: Resource | None) -> None:
        self.method = method
        self.queue = queue
        self.sequence = sequence
        # The object that the request creates, until it has been answered.
        self.made = made
        self.is_done = False
        self.error: Error | None = None
        # The `output.read` that was sent behind it, if kernels may have printed.
        self.output: Reply | None = None


class _Sending:
    """Stands in for a reply while a thread waits for the socket to take what is unsent now."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._goal = stream.sent_bytes + len(stream.unsent)

    @property
    def is_done(self) -> bool:
        return self._stream.sent_bytes >= self._goal or not self._stream.unsent


class Sleeper:
    """A thread, as far as the line of waiting threads goes."""

    def __init__(self) -> None:
        # Ringing this is one call into C, which an interrupt cannot cut in two.
        self.bell: SimpleQueue[None] = SimpleQueue()
        self.awaited: Reply | _Sending | None = None

    def sleep(self, deadline: float | None) -> bool:
        """Until the bell rings. False if the deadline came first."""
        try:
            self.bell.get(timeout=None if deadline is None else
                          min(max(deadline - monotonic(), 0), threading.TIMEOUT_MAX))
        except Empty:
            return False
        return True


class Postponed(Exception):
    """Raised by a step that has changed nothing yet, to run again once `gate` is unlocked."""

    def __init__(self, gate: threading.Lock, holder: object) -> None:
        self.gate = gate
        self.holder = holder


def _id_or_reason(value: object) -> int:
    if not isinstance(value, Resource):
        raise TypeMismatchError(f"a {type(value).__name__} cannot be sent to the daemon")
    if not hasattr(value, "_id"):
        raise _errors.fresh(value._absence) from None
    return value._id


class Link(abc.ABC):
    """A *step* is a method that runs under the lock, through `_locked`, and waits for no answer."""

    # With this many attributes, slots are much faster than a dictionary.
    __slots__ = ("lock", "path", "message_bytes", "ending", "explain_loss", "_stream", "_pid",
                 "_pack", "_sequence", "_replies", "_line", "_descriptors_due", "_is_entered",
                 "_is_torn", "_has_chores", "_is_finishing", "_waiter", "_postponed",
                 "__weakref__")

    def __init__(self, stream: Stream) -> None:
        self.lock = threading.RLock()
        self.path = stream.path
        self.message_bytes = 64 << 10
        self.ending: Error | None = None
        self.explain_loss: Callable[[], Error] = lambda: DisconnectedError(
            f"the daemon on {stream.path} closed the connection; see its log")
        self._stream = stream
        self._waiter = Waiter(stream)
        self._pid = os.getpid()
        self._pack = msgpack.Packer(default=operator.attrgetter("_id")).pack
        self._sequence = 0  # of the last message, as the daemon counts them
        self._replies: dict[int, Reply] = {}
        self._line: list[Sleeper] = []
        # For each thread that has yet to run a postponed step again: who held it up.
        self._postponed: dict[int, object] = {}
        self._descriptors_due = 0
        self._is_entered = self._is_torn = self._has_chores = self._is_finishing = False
        _LINKS.add(self)

    @abc.abstractmethod
    def _settle(self, reply: Reply) -> None:
        """The step for an answer that has just come, before any thread sees it."""

    @abc.abstractmethod
    def _queue_chores(self) -> None:
        """The step that queues the messages for which finalizers have asked."""

    def close(self) -> None:
        if self.ending is None:
            self.ending = DisconnectedError("the connection has been closed")
            self._stream.shut_down()
            with self.lock:
                if not self._is_entered:  # by the step that a signal handler has interrupted
                    self._end(self.ending)

    def _locked(self, step: Callable[..., Any], *arguments: Any) -> Any:
        gate = None
        while True:
            try:
                if gate is not None:
                    with gate:
                        pass
                with self.lock:
                    if self.ending is not None:
                        raise _errors.fresh(self.ending)
                    if self._is_entered:
                        raise RuntimeError(_REENTERED)
                    try:
                        self._is_entered = True
                        return step(*arguments)
                    finally:
                        self._is_entered = False
                        if self._is_torn:
                            self._end(DisconnectedError(_TORN))
            except Postponed as postponed:
                gate, holder = postponed.gate, postponed.holder
            finally:
                if gate is not None:
                    self._postponed.pop(threading.get_ident(), None)
                if self._has_chores:
                    self._try_chores()
            self._postponed[threading.get_ident()] = holder

    # Sending

    def _encode(self, start: bytes, method: str, arguments: Arguments) -> bytes:
        """`start` is `NOTIFICATION`, or a request's type and msgid."""
        packed = (_speedups.encode and _speedups.encode(start, method, arguments)
                  or self._encode_with_msgpack(start, method, arguments))
        if len(packed) > self.message_bytes:
            raise TooLargeError(f"the command takes {len(packed)} bytes, past the daemon's limit "
                                f"of {self.message_bytes}")
        return packed

    def _encode_with_msgpack(self, start: bytes, method: str, arguments: Arguments) -> bytes:
        try:
            packed: bytes = start + _METHODS[method] + (
                self._pack(arguments) if arguments else _EMPTY_MAP)
        except (AttributeError, KeyError):  # an object without an id, or a method's first use
            name = msgpack.packb(method) + _ARRAY_OF_ONE
            if len(_METHODS) < _METHODS_MAX:
                _METHODS[method] = name
            packed = start + name + msgpack.packb(arguments, default=_id_or_reason)
        return packed

    def _queue_request(self, method: str, arguments: Arguments, queue: int,
                       made: Resource | None = None) -> Reply:
        sequence = self._sequence + 1
        reply, msgid = Reply(method, queue, sequence, made), sequence % _MSGID_MAX or _MSGID_MAX
        message = self._encode(_PACK_REQUEST(_REQUEST, msgid), method, arguments)
        if method == "sync":
            reply.resumes = "resume" not in arguments or arguments["resume"] is not False
        # Python raises no interrupt between these, since none of them is a call.
        self._stream.unsent += message
        self._sequence = sequence
        self._replies[msgid] = reply
        if method in _DESCRIPTOR_METHODS:
            self._descriptors_due += 1
        return reply

    def _send(self) -> None:
        self._is_torn = True
        try:
            self._stream.send()
        except CorruptRings as cause:
            self._end(error := BadMessageError(f"the connection to {self.path} is broken: {cause}"))
            raise _errors.fresh(error) from None
        self._is_torn = False

    def _flush(self, sleeper: Sleeper) -> None:
        """Waits until the socket has taken the rest of what a step has begun to send."""
        try:
            self._await(sleeper, self._locked(_Sending, self._stream), None)
        except BaseException:
            self._finish_in_background()
            raise

    def _finish_in_background(self) -> None:
        if self._stream.is_midway and not self._is_finishing and self.ending is None:
            self._is_finishing = True
            try:
                # `threading` would take locks of its own, which a finalizer must not.
                _thread.start_new_thread(self._finish_sending, ())
            except RuntimeError:  # the interpreter is exiting, or may start no more threads
                self._is_finishing = False

    def _finish_sending(self) -> None:
        def remainder() -> _Sending | None:
            self._is_finishing = self._stream.is_midway
            return _Sending(self._stream) if self._is_finishing else None

        with contextlib.suppress(Error):
            while (sending := self._locked(remainder)) is not None:
                self._await(Sleeper(), sending, None)

    def _try_chores(self) -> None:
        """Never waits for the lock: whoever holds it finds `_has_chores` set on the way out."""
        # A fork drops the other threads' objects in the child before `_disown` gets to run.
        if os.getpid() != self._pid:
            return
        try:
            # Inside the `try`, because a signal handler may raise just as the lock is taken.
            if self.lock.acquire(blocking=False) and not self._is_entered:
                self._has_chores = False
                self._locked(self._do_chores)
        except Error:
            pass  # a connection that has ended holds nothing
        finally:
            try:
                self.lock.release()
            except RuntimeError:
                pass  # it is another thread's

    def _do_chores(self) -> None:
        self._queue_chores()
        self._send()
        # A daemon that is reading makes room at once, which saves starting a thread.
        while (self._stream.is_midway and not self._is_finishing
               and self._stream.wait_for_room(False, _ROOM_SECONDS)):
            self._send()
        self._finish_in_background()

    # Waiting

    def _refuse_nested_wait(self, sleeper: Sleeper) -> None:
        if sleeper in self._line:
            raise RuntimeError(_REENTERED)

    def _await(self, sleeper: Sleeper, awaited: Reply | _Sending, deadline: float | None) -> None:
        """Returns when that is done or at the deadline, and raises if the connection ends."""
        line = self._line
        if line:
            self._refuse_nested_wait(sleeper)
        sleeper.awaited = awaited
        try:
            line.append(sleeper)
            while True:
                # Asked first, or the last reader could take our answer and leave in between.
                is_reader = line[0] is sleeper
                if awaited.is_done:
                    return
                if self.ending is not None:
                    raise _errors.fresh(self.ending)
                if type(awaited) is _Sending:
                    # The daemon stops reading from a client that leaves too many answers unread.
                    self._stream.wait_for_room(is_reader, _ROOM_SECONDS)
                    if is_reader:
                        self._receive()
                    self._locked(self._send)
                elif is_reader:
                    if deadline is None:
                        self._waiter.wait_for_input()
                    elif not self._stream.wait_for_input(deadline):
                        return
                    self._receive()
                    if awaited.is_done:
                        return
                elif not sleeper.sleep(deadline):
                    return
        finally:
            sleeper.awaited = None
            try:
                line.remove(sleeper)
            finally:
                if line and (first := line[:1]):
                    first[0].bell.put(None)
                elif self.ending is not None:
                    with self.lock:
                        self._stream.close()

    def _receive(self) -> None:
        """Only for the first in line. It is a step with `_locked` written out, for speed."""
        with self.lock:
            if self._is_entered:
                raise RuntimeError(_REENTERED)
            try:
                if self.ending is None:
                    self._is_entered = self._is_torn = True
                    messages = self._stream.receive(self._descriptors_due > 0,
                                                    len(self._replies) == 1)
                    for kind, msgid, failure, result in messages or ():
                        self._take(kind, msgid, failure, result)
                    if len(self._line) > 1:
                        self._wake_answered()
                    self._is_torn = False
                    if messages is None:
                        self._end(self.ending or self.explain_loss())
            except (ValueError, TypeError, LookupError) as cause:
                self._end(BadMessageError(f"the answer from {self.path} does not follow the clmux "
                                          f"protocol: {cause}"))
            finally:
                self._is_entered = False
                if self._is_torn:
                    self._end(DisconnectedError(_TORN))
        if self._has_chores:
            self._try_chores()

    def _wake_answered(self) -> None:
        for sleeper in self._line[1:]:
            if (awaited := sleeper.awaited) is not None and awaited.is_done:
                sleeper.bell.put(None)

    def _take(self, kind: int, msgid: int, failure: list[Any] | None, result: Any) -> None:
        error = None
        if failure is not None:
            error = _errors.from_wire(failure)
            if msgid == 0 or isinstance(error, (DeviceError, BadMessageError)):
                self._end(error)
        if self.ending is not None:
            return
        if kind != 1 or msgid not in self._replies:
            raise ValueError(f"its type is {kind!r} and its msgid {msgid!r}")
        reply = self._replies.pop(msgid)
        if self._descriptors_due and reply.method in _DESCRIPTOR_METHODS:
            self._descriptors_due -= 1
            if error is None:
                result["fds"] = [self._stream.descriptors.popleft() for _ in range(result["fds"])]
        reply.error = error
        reply.result = result
        self._settle(reply)
        reply.is_done = True

    # Ending

    def _end(self, reason: Error) -> None:
        if self.ending is None:
            self.ending = reason
        self._is_torn = False
        if os.getpid() == self._pid:
            self._stream.shut_down()  # wakes the reader, who wakes the next in line
        # A descriptor that a thread is polling must not be reused, so the last to leave closes it.
        if not self._line:
            self._stream.close()

    def _disown(self) -> None:
        """In a forked child. Its copy of the socket would keep the parent's objects alive."""
        self.lock = threading.RLock()
        self._line = []
        self._end(ForkedError(
            "this connection, and everything made from it, belongs to the parent process; call "
            "clmux.connect() in the child, and share arrays by publishing them"))


def _disown_all() -> None:
    for link in list(_LINKS):
        link._disown()


os.register_at_fork(after_in_child=_disown_all)
