"""NumPy's ufuncs and their methods on device arrays. They run on the device or raise."""
from __future__ import annotations

import itertools
import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _assignment, _elementwise, _indexing, _operands, _products
from .. import _functions as xp
from .._buffer import Buffer
from .._dtypes import INT64, ShapeLike, as_axes, as_axis
from .._errors import InvalidArgumentError, OutOfRangeError, TypeMismatchError, UnsupportedError
from . import parts
from .inputs import along, arrays

if TYPE_CHECKING:
    from .._array import Array

NOT_INTO_HOST = ("a result on the device cannot go into a NumPy array; call numpy() on the operand "
                 "first, or make that array with clmux")

# The ufuncs that are not one elementwise operation of the daemon's.
_COMPOSED: dict[str, Any] = {
    "divmod": parts.divmod, "modf": parts.modf, "frexp": parts.frexp, "ldexp": parts.ldexp,
    "spacing": parts.spacing, "bitwise_count": parts.bitwise_count,
    "matmul": _products.matmul, "vecdot": _products.vecdot,
    "matvec": lambda a, b: _products.matmul(a, b[..., None])[..., 0],
    "vecmat": lambda a, b: _products.matmul(a.conj()[..., None, :], b)[..., 0, :],
}
# The package's own functions have short cuts for a call without keywords.
_PLAIN = {name: getattr(xp, name) for name in xp.elementwise.__all__}
_REDUCTIONS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max",
               "fmin": "nanmin", "fmax": "nanmax", "logical_and": "all", "logical_or": "any"}
_SCANS = {"add": "cumsum", "multiply": "cumprod"}
# Their operands may be grouped in any way, so a few passes over the array reduce or scan it.
_ASSOCIATIVE = frozenset([*_REDUCTIONS, *"""logical_xor bitwise_and bitwise_or bitwise_xor logaddexp
    logaddexp2 hypot gcd lcm""".split()])
# Those that `scatter` can apply at an index.
_COMBINERS = frozenset(
    "add subtract multiply minimum maximum bitwise_and bitwise_or bitwise_xor".split())


def _refuse(ufunc: np.ufunc, method: str) -> UnsupportedError:
    call = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
    return UnsupportedError(f"the ufunc {call} does not run on the device; call numpy() on the "
                            "array first")


def _call(ufunc: np.ufunc, *inputs: Any, out: tuple[Any, ...] = (), where: Any = True,
          dtype: DTypeLike = None, casting: str = "same_kind", **more: Any) -> Any:
    name, targets = ufunc.__name__, out or (None,) * ufunc.nout
    if name in _COMPOSED and where is True:
        given = inputs if dtype is None else [each.astype(dtype) for each in arrays(*inputs)]
        results = _COMPOSED[name](*given, **more)
        if ufunc.nout == 1:
            return _elementwise.store(results, targets[0])
        return tuple(map(_elementwise.store, results, targets))
    if more or not _elementwise.knows(_operands.connection_of(*inputs, *out, where), name):
        raise _refuse(ufunc, "__call__")
    if casting == "unsafe" and targets[0] is not None:
        result = _elementwise.apply(name, inputs, dtype=dtype)
        targets[0][...] = result if where is True else xp.where(
            where, result.astype(targets[0].dtype), targets[0])
        return targets[0]
    return _elementwise.apply(name, inputs, targets[0], where, dtype)


def _prepared(ufunc: np.ufunc, method: str, x: Array, dtype: DTypeLike) -> Array:
    """A new array in the dtype of the result, for a ufunc with no reduction of its own."""
    if ufunc.__name__ not in _ASSOCIATIVE:
        raise _refuse(ufunc, method)
    empty = x.connection.zeros(0, x.dtype if dtype is None else dtype)
    return x.astype(_elementwise.apply(ufunc.__name__, (empty, empty)).dtype)


def _as_terms(x: Array, axis: int, dtype: DTypeLike, has_initial: bool = False) -> Array:
    """What to add up in place of subtracting along an axis: `a - b - c` is `a + -b + -c`."""
    x = x.connection.asarray(x, dtype)
    terms, first = -x, along(axis, slice(1))
    if not has_initial:
        terms[first] = x[first]
    return terms


def _reduce(ufunc: np.ufunc, x: Array, *, axis: ShapeLike | None = 0, dtype: DTypeLike = None,
            keepdims: bool = False, initial: Any = None, where: Any = True) -> Array:
    if ufunc is np.subtract:
        axes = as_axes(axis, x.shape)
        if len(axes) != 1 or initial is None and (where is not True or not x.shape[axes[0]]):
            raise InvalidArgumentError("subtract.reduce takes one axis, and needs `initial` with "
                                       f"`where` or no elements; got axis {axis} of {x.shape}")
        x = _as_terms(x, axes[0], dtype, initial is not None)
        ufunc, dtype = np.add, x.dtype
    if (name := ufunc.__name__) in _REDUCTIONS:
        given = {"dtype": dtype} if name in _SCANS else {}
        given |= {} if initial is None else {"initial": initial}
        reduced: Array = getattr(xp, _REDUCTIONS[name])(
            x if dtype is None else x.astype(dtype, copy=False), axis if x.ndim else None,
            keepdims=keepdims, where=where, **given)
        return reduced
    axes, rows = as_axes(axis, x.shape), _prepared(ufunc, "reduce", x, dtype)
    if where is not True or ufunc.identity is None and initial is None and not x.size:
        raise UnsupportedError(f"numpy.{name}.reduce takes neither where= nor an empty array here")
    rows = xp.moveaxis(rows, axes, tuple(range(len(axes))))
    rows = rows.reshape(math.prod(rows.shape[:len(axes)]), *rows.shape[len(axes):])
    if (start := ufunc.identity if initial is None else initial) is not None:
        first = x.connection.asarray(np.asarray(start).astype(rows.dtype))
        rows = xp.concatenate([xp.broadcast_to(first, (1, *rows.shape[1:])), rows])
    while (half := len(rows) // 2):
        _elementwise.apply(name, (rows[:half], rows[-half:]), rows[:half])
        rows = rows[:-half]
    result = rows[0, ...].copy()
    result._is_scalar = not result.shape
    return xp.expand_dims(result, axes) if keepdims else result


def _accumulate(ufunc: np.ufunc, x: Array, *, axis: int = 0, dtype: DTypeLike = None) -> Array:
    axis = as_axis(axis, x.shape)
    if ufunc is np.subtract:
        x = _as_terms(x, axis, dtype)
        ufunc, dtype = np.add, x.dtype
    if (name := ufunc.__name__) in _SCANS:
        scanned: Array = getattr(xp, _SCANS[name])(x, axis=axis, dtype=dtype)
        return scanned
    # After each pass, an element has taken in twice as many of those before it.
    result, reach = _prepared(ufunc, "accumulate", x, dtype), 1
    while reach < x.shape[axis]:
        later = result[along(axis, slice(reach, None))]
        _elementwise.apply(name, (result[along(axis, slice(-reach))], later), later)
        reach *= 2
    return result


def _outer(ufunc: np.ufunc, a: Any, b: Any, **keywords: Any) -> Any:
    first, second = arrays(a, b)
    return _call(ufunc, first[(...,) + (None,) * second.ndim], second, **keywords)


def _at_in_turns(name: str, x: Array, key: Any, values: tuple[Any, ...]) -> None:
    """Turn n applies the operation to each element that the key selects more than n times."""
    connection, flat = x.connection, x.flatten()
    selected = connection.arange(x.size).reshape(x.shape)[key]
    places = selected.ravel()
    operands = [xp.broadcast_to(_assignment.fitted(each, selected.shape), selected.shape).ravel()
                for each in arrays(x, *values)[1:]]
    ordered = places[order := xp.argsort(places)]
    turns = connection.arange(places.size) - xp.searchsorted(ordered, ordered)
    order = order[xp.argsort(turns)]
    ends = xp.bincount(turns).cumsum().tolist()
    for start, end in itertools.pairwise([0, *ends]):
        inputs = [each[order[start:end]] for each in (places, *operands)]
        result = _elementwise.apply(name, (xp.take(flat, inputs[0], mode="wrap"), *inputs[1:]))
        xp.put(flat, inputs[0], result, mode="wrap")
    x[key] = xp.take(flat, selected, mode="wrap")


def _at(ufunc: np.ufunc, x: Any, key: Any, *values: Any) -> None:
    if not isinstance(x, Buffer):
        raise TypeMismatchError(NOT_INTO_HOST)
    if (name := ufunc.__name__) in _COMBINERS:
        _indexing.combine_at(_operands.checked(x), key, values[0], name)
    elif _elementwise.knows(x.connection, name):
        _at_in_turns(name, _operands.checked(x), key, values)
    else:
        raise _refuse(ufunc, "at")


def _reduceat(ufunc: np.ufunc, a: Any, indices: Any, *, axis: int = 0,
              dtype: DTypeLike = None) -> Array:
    """Starts with the first element of each segment, and combines the others into it.

    A segment ends where the next starts. If that is no later, it has only its first element."""
    x, starts = arrays(a, indices)
    connection, axis = x.connection, as_axis(axis, x.shape)
    if ufunc.__name__ not in _COMBINERS:
        raise _refuse(ufunc, "reduceat")
    if starts.ndim != 1 or starts.size and starts.dtype.kind not in "iu":
        raise InvalidArgumentError(f"reduceat takes a vector of integers, not {starts!r}")
    starts = starts.astype(INT64, copy=False)
    if ((starts < 0) | (starts >= x.shape[axis])).any():
        raise OutOfRangeError(f"the indices of reduceat must be from 0 to {x.shape[axis] - 1}")
    x = x.astype(_reduce(ufunc, connection.zeros(1, x.dtype), dtype=dtype).dtype, copy=False)
    result = xp.take(x, starts, axis=axis, mode="wrap")
    # All the other elements in one list, with the segment and the place in `x` of each.
    counts = xp.maximum(xp.diff(starts, append=x.shape[axis]) - 1, 0)
    segments = xp.repeat(connection.arange(starts.size), counts)
    places = connection.arange(1, segments.size + 1) + (starts + counts - counts.cumsum())[segments]
    _at(ufunc, result, along(axis, segments), xp.take(x, places, axis=axis, mode="wrap"))
    return result


_METHODS: dict[str, Any] = {"__call__": _call, "outer": _outer, "at": _at, "reduce": _reduce,
                            "accumulate": _accumulate, "reduceat": _reduceat}


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...],
                keywords: dict[str, Any]) -> Any:
    """`__array_ufunc__`. Anyone can make a ufunc of any name, so only two libraries' are known."""
    if not any(getattr(sys.modules.get(home), ufunc.__name__, None) is ufunc
               for home in ("numpy", "scipy.special")):
        raise _refuse(ufunc, method)
    if not keywords:
        if method == "__call__" and ufunc.__name__ in _PLAIN:
            return _PLAIN[ufunc.__name__](*inputs)
        return _METHODS[method](ufunc, *inputs)
    if not all(isinstance(each, (Buffer, type(None))) for each in keywords.get("out", ())):
        raise TypeMismatchError(NOT_INTO_HOST)
    keywords = {key: each for key, each in keywords.items() if key not in ("order", "subok")}
    if method in ("__call__", "outer"):
        return _METHODS[method](ufunc, *inputs, **keywords)
    out, = keywords.pop("out", (None,))
    first = _operands.connection_of(*inputs, out, keywords.get("where")).asarray(inputs[0])
    if ufunc in (np.add, np.subtract, np.multiply):
        keywords["dtype"] = xp.reductions.accumulator(first, keywords.get("dtype"), out)
    return xp.reductions.store(_METHODS[method](ufunc, first, *inputs[1:], **keywords), out)
