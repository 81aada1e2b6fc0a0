"""What the client adds to the built-in operations: NumPy's names, promotion and shapes."""
import itertools
import operator

import clmux
import numpy as np
import pytest
from support import DTYPES, numpy_2_promotion, random, same

BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.lt,
          operator.eq, np.maximum]
UNARY = [operator.neg, abs, np.sqrt, np.tanh, np.conj, lambda x: x.real, lambda x: x.imag,
         lambda x: x.sum(1), lambda x: x.mean(1), lambda x: x.max(1), lambda x: x.argmin(1),
         lambda x: x.cumsum(1), lambda x: x.astype(bool), lambda x: x.T]


@pytest.fixture
def doubles(gpu):
    if not gpu.device["fp64"]:
        pytest.skip("expects NumPy's float64; test_single_precision.py covers this device")


def check_like_numpy(gpu, function, *values):
    """The arrays are empty, so the daemon checks each call but compiles nothing."""
    arrays = [gpu.asarray(value) if np.ndim(value) else value for value in values]
    try:
        with numpy_2_promotion():
            expected = function(*values)
    except TypeError:
        with pytest.raises(clmux.TypeMismatchError):
            function(*arrays)
    else:
        same(function(*arrays), expected)


def is_ordered_complex(function, *values):
    return function in (operator.lt, np.maximum) and any(map(np.iscomplexobj, values))


@pytest.mark.parametrize("function", BINARY, ids=lambda function: function.__name__)
@pytest.mark.usefixtures("doubles")
def test_promotion(gpu, function):
    arrays = [np.empty((0, 2), dtype) for dtype in DTYPES]
    scalars = [True, 3, 2.5, 1j, np.int8(3), np.float64(2.5), np.array(3, np.uint16)]
    pairs = [*itertools.combinations_with_replacement(arrays, 2),
             *itertools.product(arrays, scalars), *itertools.product(scalars[:5], arrays)]
    for pair in pairs[::1 if function is operator.add else 3]:
        if is_ordered_complex(function, *pair):
            with pytest.raises(clmux.TypeMismatchError, match="real numbers"):
                function(*map(gpu.asarray, pair))
        else:
            check_like_numpy(gpu, function, *pair)


@pytest.mark.usefixtures("doubles")
def test_result_types_of_one_operand(gpu):
    for function, dtype in itertools.product(UNARY, DTYPES):
        if dtype.kind != "c" or function not in UNARY[9:11]:
            check_like_numpy(gpu, function, np.empty((0, 2), dtype))


def test_an_expression(gpu):
    a, b = random((3, 4)), random(4, seed=2)
    x, y = gpu.asarray(a), gpu.asarray(b)
    same((x * x + 1).sum(), (a * a + 1).sum(), 1e-6)
    same(2 - x, 2 - a)
    same(b * x ** 2, b * a ** 2)
    same(y * x, b * a)
    same(np.where((x > 1) & ~(x > 1.5), x, 0), np.where((a > 1) & ~(a > 1.5), a, np.float32(0)))
    same(clmux.where(x[:0], 1, 2), np.where(a[:0], 1, 2))
    same(clmux.axpy(2, x[:0], b), 2 * a[:0] + b)


def test_evaluate(gpu):
    a, b = random((3, 4)), random(4, seed=2)
    x = gpu.asarray(a)
    for eps in 0.5, 2:  # the first use waits, and the second does not
        same(clmux.evaluate("log(a*a + b + e)", a=x, b=b, e=eps), np.log(a * a + b + eps), 1e-6)
        same(clmux.evaluate("a < e", a=x[:0], e=eps), a[:0] < eps)
        same(clmux.evaluate("abs(z)", z=gpu.zeros(0, "c8")), np.zeros(0, "f4"))
        same(clmux.evaluate("a > 200", a=gpu.zeros(0, "u1")), np.zeros(0, bool))
        same(clmux.evaluate("a + 200", a=gpu.zeros(0, "u1")), np.zeros(0, "u1"))
    with pytest.raises(clmux.InvalidArgumentError):
        clmux.evaluate("a +", a=x)


@pytest.mark.usefixtures("doubles")
def test_integers(gpu):
    host = np.uint8([0, 7, 255])
    x = gpu.asarray(host)
    same(x / 300, host / 300.0, 1e-15)
    same(x < 300, [True] * 3)
    same(clmux.greater(-1, x), [False] * 3)
    same(gpu.asarray(host > 0).sum(), np.int64(2))
    signed, unsigned = np.int64([-1, 2**53 + 1, 5]), np.uint64([2**64 - 1, 2**53, 5])
    same(gpu.asarray(signed) > unsigned, [False, True, False])
    same(gpu.asarray(unsigned) < signed, [False, True, False])


def test_in_place(gpu):
    host = random((2, 3))
    x = alias = gpu.asarray(host)
    for each in x, host:
        each *= 2
        each[1] += each[0]
        each += np.float64([1, 2, 3])
        np.multiply(each, each, out=each)
    same(alias, host)
    x[...] = [1, 2, 3]
    same(x, np.float32([[1, 2, 3]] * 2))


def test_in_place_operators_rebind_exactly_where_numpys_do(gpu):
    def play(x):
        first = total = x.sum()
        total *= 2
        element, view = x[0, 0], x[0, 1, ...]
        element *= 2
        view *= 2
        x[1, 1] *= 2
        return first, total, element, x

    host = np.float32([[1, 2], [3, 4]])
    for actual, expected in zip(play(gpu.asarray(host)), play(host)):
        same(actual, np.float32(expected))
    x = alias = gpu.zeros((0, 2), "f4")
    x @= host
    assert x is alias


@pytest.mark.parametrize("part", [lambda z: z.T, lambda z: z.real, lambda z: z.imag[:1],
                                  lambda z: z.view("f4").imag, lambda z: z[0, 0]])
def test_a_change_that_would_miss_its_source_is_refused(gpu, program, part):
    copy = part(gpu.zeros((0, 2) if part(np.zeros((1, 1), "c8")).ndim else (1, 1), "c8"))
    for change in (lambda x: x.fill(1), lambda x: x.__setitem__(..., x.numpy()),
                   lambda x: np.negative(x, out=x), lambda x: x.mapped().__enter__(),
                   lambda x: program.scale(x, 2)):
        with pytest.raises(clmux.InvalidArgumentError, match="read-only copies"):
            change(copy)
    copy.copy().fill(1)


def test_reductions(gpu):
    host = random((2, 3, 4))
    x = gpu.asarray(host)
    for axis, keepdims in itertools.product([None, -1, (0, 2), ()], [False, True]):
        same(clmux.sum(x, axis, keepdims=keepdims), host.sum(axis, keepdims=keepdims), 1e-6)
    same(x.argmax(1, keepdims=True), host.argmax(1, keepdims=True))
    same(x.cumsum(), host.cumsum(), 1e-6)
    same(clmux.dot(x[0, 0], host[0, 1]), np.dot(host[0, 0], host[0, 1]), 1e-6)
    for bins in (5,), (3, (1, 1.5)), ([0, 1, 1.25],):
        for actual, expected in zip(clmux.histogram(x, *bins), np.histogram(host, *bins)):
            assert actual.tolist() == expected.tolist()


def test_numpys_functions_stay_on_the_device_where_they_can(gpu):
    host = random((2, 3))
    x = gpu.asarray(host)
    same(np.sum(x, axis=1), host.sum(axis=1), 1e-6)
    same(np.reshape(x, (3, 2)), host.reshape(3, 2))
    mask = np.array([[0, 0, 1], [0, 1, 1]], bool)
    same(np.any(gpu.asarray(mask), axis=0), [False, True, True])
    same(gpu.asarray(mask).all(0), [False, False, True])
    assert np.shape(x) == (2, 3) and True in gpu.asarray(mask)


@pytest.mark.usefixtures("doubles")
def test_generators(gpu):
    for bounds in (5,), (7, -3, -3), (3, 1), (0, 1, 0.3), (1, 1.3, 0.1):
        same(gpu.arange(*bounds), np.arange(*bounds), 1e-15)
    same(gpu.linspace(0, 1, 4, endpoint=False), [0, 0.25, 0.5, 0.75])
    for window in "hanning", "hamming", "blackman":
        same(getattr(gpu, window)(0), np.zeros(0))
    same(gpu.hanning(5, periodic=True, dtype="f4"), np.float32(np.hanning(6)[:5]), 1e-6)


def test_layout(gpu):
    host = random((2, 3, 4))
    x = gpu.asarray(host)
    same(x.transpose(1, -1, 0), host.transpose(1, -1, 0))
    same(x[[1, -2]], host[[1, -2]])
    same(x[[]], host[[]])
    same(clmux.take(x, [[3], [9]], axis=-1, mode="clip"), host.take([[3], [9]], -1, mode="clip"))
    same(clmux.take(x, 17), host.take(17))
    same(clmux.frame(x, 2, 2), host.reshape(2, 3, 2, 2))
    same(clmux.conv2d(x[0], np.float32([[1, 0, 0]]), address="wrap"), np.roll(host[0], -1, 1))
    same(clmux.gaussian_blur(x[:0], 1.5), host[:0])


@pytest.mark.usefixtures("doubles")
def test_the_shapes_of_products_and_transforms(gpu):
    for a, b in ((0, 3), (3, 2)), ((3,), (0, 3, 2)), ((0, 2, 3), (3,)), ((0, 1, 2, 3), (4, 3, 2)):
        check_like_numpy(gpu, operator.matmul, np.empty(a, "f4"), np.empty(b, "f4"))
    for dtype, result in ("f4", "c8"), ("f2", "c8"), ("i2", "c16"):
        x = gpu.zeros((5, 0), dtype)
        same(clmux.fft.rfft(x, axis=0), np.empty((3, 0), result))
        same(clmux.fft.ifft(clmux.fft.fft(x, axis=0), axis=0), np.empty((5, 0), result))


@pytest.mark.parametrize("attempt, error", [
    (lambda x: x + x.reshape(3, 2), ValueError),
    (lambda x: x + 128, OverflowError),
    (lambda x: x ** -1, ValueError),
    (lambda x: x + "1", TypeError),
    (lambda x: x & 0.5, TypeError),
    (lambda x: x.sum(2), IndexError),
    (lambda x: x.sum((1, -1)), ValueError),
    (lambda x: x[:0].max(), ValueError),
    (lambda x: x.transpose(0, 0), ValueError),
    (lambda x: clmux.frame(x, 4, 1), ValueError),
    (lambda x: x @ x, ValueError),
    (lambda x: x[[True, False, True]], IndexError),
    (lambda x: x[[2]], IndexError),
    (lambda x: x[:0].__iadd__(0.5), TypeError),
    (lambda x: x[0].__iadd__(x), ValueError),
    (lambda x: x.connection.zeros(1, "c8").astype("f4"), TypeError),
    (lambda x: np.ones(3, "i1").__iadd__(x[0]), TypeError),
    (lambda x: np.isnat(x), clmux.UnsupportedError),
    (lambda x: clmux.sqrt(np.ones(2)), TypeError),
    (lambda x: clmux.sum([1]), TypeError),
    (lambda x: x.connection.arange(1, 2, 0), ValueError),
    (lambda x: x.connection.arange(1, 2, 0.5, dtype=int), TypeError),
    (lambda x: clmux.evaluate("a + a", a=x.view(bool)), TypeError),
    (lambda x: range(x[0]), TypeError),
])
def test_mistakes_are_refused_by_the_call_itself(gpu, attempt, error):
    with pytest.raises(error):
        attempt(gpu.zeros((2, 3), np.int8))


def test_any_byte_but_zero_views_as_true(gpu):
    flags = gpu.asarray(np.uint8([0, 255, 3, 200])).view(bool)
    same(flags.sum(), np.int64(3))
    with pytest.raises(clmux.InvalidArgumentError, match="read-only"):
        flags[0] = True


def test_relu_keeps_bools(gpu):
    same(clmux.relu(gpu.asarray([True, False])), [True, False])
