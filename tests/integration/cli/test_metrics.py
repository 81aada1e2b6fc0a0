"""clmux metrics, read by Prometheus's own parser where that is installed."""
import os
import re
import signal
import subprocess

import pytest

from harness import BIN_DIR, ROOT, eventually
from users import FIRST, GROUP, connect_as
from wire import DEADLINE, MIB, refused

parser = pytest.importorskip("prometheus_client.parser")


def metrics_text(daemon):
    return subprocess.check_output([BIN_DIR / "clmux", "metrics", "--socket", daemon.socket],
                                   text=True, timeout=DEADLINE)


def scrape(daemon):
    """Maps (name, *label values in the order of their names) to the value."""
    families = list(parser.text_string_to_metric_families(metrics_text(daemon)))
    assert all(family.type != "unknown" and family.documentation for family in families)
    samples = [((sample.name, *(value for _, value in sorted(sample.labels.items()))), sample.value)
               for family in families for sample in family.samples]
    assert len(dict(samples)) == len(samples)
    return dict(samples)


def test_the_figures_are_those_of_what_happened(start_daemon, device):
    daemon = start_daemon("--client-memory", "8M")
    client, victim = daemon.connect(), daemon.connect(isolated=True)
    for _ in range(3):
        client.call("free", id=client.create("u8", MIB, fill=1))
    client.create("u8", 1000)
    with refused("quota_exceeded"):
        client.create("u8", 9 * MIB)
    os.kill(victim.call("status")["worker"]["pid"], signal.SIGKILL)
    eventually(lambda: client.call("status")["counters"]["faults"], 1)
    status = client.call("status")

    metrics = scrape(daemon)
    pool = str(device["index"]), str(os.geteuid())
    assert metrics.items() >= {
        ("clmux_info", status["daemon"]["version"]): 1,
        ("clmux_health", "degraded"): 1, ("clmux_health", "ok"): 0,
        ("clmux_workers", "running"): 1, ("clmux_connections",): 2,
        ("clmux_memory_limit_bytes", "client"): 8 * MIB,
        ("clmux_memory_live_bytes", *pool): 1000, ("clmux_memory_peak_bytes", *pool): MIB,
        ("clmux_pool_cached_bytes", *pool): MIB, ("clmux_pool_hits", *pool): 2,
        ("clmux_commands_total", "buffer.create"): 5, ("clmux_commands_total", "free"): 3,
        ("clmux_errors_total", "quota_exceeded"): 1, ("clmux_errors_total", "not_found"): 0,
        ("clmux_faults_total",): 1}.items()

    latency, name = status["counters"]["latency"], "clmux_request_duration_seconds"
    buckets = {float(key[1]): count for key, count in metrics.items() if key[0] == f"{name}_bucket"}
    assert list(buckets) == [bound / 1e9 for bound in latency["bounds_ns"]] + [float("inf")]
    assert list(buckets.values()) == sorted(buckets.values())
    assert buckets[float("inf")] == metrics[f"{name}_count",] > sum(latency["counts"])
    assert latency["sum_ns"] / 1e9 < metrics[f"{name}_sum",] < DEADLINE


def test_each_client_has_its_usage_and_the_totals_outlive_it(daemon):
    before = scrape(daemon)["clmux_to_device_bytes_total",]
    twins = [daemon.connect(name='a"} 1\n\\', priority="high") for _ in range(2)]
    twins[0].create("u8", 300, data=bytes(300))
    status = twins[0].call("status")
    (entry,) = (each for each in status["clients"] if each["to_device_bytes"])
    metrics = scrape(daemon)
    (info, twin) = (key for key in metrics if key[0] == "clmux_client_info")
    _, number, name, pid, priority, uid, worker = info
    assert (int(number), int(pid), priority) == (entry["client"], os.getpid(), "high")
    assert name.startswith('a"} 1') and twin[1] != number
    labels = number, name, pid, uid, worker
    assert metrics["clmux_client_to_device_bytes_total", *labels] == 300
    assert metrics["clmux_client_running_seconds_total", *labels] == pytest.approx(
        entry["running_ns"] / 1e9, abs=1e-9)
    daemon.disconnect_all()
    eventually(daemon.holdings, (0, 0))
    assert scrape(daemon)["clmux_to_device_bytes_total",] == before + 300


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_root_sees_each_users_memory(start_daemon, folder, device):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, socket=folder / "run/socket")
    connect_as(daemon, FIRST, GROUP).create("u8", 77)
    metrics = scrape(daemon)
    assert [metrics["clmux_memory_live_bytes", str(device["index"]), str(uid)]
            for uid in (0, FIRST)] == [0, 77]


def test_every_metric_is_documented(daemon):
    documented = re.findall(r"`(clmux_\w+)`", (ROOT / "docs/operations.md").read_text())
    assert set(re.findall(r"^# TYPE (\S+)", metrics_text(daemon), re.M)) == set(documented)
