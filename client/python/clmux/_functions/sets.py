"""Distinct values, in ascending order. All but `isin` wait for their count."""
from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

from .. import _operands
from .._dtypes import BOOL, INT64
from .._operands import Operand
from .elementwise import isnan
from .joining import concatenate
from .selection import nonzero, take
from .sorting import argsort, searchsorted, sort
from .statistics import diff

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


def runs(order: Array, differs: Array, wanted: Sequence[bool]) -> list[Array]:
    """The index of each distinct item, and those of `unique`'s further results that are wanted.

    `order` sorts the items, and `differs` compares each of the sorted ones with the next."""
    connection = order.connection
    is_first = connection.ones(order.size, BOOL)
    is_first[1:] = differs
    starts, = nonzero(is_first)
    results = [order[starts]] * (1 + bool(wanted[0]))
    if wanted[1]:
        results.append(connection.zeros(order.size, INT64))
        results[-1][order] = is_first.cumsum() - 1
    if wanted[2]:
        results.append(diff(starts, append=order.size))
    return results


def _unique_complex(z: Array, wanted: Sequence[bool], equal_nan: bool) -> list[Array]:
    ordered = take(z, order := argsort(z, None))
    differs = ordered[1:] != ordered[:-1]
    firsts, *others = runs(order, differs & ~isnan(ordered[:-1]) if equal_nan else differs, wanted)
    if wanted[1]:
        inverse = int(bool(wanted[0]))
        others[inverse] = others[inverse].reshape(z.shape)
    return [take(z, firsts, mode="wrap"), *others]


def unique(x: Array, /, return_index: bool = False, return_inverse: bool = False,
           return_counts: bool = False, *, equal_nan: bool = True) -> Any:
    """As `numpy.unique`, over all the elements."""
    connection, params = _operands.checked(x).connection, {"equal_nan": bool(equal_nan)}
    wanted = return_index, return_inverse, return_counts
    if x.dtype.kind == "c":
        results = _unique_complex(x, wanted, equal_nan)
        return tuple(results) if any(wanted) else results[0]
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
        table = sort(concatenate([tests, [math.nan]], None, dtype=tests.dtype))  # never empty
        found = take(table, searchsorted(table, elements), mode="clip") == elements
        return ~found if invert else found
    return _operands.run(elements.connection, "isin", (elements, tests), elements.shape, BOOL,
                         {"invert": bool(invert)})
