"""What the Fourier transforms need beyond their rows in the table of operations."""
import numpy as np
import pytest

from ops_driver import EVERYTHING, assert_matches, random, run
from ops_table_fft import reference
from wire import KIB, refused


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name, dtype, shape, params, code, words", [
    ("fft", "c64", [2, 3], dict(axis=2), "out_of_range", "[2, 3]"),
    ("ifft", "c64", [2, 3], dict(axis=-3), "out_of_range", "-3"),
    ("fft", "f32", [], {}, "out_of_range", "[]"),
    ("rfft", "f32", [2, 0], {}, "invalid_argument", "at least one point"),
    ("irfft", "c64", [1], {}, "invalid_argument", "at least one point"),
    ("fft", "c64", [4], dict(n=-1), "invalid_argument", "not -1"),
    ("fft", "c64", [4], dict(norm="unit"), "invalid_argument", "ortho"),
    ("rfft", "c64", [4], {}, "type_mismatch", "c64"),
    ("fft", "i32", [4], {}, "type_mismatch", "i32"),
    ("fftn", "c64", [4, 4], dict(s=[2], axes=[0, 1]), "invalid_argument", "axes has 2"),
    ("fftn", "c64", [4], dict(s=[2, 2]), "out_of_range", "-2"),
    ("fftn", "c64", [4], dict(axes=[0] * 9), "invalid_argument", "at most 8"),
    ("fftn", "c64", [4], dict(s=["two"]), "invalid_argument", "s[0]"),
    ("rfftn", "f32", [], {}, "invalid_argument", "no axis"),
    ("fftn", "c64", [4, 4], dict(s=[2**40, 2**40]), "too_large", "too many"),
])
def test_a_transform_refuses(client, name, dtype, shape, params, code, words):
    with refused(code, words):
        client.call("op", name=name, in_=[client.create(dtype, shape)], params=params)


@pytest.mark.parametrize("offset, out_offset", [(0, 0), (1, 1), (0, 3), (3, 0), (1, 700)])
def test_between_views_of_one_buffer(ops_client, rng, offset, out_offset):
    values = random(rng, "c64", 1400)
    whole = ops_client.upload(values)
    x, out = (ops_client.call("buffer.view", src=whole, offset=start, count=612,
                              shape=[34, 18])["id"] for start in (offset, out_offset))
    ops_client.call("op", name="fft", in_=[x], out=out)
    values[out_offset:][:612] = reference("fft", values[offset:][:612].reshape(34, 18)).ravel()
    assert_matches(ops_client.read(whole), values, ulps_of_largest=8)


@pytest.mark.parametrize("name, shape", [("fft", (2, 16384)), ("fft", (3, 17)), ("fftn", (6, 18))])
def test_several_passes_in_place(ops_client, rng, name, shape):
    values = random(rng, "c64", shape)
    x = ops_client.upload(values)
    ops_client.call("op", name=name, in_=[x], out=x)
    assert_matches(ops_client.read(x), reference(name, values), ulps_of_largest=8)


def test_rows_do_not_touch_each_other(ops_client, rng):
    x = random(rng, "f32", (4, 64))
    x[0, 3], x[3] = np.nan, x[3] * 1e20
    assert_matches(run(ops_client, "rfft", x)[1:3], reference("rfft", x[1:3]), ulps_of_largest=8)


def test_an_empty_axis_is_padded_with_zeros(ops_client):
    result = run(ops_client, "fftn", np.ones((0, 0), np.complex64), s=[6, 18])
    assert result.shape == (6, 18) and not result.any()


def test_a_new_number_of_rows_compiles_nothing(ops_daemon, ops_client):
    def builds(rows):
        bins = run(ops_client, "rfft", np.ones((rows, 64), np.float32))
        assert bins.tolist() == [[64] + [0] * 32] * rows
        return ops_daemon.status()["programs"]["builds"]

    assert builds(1) == builds(2) == builds(77) == builds(1000)


def test_temporaries_count_against_the_budget(start_daemon):
    client = start_daemon("--client-memory", 384 * KIB).connect()
    x, out = client.create("c64", 10007, fill=1), client.create("c64", 10007, fill=2)
    with refused("quota_exceeded", "--client-memory"):
        client.call("op", name="fft", in_=[x], out=out)
    assert (client.read(out) == 2).all()
    assert client.pool()["live_bytes"] == 2 * 8 * 10007


@pytest.mark.parametrize("seed", range(4))
def test_transforms_of_many_lengths(ops_client, device, seed):
    if device["type"] != "cpu" and not EVERYTHING:
        pytest.skip("compiles for each length; set CLMUX_TEST_ALL_OPS=1")
    rng = np.random.default_rng(seed)
    for turn in range(24):
        name = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"][turn % 6]
        n = int(2 ** rng.uniform(1, 13))
        if turn % 4 < 2:
            n = int(np.prod(rng.choice([2, 2, 2, 3, 3, 5, 7, 11, 13], rng.integers(1, 6))))
        shape = [rng.integers(1, 4), n + rng.choice([0, 0, -1, 3]), rng.choice([1, 1, 2, 9])]
        dtypes = ["f32", "f64"] if name in ("rfft", "ihfft") else ["f32", "f64", "c64", "c128"]
        x = random(rng, rng.choice(dtypes[::1 if device["fp64"] else 2]), shape)
        assert_matches(run(ops_client, name, x, axis=1, n=n), reference(name, x, axis=1, n=n),
                       ulps_of_largest=8, context=f"{name} {n} {x.dtype} {shape}")
