"""Names that are saved to disk."""
import fcntl
import os
import re
import shutil
import signal
import subprocess
import zlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from cli_support import FAILED, USAGE, Shell
from harness import eventually, is_running
from memory import mapped, open_name, view
from users import FIRST, GROUP, SECOND, connect_as
from wire import DTYPES, KIB, MIB, notification, refused

SAMPLES = Path(__file__).with_name("saved_names")


def publish(client, name, values, **options):
    made = client.upload(np.asarray(values))
    client.call("buffer.publish", id=made, name=name, durable=True, **options)
    return made


def contents(client, name):
    opened = open_name(client, name)
    values = client.read(opened)
    client.call("free", id=opened)
    return values


def listing(client):
    return {entry["name"]: entry for entry in client.call("buffer.list")}


def files_of(daemon):
    return daemon.state_dir / str(os.getuid())


@pytest.fixture
def client(client, daemon):
    """A client of the shared daemon, whose durable names go at the end."""
    yield client
    tidier = daemon.connect()
    for name, entry in listing(tidier).items():
        if entry["persist"]:
            tidier.call("buffer.unlink", name=name)
    assert list(files_of(daemon).iterdir()) == []


@contextmanager
def disk_held_up(daemon):
    """Holds the lock that another of the user's workers would hold during a long save."""
    folder = os.open(files_of(daemon), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def lock_waiters(daemon):
    inode = f":{files_of(daemon).stat().st_ino} "
    return sum("->" in line and inode in line
               for line in Path("/proc/locks").read_text().splitlines())


def test_names_outlast_a_worker_and_the_daemon(start_memory_daemon, folder):
    random = np.random.default_rng(1)
    arrays = {name: random.integers(0, 2, (2, 3)).astype(dtype) for name, dtype in DTYPES.items()}
    arrays.update(scalar=np.array(7.5, "f4"), empty=np.zeros((4, 0), "i2"),
                  large=random.integers(0, 256, 17 * MIB + 3, "u1"))
    daemon = start_memory_daemon("--state-dir", folder)
    client = daemon.connect()
    for name, values in arrays.items():
        publish(client, name, values, readonly=name == "large")
    counter = publish(client, "counter", np.arange(4, dtype="i4"))
    client.call("buffer.publish", id=view(client, counter, offset=2), name="tail", durable=True)
    client.call("buffer.publish", id=counter, name="fleeting", persist=True)
    client.notify("buffer.fill", id=counter, value=5)
    assert client.call("buffer.save", id=counter) == {"version": 1}
    client.call("buffer.fill", id=counter, value=6)
    arrays.update(counter=np.full(4, 5, "i4"), tail=np.array([2, 3], "i4"))
    entry = listing(client)["counter"]
    assert (entry["loaded"], entry["version"], entry["saved_version"]) == (True, 2, 1)

    worker = daemon.worker_pid()
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: is_running(worker), False)
    assert contents(daemon.connect(), "counter").tolist() == [5] * 4
    daemon.kill()

    client = start_memory_daemon("--state-dir", folder).connect()
    entries = listing(client)
    assert sorted(entries) == sorted(arrays) and client.pool()["live_bytes"] == 0
    assert entries["counter"] == dict(
        name="counter", dtype="i32", shape=[4], count=4, bytes=16, readonly=False, persist=True,
        version=1, pid=0, durable=True, loaded=False, saved_version=1,
        file=f"{folder}/{os.getuid()}/counter.npy")
    with refused("already_exists", "durable"):
        client.call("buffer.publish", id=client.create("u8", 1), name="counter")
    for name, values in arrays.items():
        for found in contents(client, name), np.load(entries[name]["file"]):
            assert found.dtype == values.dtype and np.array_equal(found, values), name
    opened = client.call("buffer.open", name="counter")
    assert (opened["version"], opened["durable"], opened["readonly"]) == (1, True, False)
    with refused("permission_denied"):
        client.call("buffer.fill", id=open_name(client, "large"), value=0)

    for name in arrays:
        client.call("buffer.unlink", name=name)
    assert listing(client) == {} and list(folder.glob("*/*")) == []
    assert client.values(opened["id"]) == [5] * 4


def test_an_upgrade_waits_for_a_save_and_that_is_done_once(start_daemon):
    daemon = start_daemon("--stop-timeout", 0.1)
    client = daemon.connect()
    table = client.create("u8", 2, fill=3)
    with ThreadPoolExecutor() as thread:
        with disk_held_up(daemon):
            saving = client.request("buffer.publish", id=table, name="table", durable=True)
            eventually(lambda: lock_waiters(daemon), 1)
            upgrading = thread.submit(daemon.upgrade)
            time.sleep(1.2)  # This is longer than the device would be waited for.
            assert not upgrading.done()
        assert upgrading.result()["connections"] == 1
    client.result(saving)
    assert client.call("buffer.save", id=table) == {"version": 0}
    assert np.load(listing(client)["table"]["file"]).tolist() == [3, 3]


def test_the_samples_of_the_stored_format_open(client, daemon):
    """These files were written by a release. Never change them: add new ones beside them."""
    expected = {"table": (np.arange(6, dtype="f4").reshape(2, 3) / 2, True, 0),
                "größe/2": (np.array([-1, 1 << 40], "i8"), False, 3),
                "mask": (np.array([True, False, True]), False, 0),
                "x" * 200: (np.array(1 - 2j, "c8"), False, 0)}
    file_names = {"escaped.npy": "gr%C3%B6%C3%9Fe%2F2.npy", "long.npy": "x" * 180 + "~7ecb6ba6.npy"}
    for sample in SAMPLES.glob("*.npy"):
        shutil.copy(sample, files_of(daemon) / file_names.get(sample.name, sample.name))
    assert sorted(listing(client)) == sorted(expected)
    for name, (values, readonly, version) in expected.items():
        opened = client.call("buffer.open", name=name)
        assert (opened["readonly"], opened["version"]) == (readonly, version)
        found = client.read(opened["id"])
        assert found.dtype == values.dtype and np.array_equal(found, values)


def test_the_checksum_is_as_documented(client, daemon):
    publish(client, "sum", np.arange(9))
    before, _, after = (files_of(daemon) / "sum.npy").read_bytes().partition(b"crc32=")
    assert int(after[:8], 16) == zlib.crc32(before + b"crc32=00000000" + after[8:])


def test_a_name_is_never_a_path(client, daemon):
    names = ["..", ".", "../escape", "/etc/x", "a/b", "a%2Fb", ".saving", "-rf", "nul\0", "nul",
             "A", "a", "x.npy", "'\n#", "é" * 127, "é" * 126 + "e", "y" * 180, "y" * 181, "y" * 255]
    for number, name in enumerate(names):
        publish(client, name, [number])
    files = [path for path in daemon.state_dir.rglob("*") if path != files_of(daemon)]
    assert len(files) == len(names) and {path.parent for path in files} == {files_of(daemon)}
    assert sorted(np.load(path).item() for path in files) == list(range(len(names)))
    other = daemon.connect(isolated=True)
    assert sorted(listing(other)) == sorted(names)
    assert [contents(other, name).item() for name in names] == list(range(len(names)))


def test_what_save_takes(client):
    table = publish(client, "table", [1, 2])
    client.notify("buffer.write", id=table, data=[3])
    assert client.call("buffer.save", name="table") == {"version": 1}
    assert client.call("buffer.save", id=view(client, table, count=1)) == {"version": 1}
    assert np.load(listing(client)["table"]["file"]).tolist() == [3, 2]

    longer = client.upload(np.ones(3, "f4"))
    client.call("buffer.save", id=longer, name="table")
    assert contents(client, "table").tolist() == [1, 1, 1] and client.values(table) == [3, 2]

    client.call("buffer.publish", id=table, name="plain")
    client.call("buffer.publish", id=longer, name="twin", durable=True)
    scratch = client.call("buffer.scratch", name="s", dtype="u8", shape=1)["id"]
    for arguments, code, word in [
            ({}, "invalid_argument", "id, name"),
            (dict(id=table), "invalid_argument", "no durable name"),
            (dict(id=longer), "invalid_argument", "several"),
            (dict(name="plain"), "invalid_argument", "not a durable"),
            (dict(id=scratch, name="table"), "invalid_argument", "scratch"),
            (dict(name="missing"), "not_found", "missing"),
            (dict(id=table, name="missing"), "not_found", "missing")]:
        with refused(code, word):
            client.call("buffer.save", **arguments)
    with mapped(client, longer), refused("busy"):
        client.call("buffer.save", name="table")
    assert sorted(listing(client)) == ["plain", "table", "twin"]


def test_publish_replaces_only_a_plain_name(client):
    client.call("buffer.publish", id=client.create("u8", 1, fill=1), name="a", persist=True)
    second = client.create("u8", 1, fill=2)
    client.call("buffer.publish", id=second, name="a", replace=True)
    assert len(client.call("buffer.list")) == 1 and contents(client, "a").tolist() == [2]
    client.call("buffer.publish", id=second, name="a", replace=True, durable=True)
    assert listing(client)["a"]["loaded"] and listing(client)["a"]["persist"]
    with refused("already_exists", "durable"):
        client.call("buffer.publish", id=second, name="a", replace=True)


def test_a_users_workers_follow_each_others_saves(client, daemon):
    other = daemon.connect(isolated=True)
    made = publish(client, "shared", [1])
    theirs = open_name(other, "shared")
    with refused("already_exists"):
        publish(other, "shared", [9])
    client.notify("buffer.fill", id=made, value=2)
    client.call("buffer.save", id=made)
    assert not listing(other)["shared"]["loaded"]
    assert contents(other, "shared").tolist() == [2] and other.values(theirs) == [1]

    other.call("buffer.unlink", name="shared")
    assert listing(client) == {}
    with refused("not_found"):
        client.call("buffer.save", id=made)
    with refused("not_found"):
        open_name(client, "shared")


def test_clients_that_open_at_once_share_one_load(client, daemon):
    publish(daemon.connect(isolated=True), "model", np.zeros(MIB, "u4"))
    clients = [daemon.connect() for _ in range(8)]
    for each, msgid in [(each, each.request("buffer.open", id=1, name="model"))
                        for each in clients]:
        each.result(msgid)
    clients[0].call("buffer.write", id=1, data=[7])
    assert [each.values(1, count=1) for each in clients] == [[7]] * 8


def test_a_slow_disk_holds_up_only_those_who_write_to_it(client, daemon):
    made = publish(client, "slow", [1, 1])
    saver = daemon.connect()
    with disk_held_up(daemon):
        saver.notify("buffer.fill", id=open_name(saver, "slow"), value=2)
        saver.request("buffer.save", name="slow")
        eventually(lambda: lock_waiters(daemon), 1)
        client.call("buffer.fill", id=open_name(client, "slow"), value=3)
        client.call("buffer.publish", id=made, name="plain")
        assert sorted(listing(client)) == ["plain", "slow"] and not saver.has_answer()
        saver.close()
        eventually(lambda: daemon.holdings()[0], 1)
    # The save ends without its client, with the contents that it was asked for.
    eventually(lambda: listing(client)["slow"]["saved_version"], 1)
    assert np.load(files_of(daemon) / "slow.npy").tolist() == [2, 2]
    assert contents(client, "slow").tolist() == [3, 3]


def test_a_saved_version_is_one_moment(client, daemon):
    made = publish(client, "frame", np.zeros(MIB, "u4"))
    writer = daemon.connect()
    opened = open_name(writer, "frame")
    for first in range(1, 200, 40):
        writer.send(b"".join(notification("buffer.fill", id=opened, value=value)
                             for value in range(first, first + 40)))
        version = client.call("buffer.save", id=made)["version"]
        assert np.unique(np.load(files_of(daemon) / "frame.npy")).tolist() == [version]


def test_a_kill_in_mid_save_leaves_the_previous_version(start_daemon):
    daemon = start_daemon()
    client, unfinished = daemon.connect(), files_of(daemon) / ".saving"
    worker = daemon.worker_pid()
    publish(client, "model", [1, 2, 3])
    large = client.create("u8", 48 * MIB, fill=9)
    while True:
        saving = client.request("buffer.save", id=large, name="model")
        while not unfinished.exists() and not client.has_answer():
            pass
        os.kill(worker, signal.SIGSTOP)
        if unfinished.exists() and unfinished.stat().st_size < 40 * MIB:
            break
        os.kill(worker, signal.SIGCONT)  # it was too quick this time
        client.result(saving)
        client.call("buffer.save", id=client.upload(np.array([1, 2, 3])), name="model")
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: is_running(worker), False)
    assert contents(daemon.connect(), "model").tolist() == [1, 2, 3]
    assert os.listdir(files_of(daemon)) == ["model.npy"]


def test_a_full_disk_leaves_the_previous_version(start_daemon, folder):
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                f'mount -t tmpfs -o size=1M none {folder} && exec "$@"', "sh"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    daemon = start_daemon("--state-dir", folder, launcher=launcher)
    client = daemon.connect()
    made = publish(client, "big", np.ones(600 * KIB, "u1"))
    client.notify("buffer.fill", id=made, value=2)
    with refused("out_of_memory", "No space", folder):
        client.call("buffer.save", id=made)
    with refused("out_of_memory", "No space"):
        client.call("buffer.publish", id=made, name="second", durable=True, readonly=True)
    assert list(listing(client)) == ["big"] and contents(client, "big")[0] == 2
    assert (contents(daemon.connect(isolated=True), "big") == 1).all()
    client.call("buffer.fill", id=made, value=3)
    publish(client, "small", np.ones(300 * KIB, "u1"))


def test_the_quota_holds_across_workers(start_daemon, folder):
    daemon = start_daemon("--state-size", "1M")
    clients = [daemon.connect(), daemon.connect(isolated=True)]
    with disk_held_up(daemon):
        for index, client in enumerate(clients):
            client.request("buffer.publish", id=client.create("u8", 600 * KIB, id=1),
                           name=f"part{index}", durable=True)
        eventually(lambda: lock_waiters(daemon), 2)
    errors = [client.receive()[2] for client in clients]
    assert errors.count(None) == 1
    winner = errors.index(None)
    code, message, details = errors[1 - winner]
    assert code == "quota_exceeded" and "--state-size" in message
    assert details == dict(requested=604 * KIB, used=604 * KIB, limit=MIB)
    # A version counts in place of the one that it replaces.
    clients[winner].call("buffer.save", id=1)
    clients[1 - winner].call("buffer.unlink", name=f"part{winner}")
    clients[1 - winner].call("buffer.publish", id=1, name="next", durable=True)

    shell = Shell(daemon.socket, folder)
    shell("put plain 1,2,3")
    shell.fails("put plain zeros:1000000 --force --durable", FAILED, "--state-size")
    assert contents(clients[0], "plain").tolist() == [1, 2, 3]


def test_any_damage_gets_a_clear_error(client, daemon):
    made = publish(client, "good", np.arange(6, dtype="i2").reshape(2, 3))
    file = files_of(daemon) / "good.npy"
    whole = file.read_bytes()
    other = daemon.connect(isolated=True)
    client.call("buffer.fill", id=made, value=7)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:] for at in range(len(whole))]
    for damaged in *flipped, b"", whole[:7], whole[:100], whole[:-1], whole + b"\0":
        file.write_bytes(damaged)
        with refused("disk_error", "damaged", file):
            open_name(other, "good")
        with refused("disk_error", "damaged", file):
            other.call("buffer.save", name="good")
        assert contents(client, "good").tolist() == [[7] * 3] * 2
    entry = listing(other)["good"]
    assert "damaged" in entry["damage"] and entry["shape"] == [0]
    np.save(file, np.arange(3))
    with refused("disk_error", "no checksum"):
        open_name(other, "good")
    file.write_bytes(whole.replace(b"clmux 1", b"clmux 2"))
    with refused("disk_error", "newer"):
        open_name(other, "good")

    # A worker that has it in memory goes on serving it, and can mend the file.
    assert contents(client, "good").shape == (2, 3)
    client.call("buffer.save", id=made)
    assert contents(other, "good").shape == (2, 3)

    shutil.copy(file, file.with_name("copy.npy"))
    os.mkfifo(file.with_name("pipe.npy"))
    file.with_name("link.npy").symlink_to(file)
    for name, word in ("copy", "renamed"), ("pipe", "plain file"), ("link", "cannot be read"):
        with refused("disk_error", word):
            open_name(other, name)


def test_a_daemon_without_its_folder_still_serves(start_daemon, folder):
    (folder / "file").touch()
    client = start_daemon("--state-dir", folder / "file/state").connect()
    with refused("disk_error", "--state-dir", "Not a directory"):
        publish(client, "a", [1])
    with refused("not_found"):
        open_name(client, "a")

    daemon = start_daemon()
    client = daemon.connect()
    client.call("buffer.fill", id=publish(client, "a", [1]), value=2)
    worker = daemon.worker_pid()
    os.kill(daemon.pid, signal.SIGSTOP)  # It would replace the worker.
    try:
        shutil.rmtree(daemon.state_dir)
        with refused("disk_error", "deleted", "try again"):
            client.call("buffer.save", name="a")
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    # The name outlasts the new folder, in the old worker and in each later one.
    eventually(lambda: (contents(client, "a").tolist(), is_running(worker)), ([2], False))
    daemon.upgrade()
    assert contents(client, "a").tolist() == [2] and "gone" in listing(client)["a"]["damage"]
    client.call("buffer.save", name="a")
    assert np.load(listing(client)["a"]["file"]).tolist() == [2]
    daemon.connect(isolated=True).call("buffer.unlink", name="a")
    assert listing(client) == {}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_each_user_has_their_own(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, "--state-size", "4K", "--state-dir", folder / "state",
                          "--sandbox-path", folder, socket=folder / "run/socket")
    first = connect_as(daemon, FIRST, GROUP)
    publish(first, "mine", [1])
    second = connect_as(daemon, SECOND, GROUP)
    assert listing(second) == {}
    for method in "buffer.open", "buffer.save", "buffer.unlink":
        with refused("not_found"):
            second.call(method, name="mine")
    publish(second, "mine", [2])
    assert [contents(each, "mine").item() for each in (first, second)] == [1, 2]
    if second.call("status")["sandbox"]["landlock"]:
        with refused("build_failed") as refusal:
            second.build(f'#include "{listing(first)["mine"]["file"]}"')
        # NVIDIA's compiler says "not found" of any file that it cannot open.
        assert re.search("Permission denied|file not found", refusal.details["log"])


def test_the_command(client, daemon, folder):
    shell = Shell(daemon.socket, folder)
    shell("put table 1,2,3 --durable")
    assert " saved " in shell("ls")
    shell.fails("put table 4", FAILED, "--force")
    shell("put table 4,5 --force --readonly")
    entry = listing(client)["table"]
    assert entry["readonly"] and np.load(entry["file"]).tolist() == [4, 5]

    shell(f"put copy {entry['file']}")
    shell("put copy @copy --force --durable")
    assert np.load(listing(client)["copy"]["file"]).tolist() == [4, 5]
    shell.fails("op neg @copy --durable", USAGE, "@result")
    shell("rm table copy")
    assert listing(client) == {}
