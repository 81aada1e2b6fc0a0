"""--kernel-dir and --restrict-kernels"""
import os
import re
import shutil

import pytest

from harness import Daemon, eventually, short_temporary_folder
from programs import run_put
from wire import refused

FILES = {
    "windows.cl": b"\xef\xbb\xbfkernel void put(global int *x)\r\n{\r\n    *x = \\\r\n 3;\r\n}\r\n",
    "with-header.v2.cl": b'#include "value.h"\nkernel void put(global int *x) { *x = VALUE; }',
    "value.h": b"#define VALUE 4\n",
    "broken.cl": b"\xef\xbb\xbf// one\r\n// two\r\nkernel void put(global int *x) { *x = slip; }",
    "binary.cl": b"ker\0nel",
    "huge.cl": b" " * 2000,
    "odd\nname.cl": b"",
    ".hidden.cl": b"",
    "UP.CL": b"#include <sub/all.cl>",
    "sub/all.cl": b'#include "../with-header.v2.cl"',
    "UP.cl": b"",
    "notes.txt": b"",
}


@pytest.fixture(scope="module")
def restricted():
    root = short_temporary_folder()
    kernels = root / 'my "kernels"'
    (kernels / "sub").mkdir(parents=True)
    for name, contents in FILES.items():
        (kernels / name).write_bytes(contents)
    os.mkfifo(kernels / "pipe.cl")
    (root / "outside.cl").write_bytes(FILES["windows.cl"])
    with Daemon("--kernel-dir", kernels, "--restrict-kernels", "--source-bytes", 1000,
                "--cache-size", 0) as daemon:
        eventually(lambda: daemon.status()["programs"]["builds"], 4)
        yield daemon
    shutil.rmtree(root)


def test_programs_are_ready_before_anyone_asks(restricted):
    client = restricted.connect()
    before = client.call("status")
    assert before["preloaded"] == ["UP", "binary", "broken", "huge", "pipe", "windows",
                                   "with-header.v2"]
    for name, value in ("windows", 3), ("with-header.v2", 4), ("UP", 4):
        built = client.call("program.build", name=name)
        assert (built["kernels"], built["cached"]) == (["put"], True)
        assert run_put(client, built["id"]) == value
        client.call("free", id=built["id"])
    assert client.call("status")["programs"]["builds"] == before["programs"]["builds"]


def test_an_isolated_worker_compiles_on_demand(restricted):
    client = restricted.connect(isolated=True)
    built = client.call("program.build", name="windows")
    assert (built["cached"], run_put(client, built["id"])) == (False, 3)


def test_bad_files_are_explained_to_operator_and_client(restricted):
    client = restricted.connect()
    for name, cause in dict(broken=":3:39: ", binary="NUL at byte 3", huge="--source-bytes",
                            pipe="not a plain file").items():
        assert re.search(f"cannot preload .*/{name}.cl: .*{cause}", restricted.log())
        with refused("build_failed", cause):
            client.call("program.build", name=name)
    left_out = set(re.findall('"(.*)" in --kernel-dir is left out', restricted.log()))
    assert left_out == {"odd\\x0aname.cl", ".hidden.cl", "UP.cl", "notes.txt"}


def test_a_name_is_never_a_path(restricted):
    client = restricted.connect()
    for name in "../outside", "./windows", "windows.cl", "windows\0", ".hidden", "value.h", "":
        with refused("not_found", "windows, with-header.v2"):
            client.call("program.build", name=name)


def test_restricted_clients_keep_the_built_in_operations(restricted):
    client = restricted.connect()
    assert client.call("status")["sandbox"]["restrict_kernels"]
    with refused("permission_denied", "--restrict-kernels"):
        client.build("kernel void own() {}")
    program = client.call("program.build", name="windows")["id"]
    for method, arguments in dict(compile=dict(source=""), link=dict(programs=[program]),
                                  load=dict(binary=b""), binary=dict(id=program)).items():
        with refused("permission_denied", "--restrict-kernels"):
            client.call(f"program.{method}", **arguments)
    for extra in dict(source="kernel void own() {}"), dict(options="-DVALUE=5"):
        with refused("invalid_argument", "no source or options"):
            client.call("program.build", name="windows", **extra)
    window = client.call("op", name="window.hann", params=dict(length=3))
    assert client.values(window["id"]) == pytest.approx([0, 1, 0], abs=1e-6)


def test_without_a_folder(client, start_daemon, folder):
    with refused("not_found", "--kernel-dir"):
        client.call("program.build", name="windows")
    daemon = start_daemon("--kernel-dir", folder / "missing")
    assert daemon.status()["preloaded"] == []
    eventually(lambda: f"cannot read --kernel-dir {folder}/missing" in daemon.log())
