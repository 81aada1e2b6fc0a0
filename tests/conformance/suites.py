"""How to run each outside suite, and how to read its verdicts.

A suite is a function of a Side, and gives whether each of its tests passed, by a name that is the
same on both sides. It uses the first device of the first platform. Where a suite has many tests
of one kind that differ only in their kernels, it takes those that `side.sample` picks.
"""
import bz2
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import conda

PYOPENCL_VERSION = "2025.1"
# These files test the API itself. The others test PyOpenCL's kernels.
PYOPENCL_API_FILES = ("test_wrapper.py", "test_enqueue_copy.py")


def piglit(side):
    listing = ["piglit", "print-cmd", "cl", "--format", "{name}"]
    names = sorted(subprocess.check_output(listing, text=True).splitlines())
    kernels = [name for name in names if name.startswith("program@execute@")]
    chosen = [name for name in names if name not in kernels] + side.sample(kernels)
    (side.folder / "list").write_text("".join(f"{name}\n" for name in chosen))
    side.run("piglit", "run", "--no-concurrency", "--overwrite", "--log-level", "dummy",
             "--timeout", 600, "--test-list", "list", "cl", "results", PIGLIT_COMPRESSION="bz2")
    with bz2.open(side.folder / "results/results.json.bz2") as file:
        results = json.load(file)["tests"]
    verdicts = {}
    for name, result in results.items():
        verdicts[name] = result["result"] == "pass"
        # A test that fails on both sides must not hide the parts of it that fail on only one.
        verdicts.update({f"{name}: {part}": verdict == "pass"
                         for part, verdict in result["subtests"].items() if part != "__type__"})
    return verdicts


def install_pyopencl():
    """Gives the interpreter and the tests, which Debian's package leaves out."""
    prefix = conda.install(f"pyopencl-{PYOPENCL_VERSION}", f"pyopencl={PYOPENCL_VERSION}")
    if not (prefix / "tests").exists():
        [record] = prefix.glob("conda-meta/pyopencl-*.json")
        package = Path(json.loads(record.read_text())["extracted_package_dir"])
        shutil.copytree(package / "info/test/test", prefix / "tests")
    return prefix / "bin/python", prefix / "tests"


def pyopencl(side):
    python, tests = install_pyopencl()
    chosen = []
    for file in sorted(tests.glob("test_*.py")):
        functions = re.findall(r"^def (test_\w+)", file.read_text(), re.M)
        if file.name not in PYOPENCL_API_FILES:
            functions = side.sample(functions)
        chosen += [f"{file}::{function}" for function in functions]
    side.run(python, "-B", "-m", "pytest", "-v", "-c", os.devnull, "--rootdir", tests,
             "-p", "no:cacheprovider", "--junit-xml", "results.xml", *chosen, PYOPENCL_TEST="0:0")
    verdicts = {}
    for case in ElementTree.parse(side.folder / "results.xml").iter("testcase"):
        name = re.sub(r"<context factory for <.*?>>|<pyopencl\.\w+ .*?>", "", case.get("name"))
        verdicts[f"{case.get('classname')}.{name}"] = len(case) == 0
    return verdicts


def clblast(side):
    programs = sorted(Path(shutil.which("clblast_test_xaxpy")).parent.glob("clblast_test_x*"))
    verdicts = {}
    for program in side.sample(programs):
        for report in side.run(program).split("Starting tests for the")[1:]:
            routine = re.search(r"'(\w+)'", report)[1]
            counts = {kind: int(n) for n, kind in re.findall(r"(\d+) test\(s\) (\w+)", report)}
            # A kernel that does not compile counts as skipped, so the count is part of the name.
            verdicts[f"{routine}, {counts.get('passed', 0)} cases"] = counts.get("failed") == 0
    return verdicts


def clpeak(side):
    """It checks no results, so a test passes if it gives a figure. The figures are in the log."""
    side.run("clpeak", "--platform", 0, "--device", 0, "--enable-xml-dump", "--xml-file", "figures")
    device = ElementTree.parse(side.folder / "figures").find("platform/device")
    return {f"{group.tag} {figure.tag}": float(figure.text) > 0
            for group in device for figure in list(group) or [group] if (figure.text or "").strip()}


def hashcat(side):
    """The second run loads the program binaries that the first has stored."""
    verdicts = {}
    for name, word in ("compiled", "mux"), ("from stored binaries", "gpu"):
        digest = hashlib.md5(word.encode()).hexdigest()
        text = side.run("hashcat", "--hash-type", 0, "--attack-mode", 3, "--potfile-disable",
                        "--backend-ignore-cuda", "--backend-ignore-hip", "--backend-devices", 1,
                        "--opencl-device-types", "1,2,3", "--backend-vector-width", 1, "--quiet",
                        digest, "?l?l?l")
        verdicts[name] = f"{digest}:{word}" in text
    return verdicts


SUITES = [piglit, pyopencl, clblast, clpeak, hashcat]
