"""NumPy's weighted statistics and histograms. Counts are on the device, and edges on the host."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _functions as xp
from .. import _operands
from .._buffer import Buffer
from .._dtypes import ShapeLike
from .._errors import InvalidArgumentError, UnsupportedError
from .._operands import Operand, inexact
from .inputs import array, arrays, double
from .shapes import atleast_2d

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["average", "corrcoef", "cov", "histogram", "histogram2d", "histogram_bin_edges",
           "histogramdd", "ptp"]


def ptp(a: Operand, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    x = array(a)
    return xp.max(x, axis=axis, keepdims=keepdims) - xp.min(x, axis=axis, keepdims=keepdims)


def average(a: Operand, axis: ShapeLike | None = None, weights: Operand | None = None,
            returned: bool = False, *, keepdims: bool = False) -> Any:
    """Weights that sum to zero give NaN or infinity, since to raise would mean to wait."""
    if weights is None:
        mean = xp.mean(x := array(a), axis=axis, keepdims=keepdims)
        return (mean, xp.full_like(mean, x.size / mean.size)) if returned else mean
    x, given = arrays(a, weights)
    x, given = _operands.promoted(inexact(x), given)
    given = xp.quantiles.fitted_weights(given, x.shape, axis)
    total = xp.sum(given, axis=axis, keepdims=keepdims)
    mean = xp.sum(x * given, axis=axis, keepdims=keepdims) / total
    return (mean, xp.broadcast_to(total, mean.shape).copy()) if returned else mean


def cov(m: Operand, y: Operand | None = None, rowvar: bool = True, bias: bool = False,
        ddof: int | None = None, fweights: Operand | None = None,
        aweights: Operand | None = None, *, dtype: DTypeLike = None) -> Array:
    given = arrays(m) if y is None else arrays(m, y)
    if any(each.ndim > 2 for each in given):
        raise InvalidArgumentError("cov takes vectors and matrices")
    x = xp.concatenate([atleast_2d(each) if rowvar or each.ndim < 2 else each.mT for each in given])
    x = double(x) if dtype is None else x.astype(dtype, copy=False)
    ddof = int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        x = weighted = x - xp.mean(x, axis=1, keepdims=True)
        freedom: Any = max(x.shape[1] - ddof, 0)
    else:
        counts, trust = (x.connection.asarray(1 if each is None else each, x.dtype)
                         for each in (fweights, aweights))
        weights = counts * trust
        x = x - average(x, 1, weights, keepdims=True)
        weighted = x * weights
        freedom = weights.sum() - ddof * (weights * trust).sum() / weights.sum()
    return xp.squeeze(x @ xp.conj(weighted).mT / freedom)


def corrcoef(x: Operand, y: Operand | None = None, rowvar: bool = True, *,
             dtype: DTypeLike = None) -> Array:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    deviation = xp.sqrt(xp.diagonal(covariance).real)
    ratio = covariance / deviation[:, None] / deviation
    return ratio if ratio.dtype.kind == "c" else xp.clip(ratio, -1, 1)


def _on_host(limits: Any) -> Any:
    """A range is often given as `(x.min(), x.max())`."""
    return None if limits is None else tuple(
        each.numpy()[()] if isinstance(each, Buffer) else each for each in limits)


def _bin_width(x: Array, rule: str) -> float:
    """By one of NumPy 2's rules, for a vector that is not empty."""
    span, count = float(x.max()) - float(x.min()), x.size
    widths = {"sqrt": span / math.sqrt(count), "sturges": span / (math.log2(count) + 1),
              "rice": span / (2 * count ** (1 / 3))}
    if rule == "scott":
        return float(xp.std(x)) * math.pow(24 * math.sqrt(math.pi) / count, 1 / 3)
    if rule in ("fd", "auto"):
        lower, upper = xp.quantile(x, [0.25, 0.75]).tolist()
        widths["fd"] = 2 * (upper - lower) / count ** (1 / 3)
        widths["auto"] = min(max(widths["fd"], widths["sqrt"] / 2), widths["sturges"])
    if rule not in widths:
        raise UnsupportedError(f"bins={rule!r} is not estimated on the device; give a number")
    return float(widths[rule])


def histogram_bin_edges(a: Operand, bins: Any = 10, range: Any = None) -> NDArray[Any]:
    x = array(a)
    if isinstance(bins, str):
        range = low, high = histogram_bin_edges(x, 1, range)
        inside = x[(x >= low) & (x <= high)]
        width = _bin_width(inside, bins) if inside.size else 0
        width = max(width, 1) if width and x.dtype.kind in "iu" else width
        bins = math.ceil((high - low) / width) if width else 1
    if np.ndim(bins):
        return np.histogram_bin_edges([], np.asarray(bins))
    ends = xp.stack([x.min(), x.max()]) if range is None and x.size else x.ravel()[:0]
    return np.histogram_bin_edges(ends.numpy(), int(bins), _on_host(range))


def _count(columns: Sequence[Array], edges: Sequence[NDArray[Any]], density: bool | None,
           weights: Operand | None) -> Array:
    """Each axis gets a further bin at both ends for what lies outside, which is then cut off."""
    connection, padded = columns[0].connection, [len(each) + 1 for each in edges]
    cell: Any = 0
    for column, host_edges, extent in zip(columns, edges, padded):
        _operands.check_real("histogram", column)
        values, bounds = _operands.promoted(column.ravel(), host_edges)
        # The last bin includes its upper edge.
        place = xp.searchsorted(bounds, values, side="right") - (values == bounds[-1])
        cell = cell * extent + place
    flat = None if weights is None else connection.asarray(weights).ravel()
    counts = xp.bincount(cell, weights=flat, minlength=math.prod(padded)).reshape(padded)
    counts = counts[(slice(1, -1),) * len(edges)]
    if not density:
        return counts.copy()
    volumes = math.prod(np.ix_(*(np.diff(each).astype(float) for each in edges)))
    return xp.divide(counts / counts.sum(), volumes)


def histogram(x: Array, bins: Any = 10, range: Any = None, density: bool | None = None,
              weights: Operand | None = None) -> tuple[Array, NDArray[Any]]:
    """It waits if it must find the range, or with `weights` or `density`."""
    if isinstance(bins, str):
        bins = histogram_bin_edges(_operands.checked(x), bins, range)
    if weights is None and not density:
        return xp.statistics.histogram(x, np.asarray(bins) if np.ndim(bins) else bins,
                                       _on_host(range))
    if weights is not None and np.shape(weights) != _operands.checked(x).shape:
        raise InvalidArgumentError(f"weights of shape {np.shape(weights)} do not fit {x.shape}")
    edges = histogram_bin_edges(x, bins, range)
    counts = _count([x], [edges], density, weights)
    if weights is not None and not density:
        counts = counts.astype(x.connection.asarray(weights).dtype, copy=False)
    return counts, edges


def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None,
                weights: Operand | None = None) -> tuple[Array, list[NDArray[Any]]]:
    if isinstance(sample, (list, tuple)):
        columns = arrays(*sample) if np.ndim(sample[0]) else [array(sample)]
    else:
        columns = list(array(sample).mT) if sample.ndim > 1 else [array(sample)]
    if not isinstance(bins, (list, tuple)) and not np.ndim(bins):
        bins = [bins] * len(columns)
    limits = [None] * len(columns) if range is None else range
    if not len(columns) == len(bins) == len(limits):
        raise InvalidArgumentError(f"bins and range need an entry for each of {len(columns)} axes")
    edges = list(map(histogram_bin_edges, columns, bins, limits))
    return inexact(_count(columns, edges, density, weights)), edges


def histogram2d(x: Operand, y: Operand, bins: Any = 10, range: Any = None,
                density: bool | None = None, weights: Operand | None = None,
                ) -> tuple[Array, NDArray[Any], NDArray[Any]]:
    are_edges = (isinstance(bins, (list, tuple)) or np.ndim(bins)) and len(bins) != 2
    counts, edges = histogramdd(arrays(x, y), [bins] * 2 if are_edges else bins, range, density,
                                weights)
    return counts, edges[0], edges[1]
