"""Whatever passes on the device directly must pass through clmux.

CLMUX_ONE_IN=N takes every Nth of the tests that differ only in their kernels: 10 by default, and 1
for all of them. Each suite's output stays in conformance/ in the build folder.
"""
import os
import re
import shutil

import pytest

from exceptions import EXCEPTIONS
from harness import BIN_DIR, Daemon
from side import Side
from suites import SUITES

ONE_IN = int(os.environ.get("CLMUX_ONE_IN", 10))


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite, capsys):
    folder = BIN_DIR.parent / "conformance" / suite.__name__
    shutil.rmtree(folder, ignore_errors=True)
    direct = suite(Side(folder / "direct", ONE_IN))
    expected = {name for name, passed in direct.items() if passed}
    assert expected, f"nothing passes even directly; see {folder}"

    with Daemon() as daemon:
        through = suite(Side(folder / "clmux", ONE_IN, daemon.socket))
        launches = daemon.status()["counters"]["commands"].get("dispatch", 0)
        device = daemon.connect().call("devices")[0]["name"]
    lost = sorted(name for name in expected if not through.get(name))
    reasons = {name: reason for name in lost
               for pattern, reason in EXCEPTIONS.get(suite.__name__, {}).items()
               if re.match(pattern, name)}
    with capsys.disabled():
        print(f"\n{suite.__name__} on {device}: of {len(direct)} tests, {len(expected)} pass "
              f"directly, and {len(expected) - len(lost)} of those through clmux, "
              f"in {launches} launches")
        for name, reason in reasons.items():
            print(f"  {name}: {reason}")
    assert [name for name in lost if name not in reasons] == [], f"see {folder}"
    assert launches > 0, "the suite has computed without the daemon"
