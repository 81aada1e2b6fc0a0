"""A worker that has become worse than a new one is replaced, and its clients keep everything."""
import os
import shutil
from pathlib import Path

import pytest

from harness import eventually, is_running
from wire import MIB


def delete_cache(daemon, worker):
    shutil.rmtree(daemon.cache_dir)


def pile_up_files(daemon, worker):
    scratch = Path(os.readlink(f"/proc/{worker}/cwd"))
    (scratch / "left behind").write_bytes(bytes(3 * MIB))


@pytest.mark.parametrize("wear, reason", [(delete_cache, "cache folder has been deleted"),
                                          (pile_up_files, "piled up scratch files")])
def test_a_worn_worker_is_replaced(start_daemon, wear, reason):
    daemon = start_daemon("--cache-size", "2M")
    client = daemon.connect()
    kept, worker = client.create("u8", 2, fill=3), daemon.worker_pid()
    wear(daemon, worker)
    eventually(lambda: client.call("status")["worker"]["pid"] != worker)
    eventually(lambda: is_running(worker), False)
    status = client.call("status")
    assert (status["health"], status["faults"], status["cache"]["problem"]) == ("ok", [], None)
    assert client.values(kept) == [3, 3] and reason in daemon.log()
