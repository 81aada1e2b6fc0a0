"""Runs the clmux command in a folder, against one daemon."""
import json
import os
import pty
import select
import shlex
import subprocess
import termios
import time

from harness import BIN_DIR
from wire import DEADLINE

FAILED, USAGE, NO_DAEMON, WRONG_RESULT, BAD_FILE, BUILD_FAILED = range(1, 7)


def assert_fails(done, code, *words):
    assert done.returncode == code, done.stderr
    assert done.stderr.startswith("clmux: ") and done.stderr.count("\n") == 1
    for word in words:
        assert str(word) in done.stderr


class Shell:
    def __init__(self, socket, folder):
        self.folder = folder
        self.env = {**os.environ, "CLMUX_SOCKET": str(socket), "TERM": "xterm"}

    def start(self, line, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        return subprocess.Popen([BIN_DIR / "clmux", *shlex.split(line)], cwd=self.folder,
                                env=self.env, **options)

    def run(self, line, **options):
        with self.start(line, **options) as process:
            try:
                printed = process.communicate(timeout=DEADLINE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(line, process.returncode, *printed)

    def __call__(self, line, **options):
        done = self.run(line, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def fails(self, line, code, *words, **options):
        assert_fails(self.run(line, **options), code, *words)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}


class Terminal:
    """A pseudo-terminal, whose `fd` is for a child."""

    def __init__(self, rows, columns):
        self.keyboard, self.fd = pty.openpty()
        termios.tcsetwinsize(self.fd, (rows, columns))

    def read_until(self, marker):
        seen, give_up = b"", time.monotonic() + DEADLINE
        while not seen.endswith(marker.encode()):
            assert time.monotonic() < give_up, seen[-2000:]
            assert select.select([self.keyboard], [], [], DEADLINE)[0], seen
            seen += os.read(self.keyboard, 1)
        return seen.decode()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self.keyboard)
        os.close(self.fd)
