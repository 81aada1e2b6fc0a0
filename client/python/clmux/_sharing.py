"""An array's memory outside its connection: mappings, names and versions."""
from __future__ import annotations

import contextlib
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np
from numpy.typing import NDArray

from . import _assignment, _lending, _views
from ._dtypes import BOOL
from ._errors import Error, ForkedError, InvalidArgumentError, TimedOutError
from ._memory import Twin

if TYPE_CHECKING:
    from ._array import Array

# Mapping anew costs a fault for each page, but a kept mapping costs a descriptor.
_KEPT_MAPPING_BYTES = 1 << 20
# The daemon cannot be told to stop waiting, so it waits in slices. Ctrl-C lets the slice end.
_WAIT_SLICE_SECONDS = 0.1
_POLL_SECONDS = 0.002


@contextlib.contextmanager
def mapped(array: Array, access: str) -> Iterator[NDArray[Any]]:
    if access not in ("readwrite", "read", "write"):
        raise InvalidArgumentError(f"access must be readwrite, read or write, not {access!r}")
    if access != "read":
        array._check_writable()
    _views.settle(array)
    if array._is_contiguous:
        with _mapped_in_place(array, access) as view:
            yield view
        return
    copy = array.connection.zeros(array.shape, array.dtype) if access == "write" else array._copy()
    has_begun = False
    try:
        with _mapped_in_place(copy, access) as view:
            has_begun = True
            yield view
    finally:
        if access != "read" and has_begun:
            with contextlib.suppress(ForkedError):
                _assignment.assign(array, copy)


@contextlib.contextmanager
def _mapped_in_place(array: Array, access: str) -> Iterator[NDArray[Any]]:
    # The mapping is made through a second id. Freeing that ends it, however the block is left.
    lease = array._alias(array.shape, array.dtype)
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
        # An earlier command's failure skipped the unmap. It is sent again, because only an unmap
        # counts as a write and wakes those who wait for the array.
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


def publish(array: Array, name: str, readonly: bool, persist: bool, durable: bool) -> None:
    arguments: dict[str, Any] = {"readonly": bool(readonly), "persist": bool(persist)}
    if durable:  # an older daemon refuses the key
        arguments["durable"] = True
    _give_name(array, name, "buffer.publish", arguments)
    array._root._is_readonly |= bool(readonly)


def save(array: Array, name: str | None) -> int:
    if name is None:
        return int(array._connection.call("buffer.save", id=array)["version"])
    return int(_give_name(array, name, "buffer.save", {})["version"])


def _give_name(array: Array, name: str, method: str, arguments: dict[str, Any]) -> Any:
    _views.settle(array)
    if not array._is_contiguous:
        raise InvalidArgumentError("only a contiguous array can be published, since other programs "
                                   "see no strides; publish the whole, or a copy()")
    root, channel, handle = array._root, array._channel, _lending.with_lasting_id(array)
    root._expect_change()
    root._is_shared = True  # first, in case the wait is interrupted
    named = handle
    # Only a name that is not durable opens as uint8, which programs that predate bool rely on.
    if array._dtype is BOOL and (method == "buffer.save" or "durable" in arguments):
        named = Twin(array)
        channel.create(named, "buffer.view", {"src": handle, "dtype": "bool"}, 0)
    answer = channel.call(method, {"id": named, "name": name, **arguments})
    array._set_name(name)
    channel.expedite_free(handle)
    channel.expedite_free(root)
    return answer


def wait(array: Array, version: int, timeout: float | None) -> int:
    """Other queues pass whatever stands behind a `buffer.wait`, which would reorder threads' work.

    So this never returns while the daemon still waits, and polls if other threads use its queue."""
    channel = array._channel
    deadline = float("inf") if timeout is None else monotonic() + timeout
    while True:
        polls = channel.shares_queue()
        seconds = 0 if polls else min(max(deadline - monotonic(), 0), _WAIT_SLICE_SECONDS)
        arguments = {"id": array._run()["id"], "version": int(version), "timeout": seconds}
        reply = channel.ask("buffer.wait", arguments, is_work=False)
        try:
            return int(channel.collect(reply)["version"])
        except TimedOutError:
            if monotonic() >= deadline:
                raise TimedOutError(
                    f"the array has not passed version {version} after {timeout} s") from None
        finally:
            channel.wait([reply], 2 * seconds)  # only an interrupt leaves it unanswered
        if polls:
            sleep(_POLL_SECONDS)
