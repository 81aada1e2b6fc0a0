"""Medians and quantiles. The daemon has the usual methods, and the others are read off a sort."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Callable, Literal, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from .. import _dtypes, _operands, _views
from .._dtypes import FLOAT64, INT64, DType, Shape, ShapeLike
from .._errors import InvalidArgumentError
from .._operands import Operand
from .elementwise import isfinite, isinf, isnan, where
from .joining import concatenate
from .naming import named
from .reductions import as_lines, layout, store, with_shape
from .selection import take_along_axis
from .shapes import moveaxis
from .sorting import argsort, sort

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

Method = Literal["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf",
                 "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf",
                 "hazen", "weibull", "median_unbiased", "normal_unbiased"]
_DAEMONS_METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
# These give one of the elements, in its own dtype.
_PICKING_METHODS = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _plotting_position(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    """The continuous methods of Hyndman and Fan differ in these two constants."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where the quantile q of n sorted elements lies, counting from 0. The count n may be on the device.
_POSITIONS: dict[str, Callable[[Any, Any], Any]] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q) - 1,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q) - 1 + np.floor(n * q)) / 2,
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _float_for(x: Array) -> DType:
    return x.dtype if x.dtype.kind == "f" else _operands.affordable(x.connection, FLOAT64)


def _by_daemon(name: str, x: Array, axis: ShapeLike | None, keepdims: bool, leading: Shape,
               params: dict[str, Any]) -> Array:
    _operands.check_real(name, x)
    (axes, shape, count), dtype = layout(x, axis, keepdims), _float_for(x)
    if not count:
        return x.connection.full(leading + shape, math.nan, dtype)
    lines = as_lines(x if dtype is FLOAT64 else _operands.cast(x, dtype), axes)
    queried = (math.prod(leading),) if leading else ()
    return with_shape(_operands.run(x.connection, name, (lines,), queried + lines.shape[:-1], dtype,
                                    params | {"axis": -1}, x.nbytes), leading + shape)


def median(x: Array, axis: ShapeLike | None = None, out: Array | None = None,
           overwrite_input: bool = False, keepdims: bool = False) -> Array:
    return store(_by_daemon("median", x, axis, keepdims, (), {}), out)


def nanmedian(x: Array, axis: ShapeLike | None = None, out: Array | None = None,
              overwrite_input: bool = False, keepdims: bool = False) -> Array:
    return store(_by_daemon("median", x, axis, keepdims, (), {"skip_nan": True}), out)


def _by_position(ordered: Array, shares: NDArray[Any], method: str, skips_nan: bool) -> Array:
    """Of sorted lines, with the quantiles along the last axis."""
    count: Any = ordered.shape[-1]
    if skips_nan:
        # A rounded position could pick a neighbour, so a device without doubles refuses this cast.
        count = (~isnan(ordered)).sum(-1, keepdims=True).astype(FLOAT64)
    position = _POSITIONS[method](count, shares[(None,) * (ordered.ndim - 1)])
    position = np.maximum(np.minimum(position, count - 1), 0)
    below = take_along_axis(ordered, np.floor(position).astype(INT64))
    if method in _PICKING_METHODS:
        return below
    above = take_along_axis(ordered, np.ceil(position).astype(INT64))
    wide = _operands.affordable(ordered.connection, FLOAT64)
    below, above = _operands.cast(below, wide), _operands.cast(above, wide)
    # A step from an infinity would be infinite too, and the two would add up to NaN.
    return where(isinf(below), below + above, below + (above - below) * (position % 1))


def fitted_weights(weights: Array, shape: Shape, axis: ShapeLike | None) -> Array:
    """They have that shape, or that of those axes. The result broadcasts to the former."""
    if weights.shape == shape:
        return weights
    axes = () if axis is None else _dtypes.as_axes(axis, shape)
    if not axes or weights.shape != tuple(shape[each] for each in axes):
        raise InvalidArgumentError(f"weights of shape {weights.shape} fit neither the shape "
                                   f"{shape} nor its axis {axis}")
    return moveaxis(weights[(...,) + (None,) * (len(shape) - len(axes))],
                    tuple(range(len(axes))), axes)


def _by_weight(ordered: Array, weights: Array, shares: NDArray[Any], skips_nan: bool) -> Array:
    """The first element of each sorted line that brings its running weight up to a share."""
    if not ((weights >= 0) & isfinite(weights) & (weights > 0).any(-1, keepdims=True)).all():
        raise InvalidArgumentError("weights must be finite, not negative, and not all zero")
    if skips_nan:
        weights = where(isnan(ordered), 0, weights)
    # A parallel sum may round up even where it adds nothing, so those places are ruled out.
    running = where(weights > 0, weights.cumsum(-1), -1)
    total = running.max(-1, keepdims=True)
    running = running / abs(total)
    places = concatenate([(running >= share).argmax(-1, keepdims=True)
                          for share in shares.tolist()], -1)
    # If only NaN had any weight, one of those is the answer, and they come last.
    return take_along_axis(ordered, where(total > 0, places, -1))


def _by_sorting(x: Array, shares: NDArray[Any], axis: ShapeLike | None, keepdims: bool, method: str,
                skips_nan: bool, weights: Operand | None) -> Array:
    _operands.check_real("quantile", x)
    axes, shape, _ = layout(x, axis, keepdims)
    lines = as_lines(x, axes)
    if weights is None:
        ordered = sort(lines)
        result = _by_position(ordered, shares.ravel(), method, skips_nan)
    else:
        given = x.connection.asarray(weights, _operands.affordable(x.connection, FLOAT64))
        given = as_lines(_views.broadcast(fitted_weights(given, x.shape, axis), x.shape), axes)
        ordered = take_along_axis(lines, order := argsort(lines))
        result = _by_weight(ordered, take_along_axis(given, order), shares.ravel(), skips_nan)
    if x.dtype.kind == "f" and not skips_nan:
        result = where(isnan(ordered[..., -1:]), math.nan, result)
    return with_shape(moveaxis(result, -1, 0).copy(), shares.shape + shape)


class Quantile(Protocol):
    def __call__(self, x: Array, q: Operand, axis: ShapeLike | None = None,
                 out: Array | None = None, overwrite_input: bool = False, method: Method = "linear",
                 keepdims: bool = False, *, weights: Operand | None = None) -> Array: ...


def _quantile(name: str, whole: int) -> Quantile:
    @named(name)
    def function(x: Array, q: Operand, axis: ShapeLike | None = None, out: Array | None = None,
                 overwrite_input: bool = False, method: Method = "linear", keepdims: bool = False,
                 *, weights: Operand | None = None) -> Array:
        given = np.asarray(q)
        shares = np.asarray(given.astype(float) / whole)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise InvalidArgumentError(f"q must be from 0 to {whole}, unlike {q!r}")
        if method not in get_args(Method):
            raise InvalidArgumentError(f"method must be one of {get_args(Method)}, not {method!r}")
        if weights is not None and method != "inverted_cdf":
            raise InvalidArgumentError(f"weights need the method 'inverted_cdf', not {method!r}")
        dtype, picks = _float_for(_operands.checked(x)), method in _PICKING_METHODS
        skips_nan = name.startswith("nan") and x.dtype.kind == "f"
        # The daemon's quantiles are floats, which cannot hold every integer of their own size.
        would_round = picks and x.dtype.kind in "iu" and x.itemsize >= dtype.itemsize
        if x.size and shares.size and (would_round or method not in _DAEMONS_METHODS):
            result = _by_sorting(x, shares, axis, keepdims, method, skips_nan, weights)
        else:  # with no elements or no shares, all methods agree
            result = _by_daemon("quantile", x, axis, keepdims, shares.shape, {
                "q": shares.ravel().tolist() if shares.ndim else float(shares),
                "method": method if method in _DAEMONS_METHODS else "linear",
                "skip_nan": skips_nan})
        if picks and (x.size or not result.size):  # an empty line gives NaN
            dtype = x.dtype
        elif type(q) not in _operands.PYTHON_NUMBERS:  # which leave the precision to `x`
            precision = given.dtype if given.dtype.kind == "f" else FLOAT64
            dtype = _operands.affordable(x.connection, _dtypes.promote(dtype, precision))
        return store(_operands.cast(result, dtype), out)

    return function


quantile, nanquantile = _quantile("quantile", 1), _quantile("nanquantile", 1)
percentile, nanpercentile = _quantile("percentile", 100), _quantile("nanpercentile", 100)
