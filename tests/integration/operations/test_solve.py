"""What solve and cholesky need beyond their rows in the tables of operations."""
import numpy as np
import pytest

from ops_driver import assert_matches, run
from wire import refused


def identities(*batch, n):
    return np.tile(np.eye(n, dtype="f"), (*batch, 1, 1))


@pytest.mark.parametrize("name, shapes, words", [
    ("solve", [[2, 3], [2]], "[n, n]"), ("solve", [[3], [3]], "[n, n]"),
    ("solve", [[3, 3], [2]], "[2]"), ("solve", [[3, 3], []], "[n]"),
    ("solve", [[3, 3], [1, 3]], "[1, 3]"), ("solve", [[2, 3, 3], [4, 3, 1]], "broadcast"),
    ("cholesky", [[2, 3]], "[2, 3]"),
])
def test_wrong_shapes_are_shown(client, name, shapes, words):
    with refused("invalid_argument", words):
        client.call("op", name=name, in_=[client.create("f32", shape) for shape in shapes])


@pytest.mark.parametrize("name, fault", [("solve", "is singular"),
                                         ("cholesky", "is not positive definite")])
@pytest.mark.parametrize("batch, n, where", [((), 3, "a "),
                                             ((2, 3), 40, "at [1, 0] of the batch ")])
def test_the_first_matrix_without_a_factor_is_named_and_out_stays(ops_client, name, fault, batch, n,
                                                                  where):
    a = identities(*batch, n=n)
    (a[1] if batch else a)[..., -2:, -2:] = [[1, 2], [2, 4]]
    inputs = [ops_client.upload(a)] * (2 if name == "solve" else 1)
    out = ops_client.create("f32", a.shape, fill=7)
    with refused("invalid_argument", where + fault):
        ops_client.call("op", name=name, in_=inputs, out=out)
    assert (ops_client.read(out) == 7).all()


def test_a_nan_spreads_through_solve_but_stops_cholesky(ops_client):
    a = identities(2, n=2)
    a[1, 0, 0] = np.nan
    x = run(ops_client, "solve", a, np.ones(2, "f"))
    assert x[0].tolist() == [1, 1] and np.isnan(x[1, 0])
    with refused("invalid_argument", "[1]", "positive definite"):
        run(ops_client, "cholesky", a)


def test_the_largest_element_is_the_pivot(ops_client):
    a = np.array([[1e-20, 1], [1, 1]], "f")
    assert run(ops_client, "solve", a, np.array([1, 2], "f")).tolist() == [1, 1]


def test_complex_division_does_not_overflow(ops_client):
    a, b = np.array([[3e30 + 4e30j]], "F"), np.array([-4e30 + 3e30j], "F")
    assert_matches(run(ops_client, "solve", a, b), np.array([1j], "F"), ulps=4)


def test_solve_in_place_with_a_transposed_matrix_of_another_dtype(ops_client):
    a, b = np.array([[2, 1], [0, 4]], "e"), ops_client.upload(np.array([2, 9], "f"))
    transposed = dict(buffer=ops_client.upload(a), shape=[2, 2], strides=[1, 2])
    ops_client.call("op", name="solve", in_=[transposed, b], out=b, promote=True)
    assert ops_client.values(b) == [1, 2]
