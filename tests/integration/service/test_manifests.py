"""A worker takes over from the stored manifests of every release, and refuses damaged ones.

The test plays the donor, and tests/fuzz/test_heir.c is the worker.
"""
import ast
import contextlib
import fcntl
import os
import socket
import struct
import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, ROOT, eventually
from memory import info, open_name
from programs import buffer
from wire import DEADLINE, KIB, Client, pack, refused, request

pytestmark = pytest.mark.cpu_only

SIZE_SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW
# See "Rings" in docs/protocol.md.
REQUESTS, ANSWERS = 4 * KIB, 260 * KIB


def sample(version):
    parcels = ast.literal_eval((ROOT / f"tests/fuzz/manifests/version-{version}.txt").read_text())
    for parcel in parcels:
        parcel["records"][0]["uid"] = os.getuid()
    return parcels


class Donor(contextlib.ExitStack):
    """`clients` has the other ends of the sockets that it passes, and `memories` its memfds."""

    def __init__(self, control):
        super().__init__()
        self.control, self.clients, self.memories = control, [], []

    def order(self, letter, *fds):
        socket.send_fds(self.control, [letter], fds)
        return self.control.recv(1024).decode()

    def memory(self, size, runs, seals):
        fd = os.memfd_create("sample", os.MFD_ALLOW_SEALING)
        self.callback(os.close, fd)
        os.ftruncate(fd, size)
        for offset, run in runs.items():
            os.pwrite(fd, run, offset)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals | fcntl.F_SEAL_SEAL)
        return fd

    def make(self, description):
        """A descriptor for the caller to close."""
        if description["is"] == "pidfd":
            return os.pidfd_open(os.getpid())
        if description["is"] == "memory":
            self.memories.append(self.memory(description["size"], description.get("bytes", {}),
                                             description.get("seals", SIZE_SEALS)))
            return os.dup(self.memories[-1])
        client = self.enter_context(Client(None))
        client.socket.close()
        client.socket, theirs = socket.socketpair(type=description.get("type", socket.SOCK_STREAM))
        client.socket.settimeout(DEADLINE)
        self.clients.append(client)
        return theirs.detach()

    def deliver(self, packets):
        """Returns the heir's objection, or "done"."""
        own, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with own, theirs:
            for kind, fds in packets:
                socket.send_fds(own, [kind], fds)
                for fd in fds:
                    os.close(fd)
            own.shutdown(socket.SHUT_WR)
            return self.order(b"I", theirs.fileno())

    def offer(self, parcels):
        packets = []
        for parcel in parcels:
            text = b"".join(map(pack, parcel["records"]))
            manifest = self.memory(len(text), {0: text}, SIZE_SEALS | fcntl.F_SEAL_WRITE)
            packets += [(b"D", list(map(self.make, parcel["descriptors"]))),
                        (b"M", [os.dup(manifest)])]
        return self.deliver(packets)


@pytest.fixture(scope="module")
def control(device):
    if device["type"] != "cpu":
        pytest.skip("needs a CPU device")
    own, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    own.settimeout(DEADLINE)
    with theirs:
        heir = subprocess.Popen(BIN_DIR / "clmux-test-heir", stdin=theirs)
    with own:
        yield own
    try:
        assert heir.wait(DEADLINE) == 0
    finally:
        heir.kill()


@pytest.fixture
def donor(control):
    """The heir must be left with nothing: no client, no charge and no descriptor."""
    with Donor(control) as running:
        yield running
    assert running.order(b"E") == "done"


def answers(client, count):
    return {msgid: error[0] if error else result
            for _, msgid, error, result in (client.receive() for _ in range(count))}


def check_holder(client, mapped):
    assert client.values(1) == [[1, 2, 3], [4, 5, 6]] and client.values(2) == [3, 4]
    assert client.values(3) == [-4, -4] and client.values(4) == [0] * 4
    assert info(client, 3, "readonly") and info(client, 5, "mapped")
    os.pwrite(mapped, b"s", 0)
    client.call("buffer.unmap", id=5)
    assert client.read(5).tobytes() == b"sent"
    scratch = client.call("buffer.scratch", name="work", dtype="u8", shape=4)
    assert scratch["reused"] and client.values(scratch["id"]) == [9] * 4
    assert client.call("event.info", id=7) == dict(
        state="complete", queued_ns=99158951, submitted_ns=99159131, started_ns=99173653,
        ended_ns=99175476)
    assert client.call("texture.read", id=8)["data"] == b"textures"
    assert client.call("image.read", id=9)["data"] == b"an image"
    assert client.call("image.read", id=10)["data"] == client.read(1).tobytes()
    assert client.values(open_name(client, "table")) == client.values(1)
    assert client.call("buffer.open", name="saved")["durable"]
    assert client.call("output.read")["text"] == b"printed"
    spans = client.call("trace.read")["spans"]
    assert [span["kind"] for span in spans] == ["client", "other_wait", "memory_wait", "transfer"]


def check_halted(client):
    for method, id in ("buffer.read", 1), ("buffer.read", 3), ("event.wait", 4):
        with refused("out_of_range", "value is 999"):
            client.call(method, id=id)
    with refused("out_of_range") as halt:
        client.call("sync", queue=2)
    assert (halt.details["method"], halt.details["sequence"]) == ("buffer.fill", 4)
    assert client.values(1) == [1]


def check_waiting(client):
    assert client.values(2) == [3]
    client.notify("buffer.fill", id=1, value=1)
    assert answers(client, 4) == {
        101: {"version": 1}, 102: {"dtype": "u8", "shape": [2], "data": b"\2\2"},
        103: "unknown_method", 104: {"state": "complete"}}


def check_on_rings(client, rings):
    message, expected = request(101, "sync"), pack([1, 101, None, None])
    os.pwrite(rings, message[5:], REQUESTS + 5)
    os.pwrite(rings, struct.pack("I", len(message)), 0)
    client.send(b"\0")
    eventually(lambda: os.pread(rings, len(expected), ANSWERS), expected)


def check_busy(client, shm):
    """It had sent a write, a fill, a launch, a copy and two reads."""
    results = answers(client, 3)
    assert np.frombuffer(os.pread(shm, 16, 0), "u4").tolist() == [13, 16, 19, 22]
    assert np.frombuffer(results[102]["data"], "u4").tolist() == [10, 13, 16, 19]
    assert os.fstat(client.descriptors[0]).st_size == results[103]["bytes"]
    assert info(client, 1, "version") == 3
    client.run(4, "grow", [buffer(1), buffer(2), 2, {"local": 4}], 4)
    client.call("buffer.read", id=1, shm=3)
    assert np.frombuffer(os.pread(shm, 16, 0), "u4").tolist() == [36, 42, 48, 54]


def test_version_1(donor):
    assert donor.offer(sample(1)) == donor.order(b"S") == "done"
    holder, halted, waiting, rejected, on_rings, busy = donor.clients
    shm, _, mapped, rings, *_ = donor.memories
    assert [[line[key] for key in ("name", "priority", "live_bytes", "shm_bytes", "objects")]
            for line in holder.call("status")["clients"]] == [
        ["holder", "high", 54, 0, 9], ["halted", "normal", 1, 0, 3],
        ["waiting", "normal", 4, 0, 4], ["rejected", "normal", 0, 0, 1],
        ["on rings", "normal", 0, 0, 0], ["busy", "normal", 32, 16, 4]]
    check_holder(holder, mapped)
    check_halted(halted)
    check_waiting(waiting)
    check_on_rings(on_rings, rings)
    check_busy(busy, shm)
    holder.call("buffer.fill", id=1, value=0)
    assert answers(rejected, 2) == {101: {"version": 1}, 0: "bad_message"}


def first(parcel, kind, key="is"):
    return next(record for record in parcel["records"] if record["is"] == kind and key in record)


def edit(kind, key="is", /, **fields):
    """Changes the first record of this kind that has this key."""
    return lambda parcel: first(parcel, kind, key).update(fields)


def edit_argument(index, **fields):
    return lambda parcel: first(parcel, "launch")["arguments"][index].update(fields)


def edit_descriptor(number, **fields):
    return lambda parcel: parcel["descriptors"][number - 1].update(fields)


def program_input(flags, source=b""):
    unit = pack([flags + b"\0", False, False, source])
    return b"clmux program 1\0\0\0\0\0" + pack([0, unit])


def enlarge_a_target(parcel):
    first(parcel, "storage").update(size=300 * KIB, memory=0)
    first(parcel, "move").update(to={"memory": 19})


DAMAGE = [
    (edit("manifest", version=2), "version 2"),
    (edit("manifest", uid=os.getuid() + 1), '"uid"'),
    (lambda parcel: parcel["records"].pop(), "damaged, unknown or out of place"),
    (edit_descriptor(2, seals=0), "sealed size"),
    (edit_descriptor(5, type=socket.SOCK_SEQPACKET), '"socket"'),
    (edit("program", input=program_input(b"-load x.so")), '"input"'),
    (edit("program", input=program_input(b'-DA="1 -load x.so"')), '"input"'),
    (edit("client", pidfd=99), '"pidfd"'),
    (edit("answer", "fd", fd=1), '"fd"'),
    (edit("scratch", storage=27, shape=[1]), '"storage"'),
    (edit("slot", "image", image={"storage": 20}), '"storage"'),
    (edit("slot", "shm", shm=0), '"shm"'),
    (edit("message", bytes=request(1, "sync", queue=bytes(200 * KIB))), "--inline-bytes"),
    (edit("move", size=8, **{"from": {"memory": 33, "offset": 4}}), '"from"'),
    (enlarge_a_target, "--device-memory"),
    (edit_argument(1, size=4, at={"memory": 33, "offset": 4}), '"arguments"'),
    (edit_argument(3, size=1 << 40), '"arguments"'),
]


@pytest.mark.parametrize("damage, words", DAMAGE)
def test_a_damaged_manifest_is_refused_unnoticed(donor, damage, words):
    parcels = sample(1)
    damage(parcels[1])
    assert words in donor.offer(parcels)
    assert [client.receive_until_closed() for client in donor.clients] == [[]] * 6


@pytest.mark.parametrize("kind", [b"", b"X", b"D"])
def test_the_descriptors_of_a_stray_packet_are_closed(donor, kind):
    assert "no manifest" in donor.deliver([(kind, [donor.make({"is": "socket"})])])
    assert donor.clients[0].receive_until_closed() == []


def test_a_program_that_nobody_needs_is_no_obstacle(donor):
    parcels = sample(1)
    edit("program", input=b"clmux program 0")(parcels[0])
    assert donor.offer(parcels) == donor.order(b"A") == "done"


@pytest.mark.parametrize("order, names", [(b"A", ["table"]), (b"S", ["saved", "table"])])
def test_the_heirs_own_clients_see_no_name_until_it_is_decided(donor, order, names):
    header = first(sample(1)[1], "manifest")
    records = [header, {"is": "account"}, {"is": "client", "socket": 2, "account": 1},
               {"is": "end"}]
    descriptors = [{"is": "memory", "size": 0}, {"is": "socket"}]
    assert donor.offer([dict(descriptors=descriptors, records=records)]) == "done"
    assert donor.order(b"S") == donor.offer(sample(1)) == "done"
    own = donor.clients[0]
    with refused("not_found"):
        own.call("buffer.unlink", name="saved")
    own.call("buffer.publish", id=own.create("u8", 1, fill=7), name="table")
    assert donor.order(order) == "done"
    assert sorted(entry["name"] for entry in own.call("buffer.list")) == names
    assert own.values(open_name(own, "table")) == [7]
