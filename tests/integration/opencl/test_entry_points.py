"""Runs each group of tests/icd on the daemon that it needs."""
import os
import re
import select
import signal
import subprocess

import pytest

from harness import BIN_DIR, eventually, imitation, process_stat
from wire import DEADLINE

TEST_ICD = BIN_DIR / "test_icd"


def test_the_usual_group(programs, start_memory_daemon):
    daemon = start_memory_daemon()
    _, commands = programs.count(daemon, TEST_ICD, "usual")
    assert commands["dispatch"] > 200
    eventually(daemon.holdings, (0, 0))


def test_unasked_events_cost_no_messages(programs, daemon):
    _, commands = programs.count(daemon, TEST_ICD, "frugal")
    assert commands["dispatch"] == 100
    assert sum(commands.values()) < 130


def test_kernels_print_in_order_with_the_program(programs, daemon):
    lines = re.findall(r"^(?:kernel|host) .*", programs.run(daemon, TEST_ICD, "printing"), re.M)
    assert lines == [f"{who} {n}" for n in range(5) for who in ("kernel", "host")]


def test_forking(programs, daemon):
    _, commands = programs.count(daemon, TEST_ICD, "forking")
    assert commands["dispatch"] == 2


@pytest.mark.parametrize("flags", [(), ("--inline-bytes", "64K")])
def test_a_budget(programs, start_daemon, shared_daemon, flags):
    daemon = start_daemon("--client-memory", "16M", *flags, cache_dir=shared_daemon.cache_dir)
    programs.run(daemon, TEST_ICD, "budget")


def test_kept_events(programs, start_daemon, shared_daemon):
    daemon = start_daemon("--objects", 6000, cache_dir=shared_daemon.cache_dir)
    programs.run(daemon, TEST_ICD, "few_objects")


def test_a_late_failure(programs, start_daemon, shared_daemon):
    daemon = start_daemon("--device-memory", "8M", cache_dir=shared_daemon.cache_dir)
    reports = re.findall("^report: .*", programs.run(daemon, TEST_ICD, "small_device"), re.M)
    assert len(reports) == 5
    assert all("--device-memory" in report and "sync" not in report for report in reports)


def test_two_devices(programs, start_daemon, shared_daemon):
    daemon = start_daemon(env={"POCL_DEVICES": "pthread pthread cpu cpu"},
                          cache_dir=shared_daemon.cache_dir)
    devices = daemon.connect().call("devices")
    if len(devices) < 2:
        assert devices[0]["platform"] != "Portable Computing Language", "POCL_DEVICES names two"
        pytest.skip("needs two devices")
    _, commands = programs.count(daemon, TEST_ICD, "two_devices")
    assert commands["dispatch"] == 4


def test_a_group_size_that_has_worked_is_not_waited_for(programs, start_daemon, shared_daemon):
    daemon = start_daemon(env=imitation("small-groups"), cache_dir=shared_daemon.cache_dir)
    worker = daemon.worker_pid()
    with subprocess.Popen(programs.command(daemon, TEST_ICD, "small_groups"), text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert "stop\n" in process.stdout
        os.kill(worker, signal.SIGSTOP)
        try:
            eventually(lambda: process_stat(worker)[0], "T")
            print(file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], DEADLINE)[0]
        finally:
            os.kill(worker, signal.SIGCONT)
        assert process.stdout.readline() == "go\n"
        assert process.wait(DEADLINE) == 0


def test_a_lost_worker(programs, start_daemon, shared_daemon):
    daemon = start_daemon(cache_dir=shared_daemon.cache_dir)
    command = programs.command(daemon, TEST_ICD, "lost_worker", options=["--isolated"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "stop\n" in process.stdout
            [client] = [each for each in daemon.status()["clients"] if each["pid"] == process.pid]
            assert (client["name"], client["isolated"]) == ("test_icd", True)
            os.kill(client["worker"], signal.SIGSTOP)
            eventually(lambda: process_stat(client["worker"])[0], "T")
            print(file=process.stdin, flush=True)
            assert "kill\n" in process.stdout
            os.kill(client["worker"], signal.SIGKILL)
            text, errors = process.communicate(timeout=DEADLINE)
        finally:
            process.kill()
    assert process.returncode == 0, text + errors
    assert re.search("^clmux: .*signal 9", errors, re.M)
