/* On a GPU this is device memory, and elsewhere the processes' proportional set size. The sides run
 * one after the other, because they would otherwise share the pages of the driver. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/wire.h"
#include "tests/bench/daemon.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"
#include "tests/bench/process.h"
#include "tests/bench/session.h"

/* Adds up the numbers that follow `prefix` at the start of a line, and closes the file. Like all
 * figures here, the result is NAN if it cannot be known. */
static double sum_lines(FILE *file, const char *prefix)
{
    if (!file)
        return NAN;
    double sum = 0;
    char line[PATH_MAX + 256];
    while (fgets(line, sizeof(line), file))
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            sum += strtod(line + strlen(prefix), NULL);
    fclose(file);
    return sum;
}

static double process_bytes(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/smaps", pid);
    return sum_lines(fopen(path, "re"), "Pss:") * (double)KIB(1);
}

static double gpu_bytes(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        bench_fail("cannot create a pipe: %s", strerror(errno));
    const char *argv[] = {"nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits",
                          NULL};
    pid_t pid = process_spawn(argv, -1, ends[1], -1);
    close(ends[1]);
    double mebibytes = sum_lines(fdopen(ends[0], "r"), "");
    return process_succeeded(pid) ? mebibytes * (double)MIB(1) : NAN;
}

static double daemon_bytes(const char *socket)
{
    Session *session = session_clmux(socket, 0);
    pid_t supervisor = (pid_t)session_clmux_status(session, "daemon.pid");
    pid_t worker = (pid_t)session_clmux_status(session, "worker.pid");
    session->close(session);
    return process_bytes(supervisor) + process_bytes(worker);
}

static double host_bytes(const Team *team, const char *socket)
{
    double bytes = socket ? daemon_bytes(socket) : 0;
    for (size_t i = 0; i < team->count; i++)
        bytes += process_bytes(team->peers[i].pid);
    return bytes;
}

static double side_bytes(const char *socket, double idle_gpu)
{
    Team team = team_start((Route){.socket = socket}, bench_size(16, 2));
    double bytes = bench.device.is_gpu ? gpu_bytes() - idle_gpu : host_bytes(&team, socket);
    team_stop(&team);
    daemon_stop_all();
    return bytes;
}

void measure_memory(const Row *rows)
{
    double idle_gpu = bench.device.is_gpu ? gpu_bytes() : 0;
    if (isnan(idle_gpu)) {
        report_absence(rows->title, "unmeasured", "nvidia-smi is missing or does not work");
        return;
    }
    double clmux = side_bytes(daemon_start(), idle_gpu);
    double direct = side_bytes(NULL, idle_gpu);
    if (clmux > 0 && direct > 0)
        report_row(rows, (Summary){1, clmux, clmux, clmux}, (Summary){1, direct, direct, direct});
    else
        report_absence(rows->title, "unmeasured",
                       bench.device.is_gpu ? "nvidia-smi shows no rise in used memory"
                                           : "/proc does not show the processes' memory");
}
