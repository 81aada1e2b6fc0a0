"""clmux doctor."""
import json
import os
import shutil

import pytest

from cli_support import FAILED, NO_DAEMON, Shell
from harness import IMITATION


def consult(socket, folder, **env):
    shell = Shell(socket, folder)
    shell.env.update({"CACHE_DIRECTORY": str(folder / "cache"), **env})
    done = shell.run("doctor --json")
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    assert all(("fix" in check) == (check["verdict"] != "ok") for check in report["checks"])
    return done.returncode, {check["check"]: check for check in report["checks"]}, done.stdout


def test_doctor_with_a_daemon(daemon, device, folder):
    code, checks, _ = consult(daemon.socket, folder)
    assert (code, list(checks)) == (0, ["driver", "access", "cache", "socket", "kernel"])
    assert f"pid {daemon.pid}" in checks["socket"]["found"]
    assert checks["cache"]["found"].startswith(f"{daemon.cache_dir}/{os.getuid()} is writable")
    assert device["name"] in checks["kernel"]["found"]


def test_doctor_passes_a_daemon_that_takes_no_kernels(start_daemon, folder):
    code, checks, _ = consult(start_daemon("--restrict-kernels").socket, folder)
    assert (code, checks["kernel"]["verdict"]) == (0, "ok")


def test_doctor_reports_a_kernel_that_cannot_run(shell):
    done = shell.run("doctor --device abacus")
    verdict, fix = done.stdout.splitlines()[-2:]
    assert done.returncode == FAILED
    assert verdict.split()[:2] == ["failed", "kernel"] and "abacus" in verdict
    assert fix.split()[0] == "fix:"


def test_doctor_with_no_daemon_tries_one_of_its_own(folder):
    code, checks, _ = consult(folder / "run/socket", folder)
    assert code == NO_DAEMON
    assert "clmuxd &" in checks["socket"]["fix"] and checks["kernel"]["verdict"] == "ok"
    assert not (folder / "run").exists()


def test_doctor_on_a_broken_machine(folder):
    (folder / "gone.icd").write_text("libgone-opencl.so\n")
    (folder / "empty.icd").touch()
    (folder / "maths.icd").write_text("libm.so.6\r\n")
    (folder / "file").touch()
    code, checks, text = consult(folder / "file", folder, OCL_ICD_VENDORS=str(folder),
                                 OCL_ICD_FILENAMES="")
    assert code == FAILED
    assert f"{folder}/gone.icd does not load: libgone-opencl.so: cannot open" in text
    assert f"{folder}/empty.icd cannot be read: it is empty" in text
    assert f"libm.so.6 in {folder}/maths.icd is no OpenCL driver" in text
    assert "RUSTICL_ENABLE" in checks["driver"]["fix"]
    for check, cause in [("driver", "no working driver"), ("socket", "not a socket"),
                         ("daemon", "does not start")]:
        assert checks[check]["verdict"] == "failed" and cause in checks[check]["found"]


def register(folder, name):
    """The environment of a daemon whose only driver is a copy of the imitation."""
    shutil.copy(IMITATION, folder / name)
    (folder / "own.icd").write_text(f"{folder / name}\n")
    return dict(OCL_ICD_VENDORS=str(folder), OCL_ICD_FILENAMES="")


def test_doctor_tells_how_to_enable_rusticl(folder):
    _, _, text = consult(folder / "socket", folder, **register(folder, "libRusticlOpenCL.so.1"))
    found = next(check for check in json.loads(text)["checks"] if "no devices" in check["found"])
    assert "RUSTICL_ENABLE=radeonsi" in found["fix"]


@pytest.mark.about_other_tools
def test_doctor_names_a_driver_that_crashes(folder):
    _, checks, _ = consult(folder / "socket", folder, **register(folder, "libbroken.so"),
                           IMITATE="crash")
    assert checks["driver"]["found"] == f"{folder}/libbroken.so crashes or hangs as it loads"


def test_doctor_reports_the_daemons_view_and_not_its_own(start_daemon, shared_daemon, folder):
    drivers = [driver["library"] for driver in shared_daemon.status()["drivers"]]
    (folder / "all.icd").write_text("libgone-opencl.so\n")
    for index, library in enumerate(drivers):
        (folder / f"{index}.icd").write_text(f"{library}\n")
    (folder / "file").touch()
    daemon = start_daemon(cache_dir=folder / "file/cache", env={"OCL_ICD_VENDORS": folder})
    _, checks, text = consult(daemon.socket, folder, OCL_ICD_VENDORS="/none")
    assert f"{folder}/all.icd does not load" in text and "loads in the daemon" in text
    assert checks["cache"]["verdict"] == "warning"
    assert f"{folder}/file/cache/{os.getuid()}: Not a directory" in checks["cache"]["found"]
    assert f"warning: worker {daemon.worker_pid()}: the driver libgone-opencl.so" in daemon.log()
