"""Distinct values, in ascending order. All but `isin` wait for their count."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _operands
from .._dtypes import BOOL
from .._operands import Operand
from .selection import take

if TYPE_CHECKING:
    from .._array import Array

__all__ = ["isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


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


def _values(x: Array, equal_nan: bool) -> Array:
    return _operands.ask(_operands.checked(x).connection, "unique", (x,), {"equal_nan": equal_nan})


def _all(x: Array, equal_nan: bool) -> UniqueAll:
    packed = _operands.ask(_operands.checked(x).connection, "unique_indices", (x,),
                           {"equal_nan": equal_nan})
    middle = (x.size + packed.size) // 2
    inverse, firsts, counts = packed[:x.size], packed[x.size:middle], packed[middle:]
    return UniqueAll(take(x, firsts, mode="wrap"), firsts, inverse.reshape(x.shape), counts)


def unique(x: Array, /, return_index: bool = False, return_inverse: bool = False,
           return_counts: bool = False, *, equal_nan: bool = True) -> Any:
    """As `numpy.unique`, over all the elements."""
    wanted = True, return_index, return_inverse, return_counts
    if not any(wanted[1:]):
        return _values(x, bool(equal_nan))
    return tuple(part for part, is_wanted in zip(_all(x, bool(equal_nan)), wanted) if is_wanted)


def unique_values(x: Array, /) -> Array:
    return _values(x, False)


def unique_all(x: Array, /) -> UniqueAll:
    return _all(x, False)


def unique_counts(x: Array, /) -> UniqueCounts:
    found = _all(x, False)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverse:
    found = _all(x, False)
    return UniqueInverse(found.values, found.inverse_indices)


def isin(x1: Operand, x2: Operand, /, assume_unique: bool = False, invert: bool = False) -> Array:
    """For each element of `x1`, whether it is among those of `x2`."""
    elements, tests = _operands.promoted_exactly(x1, x2)
    return _operands.run(elements.connection, "isin", (elements, tests), elements.shape, BOOL,
                         {"invert": bool(invert)})
