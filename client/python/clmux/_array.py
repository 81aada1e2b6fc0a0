"""The array: its contents, views, names and operators."""
from __future__ import annotations

import math
import mmap
from typing import TYPE_CHECKING, Any, Callable, ContextManager, Iterator, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dtypes
from ._dtypes import DType, Shape, ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError
from ._future import Future
from ._objects import Resource

if TYPE_CHECKING:
    from ._connection import Connection
    from ._operands import Operand

_Operator = Callable[["Array", "Operand"], "Array"]


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The plain, the reflected and the in-place form."""
    def plain(self: Array, other: Any) -> Any:
        if isinstance(other, _OPERAND_TYPES):
            return _elementwise.binary(name, self, other)
        return NotImplemented

    def reflected(self: Array, other: Any) -> Any:
        if isinstance(other, _OPERAND_TYPES):
            return _elementwise.apply(name, (other, self))
        return NotImplemented

    def in_place(self: Array, other: Any) -> Array:
        rebinds = self._is_scalar and not self._is_shared
        return _elementwise.apply(name, (self, other), None if rebinds else self)

    return plain, reflected, in_place


class Array(Resource):
    """A C-ordered array on the device. A `Connection` makes them, and so does any operation."""

    _base: Array | None = None
    _name: str | None = None
    _pages: tuple[int, bool, mmap.mmap] | None = None
    # NumPy would have an immutable scalar here, so `+=` leaves its other names alone.
    _is_scalar = False
    # These are kept by the array that owns the memory.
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
    def _root(self) -> Array:
        return self if self._base is None else self._base

    def __repr__(self) -> str:
        name = "" if self._name is None else f" name={self._name!r}"
        return f"<clmux.Array shape={self._shape} dtype={self._dtype}{name}>"

    def __str__(self) -> str:
        """Unlike `repr`, this waits for the values."""
        return str(self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.numpy(), specification)

    # Reading and writing

    def numpy(self) -> NDArray[Any]:
        """Waits, and returns a copy of the contents."""
        if self._nbytes <= self._connection._transfers.inline_bytes:
            return self._decode(self._channel.call("buffer.read", {"id": self}))
        may_change = self._root._is_shared and not self._root._is_readonly
        return self._connection._transfers.read(self.copy() if may_change else self)

    def fetch(self) -> Future[NDArray[Any]]:
        """Like `numpy`, without waiting. Later changes to the array do not reach the result."""
        if self._nbytes <= self._connection._transfers.inline_bytes:
            reply = self._channel.ask("buffer.read", {"id": self})
            return Future(self._channel, [reply], self._decode)
        return self._connection._transfers.fetch(self)

    def _decode(self, answer: dict[str, Any]) -> NDArray[Any]:
        return np.ndarray(self._shape, self._dtype, bytearray(answer["data"]))

    def item(self) -> Any:
        """Waits, and returns the only element as a Python number."""
        if self.size != 1:
            raise InvalidArgumentError(f"an array of shape {self._shape} is not a single value; "
                                       "reduce it first, or call numpy()")
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def mapped(self, access: Literal["readwrite", "read", "write"] = "readwrite",
               ) -> ContextManager[NDArray[Any]]:
        """For a `with` block: a NumPy view of the array's own host memory."""
        return _sharing.mapped(self, access)

    def fill(self, value: ArrayLike) -> None:
        if self._dtype.kind == "V":
            return _indexing.assign(self, value)
        self._change("buffer.fill", {"id": self, "value": _dtypes.element(value, self._dtype)})

    def copy(self) -> Array:
        return self._connection._filled_by("buffer.copy", {"src": self}, "dst", self._shape,
                                           self._dtype)

    def free(self) -> None:
        self._pages = None
        super().free()

    def _detached(self) -> Array:
        """Marks a copy that looks like a part of its source, which a change would not reach."""
        self._is_detached = True
        return self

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

    def __getitem__(self, key: Any) -> Array:
        return _indexing.select(self, key)

    def __setitem__(self, key: Any, values: Operand) -> None:
        _indexing.assign(_indexing.view_of(self, key), values)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeMismatchError("an array of shape () has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(_functions.equal(self, value).any())

    def __index__(self) -> int:
        if self._shape or self._dtype.kind not in "iu":
            raise TypeMismatchError(f"only an integer of shape () is an index, not {self!r}")
        return int(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("a device array must be copied to the host, or mapped")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _numpy_dispatch.apply_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _numpy_dispatch.apply_function(function, args, keywords)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    # Sharing

    def publish(self, name: str, *, readonly: bool = False, persist: bool = False) -> Array:
        """Lets other processes `open` this memory by name, or unpickle it. Returns the array."""
        _sharing.publish(self, name, readonly, persist)
        return self

    @property
    def version(self) -> int:
        """The number of writes to this memory so far. Waits."""
        return int(self._channel.call("buffer.info", {"id": self})["version"])

    def wait(self, version: int | None = None, timeout: float | None = None) -> int:
        """Waits for a version above `version`, by default the present one, and returns it."""
        return _sharing.wait(self, self.version if version is None else version, timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return _sharing.reduce(self)

    # Views and conversions

    def reshape(self, shape: ShapeLike, *more: SupportsIndex) -> Array:
        """A view. One extent may be -1."""
        extents = _dtypes.integers(shape) + _dtypes.integers(more)
        return _indexing.view(self, _indexing.resolve_shape(self, extents))

    def ravel(self) -> Array:
        return _indexing.view(self, (self.size,))

    def view(self, dtype: DTypeLike) -> Array:
        """The same bytes as another dtype. The last extent makes up for a different size.

        As bool they are a read-only copy."""
        return _indexing.reinterpret(self, dtype)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        converted = self._connection.asarray(self, _dtypes.storable(dtype))
        return self.copy() if copy and converted is self else converted

    def transpose(self, axes: ShapeLike | None = None, *more: SupportsIndex) -> Array:
        """A read-only copy, unlike NumPy's."""
        order = None if axes is None else _dtypes.integers(axes) + _dtypes.integers(more)
        return _layout.transpose(self, order)

    @property
    def T(self) -> Array:
        return _layout.transpose(self)

    @property
    def real(self) -> Array:
        return _functions.real(self)

    @property
    def imag(self) -> Array:
        return _functions.imag(self)

    def conj(self) -> Array:
        return _functions.conj(self)

    # Reductions

    def sum(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.sum(self, axis, keepdims=keepdims)

    def mean(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.mean(self, axis, keepdims=keepdims)

    def min(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.min(self, axis, keepdims=keepdims)

    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.max(self, axis, keepdims=keepdims)

    def any(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.any(self, axis, keepdims=keepdims)

    def all(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.all(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.argmin(self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return _reductions.argmax(self, axis, keepdims=keepdims)

    def cumsum(self, axis: int | None = None) -> Array:
        return _reductions.cumsum(self, axis)

    # Operators

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("div")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("&")
    __or__, __ror__, __ior__ = _operators("|")
    __xor__, __rxor__, __ixor__ = _operators("^")
    __lt__ = _operators("lt")[0]
    __le__ = _operators("le")[0]
    __gt__ = _operators("gt")[0]
    __ge__ = _operators("ge")[0]

    def __eq__(self, other: Any) -> Array:  # type: ignore[override]
        return _EQUAL(self, other)

    def __ne__(self, other: Any) -> Array:  # type: ignore[override]
        return _NOT_EQUAL(self, other)

    def __neg__(self) -> Array:
        return _elementwise.apply("neg", (self,))

    def __pos__(self) -> Array:
        return self.copy()

    def __abs__(self) -> Array:
        return _elementwise.apply("abs", (self,))

    def __invert__(self) -> Array:
        return _elementwise.apply("^", (self, True))

    def __matmul__(self, other: Operand) -> Array:
        return _products.matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Array:
        return _products.matmul(other, self)

    def __imatmul__(self, other: Operand) -> Array:
        product = _products.matmul(self, other)
        if product._shape != self._shape:
            raise InvalidArgumentError(f"shape {product._shape} does not fit into {self._shape}")
        return _elementwise.store(product, self)


_EQUAL, _NOT_EQUAL = _operators("eq")[0], _operators("ne")[0]
_OPERAND_TYPES = (Array, float, int, complex, np.ndarray, np.generic, list, tuple, range)

# These build on the class above.
from . import (_elementwise, _functions, _indexing, _layout, _numpy_dispatch,  # noqa: E402
               _products, _reductions, _sharing)
