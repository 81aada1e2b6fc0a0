"""Loads pass compiles, clients take turns at the compiler, and a small pin passes a large one."""
import pytest

from harness import eventually, imitation
from programs import COMMON, ENDLESS_SOURCE
from wire import KIB, MIB

HOARD = 30
LABORIOUS = ENDLESS_SOURCE.replace("\nA40\n", "\nA18\n")
BRIEF = "--stop-timeout", 0


def hoard(client, sources):
    """Asks for all of these builds at once, each on a queue of its own."""
    for source in sources:
        client.request("program.build", source=source, queue=client.queues.pop())


def connect_with_queues(daemon, count):
    client = daemon.connect()
    client.queues = [client.call("queue.create")["id"] for _ in range(count)]
    return client


@pytest.mark.parametrize("room", [2, 32])
def test_a_program_on_disk_loads_past_compiles(start_daemon, daemon, client, room):
    client.build(COMMON)
    fresh = start_daemon("--queued-builds", room, *BRIEF, cache_dir=daemon.cache_dir,
                         env=imitation("stuck"))
    hoard(connect_with_queues(fresh, 4), [f"// NEVER_COMPILES {i}" for i in range(4)])
    eventually(lambda: fresh.status()["programs"]["cached"], min(room, 4))
    for _ in "from disk", "from memory":
        assert fresh.connect().call("program.build", source=COMMON)["cached"]
    figures = fresh.status()["programs"]
    assert (figures["disk_hits"], figures["memory_hits"], figures["builds"]) == (1, 1, 0)


@pytest.mark.parametrize("room, wanted", [
    (2, "source"), (32, "source"), (32, "the hog's last"),
    pytest.param(32, "operation", marks=pytest.mark.cpu_only)])
def test_a_client_with_many_builds_gets_one_turn_at_a_time(start_daemon, room, wanted):
    daemon = start_daemon("--queued-builds", room, "--cache-size", 0, *BRIEF)
    hog, other = connect_with_queues(daemon, HOARD), daemon.connect()
    operand = other.create("i32", 1)
    sources = [f"{LABORIOUS}#error {i}" for i in range(HOARD)]
    hoard(hog, sources)
    hog.notify("buffer.create", id=1, dtype="u8", shape=1)
    hog.notify("buffer.publish", id=1, name="all sent")
    eventually(lambda: len(other.call("buffer.list")), 1)

    if wanted == "operation":
        other.request("op", name="abs", in_=[operand])
    else:
        other.request("program.build", source="#error" if wanted == "source" else sources[-1])
    other.request("status")
    answers = [other.receive() for _ in range(2)]
    assert (answers[0][2] or ["none"])[0] == ("none" if wanted == "operation" else "build_failed")
    assert answers[1][3]["programs"]["builds"] < HOARD - 2


def test_a_small_transfer_does_not_wait_for_a_large_pin(start_daemon, device):
    flags = ["--assume-discrete"] * device["unified_memory"]
    daemon = start_daemon(*flags, *BRIEF, env=imitation("stuck"))
    if "costly-pinning" in daemon.status()["device"]["quirks"]:
        pytest.skip("nothing is pinned on this device")
    large, small = daemon.connect(), daemon.connect()
    large.request("buffer.create", dtype="u8", shape=32 * MIB, mappable=True)
    eventually(lambda: small.pool()["host_bytes"], 32 * MIB)
    assert small.values(small.create("u8", KIB, fill=3)) == [3] * KIB
    assert not large.has_answer()
