"""Other vendors' faults, imitated over PoCL by imitation.c, and the table of quirks."""
import ctypes
import os
import platform
import re
import time

import numpy as np
import pytest

from cli_support import Shell
from harness import ROOT, eventually, imitation, run_clmuxd
from ops_driver import run
from programs import COMMON, SlowKernel, buffer, run_put, unique_source
from texture_reference import FORMATS, create, random_texels, read
from wire import GIB, MIB, notification, refused, request

IN_CHANGES = 0x80 | 0x200  # inotify's IN_MOVED_TO and IN_DELETE


@pytest.fixture
def pocl(device):
    if (device["platform"], device["type"]) != ("Portable Computing Language", "cpu"):
        pytest.skip("the imitations lie over PoCL")


@pytest.fixture
def imitate(start_daemon, shared_daemon, pocl):
    def start(driver, *flags, **env):
        return start_daemon(*flags, cache_dir=shared_daemon.cache_dir,
                            env={**imitation(driver), **env})
    return start


def quirks_of(daemon):
    return set(daemon.status()["device"]["quirks"])


def test_new_memory_keeps_its_first_upload(start_daemon, device):
    """For `tests/run drivers`: on Intel's CPU runtime, a few in 100 would lose their first byte."""
    flags = ["--assume-discrete"] * device["unified_memory"]
    client, sevens = start_daemon(*flags).connect(), np.full(64, 7, np.uint8)
    for _ in range(1500):
        assert client.values(client.upload(sevens)) == [7] * 64
        assert (read(client, create(client, sevens)) == 7).all()


@pytest.mark.parametrize("dtype", ["u4", "i8"])
def test_a_small_array_is_inverted(ops_client, dtype):
    """For `tests/run drivers`: Intel's CPU runtime 2026.2 would return it as it was."""
    x = np.arange(3, 8, dtype=dtype)
    assert run(ops_client, "bitwise_invert", x).tolist() == (~x).tolist()


def test_a_remainder_compiles(ops_client):
    """For `tests/run drivers`: that runtime's vectoriser would crash, and the worker with it."""
    x = np.arange(-2500, 2500, dtype="i4")
    assert np.array_equal(run(ops_client, "remainder", x, x[::-1] | 1), x % (x[::-1] | 1))


def test_a_blocking_write_that_lands_late_is_waited_for(imitate):
    client, sevens = imitate("intel-cpu", "--assume-discrete").connect(), np.full(64, 7, np.uint8)
    made = client.upload(sevens), create(client, sevens)
    time.sleep(0.1)  # for a write that nothing has waited for to do its harm
    assert client.values(made[0]) == [7] * 64
    assert (read(client, made[1]) == 7).all()


def test_daemons_that_share_pocls_cache_compile_a_program_once(start_daemon, folder, pocl):
    """A second compile would replace the first one's file, and abort whoever is reading that."""
    source, env = unique_source(5), {"POCL_CACHE_DIR": folder}
    clients = [start_daemon("--cache-size", 0, env=env).connect() for _ in range(3)]
    others = set(folder.rglob("program.bc"))
    clients.pop().build(source)
    [compiled] = set(folder.rglob("program.bc")) - others
    compiled.unlink()

    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(compiled.parent), IN_CHANGES) > 0
        builds = [client.request("program.build", source=source) for client in clients]
        for client, build in zip(clients, builds):
            assert run_put(client, client.result(build)["id"]) == 5
        assert events.read().count(b"program.bc\0") == 1


def quick_launch(client):
    """A buffer of 77 words, and the arguments of a launch on it that is known to be quick."""
    target = client.create("u32", 77)
    arguments = dict(program=client.build(COMMON), kernel="advance", args=[buffer(target), 1],
                     global_=77)
    for _ in range(20):  # on a busy machine, some of these take too long to count as quick
        client.call("dispatch", **arguments)
    return target, arguments


def test_a_fault_is_noticed_though_its_batch_ends_in_a_flag(imitate):
    daemon = imitate("faulting", "--assume-discrete")
    client = daemon.connect()
    _, arguments = quick_launch(client)
    with refused("device_error", "CL_OUT_OF_RESOURCES"):
        client.call("dispatch", **arguments)
    eventually(lambda: "a read was lost" in daemon.log())


def test_a_download_that_its_flag_overtakes_is_waited_for(imitate):
    daemon = imitate("late-download", "--assume-discrete")
    client = daemon.connect()
    assert client.values(client.upload(np.arange(77, dtype=np.uint32))) == list(range(77))
    eventually(lambda: "a read was late" in daemon.log())


def test_another_queue_follows_batches_that_end_in_flags(start_daemon, shared_daemon):
    client = start_daemon("--assume-discrete", cache_dir=shared_daemon.cache_dir).connect()
    target, arguments = quick_launch(client)
    other, spare = client.call("queue.create")["id"], client.create("u32", 77)
    on_spare = arguments | {"args": [buffer(spare), 1]}
    client.call("dispatch", **on_spare, queue=other)
    expected = client.values(target)[0]
    for step in range(40):
        expected = (expected * 3 + 1) % 2**32
        # On odd steps the batch that the read must follow is no longer its queue's last.
        client.send(request(900, "dispatch", **arguments)
                    + notification("dispatch", **on_spare) * (step % 2)
                    + request(901, "buffer.read", id=target, queue=other))
        answers = {answer[1]: answer[2:] for answer in (client.receive(), client.receive())}
        assert answers[900] == [None, None]
        assert answers[901][1]["data"] == np.full(77, expected, np.uint32).tobytes()


def test_a_long_kernel_does_not_stall_the_loop_on_rusticl(imitate):
    daemon = imitate("rusticl")
    assert "blocking-event-query" in quirks_of(daemon)
    busy, other = daemon.connect(), daemon.connect()
    slow, target = SlowKernel(busy, seconds=0.5), busy.create("u32", 1)
    launch = busy.request("dispatch", **slow.arguments(target), timing=True)
    for _ in range(20):
        other.call("devices")
    assert not busy.has_answer()
    assert busy.result(launch)["device_ns"] > 0.1e9  # the kernel's own time, not its marker's
    assert busy.values(target) == [7]


def test_a_texture_is_read_into_a_view_at_its_place_on_rusticl(imitate):
    client, rng = imitate("rusticl").connect(), np.random.default_rng(2)
    for dtype, channels in FORMATS:
        texels = random_texels(rng, dtype, [3, 5], channels)
        whole = client.create(dtype, texels.size + 20, fill=7)
        inner = client.call("buffer.view", src=whole, offset=1, count=texels.size)["id"]
        client.call("texture.read", id=create(client, texels, channels), buffer=inner)
        assert client.values(whole) == [7, *texels.flat] + [7] * 19


def test_opencl_c_2_is_built_as_3_on_rusticl(imitate):
    client = imitate("rusticl").connect()
    source = "kernel void put(global int *x) { *x = __OPENCL_C_VERSION__; }"
    assert run_put(client, client.build(source, options="-w -cl-std=CL2.0")) == 300


@pytest.mark.parametrize("quirks, pins", [("-slow-events,-serial-markers", False),
                                          ("-slow-events,-serial-markers,-costly-pinning", True)])
def test_nothing_is_pinned_on_intels_discrete_gpus(imitate, quirks, pins):
    daemon = imitate("intel-gpu", "--assume-discrete", f"--driver-quirks={quirks}")
    client = daemon.connect()
    shm, memory = client.share(MIB)
    client.call("buffer.read", id=client.create("u8", MIB, fill=5), shm=shm)
    assert (memory == 5).all()
    daemon.stop()
    assert ("cannot pin" in daemon.log()) == pins


def test_threads_start_in_the_sandbox_as_rocm_and_mesa_start_them(imitate):
    # 312 is kcmp, which not every kernel has.
    has_kcmp = platform.machine() == "x86_64" and ctypes.CDLL(None).syscall(
        312, os.getpid(), os.getpid(), 0, 2, 2) == 0
    daemon = imitate("rocm", IMITATE_KCMP=1 if has_kcmp else None)
    client = daemon.connect()
    assert client.values(client.create("u8", 2, fill=3)) == [3, 3]
    assert "failed" not in daemon.log()


def test_a_device_before_opencl_1_2_is_never_chosen(imitate, folder):
    daemon = imitate("clover", POCL_DEVICES="basic pthread cpu-minimal cpu")
    old, new, *_ = daemon.connect().call("devices")
    assert (old["type"], old["usable"], old["default"]) == ("gpu", False, False)
    assert new["usable"] and new["default"] and daemon.status()["device"] == new
    assert daemon.connect().call("hello", device="Portable")["device"] == new
    for choice in 0, "gpu":
        with refused("unsupported", "OpenCL 1.1 Mesa", "needs OpenCL 1.2", "RUSTICL_ENABLE"):
            daemon.connect(device=choice)
    shell = Shell(daemon.socket, folder)
    assert "unusable  it has OpenCL 1.1" in shell.run("devices").stdout
    assert "cannot be used: it has only OpenCL 1.1" in shell.run("doctor").stdout


def test_a_daemon_with_only_such_a_device_says_so(pocl, folder):
    result = run_clmuxd("--socket", folder / "socket", "--cache-dir", folder,
                        env=imitation("clover"))
    assert result.returncode == 1 and "no device can be used" in result.stderr
    assert "OpenCL 1.1" in result.stderr


def test_quirks_can_be_added_and_dropped(start_daemon, shared_daemon, device):
    dropped = [f"-{name}" for name in device["quirks"][:1]]
    daemon = start_daemon("--driver-quirks=" + ", ".join(["No-FP64", *dropped]),
                          cache_dir=shared_daemon.cache_dir)
    assert quirks_of(daemon) == {"no-fp64", *device["quirks"][1:]}
    client = daemon.connect()
    assert not client.call("status")["device"]["fp64"]
    with refused("unsupported", "f64"):
        client.call("op", name="sum", in_=[client.upload(np.ones(3))])


def test_all_workarounds_at_once_change_no_result(start_daemon, shared_daemon):
    client = start_daemon("--driver-quirks", ",".join(known_quirks()),
                          cache_dir=shared_daemon.cache_dir).connect()
    assert client.call("status")["device"]["quirks"] == known_quirks()
    x = client.create("f32", 4, fill=2)
    client.run(client.build(COMMON), "scale", [buffer(x), 3.0], 4)
    assert client.values(x) == [6] * 4
    source, target = client.upload(np.arange(9, dtype=np.uint8)), client.create("u8", 9)
    client.call("buffer.copy", src=source, dst=target, box=[2, 3], src_offset=1, src_pitch=3,
                dst_pitch=3)
    assert client.values(target) == [1, 2, 0, 4, 5, 0, 7, 8, 0]
    large = client.create("u8", GIB + MIB)
    client.call("buffer.fill", id=large, offset=GIB - 2, count=5, value=9)
    assert client.values(large, offset=GIB - 3, count=7) == [0, 9, 9, 9, 9, 9, 0]


def known_quirks():
    result = run_clmuxd("--driver-quirks", "narrow-fill,shiny")
    assert result.returncode == 2 and 'no quirk "shiny"' in result.stderr
    return re.search("choose from (.*)", result.stderr)[1].split(", ")


def test_every_quirk_is_documented():
    table = (ROOT / "docs/drivers.md").read_text().partition("## Quirks")[2]
    assert re.findall(r"^\| `(\S+)` \|", table, re.M) == known_quirks()


def test_an_invalid_call_fails_only_its_command(imitate):
    daemon = imitate("refusing")
    client, neighbour = daemon.connect(), daemon.connect()
    kept = neighbour.create("u8", 1, fill=3)
    source, target = client.create("u8", 10000, fill=1), client.create("u8", 10000)
    # CL_MEM_COPY_OVERLAP, CL_INVALID_EVENT_WAIT_LIST and a status of some later version
    for status in -8, -57, -99:
        with refused("invalid_argument") as error:
            client.call("buffer.copy", src=source, dst=target, count=10000 + status)
        assert error.details == {"driver_status": status}
    assert not client.read(target).any() and neighbour.values(kept) == [3]

    with refused("device_error", "-9999"):
        client.call("buffer.copy", src=source, dst=target, count=1)
