"""What stands between an array and the buffer that holds its elements, when it is not its own.

Each class here may stand in a message, where it is packed as an id."""
from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Optional

from ._dtypes import Shape
from ._errors import Error
from ._objects import Resource

if TYPE_CHECKING:
    from ._buffer import Buffer


class Memory(Resource):
    """An owner's buffer, as its views hold it.

    They go through this so that `free` of the owner can leave them another id of the buffer."""

    __slots__ = ("owner",)

    def __init__(self, owner: Buffer) -> None:
        self._channel = owner._channel
        self.owner = owner

    @property
    def _id(self) -> int:  # type: ignore[override]
        return self.owner._id

    @property
    def _absence(self) -> Error:  # type: ignore[override]
        return self.owner._absence

    @property
    def _root(self) -> Buffer:
        return self.owner._root


class Snapshot(Memory):
    """An owner's buffer as it is now, for `T`, which does not follow its source.

    Most transposes are gone before their source changes, so the copy is put off until then."""

    __slots__ = ("_copies",)

    def __init__(self, owner: Buffer) -> None:
        super().__init__(owner)
        self._copies: list[Buffer] = []

    @property
    def is_preserved(self) -> bool:
        return bool(self._copies) and self.owner is self._copies[0]

    def preserve(self) -> None:
        """Runs before each change of the source."""
        if not self._copies:
            self._copies.append(self.owner._copy())
        # If threads race, only the first copy is sure to have been made before either's change.
        self.owner = self._copies[0]


class Twin(Resource):
    """An id for a contiguous view, or for bools as uint8, where the program sees the buffer."""

    __slots__ = ("_source",)

    def __init__(self, array: Buffer) -> None:
        super().__init__(array._channel)
        self._source = weakref.ref(array._root)  # a root holds its own twin

    @property
    def _root(self) -> Buffer | None:
        return self._source()


# A view's memory, the offset of its first element, and its strides unless it is in C order. Both
# count elements. They are one value so that no thread sees a mixture of two placements.
Placement = tuple[Memory, int, Optional[Shape]]
