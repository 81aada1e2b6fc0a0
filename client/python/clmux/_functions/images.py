"""Filters for images, whose last two axes are the height and the width."""
from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from .. import _operands
from .._errors import InvalidArgumentError, TypeMismatchError
from .._operands import Operand

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["conv2d", "gaussian_blur"]

Address = Literal["clamp", "wrap", "mirror", "border"]


def _as_image(x: Array) -> Array:
    if _operands.checked(x).ndim < 2:
        raise InvalidArgumentError(f"an image has at least two axes, unlike shape {x.shape}")
    if x.dtype.kind not in "fc":
        raise TypeMismatchError(f"filters take floating-point or complex images, not {x.dtype}")
    return x


def conv2d(image: Operand, kernel: Operand, *, address: Address = "mirror") -> Array:
    """Convolves the last two axes. The result has the image's shape."""
    pixels, weights = map(_as_image, _operands.promoted(image, kernel))
    return _operands.run(pixels.connection, "conv2d", (pixels, weights), pixels.shape,
                         pixels.dtype, {"address": address})


def gaussian_blur(image: Array, sigma: float | tuple[float, float], *, address: Address = "mirror",
                  truncate: float = 4.0) -> Array:
    """Blurs the last two axes, with a kernel that ends `truncate` sigmas from its centre."""
    params = {"sigma": np.asarray(sigma, float).tolist(), "address": address,
              "truncate": float(truncate)}
    return _operands.run(_as_image(image).connection, "gaussian_blur", (image,), image.shape,
                         image.dtype, params)
