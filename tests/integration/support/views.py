"""Describes NumPy's views to the daemon."""
import numpy as np

from ops_driver import assert_matches


class Mirror:
    """A buffer, and an array on the host that a test keeps equal to it."""

    def __init__(self, client, values):
        self.client, self.host, self.id = client, values, client.upload(values)

    def view(self, part):
        """The argument for what `part`, a view of `host`, is on the device."""
        size = part.itemsize
        return dict(buffer=self.id, dtype=part.dtype.name, shape=part.shape,
                    offset=(part.ctypes.data - self.host.ctypes.data) // size,
                    strides=[stride // size for stride in part.strides])

    def check(self):
        assert_matches(self.client.read(self.id), self.host)


def random_view(rng, array, shape):
    """A view of this shape with its axes in any order, and steps of 1 or 2 in either direction."""
    view = array.transpose(rng.permutation(array.ndim))
    index = []
    for length, extent in zip(view.shape, shape):
        step = rng.choice([1, 1, 2])
        start = rng.integers(0, length - (extent - 1) * step)
        index.append(slice(start, start + (extent - 1) * step + 1, step))
    return np.flip(view[tuple(index)], tuple(np.flatnonzero(rng.random(array.ndim) < 0.3)))
