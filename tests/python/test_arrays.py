"""Moving elements, views and mappings."""
import copy
import gc
import os

import clmux
import numpy as np
import pytest
from harness import descriptor_count, eventually
from support import DTYPES, own_figures, random, run_script, same

LAYOUTS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "misaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_rank_comes_back(gpu, dtype):
    for shape in (), (0,), (3, 0, 2), (5,), (2, 1, 3, 1, 1, 1, 1, 2):
        host = random(shape, dtype)
        same(gpu.asarray(host), host)
        same(gpu.zeros(shape, dtype), np.zeros(shape, dtype))
        same(gpu.ones(shape, dtype), np.ones(shape, dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 5), (401, 199)])
def test_any_layout_gives_the_plain_result(gpu, layout, shape):
    for dtype in np.int32, np.complex64:
        host = random(shape, dtype)
        same(gpu.asarray(LAYOUTS[layout](host)), host)
        target = gpu.zeros(shape, dtype)
        target[...] = LAYOUTS[layout](host)
        same(target, host)


def test_defaults_are_numpys(gpu):
    same(gpu.asarray([[1, 2], [3, 4]]), np.array([[1, 2], [3, 4]]))
    same(gpu.asarray([1, 2], "f4"), np.float32([1, 2]))
    same(gpu.zeros(3), np.zeros(3))
    same(gpu.full(2, 1 + 2j), np.full(2, 1 + 2j))
    same(gpu.full(2, 2**64 - 1, np.uint64), np.full(2, 2**64 - 1, np.uint64))


def test_results_and_arguments_are_independent_copies(gpu):
    host = np.arange(4)
    array = gpu.asarray(host)
    host[:] = 0
    array.numpy()[:] = 0
    for duplicate in array.copy(), copy.copy(array), copy.deepcopy(array), array.astype(int):
        duplicate.fill(9)
    same(array, np.arange(4))
    assert np.asarray(array, np.int8).tolist() == [0, 1, 2, 3]
    assert (int(array[3]), float(array[2]), complex(array[1]), bool(array[0])) == (3, 2, 1, False)
    assert [row.item() for row in array] == array.tolist() == [0, 1, 2, 3]
    assert f"{array} {array[2]:.1f} {array!s}" == "[0 1 2 3] 2.0 [0 1 2 3]"


@pytest.mark.parametrize("attempt, error", [
    (lambda gpu: gpu.asarray(["text"]), clmux.TypeMismatchError),
    (lambda gpu: gpu.asarray(np.ma.masked_array([1], [True])), clmux.TypeMismatchError),
    (lambda gpu: gpu.zeros(-1), clmux.InvalidArgumentError),
    (lambda gpu: gpu.zeros((1,) * 9), clmux.InvalidArgumentError),
    (lambda gpu: gpu.zeros((2**40, 2**40)), clmux.TooLargeError),
    (lambda gpu: gpu.full(1, 256, np.uint8), clmux.OutOfRangeError),
    (lambda gpu: gpu.zeros(1, "u1").__setitem__(0, 256), clmux.OutOfRangeError),
    (lambda gpu: gpu.zeros(6).reshape(4, -1), clmux.InvalidArgumentError),
    (lambda gpu: gpu.zeros(6).reshape(-2, -3), clmux.InvalidArgumentError),
    (lambda gpu: gpu.zeros(3, "u1").view("u2"), clmux.InvalidArgumentError),
    (lambda gpu: gpu.zeros(3)[3], clmux.OutOfRangeError),
    (lambda gpu: gpu.zeros(3)[0, 0], clmux.OutOfRangeError),
    (lambda gpu: gpu.zeros(3)[1.0], IndexError),
    (lambda gpu: gpu.zeros(3).__setitem__(..., [1, 2]), clmux.InvalidArgumentError),
    (lambda gpu: bool(gpu.zeros(2)), clmux.InvalidArgumentError),
    (lambda gpu: len(gpu.zeros(())), clmux.TypeMismatchError),
    (lambda gpu: gpu.zeros(2).mapped("all").__enter__(), clmux.InvalidArgumentError),
])
def test_mistakes_are_refused_by_the_call_itself(gpu, attempt, error):
    with pytest.raises(error):
        attempt(gpu)


def test_large_arrays_go_through_shared_memory(gpu):
    host = np.arange(5_000_003, dtype=np.int32)  # more than once around the staging memory
    array = gpu.asarray(host)
    assert own_figures(gpu)["shm_bytes"] > 0
    same(array, host)


def test_a_small_quota_is_left_to_the_arrays(start_daemon):
    daemon = start_daemon("--client-memory", "2M", "--inline-bytes", "64K")
    with clmux.connect(daemon.socket) as gpu:
        host = np.arange(2**19, dtype=np.int32)
        for _ in range(3):
            same(gpu.asarray(host), host)


def test_integers_and_slices_make_views(gpu):
    generator = np.random.default_rng(5)
    choices = [0, -1, 1, slice(None), slice(None), slice(1, None), slice(1, 2), slice(2, 1),
               slice(None, None, 2), slice(None, None, -1), slice(-99, 99), None]
    host = np.arange(24).reshape(2, 3, 4)
    array = gpu.asarray(host)
    for round_ in range(300):
        key = [choices[i] for i in generator.integers(len(choices), size=generator.integers(4))]
        key.insert(generator.integers(len(key) + 1), ...)
        key = tuple(key)
        same(array[key], host[key])
        host[key] = array[key] = host[key] + round_
    same(array, host)


def test_an_element_is_a_value_as_in_numpy(gpu):
    array = gpu.asarray([1, 2, 3])
    array[0], array[2] = array[2], array[0]
    elements = list(array)
    array[1, ...].fill(0)
    same(array, [3, 0, 1])
    assert ["abcd"[element] for element in elements] == ["d", "c", "b"]


def test_views_share_memory_and_outlive_their_parent(gpu):
    array = gpu.asarray(np.arange(6, dtype=np.int16))
    rows, raw = array.reshape(-1, 3), array.view(np.uint8)
    array[1:] = array[:-1]
    rows[1, 2] = 258
    array.free()
    same(rows, np.int16([[0, 0, 1], [2, 3, 258]]))
    same(raw[-2:], np.uint8([2, 1]))


def test_collection_frees(gpu, daemon):
    small, large = gpu.zeros(10, "u1"), gpu.zeros(1 << 20, "u1")
    gpu.sync()
    del large
    eventually(daemon.holdings, (1, 10))  # with no further call on the connection
    cycle = [small]
    cycle.append(cycle)
    del small, cycle
    gc.collect()
    assert own_figures(gpu)["objects"] == 0


def test_a_freed_array_fails_clearly(gpu):
    array = gpu.zeros(3)
    array.free()
    array.free()
    with pytest.raises(clmux.NotFoundError, match="has been freed"):
        array.numpy()
    assert own_figures(gpu)["objects"] == 0


def test_ids_wrap_around_those_in_use(gpu):
    first = gpu.full(1, 7)
    gpu._channel._registry._last_id = 2**30 - 2
    others = [gpu.full(1, value) for value in range(3)]
    assert [array.item() for array in (first, *others)] == [7, 0, 1, 2]


@pytest.mark.parametrize("count", [0, 6, 1 << 19])
def test_mapping(gpu, count):
    array = gpu.full((2, count), 3, np.int32)
    descriptors = descriptor_count(os.getpid())
    for step in 1, 2:
        with array.mapped() as view:
            view += step
    with array[1].mapped("write") as view:
        view[:] = 9
    with array.mapped("read") as view, array.mapped("read") as again:
        assert not view.flags.writeable
        assert np.array_equal(view, np.repeat([[6], [9]], count, axis=1))
        assert np.array_equal(view, again)
    same(array[0, :3], np.full(count, 6, np.int32)[:3])
    del view, again
    array.free()
    assert descriptor_count(os.getpid()) == descriptors


def test_a_mapping_excludes_commands_and_ends_with_its_block(gpu):
    array = gpu.zeros(4, "u1")
    with pytest.raises(KeyError), array.mapped() as view:
        view[:] = 1
        with pytest.raises(clmux.BusyError):
            array.numpy()
        raise KeyError
    version = array.version
    with pytest.raises(clmux.BusyError), array.mapped():
        duplicate = array.copy()
    assert array.version == version + 1
    with pytest.raises(clmux.NotFoundError, match="never created"):
        duplicate.numpy()
    same(array, np.ones(4, "u1"))


def test_a_view_that_escapes_cannot_crash(daemon):
    assert run_script("""
        import gc, clmux
        with clmux.connect() as gpu:
            array = gpu.ones(1 << 20, "u1")
            with array.mapped() as view:
                part = view[::4096]
            print(view.flags.writeable)
            array.free()
            gpu.call("pool.trim")
            other = gpu.zeros(1 << 20, "u1")
            other[0] = 0
            part[:] = 5
            print(other.numpy().max())
        del gpu, array, other, view
        gc.collect()
        part[:] = 7
        print(part.sum())
    """).split() == ["False", "0", "1792"]


def test_full_broadcasts_an_array(gpu):
    same(gpu.full((2, 2), [1, 2]), np.full((2, 2), [1, 2]))
