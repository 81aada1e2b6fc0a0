"""The functions of `clmux.linalg` that use NumPy's LAPACK on the host.

They wait for their operands, and return arrays on the same device."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Literal, NamedTuple

import numpy as np

from . import _dtypes, _operands
from ._buffer import Buffer
from ._dtypes import COMPLEX64, FLOAT64
from ._errors import InvalidArgumentError
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array

_ABSENT: Any = object()


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _on_host(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, or a list of its results."""
    connection = _operands.connection_of(*arguments)

    def upload(values: Any) -> Array:
        host = np.asarray(values)
        array = connection.asarray(host, _operands.affordable(connection, host.dtype))
        array._is_scalar = not host.ndim
        return array

    results = function(*(each.numpy() if isinstance(each, Buffer) else each for each in arguments))
    return list(map(upload, results)) if isinstance(results, tuple) else upload(results)


def _as_complex(x: Array) -> Array:
    return _operands.cast(x, _dtypes.promote(x.dtype, COMPLEX64))


def det(x: Array, /) -> Array:
    """As `numpy.linalg.det`."""
    result: Array = _on_host(np.linalg.det, x)
    return result


def slogdet(x: Array, /) -> SlogdetResult:
    """As `numpy.linalg.slogdet`."""
    return SlogdetResult(*_on_host(np.linalg.slogdet, x))


def eig(x: Array, /) -> EigResult:
    """As `numpy.linalg.eig`. The standard wants complex results even where they are real."""
    return EigResult(*map(_as_complex, _on_host(np.linalg.eig, x)))


def eigvals(x: Array, /) -> Array:
    """The eigenvalues of `eig`."""
    return _as_complex(_on_host(np.linalg.eigvals, x))


def eigh(x: Array, /, UPLO: Literal["L", "U"] = "L") -> EigResult:
    """As `numpy.linalg.eigh`."""
    return EigResult(*_on_host(np.linalg.eigh, x, UPLO))


def eigvalsh(x: Array, /, UPLO: Literal["L", "U"] = "L") -> Array:
    """As `numpy.linalg.eigvalsh`."""
    result: Array = _on_host(np.linalg.eigvalsh, x, UPLO)
    return result


def qr(x: Array, /, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> Any:
    """As `numpy.linalg.qr`."""
    results = _on_host(np.linalg.qr, x, mode)
    return results if mode == "r" else QRResult(*results)


def svd(x: Array, /, full_matrices: bool = True, compute_uv: bool = True,
        hermitian: bool = False) -> Any:
    """As `numpy.linalg.svd`."""
    results = _on_host(np.linalg.svd, x, full_matrices, compute_uv, hermitian)
    return SVDResult(*results) if compute_uv else results


def svdvals(x: Array, /) -> Array:
    """The singular values, largest first."""
    result: Array = svd(x, compute_uv=False)
    return result


def _precision_of(x: Array) -> float:
    """The relative tolerance that the standard takes for granted."""
    dtype = x.dtype if x.dtype.kind in "fc" else FLOAT64
    return max(x.shape[-2:], default=1) * float(np.finfo(dtype).eps)


def pinv(x: Array, /, rcond: Operand | None = None, hermitian: bool = False, *,
         rtol: Operand | None = _ABSENT) -> Array:
    """As `numpy.linalg.pinv` of NumPy 2: `rtol=None` asks for the standard's tolerance."""
    if rtol is not _ABSENT and rcond is not None:
        raise InvalidArgumentError("give rcond or rtol, not both")
    if rtol is not _ABSENT:
        rcond = _precision_of(_operands.checked(x)) if rtol is None else rtol
    result: Array = _on_host(np.linalg.pinv, x, 1e-15 if rcond is None else rcond, hermitian)
    return result


def matrix_rank(x: Array, /, tol: Operand | None = None, hermitian: bool = False, *,
                rtol: Operand | None = None) -> Array:
    """As `numpy.linalg.matrix_rank` of NumPy 2."""
    if tol is not None and rtol is not None:
        raise InvalidArgumentError("give tol or rtol, not both")

    def rank(a: Any, absolute: Any, relative: Any) -> Any:
        if a.ndim < 2:
            return np.int64(a.any())
        values = np.linalg.svd(a, compute_uv=False, hermitian=hermitian)
        limit = values.max(-1, initial=0) * relative if absolute is None else absolute
        return np.count_nonzero(values > np.asarray(limit)[..., None], axis=-1)

    result: Array = _on_host(rank, x, tol,
                             _precision_of(_operands.checked(x)) if rtol is None else rtol)
    return result


def cond(x: Array, p: Any = None) -> Array:
    """As `numpy.linalg.cond`."""
    result: Array = _on_host(np.linalg.cond, x, p)
    return result


def lstsq(a: Operand, b: Operand, rcond: float | None = None) -> tuple[Array, ...]:
    """As `numpy.linalg.lstsq`: the solution, the residuals, the rank and the singular values."""
    return tuple(_on_host(np.linalg.lstsq, a, b, rcond))
