"""The elementwise functions, under NumPy's names and those of the array API standard.

They are written out for editors and type checkers. `clmux` also finds any other elementwise
operation in the daemon's catalogue by name."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Callable, Protocol, overload

import numpy as np
from numpy.typing import DTypeLike

from .. import _dtypes, _elementwise, _operands
from .._buffer import Buffer
from .._dtypes import DType
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand
from .naming import named
from .selection import nonzero

if TYPE_CHECKING:
    from .._array import Array
    from .._connection import Connection

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "angle", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "axpy",
    "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "clip", "conj", "conjugate", "copysign", "cos", "cosh",
    "deg2rad", "divide", "equal", "erf", "erfc", "evaluate", "exp", "exp2", "expm1", "fabs",
    "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod", "gcd", "greater",
    "greater_equal", "heaviside", "hypot", "imag", "invert", "isfinite", "isinf", "isnan", "lcm",
    "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "multiply", "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "real",
    "reciprocal", "relu", "remainder", "right_shift", "rint", "round", "sigmoid", "sign", "signbit",
    "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "where"]

_EXPRESSIONS_KEPT = 1024


class Unary(Protocol):
    def __call__(self, x: Operand, /, out: Array | None = None, *, where: Operand = True,
                 dtype: DTypeLike = None) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /, out: Array | None = None, *,
                 where: Operand = True, dtype: DTypeLike = None) -> Array: ...


def _unary(name: str, summary: str | None = None) -> Unary:
    @named(name, summary)
    def function(x: Operand, /, out: Array | None = None, *, where: Operand = True,
                 dtype: DTypeLike = None) -> Array:
        if out is None and where is True and dtype is None and isinstance(x, Buffer):
            return _elementwise.unary(name, x)
        return _elementwise.apply(name, (x,), out, where, dtype)

    return function


def _binary(name: str) -> Binary:
    @named(name)
    def function(x1: Operand, x2: Operand, /, out: Array | None = None, *, where: Operand = True,
                 dtype: DTypeLike = None) -> Array:
        if out is None and where is True and dtype is None and isinstance(x1, Buffer):
            return _elementwise.binary(name, x1, x2)
        return _elementwise.apply(name, (x1, x2), out, where, dtype)

    return function


def by_name(name: str) -> Callable[..., Array]:
    """The function for an operation that is known only from the catalogue."""
    @named(name, f"The daemon's elementwise operation `{name}`.")
    def function(*operands: Operand, out: Array | None = None, where: Operand = True,
                 dtype: DTypeLike = None) -> Array:
        return _elementwise.apply(name, operands, out, where, dtype)

    return function


abs = _unary("abs")
absolute = _unary("absolute")
fabs = _unary("fabs")
negative = _unary("negative")
positive = _unary("positive")
sign = _unary("sign")
square = _unary("square")
reciprocal = _unary("reciprocal")
sqrt = _unary("sqrt")
cbrt = _unary("cbrt")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log2 = _unary("log2")
log10 = _unary("log10")
log1p = _unary("log1p")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
asin = _unary("asin")
acos = _unary("acos")
atan = _unary("atan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
asinh = _unary("asinh")
acosh = _unary("acosh")
atanh = _unary("atanh")
arcsin = _unary("arcsin")
arccos = _unary("arccos")
arctan = _unary("arctan")
arcsinh = _unary("arcsinh")
arccosh = _unary("arccosh")
arctanh = _unary("arctanh")
floor = _unary("floor")
ceil = _unary("ceil")
trunc = _unary("trunc")
rint = _unary("rint")
deg2rad = _unary("deg2rad")
rad2deg = _unary("rad2deg")
conj = _unary("conj")
conjugate = _unary("conjugate")
isnan = _unary("isnan")
isinf = _unary("isinf")
isfinite = _unary("isfinite")
signbit = _unary("signbit")
logical_not = _unary("logical_not")
invert = _unary("invert")
bitwise_invert = _unary("bitwise_invert")
erf = _unary("erf", "The error function.")
erfc = _unary("erfc", "`1 - erf(x)`.")
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-x))`.")

add = _binary("add")
subtract = _binary("subtract")
multiply = _binary("multiply")
divide = _binary("divide")
true_divide = _binary("true_divide")
power = _binary("power")
float_power = _binary("float_power")
floor_divide = _binary("floor_divide")
remainder = _binary("remainder")
mod = _binary("mod")
fmod = _binary("fmod")
minimum = _binary("minimum")
maximum = _binary("maximum")
fmin = _binary("fmin")
fmax = _binary("fmax")
copysign = _binary("copysign")
nextafter = _binary("nextafter")
hypot = _binary("hypot")
atan2 = _binary("atan2")
arctan2 = _binary("arctan2")
logaddexp = _binary("logaddexp")
logaddexp2 = _binary("logaddexp2")
heaviside = _binary("heaviside")
gcd = _binary("gcd")
lcm = _binary("lcm")
equal = _binary("equal")
not_equal = _binary("not_equal")
less = _binary("less")
less_equal = _binary("less_equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
left_shift = _binary("left_shift")
right_shift = _binary("right_shift")
pow = _binary("pow")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_right_shift = _binary("bitwise_right_shift")


@named("relu", "`maximum(x, 0)`.")
def relu(x: Operand, /, out: Array | None = None, *, where: Operand = True,
         dtype: DTypeLike = None) -> Array:
    # Bools stay bools, which the daemon's operation would turn into integers.
    name = "abs" if isinstance(x, Buffer) and x._dtype is _dtypes.BOOL else "relu"
    return _elementwise.apply(name, (x,), out, where, dtype)


def real(x: Array) -> Array:
    """A read-only copy of the real parts, or the array itself if it is not complex."""
    if _operands.checked(x).dtype.kind == "c":
        return _elementwise.unary("real", x)._detached()
    return x


def imag(x: Array) -> Array:
    """A read-only copy of the imaginary parts."""
    if _operands.checked(x).dtype.kind == "c":
        return _elementwise.unary("imag", x)._detached()
    return x.connection.zeros(x.shape, x.dtype)._detached()


def angle(z: Array, deg: bool = False) -> Array:
    radians = _elementwise.apply("angle", (z,))
    return rad2deg(radians) if deg else radians


def round(x: Array, /, decimals: int = 0, out: Array | None = None) -> Array:
    """Halves go to the even neighbour."""
    decimals = operator.index(decimals)
    if _operands.checked(x).dtype.kind in "iu" and decimals >= 0:
        return _elementwise.store(x.copy(), out)
    if not decimals:
        return _elementwise.apply("rint" if x.dtype.kind == "b" else "round", (x,), out)
    if x.dtype.kind == "c":  # a complex product would spread an infinite part
        parts = round(x.real, decimals), round(x.imag, decimals)
        return _elementwise.apply("complex", parts, out)
    scale = 10.0 ** max(decimals, -decimals)
    result = rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
    return _elementwise.store(result.astype(x.dtype, copy=False), out)


def clip(x: Operand, /, min: Operand | None = None, max: Operand | None = None,
         out: Array | None = None) -> Array:
    """A bound of None does not apply, and nor does an integer that is beyond the dtype's range."""
    if isinstance(x, Buffer) and x._dtype.kind in "iu":
        limits = np.iinfo(x._dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    if min is not None and max is not None:
        return _elementwise.apply("clip", (x, min, max), out)
    if min is None and max is None:
        return _elementwise.store(_operands.checked(x).copy(), out)
    return minimum(x, max, out) if max is not None else _elementwise.apply("maximum", (x, min), out)


@overload
def where(condition: Array, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Operand, x: Operand, y: Operand) -> Array: ...


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where the condition holds, and `y` elsewhere. Without those it is `nonzero`."""
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise InvalidArgumentError("where takes both x and y, or neither")
    if not isinstance(condition, Buffer):
        condition = np.asarray(condition, _dtypes.BOOL)
    return _elementwise.apply("where", (condition, x, y))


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
    # In an old daemon a comparison gives uint8. To tell that from arithmetic on uint8, int16 stands
    # in for such operands.
    is_old = not connection._has_arrays
    empty = connection.zeros(0, np.int16 if is_old and dtype == np.uint8 else dtype)
    result = _operands.ask(connection, "map", [empty if isinstance(each, Buffer) else each
                                               for each in inputs], params)
    if is_old and result.dtype == np.uint8:
        return _dtypes.BOOL
    return dtype if result.dtype == empty.dtype else result.dtype
