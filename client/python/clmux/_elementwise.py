"""NumPy's type rules for elementwise operations, in terms of the daemon's, which never promote."""
from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from . import _dtypes, _indexing, _operands, _precision
from ._buffer import Buffer
from ._dtypes import BOOL, FLOAT16, FLOAT64, UINT64, DType
from ._errors import InvalidArgumentError, TypeMismatchError, UnsupportedError
from ._operands import PYTHON_NUMBERS, run

if TYPE_CHECKING:
    from ._array import Array

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_INEXACT = ("sqrt", "exp", "log", "sin", "cos", "tanh", "sigmoid")
_REAL_ONLY = ("lt", "le", "gt", "ge", "minimum", "maximum", "relu", "sigmoid")
_PARTS = ("abs", "real", "imag")
_ON_BOOL = {"add": "maximum", "mul": "minimum", "|": "maximum", "&": "minimum", "^": "ne"}


@functools.lru_cache(maxsize=None)
def _plan(name: str, dtype: DType) -> tuple[str, DType, DType]:
    """The daemon's operation, the dtype of its operands and that of its result."""
    _dtypes.canonical(dtype)  # refuses a structured one
    if dtype is BOOL and name in _ON_BOOL:
        return _ON_BOOL[name], BOOL, BOOL
    if name in ("&", "|", "^"):
        raise TypeMismatchError(f"the operators & | ^ and ~ take bool arrays, not {dtype}")
    if dtype.kind == "c" and name in _REAL_ONLY:
        raise TypeMismatchError(f"{name} takes real numbers, not {dtype}")
    if name in _COMPARISONS:
        return name, dtype, BOOL
    if dtype is BOOL and name in ("sub", "neg"):
        raise TypeMismatchError("a bool array cannot be negated or subtracted; use ~ or ^")
    if dtype is BOOL and name in ("pow", "conj", "axpy"):
        dtype = _dtypes.canonical(np.int8)
    elif name == "div" and dtype.kind in "biu":
        dtype = FLOAT64
    elif name in _INEXACT:
        dtype = _dtypes.promote(dtype, FLOAT16)
    return name, dtype, _dtypes.real_part(dtype) if name in _PARTS else dtype


def binary(name: str, first: Buffer, second: Any) -> Array:
    """`apply`, with a short cut for the commonest operands."""
    dtype, kind = first._dtype, type(second)
    if kind is type(first):
        if (second._dtype is not dtype or second._shape != first._shape
                or second._channel is not first._channel):
            return apply(name, (first, second))
        operand = second
    elif (kind is float or kind is int) and dtype.kind == "f" and name != "pow":
        operand = {"scalar": float(second)}
    else:
        return apply(name, (first, second))
    operation, wanted, result = _plan(name, dtype)
    if wanted is not dtype:
        return apply(name, (first, second))
    connection = first._connection
    if operand is not second or not first._shape or not connection._has_fp64:
        return run(connection, operation, (first, operand), first._shape, result)
    made = connection._array_class(connection, first._shape, result)
    first._channel.combine(made, operation, first, second, made._nbytes)
    return made


def apply(name: str, operands: Sequence[Any], out: Array | None = None) -> Array:
    if out is not None:
        _operands.checked(out)
    connection = _operands.connection_of(*operands, out)
    values = [_operands.normalize(value) for value in operands]
    if name in _COMPARISONS and (exact := _compare_integers(name, values)) is not None:
        return store(exact, out)
    operation, dtype, result_dtype = _plan(name, _operands.common_dtype(values))
    if not connection._has_fp64 and _precision.single(dtype) is not dtype:
        if name in _COMPARISONS:
            return store(_compare_without_doubles(name, values, dtype), out)
        operation, dtype, result_dtype = _plan(name, _precision.single(dtype))
    if name == "pow" and not isinstance(values[1], Buffer):
        if dtype.kind == "i" and np.any(np.less(values[1], 0)):
            raise InvalidArgumentError("integers cannot be raised to negative powers")
        if type(values[1]) in (int, float) and values[1] == 2:
            operation, values = "mul", [values[0], values[0]]
    inputs = [_operands.as_input(connection, value, dtype) for value in values]
    if not any(isinstance(each, Buffer) for each in inputs):
        inputs[0] = connection.asarray(values[0], dtype)
    shape = _operands.common_shape(values)
    if out is None or out._dtype is not result_dtype or out._shape != shape:
        return store(run(connection, operation, inputs, shape, result_dtype), out)
    out._change("op", {"name": operation, "in": inputs, "out": out})
    return out


def store(result: Array, out: Array | None) -> Array:
    if out is None:
        return result
    if not np.can_cast(result._dtype, out._dtype, "same_kind"):
        raise TypeMismatchError(f"a result of {result._dtype} cannot go into {out._dtype}")
    _indexing.assign(out, result)
    return out


def _compare_integers(name: str, values: list[Any]) -> Array | None:
    """The comparisons for which no common dtype holds both sides. NumPy makes them exactly."""
    kinds = ["i" if type(value) is int else "" if type(value) in PYTHON_NUMBERS
             else value.dtype.kind for value in values]
    if not all(kind in ("i", "u") for kind in kinds):
        return None
    compare = _COMPARISONS[name]
    for side, (value, other) in enumerate((values, values[::-1])):
        if type(value) is int and isinstance(other, Buffer):
            if _dtypes.fits(value, other._dtype):
                return None
            answer = compare(0, value) if side else compare(value, 0)
            return other._connection.full(other._shape, answer, BOOL)
    if _operands.common_dtype(values).kind != "f":
        return None
    connection = _operands.connection_of(*values)
    signed = kinds.index("i")
    arrays = [connection.asarray(value) for value in values]
    as_unsigned = apply(name, [_operands.cast(array, UINT64) for array in arrays])
    return where(arrays[signed] < 0, compare(0, -1) if signed else compare(-1, 0), as_unsigned)


def _compare_without_doubles(name: str, values: list[Any], dtype: DType) -> Array:
    array, bound = values
    if not isinstance(array, Buffer):
        name, array, bound = _precision.MIRRORED[name], bound, array
    _operands.check_computable(array._connection, array._dtype)
    if isinstance(bound, Buffer):
        _operands.check_computable(array._connection, bound._dtype)
    elif (bound := _precision.equivalent_bound(name, array._dtype, bound)) is not None:
        return apply(name, (array, bound))
    raise UnsupportedError(
        f"this comparison is only exact in {dtype}, and {array._connection.device['name']} has no "
        "double precision; give both sides one dtype with astype")


def where(condition: _operands.Operand, x: _operands.Operand, y: _operands.Operand) -> Array:
    """`x` where the condition holds, and `y` elsewhere."""
    connection = _operands.connection_of(condition, x, y)
    mask = connection.asarray(condition, BOOL)
    values = [_operands.normalize(x), _operands.normalize(y)]
    dtype = _operands.affordable(connection, _operands.common_dtype(values))
    inputs = [_operands.as_input(connection, value, dtype) for value in values]
    if not any(isinstance(each, Buffer) for each in inputs):
        inputs[0] = connection.asarray(values[0], dtype)  # scalars alone have no dtype
    return run(connection, "where", [mask, *inputs], _operands.common_shape([mask, *values]), dtype)
