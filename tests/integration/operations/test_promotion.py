"""NumPy 2's type rules, which `promote` asks for and op.list describes."""
import itertools
import operator

import numpy as np
import pytest

from ops_driver import assert_matches, random, run
from wire import DTYPES, refused

COMPARISONS = dict(eq=operator.eq, ne=operator.ne, lt=operator.lt, ge=operator.ge)


@pytest.fixture
def client(ops_client, device):
    if not device["fp64"]:
        pytest.skip("needs fp64")
    return ops_client


def test_the_table_of_pairs_is_numpys(client):
    table = client.call("op.list", promote=True)["promotion"]
    for a, b in itertools.product(DTYPES, repeat=2):
        assert DTYPES[table[a][b]] == np.promote_types(DTYPES[a], DTYPES[b]), (a, b)


def test_the_catalogue_predicts_every_result(client):
    """Empty arrays have dtypes, but need no kernels."""
    rules = client.call("op.list", promote=True)
    empty = {name: client.create(name, 0) for name in DTYPES}
    weak = dict(bool=True, int=1, float=1.0, complex=[1.0, 0.0])
    for entry in (entry for entry in rules["ops"] if entry["elementwise"] and not entry["params"]):
        shared = sum("dtypes" not in operand for operand in entry["in"])
        others = [empty["bool"]] * (len(entry["in"]) - shared)
        cases = [(name, [empty[name]] * shared) for name in DTYPES]
        if entry["name"] in ("add", "lt", "atan2", "where"):
            cases += [(rules["promotion"][a][b], [empty[a], empty[b]])
                      for a, b in itertools.combinations(DTYPES, 2)]
            cases += [(rules["scalars"][a][kind], [{"scalar": weak[kind]}, empty[a]])
                      for a, kind in itertools.product(DTYPES, weak)]
        for common, inputs in cases:
            arguments = dict(name=entry["name"], in_=others + inputs, promote=True)
            if common in entry["results"]:
                assert client.call("op", **arguments)["dtype"] == entry["results"][common]
            else:
                with refused("type_mismatch"):
                    client.call("op", **arguments)


def test_results_have_the_dtypes_of_numpys_ufuncs(client):
    differences = set()
    entries = client.call("op.list", promote=True)["ops"]
    for entry in (entry for entry in entries if entry["elementwise"]):
        ufuncs = [getattr(np, name, None) for name in [entry["name"], *entry["aliases"]]]
        for ufunc in (ufunc for ufunc in ufuncs if isinstance(ufunc, np.ufunc)):
            for common, result in entry["results"].items():
                try:
                    expected = ufunc(*[np.empty(0, DTYPES[common])] * ufunc.nin).dtype
                except TypeError:
                    expected = None
                if expected != DTYPES[result] or expected is None:
                    differences.add(entry["name"])
    # Before NumPy 2.1 the first three gave floats for integers, and it has no gcd of bools.
    assert differences <= {"floor", "ceil", "trunc", "gcd", "lcm"}


@pytest.mark.parametrize("dtype, scalar, expected", [
    ("i8", 3, "i8"), ("bool", 3, "i64"), ("bool", True, "bool"), ("u8", 0.5, "f64"),
    ("f16", 0.1, "f16"), ("f32", 2**70 + 0.0, "f32"), ("f32", 1j, "c64"), ("i16", 1j, "c128")])
def test_a_plain_number_is_weak(client, dtype, scalar, expected):
    x, target = random(np.random.default_rng(0), dtype, 9), DTYPES[expected]
    assert_matches(run(client, "add", x, scalar, promote=True),
                   x.astype(target) + np.full(9, scalar, target))


def test_a_scalar_with_a_dtype_is_strong(client):
    def add(x, **scalar):
        return client.read(client.call("op", name="add", in_=[client.upload(x), scalar],
                                       promote=True)["id"])

    assert_matches(add(np.int8([100]), scalar=100, dtype="i16"), np.int16([200]))
    assert_matches(add(np.zeros(1), scalar=0.1, dtype="f32"), np.float64([np.float32(0.1)]))
    with refused("out_of_range", "300", "u8"):
        add(np.uint8([1]), scalar=300)
    with refused("out_of_range", "300", "i8"):
        add(np.int64([1]), scalar=300, dtype="i8")


def test_mixed_dtypes(client):
    rng = np.random.default_rng(0)
    for a, b, size in ("u8", "i8", 9), ("bool", "f16", 9), ("u64", "i8", 9), ("i32", "c64", 2000):
        x, y = random(rng, a, size), random(rng, b, size)
        assert_matches(run(client, "sub", x, y, promote=True), x - y)


def test_integers_are_compared_exactly(client):
    signed, unsigned = [-2**63, -1, 0, 2**63 - 1, 2**63 - 2], [2**63, 2**64 - 1, 0, 2**63 - 1]
    a, b = np.array(signed, np.int64)[:, None], np.array(unsigned, np.uint64)
    assert run(client, "lt", a, b, promote=True).tolist() == [[x < y for y in unsigned]
                                                              for x in signed]
    assert run(client, "eq", b, a, promote=True).tolist() == [[x == y for y in unsigned]
                                                              for x in signed]
    for (name, compare), number in itertools.product(COMPARISONS.items(), [-1, 256, 2**63]):
        assert run(client, name, np.uint8([0, 255]), number, promote=True).tolist() == [
            compare(0, number), compare(255, number)]


def test_out_may_be_wider_or_of_the_same_kind(client):
    x, out = client.upload(np.float64([0.1, 1e300])), client.create("f32", [2, 2])
    client.call("op", name="neg", in_=[x], out=out, promote=True)
    assert client.values(out) == [[-np.float32(0.1), -np.inf]] * 2
    for dtype, shape, code in ("i64", 2, "type_mismatch"), ("f64", 1, "invalid_argument"):
        with refused(code, "out is"):
            client.call("op", name="neg", in_=[x], out=client.create(dtype, shape), promote=True)
    with refused("type_mismatch"):
        client.call("op", name="neg", in_=[x], out=out)


def test_the_plain_catalogue_never_mentions_bool(client):
    for entry in client.call("op.list"):
        assert "bool" not in [*entry["dtypes"], *entry["results"], *entry["results"].values()]
