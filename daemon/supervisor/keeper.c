#include "daemon/supervisor/keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

bool keeper_prepare(Keeper *keeper)
{
    int ends[2];
    if (keeper->has_line)
        return true;
    /* Each later supervisor becomes this process's child when its predecessor exits. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    *keeper = (Keeper){.has_line = true, .line = ends[0], .is_own = true, .own_end = ends[1]};
    return true;
}

static void on_keeper_gone(uv_poll_t *poll, int status, int events)
{
    (void)poll, (void)status, (void)events;
    raise(SIGKILL);
}

void keeper_follow(Keeper *keeper, uv_loop_t *loop, int line)
{
    *keeper = (Keeper){.has_line = true, .line = line};
    if (uv_poll_init(loop, &keeper->poll, line) == 0)
        uv_poll_start(&keeper->poll, UV_READABLE, on_keeper_gone);
}

static sigset_t watched_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void keeper_name_successor(Keeper *keeper, pid_t successor)
{
    /* From here on, a signal stays pending until keeper_run() passes it on. */
    sigset_t set = watched_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
    keeper->successor = successor;
    if (keeper->has_line)
        send(keeper->line, &successor, sizeof successor, MSG_NOSIGNAL);
}

static void hear_of_successors(Keeper *keeper)
{
    pid_t pid;
    while (recv(keeper->own_end, &pid, sizeof pid, MSG_DONTWAIT) == sizeof pid)
        keeper->successor = pid;
}

static int keep(Keeper *keeper)
{
    /* The clients' sockets and the lock must close when the supervisor ends, not when this does. */
    keeper->own_end = dup2(keeper->own_end, STDERR_FILENO + 1);
    closefrom(keeper->own_end + 1);
    prctl(PR_SET_NAME, "clmuxd-keeper");
    sigset_t set = watched_signals();
    for (int number = SIGCHLD;; number = sigwaitinfo(&set, NULL)) {
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) != 0;) {
            hear_of_successors(keeper);
            if (pid < 0)
                return EXIT_FAILURE;
            if (pid == keeper->successor)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
        hear_of_successors(keeper);
        if (number > 0 && number != SIGCHLD)
            kill(keeper->successor, number);
    }
}

int keeper_run(Keeper *keeper, int status)
{
    if (!keeper->successor)
        return status;
    if (keeper->is_own)
        _exit(keep(keeper));
    /* One that was sent here in the last moment is meant for the daemon. */
    sigset_t set = watched_signals();
    sigdelset(&set, SIGCHLD);
    for (int number; (number = sigtimedwait(&set, NULL, &(struct timespec){0})) > 0;)
        kill(keeper->successor, number);
    _exit(EXIT_SUCCESS);
}
