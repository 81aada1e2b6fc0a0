"""Current SciPy, scikit-learn and Dask take device arrays. The checks are in libraries/."""
import os
import subprocess
from pathlib import Path

import pytest

import conda
from harness import BIN_DIR, ROOT

PACKAGES = "python=3.13 numpy=2.5 scipy=1.18 scikit-learn=1.9 dask-core=2026.8 distributed=2026.8"


@pytest.mark.parametrize("checks", ["array_api", "dask"])
def test_library(checks, tmp_path, capsys):
    prefix = conda.install("python-libraries", *PACKAGES.split(), "msgpack-python")
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("PYTEST_")}
    environment.update(PYTHONPATH=str(ROOT / "client/python"), CLMUX_BIN_DIR=str(BIN_DIR),
                       CLMUX_HOST_FALLBACK="0", SCIPY_ARRAY_API="1")
    file = Path(__file__).parent / "libraries" / f"check_{checks}.py"
    done = subprocess.run([prefix / "bin/python", "-B", "-m", "pytest", "-q", file], cwd=tmp_path,
                          env=environment, capture_output=True, text=True, timeout=3600)
    assert done.returncode == 0, done.stdout + done.stderr
    with capsys.disabled():
        print(f"\n{checks}: {done.stdout.splitlines()[-1]}")
