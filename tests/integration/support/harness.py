"""Starts, watches and stops real daemons.

CLMUX_BIN_DIR names the folder with clmuxd. CLMUX_TEST_FLAGS adds flags to every daemon.
"""
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from wire import DEADLINE, Client

ROOT = Path(__file__).resolve().parents[3]
BIN_DIR = Path(os.environ.get("CLMUX_BIN_DIR", ROOT / "build/bin")).resolve()
CLMUXD = BIN_DIR / "clmuxd"
IMITATION = BIN_DIR / "imitation.so"


# A shell starts background jobs with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def eventually(observe, expected=True):
    """Waits until `observe()` equals `expected`."""
    give_up = time.monotonic() + DEADLINE
    pause = 0.001
    while (observed := observe()) != expected and time.monotonic() < give_up:
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    assert observed == expected


def process_stat(pid):
    """The fields of /proc/PID/stat from the third, the state, on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_running(pid):
    try:
        return process_stat(pid)[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def short_temporary_folder():
    """pytest's own folders can be too long for a socket's path."""
    return Path(tempfile.mkdtemp(prefix="clmux-"))


def imitation(driver):
    """The environment in which a daemon's driver behaves like that one."""
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(IMITATION), "IMITATE": driver, "ASAN_OPTIONS": sanitizer}


def run_clmuxd(*flags, env=None):
    """For a command line that ends by itself."""
    return subprocess.run([CLMUXD, *map(str, flags)], env={**os.environ, **(env or {})},
                          capture_output=True, text=True, timeout=DEADLINE)


class Daemon:
    """A clmuxd in a folder of its own. A value of None in `env` removes the variable.

    `launcher` is a command that ends by executing its remaining arguments.
    """

    def __init__(self, *flags, socket=None, cache_dir=None, env=None, launcher=(),
                 executable=CLMUXD):
        self.folder = short_temporary_folder()
        self.socket = socket or self.folder / "run/socket"
        self.cache_dir = cache_dir or self.folder / "cache"
        self.state_dir = self.folder / "state"  # unless a flag says otherwise
        self._clients = []
        self._killed = False
        command = [*launcher, executable, "--socket", self.socket, "--cache-dir", self.cache_dir,
                   *shlex.split(os.environ.get("CLMUX_TEST_FLAGS", "")), *map(str, flags)]
        variables = {**os.environ, "STATE_DIRECTORY": self.state_dir, **(env or {})}
        environment = {name: str(value) for name, value in variables.items() if value is not None}
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, env=environment)
        self.pid = self.process.pid
        try:
            eventually(self._is_listening)
        except BaseException:
            self.kill()
            shutil.rmtree(self.folder)
            raise

    def _is_listening(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError), Client(self.socket):
            return True
        return False

    def connect(self, **hello):
        """A client that lasts until the end of the test. It says hello only if given arguments."""
        client = Client(self.socket)
        self._clients.append(client)
        if hello:
            client.call("hello", **hello)
        return client

    def status(self):
        """As seen by a passing client, which is among the `clients` itself."""
        with Client(self.socket) as client:
            return client.call("status")

    def worker_pid(self):
        return self.status()["worker"]["pid"]

    def upgrade(self):
        with Client(self.socket) as client:
            return client.call("upgrade")

    def holdings(self):
        """How many clients there are besides the one that asks, and the live bytes."""
        status = self.status()
        return len(status["clients"]) - 1, status["pool"]["live_bytes"]

    def cache_entries(self):
        return sorted(self.cache_dir.glob(f"{os.getuid()}/programs/*"))

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def disconnect_all(self):
        while self._clients:
            self._clients.pop().close()

    def kill(self):
        self._killed = True
        self.process.kill()
        self.process.wait()

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        try:
            assert self.process.wait(DEADLINE) == 0, self.log()
        finally:
            self.kill()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        try:
            self.disconnect_all()
            if not self._killed:
                self.stop()
            assert "runtime error:" not in self.log()  # UBSan, also outside tests/run
        finally:
            print(self.log(), end="")
            shutil.rmtree(self.folder)
