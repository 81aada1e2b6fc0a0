"""Spreads, counts and differences."""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _dtypes, _elementwise, _operands, _views
from .._dtypes import BOOL, FLOAT32, FLOAT64, INT64, ShapeLike
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand
from .joining import concatenate
from .naming import named
from .reductions import reduce, store, without_nan

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["bincount", "diff", "nanstd", "nanvar", "std", "var"]


class Spread(Protocol):
    def __call__(self, x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None,
                 out: Array | None = None, ddof: float = 0, keepdims: bool = False, *,
                 where: Operand = True, mean: Operand | None = None,
                 correction: float = 0.0) -> Array: ...


def _variance_in_two_passes(x: Array, axis: ShapeLike | None, keepdims: bool, correction: float,
                            where: Operand, mean: Operand | None) -> Array:
    """For the arguments that the daemon's `var` lacks. Half precision could not hold the sums."""
    x = _operands.cast(x, _dtypes.promote(x.dtype, FLOAT32))
    mask = _views.broadcast(x.connection.asarray(where, BOOL), x.shape)
    deviation = abs(x - (x.mean(axis, keepdims=True, where=mask) if mean is None else mean))
    freedom = mask.sum(axis, keepdims=keepdims).astype(deviation.dtype) - correction
    return (deviation * deviation).sum(axis, keepdims=keepdims, where=mask) / freedom.clip(0)


def _spread(name: str) -> Spread:
    @named(name)
    def function(x: Array, axis: ShapeLike | None = None, dtype: DTypeLike = None,
                 out: Array | None = None, ddof: float = 0, keepdims: bool = False, *,
                 where: Operand = True, mean: Operand | None = None,
                 correction: float = 0.0) -> Array:
        if ddof and correction:
            raise InvalidArgumentError("ddof and correction are the same thing; give only one")
        correction = float(ddof or correction)
        if where is True and mean is None:
            return store(reduce(name, x, axis, keepdims, dtype, correction=correction), out)
        x = _operands.inexact(_operands.checked(x).connection.asarray(x, dtype))
        result = _variance_in_two_passes(x, axis, keepdims, correction,
                                         without_nan(x, where) if "nan" in name else where, mean)
        if name.endswith("std"):
            result = _elementwise.unary("sqrt", result)
        return store(_operands.cast(result, _dtypes.real_part(x.dtype)), out)

    return function


var, nanvar = _spread("var"), _spread("nanvar")
std, nanstd = _spread("std"), _spread("nanstd")


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Array:
    """It waits for the greatest element, which decides the length."""
    connection = _operands.connection_of(x, weights)
    bins = _operands.checked(connection.asarray(x))
    if bins.dtype.kind not in "biu":
        raise TypeMismatchError(f"bincount takes integers, not {bins.dtype}")
    if bins.ndim != 1 or (minlength := operator.index(minlength)) < 0:
        raise InvalidArgumentError("bincount takes a vector and a minlength from 0, not shape "
                                   f"{bins.shape} and {minlength}")
    inputs = [bins.view(np.uint8) if bins.dtype.kind == "b" else bins]
    if weights is not None:
        inputs.append(connection.asarray(weights, _operands.affordable(connection, FLOAT64)))
    return _operands.ask(connection, "bincount" if weights is None else "bincount_weighted", inputs,
                         {"minlength": minlength})


def histogram(x: Array, bins: int | ArrayLike = 10,
              range: tuple[float, float] | None = None) -> tuple[Array, NDArray[Any]]:
    """The counts on the device, and the edges on the host. It waits if it must find the range."""
    if _operands.checked(x).dtype.kind == "c" or isinstance(bins, str):
        raise TypeMismatchError("histogram takes real numbers, and a count or edges as bins")
    extremes = np.empty(0, np.uint8 if x.dtype.kind == "b" else x.dtype)
    if range is None and x.size and not np.ndim(bins):
        extremes = np.array([x.min().item(), x.max().item()], extremes.dtype)
    try:
        edges = np.histogram_bin_edges(extremes, bins, range)
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
    counts = _operands.run(x.connection, "histogram", (x,), (len(edges) - 1,), INT64,
                           {"bins": edges.tolist()}, x.nbytes)
    return counts, edges


def diff(x: Array, /, n: int = 1, axis: int = -1, prepend: Operand | None = None,
         append: Operand | None = None) -> Array:
    axis = _dtypes.as_axis(axis, _operands.checked(x).shape)
    if operator.index(n) < 0:
        raise InvalidArgumentError(f"there is no difference of order {n}")
    if n and (prepend is not None or append is not None):
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1:])
        parts = [x.connection.asarray(part) for part in (prepend, x, append) if part is not None]
        x = concatenate([part if part.ndim else _views.broadcast(part, edge) for part in parts],
                        axis)
    before = (slice(None),) * axis
    for _ in range(n):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x
