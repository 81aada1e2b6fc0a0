"""Futures under asyncio."""
import asyncio
import threading

import clmux
import numpy as np
import pytest
from harness import eventually
from support import fail_later, held_up
from wire import DEADLINE

LARGE = 100_000  # elements, which go through shared memory


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, DEADLINE))


def watchers():
    return sum(thread.name == "clmux-watcher" for thread in threading.enumerate())


def test_the_loop_turns_while_many_futures_wait_on_one_thread(gpu):
    small, large = gpu.asarray([1, 2]), gpu.asarray(np.arange(LARGE))

    async def main():
        with gpu.queue(), held_up(gpu):
            futures = [small.fetch() for _ in range(50)] + [large.fetch(), gpu.fence()]
            tasks = list(map(asyncio.ensure_future, futures))
            await asyncio.sleep(0.02)
            assert not any(task.done() for task in tasks)
            assert watchers() == 1
        return await asyncio.gather(*tasks)

    *smalls, whole, fenced = run(main())
    assert [each.tolist() for each in smalls] == [[1, 2]] * 50
    assert np.array_equal(whole, np.arange(LARGE)) and fenced is None
    eventually(watchers, 0)


def test_a_future_does_not_wait_for_one_on_another_queue(gpu):
    x, other = gpu.asarray([1, 2]), gpu.queue()

    async def main():
        with gpu.queue(), held_up(gpu):
            slow = asyncio.ensure_future(x.fetch())
            for number in range(200):
                with other:
                    quick = gpu.full(1, number).fetch()
                assert (await quick).tolist() == [number]
            assert not slow.done()
        return await slow

    assert run(main()).tolist() == [1, 2]


def test_a_cancelled_wait_leaves_the_future_good(gpu):
    x = gpu.asarray([1, 2])

    async def main():
        with held_up(gpu):
            future = x.fetch()
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(future, 0.01)
        return await future, await future

    first, second = run(main())
    assert first is second and first.tolist() == [1, 2]


@pytest.mark.parametrize("count", [1, LARGE])
def test_a_failure_is_raised_once_by_the_await(gpu, count):
    x = gpu.zeros(count)
    fail_later(gpu)

    async def main():
        with pytest.raises(clmux.BusyError):
            await x.fetch()
        return await x.fetch()

    assert np.array_equal(run(main()), np.zeros(count))


def test_closing_the_connection_ends_the_wait(gpu):
    async def main():
        doomed = clmux.connect()
        with held_up(doomed):
            asyncio.get_running_loop().call_later(0.01, doomed.close)
            await doomed.fence()

    with pytest.raises(clmux.DisconnectedError):
        run(main())
    eventually(watchers, 0)
