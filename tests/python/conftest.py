import contextlib
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# The package's C extension, if it has been built, lies beside the programs.
PACKAGE_PATH = [str(ROOT / "client/python"),
                str(Path(os.environ.get("CLMUX_BIN_DIR", ROOT / "build/bin")).resolve())]
sys.path[1:1] = [*PACKAGE_PATH, str(ROOT / "tests/integration/support")]
# The interpreters that the tests start need the package too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [*PACKAGE_PATH, os.environ.get("PYTHONPATH")]))
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
pytest.register_assert_rewrite("harness", "support")

import clmux  # noqa: E402
from harness import Daemon, eventually  # noqa: E402
from support import SOURCE  # noqa: E402


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLMUX_SOCKET", str(running.socket))
        yield running


@pytest.fixture
def gpu(daemon, request):
    """A connection which the test must leave in working order."""
    with clmux.connect() as connection:
        if request.node.get_closest_marker("cpu_only") and connection.device["type"] != "cpu":
            pytest.skip("needs a CPU device")
        yield connection
        connection.sync()
    eventually(daemon.holdings, (0, 0))


@pytest.fixture
def program(gpu):
    return gpu.build(SOURCE)


@pytest.fixture
def start_daemon():
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Daemon(*flags))
