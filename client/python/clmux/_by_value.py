"""An unpublished array in a pickle: its values, which go to the receiver's default connection."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _default
from ._errors import Error, NoDaemonError, fresh

if TYPE_CHECKING:
    from ._array import Array

_OURS = ("connection", "device", "fetch", "mapped", "numpy", "publish")


class ArrayWithoutDaemon:
    """An array that was unpickled where no daemon answers. It can only be described and passed on.

    Dask's scheduler unpickles all that it forwards, usually on a machine with no device. And a
    pool loses a task that fails to unpickle, and then waits for it for ever."""

    def __init__(self, values: NDArray[Any], reason: Error) -> None:
        self._values, self._reason = values, reason
        self.shape, self.dtype, self.ndim = values.shape, values.dtype, values.ndim
        self.size, self.nbytes = values.size, values.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self._values,)

    def __getattr__(self, name: str) -> Any:
        """Only an array's own attributes need the daemon. Libraries probe for others."""
        if name.startswith("_") or not hasattr(np.ndarray, name) and name not in _OURS:
            raise AttributeError(name)
        raise fresh(self._reason)

    def __array__(self, *arguments: Any, **keywords: Any) -> Any:
        raise fresh(self._reason)


def unpickle(values: NDArray[Any]) -> Array | ArrayWithoutDaemon:
    try:
        connection = _default.connection()
    except NoDaemonError as error:
        return ArrayWithoutDaemon(values, fresh(error))
    return connection.asarray(values)
