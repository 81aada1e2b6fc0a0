"""NumPy's ufuncs and their methods on device arrays. They run on the device or raise."""
from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _elementwise, _indexing, _operands, _products
from .. import _functions as xp
from .._buffer import Buffer
from .._dtypes import ShapeLike, as_axes, as_axis
from .._errors import TypeMismatchError, UnsupportedError
from . import parts
from .inputs import along, arrays

if TYPE_CHECKING:
    from .._array import Array

NOT_INTO_HOST = ("a result on the device cannot go into a NumPy array; call numpy() on the operand "
                 "first, or make that array with clmux")

# The ufuncs that are not one elementwise operation of the daemon's.
_COMPOSED: dict[str, Any] = {
    "divmod": parts.divmod, "modf": parts.modf, "frexp": parts.frexp, "ldexp": parts.ldexp,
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


def _reduce(ufunc: np.ufunc, x: Array, *, axis: ShapeLike | None = 0, dtype: DTypeLike = None,
            keepdims: bool = False, initial: Any = None, where: Any = True) -> Array:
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


def _at(ufunc: np.ufunc, x: Any, key: Any, values: Any = None) -> None:
    if not isinstance(x, Buffer):
        raise TypeMismatchError(NOT_INTO_HOST)
    if ufunc.__name__ not in _COMBINERS:
        raise _refuse(ufunc, "at")
    _indexing.combine_at(_operands.checked(x), key, values, ufunc.__name__)


def _reduceat(ufunc: np.ufunc, a: Any, indices: Any, *, axis: int = 0,
              dtype: DTypeLike = None) -> Array:
    """Starts with the first element of each segment, and combines the others into it."""
    x, starts = arrays(a, indices)
    axis = as_axis(axis, x.shape)
    if ufunc.__name__ not in _ASSOCIATIVE or ufunc.__name__ not in _COMBINERS:
        raise _refuse(ufunc, "reduceat")
    if (starts[1:] < starts[:-1]).any() | (starts < 0).any():
        raise UnsupportedError("on the device, reduceat needs indices that rise from 0 or more")
    x = x.astype(_reduce(ufunc, x.connection.zeros(1, x.dtype), dtype=dtype).dtype, copy=False)
    result, places = xp.take(x, starts, axis=axis), x.connection.arange(x.shape[axis])
    segments = xp.searchsorted(starts, places, side="right") - 1
    others = (segments >= 0) & ~xp.isin(places, starts)
    _at(ufunc, result, along(axis, segments[others]), x[along(axis, others)])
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
    return _elementwise.store_exactly(_METHODS[method](ufunc, first, *inputs[1:], **keywords), out)
