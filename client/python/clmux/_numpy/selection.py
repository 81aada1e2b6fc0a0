"""NumPy's ways to pick and to set elements, beyond indexing and the array API standard."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from .. import _functions as xp
from .. import _operands, _views
from .._dtypes import ShapeLike, as_axis, as_shape
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand
from .inputs import along, array, arrays, connection_for, operands, upload
from .shapes import resize

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["argwhere", "choose", "copyto", "diag_indices_from", "extract", "fill_diagonal",
           "flatnonzero", "ix_", "packbits", "piecewise", "place", "putmask", "ravel_multi_index",
           "select", "tril_indices_from", "triu_indices_from", "unpackbits", "unravel_index"]


# Finding

def argwhere(a: Operand) -> Array:
    x = array(a)
    return xp.stack(xp.nonzero(x), axis=1) if x.ndim else argwhere(x[None])[:, :0]


def flatnonzero(a: Operand) -> Array:
    return xp.nonzero(array(a).ravel())[0]


def extract(condition: Operand, arr: Operand) -> Array:
    mask, x = arrays(condition, arr)
    return xp.take(x, flatnonzero(mask))


# Choosing

def select(condlist: Sequence[Operand], choicelist: Sequence[Operand],
           default: Operand = 0) -> Array:
    if not 0 < len(condlist) == len(choicelist):
        raise InvalidArgumentError(f"there are {len(condlist)} conditions for {len(choicelist)} "
                                   "choices; select needs as many, and at least one")
    result, *given = operands(default, *condlist, *choicelist)
    conditions, choices = given[:len(condlist)], given[len(condlist):]
    # The dtype is settled first, or two Python floats would make float32 choices float64.
    dtype = _operands.common_dtype([result, *choices])
    connection = _operands.connection_of(result, *given)
    selected = connection.asarray(result, _operands.affordable(connection, dtype))
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        selected = xp.where(condition, choice, selected)
    return selected


def choose(a: Operand, choices: Sequence[Operand], *, mode: str = "raise") -> Array:
    index = upload(connection_for(a, choices), a)
    # A bool promotes nothing. It names the connection, should all the choices be on the host.
    options = _operands.promoted(index.connection.zeros((), bool), *choices)[1:]
    index, *options = xp.broadcast_arrays(index, *options)
    index = _confined(index, len(options), mode)
    return xp.take_along_axis(xp.stack(options), index[None], axis=0)[0, ...]


def _confined(index: Array, length: int, mode: str) -> Array:
    """Indices from 0 to below the length, for the functions that count none from the end."""
    if index.dtype.kind not in "biu":
        raise TypeMismatchError(f"indices must be integers, not {index.dtype}")
    index = index.astype(np.int64, copy=False)
    if mode == "wrap":
        return index % length
    if mode == "clip":
        return xp.clip(index, 0, length - 1)
    if mode != "raise":
        raise InvalidArgumentError(f"mode must be raise, wrap or clip, not {mode!r}")
    if ((index < 0) | (index >= length)).any():
        raise InvalidArgumentError(f"an index is not between 0 and {length - 1}")
    return index


def piecewise(x: Operand, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    source, *conditions = arrays(x, *(condlist if isinstance(condlist, (list, tuple))
                                      else [condlist]))
    masks = [condition.astype(bool, copy=False) for condition in conditions]
    if len(funclist) == len(masks) + 1:
        masks.append(~xp.stack(masks).any(axis=0))
    if len(funclist) != len(masks):
        raise InvalidArgumentError(f"{len(masks)} conditions need as many functions, or one more")
    result = xp.zeros_like(source)
    for mask, piece in zip(masks, funclist):
        result[mask] = piece(source[mask], *args, **kw) if callable(piece) else piece
    return result


# Setting in place

def copyto(dst: Array, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    target, source = operands(_operands.checked(dst), src)
    dtype = getattr(source, "dtype", None) or _operands.common_dtype([target, source])
    if not np.can_cast(dtype, target.dtype, casting):
        raise TypeMismatchError(f"{dtype} cannot go into {target.dtype} by the rule {casting!r}")
    if where is not True:
        source = xp.where(where, target.connection.asarray(source, target.dtype), target)
    target[...] = source


def _mask_for(target: Array, mask: Operand) -> Array:
    if (given := target.connection.asarray(mask)).size != target.size:
        raise InvalidArgumentError(f"a mask of shape {given.shape} does not fit {target.shape}")
    return given.reshape(target.shape)


def place(arr: Array, mask: Operand, vals: Operand) -> None:
    xp.put(arr, flatnonzero(_mask_for(_operands.checked(arr), mask)), vals)


def putmask(a: Array, mask: Operand, values: Operand) -> None:
    if (source := _operands.checked(a).connection.asarray(values, a.dtype)).size:
        copyto(a, source.reshape(()) if source.size == 1 else resize(source, a.shape),
               where=_mask_for(a, mask))


def fill_diagonal(a: Array, val: Operand) -> None:
    if _operands.checked(a).ndim < 2 or a.ndim > 2 and len(set(a.shape)) > 1:
        raise InvalidArgumentError(f"the shape {a.shape} is neither a matrix nor a cube")
    diagonal = _views.strided(a, (min(a.shape),), (sum(_views.strides_of(a)),))
    diagonal[...] = resize(a.connection.asarray(val), diagonal.shape) if np.ndim(val) else val


# Indices

def _slowest_first(order: str) -> slice:
    if order not in ("C", "F"):
        raise InvalidArgumentError(f"order must be C or F, not {order!r}")
    return slice(None, None, 1 if order == "C" else -1)


def unravel_index(indices: Operand, shape: ShapeLike, order: str = "C") -> tuple[Array, ...]:
    extents = as_shape(shape)[_slowest_first(order)]
    flat = _confined(array(indices), math.prod(extents), "raise")
    return tuple(flat // math.prod(extents[axis + 1:]) % extent
                 for axis, extent in enumerate(extents))[_slowest_first(order)]


def ravel_multi_index(multi_index: Sequence[Operand], dims: ShapeLike, mode: str = "raise",
                      order: str = "C") -> Array:
    indices, extents = arrays(*multi_index), as_shape(dims)
    if not 0 < len(indices) == len(extents):
        raise InvalidArgumentError(f"the shape {extents} does not take {len(indices)} indices")
    indices, extents = indices[_slowest_first(order)], extents[_slowest_first(order)]
    flat = _confined(indices[0], extents[0], mode)
    for index, extent in zip(indices[1:], extents[1:]):
        flat = flat * extent + _confined(index, extent, mode)
    return flat


def ix_(*args: Operand) -> tuple[Array, ...]:
    vectors = [flatnonzero(x) if x.dtype == bool else x for x in arrays(*args)]
    if any(np.ndim(given) != 1 for given in args):
        raise InvalidArgumentError("ix_ takes vectors")
    return tuple(vector[(None,) * axis + (...,) + (None,) * (len(args) - 1 - axis)]
                 for axis, vector in enumerate(vectors))


def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    return (arr.connection.arange(arr.shape[0]),) * arr.ndim


def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    return tuple(xp.nonzero(xp.tril(xp.ones_like(arr, dtype=bool), k=k)))


def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    return tuple(xp.nonzero(xp.triu(xp.ones_like(arr, dtype=bool), k=k)))


# Bits

def _bit_shifts(like: Array, bitorder: str) -> Array:
    if bitorder not in ("big", "little"):
        raise InvalidArgumentError(f"bitorder must be big or little, not {bitorder!r}")
    return like.connection.asarray(np.arange(8, dtype=np.uint8)[::-1 if bitorder == "big" else 1])


def packbits(a: Operand, axis: int | None = None, bitorder: str = "big") -> Array:
    if (x := array(a)).dtype.kind not in "biu":
        raise TypeMismatchError(f"packbits takes bools or integers, not {x.dtype}")
    x = x.ravel() if axis is None else xp.moveaxis(x, axis, -1)
    count = -(-x.shape[-1] // 8)
    bits = x.connection.zeros((*x.shape[:-1], 8 * count), np.uint8)
    bits[..., :x.shape[-1]] = x != 0
    weighted = bits.reshape(*x.shape[:-1], count, 8) << _bit_shifts(x, bitorder)
    return xp.moveaxis(xp.sum(weighted, axis=-1, dtype=np.uint8), -1, axis or 0)


def unpackbits(a: Operand, axis: int | None = None, count: int | None = None,
               bitorder: str = "big") -> Array:
    if (x := array(a)).dtype != np.uint8:
        raise TypeMismatchError(f"unpackbits takes uint8, not {x.dtype}")
    x = x.ravel() if axis is None else xp.moveaxis(x, axis, -1)
    bits = (x[..., None] >> _bit_shifts(x, bitorder) & 1).reshape(*x.shape[:-1], 8 * x.shape[-1])
    if count is not None and count > bits.shape[-1]:
        bits = xp.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, count - bits.shape[-1])])
    bits = xp.moveaxis(bits, -1, axis or 0)
    return bits[along(as_axis(axis or 0, bits.shape), slice(count))]
