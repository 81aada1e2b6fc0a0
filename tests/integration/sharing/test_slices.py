"""Operations go in slices beside a neighbour, and give the very same bits as they do alone."""
import numpy as np
import pytest

from test_trace import of_kind, tracing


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


def alone(client, **arguments):
    """This also compiles the kernels, which could otherwise outlast the neighbour's company."""
    return client.read(client.call("op", **arguments)["id"])


def test_a_convolution_is_sliced_by_its_arithmetic(client, slices_of):
    """The image alone has too few bytes to be worth a second slice."""
    side = 128 if client.call("status")["device"]["type"] == "cpu" else 1024
    random = np.random.default_rng(1)
    operands = [client.upload(random.random(shape, np.float32))
                for shape in ((side, side + 3), (63, 63))]
    expected = alone(client, name="conv2d", in_=operands)
    result, slices = slices_of(name="conv2d", in_=operands)
    assert slices > 2
    assert np.array_equal(client.read(result), expected)
