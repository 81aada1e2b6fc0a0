"""Operations that rearrange elements, and filters for images."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Literal

import numpy as np

from . import _dtypes, _operands
from ._buffer import Buffer
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError, OutOfRangeError, TypeMismatchError
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array

Address = Literal["clamp", "wrap", "mirror", "border"]


def transpose(x: Array, axes: ShapeLike | None = None) -> Array:
    """A read-only copy with the axes in this order, by default reversed."""
    shape = _operands.checked(x).shape
    order = list(reversed(range(x.ndim)))
    if axes is not None:
        order = [_dtypes.as_axis(axis, shape) for axis in _dtypes.integers(axes)]
    if sorted(order) != list(range(x.ndim)):
        raise InvalidArgumentError(f"axes {axes} must name each axis of shape {shape} once")
    return _operands.run(x.connection, "transpose", (x,), tuple(shape[axis] for axis in order),
                         x.dtype, {"axes": order})._detached()


def take(x: Operand, indices: Operand, axis: int | None = None, *,
         mode: Literal["raise", "wrap", "clip"] = "raise") -> Array:
    """As `numpy.take`."""
    connection = _operands.connection_of(x, indices)
    table = _operands.checked(connection.asarray(x))
    is_empty_list = isinstance(indices, list) and not indices
    places = connection.asarray(indices, _dtypes.INT64 if is_empty_list else None)
    if places.dtype.kind not in "iu":
        raise TypeMismatchError(f"indices must be integers, not {places.dtype}; "
                                "clmux.where applies a mask")
    shape, extent = places.shape, table.size
    if axis is not None:
        axis = _dtypes.as_axis(axis, table.shape)
        shape = _dtypes.as_shape(table.shape[:axis] + shape + table.shape[axis + 1:])
        extent = table.shape[axis]
    if mode == "raise" and places.size and not isinstance(indices, Buffer):
        for index in int(np.min(indices)), int(np.max(indices)):
            if not -extent <= index < extent:
                raise OutOfRangeError(f"index {index} is out of range for {extent} elements")
        mode = "wrap"  # which spares the daemon a pass over the indices
    return _operands.run(connection, "take", (table, places), shape, table.dtype,
                         {"mode": mode} if axis is None else {"mode": mode, "axis": axis})


def frame(x: Array, length: int, hop: int) -> Array:
    """Cuts the last axis into whole frames that start `hop` apart: shape (..., frames, length)."""
    length, hop = operator.index(length), operator.index(hop)
    if not _operands.checked(x).ndim or not 1 <= length <= x.shape[-1] or hop < 1:
        raise InvalidArgumentError(
            f"cannot cut shape {x.shape} into frames of length {length} and hop {hop}")
    count = (x.shape[-1] - length) // hop + 1
    return _operands.run(x.connection, "frame", (x,), (*x.shape[:-1], count, length), x.dtype,
                         {"length": length, "hop": hop})


def _as_image(x: Array) -> Array:
    if _operands.checked(x).ndim < 2:
        raise InvalidArgumentError(f"an image has at least two axes, unlike shape {x.shape}")
    if x.dtype.kind not in "fc":
        raise TypeMismatchError(f"filters take floating-point or complex images, not {x.dtype}")
    return x


def conv2d(image: Operand, kernel: Operand, *, address: Address = "mirror") -> Array:
    """Convolves the last two axes. The result has the image's shape."""
    pixels, weights = map(_as_image, _operands.promoted(image, kernel))
    return _operands.run(pixels.connection, "conv2d", (pixels, weights), pixels.shape,
                         pixels.dtype, {"address": address})


def gaussian_blur(image: Array, sigma: float | tuple[float, float], *, address: Address = "mirror",
                  truncate: float = 4.0) -> Array:
    """Blurs the last two axes, with a kernel that ends `truncate` sigmas from its centre."""
    params = {"sigma": np.asarray(sigma, float).tolist(), "address": address,
              "truncate": float(truncate)}
    return _operands.run(_as_image(image).connection, "gaussian_blur", (image,), image.shape,
                         image.dtype, params)
