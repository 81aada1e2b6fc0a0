"""Several queues on one connection: their order, their ids, their halts and their limits."""
import socket

import numpy as np
import pytest

from harness import eventually
from programs import COMMON, SlowKernel, buffer, unique_source
from wire import KIB, MIB, notification, refused

A, B, GATE, X, Y = range(101, 106)


@pytest.fixture
def two(client):
    """A client with the queues A and B, and a buffer GATE to park them on."""
    client.notify("queue.create", id=A)
    client.notify("queue.create", id=B)
    client.create("u8", 1, id=GATE)
    return client


def park(client, queue):
    client.notify("buffer.wait", id=GATE, queue=queue)


def release(client, queue=0):
    client.notify("buffer.fill", id=GATE, value=1, queue=queue)


def test_a_parked_queue_holds_up_no_other(two):
    waiting = two.request("buffer.wait", id=GATE)
    behind = two.request("sync")
    later = two.call("queue.create")["id"]
    assert two.values(two.create("i32", 1, fill=5, queue=later), queue=later) == [5]
    release(two, A)
    assert two.result(waiting) == {"version": 1}
    two.result(behind)


def test_a_long_kernel_holds_up_no_other_queue(two):
    slow = SlowKernel(two, 0.5)
    two.create("u32", 1, id=X)
    two.create("i32", 1, id=Y, fill=3, queue=B)
    two.notify("dispatch", **slow.arguments(X), queue=A)
    late = two.request("buffer.read", id=X, as_="list", queue=A)
    assert two.call("buffer.info", id=Y, queue=B)["count"] == 1
    assert two.result(late)["data"] == [7]


@pytest.mark.parametrize("is_opened", [False, True])
def test_conflicting_uses_keep_the_order_sent_behind_a_compile(two, is_opened):
    """The read arrives while the dispatch has not even reached the device."""
    two.create("i32", [], id=X)
    view = two.call("buffer.view", src=X)["id"]
    if is_opened:
        two.call("buffer.publish", id=view, name="ordered")
        view = two.call("buffer.open", name="ordered")["id"]
    two.notify("program.build", id=Y, source=unique_source(9), queue=A)
    two.notify("dispatch", program=Y, kernel="put", args=[buffer(X)], global_=1, queue=A)
    late = two.request("buffer.read", id=view, as_="list", queue=B)
    two.call("sync")
    assert two.result(late)["data"] == [9]


def test_an_id_means_what_it_meant_when_the_message_was_sent(two):
    two.create("i32", 1, id=X, fill=1)
    park(two, A)
    old = two.request("buffer.read", id=X, as_="list", queue=A)
    two.notify("buffer.create", id=Y, dtype="i32", shape=1, fill=3, queue=A)
    made_later = two.request("buffer.read", id=Y, as_="list", queue=B)

    two.call("free", id=X)
    two.call("free", id=Y)
    with refused("not_found"):
        two.read(X)
    assert two.values(two.create("i32", 1, id=X, fill=2)) == [2]
    release(two)
    answers = dict(two.receive()[1::2] for _ in range(2))
    assert (answers[old]["data"], answers[made_later]["data"]) == ([1], [3])
    two.call("sync", queue=A)
    eventually(lambda: two.pool()["live_bytes"], 1 + 4)


def test_each_queue_has_its_own_halt(daemon):
    client = daemon.connect()
    client.notify("queue.create", id=A)
    client.notify("sync", queue=A)
    client.notify("buffer.fill", id=X, value=1, queue=A)
    client.call("sync")
    for method, arguments in ("devices", {}), ("sync", {"resume": False}), ("sync", {}):
        with refused("not_found", "halted") as error:
            client.call(method, queue=A, **arguments)
        cause = error.details.pop("cause")
        assert error.details == {"method": "buffer.fill", "sequence": 3, "queue": A}
        assert error.message.endswith(cause) and "halted" not in cause
    client.call("sync", queue=A)


def test_no_queue_sees_what_a_halt_left_unwritten(two):
    two.create("i32", 1, id=X, fill=1)
    view = two.call("buffer.view", src=X)["id"]
    two.notify("nonsense", queue=A)
    two.notify("buffer.fill", id=view, value=2, queue=A)
    two.notify("buffer.create", id=Y, dtype="u8", shape=1, queue=A)
    for spoiled in X, Y:
        with refused("unknown_method") as error:
            two.read(spoiled)
        assert error.details["queue"] == A
    assert two.values(GATE) == [0]
    two.call("free", id=Y)

    two.notify("buffer.copy", src=X, dst=two.create("i32", 1), queue=B)
    with refused("unknown_method") as spread:
        two.call("sync", queue=B)
    assert (spread.details["queue"], spread.details["origin_queue"]) == (B, A)
    assert spread.details["sequence"] > error.details["sequence"]
    with refused("unknown_method"):
        two.call("sync", queue=A)
    assert two.values(X) == [1]


def test_a_halt_reaches_the_messages_sent_between_the_skipped_write_and_the_sync(two):
    """These all run only after the queue has been resumed."""
    two.create("i32", 1, id=X, fill=1)
    park(two, B)
    two.notify("nonsense", queue=A)
    before = two.request("buffer.read", id=X, as_="list", queue=B)
    two.notify("buffer.fill", id=X, value=2, queue=A)
    two.notify("buffer.create", id=Y, dtype="u8", shape=1, queue=A)
    between = two.request("buffer.read", id=X, as_="list", queue=B)
    two.notify("free", id=Y, queue=B)
    with refused("unknown_method"):
        two.call("sync", queue=A)
    after = two.request("buffer.read", id=X, as_="list", queue=B)
    release(two)
    assert two.result(before)["data"] == [1]
    with refused("unknown_method"):
        two.result(between)
    assert two.result(after)["data"] == [1]


def test_a_skipped_write_spoils_a_buffer_that_is_still_to_be_created(two):
    park(two, B)
    two.notify("buffer.create", id=X, dtype="i32", shape=1, fill=1, queue=B)
    two.notify("op", name="neg", in_=[two.create("i32", 1, fill=1)], out=Y, queue=B)
    two.notify("nonsense", queue=A)
    two.notify("buffer.fill", id=X, value=2, queue=A)
    two.notify("op", name="neg", in_=[X], out=Y, queue=A)
    release(two)
    two.call("sync", queue=B)
    for spoiled in X, Y:
        with refused("unknown_method"):
            two.read(spoiled)


@pytest.mark.parametrize("first, last", [(A, B), (B, A)])
def test_a_buffer_that_two_halts_spoiled_stays_so_until_both_are_resumed(two, first, last):
    two.create("i32", 1, id=X, fill=1)
    for queue in A, B:
        two.notify("nonsense", queue=queue)
        two.notify("buffer.fill", id=X, value=2, queue=queue)
    with refused("unknown_method"):
        two.call("sync", queue=first)
    with refused("unknown_method") as error:
        two.read(X)
    assert error.details["queue"] == last
    two.call("free", id=last)
    with refused("unknown_method"):
        two.read(X)


def test_closing_with_halted_queues_frees_everything(daemon):
    """A halted queue holds on to the ids whose creation it has skipped. ASan sees the mistakes."""
    leaver, watcher = daemon.connect(), daemon.connect()
    before = watcher.pool()["live_bytes"]
    for first in range(1, 400, 100):
        leaver.notify("queue.create", id=first)
        leaver.notify("nonsense", queue=first)
        for id in range(first + 1, first + 100):
            leaver.notify("buffer.create", id=id, dtype="u8", shape=1, queue=first * (id % 2))
    leaver.notify("buffer.view", id=999, src=999, queue=1)
    leaver.call("sync")
    leaver.close()
    eventually(lambda: watcher.pool()["live_bytes"], before)


def test_a_freed_queue_finishes_what_it_was_sent(two):
    park(two, A)
    two.notify("buffer.create", id=X, dtype="i32", shape=1, fill=4, queue=A)
    two.call("free", id=A)
    with refused("not_found", f"queue {A}"):
        two.call("sync", queue=A)
    release(two)
    assert two.values(X) == [4]


def test_half_closing_brings_the_answers_of_all_queues(two):
    park(two, A)
    asked = {two.request("sync", queue=queue) for queue in (A, B, 0)}
    release(two, B)
    two.socket.shutdown(socket.SHUT_WR)
    assert {answer[1] for answer in two.receive_until_closed()} == asked


def test_a_bad_message_is_the_last_answer(two):
    slow = SlowKernel(two, 0.1)
    two.notify("dispatch", **slow.arguments(two.create("u32", 1)), queue=A)
    first = two.request("sync", queue=A)
    two.send(b"\xc1")
    answer, last = two.receive_until_closed()
    assert answer[1:3] == [first, None] and last[2][0] == "bad_message"


def test_large_answers_of_two_queues_do_not_interleave(two):
    ids = {queue: two.create("u8", 3 * MIB, fill=queue) for queue in (A, B)}
    asked = {two.request("buffer.read", id=ids[queue], queue=queue): queue for queue in 3 * [A, B]}
    for _ in asked:
        _, msgid, _, result = two.receive()
        assert result["data"] == bytes([asked[msgid]]) * (3 * MIB)


def test_queues_are_bounded_and_charged(start_daemon):
    client = start_daemon("--queues", 2, "--client-memory", "192K").connect()
    for queue in A, B:
        client.call("queue.create", id=queue)
    with refused("quota_exceeded", "--queues"):
        client.call("queue.create")
    with refused("quota_exceeded", "--client-memory") as error:
        client.create("u8", 65 * KIB)
    assert error.details["used"] == 128 * KIB

    client.notify("queue.create", queue=B)
    client.call("sync")
    with refused("quota_exceeded", "queue.create"):
        client.call("sync", queue=B)
    client.call("free", id=A)
    client.create("u8", 128 * KIB)


def test_a_wait_that_fills_the_backlog_fails_instead_of_stopping_the_connection(start_daemon):
    client = start_daemon("--backlog-bytes", "64K").connect()
    client.notify("queue.create", id=A)
    client.create("u8", 1, id=GATE)
    park(client, A)
    client.send(notification("sync", queue=A) * 100)
    release(client)
    with refused("quota_exceeded", "buffer.wait", "--backlog-bytes"):
        client.call("sync", queue=A)


@pytest.mark.parametrize("seed", range(3))
def test_random_work_on_random_queues_acts_as_if_on_one(start_memory_daemon, seed):
    """Short device queues and a small device keep most messages waiting."""
    client = start_memory_daemon("--queued-commands", 2, "--device-memory", "2K").connect()
    random = np.random.default_rng(seed)
    queues = [0, *(client.call("queue.create")["id"] for _ in range(3))]
    program, model, expected = client.build(COMMON), {}, {}
    for _ in range(600):
        queue = int(random.choice(queues))
        id, other = (int(each) for each in random.integers(1, 13, 2))
        action, number = random.integers(0, 6), int(random.integers(0, 99))
        if id not in model and other in model and action < 2:
            client.notify("buffer.view", id=id, src=other, queue=queue)
            model[id] = model[other]
        elif id not in model:
            client.notify("buffer.create", id=id, dtype="u32", shape=4, fill=number, queue=queue)
            model[id] = np.full(4, number, np.uint32)
        elif action == 0:
            client.notify("free", id=id, queue=queue)
            del model[id]
        elif action == 1 and other in model:
            client.notify("buffer.copy", src=other, dst=id, queue=queue)
            model[id][:] = model[other]
        elif action < 4:
            client.notify("dispatch", program=program, kernel="advance", global_=4,
                          args=[buffer(id), number], queue=queue)
            model[id][:] = model[id] * 3 + number
        else:
            expected[client.request("buffer.read", id=id, queue=queue)] = model[id].tobytes()
    answers = [client.receive() for _ in expected]
    assert {msgid: error or result["data"] for _, msgid, error, result in answers} == expected
    for queue in queues:
        client.call("sync", queue=queue)
