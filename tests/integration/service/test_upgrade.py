"""`clmux upgrade` moves every client to a new daemon, or else leaves the old one serving."""
import os
import re
import signal
import socket
import subprocess
import time

import numpy as np
import pytest

from harness import BIN_DIR, CLMUXD, descriptor_count, eventually, is_running, process_stat
from memory import expect_emptied, info, map_buffer, open_name, pattern, view
from programs import COMMON, SlowKernel, buffer
from wire import DEADLINE, KIB, MIB, Refusal, notification, pack, refused, request


def contents(client):
    """Makes one of each kind of thing, and yields. Then checks that each is as it was."""
    large, small = pattern(2 * MIB, 1), pattern(KIB, 2)
    ids = dict(large=client.upload(large), small=client.upload(small),
               zeros=client.create("f32", 5),
               empty=client.create("u8", 0), lent=client.upload(small))
    part = view(client, ids["large"], offset=3, shape=[2, 4])
    frozen = client.create("i16", 3, fill=-4, immutable=True)
    scratch = client.call("buffer.scratch", name="work", dtype="u8", shape=4)["id"]
    client.call("buffer.fill", id=scratch, value=9)
    client.call("free", id=scratch)
    client.call("buffer.publish", id=ids["small"], name="table")
    client.call("buffer.publish", id=client.create("u8", 2, fill=6), name="disk", durable=True)
    lent = map_buffer(client, ids["lent"])
    shm, shared = client.share(KIB)
    shared[:] = 5
    program = client.build(COMMON)
    client.run(program, "advance", [buffer(ids["small"]), 1], small.size, event=70)
    times = client.call("event.info", id=70)
    has_images = client.call("status")["device"]["images"]
    if has_images:
        texels = np.arange(24, dtype="f4")
        texture = client.call("texture.create", dtype="f32", shape=[4, 6], data=texels.tobytes(),
                              address="border", filter="linear")["id"]
        image = client.call("image.create", type="2d_array", channel_order="rgba",
                            channel_type="unsigned_int8", size=[3, 2, 2])["id"]
        client.call("image.write", id=image, data=bytes(range(48)))
    before = {key: info(client, id, "dtype", "shape", "version") for key, id in ids.items()}
    own = client.call("status")["clients"]
    yield

    assert {key: info(client, id, "dtype", "shape", "version") for key, id in ids.items()} == before
    charges = [[[line[key] for key in ("name", "live_bytes", "shm_bytes", "objects", "priority")]
                for line in lines if line["name"] == "holder"]
               for lines in (own, client.call("status")["clients"])]
    assert charges[0] == charges[1] != []
    assert np.array_equal(client.read(ids["large"]), large)
    client.call("buffer.fill", id=part, value=1)
    assert client.values(ids["large"], offset=2, count=10) == [large[2], *[1] * 8, large[11]]
    assert client.values(ids["zeros"]) == [0] * 5 and client.values(ids["empty"]) == []
    with refused("permission_denied"):
        client.call("buffer.fill", id=frozen, value=0)
    again = client.call("buffer.scratch", name="work", dtype="u8", shape=4)
    assert again["reused"] and client.values(again["id"]) == [9] * 4
    client.run(program, "advance", [buffer(open_name(client, "table")), 1], small.size, event=71)
    assert np.array_equal(client.read(ids["small"]), (small * 3 + 1) * 3 + 1)
    assert client.call("event.info", id=70) == times
    assert client.call("event.info", id=71)["started_ns"] > times["ended_ns"]
    assert client.call("buffer.open", name="disk")["durable"]
    client.call("buffer.unlink", name="disk")
    with refused("busy"):
        client.read(ids["lent"])
    lent[0] = 42
    client.call("buffer.unmap", id=ids["lent"])
    assert client.values(ids["lent"], count=2) == [42, small[1]]
    shared[1] = 6
    client.call("buffer.write", id=again["id"], shm=shm, count=4)
    client.call("buffer.read", id=frozen, shm=shm, shm_offset=8)
    assert client.values(again["id"]) == [5, 6, 5, 5]
    assert shared[8:14].view("i2").tolist() == [-4] * 3
    if has_images:
        assert client.call("texture.read", id=texture)["data"] == texels.tobytes()
        points = client.upload(np.array([[1, 0.5], [-9, 0]], "f4"))
        sampled = client.call("texture.sample", texture=texture, coordinates=points)["id"]
        assert client.values(sampled) == pytest.approx([0.5, 0], abs=0.01)
        assert client.call("image.read", id=image)["data"] == bytes(range(48))
    yield


def waiting_messages(client):
    """An id that is freed and used again while a parked queue still needs its old meaning."""
    client.call("buffer.create", id=1, dtype="u8", shape=1, fill=1)
    client.call("buffer.create", id=2, dtype="u8", shape=200 * KIB, fill=2)
    client.call("queue.create", id=10, priority="low")
    waiting = client.request("buffer.wait", id=1, queue=10)
    client.notify("buffer.write", id=2, offset=1, data=b"\7" * 100 * KIB, queue=10)
    client.notify("event.mark", id=11, queue=10)
    reading = client.request("buffer.read", id=2, count=2, queue=10)
    marked = client.request("event.wait", id=11)
    client.notify("free", id=2)
    client.notify("free", id=10)
    client.call("buffer.create", id=2, dtype="u8", shape=1, fill=3)
    yield
    assert not client.has_answer()
    client.notify("buffer.fill", id=1, value=4)
    answers = {msgid: (error, result) for _, msgid, error, result in
               (client.receive() for _ in range(3))}
    assert answers[waiting] == (None, {"version": 1}) and answers[marked][1]["state"] == "complete"
    assert answers[reading][1]["data"] == b"\2\7" and client.values(2) == [3]
    yield


def halts(client):
    target = client.create("u8", 1, fill=1)
    client.call("queue.create", id=10)
    client.notify("buffer.fill", id=target, value=999, queue=10)
    client.notify("buffer.create", id=5, dtype="u8", shape=1, event=6, queue=10)
    with refused("out_of_range") as before:
        client.call("sync", resume=False, queue=10)
    yield
    for method, id in ("buffer.read", target), ("buffer.read", 5), ("event.wait", 6):
        with refused("out_of_range"):
            client.call(method, id=id)
    with refused("out_of_range") as after:
        client.call("sync", queue=10)
    assert vars(after) == vars(before) and client.values(target) == [1]
    yield


def halves(client):
    """A message that is half sent, and answers that are half read, one with a descriptor."""
    data = pattern(MIB, 3)
    id = client.upload(data)
    reading, sharing = client.request("buffer.read", id=id), client.request("shm.create", bytes=9)
    message = notification("buffer.write", id=id, data=data[::-1].tobytes())
    client.send(message[:150 * KIB])
    yield
    assert client.result(reading)["data"] == data.tobytes()
    assert client.result(sharing)["bytes"] == os.fstat(client.descriptors[0]).st_size == 9
    client.send(message[150 * KIB:])
    assert np.array_equal(client.read(id), data[::-1])
    yield


def tracing(client):
    client.call("trace.start")
    for _ in range(70):
        client.call("free", id=client.create("u8", 1, fill=1))
    yield
    client.call("trace.stop")
    read = client.call("trace.read")
    assert read["interrupted"] and not read["full"]
    assert [span["name"] for span in read["spans"] if span["kind"] == "transfer"].count(
        "buffer.create") >= 70
    assert "loner" in {span["name"] for span in read["spans"]}
    yield


def test_clients_notice_only_a_pause(start_memory_daemon, folder):
    daemon = start_memory_daemon("--state-dir", folder)
    clients = [daemon.connect(name="holder", priority="high"),
               *(daemon.connect(name="other") for _ in range(3))]
    clients.append(daemon.connect(isolated=True, name="loner"))
    scenes = [scene(client) for scene, client in
              zip((contents, waiting_messages, halts, tracing, halves), clients)]
    for scene in scenes:
        next(scene)
    silent, slow = daemon.connect(), daemon.connect()
    hello = request(1, "hello", isolated=True)
    slow.send(hello[:9])
    workers = [worker["pid"] for worker in daemon.status()["workers"]]
    eventually(lambda: sum(w["connections"] for w in clients[0].call("status")["workers"]), 5)

    # The second one passes on what the first has only just inherited.
    for _ in range(2):
        outcome = daemon.upgrade()
        assert (outcome["workers"], outcome["connections"]) == (2, 5)
    for scene in scenes:
        next(scene)
    slow.send(hello[9:])
    assert slow.result(1)["version"] == 1 and slow.call("status")["worker"]["isolated"]
    status = silent.call("status")
    assert (status["daemon"]["pid"], status["health"]) == (outcome["pid"], "ok")
    eventually(lambda: any(map(is_running, workers)), False)
    expect_emptied(daemon)


def test_large_buffers_do_not_use_up_the_descriptors(start_daemon, shared_daemon):
    daemon = start_daemon("--device-memory", "80M", launcher=["prlimit", "--nofile=256"],
                          cache_dir=shared_daemon.cache_dir)
    client = daemon.connect()
    ids = [client.create("u8", MIB, fill=value) for value in range(1, 101)]
    daemon.upgrade()
    assert descriptor_count(daemon.worker_pid()) < 90
    for id in ids:
        client.call("buffer.fill", id=id, value=0, count=1)
    # Not even a client that takes all that it may have stands in the way.
    with refused("out_of_memory", "open files"):
        for _ in range(256):
            client.create("u8", 1, mappable=True)
    daemon.upgrade()
    assert [client.values(id, count=2) for id in ids] == [[0, value] for value in range(1, 101)]


@pytest.fixture
def installed(folder):
    """Where the daemon's executable is, as a link that a test can replace."""
    (folder / "clmuxd").symlink_to(CLMUXD)
    return folder / "clmuxd"


def install(path, script):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_the_old_daemon_goes_on_and_says_why(start_daemon, shared_daemon, installed, folder):
    settings = folder / "clmuxd.conf"
    settings.write_text("")
    daemon = start_daemon("--config", settings, executable=installed,
                          cache_dir=shared_daemon.cache_dir)
    client, worker = daemon.connect(), daemon.worker_pid()
    data = pattern(2 * MIB, 4)
    kept = client.upload(data)
    client.call("queue.create", id=10)
    client.call("buffer.create", id=1, dtype="u8", shape=1)
    waiting = client.request("buffer.wait", id=1, queue=10)
    client.notify("buffer.write", id=kept, data=data.tobytes(), queue=10)

    def expect_refusal(*words):
        with refused("unsupported", "goes on serving", *words):
            daemon.upgrade()
        assert np.array_equal(client.read(kept), data) and daemon.worker_pid() == worker
        eventually(lambda: client.pool()["host_bytes"], 0)

    installed.unlink()
    expect_refusal("cannot start", installed)
    install(installed, "exit 3")
    expect_refusal("exited with status 3")
    for flag, lower in (("--inline-bytes", "32M"), ("--message-depth", 15),
                        ("--unsent-bytes", "2M"), ("--backlog-bytes", "8M")):
        install(installed, f'exec {CLMUXD} "$@" {flag} {lower}')
        expect_refusal(flag, "connected clients rely on")
    install(installed, f'exec {CLMUXD} "$@"')
    settings.write_text("colour = blue\n")
    expect_refusal(f"{settings}:1", "colour")
    settings.write_text("host-memory = 1M\n")
    expect_refusal("more than the new --host-memory")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "changed host-memory" in daemon.log())
    expect_refusal("host memory is short")
    client.notify("buffer.fill", id=1, value=1)
    assert client.result(waiting) == {"version": 1}
    assert daemon.status()["faults"] == []

    client.close()
    eventually(daemon.holdings, (0, 0))
    settings.write_text("inline-bytes = 1M\n")
    daemon.upgrade()
    assert daemon.connect().call("hello")["limits"]["inline_bytes"] == MIB


def test_a_running_kernel_is_waited_for_but_not_without_end(start_daemon, shared_daemon):
    daemon = start_daemon("--stop-timeout", 0.1, cache_dir=shared_daemon.cache_dir)
    client = daemon.connect(name="slowcoach")
    slow, target = SlowKernel(client, 0.1), client.create("u32", 1)
    slow.start(target)
    daemon.upgrade()
    assert client.values(target) == [7]
    # One that is long enough on this host outlasts the next upgrade.
    for mark in range(8, 14):
        slow.rounds *= 16 if mark == 8 else 2
        slow.start(target, mark=mark)
        try:
            daemon.upgrade()
        except Refusal as refusal:
            assert '("slowcoach")' in refusal.message
            break
        finally:
            assert client.values(target) == [mark]
    else:
        pytest.fail("no upgrade was refused")


def test_timestamps_keep_pace_with_the_host(start_daemon, shared_daemon):
    """A worker sets its clock by its first timed command, which here is a long one."""
    daemon = start_daemon(cache_dir=shared_daemon.cache_dir)
    client = daemon.connect()
    slow, target = SlowKernel(client, 0.3), client.create("u32", 1)
    daemon.upgrade()
    client.call("dispatch", **slow.arguments(target), event=70)
    first = client.call("event.info", id=70)
    ended = time.monotonic_ns()
    daemon.upgrade()
    passed = time.monotonic_ns() - ended
    client.call("buffer.fill", id=target, value=1, event=71)
    assert client.call("event.info", id=71)["started_ns"] - first["ended_ns"] > passed - 1e8


def test_the_trace_command_says_why_it_ends_early(start_daemon, folder):
    daemon = start_daemon()
    command = [BIN_DIR / "clmux", "trace", "--socket", daemon.socket, "--seconds", "20",
               "-o", folder / "trace.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        # Its first two requests are hello and trace.start.
        eventually(lambda: any(line["pid"] == tracer.pid and line["commands"] > 2
                               for line in daemon.status()["clients"]))
        daemon.connect(name="witness").create("u8", 1, fill=1)
        daemon.upgrade()
        assert "upgraded or replaced" in tracer.communicate(timeout=DEADLINE)[1]
    assert tracer.returncode == 0 and "witness" in (folder / "trace.json").read_text()


def test_an_upgrade_needs_no_free_connection(start_daemon):
    daemon = start_daemon("--user-connections", 2)
    clients = [daemon.connect(name="holder") for _ in range(2)]
    with refused("quota_exceeded", "--user-connections"):
        daemon.status()
    assert daemon.upgrade()["connections"] == len(clients)


def test_the_first_pid_goes_on_standing_for_the_daemon(start_daemon):
    daemon = start_daemon()
    first = daemon.upgrade()["pid"]
    shown = subprocess.run([BIN_DIR / "clmux", "upgrade", "--socket", daemon.socket], text=True,
                           capture_output=True, timeout=DEADLINE, check=True).stdout
    pid = int(re.fullmatch(r"clmuxd \S+ is serving as pid (\d+)\. It took over 0 connections, .*\n",
                           shown)[1])
    eventually(lambda: is_running(first), False)
    with refused("invalid_argument", "first message"):
        daemon.connect(name="late").call("upgrade")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "nothing to reload" in daemon.log())
    daemon.disconnect_all()
    daemon.stop()
    assert not is_running(pid) and not daemon.socket.exists()

    daemon = start_daemon()
    pid, worker = daemon.upgrade()["pid"], daemon.worker_pid()
    daemon.kill()
    eventually(lambda: is_running(pid) or is_running(worker), False)


def test_systemd_is_told_the_new_main_pid(start_daemon, folder):
    if b"libsystemd" not in subprocess.check_output(["ldd", CLMUXD]):
        pytest.skip("built without libsystemd")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        manager.settimeout(DEADLINE)
        daemon = start_daemon(env={"NOTIFY_SOCKET": folder / "notify", "WATCHDOG_USEC": 3000000})
        client = daemon.connect()
        kept = client.create("u8", 1, fill=8)

        def await_notice(text):
            """Returns the pid that has sent it."""
            while True:
                notice, ancillary, _, _ = manager.recvmsg(4096, 256)
                if text in notice.decode():
                    return int.from_bytes(ancillary[0][2][:4], "little")

        await_notice("READY=1")
        pid = daemon.upgrade()["pid"]
        try:
            assert await_notice(f"MAINPID={pid}") == daemon.pid
            assert daemon.process.wait(DEADLINE) == 0
            assert await_notice("WATCHDOG=1") == pid and client.values(kept) == [8]
        finally:
            daemon.kill()
            os.kill(pid, signal.SIGTERM)
        assert await_notice("STOPPING=1") == pid
        eventually(lambda: is_running(pid), False)


def test_under_systemd_the_new_daemon_is_not_the_old_ones_child(start_daemon, installed, folder):
    """systemd would not wait for such a process to stop, and kill it at once."""
    if b"libsystemd" not in subprocess.check_output(["ldd", CLMUXD]):
        pytest.skip("built without libsystemd")
    daemon = start_daemon(env={"NOTIFY_SOCKET": folder / "notify"}, executable=installed)
    worker = daemon.worker_pid()
    for script, reason in ("exit 3", "status 3"), ("exit 0", "log may say why"):
        install(installed, script)
        with refused("unsupported", "goes on serving", reason):
            daemon.upgrade()

    # It cannot finish while the old worker stands still.
    install(installed, f'exec {CLMUXD} "$@"')
    client = daemon.connect()
    os.kill(worker, signal.SIGSTOP)
    try:
        asked = client.request("upgrade")
        eventually(lambda: daemon.log().count("device 0:"), 2)
        pid = int(re.findall(r"\[(\d+)\]: device 0:", daemon.log())[1])
        assert int(process_stat(pid)[1]) != daemon.pid
        os.kill(pid, signal.SIGKILL)
        with refused("unsupported", "goes on serving", "has ended"):
            client.result(asked)
    finally:
        os.kill(worker, signal.SIGCONT)
    assert daemon.worker_pid() == worker


def test_a_daemon_without_the_method_needs_a_restart(folder):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen()
        listener.settimeout(DEADLINE)
        command = subprocess.Popen([BIN_DIR / "clmux", "upgrade", "--socket", folder / "socket"],
                                   stderr=subprocess.PIPE, text=True)
        with listener.accept()[0] as old:
            assert old.recv(64) == pack([0, 1, "upgrade", []])
            old.send(pack([1, 1, ["unknown_method", "there is no method upgrade"], None]))
            assert "restart it" in command.communicate(timeout=DEADLINE)[1]
    assert command.returncode == 7
