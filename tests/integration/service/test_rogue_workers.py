"""A kernel can take over its worker. Here the test does: it stops one and speaks in its name."""
import contextlib
import ctypes
import os
import re
import signal
import socket
import struct

import pytest

from harness import ROOT, eventually, is_running, process_stat
from users import FIRST, GROUP, SECOND, acting_as, connect_as
from wire import DEADLINE, request

TYPES = re.findall(r"^ +X\((\w+), ", (ROOT / "daemon/common/control.h").read_text(), re.M)
PIDFD_GETFD, CONTROL_FD, FAULT_BYTES = 438, 3, 388


def directive(kind, pid=0, uid=0):
    """A ControlDirective. Kind 1 kills."""
    return struct.pack("QIiIIiIQ", 1, kind, pid, 0, 0, 0, uid, 0)


class Rogue:
    def __init__(self, pid):
        self.pid = pid
        pidfd = os.pidfd_open(pid)
        fd = ctypes.CDLL(None).syscall(PIDFD_GETFD, pidfd, CONTROL_FD, 0)
        os.close(pidfd)
        if fd < 0:
            pytest.skip("needs pidfd_getfd")
        self.channel = socket.socket(fileno=fd)
        self.channel.settimeout(DEADLINE)
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: process_stat(pid)[0], "T")

    def say(self, name, body=bytes(8), times=1):
        with contextlib.suppress(ConnectionError):
            for _ in range(times):
                self.channel.send(struct.pack("I", TYPES.index(name)) + body)


@pytest.fixture
def take_over():
    with contextlib.ExitStack() as stack:
        def take(client):
            rogue = Rogue(client.call("status")["worker"]["pid"])
            stack.enter_context(rogue.channel)
            return rogue
        yield take


@pytest.fixture
def private(start_daemon):
    return start_daemon("--stop-timeout", 0, "--worker-timeout", "unlimited")


def expect_expelled(daemon, rogue, offence):
    eventually(lambda: f"{rogue.pid} of uid {os.getuid()} is lost: the worker {offence}"
               in daemon.log())


def test_a_worker_that_breaks_the_rules_is_expelled(private, take_over):
    for offence, message in [
            ("closed a connection that it never had", dict(name="CLOSED", times=3)),
            ("answered for a connection", dict(name="DECLINED")),
            ("failed without a cause", dict(name="FAULT", body=bytes(FAULT_BYTES))),
            ("asked for status again", dict(name="STATUS_ASK", times=100)),
            ("broke the rules of a directive", dict(name="DIRECTIVE_ASK", body=directive(kind=9))),
            ("sent a message that only", dict(name="STOP"))]:
        rogue = take_over(private.connect())
        rogue.say(**message)
        expect_expelled(private, rogue, offence)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_a_worker_cannot_kill_in_roots_name(start_daemon, take_over, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, "--stop-timeout", 0, socket=folder / "run/socket")
    with acting_as(FIRST, GROUP, ()):
        own = daemon.connect(isolated=True)
    other = connect_as(daemon, SECOND, GROUP)
    rogue = take_over(connect_as(daemon, FIRST, GROUP))
    rogue.say("DIRECTIVE_ASK", directive(kind=1, pid=os.getpid(), uid=0))
    assert f"uid {FIRST} has dropped" in own.receive_until_closed()[-1][2][1]
    other.call("status")
    os.kill(rogue.pid, signal.SIGKILL)


def test_a_socket_is_not_closed_while_it_waits_to_be_sent(private, take_over):
    """Its number would pass to the next client, of any user, and that socket be sent instead."""
    rogue = take_over(private.connect())
    waiting = rogue.channel.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) // 4096 + 10
    for _ in range(waiting):
        private.connect().request("hello")
    observer = private.connect(isolated=True)
    eventually(lambda: max(w["connections"] for w in observer.call("status")["workers"]) > waiting)
    rogue.say("ADOPTED", times=waiting)
    expect_expelled(private, rogue, "answered for a connection")


def test_a_worker_cannot_put_off_its_end(start_daemon, take_over, device):
    # The time-out also covers a worker's start, which takes seconds on a crowded GPU or Rusticl.
    patience = 4 if device["type"] == "cpu" and device["platform"] != "rusticl" else 12
    daemon = start_daemon("--stop-timeout", 0, "--worker-timeout", patience)
    rogue = take_over(daemon.connect(isolated=True))
    rogue.say("CLOSED")
    eventually(lambda: rogue.say("HEARTBEAT") or is_running(rogue.pid), False)


@contextlib.contextmanager
def slow_to_close():
    """A socket whose last close() waits for a peer that never reads."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as slow:
            slow.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    slow.send(bytes(1 << 16))
            slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
            yield slow


@pytest.mark.parametrize("sender", ["client", "worker"])
def test_a_descriptor_that_is_slow_to_close_holds_nobody_up(private, take_over, sender):
    if sender == "client":
        way, message = private.connect().socket, request(1, "hello")
    else:
        way = take_over(private.connect(isolated=True)).channel
        message = struct.pack("=IQ", TYPES.index("READY"), 0)
    with slow_to_close() as slow:
        os.kill(private.pid, signal.SIGSTOP)
        try:
            eventually(lambda: process_stat(private.pid)[0], "T")
            socket.send_fds(way, [message], [slow.fileno()])
            slow.close()
        finally:
            os.kill(private.pid, signal.SIGCONT)
        assert private.status()["faults"] == []
