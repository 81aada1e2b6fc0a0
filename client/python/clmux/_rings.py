"""A stream that can move from its socket to rings in shared memory, with the C extension's help.

The socket then carries only descriptors and *bells*, which are bytes that wake a sleeping end. It
is also the only thing that tells of the daemon's death, so every long wait watches it."""
from __future__ import annotations

import os
import select
from time import monotonic
from typing import TYPE_CHECKING

from . import _speedups, _stream
from ._stream import Descriptor, Stream

if TYPE_CHECKING:
    from _clmux_speedups import Rings

# A sender sleeps this long at a time, and looks for input and for the daemon's death in between.
_NAP_SECONDS = 0.001


class CorruptRings(Exception):
    """The counter that says how much may be written is impossible."""


def dial(path: str | os.PathLike[str] | None) -> Stream:
    """A `RingStream` if the extension is there."""
    return _stream.dial(path, RingStream if _speedups.ARE_IN_USE else Stream)


class RingStream(Stream):
    _rings: Rings | None = None  # until they start, and once the stream is closed
    _has_bell = False  # the socket has been seen to be readable
    _has_hung_up = False

    def map_rings(self, memory: Descriptor) -> Rings:
        return _speedups.extension.Rings(memory.fileno(), self._descriptor)

    def start_rings(self, rings: Rings) -> None:
        """Right after the answer to `ring.start`, with nothing sent since."""
        self._rings = rings
        self.sends_cheaply = True

    def _write(self) -> int:
        if self._rings is None:
            return super()._write()
        if self._has_hung_up:
            raise BrokenPipeError
        try:
            return self._rings.write(self.unsent)
        except ValueError as cause:
            raise CorruptRings(cause) from None

    def _read(self, wants_descriptors: bool) -> bytes:
        if (rings := self._rings) is None:
            return super()._read(wants_descriptors)
        data = rings.read()
        # A descriptor is sent ahead of its answer, so those of `data` are all in the socket by now.
        if data and not (wants_descriptors or self._has_bell):
            return data
        is_open = self._hear_bells(wants_descriptors)
        if not data and is_open:
            raise BlockingIOError
        # The daemon may have written its last words just before it closed the socket.
        return data or rings.read()

    def _hear_bells(self, wants_descriptors: bool) -> bool:
        """False if the daemon has closed the socket."""
        self._has_bell = False
        try:
            while super()._read(wants_descriptors):
                if not wants_descriptors:  # a read stops short only at a descriptor
                    return True
        except BlockingIOError:
            return True
        except ConnectionError:
            pass
        return False

    def wait_for_input_awake(self, seconds: float) -> bool:
        if (rings := self._rings) is None:
            return super().wait_for_input_awake(seconds)
        return rings.poll(seconds)

    def wait_for_input_asleep(self, seconds: float | None) -> bool:
        if (rings := self._rings) is None:
            return super().wait_for_input_asleep(seconds)
        try:
            if rings.announce_sleep(True):
                return True
            self._has_bell = super().wait_for_input_asleep(seconds)
        finally:
            has_input = rings.announce_sleep(False)
        return has_input or self._has_bell

    def wait_for_room(self, or_input: bool, seconds: float) -> bool:
        if (rings := self._rings) is None:
            return super().wait_for_room(or_input, seconds)
        hang_up = select.poll()
        hang_up.register(self._socket, select.POLLRDHUP)
        deadline = monotonic() + seconds
        while not (or_input and rings.poll(0)) and not rings.nap_for_room(_NAP_SECONDS):
            if hang_up.poll(0):
                self._has_hung_up = True
                break
            if monotonic() >= deadline:
                return False
        return True

    def close(self) -> None:
        self._rings = None
        super().close()
