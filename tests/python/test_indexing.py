"""Random keys, read and assigned through, against NumPy. One dtype keeps the kernels few."""
import os

import clmux
import numpy as np
import pytest
from support import same

ROUNDS = 5000 if os.getenv("CLMUX_TEST_ALL_OPS") else 400
# NumPy 1 only warns of a bad index if the result is empty.
pytestmark = pytest.mark.filterwarnings("error:Out of bound index")


class Keys:
    def __init__(self, gpu, seed):
        self.gpu, self.random = gpu, np.random.default_rng(seed)

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def slice(self, extent):
        bounds = [self.one_of(None, None, int(self.random.integers(-extent - 2, extent + 3)))
                  for _ in range(2)]
        return slice(*bounds, self.one_of(None, None, 1, -1, 2, -2, 3))

    def part(self, extents, index_shape):
        """One part of a key for the first of these axes, and the number of axes that it uses."""
        extent = extents[0]
        kind = self.one_of(*["slice"] * 4, "new", "integer", "integer",
                           *(["array", "array", "array", "mask", "bool"] if index_shape else []))
        if kind == "new":
            return None, 0
        if kind == "bool":
            return np.array(self.random.random() < 0.8), 0
        if kind == "mask":
            count = self.random.integers(1, len(extents) + 1)
            return self.random.random(extents[:count]) < 0.5, count
        if kind == "slice" or not extent:
            return self.slice(extent), 1
        if kind == "integer":
            return int(self.random.integers(-extent, extent + (self.random.random() < 0.05))), 1
        shape = [self.one_of(each, each, 1) for each in index_shape]
        return self.random.integers(-extent, extent, self.one_of(shape, shape[1:] or shape)), 1

    def key(self, shape, has_arrays):
        index_shape = self.one_of((3,), (3,), (2, 2), (0,), (1,)) if has_arrays else None
        parts, axis, has_ellipsis = [], 0, False
        while axis < len(shape) and len(parts) < 4 and (has_ellipsis or self.random.random() < 0.9):
            if not has_ellipsis and self.random.random() < 0.15:
                part, used, has_ellipsis = ..., self.random.integers(len(shape) - axis + 1), True
            else:
                part, used = self.part(shape[axis:], index_shape)
            parts.append(part)
            axis += used
        return tuple(parts)

    def for_clmux(self, key):
        """Each array goes to the device, becomes a list, or stays as it is."""
        parts = tuple(self.one_of(self.gpu.asarray, self.gpu.asarray, np.asarray,
                                  np.ndarray.tolist if part.size else np.asarray)(part)
                      if isinstance(part, np.ndarray) else part for part in key)
        return parts[0] if len(parts) == 1 and self.random.random() < 0.5 else parts

    def arrays(self):
        """An array on the host and one on the device, and the same random view of each."""
        shape = tuple(self.random.integers(1, 6, self.random.integers(1, 5)))
        host = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
        device = self.gpu.asarray(host)
        order = self.one_of(np.arange(len(shape)), self.random.permutation(len(shape)))
        key = tuple(slice(None, None, self.one_of(1, 1, 1, -1, 2)) for _ in shape)
        return host, device, host.transpose(order)[key], clmux.permute_dims(device, order)[key]


def selections(gpu, seed):
    keys, refused = Keys(gpu, seed), 0
    for round_ in range(ROUNDS):
        host, device, expected, actual = keys.arrays()
        key = keys.key(expected.shape, round_ % 3)
        try:
            expected[key]
        except (IndexError, DeprecationWarning):
            refused += 1
            with pytest.raises(IndexError):
                actual[keys.for_clmux(key)]
                gpu.sync()
        else:
            yield keys, host, device, expected, actual, key
    assert 0 < refused < ROUNDS / 4


def test_reading(gpu):
    for keys, host, device, expected, actual, key in selections(gpu, 1):
        wanted, got = expected[key], actual[keys.for_clmux(key)]
        host += 1000  # which a view follows, and a copy does not
        device[...] = host
        assert (got.shape, got.tolist()) == (wanted.shape, wanted.tolist()), (expected.shape, key)


def test_assigning(gpu):
    for keys, host, device, expected, actual, key in selections(gpu, 2):
        shape = expected[key].shape
        kind = keys.one_of("number", "host", "device", "overlap", "overlap", "in place")
        if kind == "in place":
            expected[key] += 100
            actual[keys.for_clmux(key)] += 100
        elif kind == "number":
            expected[key] = actual[keys.for_clmux(key)] = -1
        elif kind == "overlap" and (count := int(np.prod(shape))) <= host.size:
            run = keys.one_of(np.s_[:count], np.s_[host.size - count:], np.s_[:-count - 1:-1])
            expected[key] = host.reshape(-1)[run].reshape(shape).copy()
            actual[keys.for_clmux(key)] = device.reshape(-1)[run].reshape(shape)
        else:
            own = [keys.one_of(each, each, 1) for each in shape[keys.one_of(0, 0, 1):]]
            values = -keys.random.integers(1000, size=own, dtype=np.int32)
            expected[key] = values
            actual[keys.for_clmux(key)] = values if kind == "host" else gpu.asarray(values)
        assert device.tolist() == host.tolist(), (expected.shape, key, kind)


def test_a_reshape_is_a_view_exactly_where_numpys_is(gpu):
    keys = Keys(gpu, 3)
    for _ in range(ROUNDS // 2):
        host, device, expected, actual = keys.arrays()
        shape, rest = [], expected.size
        while rest > 1 and len(shape) < 5:
            shape.append(keys.one_of(*(each for each in range(1, rest + 1) if rest % each == 0)))
            rest //= shape[-1]
        order = keys.one_of("C", "C", "F")
        wanted, got = (each.reshape(*shape, -1, order=order) for each in (expected, actual))
        host += 1000
        device[...] = host
        assert got.tolist() == wanted.tolist(), (expected.shape, expected.strides, shape, order)


@pytest.mark.filterwarnings("error")
def test_a_reductions_result_alone_picks_a_copy_whose_change_is_reported(gpu):
    m = gpu.asarray(np.int32([[1, 2], [5, 3]]))
    best = m[:, 0].argmax()
    row = m[best]
    m[best] += 1
    same(row, np.int32([5, 3]))
    with pytest.warns(RuntimeWarning, match="has not reached x") as caught:
        m[best][1] = 0
        row *= 2
        del row
    assert [each.filename for each in caught] == [__file__] * 2
    m[0][best].fill(0)
    same(m, np.int32([[1, 2], [6, 4]]))


def test_integers_are_not_combined_with_fractions_at_indices(gpu):
    x = gpu.asarray(np.int32([2, 4]))
    for values in 1.5, [1.0, -0.5], gpu.asarray(np.float32([0.5, 0.5])):
        with pytest.raises(clmux.TypeMismatchError, match="with floats"):
            np.multiply.at(x, [0, 1], values)
    np.add.at(x, [0, 0], np.ones(2))
    same(x, np.int32([4, 4]))


def test_a_reductions_result_in_a_tuple_indexes_like_an_integer(gpu):
    m = gpu.asarray(np.int32([[1, 2], [5, 3]]))
    best = m[:, 0].argmax()
    m[best, ...][1] = 9
    same(m[best, 1], np.int32(9))


def test_indices_that_need_no_check_get_it_again_once_they_change(gpu):
    x = gpu.asarray(np.int32([3, 1, 2]))
    order = x.argsort()
    same(x[order], np.int32([1, 2, 3]))
    with pytest.raises(IndexError):
        x[:2][order].numpy()
    order[1:] = 3
    with pytest.raises(IndexError):
        x[order].numpy()


@pytest.mark.parametrize("key, values, error", [
    ((..., ...), 0, IndexError), ("name", 0, IndexError), ([0.5], 0, IndexError),
    (([0, 1], [0, 1, 2]), 0, IndexError), ([0, 2], 0, IndexError), (0, [1, 2], ValueError),
    ([0, 1], np.ones((2, 2, 3)), ValueError), ((0, [1]), 2**31, OverflowError),
    (np.s_[:, 0], 1j, TypeError), (np.s_[::0], 0, ValueError),
    (np.eye(2, 3, dtype=bool), [1, 2, 3], ValueError),
])
def test_a_refused_assignment_changes_nothing(gpu, key, values, error):
    x = gpu.zeros((2, 3), np.int32)
    for each in key, *([gpu.asarray(key)] if isinstance(key, np.ndarray) else []):
        with pytest.raises(error):
            x[each] = values
    same(x, np.zeros((2, 3), np.int32))
