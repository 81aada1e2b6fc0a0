"""`clmux exec`, and how the loader finds the driver."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cli_support import FAILED, NO_DAEMON, Shell
from harness import BIN_DIR
from wire import DEADLINE

DRIVER = BIN_DIR / "libclmux-opencl.so"
EXAMPLE = BIN_DIR / "plain-opencl"


def test_the_program_gets_its_arguments_and_gives_the_status(shell):
    done = shell.run("""exec sh -c 'echo "$@"; exit 9' - --help --socket -- -x""")
    assert (done.returncode, done.stdout) == (9, "--help --socket -- -x\n")
    assert shell("exec -- echo --version -").endswith("--version -\n")


def test_failures_are_explained(shell, folder):
    shell.fails("exec ./absent", 127, "./absent", "No such file")
    shell.fails("exec /", 126, "Permission denied")
    shell.fails("exec --device abacus true", FAILED, "abacus")
    Shell(folder / "absent", folder).fails("exec true", NO_DAEMON, "clmuxd")


def test_a_relative_socket_survives_a_change_of_folder(shell, daemon, device):
    socket = os.path.relpath(daemon.socket, shell.folder)
    text = shell(f"exec --socket {socket} env -C / {EXAMPLE}")
    assert f"clmux: {device['name']}" in text and "correct" in text


def test_with_no_daemon_there_is_no_platform(folder):
    done = subprocess.run([EXAMPLE], capture_output=True, text=True, timeout=DEADLINE,
                          env={**os.environ, "OCL_ICD_VENDORS": str(DRIVER),
                               "OCL_ICD_FILENAMES": str(DRIVER),
                               "CLMUX_SOCKET": str(folder / "absent")})
    assert done.returncode == 1 and "clGetPlatformIDs" in done.stderr and "-1001" in done.stderr


def test_the_daemon_does_not_take_the_driver_for_a_device(start_daemon, folder):
    vendors = folder / "vendors"
    usual = os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
    if not os.path.isdir(usual):
        pytest.skip("needs the drivers to be listed in a folder")
    shutil.copytree(usual, vendors)
    (vendors / "a-clmux.icd").write_text(f"{DRIVER}\n")
    socket = folder / "socket"
    env = {"OCL_ICD_VENDORS": vendors, "CLMUX_SOCKET": socket, "CLMUX_VERBOSE": 1}
    # Some loaders read no folder once they have been given libraries.
    if libraries := os.environ.get("OCL_ICD_FILENAMES"):
        env["OCL_ICD_FILENAMES"] = f"{DRIVER}:{libraries}"
    daemon = start_daemon("--sandbox-path", BIN_DIR, socket=socket, env=env)
    platforms = [each["platform"] for each in daemon.connect().call("devices")]
    assert platforms and "clmux" not in platforms
    assert str(DRIVER) in Path(f"/proc/{daemon.worker_pid()}/maps").read_text()
    assert "clmux: " not in daemon.log()


def test_a_daemon_that_is_started_under_it_finds_the_real_drivers(start_daemon, programs, daemon):
    def names(running):
        return [each["name"] for each in running.connect().call("devices")]

    nested = 2 * programs.command(daemon, "--")
    assert names(start_daemon(launcher=nested)) == names(daemon)


@pytest.mark.about_other_tools
def test_it_works_from_a_prefix_that_was_moved(daemon, folder):
    for part in "client/cli", "client/icd":
        script = BIN_DIR.parent / part / "cmake_install.cmake"
        if not script.exists() or f'"{BIN_DIR}/' not in script.read_text():
            pytest.skip("needs the build folder, in the place where it was made")
        subprocess.run(["cmake", "--install", script.parent, "--prefix", folder / "first"],
                       check=True)
    prefix = (folder / "first").rename(folder / "a b")
    command = [prefix / "bin/clmux", "exec", "--socket", daemon.socket, EXAMPLE]
    assert "correct" in subprocess.check_output(command, text=True, timeout=DEADLINE)

    [driver] = prefix.rglob(DRIVER.name)
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", driver], text=True).split()
    assert sorted(symbols) == ["clGetExtensionFunctionAddress", "clGetPlatformInfo",
                               "clIcdGetPlatformIDsKHR"]
    driver.unlink()
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert done.returncode == FAILED and "driver is missing" in done.stderr


@pytest.mark.about_other_tools
def test_clinfo_sees_one_platform_and_the_real_device(programs, daemon, device):
    text, commands = programs.count(daemon, "clinfo")
    assert "error" not in text.replace("Error Correction", "").lower()
    assert commands["device.query"] > 0 and commands["program.build"] > 0
    report = json.loads(programs.run(daemon, "clinfo", "--json",
                                     options=["--as-gpu", "--device", str(device["index"])]))
    assert [each["CL_PLATFORM_NAME"] for each in report["platforms"]] == ["clmux"]
    [seen] = report["devices"][0]["online"]
    assert seen["CL_DEVICE_NAME"].strip() == device["name"]
    assert seen["CL_DEVICE_MAX_COMPUTE_UNITS"] == device["compute_units"]
    assert seen["CL_DEVICE_TYPE"]["type"] == ["CL_DEVICE_TYPE_GPU"]


@pytest.mark.parametrize("level, expected", [("normal", "low normal high"),
                                             ("low", "low low normal")])
def test_a_queues_hint_is_one_step_from_the_programs_priority(programs, daemon, client, level,
                                                              expected):
    client.call("trace.start")
    programs.run(daemon, BIN_DIR / "test_icd", "usual", "a_queue_takes_a_priority_hint",
                 options=["--priority", level])
    client.call("trace.stop")
    assert [span["priority"] for span in client.call("trace.read")["spans"]
            if (span["kind"], span["name"]) == ("transfer", "buffer.fill")] == expected.split()
