"""Questions about dtypes, and conversions between them. The dtypes themselves are NumPy's."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import _dtypes, _operands
from .._buffer import Buffer
from .._dtypes import DType
from .._errors import InvalidArgumentError
from .creation import asarray

if TYPE_CHECKING:
    from .._array import Array
    from .._connection import Connection

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_KINDS = {"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu",
          "real floating": "f", "complex floating": "c", "numeric": "iufc"}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    resolution: float
    dtype: DType


def _dtype_of(value: Any) -> DType:
    return value.dtype if isinstance(value, (Buffer, np.ndarray, np.generic)) else np.dtype(value)


def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True,
           device: Connection | None = None) -> Array:
    return asarray(_operands.on_device(x), _dtypes.storable(dtype), device=device,
                   copy=True if copy else None)


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /, casting: Any = "safe") -> bool:
    return np.can_cast(_dtype_of(from_), to, casting)


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """As `numpy.finfo`, with Python's floats."""
    info = np.finfo(_dtype_of(type))
    return FloatInfo(info.bits, float(info.eps), float(info.max), float(info.min), float(info.tiny),
                     float(info.tiny), float(info.resolution), info.dtype)


def iinfo(type: Array | DTypeLike, /) -> np.iinfo[Any]:
    return np.iinfo(_dtype_of(type))


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """`kind` is a dtype, a name such as "real floating", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise InvalidArgumentError(f"{kind!r} is no kind of dtype; choose from {list(_KINDS)}")
    return np.dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """By NumPy 2's rules, in which a Python number brings its kind but not its precision."""
    if not arrays_and_dtypes:
        raise InvalidArgumentError("result_type needs at least one array, dtype or number")
    return _dtypes.common([type(each) if type(each) in _operands.PYTHON_NUMBERS
                           else _dtype_of(each) for each in arrays_and_dtypes])
