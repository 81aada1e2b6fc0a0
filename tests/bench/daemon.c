#include "tests/bench/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/bench/process.h"

typedef struct {
    pid_t pid;
    struct sockaddr_un address;
} Daemon;

static Daemon daemons[2];
static size_t daemon_count;

void daemon_find_program(char *path, const char *name)
{
    char program[PATH_MAX];
    memcpy(program, bench.program, sizeof(program));
    const char *folder = getenv("CLMUX_BIN_DIR");
    bench_path(path, folder && *folder ? folder : dirname(program), name);
    if (access(path, X_OK) != 0)
        bench_fail("cannot run %s: %s; set CLMUX_BIN_DIR to its folder", path, strerror(errno));
}

static int open_log(int flags)
{
    char path[PATH_MAX];
    bench_path(path, bench.folder, "log");
    return open(path, flags | O_CLOEXEC, 0600);
}

static bool daemon_listens(const Daemon *daemon)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        bench_fail("cannot create a socket: %s", strerror(errno));
    int result = connect(fd, (const struct sockaddr *)&daemon->address, sizeof(daemon->address));
    close(fd);
    return result == 0;
}

bool daemon_has_flag(const char *flag)
{
    char clmuxd[PATH_MAX], line[1024];
    daemon_find_program(clmuxd, "clmuxd");
    int ends[2];
    FILE *help = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!help)
        bench_fail("cannot create a pipe: %s", strerror(errno));
    pid_t pid = process_spawn((const char *[]){clmuxd, "--help", NULL}, -1, ends[1], -1);
    close(ends[1]);
    bool is_listed = false;
    while (fgets(line, sizeof(line), help))
        is_listed |= strstr(line, flag) != NULL;
    fclose(help);
    if (!process_succeeded(pid))
        bench_fail("%s --help has failed", clmuxd);
    return is_listed;
}

const char *daemon_start(void)
{
    return daemon_start_with((const char *[]){NULL});
}

const char *daemon_start_with(const char *const *flags)
{
    if (daemon_count == COUNT_OF(daemons))
        bench_fail("a measure may run only %zu daemons", COUNT_OF(daemons));
    int log = open_log(O_WRONLY | O_CREAT | O_APPEND | (daemon_count == 0 ? O_TRUNC : 0));
    if (log < 0)
        bench_fail("cannot create a log in %s: %s", bench.folder, strerror(errno));

    Daemon *daemon = &daemons[daemon_count++];
    daemon->address.sun_family = AF_UNIX;
    char *path = daemon->address.sun_path;
    int room = sizeof(daemon->address.sun_path);
    if (snprintf(path, (size_t)room, "%s/%d-%zu", bench.folder, getpid(), daemon_count) >= room)
        bench_fail("%s is too long a path for a socket; set a shorter TMPDIR", bench.folder);

    char clmuxd[PATH_MAX], cache[PATH_MAX];
    daemon_find_program(clmuxd, "clmuxd");
    bench_path(cache, bench.folder, "cache");
    const char *argv[16] = {clmuxd, "--socket", path, "--cache-dir", cache};
    for (size_t i = 5; *flags && i + 1 < COUNT_OF(argv); i++)
        argv[i] = *flags++;
    daemon->pid = process_spawn(argv, -1, log, log);
    close(log);

    while (!daemon_listens(daemon)) {
        if (waitpid(daemon->pid, NULL, WNOHANG) != 0)
            bench_fail("%s did not start", clmuxd);
        bench_sleep(0.005);
    }
    return path;
}

void daemon_stop_all(void)
{
    for (size_t i = 0; i < daemon_count; i++)
        kill(daemons[i].pid, SIGTERM);
    while (daemon_count > 0)
        if (!process_succeeded(daemons[--daemon_count].pid))
            bench_fail("the daemon did not stop cleanly");
}

void daemon_show_log(void)
{
    int log = open_log(O_RDONLY);
    if (log < 0)
        return;
    char tail[8192];
    lseek(log, -(off_t)sizeof(tail), SEEK_END); /* fails on a shorter log, which is shown whole */
    ssize_t length = read(log, tail, sizeof(tail));
    if (length > 0)
        fprintf(stderr, "The daemon's log:\n%.*s", (int)length, tail);
    close(log);
}
