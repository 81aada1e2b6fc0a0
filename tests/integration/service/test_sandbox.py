"""What a worker cannot do, each beside a daemon without the sandbox in which it can."""
import contextlib
import fcntl
import os
import platform
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import CLMUXD, Daemon, eventually, is_running, run_clmuxd, short_temporary_folder
from native import AT_FDCWD, Native
from host import can_sandbox
from programs import COMMON, run_put, unique_source
from wire import refused

SECRET = "text_of_a_private_file"


@pytest.fixture(scope="module")
def site(shared_daemon):
    """Two daemons, and files, sockets and a process of the same user for them to reach for."""
    if not can_sandbox():
        pytest.skip("needs Landlock and seccomp")
    assert shared_daemon.status()["sandbox"]["state"] == "on"
    root = short_temporary_folder()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, root)
        for name in "private", "shown", "open", "shown/cache/12345", "sdk/lib", "sdk/notes":
            (root / name).mkdir(parents=True)
            (root / name / "file").write_text(f"{SECRET}\n")
        flags = "--sandbox-path", f"{root}/shown", "--sandbox-path", f"/none, rw:{root}/open"
        libraries = f"{root}/sdk/lib:{os.environ.get('LD_LIBRARY_PATH', '/none')}"
        options = dict(cache_dir=root / "shown/cache", env={"LD_LIBRARY_PATH": libraries})
        # Root's capabilities would shield it from a worker that has given up its own.
        powerless = ["setpriv", "--bounding-set=-all"] if os.getuid() == 0 else []
        process = stack.enter_context(subprocess.Popen([*powerless, "cat"], stdin=subprocess.PIPE))
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        abstract = stack.enter_context(socket.socket(socket.AF_UNIX))
        abstract.bind(f"\0{root}")
        abstract.listen()
        datagrams = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        datagrams.bind(f"{root}/open/datagrams")
        yield SimpleNamespace(
            root=root, pid=process.pid, port=tcp.getsockname()[1],
            confined=stack.enter_context(Daemon(*flags, **options)),
            free=stack.enter_context(Daemon("--sandbox=no", **options)))


@pytest.fixture(scope="module")
def workers(site, device):
    if (device["platform"], device["type"], platform.machine()) != (
            "Portable Computing Language", "cpu", "x86_64"):
        pytest.skip("needs a compiler that takes x86-64 assembly, as PoCL's does")
    return Native(site.confined.connect()), Native(site.free.connect())


def unix(path):
    address = struct.pack("H", socket.AF_UNIX) + os.fsencode(path)
    return address, len(address)


def connect(worker, family, address, length):
    fd = worker.call("socket", family, socket.SOCK_STREAM)
    worker.call("connect", fd, address, length)
    worker.call("close", fd)


def connect_tcp(worker, site):
    address = struct.pack("H", socket.AF_INET) + struct.pack("!H4B8x", site.port, 127, 0, 0, 1)
    connect(worker, socket.AF_INET, address, len(address))


def pair(worker, kind=socket.SOCK_STREAM):
    worker.call("socketpair", socket.AF_UNIX, kind, 0, bytes(8))
    return struct.unpack_from("i", worker.memory)[0]


def spare(site, folder="private"):
    path = site.root / folder / "spare"
    path.touch()
    return path


def set_file_flags(worker, site):
    fd = worker.open(site.root / "shown/file")
    worker.call("ioctl", fd, 0x80086601, bytes(8))  # FS_IOC_GETFLAGS
    worker.call("ioctl", fd, 0x40086602, worker.memory)  # FS_IOC_SETFLAGS


ATTEMPTS = {
    "read a private file": lambda w, s: w.open(s.root / "private/file"),
    "list a private folder": lambda w, s: w.open(s.root / "private"),
    "read /etc": lambda w, s: w.open("/etc/passwd"),
    "read beside a driver": lambda w, s: w.open(s.root / "sdk/notes/file"),
    "read another's cache": lambda w, s: w.open(s.root / "shown/cache/12345/file"),
    "write another's cache": lambda w, s: w.call("mkdir", s.root / "shown/cache/12345/new", 0o700),
    "write PoCL's whole cache": lambda w, s: w.open(os.environ["POCL_CACHE_DIR"] + "/spare",
                                                    os.O_CREAT | os.O_WRONLY),
    "read another's /proc": lambda w, s: w.open(f"/proc/{s.pid}/cmdline"),
    "read by way of /proc": lambda w, s: w.open(f"/proc/self/root{s.root}/private/file"),
    "write a readable file": lambda w, s: w.open(s.root / "shown/file", os.O_WRONLY),
    "open for ioctl alone": lambda w, s: w.open(s.root / "private/file", os.O_ACCMODE),
    "remove": lambda w, s: w.call("unlink", spare(s)),
    "move in": lambda w, s: w.call("rename", spare(s), s.root / "open/moved"),
    "link in": lambda w, s: w.call("link", s.root / "private/file", s.root / "open/linked"),
    "make a symbolic link": lambda w, s: w.call("symlink", "file", s.root / "open/symbolic"),
    "truncate": lambda w, s: w.call("truncate", spare(s), 0),
    "truncate by opening": lambda w, s: w.open(spare(s, "shown"), os.O_TRUNC),
    "chmod": lambda w, s: w.call("chmod", spare(s), 0o600),
    "fchmod": lambda w, s: w.call("fchmod", w.open(s.root / "shown/file"), 0o600),
    "chown": lambda w, s: w.call("chown", spare(s), -1, os.getgid()),
    "touch": lambda w, s: w.call("utimensat", AT_FDCWD, spare(s), 0, 0),
    "setxattr": lambda w, s: w.call("setxattr", spare(s), "user.mark", "1", 1, 0),
    "chattr": set_file_flags,
    "watch files": lambda w, s: w.call("inotify_init"),
    "TCP": connect_tcp,
    "UDP": lambda w, s: w.call("socket", socket.AF_INET, socket.SOCK_DGRAM),
    "the daemon's socket": lambda w, s: connect(w, socket.AF_UNIX, *unix(s.confined.socket)),
    "an abstract socket": lambda w, s: connect(w, socket.AF_UNIX, *unix(f"\0{s.root}")),
    "a datagram from a pair": lambda w, s: w.call(
        "sendto", pair(w, socket.SOCK_DGRAM), "x", 1, 0, *unix(s.root / "open/datagrams")),
    "kill": lambda w, s: w.call("kill", s.pid, signal.SIGCONT),
    "tkill": lambda w, s: w.call("tkill", s.pid, signal.SIGCONT),
    "tgkill": lambda w, s: w.call("tgkill", s.pid, s.pid, signal.SIGCONT),
    "pidfd": lambda w, s: w.call("pidfd_open", s.pid),
    "SIGIO": lambda w, s: w.call("fcntl", pair(w), fcntl.F_SETOWN, s.pid),
    "SIGIO with high bits": lambda w, s: w.call("fcntl", pair(w), 1 << 32 | fcntl.F_SETOWN, s.pid),
    "SIGIO by ioctl": lambda w, s: w.call("ioctl", pair(w), 0x8901, struct.pack("i", s.pid)),
    "ptrace": lambda w, s: w.call("ptrace", 0x4206, s.pid),  # PTRACE_SEIZE
    "open another's memory": lambda w, s: w.open(f"/proc/{s.pid}/mem"),
    "process_vm_readv": lambda w, s: w.call("process_vm_readv", s.pid),
    "limits": lambda w, s: w.call("prlimit", s.pid, resource.RLIMIT_CORE, bytes(16)),
    "compare descriptors": lambda w, s: w.call("kcmp", s.pid, s.pid, 0, 0, 0),
    "I/O priority": lambda w, s: w.call("ioprio_set", 1, s.pid, 3 << 13),
    "io_uring": lambda w, s: w.call("close", w.call("io_uring_setup", 1, bytes(120))),
    "unshare": lambda w, s: w.call("unshare", 0),
    "forget the supervisor": lambda w, s: w.call("prctl", 1, 0),  # PR_SET_PDEATHSIG
}
# Yama, a container or the file system may rule these out already.
UP_TO_THE_HOST = {"ptrace", "open another's memory", "process_vm_readv", "io_uring", "unshare",
                  "setxattr", "chattr", "compare descriptors"}


def test_what_a_kernel_cannot_do(site, workers):
    confined, free = workers
    for name, attempt in ATTEMPTS.items():
        with pytest.raises(OSError, match="not permitted|denied|not implemented|cross-device"):
            attempt(confined, site)
            pytest.fail(f"the sandbox allows: {name}")
        try:
            attempt(free, site)
        except OSError as error:
            assert name in UP_TO_THE_HOST, f"{name}: {error}"
            print(f"no control for {name}: {error}")


def test_a_kernel_cannot_reschedule_another_process(site, workers):
    """These calls report success, since drivers make them on their own threads."""
    def schedule():
        return (os.getpriority(os.PRIO_PROCESS, site.pid), os.sched_getscheduler(site.pid),
                os.sched_getaffinity(site.pid))

    def attempt(worker):
        worker.call("sched_setaffinity", site.pid, 128, (1 << core).to_bytes(128, "little"))
        worker.call("sched_setattr", site.pid, struct.pack("IIQi28x", 48, os.SCHED_BATCH, 0, 19), 0)
        worker.call("sched_setscheduler", site.pid, os.SCHED_IDLE, bytes(4))
        worker.call("sched_setparam", site.pid, bytes(4))
        worker.call("setpriority", os.PRIO_PROCESS, 1 << 32 | site.pid, 19)

    before = schedule()
    core = min(before[2])
    attempt(workers[0])
    assert schedule() == before
    attempt(workers[1])
    assert schedule() == (19, os.SCHED_IDLE, {core})


def test_what_a_kernel_can_do(site, workers):
    confined = workers[0]
    for name in "shown", "sdk/lib":
        confined.call("read", confined.open(site.root / name / "file"), bytes(64), 64)
        assert confined.memory.startswith(SECRET.encode())
    for path in site.root / "open/made", site.confined.cache_dir / f"{os.getuid()}/made":
        confined.open(path, os.O_CREAT | os.O_WRONLY)
        assert path.exists()
    confined.call("kill", site.confined.worker_pid(), 0)


def test_a_worker_inherits_no_stray_descriptor(start_daemon, folder):
    daemon = start_daemon(launcher=["sh", "-c", 'exec "$@" 9>"$0"', folder / "stray"])
    assert os.readlink(f"/proc/{daemon.pid}/fd/9") == f"{folder}/stray"
    held = Path(f"/proc/{daemon.worker_pid()}/fd").iterdir()
    assert folder / "stray" not in [descriptor.resolve() for descriptor in held]


def test_every_thread_is_confined(site):
    threads = list(Path(f"/proc/{site.confined.worker_pid()}/task").glob("*/status"))
    assert len(threads) > 1
    for thread in threads:
        fields = dict(line.partition(":\t")[::2] for line in thread.read_text().splitlines())
        assert (fields["Seccomp"], fields["NoNewPrivs"]) == ("2", "1")
        assert int(fields["CapPrm"], 16) & ~2 == 0  # CAP_DAC_OVERRIDE


@pytest.mark.parametrize("sandbox, victim", [("yes", "worker"), ("yes", "supervisor"),
                                             ("no", "supervisor")])
def test_no_process_is_left_behind(start_daemon, site, workers, sandbox, victim):
    daemon = start_daemon(f"--sandbox={sandbox}", cache_dir=site.confined.cache_dir)
    worker, sleeper = daemon.worker_pid(), Native(daemon.connect()).fork_sleeper()
    try:
        eventually(lambda: os.listdir(f"/proc/{sleeper}/fd"), [])
        if victim == "worker":
            os.kill(worker, signal.SIGKILL)
        else:
            daemon.kill()
        eventually(lambda: is_running(worker), False)
        eventually(lambda: is_running(sleeper), sandbox == "no")
    finally:
        if is_running(sleeper):
            os.kill(sleeper, signal.SIGKILL)


def test_a_build_reads_only_what_is_allowed(site):
    def log_of(daemon, name, options=""):
        with daemon.connect() as client, refused("build_failed") as refusal:
            client.build(f'#include "{name}"\n', options=options)
        return refusal.message + refusal.details["log"]

    for arguments in [site.root / "private/file"], ["file", f"-I {site.root}/private"]:
        denial = log_of(site.confined, *arguments)
        assert SECRET not in denial and "--sandbox-path" in denial
        assert SECRET in log_of(site.free, *arguments)
    assert SECRET in log_of(site.confined, "file", f"-I {site.root}/shown")


def test_status_and_the_log_tell_the_state(site):
    on, off = site.confined.status()["sandbox"], site.free.status()["sandbox"]
    assert on["landlock"] >= 2 and on["seccomp"] and not on["restrict_kernels"]
    assert off == dict(state="off", landlock=0, seccomp=False, restrict_kernels=False)
    assert "the sandbox is off" in site.free.log() and "the sandbox" not in site.confined.log()
    assert "--sandbox-path /none is left out" in site.confined.log()


FAIL_CALL = """
import ctypes, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7fff0000))
call = seccomp.seccomp_syscall_resolve_name(sys.argv[1].encode())
assert seccomp.seccomp_rule_add(rules, 0x50000 | 38, call, 0) == seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def without(call):
    return [sys.executable, "-IS", "-c", FAIL_CALL, call]


def test_a_host_without_landlock_is_reported(start_daemon, site):
    daemon = start_daemon(launcher=without("landlock_create_ruleset"),
                          cache_dir=site.confined.cache_dir)
    assert daemon.status()["sandbox"] == dict(state="partial", landlock=0, seccomp=True,
                                              restrict_kernels=False)
    assert daemon.log().count("partial: Landlock") == 1
    assert daemon.connect().build(COMMON)


def test_a_sandbox_that_fails_stops_the_daemon(site, folder):
    command = [*without("landlock_restrict_self"), CLMUXD,
               "--socket", folder / "socket", "--cache-dir", folder]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "Landlock failed" in result.stderr


@pytest.mark.cpu_only
def test_a_driver_under_a_prefix_of_its_own(start_daemon, site, folder):
    maps = Path(f"/proc/{site.confined.worker_pid()}/maps").read_text().split()
    driver = next((Path(word) for word in maps if "/libpocl.so" in word), None)
    if not driver or not (driver.parent / "pocl").is_dir():
        pytest.skip("needs PoCL, with its devices beside it")
    if not driver.is_relative_to("/usr"):
        pytest.skip("the driver of every test has a prefix of its own already")
    library = folder / driver.relative_to(driver.parents[2])
    library.parent.mkdir(parents=True)
    shutil.copy(driver, library)
    shutil.copytree(driver.parent / "pocl", library.parent / "pocl")
    (folder / "vendors").mkdir()
    (folder / "vendors/own.icd").write_text(f"{library}\n")
    (folder / "share").symlink_to(driver.parents[2] / "share")
    daemon = start_daemon(env={"OCL_ICD_VENDORS": folder / "vendors", "OCL_ICD_FILENAMES": None})
    client = daemon.connect()
    assert run_put(client, client.build(unique_source(6))) == 6
    assert str(library) in Path(f"/proc/{daemon.worker_pid()}/maps").read_text()


@pytest.mark.parametrize("paths", ["relative", "/usr,", "ro:/usr", "rw:", "/" + "x" * 5000],
                         ids=lambda paths: paths[:10])
def test_bad_paths_are_refused(paths, folder):
    result = run_clmuxd("--sandbox-path", paths, "--socket", folder / "socket")
    assert result.returncode == 2 and "sandbox-path must" in result.stderr


@pytest.mark.parametrize("options", ['-I"" -D x', '-D "-load"'])
def test_quotes_hide_no_option(client, options):
    with refused("invalid_argument", "without a value"):
        client.build(COMMON, options=options)
