"""Moving elements between NumPy and a buffer: inline if few, else through shared memory."""
from __future__ import annotations

import contextlib
import mmap
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np
from numpy.typing import NDArray

from ._channel import Channel, Reply
from ._dtypes import wire_itemsize
from ._errors import OutOfMemoryError, QuotaExceededError
from ._future import Future
from ._objects import Resource

if TYPE_CHECKING:
    from ._array import Array

# About what a socket holds. Past it, a write would wait for the daemon by either route.
_INLINE_BYTES = 256 << 10
# The device works on some slots of the staging memory while this process copies in another.
_SLOTS = 4
_SLOT_BYTES = 4 << 20
_PIECE_BYTES_MIN = 1 << 20
_QUOTA_SHARE = 16


class Transfers:
    """A buffer moves in several commands, so callers give a shared one a private stand-in."""

    def __init__(self, channel: Channel, limits: dict[str, int]) -> None:
        self._channel = channel
        self.inline_bytes = min(_INLINE_BYTES, limits["inline_bytes"]) // 16 * 16
        # Staging memory counts against the budgets, so it must leave nearly all of a small one.
        budget = min(limits["client_memory"], limits["user_memory"], limits["host_memory"])
        share = budget // _QUOTA_SHARE // _SLOTS // mmap.PAGESIZE * mmap.PAGESIZE
        self._slot_bytes = min(_SLOT_BYTES, share)
        self._is_settled = True

    def write(self, array: Array, host: NDArray[Any]) -> None:
        source = host.reshape(-1).view(np.uint8)
        replies: deque[Reply] = deque()
        with self._ring() as ring:
            for span, arguments, slot in self._pieces(array, ring):
                if len(replies) == _SLOTS:
                    self._channel.collect(replies.popleft())
                if slot is None:
                    arguments["data"] = source[span].data
                else:
                    slot[...] = source[span]
                replies.append(self._channel.ask("buffer.write", arguments))
            for reply in replies:
                self._channel.collect(reply)

    def read(self, array: Array) -> NDArray[Any]:
        host = np.empty(array.shape, array.dtype)
        target = host.reshape(-1).view(np.uint8)
        pending: deque[tuple[Reply, slice, NDArray[np.uint8] | None]] = deque()

        def take_oldest() -> None:
            reply, span, slot = pending.popleft()
            answer = self._channel.collect(reply)
            target[span] = np.frombuffer(answer["data"], np.uint8) if slot is None else slot

        with self._ring() as ring:
            for span, arguments, slot in self._pieces(array, ring):
                if len(pending) == _SLOTS:
                    take_oldest()
                pending.append((self._channel.ask("buffer.read", arguments), span, slot))
            while pending:
                take_oldest()
        return host

    def fetch(self, array: Array) -> Future[NDArray[Any]]:
        """Into shared memory of its own, so that collecting it does not wait for later commands."""
        channel, shape, dtype, size = self._channel, array.shape, array.dtype, array.nbytes
        shm, number = Resource(channel), channel.reserve_id()

        def finish(created: dict[str, Any], _: object) -> NDArray[Any]:
            pages = created["fds"][0].map(size, False)
            host: NDArray[Any] = np.frombuffer(pages, dtype).reshape(shape).copy()
            shm.free()
            return host

        return Future(channel, [channel.ask("shm.create", {"id": number, "bytes": size}, shm),
                                channel.ask("buffer.read", {"id": array, "shm": number})], finish)

    def _pieces(self, array: Array, ring: tuple[Resource, mmap.mmap] | None,
                ) -> Iterator[tuple[slice, dict[str, Any], NDArray[np.uint8] | None]]:
        total, itemsize = array.nbytes, wire_itemsize(array.dtype)
        step = self.inline_bytes
        if ring is not None:
            step = min(self._slot_bytes, max(total // _SLOTS // 16 * 16, _PIECE_BYTES_MIN))
        for index, start in enumerate(range(0, total, step)):
            length = min(step, total - start)
            arguments = {"id": array, "offset": start // itemsize, "count": length // itemsize}
            slot = None
            if ring is not None:
                place = index % _SLOTS * self._slot_bytes
                arguments.update(shm=ring[0], shm_offset=place)
                slot = np.frombuffer(ring[1], np.uint8, length, place)
            yield slice(start, start + length), arguments, slot

    @contextlib.contextmanager
    def _ring(self) -> Iterator[tuple[Resource, mmap.mmap] | None]:
        """The staging memory, all to the caller, or None where there is no room for it."""
        channel = self._channel
        with channel.lock:
            if not self._is_settled:
                # The daemon may still be using the slots for a transfer that was cut short.
                channel.call("sync", {})
            if channel.staging is None and self._slot_bytes >= self.inline_bytes:
                self._create_staging()
            self._is_settled = False
            yield channel.staging
            self._is_settled = True

    def _create_staging(self) -> None:
        # The channel keeps it, and a cycle would keep a forgotten connection open.
        shm, size = Resource(weakref.proxy(self._channel)), _SLOTS * self._slot_bytes
        try:
            answer = self._channel.call("shm.create", {"bytes": size}, shm)
        except (QuotaExceededError, OutOfMemoryError) as error:
            if "method" in error.details:
                raise  # an earlier command's failure
        else:
            self._channel.staging = shm, answer["fds"][0].map(size, True)
