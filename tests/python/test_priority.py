"""Priorities, and being dropped by `clmux kill`."""
import os
import subprocess

import numpy as np
import pytest

import clmux
from harness import BIN_DIR
from wire import DEADLINE


def priority_of(**arguments):
    with clmux.connect(name="asker", **arguments) as gpu:
        return next(each for each in gpu.status()["clients"] if each["name"] == "asker")["priority"]


def test_the_argument_comes_before_the_environment(daemon, monkeypatch):
    monkeypatch.setenv("CLMUX_PRIORITY", "high")
    assert (priority_of(), priority_of(priority="low")) == ("high", "low")
    monkeypatch.setenv("CLMUX_PRIORITY", "soon")
    with pytest.raises(clmux.InvalidArgumentError, match="CLMUX_PRIORITY is 'soon'"):
        clmux.connect()


def test_a_queue_has_its_own(gpu):
    with pytest.raises(clmux.InvalidArgumentError, match="low, normal or high"):
        gpu.queue(priority="soon")
    gpu.call("trace.start")
    with gpu.queue(priority="high"):
        gpu.asarray(np.ones(4, "f4")).numpy()
    gpu.call("trace.stop")
    assert {span["priority"] for span in gpu.call("trace.read")["spans"]
            if span["kind"] == "transfer"} == {"high"}


@pytest.mark.parametrize("action", [lambda gpu: gpu.sync(),
                                    lambda gpu: gpu.asarray(np.ones(1 << 15, "f4")).numpy()])
def test_a_killed_client_is_told_why(daemon, action):
    with clmux.connect() as gpu:
        subprocess.run([BIN_DIR / "clmux", "kill", str(os.getpid())], check=True, timeout=DEADLINE)
        with pytest.raises(clmux.DeviceError, match="clmux kill"):
            action(gpu)
