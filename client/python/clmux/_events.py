"""Queues and events, for a program that orders or times its work itself."""
from __future__ import annotations

from typing import NamedTuple

from ._channel import Channel
from ._errors import NotFoundError, TypeMismatchError
from ._objects import Owned, Resource, check_owned
from ._queues import QueueState


class Times(NamedTuple):
    """When a command was queued in the driver, submitted, started and ended, on one clock."""

    queued_ns: int
    submitted_ns: int
    started_ns: int
    ended_ns: int


class Event(Resource):
    """A point in a queue, from `mark`, or one command, from `Connection.record`."""

    __slots__ = ("name",)

    def __init__(self, channel: Channel, name: str) -> None:
        super().__init__(channel)
        self.name = name

    def __repr__(self) -> str:
        return f"<clmux.Event {self.name}>"

    def done(self) -> bool:
        """Whether it has completed or failed. Does not wait for the device."""
        return bool(self._channel.call("event.info", {"id": self})["state"] != "pending")

    def wait(self, timeout: float | None = None) -> None:
        """Waits for this alone, and raises its failure. After `TimedOutError` it is still good."""
        self._await(timeout)

    def times(self, timeout: float | None = None) -> Times:
        """Waits, and returns the timestamps of a recorded command."""
        answer = self._await(timeout)
        if "ended_ns" not in answer:
            raise NotFoundError(f"{self!r} has no timestamps; Connection.record gives those")
        return Times(*(answer[key] for key in Times._fields))

    def _await(self, timeout: float | None) -> dict[str, int]:
        seconds = None if timeout is None or timeout == float("inf") else max(float(timeout), 0.0)
        answer: dict[str, int] = self._channel.call("event.wait", {"id": self, "timeout": seconds})
        self._channel.show_output()
        return answer


def mark(channel: Channel) -> Event:
    channel.mark(event := Event(channel, "mark"))
    return event


def wait_for(channel: Channel, events: tuple[Event, ...]) -> None:
    for event in events:
        if not isinstance(event, Event):
            raise TypeMismatchError(f"a queue waits for an Event, not a {type(event).__name__}")
        check_owned(channel, event)
    for event in events:
        channel.change("queue.wait", {"id": event}, 0)


class Queue(Owned):
    """From `Connection.queue`. Inside `with queue:`, this thread's commands go to it."""

    def __init__(self, channel: Channel, priority: str | None = None) -> None:
        super().__init__(channel)
        self._user = object()
        self._open: QueueState | None = channel.open_queue(self._user, priority)
        self._open.watch = channel.watch(self, self._open, self._user)

    @property
    def _state(self) -> QueueState:
        if self._open is None:
            raise NotFoundError("this Queue has been freed")
        return self._open

    def __enter__(self) -> Queue:
        self._channel.enter(self._state)
        return self

    def __exit__(self, *exception: object) -> None:
        self._channel.exit()

    def mark(self) -> Event:
        """An event that completes when the commands so far on this queue have."""
        with self:
            return mark(self._channel)

    def wait_for(self, *events: Event) -> None:
        """Later commands on this queue start only after these events. Returns at once."""
        with self:
            wait_for(self._channel, events)

    def sync(self) -> None:
        """Waits for this queue alone, and raises its first error."""
        self._channel.finish([self._state])

    def free(self) -> None:
        """Releases this now rather than when it is collected. Its work still runs."""
        if (state := self._open) is not None:
            self._open = None
            self._channel.leave(state, self._user)
