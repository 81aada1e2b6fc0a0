"""Arrays as the program's own commands get them: its kernels, `Connection.call`, and a name.

Those see a buffer with an id, in C order, and with bools as uint8. A view that is not contiguous is
lent as a copy, which is written back once the command has been queued."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _assignment, _dtypes, _views
from ._buffer import Buffer
from ._dtypes import BOOL
from ._memory import Twin
from ._objects import Resource

if TYPE_CHECKING:
    from ._array import Array

_READING_METHODS = frozenset(["buffer.info", "buffer.read", "buffer.wait", "buffer.prefetch",
                              "buffer.save", "texture.create", "texture.write"])
_READ_ARGUMENTS = ("in", "src", "coordinates")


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


class Loans:
    """The arrays of one command."""

    def __init__(self) -> None:
        # By the `id` of a view: the view, its copy, and whether the command may change that.
        self._copies: dict[int, tuple[Array, Array, bool]] = {}

    def lend(self, array: Array, may_change: bool) -> Resource:
        if array._base is not None:
            _views.settle(array)
        if not array._is_contiguous:
            _, copy, changes = self._copies.get(id(array)) or (array, array._copy(), False)
            self._copies[id(array)] = array, copy, changes or may_change
            array = copy
        return with_lasting_id(array)

    def write_back(self) -> None:
        for view, copy, may_have_changed in self._copies.values():
            if may_have_changed:
                _assignment.assign(view, copy)

    def lend_arguments(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """For a method of which nothing is known but its name."""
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
