"""Functions that join, repeat and shift arrays. Each returns a new array."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from .. import _dtypes, _elementwise, _operands
from .._buffer import Buffer
from .._dtypes import Shape, ShapeLike
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand
from .shapes import expand_dims

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["concat", "concatenate", "repeat", "roll", "stack", "tile"]

_INPUTS_MAX = 16  # of one operation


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
