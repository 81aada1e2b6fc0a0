"""No message stays half-sent while the program idles."""
import contextlib
from concurrent.futures import ThreadPoolExecutor

import clmux
import numpy as np
import pytest
from harness import short_temporary_folder
from slow_reader import SlowReader
from support import interrupted_while_waiting


@pytest.fixture
def stalled(daemon):
    """A connection whose other end reads nothing until the test does."""
    path = short_temporary_folder() / "socket"
    with contextlib.ExitStack() as stack:
        stack.callback(path.parent.rmdir)
        stack.callback(path.unlink)
        reader = stack.enter_context(SlowReader(path, daemon))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(reader.greet)
            gpu = stack.enter_context(clmux.connect(path))
        yield gpu, reader


def test_an_upload_that_a_finalizer_begins_to_send_is_finished(stalled):
    gpu, reader = stalled
    x = gpu.zeros(4 << 20, "u1")
    x = gpu.asarray(np.ones(60000, "f4"))
    reader.read_until(lambda: "free" in reader.methods)
    assert reader.methods == ["hello", "buffer.create", "buffer.create", "free"]
    assert x.size == 60000


def test_an_upload_that_ctrl_c_cuts_short_is_finished(stalled):
    gpu, reader = stalled
    with interrupted_while_waiting():
        gpu.call("buffer.write", id=1, data=bytes(1 << 20))
    reader.read_until(lambda: "buffer.write" in reader.methods)
    assert reader.is_between_messages()
