"""A program in the middle of its work goes through `clmux upgrade`."""
import clmux
import numpy as np
from clmux import _speedups
from support import SOURCE, same


def test_all_that_is_under_way_goes_on(start_daemon, daemon):
    upgraded = start_daemon("--cache-dir", daemon.cache_dir)
    with clmux.connect(upgraded.socket) as gpu, clmux.connect(upgraded.socket) as other:
        has_rings = getattr(gpu._channel._stream, "_rings", None) is not None
        assert has_rings == _speedups.ARE_IN_USE
        values = np.arange(1 << 19, dtype=np.float32)
        x, lent, program = gpu.asarray(values), gpu.zeros(4, "i4"), gpu.build(SOURCE)
        table = gpu.asarray(np.int32([1, 2])).publish("table", durable=True)
        gate = other.zeros(1, "u1").publish("gate")
        opened = gpu.open("gate")
        with gpu.queue():
            # The queue stands still here, so the chain and its read are still to run.
            gpu._channel.change("buffer.wait", {"id": opened, "version": opened.version}, 0)
            future = ((x * 2 + 1) * 2).fetch()
        with lent.mapped() as view:
            view[0] = 5
            assert upgraded.upgrade()["connections"] == 2
            view[1] = 6
        assert not future.done()
        gate.fill(1)
        np.testing.assert_array_equal(future.result(timeout=60), (values * 2 + 1) * 2)
        # Its steps were fused: there never was a third array of that size.
        assert 2 * x.nbytes <= gpu.status()["pool"]["peak_bytes"] < 3 * x.nbytes
        same(lent, np.int32([5, 6, 0, 0]))
        program.scale(x[:4], 2)
        same(x[:5], np.float32([0, 2, 4, 6, 4]))

        table.fill(7)
        same(other.open("table"), np.int32([7, 7]))
        table.save()
        saved, = upgraded.state_dir.rglob("*.npy")
        assert np.load(saved).tolist() == [7, 7]
