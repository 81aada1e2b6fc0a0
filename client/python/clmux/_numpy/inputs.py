"""How the functions of this folder take their arguments: on one device, wherever they came from."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _default, _functions, _operands
from .._buffer import Buffer
from .._dtypes import FLOAT64

if TYPE_CHECKING:
    from .._array import Array
    from .._connection import Connection


def first_array(value: Any) -> Buffer | None:
    """The first device array in a value, which may be nested lists and tuples."""
    if isinstance(value, Buffer):
        return value
    if isinstance(value, (list, tuple)):
        for each in value:
            if (found := first_array(each)) is not None:
                return found
    return None


def connection_for(*values: Any) -> Connection:
    """That of the first device array among these, or else the default one."""
    found = first_array(values)
    return _default.connection() if found is None else found.connection


def arrays(*values: Any) -> list[Array]:
    """Each as a device array of its own dtype."""
    connection = connection_for(*values)
    return [upload(connection, value) for value in values]


def array(value: Any) -> Array:
    return upload(connection_for(value), value)


def upload(connection: Connection, value: Any) -> Array:
    """Doubles are rounded for a device that lacks them, as any operation's operands are."""
    if isinstance(value, (np.ndarray, np.generic)):
        return connection.asarray(value, _operands.affordable(connection, value.dtype))
    if isinstance(value, Buffer):
        return connection.asarray(value)
    # This stacks a list of device arrays without reading them.
    return _functions.asarray(value, device=connection)


def operands(*values: Any) -> list[Any]:
    """`arrays`, except that beside an array a Python number stays one, and so promotes weakly."""
    if first_array(values) is None:
        return arrays(*values)
    connection = connection_for(*values)
    return [value if type(value) in _operands.PYTHON_NUMBERS else upload(connection, value)
            for value in values]


def double(x: Array) -> Array:
    """In double precision, as far as the device has it."""
    dtype = _operands.affordable(x.connection, np.promote_types(x.dtype, FLOAT64))
    return x.astype(dtype, copy=False)


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis, which is not negative."""
    return (*[slice(None)] * axis, key)
