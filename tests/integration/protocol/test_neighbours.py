"""One client's slow work does not hold up answers that need no device.

The proof is in the order of the answers: a blocked loop would finish the slow work first.
"""
import pytest

from programs import ENDLESS_ROUNDS, SlowKernel, unique_source
from wire import MIB, request


def slow_source(doublings=20):
    """The time goes into the preprocessor, which every driver's compiler has."""
    macros = "".join(f"#define M{i + 1} M{i} + M{i}\n" for i in range(doublings))
    return f"#define M0 1\n{macros}#if M{doublings}\n{unique_source()}\n#endif\n"


def assert_newcomers_are_served(daemon):
    for _ in range(5):
        with daemon.connect(name="newcomer") as newcomer:
            assert newcomer.call("devices")
            assert "newcomer" in [entry["name"] for entry in newcomer.call("status")["clients"]]


def test_during_a_long_build(daemon, client):
    leaver = daemon.connect()
    program = leaver.build(unique_source())
    msgid = client.request("program.build", source=slow_source())
    assert_newcomers_are_served(daemon)
    leaver.call("free", id=program)
    assert_newcomers_are_served(daemon)
    assert not client.has_answer()
    assert client.result(msgid)["kernels"] == ["put"]


def test_during_a_long_kernel_with_transfers_queued_behind_it(daemon, client):
    slow, target = SlowKernel(client, 0.7), client.create("u32", MIB)
    slow.start(target)
    client.notify("buffer.write", id=target, offset=1, data=bytes(MIB))
    msgid = client.request("buffer.read", id=target)
    assert_newcomers_are_served(daemon)
    assert not client.has_answer()
    assert client.result(msgid)["data"][:8] == b"\7" + bytes(7)


def test_while_others_stall_in_their_first_message(daemon):
    stalled = [daemon.connect() for _ in range(3)]
    hello = request(1, "hello", name="stalled")
    for length, client in zip([0, 1, len(hello) - 1], stalled):
        client.send(hello[:length])
    assert_newcomers_are_served(daemon)
    stalled[1].send(hello[1:])
    assert stalled[1].result(1)["version"] == 1


@pytest.mark.cpu_only
def test_an_isolated_client_computes_beside_an_endless_kernel(start_daemon):
    daemon = start_daemon()
    stuck = daemon.connect()
    endless = SlowKernel(stuck)
    endless.rounds = ENDLESS_ROUNDS
    stuck.request("dispatch", **endless.arguments(stuck.create("u32", 1)))
    assert_newcomers_are_served(daemon)
    isolated = daemon.connect(isolated=True)
    assert isolated.values(isolated.create("u8", 2, fill=3)) == [3, 3]
    assert not stuck.has_answer()
