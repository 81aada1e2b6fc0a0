"""A daemon that lasts for one `with` block."""
from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from ._errors import NoDaemonError
from ._stream import dial

_START_SECONDS = 120
_STOP_SECONDS = 30
# Its input ends when this process does, however that happens.
_GUARD = 'read -r _; kill "$1"; rm -rf "$2"'


@contextlib.contextmanager
def private_daemon(*flags: str, executable: str | os.PathLike[str] = "clmuxd") -> Iterator[str]:
    """Runs `clmuxd` with these flags, and gives the path of its socket.

    `CLMUX_SOCKET` is set meanwhile, so `connect()` finds it here and in child processes. Its
    durable names go with it, unless it is given a `--state-dir`."""
    owner, previous = os.getpid(), os.environ.get("CLMUX_SOCKET")
    with contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="clmux-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        socket, log = str(folder / "socket"), folder / "log"
        daemon = _start([os.fspath(executable), "--socket", socket, *flags], log, folder / "state")
        cleanup.callback(_stop, daemon)
        watched, held = os.pipe()
        cleanup.callback(os.close, watched)
        cleanup.callback(os.close, held)
        cleanup.callback(_stop, subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "clmux-guard", str(daemon.pid), folder], stdin=watched,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True))
        _await_socket(daemon, socket, log)
        cleanup.callback(_set_socket_variable, previous)
        _set_socket_variable(socket)
        try:
            yield socket
        finally:
            if os.getpid() != owner:
                cleanup.pop_all()


def _start(command: list[str], log: Path, state: Path) -> subprocess.Popen[bytes]:
    with log.open("wb") as output:
        try:
            # In a session of its own, Ctrl-C at the terminal does not reach it.
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                    env={**os.environ, "STATE_DIRECTORY": str(state)},
                                    start_new_session=True)
        except FileNotFoundError:
            raise NoDaemonError(f"cannot find {command[0]}; install clmux, put its bin folder on "
                                "PATH, or pass executable=") from None


def _await_socket(daemon: subprocess.Popen[bytes], socket: str, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(NoDaemonError):
            return dial(socket).close()
        time.sleep(0.005)
    raise NoDaemonError(f"clmuxd did not start:\n{log.read_text(errors='replace').rstrip()}")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _set_socket_variable(value: str | None) -> None:
    if value is None:
        os.environ.pop("CLMUX_SOCKET", None)
    else:
        os.environ["CLMUX_SOCKET"] = value
