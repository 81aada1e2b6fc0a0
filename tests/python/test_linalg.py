"""The products at the top level, and `clmux.linalg`. The daemon's own tests cover the kernels."""
import clmux
import numpy as np
import pytest
from clmux import linalg
from support import random, same

STANDARD = """cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm
    matrix_power matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot
    trace vecdot vector_norm""".split()
MATRICES = random((2, 3, 3)) + 3 * np.eye(3, dtype="f")


def check(gpu, ours, theirs, *arguments, **options):
    actual = ours(*(gpu.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments),
                  **options)
    expected = theirs(*arguments, **options)
    for got, wanted in zip(actual, expected) if isinstance(actual, tuple) else [(actual, expected)]:
        same(got, wanted, 1e-5)


def test_the_module_has_the_standards_names():
    assert {*STANDARD, *linalg.ON_THE_HOST} <= set(linalg.__all__) <= set(vars(linalg))


@pytest.mark.parametrize("name, a, b", [
    ("matmul", (2, 1, 3, 4), (5, 4, 2)), ("matmul", (4,), (2, 4, 3)), ("matmul", (4,), (4,)),
    ("dot", (2, 3, 4), (5, 4, 2)), ("dot", (2, 3, 4), (4,)), ("dot", (), (2,)),
    ("inner", (2, 4), (3, 5, 4)), ("inner", (2,), ()), ("vdot", (2, 3), (3, 2)),
    ("outer", (2, 2), (3,)), ("kron", (2, 3), (2,)), ("tensordot", (2, 3, 4), (3, 4, 5)),
])
def test_products(gpu, name, a, b):
    check(gpu, getattr(clmux, name), getattr(np, name), random(a), random(b, seed=2))


def test_products_of_views_other_dtypes_and_host_arrays(gpu):
    host = random((4, 6))
    x = gpu.asarray(host)
    same(x[:, ::2].T @ x[::-1], host[:, ::2].T @ host[::-1], 1e-6)
    same((x > 1) @ host.T, (host > 1) @ host.T, 1e-6)
    same(clmux.tensordot(x, x, axes=(0, -2)), host.T @ host, 1e-6)
    whole = host.astype("i1") * 50
    same(gpu.asarray(whole) @ whole.T, whole @ whole.T)
    out = gpu.zeros((4, 4), "f4")
    assert clmux.matmul(x, x.T, out=out) is out
    same(out, host @ host.T, 1e-6)


def test_vecdot_and_vdot_conjugate_their_first_operand(gpu):
    a, b = random((3, 2), "F"), random((3, 1), "F", seed=2)
    same(clmux.vecdot(gpu.asarray(a), b, axis=-2), (a.conj() * b).sum(0), 1e-6)
    check(gpu, clmux.vdot, np.vdot, a, a[::-1])


@pytest.mark.parametrize("subscripts, shapes", [
    ("ij,kj", [(2, 3), (4, 3)]), ("b A", [(2, 3)]), ("ii", [(3, 3)]), ("i...i->...i", [(3, 2, 3)]),
    ("...j,...j->...", [(2, 1, 3), (4, 1)]), ("ij,j,->i", [(2, 3), (3,), ()]),
])
def test_einsum(gpu, subscripts, shapes):
    check(gpu, clmux.einsum, np.einsum, subscripts, *map(random, shapes))


def test_einsum_takes_sublists_and_gives_views(gpu):
    check(gpu, clmux.einsum, np.einsum, MATRICES, [..., 0, 30], random(3), [30], [0, ...])
    x = gpu.zeros((2, 2), "f4")
    clmux.einsum("ii->i", x)[...] = 1
    same(x, np.eye(2, dtype="f"))


@pytest.mark.parametrize("name, arguments", [
    ("solve", [MATRICES, random((2, 3, 4))]), ("solve", [MATRICES[0], random(3)]),
    ("inv", [MATRICES]), ("cholesky", [MATRICES]), ("tensorinv", [MATRICES[0].reshape(3, 1, 3)]),
    ("tensorsolve", [MATRICES[0].reshape(1, 3, 3), random(3), (0,)]),
    *(("matrix_power", [MATRICES / 4, n]) for n in (-2, 0, 1, 6)),
    *((name, [MATRICES]) for name in "det slogdet eigh eigvalsh qr svd pinv cond".split()),
    ("qr", [MATRICES[0], "r"]), ("svd", [random((4, 2)), False]),
    ("matrix_rank", [np.ones((2, 3, 3), "f")]), ("matrix_rank", [MATRICES, 4.0]),
    ("lstsq", [random((5, 2)), random(5, seed=2), None]),
])
def test_as_numpy(gpu, name, arguments):
    check(gpu, getattr(linalg, name), getattr(np.linalg, name), *arguments)


def test_the_standards_own_forms(gpu):
    x, vectors = gpu.asarray(MATRICES), MATRICES[0]
    same(linalg.cholesky(x.mT, upper=True), np.linalg.cholesky(MATRICES).swapaxes(1, 2), 1e-6)
    same(linalg.solve(x, vectors[0]), np.linalg.inv(MATRICES) @ vectors[0], 1e-6)
    same(linalg.cross(x, vectors, axis=-2), np.cross(MATRICES, vectors, axis=-2), 1e-5)
    same(linalg.outer(x[0, 0], vectors[1]), np.outer(vectors[0], vectors[1]))
    same(linalg.diagonal(x, offset=1), MATRICES.diagonal(1, -2, -1))
    same(linalg.trace(x, offset=-1), MATRICES.trace(-1, -2, -1), 1e-6)
    same(linalg.svdvals(x), np.linalg.svd(MATRICES, compute_uv=False))
    same(linalg.matrix_rank(x, rtol=0.99), np.ones(2, "i8"))
    same(linalg.pinv(x, rtol=0.99), np.linalg.pinv(MATRICES, 0.99))
    values, basis = linalg.eig(x + x.mT)
    assert values.dtype == basis.dtype == linalg.eigvals(x).dtype == np.complex64
    np.testing.assert_allclose((MATRICES + MATRICES.swapaxes(1, 2)) @ basis.numpy(),
                               basis.numpy() * values.numpy()[:, None], atol=1e-4)


def test_multi_dot(gpu):
    for shapes in [(3,), (3, 9), (9, 2), (2,)], [(9, 2), (2, 9), (9, 3)], [(2, 3), (3,)]:
        chain = list(map(random, shapes))
        same(linalg.multi_dot(list(map(gpu.asarray, chain))), np.linalg.multi_dot(chain), 1e-5)


def test_norms(gpu):
    host = random((2, 3, 4)) - 1
    check(gpu, linalg.norm, np.linalg.norm, host)
    for order in None, 0, 1, 3, np.inf, -np.inf:
        check(gpu, linalg.norm, np.linalg.norm, host, order, 1)
    for order in None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf:
        check(gpu, linalg.norm, np.linalg.norm, host, order, (2, 0), True)
    same(linalg.matrix_norm(gpu.asarray(host), keepdims=True),
         np.linalg.norm(host, axis=(1, 2), keepdims=True), 1e-6)


@pytest.mark.parametrize("attempt, error", [
    (lambda x: linalg.solve(x, x), np.linalg.LinAlgError),
    (lambda x: linalg.inv(x[:2]), np.linalg.LinAlgError),
    (lambda x: linalg.cholesky(-x), np.linalg.LinAlgError),
    (lambda x: linalg.solve(x, x[0, :2]), clmux.InvalidArgumentError),
    (lambda x: linalg.norm(x, 3), ValueError),
    (lambda x: linalg.norm(x[0], "fro"), ValueError),
    (lambda x: linalg.cross(x[:, :2], x[:, :2]), ValueError),
    (lambda x: linalg.outer(x, x), ValueError),
    (lambda x: clmux.vecdot(x, x[:, :1]), ValueError),
    (lambda x: clmux.tensordot(x, x[:2], 1), ValueError),
    (lambda x: clmux.tensordot(x, x, 3), ValueError),
    *((lambda x, subscripts=subscripts: clmux.einsum(subscripts, x, x[:2]), ValueError)
      for subscripts in ["ij,ij", "ij", "i,ij", "ij,kk", "ij,kj->ii", "ij,kj->z", "?",
                         "...j,kj->k"]),
])
def test_mistakes_are_raised_by_the_call_that_makes_them(gpu, attempt, error):
    with pytest.raises(error):
        attempt(gpu.asarray(np.ones((3, 3), "f")))
