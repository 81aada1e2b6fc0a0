/* Two filters. The first admits a list of calls, so that whatever Linux gains later stays out, and
 * answers ENOSYS, on which libraries fall back to older calls. The second refuses or ignores some
 * uses of the admitted ones, which libseccomp cannot express in the same filter. */
#include "daemon/worker/sandbox_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/checked.h"

/* Whatever their arguments, these touch only the process itself, its descriptors, or paths that
 * Landlock rules on, unless the second filter has a rule for them. Names that an architecture lacks
 * are skipped. */
static const char admitted[] =
    /* memory */
    "brk mmap mmap2 munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall "
    "munlockall membarrier memfd_create mbind get_mempolicy set_mempolicy pkey_alloc pkey_free "
    "pkey_mprotect map_shadow_stack cacheflush riscv_flush_icache "
    /* descriptors */
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek _llseek close "
    "close_range dup dup2 dup3 pipe pipe2 fcntl fcntl64 ioctl flock fsync fdatasync ftruncate "
    "ftruncate64 fallocate fadvise64 fadvise64_64 readahead sendfile copy_file_range "
    /* paths */
    "open openat creat stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx statfs "
    "statfs64 fstatfs fstatfs64 access faccessat faccessat2 readlink readlinkat getdents "
    "getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat "
    "renameat2 link linkat "
    /* sockets that are connected already */
    "send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg shutdown getsockopt setsockopt "
    "getsockname getpeername "
    /* waiting and time */
    "futex futex_time64 futex_waitv poll ppoll ppoll_time64 select _newselect pselect6 "
    "epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 "
    "timerfd_create timerfd_settime timerfd_settime64 timerfd_gettime timer_create timer_settime "
    "timer_gettime timer_delete setitimer getitimer alarm pause nanosleep clock_nanosleep "
    "clock_nanosleep_time64 clock_gettime clock_gettime64 clock_getres gettimeofday time times "
    "sched_yield restart_syscall "
    /* receiving signals */
    "rt_sigaction rt_sigprocmask rt_sigreturn sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait sigaltstack signalfd signalfd4 "
    /* threads, and the linker */
    "fork vfork execve wait4 waitid exit exit_group set_tid_address set_robust_list rseq "
    "arch_prctl set_thread_area set_tls prctl "
    /* scheduling, which ignored_uses[] keeps to the calling thread */
    "sched_setaffinity sched_setscheduler sched_setparam sched_setattr setpriority "
    /* questions */
    "getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups "
    "getuid32 geteuid32 getgid32 getegid32 getrlimit ugetrlimit setrlimit getrusage getpriority "
    "getcpu getrandom uname sysinfo capget sched_getaffinity sched_getparam sched_getscheduler "
    "sched_getattr sched_get_priority_min sched_get_priority_max riscv_hwprobe "
#ifdef __SANITIZE_ADDRESS__
    /* LeakSanitizer stops the threads from a child. Landlock keeps this within the sandbox. */
    "ptrace "
#endif
    ;

typedef struct {
    const char *call;
    struct scmp_arg_cmp tests[2]; /* all must hold; an unused one is zero */
} Use;

/* clang-format off */
#define BITS(argument, mask, value) {argument, SCMP_CMP_MASKED_EQ, mask, value}
#define IS_NULL(argument) {argument, SCMP_CMP_EQ, 0, 0}
#define IS_SET(argument) {argument, SCMP_CMP_NE, 0, 0}
/* clang-format on */
/* Linux ignores the upper half of a register that holds an int, so a filter has to as well. */
#define IS(argument, value) BITS(argument, UINT32_MAX, value)
#define IOCTL_FAMILY(type) BITS(1, 0xff00, (type) << 8)
#define SOCKET_TYPE(type) BITS(1, 0xf, type)

#define CLONE_ESCAPES                                                                              \
    (CLONE_PARENT | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |  \
     CLONE_NEWPID | CLONE_NEWNET)

static const Use refused_uses[] = {
    /* Signals to others by way of a descriptor. */
    {"fcntl", {IS(1, F_SETOWN)}},
    {"fcntl", {IS(1, F_SETOWN_EX)}},
    {"fcntl64", {IS(1, F_SETOWN)}},
    {"fcntl64", {IS(1, F_SETOWN_EX)}},
    {"ioctl", {IOCTL_FAMILY(0x89)}},
    /* What a file's owner can do to it through a descriptor that is only for reading. */
    {"fcntl", {IS(1, F_SETLEASE)}},
    {"fcntl64", {IS(1, F_SETLEASE)}},
    {"ioctl", {IOCTL_FAMILY('f')}},
    {"ioctl", {IOCTL_FAMILY('v')}},
    {"ioctl", {IOCTL_FAMILY('X')}},
    {"ioctl", {IOCTL_FAMILY(0x94)}},
    /* Landlock sees neither as writing: the first before its version 3, the second ever. */
    {"open", {BITS(1, O_ACCMODE | O_TRUNC, O_TRUNC)}},
    {"openat", {BITS(2, O_ACCMODE | O_TRUNC, O_TRUNC)}},
    {"open", {BITS(1, O_ACCMODE, O_ACCMODE)}},
    {"openat", {BITS(2, O_ACCMODE, O_ACCMODE)}},
    {"ioctl", {IS(1, TIOCSTI)}},
    {"prctl", {IS(0, PR_SET_PDEATHSIG)}},
};

/* The C library names a thread by its id, even the caller's own, and a filter cannot tell this
 * process's ids from another's. Refusing them would make pthread_create() fail whenever it is given
 * an affinity or a policy, which is how ROCm starts its threads. Scheduling is only ever a matter
 * of speed, so these report success and do nothing. An id of 0, the caller itself, takes effect. */
static const Use ignored_uses[] = {
    {"sched_setaffinity", {IS_SET(0)}},
    {"sched_setscheduler", {IS_SET(0)}},
    {"sched_setparam", {IS_SET(0)}},
    {"sched_setattr", {IS_SET(0)}},
    {"setpriority", {IS_SET(1)}},
    /* A process group or a user, where 0 is the caller's, is more than the caller. */
    {"setpriority", {IS_SET(0)}},
};
_Static_assert(PRIO_PROCESS == 0, "setpriority's first argument is compared with 0");

/* These return 0 or a negated errno, as libseccomp does. */
static int add_uses(scmp_filter_ctx filter, uint32_t action, const Use *uses, size_t count)
{
    int status = 0;
    for (const Use *use = uses; !status && use < uses + count; use++) {
        int call = seccomp_syscall_resolve_name(use->call);
        unsigned tests = use->tests[1].op ? 2 : use->tests[0].op ? 1 : 0;
        if (call != __NR_SCMP_ERROR)
            status = seccomp_rule_add_array(filter, action, call, tests, use->tests);
    }
    return status;
}

static int add_admitted(scmp_filter_ctx filter)
{
    const scmp_datum_t self = (scmp_datum_t)getpid();
    const Use uses[] = {
        {"clone", {BITS(0, CLONE_ESCAPES, 0)}},
        {"kill", {IS(0, self)}},
        {"tgkill", {IS(0, self)}},
        {"rt_sigqueueinfo", {IS(0, self)}},
        {"rt_tgsigqueueinfo", {IS(0, self)}},
        {"prlimit64", {IS(0, 0)}},
        /* Mesa asks whether two of its descriptors are one open device. */
        {"kcmp", {IS(0, self), IS(1, self)}},
        /* futimens(fd, NULL), by which the cache marks an entry as used. */
        {"utimensat", {IS_NULL(1), IS_NULL(2)}},
        /* Not datagram sockets, which can send to any address without connecting. */
        {"socketpair", {IS(0, AF_UNIX), SOCKET_TYPE(SOCK_STREAM)}},
        {"socketpair", {IS(0, AF_UNIX), SOCKET_TYPE(SOCK_SEQPACKET)}},
    };
    int status = add_uses(filter, SCMP_ACT_ALLOW, uses, COUNT_OF(uses));
    char names[sizeof admitted];
    memcpy(names, admitted, sizeof names);
    for (char *rest = names; !status && *rest;)
        status = add_uses(filter, SCMP_ACT_ALLOW, &(Use){.call = strsep(&rest, " ")}, 1);
    return status;
}

static int add_refused(scmp_filter_ctx filter)
{
    int status = add_uses(filter, SCMP_ACT_ERRNO(EPERM), refused_uses, COUNT_OF(refused_uses));
    return status ? status
                  : add_uses(filter, SCMP_ACT_ERRNO(0), ignored_uses, COUNT_OF(ignored_uses));
}

static int load(uint32_t otherwise, int (*add_rules)(scmp_filter_ctx))
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    if (!filter)
        return -ENOMEM;
    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
    /* Before 5.16, Linux would slow every kernel down to guard the worker against itself. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    int status = add_rules(filter);
    if (!status)
        status = seccomp_load(filter);
    seccomp_release(filter);
    return status;
}

bool sandbox_calls_restrict(bool *is_enforced)
{
    /* Where filters work, the complaint is about the missing one. */
    *is_enforced = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) < 0 && errno == EFAULT;
    if (!*is_enforced)
        return true;
    int status = load(SCMP_ACT_ALLOW, add_refused);
    if (!status)
        status = load(SCMP_ACT_ERRNO(ENOSYS), add_admitted);
    errno = -status;
    return !status;
}
