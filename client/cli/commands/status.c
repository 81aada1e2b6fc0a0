/* `clmux status` prints the daemon's answer to `status` for a person to read. */
#include <inttypes.h>
#include <stdio.h>

#include "client/cli/commands/commands.h"

static void print_totals(const clmux_value *status)
{
    uint64_t uptime = (uint64_t)clmux_value_float(clmux_value_get(status, "daemon.uptime_seconds"));
    printf("daemon    clmuxd %s, pid %" PRIu64 ", up %" PRIu64 ":%02u:%02u\n",
           field_text(status, "daemon.version").chars, field_number(status, "daemon.pid"),
           uptime / 3600, (unsigned)(uptime / 60 % 60), (unsigned)(uptime % 60));
    printf("health    %s\n", field_text(status, "health").chars);
    printf("sandbox   %s%s\n", field_text(status, "sandbox.state").chars,
           field_flag(status, "sandbox.restrict_kernels") ? ", no kernels from clients" : "");
    printf("device    %" PRIu64 ": %s\n", field_number(status, "device.index"),
           field_text(status, "device.name").chars);
    printf("memory    %s live, %s at the peak, %s cached\n",
           field_bytes(status, "pool.live_bytes").chars,
           field_bytes(status, "pool.peak_bytes").chars,
           field_bytes(status, "pool.cached_bytes").chars);
    printf("blocks    %" PRIu64 " reused, %" PRIu64 " newly allocated\n",
           field_number(status, "pool.hits"), field_number(status, "pool.misses"));
    printf("programs  %" PRIu64 " compiled, %" PRIu64 " found in memory, %" PRIu64
           " found on disk\n",
           field_number(status, "programs.builds"), field_number(status, "programs.memory_hits"),
           field_number(status, "programs.disk_hits"));
}

static const char *worker_kind(const clmux_value *entry)
{
    if (field_flag(entry, "moved_out"))
        return "offender";
    return field_flag(entry, "isolated") ? "isolated" : "shared";
}

/* The name comes last, so that a client cannot choose one that shifts or forges a column. */
static void print_client(const clmux_value *client)
{
    printf("%8" PRIu64 " %10s %10s %7" PRIu64 " %9" PRIu64, field_number(client, "pid"),
           field_bytes(client, "live_bytes").chars, field_bytes(client, "shm_bytes").chars,
           field_number(client, "objects"), field_number(client, "commands"));
    printf(" %8.3f s %8.3f s %8.3f s %10s %10s", field_seconds(client, status_running_key(client)),
           field_seconds(client, "waiting_ns"), field_seconds(client, "compiling_ns"),
           field_bytes(client, "to_device_bytes").chars,
           field_bytes(client, "from_device_bytes").chars);
    printf("  %-6s  %-8s  %s\n", field_text(client, "priority").chars, worker_kind(client),
           field_text(client, "name").chars);
}

static void print_clients(const clmux_value *clients)
{
    printf("%8s %10s %10s %7s %9s %10s %10s %10s %10s %10s  %-6s  %-8s  %s\n", "PID", "BUFFERS",
           "SHM", "OBJECTS", "COMMANDS", "RUNNING", "WAITING", "COMPILING", "UP", "DOWN", "PRIO",
           "WORKER", "NAME");
    for (size_t i = 0; i < clmux_value_length(clients); i++)
        print_client(clmux_value_at(clients, i));
}

static void print_workers(const clmux_value *workers)
{
    printf("\n%8s %10s %10s %8s  %-8s  %s\n", "WORKER", "UID", "DEVICE", "CLIENTS", "KIND",
           "STATE");
    for (size_t i = 0; i < clmux_value_length(workers); i++) {
        const clmux_value *worker = clmux_value_at(workers, i);
        printf("%8" PRIu64 " %10" PRIu64 " %10" PRIu64 " %8" PRIu64 "  %-8s  %s\n",
               field_number(worker, "pid"), field_number(worker, "uid"),
               field_number(worker, "device"), field_number(worker, "connections"),
               worker_kind(worker), field_text(worker, "state").chars);
    }
}

static void print_fault(const clmux_value *fault)
{
    printf("  %.0f s ago, worker %" PRIu64 " of uid %" PRIu64 ": %s",
           clmux_value_float(clmux_value_get(fault, "age_seconds")),
           field_number(fault, "worker_pid"), field_number(fault, "uid"),
           field_text(fault, "cause").chars);
    if (field_text(fault, "kernel").chars[0])
        printf("; suspect: pid %" PRIu64 ", kernel %s", field_number(fault, "client_pid"),
               field_text(fault, "kernel").chars);
    putchar('\n');
}

static void print_offender(const clmux_value *offender)
{
    uint64_t faults = field_number(offender, "faults");
    printf("  for %.0f s more, after %" PRIu64 " fault%s, uid %" PRIu64 ": %s\n",
           clmux_value_float(clmux_value_get(offender, "remaining_seconds")), faults,
           faults == 1 ? "" : "s", field_number(offender, "uid"),
           field_text(offender, "executable").chars);
}

static void print_orphan(const clmux_value *orphan)
{
    uint64_t worker = field_number(orphan, "worker_pid");
    printf("\nKernel %s has run for %.0f s, and its client, pid %" PRIu64 ", has gone.\n"
           "It runs on while a buffer that it writes is held, or while the other clients cannot "
           "move.\n"
           "`kill -9 %" PRIu64 "` ends it now, with that worker's clients and buffers.\n",
           field_text(orphan, "kernel").chars,
           clmux_value_float(clmux_value_get(orphan, "running_seconds")),
           field_number(orphan, "client_pid"), worker);
}

static void print_warning(const clmux_value *warning)
{
    printf("\nWorker %" PRIu64 " warns: %s\n", field_number(warning, "worker_pid"),
           field_text(warning, "message").chars);
}

static void print_status(const clmux_value *status)
{
    print_totals(status);
    const clmux_value *faults = clmux_value_get(status, "faults");
    if (clmux_value_length(faults))
        puts("\nRecent faults:");
    for (size_t i = 0; i < clmux_value_length(faults); i++)
        print_fault(clmux_value_at(faults, i));
    const clmux_value *offenders = clmux_value_get(status, "offenders");
    if (clmux_value_length(offenders))
        puts("\nOffenders, whose connections get isolated workers:");
    for (size_t i = 0; i < clmux_value_length(offenders); i++)
        print_offender(clmux_value_at(offenders, i));
    const clmux_value *orphans = clmux_value_get(status, "orphans");
    for (size_t i = 0; i < clmux_value_length(orphans); i++)
        print_orphan(clmux_value_at(orphans, i));
    const clmux_value *warnings = clmux_value_get(status, "warnings");
    for (size_t i = 0; i < clmux_value_length(warnings); i++)
        print_warning(clmux_value_at(warnings, i));
    print_workers(clmux_value_get(status, "workers"));
    putchar('\n');
    print_clients(clmux_value_get(status, "clients"));

    const clmux_value *others = clmux_value_get(status, "other_users");
    for (size_t i = 0; i < clmux_value_length(others); i++) {
        const clmux_value *user = clmux_value_at(others, i);
        printf("\nClients of uid %" PRIu64 ":\n", field_number(user, "uid"));
        print_clients(clmux_value_get(user, "clients"));
    }
}

ExitCode command_status(const Invocation *invocation)
{
    return cli_show(invocation, clmux_query_status, print_status);
}
