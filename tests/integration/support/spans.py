"""Recording a trace over the wire."""
import contextlib


def read_all(tracer):
    spans = []
    while more := tracer.call("trace.read")["spans"]:
        spans += more
    return spans


@contextlib.contextmanager
def tracing(tracer, **arguments):
    """A list that has the spans after the block."""
    spans = []
    tracer.call("trace.start", **arguments)
    yield spans
    assert tracer.call("trace.stop") == {"unresponsive": 0}
    spans += read_all(tracer)


def of_kind(spans, *kinds):
    return [span for span in spans if span["kind"] in kinds]
