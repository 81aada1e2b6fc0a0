"""Functions that give an array another shape or order of axes. Most of them return views."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Literal

from .. import _dtypes, _operands, _views
from .._dtypes import Shape, ShapeLike
from .._errors import InvalidArgumentError
from .._operands import Operand, on_device

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["broadcast_arrays", "broadcast_shapes", "broadcast_to", "diagonal", "expand_dims",
           "flip", "frame", "matrix_transpose", "moveaxis", "permute_dims", "ravel", "reshape",
           "squeeze", "swapaxes", "transpose", "unstack"]

Order = Literal["C", "F", "A", "K"]


def reshape(x: Array, /, shape: ShapeLike, order: Order = "C", *,
            copy: bool | None = None) -> Array:
    """A view wherever strides allow one. One extent may be -1."""
    extents = _views.resolve_shape(on_device(x), _dtypes.integers(shape))
    if order == "C":
        return _views.reshaped(x, extents, copy)
    if order not in ("F", "A", "K"):
        raise InvalidArgumentError(f"order must be C, F, A or K, not {order!r}")
    if order == "F" or not x._is_contiguous and _views.is_fortran_order(x):
        return permute_dims(_views.reshaped(permute_dims(x), extents[::-1], copy))
    return _views.reshaped(x, extents, copy)


def ravel(x: Array, /, order: Order = "C") -> Array:
    """The result is contiguous, so it is a view only if the array is."""
    if order == "K":  # the order of memory, but with no axis reversed
        strides = _views.strides_of(on_device(x))
        x, order = _views.permuted(x, sorted(range(x.ndim), key=lambda a: -abs(strides[a]))), "C"
    flat = reshape(x, (on_device(x).size,), order)
    return flat if flat._is_contiguous else flat.copy()


def _order(x: Array, axes: ShapeLike | None) -> Shape:
    if axes is None:
        return tuple(reversed(range(x.ndim)))
    order = tuple([_dtypes.as_axis(axis, x.shape) for axis in _dtypes.integers(axes)])
    if sorted(order) != list(range(x.ndim)):
        raise InvalidArgumentError(f"axes {axes} must name each axis of shape {x.shape} once")
    return order


def permute_dims(x: Array, /, axes: ShapeLike | None = None) -> Array:
    """A view with the axes in this order, by default reversed."""
    return _views.permuted(x, _order(on_device(x), axes))


def transpose(x: Array, axes: ShapeLike | None = None) -> Array:
    """A read-only copy with the axes in this order, by default reversed.

    That of a strided view is a view, as in NumPy: scikit-learn writes through one."""
    order = _order(_operands.checked(x), axes)
    if not x._is_contiguous:
        return _views.permuted(x, order)
    if x._connection._has_arrays:
        return _views.snapshot(_views.permuted(x, order))
    return _operands.run(x.connection, "transpose", (x,), tuple(x.shape[axis] for axis in order),
                         x.dtype, {"axes": order})._detached()


def swapaxes(x: Array, /, axis1: int, axis2: int) -> Array:
    order = list(range(on_device(x).ndim))
    first, second = _dtypes.as_axis(axis1, x.shape), _dtypes.as_axis(axis2, x.shape)
    order[first], order[second] = second, first
    return _views.permuted(x, order)


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes exchanged."""
    if on_device(x).ndim < 2:
        raise InvalidArgumentError(f"a matrix has at least two axes, unlike shape {x.shape}")
    return swapaxes(x, -1, -2)


def moveaxis(x: Array, /, source: ShapeLike, destination: ShapeLike) -> Array:
    sources = _dtypes.as_axes(source, on_device(x).shape)
    destinations = _dtypes.as_axes(destination, x.shape)
    if len(sources) != len(destinations):
        raise InvalidArgumentError(f"axes {source} cannot move to the places {destination}")
    moved = dict(zip(destinations, sources))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _views.permuted(x, [moved[place] if place in moved else next(others)
                               for place in range(x.ndim)])


def expand_dims(x: Array, /, axis: ShapeLike = 0) -> Array:
    rank = on_device(x).ndim + len(_dtypes.integers(axis))
    places, extents = _dtypes.as_axes(axis, (1,) * rank), iter(x.shape)
    return _views.reshaped(x, tuple([1 if place in places else next(extents)
                                     for place in range(rank)]))


def squeeze(x: Array, /, axis: ShapeLike | None = None) -> Array:
    axes = _dtypes.as_axes(axis, on_device(x).shape)
    if axis is not None and any(x.shape[each] != 1 for each in axes):
        raise InvalidArgumentError(f"axis {axis} of shape {x.shape} is not of length 1")
    return _views.reshaped(x, tuple([extent for each, extent in enumerate(x.shape)
                                     if extent != 1 or each not in axes]))


def flip(x: Array, /, axis: ShapeLike | None = None) -> Array:
    axes = _dtypes.as_axes(axis, on_device(x).shape)
    return x[(*(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim)), ...)]


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    rows = moveaxis(x, axis, 0)
    return tuple(rows[index, ...] for index in range(len(rows)))


def diagonal(x: Array, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view, whose last axis is the diagonal."""
    x, offset = moveaxis(x, (axis1, axis2), (-2, -1)), operator.index(offset)
    *batch, rows, columns = x.shape
    *steps, down, right = _views.strides_of(x)
    count = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    result = _views.strided(x, (*batch, count), (*steps, down + right),
                            offset * right if offset > 0 else -offset * down)
    result._refusal = x._refusal or "a diagonal is read-only, as in NumPy; assign to x[i, i]"
    return result


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    return _dtypes.broadcast(*map(_dtypes.integers, shapes))


def broadcast_to(x: Array, /, shape: ShapeLike) -> Array:
    """A view, which is read-only if its elements repeat."""
    return _views.broadcast(on_device(x), _dtypes.as_shape(shape))


def broadcast_arrays(*arrays: Operand) -> tuple[Array, ...]:
    given = [_operands.connection_of(*arrays).asarray(each) for each in arrays]
    shape = _dtypes.broadcast(*(each.shape for each in given))
    return tuple(each if each.shape == shape else _views.broadcast(each, shape) for each in given)


def frame(x: Array, length: int, hop: int) -> Array:
    """Cuts the last axis into whole frames that start `hop` apart: shape (..., frames, length)."""
    length, hop = operator.index(length), operator.index(hop)
    if not _operands.checked(x).ndim or not 1 <= length <= x.shape[-1] or hop < 1:
        raise InvalidArgumentError(
            f"cannot cut shape {x.shape} into frames of length {length} and hop {hop}")
    count = (x.shape[-1] - length) // hop + 1
    return _operands.run(x.connection, "frame", (x,), (*x.shape[:-1], count, length), x.dtype,
                         {"length": length, "hop": hop})
