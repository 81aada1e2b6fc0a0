"""What this machine offers, found out without asking the daemon.

A test that skips on the daemon's own word also skips when the daemon has lost the feature."""
import ctypes
import os
from pathlib import Path

from harness import BIN_DIR

LANDLOCK_CREATE_RULESET, LANDLOCK_ASK_VERSION = 444, 1
# For each optional library, its CMake option and the files that show it to be installed.
LIBRARIES = {"libsystemd": ("CLMUX_SYSTEMD", ["systemd/sd-daemon.h"])}


def can_sandbox():
    version = ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0),
                                        LANDLOCK_ASK_VERSION)
    return (version >= 2 and "Seccomp:" in Path("/proc/self/status").read_text()
            and "--sandbox=no" not in os.environ.get("CLMUX_TEST_FLAGS", ""))


def check_absence_is_meant(message):
    """Fails if a message says "built without" a library that the build asked for and could have."""
    cache = BIN_DIR.parent / "CMakeCache.txt"
    for library, (option, headers) in LIBRARIES.items():
        is_installed = any(any(Path("/usr/include").glob(header)) for header in headers)
        if f"built without {library}" in message and is_installed and cache.exists():
            assert f"{option}:BOOL=ON" not in cache.read_text(), f"{message}, which is installed"
