"""DLPack. The daemon's memory is in another process, so every exchange is a copy by the host."""
from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._buffer import Buffer

# DLPack's numbers for the kinds of device.
_CPU, _OPENCL = 1, 4
_NUMPY_TAKES_KEYWORDS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def device_of(array: Buffer) -> tuple[int, int]:
    return _OPENCL, array._connection.device["index"]


def export(array: Buffer, stream: Any, max_version: tuple[int, int] | None,
           dl_device: tuple[int, int] | None, copy: bool | None) -> Any:
    if copy is False or dl_device is not None and tuple(dl_device) != (_CPU, 0):
        raise BufferError("a clmux array can only be exported as a copy on the host, since its "
                          "memory belongs to the daemon")
    if stream is not None:
        raise BufferError(f"a copy on the host takes no stream, but {stream!r} was given")
    keywords: dict[str, Any] = {"max_version": max_version} if _NUMPY_TAKES_KEYWORDS else {}
    return array.numpy().__dlpack__(**keywords)


def on_host(source: Any, copy: bool | None) -> NDArray[Any]:
    """Another library's array, which its library brings to the host if it is elsewhere."""
    if copy is False:
        raise BufferError("another library's array must be copied to the daemon")
    is_elsewhere = _NUMPY_TAKES_KEYWORDS and source.__dlpack_device__()[0] != _CPU
    keywords: dict[str, Any] = {"device": "cpu"} if is_elsewhere else {}
    return np.from_dlpack(source, **keywords)
