"""Operations go in slices beside a neighbour, and give the very same bits as they do alone.

A neighbour counts for only a moment after its command, so on a slow machine a test tries again.
"""
import numpy as np
import pytest

from harness import eventually
from spans import of_kind, read_all, tracing
from wire import MIB


@pytest.fixture
def slices_of(daemon, client):
    """Runs an operation just after a neighbour's command, and counts the spans of its work."""
    neighbour, tracer = daemon.connect(), daemon.connect()
    mark = neighbour.create("u8", 1)

    def run(**arguments):
        with tracing(tracer) as spans:
            neighbour.call("buffer.fill", id=mark, value=1)
            result = client.call("op", **arguments)["id"]
        own = [span for span in of_kind(spans, "kernel") if span["name"] == arguments["name"]]
        return result, len(own)

    return run


def test_a_convolution_is_sliced_by_its_arithmetic(client, slices_of):
    """The image alone has too few bytes to be worth a second slice."""
    side = 128 if client.call("status")["device"]["type"] == "cpu" else 1024
    random = np.random.default_rng(1)
    operands = [client.upload(random.random(shape, np.float32))
                for shape in ((side, side + 3), (63, 63))]
    expected = client.read(client.call("op", name="conv2d", in_=operands)["id"])

    def is_sliced():
        result, slices = slices_of(name="conv2d", in_=operands)
        assert np.array_equal(client.read(result), expected)
        return slices > 2

    eventually(is_sliced)


def test_a_matrix_product_goes_in_slices(client, slices_of):
    side = 768 if client.call("status")["device"]["type"] == "cpu" else 8192
    factor = client.upload(np.random.default_rng(4).random((side, 1024), np.float32))
    arguments = dict(name="einsum", in_=[factor, factor], params=dict(subscripts="ik,jk"))

    def diagonal(product):
        return client.values(dict(buffer=product, shape=[side], strides=[side + 1]))

    expected = diagonal(client.call("op", **arguments)["id"])

    def is_sliced():
        result, slices = slices_of(**arguments)
        assert diagonal(result) == expected
        client.call("free", id=result)
        return slices > 2

    eventually(is_sliced)


@pytest.mark.parametrize("name, offset", [("cumsum", 0), ("arange", 1)],
                         ids=["overlap", "unaligned"])
def test_a_result_that_is_copied_into_place_goes_in_slices_too(client, slices_of, name, offset):
    if client.call("status")["device"]["type"] != "cpu":
        pytest.skip("a GPU would need gigabytes to take more than one slice")
    count = (1 << 20) + 5
    data = np.random.default_rng(2).integers(-1000, 1000, count + 2)
    whole = client.upload(data)
    view = client.call("buffer.view", src=whole, offset=offset, count=count)["id"]

    def is_sliced():
        part = data[offset:offset + count]
        part[:] = np.cumsum(part) if name == "cumsum" else np.arange(count)
        arguments = dict(cumsum=dict(in_=[view]), arange=dict(params=dict(stop=count, dtype="i64")))
        _, slices = slices_of(name=name, out=view, **arguments[name])
        assert np.array_equal(client.read(whole), data)
        return slices > 3

    eventually(is_sliced)


def test_sorts_and_scatters_keep_their_order_in_slices(client, slices_of):
    if client.call("status")["device"]["type"] != "cpu":
        pytest.skip("sized for a CPU")
    labels = np.random.default_rng(3).integers(0, 1000, 1 << 20, np.int32)
    positions = np.arange(len(labels))
    last = np.zeros(1000, np.int64)
    last[labels] = positions
    order = np.argsort(labels.astype(np.int16), kind="stable")
    indices, values = client.upload(labels), client.upload(positions)

    def is_sliced(launches, expected, **arguments):
        result, slices = slices_of(**arguments)
        assert np.array_equal(client.read(result), expected)
        return slices > 2 * launches

    eventually(lambda: is_sliced(11, order, name="argsort", in_=[indices]))
    eventually(lambda: is_sliced(2, last, name="scatter", in_=[values, indices],
                                 out=client.create("i64", 1000), params=dict(mode="wrap")))


def test_slices_end_with_their_client_if_nobody_could_see_the_result(start_daemon, shared_daemon):
    daemon = start_daemon(cache_dir=shared_daemon.cache_dir)
    client = daemon.connect()
    if client.call("status")["device"]["type"] != "cpu":
        pytest.skip("sized for a CPU")
    mark = client.create("u8", 1)

    def is_cut_short():
        leaver = daemon.connect()
        image, weights = leaver.create("f32", [1024, 1024]), leaver.create("f32", [63, 63], fill=1)
        leaver.call("op", name="conv2d", in_=[weights, weights])
        with tracing(client) as spans:
            client.call("buffer.fill", id=mark, value=1)
            leaver.notify("op", name="conv2d", in_=[image, weights], out=image)
            eventually(lambda: bool(of_kind(read_all(client), "kernel")))
            leaver.close()
            # The image and the temporary return to the pool when the last slice has ended.
            eventually(lambda: client.call("status")["pool"]["cached_bytes"] >= 8 * MIB)
        # There are about 1000 slices. If none was left to count, it may not have been sliced.
        return 0 < len(of_kind(spans, "kernel")) < 500

    eventually(is_cut_short)
