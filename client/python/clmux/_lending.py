"""Arrays as the program's own commands get them: its kernels, `Connection.call`, and a name.

Those see a buffer with an id, in C order, and with bools as uint8. A view that is not contiguous is
lent as a copy, which is written back once the command has been queued. That would undo
what the command writes to the same elements by another way, so such an overlap is refused."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _assignment, _dtypes, _views
from ._buffer import Buffer
from ._dtypes import BOOL
from ._errors import InvalidArgumentError
from ._memory import Twin
from ._objects import Resource

if TYPE_CHECKING:
    from ._array import Array

_READING_METHODS = frozenset(["buffer.info", "buffer.read", "buffer.wait", "buffer.prefetch",
                              "buffer.save", "texture.create", "texture.write"])
_READ_ARGUMENTS = ("in", "src", "coordinates")
# After these the memory can be changed by some other way than through the array.
_EXPOSING_METHODS = frozenset(["buffer.view", "buffer.map", "buffer.publish", "buffer.save"])


def with_lasting_id(array: Buffer) -> Resource:
    """For a contiguous array. The id lives as long as it does, since a mapping ends with its id."""
    if array._base is None and (array._dtype is not BOOL or not array._connection._has_arrays):
        return array
    twin = array._twin
    if twin is None or not hasattr(twin, "_id"):
        twin, arguments = Twin(array), array._run("src")
        arguments["dtype"], arguments["shape"] = _dtypes.wire_layout(array._shape, array._dtype)
        array._channel.create(twin, "buffer.view", arguments, 0)
        array._twin = twin
    return twin


def _check_apart(first: Buffer, second: Buffer) -> None:
    if (not (first._is_contiguous and second._is_contiguous)
            and not _views.is_same_place(first, second) and _views.overlap(first, second)):
        raise InvalidArgumentError(
            "a strided view overlaps another argument, and both may be written; declare the "
            "parameter that is only read as const, or pass a copy()")


class Loans:
    """The arrays of one command."""

    def __init__(self) -> None:
        # By where its elements are: a view, its copy, and whether the command may change that.
        self._copies: dict[tuple[Any, ...], tuple[Array, Array, bool]] = {}
        self._changing: list[Array] = []

    def lend(self, array: Array, may_change: bool) -> Resource:
        if array._base is not None:
            _views.settle(array)
        if may_change:
            if self._copies or not array._is_contiguous:
                for other in self._changing:
                    _check_apart(array, other)
            self._changing.append(array)
        if not array._is_contiguous:
            place = array._base, array._shape
            view, copy, changes = self._copies.get(place) or (array, array._copy(), False)
            self._copies[place] = array if may_change else view, copy, changes or may_change
            array = copy
        return with_lasting_id(array)

    def write_back(self) -> None:
        for view, copy, may_have_changed in self._copies.values():
            if may_have_changed:
                _assignment.assign(view, copy)

    def lend_arguments(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """For a method of which nothing is known but its name."""
        if method in _EXPOSING_METHODS:
            for array in (each for each in arguments.values() if isinstance(each, Buffer)):
                _views.settle(array)
                array._expect_change()
                array._root._is_exposed = True
        return {key: self._lend_within(
            value, method not in _READING_METHODS and key not in _READ_ARGUMENTS)
            for key, value in arguments.items()}

    def _lend_within(self, value: Any, may_change: bool) -> Any:
        if isinstance(value, dict):
            return {key: self._lend_within(each, may_change) for key, each in value.items()}
        if type(value) in (list, tuple):
            return [self._lend_within(each, may_change) for each in value]
        if not isinstance(value, Buffer):
            return value
        if may_change:
            _views.settle(value)
            value._expect_change()
        return self.lend(value, may_change and value._refusal is None)  # type: ignore[arg-type]
