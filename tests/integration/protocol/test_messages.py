"""Envelopes, argument names, ids, and input that is not msgpack-rpc at all."""
import contextlib
import os
import random
import socket
import struct

import numpy as np
import pytest

from harness import eventually
from wire import MIB, notification, pack, refused, request

READ_ENVELOPE = b"\x94\x00\x09\xabbuffer.read\x91\x81\xa2id"

MALFORMED = {
    "reserved byte": b"\xc1",
    "http": b"GET / HTTP/1.1\r\n\r\n",
    "json": b'{"method": "sync"}\n',
    "nil": pack(None),
    "map": pack({"method": "sync"}),
    "empty array": pack([]),
    "short request": pack([0, 1, "sync"]),
    "long request": pack([0, 1, "sync", [], []]),
    "short notification": pack([2, "sync"]),
    "long notification": pack([2, "sync", [], []]),
    "response": pack([1, 1, None, None]),
    "unknown kind": pack([3, 1, "sync", []]),
    "kind is text": pack(["0", 1, "sync", []]),
    "msgid is text": pack([0, "1", "sync", []]),
    "msgid is nil": pack([0, None, "sync", []]),
    "msgid is negative": pack([0, -1, "sync", []]),
    "method is a number": pack([0, 1, 5, []]),
    "huge array": b"\xdd\xff\xff\xff\xff",
    "huge map": b"\xdf\xff\xff\xff\xff",
    "huge str": b"\xdb\xff\xff\xff\xff",
    "huge bin": b"\xc6\xff\xff\xff\xff",
    "huge ext": b"\xc9\xff\xff\xff\xff\x01",
    "arrays that add up": b"\xdd\x00\x20\x00\x00" * 4,
    "deep arrays": b"\x91" * 1000,
    "deep maps": b"\x81\x00" * 1000,
}


@pytest.mark.parametrize("position", ["first", "later"])
@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_message(client, name, position):
    """The supervisor sees a first message too; a later one, only the worker."""
    if position == "later":
        client.create("u8", 16)
    client.send(MALFORMED[name])
    kind, msgid, error, result = client.receive()
    assert (kind, error[0], result) == (1, "bad_message", None) and msgid in (0, 1)
    client.send(request(2, "sync"))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive_until_closed() == []


def test_earlier_requests_are_answered_before_a_bad_message(client):
    client.send(notification("buffer.create", id=1, dtype="u8", shape=1, fill=5)
                + request(1, "buffer.read", id=1) + b"\xc1")
    assert client.result(1)["data"] == b"\5"
    with refused("bad_message"):
        client.result(0)


def test_a_sender_that_never_stops_after_a_bad_message_is_cut_off(client):
    def is_cut_off():
        try:
            client.send(b"\xc1" * 1000)
        except ConnectionError:
            return True
        return False
    eventually(is_cut_off)
    assert [error[0] for _, _, error, _ in client.receive_until_closed()] == ["bad_message"]


def test_nesting_up_to_the_limit_is_only_a_bad_argument(client, limits):
    room = limits["message_depth"] - 3
    client.send(READ_ENVELOPE + b"\x91" * room + b"\1")
    with refused("invalid_argument", "id"):
        client.result(9)
    client.send(READ_ENVELOPE + b"\x91" * (room + 1) + b"\1")
    with refused("bad_message"):
        client.result(9)


def test_64_mib_go_inline_both_ways(client, limits):
    assert limits["inline_bytes"] == 64 * MIB
    values = np.arange(16 * MIB, dtype="u4")
    assert np.array_equal(client.read(client.upload(values)), values)


def test_a_message_past_the_limit_is_refused_at_its_header(client, limits):
    client.send(READ_ENVELOPE + b"\xc6" + struct.pack(">I", limits["message_bytes"]))
    with refused("bad_message", "chunks", "shared memory"):
        client.result(9)


def test_the_sender_of_an_oversized_message_can_read_the_reason(client, limits):
    with contextlib.suppress(ConnectionError):  # if sending takes longer than the daemon waits
        client.send(request(4, "buffer.write", id=1, data=bytes(limits["message_bytes"])))
    with refused("bad_message", "chunks", "shared memory"):
        client.result(4)


def test_a_read_past_the_limit_says_what_to_do(client, limits):
    buffer = client.create("u8", limits["inline_bytes"] + 1)
    with refused("too_large", "chunks", "shared memory"):
        client.read(buffer)
    with refused("too_large"):
        client.call("buffer.read", id=buffer, count=limits["message_values"] + 1, as_="list")
    assert client.values(buffer, offset=limits["inline_bytes"]) == [0]


def test_a_stream_may_be_cut_anywhere(daemon):
    stream = (request(1, "hello", name="cut")
              + notification("buffer.create", id=1, dtype="u16", shape=2, data=[300, 2])
              + request(2, "buffer.read", id=1, as_="list"))
    bystander = daemon.connect()
    for cut in range(1, len(stream)):
        with daemon.connect() as client:
            client.send(stream[:cut])
            bystander.call("status")  # gives the daemon a turn to see the first part alone
            client.send(stream[cut:])
            assert client.result(1)["version"] == 1
            assert client.result(2)["data"] == [300, 2]


def test_damaged_streams_harm_only_their_sender(daemon, client):
    kept = client.create("u8", 4, fill=9)
    stream = (request(1, "buffer.create", id=1, dtype="f32", shape=[2, 2], data=[1, 2.5, 3, 4])
              + notification("buffer.fill", id=1, value=1, offset=1, count=2)
              + request(2, "buffer.copy", src=1, dst=1, dst_offset=1, count=2)
              + request(3, "buffer.read", id=1, as_="list") + notification("free", id=1))
    generator = random.Random(2)
    for _ in range(300):
        damaged = bytearray(stream)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        with daemon.connect() as sender:
            sender.send(damaged)
            sender.socket.shutdown(socket.SHUT_WR)
            assert all(len(answer) == 4 for answer in sender.receive_until_closed())
    assert client.values(kept) == [9] * 4


@pytest.mark.parametrize("msgid", [0, 127, 128, 65536, (1 << 32) - 1])
def test_the_msgid_comes_back(client, msgid):
    client.send(request(msgid, "sync"))
    assert client.receive() == [1, msgid, None, None]


@pytest.mark.parametrize("params", [5, "x", [5], [{}, {}], [[1]], [{1: 2}]])
def test_malformed_params_leave_the_connection_usable(client, params):
    client.send(pack([0, 9, "sync", params]))
    with refused("invalid_argument"):
        client.result(9)
    assert client.call("sync") is None


def test_unknown_method(client):
    with refused("unknown_method", "buffer.craete"):
        client.call("buffer.craete")
    for name in "", "SYNC", "sync\0", b"\xff\xfe", "x" * 100_000:
        with refused("unknown_method"):
            client.call(name)


def test_unknown_missing_and_repeated_keys(client):
    buffer = client.create("u8", 4, id=1)
    with refused("invalid_argument", "ofset"):
        client.read(buffer, ofset=1)
    with refused("invalid_argument", "value"):
        client.call("buffer.fill", id=buffer)
    client.send(b"\x94\x00\x09\xabbuffer.read\x91\x82\xa2id\x01\xa2id\x01")
    with refused("invalid_argument", "id"):
        client.result(9)


@pytest.mark.parametrize("method", ["hello", "sync", "status", "devices"])
def test_a_queue_must_have_been_created(daemon, method):
    daemon.connect().call(method, queue=0)
    with refused("not_found", "queue 1", "queue.create"):
        daemon.connect().call(method, queue=1)


def test_descriptors_sent_to_the_daemon_are_discarded(client):
    for msgid in 1, 2:
        reader, writer = os.pipe2(os.O_NONBLOCK)
        with open(reader, "rb", buffering=0) as pipe:
            socket.send_fds(client.socket, [request(msgid, "sync")], [writer] * 3)
            os.close(writer)
            client.result(msgid)
            eventually(pipe.read, b"")  # the end of the file: nobody holds the other side
