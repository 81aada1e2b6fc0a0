"""NumPy's functions that follow from sorting: several keys, bins and sets."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Sequence

from .. import _functions as xp
from .. import _operands
from .._dtypes import COMPLEX64, COMPLEX128
from .._errors import InvalidArgumentError
from .._operands import Operand
from .inputs import array, arrays

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["digitize", "in1d", "intersect1d", "lexsort", "setdiff1d", "setxor1d", "sort_complex",
           "union1d", "unique"]


def lexsort(keys: Sequence[Operand] | Array, axis: int = -1) -> Array:
    if not len(keys):
        raise InvalidArgumentError("lexsort needs at least one key")
    first, *others = arrays(*keys)
    return xp.sorting.refined(xp.argsort(first, axis=axis), others, axis)


def sort_complex(a: Operand) -> Array:
    if (x := xp.sort(array(a))).dtype.kind == "c":
        return x
    is_small = x.dtype.kind in "iu" and x.itemsize <= 2
    return x.astype(_operands.affordable(x.connection, COMPLEX64 if is_small else COMPLEX128))


def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    values, edges = _operands.promoted(*arrays(x, bins))
    _operands.check_real("digitize", values)
    side: Any = "left" if right else "right"
    if edges.ndim == 1 and (edges[1:] >= edges[:-1]).all():
        return xp.searchsorted(edges, values, side=side)
    if edges.ndim == 1 and (edges[1:] <= edges[:-1]).all():
        return edges.size - xp.searchsorted(edges[::-1], values, side=side)
    raise InvalidArgumentError("bins must be a vector that only rises or only falls")


def unique(ar: Operand, return_index: bool = False, return_inverse: bool = False,
           return_counts: bool = False, axis: int | None = None, *, equal_nan: bool = True) -> Any:
    x = array(ar)
    if axis is None or x.ndim == 1:
        return xp.sets.unique(x, return_index, return_inverse, return_counts, equal_nan=equal_nan)
    items = xp.moveaxis(x, axis, 0)
    rows = items.reshape(len(items), math.prod(items.shape[1:]))
    order = lexsort(rows.mT[::-1])
    ordered = rows[order]
    firsts, *others = xp.sets.runs(order, (ordered[1:] != ordered[:-1]).any(axis=1),
                                   (return_index, return_inverse, return_counts))
    results = [xp.moveaxis(items[firsts], 0, axis), *others]
    return tuple(results) if len(results) > 1 else results[0]


def in1d(ar1: Operand, ar2: Operand, *, invert: bool = False) -> Array:
    first, second = arrays(ar1, ar2)
    return xp.isin(first.ravel(), second, invert=invert)


def union1d(ar1: Operand, ar2: Operand) -> Array:
    union: Array = unique(xp.concatenate([x.ravel() for x in arrays(ar1, ar2)]))
    return union


def intersect1d(ar1: Operand, ar2: Operand, *, return_indices: bool = False) -> Any:
    first, second = _operands.promoted(*arrays(ar1, ar2))
    values, places = unique(first, return_index=True)
    is_common = in1d(values, second)
    common = values[is_common]
    if not return_indices:
        return common
    others, other_places = unique(second, return_index=True)
    return common, places[is_common], other_places[xp.searchsorted(others, common)]


def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    first, second = arrays(ar1, ar2)
    values: Array = first.ravel() if assume_unique else unique(first)
    return values[in1d(values, second, invert=True)]


def setxor1d(ar1: Operand, ar2: Operand) -> Array:
    first, second = arrays(ar1, ar2)
    return xp.sort(xp.concatenate([setdiff1d(first, second), setdiff1d(second, first)]))
