"""What the tables of indexing, arranging and sorting leave out: views, further results, aliasing,
refusals, and the kernels of a GPU at sizes that Oclgrind cannot reach."""
import numpy as np
import pytest

import ops_table_indexing as reference
from harness import DEADLINE
from ops_driver import EVERYTHING, check, random, run, select, tables
from ops_table_sorting import argsort, argtopk, awkward
from views import Mirror, random_view
from wire import refused

FAMILIES = "indexing", "arranging", "sorting"


def scattered_about(client, rng, values):
    """The values as a view with gaps, flips and permuted axes, and the mirror that holds them."""
    mirror = Mirror(client, random(rng, values.dtype, [2 * max(values.shape) + 2] * values.ndim))
    view = random_view(rng, mirror.host, values.shape)
    view[...] = values
    client.call("buffer.write", id=mirror.id, data=mirror.host.tobytes())
    return mirror, view


def random_calls(rng):
    """Yields a name, the inputs, the parameters and NumPy's result."""
    x = random(rng, rng.choice(["u8", "i16", "f32", "c64"]), rng.integers(1, 5, 3) * [1, 1, 2])
    axis = int(rng.integers(2))
    indices = [rng.integers(-length, length, shape) for length, shape in
               zip(x.shape[axis:], [(3, 1), (4,)][:rng.integers(1, 3)])]
    mask = rng.random(x.shape[axis:axis + rng.integers(2, 4)]) < 0.5
    along = rng.integers(0, x.shape[axis], [5 if i == axis else n for i, n in enumerate(x.shape)])
    for read, write, chosen in (("gather", "scatter", indices),
                                ("take_along_axis", "put_along_axis", [along]),
                                ("gather_mask", "scatter_mask", [mask])):
        gathered = getattr(reference, read)(x, *chosen, axis=axis)
        yield read, [x, *chosen], dict(axis=axis), gathered
        if gathered.size:
            inputs = [x, random(rng, x.dtype, gathered.shape), *chosen]
            yield write, inputs, dict(axis=axis), getattr(reference, write)(*inputs, axis=axis)
    whole = x.real.astype(np.int8).astype(np.int16)
    inputs = [whole, random(rng, "i16", reference.gather(x, *indices, axis=axis).shape), *indices]
    params = dict(axis=axis, combine="add")
    yield "scatter", inputs, params, reference.scatter(*inputs, **params)
    yield "concatenate", [x, x[::-1]], dict(axis=axis), np.concatenate([x, x[::-1]], axis)
    yield "stack", [x, x[::-1]], dict(axis=axis + 2), np.stack([x, x[::-1]], axis + 2)
    yield "roll", [x], dict(shifts=[1, axis, 0]), np.roll(x, (1, axis), (0, 1))
    yield "tile", [x], dict(reps=[2, 1, 2, 1]), np.tile(x, [2, 1, 2, 1])
    yield "triu", [x], dict(k=axis), np.triu(x, axis)
    for part in x[0], x[0, 0]:
        yield "diag", [part], dict(k=1 - 2 * axis), np.diag(part, 1 - 2 * axis)


def check_views(client, rounds):
    rng = np.random.default_rng(16)
    for _ in range(rounds):
        for name, inputs, params, expected in random_calls(rng):
            placed = [scattered_about(client, rng, x) for x in inputs]
            operands = [mirror.view(view) for mirror, view in placed]
            if name in ("scatter", "put_along_axis", "scatter_mask"):
                client.call("op", name=name, in_=operands[1:], out=operands[0], params=params)
                mirror, view = placed[0]
                view[...] = expected
                mirror.check()
            else:
                result = client.call("op", name=name, in_=operands, params=params)["id"]
                np.testing.assert_array_equal(client.read(result), expected, f"{name} {operands}")


def test_views_with_any_strides(ops_client):
    check_views(ops_client, 40 if EVERYTHING else 6)


@pytest.mark.skipif(not EVERYTHING, reason="slow to compile; set CLMUX_TEST_ALL_OPS=1")
def test_a_cpu_runs_the_kernels_of_a_gpu(start_daemon, device):
    if not device["unified_memory"]:
        pytest.skip("the other tests have run them on this device")
    client = start_daemon("--cache-size", 0, "--assume-discrete").connect()
    client.socket.settimeout(5 * DEADLINE)
    check_views(client, 20)
    for row, dtype in select([row for family in FAMILIES for row in tables()[family]]):
        if dtype in ("u8", "f32", "i64"):
            check(client, row, dtype)


@pytest.mark.parametrize("dtype, bad",
                         [("i8", 5), ("i32", -6), ("i64", -2**63), ("u64", 2**64 - 1)])
def test_an_index_out_of_range_changes_nothing(ops_client, dtype, bad):
    x = np.arange(20, dtype=np.float32).reshape(4, 5)
    columns = random(np.random.default_rng(0), dtype, (4, 900)) % 5
    columns[3, 777] = bad
    table, rows, columns = map(ops_client.upload, (x, np.zeros((4, 1), np.uint8), columns))
    out = ops_client.create("f32", (4, 900), fill=7)
    for name, inputs, target in (("gather", [table, rows, columns], out),
                                 ("take_along_axis", [table, columns], out),
                                 ("scatter", [out, rows, columns], table),
                                 ("put_along_axis", [{"scalar": 1}, columns], table)):
        with refused("out_of_range", f"in[{len(inputs) - 1}]", bad, "axis 1 has 5"):
            ops_client.call("op", name=name, in_=inputs, out=target)
    assert (ops_client.read(out) == 7).all() and (ops_client.read(table) == x).all()


def test_a_scatter_reads_its_inputs_before_it_writes(ops_client):
    x = np.random.default_rng(0).permutation(5000)
    buffer = ops_client.upload(x)
    ops_client.call("op", name="scatter", in_=[buffer, buffer], out=buffer)
    assert (ops_client.read(buffer) == np.arange(5000)).all()


def test_float_scatter_sums_repeat_and_are_accurate(ops_client):
    rng = np.random.default_rng(0)
    values, labels = rng.random((200000, 3), "f"), rng.integers(0, 5, 200000)
    inputs = [ops_client.upload(values), ops_client.upload(labels)]
    results = []
    for _ in range(3):
        sums = ops_client.create("f32", (5, 3))
        ops_client.call("op", name="scatter", in_=inputs, out=sums, params=dict(combine="add"))
        results.append(ops_client.read(sums))
    assert len({result.tobytes() for result in results}) == 1
    exact = [values[labels == label].sum(0, float) for label in range(5)]
    np.testing.assert_allclose(results[0], exact, 1e-4)


def further_results(client, name, x, wanted, **params):
    """Those that are wanted of the results, by their positions."""
    ids = [100 + i if i in wanted else None for i in range(max(wanted) + 1)]
    client.call("op", name=name, in_=[client.upload(x)], out=ids, params=params)
    results = [client.read(ids[i]) for i in wanted]
    for i in wanted:
        client.call("free", id=ids[i])
    return results


@pytest.mark.parametrize("shape", [(0, 2), (), (5, 13), (70001,)])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique_gives_whichever_results_are_wanted(ops_client, shape, equal_nan):
    x = awkward(np.random.default_rng(0), "f32", shape)
    expected = list(np.unique(x, True, True, True, equal_nan=equal_nan))
    expected[2] = expected[2].reshape(shape)
    for wanted in (0, 1, 2, 3), (0, 1), (0, 2), (0, 3):
        results = further_results(ops_client, "unique", x, wanted, equal_nan=equal_nan)
        for position, result in zip(wanted, results):
            np.testing.assert_array_equal(result, expected[position], strict=True)


def test_an_unwanted_result_is_not_charged(start_daemon):
    """The input, the records and the values fit the budget, but the indices beside them do not."""
    client = start_daemon("--client-memory", "14M", "--cache-size", 0).connect()
    client.socket.settimeout(5 * DEADLINE)
    call = dict(name="topk", in_=[client.create("u8", [2**18, 4])], params=dict(k=4))
    with refused("quota_exceeded"):
        client.call("op", out=[None, 1], **call)
    assert client.call("op", **call)["shape"] == [2**18, 4]


def test_topk_gives_its_indices_too(ops_client):
    x = awkward(np.random.default_rng(0), "f32", (3, 9001))
    values, indices = further_results(ops_client, "topk", x, (0, 1), k=10)
    np.testing.assert_array_equal(indices, argtopk(x, 10))
    np.testing.assert_array_equal(values, np.take_along_axis(x, indices, 1))


def test_sorting_keeps_the_bits_of_zeros_and_nans(ops_client):
    bits = np.array([0xffc00001, 0x80000000, 0x7f800002, 0, 0x80000000, 0xbf800000], np.uint32)
    result = run(ops_client, "sort", bits.view(np.float32))
    assert result.view(np.uint32).tolist() == bits[[5, 1, 3, 4, 0, 2]].tolist()


@pytest.fixture
def gpu_client(ops_client, start_daemon, device):
    """A client whose operations run the kernels of a GPU, on any device."""
    if device["type"] != "cpu":
        return ops_client
    if not EVERYTHING:
        pytest.skip("slow to compile; set CLMUX_TEST_ALL_OPS=1")
    client = start_daemon("--cache-size", 0, "--assume-discrete").connect()
    client.socket.settimeout(5 * DEADLINE)
    return client


@pytest.mark.parametrize("dtype, shape", [
    ("f32", (1_100_003,)), ("f32", (9, 70_001)), ("u32", (2, 600_001)), ("f64", (2_100_001,)),
    ("f16", (5, 20_480)), ("i8", (4097,))])
def test_the_radix_sort_of_long_lines(gpu_client, dtype, shape):
    client, rng = gpu_client, np.random.default_rng(17)
    x = awkward(rng, dtype, shape)
    for descending in False, True:
        order = argsort(x, descending=descending)
        expected = np.take_along_axis(x, order, -1)
        np.testing.assert_array_equal(run(client, "argsort", x, descending=descending), order)
        assert run(client, "sort", x, descending=descending).tobytes() == expected.tobytes()
    values, indices = further_results(client, "topk", x, (0, 1), k=1000)
    np.testing.assert_array_equal(indices, order[..., :1000])
    assert values.tobytes() == expected[..., :1000].tobytes()


def test_a_scatter_orders_many_indices_by_the_radix_sort(gpu_client):
    rng = np.random.default_rng(17)
    indices, values = rng.integers(0, 70_000, 300_001), rng.integers(-99, 99, 300_001, np.int32)
    out = gpu_client.create("i32", 70_000)
    gpu_client.call("op", name="scatter", in_=list(map(gpu_client.upload, (values, indices))),
                    out=out, params=dict(combine="add"))
    np.testing.assert_array_equal(gpu_client.read(out), np.bincount(indices, values, 70_000))


def zeros(*shape):
    return np.zeros(shape, np.float32)


def whole(*shape):
    return np.zeros(shape, np.int64)


@pytest.mark.parametrize("name, inputs, params, code, words", [
    ("gather", [zeros(3), whole(1), whole(1)], {}, "out_of_range", "no 2 axes"),
    ("gather", [zeros(3, 3), whole(2), whole(3)], {}, "invalid_argument", "does not broadcast"),
    ("gather", [zeros(0), whole(1)], dict(mode="clip"), "out_of_range", "no elements to index"),
    ("gather", [zeros(2, 0), whole(1) + 2], {}, "out_of_range", "the index 2"),
    ("gather", [zeros(3), zeros(1)], {}, "type_mismatch", "indices"),
    ("gather", [zeros(*[1] * 8), whole(1, 1)], {}, "too_large", "more than 8 axes"),
    ("take_along_axis", [zeros(2, 3), whole(3)], {}, "invalid_argument", "needs the axes"),
    ("take_along_axis", [zeros(2, 3), whole(3, 3)], {}, "invalid_argument", "must broadcast"),
    ("gather_mask", [zeros(2, 3), whole(3)], {}, "invalid_argument", "mask has the shape [3]"),
    ("bincount", [whole(2) - 4], {}, "out_of_range", "holds -4"),
    ("bincount", [whole(2) + 2**62], {}, "too_large", "2^31 bins"),
    ("bincount", [whole(2, 2)], {}, "invalid_argument", "one axis"),
    ("bincount_weighted", [whole(2), zeros(3)], {}, "invalid_argument", "weights"),
    ("concatenate", [zeros(2, 3), zeros(2, 4)], {}, "invalid_argument", "only along the axis"),
    ("concatenate", [zeros(), zeros()], {}, "out_of_range", "no axis 0"),
    ("stack", [zeros(2), zeros(3)], {}, "invalid_argument", "must be the same"),
    ("stack", [zeros(2)], dict(axis=2), "out_of_range", "no axis 2"),
    ("repeat", [zeros(2)], dict(repeats=2**63), "too_large", "2^64"),
    ("repeat_counts", [zeros(2), np.array([3, -1])], {}, "out_of_range", "negative"),
    ("repeat_counts", [zeros(2), whole(3)], {}, "invalid_argument", "must be [2]"),
    ("pad", [zeros(2), 0], dict(widths=[1]), "invalid_argument", "must have 2"),
    ("pad", [zeros(2), 0], dict(widths=[1, -1]), "invalid_argument", "widths[1] is -1"),
    ("pad", [zeros(2), zeros()], dict(widths=[1, 1]), "invalid_argument", "not a buffer"),
    ("pad", [zeros(0), 0], dict(widths=[1, 1], mode="wrap"), "invalid_argument", "is empty"),
    ("pad", [zeros(2), 0], dict(widths=[2**63 - 1] * 2), "too_large", "2^64"),
    ("tile", [zeros(4)], dict(reps=[2**62]), "too_large", "2^64"),
    ("tril", [zeros(4)], {}, "invalid_argument", "two axes"),
    ("diag", [zeros(1, 1, 1)], {}, "invalid_argument", "one axis or two"),
    ("sort", [zeros(2).astype("F")], {}, "type_mismatch", "c64"),
    ("topk", [zeros(2, 3)], dict(k=4), "out_of_range", "only 3"),
    ("argpartition", [zeros(2, 3)], dict(kth=-4), "out_of_range", "only 3"),
    ("searchsorted", [zeros(2, 2), zeros(1)], {}, "invalid_argument", "one axis"),
    ("quantile", [zeros(2)], dict(q=[0.5, 50]), "out_of_range", "q holds 50"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals_name_their_cause(ops_client, name, inputs, params, code, words):
    with refused(code, words):
        run(ops_client, name, *inputs, **params)


def test_a_scatter_refuses_what_does_not_fit(ops_client):
    x, three = ops_client.upload(zeros(4)), ops_client.upload(zeros(3) + 1)
    indices, mask = ops_client.upload(whole(2)), ops_client.upload(whole(4) + 1)
    with refused("invalid_argument", "values has the shape [3]", "[2]"):
        ops_client.call("op", name="scatter", in_=[three, indices], out=x)
    with refused("invalid_argument", "values has the shape [3]", "[4]"):
        ops_client.call("op", name="scatter_mask", in_=[three, mask], out=x)
    with refused("type_mismatch", "bitwise_or"):
        ops_client.call("op", name="scatter", in_=[{"scalar": 1}, indices], out=x,
                        params=dict(combine="bitwise_or"))
    with refused("type_mismatch", "values is f32", "i64"):
        ops_client.call("op", name="scatter", in_=[{"buffer": three, "shape": [2]}, indices],
                        out=mask, params=dict(combine="mul"))
    rows, columns = (dict(buffer=indices, shape=shape, strides=[0, 0])
                     for shape in ([2**22, 1], [1, 2**22]))
    with refused("too_large", "the selected shape [4194304, 4194304]"):
        ops_client.call("op", name="scatter", in_=[{"scalar": 1}, rows, columns],
                        out=dict(buffer=x, shape=[2, 2]), params=dict(mode="wrap"))
    assert not ops_client.read(x).any()
