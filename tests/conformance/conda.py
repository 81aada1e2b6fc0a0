"""Environments from conda-forge, for what Debian lacks or has only in an old version."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


def install(name, *packages):
    """Gives the environment's folder, which is kept for the next run."""
    prefix = Path(os.environ.get("CLMUX_DRIVERS_DIR", ROOT / "build-drivers")).resolve() / name
    if not (prefix / "bin/pytest").exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"{name} comes from conda-forge, and micromamba is not on the PATH")
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "--override-channels",
                        "-c", "conda-forge", "pytest", *packages], check=True)
    return prefix
