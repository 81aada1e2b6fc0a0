"""Views, which are contiguous runs of an array's elements, and assignment to them."""
from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _layout, _operands
from ._buffer import Buffer
from ._dtypes import BOOL, DType, Shape
from ._errors import InvalidArgumentError, OutOfRangeError, TypeMismatchError, UnsupportedError

if TYPE_CHECKING:
    from ._array import Array


def view(array: Array, shape: Shape, offset: int = 0, dtype: DType | None = None) -> Array:
    connection = array._connection
    result = connection._array_class(connection, _dtypes.as_shape(shape),
                                     array._dtype if dtype is None else dtype)
    result._base = array._root
    arguments = {"src": array,
                 "offset": offset * array.itemsize // _dtypes.wire_itemsize(array._dtype)}
    arguments["dtype"], arguments["shape"] = _dtypes.wire_layout(shape, result._dtype)
    array._channel.create(result, "buffer.view", arguments, 0)
    return result


def resolve_shape(array: Array, extents: Shape) -> Shape:
    shape = extents
    known = math.prod(extent for extent in extents if extent != -1)
    if extents.count(-1) == 1 and known > 0:
        shape = tuple(array.size // known if extent == -1 else extent for extent in extents)
    if math.prod(shape) != array.size:
        raise InvalidArgumentError(f"cannot reshape {array._shape} to {extents}")
    return shape


def reinterpret(array: Array, requested: DTypeLike) -> Array:
    dtype, shape = _dtypes.storable(requested), array._shape
    if not np.dtype(requested).isnative:
        raise TypeMismatchError("a view on the device has this machine's byte order")
    if dtype is BOOL and array._dtype is not BOOL:
        # Operations on bools count on 0 and 1, so other bytes must not get in as they are.
        return _operands.cast(reinterpret(array, np.uint8), BOOL)._detached()
    if dtype.itemsize != array.itemsize:
        if not shape or shape[-1] * array.itemsize % dtype.itemsize:
            raise InvalidArgumentError(
                f"the last axis of {shape} of {array._dtype} is not a whole number of {dtype}")
        shape = (*shape[:-1], shape[-1] * array.itemsize // dtype.itemsize)
    return view(array, shape, 0, dtype)


def select(array: Array, key: Any) -> Array:
    if isinstance(key, (Buffer, list)) or isinstance(key, np.ndarray) and key.ndim:
        return _layout.take(array, key, 0)
    part = view_of(array, key)
    indices = key if isinstance(key, tuple) else (key,)
    if not part._shape and not any(index is Ellipsis for index in indices):
        # As a view it would follow later changes, and `x[0], x[1] = x[1], x[0]` would not swap.
        element = part.copy()._detached()
        element._is_scalar = True
        return element
    return view(array, array._shape) if part is array else part


def view_of(array: Array, key: Any) -> Array:
    """The array itself if the key selects all of it."""
    shape, counts, offset = [], [], 0
    extents = iter(array._shape)
    for index in _expand(key, array._shape):
        if index is None:
            shape.append(1)
            continue
        extent = next(extents)
        chosen = _choose(index, extent)
        if isinstance(index, slice):
            shape.append(len(chosen))
        counts.append((len(chosen), extent, chosen.step))
        offset = offset * extent + chosen.start
    if 0 in shape:
        offset = 0
    elif not _is_contiguous(counts):
        raise UnsupportedError(f"index {key!r} does not select one contiguous run of shape "
                               f"{array._shape}, so it cannot be a view; clmux.take makes a copy")
    return array if tuple(shape) == array._shape else view(array, tuple(shape), offset)


def _expand(key: Any, shape: Shape) -> list[Any]:
    indices = list(key) if isinstance(key, tuple) else [key]
    gaps = [place for place, index in enumerate(indices) if index is Ellipsis]
    missing = len(shape) - sum(index is not None and index is not Ellipsis for index in indices)
    if missing < 0 or len(gaps) > 1:
        raise OutOfRangeError(f"index {key!r} does not suit shape {shape}")
    place = gaps[0] if gaps else len(indices)
    indices[place:place + 1] = [slice(None)] * missing
    return indices


def _choose(index: Any, extent: int) -> range:
    if isinstance(index, slice):
        return range(extent)[index]
    if isinstance(index, (bool, np.bool_, list, Buffer)) or np.ndim(index):
        raise UnsupportedError("only integers and slices make a view; use clmux.where or take")
    number = operator.index(index)
    if not -extent <= number < extent:
        raise OutOfRangeError(f"index {number} is out of range for an axis of {extent}")
    return range(number % extent, number % extent + 1)


def _is_contiguous(counts: list[tuple[int, int, int]]) -> bool:
    has_run = False
    for count, extent, step in counts:
        if has_run and count != extent or count > 1 and step != 1:
            return False
        has_run |= count > 1
    return True


def assign(target: Array, values: Any) -> None:
    """One command changes the target, so nobody who shares it sees half of the change."""
    target._check_writable()
    connection = target._connection
    is_structured = target._dtype.kind == "V"
    if type(values) in _operands.PYTHON_NUMBERS and not is_structured:
        return target.fill(values)
    if not isinstance(values, Buffer):
        values = _dtypes.plain(values, target._dtype)
    if _dtypes.broadcast(target._shape, values.shape) != target._shape:
        raise InvalidArgumentError(f"shape {values.shape} does not fit into {target._shape}")
    if is_structured and not isinstance(values, Buffer):
        values = np.ascontiguousarray(np.broadcast_to(values, target._shape))
    is_whole = values.size == target.size
    if not isinstance(values, Buffer):
        if values.size == 1 and not is_structured:
            return target.fill(values.item())
        if is_whole and target._nbytes <= connection._transfers.inline_bytes:
            return target._change("buffer.write", {"id": target, "data": values.tobytes()})
        if is_whole and not target._root._is_shared:
            return connection._transfers.write(target, values)
    _operands.connection_of(target, values)
    source = connection.asarray(values, target._dtype)
    if is_whole:
        return target._change("buffer.copy", {"src": source, "dst": target})
    _operands.check_computable(connection, target._dtype)
    # `where` broadcasts. Both of its choices are the source, so the condition only sets the shape.
    inputs = connection.zeros(target._shape, BOOL), source, source
    target._change("op", {"name": "where", "in": inputs, "out": target})
