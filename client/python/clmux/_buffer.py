"""The part of an array that needs no operation: its description, and access to its memory.

An array either *owns* a buffer in the daemon, whose elements it has in C order, or it is a *view*
of an owner's. A view has no id and costs no message: operations get it as an offset and strides.

`Array` adds the operations, whose modules it imports. Those modules therefore recognize an array as
a `Buffer`, and make one through its connection."""
from __future__ import annotations

import math
import mmap
import sys
import warnings
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _host_trips
from ._dtypes import DType, Shape
from ._errors import InvalidArgumentError, NotFoundError
from ._future import Future
from ._memory import Memory, Placement, Snapshot, Twin
from ._objects import Resource

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

DETACHED = ("a transpose, a real or imaginary part, a view as bool and a single element are "
            "read-only copies; change the source, a view such as x.mT or x[i:i + 1], or a copy()")
_CHANGED_A_COPY = ("x[i] is a copy when i is on the device, so this change has not reached x; "
                   "x[i, ...] is a view, and x[i].copy() changes without this warning")


class Buffer(Resource):
    # Every operation sets the slots. The other attributes are rare, and have defaults here.
    __slots__ = ("_connection", "_shape", "_dtype", "_nbytes", "__dict__")

    # Where a view's elements are. It is None for an owner.
    _base: Placement | None = None
    # For an owner of the same memory as another, under a second id: the first owner, and how
    # many bytes into that it starts.
    _origin: Buffer | None = None
    _origin_offset = 0
    # For an owner: what its views hold, while there are any.
    _memory: weakref.ref[Memory] | None = None
    _twin: Twin | None = None
    _name: str | None = None
    _pages: tuple[int, bool, mmap.mmap] | None = None
    # NumPy would have an immutable scalar here, so `+=` leaves its other names alone.
    _is_scalar = False
    # Why this array must not be changed. Its views inherit the reason.
    _refusal: str | None = None
    # The rest is read from `_root`, since it holds for all views of the memory.
    _is_shared = _is_readonly = False
    # The program has a raw id, name or mapping of the memory, and may write to it unnoticed.
    _is_exposed = False
    # This is a copy where NumPy has a view. Once it has been changed, `_reminder` warns at its end.
    _is_view_in_numpy = False
    _reminder: weakref.finalize | None = None
    # Unless it is 0, every element is known to be an index below it, as those of `argsort` are.
    _index_bound = 0
    _snapshots: list[weakref.ref[Snapshot]] | None = None

    def __init__(self, connection: Connection, shape: Shape, dtype: DType) -> None:
        self._channel = connection._channel
        self._connection = connection
        self._shape = shape
        self._dtype = dtype
        self._nbytes: int = math.prod(shape) * dtype.itemsize

    def _adopt(self, description: dict[str, Any]) -> None:
        self._shape, self._nbytes = tuple(description["shape"]), description["bytes"]
        self._dtype = _dtypes.FROM_WIRE[description["dtype"]]

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def device(self) -> Connection:
        """The array API's name for `connection`."""
        return self._connection

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._nbytes

    @property
    def name(self) -> str | None:
        """The name under which this array was published or opened."""
        return self._name

    def _set_name(self, name: str) -> None:
        self._name = name
        self._connection._named[id(self)] = self

    @property
    def _root(self) -> Buffer:
        """The first owner of the memory."""
        if (base := self._base) is not None:
            return base[0]._root
        return self if self._origin is None else self._origin

    @property
    def _start(self) -> int:
        """The bytes from the start of `_root` to the first element."""
        if (base := self._base) is None:
            return self._origin_offset
        return base[0].owner._origin_offset + base[1] * self._dtype.itemsize

    @property
    def _is_contiguous(self) -> bool:
        return self._base is None or self._base[2] is None

    # Standing in messages

    def _operand(self) -> Any:
        """What stands for this array as an input or the output of `op`."""
        if (base := self._base) is None:
            return self
        if not self._connection._has_arrays:
            return self._with_id()
        memory, offset, strides = base
        return {"buffer": memory, "offset": offset, "shape": self._shape,
                "strides": _dtypes.c_strides(self._shape) if strides is None else strides}

    def _bytes_operand(self) -> dict[str, Any]:
        """`_operand` for a structured array, whose elements' bytes become one more axis."""
        memory, offset, strides = self._base or (self, 0, None)
        size = self._dtype.itemsize
        steps = _dtypes.c_strides(self._shape) if strides is None else strides
        return {"buffer": memory, "offset": offset * size, "shape": (*self._shape, size),
                "strides": (*(step * size for step in steps), 1)}

    def _run(self, id_key: str = "id", offset_key: str = "offset") -> dict[str, Any]:
        """The arguments that tell a method of buffers where a contiguous array's elements are."""
        if (base := self._base) is None:
            return {id_key: self}
        scale = self._dtype.itemsize // _dtypes.wire_itemsize(self._dtype)
        return {id_key: base[0], offset_key: base[1] * scale, "count": self.size * scale}

    def _alias(self, shape: Shape, dtype: DType) -> Array:
        """A second owner of a contiguous array's bytes."""
        connection = self._connection
        if (base := self._base) and base[1] * self.itemsize % _dtypes.wire_itemsize(dtype):
            raise InvalidArgumentError(f"this view does not start at a whole number of {dtype} "
                                       "from the start of its source; copy() it first")
        result = connection._array_class(connection, shape, dtype)
        result._origin, result._refusal = self._root, self._refusal
        result._origin_offset = self._start
        arguments = self._run("src")
        arguments["dtype"], arguments["shape"] = connection._wire_layout(shape, dtype)
        self._channel.create(result, "buffer.view", arguments, 0)
        return result

    def _with_id(self) -> Buffer:
        """An owner of these elements, for reading them now. It is a copy only if it must be."""
        if self._base is None:
            return self
        return self._alias(self._shape, self._dtype) if self._is_contiguous else self._copy()

    # Reading

    def numpy(self) -> NDArray[Any]:
        """Waits, and returns a copy of the contents."""
        if self._nbytes <= self._connection._transfers.inline_bytes:
            if self._base is None:
                return self._decode(self._channel.call("buffer.read", {"id": self}))
            source = self if self._is_contiguous else self._copy()
            return self._decode(self._channel.call("buffer.read", source._run()))
        may_change = self._root._is_shared and not self._root._is_readonly
        return self._connection._transfers.read(self._copy() if may_change else self._with_id())

    def fetch(self) -> Future[NDArray[Any]]:
        """Like `numpy`, without waiting. Later changes to the array do not reach the result."""
        source = self if self._is_contiguous else self._copy()
        if self._nbytes <= self._connection._transfers.inline_bytes:
            reply = self._channel.ask("buffer.read", source._run())
            return Future(self._channel, [reply], source._decode)
        return self._connection._transfers.fetch(source._with_id())

    def _decode(self, answer: dict[str, Any]) -> NDArray[Any]:
        return np.ndarray(self._shape, self._dtype, bytearray(answer["data"]))

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        return _host_trips.convert(self, dtype, copy, sys._getframe().f_back)

    if not TYPE_CHECKING:
        @property
        def __class__(self):
            """`isinstance` reads this before it says no, and SciPy may never look any closer."""
            if "scipy.ndimage" in sys.modules:
                _host_trips.refuse_as_output(self, sys._getframe().f_back)
            return type(self)

    def _copy(self) -> Array:
        """A new owner, in C order."""
        connection, shape, dtype = self._connection, self._shape, self._dtype
        if self._is_contiguous:  # the driver's own copy needs no kernel to be compiled
            arguments = self._run("src", "src_offset")
            return connection._filled_by("buffer.copy", arguments, "dst", shape, dtype)
        is_structured = dtype.kind == "V"
        result = connection._array_class(connection, shape, dtype)
        source = self._bytes_operand() if is_structured else self._operand()
        self._channel.create(result, "op", {"name": "copy", "in": (source,), "promote": True},
                             self._nbytes, "out")
        return result._alias(shape, dtype) if is_structured else result

    # Changing

    def _check_writable(self) -> None:
        """Every change of an array's elements starts with this."""
        if self._refusal is not None:
            raise InvalidArgumentError(self._refusal)
        root = self._root
        if root._is_view_in_numpy and root._reminder is None:
            root._reminder = weakref.finalize(root, warnings.warn, _CHANGED_A_COPY, RuntimeWarning,
                                              stacklevel=2)
        root._expect_change()

    def _expect_change(self) -> None:
        """Gives up what depends on the memory staying as it is."""
        root = self._root
        if root._index_bound:
            root._index_bound = 0
        if snapshots := root._snapshots:
            for reference in snapshots[:]:
                if (snapshot := reference()) is not None:
                    snapshot.preserve()
            snapshots[:] = [each for each in snapshots
                            if (snapshot := each()) is not None and not snapshot.is_preserved]

    def _change(self, method: str, arguments: dict[str, Any], waits: bool = False) -> None:
        self._check_writable()
        # Whoever is told of a change to a shared array must find it there, even if we then exit.
        if waits or self._root._is_shared:
            self._channel.call(method, arguments)
        else:
            self._channel.change(method, arguments, self._nbytes)

    def free(self) -> None:
        """Releases this now rather than when it is collected. Its views stay as they are."""
        self._pages = self._twin = None
        if self._base is not None:
            self._absence = NotFoundError("this Array has been freed")
            self._base = None
        elif hasattr(self, "_id") and self._channel.ending is None:
            held = [memory for each in (self._memory, *(self._snapshots or ()))
                    if each is not None and (memory := each()) is not None
                    and memory.owner is self]
            if held:
                heir = self._alias(self._shape, self._dtype)
                for memory in held:
                    memory.owner = heir
        super().free()
