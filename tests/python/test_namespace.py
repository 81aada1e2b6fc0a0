"""The functions of `clmux` against NumPy's, and what the array API standard asks besides.

The daemon's tests cover the operations themselves, so these use few dtypes and compile little."""
import os
import pickle

import clmux
import numpy as np
import pytest
from support import DTYPES, numpy_2_promotion, random, run_script, same

HOST = np.int32([[[3, 1, 4, 1], [5, 9, 2, 6], [5, 3, 5, 8]],
                 [[9, 7, 9, 3], [2, 3, 8, 4], [6, 2, 6, 4]]])
ORDER = np.argsort(HOST, 1)
IS_EXHAUSTIVE = bool(os.getenv("CLMUX_TEST_ALL_OPS"))

# Each runs with NumPy and with clmux as `xp`.
CALLS = """
xp.reshape(x, (4, -1), order="F"); xp.ravel(x.swapaxes(0, 2), "K"); x[:, 1].flatten()
xp.moveaxis(x, (0, 1), (-1, 0)); xp.expand_dims(x, (0, -1)); xp.squeeze(x[:1, :, :1], -1)
xp.flip(x, (0, 2)); xp.flip(x[0, 0, 0, ...]); x.diagonal(1, 2, 1); x.diagonal(-9)
xp.broadcast_arrays(x[:, :1], x[0]); xp.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0])
xp.concatenate([x, HOST[:1], x[:0]]); xp.concatenate([x[0], x], None); xp.stack([x[0]] * 19, -1)
xp.roll(x, 5); xp.roll(x, (1, -2, 7), (0, 2, 2)); xp.tile(x[0], (2, 1, 3)); xp.tile(x, 2)
xp.repeat(x, 2); x.repeat([2, 0, 1], 1); xp.pad(x, ((0, 1), (2, 0), (1, 5)), "reflect")
xp.pad(x[0], 1, constant_values=((1, 2), (3, 4))); xp.pad(x, (1, 0), constant_values=7)
xp.tril(x, -1); xp.triu(x[0, 0], 1); xp.diag(x[0, 0], -1); xp.diag(x[0], 1)
xp.eye(2, 3, k=1, dtype="i4"); xp.full_like(x, 7.5); xp.zeros_like(x, shape=2); xp.ones_like(x, "?")
xp.asarray([x[0], x[1]]); xp.full((2, 4), x[0, 0]); xp.take_along_axis(x, ORDER[:1], 1)
xp.arange(x[0, 0, 0]); xp.nonzero(x); xp.where(x[0]); x.compress([0, 1], 1)
xp.sort(x, 1); xp.sort(x, None); xp.argsort(x, kind="stable"); xp.partition(x, 0)[..., 0]
xp.searchsorted(x[0, 0], x, "right", [1, 3, 0, 2]); xp.searchsorted(x[0, 0, 1:3], np.int32(2))
xp.unique(x); xp.unique(x.ravel(), True, True, True); xp.isin(x, x[0, 0], invert=True)
"""
# Each of these has a kernel or more of its own to compile.
COSTLY_CALLS = """
x.trace(1, 1, 2); xp.where(x > 4, x, -1); xp.unique(x % 2 + x % 3 * 1j, True, False, True)
xp.isin(x[0] * 1j, [5j, 5, np.nan]); xp.unique(xp.where(x > 4, np.nan, x) * 1j).real[:4]
xp.bincount(x.ravel(), minlength=12); xp.diff(x, 2, 1, prepend=x[:, :1]); xp.diff(x > 4)
x.sum((0, 2), keepdims=True); x.sum(1, "i4", initial=3, where=HOST > 4); x[:0].max(0, initial=2)
x.prod(-1); x.min(where=HOST > 4, initial=7); (x > 4).all(2); xp.count_nonzero(x > 4, 1)
x.cumprod(0); x.clip(2, x[0]); x.clip(None, 4); x // 2 + x % 3 - (x << 1 & ~x); divmod(7, x)
"""
FLOAT_CALLS = """
x.var(1, ddof=1); xp.nanstd(x, keepdims=True); xp.nanmean(x, (0, 2)); xp.nanargmax(x, 1)
x.mean(2, where=HOST > 2); xp.median(x, (0, 2), keepdims=True); xp.nanmedian(x); x.round(1)
xp.percentile(x, [[10, 75]], 1).astype("f4"); xp.quantile(x, 0.4, method="lower"); x ** 0.5
x ** 3
"""
# These leave an empty array empty, so the daemon checks them but compiles nothing.
CALLS_OF_NOTHING = """
x.take([1], 1); x[:, [1], [0]]; xp.take_along_axis(x, np.zeros((1, 1, 1), int), 2); x.repeat(2, 1)
xp.roll(x, 1, 1); xp.tile(x, 2); xp.pad(x, ((0, 0), (1, 0), (0, 1))); xp.stack([x, x]); xp.triu(x)
x.prod(1); x.sum((1, 2), "c16", keepdims=True); x.var(2); xp.nanstd(x, 1); xp.nanmean(x, 1)
x.any(1); xp.count_nonzero(x, 2); x.cumprod(1); xp.nancumsum(x, 2); x.trace(0, 1, 2); xp.diff(x)
x.round(); x ** 3; xp.where(x, x, x); xp.isin(x, x); xp.multiply(x, x, dtype="c16"); x.astype("c8")
"""
REAL_CALLS_OF_NOTHING = """
xp.sort(x); x.argsort(); xp.nanmax(x, 1); x.clip(x, x); xp.median(x, 2); x // x; x.mean(2, "f4")
"""


def calls(text):
    return [call for line in text.splitlines() if line for call in line.split("; ")]


def check(gpu, call, host):
    print(call)  # which pytest shows if it fails
    expected = eval(call, globals() | {"xp": np, "x": host})
    actual = eval(call, globals() | {"xp": clmux, "x": gpu.asarray(host)})
    if not isinstance(expected, (tuple, list)):
        expected, actual = [expected], [actual]
    for got, wanted in zip(actual, expected, strict=True):
        same(got, wanted, 1e-5 * (host.dtype.kind == "f"))


@pytest.mark.parametrize("call", calls(CALLS + COSTLY_CALLS * IS_EXHAUSTIVE))
def test_functions_of_integers(gpu, call):
    check(gpu, call, HOST)


@pytest.mark.skipif(not IS_EXHAUSTIVE, reason="needs CLMUX_TEST_ALL_OPS=1")
def test_functions_of_floats(gpu):
    for call in calls(FLOAT_CALLS):
        check(gpu, call, random(HOST.shape))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_numpy_the_client_and_the_daemon_agree_on_shapes_and_types(gpu, dtype):
    if not gpu.device["fp64"]:
        pytest.skip("expects NumPy's float64")
    host = np.zeros((0, 2, 2), dtype)
    for call in calls(CALLS_OF_NOTHING + REAL_CALLS_OF_NOTHING * (dtype.kind != "c")):
        with numpy_2_promotion():
            check(gpu, call, host)
    same(clmux.frame(gpu.asarray(host), 2, 1), host[..., None, :])


def test_functions_that_write(gpu):
    host, x = HOST.copy(), gpu.asarray(HOST)
    for xp, each in (np, host), (clmux, x):
        each[0].sort(0)
        each[:, 1].put([0, -1, 3], [10, 20])
        xp.put_along_axis(each, ORDER[:, :1], -1, 1)
    np.add.at(host, (0, [1, 1, 2]), host[1])
    clmux.add_at(x, (0, [1, 1, 2]), x[1])
    same(x, host)


def test_what_numpy_1_lacks(gpu):
    x = gpu.asarray(HOST[0, 0])
    same(clmux.cumulative_prod(x, include_initial=True), [1, 3, 3, 12, 12])
    same(clmux.argsort(x, descending=True), [2, 0, 1, 3])
    assert [each.tolist() for each in clmux.top_k(x, 2)] == [[4, 3], [2, 0]]
    assert [each.tolist() for each in clmux.unique_all(x.reshape(2, 2))] == [
        [1, 3, 4], [1, 0, 2], [[1, 0], [2, 0]], [2, 1, 1]]
    assert [each.item() for each in clmux.unstack(x)] == [3, 1, 4, 1]


@pytest.mark.parametrize("call", calls("""
xp.concatenate([x, x[:, 1:]]); xp.stack([x, x[0]]); xp.concatenate([]); xp.squeeze(x, 0)
xp.moveaxis(x, 0, (1, 2)); xp.broadcast_to(x, (3, 4)); x.mT.reshape(-1, copy=False); x[0, 0].mT
xp.repeat(x, [1, 2]); xp.repeat(x, -1); xp.pad(x, -1); xp.pad(x[:0], 1, "edge"); xp.top_k(x, 5)
xp.quantile(x, 1.5); xp.cumulative_sum(x); x.max(where=HOST > 1); xp.searchsorted(x, 1)
xp.asarray(x, "f4", copy=False); xp.asarray([1], copy=False); xp.take(x, [0], mode="fold")
x.__array_namespace__(api_version="2020.01"); xp.isdtype(x.dtype, "whole"); x.diagonal().fill(0)
"""))
def test_mistakes_are_refused_by_the_call_itself(gpu, call):
    with pytest.raises(clmux.InvalidArgumentError):
        eval(call, globals() | {"xp": clmux, "x": gpu.asarray(HOST)})


def test_every_elementwise_operation_is_a_function_with_the_catalogues_types(gpu):
    entries = [entry for entry in gpu.call("op.list", promote=True)["ops"]
               if entry["elementwise"] and not entry["params"]]
    assert len(entries) > 80 and not hasattr(clmux, "no_such_operation")
    for entry in entries:
        if entry["name"] == "float_power" and not gpu.device["fp64"]:
            continue
        for name in entry["name"], *entry["aliases"]:
            result = getattr(clmux, name)(*[gpu.zeros(0, "f4" if "f32" in entry["results"] else
                                                      "i2")] * len(entry["in"]))
            same(result, np.zeros(0, result.dtype))
    assert pickle.loads(pickle.dumps([clmux.sin, clmux.var])) == [clmux.sin, clmux.var]


def test_questions_about_types(gpu):
    x = gpu.zeros(1, "f4")
    assert x.__array_namespace__() is clmux and x.device is gpu
    assert clmux.result_type(x, 1j, clmux.int16) == clmux.complex64
    assert clmux.result_type(clmux.bool, 1) == clmux.int64
    assert (clmux.finfo(x).eps, clmux.iinfo(clmux.uint8).max) == (2**-23, 255)
    assert clmux.isdtype(x.dtype, ("bool", "numeric")) and not clmux.can_cast(x, clmux.int64)
    info = clmux.__array_namespace_info__()
    assert info.devices()[0] is info.default_device() is gpu
    assert list(info.dtypes(kind=("bool", "unsigned integer"))) == [
        "uint8", "uint16", "uint32", "uint64", "bool"]
    assert not {"bool", "pow", "random", "round"} & set(clmux.__all__)


def test_dlpack_copies_by_way_of_the_host(gpu):
    x = clmux.from_dlpack(HOST[:, ::2])
    same(x, HOST[:, ::2])
    assert np.array_equal(np.from_dlpack(x[::-1]), HOST[::-1, ::2])
    for attempt in (lambda: x.__dlpack__(copy=False), lambda: x.__dlpack__(dl_device=(2, 0)),
                    lambda: clmux.from_dlpack(HOST, copy=False)):
        with pytest.raises(BufferError):
            attempt()
    with clmux.connect() as other:
        assert x.to_device(gpu) is x and x.to_device(other).device is other
        same(clmux.from_dlpack(x, device=other), HOST[:, ::2])


def test_the_default_connection_outlives_forks_and_closing(daemon):
    assert run_script("""
        import os, warnings, clmux
        warnings.filterwarnings("ignore", ".*multi-threaded")
        first = clmux.full(1, 1).device
        if (pid := os.fork()) == 0:
            print(clmux.full(1, 2).item(), clmux.default_connection() is first, flush=True)
            os._exit(0)
        os.waitpid(pid, 0)
        with clmux.connect():
            print(clmux.full(1, 3).item(), clmux.default_connection() is first)
        first.close()
        print(clmux.full(1, 4).item())
    """).split() == ["2", "False", "3", "True", "4"]


def test_a_daemon_without_arrays_still_does_the_released_work(gpu):
    """A daemon that is asked for no promotion behaves as those did."""
    gpu._has_arrays = False
    host = (HOST if IS_EXHAUSTIVE else HOST[..., :0]).copy()
    x = gpu.asarray(host)
    x[1], host[1] = x[0, 0], host[0, 0]
    for call in calls("""
x[0] * x[1] + 1; ~(x > 4) & (x < 9); x.sum((0, 1)); (x > 4).any(1); x.argmax(0); x.T; x[[1, 0]]
xp.where(x > 4, 1, 0); x[1, 1:].copy(); x.cumsum(1)
"""):
        same(eval(call, {"xp": clmux, "x": x}), eval(call, {"xp": np, "x": host}))
    for attempt in lambda: gpu.zeros(4)[::2], lambda: x % 2, lambda: clmux.sort(x):
        with pytest.raises(clmux.UnsupportedError, match="too old"):
            attempt()
