"""Matrix and inner products."""
from __future__ import annotations

from typing import TYPE_CHECKING

from . import _dtypes, _operands
from ._errors import InvalidArgumentError, TypeMismatchError, UnsupportedError
from ._ledger import PROMPT_BYTES
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array


def matmul(x1: Operand, x2: Operand, /) -> Array:
    """As `numpy.matmul`, for floating-point and complex arrays."""
    a, b = _operands.promoted(x1, x2)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise InvalidArgumentError(f"cannot multiply shapes {a.shape} and {b.shape} as matrices")
    if a.ndim == b.ndim == 1:
        return _inner(a, b)
    if a.dtype.kind not in "fc":
        raise TypeMismatchError(f"matmul takes floating-point or complex arrays, not {a.dtype}")
    columns = b.shape[-1:] if b.ndim > 1 else ()
    shape = _dtypes.broadcast(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns
    return _operands.run(a.connection, "matmul", (a, b), shape, a.dtype, None, PROMPT_BYTES)


def dot(a: Operand, b: Operand, /) -> Array:
    """As `numpy.dot`, where `b` has at most two axes."""
    first, second = _operands.promoted(a, b)
    if not first.ndim or not second.ndim:
        return first * second
    if second.ndim > 2:
        raise UnsupportedError(f"dot takes no second operand of shape {second.shape}; use matmul")
    return matmul(first, second)


def _inner(a: Array, b: Array) -> Array:
    if a.dtype.kind == "b":
        return (a & b).sum() > 0
    return _operands.run(a.connection, "dot", (a, b), (), a.dtype, None, a.nbytes)
