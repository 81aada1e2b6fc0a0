"""The cache and the workers' scratch folders, deleted or full under a running daemon."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from host import can_sandbox
from programs import buffer, build_counter, build_in, run_put, unique_source, write_files
from wire import refused


def scratch_folders(daemon):
    """Those that the worker holds open, which are its own."""
    links = (os.readlink(fd) for fd in Path(f"/proc/{daemon.worker_pid()}/fd").iterdir()
             if fd.is_dir())
    return {link for link in links if re.search(r"/clmux-worker-\w+$", link)}


def check_work_goes_on(client, program, folder, local):
    """A launch size that the driver has not compiled for, and a new build with a header."""
    target = client.create("i32", [])
    client.run(program, "put", [buffer(target)], size=local, local=local)
    assert client.values(target) == 5
    write_files(folder, {"value.h": f"#define VALUE {local}\n"})
    built = build_in(client, folder, '#include "value.h"\n' + unique_source("VALUE"))
    assert run_put(client, built["id"]) == local


def test_work_goes_on_while_any_folder_is_left(start_daemon, folder):
    (folder / "tmp").mkdir()
    options = dict(cache_dir=folder / "cache", env=dict(TMPDIR=folder / "tmp", POCL_CACHE_DIR=None))
    source = unique_source(5)
    start_daemon(**options).connect().build(source)
    daemon = start_daemon(**options)
    client, neighbour = daemon.connect(), daemon.connect()
    client.call("op", name="neg", in_=[client.create("i32", 4)])
    program = client.build(source)
    # Such a program cannot move, so the worker is not simply replaced.
    build_counter(client)
    before = client.call("status")
    assert (before["health"], before["warnings"], before["programs"]["disk_hits"]) == ("ok", [], 1)

    shutil.rmtree(folder / "cache")
    shutil.rmtree(folder / "tmp")
    check_work_goes_on(client, program, folder, 3)
    status = client.call("status")
    assert (status["worker"]["pid"], status["faults"]) == (before["worker"]["pid"], [])
    if can_sandbox():
        [warning] = status["warnings"]
        assert status["health"] == "degraded" and "not kept on disk" in warning["message"]

    for path in scratch_folders(daemon):
        shutil.rmtree(path)
    assert client.call("status")["health"] == "failing"
    with refused("out_of_memory", "nowhere to write"):
        client.build(unique_source())
    if "compiles-at-launch" in daemon.connect().call("hello")["device"]["quirks"]:
        with refused("out_of_memory", "nowhere to write"):
            client.run(program, "put", [buffer(client.create("i32", []))], size=7, local=7)
        # Beside a neighbour this would go in slices, and must be refused just the same.
        large = client.create("i32", 4 << 20, fill=1)
        neighbour.create("u8", 1, fill=1)
        with refused("out_of_memory", "nowhere to write"):
            client.call("op", name="neg", in_=[large], out=large)
    assert client.call("status")["faults"] == []

    # A new worker makes new folders.
    fresh = daemon.connect(isolated=True)
    assert run_put(fresh, fresh.build(source)) == 5


def test_a_full_disk_costs_only_the_cache_and_only_while_it_is_full(start_daemon, folder):
    disk = folder / "disk"
    disk.mkdir()
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                f'mount -t tmpfs -o size=40M none {disk} && exec "$@"', "sh"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    daemon = start_daemon(cache_dir=disk / "cache", launcher=launcher,
                          env=dict(TMPDIR=disk, POCL_CACHE_DIR=disk / "pocl"))
    client = daemon.connect()
    program = client.build(unique_source(5))
    filler = Path(f"/proc/{daemon.pid}/root{disk}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(40 << 20))

    check_work_goes_on(client, program, folder, 3)
    status = client.call("status")
    assert (status["health"], status["faults"]) == ("degraded", [])
    assert "No space" in status["warnings"][0]["message"]
    filler.unlink()
    assert client.call("status")["health"] == "ok"


def test_no_scratch_folder_outlives_the_daemon(start_daemon):
    daemon = start_daemon()
    folders = scratch_folders(daemon)
    assert len(folders) > 1
    daemon.stop()
    eventually(lambda: [path for path in folders if not path.startswith(str(daemon.cache_dir))
                        and os.path.exists(path)], [])
