"""docs/protocol.md against the daemon itself."""
import json
import re

from harness import ROOT, run_clmuxd
from wire import pack

PROTOCOL = (ROOT / "docs/protocol.md").read_text()


def section(heading):
    return re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", PROTOCOL, re.M | re.S)[1]


def first_column(text):
    cells = re.findall(r"^\| (`.*?) \|", text, re.M)
    return [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]


def test_methods_and_their_arguments():
    documented = {name: sorted(arguments.split()) for name, arguments in re.findall(
        r"^### `(\S+)`\n\nArguments: (?:none|`(.*?)`)", PROTOCOL, re.M | re.S)}
    listed = [line.split() for line in run_clmuxd("--list-methods").stdout.splitlines()]
    assert listed and documented == {name: sorted(arguments) for name, *arguments in listed}


def test_error_codes():
    defined = re.findall(r'X\(\w+, "(\w+)"\)', (ROOT / "proto/error.h").read_text())
    assert defined and first_column(section("Errors")) == defined


def test_limits(limits):
    table = section("`hello`").partition("Key of `limits`")[2]
    assert sorted(first_column(table)) == sorted(limits)


def test_status_keys(client):
    assert sorted(first_column(section("`status`"))) == sorted(client.call("status"))


def test_the_first_example(client):
    text = section("One job, one write")
    client.send(b"".join(pack(json.loads(line)) for line in re.findall(r"^\[.*", text, re.M)))
    answer = re.search(r"The only answer is `(.*?)`", text)[1]
    assert client.receive() == json.loads(answer.replace("nil", "null"))


def test_sample_bytes(client):
    lines = re.findall(r"^([<>])((?: +(?:[0-9a-f]{2})+\b)+)", section("Sample bytes"), re.M)
    assert {direction for direction, _ in lines} == {"<", ">"}
    with client.socket.makefile("rb") as incoming:
        for direction, digits in lines:
            raw = bytes.fromhex(digits)
            if direction == ">":
                client.send(raw)
            else:
                assert incoming.read(len(raw)) == raw
