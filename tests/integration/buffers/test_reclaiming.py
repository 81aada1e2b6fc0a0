"""However a client ends, the daemon gets back all that it held, and then goes to sleep."""
import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import descriptor_count, eventually, process_stat
from programs import COMMON, SlowKernel, unique_source
from wire import DEADLINE, MIB, Client, notification, request

# Connects the socket it is given, which makes it the peer, and waits to be killed.
PEER = """
import socket, sys
peer = socket.socket(fileno=int(sys.argv[1]))
peer.connect(sys.argv[2])
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def client_of_another_process(daemon):
    """The test drives the connection, but to the daemon it belongs to the child."""
    with Client(None) as client:
        descriptor = client.socket.fileno()
        with subprocess.Popen([sys.executable, "-IS", "-c", PEER, str(descriptor), daemon.socket],
                              pass_fds=[descriptor], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as child:
            assert child.stdout.readline()
            client.socket.settimeout(DEADLINE)
            yield client, child


def resources(daemon, observer):
    status = observer.call("status")
    worker = status["worker"]["pid"]
    return dict(clients=len(status["clients"]), live_bytes=status["pool"]["live_bytes"],
                descriptors=(descriptor_count(daemon.pid), descriptor_count(worker)),
                memfds=Path(f"/proc/{worker}/maps").read_text().count("memfd:"))


@pytest.fixture
def reclaims_everything(daemon):
    observer = daemon.connect()
    SlowKernel(observer)  # drivers open files when they are first used
    before = None
    while before != (before := resources(daemon, observer)):
        time.sleep(0.01)
    yield
    eventually(lambda: resources(daemon, observer), before)


def idle(client):
    pass


def mid_message(client):
    client.send(notification("buffer.write", id=1, data=bytes(MIB))[:MIB // 2])


def mid_kernel(client):
    SlowKernel(client, 0.1).start(client.create("u32", 1))
    client.request("buffer.read", id=1, shm=2)


def mid_build(client):
    client.request("program.build", source=unique_source())


def unread_answers(client):
    client.send((request(1, "buffer.read", id=1) + request(2, "shm.create", bytes=1)) * 20)


def halted(client):
    client.notify("nonsense")


def acquire(daemon, client):
    client.create("u8", MIB, id=1)
    client.call("shm.create", id=2, bytes=MIB)
    client.build(COMMON)
    assert daemon.holdings()[1] == MIB


STATES = [idle, mid_message, mid_kernel, mid_build, unread_answers, halted]


@pytest.mark.parametrize("state", STATES)
def test_a_client_closes(daemon, reclaims_everything, state):
    with daemon.connect() as client:
        acquire(daemon, client)
        state(client)
        daemon.status()  # gives the daemon a turn to get into that state


@pytest.mark.parametrize("state", STATES)
def test_a_client_is_killed(daemon, reclaims_everything, state):
    with client_of_another_process(daemon) as (client, child):
        acquire(daemon, client)
        state(client)
        client.close()
        daemon.status()
        child.kill()


def test_the_peer_dies_while_its_socket_lives_on_elsewhere(daemon, reclaims_everything):
    with client_of_another_process(daemon) as (client, child):
        acquire(daemon, client)
        assert child.pid in [entry["pid"] for entry in daemon.status()["clients"]]
        child.kill()
        client.receive_until_closed()
        eventually(daemon.holdings, (1, 0))


def test_connections_that_never_finish_a_message(daemon, reclaims_everything):
    hello = request(1, "hello", name="brief")
    for length in range(len(hello) + 1):
        with daemon.connect() as client:
            client.send(hello[:length])


def activity(pid):
    """Clock ticks used, and the context switches of each thread."""
    switches = {}
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = Path(f"/proc/{pid}/task/{thread}/status").read_text()
            if not status.startswith("Name:\tcuda"):  # NVIDIA's driver wakes its own threads
                switches[thread] = re.findall(r"ctxt_switches:\s*(\d+)", status)
    return process_stat(pid)[11:13], switches


def test_an_idle_daemon_uses_no_cpu(daemon, client):
    target = client.create("u32", 1)
    SlowKernel(client, 0.01).start(target)
    client.call("sync")
    daemon.connect().send(request(1, "hello")[:-1])
    not_reading = daemon.connect()
    not_reading.send(request(1, "buffer.read", id=not_reading.create("u8", MIB)) * 10)
    pids = daemon.pid, daemon.worker_pid()

    def slept_throughout():
        before = [activity(pid) for pid in pids]
        time.sleep(1.1)
        return before == [activity(pid) for pid in pids]
    time.sleep(0.1)
    eventually(slept_throughout)
