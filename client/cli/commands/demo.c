/* Two waves of processes compute on the daemon: the first leaves blocks in the pool, and the second
 * reuses them. Other clients may come and go meanwhile, so the demo finds its own by their name. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/base/json.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/demo_process.h"
#include "proto/checked.h"

#define PROCESSES_DEFAULT 4
#define PROCESSES_MAX 64
#define RECLAIM_POLL_MICROSECONDS 5000
#define RECLAIM_POLLS 2000

/* What one answer of `status` says. */
typedef struct {
    size_t own_clients;
    uint64_t own_bytes;
    uint64_t cached_bytes;
    uint64_t hits;
    uint64_t misses;
} Snapshot;

typedef struct {
    size_t correct;
    size_t compiles;
    Snapshot before;
    Snapshot during;
    Snapshot after;
} Wave;

typedef struct {
    bool json;
    size_t width; /* processes in a wave */
    clmux_options options;
    char name[64]; /* of all its processes */
    clmux_connection *connection;
    DemoProcess processes[PROCESSES_MAX];
    size_t running;
    uint32_t started;
    bool has_company;
} Demo;

__attribute__((format(printf, 2, 3))) static void narrate(const Demo *demo, const char *format, ...)
{
    if (demo->json)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

static ExitCode take_snapshot(Demo *demo, Snapshot *snapshot)
{
    clmux_value *status;
    ExitCode code = cli_check(demo->connection, clmux_query_status(demo->connection, &status));
    if (code != CLI_OK)
        return code;
    *snapshot = (Snapshot){.cached_bytes = field_number(status, "pool.cached_bytes"),
                           .hits = field_number(status, "pool.hits"),
                           .misses = field_number(status, "pool.misses")};
    const clmux_value *clients = clmux_value_get(status, "clients");
    for (size_t i = 0; i < clmux_value_length(clients); i++) {
        const clmux_value *client = clmux_value_at(clients, i);
        if (strcmp(field_text(client, "name").chars, demo->name) == 0) {
            snapshot->own_clients++;
            snapshot->own_bytes += field_number(client, "live_bytes");
        }
    }
    demo->has_company |= clmux_value_length(clients) > snapshot->own_clients + 1;
    clmux_value_free(status);
    return CLI_OK;
}

static ExitCode start_processes(Demo *demo)
{
    for (; demo->running < demo->width; demo->running++) {
        DemoProcess *process = &demo->processes[demo->running];
        ExitCode code = demo_process_start(process, &demo->options, ++demo->started);
        if (code != CLI_OK)
            return code;
    }
    return CLI_OK;
}

static void stop_processes(Demo *demo, bool abruptly)
{
    while (demo->running > 0)
        demo_process_stop(&demo->processes[--demo->running], abruptly);
}

static ExitCode await_results(Demo *demo, Wave *wave)
{
    for (size_t i = 0; i < demo->running; i++) {
        DemoOutcome outcome;
        ExitCode code = demo_process_await(&demo->processes[i], &outcome);
        if (code != CLI_OK)
            return code;
        wave->correct++;
        wave->compiles += outcome.compiled;
        narrate(demo, "  pid %-7d matches the host, %.3f ms on the device, %s\n",
                demo->processes[i].pid, (double)outcome.device_ns * 1e-6,
                outcome.compiled ? "compiled the kernel" : "needed no compile");
    }
    return CLI_OK;
}

/* The daemon learns of a client's end a moment after its parent does. */
static ExitCode await_reclaiming(Demo *demo, Snapshot *snapshot)
{
    for (int poll = 0; poll < RECLAIM_POLLS; poll++) {
        ExitCode code = take_snapshot(demo, snapshot);
        if (code != CLI_OK || snapshot->own_clients == 0)
            return code;
        usleep(RECLAIM_POLL_MICROSECONDS);
    }
    return cli_error(CLI_FAILED, "the daemon still holds %s for %zu processes that have ended",
                     text_bytes(snapshot->own_bytes).chars, snapshot->own_clients);
}

static ExitCode run_wave(Demo *demo, Wave *wave, bool ends_abruptly)
{
    ExitCode code;
    if ((code = take_snapshot(demo, &wave->before)) || (code = start_processes(demo)) ||
        (code = await_results(demo, wave)) || (code = take_snapshot(demo, &wave->during)))
        return code;
    narrate(demo, "  They hold %s. Pool blocks: %" PRIu64 " reused, %" PRIu64 " newly allocated.\n",
            text_bytes(wave->during.own_bytes).chars, wave->during.hits - wave->before.hits,
            wave->during.misses - wave->before.misses);

    stop_processes(demo, ends_abruptly);
    if ((code = await_reclaiming(demo, &wave->after)))
        return code;
    narrate(demo, "  After %s they hold %s, and the pool keeps %s for reuse.\n",
            ends_abruptly ? "kill -9" : "a normal exit", text_bytes(wave->after.own_bytes).chars,
            text_bytes(wave->after.cached_bytes).chars);
    return CLI_OK;
}

static void print_json(const Demo *demo, const char *device, const Wave *waves, size_t count)
{
    fputs("{\"device\": ", stdout);
    json_print_string(stdout, text_of(device));
    printf(", \"other_clients\": %s, \"waves\": [", demo->has_company ? "true" : "false");
    for (const Wave *wave = waves; wave < waves + count; wave++)
        printf("%s{\"correct\": %zu, \"compiles\": %zu, \"live_bytes\": %" PRIu64
               ", \"hits\": %" PRIu64 ", \"misses\": %" PRIu64 ", \"live_bytes_after\": %" PRIu64
               ", \"cached_bytes_after\": %" PRIu64 "}",
               wave == waves ? "" : ", ", wave->correct, wave->compiles, wave->during.own_bytes,
               wave->during.hits - wave->before.hits, wave->during.misses - wave->before.misses,
               wave->after.own_bytes, wave->after.cached_bytes);
    puts("]}");
}

static ExitCode run_demo(Demo *demo)
{
    Phrase device = field_text(clmux_connection_info(demo->connection), "device.name");
    Wave waves[2] = {{0}};
    narrate(demo, "Device: %s\n\nProcesses multiply %d x %d matrices, %zu at once:\n", device.chars,
            DEMO_MATRIX_ORDER, DEMO_MATRIX_ORDER, demo->width);
    ExitCode code = run_wave(demo, &waves[0], true);
    if (code != CLI_OK)
        return code;
    narrate(demo, "\nNew processes do the same with other matrices:\n");
    if ((code = run_wave(demo, &waves[1], false)))
        return code;

    if (demo->has_company)
        narrate(demo, "\nThe daemon has other clients, and the pool's figures include them.");
    narrate(demo, "\nAll %zu results are correct.\n", waves[0].correct + waves[1].correct);
    if (demo->json)
        print_json(demo, device.chars, waves, COUNT_OF(waves));
    return CLI_OK;
}

static ExitCode parse_width(const char *text, size_t *width)
{
    if (!text)
        return CLI_OK;
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > PROCESSES_MAX)
        return cli_error(CLI_USAGE, "--processes must be from 1 to %d, not \"%s\"", PROCESSES_MAX,
                         text);
    *width = (size_t)number;
    return CLI_OK;
}

ExitCode command_demo(const Invocation *invocation)
{
    Demo demo = {.json = invocation->options[OPTION_JSON] != NULL,
                 .width = PROCESSES_DEFAULT,
                 .options = cli_connection_options(invocation)};
    /* The pid alone is not unique among containers that share a daemon. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(demo.name, sizeof demo.name, "clmux-demo-%d-%lx", getpid(),
             (unsigned long)now.tv_nsec);
    demo.options.name = demo.name;

    ExitCode code = parse_width(invocation->options[OPTION_PROCESSES], &demo.width);
    if (code == CLI_OK)
        code = cli_connect(invocation, &demo.connection);
    if (code == CLI_OK)
        code = run_demo(&demo);
    stop_processes(&demo, true);
    clmux_disconnect(demo.connection);
    return code;
}
