"""What kernels print reaches the client that launched them, and no other."""
import pytest

from wire import MIB

SOURCE = """
kernel void say(int who, int lines)
{
    for (int i = 0; i < lines; i++)
        printf("%d says %058d\\n", who, i);
}
"""


def say(client, program, who, lines=1, **arguments):
    client.notify("dispatch", program=program, kernel="say", args=[who, lines], global_=1,
                  **arguments)


def test_each_client_gets_its_own_text_once(daemon):
    clients = [daemon.connect() for _ in range(3)]
    programs = [client.build(SOURCE) for client in clients]
    queue = clients[0].call("queue.create")["id"]
    for round in range(40):
        for who, client in enumerate(clients):
            say(client, programs[who], who, queue=queue if who == 0 and round % 2 else 0)
    clients[0].call("sync", queue=queue)
    for who, client in enumerate(clients):
        assert client.call("output.read") == {"text": b"%d says %058d\n" % (who, 0) * 40,
                                              "dropped": 0}
        assert client.call("output.read") == {"text": b"", "dropped": 0}


def test_the_text_of_a_client_that_has_gone_reaches_nobody(daemon):
    leaver, stayer = daemon.connect(), daemon.connect()
    program = leaver.build(SOURCE)
    leaver.run(program, "say", [1, 3])
    say(leaver, program, 1, 1000)
    leaver.close()
    say(stayer, stayer.build(SOURCE), 2)
    assert stayer.call("output.read")["text"] == b"2 says %058d\n" % 0


@pytest.mark.about_other_tools
def test_unread_text_is_bounded(client):
    program = client.build(SOURCE)
    for _ in range(140):
        say(client, program, 7, 1000)
    output = client.call("output.read")
    assert len(output["text"]) == 8 * MIB and output["dropped"] > 0
    say(client, program, 8)
    assert client.call("output.read") == {"text": b"8 says %058d\n" % 0, "dropped": 0}
