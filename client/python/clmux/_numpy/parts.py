"""The ufuncs that take numbers apart, and `ldexp`, which puts them together again.

The daemon has no operation for any of them, so they are composed.
`frexp` and `ldexp` work on the bits, and are exact."""
from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _functions as xp
from .. import _operands
from .._dtypes import FLOAT16, FLOAT32, DType, promote
from .._errors import TypeMismatchError
from .._operands import Operand, inexact
from .inputs import array, arrays

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["bitwise_count", "frexp", "ldexp", "modf", "spacing"]


def divmod(x1: Operand, x2: Operand) -> tuple[Array, Array]:
    return xp.floor_divide(x1, x2), xp.remainder(x1, x2)


def modf(x: Operand, /) -> tuple[Array, Array]:
    """As `numpy.modf`."""
    whole = xp.trunc(values := inexact(array(x)))
    return xp.copysign(xp.where(xp.isinf(values), 0, values - whole), values), whole


def _as_float(name: str, x: Array) -> tuple[Array, DType]:
    """The numbers in single precision at least, and the dtype of the result."""
    _operands.check_real(name, x)
    dtype = _operands.affordable(x.connection, promote(x.dtype, FLOAT16))
    return _operands.cast(x, promote(dtype, FLOAT32)), dtype


def frexp(x: Operand, /) -> tuple[Array, Array]:
    """As `numpy.frexp`."""
    values, dtype = _as_float("frexp", array(x))
    info = np.finfo(values.dtype)
    # A subnormal number has no exponent of its own until it has been scaled up.
    is_subnormal = abs(values) < float(info.tiny)
    bits = xp.where(is_subnormal, values * 2.0 ** info.nmant, values).view(f"i{values.itemsize}")
    exponent = ((bits >> info.nmant) & (2 ** info.nexp - 1)) - (info.maxexp - 2)
    mantissa = (bits - (exponent << info.nmant)).view(values.dtype)
    exponent = xp.where(is_subnormal, exponent - info.nmant, exponent)
    has_parts = xp.isfinite(values) & (values != 0)
    return (_operands.cast(xp.where(has_parts, mantissa, values), dtype),
            xp.where(has_parts, exponent, 0).astype(np.int32, copy=False))


def ldexp(x1: Operand, x2: Operand, /) -> Array:
    """As `numpy.ldexp`."""
    given, shift = arrays(x1, x2)
    if not np.can_cast(shift.dtype, np.int64):
        raise TypeMismatchError(f"ldexp takes exponents that fit int64, not {shift.dtype}")
    values, dtype = _as_float("ldexp", given)
    info = np.finfo(values.dtype)
    result, exponent = frexp(values)
    reach = 4 * info.maxexp  # a shift beyond it overflows or underflows any number
    total = xp.clip(exponent + xp.clip(shift.astype(np.int64, copy=False), -reach, reach),
                    info.minexp - info.nmant - 2, info.maxexp + 1).astype(f"i{values.itemsize}")
    # Two to the power of each half is a normal number, and only the second product can round.
    for half in total >> 1, total - (total >> 1):
        result = result * ((half + (info.maxexp - 1)) << info.nmant).view(values.dtype)
    return _operands.cast(result, dtype)


def spacing(x: Operand, /) -> Array:
    """As `numpy.spacing`."""
    values = _operands.cast(given := array(x), _as_float("spacing", given)[1])
    # NumPy steps away from zero, but upwards in half precision.
    is_downwards = (values < 0) & (values.dtype is not FLOAT16)
    infinity = values.dtype.type(np.inf)
    step = xp.nextafter(values, xp.where(is_downwards, -infinity, infinity)) - values
    return xp.where(xp.isinf(values), np.nan, step)


def bitwise_count(x: Operand, /) -> Array:
    """As `numpy.bitwise_count`: the number of ones in the absolute value."""
    if (given := array(x)).dtype.kind not in "biu":
        raise TypeMismatchError(f"bitwise_count takes integers, not {given.dtype}")
    bits, ones = abs(given).astype(f"u{given.itemsize}", copy=False), 256 ** given.itemsize - 1
    # Neighbouring fields of 1, 2 and 4 bits are added, which leaves each byte with its own count.
    for width in 1, 2, 4:
        mask = ones // (2 ** width + 1)
        bits = (bits & mask) + ((bits >> width) & mask)
    # This product has the sum of all the bytes in its highest one.
    total: Array = (bits * (ones // 255)) >> 8 * (given.itemsize - 1)
    return total.astype(np.uint8, copy=False)
