"""A connection as the rest of the package uses it: commands, waits, and a queue for each thread.

Each thread sends to a queue of its own, so that its waits hold up nobody else. The daemon still
orders conflicting uses of an array as they were sent. The thread that connects has queue 0, and
threads past the limit share the queue with the fewest users.

A halt is raised by the first wait that runs into it: on the halted queue, in a `sync`, or on a
queue that used something which the halt spoiled. That wait also resumes the queue."""
from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from threading import get_ident
from time import monotonic, sleep
from typing import Any, Callable, Iterator, NoReturn

from . import _errors, _output
from ._errors import Error, NotFoundError, OutOfMemoryError, QuotaExceededError
from ._finalizer import interruptible
from ._ledger import Ledger
from ._link import Arguments, Reply, Sleeper
from ._objects import Resource
from ._queues import Caller, QueueState
from ._reservations import Reservation
from ._rings import RingStream
from ._stream import Stream

# What the daemon charges for a queue. Threads' queues take at most a sixteenth of a budget.
_QUEUE_BYTES = 64 << 10
_BUDGET_SHARE = 16
_GIVE_WAY_SECONDS = 0.0001


class _Token:
    """Lives in a thread's local storage, which is cleared when the thread ends."""


class Channel(Ledger):
    __slots__ = ("_thread_queues_max", "_local")

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self._thread_queues_max = 0
        self._local = threading.local()
        self._enlist()

    def adopt(self, greeting: dict[str, Any]) -> None:
        limits = greeting["limits"]
        self.message_bytes = limits["message_bytes"]
        self.has_queues = "queues" in greeting["features"]
        if self.has_queues:
            budget = min(limits["client_memory"], limits["user_memory"], limits["host_memory"])
            # Half of the limit is left for the program's own queues.
            self._thread_queues_max = min(limits["queues"] // 2,
                                          budget // _BUDGET_SHARE // _QUEUE_BYTES)
        self._waiter.adapt_to(greeting["device"]["type"])
        if (isinstance(self._stream, RingStream) and "ring" in greeting["features"]
                and self._waiter.spin_seconds):
            self._start_rings(self._stream)

    def _start_rings(self, stream: RingStream) -> None:
        """Nothing may be sent meanwhile, which is certain only before the program has the channel.
        """
        try:
            rings = stream.map_rings(self.call("ring.create", {})["fds"][0])
        except (OutOfMemoryError, OSError):
            return  # the socket will do, and if that has failed too, the next call says so
        self.call("ring.start", {})
        stream.start_rings(rings)

    # Commands

    def create(self, made: Resource, method: str, arguments: Arguments, work_bytes: int,
               id_key: str = "id") -> None:
        """Queues the command that creates `made`."""
        caller = self._callers.get(get_ident()) or self._enlist()
        if self._locked(self._create, caller, made, method, arguments, work_bytes, id_key):
            self._flush(caller)

    def change(self, method: str, arguments: Arguments, work_bytes: int) -> None:
        """Queues a command that changes something which exists."""
        caller = self._callers.get(get_ident()) or self._enlist()
        if self._locked(self._change, caller, method, arguments, work_bytes):
            self._flush(caller)

    def name(self, made: list[Resource]) -> None:
        """Gives ids to the objects that one request is about to create, and may fail to."""
        self._locked(self._name, made)

    def mark(self, event: Resource) -> None:
        if self._locked(self._mark, caller := self.caller(), event):
            self._flush(caller)

    def call(self, method: str, arguments: Arguments, made: Resource | None = None) -> Any:
        caller = self._callers.get(get_ident()) or self._enlist()
        reply = self._locked(self._ask, caller, method, arguments, made)
        if self._stream.unsent:
            self._flush(caller)
        self._await(caller, reply, None)
        if reply.error is None and reply.output is None and not self._output:
            return reply.result
        return self.collect(reply)

    def call_aside(self, method: str, arguments: Arguments) -> Any:
        """For a question about the daemon, which must not wait for this thread's queued work."""
        if not self.caller().queue.is_busy or (
                queue := self._try_to_open_queue(user := object())) is None:
            return self.call(method, arguments)
        with self.using(queue):
            self.leave(queue, user)
            return self.call(method, arguments)

    def ask(self, method: str, arguments: Arguments, made: Resource | None = None,
            is_work: bool = True) -> Reply:
        """Sends a request and leaves its answer for `collect`. Every `sync` waits for work."""
        step = self._ask_for_later if is_work else self._ask
        caller = self._callers.get(get_ident()) or self._enlist()
        reply: Reply = self._locked(step, caller, method, arguments, made)
        if self._stream.unsent:
            self._flush(caller)
        return reply

    def ask_to_finish(self, queues: list[QueueState] | None = None) -> list[Reply]:
        """Asks for the end of the work so far on these queues, by default on all."""
        replies: list[Reply] = self._send_with(self._ask_to_finish, queues)
        return replies

    def sync(self) -> None:
        # A thread's first call adds a queue, so that must not come between this check and its use.
        if len(self._queues) == 1 and get_ident() in self._callers:
            self.call("sync", {})
        else:
            self.finish(None)

    def finish(self, queues: list[QueueState] | None) -> None:
        replies = self.ask_to_finish(queues)
        self.wait(replies, None)
        for reply in replies:
            self.collect(reply)

    def _send_with(self, step: Callable[..., Any], *arguments: Any) -> Any:
        outcome = self._locked(step, caller := self.caller(), *arguments)
        if self._stream.unsent:
            self._flush(caller)
        return outcome

    # Answers

    def wait(self, replies: list[Reply], seconds: float | None) -> bool:
        """Whether these have all been answered within that time, or never will be."""
        deadline = None if seconds is None else monotonic() + seconds
        try:
            for reply in replies:
                if not (last := reply.output or reply).is_done:
                    self._await(self._sleeper(), last, deadline)
                    if not last.is_done:
                        return False
        except Error:
            pass  # the connection has ended, and `collect` says why
        return True

    def collect(self, reply: Reply) -> Any:
        if not (last := reply.output or reply).is_done:
            self._await(self._sleeper(), last, None)
        if self._output:
            _output.show(self._output)
        if reply.error is not None:
            self._raise(reply.error)
        return reply.result

    def show_output(self) -> None:
        """Shows what finished kernels have printed, without waiting for any queue's other work."""
        if self._printing and (queue := self._try_to_open_queue(user := object())) is not None:
            with self.using(queue):
                self.leave(queue, user)
                self.call("output.read", {})

    def _raise(self, error: Error) -> NoReturn:
        """Resumes the queues that this failure has halted, and raises it."""
        caller = self.caller()
        owed = None if caller.untold is error else caller.untold
        halts = [(queue, error) for queue in list(self._queues.values()) if queue.halt is error]
        if halts:
            caller.untold = error  # for its next wait, should this one be interrupted
        # The daemon refuses whatever depends on the work that another queue's halt has skipped, so
        # that queue has to be resumed as well, unless it has halted anew for another reason.
        origin = self._queues.get(error.details.get("origin_queue", -1))
        if origin is not None:
            self.wait(self.ask_to_finish([origin]), None)
            if (halt := origin.halt) and halt.details["cause"] == error.details["cause"]:
                halts.append((origin, halt))
        for queue, halt in halts:
            if (recovery := self._send_with(self._begin_recovery, queue, halt)) is not None:
                self._await(caller, recovery.output or recovery, None)
        _output.show(self._output)
        caller.untold = owed
        raise _errors.fresh(error)

    # Objects

    def reserve_id(self) -> int:
        number: int = self._locked(self._registry.next_id)
        return number

    def release(self, resource: Resource, reason: Error) -> None:
        with self.lock:
            claim = self._registry.claims.get(getattr(resource, "_id", 0))
            if claim is not None:
                self._registry.mark_absent(claim, reason)
                self._registry.dropped.append(claim)
        self._hurry()

    def expedite_free(self, resource: Resource) -> None:
        """For an object that exists, and whose end other processes can see."""
        with self.lock:
            if hasattr(resource, "_id"):
                self._registry.add(resource, resource._id, self._default, 0, self._hurry)

    def reserve(self, memory: Resource, is_write: bool, gate: threading.Lock) -> None:
        """Until the caller unlocks `gate`, other threads see its commands on `memory` as one."""
        reservation = Reservation(weakref.ref(memory), is_write, gate)
        caller = self.caller()
        # Those whom its last transfer held up go first. Otherwise a thread that transfers without a
        # pause could keep the interpreter, and them waiting, for ever.
        while self.ending is None and caller in list(self._postponed.values()):
            sleep(_GIVE_WAY_SECONDS)
        self._locked(self._reserve, caller, reservation)

    # Threads and their queues

    def caller(self) -> Caller:
        return self._callers.get(get_ident()) or self._enlist()

    def _sleeper(self) -> Sleeper:
        """A thread that only collects answers needs no queue."""
        return self._callers.get(get_ident()) or Sleeper()

    def shares_queue(self) -> bool:
        """Whether a wait by this thread in its queue would let other queues pass another's work."""
        caller = self.caller()
        return self.has_queues and len(caller.queue.users) > 1 and not caller.outer_queues

    def open_queue(self, user: object, priority: str | None = None) -> QueueState:
        # The channel keeps this, and a cycle would keep a forgotten connection open.
        handle = Resource(weakref.proxy(self))
        arguments = {} if priority is None else {"priority": priority}
        queue = QueueState(self.call("queue.create", arguments, handle)["id"], handle)
        queue.users.add(user)
        self._locked(self._queues.__setitem__, queue.id, queue)
        return queue

    def find_queue(self, number: int) -> QueueState:
        """Also one that the program has made with `call`, which stays the program's to free."""
        if number not in self._queues:
            self.call("sync", {"queue": number, "resume": False})  # refuses an id that is no queue
        queue: QueueState = self._locked(self._queues.setdefault, number, QueueState(number))
        return queue

    def leave(self, queue: QueueState, user: object) -> None:
        self._departures.append((queue, user))
        self._hurry()

    def watch(self, owner: object, queue: QueueState, user: object) -> weakref.ref[Any]:
        """While the result is kept, `user` leaves the queue when `owner` is collected."""
        return weakref.ref(owner, interruptible(
            functools.partial(Channel._depart, weakref.ref(self), queue, user)))

    @staticmethod
    def _depart(reference: weakref.ref[Channel], queue: QueueState, user: object) -> None:
        if (self := reference()) is not None:
            if self._callers.get(get_ident()) is user:
                del self._callers[get_ident()]  # a later thread may get the same number
            self.leave(queue, user)

    def enter(self, queue: QueueState) -> None:
        """Sends this thread's commands to that queue until `exit`."""
        caller = self.caller()

        def join() -> None:
            if queue.is_closed:
                raise NotFoundError("this Queue has been freed")
            queue.users.add((caller, len(caller.outer_queues)))
            caller.outer_queues.append(caller.queue)
            caller.queue = queue

        self._locked(join)

    def exit(self) -> None:
        caller = self.caller()
        queue, caller.queue = caller.queue, caller.outer_queues.pop()
        user = caller, len(caller.outer_queues)
        with self.lock:
            if len(queue.users) > 1:
                queue.users.discard(user)
                return
        self.leave(queue, user)

    @contextlib.contextmanager
    def using(self, queue: QueueState) -> Iterator[None]:
        self.enter(queue)
        try:
            yield
        finally:
            self.exit()

    def _try_to_open_queue(self, user: object) -> QueueState | None:
        try:
            return self.open_queue(user)
        except (QuotaExceededError, OutOfMemoryError):
            return None

    def _enlist(self) -> Caller:
        """Finds a queue for a thread that makes its first call."""
        # It starts on queue 0, which also serves to ask for another.
        caller = Caller(self._default)
        with self.lock:
            others = list(self._callers.values())
            caller.takes_queue = bool(self._default.users) and (
                sum(other.takes_queue for other in others) < self._thread_queues_max)
            self._callers[get_ident()] = caller
        try:
            if caller.takes_queue:
                caller.queue = self._try_to_open_queue(caller) or self._default
        finally:
            with self.lock:
                if caller.queue is self._default:
                    homes = [(other.outer_queues or [other.queue])[0] for other in others]
                    caller.queue = min([self._default, *(home for home in homes if home.users)],
                                       key=lambda queue: len(queue.users))
                    caller.queue.users.add(caller)
            self._local.token = token = _Token()
            caller.watch = self.watch(token, caller.queue, caller)
        return caller
