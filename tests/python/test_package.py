"""The package as its users meet it: installed, documented, and in the examples."""
import ast
import graphlib
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import venv
import wave
import zipfile
import zlib

import clmux
import numpy as np
import pytest
from harness import ROOT
from support import require, run, run_script

pytestmark = pytest.mark.about_other_tools

EXAMPLES = ROOT / "client/examples"
PAGES = [(ROOT / "docs" / name).read_text()
         for name in ("python.md", "python-arrays.md", "numpy.md")]
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir",
           "--disable-pip-version-check"]


@pytest.mark.parametrize("route, has_compiler", [("wheel", True), ("git", False)])
def test_it_installs_and_runs_without_the_checkout(daemon, tmp_path, route, has_compiler):
    require("pip", "setuptools", "wheel")
    if not shutil.which("git"):
        pytest.skip("needs git")
    environment = {key: value for key, value in os.environ.items()
                   if not key.startswith(("PYTHONPATH", "GIT_", "CLMUX_PURE_PYTHON"))}
    environment |= {"CFLAGS": "-O0"} if has_compiler else {"CC": str(tmp_path / "no-compiler")}
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    shutil.copytree(ROOT / "client/python", checkout / "client/python",
                    ignore=shutil.ignore_patterns("build", "*.egg-info"))
    shutil.copytree(ROOT / "proto", checkout / "proto")
    venv.create(tmp_path / "venv", system_site_packages=True, symlinks=True)

    def pip(command, *arguments):
        run(python, "-m", "pip", command, *OFFLINE, *arguments, env=environment, cwd=tmp_path)

    if route == "wheel":
        pip("wheel", checkout / "client/python")
        source, = tmp_path.glob("clmux-*-cp310-abi3-*.whl")
        assert any(name.endswith("/LICENSE") for name in zipfile.ZipFile(source).namelist())
    else:
        git = "git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"
        for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-nm", "Test"]:
            run(*git, *command, env=environment)
        source = f"git+file://{checkout}#subdirectory=client/python"
    pip("install", "--no-compile", source)
    shutil.rmtree(checkout)

    # The dependencies may lie where the new environment does not look, such as in another one.
    environment["PYTHONPATH"] = os.pathsep.join(
        os.path.dirname(sys.modules[name].__path__[0]) for name in ("numpy", "msgpack"))
    folder, value, is_native = run(
        python, "-c", "import clmux; print(clmux.__path__[0], clmux.connect().full(1, 7).item(), "
        "clmux._speedups.ARE_IN_USE)", env=environment, cwd=tmp_path).stdout.split()
    assert folder.startswith(str(tmp_path / "venv")) and value == "7"
    assert is_native == str(has_compiler)
    assert os.path.exists(f"{folder}/py.typed")


def test_the_version_is_the_projects(gpu):
    assert clmux.__version__ == gpu.status()["daemon"]["version"]


def test_the_page_mentions_every_public_name():
    names = [name for name in clmux.__all__ if not name.endswith("Error")]
    for kind in (clmux.Array, clmux.Connection, clmux.Future, clmux.Kernel, clmux.Texture,
                 clmux.Queue, clmux.Event):
        names += [name for name in dir(kind) if not name.startswith("_")]
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", "".join(PAGES)))))
    assert set(names) <= words


def test_no_module_imports_itself_back():
    """Imports under `if TYPE_CHECKING` do not run, and do not count."""
    imports = {}
    package = ROOT / "client/python/clmux"
    for path in package.rglob("*.py"):
        tree, parts = ast.parse(path.read_text()), path.relative_to(package).with_suffix("").parts
        running = [node for top in tree.body if not isinstance(top, ast.If)
                   for node in ast.walk(top) if isinstance(node, ast.ImportFrom) and node.level]
        imports[".".join(parts).removesuffix(".__init__")] = {
            ".".join([*parts[:-node.level], node.module or name.name])
            for node in running for name in node.names}
    assert "_buffer" in imports["_array"]
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("page", PAGES, ids=["package", "arrays", "numpy"])
def test_the_pages_examples_print_what_they_say(daemon, page):
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    promised = re.findall(r"print\(.*\)  +# (.*)", script)
    assert len(promised) > 1
    assert run_script(script).splitlines() == promised


def test_shared_table(daemon):
    output = run(sys.executable, EXAMPLES / "shared_table.py").stdout
    assert "embedded 32 sentences" in output
    assert "takes 25.6 MB, and the device holds 25.6 MB" in output


def test_top_ten(daemon):
    output = run(sys.executable, EXAMPLES / "top_ten.py").stdout
    assert "answered 128 queries as NumPy does" in output
    assert "takes 25.6 MB, and the device holds 25.6 MB" in output


def read_png(path):
    data = path.read_bytes()
    width, height = struct.unpack(">II", data[16:24])
    rows = np.frombuffer(zlib.decompress(data[41:-16]), np.uint8).reshape(height, 1 + 3 * width)
    return rows[:, 1:].reshape(height, width, 3).astype(int)


def test_spectrogram(daemon, tmp_path):
    sound, output = tmp_path / "sound.wav", tmp_path / "picture.png"
    run(sys.executable, EXAMPLES / "make_sound.py", sound)
    run(sys.executable, EXAMPLES / "spectrogram.py", sound, output)
    picture = read_png(output)
    assert np.abs(picture - read_png(ROOT / "docs/spectrogram.png")).max() <= 4

    with wave.open(str(sound)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    frames = np.lib.stride_tricks.sliding_window_view(samples, 512)[::(len(samples) - 512) // 799]
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(513)[:512])) + 1e-3)
    level = np.maximum(1 + (decibels - decibels.max()) / 80, 0).T[::-1]
    red = np.interp(level, np.linspace(0, 1, 6), [4, 44, 140, 232, 252, 255])
    assert np.abs(picture[..., 0] - red).max() <= 4


BROKEN_BENCHMARK = """
import os, signal, sys, time
sys.path.insert(0, sys.argv.pop(1))
import rig
rig.ROW_SECONDS_MAX = 1

def wrong(_):
    yield rig.Row("T", "first", "", "1")
    assert False

def slow(_):
    yield from rig.attempt("T", "slow", time.sleep, 60)
    yield rig.Row("T", "last", "", "2")
    os.kill(os.getpid(), signal.SIGTERM)

rig.main("", wrong, slow)
"""


def test_a_benchmark_keeps_its_rows_whatever_becomes_of_the_others(daemon, tmp_path):
    saved = tmp_path / "rows.json"
    ended = subprocess.run([sys.executable, "-B", "-c", BROKEN_BENCHMARK, ROOT / "tests/bench",
                            "--cache-dir", daemon.cache_dir, "--save", saved],
                           capture_output=True, text=True)
    assert ended.returncode == 1 and "| last |" in ended.stdout, ended.stderr
    assert [(row["title"], row["has_failed"]) for row in json.loads(saved.read_text())["rows"]] == [
        ("first", False), ("wrong", True), ("slow", True), ("last", False)]


def test_the_benchmark_runs(daemon):
    """Only rows whose kernels other tests compile too, unless all operations are asked for."""
    words = [] if os.environ.get("CLMUX_TEST_ALL_OPS") else ["x + y"]
    tables = run(sys.executable, ROOT / "tests/bench/targets.py", "--quick", "--cache-dir",
                 daemon.cache_dir, *words).stdout
    assert re.search(r"^\| `x \+ y` and its read back \|.*\d [µm]s", tables, re.M)
