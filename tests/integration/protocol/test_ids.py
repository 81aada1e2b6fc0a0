"""The table of a connection's objects."""
import pytest

from programs import COMMON
from wire import notification, refused

FIRST_DAEMON_ID = 1 << 30

MAKERS = {
    "buffer.create": dict(dtype="u8", shape=1),
    "shm.create": dict(bytes=1),
    "program.build": dict(source=COMMON),
}


@pytest.mark.parametrize("method", MAKERS)
def test_who_picks_which_ids(client, method):
    for chosen in 1, FIRST_DAEMON_ID - 1:
        assert client.call(method, id=chosen, **MAKERS[method])["id"] == chosen
    picked = {client.call(method, **MAKERS[method])["id"] for _ in range(3)}
    assert len(picked) == 3 and min(picked) >= FIRST_DAEMON_ID
    for chosen in 0, -1, FIRST_DAEMON_ID + 100, (1 << 32) + 2:
        with refused("invalid_argument", "id"):
            client.call(method, id=chosen, **MAKERS[method])


@pytest.mark.parametrize("method", MAKERS)
def test_all_kinds_share_one_space(client, method):
    client.call(method, id=1, **MAKERS[method])
    for other, arguments in MAKERS.items():
        with refused("already_exists", 1):
            client.call(other, id=1, **arguments)
    client.notify("free", id=1)
    assert client.values(client.create("u8", 1, id=1, fill=4)) == [4]


def test_an_id_of_the_wrong_kind(client):
    buffer, shm, program = (client.call(method, **MAKERS[method])["id"] for method in MAKERS)
    for wrong in shm, program:
        with refused("type_mismatch"):
            client.read(wrong)
    with refused("type_mismatch"):
        client.run(buffer, "scale", [{"buffer": buffer}, 1])
    with refused("type_mismatch"):
        client.call("buffer.read", id=buffer, shm=buffer)


def test_a_freed_id_is_gone(client):
    client.call("free", id=client.create("u8", 1, id=77))
    for method in "free", "buffer.read", "buffer.info":
        with refused("not_found", 77):
            client.call(method, id=77)


def test_a_wide_id_is_not_cut_to_32_bits(client):
    client.create("u8", 1, id=1)
    with refused("not_found invalid_argument"):
        client.read((1 << 32) + 1)


def test_ids_belong_to_one_connection(daemon, client):
    neighbour = daemon.connect()
    picked = client.create("u8", 1)
    client.create("u8", 1, id=1, fill=1)
    for foreign in picked, 1:
        with refused("not_found"):
            neighbour.read(foreign)
    neighbour.create("u8", 1, id=1, fill=2)
    assert (client.values(1), neighbour.values(1)) == ([1], [2])


def test_the_number_of_objects_is_bounded(client, limits):
    client.send(notification("buffer.create", dtype="u8", shape=0) * (limits["objects"] - 1))
    last = client.create("u8", 0)
    with refused("quota_exceeded") as refusal:
        client.create("u8", 0)
    assert refusal.details["limit"] == limits["objects"]
    client.notify("free", id=last)
    client.create("u8", 0)


def test_the_number_of_programs_is_bounded(client, limits):
    client.send(notification("program.build", source=COMMON) * (limits["programs"] - 1))
    last = client.build(COMMON)
    with refused("quota_exceeded"):
        client.build(COMMON)
    client.notify("free", id=last)
    client.build(COMMON)
