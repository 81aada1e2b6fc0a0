"""Functions that pick elements by index or by mask, or write to those that are picked."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _assignment, _dtypes, _elementwise, _indexing, _operands
from .._buffer import Buffer
from .._dtypes import BOOL, INT64
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand

if TYPE_CHECKING:
    from .._array import Array
    from .._connection import Connection

__all__ = ["add_at", "compress", "nonzero", "put", "put_along_axis", "take", "take_along_axis"]

Mode = Literal["raise", "wrap", "clip"]


def _indices(connection: Connection, indices: Any) -> Array:
    is_empty_list = isinstance(indices, (list, tuple)) and not indices
    places = connection.asarray(indices, INT64 if is_empty_list else None)
    if places.dtype.kind not in "iu":
        raise TypeMismatchError(f"indices must be integers, not {places.dtype}; "
                                "x[mask] applies a mask")
    return places


def _mode(mode: str, indices: Any, extent: int) -> str:
    """Indices that are known to be valid are wrapped, which spares the daemon a pass over them."""
    if mode not in ("raise", "wrap", "clip"):
        raise InvalidArgumentError(f"mode must be raise, wrap or clip, not {mode!r}")
    return "wrap" if mode == "raise" and _indexing.is_within(indices, extent) else mode


def take(x: Operand, indices: Operand, axis: int | None = None, out: Array | None = None,
         mode: Mode = "raise") -> Array:
    """A bad index that is on the device is raised by the next call that waits."""
    connection = _operands.connection_of(x, indices)
    table, places = _operands.checked(connection.asarray(x)), _indices(connection, indices)
    shape, extent, params = places.shape, table.size, {}
    if axis is not None:
        axis = params["axis"] = _dtypes.as_axis(axis, table.shape)
        shape = _dtypes.as_shape(table.shape[:axis] + shape + table.shape[axis + 1:])
        extent = table.shape[axis]
    result = _operands.run(connection, "take", (table, places), shape, table.dtype,
                           {**params, "mode": _mode(mode, indices, extent)})
    return _elementwise.store_exactly(result, out)


def _along(x: Array, indices: Any, axis: int) -> tuple[Array, _dtypes.Shape, dict[str, Any]]:
    """The indices on the device, the shape of what they pick, and the parameters."""
    places, axis = _indices(x.connection, indices), _dtypes.as_axis(axis, x.shape)
    if places.ndim != x.ndim:
        raise InvalidArgumentError(f"indices of shape {places.shape} must have as many axes as "
                                   f"the array, of shape {x.shape}")
    shape = _dtypes.broadcast((*x.shape[:axis], 1, *x.shape[axis + 1:]), places.shape)
    return places, shape, {"axis": axis, "mode": _mode("raise", indices, x.shape[axis])}


def take_along_axis(x: Array, indices: Operand, /, axis: int | None = -1) -> Array:
    x = _operands.checked(_operands.connection_of(x, indices).asarray(x))
    if axis is None:
        x, axis = x.reshape(-1), 0
    places, shape, params = _along(x, indices, axis)
    return _operands.run(x.connection, "take_along_axis", (x, places), shape, x.dtype, params)


def put_along_axis(x: Array, indices: Operand, values: Operand, axis: int | None) -> None:
    if axis is None:
        return put(x, indices, values)
    places, shape, params = _along(_operands.checked(x), indices, axis)
    source = _assignment.fitted(_assignment.converted(x, values), shape)
    _operands.run_into(x, "put_along_axis",
                       (_operands.as_input(x.connection, source, x.dtype), places), params)


def put(x: Array, indices: Operand, values: Operand, mode: Mode = "raise") -> None:
    """`x.flat[indices] = values`. The values are repeated if they are too few."""
    connection = _operands.checked(x).connection
    places = _indices(connection, indices).reshape(-1)
    source = connection.asarray(values, x.dtype).reshape(-1)
    if not source.size:
        return
    if source.size not in (1, places.size):
        source = take(source, connection.arange(places.size), mode="wrap")
    x._check_writable()
    flat = x.reshape(-1)
    _operands.run_into(flat, "scatter", (source, places),
                       {"mode": _mode(mode, indices, x.size)})
    if flat._root is not x._root:
        x[...] = flat.reshape(x.shape)


def add_at(x: Array, key: Any, values: Operand, /) -> None:
    """`x[key] += values`, except that an element which is picked twice is added to twice."""
    _indexing.combine_at(_operands.checked(x), key, values, "add")


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero. It waits for their count."""
    if not _operands.checked(x).ndim:
        raise InvalidArgumentError("nonzero takes an array with at least one axis")
    return tuple(_indexing.nonzero(x))


def compress(condition: Operand, x: Array, axis: int | None = None) -> Array:
    """The slices for which a vector of conditions, which may be too short, holds."""
    if axis is None:
        x, axis = _operands.checked(x).reshape(-1), 0
    mask: Any = condition if isinstance(condition, Buffer) else np.asarray(condition, BOOL)
    if mask.ndim != 1:
        raise InvalidArgumentError(f"the condition must be a vector, not of shape {mask.shape}")
    return take(x, mask.nonzero()[0], axis)
