"""What a kernel prints reaches `sys.stdout` with the first call that waits for the kernel."""
import threading

import clmux
import pytest
from support import fail_later, held_up

SOURCE = r'kernel void say(global int *x, int n) { *x = n; printf("kernel %d\n", n); }'


def test_each_kind_of_wait_shows_the_text(gpu, capsys):
    say, x, queue = gpu.build(SOURCE).say, gpu.zeros(1, "i4"), gpu.queue()

    def on_another_thread(number):
        thread = threading.Thread(target=say, args=(x, number))
        thread.start()
        thread.join()
        x.item()

    def behind_a_failure(number):
        say(x, number)
        fail_later(gpu)
        with pytest.raises(clmux.BusyError):
            x.item()

    def before_unfinished_work(number):
        say(x, number)
        event = gpu.mark()
        with queue, held_up(gpu):
            event.wait()

    for number, wait in enumerate([
        lambda n: (say(x, n), x.item()), lambda n: (say(x, n), gpu.sync()),
        lambda n: (say(x, n), x.fetch().result()), lambda n: (say(x, n), gpu.fence().result()),
        lambda n: say.time(x, n), lambda n: (say(queue, 1, None, x, n), gpu.sync()),
        lambda n: (say(queue, 1, None, x, n), queue.sync()),
        on_another_thread, behind_a_failure, before_unfinished_work,
    ]):
        wait(number)
        assert capsys.readouterr().out == f"kernel {number}\n"


def test_it_reaches_no_other_connection_and_costs_nothing_afterwards(gpu, daemon, capsys):
    def reads():
        return daemon.status()["counters"]["commands"].get("output.read", 0)

    with clmux.connect() as other:
        mine, theirs = (each.build(SOURCE).say for each in (gpu, other))
        theirs(other.zeros(1, "i4"), 1)
        mine(gpu.zeros(1, "i4"), 2)
        for connection, text in (gpu, "kernel 2\n"), (other, "kernel 1\n"):
            connection.sync()
            assert capsys.readouterr().out == text
    before = reads()
    gpu.sync()
    assert reads() == before > 0
