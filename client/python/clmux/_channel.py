"""One connection's queue of commands and answers, safe across threads, forks and interrupts.

A failed notification halts the daemon's queue. The first caller to wait gets the error, resumes the
queue and finds out which objects were never created.

An exception from a signal handler can arrive between any two steps. While bytes are on their way
between the socket and our records, `_is_torn` is set, and an exception then ends the connection.
At any other time, which includes every wait, it only leaves an answer uncollected."""
from __future__ import annotations

import _thread
import contextlib
import functools
import mmap
import operator
import os
import struct
import threading
import weakref
from collections import deque
from time import monotonic
from typing import Any, Callable

import msgpack

from . import _errors
from ._errors import (BadMessageError, DeviceError, DisconnectedError, Error, ForkedError,
                      NotFoundError, TooLargeError, TypeMismatchError)
from ._objects import Registry, Resource
from ._stream import Stream

Arguments = dict[str, Any]

# Commands gather until they stand for this many bytes of work: a write costs more than a small job.
PROMPT_BYTES = 256 << 10
_COMMAND_BYTES = PROMPT_BYTES // 32
_LOCK_SECONDS = 0.005
_MSGID_MAX = 2**31
_DESCRIPTOR_METHODS = ("buffer.map", "shm.create")
# Packed by hand because nearly every operation is followed by one.
_FREE_START = msgpack.packb((2, "free", ({"id": 2**32 - 1},)))[:-4]
_FREE = struct.Struct(f">{len(_FREE_START)}sI").pack
_CHANNELS: weakref.WeakSet[Channel] = weakref.WeakSet()


class Reply:
    """A request's place for its answer. `made` is the object that the request creates."""

    __slots__ = ("is_done", "result", "error", "made", "is_free")

    def __init__(self, made: Resource | None, is_free: bool) -> None:
        self.is_free = is_free
        self.is_done = False
        self.result: Any = None
        self.error: Error | None = None
        self.made = made


def _id_or_reason(value: object) -> int:
    if not isinstance(value, Resource):
        raise TypeMismatchError(f"a {type(value).__name__} cannot be sent to the daemon")
    if not hasattr(value, "_id"):
        raise _errors.fresh(value._absence) from None
    return value._id


class Channel:
    def __init__(self, stream: Stream) -> None:
        self.lock = threading.RLock()
        self.path = stream.path
        self.message_bytes = 64 << 10
        self.ending: Error | None = None
        self.explain_loss: Callable[[], Error] = lambda: DisconnectedError(
            f"the daemon on {stream.path} closed the connection; see its log")
        self.staging: tuple[Resource, mmap.mmap] | None = None
        self._stream = stream
        self._registry = Registry()
        self._pack = msgpack.Packer(default=operator.attrgetter("_id")).pack
        self._is_entered = self._is_torn = self._is_finishing = False
        self._wants_descriptors = self._has_urgent_frees = False
        self._gathered_bytes = 0
        self._replies: deque[Reply] = deque()
        self._asked = self._answered = self._confirmed = 0
        self._halt: Error | None = None
        self._writers: weakref.WeakKeyDictionary[threading.Thread, int]
        self._writers = weakref.WeakKeyDictionary()
        self._untold: dict[threading.Thread, Error] = {}
        self._free_promptly = functools.partial(Channel._hurry_frees, weakref.ref(self))
        _CHANNELS.add(self)

    def create(self, made: Resource, method: str, arguments: Arguments, work_bytes: int,
               id_key: str = "id") -> None:
        """Queues the command that creates `made`."""
        self._run(self._create, made, method, arguments, work_bytes, id_key)

    def change(self, method: str, arguments: Arguments, work_bytes: int) -> None:
        """Queues a command that changes something which exists."""
        self._run(self._change, method, arguments, work_bytes)

    def call(self, method: str, arguments: Arguments, made: Resource | None = None) -> Any:
        return self._run(self._call, method, arguments, made)

    def ask(self, method: str, arguments: Arguments, made: Resource | None = None) -> Reply:
        """Sends a request and leaves its answer for `collect`."""
        reply: Reply = self._run(self._ask, method, arguments, made)
        return reply

    def wait(self, reply: Reply, seconds: float) -> bool:
        """Whether `collect` would now return or raise at once."""
        deadline = monotonic() + seconds
        while not reply.is_done and self.ending is None:
            # Another thread that is waiting takes this answer too, if it comes before its own.
            with contextlib.suppress(Error):
                self._if_free(min(seconds, _LOCK_SECONDS), self._run, self._wait, reply, deadline)
            if monotonic() >= deadline:
                break
        return reply.is_done or self.ending is not None

    def collect(self, reply: Reply) -> Any:
        if reply.is_done and reply.error is None:
            return reply.result
        return self._run(self._collect, reply)

    def reserve_id(self) -> int:
        with self.lock:
            return self._registry.next_id()

    def release(self, resource: Resource, reason: Error) -> None:
        with self.lock:
            claim = self._registry.claims.get(getattr(resource, "_id", 0))
            if claim is not None:
                self._registry.mark_absent(claim, reason)
                self._registry.dropped.append(claim)
                self._free_promptly()

    def expedite_free(self, resource: Resource) -> None:
        """For an object whose end other processes can see."""
        with self.lock:
            if hasattr(resource, "_id"):
                self._registry.add(resource, resource._id, -1, self._free_promptly)

    def resources(self) -> list[Resource]:
        """Without the lock, which a waiting thread may hold for long."""
        return [each for claim in self._registry.claims.copy().values()
                if (each := claim()) is not None]

    def close(self) -> None:
        if self.ending is None:
            self.ending = DisconnectedError("the connection has been closed")
            self._stream.shut_down()
            with self.lock:
                if not self._is_entered:  # by the call that a signal handler has interrupted
                    self._end(self.ending)

    def _run(self, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with self.lock:
                if self.ending is not None:
                    raise _errors.fresh(self.ending)
                if self._is_entered:
                    raise RuntimeError("a signal handler or finalizer used a clmux connection "
                                       "in the middle of another call on it")
                try:
                    self._is_entered = True
                    return step(*arguments)
                finally:
                    self._is_entered = False
                    if self._is_torn:
                        self._end(DisconnectedError(
                            "the connection was closed because an exception, such as "
                            "KeyboardInterrupt, cut a message in two; connect again"))
        finally:
            if self._has_urgent_frees:
                self._if_free(0, self._send_frees)
            if self._stream.is_midway and not self._is_finishing and self.ending is None:
                self._is_finishing = True
                _thread.start_new_thread(self._finish_sending, ())

    def _finish_sending(self) -> None:
        """Sends the rest of what a finalizer or an interrupted call could not wait to finish."""
        with self.lock:
            with contextlib.suppress(Error):
                self._run(self._flush)
            self._is_finishing = False

    @staticmethod
    def _hurry_frees(reference: weakref.ref[Channel]) -> None:
        if (self := reference()) is not None:
            self._has_urgent_frees = True
            # Never waits: whoever is using the connection sends them afterwards.
            self._if_free(0, self._send_frees)

    def _if_free(self, seconds: float, step: Callable[..., Any], *arguments: Any) -> None:
        try:
            # Inside the `try`, because a signal handler may raise just as the lock is taken.
            if self.lock.acquire(timeout=seconds):
                step(*arguments)
        finally:
            try:
                self.lock.release()
            except RuntimeError:
                pass  # it is another thread's

    def _send_frees(self) -> None:
        if not self._is_entered:
            self._has_urgent_frees = False
            with contextlib.suppress(Error):  # a connection that has ended holds nothing
                self._run(self._offer_frees)

    def _offer_frees(self) -> None:
        self._queue_frees()
        self._send()

    def _queue_frees(self) -> None:
        dropped, claims = self._registry.dropped, self._registry.claims
        while dropped:
            claim = dropped.popleft()
            if claims.get(claim.id) is claim:
                del claims[claim.id]
                self._stream.unsent += _FREE(_FREE_START, claim.id)

    def _encode(self, message: tuple[Any, ...]) -> bytes:
        try:
            packed: bytes = self._pack(message)
        except AttributeError:
            packed = msgpack.packb(message, default=_id_or_reason)
        if len(packed) > self.message_bytes:
            raise TooLargeError(f"the command takes {len(packed)} bytes, past the daemon's limit "
                                f"of {self.message_bytes}")
        return packed

    def _create(self, made: Resource, method: str, arguments: Arguments, work_bytes: int,
                id_key: str) -> None:
        registry = self._registry
        if registry.dropped:
            self._queue_frees()
        number = arguments[id_key] = registry.next_id()
        self._stream.unsent += self._encode((2, method, (arguments,)))
        registry.add(made, number, self._asked,
                     self._free_promptly if work_bytes >= PROMPT_BYTES else None)
        self._gathered_bytes += work_bytes + _COMMAND_BYTES
        if self._gathered_bytes >= PROMPT_BYTES:
            self._flush()

    def _change(self, method: str, arguments: Arguments, work_bytes: int) -> None:
        self._queue_frees()
        self._writers[threading.current_thread()] = self._asked
        self._stream.unsent += self._encode((2, method, (arguments,)))
        self._gathered_bytes += work_bytes + _COMMAND_BYTES
        if self._gathered_bytes >= PROMPT_BYTES:
            self._flush()

    def _call(self, method: str, arguments: Arguments, made: Resource | None) -> Any:
        return self._collect(self._ask(method, arguments, made))

    def _ask(self, method: str, arguments: Arguments, made: Resource | None) -> Reply:
        if self._untold and threading.current_thread() in self._untold:
            raise self._untold.pop(threading.current_thread())
        if self._registry.dropped:
            self._queue_frees()
        if method in _DESCRIPTOR_METHODS:
            self._wants_descriptors = True
        reply = self._queue_request(method, arguments, made)
        self._flush()
        return reply

    def _queue_request(self, method: str, arguments: Arguments, made: Resource | None) -> Reply:
        reply = Reply(made, method == "free")
        message = self._encode((0, self._asked % _MSGID_MAX + 1, method, (arguments,)))
        self._is_torn = True
        self._stream.unsent += message
        self._asked += 1
        self._replies.append(reply)
        self._is_torn = False
        return reply

    def _send(self) -> None:
        self._is_torn = True
        self._stream.send()
        self._is_torn = False

    def _flush(self) -> None:
        self._gathered_bytes = 0
        self._send()
        while self._stream.unsent:
            # The daemon stops reading from a client that leaves too many answers unread.
            self._stream.wait_for_input_or_room()
            self._receive()
            self._send()

    def _wait(self, reply: Reply, deadline: float | None) -> None:
        while not reply.is_done and self._stream.wait_for_input(deadline):
            self._receive()

    def _collect(self, reply: Reply) -> Any:
        while not reply.is_done:
            self._stream.wait_for_input(None)
            self._receive()
        if reply.error is None:
            return reply.result
        if reply.error is self._halt:
            self._recover(reply.error)
        raise _errors.fresh(reply.error)

    def _receive(self) -> None:
        self._is_torn = True
        try:
            is_open = self._stream.receive(self._wants_descriptors)
            for message in self._stream.messages:
                self._take(*message)
        except (ValueError, TypeError, LookupError) as cause:
            self._end(BadMessageError(f"the answer from {self.path} does not follow the clmux "
                                      f"protocol: {cause}"))
        self._is_torn = False
        if not is_open:
            self._end(self.ending or self.explain_loss())
        if self.ending is not None:
            raise _errors.fresh(self.ending)

    def _take(self, kind: int, msgid: int, failure: list[Any] | None, result: Any) -> None:
        error = None if failure is None else _errors.from_wire(failure)
        if error is not None and (msgid == 0 or isinstance(error, (DeviceError, BadMessageError))):
            self._end(error)
            return
        if kind != 1 or msgid != self._answered % _MSGID_MAX + 1:
            raise ValueError(f"its type is {kind!r} and its msgid {msgid!r}")
        reply = self._replies.popleft()
        if error is None:
            if self._wants_descriptors:
                self._take_descriptors(result)
            if reply.made is not None:
                self._registry.add(reply.made, result["id"], -1, self._free_promptly)
        elif self._halt is None and "method" in error.details:
            self._halt = error
        self._answered += 1
        # `free` runs even on a halted queue, so its answer says nothing about earlier commands.
        if self._halt is None and not reply.is_free:
            self._confirmed = self._answered
        # An outstanding `sync` may have resumed the queue, but what ran after it lacked its inputs.
        reply.error = self._halt or error
        reply.result = result
        reply.made = None
        reply.is_done = True

    def _take_descriptors(self, result: Any) -> None:
        if isinstance(result, dict) and "fds" in result:
            result["fds"] = [self._stream.descriptors.popleft() for _ in range(result["fds"])]
        self._wants_descriptors = bool(self._replies)

    def _recover(self, halt: Error) -> None:
        try:
            self._await_all([self._queue_request("sync", {}, None)])
            confirmed, self._halt = self._confirmed, None
            self._tell_other_writers(halt, confirmed)
            self._find_absent(halt, confirmed)
        except BaseException:
            self._is_torn = True
            raise

    def _await_all(self, replies: list[Reply]) -> None:
        self._flush()
        for reply in replies:
            self._wait(reply, None)

    def _tell_other_writers(self, halt: Error, confirmed: int) -> None:
        """Their changes may have been skipped, and they would go on to read stale elements."""
        self._untold = {thread: self._untold[thread] for thread in self._untold
                        if thread.is_alive()}
        for thread, requests_before in self._writers.items():
            if requests_before >= confirmed and thread is not threading.current_thread():
                self._untold.setdefault(thread, _errors.fresh(halt))

    def _find_absent(self, halt: Error, confirmed: int) -> None:
        """The error does not say which command failed, and freeing an absent id would fail too."""
        claims = self._registry.claims
        doubtful = [claim for claim in claims.values() if claim.requests_before >= confirmed]
        probes = [self._queue_request("buffer.info", {"id": claim.id}, None) for claim in doubtful]
        self._await_all(probes)
        reason = NotFoundError(f"this was never created: {halt}")
        for claim, probe in zip(doubtful, probes):
            if isinstance(probe.error, NotFoundError):
                self._registry.mark_absent(claims.pop(claim.id), reason)

    def _end(self, reason: Error) -> None:
        if self.ending is None:
            self.ending = reason
        self._stream.close()
        self._registry.claims.clear()
        self._registry.dropped.clear()
        self._is_torn = False
        self.staging = None

    def _disown(self) -> None:
        """In a forked child. Its copy of the socket would keep the parent's objects alive."""
        self.lock = threading.RLock()
        self._end(ForkedError(
            "this connection, and everything made from it, belongs to the parent process; call "
            "clmux.connect() in the child, and share arrays by publishing them"))


def _disown_all() -> None:
    for channel in list(_CHANNELS):
        channel._disown()


os.register_at_fork(after_in_child=_disown_all)
