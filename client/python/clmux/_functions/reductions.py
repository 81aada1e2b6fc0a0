"""Reductions and scans. Each returns a device array, of shape () where NumPy returns a scalar."""
from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .. import _assignment, _catalogue, _dtypes, _elementwise, _operands, _released, _views
from .._dtypes import BOOL, WIRE_NAMES, DType, Shape, ShapeLike
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand
from .naming import named
from .selection import take_along_axis

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["all", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
           "cumulative_prod", "cumulative_sum", "max", "mean", "min", "nanargmax", "nanargmin",
           "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nansum", "prod",
           "sum", "trace"]


@functools.lru_cache(maxsize=1024)
def _layout(shape: Shape, axis: Shape | None, keepdims: bool) -> tuple[Shape, Shape, int]:
    """The axes, the result's shape, and the number of elements that go into one of its own."""
    axes = _dtypes.as_axes(axis, shape)
    return axes, tuple(1 if each in axes else extent for each, extent in enumerate(shape)
                       if keepdims or each not in axes), math.prod(shape[each] for each in axes)


def layout(x: Array, axis: ShapeLike | None, keepdims: bool) -> tuple[Shape, Shape, int]:
    return _layout(_operands.checked(x)._shape, None if axis is None else _dtypes.integers(axis),
                   bool(keepdims))


def as_lines(x: Array, axes: Shape) -> Array:
    """With these axes merged into a last one, for the operations that take a single axis."""
    kept = [each for each in range(x.ndim) if each not in axes]
    return _views.permuted(x, [*kept, *axes]).reshape(
        (*(x.shape[each] for each in kept), math.prod(x.shape[each] for each in axes)))


def with_shape(result: Array, shape: Shape) -> Array:
    """A reduction's result in its final shape. With no axes it is a scalar."""
    if result.shape != shape:
        result = result.reshape(shape)
    result._is_scalar = not shape
    return result


def _typed(name: str, x: Array, dtype: DTypeLike, params: dict[str, Any]) -> tuple[Array, DType]:
    """The input and the result's dtype. A `dtype` that was asked for goes into `params`."""
    connection = x._connection
    operation = _catalogue.find(connection, name)
    if dtype is not None:
        wanted = _dtypes.canonical(dtype)
        _operands.check_castable(x, wanted)
        if wanted.kind not in "fc" and name.endswith(("mean", "var", "std")):
            raise TypeMismatchError(f"{name} needs a float or complex dtype, not {wanted}; convert "
                                    "its result with astype")
        params["dtype"] = WIRE_NAMES[wanted]
        return x, _dtypes.real_part(wanted) if "correction" in params else wanted
    result = operation.result_of(x._dtype)
    if (affordable := _operands.affordable(connection, result)) is not result:
        return _operands.cast(x, affordable) if x._dtype.kind in "biu" else x, affordable
    return x, result


def _complex_extreme(name: str, lines: Array) -> Array:
    """As in NumPy, the real part decides, and then the imaginary one, but the first NaN wins."""
    extreme, real, imag = name.removeprefix("arg"), lines.real, lines.imag
    is_best = real == reduce(extreme, real, -1, True)
    rivals = _masked(imag, is_best, math.inf if extreme == "min" else -math.inf)
    is_best = is_best & (imag == reduce(extreme, rivals, -1, True))
    scores = _elementwise.apply("where", (lines != lines, np.uint8(2), is_best))
    places = reduce("argmax", scores, -1, True)
    return take_along_axis(lines, places) if name == extreme else places


def reduce(name: str, x: Array, axis: ShapeLike | None, keepdims: bool, dtype: DTypeLike = None,
           **params: Any) -> Array:
    axes, shape, count = layout(x, axis, keepdims)
    if not count and name.endswith(("min", "max")):
        raise InvalidArgumentError(f"there is no {name} of no elements, in shape {x._shape}")
    if not x._connection._has_arrays:
        if dtype is not None:
            raise _released.too_old(f"{name} with a dtype")
        result = with_shape(_released.reduce(_operands.run, name, x, axes), shape)
    elif x._dtype.kind == "c" and name in ("min", "max", "argmin", "argmax"):
        result = with_shape(_complex_extreme(name, as_lines(x, axes)), shape)
    else:
        if axis is not None:
            params["axis"] = axes
        if keepdims:
            params["keepdims"] = True
        source, result_dtype = _typed(name, x, dtype, params)
        result = _operands.run(x._connection, name, (source,), shape, result_dtype, params,
                               x._nbytes)
    if name.startswith("arg"):
        result._index_bound = count
    return result


def store(result: Array, out: Array | None) -> Array:
    """Unlike a ufunc, a reduction casts to `out` whatever is lost."""
    if out is None:
        return result
    return _elementwise.store_exactly(_operands.cast(result, _operands.checked(out).dtype), out)


def accumulator(x: Array, dtype: DTypeLike, out: Array | None) -> DTypeLike:
    """Without a `dtype`, NumPy computes in the one that `x` and `out` have in common."""
    if dtype is not None or out is None:
        return dtype
    own, wanted = _operands.checked(x).dtype, _operands.checked(out).dtype
    common = _operands.affordable(x._connection, _dtypes.promote(own, wanted))
    if common.kind == "f" and wanted.kind in "iu":  # a float would only round int64 for uint64
        return None
    return common if common is not own and x._connection._has_arrays else None


def _mean_accumulator(x: Array, dtype: DTypeLike, out: Array | None) -> DTypeLike:
    """The mean of integers is taken in double precision, whatever `out` is."""
    return accumulator(x, dtype, out) if _operands.checked(x).dtype.kind in "fc" else dtype


def _masked(x: Array, where: Operand, neutral: Any) -> Array:
    if where is True:
        return x
    mask = _assignment.fitted(_operands.checked(x).connection.asarray(where, BOOL), x.shape)
    return _elementwise.apply("where", (mask, x, x.dtype.type(neutral)))


def _including(operation: str, result: Array, initial: Any) -> Array:
    if initial is None:
        return result
    return _elementwise.binary(operation, result, result.dtype.type(initial))


class Total(Protocol):
    def __call__(self, x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None,
                 out: Array | None = None, keepdims: bool = False, initial: complex | None = None,
                 where: Operand = True) -> Array: ...


def _total(name: str, operation: str, neutral: int) -> Total:
    @named(name)
    def function(x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None,
                 out: Array | None = None, keepdims: bool = False, initial: complex | None = None,
                 where: Operand = True) -> Array:
        dtype = accumulator(x, dtype, out)
        result = reduce(name, _masked(x, where, neutral), axis, keepdims, dtype)
        return store(_including(operation, result, initial), out)

    return function


class Extreme(Protocol):
    def __call__(self, x: Array, axis: ShapeLike | None = None, out: Array | None = None,
                 keepdims: bool = False, initial: float | None = None,
                 where: Operand = True) -> Array: ...


def _extreme(name: str, operation: str) -> Extreme:
    @named(name)
    def function(x: Array, axis: ShapeLike | None = None, out: Array | None = None,
                 keepdims: bool = False, initial: float | None = None,
                 where: Operand = True) -> Array:
        if initial is None:
            if where is not True:
                raise InvalidArgumentError(f"{name} with `where` needs `initial`")
            return store(reduce(name, x, axis, keepdims), out)
        _, shape, count = layout(x, axis, keepdims)
        if not count:
            return store(x.connection.full(shape, initial, x.dtype), out)
        result = reduce(name, _masked(x, where, initial), axis, keepdims)
        return store(_including(operation, result, initial), out)

    return function


class Place(Protocol):
    def __call__(self, x: Array, axis: int | None = None, out: Array | None = None, *,
                 keepdims: bool = False) -> Array: ...


def _place(name: str) -> Place:
    @named(name)
    def function(x: Array, axis: int | None = None, out: Array | None = None, *,
                 keepdims: bool = False) -> Array:
        result = reduce(name, x, axis, keepdims)
        if name.startswith("nan") and x.dtype.kind == "f" and any(result < 0):
            raise InvalidArgumentError(f"{name} has met a slice that is all NaN")
        return store(result, out)

    return function


sum, nansum = _total("sum", "add", 0), _total("nansum", "add", 0)
prod, nanprod = _total("prod", "mul", 1), _total("nanprod", "mul", 1)
min, nanmin = _extreme("min", "minimum"), _extreme("nanmin", "fmin")
max, nanmax = _extreme("max", "maximum"), _extreme("nanmax", "fmax")
argmin, nanargmin = _place("argmin"), _place("nanargmin")
argmax, nanargmax = _place("argmax"), _place("nanargmax")


def mean(x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None, out: Array | None = None,
         keepdims: bool = False, *, where: Operand = True) -> Array:
    dtype = _mean_accumulator(x, dtype, out)
    if where is True and (dtype is None or np.dtype(dtype).kind in "fc"):
        return store(reduce("mean", x, axis, keepdims, dtype), out)
    mask = _views.broadcast(_operands.checked(x).connection.asarray(where, BOOL), x.shape)
    # Half precision could not hold the sum.
    wide = np.float32 if dtype is None and x.dtype is _dtypes.FLOAT16 else dtype
    result = sum(x, axis, wide, None, keepdims, where=mask) / sum(mask, axis, keepdims=keepdims)
    if dtype is not None or x.dtype.kind in "fc":
        result = result.astype(x.dtype if dtype is None else dtype, copy=False)
    return store(result, out)


def nanmean(x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None,
            out: Array | None = None, keepdims: bool = False, *, where: Operand = True) -> Array:
    if where is not True:
        return mean(x, axis, dtype, out, keepdims, where=without_nan(x, where))
    return store(reduce("nanmean", x, axis, keepdims, _mean_accumulator(x, dtype, out)), out)


def without_nan(x: Array, where: Operand) -> Array:
    return _elementwise.apply("logical_and", (where, _operands.checked(x) == x))


def any(x: Array, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False,
        *, where: Operand = True) -> Array:
    return store(reduce("any", _masked(x, where, 0), axis, keepdims), out)


def all(x: Array, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False,
        *, where: Operand = True) -> Array:
    return store(reduce("all", _masked(x, where, 1), axis, keepdims), out)


def count_nonzero(x: Array, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    return reduce("count_nonzero", x, axis, keepdims)


def trace(x: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None,
          out: Array | None = None) -> Array:
    return sum(_operands.checked(x).diagonal(offset, axis1, axis2), -1, dtype, out)


# Scans


def _scan(name: str, x: Array, axis: int | None, dtype: DTypeLike,
          include_initial: bool = False) -> Array:
    params: dict[str, Any] = {"include_initial": True} if include_initial else {}
    shape = [_operands.checked(x).size]
    if axis is not None:
        shape = list(x.shape)
        params["axis"] = _dtypes.as_axis(axis, x.shape)
    shape[params.get("axis", 0)] += bool(include_initial)
    if x._connection._has_arrays:
        source, result_dtype = _typed(name, x, dtype, params)
    elif dtype is None and not include_initial:
        source, result_dtype = _released.summed(x)
    else:
        raise _released.too_old(f"{name} with these arguments")
    return _operands.run(x.connection, name, (source,), tuple(shape), result_dtype, params)


class Scan(Protocol):
    def __call__(self, x: Array, axis: int | None = None, dtype: DTypeLike = None,
                 out: Array | None = None) -> Array: ...


def _numpy_scan(name: str) -> Scan:
    @named(name)
    def function(x: Array, axis: int | None = None, dtype: DTypeLike = None,
                 out: Array | None = None) -> Array:
        return store(_scan(name, x, axis, accumulator(x, dtype, out)), out)

    return function


cumsum, nancumsum = _numpy_scan("cumsum"), _numpy_scan("nancumsum")
cumprod, nancumprod = _numpy_scan("cumprod"), _numpy_scan("nancumprod")


def _standard_scan(name: str, x: Array, axis: int | None, dtype: DTypeLike, out: Array | None,
                   include_initial: bool) -> Array:
    if axis is None and _operands.checked(x).ndim > 1:
        raise InvalidArgumentError(f"an array of shape {x.shape} needs an axis")
    return store(_scan(name, x, axis, accumulator(x, dtype, out), include_initial), out)


def cumulative_sum(x: Array, /, *, axis: int | None = None, dtype: DTypeLike = None,
                   out: Array | None = None, include_initial: bool = False) -> Array:
    return _standard_scan("cumsum", x, axis, dtype, out, include_initial)


def cumulative_prod(x: Array, /, *, axis: int | None = None, dtype: DTypeLike = None,
                    out: Array | None = None, include_initial: bool = False) -> Array:
    return _standard_scan("cumprod", x, axis, dtype, out, include_initial)
