"""The budgets that workers share, and what is charged to whom."""
import pytest

from harness import eventually
from memory import KERNELS, concurrently, expect_emptied, mapped, open_name, pattern, view
from programs import buffer
from wire import KIB, MIB, notification, refused


def test_the_user_budget_spans_workers(start_daemon):
    daemon = start_daemon("--user-memory", "4M")
    first, second = daemon.connect(), daemon.connect(isolated=True)
    held = first.create("u8", 3 * MIB - 1)
    second.share(MIB)
    for client in first, second:
        with refused("quota_exceeded", "--user-memory") as refusal:
            client.create("u8", 2)
        assert refusal.details == dict(requested=2, used=4 * MIB - 1, limit=4 * MIB)
    second.create("u8", 1)
    first.call("free", id=held)
    second.create("u8", 3 * MIB - 1)
    second.close()
    eventually(lambda: first.pool()["live_bytes"], 0)
    first.create("u8", 4 * MIB)


def test_workers_that_together_just_fit_the_user_budget_are_never_refused(start_daemon):
    daemon = start_daemon("--user-memory", "3M")

    def churn(client):
        for size in range(MIB, 0, -20 * KIB):
            client.send(notification("buffer.create", id=1, dtype="u8", shape=size, fill=1)
                        + notification("free", id=1))
        client.call("sync")

    concurrently(churn, [daemon.connect(isolated=isolated) for isolated in (False, True, True)])
    expect_emptied(daemon)


def test_the_host_budget_counts_shm_and_host_copies_of_all_workers(start_memory_daemon):
    daemon = start_memory_daemon("--host-memory", "4M")
    first, second = daemon.connect(), daemon.connect(isolated=True)
    shm, _ = first.share(3 * MIB)
    small, large = (second.upload(pattern(size, 1)) for size in (MIB, 2 * MIB))
    with mapped(second, small):
        assert first.pool()["host_bytes"] == 4 * MIB
        with refused("quota_exceeded", "--host-memory") as refusal:
            second.call("buffer.map", id=large)
        assert refusal.details == dict(requested=2 * MIB, used=4 * MIB, limit=4 * MIB)
        with refused("quota_exceeded", "--host-memory"):
            first.create("u8", 1, mappable=True)
        first.call("free", id=shm)
        with mapped(second, large, "read") as elements:
            assert (elements == pattern(2 * MIB, 1)).all()
    expect_emptied(daemon)


def test_a_spare_host_copy_gives_way(start_daemon):
    daemon = start_daemon("--assume-discrete", "--host-memory", "1M")
    first, second = daemon.connect(), daemon.connect(isolated=True)
    data = pattern(MIB, 2)
    source, memories = first.upload(data), set()
    for rival in first, second:
        memories.add(first.call("buffer.map", id=source, access="read")["memory"])
        first.call("buffer.unmap", id=source)
        rival.call("free", id=rival.call("shm.create", bytes=MIB)["id"])
    assert len(memories) == 2
    assert (first.read(source) == data).all()


def test_a_new_host_copy_gives_way_to_the_spill_that_its_own_buffer_causes(start_daemon):
    client = start_daemon("--assume-discrete", "--device-memory", "1M",
                          "--host-memory", "1M").connect()
    first = client.create("u8", MIB, fill=1)
    client.call("free", id=client.create("u8", MIB, mappable=True))
    assert (client.read(first) == 1).all()


def test_rivals_for_the_last_host_memory_both_get_an_answer(start_daemon):
    daemon = start_daemon("--assume-discrete", "--host-memory", "1M")
    clients = [daemon.connect() for _ in range(2)]
    for client in clients:
        client.create("u8", MIB, id=1, fill=1)
    for _ in range(30):
        for client in clients:
            client.request("buffer.map", id=1, access="read")
        errors = [client.receive()[2] for client in clients]
        assert sorted(error[0] if error else "" for error in errors) == ["", "quota_exceeded"]
        clients[errors.index(None)].call("buffer.unmap", id=1)


def test_a_buffer_is_charged_to_its_creator_while_it_exists(start_daemon):
    daemon = start_daemon("--client-memory", "1M")
    creator, guest = daemon.connect(), daemon.connect()
    made = creator.create("u8", MIB)
    creator.call("buffer.publish", id=made, name="a")
    part = view(creator, made, count=1)
    guest.create("u8", MIB)
    opened = open_name(guest, "a")
    for id in made, part:
        creator.call("free", id=id)
        with refused("quota_exceeded"):
            creator.create("u8", 1)
    guest.call("free", id=opened)
    creator.create("u8", MIB)


def test_a_temporary_is_charged_while_its_command_runs(start_memory_daemon):
    client = start_memory_daemon("--client-memory", "1000").connect()
    program, whole = client.build(KERNELS), client.create("u32", 200)
    with refused("quota_exceeded") as refusal:
        client.run(program, "bump", [buffer(view(client, whole, offset=1, count=51)), 1])
    assert refusal.details == dict(requested=204, used=800, limit=1000)
    fitting = view(client, whole, offset=1, count=50)
    for _ in range(20):
        client.notify("dispatch", program=program, kernel="bump", args=[buffer(fitting), 1],
                      global_=1)
    assert client.values(whole, count=3) == [0, 20, 0]
    assert client.pool()["live_bytes"] == 800


def test_scratch_grows_into_the_room_of_its_predecessor(start_daemon):
    client = start_daemon("--client-memory", "1M").connect()

    def scratch(size):
        return client.call("buffer.scratch", name="s", dtype="u8", shape=size)["id"]

    old = scratch(600 * KIB)
    client.call("buffer.fill", id=old, value=5)
    with refused("quota_exceeded"):
        scratch(MIB)
    client.call("free", id=old)
    with refused("quota_exceeded"):
        scratch(MIB + 1)
    again = scratch(1)
    assert client.values(again) == [5]
    client.call("free", id=again)
    assert not client.read(scratch(MIB)).any()


@pytest.mark.parametrize("flags", [
    ("--client-memory", "1M", "--user-memory", "700K"),
    ("--client-memory", "1M", "--device-memory", "700K"),
    ("--device-memory", "1M", "--host-memory", 0, "--pool-max-block", 0)])
def test_scratch_keeps_its_contents_whatever_refuses_its_growth(start_daemon, flags):
    client = start_daemon(*flags).connect()
    old = client.call("buffer.scratch", name="s", dtype="u8", shape=600 * KIB)["id"]
    client.call("buffer.fill", id=old, value=5)
    client.call("free", id=old)
    with refused("quota_exceeded out_of_memory"):
        client.call("buffer.scratch", name="s", dtype="u8", shape=900 * KIB)
    again = client.call("buffer.scratch", name="s", dtype="u8", shape=1)
    assert again["reused"] and client.values(again["id"]) == [5]
    assert client.pool()["live_bytes"] == 600 * KIB
