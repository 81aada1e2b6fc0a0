"""hello, devices and status."""
import os
from pathlib import Path

import pytest

from harness import eventually, is_running
from programs import SlowKernel
from wire import refused

DEVICE_KEYS = """index name type platform vendor driver version default compute_units memory_bytes
    max_buffer_bytes local_memory_bytes max_constant_bytes max_work_group_size max_work_item_sizes
    unified_memory fp16 fp64 images""".split()


def entry_named(client, name):
    [entry] = [entry for entry in client.call("status")["clients"] if entry["name"] == name]
    return entry


@pytest.mark.parametrize("version", [None, 1, 99])
def test_the_version_in_use(client, version):
    result = client.call("hello", version=version)
    assert result["version"] == 1
    assert all(isinstance(feature, str) for feature in result["features"])


@pytest.mark.parametrize("codes, arguments", [
    ("unsupported invalid_argument", dict(version=0)),
    ("invalid_argument", dict(isolated="yes")),
    ("invalid_argument", dict(devcie=0)),
    ("invalid_argument", dict(device=[0])),
    ("invalid_argument too_large", dict(name="n" * 256)),
    ("not_found", dict(device=99)),
    ("not_found", dict(device="no such device"))])
def test_a_refused_hello_names_the_argument(client, codes, arguments):
    with refused(codes, *arguments):
        client.call("hello", **arguments)


def test_a_hello_past_4_kib_is_refused_rather_than_ignored(client):
    with refused("invalid_argument too_large bad_message"):
        client.call("hello", isolated=True, device=" " * 5000)


@pytest.mark.parametrize("first", ["hello", "sync"])
def test_hello_comes_only_first(client, first):
    client.call(first)
    with refused("invalid_argument", "first"):
        client.call("hello")


def test_a_hello_as_a_notification_counts(client):
    client.notify("hello", name="quiet", isolated=True)
    assert entry_named(client, "quiet")["isolated"]


def test_the_default_device_is_the_first_gpu_else_the_first_cpu(daemon, client, device):
    devices = client.call("devices")
    assert [entry["index"] for entry in devices] == list(range(len(devices)))
    assert all(set(DEVICE_KEYS) <= set(entry) for entry in devices)
    best = min(devices, key=lambda entry: (entry["type"] != "gpu", entry["type"] != "cpu"))
    assert [entry for entry in devices if entry["default"]] == [best] == [device]
    assert device["name"] in daemon.log()


def test_ways_to_name_a_device(daemon, device):
    for choice in (device["index"], float(device["index"]), device["type"].upper(),
                   device["name"][1:].swapcase(), device["platform"].lower()):
        assert daemon.connect().call("hello", device=choice)["device"] == device


def test_each_device_has_a_worker_and_a_pool(start_daemon):
    daemon = start_daemon(env={"POCL_DEVICES": "pthread basic"})
    devices = daemon.connect().call("devices")
    if len(devices) < 2:
        assert devices[0]["platform"] != "Portable Computing Language", "POCL_DEVICES names two"
        pytest.skip("there is only one device")
    workers = set()
    for index in 0, 1:
        client = daemon.connect(device=index)
        assert client.values(client.create("u8", 3, fill=index)) == [index] * 3
        status = client.call("status")
        assert (status["device"], status["pool"]["live_bytes"]) == (devices[index], 3)
        workers.add(status["worker"]["pid"])
    assert len(workers) == 2


def test_status_describes_each_client(daemon, client):
    busy = daemon.connect(name="busy")
    SlowKernel(busy, 0.01).start(busy.create("u32", 250))
    busy.share(5000)
    status, entry = client.call("status"), entry_named(client, "busy")
    assert dict(pid=os.getpid(), live_bytes=1000, shm_bytes=5000, objects=3, isolated=False,
                worker=status["worker"]["pid"]).items() <= entry.items()
    assert entry["commands"] >= 4 and entry["device_ns"] > 0
    assert status["pool"]["live_bytes"] == 1000
    assert status["daemon"]["pid"] == daemon.pid != status["worker"]["pid"]
    assert entry_named(client, Path("/proc/self/comm").read_text().strip())["live_bytes"] == 0


def test_a_clients_text_stays_text(start_daemon):
    daemon = start_daemon("--log-level", "debug")
    client = daemon.connect(name=b"%n\x1b[2J\nforged \xff")
    assert entry_named(client, "%n\x1b[2J\nforged \ufffd")
    with refused("unknown_method"):
        client.call("%n\x1b[2J\nforged")
    client.send(b"\xc1")
    client.receive()
    daemon.stop()
    assert "\x1b" not in daemon.log() and "\nforged" not in daemon.log()


def test_an_isolated_client_has_a_worker_that_ends_with_it(daemon, client):
    loner = daemon.connect(name="loner", isolated=True)
    loner.create("u8", 123)
    worker = loner.call("status")["worker"]
    assert worker["isolated"] and worker["pid"] != daemon.worker_pid()
    eventually(lambda: client.pool()["live_bytes"], 123)
    entry = entry_named(client, "loner")
    assert (entry["isolated"], entry["worker"], entry["live_bytes"]) == (True, worker["pid"], 123)
    loner.close()
    eventually(lambda: is_running(worker["pid"]), False)


def test_a_name_is_refused_rather_than_cut_at_a_nul(client):
    with refused("invalid_argument", "NUL"):
        client.call("hello", name="before\0after")
