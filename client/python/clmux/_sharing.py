"""An array's memory outside its connection: mappings, names and pickles."""
from __future__ import annotations

import contextlib
from time import monotonic
from typing import Any, Iterator

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _indexing
from ._array import Array
from ._dtypes import Shape, wire_layout
from ._errors import (Error, ForkedError, InvalidArgumentError, TimedOutError, TypeMismatchError,
                      fresh)

# Mapping anew costs a fault for each page, but a kept mapping costs a descriptor.
_KEPT_MAPPING_BYTES = 1 << 20
# The daemon cannot be told to stop waiting, so Ctrl-C and other threads get their turn this often.
_WAIT_SLICE_SECONDS = 0.25


@contextlib.contextmanager
def mapped(array: Array, access: str) -> Iterator[NDArray[Any]]:
    if access not in ("readwrite", "read", "write"):
        raise InvalidArgumentError(f"access must be readwrite, read or write, not {access!r}")
    if access != "read":
        array._check_writable()
    # Freeing an id ends its mapping, so with one of its own nothing can leave the array mapped.
    lease = _indexing.view(array, array.shape)
    try:
        answer = array._channel.call("buffer.map", {"id": lease, "access": access})
        view = _view_pages(array, answer, is_writable=access != "read")
        try:
            yield view
        finally:
            view.flags.writeable = False
            with contextlib.suppress(ForkedError):
                _unmap(lease)
    finally:
        lease.free()


def _unmap(lease: Array) -> None:
    try:
        lease._channel.call("buffer.unmap", {"id": lease})
    except Error:
        # An earlier command's failure skipped it, and only an unmap tells followers of the write.
        with contextlib.suppress(Error):
            lease._channel.call("buffer.unmap", {"id": lease})
        raise


def _view_pages(array: Array, answer: dict[str, Any], is_writable: bool) -> NDArray[Any]:
    """The view owns its pages, which the daemon cannot shrink: one that escapes cannot fault."""
    descriptor, offset = answer.pop("fds")[0], answer["offset_bytes"]
    if not array.nbytes:
        return np.ndarray(array.shape, array.dtype, bytearray() if is_writable else b"")
    if array._pages is not None and array._pages[:2] == (answer["memory"], is_writable):
        pages = array._pages[2]
    else:
        pages = descriptor.map(offset + array.nbytes, is_writable)
    if array.nbytes >= _KEPT_MAPPING_BYTES:
        array._pages = answer["memory"], is_writable, pages
    # frombuffer holds the mapping's export, so not even closing the mmap by hand can unmap it.
    return np.frombuffer(pages, array.dtype, array.size, offset).reshape(array.shape)


def publish(array: Array, name: str, readonly: bool, persist: bool) -> None:
    root, channel = array._root, array._channel
    root._is_shared = True  # first, in case the wait is interrupted
    channel.call("buffer.publish", {
        "id": array, "name": name, "readonly": bool(readonly), "persist": bool(persist)})
    root._is_readonly |= bool(readonly)
    array._name = name
    channel.expedite_free(array)
    channel.expedite_free(root)


def wait(array: Array, version: int, timeout: float | None) -> int:
    deadline = float("inf") if timeout is None else monotonic() + timeout
    while True:
        seconds = min(max(deadline - monotonic(), 0), _WAIT_SLICE_SECONDS)
        try:
            return int(array._channel.call(
                "buffer.wait", {"id": array, "version": int(version), "timeout": seconds},
            )["version"])
        except TimedOutError:
            if monotonic() >= deadline:
                raise TimedOutError(
                    f"the array has not passed version {version} after {timeout} s") from None


def reduce(array: Array) -> tuple[Any, ...]:
    connection = array._connection
    if array._name is None:
        raise TypeMismatchError("only a published array can be pickled; call publish(name) on it, "
                                "or send its numpy() instead")
    if connection._is_isolated:
        raise TypeMismatchError("no other process can open an isolated connection's arrays")
    return _unpickle, (array._channel.path, connection.device["index"], array._name, array._shape,
                       array._dtype)


def _unpickle(socket: str, device: int, name: str, shape: Shape, dtype: DTypeLike) -> Array:
    from ._connection import connection_to  # which imports this module

    expected = Array(connection_to(socket, device), shape, _dtypes.storable(dtype))
    try:
        opened = expected.connection.open(name)
        if wire_layout(opened.shape, opened.dtype) != wire_layout(shape, expected.dtype):
            raise TypeMismatchError(f"the name {name!r} has passed to another array, {opened!r}")
    except Error as error:
        # A pool loses a task that fails to unpickle, and then waits for it for ever.
        expected._absence = fresh(error)
        return expected
    opened._shape, opened._dtype = shape, expected.dtype  # the wire has no bools or structures
    return opened
