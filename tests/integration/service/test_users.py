"""Who gets in and what each may see, with real uids."""
import contextlib
import os
import re
import signal
import stat
import subprocess

import pytest

from harness import BIN_DIR, CLMUXD, eventually, run_clmuxd
from programs import COMMON
from users import FIRST, GROUP, OWNER, SECOND, STRANGER, acting_as, connect_as
from wire import DEADLINE, MIB, Refusal, refused, request

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def access_to(path):
    info = path.stat()
    return stat.S_IMODE(info.st_mode), info.st_gid


@pytest.fixture
def service(start_daemon, folder):
    folder.chmod(0o755)
    return start_daemon("--group", GROUP, socket=folder / "run/clmux/socket")


def test_a_users_own_daemon_admits_nobody_else(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon(socket=folder / "socket")
    with pytest.raises(PermissionError):
        connect_as(daemon, STRANGER)
    daemon.socket.chmod(0o666)
    with refused("permission_denied", STRANGER):
        connect_as(daemon, STRANGER)


def test_a_service_admits_its_group(service, folder):
    assert access_to(service.socket) == (0o660, GROUP)
    assert access_to(service.socket.parent) == (0o710, GROUP)
    assert access_to(folder) == (0o755, os.getegid())
    connect_as(service, FIRST, gid=GROUP)
    connect_as(service, FIRST, groups=[*range(100, 400), GROUP])
    with pytest.raises(PermissionError):
        connect_as(service, STRANGER)
    service.socket.parent.chmod(0o711)
    service.socket.chmod(0o666)
    with refused("permission_denied", GROUP, STRANGER):
        connect_as(service, STRANGER, groups=[GROUP + 1])

    status = service.connect(isolated=True).call("status")
    assert sorted((w["uid"], w["isolated"]) for w in status["workers"]) == [
        (0, True), (FIRST, False)]
    assert (status["faults"], status["counters"]["refusals"]) == ([], 1)


def test_an_unknown_group_is_named():
    assert "no-such-group" in run_clmuxd("--group", "no-such-group").stderr


def test_users_share_neither_sight_nor_faults(service):
    first, second = (connect_as(service, uid, gid=GROUP) for uid in (FIRST, SECOND))
    secret = first.create("u8", 100, fill=1)
    first.call("buffer.publish", id=secret, name="secret")
    kept = second.create("u8", 1, fill=5)
    with refused("not_found"):
        second.call("buffer.open", name="secret")
    for client in first, second:
        assert not client.call("program.build", source=COMMON)["cached"]

    overview = service.status()
    assert (len(overview["clients"]), overview["pool"]["live_bytes"]) == (1, 0)
    assert {user["uid"]: (user["pools"][0]["live_bytes"], user["clients"][0]["name"])
            for user in overview["other_users"]} == {
        FIRST: (100, f"client of {FIRST}"), SECOND: (1, f"client of {SECOND}")}
    assert f"client of {SECOND}" in subprocess.check_output(
        [BIN_DIR / "clmux", "status", "--socket", service.socket], text=True, timeout=DEADLINE)

    top = subprocess.check_output([BIN_DIR / "clmux", "top", "--socket", service.socket,
                                   "--interval", "0.01"], text=True, timeout=DEADLINE)
    assert "others  101 B live" in top
    assert re.search(rf"{os.getpid()} +{FIRST} +100 B .* client of {FIRST}", top)

    os.kill(first.call("status")["worker"]["pid"], signal.SIGKILL)
    eventually(lambda: [fault["uid"] for fault in service.status()["faults"]], [FIRST])
    own = second.call("status")
    assert (own["health"], own["faults"], own["other_users"]) == ("ok", [], [])
    assert [worker["uid"] for worker in own["workers"]] == [SECOND]
    assert [client["name"] for client in own["clients"]] == [f"client of {SECOND}"]
    assert own["counters"]["commands"]["buffer.publish"] == own["counters"]["faults"] == 0
    assert second.values(kept) == [5]


@pytest.fixture
def start_unprivileged(start_daemon, folder):
    setpriv = ["setpriv", f"--reuid={OWNER}", f"--regid={OWNER}", f"--groups={GROUP}"]
    if subprocess.run([*setpriv, "test", "-x", CLMUXD]).returncode:
        pytest.skip("other users cannot reach this build")
    os.chown(folder, OWNER, OWNER)
    return lambda *flags: start_daemon(
        "--group", GROUP, *flags, launcher=["prlimit", "--nofile=256", *setpriv],
        socket=folder / "socket", cache_dir=folder / "cache",
        env={"POCL_CACHE_DIR": None, "LSAN_OPTIONS": "detect_leaks=0"})


@pytest.mark.cpu_only
def test_an_owner_sees_everyone_and_limits_are_for_each_user(start_unprivileged):
    daemon = start_unprivileged("--user-connections", 1)
    connect_as(daemon, FIRST, gid=GROUP)
    with refused("quota_exceeded"):
        connect_as(daemon, FIRST, gid=GROUP)
    status = connect_as(daemon, OWNER).call("status")
    assert [user["uid"] for user in status["other_users"]] == [FIRST]


@pytest.mark.cpu_only
def test_unread_descriptors_cost_no_other_user_a_worker(start_unprivileged):
    """Linux limits descriptors in transit, except for root."""
    daemon = start_unprivileged()
    bystander = connect_as(daemon, SECOND, gid=GROUP)
    kept = bystander.create("u8", 1, fill=5)
    hoarders = [connect_as(daemon, FIRST, gid=GROUP) for _ in range(8)]

    def hoard():
        """A little at a time, or the worker would run out of descriptors before it had sent any."""
        for hoarder in hoarders:
            with contextlib.suppress(ConnectionError):
                hoarder.send((request(1, "shm.create", id=1, bytes=1) +
                              request(2, "free", id=1)) * 8)

    def is_admitted():
        try:
            connect_as(daemon, SECOND, gid=GROUP).close()
        except Refusal as refusal:
            assert refusal.code == "out_of_memory"
            return False
        return True
    eventually(lambda: hoard() or is_admitted(), False)
    for hoarder in hoarders:
        hoarder.close()
    eventually(is_admitted)
    assert bystander.values(kept) == [5]


def test_one_users_wait_for_memory_holds_up_no_other(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, "--device-memory", "64M", "--worker-timeout", 3600,
                          socket=folder / "socket")
    with acting_as(FIRST, GROUP, ()):
        holder, asker = daemon.connect(isolated=True), daemon.connect(name="asker")
    other = connect_as(daemon, SECOND, gid=GROUP)
    holder.create("u8", 32 * MIB, fill=1)
    busy = holder.call("status")["worker"]["pid"]
    os.kill(busy, signal.SIGSTOP)  # as slow to give way as in a long kernel
    try:
        waiting = asker.request("buffer.create", dtype="u8", shape=48 * MIB, fill=2)
        connect_as(daemon, FIRST, gid=GROUP)  # by its answer, that worker has asked
        assert other.values(other.create("u8", 4 * MIB, fill=3))[-1] == 3
        assert not asker.has_answer()
    finally:
        os.kill(busy, signal.SIGCONT)
    assert asker.read(asker.result(waiting)["id"])[-1] == 2
