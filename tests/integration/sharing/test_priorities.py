"""Giving and changing priorities, and dropping clients."""
import contextlib
import os
import signal

import pytest

from cli_support import FAILED, USAGE, Shell
from harness import BIN_DIR, eventually
from programs import SlowKernel
from users import FIRST, GROUP, SECOND, connect_as
from wire import refused

PID = os.getpid()
DEFAULT = "low" if os.getpriority(os.PRIO_PROCESS, 0) > 0 else "normal"
root_only = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def own_priority(status):
    """Of the client that asked."""
    worker = status["worker"]
    (own,) = (each for each in status["clients"]
              if (each["worker"], each["client"]) == (worker["pid"], worker["client"]))
    return own["priority"]


def priority_of(client):
    return own_priority(client.call("status"))


def last_words(client):
    *_, (_, msgid, (code, message, details), _) = client.receive_until_closed()
    assert (msgid, code, details) == (0, "device_error", {"reason": "killed"})
    return message


@contextlib.contextmanager
def other_process(shell):
    """The pid of a client that is not this process."""
    with shell.start("top --json -n 0 --interval 0.05") as top:
        try:
            assert top.stdout.readline()
            yield top.pid
        finally:
            top.kill()


@pytest.mark.parametrize("level", ["low", "normal", "high", None])
def test_a_connection_and_its_queues_have_priorities(client, level):
    assert client.call("hello", priority=level)["priority"] == (level or DEFAULT)
    assert priority_of(client) == (level or DEFAULT)
    assert client.call("queue.create")["priority"] == (level or DEFAULT)
    assert client.call("queue.create", priority="high")["priority"] == "high"
    assert priority_of(client) == (level or DEFAULT)


def test_bad_arguments(daemon, client):
    for level in "urgent", "", "LOW", "low\0", 2:
        for method, more in ("queue.create", {}), ("client.priority", {"pid": PID}):
            with refused("invalid_argument", "priority"):
                client.call(method, priority=level, **more)
        with refused("invalid_argument", "priority"):
            daemon.connect(priority=level)
    for pid in 0, -1, (1 << 32) + PID, "1":
        with refused("invalid_argument out_of_range", "pid"):
            client.call("client.kill", pid=pid)
    with refused("not_found", daemon.pid):
        client.call("client.kill", pid=daemon.pid)
    assert priority_of(client) == DEFAULT


def test_where_a_programs_priority_comes_from(shell):
    def seen(launcher=""):
        return own_priority(shell.json(f"exec {launcher} {BIN_DIR}/clmux status"))

    assert (seen(), seen("nice")) == (DEFAULT, "low")
    assert seen("--priority high nice") == "high"
    shell.env["CLMUX_PRIORITY"] = "high"
    assert (seen("nice"), seen("--priority low")) == ("high", "low")
    shell.env["CLMUX_PRIORITY"] = ""
    assert seen() == DEFAULT
    shell.env["CLMUX_PRIORITY"] = "urgent"
    shell.fails("status", FAILED, "CLMUX_PRIORITY", "urgent", "low, normal or high")
    assert shell("op add 1,2 3 --priority low") == "4 5\n"


def test_bad_command_lines(shell, daemon):
    shell.fails("exec --priority urgent true", USAGE, "--priority", "urgent")
    shell.fails(f"priority {PID} urgent", USAGE, "LEVEL", "urgent")
    shell.fails(f"priority {PID}", USAGE, "PID LEVEL")
    for word in "0", "-5", "1x2", "abc", str(1 << 31):
        shell.fails(f"kill {word}", USAGE, "PID", word)
    shell.fails(f"kill {daemon.pid}", FAILED, daemon.pid, "clmux status")


def test_a_process_is_reached_in_every_worker_and_nobody_else_is(shell, daemon):
    clients = daemon.connect(priority="low"), daemon.connect(), daemon.connect(isolated=True)
    clients[1].call("sync")
    with other_process(shell) as bystander:
        assert shell(f"priority {PID} high") == ""
        assert [priority_of(client) for client in clients] == ["high"] * 3
        assert {each["pid"]: each["priority"] for each in clients[0].call("status")["clients"]} == {
            PID: "high", bystander: DEFAULT}
        assert clients[2].call("client.priority", pid=bystander, priority="low") == {
            "connections": 1, "unresponsive": 0}

        assert shell(f"kill {PID}") == ""
        for client in clients:
            assert f"uid {os.geteuid()} has dropped this client" in last_words(client)
        assert {each["pid"]: each["priority"] for each in shell.json("status")["clients"]
                if each["name"] == "clmux top"} == {bystander: "low"}


def test_a_killed_client_loses_its_work_and_its_requests_say_why(shell, daemon):
    victim = daemon.connect()
    slow, target = SlowKernel(victim, 0.05), victim.create("u32", 1)
    slow.start(target)
    parked = victim.request("buffer.wait", id=victim.create("u8", 1))
    shell(f"kill {PID}")
    with refused("device_error", "clmux kill"):
        victim.result(parked)
    last_words(victim)
    eventually(daemon.holdings, (0, 0))


def test_many_ask_at_once_and_some_leave(daemon):
    clients = [daemon.connect() for _ in range(40)]
    asked = [client.request("client.priority", pid=PID, priority="high") for client in clients]
    for client in clients[::2]:
        client.close()
    for client, msgid in zip(clients[1::2], asked[1::2]):
        assert 1 <= client.result(msgid)["connections"] <= 40
    assert priority_of(clients[-1]) == "high"


def test_a_stuck_worker_delays_the_answer_and_catches_up(daemon, client):
    isolated = daemon.connect(isolated=True)
    worker = isolated.call("status")["worker"]["pid"]
    os.kill(worker, signal.SIGSTOP)
    try:
        assert client.call("client.priority", pid=PID, priority="high") == {
            "connections": 1, "unresponsive": 1}
        with refused("timed_out", "1 did not"):
            client.call("client.kill", pid=daemon.pid)
    finally:
        os.kill(worker, signal.SIGCONT)
    assert priority_of(isolated) == "high"


@root_only
def test_a_user_reaches_only_their_own_and_root_reaches_all(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, socket=folder / "run/socket")
    first, second = (connect_as(daemon, uid, GROUP) for uid in (FIRST, SECOND))
    shell = Shell(daemon.socket, folder)
    with other_process(shell) as roots:
        with refused("not_found", roots, "root"):
            first.call("client.kill", pid=roots)
        with refused("not_found", roots):
            first.call("client.priority", pid=roots, priority="high")

    # Both connections have this process's pid, so only their uids tell them apart.
    assert first.call("client.priority", pid=PID, priority="high")["connections"] == 1
    assert (priority_of(first), priority_of(second)) == ("high", DEFAULT)
    first.request("client.kill", pid=PID)
    assert f"uid {FIRST} has dropped" in last_words(first)
    shell(f"priority {PID} high")
    assert priority_of(second) == "high"
    shell(f"kill {PID}")
    assert "uid 0 has dropped" in last_words(second)
    assert f"uid 0 has dropped pid {PID}" in daemon.log()
