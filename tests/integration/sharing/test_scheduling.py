"""What the scheduler promises about order and outcome. Its figures are the benchmark's business."""
import os
import signal

import numpy as np
import pytest

from harness import eventually, run_clmuxd
from programs import SlowKernel, buffer
from wire import MIB, notification, request

COUNTING = """
kernel void count(global uint *total, ulong rounds)
{
    uint state = total[1] | 1;
    for (ulong i = 0; i < rounds; i++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    if (get_global_id(0) == 0)
        total[0] += state != 0;
}
"""


class Pipeline:
    """Launches that each take about `seconds`, fill a CPU device, and add 1 to a counter."""

    def __init__(self, client, seconds):
        self.client, self.total = client, client.create("u32", 2)
        rounds = SlowKernel(client, seconds).rounds
        units = client.call("status")["device"]["compute_units"]
        self.arguments = dict(program=client.build(COUNTING), kernel="count", global_=units,
                              local=1, args=[buffer(self.total), rounds])
        client.call("dispatch", **self.arguments)
        client.call("buffer.fill", id=self.total, value=0)

    def start(self, launches):
        self.client.send(notification("dispatch", **self.arguments) * launches)


def test_a_client_that_leaves_takes_its_unstarted_kernels_with_it(daemon):
    leaver, watcher = daemon.connect(), daemon.connect()
    pipeline = Pipeline(leaver, 0.03)
    leaver.call("buffer.publish", id=pipeline.total, name="total")
    total = watcher.call("buffer.open", name="total")["id"]
    pipeline.start(300)
    watcher.call("buffer.wait", id=total)
    leaver.close()
    eventually(lambda: len(watcher.call("status")["clients"]), 1)
    assert 1 <= watcher.values(total)[0] < 30


@pytest.mark.parametrize("isolated", [False, True])
def test_a_newcomer_does_not_wait_for_a_full_pipeline(daemon, isolated):
    hog, newcomer = daemon.connect(isolated=isolated), daemon.connect()
    pipeline, small = Pipeline(hog, 0.01), Pipeline(newcomer, 1e-5)
    pipeline.start(200)
    hog.send(request(0, "sync"))
    for _ in range(5):
        newcomer.call("dispatch", **small.arguments)
    assert newcomer.values(small.total)[0] == 5
    assert not hog.has_answer()


def test_a_stopped_worker_holds_up_no_other(daemon):
    stopped = daemon.connect()
    pid = stopped.call("hello", isolated=True)["worker_pid"]
    other = Pipeline(daemon.connect(), 0.002)
    Pipeline(stopped, 0.002).start(200)
    os.kill(pid, signal.SIGSTOP)
    try:
        other.start(20)
        assert other.client.values(other.total)[0] == 20
    finally:
        os.kill(pid, signal.SIGCONT)


def test_commands_in_slices_are_right_and_never_seen_half_done(start_memory_daemon):
    """The reader's commands keep the daemon in company, so that the writer's go in slices."""
    daemon = start_memory_daemon()
    writer, reader = daemon.connect(), daemon.connect()
    count = 9 * MIB + 3
    data = np.arange(count, dtype=np.int32)
    x, y = writer.create("i32", count), writer.create("i32", count)
    writer.call("buffer.publish", id=y, name="y")
    watched, seen = reader.call("buffer.open", name="y")["id"], reader.create("i32", 2)
    picks = reader.create("i32", 2, data=[0, count - 1])

    def in_company(method, **arguments):
        reader.call("buffer.fill", id=seen, value=0)
        answer = writer.request(method, **arguments)
        while True:
            reader.call("op", name="take", in_=[watched, picks], out=seen, params={"mode": "clip"})
            first, last = reader.values(seen)
            assert last - first in (0, count - 1, 2 * (count - 1))
            if writer.has_answer():
                return writer.result(answer)

    def read(id):
        return np.frombuffer(in_company("buffer.read", id=id)["data"], np.int32)

    for _ in range(2):  # the first round compiles, which can outlast the company
        in_company("buffer.write", id=x, data=data.tobytes())
        in_company("buffer.copy", src=x, dst=y)
        in_company("op", name="add", in_=[x, y], out=y)
        assert np.array_equal(read(y), 2 * data)
        total = in_company("op", name="sum", in_=[y])["id"]
        assert writer.values(total) == 2 * data.sum(dtype=np.int64)
        reverse = writer.upload(data[::-1].copy())
        in_company("op", name="take", in_=[x, reverse], out=reverse, params={"mode": "clip"})
        taken = in_company("op", name="take", in_=[x, reverse], params={"mode": "clip"})["id"]
        assert np.array_equal(read(taken), data[::-1])
        in_company("buffer.fill", id=y, value=7)
        assert (read(y) == 7).all()


def test_a_command_in_slices_is_finished_after_its_client_has_gone(start_memory_daemon):
    daemon = start_memory_daemon()
    writer, reader = daemon.connect(), daemon.connect()
    target = writer.create("u8", 128 * MIB)
    writer.call("buffer.publish", id=target, name="target")
    watched = reader.call("buffer.open", name="target")["id"]
    reader.create("u8", 1, fill=1)
    writer.notify("buffer.fill", id=target, value=3)
    eventually(lambda: reader.call("buffer.info", id=watched)["version"], 1)
    writer.close()
    assert [reader.values(watched, offset=at, count=1) for at in (0, 128 * MIB - 1)] == [[3], [3]]


@pytest.mark.parametrize("value, word", [
    ("root", "USER:WEIGHT"), ("root:0", "1 to 100"), ("root:1,no such user:2", "no such user")])
def test_a_bad_weight_is_refused(value, word):
    result = run_clmuxd("--user-weight", value)
    assert result.returncode and word in result.stderr
