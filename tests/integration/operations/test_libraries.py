"""What matmul needs beyond its rows in the tables of operations.

The tests keep to the dtypes of those rows where they can, to share what is compiled.
"""
import os

import numpy as np
import pytest

from harness import eventually
from ops_driver import run, unless_built_without
from wire import GIB, MIB, refused

thorough = pytest.mark.skipif(not os.environ.get("CLMUX_TEST_ALL_OPS"),
                              reason="slow; set CLMUX_TEST_ALL_OPS=1")
SHEAR = np.array([[1, 1], [0, 1]], np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blas(ops_client):
    with unless_built_without():
        run(ops_client, "matmul", SHEAR, SHEAR)
    return ops_client


def whole_numbers(rng, shape, dtype="f"):
    """Their products are exact, in whatever order they are added."""
    real, imaginary = rng.integers(-4, 5, (2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def view_of(client, values, offset):
    """A view that starts `offset` elements into a buffer, with NaN on both sides."""
    margin = np.full(offset, np.nan, values.dtype)
    whole = client.upload(np.concatenate([margin, values.ravel(), margin]))
    return client.call("buffer.view", src=whole, offset=offset, count=values.size,
                       shape=values.shape)["id"]


def peak_bytes(client):
    return max(entry["peak_bytes"] for entry in client.call("status")["clients"])


@pytest.mark.parametrize("a, b, words", [
    ([2, 3], [4, 5], "as long as"), ([3], [4], "as long as"), ([2, 0], [1, 2], "as long as"),
    ([2, 3, 4], [5, 4, 2], "equal or 1"), ([], [3], "needs an axis"), ([3], [], "needs an axis"),
])
def test_matmul_shows_both_wrong_shapes(client, a, b, words):
    with refused("invalid_argument", a, b, words):
        client.call("op", name="matmul", in_=[client.create("f32", a), client.create("f32", b)])


@pytest.mark.parametrize("dtype", ["f", "e"])
@pytest.mark.parametrize("a_shape, b_shape", [((66, 64), (64, 68)), ((2, 33, 36), (2, 36, 40))])
def test_matmul_of_views(blas, rng, dtype, a_shape, b_shape):
    a, b = whole_numbers(rng, a_shape, dtype), whole_numbers(rng, b_shape, dtype)
    out = view_of(blas, np.full_like(a @ b, np.nan), 5)
    blas.call("op", name="matmul", in_=[view_of(blas, a, 1), view_of(blas, b, 3)], out=out)
    np.testing.assert_array_equal(blas.read(out), a @ b)


@pytest.mark.parametrize("dtype, batch, extra", [
    ("f", 2, 1), pytest.param("f", 1, 128, marks=thorough),
    *(pytest.param(dtype, 1, 1, marks=thorough) for dtype in "edFD")])
def test_large_products_take_their_temporary_from_the_pool(blas, rng, dtype, batch, extra):
    # Where CLBlast changes to the kernel that needs one depends on the device.
    for side in 896, 1408, 2048:
        m, k, n = side + extra, side + 2 * extra, side + 3 * extra
        a, b = whole_numbers(rng, (batch, m, k), dtype), whole_numbers(rng, (batch, k, n), dtype)
        out = view_of(blas, np.full((batch, m, n), np.nan, dtype), 5)
        operands = [view_of(blas, a, 1), view_of(blas, b, 0)]
        before = blas.pool()["live_bytes"]
        blas.call("op", name="matmul", in_=operands, out=out)
        np.testing.assert_array_equal(blas.read(out)[:, ::64], a[:, ::64] @ b)
        assert blas.pool()["live_bytes"] == before
        if peak_bytes(blas) > before:
            return
    pytest.fail("no temporary was charged")


@thorough
@pytest.mark.parametrize("m, k, n", [(2 ** 23 + 1, 16, 16), (16, 16, 2 ** 23 + 1)])
def test_a_thin_product_has_a_modest_temporary(blas, m, k, n):
    a, b = blas.create("f32", [m, k], fill=1), blas.create("f32", [k, n], fill=2)
    out = blas.call("op", name="matmul", in_=[a, b])["id"]
    assert peak_bytes(blas) <= 3 * blas.pool()["live_bytes"]
    for offset in [*range(0, m * n - 64, 1000003), m * n - 64]:
        assert blas.values(out, offset=offset, count=64) == [2 * k] * 64


def test_a_product_of_a_million_launches_is_refused(blas):
    a, b = blas.create("f32", [16, 1] * 3 + [1, 1]), blas.create("f32", [1, 16] * 3 + [1, 1])
    with refused("too_large", 2**20, "launches"):
        blas.call("op", name="matmul", in_=[a, b])


def test_a_long_inner_product_stays_accurate(blas):
    tenths = np.full(1 << 19, 0.1, "f")  # added in sequence, they come out 0.5% too large
    assert run(blas, "matmul", tenths, np.ones_like(tenths)) == pytest.approx(52428.8, 3e-4)


def test_clients_that_multiply_one_buffer_in_place_take_turns(ops_daemon, blas):
    other = ops_daemon.connect()
    shared = blas.upload(np.eye(2, dtype="f"))
    blas.call("buffer.publish", id=shared, name="turns")
    users = [(blas, shared, blas.upload(SHEAR)),
             (other, other.call("buffer.open", name="turns")["id"], other.upload(SHEAR))]
    for _ in range(100):
        for client, x, shear in users:
            client.notify("op", name="matmul", in_=[x, shear], out=x)
    other.call("sync")
    blas.call("sync")
    assert blas.values(shared) == [[1, 200], [0, 1]]


def test_a_reader_sees_each_product_whole_and_in_order(ops_daemon, blas):
    reader = ops_daemon.connect()
    out, ones = blas.create("f32", [64, 64]), blas.create("f32", [64, 64], fill=1)
    factor = blas.create("f32", [64, 64])
    blas.call("buffer.publish", id=out, name="product")
    opened = reader.call("buffer.open", name="product")["id"]
    for value in range(1, 51):
        blas.notify("buffer.fill", id=factor, value=value)
        blas.notify("op", name="matmul", in_=[ones, factor], out=out)
        result = reader.call("buffer.read", id=opened)
        assert (np.frombuffer(result["data"], "f") == 64 * result["version"]).all()
    blas.call("sync")
    assert (reader.read(opened) == 64 * 50).all()


def test_products_survive_spilling(start_daemon, blas):
    daemon = start_daemon("--device-memory", MIB, "--assume-discrete")
    values = np.arange(128 * 128, dtype="f").reshape(128, 128)
    work = []
    for client in daemon.connect(), daemon.connect():
        shift = client.upload(np.roll(np.eye(128, dtype="f"), 1, 1))
        work += [(client, client.upload(values), shift) for _ in range(9)]
    for client, x, shift in 3 * work:
        client.notify("op", name="matmul", in_=[x, shift], out=x)
    for client, x, _ in work:
        np.testing.assert_array_equal(client.read(x), np.roll(values, 3, 1))
    assert daemon.status()["pool"]["spills"] > 0


def test_clients_may_leave_amid_their_products(ops_daemon, blas):
    worker = ops_daemon.worker_pid()
    for count in range(1, 25):
        with ops_daemon.connect() as leaver:
            a, out = leaver.create("f32", [2, 20000], fill=1), leaver.create("f32", [2, 2])
            b = leaver.create("f32", [20000, 2], fill=1)
            for _ in range(count):
                leaver.notify("op", name="matmul", in_=[a, b], out=out)
    eventually(ops_daemon.holdings, (1, 0))
    assert run(blas, "matmul", SHEAR, SHEAR).tolist() == [[1, 2], [0, 1]]
    assert ops_daemon.worker_pid() == worker


@thorough
@pytest.mark.parametrize("batch, m", [(1, 2 ** 25 + 3), (2 ** 19 + 1, 64)])
def test_matmul_past_two_billion_elements(blas, rng, device, batch, m):
    if device["type"] != "gpu" or device["max_buffer_bytes"] < 12 * GIB:
        pytest.skip("needs a large GPU")
    a, b = blas.create("f32", [batch, m, 64], fill=1), blas.create("f32", [batch, 64, 64], fill=2)
    row, matrix = whole_numbers(rng, 64), whole_numbers(rng, (64, 64))
    last = (batch * m - 1) * 64
    blas.call("buffer.write", id=a, offset=last, data=row.tobytes())
    blas.call("buffer.write", id=b, offset=(batch - 1) * 4096, data=matrix.tobytes())
    out = blas.call("op", name="matmul", in_=[a, b])["id"]
    assert blas.values(out, offset=last, count=64) == (row @ matrix).tolist()
    for offset in range(0, last - 4096, 64 * MIB):
        expected = matrix.sum(0) if batch == 1 else np.full(64, 128)
        assert blas.values(out, offset=offset, count=64) == expected.tolist()
