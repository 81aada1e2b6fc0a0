"""The clmux command, and the quickstart that drives it."""
import contextlib
import json
import os
import select
import shlex
import signal
import socket
import socketserver
import subprocess
import threading

import pytest

from cli_support import FAILED, NO_DAEMON, USAGE, WRONG_RESULT, assert_fails
from harness import BIN_DIR, CLMUXD, ROOT, is_running
from wire import DEADLINE, KIB

DEMO_PROCESS_BYTES = 3 * 256 * KIB
HOSTILE_NAME = 'a\x1b[2Jb\nc\x9bd"e\\fgé'


def clmux(path, *words, stdout=subprocess.PIPE):
    return subprocess.run([BIN_DIR / "clmux", *map(str, words)], stdout=stdout,
                          stderr=subprocess.PIPE, encoding="utf-8", timeout=DEADLINE,
                          env={**os.environ, "CLMUX_SOCKET": str(path)})


def output(path, *words):
    done = clmux(path, *words)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_help_needs_no_daemon(folder):
    for command in "exec run op put get ls rm top devices status doctor demo".split():
        assert f"\n  {command} " in output(folder / "absent", "--help")
        text = output(folder / "absent", command, "-h")
        assert text.startswith(f"usage: clmux {command} ")
        assert ("--processes" in text) == (command == "demo")


def test_version_is_the_daemons(client, folder):
    version = client.call("status")["daemon"]["version"]
    assert output(folder / "absent", "--version") == f"clmux {version}\n"


@pytest.mark.parametrize("line, cause", [
    ("", "name a command"),
    ("stats", '"stats"'),
    ("\x1b[2J", r"\x1b[2J"),
    ("status extra", '"extra"'),
    ("status --jsno", "--jsno"),
    ("status -x", "-x"),
    ("status --json=1", "--json takes no value"),
    ("status --socket", "--socket needs a value"),
    ("status --device=", "--device needs a value"),
    ("status --processes 2", "status has no option --processes"),
    ("run", "usage: clmux run FILE KERNEL"),
    ("put name", "usage: clmux put NAME ARRAY"),
    ("get a b c", "usage: clmux get"),
    ("get a -o", "--output needs a value"),
    ("get a b -o c", "one output"),
    ("get a out.png", "cannot write the .png format"),
    ("get a out.npy.gz", "cannot write the .gz format"),
    ("get a out.npy:f64", "takes no :DTYPE"),
    ("get a out.npy:2x3", "takes no :DTYPE"),
    ("get a - --json", "cannot share"),
    ("top --interval 0,5", '"0,5"'),
    ("top -n -1", '"-1"'),
    ("demo --processes 0", "from 1 to 64"),
    ("demo --processes 65", '"65"'),
    ("demo --processes 2x", '"2x"'),
])
def test_bad_usage_is_named(folder, line, cause):
    done = clmux(folder / "absent", *line.split())
    assert_fails(done, USAGE, cause)
    assert done.stdout == ""


@pytest.mark.parametrize("command", ["devices", "status", "demo", "top", "ls", "op", "rm a",
                                     "get a", "put a 1,2", "run a.cl a"])
def test_without_a_daemon_it_says_how_to_start_one(folder, command):
    assert_fails(clmux(folder / "absent", *command.split()), NO_DAEMON, folder / "absent", "clmuxd")


def test_socket_option_beats_the_environment_and_may_come_first(daemon, folder):
    status = json.loads(output(folder / "absent", "--socket", daemon.socket, "status", "--json"))
    assert status["daemon"]["pid"] == daemon.pid


def test_device_option(daemon, device):
    status = json.loads(output(daemon.socket, "status", "--json", "--device", device["index"]))
    assert status["device"] == device
    assert_fails(clmux(daemon.socket, "status", "--device", "abacus"), FAILED, "abacus")


def test_output_that_cannot_be_written_is_a_failure(daemon):
    with open("/dev/full", "w") as full:
        assert_fails(clmux(daemon.socket, "devices", stdout=full), FAILED, "cannot write")


def test_devices(daemon, client, device):
    assert json.loads(output(daemon.socket, "devices", "--json")) == client.call("devices")
    heading = f"{device['index']}: {device['name']} ({device['type']}, default)"
    assert heading in output(daemon.socket, "devices").splitlines()


def test_status_shows_what_each_client_holds(daemon):
    client = daemon.connect(name="holder")
    client.create("f32", 768)
    client.share(8 * KIB)
    text = output(daemon.socket, "status")
    assert "3 KiB live" in text
    [row] = [line.split() for line in text.splitlines() if line.endswith("holder")]
    assert row[:6] == [str(os.getpid()), "3", "KiB", "8", "KiB", "2"]


def test_names_stay_text(daemon):
    daemon.connect(name=HOSTILE_NAME)
    text, line = output(daemon.socket, "status"), output(daemon.socket, "status", "--json")
    assert r'a\x1b[2Jb\x0ac\xc2\x9bd"e\fgé' + "\n" in text
    assert text.replace("\n", "").isprintable() and line[:-1].isprintable()
    assert HOSTILE_NAME in [client["name"] for client in json.loads(line)["clients"]]


def test_demo_shows_one_compile_reuse_and_reclaiming(start_daemon):
    daemon = start_daemon()
    report = json.loads(output(daemon.socket, "demo", "--json", "--processes", 3))
    first, second = report["waves"]
    for wave in first, second:
        assert (wave["correct"], wave["live_bytes"]) == (3, 3 * DEMO_PROCESS_BYTES)
        assert wave["live_bytes_after"] == 0
        assert wave["cached_bytes_after"] >= wave["live_bytes"]
    assert (first["compiles"], first["hits"], first["misses"]) == (1, 0, 9)
    assert (second["compiles"], second["hits"], second["misses"]) == (0, 9, 0)
    assert not report["other_clients"]


def test_demo_counts_only_its_own_processes(daemon, client):
    buffer = client.create("u8", 100 * KIB, fill=7)
    text = output(daemon.socket, "demo")
    assert text.count("matches the host") == 8
    assert text.count("They hold 3 MiB.") == text.count("they hold 0 B,") == 2
    assert "other clients" in text
    assert set(client.values(buffer)) == {7}


def test_demo_passes_on_a_refusal(start_daemon):
    daemon = start_daemon("--client-memory", "300K")
    assert_fails(clmux(daemon.socket, "demo"), FAILED, "--client-memory")


class Miscompiler(socketserver.BaseRequestHandler):
    """Relays to a real daemon, but makes the demo's kernel subtract its result."""

    def handle(self):
        with socket.socket(socket.AF_UNIX) as upstream, contextlib.suppress(ConnectionError):
            upstream.connect(str(self.server.upstream))
            other = {self.request: upstream, upstream: self.request}
            while ready := select.select(list(other), [], [], DEADLINE)[0]:
                data, descriptors, _, _ = socket.recv_fds(ready[0], 64 * KIB, 4)
                if not data:
                    return
                data = data.replace(b"] += sum", b"] -= sum")
                sent = socket.send_fds(other[ready[0]], [data], descriptors) if descriptors else 0
                other[ready[0]].sendall(data[sent:])
                for descriptor in descriptors:
                    os.close(descriptor)


def test_demo_fails_on_a_wrong_result(daemon, folder):
    with socketserver.ThreadingUnixStreamServer(str(folder / "relay"), Miscompiler) as relay:
        relay.upstream = daemon.socket
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            done = clmux(folder / "relay", "demo", "--processes", 2)
        finally:
            relay.shutdown()
    assert_fails(done, WRONG_RESULT, "wrong result in row 0, column 0")
    assert "correct" not in done.stdout


@contextlib.contextmanager
def quickstart(folder, *words, before_clmux="", before_clmuxd=""):
    """Runs it on wrapped binaries, and checks that it leaves no daemon and no file behind."""
    pid_file, temporary = folder / "pid", folder / "t m p"
    temporary.mkdir()
    for program, prelude in (BIN_DIR / "clmux", before_clmux), (
            CLMUXD, f"echo $$ >{shlex.quote(str(pid_file))}\n{before_clmuxd}"):
        wrapper = folder / program.name
        wrapper.write_text(f'#!/bin/sh\n{prelude}\nexec {shlex.quote(str(program))} "$@"\n')
        wrapper.chmod(0o755)
    with subprocess.Popen(
            [ROOT / "packaging/quickstart", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**os.environ, "CLMUX_BIN_DIR": str(folder), "TMPDIR": str(temporary)}, text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            start_new_session=True) as process:
        try:
            yield process
            assert not is_running(int(pid_file.read_text()))
            assert list(temporary.iterdir()) == []
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_quickstart_runs_the_demo_and_says_what_next(folder):
    (folder / "plain-opencl").symlink_to(BIN_DIR / "plain-opencl")
    with quickstart(folder, "--processes", "2") as process:
        text, errors = process.communicate(timeout=DEADLINE)
    assert (process.returncode, errors) == (0, "")
    assert text.count("correct squares") == 3 and text.count("\nclmux: ") == 2
    assert "All 4 results are correct." in text
    assert "clmux status" in text


@pytest.mark.parametrize("words, before_clmuxd, cause", [
    (["--device", "abacus"], "", "abacus"),
    ([], "echo no driver here >&2; exit 1", "no driver here"),
])
def test_quickstart_explains_a_failure(folder, words, before_clmuxd, cause):
    with quickstart(folder, *words, before_clmuxd=before_clmuxd) as process:
        text, errors = process.communicate(timeout=DEADLINE)
    assert process.returncode == FAILED
    assert cause in errors
    assert "It works" not in text


def test_quickstart_cleans_up_after_ctrl_c(folder):
    stall = '[ "$1" != demo ] || { echo stalled; exec sleep 600; }'
    with quickstart(folder, before_clmux=stall) as process:
        assert "stalled\n" in process.stdout
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=DEADLINE)
    assert process.returncode == 128 + signal.SIGINT


@pytest.mark.parametrize("short, full", [("s", "socket"), ("p", "processes"), ("pr", "processes"),
                                         ("l", "local"), ("i", "interval"), ("v", "version"),
                                         ("ve", "version"), ("ver", "version")])
def test_released_abbreviations_keep_their_meaning(folder, short, full):
    assert_fails(clmux(folder / "socket", "status", f"--{short}="), USAGE, f"--{full} ")
