"""One of the two ways of running a suite: directly, or through a daemon."""
import os
import subprocess

from harness import BIN_DIR


class Side:
    """Runs programs in a folder of its own, which is also their home and holds their log."""

    def __init__(self, folder, one_in, socket=None):
        self.folder = folder
        self._one_in = one_in
        self._launcher = []
        if socket:
            self._launcher = [BIN_DIR / "clmux", "exec", "--socket", socket, "--device", "0",
                              "--verbose", "--"]
        folder.mkdir(parents=True)

    def sample(self, tests):
        return tests[::self._one_in]

    def run(self, *words, **variables):
        """Gives the output whatever the exit status, since a suite fails if any test does."""
        environment = {
            # conda-forge's loader would look in its own prefix.
            "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/",
            **{name: value for name, value in os.environ.items()
               if not name.startswith(("XDG_", "PYTEST_"))},
            "HOME": str(self.folder),
            # If clmux's driver is registered on this machine, the direct side must not get it.
            "CLMUX_SOCKET": str(self.folder / "no-daemon"),
            **variables,
        }
        with open(self.folder / "log", "a+", errors="replace") as log:
            start = log.tell()
            subprocess.run([*self._launcher, *map(str, words)], cwd=self.folder, env=environment,
                           stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=4 * 3600)
            log.seek(start)
            return log.read()
