import contextlib
import os
import shutil

import pytest

pytest.register_assert_rewrite("harness", "wire", "programs", "ops_driver")

from harness import CLMUXD, Daemon, eventually, short_temporary_folder  # noqa: E402

DEVICE_NAMES = set()


def pytest_configure(config):
    if not CLMUXD.exists():
        raise pytest.UsageError(f"there is no {CLMUXD}: build it, or set CLMUX_BIN_DIR")
    if "POCL_CACHE_DIR" not in os.environ:
        cache = short_temporary_folder()
        os.environ["POCL_CACHE_DIR"] = str(cache)
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


def pytest_runtest_logreport(report):
    DEVICE_NAMES.update(value for key, value in report.user_properties if key == "device")


def pytest_terminal_summary(terminalreporter):
    for name in sorted(DEVICE_NAMES):
        terminalreporter.write_line(f"OpenCL device: {name}")


@pytest.fixture(scope="session")
def shared_daemon():
    with Daemon() as running:
        yield running


@pytest.fixture(scope="session")
def greeting(shared_daemon):
    with shared_daemon.connect() as client:
        return client.call("hello")


@pytest.fixture(scope="session")
def device(greeting):
    return greeting["device"]


@pytest.fixture(scope="session")
def limits(greeting):
    return greeting["limits"]


@pytest.fixture(autouse=True)
def check_device(request, device):
    request.node.user_properties.append(("device", f"{device['name']} ({device['platform']})"))
    if request.node.get_closest_marker("cpu_only") and device["type"] != "cpu":
        pytest.skip("needs a CPU device")


@pytest.fixture
def daemon(shared_daemon):
    """The shared daemon, which each test must leave empty and with the same worker."""
    worker = shared_daemon.worker_pid()
    log_start = len(shared_daemon.log())
    try:
        yield shared_daemon
        shared_daemon.disconnect_all()
        eventually(shared_daemon.holdings, (0, 0))
        assert shared_daemon.worker_pid() == worker
    finally:
        print(shared_daemon.log()[log_start:], end="")


@pytest.fixture
def client(daemon):
    return daemon.connect()


@pytest.fixture
def start_daemon():
    """Starts private daemons, for flags, exact counters and destructive tests."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Daemon(*flags, **options))


@pytest.fixture
def folder():
    path = short_temporary_folder()
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def ops_daemon():
    """Without a disk cache, since PoCL compiles a program once more to export it."""
    with Daemon("--cache-size", 0) as running:
        yield running


@pytest.fixture
def ops_client(ops_daemon):
    yield ops_daemon.connect()
    ops_daemon.disconnect_all()
    eventually(ops_daemon.holdings, (0, 0))
