"""System calls from inside a worker, by a kernel on an x86-64 CPU device."""
import os
import struct

import numpy as np

from programs import buffer

NUMBERS = dict(
    read=0, close=3, ioctl=16, socket=41, connect=42, sendto=44, socketpair=53, kill=62,
    fcntl=72, truncate=76, rename=82, mkdir=83, link=86, unlink=87, symlink=88, chmod=90,
    fchmod=91, chown=92, ptrace=101, setpriority=141, prctl=157, setxattr=188, tkill=200,
    sched_setaffinity=203, tgkill=234, ioprio_set=251, inotify_init=253, openat=257, unshare=272,
    utimensat=280, prlimit=302, process_vm_readv=310, io_uring_setup=425, pidfd_open=434,
    sched_setparam=142, sched_setscheduler=144, kcmp=312, sched_setattr=314)
AT_FDCWD = -100

SOURCE = """
static long enter(long number, long a, long b, long c, long d, long e, long f)
{
    __asm__ volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
                     : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(d), "r"(e), "r"(f)
                     : "rcx", "r8", "r9", "r10", "r11", "memory");
    return number;
}

/* words: the call and its arguments, which where `pointers` has a bit are offsets into words. */
kernel void call(global long *words, uint pointers)
{
    long a[6];
    for (int i = 0; i < 6; i++)
        a[i] = words[i + 1] + (pointers >> i & 1 ? (long)words : 0);
    if (words[0] >= 0) {
        words[0] = enter(words[0], a[0], a[1], a[2], a[3], a[4], a[5]);
    } else if ((words[0] = enter(57 /* fork */, 0, 0, 0, 0, 0, 0)) == 0) {
        enter(112 /* setsid */, 0, 0, 0, 0, 0, 0);
        enter(109 /* setpgid */, 0, 0, 0, 0, 0, 0);
        enter(436 /* close_range */, 0, ~0u, 0, 0, 0, 0);
        enter(7 /* poll */, 0, 0, 300000, 0, 0, 0);
        enter(231 /* exit_group */, 0, 0, 0, 0, 0, 0);
    }
}
"""


class Native:
    def __init__(self, client):
        self.client, self.program = client, client.build(SOURCE)
        self.memory = b""  # the bytes among the last call's arguments, as it left them

    def _run(self, number, arguments):
        words, memory, pointers = [number], b"", 0
        for index, argument in enumerate([*arguments, 0, 0, 0, 0, 0, 0][:6]):
            if isinstance(argument, int):
                words.append(argument)
                continue
            pointers |= 1 << index
            words.append(56 + len(memory))
            memory += os.fsencode(argument)
            memory += bytes(8 - len(memory) % 8)
        target = self.client.upload(np.frombuffer(struct.pack("7q", *words) + memory, np.int64))
        self.client.run(self.program, "call", [buffer(target), pointers])
        after = self.client.read(target)
        self.client.call("free", id=target)
        result, self.memory = int(after[0]), after[7:].tobytes()
        if result < 0:
            raise OSError(-result, os.strerror(-result))
        return result

    def call(self, name, *arguments):
        """Paths and bytes are passed by address. A failure raises OSError."""
        return self._run(NUMBERS[name], arguments)

    def open(self, path, flags=os.O_RDONLY):
        return self.call("openat", AT_FDCWD, path, flags, 0o600)

    def fork_sleeper(self):
        """The pid of a child that tries to leave the worker's group, closes all, and sleeps."""
        return self._run(-1, [])
