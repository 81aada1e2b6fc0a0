"""Reductions and scans of views, with a dtype, and at the edges of their accuracy."""
import numpy as np
import pytest

from ops_driver import EVERYTHING, assert_matches, random, run
from ops_table_reduce import locate, numpys, of_view
from views import Mirror, random_view
from wire import notification, refused


@pytest.mark.parametrize("name", ["sum", "max", "argmax", "cumsum"])
def test_random_views(ops_client, device, name):
    """The values are small whole numbers, so their sums are exact in any order."""
    rng = np.random.default_rng(0)
    mirror = Mirror(ops_client, rng.integers(-99, 99, (16, 80, 16, 16)).astype(np.float32))
    reference = locate(name) if name == "argmax" else numpys(name)
    # A GPU compiles for each kind of view.
    for _ in range(150 if device["type"] == "cpu" else 12):
        view = random_view(rng, mirror.host, rng.choice([1, 2, 5, 8], 4))
        if rng.random() < 0.5:
            view = mirror.host[1:, rng.integers(3):, :rng.choice([3, 16])][::5].transpose(
                rng.permutation(4))
        if rng.random() < 0.3:
            view = np.broadcast_to(view[:, :1], view.shape)
        axis = np.flatnonzero(rng.random(4) < 0.5).tolist()
        if name == "cumsum":
            axis = axis[0] if axis else None
        assert_matches(of_view(ops_client, name, mirror.view(view), axis=axis),
                       np.asarray(reference(view, axis)), context=f"{mirror.view(view)} {axis}")


@pytest.mark.parametrize("name, first", [("sum", 3), ("sum", 1001), ("cumsum", 1001)])
def test_out_may_be_a_part_of_the_operands_buffer(ops_client, name, first):
    mirror = Mirror(ops_client, np.arange(2001, dtype=np.float32))
    x = mirror.host[:1000].reshape(25, 40)
    expected = getattr(x, name)(1)
    out = mirror.host[first:][:expected.size].reshape(expected.shape)
    ops_client.call("op", name=name, in_=[mirror.view(x)], out=mirror.view(out), params={"axis": 1})
    out[...] = expected
    mirror.check()


def test_a_view_is_not_copied(ops_daemon, ops_client):
    x = ops_client.create("f32", [512, 512], fill=1)
    view = dict(buffer=x, offset=511, shape=[512, 256], strides=[-1, 1024])
    assert of_view(ops_client, "sum", view, axis=0).tolist() == [512] * 256
    assert max(each["peak_bytes"] for each in ops_daemon.status()["clients"]) < 1.1 * 512 * 512 * 4


@pytest.mark.parametrize("name",
                         ["sum", *"var prod argmin vector_norm cumsum".split() * EVERYTHING])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_fused_chain_gives_the_bits_of_a_stored_one(ops_client, name, axis):
    """Its leaves are a transpose and a row, whereas the stored product is contiguous."""
    rng = np.random.default_rng(0)
    matrix, row = (Mirror(ops_client, random(rng, "f32", shape)) for shape in [(1028, 300), 1028])
    leaves, params = [matrix.view(matrix.host.T), row.id], dict(axis=axis)
    stored = ops_client.call("op", name="mul", in_=leaves)["id"]

    def count_allocations(*messages):
        before = ops_client.pool()["allocations"]
        ops_client.send(b"".join(messages))
        return ops_client.pool()["allocations"] - before

    alone = count_allocations(notification("op", name=name, in_=[stored], out=1, params=params))
    assert alone == count_allocations(notification("op", name="mul", in_=leaves, out=2),
                                      notification("op", name=name, in_=[2], out=3, params=params),
                                      notification("free", id=2))
    assert ops_client.read(3).tobytes() == ops_client.read(1).tobytes()


def test_elements_are_cast_to_the_dtype_first(ops_client):
    x = np.array([100.9, 100.9, -0.9], np.float32)
    assert_matches(run(ops_client, "sum", x, dtype="i8"), np.array(-56, np.int8))
    assert_matches(run(ops_client, "cumsum", x[::-1].copy(), dtype="i8"), np.int8([0, 100, -56]))


def test_a_product_survives_what_its_parts_could_not(ops_client):
    factors = np.tile(np.float32([2.0**100, 2.0**-100]), 70001)
    assert run(ops_client, "prod", factors) == 1
    assert (run(ops_client, "cumprod", factors) == np.tile([2.0**100, 1], 70001)).all()
    assert run(ops_client, "prod", np.float32([0] + [1e30] * 999)) == 0
    assert run(ops_client, "prod", np.float32([-1e30] * 999)) == -np.inf
    assert run(ops_client, "prod", np.float32([2.0**-30] * 999)) == 0
    assert np.isnan(run(ops_client, "prod", np.float32([0, np.inf])))


@pytest.mark.parametrize("count", [3, 7, 77, 1031, 140003])
def test_equal_values_are_their_mean_and_have_no_variance(ops_client, count):
    for value in np.float32([0.1, 1e30, -1 / 3]):
        assert run(ops_client, "mean", np.full(count, value)) == value
        assert run(ops_client, "std", np.full(count, value)) == 0


@pytest.mark.parametrize("dtype", "fedhqI" if EVERYTHING else "f")
def test_an_extreme_is_found_late_in_a_long_line(ops_client, dtype):
    """Each row is one value throughout, but for another in two places. Every pair has a row."""
    if np.dtype(dtype).kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        values = np.array([-np.nan, -np.inf, -2, -tiny, -0.0, 0, tiny, 2, np.inf, np.nan], dtype)
    else:
        values = np.array([np.iinfo(dtype).min, -2, 0, 2, np.iinfo(dtype).max]).astype(dtype)
    x = np.empty((len(values), len(values), 2048), dtype)
    x[...] = values[:, None, None]
    x[..., 700] = x[..., 1603] = values
    for name in "min", "max", "argmin", "argmax":
        np.testing.assert_array_equal(run(ops_client, name, x, axis=2), getattr(x, name)(2), name)


@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_short_rows_with_and_without_gaps(ops_client, name):
    values = np.random.default_rng(0).integers(-99, 99, 37 * 256).astype(np.float32)
    mirror = Mirror(ops_client, values)
    for length in 24, 64, 100, 128, 192, 256:
        for view in (mirror.host[-37 * length:].reshape(37, length),
                     mirror.host[::-1][:37 * length].reshape(37, length),
                     mirror.host.reshape(37, 256)[:, -length:]):
            np.testing.assert_array_equal(of_view(ops_client, name, mirror.view(view), axis=1),
                                          getattr(view, name)(1))


def test_a_variance_with_an_infinity_is_nan(ops_client):
    assert np.isnan(run(ops_client, "var", np.float32([1, np.inf, 2])))


def test_a_nan_that_is_skipped_loses_to_an_infinity(ops_client):
    x = np.float32([np.nan, -np.inf, np.nan])
    assert (run(ops_client, "nanargmax", x), run(ops_client, "nanmax", x)) == (1, -np.inf)


@pytest.mark.parametrize("name, shape, params, code, words", [
    ("sum", [2, 3], dict(axis=[1, -1]), "invalid_argument", "axis 1 twice"),
    ("sum", [2, 3], dict(axis=[0, 2]), "out_of_range", "axis 2"),
    ("sum", [2, 3], dict(axis=[0.5]), "invalid_argument", "0.5"),
    ("mean", [2], dict(dtype="i32"), "type_mismatch", "i32"),
    ("var", [2], dict(dtype="bool"), "type_mismatch", "bool"),
    ("nanmax", [2, 0], dict(axis=[0, 1]), "invalid_argument", "no elements"),
    ("vector_norm", [0], dict(ord=-np.inf), "invalid_argument", "no elements"),
    ("vector_norm", [2], dict(ord=np.nan), "invalid_argument", "ord"),
])
def test_refusals(client, name, shape, params, code, words):
    with refused(code, name, words):
        client.call("op", name=name, in_=[client.create("f32", shape)], params=params)


def test_a_view_of_endless_repeats_is_refused(client):
    view = dict(buffer=client.create("f32", 1), shape=[2**21, 2**21], strides=[0, 0])
    with refused("too_large"):
        client.call("op", name="sum", in_=[view])
