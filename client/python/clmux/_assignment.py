"""`target[...] = values`. One command changes the target, so nobody sees half of the change."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes, _operands, _views
from ._buffer import Buffer
from ._dtypes import BOOL, Shape
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from ._array import Array

_FUSED_BYTES_MIN = 256 << 10


def converted(target: Array, values: Any) -> Any:
    """The values in the target's dtype, on the side where they are."""
    if isinstance(values, Buffer):
        return target._connection.asarray(values, target._dtype)
    if type(values) in _operands.PYTHON_NUMBERS and target._dtype.kind != "V":
        _dtypes.element(values, target._dtype)  # NumPy 1 would wrap an integer around
    return _dtypes.plain(values, target._dtype)


def without_leading_ones(values: Any, rank: int) -> Any:
    """NumPy lets values have more axes than their target, if those have one element."""
    extra = values.ndim - rank
    if extra <= 0:
        return values
    if values.shape[:extra] != (1,) * extra:
        raise InvalidArgumentError(f"shape {values.shape} does not fit into {rank} axes")
    return values.reshape(values.shape[extra:])


def fitted(values: Any, shape: Shape) -> Any:
    """The values, which must broadcast to that shape."""
    if values.shape == shape:
        return values
    trimmed = without_leading_ones(values, len(shape))
    if any(own not in (1, extent) for own, extent in zip(trimmed.shape[::-1], shape[::-1])):
        raise InvalidArgumentError(f"shape {values.shape} does not fit into {shape}")
    return trimmed


def fill(target: Array, value: Any) -> None:
    if target._dtype.kind == "V" or isinstance(value, Buffer):
        assign(target, value)
    elif target._is_contiguous:
        arguments = target._run() | {"value": _dtypes.element(value, target._dtype)}
        target._change("buffer.fill", arguments)
    else:
        _operands.run_into(target, "copy", (_operands.scalar(target._connection, value,
                                                             target._dtype),))


def assign(target: Array, values: Any) -> None:
    target._check_writable()
    if type(values) in _operands.PYTHON_NUMBERS and target._dtype.kind != "V":
        fill(target, values)
    elif not isinstance(values, Buffer):
        _assign_from_host(target, fitted(converted(target, values), target._shape))
    elif not _views.is_same_place(target, values):  # as it is at the end of `x[1:] += 1`
        target._connection._check_owned(values)
        _assign_from_device(target, fitted(values, target._shape))


def _assign_from_host(target: Array, values: np.ndarray[Any, Any]) -> None:
    transfers = target._connection._transfers
    if target._dtype.kind == "V":
        values = np.ascontiguousarray(np.broadcast_to(values, target._shape))
    elif values.size == 1:
        return fill(target, values.item())
    if values.size == target.size and target._is_contiguous:
        if target._nbytes <= transfers.inline_bytes:
            arguments = target._run() | {"data": values.tobytes()}
            arguments.pop("count", None)
            return target._change("buffer.write", arguments)
        if not target._root._is_shared:
            return transfers.write(target._with_id(), values)
    _assign_from_device(target, target._connection.asarray(values))


def _assign_from_device(target: Array, source: Array) -> None:
    connection = target._connection
    if target._dtype.kind == "V" or not connection._has_arrays:
        source = _operands.cast(source, target._dtype)
    elif source._dtype is not target._dtype:
        _operands.check_castable(source, target._dtype)
    # The driver's own copy needs no kernel. But `copy` can be fused with the operations that make
    # the source, which saves a pass over memory.
    may_fuse = (connection._has_arrays and source._base is None and target._dtype.kind != "V"
                and target._nbytes >= _FUSED_BYTES_MIN)
    if (source._nbytes == target._nbytes and source._dtype == target._dtype and not may_fuse
            and source._is_contiguous and target._is_contiguous):
        target._change("buffer.copy",
                       source._run("src", "src_offset") | target._run("dst", "dst_offset"))
    elif not connection._has_arrays:
        _operands.check_computable(connection, target._dtype)
        # `where` broadcasts. Both choices are the source, so the condition only sets the shape.
        _operands.run_into(target, "where", (connection.zeros(target._shape, BOOL), source, source))
    elif target._dtype.kind == "V":
        target._change("op", {"name": "copy", "in": (source._bytes_operand(),),
                              "out": target._bytes_operand()})
    else:
        _operands.run_into(target, "copy", (source,))
