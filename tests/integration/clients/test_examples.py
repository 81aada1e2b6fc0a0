"""The examples in C, Ruby and Go, by the very commands that their README gives."""
import os
import re
import shutil
import subprocess

import pytest

from harness import BIN_DIR, ROOT
from wire import DEADLINE

pytestmark = pytest.mark.about_other_tools

EXAMPLES = ROOT / "client/examples"


def run_example(name, daemon, folder, edit=lambda source: source, **env):
    row = re.search(rf"^\| \[{name}\].*`(.*)` \|$", (EXAMPLES / "README.md").read_text(), re.M)
    (folder / name).write_text(edit((EXAMPLES / name).read_text()))
    return subprocess.run(row[1], shell=True, cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "CLMUX_SOCKET": str(daemon.socket), **env},
                          timeout=4 * DEADLINE)


def check_example(name, daemon, folder, **env):
    done = run_example(name, daemon, folder, **env)
    assert (done.returncode, done.stdout, done.stderr) == (0, "12.5 25 37.5 50\n", "")
    done = run_example(name, daemon, folder, lambda text: text.replace('"saxpy"', '"typo"'), **env)
    assert (done.returncode, done.stdout) == (1, "")
    assert "typo" in done.stderr


@pytest.mark.parametrize("name, tool", [("saxpy.rb", "ruby"), ("saxpy.go", "go")])
def test_a_language_with_only_msgpack(daemon, folder, name, tool):
    assert len((EXAMPLES / name).read_text().splitlines()) < 60
    if not os.path.exists(f"/usr/bin/{tool}"):
        pytest.skip(f"needs Debian's {tool}")
    # Debian's own build is the one that sees Debian's libraries.
    check_example(name, daemon, folder, PATH=f"/usr/bin:{os.environ['PATH']}")


def test_c_against_the_installed_library(daemon, folder):
    cache = BIN_DIR.parent / "CMakeCache.txt"
    if not (cache.exists() and shutil.which("cmake") and f"={ROOT}\n" in cache.read_text()
            and "CLMUX_SANITIZE:STRING=\n" in cache.read_text()):
        pytest.skip("needs a build folder without sanitizers")
    subprocess.run(["cmake", "--install", BIN_DIR.parent / "client/c", "--prefix", folder / "usr"],
                   check=True, timeout=DEADLINE)
    pkgconfig = next(folder.rglob("clmux.pc")).parent
    check_example("saxpy.c", daemon, folder, PKG_CONFIG_PATH=str(pkgconfig),
                  LD_LIBRARY_PATH=str(pkgconfig.parent))
