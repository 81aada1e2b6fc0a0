"""Fourier transforms, as in `numpy.fft` and the array API standard. Single precision stays single.

`n` or `s` cuts the input, or pads it with zeros. `norm` is "backward" (or None), "ortho" or
"forward".
"""
from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _default, _dtypes, _elementwise, _functions, _operands
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

__all__ = ["fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn",
           "ifftshift", "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn"]

_TO_HALF = ("rfft", "ihfft", "rfftn")
_FROM_HALF = ("irfft", "hfft", "irfftn")


def _transform(name: str, x: Array, axes: list[int], lengths: list[int | None], norm: str | None,
               params: dict[str, Any], out: Array | None) -> Array:
    """The daemon would refuse the same calls, but only at the next wait."""
    if norm not in (None, "backward", "ortho", "forward"):
        raise InvalidArgumentError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    if name in _TO_HALF and x.dtype.kind == "c":
        raise TypeMismatchError(f"{name} takes a real array, not {x.dtype}")
    points = [x.shape[axis] if n is None else n for axis, n in zip(axes, lengths)]
    if name in _FROM_HALF and lengths[-1] is None:
        points[-1] = 2 * (points[-1] - 1)
    for axis, n in zip(axes, points):
        if n < 1:
            raise InvalidArgumentError(f"axis {axis} of shape {x.shape} has no points to transform"
                                       + f": {n} are asked for" * (n != x.shape[axis]))
    if lengths[0] is not None and "axes" in params:
        params["s"] = points
    elif lengths[0] is not None:
        params["n"] = points[0]
    if norm is not None:
        params["norm"] = norm

    extents = [*points[:-1], points[-1] // 2 + 1 if name in _TO_HALF else points[-1]]
    shape = list(x.shape)
    # The order in which the axes are transformed, which matters if one is repeated.
    for axis, extent in list(zip(axes, extents))[::1 if name in _FROM_HALF else -1]:
        shape[axis] = extent
    spectrum = _operands.affordable(x.connection, _dtypes.promote_weakly(x.dtype, 1j))
    real = _dtypes.real_part(spectrum)
    source = _operands.cast(x, spectrum if x.dtype.kind == "c" else real)
    result = _operands.run(x.connection, name, (source,), tuple(shape),
                           real if name in _FROM_HALF else spectrum, params)
    return result if out is None else _elementwise.store(result, out)


def _along_one(name: str, x: Array, n: int | None, axis: int, norm: str | None,
               out: Array | None) -> Array:
    axis = _dtypes.as_axis(axis, _operands.checked(x).shape)
    return _transform(name, x, [axis], [n if n is None else operator.index(n)], norm,
                      {"axis": axis}, out)


def _along_several(name: str, x: Array, s: Sequence[int] | None, axes: Sequence[int] | None,
                   norm: str | None, out: Array | None) -> Array:
    shape = _operands.checked(x).shape
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    chosen = [_dtypes.as_axis(axis, shape) for axis in axes]
    if s is not None and len(s) != len(chosen):
        raise InvalidArgumentError(f"s has {len(s)} items, but axes has {len(chosen)}")
    if not chosen:
        if name in _TO_HALF + _FROM_HALF:
            raise InvalidArgumentError(f"{name} needs at least one axis to transform along")
        return x.copy() if out is None else _elementwise.store(x, out)
    lengths: list[int | None] = [None] * len(chosen) if s is None else [
        shape[axis] if n == -1 else operator.index(n) for axis, n in zip(chosen, s)]
    return _transform(name, x, chosen, lengths, norm, {"axes": chosen}, out)


def fft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
        out: Array | None = None) -> Array:
    """The discrete Fourier transform along one axis."""
    return _along_one("fft", x, n, axis, norm, out)


def ifft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
         out: Array | None = None) -> Array:
    """The inverse of `fft`."""
    return _along_one("ifft", x, n, axis, norm, out)


def rfft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
         out: Array | None = None) -> Array:
    """The first n // 2 + 1 bins of a real array's transform."""
    return _along_one("rfft", x, n, axis, norm, out)


def irfft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
          out: Array | None = None) -> Array:
    """The inverse of `rfft`. Without `n` it has 2 * (bins - 1) points."""
    return _along_one("irfft", x, n, axis, norm, out)


def hfft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
         out: Array | None = None) -> Array:
    """The real transform of a Hermitian signal, of which `x` is the first half."""
    return _along_one("hfft", x, n, axis, norm, out)


def ihfft(x: Array, n: int | None = None, axis: int = -1, norm: str | None = None,
          out: Array | None = None) -> Array:
    """The inverse of `hfft`."""
    return _along_one("ihfft", x, n, axis, norm, out)


def fftn(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = None,
         norm: str | None = None, out: Array | None = None) -> Array:
    """`fft` along several axes."""
    return _along_several("fftn", x, s, axes, norm, out)


def fft2(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = (-2, -1),
         norm: str | None = None, out: Array | None = None) -> Array:
    """`fft` along two axes."""
    return _along_several("fftn", x, s, axes, norm, out)


def ifftn(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = None,
          norm: str | None = None, out: Array | None = None) -> Array:
    """`ifft` along several axes."""
    return _along_several("ifftn", x, s, axes, norm, out)


def ifft2(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = (-2, -1),
          norm: str | None = None, out: Array | None = None) -> Array:
    """`ifft` along two axes."""
    return _along_several("ifftn", x, s, axes, norm, out)


def rfftn(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = None,
          norm: str | None = None, out: Array | None = None) -> Array:
    """`fft` along several axes, except for `rfft` along the last of them."""
    return _along_several("rfftn", x, s, axes, norm, out)


def rfft2(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = (-2, -1),
          norm: str | None = None, out: Array | None = None) -> Array:
    """`fft` along two axes, except for `rfft` along the last of them."""
    return _along_several("rfftn", x, s, axes, norm, out)


def irfftn(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = None,
           norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `rfftn`."""
    return _along_several("irfftn", x, s, axes, norm, out)


def irfft2(x: Array, s: Sequence[int] | None = None, axes: Sequence[int] | None = (-2, -1),
           norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `rfft2`."""
    return _along_several("irfftn", x, s, axes, norm, out)


def _frequencies(function: Callable[[int, float], NDArray[Any]], n: int, d: float,
                 dtype: DTypeLike, device: Connection | None) -> Array:
    """They are computed on the host, so that a device without fp64 still rounds them only once."""
    connection = _default.connection(device)
    wanted = (_operands.affordable(connection, _dtypes.FLOAT64) if dtype is None
              else _dtypes.canonical(dtype))
    if wanted.kind != "f":
        raise TypeMismatchError(f"frequencies need a float dtype, not {wanted}")
    if operator.index(n) < 1 or d == 0:
        raise InvalidArgumentError(f"n must be at least 1, and d not 0; they are {n} and {d}")
    return connection.asarray(function(operator.index(n), float(d)).astype(wanted))


def fftfreq(n: int, d: float = 1.0, device: Connection | None = None, *,
            dtype: DTypeLike = None) -> Array:
    """The frequency of each bin of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.fftfreq, n, d, dtype, device)


def rfftfreq(n: int, d: float = 1.0, device: Connection | None = None, *,
             dtype: DTypeLike = None) -> Array:
    """The frequency of each bin of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.rfftfreq, n, d, dtype, device)


def _shift(x: Array, axes: ShapeLike | None, direction: int) -> Array:
    shape = _operands.checked(x).shape
    chosen = [_dtypes.as_axis(axis, shape)
              for axis in (range(len(shape)) if axes is None else _dtypes.integers(axes))]
    return _functions.roll(x, [direction * (shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: Array, axes: ShapeLike | None = None) -> Array:
    """Moves the bin of frequency 0 to the middle of each axis."""
    return _shift(x, axes, 1)


def ifftshift(x: Array, axes: ShapeLike | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)
