"""NumPy's arithmetic beyond the array API standard: closeness, calculus, signals, polynomials."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _elementwise, _operands, linalg
from .. import _functions as xp
from .._dtypes import FLOAT32, ShapeLike, as_axis, integers, promote
from .._errors import InvalidArgumentError
from .._operands import Operand, inexact
from .inputs import along, array, arrays, double, operands
from .shapes import atleast_1d, sliding_window_view, trim_zeros, vander

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["allclose", "array_equal", "array_equiv", "convolve", "correlate", "cross", "ediff1d",
           "geomspace", "gradient", "i0", "interp", "isclose", "iscomplex", "isneginf", "isposinf",
           "isreal", "logspace", "nan_to_num", "polyadd", "polyder", "polyfit", "polymul",
           "polysub", "polyval", "real_if_close", "sinc", "trapezoid", "unwrap"]

# `i0` is its power series below this size, and its asymptotic series above. The coefficients are
# for the argument in units of that size, so that they all fit single precision. The first term
# that is left out is too small to change a double.
_I0_SWITCH = 20
_I0_POWER_SERIES = [((_I0_SWITCH / 2) ** k / math.factorial(k)) ** 2 for k in range(36)]
_I0_ASYMPTOTIC_SERIES = [math.comb(2 * k, k) ** 2 * math.factorial(k) / (32 * _I0_SWITCH) ** k
                         for k in range(25)]


# Comparing

def isclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8,
            equal_nan: bool = False) -> Array:
    first, second = operands(a, b)
    x, y = _operands.promoted(first, inexact(second) if hasattr(second, "dtype") else second * 1.0)
    close = (abs(x - y) <= atol + rtol * abs(y)) & xp.isfinite(y) | (x == y)
    return close | xp.isnan(x) & xp.isnan(y) if equal_nan else close


def allclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8,
             equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> bool:
    x, y = arrays(a1, a2)
    if x.shape != y.shape:
        return False
    return bool(((x == y) | xp.isnan(x) & xp.isnan(y) if equal_nan else x == y).all())


def array_equiv(a1: Operand, a2: Operand) -> bool:
    x, y = arrays(a1, a2)
    fit = all(1 in pair or pair[0] == pair[1] for pair in zip(x.shape[::-1], y.shape[::-1]))
    return fit and bool((x == y).all())


def isposinf(x: Operand) -> Array:
    return xp.isinf(values := array(x)) & (values > 0)


def isneginf(x: Operand) -> Array:
    return xp.isinf(values := array(x)) & (values < 0)


def isreal(x: Operand) -> Array:
    return array(x).imag == 0


def iscomplex(x: Operand) -> Array:
    return array(x).imag != 0


# Elementwise

def nan_to_num(x: Operand, copy: bool = True, nan: float = 0.0, posinf: float | None = None,
               neginf: float | None = None) -> Array:
    def cleaned(part: Array) -> Array:
        largest = float(np.finfo(part.dtype).max)
        for bad, value in ((xp.isnan(part), nan),
                           (isposinf(part), largest if posinf is None else posinf),
                           (isneginf(part), -largest if neginf is None else neginf)):
            part = xp.where(bad, part.connection.asarray(value, part.dtype), part)
        return part

    source = array(x)
    if source.dtype.kind == "c":
        result = _elementwise.apply("complex", (cleaned(source.real), cleaned(source.imag)))
    elif source.dtype.kind == "f":
        result = cleaned(source)
    else:
        return source.copy() if copy else source
    return result if copy else _elementwise.store(result, source)


def real_if_close(a: Operand, tol: float = 100) -> Array:
    if (x := array(a)).dtype.kind != "c":
        return x
    limit = tol * float(np.finfo(x.dtype).eps) if tol > 1 else tol
    return x.real if (abs(x.imag) < limit).all() else x


def sinc(x: Operand) -> Array:
    turned = math.pi * inexact(array(x))
    return xp.where(turned == 0, 1, xp.sin(turned) / turned)


def _series(coefficients: list[float], x: Array) -> Array:
    """The lowest power comes first. Unlike in `polyval`, the precision is that of `x`."""
    total = xp.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def i0(x: Operand) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    _operands.check_real("i0", given := inexact(array(x)))
    size = abs(_operands.cast(given, promote(given.dtype, FLOAT32)))
    near = _series(_I0_POWER_SERIES, (size / _I0_SWITCH) ** 2)
    far = _series(_I0_ASYMPTOTIC_SERIES, _I0_SWITCH / size) / xp.sqrt(2 * math.pi * size)
    return _operands.cast(xp.where(size < _I0_SWITCH, near, far * xp.exp(size)), given.dtype)


# Ranges, whose ends may be arrays

def linspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True,
             retstep: bool = False, dtype: DTypeLike = None, axis: int = 0) -> Any:
    first, last = map(inexact, _operands.promoted(*operands(start, stop)))
    steps = num - bool(endpoint)
    step = (last - first) / (steps if steps > 0 else math.nan)
    counts = first.connection.arange(num, dtype=step.real.dtype)[(...,) + (None,) * step.ndim]
    values = counts * (step if steps > 0 else last - first) + first
    if endpoint and num > 1:
        values[-1] = last
    if dtype is not None:
        values = (xp.floor(values) if np.dtype(dtype).kind in "iu" else values).astype(dtype)
    values = xp.moveaxis(values, 0, axis)
    return (values, step) if retstep else values


def logspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True,
             base: float = 10.0, dtype: DTypeLike = None, axis: int = 0) -> Array:
    values: Array = float(base) ** linspace(start, stop, num, endpoint, axis=axis)
    return values if dtype is None else values.astype(dtype)


def geomspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True,
              dtype: DTypeLike = None, axis: int = 0) -> Array:
    first, last = map(double, _operands.promoted(*operands(start, stop)))
    values: Array = first * xp.exp(linspace(0, xp.log(last / first), num, endpoint))
    if endpoint and num > 1:
        values[-1] = last
    return xp.moveaxis(values if dtype is None else values.astype(dtype), 0, axis)


# Calculus

def ediff1d(ary: Operand, to_end: Operand | None = None, to_begin: Operand | None = None) -> Array:
    x = array(ary).ravel()
    return xp.concatenate([x.connection.asarray(part, x.dtype).ravel()
                           for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None])


def _slopes(f: Array, spacing: Any, edge_order: int) -> Array:
    """Along the last axis. `spacing` is one number, or the coordinates."""
    if edge_order not in (1, 2) or f.shape[-1] <= edge_order:
        raise InvalidArgumentError(f"{f.shape[-1]} points give no gradient of order {edge_order}")
    if np.ndim(spacing) and np.shape(spacing) != f.shape[-1:]:
        raise InvalidArgumentError(f"{np.size(spacing)} coordinates are not {f.shape[-1]}")
    result = xp.zeros_like(f)
    if np.ndim(spacing):
        gaps = xp.diff(inexact(f.connection.asarray(spacing)))
    else:
        gaps = xp.broadcast_to(f.connection.asarray(spacing, f.dtype), (f.shape[-1] - 1,))
    chords = xp.diff(f) / gaps
    # Through three points goes a parabola, and this is half of its second derivative.
    bends = xp.diff(chords) / (gaps[:-1] + gaps[1:])
    if np.ndim(spacing):
        result[..., 1:-1] = chords[..., :-1] + bends * gaps[:-1]
    else:
        result[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2 * gaps[1:])
    for end, outwards in (0, -1), (-1, 1):
        result[..., end] = chords[..., end] + (
            outwards * bends[..., end] * gaps[end] if edge_order == 2 else 0)
    return result


def gradient(f: Operand, *varargs: Any, axis: ShapeLike | None = None, edge_order: int = 1) -> Any:
    x = inexact(arrays(f, *varargs)[0])
    axes = range(x.ndim) if axis is None else integers(axis)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and not np.ndim(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise InvalidArgumentError(f"{len(spacings)} spacings do not fit {len(axes)} axes")
    results = tuple(xp.moveaxis(_slopes(xp.moveaxis(x, each, -1), spacing, edge_order), -1, each)
                    for each, spacing in zip(axes, spacings))
    return results[0] if len(results) == 1 else results


def trapezoid(y: Operand, x: Operand | None = None, dx: float = 1.0, axis: int = -1) -> Array:
    heights, widths = operands(y, dx if x is None else x)
    heights = xp.moveaxis(heights, axis, -1)
    if x is not None:
        widths = xp.diff(widths if widths.ndim == 1 else xp.moveaxis(widths, axis, -1))
    return xp.sum(widths * (heights[..., 1:] + heights[..., :-1]) / 2.0, axis=-1)


def interp(x: Operand, xp: Operand, fp: Operand, left: float | None = None,
           right: float | None = None, period: float | None = None) -> Array:
    # NumPy's name for the second parameter hides the module, so the work is done apart.
    places, knots, values = map(double, arrays(x, xp, fp))
    return _interpolate(places, knots, values, left, right, period)


def _interpolate(x: Array, knots: Array, values: Array, left: float | None, right: float | None,
                 period: float | None) -> Array:
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise InvalidArgumentError(f"xp and fp must be vectors of one length, not of the shapes "
                                   f"{knots.shape} and {values.shape}")
    if period is not None:
        period, left, right = abs(period), None, None
        x, order = x % period, xp.argsort(knots % period)
        knots, values = knots[order] % period, values[order]
        knots = xp.concatenate([knots[-1:] - period, knots, knots[:1] + period])
        values = xp.concatenate([values[-1:], values, values[:1]])
    above = xp.searchsorted(knots, x, side="right")
    x0, y0, x1, y1 = (xp.take(table, place, mode="clip")
                      for place in (above - 1, above) for table in (knots, values))
    inside = xp.where((x == x0) | (y0 == y1) & ~xp.isnan(x), y0,
                      (y1 - y0) / (x1 - x0) * (x - x0) + y0)
    return xp.where(x < knots[0], values[0] if left is None else left,
                    xp.where(x > knots[-1], values[-1] if right is None else right, inside))


# Signals

def unwrap(p: Operand, discont: float | None = None, axis: int = -1, *,
           period: float = 2 * math.pi) -> Array:
    x = array(p)
    axis, half = as_axis(axis, x.shape), period / 2
    steps = xp.diff(inexact(x), axis=axis)
    wrapped = (steps + half) % period - half
    wrapped = xp.where((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = xp.where(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    result = x.astype(x.dtype if isinstance(period, int) else steps.dtype)
    later = along(axis, slice(1, None))
    result[later] = x[later] + xp.cumsum(jumps, axis=axis)
    return result


def _signals(a: Operand, v: Operand) -> list[Array]:
    signals = _operands.promoted(*atleast_1d(a, v))
    if any(each.ndim != 1 or not each.size for each in signals):
        raise InvalidArgumentError(f"the shapes {signals[0].shape} and {signals[1].shape} are not "
                                   "both vectors with elements")
    return signals


def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    weights, signal = sorted(_signals(a, v), key=len)
    width = len(weights)
    trims = {"full": (0, 0), "same": ((width - 1) // 2, width // 2), "valid": (width - 1,) * 2}
    if mode not in trims:
        raise InvalidArgumentError(f"mode must be full, same or valid, not {mode!r}")
    before, after = trims[mode]
    if signal.dtype.kind in "fc":
        padded = xp.pad(signal, (width // 2, (width - 1) // 2))
        full = xp.conv2d(padded[None], weights[None], address="border")[0]
    else:
        full = sliding_window_view(xp.pad(signal, width - 1), width) @ weights[::-1]
    return full[before:len(full) - after]


def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    signal, pattern = _signals(a, v)
    pattern = xp.conj(pattern) if pattern.dtype.kind == "c" else pattern
    if len(signal) < len(pattern):  # NumPy then centres "same" from the other end
        return convolve(pattern, signal[::-1], mode)[::-1]
    return convolve(signal, pattern[::-1], mode)


# Vectors and polynomials

def cross(a: Operand, b: Operand, axisa: int = -1, axisb: int = -1, axisc: int = -1,
          axis: int | None = None) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = arrays(a, b)
    x, y = xp.moveaxis(x, axisa, -1), xp.moveaxis(y, axisb, -1)
    if x.shape[-1] == y.shape[-1] == 2:
        return x[..., 0] * y[..., 1] - x[..., 1] * y[..., 0]
    return xp.moveaxis(linalg.cross(x, y), -1, axisc)


def polyval(p: Operand, x: Operand) -> Array:
    coefficients, values = arrays(p, x)
    result = xp.zeros_like(values)
    for coefficient in coefficients:
        result = result * values + coefficient
    return result


def _aligned(a1: Operand, a2: Operand) -> list[Array]:
    """Two polynomials, the shorter with leading zeros."""
    both = atleast_1d(a1, a2)
    if any(each.ndim != 1 for each in both):
        raise InvalidArgumentError(f"the shapes {both[0].shape} and {both[1].shape} are not both "
                                   "vectors of coefficients")
    return [xp.pad(each, (max(map(len, both)) - len(each), 0)) for each in both]


def polyadd(a1: Operand, a2: Operand) -> Array:
    return xp.add(*_aligned(a1, a2))


def polysub(a1: Operand, a2: Operand) -> Array:
    return xp.subtract(*_aligned(a1, a2))


def polymul(a1: Operand, a2: Operand) -> Array:
    """It waits, since leading zeros are dropped from both factors."""
    factors = [trim_zeros(each, "f") for each in _aligned(a1, a2)]
    first, second = (each if each.size else xp.pad(each, (0, 1)) for each in factors)
    return convolve(first, second)


def polyder(p: Operand, m: int = 1) -> Array:
    if (coefficients := array(p)).ndim != 1 or m < 0:
        raise InvalidArgumentError(f"the shape {coefficients.shape} has no derivative of order {m}")
    for _ in range(m):
        powers = coefficients.connection.arange(len(coefficients) - 1, 0, -1)
        coefficients = coefficients[:-1] * powers
    return coefficients


def polyfit(x: Operand, y: Operand, deg: int, rcond: float | None = None, *,
            w: Operand | None = None) -> Array:
    """The fit itself is `linalg.lstsq`."""
    places, heights = arrays(x, y)
    places = inexact(places)
    if rcond is None:
        rcond = len(places) * float(np.finfo(places.dtype).eps)
    powers, columns = vander(places, int(deg) + 1), (...,) + (None,) * (heights.ndim - 1)
    if w is not None:
        weights = places.connection.asarray(w)
        powers, heights = powers * weights[:, None], heights * weights[columns]
    # Columns of one size make the problem far better conditioned.
    sizes = linalg.norm(powers, axis=0)
    scaled: Array = linalg.lstsq(powers / sizes, heights, rcond)[0]
    return scaled / sizes[columns]
