"""Keeps an array's trips to the host from being silent, and writes to such a copy from being lost.

NumPy asks an array before it runs one of its functions on it, but only if the array is an argument
itself. An array in a list, or one given to SciPy, is simply converted, by the same call that serves
the program's own `np.asarray(x)`. The calling frames are the only way to tell these apart."""
from __future__ import annotations

import os
import sys
import warnings
import weakref
import zlib
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError, UnsupportedError

if TYPE_CHECKING:
    from ._buffer import Buffer
    from ._connection import Connection

# What libraries call a parameter that they write to.
_OUTPUTS = frozenset(["out", "output"])
_NDIMAGE_OUTPUTS = _OUTPUTS | {"distances", "indices"}
_WOULD_WRITE = ("{} would write to a copy of this device array; assign its result with out[...] = "
                "instead, or pass the view from mapped()")
# These exist to bring an array to the host.
_CONVERTERS = ("numpy.asarray_chkfinite", "numpy.require")


class HostFallbackWarning(UserWarning):
    """A function has copied a device array to the host, and computed there."""


def fallback_setting(given: bool | None) -> bool:
    if given is not None:
        return bool(given)
    setting = os.environ.get("CLMUX_HOST_FALLBACK") or "1"
    if setting not in ("0", "1"):
        raise InvalidArgumentError(f"CLMUX_HOST_FALLBACK is {setting!r}, but must be 0 or 1")
    return setting == "1"


def _module_of(frame: FrameType) -> str:
    if frame.f_code.co_filename == "<__array_function__ internals>":  # NumPy 1's wrappers
        return "numpy"
    return str(frame.f_globals.get("__name__"))


def _package_of(frame: FrameType) -> str:
    return _module_of(frame).partition(".")[0]


def warn_once(connection: Connection, function: str, advice: str,
              deed: str = "copies a device array to the host") -> None:
    """The warning points at the nearest code that is neither ours nor NumPy's nor SciPy's."""
    if function in connection._warned_about:
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and _package_of(frame) in ("clmux", "numpy", "scipy"):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{function} {deed}; {advice}", HostFallbackWarning, level)
    connection._warned_about.add(function)  # not reached while warnings are errors


def _is_output_of(frame: FrameType, array: Buffer, outputs: frozenset[str] = _OUTPUTS) -> bool:
    code = frame.f_code
    names = outputs.intersection(code.co_varnames[:code.co_argcount + code.co_kwonlyargcount])
    return any(frame.f_locals.get(name) is array for name in names)


def _library_call(caller: FrameType) -> tuple[str, list[FrameType]]:
    """The function of NumPy or SciPy that the program has called, and the frames up to its own."""
    frames = [caller]
    while (outer := frames[-1].f_back) is not None and _package_of(outer) in ("numpy", "scipy"):
        frames.append(outer)
    name = frames[-1].f_code.co_name
    if name in ("__call__", "__getitem__", "__init__"):  # of `np.vectorize`, `np.r_` and the like
        name = type(frames[-1].f_locals.get("self")).__name__
    return f"{_package_of(frames[-1])}.{name}", frames


def refuse_as_output(array: Buffer, caller: FrameType | None) -> None:
    """For a test of the array's class in that frame.

    `scipy.ndimage.label` and others ignore an output that is no ndarray, and make a new one."""
    if (caller is not None and _module_of(caller).startswith("scipy.ndimage")
            and _is_output_of(caller, array, _NDIMAGE_OUTPUTS)):
        raise UnsupportedError(_WOULD_WRITE.format(_library_call(caller)[0]))


def _check_library(array: Buffer, caller: FrameType) -> None:
    """For a conversion inside NumPy or SciPy."""
    function, frames = _library_call(caller)
    outer = frames[-1].f_back
    if (outer is not None and _package_of(outer) == "clmux" or function in _CONVERTERS
            or any(_module_of(frame).startswith("numpy.testing") for frame in frames)):
        return
    if any(_is_output_of(frame, array) for frame in frames):
        raise UnsupportedError(_WOULD_WRITE.format(function))
    if not array.ndim:  # NumPy would have had a plain number here
        return
    connection = array.connection
    if function.startswith("scipy."):
        if not connection._host_fallback:
            warn_once(connection, function, "some of SciPy stays on the device with "
                      "SCIPY_ARRAY_API=1, and the rest can be given x.numpy()")
        return
    advice = ("join arrays with clmux.stack or clmux.r_, make the other operands device arrays, or "
              "else call numpy() first")
    if not connection._host_fallback:
        raise UnsupportedError(f"{function} would copy a device array to the host; {advice}")
    warn_once(connection, function, advice)


def _warn_if_changed(data: memoryview, checksum: int, function: str) -> None:
    if zlib.crc32(data) != checksum:
        warnings.warn(f"{function} wrote to a host copy of a device array, which itself has not "
                      "changed; assign with x[...] = instead", RuntimeWarning)


def _watched(host: NDArray[Any], function: str) -> NDArray[Any]:
    """The same array, which warns at its end if it was changed. It may only have been read."""
    data = host.reshape(-1).view(np.uint8).data
    # An array over a memoryview is the base of all its views, so it outlives them.
    flat = np.frombuffer(data, host.dtype)
    weakref.finalize(flat, _warn_if_changed, data, zlib.crc32(data), function)
    return flat.reshape(host.shape)


def convert(array: Buffer, dtype: Any, copy: bool | None, caller: FrameType | None) -> NDArray[Any]:
    """`__array__`, as called from that frame."""
    if copy is False:
        raise InvalidArgumentError("a device array must be copied to the host, or mapped")
    if caller is not None and _package_of(caller) in ("numpy", "scipy"):
        _check_library(array, caller)
    host: NDArray[Any] = np.asarray(array.numpy(), dtype)
    if copy:
        return host
    # The caller has not asked for a copy, so it may expect its writes to reach the array.
    if not array.connection._host_fallback:
        host.flags.writeable = False
    elif caller is not None and host.dtype == array.dtype:  # a cast is a copy in NumPy too
        if _package_of(caller) == "scipy":
            return _watched(host, _library_call(caller)[0])
        if _is_output_of(caller, array):
            return _watched(host, caller.f_code.co_name)
    return host
