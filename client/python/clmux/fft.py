"""Fourier transforms along one axis, as in `numpy.fft`. Single precision stays single."""
from __future__ import annotations

from typing import TYPE_CHECKING

from . import _dtypes, _operands
from ._errors import InvalidArgumentError, TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array

__all__ = ["fft", "ifft", "rfft"]


def _transform(name: str, x: Array, axis: int) -> Array:
    axis = _dtypes.as_axis(axis, _operands.checked(x).shape)
    shape = list(x.shape)
    if not shape[axis]:
        raise InvalidArgumentError(f"axis {axis} of shape {x.shape} has no points to transform")
    result = _operands.affordable(x.connection, _dtypes.promote_weakly(x.dtype, 1j))
    dtype = result
    if name == "rfft":
        if x.dtype.kind == "c":
            raise TypeMismatchError(f"rfft takes a real array, not {x.dtype}")
        shape[axis] = shape[axis] // 2 + 1
        dtype = _dtypes.real_part(result)
    return _operands.run(x.connection, name, (_operands.cast(x, dtype),), tuple(shape), result,
                         {"axis": axis})


def fft(x: Array, *, axis: int = -1) -> Array:
    return _transform("fft", x, axis)


def ifft(x: Array, *, axis: int = -1) -> Array:
    return _transform("ifft", x, axis)


def rfft(x: Array, *, axis: int = -1) -> Array:
    return _transform("rfft", x, axis)
