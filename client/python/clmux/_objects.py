"""The objects that a connection holds in the daemon, and the record of their ids."""
from __future__ import annotations

import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, Callable

from ._errors import Error, InvalidArgumentError, NotFoundError, fresh
from ._finalizer import interruptible

if TYPE_CHECKING:
    from ._channel import Channel
    from ._queues import QueueState

CLIENT_ID_MAX = 2**30 - 1


class Owned:
    """Something that works only with the connection that made it."""

    __slots__ = ("_channel", "__weakref__")

    def __init__(self, channel: Channel) -> None:
        self._channel = channel


def check_owned(channel: Channel, value: Any) -> None:
    """Also looks into lists and dictionaries."""
    if isinstance(value, Owned):
        if value._channel is not channel:
            raise fresh(value._channel.ending or channel.ending or InvalidArgumentError(
                f"{value!r} belongs to another connection; publish it there and open it here"))
    elif isinstance(value, (dict, list, tuple)):
        for each in value.values() if isinstance(value, dict) else value:
            check_owned(channel, each)


class Resource(Owned):
    """Something with an id. It may stand in a message, where it is packed as that id.

    One that does not exist in the daemon has no `_id`, and an `_absence` that says why."""

    __slots__ = ("_id", "_absence")
    _id: int
    _absence: Error

    def free(self) -> None:
        """Releases this now rather than when it is collected. Queued work on it still runs."""
        self._channel.release(self, NotFoundError(f"this {type(self).__name__} has been freed"))


class Claim(weakref.ref):  # type: ignore[type-arg]
    """An id in use. It outlives its resource until the `free` is in the queue."""

    __slots__ = ("id", "queue", "sequence", "prompter")
    id: int
    # The command that creates the object. The sequence number is 0 if it is known to exist.
    queue: QueueState
    sequence: int
    # A second reference, whose callback sends the `free` without waiting for the next call.
    prompter: weakref.ref[Resource]


class Registry:
    """The collector may run on any thread at any point, so all that it does is fill `dropped`."""

    def __init__(self) -> None:
        self.claims: dict[int, Claim] = {}
        self.dropped: deque[Claim] = deque()
        # A callback written in C runs no bytecode, so it cannot swallow a KeyboardInterrupt.
        self._on_drop: Callable[[Any], None] = self.dropped.append
        self._last_id = 0

    def next_id(self) -> int:
        number = self._last_id % CLIENT_ID_MAX + 1
        while number in self.claims:
            number = number % CLIENT_ID_MAX + 1
        self._last_id = number
        return number

    def add(self, resource: Resource, number: int, queue: QueueState, sequence: int,
            after_drop: Callable[[], None] | None) -> None:
        if after_drop is None:
            claim = Claim(resource, self._on_drop)
        else:
            # Callbacks run newest first, so this one finds the claim in `dropped`.
            prompter = weakref.ref(resource, interruptible(after_drop))
            claim = Claim(resource, self._on_drop)
            claim.prompter = prompter
        claim.id = resource._id = number
        claim.queue = queue
        claim.sequence = sequence
        self.claims[number] = claim

    def mark_absent(self, claim: Claim, reason: Error) -> None:
        resource = claim()
        if resource is not None and hasattr(resource, "_id"):
            resource._absence = reason
            del resource._id
