#include "tests/bench/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

static sigset_t awaited_signals;
static int interruption;

static pid_t fork_dependant(void)
{
    pid_t parent = getpid();
    fflush(stdout);
    pid_t pid = fork();
    if (pid < 0)
        bench_fail("cannot start a process: %s", strerror(errno));
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return pid;
}

pid_t process_spawn(const char *const *argv, int input, int output, int errors)
{
    pid_t pid = fork_dependant();
    if (pid != 0)
        return pid;
    const int streams[] = {input, output, errors};
    for (int fd = 0; fd < (int)COUNT_OF(streams); fd++)
        if (streams[fd] >= 0)
            dup2(streams[fd], fd);
    execvp(argv[0], (char *const *)argv);
    _exit(127);
}

bool process_succeeded(pid_t pid)
{
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return false;
    return status == 0;
}

void process_become_parent(void)
{
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
    sigemptyset(&awaited_signals);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&awaited_signals, signals[i]);
    sigprocmask(SIG_BLOCK, &awaited_signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    /* Measures print from a process group that is in the terminal's background. */
    signal(SIGTTOU, SIG_IGN);
}

/* False once the deadline has passed. */
static bool await_signal(double deadline)
{
    double left = deadline - bench_now();
    if (left <= 0)
        return false;
    struct timespec timeout = {.tv_sec = (time_t)left};
    timeout.tv_nsec = (long)((left - (double)timeout.tv_sec) * 1e9);
    int number = sigtimedwait(&awaited_signals, NULL, &timeout);
    if (number > 0 && number != SIGCHLD)
        interruption = number;
    return true;
}

static const char *await_outcome(pid_t pid, double deadline)
{
    /* Left unreaped, so that its pid cannot come to name another process group. */
    siginfo_t child = {0};
    while (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && !child.si_pid) {
        if (!await_signal(deadline))
            return "timed out";
        if (interruption)
            return "interrupted";
    }
    if (child.si_code != CLD_EXITED)
        return strsignal(child.si_status);
    return child.si_status == 0 ? NULL : "see the error above";
}

/* What is left would disturb the next measure. A process can be stuck in a driver for good. */
static void reap_all(void)
{
    double deadline = bench_now() + 5;
    pid_t reaped;
    do
        reaped = waitpid(-1, NULL, WNOHANG);
    while (reaped > 0 || (reaped == 0 && await_signal(deadline)));
}

const char *process_confine(void (*work)(const void *), const void *argument, unsigned seconds)
{
    pid_t pid = fork_dependant();
    setpgid(pid, pid);
    if (pid == 0) {
        sigprocmask(SIG_UNBLOCK, &awaited_signals, NULL);
        work(argument);
        bench_exit(EXIT_SUCCESS);
    }
    const char *failure = await_outcome(pid, bench_now() + seconds);
    kill(-pid, SIGKILL);
    reap_all();
    return failure;
}

int process_interruption(void)
{
    return interruption;
}
