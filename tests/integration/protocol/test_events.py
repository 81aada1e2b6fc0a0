"""Points in a queue, and the timestamps of commands."""
import pytest

from programs import SlowKernel
from wire import MIB, refused

QUEUE, EVENT, SECOND, X = range(101, 105)
TIMES = "queued_ns", "submitted_ns", "started_ns", "ended_ns"


def test_an_event_is_pending_until_its_queue_gets_there(client):
    client.notify("queue.create", id=QUEUE)
    client.create("u8", 1, id=X)
    client.notify("buffer.wait", id=X, queue=QUEUE)
    client.notify("event.mark", id=EVENT, queue=QUEUE)
    assert client.call("event.info", id=EVENT) == {"state": "pending"}
    with refused("timed_out"):
        client.call("event.wait", id=EVENT, timeout=0.01)

    waiting = client.request("event.wait", id=EVENT)
    client.call("sync")
    client.notify("buffer.fill", id=X, value=1)
    assert client.result(waiting) == {"state": "complete"}
    assert client.call("event.info", id=EVENT) == {"state": "complete"}


def test_a_queue_waits_for_an_event_of_another(client):
    slow = SlowKernel(client, 0.1)
    client.notify("queue.create", id=QUEUE)
    client.notify("dispatch", **slow.arguments(client.create("u32", 1)), event=EVENT)
    client.notify("queue.wait", id=EVENT, queue=QUEUE)
    client.call("buffer.create", dtype="u8", shape=8, fill=1, event=SECOND, queue=QUEUE)
    first, second = (client.call("event.info", id=id) for id in (EVENT, SECOND))
    assert first["ended_ns"] <= second["ended_ns"]
    assert first["ended_ns"] - first["started_ns"] > 2e7


def test_timestamps_come_without_draining_the_queue(client):
    """The first timed command also changes the driver's queue, in the middle of the work."""
    slow = SlowKernel(client, 0.2)
    client.notify("queue.create", id=QUEUE)
    client.create("u32", 1, id=X, queue=QUEUE)
    client.notify("dispatch", **slow.arguments(X, mark=1), queue=QUEUE)
    client.notify("buffer.copy", src=X, dst=(copy := client.create("u32", 1)), event=EVENT,
                  queue=QUEUE)
    client.notify("buffer.wait", id=copy, queue=QUEUE)
    assert client.call("event.wait", id=EVENT)["state"] == "complete"
    assert client.values(copy) == [1]


@pytest.mark.parametrize("method, arguments", [
    ("buffer.fill", dict(id=X, value=3)), ("buffer.read", dict(id=X, count=4, as_="list")),
    ("op", dict(name="add", in_=[X, X], out=X)), ("buffer.info", dict(id=X)), ("sync", {})])
def test_the_four_timestamps_are_in_order(client, method, arguments):
    client.create("f32", MIB, id=X, fill=1)
    for event in EVENT, SECOND:
        client.call(method, event=event, **arguments)
    first, second = ([client.call("event.info", id=id)[key] for key in TIMES]
                     for id in (EVENT, SECOND))
    assert first == sorted(first) and second == sorted(second)
    assert 0 < first[3] <= second[2] < 1 << 53


def test_the_event_of_a_skipped_command_has_failed(client):
    client.notify("queue.create", id=QUEUE)
    client.notify("buffer.fill", id=X, value=1, event=EVENT, queue=QUEUE)
    client.notify("event.mark", id=SECOND, queue=QUEUE)
    with refused("not_found"):
        client.call("sync", queue=QUEUE)
    for event in EVENT, SECOND:
        assert client.call("event.info", id=event) == {"state": "failed"}
        for method in "event.wait", "queue.wait":
            with refused("not_found", "buffer.fill"):
                client.call(method, id=event)
        client.call("free", id=event)


def test_a_refused_request_makes_no_event(client):
    with refused("not_found"):
        client.call("buffer.fill", id=X, value=1, event=EVENT)
    with refused("already_exists"):
        client.call("buffer.create", id=EVENT, dtype="u8", shape=1, event=EVENT)
    with refused("not_found", "event"):
        client.call("event.info", id=EVENT)
    with refused("type_mismatch"):
        client.call("event.wait", id=client.create("u8", 1))


def test_asking_about_an_event_needs_a_request(client):
    client.notify("event.wait", id=client.call("event.mark")["id"])
    with refused("invalid_argument", "must be a request"):
        client.call("sync")
