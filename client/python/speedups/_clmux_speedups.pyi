from typing import Any

INTERFACE: int


def encode(start: bytes, method: str, arguments: dict[str, Any], /) -> bytes | None:
    """The whole message, with each other object as its `_id`. None if a value is unusual."""


class Rings:
    """Corrupt rings raise ValueError. No method blocks, except for the given `seconds`."""

    def __init__(self, memory_descriptor: int, socket_descriptor: int, /) -> None:
        """Maps the memory. Both descriptors stay the caller's."""

    def write(self, unsent: bytearray, /) -> int:
        """Writes as many bytes as fit, and returns their number."""

    def read(self) -> bytes:
        """All that has arrived, which may be nothing."""

    def announce_sleep(self, sleeps: bool, /) -> bool:
        """Says whether new input must come with a bell. Returns whether there is input already."""

    def poll(self, seconds: float, /) -> bool:
        """Keeps the core busy until there is input. False if the time ran out."""

    def nap_for_room(self, seconds: float, /) -> bool:
        """Sleeps until there is room to write. False if the time ran out."""
