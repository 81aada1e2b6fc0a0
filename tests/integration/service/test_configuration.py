"""The configuration file: how it is read, checked and reloaded."""
import os
import re
import signal

import pytest

from harness import eventually, is_running, run_clmuxd
from wire import GIB, MIB, refused


@pytest.fixture
def file(folder):
    return folder / "clmuxd.conf"


@pytest.fixture
def configured(start_daemon, file):
    def start(text, *flags):
        file.write_text(text)
        return start_daemon("--config", file, *flags)
    return start


def reload(daemon, file, text):
    """Returns what was logged. The supervisor has then told its workers, ahead of new clients."""
    start = len(daemon.log())
    file.write_text(text)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: bool(re.search("reloaded|stay in force", daemon.log()[start:])))
    daemon.status()
    return daemon.log()[start:]


def limits_of(daemon):
    return daemon.connect().call("hello")["limits"]


def test_a_file_is_read_as_it_was_meant_and_flags_win(configured):
    daemon = configured(
        '\ufeff# made on another system\r\nClient_Memory = 64 MiB\r\n\r\n[CLMUXD]\r\n'
        f'; {"long " * 100}\r\nobjects: 7\r\n   user-memory=1.5g  # indented\r\n'
        'source-bytes = 1K\r\nGROUP = None\r\n\thost-memory = "2 GB" ; no end of line',
        "--source-bytes", "2K")
    wanted = dict(client_memory=64 * MIB, objects=7, user_memory=3 * GIB // 2, source_bytes=2048,
                  host_memory=2 * GIB)
    assert limits_of(daemon).items() >= wanted.items()


@pytest.mark.parametrize("text, line, cause", [
    (b"\n# note\nclient-memory = lots\n", 3, 'client-memory must be a size such as'),
    (b"objects = 0\nobjects = x\n", 1, "objects must be at least 1"),
    (b"objects = 1\r\nclient-memroy = 1M\r\n", 2, 'no setting "client-memroy"'),
    (b"objects = 1\nobjects 2\nobjects = x\n", 2, "expected NAME = VALUE"),
    (b"objects = 1\n  2\n", 2, "expected NAME = VALUE"),
    (b"[clmuxd\n", 1, "expected NAME = VALUE"),
    (b"objects\n" + b"x" * 5000, 1, "expected NAME = VALUE"),
    (b"objects =\n", 1, "objects must be a whole number"),
    (b"[gpu0]\nobjects = 1\n", 2, 'section "gpu0"'),
    (b"# note\r\robjects = x\r", 3, "objects must be"),
    ("# note\u2028objects = x".encode(), 2, "objects must be"),
    (b"[clmuxd] restrict-kernels = yes\n", 1, '"restrict-kernels = yes" follows the heading'),
    (b'cache-dir = "/a # b\n', 1, "no closing quote"),
    (b"sandbox-path = /a\n\f/b\n", 2, 'expected NAME = VALUE, not "/b"'),
    (b"# note\0\nobjects = 1\n", 1, "NUL"),
    (b"x" * 5000, 1, "too long"),
    (b"log-level = \x1b[2J\n", 1, r'"\x1b[2J"'),
    ("objects = 1\n".encode("utf-16"), 1, "UTF-8"),
], ids=lambda value: str(value)[:24])
def test_a_bad_file_is_named_with_its_line_and_cause(file, folder, text, line, cause):
    file.write_bytes(text)
    for words in ["--check-config", file], ["--config", file, "--socket", folder / "socket"]:
        result = run_clmuxd(*words)
        assert result.returncode == 2
        assert result.stderr.startswith(f"clmuxd: {file}:{line}: ") and cause in result.stderr
    assert not (folder / "socket").exists()


def test_a_file_with_only_carriage_returns_is_applied(configured):
    daemon = configured("# from an old Mac\rrestrict-kernels = yes\robjects = 7\r")
    assert limits_of(daemon)["objects"] == 7
    with refused("permission_denied"):
        daemon.connect().call("program.build", source="kernel void k() {}")


@pytest.mark.parametrize("value, path", [
    ('"{}/a ;b #c" ; note', "a ;b #c"),
    ("'{}/a #b'", "a #b"),
    ("{}/o'brien#1;2 # it's here", "o'brien#1;2"),
    ('{}/5" ; note', '5"'),
    ("{}/" + "long/" * 100, "long/" * 100),
], ids=lambda value: value[:20])
def test_a_path_is_read_whole(file, folder, value, path):
    (folder / path).mkdir(parents=True)
    file.write_text(f"kernel-dir = {value.format(folder)}\n")
    said = run_clmuxd("--check-config", file)
    assert (said.returncode, said.stderr) == (0, "")  # It would say if the folder were missing.


@pytest.mark.parametrize("text, warning", [
    ("restrict-kernels = yes\nRestrict_Kernels = no\n", ":2: this restrict-kernels replaces"),
    ("sandbox-path = /a\nsandbox-path = none\n", ":2: this sandbox-path replaces"),
    ("objects = 9 ; restrict-kernels = yes\n", ':1: " restrict-kernels = yes" is read as a'),
    ("cache-dir = /disk #2\n", ':1: "2" is read as a comment'),
    ("sandbox-path = /a ; /b\n", ':1: " /b" is read as a comment'),
    ("[restrict-kernels]\n", ':1: the section "restrict-kernels" means nothing'),
    ("[clmuxd] for the lab\n", ':1: "for the lab" follows the heading, and means nothing'),
    ("[clmuxd]#x\nobjects = 9 #few\nobjects = 9\nsandbox-path = /a # b\nsandbox-path = /b\n", None),
])
def test_text_without_effect_is_pointed_out(file, text, warning):
    file.write_text(text)
    said = run_clmuxd("--check-config", file)
    assert said.returncode == 0
    assert f"{file}{warning}" in said.stderr if warning else said.stderr == ""


def test_a_tilde_is_the_home_folder_and_a_missing_kernel_dir_is_pointed_out(file, folder):
    file.write_text("kernel-dir = ~/kernels\n")
    said = run_clmuxd("--check-config", file, env={"HOME": str(folder)})
    assert said.returncode == 0 and f'"{folder}/kernels": No such file' in said.stderr
    (folder / "kernels").mkdir()
    assert run_clmuxd("--check-config", file, env={"HOME": str(folder)}).stderr == ""


def test_only_an_optional_file_may_be_missing_and_none_may_be_a_pipe(file, folder):
    assert run_clmuxd("--check-config", "--optional-config", file).returncode == 0
    assert f"{file}: No such file" in run_clmuxd("--check-config", "--config", file).stderr
    os.mkfifo(file)
    for path in file, folder:
        assert "not a regular file" in run_clmuxd(f"--check-config={path}").stderr
    assert "needs a file" in run_clmuxd("--check-config").stderr


def test_the_printed_file_has_every_flag_and_is_valid_uncommented(file):
    printed = run_clmuxd("--print-config").stdout
    flags = re.findall(r"^  --(\S+).*\(default: ([^;)]+)", run_clmuxd("--help").stdout, re.M)
    assert flags and re.findall(r"^#(\S+) = (.*)", printed, re.M) == flags
    file.write_text(re.sub(r"^#(?=\S)", "", printed, flags=re.M))
    result = run_clmuxd("--check-config", file)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_reload_reaches_running_and_later_workers(configured, file):
    daemon = configured("client-memory = 1M\nobjects = 100\n", "--source-bytes", "2K")
    client = daemon.connect()
    kept = client.create("u8", 3, fill=9)
    with refused("quota_exceeded"):
        client.create("u8", 2 * MIB)
    assert "has connected" not in daemon.log()

    said = reload(daemon, file, "client-memory = 4M\nlog-level = debug\nsource-bytes = 9K\n"
                                "inline-bytes = 1M\nuser-workers = 1\n")
    assert "changed log-level, client-memory, objects, user-workers\n" in said
    assert "warning: a restart is needed to change inline-bytes\n" in said
    client.create("u8", 2 * MIB)
    assert client.values(kept) == [9, 9, 9]
    eventually(lambda: f"pid {os.getpid()} of uid {os.geteuid()} has connected" in daemon.log())

    wanted = dict(client_memory=4 * MIB, objects=262144, source_bytes=2048, inline_bytes=64 * MIB)
    for hello in {}, {"isolated": True}:
        assert daemon.connect().call("hello", **hello)["limits"].items() >= wanted.items()
    with refused("quota_exceeded", "--user-workers"):
        daemon.connect(isolated=True)

    said = reload(daemon, file, "client-memory = 1\nobjects = many\n")
    assert f"error: {file}:2: objects must be" in said
    assert limits_of(daemon).items() >= wanted.items()


@pytest.mark.parametrize("setting", ["client-memory", "user-memory", "host-memory"])
def test_a_lowered_limit_takes_nothing_and_gives_nothing_until_there_is_room(configured, file,
                                                                             setting):
    daemon = configured(f"{setting} = 1G\n")
    client = daemon.connect()
    held = [client.share(MIB) for _ in range(6)]
    reload(daemon, file, f"{setting} = 3.5M\n")
    while len(held) > 2:
        with refused("quota_exceeded", f"--{setting}"):
            client.share(MIB)
        client.call("free", id=held.pop()[0])
    client.share(MIB)
    with refused("quota_exceeded", f"--{setting}"):
        client.share(MIB)
    reload(daemon, file, "")
    client.share(8 * MIB)


def test_a_lowered_limit_is_shared_by_workers(configured, file):
    daemon = configured("")
    first, second = daemon.connect(), daemon.connect(isolated=True)
    held = [client.create("u8", 2 * MIB) for client in (first, second, second)]
    reload(daemon, file, "user-memory = 4.5M\n")
    second.call("free", id=held.pop())
    for client in first, second:
        with refused("quota_exceeded", "--user-memory"):
            client.create("u8", MIB)
    second.call("free", id=held.pop())
    first.create("u8", 2 * MIB)


def test_lowering_device_memory_spills_and_loses_nothing(configured, file):
    daemon = configured("")
    clients = [daemon.connect(), daemon.connect(isolated=True)]
    held = [(client, client.create("u8", size * MIB, fill=mark), mark)
            for client in clients for mark, size in enumerate([1, 1, 1, 8], 1)]
    assert clients[0].pool()["device_bytes"] >= 22 * MIB
    reload(daemon, file, "device-memory = 4M\n")
    eventually(lambda: clients[0].pool()["device_bytes"] <= 4 * MIB)
    for client in clients * 3:
        held.append((client, client.create("u8", 2 * MIB, fill=7), 7))
        assert client.pool()["device_bytes"] <= 4 * MIB
    with refused("out_of_memory", "--device-memory"):
        clients[0].create("u8", 8 * MIB, fill=1)
    reload(daemon, file, "device-memory = 8M\n")
    for client, buffer, mark in held:
        assert (client.read(buffer) == mark).all()


def test_shorter_idle_times_apply_to_what_is_idle_already(configured, file):
    daemon = configured("")
    client = daemon.connect()
    for text in "pool-cached = 0\n", "pool-idle = 1ms\n":
        reload(daemon, file, "")
        client.call("free", id=client.create("u8", MIB, fill=1))
        assert client.pool()["cached_bytes"] >= MIB
        reload(daemon, file, text)
        eventually(lambda: client.pool()["cached_bytes"], 0)
    worker = daemon.worker_pid()
    client.close()
    file.write_text("worker-idle = 1ms\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: is_running(worker), False)


def test_without_a_file_a_hang_up_changes_nothing(daemon):
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "nothing to reload" in daemon.log())
