"""Work that has been sent and not yet collected. A future can be polled, waited for or awaited."""
from __future__ import annotations

import threading
from typing import Any, Callable, Generator, Generic, TypeVar

from ._channel import Channel
from ._errors import TimedOutError
from ._link import Reply

T = TypeVar("T", covariant=True)


class Future(Generic[T]):
    """Work that has been sent, from `Array.fetch` or `Connection.fence`."""

    def __init__(self, channel: Channel, replies: list[Reply], finish: Callable[..., T], *,
                 is_slow_to_finish: bool = False) -> None:
        self._channel = channel
        self._work: tuple[list[Reply], Callable[..., T]] | None = replies, finish
        self._is_slow_to_finish = is_slow_to_finish
        self._lock = threading.Lock()
        self._value: T

    def done(self) -> bool:
        """Whether the work has finished or failed. Never waits."""
        return self._is_done_within(0.0)

    def result(self, timeout: float | None = None) -> T:
        """Waits for the work. After `TimedOutError` the future is still good."""
        if timeout is not None and not self._is_done_within(max(timeout, 0.0)):
            raise TimedOutError(f"the work has not finished after {timeout} s")
        with self._lock:
            if self._work is not None:
                replies, finish = self._work
                if len(replies) > 1:  # an error must not be raised while some work is still running
                    self._channel.wait(replies, None)
                self._value = finish(*map(self._channel.collect, replies))
                self._work = None
        return self._value

    def __await__(self) -> Generator[Any, None, T]:
        """`result` for asyncio. If the task is cancelled, the future is still good."""
        return self._result_without_blocking().__await__()

    async def _result_without_blocking(self) -> T:
        # Importing asyncio takes as long as a short script, so only those who await pay for it.
        import asyncio

        from . import _watcher

        if (work := self._work) is not None:
            if not self.done():
                await asyncio.wrap_future(_watcher.watch(self._channel, work[0]))
            if self._is_slow_to_finish:
                # A failure is raised here, since it has to count as told to this thread.
                for reply in work[0]:
                    self._channel.collect(reply)
                return await asyncio.to_thread(self.result)
        return self.result()

    def _is_done_within(self, seconds: float) -> bool:
        work = self._work
        return work is None or self._channel.wait(work[0], seconds)
