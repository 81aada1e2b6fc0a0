"""Waiting for an answer. Waking from sleep costs more than a small job, so it polls first."""
from __future__ import annotations

import os
from time import monotonic

from ._stream import Stream

_FEW_CORES_BELOW = 4
_SPIN_MICROSECONDS = 300
_FEW_CORES_SPIN_MICROSECONDS = 150
# Where the kernels leave the host's cores alone, polling can last until waking hardly matters.
_GPU_SPIN_MICROSECONDS = 2000
# With many cores, polling offers its core to others this often.
_ROUND_SECONDS = 0.00005
# After this many waits in a row that outlasted the polling, it stops until a wait is short again.
_LONG_WAITS_MAX = 2

# With few cores the daemon may need this very core to answer, so each round of polling yields it.
# A busy process may then keep it for a whole time slice, where sleeping would have been quicker.
# Each such loss is booked as a debt of _INTEREST times its length, which passing time repays, and
# there is no polling while the debt exceeds _CREDIT_SECONDS.
_SLOW_YIELD_SECONDS = 0.0005
_TIME_SLICE_SECONDS = 0.003
_INTEREST = 16
_CREDIT_SECONDS = 0.2


class Waiter:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._has_few_cores = len(os.sched_getaffinity(0)) < _FEW_CORES_BELOW
        self._round_seconds = 0.0 if self._has_few_cores else _ROUND_SECONDS
        self.spin_seconds = 0.0
        self.adapt_to("cpu")
        self._long_waits = 0
        self._repaid_at = 0.0

    def adapt_to(self, device_type: str) -> None:
        usual = (_FEW_CORES_SPIN_MICROSECONDS if self._has_few_cores
                 else _SPIN_MICROSECONDS if device_type == "cpu" else _GPU_SPIN_MICROSECONDS)
        setting = os.environ.get("CLMUX_SPIN_US", "")
        self.spin_seconds = (int(setting) if setting.isdecimal() else usual) / 1e6

    def wait_for_input(self) -> None:
        now = monotonic()
        spin_end = now + self.spin_seconds
        if self._long_waits < _LONG_WAITS_MAX and self._repaid_at < now + _CREDIT_SECONDS:
            while now < spin_end:
                if self._stream.wait_for_input_awake(self._round_seconds):
                    self._long_waits = 0
                    return
                now = self._give_way()
        self._stream.wait_for_input_asleep(None)
        self._long_waits = self._long_waits + 1 if monotonic() > spin_end else 0

    def _give_way(self) -> float:
        before = monotonic()
        os.sched_yield()
        after = monotonic()
        if after - before >= _SLOW_YIELD_SECONDS:
            lost = min(after - before, _TIME_SLICE_SECONDS)
            self._repaid_at = max(self._repaid_at, after) + _INTEREST * lost
        return after
