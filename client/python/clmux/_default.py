"""The connection on which `clmux.zeros` and its kin make arrays when they are given no `device`.

It is the process's oldest open connection, so that a library which leaves out `device` still makes
arrays that go with the program's own. A forked child's inherited connections count as closed."""
from __future__ import annotations

import contextvars
import os
import weakref
from typing import TYPE_CHECKING, Any, Callable

from ._errors import TypeMismatchError

if TYPE_CHECKING:
    from ._connection import Connection

# Every connection, the oldest first.
CONNECTIONS: weakref.WeakKeyDictionary[Connection, None] = weakref.WeakKeyDictionary()
CHOSEN: contextvars.ContextVar[Connection | None] = contextvars.ContextVar("clmux", default=None)
# `clmux.connect`, which its module puts here because it imports this one.
connect: Callable[[], Connection]
# The connections that were made here, each with the value that $CLMUX_SOCKET had then.
_MADE: dict[Connection, str | None] = {}


def open_connections() -> list[Connection]:
    return [found for reference in CONNECTIONS.keyrefs()
            if (found := reference()) is not None and found._channel.ending is None]


def connection(device: Any = None) -> Connection:
    """`device`, or else the default connection, which is made if need be."""
    if device is not None:
        if not hasattr(device, "_array_class"):
            raise TypeMismatchError(f"a device is a clmux.Connection, such as x.device, and not "
                                    f"{device!r}")
        found: Connection = device
        return found
    if (chosen := CHOSEN.get()) is not None and chosen._channel.ending is None:
        return chosen
    socket = os.environ.get("CLMUX_SOCKET")
    while True:  # threads that race to make the first one still end up with the same
        for found in open_connections():
            # One of ours lapses when `private_daemon` sends `connect` elsewhere.
            if _MADE.get(found, socket) == socket:
                return found
        for closed in [each for each in list(_MADE) if each._channel.ending is not None]:
            _MADE.pop(closed, None)
        _MADE[connect()] = socket


def default_connection() -> Connection:
    """That of `as_default`, or else the oldest open one. It connects if there is none."""
    return connection()
