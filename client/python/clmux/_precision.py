"""What operations do on a device without double precision.

Where NumPy's rules would choose float64 or complex128, as for `ints / 2`, the operation runs in
single precision, and the result's dtype shows it. A comparison gives bools, which would hide such
rounding, so it is either exact or refused. An operation on a device array that holds doubles is
refused before anything is sent."""
from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType
from ._errors import UnsupportedError

_SINGLES = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def single(dtype: DType) -> DType:
    return _SINGLES.get(dtype, dtype)


def refuse_double(dtype: DType, device: dict[str, Any]) -> None:
    if dtype in _SINGLES:
        raise UnsupportedError(
            f"{device['name']} has no double precision, so it cannot compute with {dtype}; "
            f"create the arrays with dtype=np.{_SINGLES[dtype]}")


def equivalent_bound(comparison: str, dtype: DType, bound: Any) -> Any:
    """A bound that needs no doubles, with which elements of `dtype` compare as with `bound`.

    `x < 2.5` is `x < 3` for integers, and likewise for floats with the next float32 up. None if
    there is no such bound."""
    rounds_up = comparison in ("lt", "ge")
    if np.can_cast(dtype, COMPLEX64):
        with np.errstate(over="ignore"):
            exact = np.asarray(bound, COMPLEX128 if np.iscomplexobj(bound) else FLOAT64)
            near = exact.astype(single(exact.dtype))
            wide = near.astype(exact.dtype)
            if comparison in ("eq", "ne"):
                return np.where(wide == exact, near, np.nan).astype(near.dtype)
            beyond = np.nextafter(near, np.float32(np.inf if rounds_up else -np.inf))
            return np.where(wide < exact if rounds_up else wide > exact, beyond, near)
    if dtype.kind not in "iu" or np.ndim(bound) or np.iscomplexobj(bound):
        return None
    number, above_all = float(bound), 2**64
    if math.isnan(number):
        return -above_all if comparison in ("lt", "le") else above_all
    number = min(max(number, -above_all), above_all)
    if comparison in ("eq", "ne") and number % 1:
        return above_all
    return math.ceil(number) if rounds_up else math.floor(number)
