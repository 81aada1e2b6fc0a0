#include "tests/bench/upgrade.h"

#include <clmux.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/daemon.h"
#include "tests/bench/process.h"

#define EXIT_SECONDS 30

static double number_after(const char *line, const char *words)
{
    const char *found = strstr(line, words);
    if (!found)
        bench_fail("there is no \"%s\" in what clmux upgrade printed: %s", words, line);
    return strtod(found + strlen(words), NULL);
}

static Upgrade run_command(const char *socket)
{
    char clmux[PATH_MAX], line[256] = "";
    daemon_find_program(clmux, "clmux");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        bench_fail("cannot create a pipe: %s", strerror(errno));
    const char *argv[] = {clmux, "upgrade", "--socket", socket, NULL};
    pid_t pid = process_spawn(argv, -1, ends[1], -1);
    close(ends[1]);
    if (!process_succeeded(pid) || read(ends[0], line, sizeof(line) - 1) <= 0)
        bench_fail("clmux upgrade has failed");
    close(ends[0]);
    return (Upgrade){.connections = (size_t)number_after(line, "took over "),
                     .pause_seconds = number_after(line, "pause of ")};
}

/* The daemon's first process is a child of this one, and stays as the keeper. */
static bool is_keeper(pid_t pid)
{
    return waitpid(pid, NULL, WNOHANG) == 0;
}

static void await_exit(pid_t pid, const char *role)
{
    for (double start = bench_now(); kill(pid, 0) == 0; bench_sleep(0.005))
        if (bench_now() - start > EXIT_SECONDS)
            bench_fail("the old %s, pid %d, is still there after %d s", role, pid, EXIT_SECONDS);
}

Upgrade upgrade_run(Session *observer)
{
    uint64_t supervisor = session_clmux_status(observer, "daemon.pid");
    uint64_t worker = session_clmux_status(observer, "worker.pid");
    Upgrade upgrade = run_command(clmux_connection_socket(session_clmux_connection(observer)));
    if (session_clmux_status(observer, "daemon.pid") == supervisor ||
        session_clmux_status(observer, "worker.pid") == worker)
        bench_fail("the old daemon is still serving after an upgrade");
    await_exit((pid_t)worker, "worker");
    if (!is_keeper((pid_t)supervisor))
        await_exit((pid_t)supervisor, "supervisor");
    return upgrade;
}
