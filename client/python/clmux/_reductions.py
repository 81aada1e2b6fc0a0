"""Reductions. Each returns a device array, of shape () where NumPy returns a scalar."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _dtypes, _operands
from ._dtypes import BOOL, FLOAT32, FLOAT64, INT64, UINT64, DType, ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array


def _reduce_once(name: str, x: Array, axis: int | None, keepdims: bool, dtype: DType) -> Array:
    shape = x._shape
    params: dict[str, Any] = {"keepdims": True} if keepdims else {}
    if axis is None:
        is_empty, shape = 0 in shape, (1,) * len(shape) if keepdims else ()
    else:
        axis = params["axis"] = _dtypes.as_axis(axis, shape)
        is_empty, shape = shape[axis] == 0, shape[:axis] + (1,) * bool(keepdims) + shape[axis + 1:]
    if name not in ("sum", "mean"):
        if x._dtype.kind == "c":
            raise TypeMismatchError(f"{name} takes real numbers, not {x._dtype}")
        if is_empty:
            raise InvalidArgumentError(f"there is no {name} of no elements, in shape {x._shape}")
    return _operands.run(x._connection, name, (x,), shape, dtype, params, x._nbytes)


def _reduce(name: str, x: Array, axis: ShapeLike | None, keepdims: bool, dtype: DType) -> Array:
    if axis is None:
        return _reduce_once(name, x, None, keepdims, dtype)
    axes = [_dtypes.as_axis(each, x._shape) for each in _dtypes.integers(axis)]
    if len(set(axes)) != len(axes):
        raise InvalidArgumentError(f"axis {axis} repeats itself")
    if not axes:
        return x.astype(dtype)
    if len(axes) > 1 and dtype is _dtypes.FLOAT16:  # partial results must not be rounded to it
        wide = x.astype(np.float32)
        return _reduce(name, wide, axes, keepdims, wide._dtype).astype(dtype)
    for each in sorted(axes, reverse=True):
        x = _reduce_once(name, x, each, keepdims, dtype)
    return x


def _summable(x: Array) -> tuple[Array, DType]:
    """NumPy adds up bools as signed integers."""
    kind = _operands.checked(x)._dtype.kind
    return x.view(np.int8) if kind == "b" else x, {
        "b": INT64, "i": INT64, "u": UINT64}.get(kind, x._dtype)


def sum(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    x, dtype = _summable(x)
    return _reduce("sum", x, axis, keepdims, dtype)


def mean(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    dtype = x.dtype if _operands.checked(x).dtype.kind in "fc" else FLOAT64
    if x.dtype.kind in "biu" and not x._connection._has_fp64:
        x, dtype = x.astype(FLOAT32), FLOAT32
    return _reduce("mean", x, axis, keepdims, dtype)


def min(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    return _reduce("min", _operands.checked(x), axis, keepdims, x.dtype)


def max(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    return _reduce("max", _operands.checked(x), axis, keepdims, x.dtype)


def any(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    return sum(_operands.cast(_operands.checked(x), BOOL), axis, keepdims=keepdims) != 0


def all(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    return ~any(~_operands.cast(_operands.checked(x), BOOL), axis, keepdims=keepdims)


def argmin(x: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _reduce_once("argmin", _operands.checked(x), axis, keepdims, INT64)


def argmax(x: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _reduce_once("argmax", _operands.checked(x), axis, keepdims, INT64)


def cumsum(x: Array, axis: int | None = None) -> Array:
    x, dtype = _summable(x)
    if axis is None:
        return _operands.run(x.connection, "cumsum", (x,), (x.size,), dtype)
    return _operands.run(x.connection, "cumsum", (x,), x.shape, dtype,
                         {"axis": _dtypes.as_axis(axis, x.shape)})


def histogram(x: Array, bins: int | ArrayLike = 10,
              range: tuple[float, float] | None = None) -> tuple[Array, NDArray[Any]]:
    """The counts on the device, and the edges on the host. It waits if it must find the range."""
    if _operands.checked(x).dtype.kind == "c" or isinstance(bins, str):
        raise TypeMismatchError("histogram takes real numbers, and a count or edges as bins")
    extremes = np.empty(0, np.uint8 if x.dtype.kind == "b" else x.dtype)
    if range is None and x.size and not np.ndim(bins):
        extremes = np.array([min(x).item(), max(x).item()], extremes.dtype)
    try:
        edges = np.histogram_bin_edges(extremes, bins, range)
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
    counts = _operands.run(x.connection, "histogram", (x,), (len(edges) - 1,), INT64,
                           {"bins": edges.tolist()}, x.nbytes)
    return counts, edges
