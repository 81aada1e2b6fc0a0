"""Starting, stopping and outliving workers."""
import os
import signal
import socket
import stat
import time
from pathlib import Path

import pytest

from harness import eventually, is_running, run_clmuxd
from programs import ENDLESS_ROUNDS, SlowKernel, buffer


def assert_serves(daemon):
    client = daemon.connect()
    assert client.values(client.create("u8", 2, fill=3)) == [3, 3]


def failed_start(folder, *flags, path=None, env=None):
    result = run_clmuxd("--socket", path or folder / "socket", "--cache-dir", folder / "cache",
                        *flags, env=env)
    assert result.returncode in (1, 2), result.stderr
    return result


def test_the_socket_folder_is_private(daemon):
    assert stat.S_IMODE(daemon.socket.parent.stat().st_mode) == 0o700


def test_only_workers_load_a_driver(daemon):
    library = next(driver["library"] for driver in daemon.status()["drivers"] if driver["devices"])
    stem = "/" + Path(library).name.partition(".so")[0]
    assert stem in Path(f"/proc/{daemon.worker_pid()}/maps").read_text()
    assert stem not in Path(f"/proc/{daemon.pid}/maps").read_text()


def test_a_second_daemon_leaves_the_first_alone(daemon, folder):
    assert "already" in failed_start(folder, path=daemon.socket).stderr
    assert daemon.status()["daemon"]["pid"] == daemon.pid


def test_a_killed_daemon_leaves_no_worker_and_its_socket_is_taken_over(start_daemon):
    first = start_daemon()
    worker = first.connect().call("status")["worker"]["pid"]
    first.kill()
    eventually(lambda: is_running(worker), False)
    assert first.socket.is_socket()
    assert_serves(start_daemon(socket=first.socket))


def test_a_file_in_the_sockets_place_is_left_alone(folder):
    (folder / "socket").write_text("precious")
    assert str(folder / "socket") in failed_start(folder).stderr
    assert (folder / "socket").read_text() == "precious"


def test_another_programs_live_socket_is_left_alone(folder):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen()
        inode = (folder / "socket").stat().st_ino
        failed_start(folder)
        assert (folder / "socket").stat().st_ino == inode


def test_a_path_too_long_for_a_socket_is_not_cut_short(folder):
    assert "107" in failed_start(folder, path=folder / ("s" * 108)).stderr
    assert not any(path.is_socket() for path in folder.iterdir())


def test_without_a_driver_the_error_says_what_to_install(folder):
    (folder / "vendors").mkdir()
    result = failed_start(folder, env={"OCL_ICD_VENDORS": str(folder / "vendors"),
                                       "OCL_ICD_FILENAMES": ""})
    assert result.returncode == 1 and "pocl-opencl-icd" in result.stderr
    assert not (folder / "socket").exists()


@pytest.mark.parametrize("flags", [
    "--no-such-flag", "stray", "--client-memory", "--client-memory lots", "--client-memory -1",
    "--client-memory 64X", "--device-memory 99999999999999G", "--cache-size 18446744073709551616",
    "--kernel-timeout soon", "--kernel-timeout -1", "--kernel-timeout nan", "--log-level loud",
    "--cached-programs 1.5"])
def test_a_bad_flag_is_named(folder, flags):
    assert flags.split()[0] in failed_start(folder, *flags.split()).stderr
    assert not (folder / "socket").exists()


def test_help_and_version(daemon):
    usage, version = run_clmuxd("--help"), run_clmuxd("--version")
    assert (usage.returncode, version.returncode) == (0, 0)
    for flag in "socket", "cache-dir", "client-memory", "device-memory", "kernel-timeout":
        assert f"--{flag}" in usage.stdout
    assert daemon.status()["daemon"]["version"] in version.stdout.split()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_clean_stop_with_clients_at_work(start_daemon, folder, signal_number):
    daemon = start_daemon(env={"TMPDIR": folder, "POCL_CACHE_DIR": None})
    clients = [daemon.connect(), daemon.connect(isolated=True)]
    workers = [client.call("status")["worker"]["pid"] for client in clients]
    for client in clients:
        client.share(4096)
        client.notify("buffer.create", dtype="u8", shape=1 << 24)
    silent = daemon.connect()
    daemon.stop(signal_number)
    assert not daemon.socket.exists() and not any(map(is_running, workers))
    assert not list(folder.iterdir())
    for client in clients + [silent]:
        assert all(error for _, _, error, _ in client.receive_until_closed())


@pytest.mark.cpu_only
def test_an_endless_kernel_does_not_prevent_a_stop(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    endless = SlowKernel(client)
    endless.rounds = ENDLESS_ROUNDS
    endless.start(client.create("u32", 1))
    worker = daemon.worker_pid()
    daemon.stop()
    assert not is_running(worker)


def test_a_dead_worker_is_replaced_and_takes_only_its_own_clients(start_daemon):
    daemon = start_daemon()
    loner = daemon.connect(isolated=True)
    kept = loner.create("u8", 1, fill=5)
    for _ in range(2):
        victim = daemon.connect()
        victim.create("u8", 1000)
        worker = victim.call("status")["worker"]["pid"]
        os.kill(worker, signal.SIGKILL)
        victim.receive_until_closed()
        eventually(lambda: Path(f"/proc/{worker}").exists(), False)
        assert daemon.worker_pid() != worker
        eventually(daemon.holdings, (1, 1))
    assert_serves(daemon)
    assert loner.values(kept) == [5]


@pytest.mark.cpu_only
def test_a_crashing_kernel_in_an_isolated_worker_spares_the_rest(start_daemon):
    # This crash is meant, so ASan must not report it.
    daemon = start_daemon(env={"ASAN_OPTIONS": os.getenv("ASAN_OPTIONS", "") + ":handle_segv=0"})
    bystander, crasher = daemon.connect(), daemon.connect(isolated=True)
    kept = bystander.create("u8", 1, fill=5)
    program = crasher.build("kernel void crash(global int *x) { *x = 1; }")
    crasher.request("dispatch", program=program, kernel="crash", global_=1,
                    args=[buffer(crasher.create("i32", 0))])
    assert all(error[0] == "device_error" for _, _, error, _ in crasher.receive_until_closed())
    assert bystander.values(kept) == [5]


@pytest.mark.parametrize("pause", [0, 0.002, 0.01])
def test_a_second_sigterm_ends_workers_wherever_they_are_in_leaving(start_daemon, pause):
    daemon = start_daemon()
    worker = daemon.worker_pid()
    daemon.process.terminate()
    time.sleep(pause)
    daemon.stop()
    assert not is_running(worker)
