"""NumPy's indexing: what a key selects, and reading and assigning through it.

Integers, slices, None and the ellipsis make a view. Index arrays and masks then pick from that
view with one of the daemon's gathers, or write through it with a scatter."""
from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _assignment, _dtypes, _elementwise, _operands, _views
from ._buffer import Buffer
from ._dtypes import INT64, DType, Shape
from ._errors import IndexTypeError, NotFoundError, OutOfRangeError, TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array


class _Picks(NamedTuple):
    """A key's index arrays and masks, which apply to consecutive axes of a view from `axis` on."""

    view: Array
    axis: int
    # On the host there are only integer arrays, since a mask there is turned into some.
    indices: list[Any]

    @property
    def mask(self) -> Array | None:
        """The mask on the device, if there is nothing else."""
        first: Array = self.indices[0]
        return first if len(self.indices) == 1 and first.dtype.kind == "b" else None


def select(array: Array, key: Any) -> Array:
    view = _plain_view(array, key)
    if view is None:
        if isinstance(key, str):
            return _field(array, key)
        if isinstance(key, Buffer) and key._is_scalar and key._dtype.kind != "b":
            return _pick_one(array, key)
        parts = _parts(array, key)
        if any(map(_is_array, parts)):
            picked = _gather(_picks(array, parts))
            return picked if picked._shape else _as_element(picked)
        view = _view(array, parts)[0]
        key = tuple(parts)
    if view._shape or key is Ellipsis or type(key) is tuple and Ellipsis in key:
        return view
    # As a view it would follow later changes, and `x[0], x[1] = x[1], x[0]` would not swap.
    return _as_element(view._copy())


def assign(array: Array, key: Any, values: Any) -> None:
    if isinstance(values, Buffer) and values._reminder is not None:
        values._reminder.detach()  # the change does reach the array, as in `x[i.argmax()] += 1`
    # A view of the whole shows `assign` when the values are that, as at the end of `x[...] += 1`.
    is_whole = key is Ellipsis and not (isinstance(values, Buffer) and values._base is not None)
    view = array if is_whole else _plain_view(array, key)
    if view is None:
        if isinstance(key, str):
            return _assignment.assign(_field(array, key), values)
        parts = _parts(array, key)
        if any(map(_is_array, parts)):
            return _scatter(_picks(array, parts), values, "set")
        view = _view(array, parts)[0]
    _assignment.assign(view, values)


def combine_at(array: Array, key: Any, values: Any, combine: str) -> None:
    """As `ufunc.at`: an element that the key selects twice is updated twice."""
    parts = _parts(array, key)
    if any(map(_is_array, parts)):
        if array._dtype.kind in "biu" and _may_have_fractions(values):
            # The values would be cut off first, where NumPy cuts off each result.
            raise TypeMismatchError(f"an array of {array._dtype} cannot be combined with floats at "
                                    "indices; convert one side with astype")
        if array._dtype.kind in "iu" and combine in ("minimum", "maximum"):
            values = _without_losers(values, combine, array._dtype)
        own_name = _elementwise.own_name(array._connection, combine)
        return _scatter(_picks(array, parts), values, own_name)
    view = _view(array, parts)[0]
    _elementwise.apply(combine, (view, values), view)


def _may_have_fractions(values: Any) -> bool:
    if isinstance(values, Buffer):
        return values._dtype.kind in "fc"
    host = np.asarray(values)
    return host.dtype.kind in "fc" and bool((host != np.round(host.real)).any())


def _without_losers(values: Any, combine: str, dtype: DType) -> Any:
    """Clips the integers that are too far out to win, which a cast to `dtype` would wrap around."""
    own = getattr(values, "dtype", dtype)  # Python's numbers are refused if they do not fit
    limit = np.iinfo(dtype).max if combine == "minimum" else np.iinfo(dtype).min
    if own.kind not in "iu" or np.can_cast(own, dtype) or not _dtypes.fits(
            limit, _dtypes.canonical(own)):
        return values
    return getattr(np, combine)(values, own.type(limit))


def _pick_one(array: Array, index: Buffer) -> Array:
    """`x[i]` for a reduction's result. Like any `x[indices]` it is a copy, and does not wait."""
    picked = _gather(_picks(array, [_part(array, index)]))
    picked._is_view_in_numpy = bool(picked._shape)
    return picked


def _as_element(copy: Array) -> Array:
    copy._is_scalar = True
    return copy._detached()


# Keys


def _plain_view(array: Array, key: Any) -> Array | None:
    """The view for the commonest keys, or None for one that needs `_parts`."""
    parts = key if type(key) is tuple else (key,)
    for part in parts:
        kind = type(part)
        if kind is not slice and kind is not int and part is not None and part is not Ellipsis:
            return None
    return _view(array, parts)[0]


def _is_array(part: Any) -> bool:
    return isinstance(part, (Buffer, np.ndarray))


def _parts(array: Array, key: Any) -> list[Any]:
    """Each becomes an int, a slice, None, the ellipsis, or an array of integers or bools."""
    parts = [_part(array, part) for part in (key if isinstance(key, tuple) else (key,))]
    # A reduction's result is an integer in NumPy, so `x[:, i.argmax()]` must be a view. Only a
    # single element, which is a copy anyway, can do without waiting for the index.
    scalars = [isinstance(part, Buffer) and part._is_scalar and part._dtype.kind != "b"
               for part in parts]
    others = [part for part, is_scalar in zip(parts, scalars) if not is_scalar]
    is_element = len(parts) == array.ndim and all(type(part) is int for part in others)
    if is_element or any(map(_is_array, others)):
        return parts
    return [int(part) if is_scalar else part for part, is_scalar in zip(parts, scalars)]


def _part(array: Array, part: Any) -> Any:
    if part is None or part is Ellipsis or type(part) in (slice, int):
        return part
    if isinstance(part, Buffer):
        array._connection._check_owned(part)
    elif isinstance(part, (list, tuple, range)) and not len(part):
        part = np.zeros(0, INT64)
    elif isinstance(part, (bool, np.bool_)) or not hasattr(part, "__index__") or np.ndim(part):
        part = np.asarray(part)
    elif not isinstance(part, np.ndarray) or part.dtype.kind in "iu":
        return operator.index(part)
    if part.dtype.kind not in "biu":
        raise IndexTypeError("an index is an integer, a slice, None, an ellipsis, or an array of "
                             f"integers or bools, and not of {part.dtype}")
    return part


def _axes_used(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return int(part.ndim) if _is_array(part) and part.dtype.kind == "b" else 1


def _view(array: Array, parts: Any) -> tuple[Array, list[int]]:
    """The view in which arrays' axes are still whole, and the first axis of each array there."""
    extents, steps = array._shape, _views.strides_of(array)
    shape: list[int] = []
    strides: list[int] = []
    places: list[int] = []
    axis = offset = 0
    has_ellipsis = False
    for part in parts:
        kind = type(part)
        if part is None:
            shape.append(1)
            strides.append(0)
            continue
        if kind is slice or kind is int:
            if axis >= len(extents):
                raise _unsuitable(array)
            extent = extents[axis]
            if kind is slice:
                start, stop, step = part.indices(extent)
                count = stop - start if step == 1 else -((start - stop) // step)
                shape.append(count if count > 0 else 0)
                strides.append(step * steps[axis] if count > 1 else 0)
                offset += start * steps[axis]
            elif -extent <= part < extent:
                offset += part % extent * steps[axis]
            else:
                raise OutOfRangeError(f"index {part} is out of range for an axis of {extent}")
            axis += 1
            continue
        if part is Ellipsis:
            count = -1 if has_ellipsis else len(extents) - sum(map(_axes_used, parts))
            has_ellipsis = True
        else:
            places.append(len(shape))
            if not (count := _axes_used(part)):  # a single bool picks from a new axis
                shape.append(1)
                strides.append(0)
        if count < 0 or axis + count > len(extents):
            raise _unsuitable(array)
        shape += extents[axis:axis + count]
        strides += steps[axis:axis + count]
        axis += count
    return _views.strided(array, (*shape, *extents[axis:]), (*strides, *steps[axis:]),
                          offset), places


def _unsuitable(array: Array) -> OutOfRangeError:
    return OutOfRangeError(f"the key has too many indices for shape {array._shape}, or more than "
                           "one ellipsis")


def _field(array: Array, name: str) -> Array:
    fields = array._dtype.fields
    if fields is None:
        raise IndexTypeError(f"only a structured array has fields, not one of {array._dtype}")
    if name not in fields:
        raise NotFoundError(f"{array._dtype} has no field {name!r}")
    dtype, start = fields[name][:2]
    raw = select(array, (..., None)).view(np.uint8)[..., start:start + dtype.itemsize]
    return raw.view(dtype.base).reshape(array._shape + dtype.shape)


# Index arrays and masks


def _picks(array: Array, parts: list[Any]) -> _Picks:
    _dtypes.canonical(array._dtype)
    view, places = _view(array, parts)
    axes: list[int] = []
    indices: list[Any] = []
    for part, place in zip(filter(_is_array, parts), places):
        if part.dtype.kind == "b":
            part = _fitted_mask(part, view._shape[place:place + max(part.ndim, 1)])
            axes += range(place, place + part.ndim)
            indices += [part] if isinstance(part, Buffer) else part.nonzero()
        else:
            axes.append(place)
            indices.append(part)
    # Integers count as index arrays here. If anything stands between those, their axes come first.
    positions = [position for position, part in enumerate(parts)
                 if type(part) is int or _is_array(part)]
    if positions[-1] - positions[0] < len(positions):
        return _Picks(view, axes[0], indices)
    others = [axis for axis in range(view.ndim) if axis not in axes]
    return _Picks(_views.permuted(view, axes + others), 0, indices)


def _fitted_mask(mask: Any, extents: Shape) -> Any:
    if not mask.ndim:
        return mask.reshape(1)
    if mask.shape == extents:
        return mask
    if any(own not in (0, extent) for own, extent in zip(mask.shape, extents)):
        raise OutOfRangeError(f"a mask of shape {mask.shape} does not fit axes of {extents}")
    return np.zeros(mask.shape, bool)  # NumPy lets an empty mask pass


def _index_arrays(picks: _Picks) -> tuple[list[Array], Shape, dict[str, Any]]:
    """An array on the device for each axis, the shape of what they pick, and the parameters."""
    view, connection = picks.view, picks.view._connection
    indices: list[Any] = []
    for index in picks.indices:
        indices += nonzero(index) if index.dtype.kind == "b" else [index]
    try:
        shape = np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError:
        raise OutOfRangeError(f"index arrays of shapes {[index.shape for index in indices]} do not "
                              "broadcast together") from None
    extents = view._shape[picks.axis:]
    # Each one is checked, even after one that is unknown, so that a mistake is raised right here.
    known = [not math.prod(shape) or is_within(index, extent)
             for index, extent in zip(indices, extents)]
    return ([connection.asarray(index) for index in indices],
            _dtypes.as_shape(view._shape[:picks.axis] + shape + extents[len(indices):]),
            {"axis": picks.axis, "mode": "wrap" if all(known) else "raise"})


def is_within(indices: Any, extent: int) -> bool:
    """True if the daemon need not check these, which costs it a wait. Those on the host raise."""
    if isinstance(indices, Buffer):
        root = indices._root
        return indices._dtype is root._dtype and 0 < root._index_bound <= extent
    for index in (int(np.min(indices)), int(np.max(indices))) if np.size(indices) else ():
        if not -extent <= index < extent:
            raise OutOfRangeError(f"index {index} is out of range for an axis of {extent}")
    return True


def nonzero(array: Array) -> list[Array]:
    rows = _operands.ask(array._connection, "nonzero", (array,))
    rows._index_bound = max(array._shape)
    return [select(rows, axis) for axis in range(array.ndim)]


def _gather(picks: _Picks) -> Array:
    view, connection = picks.view, picks.view._connection
    if (mask := picks.mask) is not None:
        return _operands.ask(connection, "gather_mask", (view, mask), {"axis": picks.axis})
    indices, shape, params = _index_arrays(picks)
    name = "take" if len(indices) == 1 and not connection._has_arrays else "gather"
    return _operands.run(connection, name, (view, *indices), shape, view._dtype, params)


def _scatter(picks: _Picks, values: Any, combine: str) -> None:
    view = picks.view
    view._check_writable()
    source = _assignment.converted(view, values)
    if (mask := picks.mask) is not None and combine == "set":
        trailing = view._shape[picks.axis + mask.ndim:]
        if source.ndim > len(trailing):
            source = _assignment.without_leading_ones(source, view.ndim - mask.ndim + 1)
            # Only the daemon can tell whether the counts agree. Waiting raises its error here.
            return _operands.run_into(view, "scatter_mask", (_input(view, source), mask),
                                      {"axis": picks.axis}, waits=True)
        # Every picked place gets the same values, so nothing has to be counted.
        source = _assignment.fitted(source, trailing)
        condition = mask[(..., *(None,) * len(trailing))] if trailing else mask
        _elementwise.apply("where", (condition, source, view), view)
        return None
    indices, shape, params = _index_arrays(picks)
    source = _assignment.fitted(source, shape)
    _operands.run_into(view, "scatter", (_input(view, source), *indices),
                       params | {"combine": combine})


def _input(target: Array, source: Any) -> Any:
    return _operands.as_input(target._connection, source, target._dtype)
