"""NumPy's ways to join, split and rearrange arrays, beyond those of the array API standard."""
from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Callable, Sequence

import numpy as np

from .. import _functions as xp
from .. import _operands, _views
from .._buffer import Buffer
from .._dtypes import ShapeLike, as_axis, as_shape, integers
from .._errors import InvalidArgumentError, OutOfRangeError, UnsupportedError
from .._operands import Operand
from .inputs import along, array, arrays, operands

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._array import Array

__all__ = ["append", "apply_along_axis", "array_split", "atleast_1d", "atleast_2d", "atleast_3d",
           "block", "c_", "column_stack", "copy", "delete", "diagflat", "dsplit", "dstack",
           "fliplr", "flipud", "hsplit", "hstack", "insert", "may_share_memory", "r_", "resize",
           "rollaxis", "rot90", "shares_memory", "sliding_window_view", "split", "trim_zeros",
           "vander", "vsplit", "vstack"]


def _with_rank(x: Array, rank: int) -> Array:
    return x if x.ndim >= rank else x[(None,) * (rank - x.ndim)]


def _with_depth(x: Array) -> Array:
    return x if x.ndim >= 3 else _with_rank(x, 2)[..., None]


def _one_or_all(results: list[Array]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*values: Operand) -> Any:
    return _one_or_all([_with_rank(x, 1) for x in arrays(*values)])


def atleast_2d(*values: Operand) -> Any:
    return _one_or_all([_with_rank(x, 2) for x in arrays(*values)])


def atleast_3d(*values: Operand) -> Any:
    return _one_or_all([_with_depth(x) for x in arrays(*values)])


def copy(a: Operand) -> Array:
    return array(a).copy()


def may_share_memory(a: Any, b: Any) -> bool:
    """Whether both are views of one array, even if of different parts of it."""
    return isinstance(a, Buffer) and isinstance(b, Buffer) and a._root is b._root


def shares_memory(a: Any, b: Any) -> bool:
    return may_share_memory(a, b) and _views.overlap(a, b)


# Joining

def _join(parts: list[Array], axis: int, dtype: DTypeLike = None) -> Array:
    if dtype is not None:
        parts = [part.astype(dtype, copy=False) for part in parts]
    return xp.concatenate(parts, axis=axis)


def vstack(tup: Sequence[Operand], *, dtype: DTypeLike = None) -> Array:
    return _join([_with_rank(x, 2) for x in arrays(*tup)], 0, dtype)


def hstack(tup: Sequence[Operand], *, dtype: DTypeLike = None) -> Array:
    parts = [_with_rank(x, 1) for x in arrays(*tup)]
    return _join(parts, int(bool(parts) and parts[0].ndim > 1), dtype)


def dstack(tup: Sequence[Operand]) -> Array:
    return _join([_with_depth(x) for x in arrays(*tup)], 2)


def column_stack(tup: Sequence[Operand]) -> Array:
    return _join([x.reshape(-1, 1) if x.ndim < 2 else x for x in arrays(*tup)], 1)


class Joiner:
    """`r_[a, 0, 1:4]` and `c_[a, b]`. NumPy's own convert their items without asking them."""

    def __init__(self, makes_columns: bool) -> None:
        self._makes_columns = makes_columns

    def __getitem__(self, key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            raise UnsupportedError("r_ and c_ take no directives on the device; use concatenate")
        parts = _operands.promoted(*operands(
            *(np.r_[item] if isinstance(item, slice) else item for item in items)))
        if self._makes_columns:
            return _join([x.reshape(-1, 1) if x.ndim < 2 else x for x in parts], -1)
        return _join([_with_rank(x, 1) for x in parts], 0)


r_, c_ = Joiner(makes_columns=False), Joiner(makes_columns=True)


def block(nested: Any) -> Array:
    def leaves(value: Any, depth: int) -> list[tuple[Any, int]]:
        if not isinstance(value, list):
            return [(value, depth)]
        return [leaf for each in value for leaf in leaves(each, depth + 1)]

    found = leaves(nested, 0)
    if len(depths := {depth for _, depth in found}) != 1:
        raise InvalidArgumentError("block needs arrays, all of them equally deep in its lists")
    levels, parts = depths.pop(), arrays(*(leaf for leaf, _ in found))
    rank, remaining = max(levels, *(part.ndim for part in parts)), iter(parts)

    def assemble(value: Any, axis: int) -> Array:
        if not isinstance(value, list):
            return _with_rank(next(remaining), rank)
        return _join([assemble(each, axis + 1) for each in value], axis)

    return assemble(nested, -levels) if levels else parts[0].copy()


def _flat_or_along(x: Array, axis: int | None) -> tuple[Array, int]:
    return (x.ravel(), 0) if axis is None else (x, as_axis(axis, x.shape))


def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    parts = arrays(arr, values)
    return _join([part.ravel() for part in parts], 0) if axis is None else _join(parts, axis)


def insert(arr: Operand, obj: Any, values: Operand, axis: int | None = None) -> Array:
    """The places in `obj` are read on the host."""
    x, new = arrays(arr, values)
    x, axis = _flat_or_along(x, axis)
    length, new = x.shape[axis], new.astype(x.dtype, copy=False)
    places = np.arange(*obj.indices(length)) if isinstance(obj, slice) else np.asarray(obj)
    if places.ndim > 1 or places.size and places.dtype.kind not in "iu":
        raise InvalidArgumentError("insert takes an integer, a slice or a sequence of integers")
    if places.size and not -length <= places.min() <= places.max() <= length:
        raise OutOfRangeError(f"cannot insert at {places} along an axis of length {length}")
    places = places.astype(np.int64) + length * (places < 0)
    if places.size == 1:  # which takes any number of values
        new = _with_rank(new, x.ndim)
        new = new if places.ndim else xp.moveaxis(new, 0, axis)
        new = xp.broadcast_to(new, (*x.shape[:axis], new.shape[axis], *x.shape[axis + 1:]))
        before, after = split(x, [places.item()], axis)
        return _join([before, new, after], axis)
    places[np.argsort(places, kind="stable")] += np.arange(places.size)
    total = length + places.size
    result = x.connection.zeros((*x.shape[:axis], total, *x.shape[axis + 1:]), x.dtype)
    result[along(axis, _all_but(x, total, places))] = x
    result[along(axis, places)] = new
    return result


def _all_but(like: Array, length: int, key: Any) -> Array:
    mask = like.connection.ones(length, bool)
    mask[list(key) if isinstance(key, tuple) else key] = False
    return mask


def delete(arr: Operand, obj: Any, axis: int | None = None) -> Array:
    x, axis = _flat_or_along(array(arr), axis)
    return x[along(axis, _all_but(x, x.shape[axis], obj))]


def resize(a: Operand, new_shape: ShapeLike) -> Array:
    x, shape = array(a).ravel(), as_shape(new_shape)
    if not x.size:
        return x.connection.zeros(shape, x.dtype)
    count = math.prod(shape)
    return xp.tile(x, (-(-count // x.size),))[:count].reshape(shape)


# Splitting. The parts are views.

def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    x = array(ary)
    axis = as_axis(axis, x.shape)
    if np.ndim(indices_or_sections):
        cuts = np.asarray(indices_or_sections).tolist()
    elif (sections := int(indices_or_sections)) > 0:
        each, longer = divmod(x.shape[axis], sections)
        cuts = [part * each + min(part, longer) for part in range(1, sections)]
    else:
        raise InvalidArgumentError(f"cannot split into {sections} sections")
    return [x[along(axis, slice(start, stop))] for start, stop in zip([0, *cuts], [*cuts, None])]


def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    parts = array_split(ary, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise InvalidArgumentError(f"axis {axis} of shape {np.shape(ary)} does not split into "
                                   f"{len(parts)} equal sections; use array_split")
    return parts


def vsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    return split(_needing_rank(ary, 2), indices_or_sections, 0)


def hsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    return split(ary, indices_or_sections, int(np.ndim(ary) > 1))


def dsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    return split(ary, indices_or_sections, 2)


def _needing_rank(value: Operand, rank: int) -> Array:
    if (x := array(value)).ndim < rank:
        raise InvalidArgumentError(f"this needs at least {rank} axes, not the shape {x.shape}")
    return x


def trim_zeros(filt: Operand, trim: str = "fb") -> Array:
    if (x := array(filt)).ndim != 1:
        raise InvalidArgumentError(f"trim_zeros takes a vector, not the shape {x.shape}")
    kept, = xp.nonzero(x)
    if not kept.size:
        return x[:0]
    return x[int(kept[0]) if "f" in trim.lower() else 0:
             int(kept[-1]) + 1 if "b" in trim.lower() else None]


# Other views

def fliplr(m: Operand) -> Array:
    return _needing_rank(m, 2)[:, ::-1]


def flipud(m: Operand) -> Array:
    return _needing_rank(m, 1)[::-1]


def rot90(m: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    x = array(m)
    first, second = (as_axis(axis, x.shape) for axis in axes)
    if first == second:
        raise InvalidArgumentError(f"rot90 needs two different axes, not {axes}")
    turned = xp.flip(x, axis=[(), (second,), (first, second), (first,)][k % 4])
    return xp.swapaxes(turned, first, second) if k % 2 else turned


def rollaxis(a: Operand, axis: int, start: int = 0) -> Array:
    x = array(a)
    axis, start = as_axis(axis, x.shape), start + x.ndim * (start < 0)
    return xp.moveaxis(x, axis, start - (axis < start))


def sliding_window_view(x: Operand, window_shape: ShapeLike,
                        axis: ShapeLike | None = None) -> Array:
    """A read-only view, as `numpy.lib.stride_tricks.sliding_window_view`."""
    source, window = array(x), as_shape(window_shape)
    axes = [as_axis(each, source.shape)
            for each in (range(source.ndim) if axis is None else integers(axis))]
    shape, strides = list(source.shape), _views.strides_of(source)
    for each, extent in zip(axes, window):
        shape[each] -= extent - 1
    if len(axes) != len(window) or any(shape[each] < 1 for each in axes):
        raise InvalidArgumentError(f"a window of {window} does not fit the axes {tuple(axes)} of "
                                   f"the shape {source.shape}")
    view = _views.strided(source, (*shape, *window), (*strides, *(strides[each] for each in axes)))
    view._refusal = "sliding windows overlap, so they are read-only; change a copy() of them"
    return view


# Building

def diagflat(v: Operand, k: int = 0) -> Array:
    return xp.diag(array(v).ravel(), k)


def vander(x: Operand, N: int | None = None, increasing: bool = False) -> Array:
    if (base := array(x)).ndim != 1:
        raise InvalidArgumentError(f"vander takes a vector, not the shape {base.shape}")
    count = base.size if N is None else operator.index(N)
    base = base.astype(np.promote_types(base.dtype, np.int64) if base.connection.device["fp64"]
                       or base.dtype.kind in "bi" else base.dtype, copy=False)
    factors = xp.where(base.connection.arange(count) > 0, base[:, None], 1)
    powers = xp.cumprod(factors, axis=1)
    return powers if increasing else powers[:, ::-1]


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Operand, *args: Any,
                     **kwargs: Any) -> Array:
    """Calls the function once for each line, with a device array."""
    x = array(arr)
    axis = as_axis(axis, x.shape)
    lines = xp.moveaxis(x, axis, -1)
    results = xp.stack([x.connection.asarray(func1d(lines[place], *args, **kwargs))
                        for place in np.ndindex(lines.shape[:-1])])
    extra = range(results.ndim - 1)
    return xp.moveaxis(results.reshape(lines.shape[:-1] + results.shape[1:]),
                       tuple(x.ndim - 1 + each for each in extra),
                       tuple(axis + each for each in extra))
