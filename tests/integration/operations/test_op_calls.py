"""What `op` does around a kernel: its checks, `out`, broadcasting, and the windows' promises."""
import numpy as np
import pytest

from harness import ROOT
from ops_driver import EVERYTHING, assert_matches, random, run
from wire import GIB, refused


@pytest.fixture
def client(ops_client):
    return ops_client


def op(client, name, inputs=(), out=None, **params):
    return client.call("op", name=name, in_=inputs, out=out, params=params)


def view(client, buffer, offset, shape, **arguments):
    return client.call("buffer.view", src=buffer, offset=offset, shape=shape, **arguments)["id"]


def scalar(value):
    return {"scalar": value}


@pytest.mark.parametrize("name, inputs, params, code, words", [
    ("plus", [1, 1], {}, "not_found", ['"plus"', "op.list"]),
    ("add", [1], {}, "invalid_argument", ["add", "1 items", "[a, b]"]),
    ("add", [1, 99], {}, "not_found", ["in[1]", "99"]),
    ("add", [1, 1.5], {}, "invalid_argument", ["in[1]", "scalar"]),
    ("add", [1, 3], {}, "type_mismatch", ["f32", "i8"]),
    ("add", [1, 2], {}, "invalid_argument", ["[2, 3]", "[4]"]),
    ("add", [3, scalar(128)], {}, "out_of_range", ["128", "i8"]),
    ("add", [3, scalar(0.5)], {}, "type_mismatch", ["0.5", "i8"]),
    ("add", [1, 1], dict(axis=0), "invalid_argument", ['"axis"', "none"]),
    ("pow", [3, scalar(-1)], {}, "out_of_range", ["negative", "i8"]),
    ("sigmoid", [3], {}, "type_mismatch", ["i8", "f16 f32 f64"]),
    ("cast", [1], {}, "invalid_argument", ["dtype"]),
    ("cast", [scalar(1)], dict(dtype="u8"), "invalid_argument", ["buffer id", "scalar"]),
    ("window.hann", [], dict(length=-1), "invalid_argument out_of_range", ["length", "-1"]),
    ("window.hann", [], dict(length=4, dtype="i32"), "type_mismatch", ["i32", "f16 f32 f64"]),
    ("window.hann", [], dict(length=2**64 - 1), "too_large", [2**64 - 1]),
    ("window.hann", [], dict(length=2**40), "too_large", [2**40]),
    ("arange", [], dict(stop=4, step=0), "invalid_argument", ["step"]),
    ("arange", [], dict(stop=float("nan")), "invalid_argument", ["finite"]),
    ("arange", [], dict(stop=1e300), "too_large", ["1e+300"]),
    ("arange", [], dict(stop=257, dtype="u8"), "out_of_range", ["257", "u8"]),
    ("arange", [], dict(stop=-130, step=-1, dtype="i8"), "out_of_range", ["-130", "i8"]),
    ("arange", [], dict(start=-1, stop=2**64 - 1, dtype="i64"), "out_of_range", ["i64"]),
    ("arange", [], dict(stop=4, step=0.5, dtype="i32"), "type_mismatch", ["0.5", "i32"]),
])
def test_refusals(client, name, inputs, params, code, words):
    for id, (dtype, shape) in enumerate([("f32", [2, 3]), ("f32", [4]), ("i8", [2, 3])], 1):
        client.create(dtype, shape, id=id)
    with refused(code, *words):
        op(client, name, inputs, out=7, **params)
    with refused("not_found"):
        client.call("buffer.info", id=7)


def test_the_catalogue_describes_an_operation(client):
    catalogue = {entry["name"]: entry for entry in client.call("op.list")}
    assert catalogue["window.hann"]["params"] == [
        dict(name="length", type="count", required=True),
        dict(name="periodic", type="flag", required=False, default=False),
        dict(name="dtype", type="dtype", required=False, default="f32")]
    assert catalogue["complex"]["results"] == dict(f32="c64", f64="c128")
    assert catalogue["complex"]["in"] == [dict(name=name, scalar=True) for name in ("re", "im")]


def test_a_free_id_is_created_for_a_pipeline(client):
    client.notify("op", name="arange", out=1, params=dict(stop=4))
    client.notify("op", name="add", in_=[1, 1], out=2)
    assert op(client, "add", [2, 1], out=2) == dict(id=2, dtype="f32", shape=[4], count=4, bytes=16)
    assert client.values(2) == [0, 3, 6, 9]


def test_an_unfit_out_is_refused_and_left_alone(client):
    a = client.create("f32", [2, 3])
    for dtype, shape, code in ("i32", [2, 3], "type_mismatch"), ("f32", [6], "invalid_argument"):
        out = client.create(dtype, shape, fill=9)
        with refused(code, f"{dtype} of shape {shape}", "f32 of shape [2, 3]"):
            op(client, "add", [a, a], out)
        assert (client.read(out) == 9).all()
    with refused("permission_denied"):
        op(client, "add", [a, a], client.create("f32", [2, 3], fill=1, immutable=True))
    with refused("type_mismatch", "out"):
        op(client, "add", [a, a], client.share(64)[0])
    with refused("invalid_argument", "out"):
        op(client, "add", [a, a], 0)


@pytest.mark.parametrize("a, b, out", [(0, 0, 0), (0, 1024, 1024), (1, 0, 0), (0, 3, 1), (1, 1, 1),
                                       (1, 5001, 10003), (1024, 0, 256)])
def test_views_may_overlap_and_start_anywhere(client, a, b, out):
    values, count = random(np.random.default_rng(0), "f32", 16000), 4099
    whole = client.upload(values)
    op(client, "add", [view(client, whole, at, [count]) for at in (a, b)],
       view(client, whole, out, [count]))
    values[out:out + count] = values[a:a + count] + values[b:b + count]
    assert_matches(client.read(whole), values)


def test_a_broadcast_input_may_be_part_of_out(client):
    values = random(np.random.default_rng(0), "f32", (300, 20))
    matrix = client.upload(values)
    op(client, "add", [matrix, view(client, matrix, 0, [20])], matrix)
    assert_matches(client.read(matrix), values + values[0])


def test_scalars_take_the_dtype_of_the_buffers_or_of_out(client):
    assert run(client, "sub", 2**64 - 1, np.array([1], np.uint64)).tolist() == [2**64 - 2]
    assert run(client, "div", np.array([64], np.uint8), 256).tolist() == [0.25]
    assert run(client, "div", -0.5, np.array([2], np.uint8)).tolist() == [-0.25]
    assert run(client, "mul", np.array([1 + 2j], np.complex64), 1j).tolist() == [-2 + 1j]
    mask, out = client.upload(np.array([0, np.nan], np.float32)), client.create("i16", 2)
    op(client, "where", [mask, scalar(5), {"scalar": -6, "absent": None}], out)
    assert client.values(out) == [-6, 5]


@pytest.mark.parametrize("name, scalars, dtype, expected", [
    ("sqrt", [2], "f64", 2**0.5), ("complex", [0.1, 0.2], "c128", 0.1 + 0.2j),
    ("abs", [-2**40 - 1], "i64", 2**40 + 1), ("lt", [0.25, 0.5], "u8", 1)])
def test_only_scalars_take_the_dtype_that_out_needs(client, name, scalars, dtype, expected):
    out = client.create(dtype, [])
    op(client, name, [scalar(value) for value in scalars], out)
    assert client.read(out)[()] == expected


def test_a_scalar_condition_is_true_unless_zero(client):
    x = np.ones(1, np.float32)
    for condition in 0, -0.0, 0j, False, 256, -1, 1e-300, np.nan, 1j, True:
        assert run(client, "where", condition, x, -x) == (1 if condition else -1), condition


def test_negative_integer_powers_round_towards_zero(client):
    base, exponent = np.array([[1, -1, -1, 2, 0], [-5, -3, -2, -1, -1]], np.int32)
    assert run(client, "pow", base, exponent).tolist() == [1, -1, 1, 0, 0]


@pytest.mark.parametrize("rows, columns", [pytest.param(2**10 + 1, 2**16 + 1, id="two-launches"),
                                           pytest.param(2**15 + 1, 2**16, id="past-2-to-the-31")])
def test_long_results(client, device, rows, columns):
    if rows * columns > GIB and device["type"] == "cpu" and not EVERYTHING:
        pytest.skip("takes seconds on a CPU; set CLMUX_TEST_ALL_OPS")
    if rows * columns > device["max_buffer_bytes"]:
        pytest.skip("needs a larger device")
    rng = np.random.default_rng(0)
    column, row = random(rng, "u8", (rows, 1)), random(rng, "u8", columns)
    out = op(client, "add", [client.upload(column), client.upload(row)])["id"]
    op(client, "add", [out, out], out)
    for at in 0, rows // 2 - 1, rows // 2, rows - 2, rows - 1:
        assert_matches(client.read(out, offset=at * columns, count=columns), 2 * (column[at] + row))


def test_the_periodic_hann_window_of_five(client):
    window = run(client, "window.hann", length=5, periodic=True)
    assert window.dtype == np.float32
    np.testing.assert_allclose(window, [0, 0.3454915, 0.9045085, 0.9045085, 0.3454915], 4e-7)


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman"])
def test_a_symmetric_window_is_exactly_so(client, name):
    for length in 6, 1031, 4096:
        window = run(client, f"window.{name}", length=length)
        assert window.tobytes() == window[::-1].tobytes()


def test_the_longest_window_is_accurate_in_f32(client):
    """It would take 16 GiB, so this samples the function that the kernels share."""
    source = (ROOT / "kernels/window.cl").read_text().replace(
        '#include "prelude.clh"', (ROOT / "kernels/prelude.clh").read_text())
    program = client.build(source + """
        kernel void sample(global float *out, global const ulong *at, ulong period)
        { out[get_global_id(0)] = haversine(at[get_global_id(0)], period); }""", options="-DT=f32")
    period = 2**32 - 2
    at = np.append(np.random.default_rng(0).integers(0, period, 251),
                   [0, 1, 2**31, period - 1, period]).astype(np.uint64)
    out = client.create("f32", at.size)
    client.run(program, "sample", [{"buffer": out}, {"buffer": client.upload(at)}, period], at.size)
    expected = np.sin(np.pi * np.minimum(at, period - at) / period) ** 2
    assert_matches(client.read(out), expected.astype(np.float32), ulps=8)
