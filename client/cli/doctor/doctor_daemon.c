/* Lets the doctor try the driver when no daemon is running, without loading OpenCL itself. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/doctor/doctor.h"

#define START_SECONDS 60
#define STOP_SECONDS 10
#define POLL_MS 10

static void execute(const TrialDaemon *daemon)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    unsetenv("NOTIFY_SOCKET");
    int log = open(daemon->log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    char self[PATH_MAX] = "";
    const char *socket = cli_format("--socket=%s", daemon->socket), *level = "--log-level=debug";
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
        execl(cli_format("%s/clmuxd", dirname(self)), "clmuxd", socket, level, NULL);
    execlp("clmuxd", "clmuxd", socket, level, NULL);
    dprintf(STDERR_FILENO, "it is neither beside clmux nor on the PATH\n");
    _exit(EXIT_FAILURE);
}

static bool has_ended(TrialDaemon *daemon)
{
    if (daemon->pid > 0 && waitpid(daemon->pid, NULL, WNOHANG) != 0)
        daemon->pid = 0;
    return daemon->pid <= 0;
}

static bool is_serving(const TrialDaemon *daemon)
{
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.socket = daemon->socket;
    clmux_connection *connection;
    clmux_status status = clmux_connect(&options, &connection);
    clmux_disconnect(connection);
    return status == CLMUX_OK;
}

static Finding await_socket(const void *daemon)
{
    while (!is_serving(daemon))
        poll(NULL, 0, POLL_MS);
    return finding_of("daemon", VERDICT_OK, "a clmuxd started here, for these checks only");
}

static Finding explain_failure(const TrialDaemon *daemon)
{
    char reason[768] = "it gave no reason", line[sizeof reason];
    FILE *log = fopen(daemon->log, "re");
    while (log && fgets(line, sizeof line, log))
        if (!strstr(line, "debug: "))
            snprintf(reason, sizeof reason, "%.*s", (int)strcspn(line, "\n"), line);
    if (log)
        fclose(log);
    Finding finding = finding_of("daemon", VERDICT_FAILED, "clmuxd does not start: %s", reason);
    finding_fix(&finding, "mend what is reported above; `clmuxd --log-level debug` tells more");
    return finding;
}

Finding trial_daemon_start(TrialDaemon *daemon)
{
    /* Not in $TMPDIR, which may be too long for a socket. */
    *daemon = (TrialDaemon){.folder = "/tmp/clmux-doctor-XXXXXX"};
    if (!mkdtemp(daemon->folder)) {
        Finding finding =
            finding_of("daemon", VERDICT_FAILED, "cannot write to /tmp: %s", strerror(errno));
        finding_fix(&finding, "start clmuxd yourself, and run this again");
        return finding;
    }
    snprintf(daemon->socket, sizeof daemon->socket, "%s/socket", daemon->folder);
    snprintf(daemon->log, sizeof daemon->log, "%s/log", daemon->folder);
    daemon->pid = fork();
    if (daemon->pid == 0)
        execute(daemon);

    Finding finding;
    for (int second = 0; second < START_SECONDS && !has_ended(daemon); second++)
        if (examine_apart(await_socket, daemon, 1, &finding) && !has_ended(daemon))
            return finding;
    return explain_failure(daemon);
}

void trial_daemon_stop(TrialDaemon *daemon)
{
    if (!has_ended(daemon))
        kill(daemon->pid, SIGTERM);
    for (double due = cli_seconds() + STOP_SECONDS; !has_ended(daemon); poll(NULL, 0, POLL_MS))
        if (cli_seconds() > due)
            kill(daemon->pid, SIGKILL);
    if (!daemon->socket[0])
        return;
    char *lock = cli_format("%s.lock", daemon->socket);
    unlink(lock);
    free(lock);
    unlink(daemon->socket);
    unlink(daemon->log);
    rmdir(daemon->folder);
}
