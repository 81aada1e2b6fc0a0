"""The array: its contents, views, names and operators."""
from __future__ import annotations

from typing import Any, Callable, ContextManager, Iterator, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import (_dtypes, _elementwise, _functions, _indexing, _layout, _numpy_dispatch, _products,
               _reductions, _sharing)
from ._buffer import Buffer
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError
from ._operands import Operand

_Operator = Callable[["Array", Operand], "Array"]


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


class Array(Buffer):
    """A C-ordered array on the device. A `Connection` makes them, and so does any operation."""

    def __repr__(self) -> str:
        name = "" if self._name is None else f" name={self._name!r}"
        return f"<clmux.Array shape={self._shape} dtype={self._dtype}{name}>"

    def __str__(self) -> str:
        """Unlike `repr`, this waits for the values."""
        return str(self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.numpy(), specification)

    # Reading and writing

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
        return self._copy()

    def _detached(self) -> Array:
        """Marks a copy that looks like a part of its source, which a change would not reach."""
        self._is_detached = True
        return self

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

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _numpy_dispatch.apply_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _numpy_dispatch.apply_function(function, args, keywords)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    # Sharing

    def publish(self, name: str, *, readonly: bool = False, persist: bool = False,
                durable: bool = False) -> Array:
        """Lets other processes `open` this memory by name, or unpickle it. Returns the array.

        With `durable` it is also saved to disk, and can be opened after a restart or a reboot."""
        _sharing.publish(self, name, readonly, persist, durable)
        return self

    def save(self, name: str | None = None) -> int:
        """Stores a newer version of this array's durable name, or makes it that of another.

        Waits until it is safely on disk, and returns the `version` that was saved."""
        return _sharing.save(self, name)

    @property
    def version(self) -> int:
        """The number of writes to this memory so far. Waits."""
        return int(self._channel.call("buffer.info", {"id": self})["version"])

    def wait(self, version: int | None = None, timeout: float | None = None) -> int:
        """Waits for a version above `version`, by default the present one, and returns it."""
        return _sharing.wait(self, self.version if version is None else version, timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._connection._reduce(self)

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
