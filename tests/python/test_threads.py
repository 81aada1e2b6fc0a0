"""Threads that share a connection: each has a queue, and none loses an order or an error."""
import contextlib
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import clmux
import numpy as np
import pytest
from harness import eventually
from support import fail_later, held_up, interrupted_while_waiting, own_figures, same
from wire import DEADLINE

LARGE = 1 << 17


def waiting_for(gpu):
    """The methods whose answers threads are waiting for, the reader's first."""
    return [getattr(each.awaited, "method", "") for each in list(gpu._channel._line)]


@pytest.fixture
def thread():
    """Runs a function on one other thread, which lasts until the end of the test."""
    with ThreadPoolExecutor(1) as pool:
        def run(function, *arguments):
            return pool.submit(function, *arguments).result(DEADLINE)

        run.start = pool.submit
        yield run


@contextlib.contextmanager
def parked(gpu, thread):
    hold = held_up(gpu)
    thread(hold.__enter__)
    try:
        yield
    finally:
        hold.__exit__(None, None, None)


def run_to_its_end(function):
    worker = threading.Thread(target=function)
    worker.start()
    worker.join()


@pytest.mark.parametrize("method, wait", [
    ("buffer.read", lambda array: array[:1].numpy()),
    ("buffer.read", lambda array: array.numpy()),
    ("program.build", lambda array: array.connection.build("")),
], ids=["read", "staged", "build"])
def test_one_threads_wait_holds_up_no_other(gpu, thread, method, wait):
    host = np.arange(LARGE)
    array = gpu.asarray(host)
    with parked(gpu, thread):
        waiting = thread.start(wait, array)
        eventually(lambda: waiting_for(gpu), [method])
        same(gpu.asarray(host[::-1]), host[::-1])
        same(array, host)
        assert not waiting.done()
    waiting.result(DEADLINE)


@pytest.mark.parametrize("queues", [True, False], ids=["own queue", "shared queue"])
def test_a_thread_waits_for_another_threads_write(gpu, thread, queues):
    gpu._channel._thread_queues_max *= queues
    array = gpu.zeros(1)
    waiting = thread.start(array.wait, array.version, DEADLINE)
    eventually(lambda: len(gpu._channel._callers), 2)
    gpu.sync()
    assert not waiting.done()
    array.fill(1)
    gpu.sync()
    assert waiting.result(DEADLINE) == array.version


def test_an_array_passes_between_threads_with_no_wait(gpu, program, thread):
    array = gpu.ones(4, "f4")
    for step in range(20):
        thread(program.scale, array, 2)
        array = thread(array.copy)
        program.scale(array, 0.5 if step else 3)
    assert thread(array.tolist) == [6] * 4


def test_sync_and_fence_cover_every_threads_work(gpu, thread):
    with parked(gpu, thread):
        fence = gpu.fence()
        assert gpu.full(1, 2).item() == 2 and not fence.done()
        with interrupted_while_waiting():
            gpu.sync()
    fence.result(DEADLINE)
    for wait in gpu.sync, lambda: gpu.fence().result():
        thread(fail_later, gpu)
        with pytest.raises(clmux.BusyError):
            wait()
        with pytest.raises(clmux.BusyError):
            thread(gpu.status)  # its own change is the one that failed
        thread(gpu.sync)


def test_a_halt_skips_only_its_own_threads_commands(gpu, thread):
    array = gpu.zeros(1, "u1")
    fail_later(gpu)
    thread(array.fill, 7)
    assert thread(array.item) == 7
    with pytest.raises(clmux.BusyError):
        array.item()
    assert array.item() == 7


@pytest.mark.parametrize("use", [
    lambda changed, made: changed.numpy(), lambda changed, made: changed.copy().numpy(),
    lambda changed, made: made.numpy(), lambda changed, made: made.copy().numpy(),
    lambda changed, made: (changed.connection.fence(), changed.numpy()),
], ids=["read", "copy", "read absent", "copy absent", "behind a fence"])
def test_what_a_halt_has_spoiled_gives_its_error_to_any_thread(gpu, thread, use):
    changed = gpu.zeros(1, "u1")
    thread(fail_later, gpu)
    thread(changed.fill, 7)
    made, dropped = thread(lambda: [gpu.zeros(1), gpu.zeros(LARGE)])
    del dropped
    with pytest.raises(clmux.BusyError, match="buffer.fill failed"):
        use(changed, made)
    assert changed.item() == 0
    with pytest.raises(clmux.NotFoundError, match="never created"):
        made.numpy()
    with pytest.raises(clmux.BusyError):
        thread(changed.item)
    assert thread(changed.item) == 0


def test_a_threads_queue_ends_with_it_and_its_error_does_not(gpu):
    array = gpu.zeros(1)
    for value in range(20):
        run_to_its_end(lambda: array.fill(value))
    assert array.item() == 19
    eventually(lambda: own_figures(gpu)["objects"], 1)

    run_to_its_end(lambda: fail_later(gpu))
    with pytest.raises(clmux.BusyError):
        eventually(array.item, None)
    eventually(lambda: own_figures(gpu)["objects"], 1)


def test_threads_past_the_limit_share_queues(start_daemon):
    # A sixteenth of this budget pays for two queues.
    with clmux.connect(start_daemon("--client-memory", "2M").socket) as gpu:
        together = threading.Barrier(8)

        def work(number):
            array = gpu.full(3, number)
            together.wait(DEADLINE)
            return array.tolist()

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, range(8))) == [[number] * 3 for number in range(8)]
            assert len(gpu._channel._queues) == 3


def test_a_thread_that_shares_a_queue_is_told_of_its_skipped_change(gpu, thread):
    gpu._channel._thread_queues_max = 0
    array = gpu.zeros(1, "u1")
    fail_later(gpu)
    thread(array.fill, 7)
    with pytest.raises(clmux.BusyError):
        gpu.sync()
    with ThreadPoolExecutor(1) as bystander:
        assert bystander.submit(array.item).result() == 0
    with pytest.raises(clmux.BusyError):
        thread(array.item)
    assert thread(array.item) == 0


def test_no_thread_sees_half_of_a_large_transfer(gpu, thread):
    frames = [np.full(3 << 20, value, np.uint8) for value in (1, 2)]
    array, stop = gpu.asarray(frames[0]), threading.Event()

    def produce():
        while not stop.is_set():
            for frame in *frames, 3:
                array[...] = frame

    producer = thread.start(produce)
    try:
        for step in range(30):
            seen = (array if step % 2 else array.copy()).numpy()
            assert seen.min() == seen.max()
    finally:
        stop.set()
        producer.result(DEADLINE)


def test_an_interrupted_reader_hands_the_socket_on(gpu, thread):
    array = gpu.full(1, 7)
    with held_up(gpu):
        future = array.fetch()

        def follow():
            eventually(lambda: bool(gpu._channel._line))
            return future.result(DEADLINE).item()

        following = thread.start(follow)
        with interrupted_while_waiting(lambda: len(gpu._channel._line) == 2):
            gpu.status()
    assert following.result(DEADLINE) == 7


@pytest.mark.parametrize("spin", ["0", "300"])
def test_threads_and_the_collector_share_a_connection(daemon, monkeypatch, spin):
    def work(number):
        for step in range(30):
            host = np.full(40_000 if step % 10 == 0 else 5, 1000 * number + step)
            cycle = [gpu.asarray(host), gpu.zeros(1 << 16)]
            cycle.append(cycle)
            actual = cycle[0].numpy() if step % 2 else cycle[0].fetch().result(DEADLINE)
            assert np.array_equal(actual, host)

    monkeypatch.setenv("CLMUX_SPIN_US", spin)
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    with clmux.connect() as gpu, ThreadPoolExecutor(4) as pool:
        gc.set_threshold(7, 3, 1000)
        sys.setswitchinterval(1e-5)
        try:
            list(pool.map(work, range(4)))
        finally:
            gc.set_threshold(*thresholds)
            sys.setswitchinterval(interval)
        gc.collect()
        pool.shutdown()
        gc.collect()  # the first does nothing if one of the pool's threads is still collecting
        gpu.sync()
        figures = own_figures(gpu)
        assert (figures["objects"], figures["live_bytes"]) == (len(gpu._transfers._idle), 0)


def test_close_wakes_a_waiting_thread(daemon):
    with ThreadPoolExecutor() as pool, clmux.connect() as gpu, held_up(gpu):
        fence = gpu.fence()
        waiting = pool.submit(gpu.sync)
        eventually(lambda: waiting_for(gpu), ["sync"])
        assert not fence.done()
        gpu.close()
        assert isinstance(waiting.exception(DEADLINE), clmux.DisconnectedError)
        assert fence.done()
