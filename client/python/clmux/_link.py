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
import threading
import weakref
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Callable

import msgpack

from . import _errors
from ._errors import (BadMessageError, DeviceError, DisconnectedError, Error, ForkedError,
                      TooLargeError, TypeMismatchError)
from ._objects import Resource
from ._stream import Stream

Arguments = dict[str, Any]

_MSGID_MAX = 2**31
# A sender looks up this often, since another thread may have sent its bytes or left the line.
_ROOM_SECONDS = 0.02
_REENTERED = ("a signal handler or finalizer used a clmux connection in the middle of another call "
              "on it")
_LINKS: weakref.WeakSet[Link] = weakref.WeakSet()


class Reply:
    """A request's place for its answer."""

    is_done = False
    result: Any = None
    error: Error | None = None
    # The object that the request creates, until it has been answered.
    made: Resource | None = None
    # True for a `sync`, unless it leaves a halt in place.
    resumes = False
    # The `output.read` that was sent behind it, if kernels may have printed.
    output: Reply | None = None

    def __init__(self, method: str, queue: int | None, sequence: int) -> None:
        self.method = method
        self.queue = queue  # None if the answer says nothing about a queue's earlier commands
        self.sequence = sequence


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

    def __init__(self, gate: threading.Lock) -> None:
        self.gate = gate


def _id_or_reason(value: object) -> int:
    if not isinstance(value, Resource):
        raise TypeMismatchError(f"a {type(value).__name__} cannot be sent to the daemon")
    if not hasattr(value, "_id"):
        raise _errors.fresh(value._absence) from None
    return value._id


class Link(abc.ABC):
    """A *step* is a method that runs under the lock, through `_locked`, and waits for no answer."""

    def __init__(self, stream: Stream) -> None:
        self.lock = threading.RLock()
        self.path = stream.path
        self.message_bytes = 64 << 10
        self.ending: Error | None = None
        self.explain_loss: Callable[[], Error] = lambda: DisconnectedError(
            f"the daemon on {stream.path} closed the connection; see its log")
        self._stream = stream
        self._pid = os.getpid()
        self._pack = msgpack.Packer(default=operator.attrgetter("_id")).pack
        self._sequence = 0  # of the last message, as the daemon counts them
        self._replies: dict[int, Reply] = {}
        self._line: list[Sleeper] = []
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
        while True:
            try:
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
                            self._end(DisconnectedError(
                                "the connection was closed because an exception, such as "
                                "KeyboardInterrupt, cut a message in two; connect again"))
            except Postponed as postponed:
                gate = postponed.gate
            finally:
                if self._has_chores:
                    self._try_chores()
            with gate:
                pass

    # Sending

    def _encode(self, message: tuple[Any, ...]) -> bytes:
        try:
            packed: bytes = self._pack(message)
        except AttributeError:
            packed = msgpack.packb(message, default=_id_or_reason)
        if len(packed) > self.message_bytes:
            raise TooLargeError(f"the command takes {len(packed)} bytes, past the daemon's limit "
                                f"of {self.message_bytes}")
        return packed

    def _queue_request(self, method: str, arguments: Arguments, queue: int | None,
                       made: Resource | None = None) -> Reply:
        reply = Reply(method, queue, self._sequence + 1)
        reply.made = made
        if method == "sync":
            reply.resumes = arguments.get("resume") is not False
        msgid = self._sequence % _MSGID_MAX + 1
        message = self._encode((0, msgid, method, (arguments,)))
        # Python raises no interrupt between these, since none of them is a call.
        self._stream.unsent += message
        self._sequence += 1
        self._replies[msgid] = reply
        if method == "buffer.map" or method == "shm.create":
            self._descriptors_due += 1
        return reply

    def _send(self) -> None:
        was_torn, self._is_torn = self._is_torn, True
        self._stream.send()
        self._is_torn = was_torn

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
                with contextlib.suppress(Error):  # a connection that has ended holds nothing
                    self._locked(self._do_chores)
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
                        self._locked(self._receive)
                    self._locked(self._send)
                elif is_reader:
                    if not self._stream.wait_for_input(deadline):
                        return
                    self._locked(self._receive)
                elif not sleeper.sleep(deadline):
                    return
        finally:
            sleeper.awaited = None
            try:
                line.remove(sleeper)
            finally:
                if first := line[:1]:
                    first[0].bell.put(None)
                elif self.ending is not None:
                    with self.lock:
                        self._stream.close()

    def _receive(self) -> None:
        self._is_torn = True
        try:
            is_open = self._stream.receive(self._descriptors_due > 0)
            for message in self._stream.messages:
                self._take(*message)
        except (ValueError, TypeError, LookupError) as cause:
            self._end(BadMessageError(f"the answer from {self.path} does not follow the clmux "
                                      f"protocol: {cause}"))
        for sleeper in self._line[1:]:
            if (awaited := sleeper.awaited) is not None and awaited.is_done:
                sleeper.bell.put(None)
        self._is_torn = False
        if self.ending is None and not is_open:
            self._end(self.explain_loss())
        if self.ending is not None:
            self._end(self.ending)
            raise _errors.fresh(self.ending)

    def _take(self, kind: int, msgid: int, failure: list[Any] | None, result: Any) -> None:
        error = None if failure is None else _errors.from_wire(failure)
        if error is not None and (msgid == 0 or isinstance(error, (DeviceError, BadMessageError))):
            self._end(error)
        if self.ending is not None:
            return
        if kind != 1 or msgid not in self._replies:
            raise ValueError(f"its type is {kind!r} and its msgid {msgid!r}")
        reply = self._replies.pop(msgid)
        if self._descriptors_due and reply.method in ("buffer.map", "shm.create"):
            self._descriptors_due -= 1
            if error is None:
                result["fds"] = [self._stream.descriptors.popleft() for _ in range(result["fds"])]
        reply.error = error
        reply.result = result
        self._settle(reply)
        reply.made = None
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
