"""That the generators are right. Their table only shows that every device gives the same bits."""
import collections
import math

import numpy as np
import pytest
from scipy import stats

import ops_table_random
from ops_driver import run
from wire import Refusal

# The seeds are fixed, so a test cannot be unlucky twice; a flaw gives far smaller values than this.
UNLIKELY = 1e-4


@pytest.mark.parametrize("counter, key, expected", [  # from Random123's known-answer tests
    ([0, 0, 0, 0], [0, 0], [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ([0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0],
     [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]),
])
def test_philox_gives_its_published_vectors(ops_client, counter, key, expected):
    counter, stream, seed = np.uint32(counter + key).view(np.uint64).tolist()
    block = run(ops_client, "random.bits", shape=4, seed=seed, stream=stream, counter=counter)
    assert block.tolist() == expected


def polar_by_libm(word, angle):
    fraction = (word | word.dtype.type(1)).astype(angle.dtype).astype(float) / 256.0**word.itemsize
    radius, angle = np.sqrt(-2 * np.log(fraction)), angle.astype(float)
    return radius * np.cos(angle), radius * np.sin(angle)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_normal_is_box_muller_to_a_few_ulps(ops_client, device, dtype):
    if dtype == "f64" and not device["fp64"]:
        pytest.skip("needs fp64")
    params = dict(shape=50_000, seed=7, dtype=dtype)
    values = run(ops_client, "random.normal", **params)
    np.testing.assert_allclose(values, ops_table_random.normal(**params, polar=polar_by_libm),
                               rtol=4 * np.finfo(values.dtype).eps)
    assert stats.kstest(values, "norm").pvalue > UNLIKELY
    assert stats.pearsonr(abs(values[::2]), abs(values[1::2]))[1] > UNLIKELY


def test_uniform_and_integers_are_even(ops_client):
    values = run(ops_client, "random.uniform", shape=50_000, seed=7, low=-1, high=3)
    assert stats.kstest(values, "uniform", (-1, 4)).pvalue > UNLIKELY
    # Scaling 64 bits would draw the multiples of 3 twice as often as the others.
    values = run(ops_client, "random.integers", shape=9000, seed=7, high=3 << 62, dtype="u64")
    assert stats.chisquare(np.bincount((values % np.uint64(3)).astype(int))).pvalue > UNLIKELY


def permutations(client, n, streams):
    table = client.create("i32", [streams, n])
    for stream in range(streams):
        row = client.call("buffer.view", src=table, offset=stream * n, count=n)["id"]
        client.notify("op", name="random.permutation", out=row,
                      params=dict(n=n, seed=7, stream=stream, dtype="i32"))
        client.notify("free", id=row)
    rows = client.read(table)
    client.notify("free", id=table)
    assert (np.sort(rows) == np.arange(n)).all()
    return rows


def test_every_small_permutation_is_as_likely(ops_client):
    counts = collections.Counter(map(tuple, permutations(ops_client, 4, 1200)))
    assert len(counts) == math.factorial(4)
    assert stats.chisquare(list(counts.values())).pvalue > UNLIKELY


def test_permutations_of_a_power_of_two_have_both_signs(ops_client):
    rows = permutations(ops_client, 256, 24)
    assert {np.triu(row[:, None] > row).sum() % 2 for row in rows} == {0, 1}


def test_a_long_permutation_has_no_trace_of_order(ops_client):
    row, = permutations(ops_client, 70_001, 1)
    for first, second in (np.arange(len(row)), row), (row[:-1], row[1:]), (row[:-256], row[256:]):
        for cell in (lambda x: x * 16 // len(row)), (lambda x: x % 16):
            assert stats.chisquare(np.bincount(16 * cell(first) + cell(second))).pvalue > UNLIKELY


@pytest.mark.parametrize("name, params, code, words", [
    ("uniform", dict(shape=1, low=2, high=1), "invalid_argument", "high - low is -1"),
    ("uniform", dict(shape=1, high=1e39), "invalid_argument", "finite in f32"),
    ("uniform", dict(shape=[1, -1]), "invalid_argument", "shape"),
    ("normal", dict(shape=0, scale=math.nan), "invalid_argument", "scale is nan"),
    ("integers", dict(shape=1, low=3, high=3), "invalid_argument", "nothing to draw"),
    ("integers", dict(shape=1, high=2.5), "type_mismatch", "high is 2.5"),
    ("integers", dict(shape=1, high=257, dtype="u8"), "out_of_range", "high is 257"),
    ("integers", dict(shape=1, high=0, dtype="u8"), "out_of_range", "high is 0"),
    ("integers", dict(shape=1, low=-129, high=0, dtype="i8"), "out_of_range", "low is -129"),
    ("integers", dict(shape=1, high=-2**63), "out_of_range", "high is -9"),
    ("permutation", dict(n=129, dtype="i8"), "out_of_range", "n is 129"),
    ("permutation", dict(n=3, count=4), "invalid_argument", "count is 4"),
])
def test_bad_parameters_are_named(ops_client, name, params, code, words):
    with pytest.raises(Refusal, match=words) as refusal:
        run(ops_client, f"random.{name}", seed=0, **params)
    assert refusal.value.code == code
