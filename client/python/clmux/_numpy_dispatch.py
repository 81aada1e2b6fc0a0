"""What NumPy's own ufuncs and functions do when they are given a device array."""
from __future__ import annotations

import functools
import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _elementwise, _functions, _operands, _products, fft
from ._buffer import Buffer
from ._errors import TypeMismatchError, UnsupportedError

if TYPE_CHECKING:
    from ._array import Array


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...],
                keywords: dict[str, Any]) -> Array:
    function: Any = _products.matmul if ufunc is np.matmul else None
    if _elementwise.knows(_operands.connection_of(*inputs, *keywords.get("out", ())),
                          ufunc.__name__):
        function = _functions.elementwise.by_name(ufunc.__name__)
    if function is None or method != "__call__" or set(keywords) - {"out"}:
        call = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        raise UnsupportedError(f"numpy.{call}{' with these keywords' if keywords else ''} does not "
                               "run on the device; use a clmux function, or call numpy() first")
    if "out" in keywords:
        keywords["out"], = keywords["out"]
        if not isinstance(keywords["out"], Buffer):
            raise TypeMismatchError("a result on the device cannot go into a NumPy array; "
                                    "call numpy() on the operand first")
    result: Array = function(*inputs, **keywords)
    return result


_BY_NUMPY_FUNCTION: dict[Any, Any] = {
    getattr(np, name): getattr(_functions, name)
    for name in "sum mean min max any all argmin argmax cumsum histogram".split()
} | {np.amin: _functions.min, np.amax: _functions.max, np.where: _functions.where,
     np.dot: _products.dot, np.take: _functions.take, np.transpose: _functions.transpose,
     np.reshape: lambda x, shape: x.reshape(shape),
     np.ravel: lambda x: x.ravel(), np.real: _functions.real, np.imag: _functions.imag,
     np.fft.fft: fft.fft, np.fft.ifft: fft.ifft, np.fft.rfft: fft.rfft}
_NEED_NO_ELEMENTS = {np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj}


def _on_host(value: Any) -> Any:
    """Read-only, because a change to the copy would be lost."""
    if type(value) in (list, tuple):
        return type(value)(map(_on_host, value))
    if not isinstance(value, Buffer):
        return value
    host = value.numpy()
    host.flags.writeable = False
    return host


_signature_of = functools.lru_cache(maxsize=None)(inspect.signature)


def _runs_on_device(function: Any, args: Any, keywords: Any) -> bool:
    if function not in _BY_NUMPY_FUNCTION or {"dtype", "out"} & set(keywords):
        return False
    if function is np.where and len(args) < 3:
        return False
    try:
        _signature_of(_BY_NUMPY_FUNCTION[function]).bind(*args, **keywords)
    except TypeError:
        return False
    return True


def apply_function(function: Any, args: Any, keywords: Any) -> Any:
    if _runs_on_device(function, args, keywords):
        return _BY_NUMPY_FUNCTION[function](*args, **keywords)
    if isinstance(keywords.get("out"), Buffer):
        raise UnsupportedError(f"numpy.{function.__name__} cannot write to a device array; assign "
                               "its result with out[...] = instead")
    if function not in _NEED_NO_ELEMENTS:
        args, keywords = _on_host(args), {key: _on_host(each) for key, each in keywords.items()}
    # NumPy's own implementation, without another dispatch.
    return np.empty(0).__array_function__(function, (np.ndarray,), args, keywords)
