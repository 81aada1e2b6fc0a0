"""The steps that queue a connection's commands and keep its books: ids, queues and halts.

A failed notification halts its queue in the daemon, which skips what follows until a `sync`. The
error says which message failed, so the answer to that `sync` tells exactly what was skipped: the
objects that those commands should have made are marked absent, and the threads whose changes were
among them are owed the error.

Freeing an absent id fails too, and would halt a healthy queue. So an object whose creation is not
yet confirmed is freed on the queue that creates it, which is halted already if it is absent.

Everything here runs under the lock. `Channel` does the waiting."""
from __future__ import annotations

import functools
import weakref
from collections import deque
from threading import get_ident
from typing import Any, Callable

from . import _reservations
from ._errors import Error, NotFoundError
from ._link import NO_QUEUE, NOTIFICATION, Arguments, Link, Reply
from ._objects import Registry, Resource
from ._queues import Caller, QueueState
from ._reservations import Reservation
from ._stream import Stream

# Commands gather until they stand for this many bytes of work: a write costs more than a small job.
PROMPT_BYTES = 256 << 10
_COMMAND_BYTES = PROMPT_BYTES // 32
# `free` runs even on a halted queue, and the others belong to none.
_UNORDERED_METHODS = frozenset(["free", "queue.create", "event.info", "event.wait"])
_READING_METHODS = ("buffer.read", "buffer.info", "buffer.wait")
_RECORDED_METHODS = frozenset(
    "op dispatch buffer.create buffer.write buffer.read buffer.copy buffer.fill "
    "texture.create texture.write texture.read texture.sample".split())


class Ledger(Link):
    __slots__ = ("has_queues", "_registry", "_default", "_queues", "_callers", "_gathered_bytes",
                 "_reservations", "_departures", "_orphans", "_printing", "_output", "_unknown",
                 "_hurry", "on_end")

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self.has_queues = False
        # A weak reference to what should run when the connection ends.
        self.on_end: Callable[[], Callable[[], None] | None] = lambda: None
        self._registry = Registry()
        self._default = QueueState(0)
        self._queues = {0: self._default}
        self._callers: dict[int, Caller] = {}
        self._gathered_bytes = 0
        self._reservations: dict[Caller, Reservation] = {}
        # Finalizers add the users that have left their queues.
        self._departures: deque[tuple[QueueState, object]] = deque()
        # Halted queues whose users have all left. The next wait of any thread raises the error.
        self._orphans: list[QueueState] = []
        self._printing: set[QueueState] = set()
        self._output: deque[dict[str, Any]] = deque()
        # Stands in for the queue of an object that may not exist, so that its `free` is a request.
        self._unknown = QueueState(0)
        self._unknown.halt = Error("")
        self._hurry = functools.partial(Ledger._ask_for_chores, weakref.ref(self))

    @staticmethod
    def _ask_for_chores(reference: weakref.ref[Ledger]) -> None:
        """For finalizers, which must not keep the connection alive."""
        if (self := reference()) is not None:
            self._has_chores = True
            self._try_chores()

    def _end(self, reason: Error) -> None:
        super()._end(reason)
        self._registry.claims.clear()
        self._registry.dropped.clear()
        if (action := self.on_end()) is not None:
            action()

    # Commands. Those that return True have left something for the caller to flush.

    def _create(self, caller: Caller, made: Resource, method: str, arguments: Arguments,
                work_bytes: int, id_key: str) -> bool:
        registry, queue = self._registry, caller.queue
        if self._reservations:
            _reservations.check(self._reservations, caller, arguments, False)
        if registry.dropped:
            self._queue_frees(queue)
        number = arguments[id_key] = registry.next_id()
        self._notify(caller, method, arguments)
        registry.add(made, number, queue, self._sequence,
                     self._hurry if work_bytes >= PROMPT_BYTES else None)
        return self._gather(work_bytes)

    def _change(self, caller: Caller, method: str, arguments: Arguments, work_bytes: int) -> bool:
        queue = caller.queue
        if self._reservations:
            _reservations.check(self._reservations, caller, arguments, True)
        if self._registry.dropped:
            self._queue_frees(queue)
        queue.writers[caller] = self._sequence + 1
        if method == "dispatch":
            self._expect_output(queue, arguments)
        self._notify(caller, method, arguments)
        return self._gather(work_bytes)

    def _name(self, made: list[Resource]) -> None:
        for each in made:
            self._registry.add(each, self._registry.next_id(), self._unknown, 1, self._hurry)

    def _mark(self, caller: Caller, event: Resource) -> bool:
        number = self._registry.next_id()
        self._notify(caller, "event.mark", {"id": number})
        self._registry.add(event, number, self._default, 0, None)  # it exists even if it fails
        return self._send_gathered()

    def _notify(self, caller: Caller, method: str, arguments: Arguments) -> None:
        queue = caller.queue
        if queue.id:
            arguments["queue"] = queue.id
        if caller.recorder is not None and method in _RECORDED_METHODS:
            arguments["event"] = self._registry.next_id()
        self._stream.unsent += self._encode(NOTIFICATION, method, arguments)
        queue.last_work = self._sequence = self._sequence + 1
        if caller.recorder is not None:
            self._record(caller, method, arguments, self._default, 0)

    def _record(self, caller: Caller, method: str, arguments: Arguments, queue: QueueState,
                sequence: int) -> None:
        if caller.recorder is not None and method in _RECORDED_METHODS:
            event = caller.recorder(arguments.get("kernel") or arguments.get("name") or method)
            self._registry.add(event, arguments["event"], queue, sequence, None)

    def _ask(self, caller: Caller, method: str, arguments: Arguments,
             made: Resource | None) -> Reply:
        queue = caller.queue
        if self._line:
            self._refuse_nested_wait(caller)
        if self._reservations:
            _reservations.check(self._reservations, caller, arguments,
                                method not in _READING_METHODS)
        if self._registry.dropped:
            self._queue_frees(queue)
        if method in _UNORDERED_METHODS:
            addressed = queue.address(**arguments) if method == "free" else arguments
            reply = self._queue_request(method, addressed, NO_QUEUE, made)
        elif caller.untold or queue.halt or self._orphans:
            return self._refusal(caller.untold or queue.halt or self._orphans[0].halt)
        else:
            if queue.id:
                arguments["queue"] = queue.id
            if caller.recorder is not None and method in _RECORDED_METHODS:
                arguments["event"] = self._registry.next_id()
            if method == "dispatch":
                self._expect_output(queue, arguments)
            reply = self._queue_request(method, arguments, queue.id, made)
            if caller.recorder is not None:
                self._record(caller, method, arguments, self._unknown, reply.sequence)
            if self._printing:
                self._read_output(queue, reply)
        self._gathered_bytes = 0
        self._send()
        return reply

    def _ask_for_later(self, caller: Caller, method: str, arguments: Arguments,
                       made: Resource | None) -> Reply:
        """The caller goes on meanwhile, so another thread's `sync` has to cover this request."""
        reply = self._ask(caller, method, arguments, made)
        if reply.sequence:  # or it was refused without being sent
            caller.queue.last_work = reply.sequence
        return reply

    def _ask_to_finish(self, caller: Caller, queues: list[QueueState] | None) -> list[Reply]:
        """Requests that are answered once these queues, by default all, have done their work."""
        self._refuse_nested_wait(caller)
        self._queue_chores()
        if queues is None:
            queues = [caller.queue, *(queue for queue in self._queues.values()
                                      if queue is not caller.queue
                                      and (queue.is_busy or queue in self._printing))]
        replies = [self._barrier(queue) for queue in queues if not queue.is_closed]
        self._send_gathered()
        return [self._refusal(caller.untold), *replies] if caller.untold else replies

    def _barrier(self, queue: QueueState) -> Reply:
        """Leaves a halt in place, so that other queues still cannot read what it has spoiled."""
        if queue.halt is not None:
            return self._refusal(queue.halt)
        arguments = queue.address(resume=False) if self.has_queues else {}
        reply = self._queue_request("sync", arguments, queue.id)
        if self._printing:
            self._read_output(queue, reply)
        return reply

    @staticmethod
    def _refusal(error: Error | None) -> Reply:
        reply = Reply("", NO_QUEUE, 0, None)
        reply.error, reply.is_done = error, True
        return reply

    def _gather(self, work_bytes: int) -> bool:
        """Counts a command that has been queued, and sends all so far if that is worth it."""
        is_first = not self._gathered_bytes
        self._gathered_bytes += work_bytes + _COMMAND_BYTES
        if self._gathered_bytes >= PROMPT_BYTES:
            return self._send_gathered()
        if is_first and self._stream.sends_cheaply:
            self._send()  # the daemon wakes and starts on it while the next is being made
            return bool(self._stream.unsent)
        return False

    def _send_gathered(self) -> bool:
        self._gathered_bytes = 0
        self._send()
        return bool(self._stream.unsent)

    def _reserve(self, caller: Caller, reservation: Reservation) -> None:
        _reservations.check(self._reservations, caller, reservation.memory(), reservation.is_write)
        self._reservations[caller] = reservation

    # What kernels print

    def _expect_output(self, queue: QueueState, arguments: Arguments) -> None:
        if getattr(arguments.get("program"), "_prints", False):
            queue.last_print = self._sequence + 1
            self._printing.add(queue)

    def _read_output(self, queue: QueueState, behind: Reply) -> None:
        behind.output = self._queue_request("output.read", queue.address(), queue.id)

    # Freeing

    def _queue_chores(self) -> None:
        while self._departures:
            queue, user = self._departures.popleft()
            if isinstance(user, Caller):
                for each in self._queues.values():
                    each.writers.pop(user, None)
            if user in queue.users:
                queue.users.remove(user)
                self._retire_if_unused(queue)
        caller = self._callers.get(get_ident())
        self._queue_frees(self._default if caller is None else caller.queue)

    def _queue_frees(self, queue: QueueState) -> None:
        """On the queue that allocates next, so that the memory is back by then."""
        dropped, claims = self._registry.dropped, self._registry.claims
        while dropped:
            claim = dropped.popleft()
            if claims.get(claim.id) is not claim:
                continue
            del claims[claim.id]
            target = claim.queue
            if claim.sequence <= target.confirmed:
                target = queue
            elif target.halt is not None:
                # Its queue may have been resumed, and a failed request halts nothing.
                self._queue_request("free", target.address(id=claim.id), NO_QUEUE)
                continue
            self._stream.unsent += target.pack_free(claim.id)
            self._sequence += 1

    def _retire_if_unused(self, queue: QueueState) -> None:
        """Frees a queue without users, as soon as it is known to hold no failure to be raised."""
        if queue.users or queue.is_closed:
            return
        if queue.halt is not None:
            if queue not in self._orphans:
                self._orphans.append(queue)
        elif queue.is_busy:
            self._barrier(queue)  # whose answer leads here again
        elif queue.handle is not None:
            queue.is_closed = True
            del self._queues[queue.id]
            self._printing.discard(queue)
            queue.handle = None  # which drops its claim
            self._has_chores = True

    # Answers

    def _settle(self, reply: Reply) -> None:
        error, queue = reply.error, self._queues.get(reply.queue)
        if reply.made is not None:
            if error is None:
                self._registry.add(reply.made, reply.result["id"], self._default, 0, self._hurry)
            reply.made = None
        if error is not None:
            if "method" in error.details:
                self._note_halt(reply, error)
        elif reply.method == "output.read":
            self._output.append(reply.result)
            if queue is not None and queue.last_print < reply.sequence:
                self._printing.discard(queue)
        if queue is None:
            return
        if reply is queue.recovery:
            queue.halt = queue.recovery = None
            queue.confirmed = queue.recovered = reply.sequence
            if queue in self._orphans:
                self._orphans.remove(queue)
        elif queue.halt is not None:
            # A `sync` may have resumed the queue, but what ran after it lacked its inputs.
            reply.error = queue.halt
        elif error is None:
            queue.confirmed = reply.sequence
        if not queue.users and reply.method == "sync":
            self._retire_if_unused(queue)

    def _note_halt(self, reply: Reply, error: Error) -> None:
        """The halt is that of the reply's own queue, or of one that has spoiled what it used."""
        queue = self._queues.get(error.details.get("queue", 0))
        if queue is None:
            return
        failed = error.details.get("sequence", queue.confirmed + 1)
        if failed <= queue.recovered:
            return
        reply.error = halt = queue.halt = queue.halt or error
        if not queue.users:
            self._retire_if_unused(queue)
        if reply.method == "sync" and reply.resumes and reply.queue == queue.id:
            self._account_for_skipped(queue, range(failed, reply.sequence), halt)

    def _account_for_skipped(self, queue: QueueState, skipped: range, halt: Error) -> None:
        for writer, sequence in list(queue.writers.items()):
            if sequence >= skipped.start:
                writer.untold = writer.untold or halt
                del queue.writers[writer]
        reason = NotFoundError(f"this was never created: {halt}")
        claims = self._registry.claims
        for claim in [each for each in claims.values() if each.queue is queue]:
            if claim.sequence not in skipped:
                continue
            if "sequence" in halt.details:
                self._registry.mark_absent(claims.pop(claim.id), reason)
            else:  # an older daemon does not say where the halt began
                claim.queue = self._unknown

    def _begin_recovery(self, caller: Caller, queue: QueueState, halt: Error) -> Reply | None:
        self._refuse_nested_wait(caller)
        if queue.halt is not halt:
            return None  # another thread has seen to it
        if queue.recovery is None:
            self._is_torn = True
            queue.recovery = self._queue_request("sync", queue.address(), queue.id)
            self._is_torn = False
            if self._printing:
                self._read_output(queue, queue.recovery)
        self._send_gathered()
        return queue.recovery
