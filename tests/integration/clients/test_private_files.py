"""Which of its files each client sends when the daemon asks for them as headers."""
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import BIN_DIR, ROOT
from wire import DEADLINE

SENT = {"private.H": 0o600, ".hidden/kernel.cl": 0o600, "table": 0o644, "../work/x.y": 0o644,
        "tmp+1": 0o600}
WITHHELD = {"id_rsa": 0o600, "a.h.key": 0o640, ".env": 0o644, ".hidden/token": 0o644,
            "link/config": 0o644}

PYTHON = "import clmux; clmux.connect().build(open('k.cl').read())"
NODE = f"""require({str(ROOT / "client/node/dist/index.js")!r}).connect().then((gpu) =>
    gpu.build(require("fs").readFileSync("k.cl", "utf8")))"""


@pytest.mark.parametrize("command", [
    pytest.param([BIN_DIR / "clmux", "run", "k.cl", "put", "zeros:1"], id="libclmux"),
    pytest.param([sys.executable, "-Bc", PYTHON], id="python", marks=pytest.mark.about_other_tools),
    pytest.param(["node", "-e", NODE], id="node", marks=[
        pytest.mark.about_other_tools,
        pytest.mark.skipif(not shutil.which("node") or not (ROOT / "client/node/dist").exists(),
                           reason="needs Node, and `npm ci && npm run build` in client/node")]),
])
def test_private_and_hidden_files_are_sent_only_if_named_as_source(daemon, folder, command):
    work = folder / "work"
    (work / ".hidden").mkdir(parents=True)
    (work / "link").symlink_to(".hidden")
    files = {**SENT, **WITHHELD}
    for number, (name, mode) in enumerate(files.items()):
        (work / name).write_text(f"#error contents_{number}\n")
        (work / name).chmod(mode)
    (work / "all.h").write_text("".join(f'#include "{name}"\n' for name in files))
    (work / "k.cl").write_text('#include "all.h"\n#include <./tmp+1>\n// id_rsa, "token.h"\n')

    log = subprocess.run(command, cwd=work, capture_output=True, text=True, timeout=DEADLINE, env={
        **os.environ, "CLMUX_SOCKET": str(daemon.socket),
        "PYTHONPATH": str(ROOT / "client/python")}).stderr
    assert set(map(int, re.findall(r"contents_(\d)", log))) == set(range(len(SENT))), log
    assert set(re.findall(r'"(\S+)" cannot be read: "a private or hidden', log)) == set(WITHHELD)
