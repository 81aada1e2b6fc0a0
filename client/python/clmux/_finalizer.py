"""Weak reference callbacks that do not swallow Ctrl-C.

Python prints and discards whatever such a callback raises, and a signal that arrived during a long
call into C is raised by the next Python function to start, before it can enter a `try`."""
from __future__ import annotations

import _thread
import signal
from typing import Callable, Generator


class _InterruptOnRelease:
    # Written in C, so the interrupt comes in the code that goes on after the callback.
    __del__ = staticmethod(_thread.interrupt_main)


def interruptible(action: Callable[[], None]) -> Callable[[object], object]:
    """A callback for one use. If Ctrl-C interrupts `action`, it runs again from the start.

    The callback resumes a generator that is suspended inside its `try`, so unlike a function it
    can catch an interrupt that was already due. It then schedules the interrupt anew."""
    def steps() -> Generator[object, object, None]:
        try:
            yield None
            action()
        except KeyboardInterrupt:
            action()
            # A handler of the program's own must not be told of one signal twice.
            if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
                raise
            yield _InterruptOnRelease()
        yield None

    generator = steps()
    next(generator)
    return generator.send
