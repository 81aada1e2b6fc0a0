"""What every built-in operation does: bring its operands to one dtype, and queue it."""
from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _dtypes, _precision
from ._buffer import Buffer
from ._dtypes import BOOL, WIRE_NAMES, DType, Shape
from ._errors import TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

Operand = Union["Array", ArrayLike]
PYTHON_NUMBERS = (bool, int, float, complex)
_NO_ARRAY = "no operand is on a device; make one with Connection.asarray"


def run(connection: Connection, name: str, inputs: Sequence[Any], shape: Shape, dtype: DType,
        params: dict[str, Any] | None = None, input_bytes: int = 0) -> Array:
    """The shape and dtype of the result are worked out here, so that nothing has to wait."""
    if not connection._has_fp64:
        for each in dtype, *(each._dtype for each in inputs if isinstance(each, Buffer)):
            check_computable(connection, each)
    result = connection._array_class(connection, shape, dtype)
    if not shape:
        result._is_scalar = True
    arguments: dict[str, Any] = {"name": name, "in": inputs}
    if params:
        arguments["params"] = params
    connection._channel.create(result, "op", arguments, result._nbytes + input_bytes, "out")
    return result


def check_computable(connection: Connection, dtype: DType) -> None:
    """Refuses at the call what the daemon would refuse only later."""
    _dtypes.canonical(dtype)
    if not connection._has_fp64:
        _precision.refuse_double(dtype, connection.device)


def affordable(connection: Connection, dtype: DType) -> DType:
    """The dtype in which this device computes what NumPy would compute in `dtype`."""
    return dtype if connection._has_fp64 else _precision.single(dtype)


def connection_of(*values: Any) -> Connection:
    arrays = [value for value in values if isinstance(value, Buffer)]
    if not arrays:
        raise TypeMismatchError(_NO_ARRAY)
    for array in arrays:
        arrays[0]._connection._check_owned(array)
    return arrays[0]._connection


def checked(value: Any) -> Array:
    if not isinstance(value, Buffer):
        raise TypeMismatchError(_NO_ARRAY)
    array: Array = value  # type: ignore[assignment]
    if array._dtype.kind == "V":
        check_computable(array._connection, array._dtype)
    return array


def normalize(value: Any) -> Any:
    """A device array, a Python number or a NumPy array, each of which promotes in its own way."""
    if isinstance(value, Buffer) or type(value) in PYTHON_NUMBERS:
        return value
    return _dtypes.plain(value)


def common_dtype(values: Sequence[Any]) -> DType:
    dtypes = [_dtypes.canonical(value.dtype) for value in values
              if type(value) not in PYTHON_NUMBERS]
    dtype = functools.reduce(_dtypes.promote, dtypes) if dtypes else BOOL
    for value in values:
        if type(value) in PYTHON_NUMBERS:
            dtype = _dtypes.promote_weakly(dtype, value)
    return dtype


def common_shape(values: Sequence[Any]) -> Shape:
    shapes: list[Shape] = [value.shape for value in values if type(value) not in PYTHON_NUMBERS]
    return shapes[0] if len(set(shapes)) == 1 else _dtypes.broadcast(*shapes)


def as_input(connection: Connection, value: Any, dtype: DType) -> Any:
    """One entry of an operation's `in`."""
    if isinstance(value, Buffer) or isinstance(value, np.ndarray) and value.ndim:
        return connection.asarray(value, dtype)
    return {"scalar": _dtypes.element(value, dtype)}


def promoted(*values: Operand) -> list[Array]:
    """Device arrays of the dtype that the values have in common."""
    connection = connection_of(*values)
    normalized = [normalize(value) for value in values]
    dtype = affordable(connection, common_dtype(normalized))
    return [connection.asarray(value, dtype) for value in normalized]


def cast(array: Array, dtype: DType) -> Array:
    """The array itself if it has that dtype."""
    if array._dtype is dtype:
        return array
    if "V" in (array._dtype.kind, dtype.kind):
        if array._dtype == dtype:
            return array
        raise TypeMismatchError(f"cannot convert {array._dtype} to {dtype} on the device")
    if dtype is BOOL:
        result = run(array._connection, "ne", (array, {"scalar": 0}), array._shape, BOOL, None,
                     array._nbytes)
    elif array._dtype.kind == "c" and dtype.kind != "c":
        raise TypeMismatchError(f"{dtype} would lose the imaginary part of {array._dtype}; "
                                "take .real or abs() first")
    else:
        result = run(array._connection, "cast", (array,), array._shape, dtype,
                     {"dtype": WIRE_NAMES[dtype]}, array._nbytes)
    result._is_scalar = array._is_scalar
    return result
