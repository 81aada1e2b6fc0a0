"""Elementwise operations, with NumPy's rules for types, shapes and `out`.

The daemon promotes and broadcasts. The result's dtype comes from its catalogue, so nothing here
waits, and nothing here needs to know an operation. `apply` takes any operands. `unary` and `binary`
do the same in a few steps for the commonest, since they decide the speed on small arrays."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Callable, Optional, Sequence

import numpy as np
from numpy.typing import DTypeLike

from . import _assignment, _catalogue, _dtypes, _operands, _precision, _released
from ._buffer import Buffer
from ._dtypes import BOOL, UINT64, DType
from ._errors import InvalidArgumentError, TypeMismatchError, UnsupportedError
from ._operands import PYTHON_NUMBERS, run

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_NUMBERS = frozenset([*PYTHON_NUMBERS, *(dtype.type for dtype in _dtypes.WIRE_NAMES)])

# The operation, its result's dtype, and what makes an input of a number, or None of one that needs
# `apply`. A connection keeps one of these, or None, for each name and types of operands.
Shortcut = Optional[tuple[str, DType, Callable[[Any], Any]]]


def own_name(connection: Connection, name: str) -> str:
    """The daemon's name for what may be one of NumPy's."""
    if connection._has_arrays:
        return _catalogue.find(connection, name).name
    return _released.ALIASES.get(name, name)


def knows(connection: Connection, name: str) -> bool:
    if not connection._has_arrays:
        return own_name(connection, name) in _released.ELEMENTWISE
    operation = _catalogue.operations(connection).get(name)
    return operation is not None and operation.is_ufunc


def _plan(connection: Connection, name: str, common: DType) -> tuple[str, DType, DType]:
    """The operation, the dtype for operands that come from the host, and that of the result."""
    if not connection._has_arrays:
        return _released.plan(name, common)
    result = _catalogue.find(connection, name).result_of(common)
    # Integers that are computed as floats need not fit their own type: `uint8 / 300`.
    return name, result if common.kind in "biu" and result.kind in "fc" else common, result


# The short ways


def _learn(connection: Connection, key: tuple[Any, ...]) -> Shortcut:
    """The key is a name, and for each operand an array's dtype or a number's type."""
    shortcut = _shortcut(connection, *key) if connection._has_arrays else None
    connection._shortcuts[key] = shortcut
    return shortcut


def _shortcut(connection: Connection, name: str, *types: Any) -> Shortcut:
    name = own_name(connection, name)
    apart = _inputs_apart(connection, name, len(types))
    dtypes = [_dtypes.canonical(each) for each in types]
    common = _dtypes.common([each if isinstance(each, type) and each in PYTHON_NUMBERS else dtype
                             for each, dtype, skip in zip(types, dtypes, apart) if not skip])
    _, wanted, result = _plan(connection, name, common)
    on_device = [each for each in types if not isinstance(each, type)]
    # These are the cases in which `apply` does more than send the operands.
    if (any(skip and isinstance(each, type) for each, skip in zip(types, apart))
            or name == "pow" and isinstance(types[1], type)
            or name in _COMPARISONS and common.kind == "f"
            and all(dtype.kind in "iu" for dtype in dtypes)
            or any(_operands.affordable(connection, each) is not each
                   for each in (wanted, result, *on_device))):
        return None
    return name, result, _number_packer(wanted)


def _number_packer(dtype: DType) -> Callable[[Any], Any]:
    name = _dtypes.WIRE_NAMES[dtype]
    if dtype.kind == "f":
        return lambda number: {"scalar": float(number), "dtype": name}
    return lambda number: (None if dtype.kind in "iu" and not _dtypes.fits(int(number), dtype)
                           else {"scalar": _dtypes.element(number, dtype), "dtype": name})


def unary(name: str, x: Buffer) -> Array:
    connection = x._connection
    try:
        shortcut = connection._shortcuts[name, x._dtype]
    except KeyError:
        shortcut = _learn(connection, (name, x._dtype))
    if shortcut is None or not x._shape:
        return apply(name, (x,))
    made = connection._array_class(connection, x._shape, shortcut[1])
    x._channel.create(made, "op", {"name": shortcut[0], "promote": True, "in": (
        x if x._base is None else x._operand(),)}, made._nbytes, "out")
    return made


def binary(name: str, x: Buffer, other: Any, is_reflected: bool = False,
           out: Array | None = None) -> Array:
    """`x` is the first operand unless `is_reflected`. `out` can only be `x` itself."""
    connection, shape, kind = x._connection, x._shape, type(other)
    second = shortcut = None
    if is_array := kind is type(x) and other._channel is x._channel:
        kind = other._dtype
    if is_array or kind in _NUMBERS:
        key = name, x._dtype, kind
        try:
            shortcut = connection._shortcuts[key]
        except KeyError:
            shortcut = _learn(connection, key)
    if shortcut is not None:
        operation, dtype, pack = shortcut
        if is_array:
            second = other if other._base is None else other._operand()
            if other._shape != shape:
                shape = _dtypes.broadcast(shape, other._shape)
        else:
            second = pack(other)
    if second is None or out is not None and (dtype is not x._dtype or shape != x._shape):
        return apply(name, (other, x) if is_reflected else (x, other), out)
    first = x if x._base is None else x._operand()
    arguments = {"name": operation, "promote": True,
                 "in": (second, first) if is_reflected else (first, second)}
    if out is not None:
        arguments["out"] = first
        out._change("op", arguments)
        return out
    made = connection._array_class(connection, shape, dtype)
    if not shape:
        made._is_scalar = True
    x._channel.create(made, "op", arguments, made._nbytes, "out")
    return made


def _try_shortcut(name: str, operands: Sequence[Any]) -> Array | None:
    """For any number of arrays on the device and numbers."""
    key: list[Any] = [name]
    first = None
    for each in operands:
        if isinstance(each, Buffer):
            if first is None:
                first, shape = each, each._shape
            elif each._channel is not first._channel:
                return None
            elif each._shape != shape:
                shape = _dtypes.broadcast(shape, each._shape)
            key.append(each._dtype)
        elif type(each) in _NUMBERS:
            key.append(type(each))
        else:
            return None
    if first is None:
        return None
    connection = first._connection
    try:
        shortcut = connection._shortcuts[tuple(key)]
    except KeyError:
        shortcut = _learn(connection, tuple(key))
    if shortcut is None:
        return None
    operation, dtype, pack = shortcut
    inputs = [each if isinstance(each, Buffer) else pack(each) for each in operands]
    if any(each is None for each in inputs):
        return None
    return run(connection, operation, inputs, shape, dtype)


def power(x: Buffer, exponent: Any) -> Array:
    """`x ** exponent`. Products are much quicker than `pow`, and more accurate."""
    if type(exponent) in (int, float) and x._dtype.kind == "f":
        if exponent == 2:
            return binary("mul", x, x)
        if exponent == 3 and x._dtype is not _dtypes.FLOAT16:
            return binary("mul", binary("mul", x, x), x)
    return binary("pow", x, exponent)


# The general way


def apply(name: str, operands: Sequence[Any], out: Array | None = None, where: Any = True,
          dtype: DTypeLike = None) -> Array:
    """Like a call of a ufunc. `dtype` is that in which it computes."""
    if out is not None:
        _operands.checked(out)
    elif where is True and dtype is None and (made := _try_shortcut(name, operands)) is not None:
        return made
    connection = _operands.connection_of(*operands, out, where)
    if where is not True:
        return _store_where(apply(name, _anchored(connection, operands), dtype=dtype), out, where)
    name = own_name(connection, name)
    values = [_operands.normalize(value) for value in operands]
    if name in _COMPARISONS:
        dtype = None  # NumPy takes only bool, as that of the result
        if (exact := _compare_integers(name, values)) is not None:
            return store(exact, out)
    apart = _inputs_apart(connection, name, len(values))
    natural = _operands.common_dtype([value for value, skip in zip(values, apart) if not skip])
    common = natural if dtype is None else _requested(natural, dtype)
    operation, wanted, result_dtype = _plan(connection, name, common)
    if not connection._has_fp64 and _precision.single(wanted) is not wanted:
        if name in _COMPARISONS:
            return store(_compare_without_doubles(name, values, wanted), out)
        common = _precision.single(wanted)
        operation, wanted, result_dtype = _plan(connection, name, common)
    if name == "pow" and not isinstance(values[1], Buffer):
        if (simpler := _power(values[0], values[1], wanted)) is not None:
            return apply(*simpler, out)
    # Left to itself, the daemon would compute in the dtype that the operands have in common.
    must_cast = common is not natural or not connection._has_arrays
    inputs = [connection.asarray(value) if skip else
              value if isinstance(value, Buffer) and not must_cast else
              _operands.as_input(connection, value, wanted) for value, skip in zip(values, apart)]
    if must_cast and not any(isinstance(each, Buffer) for each in inputs[apart[0]:]):
        inputs[-1] = connection.asarray(values[-1], wanted)  # an old daemon's scalars have no dtype
    shape = _operands.common_shape(values)
    if out is None or not connection._has_arrays and (
            out._dtype is not result_dtype or out._shape != shape):
        return store(run(connection, operation, inputs, shape, result_dtype), out)
    _check_out(result_dtype, shape, out)
    _operands.run_into(out, operation, inputs)
    return out


def _anchored(connection: Connection, operands: Sequence[Any]) -> Sequence[Any]:
    """The operands, with one on the device."""
    if any(isinstance(each, Buffer) for each in operands):
        return operands
    return [connection.asarray(operands[0]), *operands[1:]]


def _inputs_apart(connection: Connection, name: str, count: int) -> tuple[bool, ...]:
    if not connection._has_arrays:
        return (name == "where",) + (False,) * (count - 1)
    apart = _catalogue.find(connection, name).stands_apart
    if len(apart) != count:
        raise TypeMismatchError(f"{name} takes {len(apart)} operands, not {count}")
    return apart


def _requested(natural: DType, dtype: DTypeLike) -> DType:
    wanted = _dtypes.canonical(dtype)
    if not np.can_cast(natural, wanted, "same_kind"):
        raise TypeMismatchError(f"operands of {natural} cannot be computed in {wanted}")
    return wanted


def _power(base: Array, exponent: Any, dtype: DType) -> tuple[str, tuple[Any, ...]] | None:
    """The cheaper operation for an exponent on the host, if there is one."""
    if dtype.kind == "i" and np.any(np.less(exponent, 0)):
        raise InvalidArgumentError("integers cannot be raised to negative powers")
    if type(exponent) not in (int, float) or not isinstance(base, Buffer):
        return None
    if exponent == 2:
        return "mul", (_operands.cast(base, dtype),) * 2
    if exponent == 0.5 and dtype.kind == "f":
        return "sqrt", (_operands.cast(base, dtype),)
    return None


def _check_out(dtype: DType, shape: _dtypes.Shape, out: Array) -> None:
    if not np.can_cast(dtype, _operands.checked(out)._dtype, "same_kind"):
        raise TypeMismatchError(f"a result of {dtype} cannot go into {out._dtype}")
    if shape != out._shape and _dtypes.broadcast(shape, out._shape) != out._shape:
        raise InvalidArgumentError(f"shape {shape} does not fit into {out._shape}")
    _operands.check_computable(out._connection, out._dtype)


def store(result: Array, out: Array | None) -> Array:
    """The result, or `out` with the result in it."""
    if out is None:
        return result
    _check_out(result._dtype, result._shape, out)
    _assignment.assign(out, result)
    return out


def store_exactly(result: Array, out: Array | None) -> Array:
    """`store` for the functions that do not broadcast into `out`."""
    if out is not None and _operands.checked(out)._shape != result._shape:
        raise InvalidArgumentError(f"out has shape {out._shape}, but the result {result._shape}")
    return store(result, out)


def _store_where(result: Array, out: Array | None, where: Any) -> Array:
    """Without `out`, the other elements are zeros."""
    if out is None:
        return apply("where", (where, result, result._dtype.type(0)))
    _check_out(result._dtype, result._shape, out)
    return apply("where", (where, _operands.cast(result, out._dtype), out), out)


def _compare_integers(name: str, values: list[Any]) -> Array | None:
    """The comparisons for which no common dtype holds both sides. NumPy makes them exactly."""
    kinds = ["i" if type(value) is int else "" if type(value) in PYTHON_NUMBERS
             else value.dtype.kind for value in values]
    if len(kinds) != 2 or not all(kind in ("i", "u") for kind in kinds):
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
    return apply("where", (arrays[signed] < 0, compare(0, -1) if signed else compare(-1, 0),
                           as_unsigned))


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
