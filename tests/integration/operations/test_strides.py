"""Views with offsets and strides, as operands, results, kernel arguments, reads and writes."""
import numpy as np
import pytest

from harness import Daemon
from ops_driver import EVERYTHING, assert_matches, random
from views import Mirror, random_view
from wire import refused


@pytest.fixture(scope="module")
def discrete_daemon():
    with Daemon("--assume-discrete") as daemon:
        yield daemon


@pytest.fixture(params=["own"] + ["discrete"] * EVERYTHING)
def client(request, device):
    """On a CPU, the second runs the kernels that are meant for a GPU, as Oclgrind always does."""
    if request.param == "own":
        return request.getfixturevalue("ops_client")
    if device["type"] != "cpu":
        pytest.skip("the device runs those kernels anyway")
    return request.getfixturevalue("discrete_daemon").connect()


def mirror(client, shape, dtype="f32"):
    return Mirror(client, random(np.random.default_rng(0), dtype, shape))


def test_random_views_may_overlap_in_any_way(client):
    rng = np.random.default_rng(1)
    whole = mirror(client, (90, 100))
    for _ in range(200 if EVERYTHING else 7):
        shape = rng.integers(20, 46, 2) if rng.random() < 0.8 else rng.integers(1, 4, 2)
        a, b, out = (random_view(rng, whole.host, shape) for _ in range(3))
        b = b[:1] if rng.random() < 0.3 else b
        client.call("op", name="sub", in_=[whole.view(a), whole.view(b)], out=whole.view(out))
        out[...] = a - b
        whole.check()


def test_eight_axes_in_any_order(client):
    x, out = mirror(client, (3, 2, 4, 2, 3, 2, 5, 3), "i16"), mirror(client, 9000, "f32")
    source = x.host.transpose(5, 0, 7, 2, 1, 6, 4, 3)[::-1, :, ::-1]
    target = out.host[1:2 * source.size:2].reshape(source.shape)
    client.call("op", name="copy", in_=[x.view(source)], out=out.view(target))
    target[...] = source
    out.check()


def test_assignment_broadcasts_and_casts(ops_client):
    m, row = mirror(ops_client, (5, 7), "i32"), mirror(ops_client, 7)
    for source, value in (row.id, row.host), ({"scalar": -2.9}, -2), ({"scalar": True}, 1):
        ops_client.call("op", name="copy", in_=[source], out=m.view(m.host[::2]), promote=True)
        m.host[::2] = value
        m.check()


def test_a_view_may_have_another_dtype(ops_client):
    z = mirror(ops_client, 6, "c64")
    ops_client.call("op", name="copy", in_=[z.view(z.host.real)], out=z.view(z.host.imag[::-1]))
    z.host.imag[::-1] = z.host.real
    z.check()


def test_a_family_without_strides_gets_copies(ops_client):
    x, out = mirror(ops_client, (6, 9)), mirror(ops_client, (9, 20), "f64")
    source, target = x.host[::-1, 1::2], out.host[::3, 12:0:-1].T.reshape(6, 2, 3)
    assert np.shares_memory(target, out.host)
    ops_client.call("op", name="frame", in_=[x.view(source)], out=out.view(target), promote=True,
                    params=dict(length=3, hop=1))
    target[...] = np.lib.stride_tricks.sliding_window_view(source, 3, -1)
    out.check()


def test_reading_and_writing(ops_client):
    m = mirror(ops_client, (7, 9))
    for view in m.host[::-2, 1:], m.host.T, m.host[2:4], m.host[:0], m.host[3, 4, ...]:
        assert_matches(ops_client.read(m.view(view)), view)
        view += 1
        ops_client.call("buffer.write", id=m.view(view), data=view.tobytes())
        m.check()
    repeated = np.broadcast_to(m.host[0], (3, 9))
    assert ops_client.values(m.view(repeated), offset=7, count=4) == repeated.flat[7:11].tolist()
    with refused("invalid_argument", "whole", "63"):
        ops_client.call("buffer.write", id=m.view(m.host.T), data=[1])


def test_a_kernel_gets_a_contiguous_copy(ops_client):
    program = ops_client.build("""
        kernel void mix(global float *a, global float *b, global const float *c)
        { size_t i = get_global_id(0); a[i] += c[i]; b[i] *= 2; }
        kernel void pun(global float *a, global int *b) { a[0] = 1; b[1] = 2; }""")
    m = mirror(ops_client, (6, 6))
    h = m.host
    for a, b, c in (h[:, 0], h[:, 1], h[0, ::-1]), (h[:, 2], h[:, 2], h[5]), (h[1], h[2], h[:, 5]):
        ops_client.run(program, "mix", [m.view(x) for x in (a, b, c)], 6, timing=True)
        a += c.copy()
        b *= 2
        m.check()
    with refused("unsupported", "args[0]", "overlaps args[1]"):
        ops_client.run(program, "mix", [m.view(h[:, 0]), m.view(h[0]), m.view(h[1])], 6)
    with refused("unsupported", "args[0]", "overlaps args[1]"):
        ops_client.run(program, "pun", [m.view(h[:, 0]), m.view(h[:, 0].view(np.int32))])
    with refused("invalid_argument", "args[0]", "twice"):
        ops_client.run(program, "mix", [m.view(np.broadcast_to(h[0, :1], 6))] * 3, 6)
    m.check()


@pytest.mark.parametrize("fields, code, words", [
    (dict(offset=12, shape=[1]), "out_of_range", ["offset 12", "12 elements"]),
    (dict(shape=[3, 4], strides=[4, -1]), "out_of_range", ["[4, -1]"]),
    (dict(offset=1, shape=[3, 4]), "out_of_range", ["[3, 4]"]),
    (dict(shape=[3], strides=[2**63 - 1]), "out_of_range", [2**63 - 1]),
    (dict(offset=5, shape=[3], strides=[-2**63]), "out_of_range", [-2**63]),
    (dict(shape=[7], dtype="f64"), "out_of_range", ["6 elements of f64"]),
    (dict(shape=[2**40, 2**40], strides=[0, 0]), "too_large", [2**40]),
    (dict(shape=[3, 4], strides=[1]), "invalid_argument", ["1 strides", "[3, 4]"]),
    (dict(stride=[1]), "invalid_argument", ['"stride"']),
])
def test_a_view_stays_inside_its_buffer(ops_client, fields, code, words):
    """The buffer is itself a part of a larger one, which the view must not reach either."""
    inner = ops_client.call("buffer.view", src=ops_client.create("f32", 64), offset=16, count=12)
    view = dict(buffer=inner["id"], **fields)
    with refused(code, "in[0]", *words):
        ops_client.call("op", name="neg", in_=[view])
    with refused(code, "out", *words):
        ops_client.call("op", name="copy", in_=[{"scalar": 1}], out=view)
    with refused(code, *words):
        ops_client.read(view)


@pytest.mark.parametrize("strides", [[0, 1], [1, 1], [2, -1]])
def test_a_result_must_not_overlap_itself(ops_client, strides):
    out = dict(buffer=ops_client.create("f32", 12), offset=2, shape=[3, 3], strides=strides)
    with refused("invalid_argument", "out", "twice"):
        ops_client.call("op", name="copy", in_=[{"scalar": 1}], out=out)
