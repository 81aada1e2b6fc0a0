"""`clmux.random`. The daemon's generators have tests of their own among the operations'."""
import os
import pickle

import clmux
import numpy as np
import ops_table_random
import pytest
from support import run_script, same

EVERYTHING = bool(os.environ.get("CLMUX_TEST_ALL_OPS"))


def test_each_draw_is_the_next_stream_of_the_seed(gpu):
    rng, reference = clmux.random.default_rng(7), ops_table_random
    same(rng.random((2, 3), np.float32), reference.uniform((2, 3), 7, "f32"))
    same(rng.normal(1, 2, 5, dtype=np.float32), reference.normal(5, 7, "f32", 1, loc=1, scale=2))
    same(rng.integers(-3, 9, 5, np.int8), reference.integers(5, 7, 9, "i8", 2, low=-3))
    same(rng.permutation(9), reference.permutation(9, 7, "i64", 3))
    same(rng.choice(10**12, 4, replace=False), reference.permutation(10**12, 7, "i64", 4, 4))
    same(pickle.loads(pickle.dumps(rng)).integers(9), rng.integers(9).numpy())


def test_the_legacy_functions_follow_seed(gpu):
    clmux.random.seed(7)
    same(clmux.random.rand(2, 3, dtype=np.float32), ops_table_random.uniform((2, 3), 7, "f32"))
    same(clmux.random.randint(5, size=4), ops_table_random.integers(4, 7, 5, "i64", 1))


def test_other_seeds_and_children_give_other_numbers(gpu):
    parent = clmux.random.default_rng([1, 2])
    generators = [parent, *parent.spawn(2), *map(clmux.random.default_rng, [None, None, 2**70])]
    assert len({int(each.integers(2**62)) for each in generators}) == len(generators)


def test_a_forked_child_draws_other_numbers_unless_seeded(daemon):
    output = run_script("""
        import os, clmux
        for seed in None, 1:
            clmux.random.seed(seed)
            for _ in range(2):
                if not os.fork():
                    os.write(1, b"%d " % clmux.random.randint(2**62).item())
                    os._exit(0)
                os.wait()
    """).split()
    assert output[0] != output[1] and output[2] == output[3]


@pytest.mark.parametrize("call, words", [
    (lambda rng: rng.integers(3, 3), "not a range"),
    (lambda rng: rng.integers(257, dtype=np.uint8), "not a range of uint8"),
    (lambda rng: rng.normal(0, -1), "scale must not be negative"),
    (lambda rng: rng.normal([0, 1], size=3), "do not broadcast"),
    (lambda rng: rng.random(dtype=np.int32), "float32 or float64"),
    (lambda rng: rng.choice(3, 4, replace=False), "cannot choose 4 from 3"),
    (lambda rng: rng.choice([]), "cannot choose 1 from 0"),
    (lambda rng: rng.binomial(3, 1.5), "1 - p"),
    (lambda rng: rng.poisson(1e15), "too widely spread"),
])
def test_bad_parameters_are_refused_at_the_call(gpu, call, words):
    with pytest.raises(clmux.Error, match=words):
        call(clmux.random.default_rng(1))


if EVERYTHING:  # each of these compiles several kernels
    @pytest.mark.parametrize("name, parameters", [
        ("uniform", ([1.0], 3)), ("normal", ([1.0], 3)), ("exponential", (2,)),
        ("lognormal", (1, 0.5)), ("laplace", (1, 2)), ("gamma", (0.3, 2)), ("gamma", (9,)),
        ("beta", (2, 5)), ("chisquare", (3,)), ("poisson", (3.5,)), ("poisson", (1e6,)),
        ("binomial", (40, 0.9)), ("binomial", (3, [0.2])), ("binomial", (3, 1.0)),
        ("choice", ([4, 5, 9],)), ("integers", (-5, 5)),
    ])
    def test_a_distribution_is_numpys(gpu, name, parameters):
        from scipy import stats

        ours, theirs = (getattr(module.default_rng(1), name)(*parameters, size=20_000)
                        for module in (clmux.random, np.random))
        assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
        assert stats.ks_2samp(ours.numpy(), theirs, method="asymp").pvalue > 1e-4

    def test_samples(gpu):
        rng, chances = clmux.random.default_rng(1), [0.0, 0.7, 0.3, 0.0]
        counts = np.bincount(rng.choice(4, 10_000, p=chances).numpy(), minlength=4)
        assert counts[0] == counts[3] == 0 and abs(counts[1] - 7000) < 200
        pairs = [tuple(rng.choice(4, 2, False, chances).tolist()) for _ in range(200)]
        assert set(pairs) == {(1, 2), (2, 1)} and abs(pairs.count((1, 2)) - 140) < 25
        with pytest.raises(ValueError, match="sum to 1"):
            rng.choice(2, p=[0.5, 0.6])

        rows = gpu.arange(60).reshape(20, 3)
        rng.shuffle(rows)
        assert sorted(rows.tolist()) == np.arange(60).reshape(20, 3).tolist() != rows.tolist()

        points = rng.multivariate_normal([1, -1], [[2, 1], [1, 3]], 20_000).numpy()
        np.testing.assert_allclose([points.mean(0), *np.cov(points.T)], [[1, -1], [2, 1], [1, 3]],
                                   atol=0.1)
