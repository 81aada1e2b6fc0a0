"""The array API's description of this package."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _default, _dtypes, _operands
from ._dtypes import COMPLEX128, FLOAT16, FLOAT64, INT64, DType
from ._functions.datatypes import isdtype

if TYPE_CHECKING:
    from ._connection import Connection


class Info:
    """From `__array_namespace_info__`. A device is a `Connection`."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True,
                "max dimensions": _dtypes.RANK_MAX}

    def default_device(self) -> Connection:
        return _default.connection()

    def devices(self) -> tuple[Connection, ...]:
        """The process's open connections, the default first."""
        return tuple(dict.fromkeys([_default.connection(), *_default.open_connections()]))

    def default_dtypes(self, *, device: Connection | None = None) -> dict[str, DType]:
        connection = _default.connection(device)
        return {"real floating": _operands.affordable(connection, FLOAT64),
                "complex floating": _operands.affordable(connection, COMPLEX128),
                "integral": INT64, "indexing": INT64}

    def dtypes(self, *, device: Connection | None = None,
               kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """Those of the standard with which the device computes. Float16 is not among them."""
        connection = _default.connection(device)
        return {dtype.name: dtype for dtype in _dtypes.WIRE_NAMES
                if dtype is not FLOAT16 and _operands.affordable(connection, dtype) is dtype
                and (kind is None or isdtype(dtype, kind))}


def __array_namespace_info__() -> Info:
    return Info()
