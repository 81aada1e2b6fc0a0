"""Views: other shapes, strides and dtypes for an array's memory.

A view is worked out here and sends no message, unless it changes the dtype. Offsets and strides
count elements. Callers keep a view inside its source, and the daemon checks that again."""
from __future__ import annotations

import functools
import math
import types
import weakref
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _operands
from ._buffer import DETACHED, Buffer
from ._dtypes import BOOL, RANK_MAX, DType, Shape
from ._errors import InvalidArgumentError, TypeMismatchError, UnsupportedError
from ._memory import Memory, Snapshot

if TYPE_CHECKING:
    from ._array import Array

_REPEATS = "a broadcast array is read-only, since its elements repeat; change a copy() of it"


def strides_of(array: Buffer) -> Shape:
    if (base := array._base) is None or base[2] is None:
        return _dtypes.c_strides(array._shape)
    return base[2]


def strided(array: Buffer, shape: Shape, strides: Shape | None, offset: int = 0) -> Array:
    """A view that starts `offset` from the array's first element. No strides mean C order."""
    if len(shape) > RANK_MAX:
        _dtypes.as_shape(shape)
    connection = array._connection
    result = connection._array_class(connection, shape, array._dtype)
    if (base := array._base) is not None:
        memory, offset = base[0], base[1] + offset
    else:
        memory = _memory_of(array)
    if not result._nbytes:
        offset, strides = 0, None
    elif strides is not None:
        if _is_c_order(tuple(shape), tuple(strides)):
            strides = None
        elif not connection._has_arrays:
            raise UnsupportedError("this daemon is too old for a view that is not one contiguous "
                                   "run of elements; upgrade it, or copy with clmux.take")
    result._base = memory, offset, strides
    if array._refusal is not None:
        result._refusal = array._refusal
    return result


def _memory_of(owner: Buffer) -> Memory:
    if owner._memory is None or (memory := owner._memory()) is None or memory.owner is not owner:
        memory = Memory(owner)
        owner._memory = weakref.ref(memory)
    return memory


@functools.lru_cache(maxsize=1024)
def _is_c_order(shape: Shape, strides: Shape) -> bool:
    expected = 1
    for extent, stride in zip(reversed(shape), reversed(strides)):
        if stride != expected and extent != 1:
            return False
        expected *= extent
    return True


def is_fortran_order(array: Buffer) -> bool:
    return not array._nbytes or _is_c_order(array._shape[::-1], strides_of(array)[::-1])


def permuted(array: Buffer, order: Sequence[int]) -> Array:
    shape, strides = array._shape, strides_of(array)
    return strided(array, tuple([shape[axis] for axis in order]),
                   tuple([strides[axis] for axis in order]))


def broadcast(array: Buffer, shape: Shape) -> Array:
    """Read-only wherever an element repeats."""
    missing = len(shape) - len(array._shape)
    if missing < 0 or any(own not in (1, wanted)
                          for own, wanted in zip(array._shape, shape[missing:])):
        raise InvalidArgumentError(f"shape {array._shape} does not broadcast to {shape}")
    strides = (0 if own == 1 else stride for own, stride in zip(array._shape, strides_of(array)))
    result = strided(array, shape, (0,) * missing + tuple(strides))
    if result._nbytes > array._nbytes:
        result._refusal = _REPEATS
    return result


def snapshot(view: Array) -> Array:
    """Turns a view that has just been made into a read-only copy of its present elements.

    Where this process alone can change the memory, the copy waits until it does. It would then be
    of the whole buffer, so a small part of one is copied at once."""
    assert view._base is not None
    memory, offset, strides = view._base
    root = memory._root
    if not isinstance(memory, Snapshot) and not root._is_readonly:
        if (root._is_shared or root._is_exposed or memory.owner is not root
                or 2 * view._nbytes < root._nbytes):
            return view._copy()._detached()
        view._base = _snapshot_of(root), offset, strides
    view._refusal = DETACHED
    return view


def _snapshot_of(root: Buffer) -> Snapshot:
    snapshots = root.__dict__.setdefault("_snapshots", [])
    for reference in snapshots[-1:]:
        found: Snapshot | None = reference()
        if found is not None and not found.is_preserved:
            return found
    found = Snapshot(root)
    snapshots[:] = [*(each for each in snapshots if each() is not None), weakref.ref(found)]
    return found


def settle(array: Buffer) -> None:
    """Gives a read-only copy that still borrows its source's memory some of its own."""
    if array._refusal is DETACHED and (base := array._base) is not None and (
            isinstance(base[0], Snapshot) or base[2] is not None or base[0]._root._is_readonly):
        array._base = _memory_of(array._copy()), 0, None


def resolve_shape(array: Buffer, extents: Shape) -> Shape:
    """One extent may be -1."""
    shape, size = extents, array.size
    if -1 in extents:
        known = math.prod(extent for extent in extents if extent != -1)
        if extents.count(-1) == 1 and known > 0:
            shape = tuple([size // known if extent == -1 else extent for extent in extents])
    if math.prod(shape) != size or shape and min(shape) < 0:
        raise InvalidArgumentError(f"cannot reshape {array._shape} to {extents}")
    return shape


def reshaped(array: Buffer, shape: Shape, copy: bool | None = None) -> Array:
    """A view wherever strides can describe it, and otherwise a copy. The sizes must agree."""
    if not copy:
        if array._is_contiguous:
            return strided(array, shape, None)
        if (strides := _strides_for(array, shape)) is not None:
            return strided(array, shape, strides)
        if copy is not None:
            raise InvalidArgumentError(f"this view of shape {array._shape} cannot take the shape "
                                       f"{shape} without a copy")
    return strided(array._copy(), shape, None)


def _strides_for(array: Buffer, shape: Shape) -> Shape | None:
    """Each new axis must lie within one evenly spaced run of the old ones."""
    runs: list[list[int]] = []  # the length and the stride of each, the innermost last
    for extent, stride in zip(array._shape, strides_of(array)):
        if extent == 1:
            continue
        if runs and runs[-1][1] == extent * stride:
            runs[-1] = [runs[-1][0] * extent, stride]
        else:
            runs.append([extent, stride])
    strides = []
    for extent in reversed(shape):
        if extent == 1:
            strides.append(0)
            continue
        length, stride = runs.pop()
        if length % extent:
            return None
        strides.append(stride)
        if length > extent:
            runs.append([length // extent, stride * extent])
    return tuple(reversed(strides))


def reinterpret(array: Array, requested: DTypeLike) -> Array:
    """As `ndarray.view`, except that other bytes as bool are a read-only copy."""
    dtype = _dtypes.storable(requested)
    if not np.dtype(requested).isnative:
        raise TypeMismatchError("a view on the device has this machine's byte order")
    if dtype is BOOL and array._dtype is not BOOL:
        # Operations on bools count on 0 and 1, so other bytes must not get in as they are.
        return _operands.cast(reinterpret(array, np.uint8), BOOL)._detached()
    settle(array)
    shape = array._shape
    if dtype.itemsize != array.itemsize:
        if not shape or shape[-1] * array.itemsize % dtype.itemsize:
            raise InvalidArgumentError(
                f"the last axis of {shape} of {array._dtype} is not a whole number of {dtype}")
        shape = (*shape[:-1], shape[-1] * array.itemsize // dtype.itemsize)
    if array._is_contiguous:
        return array._alias(shape, dtype)
    return _reinterpret_strided(array, shape, dtype)


def _reinterpret_strided(array: Array, shape: Shape, dtype: DType) -> Array:
    """The run from the array's lowest element to its highest gets the dtype, and then strides."""
    old, new = array.itemsize, dtype.itemsize
    steps = [stride * old * (extent > 1) for extent, stride in zip(array._shape, strides_of(array))]
    if old != new:
        if steps[-1] not in (0, old) or steps[-1] == 0 and array._shape[-1] > 1:
            raise InvalidArgumentError(f"to view {array._dtype} as {dtype}, the last axis must be "
                                       "contiguous; copy() the array first")
        steps[-1] = new
    if any(step % new for step in steps):
        raise UnsupportedError(f"the strides of this array are not whole numbers of {dtype}; "
                               "copy() it first")
    lowest, count = span_of(array)
    run = strided(array, (count,), None, lowest)._alias((count * old // new,), dtype)
    return strided(run, shape, tuple(step // new for step in steps), -lowest * old // new)


def span_of(array: Buffer) -> tuple[int, int]:
    """The offset of the lowest element from the first, and the count up to the highest."""
    reaches = [(extent - 1) * stride for extent, stride in zip(array._shape, strides_of(array))]
    return sum(min(reach, 0) for reach in reaches), sum(abs(reach) for reach in reaches) + 1


def is_same_place(first: Buffer, second: Any) -> bool:
    """Whether both are views of the very same elements."""
    return (isinstance(second, Buffer) and first._base is not None and first._base == second._base
            and first._shape == second._shape)


def overlap(first: Buffer, second: Buffer) -> bool:
    """Whether they have a byte in common.

    NumPy decides it, from stand-ins with the same offsets and strides, which it never reads."""
    if first._root is not second._root:
        return False
    a, b = (np.asarray(types.SimpleNamespace(__array_interface__={
        "version": 3, "typestr": f"|V{x.itemsize}", "data": (1 + x._start, True), "shape": x.shape,
        "strides": tuple(stride * x.itemsize for stride in strides_of(x))}))
        for x in (first, second))
    return np.shares_memory(a, b)
