"""Keeps threads from seeing half of a large transfer, which takes several commands.

While one thread moves an array's elements, another thread's command that conflicts with that is
postponed until the transfer is over. Commands on other memory, and reads beside reads, go ahead."""
from __future__ import annotations

import threading
import weakref
from typing import Any, Iterator, NamedTuple

from ._link import Postponed
from ._objects import Resource


class Reservation(NamedTuple):
    memory: weakref.ref[Resource]
    is_write: bool
    # The transfer holds this, so it lapses however the transfer ends.
    gate: threading.Lock


def _memories(value: Any) -> Iterator[Resource]:
    if isinstance(value, Resource):
        yield getattr(value, "_root", value)
    elif isinstance(value, (dict, list, tuple)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _memories(each)


def check(reservations: dict[Any, Reservation], asker: object, arguments: Any,
          may_write: bool) -> None:
    """Raises `Postponed` if the arguments name memory that another thread is moving."""
    for holder, (memory, is_write, gate) in list(reservations.items()):
        if not gate.locked():
            del reservations[holder]
        elif (holder is not asker and (is_write or may_write)
              and any(each is memory() for each in _memories(arguments))):
            raise Postponed(gate, holder)
