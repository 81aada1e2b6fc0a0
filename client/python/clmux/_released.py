"""What the package makes up for in a daemon that lacks the feature `arrays`.

Such a daemon has no bool, no strides and no promotion, and its catalogue has no type rules. Bools
are uint8 there, and every operand is cast before the call."""
from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from . import _dtypes
from ._dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, UINT64, DType, Shape
from ._errors import TypeMismatchError, UnsupportedError

if TYPE_CHECKING:
    from ._array import Array

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_INEXACT = ("sqrt", "exp", "log", "sin", "cos", "tanh", "sigmoid")
_REAL_ONLY = ("lt", "le", "gt", "ge", "minimum", "maximum", "relu", "sigmoid")
_PARTS = ("abs", "real", "imag")
_ON_BOOL = {"add": "maximum", "mul": "minimum", "bitwise_or": "maximum", "bitwise_and": "minimum",
            "bitwise_xor": "ne"}
ELEMENTWISE = frozenset([*_COMPARISONS, *_INEXACT, *_REAL_ONLY, *_PARTS, *_ON_BOOL,
                         *"sub div pow neg conj axpy where".split()])
OPERATIONS = ELEMENTWISE | frozenset(
    "cast complex map sum mean dot min max argmin argmax cumsum histogram transpose frame take "
    "conv2d gaussian_blur matmul fft ifft rfft arange linspace window.hann window.hamming "
    "window.blackman".split())
ALIASES = {"subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div",
           "power": "pow", "equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le",
           "greater": "gt", "greater_equal": "ge", "negative": "neg", "absolute": "abs",
           "conjugate": "conj"}


def too_old(what: str) -> UnsupportedError:
    return UnsupportedError(f"this daemon is too old for {what}; upgrade it")


@functools.lru_cache(maxsize=None)
def plan(name: str, dtype: DType) -> tuple[str, DType, DType]:
    """The daemon's elementwise operation, the dtype of its operands and that of its result."""
    if name not in ELEMENTWISE:
        raise too_old(name)
    if dtype is BOOL and name in _ON_BOOL:
        return _ON_BOOL[name], BOOL, BOOL
    if name.startswith("bitwise"):
        raise TypeMismatchError(f"with this daemon, & | ^ and ~ take bool arrays, not {dtype}")
    if dtype.kind == "c" and name in _REAL_ONLY:
        raise TypeMismatchError(f"{name} takes real numbers, not {dtype}")
    if name in _COMPARISONS:
        return name, dtype, BOOL
    if dtype is BOOL and name in ("sub", "neg"):
        raise TypeMismatchError("a bool array cannot be negated or subtracted; use ~ or ^")
    if dtype is BOOL and name in ("pow", "conj", "axpy"):
        dtype = _dtypes.canonical(np.int8)
    elif name == "div" and dtype.kind in "biu":
        dtype = FLOAT64
    elif name in _INEXACT:
        dtype = _dtypes.promote(dtype, FLOAT16)
    return name, dtype, _dtypes.real_part(dtype) if name in _PARTS else dtype


def summed(x: Array) -> tuple[Array, DType]:
    """What to add up in place of the array, and the dtype of the sum."""
    kind = x.dtype.kind
    return x.view(np.int8) if kind == "b" else x, {
        "b": INT64, "i": INT64, "u": UINT64}.get(kind, x.dtype)


def reduce(run: Callable[..., Array], name: str, x: Array, axes: Shape) -> Array:
    """One axis at a time, or all at once. The reduced axes stay, with one element each."""
    if name == "any":
        return reduce(run, "sum", x.astype(BOOL, copy=False), axes) != 0
    if name == "all":
        return ~reduce(run, "any", ~x.astype(BOOL, copy=False), axes)
    dtype = INT64 if name.startswith("arg") else x.dtype
    if name == "sum":
        x, dtype = summed(x)
    elif name == "mean" and x.dtype.kind in "biu":
        x, dtype = (x, FLOAT64) if x.connection._has_fp64 else (x.astype(FLOAT32), FLOAT32)
    elif name != "mean" and x.dtype.kind == "c":
        raise TypeMismatchError(f"{name} takes real numbers, not {x.dtype}")
    if len(axes) == x.ndim:
        return run(x.connection, name, (x,), (1,) * x.ndim, dtype, {"keepdims": True}, x.nbytes)
    if len(axes) > 1 and dtype is FLOAT16:  # partial results must not be rounded to it
        return reduce(run, name, x.astype(FLOAT32), axes).astype(dtype)
    for axis in axes:
        params: dict[str, Any] = {"axis": axis, "keepdims": True}
        x = run(x.connection, name, (x,), (*x.shape[:axis], 1, *x.shape[axis + 1:]), dtype, params,
                x.nbytes)
    return x if axes else x.astype(dtype)
