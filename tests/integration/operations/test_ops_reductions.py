"""What a table of operations cannot say about reductions, layout operations and convolutions."""
import numpy as np
import pytest

from ops_driver import run
from programs import SlowKernel
from wire import GIB, Refusal, refused


def op(client, name, *buffers, out=None, **params):
    return client.call("op", name=name, in_=buffers, out=out, params=params)["id"]


def scalar(client, name, *buffers, **params):
    return client.read(op(client, name, *buffers, **params))[()]


def test_a_hundred_million_f32_values_lose_nothing(ops_client):
    count, tenth = 10**8, np.float32(0.1)
    x = ops_client.create("f32", count, fill=float(tenth))
    assert scalar(ops_client, "sum", x) == np.float32(count * float(tenth))
    assert scalar(ops_client, "mean", x) == tenth
    assert scalar(ops_client, "dot", x, x) == np.float32(count * float(tenth * tenth))

    columns = ops_client.call("buffer.view", src=x, shape=[count // 4, 4])["id"]
    assert ops_client.values(op(ops_client, "mean", columns, axis=0)) == [tenth] * 4

    sums = op(ops_client, "cumsum", x)
    for offset in 0, 2**24 - 500, count - 1000:
        exact = np.arange(offset + 1, offset + 1001) * float(tenth)
        np.testing.assert_allclose(ops_client.read(sums, offset=offset, count=1000), exact,
                                   rtol=2**-23)


def test_f16_is_added_in_f32(ops_client):
    x = np.full(100_000, 1000, np.float16)
    assert run(ops_client, "mean", x) == 1000
    assert run(ops_client, "sum", x) == np.inf
    assert run(ops_client, "sum", np.ones((5000, 2), np.float16), axis=0).tolist() == [5000] * 2


def test_the_running_sum_of_weights_never_falls(ops_client):
    rng = np.random.default_rng(0)
    weights = rng.random(500_000, np.float32) * (rng.random(500_000) < 0.5)
    assert (np.diff(run(ops_client, "cumsum", weights)) >= 0).all()


def test_a_convolution_of_several_launches(ops_client, device):
    side = 64 if device["type"] == "cpu" else 384
    image = np.arange(side * side, dtype=np.float32).reshape(side, side)
    shift = np.zeros((513, 513), np.float32)
    shift[257, 258] = 1
    np.testing.assert_array_equal(run(ops_client, "conv2d", image, shift, address="wrap"),
                                  np.roll(image, (1, 2), (0, 1)))


def test_indices_past_two_to_the_31(ops_client, device):
    rows, columns = 2**16 + 1, 2**15
    count, marked = rows * columns, 2**31 + 5
    if device["max_buffer_bytes"] < count or device["memory_bytes"] < 4 * GIB:
        pytest.skip("the device is too small")
    x = ops_client.create("i8", [rows, columns])
    ops_client.call("buffer.write", id=x, offset=marked, data=[9, -2])
    assert scalar(ops_client, "argmax", x) == marked
    assert scalar(ops_client, "sum", x) == 7
    assert ops_client.values(op(ops_client, "sum", x, axis=1))[-2:] == [0, 7]
    picks = ops_client.upload(np.array([marked, marked + 1 - count]))
    assert ops_client.values(op(ops_client, "take", x, picks)) == [9, -2]
    flat = ops_client.call("buffer.view", src=x, shape=[count])["id"]
    assert ops_client.values(op(ops_client, "frame", flat, length=2, hop=marked)) == [
        [0, 0], [9, -2]]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_histograms_are_numpys(ops_client, dtype):
    rng = np.random.default_rng(1)
    for _ in range(40):
        x = (rng.integers(-120, 120, 500) / rng.choice([1, 3, 10])).astype(dtype)
        params = dict(bins=int(rng.integers(1, 300)))
        if rng.random() < 0.5:
            params["range"] = [-int(rng.integers(1, 130)) / 10, int(rng.integers(130)) / 10]
        ends = params.get("range") or (float(x.min()), float(x.max()))
        expected = np.histogram(x, params["bins"], ends)[0]
        assert run(ops_client, "histogram", x, **params).tolist() == expected.tolist()


@pytest.mark.parametrize("dtype, index", [
    ("int64", 5), ("int64", -6), ("int64", -2**63), ("uint64", 2**64 - 1), ("int8", -128),
    ("uint8", 255)])
def test_an_index_out_of_range_is_refused_and_out_is_kept(ops_client, dtype, index):
    table = ops_client.create("f32", 5, fill=1)
    indices = np.zeros(70001, dtype)
    indices[-3] = index
    out = ops_client.create("f32", indices.size, fill=2)
    with refused("out_of_range", f"holds {index},", "5 elements"):
        op(ops_client, "take", table, ops_client.upload(indices), out=out)
    assert (ops_client.read(out) == 2).all()


def test_indices_that_change_after_their_check_are_not_used(ops_daemon, ops_client):
    table = ops_client.upload(np.arange(5, dtype=np.float32))
    indices = ops_client.upload(np.array([1]))
    ops_client.call("buffer.publish", id=indices, name="indices")
    other = ops_daemon.connect()
    theirs = other.call("buffer.open", name="indices")["id"]
    out = op(ops_client, "take", table, indices)

    SlowKernel(ops_client, 0.1).start(ops_client.create("u32", 1))
    taking = ops_client.request("op", name="take", in_=[table, indices], out=out)
    other.call("status")
    other.call("buffer.write", id=theirs, data=[99])
    try:
        ops_client.result(taking)
    except Refusal as refusal:
        assert refusal.code in ("busy", "out_of_range")
    assert ops_client.values(out) == [1]


def test_operations_that_wait_may_overwrite_their_inputs(ops_client):
    x = ops_client.upload(np.array([3, 0, 2, 0], np.int32))
    assert ops_client.values(op(ops_client, "take", x, x, out=x)) == [0, 3, 2, 3]


def test_operations_that_wait_take_views_at_any_offset(ops_client):
    def shifted(values):
        whole = ops_client.upload(np.concatenate([values[:1], values]))
        return ops_client.call("buffer.view", src=whole, offset=1)["id"]

    x, indices = np.arange(40, dtype=np.float32) ** 2, np.array([39, -40, 7], np.int32)
    counts = op(ops_client, "histogram", shifted(x), bins=100)
    assert ops_client.values(counts) == np.histogram(x, 100)[0].tolist()
    taken = op(ops_client, "take", shifted(x), shifted(indices))
    assert ops_client.values(taken) == x[indices].tolist()


@pytest.mark.parametrize("name, shapes, params, code, words", [
    ("sum", [[2, 3]], dict(axis=2), "out_of_range", ["axis 2", "[2, 3]"]),
    ("cumsum", [[2, 3]], dict(axis=-3), "out_of_range", ["axis -3"]),
    ("mean", [[]], dict(axis=0), "out_of_range", ["axis 0"]),
    ("min", [[0]], {}, "invalid_argument", ["no elements", "[0]"]),
    ("argmax", [[3, 0]], dict(axis=1), "invalid_argument", ["no elements"]),
    ("dot", [[2, 3], [3, 2]], {}, "invalid_argument", ["[2, 3]", "[3, 2]"]),
    ("histogram", [[3]], dict(bins=0), "invalid_argument", ["bins"]),
    ("histogram", [[3]], dict(bins=2**20 + 1), "too_large", ["1048576"]),
    ("histogram", [[3]], dict(bins=[1]), "invalid_argument", ["bins"]),
    ("histogram", [[3]], dict(bins=[0, 2, 1]), "invalid_argument", ["bins[2]"]),
    ("histogram", [[3]], dict(bins=[0, np.nan]), "invalid_argument", ["bins[1]"]),
    ("histogram", [[3]], dict(bins=[0, 1], range=[0, 1]), "invalid_argument", ["not both"]),
    ("histogram", [[3]], dict(range=[2, 1]), "invalid_argument", ["[2, 1]"]),
    ("histogram", [[3]], dict(range=[0, np.inf]), "invalid_argument", ["finite"]),
    ("histogram", [[3]], dict(range=1), "invalid_argument", ["two numbers"]),
    ("transpose", [[2, 3]], dict(axes=[0]), "invalid_argument", ["[2, 3]"]),
    ("transpose", [[2, 3]], dict(axes=[1, -1]), "invalid_argument", ["axis 1 twice"]),
    ("transpose", [[2, 3]], dict(axes=[0, 2]), "out_of_range", ["axis 2"]),
    ("frame", [[5]], dict(length=6, hop=1), "invalid_argument", ["6", "[5]"]),
    ("frame", [[5]], dict(length=2, hop=0), "invalid_argument", ["hop"]),
    ("frame", [[5]], dict(length=0, hop=1), "invalid_argument", ["length"]),
    ("frame", [[1] * 8], dict(length=1, hop=1), "invalid_argument", ["7 axes"]),
    ("frame", [[2**26]], dict(length=2**25, hop=1), "too_large", []),
    ("take", [[3], [3]], {}, "type_mismatch", ["indices", "f32"]),
    ("conv2d", [[9], [3, 3]], {}, "invalid_argument", ["[9]"]),
    ("conv2d", [[9, 9], [3]], {}, "invalid_argument", ["[3]"]),
    ("conv2d", [[9, 9], [0, 3]], {}, "invalid_argument", ["[0, 3]"]),
    ("conv2d", [[4096, 4096], [1024, 1024]], {}, "too_large", ["2^43"]),
    ("conv2d", [[1, 1], [4097, 4096]], {}, "too_large", ["[4097, 4096]", "2^24"]),
    ("gaussian_blur", [[9, 9]], dict(sigma=-1), "invalid_argument", ["sigma", "-1"]),
    ("gaussian_blur", [[9, 9]], dict(sigma=[1, np.nan]), "invalid_argument", ["sigma"]),
    ("gaussian_blur", [[9, 9]], dict(sigma=[]), "invalid_argument", ["0 items"]),
    ("gaussian_blur", [[9, 9]], dict(sigma=1, truncate=-1), "invalid_argument", ["truncate"]),
    ("gaussian_blur", [[9, 9]], dict(sigma=1e9), "too_large", ["65536"]),
])
def test_refusals(ops_client, name, shapes, params, code, words):
    with refused(code, name, *words):
        op(ops_client, name, *(ops_client.create("f32", shape) for shape in shapes), **params)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_an_automatic_range_must_be_finite(ops_client, odd):
    with refused("invalid_argument", "range is not given", odd):
        run(ops_client, "histogram", np.array([1, odd, 2], np.float32))


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_nothing_can_be_taken_from_an_empty_table(ops_client, mode):
    with refused("out_of_range", "no elements"):
        run(ops_client, "take", np.zeros(0, np.float32), np.array([0]), mode=mode)
