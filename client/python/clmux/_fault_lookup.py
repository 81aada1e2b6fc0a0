"""Finds out from the daemon why a connection was closed without a word."""
from __future__ import annotations

import contextlib
import time
from typing import Any

from ._channel import Channel
from ._errors import DeviceError, DisconnectedError, Error
from ._stream import dial

_FAULT_SECONDS = 2.0


def explain_loss(socket: str, worker_pid: int) -> Error:
    # The supervisor may learn of the worker's end a moment after we do.
    deadline = time.monotonic() + _FAULT_SECONDS
    with contextlib.suppress(Error, OSError), contextlib.closing(Channel(dial(socket))) as channel:
        while True:
            reply = channel.ask("status", {})
            if not channel.wait([reply], 5 * _FAULT_SECONDS):
                break
            status = channel.collect(reply)
            for fault in status["faults"]:
                if worker_pid in (fault["worker_pid"], *fault.get("former_pids", ())):
                    return _describe_fault(fault)
            is_listed = any(worker["pid"] == worker_pid for worker in status["workers"])
            if not is_listed or time.monotonic() > deadline:
                break
            time.sleep(0.05)
    return DisconnectedError(f"the daemon on {socket} stopped or closed the connection; "
                             "see its log, and connect again")


def _describe_fault(fault: dict[str, Any]) -> Error:
    suspect = ""
    if fault["kernel"] is not None:
        suspect = f" (suspected: kernel {fault['kernel']!r} of process {fault['client_pid']})"
    return DeviceError(
        f"{fault['cause']}{suspect}; this worker's buffers are lost, so connect again", fault)
