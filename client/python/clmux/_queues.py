"""What the client knows about each of a connection's queues, and about the threads that use them.

Places in a queue are given as *sequence* numbers, which count the connection's messages from 1."""
from __future__ import annotations

import functools
import struct
import weakref
from typing import Any, Callable

import msgpack

from ._errors import Error
from ._link import Reply, Sleeper
from ._objects import Resource

# A placeholder that msgpack packs in four bytes, for which any id can be put in.
_SLOT, _SLOT_BYTES = 2**32 - 1, b"\xff" * 4


class QueueState:
    def __init__(self, number: int, handle: Resource | None = None) -> None:
        self.id = number
        self.handle = handle
        # The threads and `Queue` objects that may still send to it.
        self.users: set[object] = set()
        self.is_closed = False
        # Its callback runs when the `Queue` object, if there is one, is collected.
        self.watch: weakref.ref[Any] | None = None

        # Every command up to here is known to have succeeded or to have been accounted for.
        self.confirmed = 0
        # The last command that no thread has waited for, and the last kernel that may print.
        self.last_work = self.last_print = 0
        # Each thread's last queued change to an existing object.
        self.writers: dict[Caller, int] = {}

        # The failure that has halted it, from when an answer shows it until it has been raised.
        self.halt: Error | None = None
        # The `sync` that is sent as the failure is raised, and where the last such one stood.
        self.recovery: Reply | None = None
        self.recovered = 0

        # Packed by hand because nearly every operation is followed by one.
        start = msgpack.packb((2, "free", (self.address(id=_SLOT),))).removesuffix(_SLOT_BYTES)
        self.pack_free = functools.partial(struct.Struct(f">{len(start)}sI").pack, start)

    def address(self, **arguments: Any) -> dict[str, Any]:
        """The arguments of a message for this queue."""
        return {"queue": self.id} | arguments if self.id else arguments

    @property
    def is_busy(self) -> bool:
        """Whether it may hold unfinished work, or a failure that has not been raised."""
        return self.last_work > self.confirmed or self.halt is not None


class Caller(Sleeper):
    """One thread's use of one connection."""

    def __init__(self, queue: QueueState) -> None:
        super().__init__()
        # Where its commands go: its own queue, or that of the innermost `with queue:`.
        self.queue = queue
        self.outer_queues: list[QueueState] = []
        # Whether it counts among the threads with a queue of their own.
        self.takes_queue = False
        # A failure that skipped one of its changes, and that it has yet to be told of.
        self.untold: Error | None = None
        # Inside `Connection.record`, this makes the event for a command of the given name.
        self.recorder: Callable[[str], Resource] | None = None
        # Its callback runs when the thread ends.
        self.watch: weakref.ref[Any] | None = None
