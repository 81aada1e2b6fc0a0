"""`pad`. The daemon has the modes that only copy elements, and the others are composed here."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Callable, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _dtypes, _operands, _views
from .._errors import InvalidArgumentError, UnsupportedError
from . import reductions
from .elementwise import floor, rint, where
from .joining import concatenate
from .quantiles import median

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["pad"]

Mode = Literal["constant", "edge", "empty", "linear_ramp", "maximum", "mean", "median", "minimum",
               "reflect", "symmetric", "wrap"]
_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": reductions.max, "minimum": reductions.min, "mean": reductions.mean, "median": median}


def _pairs(values: Any, rank: int, title: str) -> Any:
    try:
        return np.broadcast_to(np.asarray(values), (rank, 2))
    except ValueError:
        raise InvalidArgumentError(f"{title} must be one value, a pair, or a pair for each of the "
                                   f"{rank} axes, unlike {values!r}") from None


def _counts(values: Any, rank: int, title: str) -> list[list[int]]:
    pairs = _pairs(values, rank, title)
    if pairs.dtype.kind not in "iu" or (pairs < 0).any():
        raise InvalidArgumentError(f"{title} must be whole numbers from 0, not {values!r}")
    counts: list[list[int]] = pairs.tolist()
    return counts


# Each of these gives the `width` elements that go before those of the last axis.

def _statistic(lines: Array, width: int, mode: str, length: int) -> Array:
    value = _STATISTICS[mode](lines[..., :length], -1, keepdims=True)
    if lines.dtype.kind in "iu" and value.dtype.kind == "f":
        value = rint(value)
    return _views.broadcast(_operands.cast(value, lines.dtype), (*lines.shape[:-1], width))


def _ramp(lines: Array, width: int, end: complex) -> Array:
    wide = _operands.affordable(lines.connection, _dtypes.promote(lines.dtype, _dtypes.FLOAT64))
    rise = _operands.cast(lines[..., :1], wide) - end
    steps = lines.connection.arange(width, dtype=_dtypes.real_part(wide))
    slope = rise / width
    if lines.dtype.kind not in "iu":
        return _operands.cast(steps * slope + end, lines.dtype)
    # NumPy divides in another order if any line is level. The last bit decides where `floor` lands.
    ramp = where((slope == 0).any(), steps / width * rise, steps * slope) + end
    return _operands.cast(floor(ramp), lines.dtype)


def _odd_reflection(lines: Array, width: int, repeats_edge: bool) -> Array:
    """A border that is wider than the array is reflected in turn, by whole periods."""
    skip, extent = int(not repeats_edge), lines.shape[-1]
    if extent == 1:
        return _views.broadcast(lines, (*lines.shape[:-1], width))
    while (missing := width + extent - lines.shape[-1]):
        mirrored = lines[..., skip:skip + missing][..., ::-1]
        lines = concatenate([2 * lines[..., :1] - mirrored, lines], -1, dtype=lines.dtype)
    return lines[..., :width]


def _with_borders(x: Array, widths: list[list[int]], settings: list[list[Any]],
                  border: Callable[[Array, int, Any], Array]) -> Array:
    """One axis after another, so that the corners follow from the borders of earlier axes."""
    if not any(map(any, widths)):
        return x.copy()
    for axis, ((before, after), (first, last)) in enumerate(zip(widths, settings)):
        lines = x.swapaxes(axis, -1)
        parts = [lines]
        if before:
            parts.insert(0, border(lines, before, first))
        if after:
            parts.append(border(lines[..., ::-1], after, last)[..., ::-1])
        if before or after:
            x = concatenate([part.swapaxes(axis, -1) for part in parts], axis)
    return x


def pad(x: Array, /, pad_width: ArrayLike, mode: Mode = "constant", *,
        constant_values: ArrayLike = 0, end_values: ArrayLike = 0,
        stat_length: ArrayLike | None = None,
        reflect_type: Literal["even", "odd"] = "even") -> Array:
    widths = _counts(pad_width, _operands.checked(x).ndim, "pad_width")
    if mode not in get_args(Mode):
        raise UnsupportedError(f"the device pads in the modes {get_args(Mode)}, not {mode!r}")
    if reflect_type not in ("even", "odd"):
        raise InvalidArgumentError(f"reflect_type must be even or odd, not {reflect_type!r}")
    mode = "constant" if mode == "empty" else mode
    if mode != "constant" and any(any(pair) and not extent
                                  for pair, extent in zip(widths, x.shape)):
        raise InvalidArgumentError(f"an empty axis of {x.shape} can only be padded with a constant")
    values = _pairs(constant_values, x.ndim, "constant_values")
    shape = tuple(extent + sum(pair) for extent, pair in zip(x.shape, widths))
    if not x.ndim or not math.prod(shape):
        return x.copy().reshape(shape)
    if mode in _STATISTICS:
        lengths = ([[extent] * 2 for extent in x.shape] if stat_length is None
                   else _counts(stat_length, x.ndim, "stat_length"))
        return _with_borders(x, widths, lengths,
                             lambda lines, width, length: _statistic(lines, width, mode, length))
    if mode == "linear_ramp":
        return _with_borders(x, widths, _pairs(end_values, x.ndim, "end_values").tolist(), _ramp)
    if mode in ("reflect", "symmetric") and reflect_type == "odd":
        return _with_borders(x, widths, [[mode == "symmetric"] * 2] * x.ndim, _odd_reflection)
    value = _operands.as_input(x.connection, values[0, 0].item(), x.dtype)
    result = _operands.run(x.connection, "pad", (x, value), shape, x.dtype,
                           {"widths": [width for pair in widths for width in pair], "mode": mode})
    if mode == "constant" and np.ndim(constant_values):
        # Later axes decide the corners.
        for axis, ((before, after), (first, last)) in enumerate(zip(widths, values)):
            rows = result.swapaxes(0, axis)
            rows[:before], rows[len(rows) - after:] = first, last
    return result
