"""Moving elements between NumPy and a buffer: inline if few, else through shared memory."""
from __future__ import annotations

import contextlib
import mmap
import threading
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np
from numpy.typing import NDArray

from ._channel import Channel
from ._dtypes import wire_itemsize
from ._errors import OutOfMemoryError, QuotaExceededError
from ._future import Future
from ._link import Reply
from ._objects import Resource

if TYPE_CHECKING:
    from ._buffer import Buffer

# About what a socket holds. Past it, a write would wait for the daemon by either route.
_INLINE_BYTES = 256 << 10
# The device works on some slots of the staging memory while this process copies in another.
_SLOTS = 4
_SLOT_BYTES = 4 << 20
_PIECE_BYTES_MIN = 1 << 20
_QUOTA_SHARE = 16
# Threads that transfer at the same time get staging memory each. Further ones use the socket.
_STAGINGS_MAX = 4


class _Staging(Resource):
    pages: mmap.mmap


class Transfers:
    """Moves a large array in several commands, between which another process could use it.

    Callers therefore move a published array by way of a private copy."""

    def __init__(self, channel: Channel, limits: dict[str, int]) -> None:
        self._channel = channel
        self.inline_bytes = min(_INLINE_BYTES, limits["inline_bytes"]) // 16 * 16
        # Staging memory counts against the budgets, so it must leave nearly all of a small one.
        budget = min(limits["client_memory"], limits["user_memory"], limits["host_memory"])
        share = budget // _QUOTA_SHARE // _SLOTS // mmap.PAGESIZE * mmap.PAGESIZE
        self._slot_bytes = min(_SLOT_BYTES, share)
        self._stagings_max = (0 if self._slot_bytes < self.inline_bytes else
                              min(share // max(self._slot_bytes, 1), _STAGINGS_MAX))
        self._existing: weakref.WeakSet[_Staging] = weakref.WeakSet()
        self._idle: list[_Staging] = []
        channel.on_end = weakref.WeakMethod(self._unmap)

    def write(self, array: Buffer, host: NDArray[Any]) -> None:
        source = host.reshape(-1).view(np.uint8)
        replies: deque[Reply] = deque()
        with (gate := threading.Lock()), self._staging() as staging:
            self._channel.reserve(array._root, True, gate)
            for span, arguments, slot in self._pieces(array, staging):
                if len(replies) == _SLOTS:
                    self._channel.collect(replies.popleft())
                if slot is None:
                    arguments["data"] = source[span].data
                else:
                    slot[...] = source[span]
                replies.append(self._channel.ask("buffer.write", arguments))
            for reply in replies:
                self._channel.collect(reply)

    def read(self, array: Buffer) -> NDArray[Any]:
        host = np.empty(array.shape, array.dtype)
        target = host.reshape(-1).view(np.uint8)
        pending: deque[tuple[Reply, slice, NDArray[np.uint8] | None]] = deque()

        def take_oldest() -> None:
            reply, span, slot = pending.popleft()
            answer = self._channel.collect(reply)
            target[span] = np.frombuffer(answer["data"], np.uint8) if slot is None else slot

        with (gate := threading.Lock()), self._staging() as staging:
            self._channel.reserve(array._root, False, gate)
            for span, arguments, slot in self._pieces(array, staging):
                if len(pending) == _SLOTS:
                    take_oldest()
                pending.append((self._channel.ask("buffer.read", arguments), span, slot))
            while pending:
                take_oldest()
        return host

    def fetch(self, array: Buffer) -> Future[NDArray[Any]]:
        """Into shared memory of its own, so that collecting it does not wait for later commands."""
        channel, shape, dtype, size = self._channel, array.shape, array.dtype, array.nbytes
        shm, number = Resource(channel), channel.reserve_id()

        def finish(created: dict[str, Any], _: object) -> NDArray[Any]:
            pages = created["fds"][0].map(size, False)
            host: NDArray[Any] = np.frombuffer(pages, dtype).reshape(shape).copy()
            shm.free()
            return host

        return Future(channel, [channel.ask("shm.create", {"id": number, "bytes": size}, shm),
                                channel.ask("buffer.read", {"id": array, "shm": number})], finish,
                      is_slow_to_finish=True)

    def _pieces(self, array: Buffer, staging: _Staging | None,
                ) -> Iterator[tuple[slice, dict[str, Any], NDArray[np.uint8] | None]]:
        total, itemsize = array.nbytes, wire_itemsize(array.dtype)
        step = self.inline_bytes
        if staging is not None:
            step = min(self._slot_bytes, max(total // _SLOTS // 16 * 16, _PIECE_BYTES_MIN))
        for index, start in enumerate(range(0, total, step)):
            length = min(step, total - start)
            arguments = {"id": array, "offset": start // itemsize, "count": length // itemsize}
            slot = None
            if staging is not None:
                place = index % _SLOTS * self._slot_bytes
                arguments.update(shm=staging, shm_offset=place)
                slot = np.frombuffer(staging.pages, np.uint8, length, place)
            yield slice(start, start + length), arguments, slot

    def _unmap(self) -> None:
        self._idle.clear()

    @contextlib.contextmanager
    def _staging(self) -> Iterator[_Staging | None]:
        """Staging memory, all to the caller, or None where there is no room for it."""
        try:
            staging: _Staging | None = self._idle.pop()
        except IndexError:
            staging = self._create_staging()
        try:
            yield staging
        except BaseException:
            # The daemon may still be using the slots, so the next transfer gets new ones.
            if staging is not None:
                self._existing.discard(staging)
                staging.free()
            raise
        if staging is not None:
            self._idle.append(staging)

    def _create_staging(self) -> _Staging | None:
        staging, size = _Staging(self._channel), _SLOTS * self._slot_bytes
        self._existing.add(staging)
        try:
            if len(self._existing) <= self._stagings_max:
                answer = self._channel.call("shm.create", {"bytes": size}, staging)
                staging.pages = answer["fds"][0].map(size, True)
                return staging
        except BaseException as error:
            is_own = isinstance(error, (QuotaExceededError, OutOfMemoryError)) and (
                "method" not in error.details)  # and not the failure of an earlier command
            if not is_own:
                self._existing.discard(staging)
                raise
        self._existing.discard(staging)
        return None
