"""The elementwise functions, under NumPy's names."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from . import _dtypes, _elementwise, _operands, _products
from ._buffer import Buffer
from ._dtypes import DType
from ._errors import TypeMismatchError
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

_EXPRESSIONS_KEPT = 1024
BY_NUMPY_NAME: dict[str, Any] = {"matmul": _products.matmul}


class Unary(Protocol):
    def __call__(self, x: Operand, /, *, out: Array | None = None) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /, *, out: Array | None = None) -> Array: ...


def _register(function: Any, name: str, summary: str | None) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "clmux"  # where pickle finds it
    function.__doc__ = summary or f"As `numpy.{name}`."
    if ufunc := getattr(np, name, None):
        BY_NUMPY_NAME[ufunc.__name__] = function


def _unary(name: str, operation: str | None = None, summary: str | None = None) -> Unary:
    def function(x: Operand, /, *, out: Array | None = None) -> Array:
        return _elementwise.apply(operation or name, (x,), out)

    _register(function, name, summary)
    return function


def _binary(name: str, operation: str | None = None) -> Binary:
    def function(x1: Operand, x2: Operand, /, *, out: Array | None = None) -> Array:
        if out is None and isinstance(x1, Buffer):
            return _elementwise.binary(operation or name, x1, x2)
        return _elementwise.apply(operation or name, (x1, x2), out)

    _register(function, name, None)
    return function


add = _binary("add")
subtract = _binary("subtract", "sub")
multiply = _binary("multiply", "mul")
divide = _binary("divide", "div")
power = _binary("power", "pow")
minimum = _binary("minimum")
maximum = _binary("maximum")
equal = _binary("equal", "eq")
not_equal = _binary("not_equal", "ne")
less = _binary("less", "lt")
less_equal = _binary("less_equal", "le")
greater = _binary("greater", "gt")
greater_equal = _binary("greater_equal", "ge")

negative = _unary("negative", "neg")
abs = _unary("abs")
sqrt = _unary("sqrt")
exp = _unary("exp")
log = _unary("log")
sin = _unary("sin")
cos = _unary("cos")
tanh = _unary("tanh")
conj = _unary("conj")
relu = _unary("relu", summary="`maximum(x, 0)`.")
sigmoid = _unary("sigmoid", summary="`1 / (1 + exp(-x))`.")

# What `mask & x` calls when the mask is NumPy's.
for _name, _operation in ("bitwise_and", "&"), ("bitwise_or", "|"), ("bitwise_xor", "^"):
    _binary(_name, _operation)


def real(x: Array) -> Array:
    """A read-only copy of the real parts, or the array itself if it is not complex."""
    if _operands.checked(x).dtype.kind == "c":
        return _elementwise.apply("real", (x,))._detached()
    return x


def imag(x: Array) -> Array:
    """A read-only copy of the imaginary parts."""
    if _operands.checked(x).dtype.kind == "c":
        return _elementwise.apply("imag", (x,))._detached()
    return x.connection.zeros(x.shape, x.dtype)._detached()


def axpy(a: Operand, x: Operand, y: Operand, /, *, out: Array | None = None) -> Array:
    """`a * x + y` in one pass."""
    return _elementwise.apply("axpy", (a, x, y), out)


def evaluate(expression: str, /, **operands: Operand) -> Array:
    """Runs an expression such as `log(a*a + eps)` as one kernel, with no temporaries."""
    connection = _operands.connection_of(*operands.values())
    values = [_operands.normalize(value) for value in operands.values()]
    dtype = _operands.affordable(connection, _operands.common_dtype(values))
    shape = _operands.common_shape(values)
    if dtype is _dtypes.BOOL:
        raise TypeMismatchError("evaluate would treat bools alone as uint8; use & | ^ and ~, or "
                                "convert one operand with astype")
    inputs = [_operands.as_input(connection, value, dtype) for value in values]
    params = {"expr": expression, "names": list(operands)}
    known = connection._expression_dtypes
    key = (expression, dtype, *operands, *map(type, inputs))
    if (result_dtype := known.get(key)) is None:
        if len(known) >= _EXPRESSIONS_KEPT:
            known.clear()
        result_dtype = known[key] = _expression_dtype(connection, inputs, dtype, params)
    return _operands.run(connection, "map", inputs, shape, result_dtype, params)


def _expression_dtype(connection: Connection, inputs: list[Any], dtype: DType,
                      params: dict[str, Any]) -> DType:
    """Only the daemon parses expressions, so it is asked to evaluate this on empty arrays."""
    # The wire has no bool, and a comparison gives uint8. To tell that from arithmetic on uint8,
    # int16 stands in for such operands.
    empty = connection.zeros(0, np.int16 if dtype == np.uint8 else dtype)
    result = connection._array_class(connection, (0,), dtype)
    result._adopt(connection._channel.call("op", {"name": "map", "params": params, "in": [
        empty if isinstance(each, Buffer) else each for each in inputs]}, result))
    if result.dtype == np.uint8:
        return _dtypes.BOOL
    return dtype if result.dtype == empty.dtype else result.dtype
