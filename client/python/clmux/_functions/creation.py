"""Functions that make arrays. `device` is a `Connection`, by default the default one."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _default, _dlpack, _dtypes, _operands, _views
from .._buffer import Buffer
from .._dtypes import FLOAT64, WIRE_NAMES, DType, ShapeLike
from .._errors import InvalidArgumentError
from .joining import stack

if TYPE_CHECKING:
    from .._array import Array
    from .._connection import Connection

__all__ = ["arange", "array", "asarray", "diag", "empty", "empty_like", "eye", "from_dlpack",
           "full", "full_like", "linspace", "meshgrid", "ones", "ones_like", "tril", "triu",
           "zeros", "zeros_like"]


def _or_float(connection: Connection, dtype: DTypeLike) -> DType:
    return _operands.affordable(connection, FLOAT64) if dtype is None else _dtypes.storable(dtype)


def _first_device_array(value: Any) -> Buffer | None:
    """Among nested lists. Only those that start with a list are searched further down."""
    if type(value) not in (list, tuple) or not value:
        return None
    for each in value:
        if isinstance(each, Buffer):
            return each
    return _first_device_array(value[0])


def asarray(obj: Any, /, dtype: DTypeLike = None, *, device: Connection | None = None,
            copy: bool | None = None) -> Array:
    """An array of another connection comes by way of the host."""
    if isinstance(obj, Buffer) and (device is None or device is obj._connection):
        source = _operands.on_device(obj)
        result = source.connection.asarray(source, dtype)
        if copy is False and result is not source:
            raise InvalidArgumentError(f"{obj.dtype} cannot become {result.dtype} without a copy")
        return source.copy() if copy and result is source else result
    if copy is False:
        raise InvalidArgumentError("these values cannot reach the device without a copy")
    if (member := _first_device_array(obj)) is not None:
        home = member._connection if device is None else device
        return stack([asarray(each, dtype, device=home) for each in obj])
    connection = _default.connection(device)
    if dtype is None and not connection._has_fp64 and not hasattr(obj, "dtype"):
        obj = _dtypes.plain(obj)
        dtype = _operands.affordable(connection, obj.dtype)
    return connection.asarray(obj.numpy() if isinstance(obj, Buffer) else obj, dtype)


def array(obj: Any, /, dtype: DTypeLike = None, *, device: Connection | None = None,
          copy: bool | None = True) -> Array:
    return asarray(obj, dtype, device=device, copy=copy)


def from_dlpack(x: Any, /, *, device: Connection | None = None, copy: bool | None = None) -> Array:
    """Another library's array is copied by way of the host."""
    if not isinstance(x, Buffer):
        return asarray(_dlpack.on_host(x, copy), device=device)
    return asarray(x, device=device, copy=copy)


def zeros(shape: ShapeLike, dtype: DTypeLike = None, *, device: Connection | None = None) -> Array:
    connection = _default.connection(device)
    return connection.zeros(shape, _or_float(connection, dtype))


def empty(shape: ShapeLike, dtype: DTypeLike = None, *, device: Connection | None = None) -> Array:
    """The same as `zeros`, since the daemon never hands out memory as it finds it."""
    return zeros(shape, dtype, device=device)


def ones(shape: ShapeLike, dtype: DTypeLike = None, *, device: Connection | None = None) -> Array:
    connection = _default.connection(device)
    return connection.ones(shape, _or_float(connection, dtype))


def full(shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike = None, *,
         device: Connection | None = None) -> Array:
    if device is None and isinstance(fill_value, Buffer):
        device = fill_value._connection
    connection = _default.connection(device)
    if dtype is None and type(fill_value) in _operands.PYTHON_NUMBERS:
        dtype = _operands.affordable(connection, np.asarray(fill_value).dtype)
    return connection.full(shape, fill_value, dtype)


def _like(x: Any, dtype: DTypeLike, device: Connection | None,
          shape: ShapeLike | None) -> dict[str, Any]:
    if not isinstance(x, Buffer):
        x = np.asarray(x)
    elif device is None:
        device = x._connection
    return {"shape": x.shape if shape is None else shape, "device": device,
            "dtype": x.dtype if dtype is None else dtype}


def zeros_like(x: Array, /, dtype: DTypeLike = None, *, device: Connection | None = None,
               shape: ShapeLike | None = None) -> Array:
    return zeros(**_like(x, dtype, device, shape))


def empty_like(x: Array, /, dtype: DTypeLike = None, *, device: Connection | None = None,
               shape: ShapeLike | None = None) -> Array:
    return empty(**_like(x, dtype, device, shape))


def ones_like(x: Array, /, dtype: DTypeLike = None, *, device: Connection | None = None,
              shape: ShapeLike | None = None) -> Array:
    return ones(**_like(x, dtype, device, shape))


def full_like(x: Array, /, fill_value: ArrayLike, dtype: DTypeLike = None, *,
              device: Connection | None = None, shape: ShapeLike | None = None) -> Array:
    return full(fill_value=fill_value, **_like(x, dtype, device, shape))


def arange(start: float, /, stop: float | None = None, step: float = 1, dtype: DTypeLike = None, *,
           device: Connection | None = None) -> Array:
    given: list[Any] = [start, stop, step]
    first, end, stride = (each.item() if hasattr(each, "item") else each for each in given)
    return _default.connection(device).arange(first, end, stride, dtype=dtype)


def linspace(start: complex, stop: complex, /, num: int = 50, endpoint: bool = True, *,
             dtype: DTypeLike = None, device: Connection | None = None) -> Array:
    connection = _default.connection(device)
    first, last = complex(start), complex(stop)
    is_complex = np.iscomplexobj(start) or np.iscomplexobj(stop)
    wide = _operands.affordable(connection, _dtypes.COMPLEX128 if is_complex else FLOAT64)
    wanted = wide if dtype is None else _dtypes.canonical(dtype)
    part = _dtypes.real_part(wanted) if wanted.kind in "fc" else None
    result = connection.linspace(first.real, last.real, num, endpoint=endpoint, dtype=part)
    if wanted.kind == "c":
        result = result.astype(wanted)
        result.imag = connection.linspace(first.imag, last.imag, num, endpoint=endpoint, dtype=part)
    return (result // 1 if wanted.kind in "iu" else result).astype(wanted, copy=False)


def eye(n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: DTypeLike = None, *,
        device: Connection | None = None) -> Array:
    connection = _default.connection(device)
    rows, columns = shape = _dtypes.as_shape((n_rows, n_rows if n_cols is None else n_cols))
    wanted = _dtypes.canonical(_or_float(connection, dtype))
    return _operands.run(connection, "eye", (), shape, wanted, {
        "rows": rows, "columns": columns, "k": _within(k, shape), "dtype": WIRE_NAMES[wanted]})


def _within(k: int, shape: _dtypes.Shape) -> int:
    """Every diagonal beyond the matrix acts like the first one that is."""
    return min(max(operator.index(k), -shape[-2] - 1), shape[-1] + 1)


def _triangle(name: str, x: Array, k: int) -> Array:
    if not _operands.checked(x).ndim:
        raise InvalidArgumentError(f"{name} takes a matrix, not a single value")
    if x.ndim == 1:
        x = _views.broadcast(x, x.shape * 2)
    return _operands.run(x.connection, name, (x,), x.shape, x.dtype, {"k": _within(k, x.shape)})


def tril(x: Array, /, k: int = 0) -> Array:
    return _triangle("tril", x, k)


def triu(x: Array, /, k: int = 0) -> Array:
    return _triangle("triu", x, k)


def diag(x: Array, /, k: int = 0) -> Array:
    """The matrix with a vector on its diagonal, or the diagonal of a matrix."""
    if _operands.checked(x).ndim == 2:
        return x.diagonal(k)
    if x.ndim != 1:
        raise InvalidArgumentError(f"diag takes a vector or a matrix, not shape {x.shape}")
    side = x.size + abs(k := operator.index(k))
    return _operands.run(x.connection, "diag", (x,), (side, side), x.dtype, {"k": k})


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False,
             copy: bool = True) -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise InvalidArgumentError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [_operands.connection_of(*arrays).asarray(each).reshape(
        [-1 if other == axis else 1 for other in range(len(arrays))])
        for each, axis in zip(arrays, axes)]
    if not sparse:
        shape = _dtypes.broadcast(*(grid.shape for grid in grids))
        grids = [_views.broadcast(grid, shape) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)
