"""clmux top."""
import json
import os
import signal
import subprocess
import termios

import pytest

from cli_support import FAILED, NO_DAEMON, Shell, Terminal
from harness import BIN_DIR
from wire import DEADLINE

LEAVE_SCREEN = "\x1b[?1049l"


def test_top_counts_what_each_client_did_in_each_sample(shell, daemon):
    busy, idle = daemon.connect(name="busy"), daemon.connect(name="idle")
    buffer = busy.call("buffer.create", dtype="u8", shape=4096)["id"]
    idle.call("sync")
    with shell.start("top --json --count 0 --interval 0.02") as top:
        try:
            samples = [json.loads(top.stdout.readline())]
            for _ in range(50):
                busy.call("buffer.fill", id=buffer, value=1)
            final = next(c for c in idle.call("status")["clients"] if c["name"] == "busy")
            while all(c["commands"] != final["commands"] for c in samples[-1]["clients"]):
                samples.append(json.loads(top.stdout.readline()))
        finally:
            top.kill()
    rows = [(sample["seconds"], client) for sample in samples for client in sample["clients"]]
    assert {client["name"] for _, client in rows} == {"busy", "idle"}
    rows = [row for row in rows if row[1]["name"] == "busy"]
    assert round(sum(seconds * row["commands_per_second"] for seconds, row in rows)) == 50
    assert (rows[0][1]["busy"], rows[-1][1]["pid"]) == (0, os.getpid())
    assert any(row["busy"] > 0 for _, row in rows)
    assert samples[-1]["pool"]["live_bytes"] == rows[-1][1]["live_bytes"] == 4096


def test_top_into_a_pipe_prints_one_plain_sample(shell, daemon):
    daemon.connect(name="a\x1b[2Jb").call("buffer.create", dtype="u8", shape=2048)
    lines = shell("top --interval 0.01").splitlines()
    assert lines[0].startswith("1 client, ") and "2 KiB live" in lines[1]
    row = lines[-1].split()
    assert row[:8] == [str(os.getpid()), str(os.getuid()), "2", "KiB", "0", "B", "0", "0%"]
    assert row[-1] == r"a\x1b[2Jb"


@pytest.mark.parametrize("ending", ["q", signal.SIGINT, signal.SIGTERM])
def test_top_fits_its_terminal_and_restores_it(shell, daemon, ending):
    for _ in range(5):
        daemon.connect(name="n" * 100)
    with Terminal(8, 70) as terminal:
        mode = termios.tcgetattr(terminal.fd)
        with shell.start("top --interval 0.05", stdin=terminal.fd, stdout=terminal.fd) as top:
            try:
                terminal.read_until("\x1b[H")
                screen = terminal.read_until("do not fit: 3").replace("\x1b[K", "").split("\r\n")
                assert termios.tcgetattr(terminal.fd) != mode
                if ending == "q":
                    os.write(terminal.keyboard, b"q")
                else:
                    top.send_signal(ending)
                terminal.read_until(LEAVE_SCREEN)
                assert top.wait(DEADLINE) == (0 if ending == "q" else -ending)
            finally:
                top.kill()
        assert termios.tcgetattr(terminal.fd) == mode
    assert len(screen) == 8 and max(map(len, screen)) == 69
    assert screen[-1].endswith("q quits; lines that do not fit: 3")


def test_top_outlives_a_worker_but_not_the_daemon(start_daemon, folder):
    daemon = start_daemon()
    with Shell(daemon.socket, folder).start("top --json -n 0 --interval 0.02") as top:
        try:
            top.stdout.readline()
            worker = daemon.worker_pid()
            with daemon.connect() as witness:
                witness.call("sync")
                os.kill(worker, signal.SIGKILL)
            for _ in range(5):
                assert "pool" in json.loads(top.stdout.readline())
            daemon.stop()
            top.communicate(timeout=DEADLINE)
            assert top.returncode in (FAILED, NO_DAEMON)
        finally:
            top.kill()


def test_the_command_does_not_link_opencl():
    linked = subprocess.run(["ldd", BIN_DIR / "clmux"], capture_output=True, text=True).stdout
    assert "libc.so" in linked and "OpenCL" not in linked
