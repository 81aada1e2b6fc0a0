"""Past a limit a client is told so or held back, and its neighbours carry on."""
import contextlib
import os
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import CLMUXD, descriptor_count, eventually, process_stat
from programs import ENDLESS_SOURCE, unique_source
from wire import DEADLINE, MIB, Client, Refusal, notification, refused, request


def with_open_files(limit):
    return dict(launcher=["prlimit", f"--nofile={limit}"])


def is_served(daemon):
    with contextlib.suppress(Refusal):
        return bool(daemon.status())
    return False


def resident_bytes(pid):
    return int(process_stat(pid)[21]) * resource.getpagesize()


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 4096:
        pytest.skip("needs 4,096 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_the_memory_of_a_crowd_goes_back_to_the_system(daemon):
    worker = daemon.worker_pid()
    if "san.so" in Path(f"/proc/{worker}/maps").read_text():
        pytest.skip("a sanitizer holds freed memory back")
    crowd = [daemon.connect() for _ in range(400)]
    for client in crowd:
        with refused("unknown_method"):
            client.call("nothing", padding=bytes(60000))
    crowded = resident_bytes(worker)
    # Those that stay keep the top of the heap in use.
    for client in crowd[:-8]:
        client.close()
    eventually(lambda: resident_bytes(worker) < crowded - 12 * MIB)


def test_the_defaults_admit_a_thousand_clients(start_daemon, many_descriptors):
    daemon = start_daemon(**with_open_files(4096))
    clients = [daemon.connect() for _ in range(1000)]
    for number, client in enumerate(clients):
        client.notify("buffer.create", id=1, dtype="u32", shape=1, fill=number)
    assert [client.values(1) for client in clients] == [[number] for number in range(1000)]
    assert daemon.holdings() == (1000, 4000)

    # All at once, and each answer lists everyone.
    worker = daemon.worker_pid()
    os.kill(worker, signal.SIGSTOP)
    asked = [(client, client.request("status")) for client in clients[:400]]
    os.kill(worker, signal.SIGCONT)
    for client, msgid in asked[::100]:
        assert len(client.result(msgid)["clients"]) >= 1000
    assert daemon.worker_pid() == worker


def test_connections_workers_and_objects(start_daemon):
    daemon = start_daemon("--user-connections", 3, "--user-workers", 1, "--objects", 2)
    client, loner = daemon.connect(name="first"), daemon.connect(isolated=True)
    with refused("quota_exceeded", "--user-workers"):
        daemon.connect(isolated=True)
    silent = daemon.connect()
    with refused("quota_exceeded", "--user-connections") as refusal:
        daemon.connect(name="fourth")
    assert refusal.details["limit"] == 3

    pipelining = daemon.connect()
    pipelining.send(notification("buffer.create", dtype="u8", shape=MIB, data=bytes(MIB)))
    [(_, msgid, error, _)] = pipelining.receive_until_closed()
    assert (msgid, error[0]) == (0, "quota_exceeded")
    assert client.call("status")["counters"]["refusals"] == 3

    loner.create("u8", 1), loner.create("u8", 1)
    with refused("quota_exceeded", "objects"):
        loner.create("u8", 1)
    silent.close()
    eventually(lambda: is_served(daemon))


def test_a_slow_sender_keeps_everything_while_nobody_needs_its_memory(start_daemon):
    daemon = start_daemon("--message-timeout", 0.05, "--stalled-bytes", "3M")
    small, large = request(5, "sync"), request(5, "buffer.write", id=1, data=b"\7" * MIB)
    silent, slow_first = daemon.connect(), daemon.connect()
    slow_first.send(small[:-1])
    slow = {}
    for message in small, large:
        slow[message] = daemon.connect(name="slow")
        slow[message].create("u8", MIB, id=1)
        slow[message].send(message[:-1])

    # It started last, so when this one is dropped the others are overdue as well.
    witness = start_daemon("--message-timeout", 0.05, "--stalled-bytes", 0).connect(name="witness")
    witness.send(large[:-1])
    assert witness.receive()[2][0] == "bad_message"

    for message, client in (small, slow_first), *slow.items():
        client.send(message[-1:])
        assert client.receive() == [1, 5, None, None]
    assert set(slow[large].values(1)) == {7}
    silent.call("sync")


def test_the_slowest_senders_give_way_when_they_hold_too_much(start_daemon):
    daemon = start_daemon("--message-timeout", 0.2, "--stalled-bytes", "3M")
    large = request(5, "buffer.write", id=1, data=bytes(MIB))
    dripping, *others = clients = [daemon.connect(name="slow") for _ in range(3)]
    for client in clients:
        client.create("u8", MIB, id=1)
    dripping.send(large[:MIB // 2])
    for client in others:
        client.send(large[:-1])
    while not dripping.has_answer():
        dripping.send(b"\0")
        time.sleep(0.02)

    [(_, msgid, error, _)] = dripping.receive_until_closed()
    assert (msgid, error[0]) == (5, "bad_message") and "--stalled-bytes" in error[1]
    for client in others:
        client.send(large[-1:])
        assert client.receive() == [1, 5, None, None]


def test_a_silent_connection_gives_way_at_the_limit_of_connections(start_daemon):
    daemon = start_daemon("--message-timeout", 0.1, "--user-connections", 2)
    eventually(lambda: is_served(daemon))
    talker = daemon.connect(name="talker")
    silent = daemon.connect()
    eventually(lambda: is_served(daemon) and silent.has_answer())
    [(_, _, error, _)] = silent.receive_until_closed()
    assert error[0] == "bad_message" and "--user-connections" in error[1]
    talker.call("sync")


def test_a_flood_holds_bounded_memory_and_starves_nobody(start_daemon):
    daemon = start_daemon("--queued-commands", 8)
    flooder, neighbour = daemon.connect(), daemon.connect()
    target = flooder.create("u8", MIB)
    burst = notification("buffer.fill", id=target, value=1) * 2000
    worker, stop = daemon.worker_pid(), threading.Event()
    before = resident_bytes(worker)

    def flood():
        while not stop.is_set():
            flooder.send(burst)
    thread = threading.Thread(target=flood)
    thread.start()
    try:
        for value in range(100):
            assert neighbour.values(neighbour.create("u8", 1, fill=value)) == [value]
        assert resident_bytes(worker) - before < 128 * MIB
    finally:
        stop.set()
        thread.join()


@pytest.mark.cpu_only
def test_small_unread_answers_share_their_staging_memory(start_daemon):
    daemon = start_daemon("--assume-discrete")
    client, pacer = daemon.connect(), daemon.connect()
    target, paced = client.create("u8", 2 * MIB, fill=7), pacer.create("u8", 1)
    first = client.request("buffer.read", id=target)  # more than the socket holds
    pacer.values(paced)
    before = resident_bytes(daemon.worker_pid())
    for _ in range(1000):
        client.request("buffer.read", id=target, count=1)
        pacer.values(paced)  # so that the client's queue falls idle in between
    assert resident_bytes(daemon.worker_pid()) - before < 24 * MIB
    assert [client.result(first + i)["data"][:2] for i in range(1001)] == [b"\7\7"] + [b"\7"] * 1000


@pytest.mark.cpu_only  # a GPU's compiler builds them beside the endless one, so none waits
def test_builds_of_departed_clients_do_not_pile_up(start_daemon):
    daemon = start_daemon("--queued-builds", 2, "--stop-timeout", 0)
    daemon.connect(name="hog").request("program.build", source=ENDLESS_SOURCE)
    for _ in range(10):
        with daemon.connect(name="passer-by") as client:
            client.request("program.build", source=unique_source())
            daemon.status()
    eventually(lambda: daemon.status()["programs"]["cached"] <= 2)


def test_a_worker_out_of_descriptors_refuses_and_recovers(start_daemon):
    daemon = start_daemon(**with_open_files(256))
    client, worker = daemon.connect(), daemon.worker_pid()
    with refused("out_of_memory", "open files"):
        for _ in range(256):
            client.create("u8", 1, mappable=True)
    with refused("out_of_memory", "descriptors"):
        for _ in range(128):
            daemon.connect(name="one more")
    assert client.build(unique_source())
    daemon.disconnect_all()
    eventually(lambda: is_served(daemon))
    assert daemon.worker_pid() == worker


def test_the_least_limit_on_open_files_serves_and_a_lower_one_is_refused(start_daemon, folder):
    assert start_daemon(**with_open_files(128)).status()["health"] == "ok"
    done = subprocess.run(["prlimit", "--nofile=127", CLMUXD, "--socket", folder / "socket"],
                          capture_output=True, text=True, timeout=DEADLINE)
    assert done.returncode == 1 and "open files must be at least 128" in done.stderr


def test_silent_arrivals_cannot_use_up_the_supervisors_descriptors(start_daemon):
    daemon = start_daemon(**with_open_files(256))
    daemon.status()
    before = descriptor_count(daemon.pid)
    silent = [daemon.connect() for _ in range(300)]
    assert daemon.connect(isolated=True).call("status")["health"] == "ok"
    [(_, _, error, _)] = silent[0].receive_until_closed()
    assert error[0] == "out_of_memory" and "descriptors" in error[1]
    daemon.disconnect_all()
    eventually(lambda: descriptor_count(daemon.pid), before)


def test_a_supervisor_that_cannot_accept_neither_spins_nor_dies(start_daemon):
    daemon = start_daemon()
    daemon.status()
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    with Client(daemon.socket) as client:
        msgid = client.request("sync")
        eventually(lambda: "cannot accept" in daemon.log())
        ticks = sum(map(int, process_stat(daemon.pid)[11:13]))
        time.sleep(0.4)
        assert sum(map(int, process_stat(daemon.pid)[11:13])) - ticks < 10
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, usual)
        assert client.result(msgid) is None
    assert daemon.log().count("cannot accept") == 1
