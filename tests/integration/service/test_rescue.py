"""A client keeps its connection and its buffers through a neighbour's fault, unless it has lost
something. It is then told."""
import os
import signal
import time

import numpy as np
import pytest

from harness import eventually, imitation, is_running
from memory import expect_emptied, info, is_unified, open_name, pattern
from programs import ENDLESS_ROUNDS, ENDLESS_SOURCE, buffer, build_counter
from views import Mirror
from wire import MIB, notification, refused

pytestmark = pytest.mark.cpu_only

SHARED = """
kernel void spin(global uint *to, global const uint *from, ulong rounds)
{
    uint state = from[0] | 1;
    for (ulong i = 0; i < rounds; i++)
        state = state * state + (state >> 7) | 1;
    to[get_global_id(0)] = state;
}

kernel void count(global uint *x, uint step)
{
    x[get_global_id(0)] = x[get_global_id(0)] * 3 + step;
}

kernel void poke(global int *x) { *x = 1; }
"""
# Enough work-groups to occupy every thread of the driver.
WIDE = 4 * os.cpu_count()


@pytest.fixture
def start(start_daemon, shared_daemon):
    return lambda *flags, env=None: start_daemon("--offender-isolation", 0, *flags, env=env,
                                                 cache_dir=shared_daemon.cache_dir)


@pytest.fixture
def start_discrete(start, device):
    """Such a daemon needs the driver to copy buffers while a kernel keeps one core for ever."""
    if device["platform"] != "Portable Computing Language" or device["compute_units"] < 2:
        pytest.skip("the driver may run nothing beside an endless kernel")
    return lambda *flags, env=None: start("--assume-discrete", *flags, env=env)


@pytest.fixture
def exact_fences(device):
    if "blocking-event-query" in device["quirks"]:
        pytest.skip("the driver cannot tell that a kernel has not begun")


def spin(client, program, to, source, rounds=ENDLESS_ROUNDS, width=WIDE, **more):
    client.notify("dispatch", program=program, kernel="spin", global_=width, local=1,
                  args=[buffer(to), buffer(source), rounds], **more)


def warmed(daemon, **hello):
    """A client and its program, whose kernels need no more compiling."""
    client = daemon.connect(**hello)
    program, scratch = client.build(SHARED), client.create("u32", WIDE)
    spin(client, program, scratch, scratch, 1)
    client.run(program, "count", [buffer(scratch), 1], 4)
    client.call("free", id=scratch)
    return client, program


def is_on_device(watcher, name):
    return any(line["name"] == name and line["running_ns"] > 1e8
               for line in watcher.call("status")["clients"])


def expect_loss(client, *words):
    errors = [error for _, _, error, _ in client.receive_until_closed()]
    assert errors and all(code == "device_error" and word in message
                          for code, message, *_ in errors for word in words or [""])


@pytest.mark.usefixtures("exact_fences")
def test_neighbours_of_an_endless_kernel_go_on_and_their_commands_run_once(start, device):
    daemon = start("--kernel-timeout", 1.5)
    worker = daemon.worker_pid()
    (culprit, theirs), (busy, own), (writer, _) = (
        warmed(daemon, name=name) for name in ("culprit", "busy", "writer"))
    idle, reader = daemon.connect(), daemon.connect()
    data = pattern(2 * MIB, 1)
    kept = idle.upload(data)
    texels = bytes(range(16))
    texture = device["images"] and idle.call(
        "texture.create", dtype="u8", shape=[2, 2], channels=4, data=texels)["id"]
    table, result = culprit.create("u32", 4, fill=5), culprit.create("u32", WIDE)
    culprit.call("buffer.publish", id=table, name="table", persist=True)
    culprit.call("buffer.publish", id=result, name="result", persist=True)
    opened, spoiled = open_name(writer, "table"), open_name(reader, "result")
    counter, copy = busy.create("u32", 4, fill=1), busy.create("u32", 4)
    shm, shared = busy.share(16)

    spin(culprit, theirs, result, table)
    eventually(lambda: is_on_device(idle, "culprit"))
    # The first of these reach the driver, and the others wait for room in their queue.
    busy.notify("buffer.write", id=counter, data=[1, 2, 3, 4])
    busy.send(b"".join(notification("dispatch", program=own, kernel="count", global_=4,
                                    args=[buffer(counter), step]) for step in range(300)))
    busy.notify("buffer.copy", src=counter, dst=copy)
    reading = busy.request("buffer.read", id=copy, shm=shm)
    writer.notify("buffer.fill", id=opened, value=6)
    written = writer.request("buffer.read", id=opened, as_="list")
    reader.request("buffer.read", id=spoiled)

    expect_loss(culprit, "--kernel-timeout", '"spin"')
    expect_loss(reader, "--kernel-timeout")
    expected = np.array([1, 2, 3, 4], "u4")
    for step in range(300):
        expected = expected * np.uint32(3) + np.uint32(step)
    busy.result(reading)
    assert shared.view("u4").tolist() == busy.values(counter) == expected.tolist()
    assert info(busy, counter, "version") == 301
    assert writer.result(written)["data"] == [6] * 4
    assert np.array_equal(idle.read(kept), data)
    assert not texture or idle.call("texture.read", id=texture)["data"] == texels
    assert [entry["name"] for entry in idle.call("buffer.list")] == ["table"]
    eventually(lambda: is_running(worker), False)
    [fault] = daemon.status()["faults"]
    assert (fault["worker_pid"], fault["former_pids"], fault["kernel"]) == (worker, [], "spin")
    expect_emptied(daemon)
    heir = daemon.worker_pid()
    os.kill(heir, signal.SIGKILL)
    eventually(lambda: is_running(heir), False)
    eventually(lambda: [each["former_pids"] for each in daemon.status()["faults"]], [[worker], []])


class Blockade:
    """An endless kernel on one core, which holds up the queues that wait for its result."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.culprit, self.program = warmed(daemon, name="culprit")
        self.gate = self.culprit.create("u32", 1, fill=1)
        self.culprit.call("buffer.publish", id=self.gate, name="gate")
        self.gates = {}

    def neighbour(self):
        client = self.daemon.connect()
        self.gates[client] = open_name(client, "gate")
        return client

    def begin(self):
        """Nothing that a neighbour sends from now on can start in this worker."""
        spin(self.culprit, self.program, self.gate, self.gate, width=1)
        watcher = self.daemon.connect()
        eventually(lambda: is_on_device(watcher, "culprit"))
        for client, gate in self.gates.items():
            client.notify("buffer.wait", id=gate, version=0)
            client.notify("free", id=gate)


@pytest.mark.usefixtures("exact_fences")
def test_built_in_operations_that_had_not_begun_run_on_the_right_elements(start):
    blockade = Blockade(start("--kernel-timeout", 1))
    mirrors = [Mirror(blockade.neighbour(), np.arange(24, dtype="i4").reshape(4, 6))
               for _ in range(3)]
    adder, ranger, counter = mirrors

    def send_all():
        x = adder.host
        a, b, out = x[1, ::-2], np.broadcast_to(x[0, 2:3], (3,)), x[2:, 1:4]
        a, b = (np.broadcast_to(part, out.shape) for part in (a, b))
        out[:] = a + b + out
        for inputs, to in (([adder.view(a), adder.view(b)], 9),
                           ([9, adder.view(out)], adder.view(out))):
            yield adder, adder.client.request("op", name="add", in_=inputs, out=to)
        # Without a range, it reads the least and the greatest element back halfway.
        for mirror, params in (ranger, {}), (counter, {"range": [0, 24]}):
            yield mirror, mirror.client.request("op", name="histogram", in_=[mirror.id], out=9,
                                                params=dict(bins=3, **params))

    def check(sent):
        for mirror, msgid in sent:
            mirror.client.result(msgid)
        adder.check()
        assert ranger.client.values(9) == counter.client.values(9) == [8, 8, 8]

    # These go one at a time, so that no kernel's short time-out passes during another's compile.
    check(send_all())
    for mirror in mirrors:
        mirror.client.call("buffer.fill", id=9, value=1)
    blockade.begin()
    check(list(send_all()))
    assert len(blockade.daemon.status()["faults"]) == 1


@pytest.mark.parametrize("starter", ["start", "start_discrete"])
def test_repeated_commands_stay_in_order_with_all_else_that_reaches_their_memory(request, starter):
    daemon = request.getfixturevalue(starter)("--kernel-timeout", 0.7)
    blockade = Blockade(daemon)
    clients = reader, sharer, publisher = [blockade.neighbour() for _ in range(3)]
    ids = source, shown, table = [client.create("u32", 4, fill=1) for client in clients]
    copy = reader.create("u32", 4, fill=1)
    shm, shared = sharer.share(16)
    blockade.begin()
    for client, id in zip(clients, ids):
        client.notify("buffer.fill", id=id, value=7)
    reader.notify("buffer.prefetch", id=source, to="host")
    reader.notify("buffer.copy", src=source, dst=copy)
    sharer.notify("buffer.read", id=shown, shm=shm)
    sharer.notify("free", id=shm)
    publisher.notify("buffer.publish", id=table, name="table", readonly=True)

    # A client that connects during the rescue reaches the heir before that has repeated anything.
    expect_loss(blockade.culprit, "--kernel-timeout")
    newcomer = daemon.connect()
    newcomer.notify("buffer.open", name="table", id=1)
    assert newcomer.values(1) == [7] * 4
    sharer.call("sync")
    assert shared.view("u4").tolist() == [7] * 4
    if is_unified(newcomer):
        expect_loss(reader, "--kernel-timeout")
    else:
        assert reader.values(copy) == [7] * 4
    expect_emptied(daemon)


def test_a_buffer_returns_to_the_device_only_after_its_repeated_download(start_discrete):
    blockade = Blockade(start_discrete("--kernel-timeout", 0.7))
    client = blockade.neighbour()
    large, small = client.create("u8", 64 * MIB, fill=1), client.create("u8", 2, fill=1)
    blockade.begin()
    # The heir uploads all of the large buffer for this, which delays what follows.
    client.notify("buffer.fill", id=large, value=2, count=1)
    client.notify("buffer.fill", id=small, value=7)
    client.call("buffer.prefetch", id=small, to="host")
    assert client.values(small) == [7, 7]


@pytest.mark.usefixtures("exact_fences")
def test_a_full_queue_does_not_cut_a_dispatch_from_its_write_back(start):
    blockade = Blockade(start("--kernel-timeout", 0.7, "--queued-commands", 3))
    mirror = Mirror(blockade.neighbour(), np.arange(8, dtype="u4"))
    client, odd = mirror.client, mirror.host[1::2]
    arguments = client.build(SHARED), "count", [mirror.view(odd), 1], 4
    client.run(*arguments)
    # The wait for the gate, the copy of the view and the kernel make three commands.
    blockade.begin()
    client.run(*arguments)
    odd[:] = (odd * 3 + 1) * 3 + 1
    mirror.check()


def test_a_freed_program_is_not_run_with_its_variables_reset(start):
    blockade = Blockade(start("--kernel-timeout", 0.7, "--queued-commands", 3))
    clients = _, delayed = [blockade.neighbour() for _ in range(2)]
    ids = [(build_counter(client), client.create("i32", 1)) for client in clients]
    for client, (program, target) in zip(clients, ids):
        client.run(program, "put", [buffer(target)])
    blockade.begin()
    # One launch reaches the driver, and the other waits as a message behind a full queue.
    for _ in range(3):
        delayed.notify("buffer.fill", id=ids[1][1], value=1)
    for client, (program, target) in zip(clients, ids):
        client.notify("dispatch", program=program, kernel="put", global_=1, args=[buffer(target)])
        client.notify("free", id=program)
        client.request("buffer.read", id=target)
    for client in clients:
        assert client.receive()[2][0] == "device_error"


@pytest.mark.usefixtures("exact_fences")
def test_a_second_endless_kernel_that_had_not_begun_costs_only_its_own_client(start):
    daemon = start("--kernel-timeout", 0.7, "--queued-commands", 2)
    clients = [warmed(daemon, name=name) for name in ("first", "second", "innocent")]
    targets = [client.create("u32", WIDE, fill=1) for client, _ in clients]
    (first, _), (second, _), (innocent, program) = clients
    spin(*clients[0], targets[0], targets[0])
    eventually(lambda: is_on_device(innocent, "first"))
    spin(*clients[1], targets[1], targets[1])
    second.notify("event.mark", id=9)
    second.call("event.info", id=9)
    innocent.notify("buffer.fill", id=targets[2], value=2)
    innocent.run(program, "count", [buffer(targets[2]), 2], 4)
    assert innocent.values(targets[2], count=4) == [8] * 4
    expect_loss(first, "--kernel-timeout")
    expect_loss(second, "--kernel-timeout")


def test_an_endless_build_costs_only_those_who_wait_for_it(start):
    daemon = start("--build-timeout", 4)
    neighbour, program = warmed(daemon)
    kept = neighbour.create("u32", 4, fill=2)
    builders = [daemon.connect(), daemon.connect()]
    for builder in builders:
        builder.request("program.build", source=ENDLESS_SOURCE)
    for builder in builders:
        expect_loss(builder, "--build-timeout")
    neighbour.run(program, "count", [buffer(kept), 1], 4)
    assert neighbour.values(kept) == [7] * 4
    assert [fault["client_pid"] for fault in daemon.status()["faults"]] == [os.getpid()]


def test_an_orphan_is_ended_unless_somebody_holds_what_it_writes(start):
    daemon = start("--orphan-timeout", 0.1)
    neighbour, worker = daemon.connect(), daemon.worker_pid()
    kept = neighbour.create("u8", 1, fill=3)
    client, program = warmed(daemon, name="parent")
    result = client.create("u32", WIDE)
    client.call("buffer.publish", id=result, name="result", persist=True)
    spin(client, program, result, result, width=1)
    eventually(lambda: is_on_device(neighbour, "parent"))
    assert (daemon.status()["health"], daemon.status()["orphans"]) == ("ok", [])
    client.close()
    eventually(lambda: [(orphan["kernel"], orphan["client_pid"], orphan["worker_pid"])
                        for orphan in neighbour.call("status")["orphans"]],
               [("spin", os.getpid(), worker)])
    time.sleep(0.5)  # The worker has had time to look at the orphan.
    assert (daemon.worker_pid(), daemon.status()["faults"]) == (worker, [])

    neighbour.call("buffer.unlink", name="result")
    eventually(lambda: is_running(worker), False)
    assert neighbour.values(kept) == [3]
    [fault] = neighbour.call("status")["faults"]
    assert "--orphan-timeout" in fault["cause"] and fault["kernel"] == "spin"


def test_after_a_crash_only_what_it_cannot_have_touched_is_kept(start):
    daemon = start()
    culprit, theirs = warmed(daemon)
    innocent, own = warmed(daemon)
    zeros = innocent.call("buffer.scratch", name="zeros", dtype="u32", shape=4)["id"]
    holder, sharer = daemon.connect(), daemon.connect()
    holder.call("buffer.publish", id=holder.create("u8", 1, fill=1, immutable=True), name="table",
                persist=True)
    sharer.share(16)
    with refused("device_error", "SIGSEGV"):
        culprit.run(theirs, "poke", [{"memory": 0}])
    expect_loss(holder, "SIGSEGV")
    expect_loss(sharer, "SIGSEGV")
    innocent.run(own, "count", [buffer(zeros), 2], 4)
    assert innocent.values(zeros) == [2] * 4 and innocent.call("buffer.list") == []
    assert len(daemon.status()["faults"]) == 1


def test_without_host_memory_a_rescue_keeps_those_who_need_none(start):
    daemon = start("--kernel-timeout", 0.3, "--host-memory", "1M")
    culprit, program = warmed(daemon)
    holder, innocent = daemon.connect(), daemon.connect()
    holder.create("u8", 2 * MIB, fill=1)
    zeros, target = innocent.create("u8", 2), culprit.create("u32", 1)
    spin(culprit, program, target, target, width=1)
    expect_loss(holder, "--kernel-timeout")
    assert innocent.values(zeros) == [0, 0] and "host memory is short" in daemon.log()


def test_an_allocation_behind_the_endless_kernel_does_not_hold_up_the_rescue(start_discrete):
    daemon = start_discrete("--kernel-timeout", 0.5)
    (culprit, program), neighbour = warmed(daemon, name="culprit"), daemon.connect()
    target = culprit.create("u32", WIDE, fill=1)
    neighbour.call("pool.trim")
    spin(culprit, program, target, target)
    eventually(lambda: is_on_device(neighbour, "culprit"))
    made = neighbour.create("u8", MIB, fill=4)
    assert neighbour.values(made, count=2) == [4, 4]
    expect_loss(culprit, "--kernel-timeout")


def test_a_rescue_goes_on_without_a_driver_that_never_pins(start_discrete):
    daemon = start_discrete("--kernel-timeout", 0.5, env=imitation("stuck"))
    (culprit, program), holder = warmed(daemon), daemon.connect()
    innocent, target = daemon.connect(), culprit.create("u32", 1)
    kept = innocent.upload(np.arange(3, dtype="u1"))
    innocent.call("buffer.prefetch", id=kept, to="host")
    holder.create("u8", 32 * MIB, fill=1)  # the size that this driver cannot pin
    worker = daemon.worker_pid()
    spin(culprit, program, target, target, width=1)
    expect_loss(culprit, "--kernel-timeout")
    expect_loss(holder, "--kernel-timeout")
    assert innocent.values(kept) == [0, 1, 2] and daemon.worker_pid() != worker
    assert "goes on without" in daemon.log()
