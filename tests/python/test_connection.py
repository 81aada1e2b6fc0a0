"""Connecting, deferred errors, futures, threads, interrupts and losing the daemon."""
import _thread
import contextlib
import operator
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import clmux
import numpy as np
import pytest
from harness import CLMUXD, ROOT, eventually, is_running, short_temporary_folder
from support import fail_later, held_up, interrupted_while_waiting, own_figures, same
from wire import DEADLINE


def test_without_a_daemon_the_error_says_how_to_start_one(monkeypatch):
    folder = short_temporary_folder()
    folder.rmdir()
    monkeypatch.setenv("CLMUX_SOCKET", f"{folder}/socket")
    with pytest.raises(clmux.NoDaemonError, match=f"`clmuxd --socket {folder}/socket`.*private_"):
        clmux.connect()
    with pytest.raises(clmux.InvalidArgumentError, match="107 bytes"):
        clmux.connect(folder / ("x" * 200))


def test_the_runtime_folder_is_the_default(daemon, monkeypatch):
    (daemon.folder / "clmux").symlink_to(daemon.socket.parent)
    monkeypatch.delenv("CLMUX_SOCKET")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(daemon.folder))
    with clmux.connect(name="label") as gpu:
        assert gpu.status()["daemon"]["pid"] == daemon.pid
        assert own_figures(gpu)["name"] == "label"
        assert gpu.device in gpu.devices()


def test_refused_and_closed_connections(gpu):
    with pytest.raises(clmux.NotFoundError):
        clmux.connect(device="no such device")
    with clmux.connect() as other:
        array = other.zeros(1)
        with pytest.raises(clmux.InvalidArgumentError, match="another connection"):
            gpu.zeros(1)[...] = array
        with pytest.raises(clmux.InvalidArgumentError, match="another connection"):
            gpu.call("buffer.info", id=array)
    with pytest.raises(clmux.DisconnectedError, match="has been closed"):
        array.numpy()
    array.free()


def test_a_forgotten_connection_closes(daemon):
    array = clmux.connect().asarray(np.ones(1 << 17))
    assert daemon.holdings()[0] == 1
    del array
    eventually(daemon.holdings, (0, 0))


def test_an_oversized_command_leaves_the_connection_open(gpu):
    with pytest.raises(clmux.TooLargeError):
        gpu.call("buffer.write", id=1, data=bytes(gpu.limits["message_bytes"]))


def test_each_error_code_has_a_class_that_pickles():
    table = (ROOT / "docs/protocol.md").read_text().split("## Errors")[1].split("\n## ")[0]
    classes = {kind.code: kind for kind in clmux.Error.__subclasses__()}
    codes = re.findall(r"^\| `(\w+)`", table, re.MULTILINE)
    assert len(codes) >= 16
    for code in codes:
        assert getattr(clmux, classes[code].__name__) is classes[code]
        error = pickle.loads(pickle.dumps(classes[code]("text", {"used": 1})))
        assert (type(error), str(error), error.details) == (classes[code], "text", {"used": 1})


def test_something_else_on_the_socket():
    folder = short_temporary_folder()
    with socket.socket(socket.AF_UNIX) as server, ThreadPoolExecutor() as pool:
        server.bind(f"{folder}/socket")
        server.listen()
        attempt = pool.submit(clmux.connect, folder / "socket")
        with server.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n")
            assert isinstance(attempt.exception(DEADLINE), clmux.BadMessageError)
    (folder / "socket").unlink()
    folder.rmdir()


def test_a_queued_failure_comes_at_the_next_wait(start_daemon):
    with clmux.connect(start_daemon("--client-memory", "1M").socket) as gpu:
        before = gpu.full(2, 1)
        refused = gpu.zeros(2 << 20, "u1")
        skipped, dropped = gpu.full(2, 2), gpu.full(2, 3)
        before.fill(5)
        gpu.zeros(1)
        with pytest.raises(clmux.QuotaExceededError, match="buffer.create failed") as caught:
            before.numpy()
        assert caught.value.details["requested"] == 2 << 20
        assert "send sync" not in str(caught.value)
        for array in refused, skipped:
            with pytest.raises(clmux.NotFoundError, match="never created.*buffer.create failed"):
                array.numpy()
        skipped.free()
        del refused, dropped, array, caught
        same(before, [1, 1])
        assert own_figures(gpu)["objects"] == 1
        with pytest.raises(clmux.QuotaExceededError):
            gpu.zeros(600_000, "u1").fetch().result()
        same(before, [1, 1])


def test_a_failure_behind_an_uncollected_fence_is_not_lost(gpu):
    array = gpu.zeros(1, "u1")
    early = array.fetch()
    fail_later(gpu)
    array.fill(7)
    gpu.fence()
    late = array.fetch()
    with pytest.raises(clmux.BusyError):
        array.numpy()
    with pytest.raises(clmux.BusyError):
        late.result()
    assert early.result().tolist() == array.numpy().tolist() == [0]


def test_an_answered_free_hides_no_failure(gpu):
    spare = gpu.call("buffer.create", dtype="u8", shape=1)["id"]
    fail_later(gpu)
    skipped = gpu.zeros(1)
    gpu.call("free", id=spare)
    with pytest.raises(clmux.BusyError):
        gpu.sync()
    with pytest.raises(clmux.NotFoundError, match="never created"):
        skipped.numpy()


@pytest.mark.parametrize("count", [3, 1 << 17])
def test_futures(gpu, count):
    array = gpu.full(count, 1)
    with held_up(gpu):
        future, fence = array.fetch(), gpu.fence()
        array.fill(2)
        assert not future.done() and not fence.done()
        with pytest.raises(TimeoutError):
            future.result(0.01)
    eventually(future.done)
    gpu.sync()
    with held_up(gpu):  # later commands do not delay it
        assert np.array_equal(future.result(), np.full(count, 1))
    assert not any(row["shm_bytes"] for row in gpu.status()["clients"])
    assert future.result() is future.result(0)
    assert fence.result(DEADLINE) is None


def test_many_uncollected_answers_do_not_deadlock(gpu):
    host = np.arange(1 << 15)
    futures = [gpu.asarray(host + step).fetch() for step in range(60)]
    for step, future in enumerate(futures):
        assert np.array_equal(future.result(), host + step)


@pytest.mark.parametrize("wait", [
    lambda small, large: small.numpy(),
    lambda small, large: large.numpy(),
    lambda small, large: small.mapped().__enter__(),
    lambda small, large: small.wait(),
    lambda small, large: small.connection.build("#error"),
    lambda small, large: [small.connection.asarray(np.ones(1 << 14)) for _ in range(200)],
], ids=["read", "staged", "map", "version", "build", "full socket"])
def test_an_interrupted_wait_leaves_the_connection_usable(gpu, wait):
    host = np.arange(1 << 17)
    small, large = gpu.full(2, 7), gpu.asarray(host)
    with held_up(gpu), interrupted_while_waiting():
        wait(small, large)
    same(gpu.asarray(host[::-1]), host[::-1])
    same(small, [7, 7])


def test_an_interrupt_at_any_point_leaves_the_connection_usable_or_closed(daemon):
    def job():
        array = gpu.asarray([1, 2, 3])
        array[0] = 4
        assert array.numpy().tolist() == [4, 2, 3]

    def trace(frame, event, argument):
        nonlocal countdown
        # The points at which Python runs signal handlers.
        if event in ("call", "c_return") and "clmux/_" in frame.f_code.co_filename:
            countdown -= 1
            if countdown == 0:
                raise KeyboardInterrupt

    gpu, outcomes, other_thread = clmux.connect(), [], ThreadPoolExecutor(1)
    for point in range(1, 10_000):
        countdown = point
        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(trace)
            try:
                job()
            finally:
                sys.setprofile(None)
            break
        try:
            other_thread.submit(job).result(DEADLINE)
            outcomes.append("usable")
        except clmux.DisconnectedError as error:
            assert "KeyboardInterrupt" in str(error)
            outcomes.append("closed")
            gpu = clmux.connect()
    gpu.close()
    other_thread.shutdown()
    assert outcomes.count("usable") > 2 * outcomes.count("closed") > 0


def test_an_interrupt_that_is_due_as_a_large_array_is_collected_is_not_lost(gpu, daemon):
    arrays = [gpu.zeros(1 << 20, "u1")]
    gpu.sync()
    with pytest.raises(KeyboardInterrupt):
        # No Python code runs between the two, so the collection is the first to meet the signal.
        list(map(operator.methodcaller("__call__"), [_thread.interrupt_main, arrays.clear]))
        gpu.sync()
    assert not arrays
    eventually(lambda: daemon.status()["pool"]["live_bytes"], 0)


@pytest.mark.parametrize("upgrades", [0, 2])
def test_a_lost_worker_gives_its_cause(start_daemon, upgrades):
    daemon = start_daemon()
    with clmux.connect(daemon.socket) as gpu:
        array = gpu.zeros(1)
        for _ in range(upgrades):
            daemon.upgrade()
        os.kill(gpu.status()["worker"]["pid"], signal.SIGKILL)
        for attempt in array.numpy, gpu.sync:
            with pytest.raises(clmux.DeviceError, match="signal 9|SIGKILL") as caught:
                attempt()
            assert caught.value.details["cause"] in str(caught.value)
    with clmux.connect(daemon.socket) as gpu:
        daemon.stop()
        with pytest.raises(clmux.DisconnectedError, match="stopped"):
            gpu.sync()


@pytest.mark.cpu_only
def test_a_crashing_kernel_is_named(gpu, start_daemon, monkeypatch):
    # This crash is meant, so ASan must not report it.
    monkeypatch.setenv("ASAN_OPTIONS", os.getenv("ASAN_OPTIONS", "") + ":handle_segv=0")
    with clmux.connect(start_daemon().socket) as victim:
        program = victim.build("kernel void wild(long at) { *(global volatile int *)at = 1; }")
        program.wild(8, global_size=1)
        with pytest.raises(clmux.DeviceError, match=f"wild.* {os.getpid()}"):
            victim.sync()


def test_private_daemon(daemon):
    flags = "--cache-dir", str(daemon.cache_dir), "--client-memory", "3M"
    with clmux.private_daemon(*flags, executable=CLMUXD) as path, clmux.connect() as gpu:
        assert gpu.limits["client_memory"] == 3 << 20
        pid = gpu.status()["daemon"]["pid"]
    assert not is_running(pid) and not os.path.exists(os.path.dirname(path))
    assert os.environ["CLMUX_SOCKET"] == str(daemon.socket)
    with pytest.raises(clmux.NoDaemonError, match="--client-memory"):
        clmux.private_daemon("--client-memory", "lots", executable=CLMUXD).__enter__()
    with pytest.raises(clmux.NoDaemonError, match="PATH"):
        clmux.private_daemon(executable=daemon.folder / "missing").__enter__()


def test_a_private_daemon_does_not_outlive_a_killed_script(daemon):
    script = f"""if True:
        import clmux
        with clmux.private_daemon("--cache-dir", "{daemon.cache_dir}", executable="{CLMUXD}") as at:
            print(clmux.connect().status()["daemon"]["pid"], at, flush=True)
            input()
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        pid, path = process.stdout.readline().split()
        process.kill()
    eventually(lambda: is_running(pid) or os.path.exists(os.path.dirname(path)), False)
