"""Mappings: what is copied, what conflicts, and what each side sees."""
import mmap

import numpy as np
import pytest

from harness import eventually
from memory import KERNELS, info, is_unified, map_buffer, mapped, open_name, pattern, view
from programs import SlowKernel, buffer
from wire import refused

COUNT = 1000
SIZE = 4 * COUNT


class Watched:
    """A mappable buffer, and the model of its contents."""

    def __init__(self, client):
        self.client, self.program = client, client.build(KERNELS)
        self.id = client.create("u32", COUNT, mappable=True)
        self.other = client.create("u32", COUNT, fill=9)
        self.contents = np.zeros(COUNT, np.uint32)

    def state(self):
        return info(self.client, self.id, "uploaded_bytes", "downloaded_bytes", "location")

    def map(self, access, count=COUNT):
        with mapped(self.client, view(self.client, self.id, count=count), access) as elements:
            if access != "write":
                assert (elements == self.contents[:count]).all()
            if access != "read":
                elements[:] = self.contents[:count] = self.contents[:count] + pattern(4 * count, 1)

    def kernel_reads(self, kernel):
        self.client.call("buffer.fill", id=self.other, value=0)
        self.client.run(self.program, kernel, [buffer(self.other), buffer(self.id)])
        assert self.client.values(self.other, count=1) == [self.contents[0]]

    def kernel_writes(self):
        self.client.run(self.program, "bump", [buffer(self.id), 5])
        self.contents[:1] += 5

    def read(self):
        assert (self.client.read(self.id) == self.contents).all()

    def overwrite(self, method, count=COUNT):
        self.client.call(f"buffer.{method}", **dict(
            write=dict(id=self.id, data=[9] * count), fill=dict(id=self.id, value=9, count=count),
            copy=dict(src=self.other, dst=self.id, count=count))[method])
        self.contents[:count] = 9

    def prefetch(self, to):
        self.client.call("buffer.prefetch", id=self.id, to=to)


# An action, whether it copies up if the device is stale and down if the host is, and which side is
# current afterwards if only the host was, and if only the device was.
ACTIONS = [
    (("map", "read"), 0, 1, "host", "both"),
    (("map", "readwrite"), 0, 1, "host", "host"),
    (("map", "write"), 0, 0, "host", "host"),
    (("map", "write", 10), 0, 1, "host", "host"),
    (("kernel_reads", "blend"), 1, 0, "both", "device"),
    (("kernel_reads", "peek"), 1, 0, "both", "device"),
    (("read",), 1, 0, "both", "device"),
    (("kernel_writes",), 1, 0, "device", "device"),
    (("prefetch", "device"), 1, 0, "both", "device"),
    (("prefetch", "host"), 0, 1, "host", "both"),
    *((("overwrite", method, count), count < COUNT, 0, "device", "device")
      for method in ("write", "fill", "copy") for count in (COUNT, 10)),
]


@pytest.mark.parametrize("current", ["host", "device", "both"])
def test_data_moves_only_when_the_side_to_be_used_is_stale(capped, current):
    client = capped.connect()
    unified = is_unified(client)
    for (action, *arguments), up, down, after_host, after_device in ACTIONS:
        watched = Watched(client)
        watched.map("write")
        if current != "host":
            watched.kernel_writes() if current == "device" else watched.read()
        uploaded, downloaded, location = watched.state()
        getattr(watched, action)(*arguments)

        if unified:
            assert watched.state() == (0, 0, "shared")
        else:
            both = after_host if after_host == after_device else "both"
            assert location == current
            assert watched.state() == (
                uploaded + SIZE * (up and current == "host"),
                downloaded + SIZE * (down and current == "device"),
                dict(host=after_host, device=after_device, both=both)[current]), (action, arguments)
        watched.map("read")
        watched.read()


def test_a_read_only_buffer_is_uploaded_once(capped):
    client = capped.connect()
    watched, before = Watched(client), client.pool()
    watched.map("write")
    client.call("buffer.freeze", id=watched.id)
    for _ in range(3):
        watched.kernel_reads("blend")
        watched.map("read")
    moved = 0 if is_unified(client) else SIZE
    assert watched.state()[:2] == (moved, 0)
    assert [client.pool()[key] - before[key] for key in ("uploaded_bytes", "downloaded_bytes")
            ] == [moved, 0]


def test_contents_from_before_the_first_mapping_move_once(capped):
    client = capped.connect()
    program, target = client.build(KERNELS), client.upload(pattern(SIZE, 3))
    assert info(client, target, "location", "mapped") == ("device", False)
    for bumps in range(3):
        with mapped(client, target) as elements:
            assert elements[0] == pattern(SIZE, 3)[0] + bumps
            assert info(client, target, "mapped")
        client.run(program, "bump", [buffer(target), 1])
    assert info(client, target, "downloaded_bytes") == SIZE * (1 if is_unified(client) else 3)


def test_a_mapping_shows_nothing_of_a_blocks_last_owner(capped):
    client = capped.connect()
    for access in "write", "read":
        client.call("free", id=client.create("u32", COUNT, fill=0xAA))
        with mapped(client, client.create("u32", COUNT), access) as elements:
            assert not elements.any()


def test_the_same_memory_number_means_the_same_pages(capped):
    client = capped.connect()
    target = client.create("u32", COUNT)
    first = client.call("buffer.map", id=target, access="read")
    with pytest.raises(PermissionError):
        mmap.mmap(client.descriptors[0], SIZE)
    pages = mmap.mmap(client.descriptors[0], SIZE, access=mmap.ACCESS_READ)
    client.call("buffer.unmap", id=target)
    client.call("buffer.fill", id=target, value=0x01010101)
    second = client.call("buffer.map", id=target, access="read")
    assert (second["memory"], second["version"]) == (first["memory"], 1)
    assert pages[:] == b"\1" * SIZE


@pytest.mark.parametrize("access", ["read", "write"])
def test_a_conflicting_command_is_refused_for_every_client_and_view(capped, access):
    mapper, rival = capped.connect(), capped.connect()
    made = mapper.create("u32", COUNT, fill=4)
    mapper.call("buffer.publish", id=made, name="frame")
    elements = map_buffer(mapper, view(mapper, made, count=10), access)
    for client in mapper, rival:
        part = view(client, open_name(client, "frame"), offset=512)
        spare, program = client.create("u32", COUNT), client.build(KERNELS)
        launch = dict(program=program, kernel="blend", global_=1)
        writes = [("buffer.write", dict(id=part, data=[1])), ("buffer.map", dict(id=part)),
                  ("buffer.fill", dict(id=part, value=1)),
                  ("buffer.copy", dict(src=spare, dst=part, count=1)),
                  ("dispatch", dict(launch, args=[buffer(part), buffer(spare)]))]
        reads = [("buffer.read", dict(id=part)), ("buffer.prefetch", dict(id=part)),
                 ("buffer.copy", dict(src=part, dst=spare)),
                 ("dispatch", dict(launch, args=[buffer(spare), buffer(part)])),
                 ("buffer.map", dict(id=part, access="read"))]
        for method, arguments in writes + (reads if access == "write" else []):
            with refused("busy", "mapped"):
                client.call(method, **arguments)
        for method, arguments in reads if access == "read" else []:
            client.call(method, **arguments)
    assert (elements == 4).all()


@pytest.mark.parametrize("end", ["free", "close"])
def test_a_mapping_ends_with_its_id_or_connection(capped, end):
    mapper, other = capped.connect(), capped.connect()
    kept = other.create("u32", 2, fill=1)
    other.call("buffer.publish", id=kept, name="frame")
    opened = open_name(mapper, "frame")
    map_buffer(mapper, opened)[1] = 2
    mapper.call("free", id=opened) if end == "free" else mapper.close()
    eventually(lambda: info(other, kept, "mapped"), False)
    assert (other.values(kept), info(other, kept, "version")) == ([1, 2], 0)


def test_a_mapping_comes_after_another_clients_kernel(capped):
    writer, reader = capped.connect(), capped.connect()
    slow, target = SlowKernel(writer, 0.05), writer.create("u32", COUNT, mappable=True)
    writer.call("buffer.publish", id=target, name="frame")
    opened = open_name(reader, "frame")
    for mark, access in enumerate(["read", "readwrite", "write"], 1):
        version = info(reader, opened, "version")
        slow.start(target, COUNT, mark)
        eventually(lambda: info(reader, opened, "version"), version + 1)
        with mapped(reader, opened, access) as elements:
            if access == "write":
                elements[:] = 77
            else:
                assert (elements == mark).all()
    assert (writer.read(target) == 77).all()


def test_misuse(capped):
    client = capped.connect()
    target, empty = client.create("u32", 1), client.create("u32", 0)
    with refused("invalid_argument", "not mapped"):
        client.call("buffer.unmap", id=target)
    with refused("invalid_argument", "readwrite"):
        client.call("buffer.map", id=target, access="all")
    with refused("invalid_argument", "host"):
        client.call("buffer.prefetch", id=target, to="disk")
    with mapped(client, target, "read"), refused("busy", "already mapped"):
        client.call("buffer.map", id=target, access="read")
    assert client.call("buffer.map", id=empty)["bytes"] == 0
    client.call("buffer.unmap", id=empty)
    for side in "host", "device":
        client.call("buffer.prefetch", id=empty, to=side)
    assert info(client, empty, "location") == "none"
