"""What every built-in operation does: bring its operands to one dtype, and queue it."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _dtypes, _precision, _released
from ._buffer import Buffer
from ._dtypes import BOOL, FLOAT64, WIRE_NAMES, DType, Shape
from ._errors import TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

Operand = Union["Array", ArrayLike]
PYTHON_NUMBERS = (bool, int, float, complex)
_NO_ARRAY = "no operand is on a device; make one with clmux.asarray"


def request(connection: Connection, name: str, inputs: Sequence[Any],
            params: dict[str, Any] | None = None) -> dict[str, Any]:
    """The arguments of `op`, but for `out`."""
    if not connection._has_fp64 and name != "copy":
        for each in inputs:
            if isinstance(each, Buffer):
                check_computable(connection, each._dtype)
    arguments: dict[str, Any] = {"name": name, "in": [
        each._operand() if isinstance(each, Buffer) else each for each in inputs]}
    if params:
        arguments["params"] = params
    if connection._has_arrays:
        arguments["promote"] = True
    elif name not in _released.OPERATIONS:
        raise _released.too_old(name)
    return arguments


def run(connection: Connection, name: str, inputs: Sequence[Any], shape: Shape, dtype: DType,
        params: dict[str, Any] | None = None, input_bytes: int = 0) -> Array:
    """The shape and dtype of the result are worked out here, so that nothing has to wait."""
    if not connection._has_fp64:
        check_computable(connection, dtype)
    result = connection._array_class(connection, shape, dtype)
    if not shape:
        result._is_scalar = True
    connection._channel.create(result, "op", request(connection, name, inputs, params),
                               result._nbytes + input_bytes, "out")
    return result


def ask(connection: Connection, name: str, inputs: Sequence[Any],
        params: dict[str, Any] | None = None) -> Array:
    """Waits, and takes the result's shape and dtype from the daemon."""
    result = connection._array_class(connection, (), BOOL)
    result._adopt(connection._channel.call("op", request(connection, name, inputs, params), result))
    return result


def ask_for_several(connection: Connection, name: str, inputs: Sequence[Any],
                    params: dict[str, Any], wanted: Sequence[bool]) -> list[Array]:
    """`ask` for an operation with further results. Gives the first, and those that are wanted."""
    results = [connection._array_class(connection, (), BOOL) if is_wanted else None
               for is_wanted in (True, *wanted)]
    made = [result for result in results if result is not None]
    connection._channel.name([*made])
    answers = connection._channel.call("op", request(connection, name, inputs, params)
                                       | {"out": results})
    for result, description in zip(made, (answer for answer in answers if answer)):
        result._adopt(description)
    return made


def run_into(out: Array, name: str, inputs: Sequence[Any], params: dict[str, Any] | None = None,
             waits: bool = False) -> None:
    arguments = request(out._connection, name, inputs, params) | {"out": out._operand()}
    out._change("op", arguments, waits)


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


def on_device(value: Any) -> Array:
    if not isinstance(value, Buffer):
        raise TypeMismatchError(_NO_ARRAY)
    return value  # type: ignore[return-value]


def checked(value: Any) -> Array:
    """An array on the device, of a dtype that operations take."""
    array = on_device(value)
    if array._dtype.kind == "V":
        check_computable(array._connection, array._dtype)
    return array


def check_real(name: str, value: Any) -> None:
    if checked(value)._dtype.kind == "c":
        raise TypeMismatchError(f"{name} takes real numbers, not {value.dtype}")


def normalize(value: Any) -> Any:
    """A device array, a Python number or a NumPy array, each of which promotes in its own way."""
    if isinstance(value, Buffer) or type(value) in PYTHON_NUMBERS:
        return value
    return _dtypes.plain(value)


def common_dtype(values: Sequence[Any]) -> DType:
    return _dtypes.common([type(value) if type(value) in PYTHON_NUMBERS else value.dtype
                           for value in values])


def common_shape(values: Sequence[Any]) -> Shape:
    shapes: list[Shape] = [value.shape for value in values if type(value) not in PYTHON_NUMBERS]
    return shapes[0] if len(set(shapes)) == 1 else _dtypes.broadcast(*shapes)


def as_input(connection: Connection, value: Any, dtype: DType) -> Any:
    """One entry of an operation's `in`."""
    if isinstance(value, Buffer) or isinstance(value, np.ndarray) and value.ndim:
        return connection.asarray(value, dtype)
    return scalar(connection, value, dtype)


def scalar(connection: Connection, value: Any, dtype: DType) -> dict[str, Any]:
    if connection._has_arrays:
        return {"scalar": _dtypes.element(value, dtype), "dtype": WIRE_NAMES[dtype]}
    return {"scalar": _dtypes.element(value, dtype)}


def promoted(*values: Operand) -> list[Array]:
    """Device arrays of the dtype that the values have in common."""
    connection = connection_of(*values)
    normalized = [normalize(value) for value in values]
    dtype = affordable(connection, common_dtype(normalized))
    return [connection.asarray(value, dtype) for value in normalized]


def promoted_exactly(*values: Any) -> list[Array]:
    """`promoted` for values that are only compared, so that a Python number keeps its precision."""
    if not connection_of(*values)._has_fp64:
        return promoted(*values)
    arrays: list[Any] = [each if isinstance(each, Buffer) else np.asarray(each) for each in values]
    return promoted(*arrays)


def check_castable(array: Array, dtype: DType) -> None:
    if "V" in (array._dtype.kind, dtype.kind):
        raise TypeMismatchError(f"cannot convert {array._dtype} to {dtype} on the device")
    if array._dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeMismatchError(f"{dtype} would lose the imaginary part of {array._dtype}; "
                                "take .real or abs() first")
    check_computable(array._connection, array._dtype)
    check_computable(array._connection, dtype)


def inexact(array: Array) -> Array:
    """Integers and bools become float64, as far as the device has it."""
    if array._dtype.kind in "fc":
        return array
    return cast(array, affordable(array._connection, FLOAT64))


def cast(array: Array, dtype: DType) -> Array:
    """The array itself if it has that dtype."""
    if array._dtype is dtype or dtype.kind == "V" and array._dtype == dtype:
        return array
    check_castable(array, dtype)
    connection, shape = array._connection, array._shape
    if dtype is BOOL and not connection._has_arrays:
        result = run(connection, "ne", (array, {"scalar": 0}), shape, BOOL, None, array._nbytes)
    else:
        result = run(connection, "cast", (array,), shape, dtype, {"dtype": WIRE_NAMES[dtype]},
                     array._nbytes)
    result._is_scalar = array._is_scalar
    return result
