import contextlib
import os
import shutil

import pytest

pytest.register_assert_rewrite("cli_support", "harness", "memory", "wire", "programs", "ops_driver")

from cli_support import Shell  # noqa: E402
from harness import CLMUXD, Daemon, eventually, short_temporary_folder  # noqa: E402
from wire import DEADLINE, Refusal  # noqa: E402
from memory import CAP, expect_emptied  # noqa: E402

DEVICE_NAMES = set()


def pytest_configure(config):
    if not CLMUXD.exists():
        raise pytest.UsageError(f"there is no {CLMUXD}: build it, or set CLMUX_BIN_DIR")
    if "POCL_CACHE_DIR" not in os.environ:
        cache = short_temporary_folder()
        os.environ["POCL_CACHE_DIR"] = str(cache)
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    # Not even a daemon that a test starts by hand sees the durable names of whoever runs it.
    state = short_temporary_folder()
    os.environ["STATE_DIRECTORY"] = str(state)
    config.add_cleanup(lambda: shutil.rmtree(state, ignore_errors=True))


def pytest_collection_modifyitems(items):
    """Beside a run under the sanitizers, this one keeps what that passes over. It also keeps the
    operations, whose kernels compile much faster here, into a cache that both runs share."""
    if os.environ.get("CLMUX_TEST_BESIDE_SANITIZERS"):
        items[:] = [item for item in items if item.get_closest_marker("about_other_tools")
                    or item.path.parent.name == "operations"]


def pytest_runtest_logreport(report):
    DEVICE_NAMES.update(value for key, value in report.user_properties if key == "device")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """On a device without fp64, a test that the daemon refuses for that reason is skipped."""
    report = (yield).get_result()
    failure = call.excinfo.value if call.excinfo else None
    if (isinstance(failure, Refusal) and "needs double precision" in failure.message
            and not item.funcargs["device"]["fp64"]):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs fp64")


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


@pytest.fixture(scope="session", params=["native", "discrete"])
def memory_flags(request, device):
    """Runs a test on the device as it is and, if that shares the host's memory, as a GPU too."""
    if request.param == "native":
        return ()
    if not device["unified_memory"]:
        pytest.skip("the device is discrete already")
    return ("--assume-discrete",)


@pytest.fixture(scope="session")
def shared_capped_daemon(memory_flags, shared_daemon):
    flags = *memory_flags, "--device-memory", CAP
    with Daemon(*flags, cache_dir=shared_daemon.cache_dir) as running:
        yield running


@pytest.fixture
def capped(shared_capped_daemon):
    """A daemon with a small device. Each test finds every byte of it free, and leaves it so."""
    log_start = len(shared_capped_daemon.log())
    try:
        yield shared_capped_daemon
    finally:
        print(shared_capped_daemon.log()[log_start:], end="")
        expect_emptied(shared_capped_daemon)


@pytest.fixture
def start_memory_daemon(start_daemon, memory_flags, shared_daemon):
    return lambda *flags: start_daemon(*memory_flags, *flags, cache_dir=shared_daemon.cache_dir)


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
    client = ops_daemon.connect()
    client.socket.settimeout(5 * DEADLINE)  # CLBlast's kernels are slow to compile on a CPU
    yield client
    ops_daemon.disconnect_all()
    eventually(ops_daemon.holdings, (0, 0))


@pytest.fixture
def shell(daemon, folder):
    """Runs the clmux command in `folder`, and removes the names that it leaves behind."""
    yield Shell(daemon.socket, folder)
    client = daemon.connect()
    for entry in client.call("buffer.list"):
        if entry["persist"]:
            client.call("buffer.unlink", name=entry["name"])
