"""The array: ndarray's methods and operators, and those of the array API standard."""
from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import (TYPE_CHECKING, Any, Callable, Concatenate, ContextManager, Iterator, Literal,
                    ParamSpec, SupportsIndex, TypeVar)

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import (_assignment, _dlpack, _dtypes, _elementwise, _functions, _indexing, _products,
               _sharing, _views)
from ._buffer import DETACHED, Buffer
from ._dtypes import Shape, ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError
from ._functions.shapes import Order
from ._numpy import dispatch, ufuncs
from ._operands import Operand

if TYPE_CHECKING:
    from ._connection import Connection

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Operator = Callable[["Array", Operand], "Array"]


def _method(function: Callable[Concatenate[Array, _P], _R]) -> Callable[Concatenate[Array, _P], _R]:
    """Tells a type checker that this function of the namespace binds like a method."""
    return function


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The plain, the reflected and the in-place form."""
    binary = _elementwise.binary

    def plain(self: Array, other: Any) -> Any:
        return binary(name, self, other) if isinstance(other, _OPERAND_TYPES) else NotImplemented

    def reflected(self: Array, other: Any) -> Any:
        if isinstance(other, _OPERAND_TYPES):
            return binary(name, self, other, True)
        return NotImplemented

    def in_place(self: Array, other: Any) -> Array:
        rebinds = self._is_scalar and not self._root._is_shared
        return binary(name, self, other, False, None if rebinds else self)

    return plain, reflected, in_place


@dataclass(frozen=True)
class Flags:
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: str) -> bool:
        """As in `x.flags["C_CONTIGUOUS"]` or `x.flags["C"]`."""
        for field, value in vars(self).items():
            if name in (field.upper(), field[0].upper()):
                return bool(value)
        raise KeyError(name)


class Flat:
    """`x.flat`: the elements in C order, to index, to assign to or to iterate over."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Array]:
        return iter(self._array.reshape(-1))

    def __getitem__(self, key: Any) -> Array:
        picked = self._array.reshape(-1)[key]
        return picked if picked._base is None else picked.copy()

    def __setitem__(self, key: Any, values: Operand) -> None:
        array = self._array
        array._check_writable()
        flat = array.reshape(-1)
        flat[key] = values
        if flat._root is not array._root:
            array[...] = flat.reshape(array.shape)


class Array(Buffer):
    """An array on the device. `asarray` and its kin make them, and so does any operation."""

    __slots__ = ()

    def __repr__(self) -> str:
        name = "" if self._name is None else f" name={self._name!r}"
        return f"<clmux.Array shape={self._shape} dtype={self._dtype}{name}>"

    def __str__(self) -> str:
        """Unlike `repr`, this waits for the values."""
        return str(self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.numpy(), specification)

    # Reading and writing

    def item(self, *index: Any) -> Any:
        """Waits, and returns the only element, or the one at this index, as a Python number."""
        if index:
            key = index[0] if len(index) == 1 else index
            return (self[key] if isinstance(key, tuple) else self.flat[key]).item()
        if self.size != 1:
            raise InvalidArgumentError(f"an array of shape {self._shape} is not a single value; "
                                       "reduce it first, or call numpy()")
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def tobytes(self, order: Order = "C") -> bytes:
        return self.numpy().tobytes(order)

    def mapped(self, access: Literal["readwrite", "read", "write"] = "readwrite",
               ) -> ContextManager[NDArray[Any]]:
        """For a `with` block: a NumPy view of the array's own host memory."""
        return _sharing.mapped(self, access)

    def fill(self, value: Operand) -> None:
        _assignment.fill(self, value)

    def copy(self, order: Order = "C") -> Array:
        """It is in C order, whatever `order` says."""
        return self._copy()

    def _detached(self) -> Array:
        """Marks a copy that looks like a part of its source, which a change would not reach."""
        self._refusal = DETACHED
        return self

    def __getitem__(self, key: Any) -> Array:
        return _indexing.select(self, key)

    def __setitem__(self, key: Any, values: Operand) -> None:
        _indexing.assign(self, key, values)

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

    def __hash__(self) -> int:
        """Waits. Only what NumPy would have as a scalar can be a key, as in `counts[labels[0]]`."""
        if not self._is_scalar:
            raise TypeMismatchError(f"{self!r} is unhashable; use item() or tobytes() as a key")
        value = self.item()
        return hash(value) if value == value else 0  # Python would hash each NaN by its address

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    # Other libraries

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, *API_VERSIONS):
            raise InvalidArgumentError(f"the array API has no version {api_version!r} that clmux "
                                       f"knows; it follows {API_VERSIONS[-1]}")
        return sys.modules[__name__.rpartition(".")[0]]

    def __dlpack__(self, /, *, stream: Any = None, max_version: tuple[int, int] | None = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
        """Waits, and exports a copy on the host."""
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return _dlpack.device_of(self)

    def to_device(self, device: Connection, /, *, stream: None = None) -> Array:
        """The array itself, or a copy on that other connection."""
        if stream is not None:
            raise InvalidArgumentError("to_device takes no stream; call it inside `with queue:`")
        return _functions.asarray(self, device=device)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return ufuncs.apply_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return dispatch.apply_function(self, function, args, keywords)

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
        return int(self._channel.call("buffer.info", {"id": self._run()["id"]})["version"])

    def wait(self, version: int | None = None, timeout: float | None = None) -> int:
        """Waits for a version above `version`, by default the present one, and returns it."""
        return _sharing.wait(self, self.version if version is None else version, timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._connection._reduce(self)

    def __sizeof__(self) -> int:
        """With the elements, since Dask places tasks by what their inputs would cost to move."""
        return super().__sizeof__() + self._nbytes

    # Views and conversions

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return tuple(stride * self.itemsize for stride in _views.strides_of(self))

    @property
    def flags(self) -> Flags:
        return Flags(self._is_contiguous, _views.is_fortran_order(self),
                     self._refusal is None and not self._root._is_readonly)

    @property
    def flat(self) -> Flat:
        return Flat(self)

    def reshape(self, shape: ShapeLike, *more: SupportsIndex, order: Order = "C",
                copy: bool | None = None) -> Array:
        """A view wherever strides allow one. One extent may be -1."""
        return _functions.reshape(self, (shape, *more) if more else shape,  # type: ignore[arg-type]
                                  order, copy=copy)

    def flatten(self, order: Order = "C") -> Array:
        flat = _functions.ravel(self, order)
        return flat.copy() if flat._root is self._root else flat

    def view(self, dtype: DTypeLike = None) -> Array:
        """The same bytes as another dtype. The last extent makes up for a different size.

        As bool they are a read-only copy."""
        return self[...] if dtype is None else _views.reinterpret(self, dtype)

    def astype(self, dtype: DTypeLike, order: Order = "K", casting: Any = "unsafe", *,
               copy: bool = True) -> Array:
        if casting != "unsafe" and not np.can_cast(self._dtype, dtype, casting):
            raise TypeMismatchError(f"{self._dtype} does not cast to {np.dtype(dtype)} by the rule "
                                    f"{casting!r}")
        converted = self._connection.asarray(self, _dtypes.storable(dtype))
        return self.copy() if copy and converted is self else converted

    def transpose(self, axes: ShapeLike | None = None, *more: SupportsIndex) -> Array:
        """Of a contiguous array it is a read-only copy. `clmux.permute_dims` is always a view."""
        order = None if axes is None else _dtypes.integers(axes) + _dtypes.integers(more)
        return _functions.transpose(self, order)

    @property
    def T(self) -> Array:
        return _functions.transpose(self)

    @property
    def mT(self) -> Array:
        return _functions.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return _functions.real(self)

    @real.setter
    def real(self, values: Operand) -> None:
        _assignment.assign(self._part(0) if self._dtype.kind == "c" else self, values)

    @property
    def imag(self) -> Array:
        return _functions.imag(self)

    @imag.setter
    def imag(self, values: Operand) -> None:
        if self._dtype.kind != "c":
            raise TypeMismatchError(f"an array of {self._dtype} has no imaginary part to set")
        _assignment.assign(self._part(1), values)

    def _part(self, index: int) -> Array:
        return self[..., None].view(_dtypes.real_part(self._dtype))[..., index]

    # Functions of the namespace

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        _assignment.assign(self, _functions.sort(self, axis))

    def partition(self, kth: ShapeLike, axis: int = -1) -> None:
        _assignment.assign(self, _functions.partition(self, kth, axis))

    def compress(self, condition: Operand, axis: int | None = None) -> Array:
        return _functions.compress(condition, self, axis)

    conjugate = conj = _method(_functions.conj)
    dot = _method(_products.dot)
    all = _method(_functions.all)
    any = _method(_functions.any)
    argmax = _method(_functions.argmax)
    argmin = _method(_functions.argmin)
    argpartition = _method(_functions.argpartition)
    argsort = _method(_functions.argsort)
    clip = _method(_functions.clip)
    cumprod = _method(_functions.cumprod)
    cumsum = _method(_functions.cumsum)
    diagonal = _method(_functions.diagonal)
    max = _method(_functions.max)
    mean = _method(_functions.mean)
    min = _method(_functions.min)
    nonzero = _method(_functions.nonzero)
    prod = _method(_functions.prod)
    put = _method(_functions.put)
    ravel = _method(_functions.ravel)
    repeat = _method(_functions.repeat)
    round = _method(_functions.round)
    searchsorted = _method(_functions.searchsorted)
    squeeze = _method(_functions.squeeze)
    std = _method(_functions.std)
    sum = _method(_functions.sum)
    swapaxes = _method(_functions.swapaxes)
    take = _method(_functions.take)
    trace = _method(_functions.trace)
    var = _method(_functions.var)

    # Operators

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("div")
    __rpow__, __ipow__ = _operators("pow")[1:]
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _operators("lt")[0]
    __le__ = _operators("le")[0]
    __gt__ = _operators("gt")[0]
    __ge__ = _operators("ge")[0]

    def __eq__(self, other: Any) -> Array:  # type: ignore[override]
        return _EQUAL(self, other)

    def __ne__(self, other: Any) -> Array:  # type: ignore[override]
        return _NOT_EQUAL(self, other)

    def __pow__(self, other: Operand) -> Array:
        if isinstance(other, _OPERAND_TYPES):
            return _elementwise.power(self, other)
        return NotImplemented

    def __neg__(self) -> Array:
        return _elementwise.unary("neg", self)

    def __pos__(self) -> Array:
        return self.copy()

    def __abs__(self) -> Array:
        return _elementwise.unary("abs", self)

    def __invert__(self) -> Array:
        if self._connection._has_arrays:
            return _elementwise.unary("bitwise_invert", self)
        return _elementwise.apply("bitwise_xor", (self, True))

    def __divmod__(self, other: Operand) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Array, Array]:
        return _functions.floor_divide(other, self), _functions.remainder(other, self)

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
