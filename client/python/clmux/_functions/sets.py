"""Distinct values, in ascending order. All but `isin` wait for their count."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _operands
from .._dtypes import BOOL
from .._operands import Operand
from .elementwise import isnan, where
from .joining import concatenate
from .selection import take

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def _keys(z: Array, equal_nan: bool) -> Array:
    """Integers that are equal where these complex numbers are, and ordered as NumPy sorts those."""
    has_nan = isnan(z)
    ranks = [unique(where(has_nan, math.nan, part), return_inverse=True, equal_nan=equal_nan)[1]
             for part in (z.real, z.imag)]
    keys: Array = ranks[0] * z.size + ranks[1]
    return keys


def unique(x: Array, /, return_index: bool = False, return_inverse: bool = False,
           return_counts: bool = False, *, equal_nan: bool = True) -> Any:
    """As `numpy.unique`, over all the elements."""
    connection, params = _operands.checked(x).connection, {"equal_nan": bool(equal_nan)}
    wanted = return_index, return_inverse, return_counts
    if x.dtype.kind == "c":
        _, firsts, *others = unique(_keys(x, equal_nan), True, return_inverse, return_counts)
        values = take(x, firsts, mode="wrap")
        return (values, *[firsts] * bool(return_index), *others) if any(wanted) else values
    if not any(wanted):
        return _operands.ask(connection, "unique", (x,), params)
    return tuple(_operands.ask_for_several(connection, "unique", (x,), params, wanted))


def unique_values(x: Array, /) -> Array:
    values: Array = unique(x, equal_nan=False)
    return values


def unique_all(x: Array, /) -> UniqueAll:
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Array, /) -> UniqueCounts:
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Array, /) -> UniqueInverse:
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


def isin(x1: Operand, x2: Operand, /, assume_unique: bool = False, invert: bool = False) -> Array:
    """For each element of `x1`, whether it is among those of `x2`."""
    elements, tests = _operands.promoted_exactly(x1, x2)
    if elements.dtype.kind == "c":
        keys = _keys(concatenate([elements, tests], None), False)
        elements, tests = keys[:elements.size].reshape(elements.shape), keys[elements.size:]
    return _operands.run(elements.connection, "isin", (elements, tests), elements.shape, BOOL,
                         {"invert": bool(invert)})
