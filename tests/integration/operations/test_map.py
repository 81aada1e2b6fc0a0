"""The expressions of `map`: what is refused, and what is compiled. ops_table_map.py has results."""
import numpy as np
import pytest

from ops_driver import assert_matches, run
from wire import refused

X = np.arange(5, dtype=np.float32)


@pytest.mark.parametrize("expr, dtype, code, words", [
    ("", "f", "invalid_argument", ["byte 0", "the end"]),
    ("a +", "f", "invalid_argument", ["byte 3"]),
    ("(a", "f", "invalid_argument", ['")"']),
    ("a a", "f", "invalid_argument", ["byte 2"]),
    ("0x10", "f", "invalid_argument", ["byte 1"]),
    ("a < a < a", "f", "invalid_argument", ["byte 6"]),
    ("a; out[0] = 1", "f", "invalid_argument", ["byte 1"]),
    ("a\0", "f", "invalid_argument", [r"\x00"]),
    ("1" * 64, "f", "invalid_argument", ["shorter number"]),
    ("a + b", "f", "invalid_argument", ['"b"', "names"]),
    ("printf(a)", "f", "invalid_argument", ['"printf"']),
    ("cast(a)", "f", "invalid_argument", ['"cast"']),
    ("exp(a, a)", "f", "invalid_argument", ["exp", "2 arguments", "takes 1"]),
    ("a / a", "b", "type_mismatch", ["div", "i8", "f64"]),
    ("a * 0.5", "b", "type_mismatch", ["0.5", "i8"]),
    ("a + -129", "b", "out_of_range", ["-129", "i8"]),
    ("a ** -1", "b", "out_of_range", ["negative"]),
    ("a < 1", "F", "type_mismatch", ["lt", "c64"]),
    pytest.param("a" + " " * 4096, "f", "too_large", ["4096"], id="long"),
    pytest.param("(" * 2000 + "a", "f", "too_large", ["32 deep"], id="parentheses"),
    pytest.param("-" * 2000 + "a", "f", "too_large", ["32 deep"], id="signs"),
    pytest.param("a" + "+a" * 100, "f", "too_large", ["200"], id="terms"),
    pytest.param("a" + "+1" * 65, "f", "too_large", ["64 numbers"], id="numbers"),
])
def test_refused_expressions(ops_client, expr, dtype, code, words):
    with refused(code, *words):
        run(ops_client, "map", X.astype(dtype), expr=expr, names=["a"])


@pytest.mark.parametrize("names, word", [(["a"], "1 items"), (["a", "a"], "twice"),
                                         (["a", "2b"], "names[1]"), (["a", 2], "names[1]")])
def test_refused_names(ops_client, names, word):
    with refused("invalid_argument", word):
        run(ops_client, "map", X, X, expr="a", names=names)


@pytest.mark.parametrize("dtype", ["i1", "f4", "c8"])
def test_a_mask_may_be_a_condition_and_nothing_else(ops_client, dtype):
    mask, x = np.uint8([0, 1, 200, 0, 255]), X.astype(dtype)
    result = run(ops_client, "map", mask, x, expr="where(m, a + 1, -1)", names=["m", "a"])
    assert (result.dtype, result.tolist()) == (x.dtype, [-1, 2, 3, -1, 5])
    for expr in "m * a", "where(a, m, a)", "m":
        with refused("type_mismatch", '"m"', "u8", "where"):
            run(ops_client, "map", mask, x, expr=expr, names=["m", "a"])


def test_an_expression_at_every_limit(ops_client):
    names = [f"x{i}" for i in range(16)]
    expr = "+".join(["1"] * 64 + names * 2 + names[:3] + ["-x0"])
    inputs = [X + i for i in range(16)]
    assert_matches(run(ops_client, "map", *inputs, expr=expr, names=names),
                   eval(expr, dict(zip(names, inputs))))


def test_an_expression_may_be_one_name(ops_client):
    assert_matches(run(ops_client, "map", X, -X, expr="a", names=["a", "b"]), X)


def test_only_the_structure_is_compiled(ops_client):
    def builds():
        return ops_client.call("status")["programs"]["builds"]

    before = builds()
    assert_matches(run(ops_client, "map", X, 2, expr="a*s - 1", names=["a", "s"]), X * 2 - 1)
    assert builds() == before + 1
    assert_matches(run(ops_client, "map", X, 3, expr=" (out * k)-7", names=["out", "k"]), X * 3 - 7)
    assert builds() == before + 1
