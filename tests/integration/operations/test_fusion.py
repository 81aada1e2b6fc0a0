"""Chains of elementwise notifications, which the daemon runs as one kernel.

A chain is sent in one piece, so that no pause cuts it. That it was fused shows in the number of
blocks that the pool handed out, since a temporary then never gets one.
"""
import itertools
import socket

import numpy as np
import pytest

from harness import Daemon, eventually
from memory import mapped, open_name
from ops_driver import EVERYTHING, assert_matches, random
from views import Mirror
from wire import MIB, notification, refused

SHAPE = (40, 52)  # past the size up to which a CPU does without fusion at first
X = random(np.random.default_rng(0), "f32", SHAPE)


@pytest.fixture
def client(ops_client):
    return ops_client


class Script:
    """Notifications that are gathered, and then sent at once."""

    def __init__(self, client):
        self.client, self.raw, self.ids = client, b"", itertools.count(1)

    def add(self, method, /, **arguments):
        self.raw += notification(method, **arguments)

    def op(self, name, *inputs, out=None, free=(), **arguments):
        """An input that is a float is a scalar. `free` is sent after the operation."""
        out = out or next(self.ids)
        inputs = [{"scalar": x} if isinstance(x, float) else x for x in inputs]
        self.add("op", name=name, in_=inputs, out=out, promote=True, **arguments)
        for buffer in free:
            self.add("free", id=buffer)
        return out

    def affine(self, x, **arguments):
        """2 x + 1"""
        doubled = self.op("mul", x, 2.0)
        return self.op("add", doubled, 1.0, free=[doubled], **arguments)

    def send(self):
        self.client.send(self.raw)
        self.raw = b""

    def count_allocations(self):
        before = self.client.pool()["allocations"]
        self.send()
        return self.client.pool()["allocations"] - before


def builds(client):
    return client.call("status")["programs"]["builds"]


def test_a_temporary_takes_no_memory_and_no_id(client):
    script = Script(client)
    y = script.affine(client.upload(X))
    assert script.count_allocations() == 1
    assert_matches(client.read(y), X * 2 + 1)
    with refused("not_found"):
        client.call("buffer.info", id=1)
    client.create("u8", 1, id=1)


def test_a_result_that_is_kept_is_stored_too(client):
    script = Script(client)
    y = script.affine(client.upload(X))
    z = script.op("neg", y)
    assert script.count_allocations() == 2
    assert_matches(client.read(y), X * 2 + 1)
    assert_matches(client.read(z), -(X * 2 + 1))


def test_a_temporary_may_be_changed_in_place(client):
    script = Script(client)
    y = script.op("mul", client.upload(X), 2.0)
    script.op("add", y, 1.0, out=y)
    script.send()
    assert_matches(client.read(y), X * 2 + 1)
    assert client.call("buffer.info", id=y)["version"] == 1


@pytest.mark.parametrize("shift, allocations", [(0, 0), (1, 1)])
def test_a_chain_may_end_in_its_own_input(client, shift, allocations):
    m, script = Mirror(client, X.ravel().copy()), Script(client)
    source, target = m.host[:2000], m.host[shift:2000 + shift]
    script.affine(m.view(source), out=m.view(target))
    assert script.count_allocations() == allocations
    target[...] = source * 2 + 1
    m.check()


def test_a_part_of_a_temporary_is_read_from_memory(client):
    script = Script(client)
    y = script.affine(client.upload(X))
    z = script.op("copy", dict(buffer=y, shape=SHAPE[::-1], strides=[1, SHAPE[1]]), free=[y])
    script.send()
    assert_matches(client.read(z), (X * 2 + 1).T)


@pytest.mark.parametrize("name, params", [("sum", dict(axis=1)), ("argmax", {})] + EVERYTHING * [
    ("var", dict(axis=0)), ("cumsum", dict(axis=1)), ("any", {}), ("mean", dict(dtype="f16"))])
def test_a_chain_feeds_a_reduction(client, name, params):
    x, row, script = client.upload(X), client.upload(X[0]), Script(client)
    kept = script.op("sub", x, row)
    squares = script.op("mul", kept, kept)
    scaled = script.op("mul", squares, row, free=[squares])
    result = script.op(name, scaled, params=params, free=[scaled])
    fused = script.count_allocations()

    stored = client.upload((X - X[0]) * (X - X[0]) * X[0])
    single = script.op(name, stored, params=params)
    assert fused == 1 + script.count_allocations()
    assert_matches(client.read(result), client.read(single))


def test_later_writes_do_not_change_the_result(client, ops_daemon):
    x, script, other = client.upload(X), Script(client), ops_daemon.connect()
    queue = client.call("queue.create")["id"]
    client.call("buffer.publish", id=x, name="operand")

    def by_mapping():
        with mapped(client, x) as values:
            values[...] = 0

    def by_another_client():
        client.call("sync")
        other.call("buffer.fill", id=open_name(other, "operand"), value=0)

    for write in (lambda: client.notify("buffer.fill", id=x, value=0),
                  lambda: client.notify("buffer.fill", id=x, value=0, queue=queue),
                  lambda: client.notify("op", name="copy", in_=[{"scalar": 0}], out=x),
                  by_mapping, by_another_client):
        client.call("buffer.write", id=x, data=X.tobytes())
        y = script.affine(x)
        script.send()
        write()
        assert_matches(client.read(y), X * 2 + 1)
        assert not client.read(x).any()


def test_another_queue_may_come_between_the_steps(client):
    x, script = client.upload(X), Script(client)
    queue, seen = client.call("queue.create")["id"], client.create("f32", SHAPE)
    doubled = script.op("mul", x, 2.0)
    script.add("buffer.copy", src=doubled, dst=seen, queue=queue)
    script.add("buffer.fill", id=x, value=1, queue=queue)
    y = script.op("add", doubled, x, free=[doubled])
    script.send()
    assert_matches(client.read(seen), X * 2)
    assert_matches(client.read(y), X * 2 + 1)


def test_a_chain_starts_by_itself(client, ops_daemon):
    x, other, script = client.upload(X), ops_daemon.connect(), Script(client)
    before = client.pool()["allocations"]
    script.affine(x)
    script.send()
    eventually(lambda: other.pool()["allocations"], before + 1)


def test_a_chain_runs_though_its_client_has_stopped_sending(client, ops_daemon):
    target, leaver = client.upload(X), ops_daemon.connect()
    client.call("buffer.publish", id=target, name="target")
    script, opened = Script(leaver), open_name(leaver, "target")
    script.op("add", script.op("mul", opened, 2.0), 1.0, out=opened)
    script.send()
    leaver.socket.shutdown(socket.SHUT_WR)
    assert not leaver.receive_until_closed()
    assert_matches(client.read(target), X * 2 + 1)


@pytest.mark.parametrize("fault", ["shape", "free", "read-only"])
def test_an_error_lands_on_its_own_message(client, fault):
    x, script = client.upload(X), Script(client)
    wrong = client.create("f32", 3 if fault == "shape" else SHAPE, fill=1, immutable=True)
    first = client.call("status")["clients"][0]["commands"] + 1
    y = script.affine(x)
    if fault == "free":
        script.add("free", id=1)
    else:
        script.op("add", y, x, out=wrong)
    z = script.op("neg", y)
    script.send()
    with refused("invalid_argument not_found permission_denied") as refusal:
        client.call("sync")
    assert refusal.details["sequence"] == first + 4
    assert_matches(client.read(y), X * 2 + 1)
    with refused("not_found"):
        client.call("buffer.info", id=z)


def test_a_chain_without_room_fails_as_its_steps_would():
    with Daemon("--client-memory", MIB) as daemon:
        client = daemon.connect()
        script = Script(client)
        column, row = client.create("f32", [1000, 1], fill=1), client.create("f32", 1000)
        doubled = script.op("mul", column, 2.0)
        script.op("add", doubled, row)
        script.add("free", id=doubled)
        script.send()
        with refused("quota_exceeded", "add: "):
            client.call("sync")


def test_a_loop_that_never_reads_grows_nothing(client, ops_daemon):
    def loop(x, turns, pause_at=()):
        for turn in range(turns):
            halved = script.op("mul", x, 0.5, free=[x])
            x = script.op("add", halved, float(turn), free=[halved])
            if turn in pause_at:
                script.send()
                eventually(is_idle)
        script.send()
        return x

    def is_idle():
        return sum(entry["objects"] for entry in watcher.call("status")["clients"]) == 1 and (
            watcher.pool()["live_bytes"] == X.nbytes)

    script, watcher = Script(client), ops_daemon.connect()
    x = loop(client.upload(X), 40, [25])
    compiled, allocated = builds(client), client.pool()["allocations"]
    x = loop(x, 3003, [100, 207, 1001])
    assert builds(client) == compiled
    assert client.pool()["allocations"] - allocated < 3003 / 4
    assert (client.read(x) == 2 * 3002 - 2).all()


EXACT = dict(add=np.add, sub=np.subtract, mul=np.multiply, maximum=np.maximum, lt=np.less,
             abs=np.abs, neg=np.negative, where=np.where, logical_or=np.logical_or)
INEXACT = ["exp", "tanh", "log", "sqrt", "sigmoid"]


def random_chain(rng, leaves, length):
    """Steps as (name, indices of their inputs), and NumPy's value for each leaf and step. A step of
    INEXACT has none, and nor has what follows from it."""
    values, exact, steps = list(leaves), [True] * len(leaves), []
    while len(steps) < length:
        name = rng.choice(INEXACT if len(steps) >= length - 2 else list(EXACT))
        function = EXACT.get(name, np.sqrt)
        inputs = rng.integers(0, len(values), getattr(function, "nin", 3)).tolist()
        inputs[rng.integers(len(inputs))] = len(values) - 1
        try:
            with np.errstate(all="ignore"):
                values.append(function(*(values[i] for i in inputs)))
        except TypeError:
            continue
        exact.append(name in EXACT and all(exact[i] for i in inputs))
        steps.append((str(name), inputs))
    return steps, [value if is_exact else None for value, is_exact in zip(values, exact)]


@pytest.mark.parametrize("seed", range(60 if EVERYTHING else 3))
def test_random_chains(client, device, seed):
    """The same steps also run as requests, which are never fused, on the first rows."""
    rng = np.random.default_rng(seed)
    dtypes = ["bool", "u8", "i16", "f16", "f32"] + ["i64", "f64"] * device["fp64"]
    shapes = [SHAPE[1:], (SHAPE[0], 1), SHAPE[::-1], (2 * SHAPE[0], SHAPE[1] + 1)]
    row, column, turned, wide = mirrors = [Mirror(client, random(rng, rng.choice(dtypes), shape))
                                           for shape in shapes]
    leaves = [row.host[None], column.host, turned.host.T, wide.host[::-2, 1:]]
    steps, expected = random_chain(rng, leaves, 9)
    kept = {len(expected) - 1, len(expected) - 3, int(rng.integers(4, len(expected)))}

    script = Script(client)
    fused = [m.view(leaf) for m, leaf in zip(mirrors, leaves)]
    single = [m.view(leaf[:4]) for m, leaf in zip(mirrors, leaves)]
    for index, (name, inputs) in enumerate(steps):
        needed = kept.union(range(4), *(later for _, later in steps[index + 1:]))
        fused.append(script.op(name, *(fused[i] for i in inputs),
                               free=[fused[i] for i in set(inputs) - needed]))
        single.append(client.call("op", name=name, in_=[single[i] for i in inputs],
                                  promote=True)["id"])
    assert script.count_allocations() == len(kept)
    for index in kept:
        actual = client.read(fused[index])
        assert_matches(actual[:4], client.read(single[index]), context=str(steps))
        if expected[index] is not None:
            np.testing.assert_array_equal(actual, expected[index], str(steps), strict=True)


@pytest.mark.parametrize("seed", range(40 if EVERYTHING else 1))
def test_random_programs(client, seed):
    """Any mix of new and reused ids, writes in place, views, frees and queues acts as in NumPy."""
    rng, script = np.random.default_rng(seed), Script(client)
    queues = [0] * 9 + [client.call("queue.create")["id"]]
    arrays = {client.upload(x): x for x in random(rng, "i32", (3, 1100))}

    def pick():
        """One of the newest arrays, as an argument and on the host."""
        id = list(arrays)[-min(rng.geometric(0.6), len(arrays))]
        if rng.random() < 0.1:
            return id, dict(buffer=id, offset=1099, shape=[1100], strides=[-1]), arrays[id][::-1]
        return id, id, arrays[id]

    for _ in range(14):
        (a, a_argument, x), (b, b_argument, y), queue = pick(), pick(), int(rng.choice(queues))
        if rng.random() < 0.25:
            _, out, target = pick()
            target[...] = x + y
        else:
            out = min(set(range(1, 20)) - set(arrays))
            arrays[out] = x + y
        script.op("add", a_argument, b_argument, out=out, queue=queue)
        for id in {a, b}:
            if len(arrays) > 3 and id != out and rng.random() < 0.8:
                script.add("free", id=id, queue=queue)
                del arrays[id]
    script.send()
    client.call("sync", queue=queues[-1])
    for id, expected in arrays.items():
        assert_matches(client.read(id), expected)
    assert client.call("status")["clients"][0]["objects"] == len(arrays) + 1
