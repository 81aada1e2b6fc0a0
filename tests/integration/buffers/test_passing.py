"""A request that fits is served while another waits for a kernel, and that one does not starve."""
import os
import signal

import pytest

from harness import Daemon
from memory import expect_emptied, is_resident, map_buffer
from programs import buffer
from users import FIRST, GROUP, SECOND, acting_as
from wire import KIB, MIB, notification

pytestmark = pytest.mark.cpu_only

GATED = "kernel void gated(global uint *x, volatile global uint *gate) { while (!*gate); *x = 7; }"
# Where A, B and C are. Each letter is a worker, and y and z belong to two other users.
PLACES = ["sss", "ssi", "sis", "sii", "sij", "isj", "syy", "syz"]


class Holder:
    """Keeps a buffer under a kernel until told to let go. Only a CPU device sees the gate open."""

    def __init__(self, client, size, free=False):
        self.client, program = client, client.build(GATED)
        gate = client.create("u32", 1, mappable=True)
        self.gate = map_buffer(client, gate)
        client.call("buffer.unmap", id=gate)
        self.held = client.create("u32", size // 4)
        client.send(notification("dispatch", program=program, kernel="gated", global_=1,
                                 args=[buffer(self.held), buffer(gate)])
                    + (notification("free", id=self.held) if free else b""))

    def let_go(self):
        self.gate[0] = 1


@pytest.fixture(scope="module", params=["--device-memory"])
def service(request, shared_daemon):
    group = ("--group", GROUP) if os.geteuid() == 0 else ()
    with Daemon(request.param, "64M", *group, cache_dir=shared_daemon.cache_dir) as daemon:
        daemon.folder.chmod(0o755)
        yield daemon


@pytest.fixture
def hold(service):
    holders = []
    yield lambda *arguments, **options: holders.append(Holder(*arguments, **options)) or holders[-1]
    for holder in holders:
        holder.let_go()
    expect_emptied(service)


def connect(daemon, places):
    """Two clients can share a worker only as one user's, so a repeated i swaps roles with s."""
    if places.count("i") > 1:
        places = places.translate(str.maketrans("si", "is"))
    clients = []
    for place in places:
        if place in "sij":
            clients.append(daemon.connect(isolated=place != "s"))
        elif os.geteuid() == 0:
            with acting_as(FIRST if place == "y" else SECOND, GROUP, ()):
                clients.append(daemon.connect())
        else:
            pytest.skip("only root can act as other users")
    return clients


def settle(*clients):
    """Gives what was sent the time to get as far as it can. Each status crosses every worker."""
    for _ in range(5):
        for client in clients:
            client.call("status")


def ask(client, size):
    return client.request("buffer.create", dtype="u8", shape=size)


@pytest.mark.parametrize("free", [False, True], ids=["kept", "freed"])
@pytest.mark.parametrize("places", PLACES)
def test_what_fits_passes_a_request_that_waits_for_a_kernel(service, hold, places, free):
    a, b, c = connect(service, places)
    holder = hold(a, 40 * MIB, free=free)
    settle(c)
    waiting = ask(b, 40 * MIB)
    for size in 4 * KIB, 8 * KIB, 16 * MIB, 4 * KIB:
        settle(c)
        assert is_resident(c, c.create("u8", size))
    assert not b.has_answer()
    holder.let_go()
    assert is_resident(b, b.result(waiting)["id"])
    assert free or a.values(holder.held, count=1) == [7]


@pytest.mark.parametrize("places", PLACES[:6])
def test_nobody_waits_for_a_request_whose_client_has_gone(service, hold, places):
    a, b, c = connect(service, places)
    hold(a, 40 * MIB)
    settle(c)
    ask(b, 40 * MIB)
    settle(c)
    b.close()
    for size in 4 * KIB, 20 * MIB:
        settle(c)
        c.create("u8", size)


@pytest.mark.parametrize("places", PLACES[:6])
def test_a_cached_block_gives_way_to_a_request_that_passes(service, hold, places):
    a, b, c = connect(service, places)
    hold(a, 40 * MIB)
    settle(c)
    ask(b, 40 * MIB)
    for size in 20, 18, 22:
        settle(c)
        c.call("free", id=c.create("u8", size * MIB))
    assert not b.has_answer()


@pytest.mark.parametrize("places", ["ssss", "sisi", "siij", "sijs"])
def test_what_fits_passes_a_whole_line(service, hold, places):
    a, *askers, c = connect(service, places)
    holder = hold(a, 40 * MIB)
    waiting = []
    for asker in askers:
        settle(c)
        waiting.append(ask(asker, 40 * MIB))
    settle(c)
    c.create("u8", 16 * MIB)
    holder.let_go()
    for asker, request in zip(askers, waiting):
        asker.result(request)


@pytest.mark.parametrize("places", ["ss", "si", "is"])
def test_those_that_pass_cannot_put_a_request_off_for_ever(service, hold, places):
    """B needs the whole device, and each kernel ends only once the next has asked for memory."""
    b, observer = connect(service, places[0] + "s")
    holder = hold(service.connect(isolated=places[1] == "i"), 8 * MIB)
    successors = [service.connect(isolated=place == "i") for place in "sissis"]
    programs = [client.build(GATED) for client in successors]
    gates = [client.create("u32", 1, mappable=True) for client in successors]
    pages = [map_buffer(*pair) for pair in zip(successors, gates)]
    for client, gate in zip(successors, gates):
        client.call("buffer.unmap", id=gate)
    settle(observer)
    waiting, running = ask(b, 64 * MIB), holder.gate
    try:
        for client, program, gate, page in zip(successors, programs, gates, pages):
            settle(observer)
            if b.has_answer():
                break
            client.send(notification("buffer.create", id=1, dtype="u32", shape=KIB)
                        + notification("dispatch", program=program, kernel="gated", global_=1,
                                       args=[buffer(1), buffer(gate)]))
            settle(observer)
            running[0] = 1
            running = page
        b.result(waiting)
    finally:
        for page in pages:
            page[0] = 1


@pytest.mark.parametrize("service", ["--user-memory", "--host-memory"], indirect=True)
@pytest.mark.parametrize("places", ["sii", "sij"])
def test_the_other_budgets_do_not_wait_for_a_slow_worker(service, hold, places):
    """B's request waits for a worker that does not answer, until the supervisor loses patience."""
    a, b, c = connect(service, places)
    a.call("free", id=a.call("shm.create", bytes=40 * MIB)["id"])
    slow = a.call("status")["worker"]["pid"]
    os.kill(slow, signal.SIGSTOP)
    try:
        waiting = b.request("shm.create", bytes=40 * MIB)
        for _ in range(20):
            c.call("buffer.list")
        c.call("shm.create", bytes=4 * KIB)
        assert not b.has_answer()
    finally:
        os.kill(slow, signal.SIGCONT)
    b.result(waiting)
