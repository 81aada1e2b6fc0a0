"""A value means the same however the sender's language encodes it."""
import math

import msgpack
import numpy as np
import pytest

from programs import COMMON
from wire import DTYPES, pack, refused

INTEGERS = [name for name, dtype in DTYPES.items() if dtype.kind in "iu"]


def stored(client, dtype, value):
    """What `value` becomes, which must not depend on the way in."""
    buffer = client.create(dtype, 3, fill=value)
    client.call("buffer.write", id=buffer, offset=1, data=[value])
    client.call("buffer.fill", id=buffer, offset=2, value=value)
    listed = client.call("buffer.read", id=buffer, as_="list")["data"]
    assert listed == client.values(buffer) == [listed[0]] * 3
    return listed[0]


def assert_never_stored(client, code, dtype, value):
    buffer = client.create(dtype, 2, fill=1)
    with refused(code, "fill"):
        client.create(dtype, 1, fill=value)
    with refused(code, "data"):
        client.call("buffer.write", id=buffer, data=[0, value])
    with refused(code, "value"):
        client.call("buffer.fill", id=buffer, value=value)
    assert client.values(buffer) == [1, 1]


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtype_spellings(client, dtype):
    numpy_name = DTYPES[dtype].name
    for spelling in [dtype.upper(), numpy_name, numpy_name.title(), dtype.replace("i", "s")]:
        assert client.call("buffer.create", dtype=spelling, shape=1)["dtype"] == dtype


@pytest.mark.parametrize("dtype", ["", "f33", "float", "f32 ", "f32\0", 4])
def test_unknown_dtype(client, dtype):
    with refused("invalid_argument", "dtype"):
        client.create(dtype, 1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_fit_or_are_refused(client, dtype):
    bounds = np.iinfo(DTYPES[dtype])
    lowest, highest = int(bounds.min), int(bounds.max)
    assert (stored(client, dtype, lowest), stored(client, dtype, highest)) == (lowest, highest)
    for value in lowest - 1, highest + 1:
        if -(1 << 63) <= value < 1 << 64:
            assert_never_stored(client, "out_of_range", dtype, value)


@pytest.mark.parametrize("dtype, value, expected", [
    ("u8", 255.0, 255),
    ("u8", -0.0, 0),
    ("i64", -2.0**53, -2**53),
    ("f32", 3, 3.0),
    ("f64", 2**64 - 1, 2.0**64),
    ("f32", 2**24 + 1, 2.0**24),
    ("f32", 2**24 + 3, 2.0**24 + 4),
    ("f32", 2**60 + 2**36 + 1, 2.0**60 + 2.0**37),  # by way of f64 it would be 2^60
    ("f32", 1e39, math.inf),
    ("f32", -1e39, -math.inf),
    ("f32", 1e-45, 2.0**-149),
    ("f16", 2049, 2048),
    ("f16", 2051, 2052),
    ("f16", 1 + 2**-11 + 2**-40, 1 + 2**-10),  # by way of f32 it would be 1
    ("f16", 65519.99, 65504),
    ("f16", 65520, math.inf),
    ("f16", 2**-25, 0),
    ("f16", 3 * 2**-25, 2**-23),
])
def test_numbers_round_once_to_nearest_even(client, dtype, value, expected):
    assert stored(client, dtype, value) == expected


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64"])
def test_nan_and_negative_zero_survive(client, dtype):
    buffer = client.create(dtype, 2, data=[math.nan, -0.0])
    nan, zero = client.call("buffer.read", id=buffer, as_="list")["data"]
    assert math.isnan(nan) and str(zero) == "-0.0"
    assert np.signbit(client.read(client.create(dtype, 3, fill=-0.0))).all()


@pytest.mark.parametrize("code, dtype, value", [
    ("type_mismatch", "i32", 1.5), ("type_mismatch", "i32", math.nan),
    ("type_mismatch", "i32", math.inf), ("out_of_range", "u64", 2.0**53 + 2),
    ("type_mismatch", "f32", "1"), ("type_mismatch", "u8", True), ("type_mismatch", "f32", [1])])
def test_values_that_are_no_element(client, code, dtype, value):
    assert_never_stored(client, code, dtype, value)


@pytest.mark.parametrize("dtype", ["c64", "c128"])
def test_complex_numbers_alternate_real_and_imaginary(client, dtype):
    buffer = client.create(dtype, 4, fill=[1, -2])
    client.call("buffer.write", id=buffer, offset=1, data=[3, 4, 5, 6])
    client.call("buffer.fill", id=buffer, offset=3, value=7)
    assert client.values(buffer) == [1 - 2j, 3 + 4j, 5 + 6j, 7]
    assert client.call("buffer.read", id=buffer, count=2, as_="list") == dict(
        dtype=dtype, shape=[2], data=[1, -2, 3, 4])


def test_an_array_is_never_a_list_of_bytes(client):
    with refused("invalid_argument", "data"):
        client.create("f32", 1, data=[0, 0, 128, 63])


@pytest.mark.parametrize("params", [[], [[]], [None], None, [{}]])
def test_ways_to_say_no_arguments(client, params):
    client.send(pack([0, 1, "sync", params]))
    assert client.receive() == [1, 1, None, None]


def test_nil_is_absent(client):
    buffer = client.create("u8", 2, id=None, data=None, fill=3, queue=None)
    assert client.values(buffer, offset=None, count=None, as_=None, shm=None) == [3, 3]
    with refused("invalid_argument", "shape"):
        client.create("u8", None)


def test_bytes_sent_as_str(client):
    arguments = dict(id=1, dtype="u8", shape=3, data=b"\xff\x00\xc0")
    client.send(pack([2, "buffer.create", [arguments]], use_bin_type=False))
    assert client.call("buffer.read", id=1)["data"] == b"\xff\x00\xc0"


def test_text_and_keys_sent_as_bin(client):
    for method, arguments in [
            (b"buffer.create", {b"id": 1, b"dtype": b"f32", b"shape": 1, b"fill": 2}),
            (b"program.build", {b"id": 2, b"source": COMMON.encode()}),
            (b"dispatch", {b"program": 2, b"kernel": b"scale", b"args": [{b"buffer": 1}, 4],
                           b"global": 1})]:
        client.send(pack([2, method, [arguments]]))
    assert client.call("buffer.read", id=1, as_=b"list")["data"] == [8]


@pytest.mark.parametrize("single", [False, True])
def test_integers_sent_as_floats(client, single):
    arguments = dict(id=1.0, dtype="i32", shape=3.0, data=[1.0, 2.0, -3.0])
    client.send(pack([2, "buffer.create", [arguments]], use_single_float=single))
    assert client.values(1.0, offset=1.0, count=2.0) == [2, -3]


def test_integers_and_containers_in_their_widest_encodings(client):
    client.send(b"\xdd\0\0\0\4" + b"\xd3" + bytes(8) + b"\xd2\0\0\0\5" + b"\xdb\0\0\0\4sync"
                + b"\xdc\0\1" + b"\xdf\0\0\0\0")
    assert client.receive() == [1, 5, None, None]


@pytest.mark.parametrize("offset", [-1, 0.5, 2.0**60, "1", [1], True, msgpack.ExtType(1, b"x")])
def test_a_malformed_integer_is_named(client, offset):
    with refused("invalid_argument", "offset"):
        client.read(client.create("u8", 4), offset=offset)
