"""What matmul, tensordot and einsum need beyond their rows in the tables of operations.

The tests keep to the dtypes of those rows where they can, to share what is compiled.
"""
from pathlib import Path

import numpy as np
import pytest

from harness import Daemon, eventually
from ops_driver import ANY, EVERYTHING, run
from wire import DEADLINE, DTYPES, GIB, MIB, refused

thorough = pytest.mark.skipif(not EVERYTHING, reason="slow; set CLMUX_TEST_ALL_OPS=1")
SHEAR = np.array([[1, 1], [0, 1]], np.float32)
# From this side on, a GPU without tiles of its own leaves a product to CLBlast.
LIBRARY_SIDE = 1024


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def discrete_daemon():
    """Even on a CPU, it takes the paths of a GPU."""
    with Daemon("--cache-size", 0, "--assume-discrete") as daemon:
        yield daemon


@pytest.fixture
def discrete_client(discrete_daemon):
    with discrete_daemon.connect() as client:
        client.socket.settimeout(5 * DEADLINE)  # CLBlast's kernels are slow to compile on a CPU
        yield client


def whole_numbers(rng, shape, dtype="f"):
    """Their products are exact, in whatever order they are added."""
    shape, kind = tuple(np.atleast_1d(shape).astype(int)), np.dtype(dtype).kind
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.1)
    real, imaginary = rng.integers(-2, 3, (2, *shape))
    return np.asarray(real + 1j * imaginary if kind == "c" else real).astype(dtype)


class Placed:
    """An array amid other elements of a buffer, its axes in some order, spaced or flipped."""

    def __init__(self, client, rng, values, order=None, steps=(1, 1, 1, 1, 2, -1)):
        order = rng.permutation(values.ndim) if order is None else np.array(order)
        margins = rng.choice([0, 0, 8, 3]) * (np.arange(values.ndim) >= values.ndim - 2)
        steps = rng.choice(steps, values.ndim)
        spans = np.array(values.shape, int) * abs(steps)
        self.whole = np.full((spans + 2 * margins)[order],
                             np.nan if values.dtype.kind in "fc" else 1, values.dtype)
        inside = [slice(margin, margin + span) for margin, span in zip(margins, spans)]
        self.view = self.whole.transpose(np.argsort(order))[(*inside, ...)][
            (*(slice(None, None, step) for step in steps), ...)]
        self.view[...] = values
        offset = (self.view.ctypes.data - self.whole.ctypes.data) // values.itemsize
        self.window = dict(buffer=client.upload(self.whole), offset=offset, shape=values.shape,
                           strides=[stride // values.itemsize for stride in self.view.strides])


def check_placed(client, name, inputs, out, expected, **params):
    client.call("op", name=name, in_=[each.window for each in inputs], out=out.window,
                params=params, promote=True)
    out.view[...] = expected
    context = f"{params} {[each.window for each in (*inputs, out)]}"
    np.testing.assert_array_equal(client.read(out.window["buffer"]), out.whole, context)
    for each in *inputs, out:
        client.notify("free", id=each.window["buffer"])


def check_anywhere(client, rng, name, inputs, expected, **params):
    check_placed(client, name, [Placed(client, rng, x) for x in inputs],
                 Placed(client, rng, np.ones_like(expected)), expected, **params)


def exact_matmul(a, b):
    wide = {"f": "d", "c": "D"}.get(a.dtype.kind, a.dtype)
    return np.asarray(a.astype(wide) @ b.astype(wide)).astype(a.dtype)


def peak_bytes(client):
    return max(entry["peak_bytes"] for entry in client.call("status")["clients"])


@pytest.mark.parametrize("a, b, words", [
    ([2, 3], [4, 5], "as long as"), ([3], [4], "as long as"), ([2, 0], [1, 2], "as long as"),
    ([2, 3, 4], [5, 4, 2], "equal or 1"), ([], [3], "needs an axis"), ([3], [], "needs an axis"),
])
def test_matmul_shows_both_wrong_shapes(client, a, b, words):
    with refused("invalid_argument", a, b, words):
        client.call("op", name="matmul", in_=[client.create("f32", a), client.create("f32", b)])


@pytest.mark.parametrize("shapes, axes, code, words", [
    ([[2, 3], [2, 3]], 1, "invalid_argument", "equally long"),
    ([[2], [2, 3]], 2, "invalid_argument", "more than"),
    ([[2], [2]], -1, "invalid_argument", "a count or"),
    ([[2], [2]], [0, 0, 0], "invalid_argument", "a count or"),
    ([[2, 2], [2, 2]], [[0, 1], [0]], "invalid_argument", "2 of a but 1 of b"),
    ([[2, 2], [2, 2]], [[0, 1], [1, -1]], "invalid_argument", "axis 1 of b twice"),
    ([[2, 2], [2, 2]], [[0.5], [0]], "invalid_argument type_mismatch", "0.5"),
    ([[2, 2], [2, 2]], [2, 0], "out_of_range", "[2, 2]"),
    ([[1] * 5, [1] * 4], 0, "too_large", "8 axes"),
])
def test_tensordot_refuses(client, shapes, axes, code, words):
    with refused(code, words):
        client.call("op", name="tensordot", in_=[client.create("f32", shape) for shape in shapes],
                    params=dict(axes=axes))


@pytest.mark.parametrize("subscripts, shapes, words", [
    ("ij,jk", [[2, 3], [4, 5]], "give j both 3 and 4"), ("ii", [[2, 1]], "give i both 2 and 1"),
    ("ii", [[1, 2]], "give i both 1 and 2"), ("...,...", [[2], [3]], "give ... both 2 and 3"),
    ("ij", [[2]], "name 2 axes of in[0]"), ("i", [[2, 2]], "name 1 axes of in[0]"),
    ("i,i", [[2]], "more inputs"), ("i", [[2], [2]], "fewer inputs"), ("i1", [[2]], "at byte 1"),
    ("......", [[2]], "at byte 3"), ("i->i->i", [[2]], "at byte 4"), ("i\0", [[2]], "at byte 1"),
    ("i->ii", [[2]], "i in the result twice"), ("i->j", [[2]], "in no input"),
    ("...->", [[2]], "need ..."), ("abcdefghi", [[2]], "more than 8 axes"),
    ("abcde,fghij", [[1] * 5] * 2, "has 10 axes"),
])
def test_einsum_refuses(client, subscripts, shapes, words):
    with refused("invalid_argument too_large", words):
        client.call("op", name="einsum", in_=[client.create("f32", shape) for shape in shapes],
                    params=dict(subscripts=subscripts))


@pytest.mark.parametrize("dtype", ANY if EVERYTHING else ["f32"])
@pytest.mark.parametrize("which", ["ops_client", pytest.param("discrete_client", marks=thorough)])
def test_matmul_of_any_layout(request, device, which, dtype):
    if not device["fp64"] and DTYPES[dtype].char in "dD":
        pytest.skip("needs fp64")
    client, rng = request.getfixturevalue(which), np.random.default_rng(ANY.index(dtype))
    for _ in range(60 if dtype[0] == "f" else 20):
        m, k, n = rng.choice([1, 2, 7, 16, 40, 65, 136, 264], 3)
        a, b = (whole_numbers(rng, [[], [1], [3]][rng.integers(3)] + shape, DTYPES[dtype])
                for shape in ([m, k], [k, n]))
        check_anywhere(client, rng, "matmul", [a, b], exact_matmul(a, b))


@thorough
@pytest.mark.parametrize("dtype", "efd")
@pytest.mark.parametrize("m, k, n", [(2040, 72, 2040), (1016, 136, 1000), (2041, 35, 2039),
                                     (30000, 40, 12), (12, 40, 30000), (72, 20000, 64)])
def test_every_tile_reads_every_layout(ops_client, rng, dtype, m, k, n):
    a, b = whole_numbers(rng, (m, k), dtype), whole_numbers(rng, (k, n), dtype)
    expected = exact_matmul(a, b)
    for orders in [[(0, 1), (0, 1)], [(0, 1), (1, 0)], [(1, 0), (0, 1)], [(1, 0), (1, 0)]]:
        *inputs, out = (Placed(ops_client, rng, x, order, [1])
                        for x, order in zip([a, b, np.ones_like(expected)], [*orders, (0, 1)]))
        check_placed(ops_client, "matmul", inputs, out, expected)


def test_random_einsums(ops_client, rng):
    for _ in range(1000 if EVERYTHING else 100):
        extents = dict(zip("abcdE", rng.choice([1, 2, 3, 5], 5)))
        words = ["".join(rng.choice(list(extents), rng.integers(4)))
                 for _ in range(rng.integers(1, 5))]
        result = "".join(rng.permutation(sorted(set("".join(words))))[:rng.integers(4)])
        subscripts = ",".join(words) + rng.choice(["", "->" + result])
        inputs = [whole_numbers(rng, [extents[letter] for letter in word]) for word in words]
        expected = np.asarray(np.einsum(subscripts, *inputs))
        check_anywhere(ops_client, rng, "einsum", inputs, expected, subscripts=subscripts)


def test_einsum_of_sixteen_inputs_picks_a_cheap_order(ops_client):
    """From left to right, the second product would have 2^33 elements."""
    vector = ops_client.create("f32", [2048], fill=1 / 64)
    out = ops_client.call("op", name="einsum", in_=[vector] * 16,
                          params=dict(subscripts=",".join("abcdefgh" * 2)))["id"]
    assert ops_client.values(out) == 0.5 ** 8


def test_mixed_dtypes_are_promoted_on_request(ops_client):
    a, b = np.array([[True, False], [True, True]]), np.array([[100, 1], [100, 2]], "i1")
    assert run(ops_client, "matmul", a, b, promote=True).tolist() == [[100, 1], [-56, 3]]
    assert run(ops_client, "matmul", b, SHEAR / 2, promote=True).tolist() == [[50, 50.5], [50, 51]]
    with refused("type_mismatch"):
        run(ops_client, "matmul", b, SHEAR)


def test_an_infinity_stays_in_its_own_row_and_column(ops_client):
    a, b = np.ones((21, 19), "f"), np.ones((19, 18), "f")
    a[20, 18] = b[18, 17] = np.inf
    np.testing.assert_array_equal(run(ops_client, "matmul", a, b), a @ b)


def test_transposed_operands_are_not_copied(start_daemon):
    client = start_daemon().connect()
    x = client.create("f32", [512, 256], fill=1)
    transposed = dict(buffer=x, shape=[256, 512], strides=[1, 256])
    assert (client.read(client.call("op", name="matmul", in_=[transposed, x])["id"]) == 512).all()
    assert peak_bytes(client) < client.pool()["live_bytes"] + 512 * 256 * 4


@pytest.mark.parametrize("dtype, a_order, b_order, batch", [
    ("f", (0, 2, 1), (0, 1, 2), 1), ("f", (0, 1, 2), (0, 2, 1), 2),
    *(pytest.param(dtype, (0, 1, 2), (0, 1, 2), 1, marks=thorough) for dtype in "dFD")])
def test_large_products_on_a_gpu(discrete_daemon, discrete_client, device, rng, dtype, a_order,
                                 b_order, batch):
    m, k, n = LIBRARY_SIDE + 1, LIBRARY_SIDE + 2, LIBRARY_SIDE + 3
    a, b = whole_numbers(rng, (batch, m, k), dtype), whole_numbers(rng, (batch, k, n), dtype)
    expected = a @ b
    *inputs, out = (Placed(discrete_client, rng, x, order, [1]) for x, order in [
        (a, a_order), (b, b_order), (np.ones_like(expected), (0, 1, 2))])
    before = discrete_client.pool()["live_bytes"]
    check_placed(discrete_client, "matmul", inputs, out, expected)
    discrete_client.call("sync")
    assert discrete_client.pool()["live_bytes"] == 0
    if device["type"] == "cpu" and "libclblast" in Path(
            f"/proc/{discrete_daemon.worker_pid()}/maps").read_text():
        assert peak_bytes(discrete_client) > before, "CLBlast's temporary was not charged"


def test_a_client_may_leave_amid_a_large_product(discrete_daemon, discrete_client):
    worker = discrete_daemon.worker_pid()
    x = discrete_client.create("f32", [LIBRARY_SIDE] * 2, fill=1)
    discrete_client.call("op", name="matmul", in_=[x, x])
    discrete_client.request("op", name="matmul", in_=[x, x])
    discrete_client.close()
    eventually(discrete_daemon.holdings, (0, 0))
    assert discrete_daemon.worker_pid() == worker


@thorough
@pytest.mark.parametrize("m, k, n", [(2 ** 23 + 1, 16, 16), (16, 16, 2 ** 23 + 1)])
def test_a_thin_product_has_no_temporary(ops_client, m, k, n):
    a, b = ops_client.create("f32", [m, k], fill=1), ops_client.create("f32", [k, n], fill=2)
    out = ops_client.call("op", name="matmul", in_=[a, b])["id"]
    assert peak_bytes(ops_client) == ops_client.pool()["live_bytes"]
    for offset in [*range(0, m * n - 64, 1000003), m * n - 64]:
        assert ops_client.values(out, offset=offset, count=64) == [2 * k] * 64


def test_a_product_that_would_take_hours_is_refused(ops_client):
    vector = dict(buffer=ops_client.create("f32", [1]), shape=[2 ** 25], strides=[0])
    matrix = dict(vector, shape=[2 ** 25] * 2, strides=[0, 0])
    with refused("too_large"):
        ops_client.call("op", name="matmul", in_=[matrix, vector])


def test_a_long_inner_product_stays_accurate(ops_client):
    tenths = np.full(1 << 19, 0.1, "f")  # added in sequence, they come out 0.5% too large
    assert run(ops_client, "matmul", tenths, np.ones_like(tenths)) == pytest.approx(52428.8, 3e-4)


def test_clients_that_multiply_one_buffer_in_place_take_turns(ops_daemon, ops_client):
    other = ops_daemon.connect()
    shared = ops_client.upload(np.eye(2, dtype="f"))
    ops_client.call("buffer.publish", id=shared, name="turns")
    users = [(ops_client, shared, ops_client.upload(SHEAR)),
             (other, other.call("buffer.open", name="turns")["id"], other.upload(SHEAR))]
    for _ in range(100):
        for client, x, shear in users:
            client.notify("op", name="matmul", in_=[x, shear], out=x)
    other.call("sync")
    ops_client.call("sync")
    assert ops_client.values(shared) == [[1, 200], [0, 1]]


def test_a_reader_sees_each_product_whole_and_in_order(ops_daemon, ops_client):
    reader = ops_daemon.connect()
    out, ones = ops_client.create("f32", [64, 64]), ops_client.create("f32", [64, 64], fill=1)
    factor = ops_client.create("f32", [64, 64])
    ops_client.call("buffer.publish", id=out, name="product")
    opened = reader.call("buffer.open", name="product")["id"]
    for value in range(1, 51):
        ops_client.notify("buffer.fill", id=factor, value=value)
        ops_client.notify("op", name="matmul", in_=[ones, factor], out=out)
        result = reader.call("buffer.read", id=opened)
        assert (np.frombuffer(result["data"], "f") == 64 * result["version"]).all()
    ops_client.call("sync")
    assert (reader.read(opened) == 64 * 50).all()


def test_products_survive_spilling(start_daemon, ops_client):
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


def test_clients_may_leave_amid_their_products(ops_daemon, ops_client):
    worker = ops_daemon.worker_pid()
    for count in range(1, 25):
        with ops_daemon.connect() as leaver:
            a, out = leaver.create("f32", [2, 20000], fill=1), leaver.create("f32", [2, 2])
            b = leaver.create("f32", [20000, 2], fill=1)
            for _ in range(count):
                leaver.notify("op", name="matmul", in_=[a, b], out=out)
    eventually(ops_daemon.holdings, (0, 0))
    assert run(ops_client, "matmul", SHEAR, SHEAR).tolist() == [[1, 2], [0, 1]]
    assert ops_daemon.worker_pid() == worker


@thorough
@pytest.mark.parametrize("batch, m", [(1, 2 ** 25 + 3), (2 ** 19 + 1, 64)])
def test_matmul_past_two_billion_elements(ops_client, rng, device, batch, m):
    if device["type"] != "gpu" or device["max_buffer_bytes"] < 12 * GIB:
        pytest.skip("needs a large GPU")
    a = ops_client.create("f32", [batch, m, 64], fill=1)
    b = ops_client.create("f32", [batch, 64, 64], fill=2)
    row, matrix = whole_numbers(rng, 64), whole_numbers(rng, (64, 64))
    last = (batch * m - 1) * 64
    ops_client.call("buffer.write", id=a, offset=last, data=row.tobytes())
    ops_client.call("buffer.write", id=b, offset=(batch - 1) * 4096, data=matrix.tobytes())
    out = ops_client.call("op", name="matmul", in_=[a, b])["id"]
    assert ops_client.values(out, offset=last, count=64) == (row @ matrix).tolist()
    for offset in range(0, last - 4096, 64 * MIB):
        expected = matrix.sum(0) if batch == 1 else np.full(64, 128)
        assert ops_client.values(out, offset=offset, count=64) == expected.tolist()
