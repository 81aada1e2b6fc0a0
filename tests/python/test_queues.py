"""Queues and events that a program uses itself."""
import clmux
import numpy as np
import pytest
from harness import eventually
from support import fail_later, held_up, own_figures, same


def test_queues_pass_each_other_and_events_order_them(gpu, program):
    slow, follower = gpu.queue(), gpu.queue()
    array, hold = gpu.ones(2, "f4"), held_up(gpu)
    with slow:
        hold.__enter__()
    marked = slow.mark()
    program.scale(follower, (2,), None, array, 3, wait_for=[marked])
    array.fill(2)
    same(array, np.float32([2, 2]))
    scaled = follower.mark()
    assert not marked.done() and not scaled.done()
    with pytest.raises(clmux.TimedOutError):
        scaled.wait(0.01)
    hold.__exit__(None, None, None)
    gpu.wait_for(scaled)
    same(array, np.float32([6, 6]))
    assert marked.done()
    with pytest.raises(clmux.NotFoundError, match="no timestamps"):
        marked.times()


def test_recorded_commands_have_timestamps_without_draining_the_queue(gpu, program):
    array = gpu.ones(2, "f4")
    with gpu.record() as events:
        program.scale(array, 2)
        with gpu.record() as inner:
            total = array + array
        assert total.tolist() == [4, 4]
    array.fill(0)
    assert [event.name for event in events] == ["scale", "add", "buffer.read"]
    assert inner == events[1:2]
    with held_up(gpu):
        scale, add, read = (event.times() for event in events)
    assert 0 < scale.queued_ns <= scale.submitted_ns <= scale.started_ns < scale.ended_ns
    assert scale.ended_ns <= add.started_ns < add.ended_ns <= read.ended_ns


def test_a_failure_reaches_its_event_and_the_queues_that_wait_for_it(gpu):
    failing, follower = gpu.queue(), gpu.queue()
    for wait in lambda event: event.wait(), lambda event: (follower.wait_for(event),
                                                           follower.sync()):
        with failing:
            fail_later(gpu)
            event = gpu.mark()
        assert gpu.full(1, 3).item() == 3
        with pytest.raises(clmux.BusyError) as caught:
            wait(event)
        assert "mapped" in caught.value.details["cause"] and event.done()
        gpu.sync()


def test_a_queue_is_freed_and_its_error_is_not_lost(gpu):
    freed, dropped = gpu.queue(), gpu.queue()
    assert own_figures(gpu)["objects"] == 2
    with dropped:
        fail_later(gpu)
    del dropped
    freed.free()
    with pytest.raises(clmux.BusyError):
        gpu.sync()
    eventually(lambda: own_figures(gpu)["objects"], 0)
    with pytest.raises(clmux.NotFoundError, match="freed"):
        freed.mark()


def test_mistakes(gpu):
    with clmux.connect() as other:
        with pytest.raises(clmux.InvalidArgumentError, match="another connection"):
            gpu.wait_for(other.mark())
        with pytest.raises(clmux.InvalidArgumentError, match="another connection"):
            gpu.call("sync", queue=other.queue())
    with pytest.raises(clmux.TypeMismatchError, match="waits for an Event"):
        gpu.wait_for(gpu.zeros(1))
    with pytest.raises(clmux.NotFoundError):
        gpu.call("sync", queue=77)
    assert gpu.call("sync", queue=gpu.call("queue.create")["id"]) is None
