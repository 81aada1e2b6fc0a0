"""Sorting and searching. Every sort is stable, and puts NaN last in both directions.

The daemon orders real numbers. Complex ones are ordered here as in NumPy: by their real parts, and
then by their imaginary ones."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Sequence

from .. import _dtypes, _operands
from .._dtypes import INT64
from .._errors import InvalidArgumentError
from .._operands import Operand
from .elementwise import isnan
from .joining import concatenate
from .reductions import with_shape
from .selection import put, take, take_along_axis

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["argpartition", "argsort", "partition", "searchsorted", "sort", "top_k"]


class TopK(NamedTuple):
    values: Array
    indices: Array


def refined(order: Array, keys: Sequence[Array], axis: int, descending: bool = False) -> Array:
    """Sorts these indices by each key in turn. Sorts are stable, so the last key is in charge."""
    for key in keys:
        step = argsort(take_along_axis(key, order, axis), axis, descending=descending)
        order = take_along_axis(order, step, axis)
        order._index_bound = order.shape[axis]
    return order


def _complex_order(z: Array, axis: int, descending: bool) -> Array:
    order = refined(argsort(z.imag, axis, descending=descending), [z.real], axis, descending)
    return refined(order, [isnan(z)], axis)


def _sorted(name: str, x: Array, axis: int | None, params: dict[str, Any]) -> Array:
    if not _operands.checked(x).ndim and name == "argsort" or axis is None:
        x, axis = x.reshape(-1), 0
    params["axis"] = _dtypes.as_axis(axis, x.shape)
    if x.dtype.kind == "c":
        order = _complex_order(x, axis, params.get("descending", False))
        return take_along_axis(x, order, axis) if name == "sort" else order
    if name == "sort":
        return _operands.run(x.connection, name, (x,), x.shape, x.dtype, params)
    result = _operands.run(x.connection, name, (x,), x.shape, INT64, params)
    result._index_bound = x.shape[axis]
    return result


def sort(x: Array, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False,
         stable: bool | None = True) -> Array:
    return _sorted("sort", x, axis, {"descending": bool(descending)})


def argsort(x: Array, /, axis: int | None = -1, kind: str | None = None, *,
            descending: bool = False, stable: bool | None = True) -> Array:
    return _sorted("argsort", x, axis, {"descending": bool(descending)})


def _check_kth(x: Array, kth: Any, axis: int | None) -> None:
    extent = _operands.checked(x).size if axis is None else x.shape[_dtypes.as_axis(axis, x.shape)]
    if x.size and not all(-extent <= each < extent for each in _dtypes.integers(kth)):
        raise InvalidArgumentError(f"kth {kth} is out of range for an axis of {extent}")


def partition(x: Array, /, kth: _dtypes.ShapeLike, axis: int | None = -1) -> Array:
    """It sorts, which partitions at every place. `top_k` is much quicker."""
    _check_kth(x, kth, axis)
    return sort(x, axis)


def argpartition(x: Array, /, kth: _dtypes.ShapeLike, axis: int | None = -1) -> Array:
    """With one `kth` near either end, this is as quick as `top_k`. Otherwise it sorts."""
    _check_kth(x, kth, axis)
    places = _dtypes.integers(kth)
    if len(places) != 1:
        return argsort(x, axis)
    return _sorted("argpartition", x, axis, {"kth": places[0]})


def top_k(x: Array, k: int, /, axis: int = -1, *, largest: bool = True) -> TopK:
    """The k largest or smallest elements along an axis, the best first, and their indices."""
    _operands.check_real("top_k", x)
    axis, k = _dtypes.as_axis(axis, x.shape), operator.index(k)
    if not 0 <= k <= x.shape[axis]:
        raise InvalidArgumentError(f"an axis of {x.shape[axis]} has no top {k}")
    indices = _operands.run(x.connection, "argtopk", (x,),
                            (*x.shape[:axis], k, *x.shape[axis + 1:]), INT64,
                            {"k": k, "axis": axis, "largest": bool(largest)})
    indices._index_bound = x.shape[axis]
    return TopK(take_along_axis(x, indices, axis), indices)


def _merged_places(table: Array, values: Array, side: str) -> Array:
    """Sorts both together, and counts the table's elements before each value.

    Equal elements keep their order, so the side only decides which array goes first."""
    start = 0 if side == "left" else table.size
    order = argsort(concatenate([values, table] if side == "left" else [table, values], None))
    counts = table.connection.zeros(order.size, INT64)
    put(counts, order, ((order < start) | (order >= start + values.size)).cumsum())
    return with_shape(counts[start:start + values.size].copy(), values.shape)


def searchsorted(x1: Operand, x2: Operand, /, side: Literal["left", "right"] = "left",
                 sorter: Operand | None = None) -> Array:
    """Where the values `x2` belong in the sorted vector `x1`."""
    table, values = _operands.promoted_exactly(x1, x2)
    if table.ndim != 1 or side not in ("left", "right"):
        raise InvalidArgumentError("searchsorted takes a vector and the side left or right, not "
                                   f"shape {table.shape} and {side!r}")
    if sorter is not None:
        table = take(table, sorter)
    if table.dtype.kind == "c":
        return _merged_places(table, values, side)
    return _operands.run(table.connection, "searchsorted", (table, values), values.shape, INT64,
                         {"side": side})
