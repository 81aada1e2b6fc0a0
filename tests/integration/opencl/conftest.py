import subprocess

import pytest

from harness import BIN_DIR
from wire import DEADLINE


class Programs:
    """Runs programs under `clmux exec`."""

    @staticmethod
    def command(daemon, *words, options=()):
        return [BIN_DIR / "clmux", "exec", "--socket", daemon.socket, *options, *map(str, words)]

    def run(self, daemon, *words, options=(), timeout=5 * DEADLINE):
        """The standard output of a program that must succeed."""
        done = subprocess.run(self.command(daemon, *words, options=options), text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def count(self, daemon, *words, **options):
        """The output, and how many commands of each method the daemon got meanwhile."""
        before = daemon.status()["counters"]["commands"]
        text = self.run(daemon, *words, **options)
        after = daemon.status()["counters"]["commands"]
        return text, {method: n - before.get(method, 0) for method, n in after.items()}


@pytest.fixture
def programs():
    return Programs()
