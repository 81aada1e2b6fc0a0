"""Functions that join, repeat, shift and pad arrays. Each returns a new array."""
from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Iterable, Literal, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _dtypes, _elementwise, _operands
from .._buffer import Buffer
from .._dtypes import Shape, ShapeLike
from .._errors import InvalidArgumentError, TypeMismatchError, UnsupportedError
from .._operands import Operand
from .shapes import expand_dims

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["concat", "concatenate", "pad", "repeat", "roll", "stack", "tile"]

_INPUTS_MAX = 16  # of one operation
_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def _with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1:])


def _parts(arrays: Iterable[Operand], dtype: DTypeLike) -> list[Array]:
    given = list(arrays)
    if not given:
        raise InvalidArgumentError("there must be at least one array to join")
    if dtype is None:
        return _operands.promoted(*given)
    connection = _operands.connection_of(*given)
    return [connection.asarray(each, _dtypes.canonical(dtype)) for each in given]


def _join(parts: Sequence[Array], axis: int) -> Array:
    if len(parts) > _INPUTS_MAX:
        return _join([_join(parts[start:start + _INPUTS_MAX], axis)
                      for start in range(0, len(parts), _INPUTS_MAX)], axis)
    first = parts[0]
    shape = _with_extent(first.shape, axis, sum(part.shape[axis] for part in parts))
    return _operands.run(first.connection, "concatenate", parts, shape, first.dtype, {"axis": axis})


def concatenate(arrays: Iterable[Operand], /, axis: int | None = 0, out: Array | None = None, *,
                dtype: DTypeLike = None) -> Array:
    parts = _parts(arrays, dtype)
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    axis = _dtypes.as_axis(axis, parts[0].shape)
    if len({(part.ndim, _with_extent(part.shape, axis, 0)) for part in parts}) > 1:
        raise InvalidArgumentError(f"shapes {[part.shape for part in parts]} may differ only along "
                                   f"axis {axis}")
    return _elementwise.store_exactly(_join(parts, axis), out)


concat = concatenate


def stack(arrays: Iterable[Operand], /, axis: int = 0, out: Array | None = None, *,
          dtype: DTypeLike = None) -> Array:
    parts = _parts(arrays, dtype)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise InvalidArgumentError(f"only arrays of one shape can be stacked, not {sorted(shapes)}")
    axis = _dtypes.as_axis(axis, (*parts[0].shape, 1))
    return _elementwise.store_exactly(_join([expand_dims(part, axis) for part in parts], axis), out)


def roll(x: Array, /, shift: ShapeLike, axis: ShapeLike | None = None) -> Array:
    if axis is None:
        return roll(_operands.checked(x).reshape(-1), shift, 0).reshape(x.shape)
    amounts, axes = _dtypes.integers(shift), _dtypes.integers(axis)
    count, = _dtypes.broadcast((len(amounts),), (len(axes),))
    shifts = [0] * _operands.checked(x).ndim
    for index in range(count):
        each = _dtypes.as_axis(axes[index % len(axes)], x.shape)
        shifts[each] = (shifts[each] + amounts[index % len(amounts)]) % max(x.shape[each], 1)
    if not any(shifts):
        return x.copy()
    return _operands.run(x.connection, "roll", (x,), x.shape, x.dtype, {"shifts": shifts})


def tile(x: Array, repetitions: ShapeLike, /) -> Array:
    counts = _dtypes.as_shape(repetitions)
    rank = max(_operands.checked(x).ndim, len(counts))
    if not rank:
        return x.copy()
    x, counts = x.reshape((1,) * (rank - x.ndim) + x.shape), (1,) * (rank - len(counts)) + counts
    return _operands.run(x.connection, "tile", (x,), tuple(map(operator.mul, x.shape, counts)),
                         x.dtype, {"reps": counts})


def repeat(x: Array, repeats: Operand, /, axis: int | None = None) -> Array:
    """It waits if there is a count for each element, or the count is on the device."""
    if axis is None or not _operands.checked(x).ndim:
        x, axis = _operands.checked(x).reshape(-1), 0
    axis = _dtypes.as_axis(axis, x.shape)
    counts: Any = repeats if isinstance(repeats, Buffer) else np.asarray(repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeMismatchError(f"repeats must be integers, not {counts.dtype}")
    if counts.shape not in ((), (1,), (x.shape[axis],)):
        raise InvalidArgumentError(f"repeats of shape {counts.shape} do not fit an axis of "
                                   f"{x.shape[axis]}")
    if counts.size != 1:
        inputs = x, x.connection.asarray(counts, _dtypes.INT64)
        return _operands.ask(x.connection, "repeat_counts", inputs, {"axis": axis})
    if (count := int(counts.item())) < 0:
        raise InvalidArgumentError(f"an element cannot be repeated {count} times")
    return _operands.run(x.connection, "repeat", (x,),
                         _with_extent(x.shape, axis, x.shape[axis] * count), x.dtype,
                         {"repeats": count, "axis": axis})


def _pairs(values: Any, rank: int, title: str) -> Any:
    try:
        return np.broadcast_to(values, (rank, 2))
    except ValueError:
        raise InvalidArgumentError(f"{title} must be one value, a pair, or a pair for each of the "
                                   f"{rank} axes, unlike {values!r}") from None


def pad(x: Array, /, pad_width: ArrayLike,
        mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant", *,
        constant_values: ArrayLike = 0) -> Array:
    widths = _pairs(pad_width, _operands.checked(x).ndim, "pad_width")
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise InvalidArgumentError(f"pad_width must be whole numbers from 0, not {pad_width!r}")
    if mode not in _PAD_MODES:
        raise UnsupportedError(f"the device pads in the modes {_PAD_MODES}, not {mode!r}")
    if mode != "constant" and any(pair.any() and not extent
                                  for pair, extent in zip(widths, x.shape)):
        raise InvalidArgumentError(f"an empty axis of {x.shape} can only be padded with a constant")
    values = _pairs(constant_values, x.ndim, "constant_values")
    shape = tuple(extent + int(pair.sum()) for extent, pair in zip(x.shape, widths))
    if not x.ndim or not math.prod(shape):
        return x.copy().reshape(shape)
    value = _operands.as_input(x.connection, values[0, 0].item(), x.dtype)
    result = _operands.run(x.connection, "pad", (x, value), shape, x.dtype,
                           {"widths": widths.ravel().tolist(), "mode": mode})
    if mode == "constant" and np.ndim(constant_values):
        # Later axes decide the corners.
        for axis, ((before, after), (first, last)) in enumerate(zip(widths.tolist(), values)):
            rows = result.swapaxes(0, axis)
            rows[:before], rows[len(rows) - after:] = first, last
    return result
