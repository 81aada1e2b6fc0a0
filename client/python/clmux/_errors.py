"""One exception class for each of the protocol's error codes, and the library's own."""
from __future__ import annotations

from typing import Any

__all__ = [
    "Error", "AlreadyExistsError", "BadMessageError", "BuildFailedError", "BusyError",
    "DeviceError", "DisconnectedError", "DiskError", "ForkedError", "InvalidArgumentError",
    "NoDaemonError", "NotFoundError", "OutOfMemoryError", "OutOfRangeError",
    "PermissionDeniedError", "QuotaExceededError", "TimedOutError", "TooLargeError",
    "TypeMismatchError", "UnknownMethodError", "UnsupportedError"]


class Error(Exception):
    """The base of every clmux exception. `code` is stable; the message is for people."""

    code = "error"

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}


class BadMessageError(Error):
    """One side could not make sense of the other. The connection is closed."""
    code = "bad_message"


class UnknownMethodError(Error):
    """The daemon is too old for this call."""
    code = "unknown_method"


class InvalidArgumentError(Error, ValueError):
    """An argument is malformed or at odds with another."""
    code = "invalid_argument"


class NotFoundError(Error, LookupError):
    """There is no such name, kernel or device, or the object was freed or never created."""
    code = "not_found"


class AlreadyExistsError(Error):
    """The name is in use."""
    code = "already_exists"


class TypeMismatchError(Error, TypeError):
    """An object, element or kernel argument is of the wrong type."""
    code = "type_mismatch"


class IndexTypeError(TypeMismatchError, IndexError):
    """Something cannot be an index. NumPy raises `IndexError` for that."""


class OutOfRangeError(Error, IndexError, OverflowError):
    """An index passes the end, or an integer does not fit its type."""
    code = "out_of_range"


class TooLargeError(Error):
    """Past a limit of the device or the protocol."""
    code = "too_large"


class QuotaExceededError(Error):
    """Past a budget. `details` has `requested`, `used` and `limit`."""
    code = "quota_exceeded"


class OutOfMemoryError(Error):
    """The device or the host has no room."""
    code = "out_of_memory"


class BuildFailedError(Error):
    """The compiler refused the source. `details` has its `log`, and so does the message."""
    code = "build_failed"


class PermissionDeniedError(Error):
    """The caller may not do this."""
    code = "permission_denied"


class UnsupportedError(Error):
    """The device, the daemon or this package cannot do this."""
    code = "unsupported"


class BusyError(Error):
    """The array is mapped in a way that rules this out."""
    code = "busy"


class TimedOutError(Error, TimeoutError):
    """A wait reached its time-out."""
    code = "timed_out"


class DiskError(Error):
    """A durable name's file is damaged, or cannot be read or written."""
    code = "disk_error"


class DeviceError(Error, ConnectionError):
    """The device failed or the daemon's worker was lost. The connection is closed."""
    code = "device_error"


class NoDaemonError(Error, ConnectionError):
    """No daemon could be reached or started."""
    code = "no_daemon"


class DisconnectedError(Error, ConnectionError):
    """The connection is closed, and everything it held is gone."""
    code = "disconnected"


class ForkedError(Error):
    """The connection belongs to the parent of this process."""
    code = "forked"


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()}


def make(code: str, message: str, details: dict[str, Any] | None = None) -> Error:
    error = _CLASSES.get(code, Error)(message, details)
    error.code = code
    return error


def from_wire(fields: list[Any]) -> Error:
    code, message = fields[:2]
    details = fields[2] if len(fields) > 2 else {}
    if "method" in details and "cause" in details:
        # The daemon's own sentence tells those who speak the protocol how to resume the queue.
        message = (f"an earlier {details['method']} failed, and the commands queued behind it "
                   f"were skipped: {details['cause']}")
    if details.get("log"):
        # The summary leaves out the line that the message quotes from the log.
        summary = None if "method" in details else details.get("summary")
        message = f"{summary or message}:\n{details['log'].rstrip()}"
    return make(code, message, details)


def fresh(error: Error) -> Error:
    """A copy to raise. A stored exception would keep every frame of its traceback alive."""
    return make(error.code, str(error), dict(error.details))
