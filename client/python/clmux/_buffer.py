"""The part of an array that needs no operation: its description, and access to its memory.

`Array` adds the operations, whose modules it imports. Those modules therefore recognize an array as
a `Buffer`, and make one through its connection."""
from __future__ import annotations

import math
import mmap
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes
from ._dtypes import DType, Shape
from ._errors import InvalidArgumentError
from ._future import Future
from ._objects import Resource

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection


class Buffer(Resource):
    _base: Buffer | None = None
    _name: str | None = None
    _pages: tuple[int, bool, mmap.mmap] | None = None
    # NumPy would have an immutable scalar here, so `+=` leaves its other names alone.
    _is_scalar = False
    # These three are read from `_root`, since they hold for all views of the memory.
    _is_shared = _is_readonly = _is_detached = False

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

    @property
    def _root(self) -> Buffer:
        return self if self._base is None else self._base

    def numpy(self) -> NDArray[Any]:
        """Waits, and returns a copy of the contents."""
        if self._nbytes <= self._connection._transfers.inline_bytes:
            return self._decode(self._channel.call("buffer.read", {"id": self}))
        may_change = self._root._is_shared and not self._root._is_readonly
        return self._connection._transfers.read(self._copy() if may_change else self)

    def fetch(self) -> Future[NDArray[Any]]:
        """Like `numpy`, without waiting. Later changes to the array do not reach the result."""
        if self._nbytes <= self._connection._transfers.inline_bytes:
            reply = self._channel.ask("buffer.read", {"id": self})
            return Future(self._channel, [reply], self._decode)
        return self._connection._transfers.fetch(self)

    def _decode(self, answer: dict[str, Any]) -> NDArray[Any]:
        return np.ndarray(self._shape, self._dtype, bytearray(answer["data"]))

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("a device array must be copied to the host, or mapped")
        return np.asarray(self.numpy(), dtype)

    def _copy(self) -> Array:
        return self._connection._filled_by("buffer.copy", {"src": self}, "dst", self._shape,
                                           self._dtype)

    def free(self) -> None:
        self._pages = None
        super().free()

    def _check_writable(self) -> None:
        if self._root._is_detached:
            raise InvalidArgumentError(
                "a transpose, a real or imaginary part, a view as bool and a single element are "
                "read-only copies; change the source, a slice such as x[i:i + 1], or a copy()")

    def _change(self, method: str, arguments: dict[str, Any]) -> None:
        self._check_writable()
        # Whoever is told of a change to a shared array must find it there, even if we then exit.
        if self._root._is_shared:
            self._channel.call(method, arguments)
        else:
            self._channel.change(method, arguments, self._nbytes)
