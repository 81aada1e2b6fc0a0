/* Private daemons, in a folder that lasts for the run. */
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/support.h"

#define START_ATTEMPTS 12000

char scratch[] = "/tmp/clmux-client-XXXXXX";
Daemon usual_daemon;

static _Noreturn void give_up(const char *what)
{
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
}

void scratch_create(void)
{
    if (!mkdtemp(scratch))
        give_up("make a temporary folder");
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void scratch_remove(void)
{
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void become_daemon(const Daemon *daemon, const char *client_memory)
{
    const char *folder = getenv("CLMUX_BIN_DIR");
    char program[PATH_MAX], cache[PATH_MAX], state[PATH_MAX];
    snprintf(program, sizeof program, "%s/clmuxd", folder ? folder : BUILT_BIN_DIR);
    snprintf(cache, sizeof cache, "%s/cache", scratch);
    snprintf(state, sizeof state, "%s/state", scratch);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const char *spin = getenv("CLMUX_TEST_SPIN");
    execl(program, program, "--spin", spin ? spin : "auto", "--socket", daemon->socket,
          "--cache-dir", cache, "--state-dir", state, "--kernel-dir", daemon->folder,
          client_memory ? "--client-memory" : NULL, client_memory, NULL);
    perror(program);
    _exit(127);
}

void daemon_start(Daemon *daemon, const char *name, const char *client_memory)
{
    snprintf(daemon->folder, sizeof daemon->folder, "%s/%s", scratch, name);
    snprintf(daemon->socket, sizeof daemon->socket, "%s/clmux/socket", daemon->folder);
    mkdir(daemon->folder, 0700);
    daemon->pid = fork();
    if (daemon->pid == 0)
        become_daemon(daemon, client_memory);

    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        clmux_connection *probe;
        clmux_status status = connect_to(daemon->socket, 0, &probe);
        if (status && status != CLMUX_NO_DAEMON)
            fprintf(stderr, "%s\n", clmux_error_message(probe));
        clmux_disconnect(probe);
        if (status == CLMUX_OK)
            return;
        if (status != CLMUX_NO_DAEMON || waitpid(daemon->pid, NULL, WNOHANG) != 0)
            break;
        usleep(5000);
    }
    give_up("start clmuxd");
}

void daemon_stop(Daemon *daemon)
{
    if (daemon->pid > 0 && kill(daemon->pid, SIGTERM) == 0)
        waitpid(daemon->pid, NULL, 0);
    daemon->pid = 0;
}
