"""A program that has cost a worker gets isolated ones for a while."""
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from cli_support import FAILED, Shell
from harness import ROOT, eventually
from programs import COMMON, ENDLESS_ROUNDS, buffer
from wire import DEADLINE, refused

pytestmark = pytest.mark.cpu_only

POKE = "kernel void poke(global int *x) { *x = 1; }"
# Runs the messages of its last argument, and prints the last answer. NumPy is slow to import.
SCRIPT = """
import json, socket, sys, msgpack
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[-2])
answers = msgpack.Unpacker(link.makefile("rb", 0))
for method, arguments in json.loads(sys.argv[-1]):
    link.sendall(msgpack.packb([0, 1, method, [arguments]]))
    answer = next(answers)
print(json.dumps(answer[2] or answer[3]))
"""
CRASH = [("program.build", dict(id=1, source=POKE)),
         ("buffer.create", dict(id=2, dtype="i32", shape=0)),
         ("dispatch", {"program": 1, "kernel": "poke", "args": [buffer(2)], "global": 1})]


@pytest.fixture
def start(start_daemon, shared_daemon):
    return lambda *flags: start_daemon(*flags, cache_dir=shared_daemon.cache_dir)


@pytest.fixture
def python(folder):
    """Runs Python with these words, as a client that sends the messages."""
    for name in "bad.py", "good.py", "other/bad.py":
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(SCRIPT)

    def run(daemon, words, messages, cwd=folder):
        command = [sys.executable, *words, daemon.socket, json.dumps(messages)]
        return json.loads(subprocess.check_output(command, cwd=cwd, timeout=DEADLINE))
    return run


def crash(client):
    with refused("device_error", "SIGSEGV"):
        client.run(client.build(POKE), "poke", [buffer(client.create("i32", 0))])


def is_isolated(client):
    return client.call("status")["worker"]["isolated"]


def test_one_script_moves_out_and_the_others_stay(start, python, folder):
    daemon = start()
    assert python(daemon, ["bad.py"], CRASH)[0] == "device_error"
    [offender] = daemon.status()["offenders"]
    assert offender["executable"] == f"{os.path.realpath(sys.executable)} {folder}/bad.py"
    assert offender["uid"] == os.getuid() and 0 < offender["remaining_seconds"] <= 600

    def is_moved_out(*words, **options):
        messages = [("hello", dict(isolated=False)), ("status", {})]
        status = python(daemon, words, messages, **options)
        [own] = [each for each in status["workers"] if each["pid"] == status["worker"]["pid"]]
        assert own["isolated"] == own["moved_out"]
        return own["moved_out"]

    assert is_moved_out("-u", "-X", "utf8", "./bad.py", "an argument")
    assert is_moved_out(folder / "bad.py", cwd=ROOT)
    assert not is_moved_out("-X", "utf8", "good.py", "bad.py")
    assert not is_moved_out("bad.py", cwd=folder / "other")
    assert not is_moved_out("-c", SCRIPT)

    neighbour = daemon.connect()
    kept = neighbour.create("u8", 1, fill=5)
    assert python(daemon, ["bad.py"], CRASH)[0] == "device_error"
    assert neighbour.values(kept) == [5]
    assert daemon.status()["offenders"][0]["faults"] == 2
    assert f"after 2 faults, uid {os.getuid()}: {offender['executable']}\n" in Shell(
        daemon.socket, folder)("status")


def test_an_executable_is_known_by_its_path_and_the_command_by_its_kernel_file(start, folder):
    daemon = start()
    shell = Shell(daemon.socket, folder)
    (folder / "poke.cl").write_text(POKE)
    shell.fails("run -g 1 poke.cl poke zeros:0:i32", FAILED, "SIGSEGV")
    status = shell.json("status")
    assert status["offenders"][0]["executable"].endswith(f"/clmux {folder}/poke.cl")
    assert not status["worker"]["isolated"]

    # Under another name it is no known interpreter, so its arguments no longer matter.
    tool = shutil.copy(status["offenders"][0]["executable"].split()[0], folder / "tool")
    options = dict(cwd=folder, env=shell.env, timeout=DEADLINE, capture_output=True)
    subprocess.run([tool, *"run -g 1 poke.cl poke zeros:0:i32".split()], **options)
    assert b" offender " in subprocess.run([tool, "status"], **options).stdout


def test_an_endless_kernel_counts_after_its_process_has_gone(start, folder):
    daemon = start("--orphan-timeout", 0.05)
    (folder / "slow.cl").write_text(COMMON)
    shell = Shell(daemon.socket, folder)
    with shell.start(f"run -g 1 slow.cl slow zeros:1:u32 1 {ENDLESS_ROUNDS} 7") as process:
        eventually(lambda: any(each["running_ns"] > 2e8 for each in daemon.status()["clients"]))
        process.kill()
    eventually(lambda: "is lost" in daemon.log())
    assert daemon.status()["offenders"][0]["executable"].endswith("/slow.cl")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two kernels must run at once")
@pytest.mark.parametrize("name, offenders", [("slow", ["bad.py"]), ("poke", [])])
def test_a_busy_neighbour_is_never_blamed(start, python, device, name, offenders):
    """Beside a kernel of the same name, it is not clear whose has crashed."""
    if device["platform"] != "Portable Computing Language":
        pytest.skip("the driver may run nothing beside an endless kernel")
    daemon = start()
    neighbour = daemon.connect()
    program = neighbour.build(COMMON.replace("void slow(", f"void {name}("))
    neighbour.notify("dispatch", program=program, kernel=name, global_=1,
                     args=[buffer(neighbour.create("u32", 1)), 1, ENDLESS_ROUNDS, 7])
    eventually(lambda: any(each["running_ns"] > 2e8 for each in daemon.status()["clients"]))
    assert "SIGSEGV" in python(daemon, ["bad.py"], CRASH)[1]
    assert [os.path.basename(each["executable"])
            for each in daemon.status()["offenders"]] == offenders


def test_what_does_not_count(start):
    daemon = start()
    crash(daemon.connect(isolated=True))
    os.kill(daemon.worker_pid(), signal.SIGKILL)
    eventually(lambda: daemon.log().count("is lost"), 2)
    assert daemon.status()["offenders"] == [] and not is_isolated(daemon.connect())


def test_the_setting_and_the_limit_on_workers(start, folder):
    settings = folder / "clmuxd.conf"
    settings.write_text("user-workers = 1\n")
    daemon = start("--config", settings)
    crash(daemon.connect())
    assert [is_isolated(daemon.connect()) for _ in range(2)] == [True, False]

    for seconds in 0.001, 0:
        settings.write_text(f"offender-isolation = {seconds}\n")
        reloads = daemon.log().count("reloaded")
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: daemon.log().count("reloaded"), reloads + 1)
        assert daemon.status()["offenders"] == []
        crash(daemon.connect())
        eventually(lambda: is_isolated(daemon.connect()), False)
    assert daemon.log().count("get isolated workers") == 2


def test_an_offender_that_needs_names_moves_to_the_shared_worker(start):
    daemon = start()
    crash(daemon.connect())
    client = daemon.connect()
    kept = client.create("u8", 1, fill=4)
    assert is_isolated(client)
    other = daemon.connect()
    other.call("buffer.publish", id=other.create("u8", 1, fill=5), name="theirs")
    assert client.values(client.call("buffer.open", name="theirs")["id"]) == [5]
    client.call("buffer.publish", id=kept, name="mine")
    assert other.values(other.call("buffer.open", name="mine")["id"]) == [4]
    assert not is_isolated(client) and is_isolated(daemon.connect())
