"""clmuxd under a service manager, which these tests play themselves."""
import contextlib
import fcntl
import os
import re
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest

from harness import CLMUXD, eventually
from programs import SlowKernel
from host import check_absence_is_meant
from wire import DEADLINE, Client, refused

needs_libsystemd = pytest.mark.skipif(b"sd_notify" not in CLMUXD.read_bytes(),
                                      reason="clmuxd was built without libsystemd")


def test_libsystemd_is_not_left_out_by_accident():
    """The tests that need it would all be skipped."""
    if b"sd_notify" not in CLMUXD.read_bytes():
        check_absence_is_meant("clmuxd was built without libsystemd")


# Only the new process knows its pid, and what its standard error is.
LAUNCHER = """exec 3<&0 </dev/null
export LISTEN_PID=$$ WATCHDOG_PID=$$ JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2)
exec "$@" """


class Manager:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.path = folder / "socket"
        self.listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.listener.bind(str(self.path))
        self.listener.listen()
        self.notices = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind(str(folder / "notify"))
        self.notices.settimeout(DEADLINE)

    def start(self, *flags, passed=None, **variables):
        with open(self.folder / "log", "wb") as log:
            process = subprocess.Popen(
                ["sh", "-c", LAUNCHER, "sh", CLMUXD, "--socket", self.folder / "unused",
                 "--cache-dir", self.folder / "cache", *map(str, flags)],
                stdin=passed or self.listener, stderr=log,
                env={**os.environ, "LISTEN_FDS": "1", "NOTIFY_SOCKET": str(self.folder / "notify"),
                     **variables})
        self.stack.callback(process.wait, DEADLINE)
        self.stack.callback(process.terminate)
        return process

    def connect(self):
        return self.stack.enter_context(Client(self.path))

    def notice(self):
        return dict(line.split("=", 1) for line in self.notices.recv(4096).decode().splitlines())

    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture
def manager(folder):
    with contextlib.ExitStack() as stack:
        yield Manager(folder, stack)


@needs_libsystemd
def test_clients_wait_on_the_socket_through_a_start_and_a_restart(manager):
    early = manager.connect()
    asked = early.request("status")
    first = manager.start("--stop-timeout", 100)
    assert manager.notice()["READY"] == "1"
    status = early.result(asked)
    assert status["daemon"]["pid"] == first.pid
    inherited = Path(f"/proc/{status['worker']['pid']}/environ").read_bytes()
    assert not re.search(b"NOTIFY_SOCKET=|LISTEN_FDS=|WATCHDOG_PID=", inherited)

    slow, target = SlowKernel(early), early.create("u32", 1)
    slow.start(target)
    running = early.request("buffer.read", id=target, as_="list")
    eventually(lambda: has_been_read(early))
    first.terminate()
    stopping = manager.notice()
    assert stopping["STOPPING"] == "1" and int(stopping["EXTEND_TIMEOUT_USEC"]) > 100e6
    late = manager.connect()
    asked = late.request("status")
    assert early.result(running)["data"] == [7]
    assert first.wait(DEADLINE) == 0 and not late.has_answer()

    second = manager.start()
    assert late.result(asked)["daemon"]["pid"] == second.pid
    assert f"listening on {manager.path}" in manager.log()
    assert not (manager.folder / "unused").exists()


def has_been_read(client):
    unread = fcntl.ioctl(client.socket, termios.TIOCOUTQ, bytes(4))
    return not any(unread)


@needs_libsystemd
def test_a_daemon_that_cannot_serve_is_never_ready(manager, folder):
    (folder / "vendors").mkdir()
    process = manager.start(OCL_ICD_VENDORS=str(folder / "vendors"), OCL_ICD_FILENAMES="")
    assert process.wait(DEADLINE) == 1 and "STOPPING" in manager.notice()
    assert manager.log().startswith("<3>no OpenCL device") and manager.path.is_socket()


@needs_libsystemd
def test_the_wrong_kind_of_socket_is_refused(manager):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams:
        assert manager.start(passed=datagrams).wait(DEADLINE) == 1
    assert "not a listening Unix stream socket" in manager.log()


@needs_libsystemd
def test_the_watchdog_is_fed_while_idle(manager):
    process = manager.start(WATCHDOG_USEC="60000")
    while "READY" not in manager.notice():
        pass
    assert [manager.notice() for _ in range(3)] == [{"WATCHDOG": "1"}] * 3
    process.terminate()
    while "STOPPING" not in manager.notice():
        pass
    manager.notices.close()


@needs_libsystemd
def test_reloads_are_announced_and_logged_with_priorities(manager, folder):
    file = folder / "clmuxd.conf"
    process = manager.start("--optional-config", file)
    assert manager.notice()["READY"] == "1"
    for text, remark, line in [("?", "failed", f"<3>{file}:1: "),
                               ("spin = 0", "restart", "<4>a restart is needed"),
                               ("log-level = debug", "Serving", "<6>reloaded")]:
        file.write_text(text)
        process.send_signal(signal.SIGHUP)
        assert manager.notice().keys() == {"RELOADING", "MONOTONIC_USEC"}
        ready = manager.notice()
        assert ready["READY"] == "1" and remark in ready["STATUS"]
        assert f"\n{line}" in manager.log()
    manager.connect().call("hello")
    eventually(lambda: bool(re.search("^<7>.* has connected", manager.log(), re.M)))


def test_the_log_names_clients_and_limits_a_flood(start_daemon):
    daemon = start_daemon("--client-memory", "1K", env={"JOURNAL_STREAM": "1:1"})
    client = daemon.connect()
    for _ in range(300):
        with refused("quota_exceeded"):
            client.create("u8", 2048)
    client.send(b"\xc1")
    who = f"pid {os.getpid()} of uid {os.geteuid()}"
    eventually(lambda: bool(re.search(f"warning: .*dropped {who}", daemon.log())))
    assert 40 <= daemon.log().count(f'{who} got quota_exceeded from "buffer.create"') < 300
    assert "left out" in daemon.log()
