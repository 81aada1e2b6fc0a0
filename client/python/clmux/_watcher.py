"""Waits for answers on behalf of event loops, which must not wait themselves.

An event loop cannot simply watch the socket, because whichever thread waits first reads it for all.
So a connection gets one more waiting thread while anything is being awaited, however much that is.
The thread only notices answers. Those who await them collect them, and raise their errors."""
from __future__ import annotations

import concurrent.futures
import os
import threading
from typing import cast

from ._channel import Channel
from ._link import Reply

_lock = threading.Lock()
_watchers: dict[Channel, _Watcher] = {}


def _are_done(replies: list[Reply]) -> bool:
    return all((reply.output or reply).is_done for reply in replies)


class _Watcher:
    """To `Channel.wait` this looks like a reply, which is done when any of its watches is."""

    output = None

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.watches: dict[concurrent.futures.Future[None], list[Reply]] = {}

    @property
    def is_done(self) -> bool:
        return any(map(_are_done, self.watches.copy().values()))

    def run(self) -> None:
        channel, is_needed = self._channel, True
        while is_needed:
            channel.wait([cast(Reply, self)], None)
            with _lock:
                due = [signal for signal, replies in self.watches.items()
                       if channel.ending is not None or _are_done(replies)]
                for signal in due:
                    del self.watches[signal]
                if not (is_needed := bool(self.watches)):
                    del _watchers[channel]
            for signal in due:
                if signal.set_running_or_notify_cancel():
                    signal.set_result(None)


def watch(channel: Channel, replies: list[Reply]) -> concurrent.futures.Future[None]:
    """A future that completes when these have all been answered, or the connection has ended."""
    signal: concurrent.futures.Future[None] = concurrent.futures.Future()
    # Under the channel's lock no answer is taken, so none can slip between the check and the entry.
    with _lock, channel.lock:
        if _are_done(replies):
            signal.set_result(None)
        elif channel in _watchers:
            _watchers[channel].watches[signal] = replies
        else:
            watcher = _Watcher(channel)
            watcher.watches[signal] = replies
            threading.Thread(target=watcher.run, name="clmux-watcher", daemon=True).start()
            _watchers[channel] = watcher
    return signal


def _forget_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _watchers.clear()


os.register_at_fork(after_in_child=_forget_threads)
