"""The array API standard's linear algebra, and the everyday rest of `numpy.linalg`.

Products, norms, `solve`, `inv` and `cholesky` run on the device. The functions that `ON_THE_HOST`
names bring their operands to the host, use NumPy's LAPACK there, and return device arrays. So do
the matrix norms of order 2, -2 and "nuc", which need singular values."""
from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any, Literal, Sequence, Union

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from . import _dtypes, _functions, _operands
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError
from ._functions import matrix_transpose
from ._lapack import (cond, det, eig, eigh, eigvals, eigvalsh, lstsq, matrix_rank, pinv, qr,
                      slogdet, svd, svdvals)
from ._operands import Operand, inexact
from ._products import dot, matmul, tensordot, vecdot

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]

ON_THE_HOST = frozenset(function.__name__ for function in (
    cond, det, eig, eigh, eigvals, eigvalsh, lstsq, matrix_rank, pinv, qr, slogdet, svd, svdvals))

MatrixOrder = Union[float, Literal["fro", "nuc"]]


def _square(x: Any) -> Array:
    a = _operands.checked(x)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the last two axes of shape {a.shape} are not a square matrix")
    return a


def _factor(name: str, operands: Sequence[Array], params: dict[str, Any] | None = None) -> Array:
    """Waits for the device, since only that can tell whether the matrices are regular."""
    try:
        return _operands.ask(operands[0]._connection, name, operands, params)
    except InvalidArgumentError as error:
        is_own = "method" not in error.details
        if is_own and str(error).endswith(("singular", "positive definite")):
            raise LinAlgError(str(error)) from None
        raise


def solve(x1: Operand, x2: Operand, /) -> Array:
    """As `numpy.linalg.solve` of NumPy 2: `x2` is a vector only if it has a single axis."""
    connection = _operands.connection_of(x1, x2)
    a, b = _operands.promoted(*(inexact(connection.asarray(x)) for x in (x1, x2)))
    return _factor("solve", (_square(a), b))


def inv(x: Array, /) -> Array:
    """As `numpy.linalg.inv`."""
    a = inexact(_square(x))
    return solve(a, _functions.eye(a.shape[-1], dtype=a.dtype, device=a.connection))


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """As `numpy.linalg.cholesky`. Only the triangle that the result has is read."""
    return _factor("cholesky", (inexact(_square(x)),), {"upper": bool(upper)})


def tensorsolve(a: Operand, b: Operand, axes: ShapeLike | None = None) -> Array:
    """As `numpy.linalg.tensorsolve`."""
    tensor, right = _operands.promoted(a, b)
    moved = () if axes is None else _dtypes.integers(axes)
    tensor = _functions.moveaxis(tensor, moved, range(-len(moved), 0))
    shape = tensor.shape[right.ndim:]
    matrix = tensor.reshape(math.prod(tensor.shape[:right.ndim]), math.prod(shape))
    return solve(matrix, right.ravel()).reshape(shape)


def tensorinv(a: Array, ind: int = 2) -> Array:
    """As `numpy.linalg.tensorinv`."""
    if ind <= 0:
        raise InvalidArgumentError(f"ind must be positive, not {ind}")
    rows, columns = _operands.checked(a).shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


def matrix_power(x: Array, n: int, /) -> Array:
    """As `numpy.linalg.matrix_power`."""
    square, count = _square(x), operator.index(n)
    if count == 0:
        identity = _functions.eye(square.shape[-1], dtype=square.dtype, device=square.connection)
        return _functions.broadcast_to(identity, square.shape).copy()
    base = inv(square) if count < 0 else square
    result = base
    for bit in f"{abs(count):b}"[1:]:
        result = matmul(result, result)
        if bit == "1":
            result = matmul(result, base)
    return result.copy() if result is square else result


def multi_dot(arrays: Sequence[Operand], *, out: Array | None = None) -> Array:
    """As `numpy.linalg.multi_dot`: a chain of products, in the order that needs least work."""
    if len(arrays) < 2:
        raise InvalidArgumentError(f"multi_dot takes at least two arrays, not {len(arrays)}")
    first, *middle, last = chain = _operands.promoted(*arrays)
    if not middle:
        return dot(first, last, out)
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError("multi_dot takes matrices, of which the first and last may be vectors")
    sides = [math.prod(first.shape[:-1]), *(x.shape[0] for x in chain[1:]),
             math.prod(last.shape[1:])]

    @functools.lru_cache(maxsize=None)
    def best_cut(start: int, stop: int) -> tuple[int, int]:
        return min(((best_cut(start, cut)[0] + best_cut(cut, stop)[0]
                     + sides[start] * sides[cut] * sides[stop], cut)
                    for cut in range(start + 1, stop)), default=(0, start))

    cuts = {(start, stop): best_cut(start, stop)[1]
            for stop in range(len(sides)) for start in range(stop)}
    return _multiply_chain(chain, cuts, 0, len(chain), out)


def _multiply_chain(chain: list[Array], cuts: dict[tuple[int, int], int], start: int, stop: int,
                    out: Array | None = None) -> Array:
    if stop - start == 1:
        return chain[start]
    cut = cuts[start, stop]
    return matmul(_multiply_chain(chain, cuts, start, cut), _multiply_chain(chain, cuts, cut, stop),
                  out)


def outer(x1: Operand, x2: Operand, /) -> Array:
    """The outer product of two vectors. `clmux.outer` flattens other arrays instead."""
    a, b = _operands.promoted(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise InvalidArgumentError(f"outer takes two vectors, not shapes {a.shape} and {b.shape}")
    return a[:, None] * b


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    a, b = (_functions.unstack(x, axis=axis) for x in _operands.promoted(x1, x2))
    if len(a) != 3 or len(b) != 3:
        raise InvalidArgumentError(f"axis {axis} must have 3 elements, not {len(a)} and {len(b)}")
    return _functions.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A read-only view of the diagonals in the last two axes."""
    return _functions.diagonal(x, offset, -2, -1)


def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """The sums of the diagonals in the last two axes."""
    return _functions.trace(x, offset, -2, -1, dtype)


def vector_norm(x: Array, /, *, axis: ShapeLike | None = None, keepdims: bool = False,
                ord: float = 2) -> Array:
    """As `numpy.linalg.vector_norm`."""
    if isinstance(ord, str):
        raise InvalidArgumentError(f"a vector has no norm of the order {ord!r}")
    return _functions.reductions.reduce("vector_norm", inexact(_operands.checked(x)), axis,
                                        keepdims, ord=float(ord))


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: MatrixOrder = "fro") -> Array:
    """As `numpy.linalg.matrix_norm`."""
    if _operands.checked(x).ndim < 2:
        raise InvalidArgumentError(f"a matrix has at least two axes, unlike shape {x.shape}")
    if ord in ("fro", "f"):
        result = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        result = svdvals(x).sum(-1)
    elif not isinstance(ord, str) and abs(ord) in (1, 2, math.inf):
        lengths = (svdvals(x) if abs(ord) == 2
                   else vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1))
        result = vector_norm(lengths, axis=-1, ord=math.copysign(math.inf, ord))
    else:
        raise InvalidArgumentError(f"a matrix has no norm of the order {ord!r}")
    return result[..., None, None] if keepdims else result


def norm(x: Array, ord: Any = None, axis: ShapeLike | None = None, keepdims: bool = False) -> Array:
    """As `numpy.linalg.norm`."""
    axes = _dtypes.as_axes(axis, _operands.checked(x).shape)
    if ord is None and (axis is None or len(axes) == 2) or len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise InvalidArgumentError(f"a norm is taken over one axis or two, not {len(axes)}")
    result = matrix_norm(_functions.moveaxis(x, axes, (-2, -1)), ord=ord)
    return _functions.expand_dims(result, axes) if keepdims else result
