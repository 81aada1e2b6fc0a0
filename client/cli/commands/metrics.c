/* `status` in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/commands/commands.h"
#include "proto/checked.h"

typedef struct {
    const char *name, *path, *help;
} Figure;

/* A figure that is summed over the running workers drops when a worker exits. A Prometheus counter
 * may never drop, so such figures are gauges even if they count events. */
static const Figure pool_figures[] = {
    {"memory_live_bytes", "live_bytes", "Buffers and textures, at the sizes asked for."},
    {"memory_peak_bytes", "peak_bytes", "The most that was live, summed over running workers."},
    {"memory_device_bytes", "device_bytes", "What counts against device-memory."},
    {"memory_host_bytes", "host_bytes", "What counts against host-memory."},
    {"memory_spills", "spills", "Buffers that running workers have moved off the device."},
    {"pool_cached_bytes", "cached_bytes", "Free blocks kept for reuse."},
    {"pool_hits", "hits", "Blocks that running workers have reused."},
    {"pool_misses", "misses", "Blocks that running workers have had from the driver."},
};

/* Each is a counter twice over: for each client that is connected, and for all that ever were. */
static const Figure usage_figures[] = {
    {"running_seconds_total", "running_ns", "Time on the device."},
    {"waiting_seconds_total", "waiting_ns", "Time waiting for the device."},
    {"compiling_seconds_total", "compiling_ns", "Time waiting for the compiler."},
    {"to_device_bytes_total", "to_device_bytes", "Bytes copied from the host to the device."},
    {"from_device_bytes_total", "from_device_bytes", "Bytes copied from the device to the host."},
};

static void print_family(const char *name, const char *type, const char *help)
{
    printf("# HELP clmux_%s %s\n# TYPE clmux_%s %s\n", name, help, name, type);
}

/* The value may be any text. */
static void print_label(const char *label, const char *value)
{
    Phrase printable = cli_printable(value);
    printf("%s=\"", label);
    for (const char *at = printable.chars; *at; at++)
        printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    putchar('"');
}

/* A sample with one label. */
static void print_labelled(const char *name, const char *label, const char *value, uint64_t number)
{
    printf("clmux_%s{", name);
    print_label(label, value);
    printf("} %" PRIu64 "\n", number);
}

static void print_plain(const clmux_value *status, const char *type, Figure figure)
{
    print_family(figure.name, type, figure.help);
    printf("clmux_%s %" PRIu64 "\n", figure.name, field_number(status, figure.path));
}

static void print_counters(const clmux_value *status, const char *label, Figure figure)
{
    const clmux_value *map = clmux_value_get(status, figure.path);
    print_family(figure.name, "counter", figure.help);
    for (size_t i = 0; i < clmux_value_length(map); i++)
        print_labelled(figure.name, label, clmux_value_key(map, i),
                       clmux_value_uint(clmux_value_at(map, i)));
}

static void print_daemon(const clmux_value *status)
{
    static const char *const states[] = {"ok", "degraded", "failing"};
    print_family("info", "gauge", "The daemon's release.");
    print_labelled("info", "version", field_text(status, "daemon.version").chars, 1);
    print_plain(status, "gauge",
                (Figure){"uptime_seconds", "daemon.uptime_seconds", "Since the daemon started."});
    print_family("health", "gauge", "1 for the state that the daemon is in.");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        print_labelled("health", "state", states[i],
                       strcmp(field_text(status, "health").chars, states[i]) == 0);
}

static void print_workers(const clmux_value *workers)
{
    static const char *const states[] = {"starting", "running", "stopping", "unresponsive"};
    uint64_t counts[COUNT_OF(states)] = {0}, connections = 0;
    for (size_t i = 0; i < clmux_value_length(workers); i++) {
        const clmux_value *worker = clmux_value_at(workers, i);
        connections += field_number(worker, "connections");
        for (size_t state = 0; state < COUNT_OF(states); state++)
            counts[state] += strcmp(field_text(worker, "state").chars, states[state]) == 0;
    }
    print_family("workers", "gauge", "Worker processes.");
    for (size_t state = 0; state < COUNT_OF(states); state++)
        print_labelled("workers", "state", states[state], counts[state]);
    print_family("connections", "gauge", "Clients, the one that asked included.");
    printf("clmux_connections %" PRIu64 "\n", connections);
}

static void print_limits(const clmux_value *greeting)
{
    static const char *const scopes[][2] = {{"client", "limits.client_memory"},
                                            {"user", "limits.user_memory"},
                                            {"host", "limits.host_memory"}};
    print_family("memory_limit_bytes", "gauge", "The budgets; 2^53 - 1 stands for unlimited.");
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        print_labelled("memory_limit_bytes", "scope", scopes[i][0],
                       field_number(greeting, scopes[i][1]));
    printf("clmux_memory_limit_bytes{scope=\"device\",device=\"%" PRIu64 "\"} %" PRIu64 "\n",
           field_number(greeting, "device.index"), field_number(greeting, "limits.device_memory"));
}

static void print_pools_of(const clmux_value *user, uint64_t uid, const Figure *figure)
{
    const clmux_value *pools = clmux_value_get(user, "pools");
    for (size_t i = 0; i < clmux_value_length(pools); i++) {
        const clmux_value *pool = clmux_value_at(pools, i);
        printf("clmux_%s{uid=\"%" PRIu64 "\",device=\"%" PRIu64 "\"} %" PRIu64 "\n", figure->name,
               uid, field_number(pool, "device"), field_number(pool, figure->path));
    }
}

static void print_pools(const clmux_value *status)
{
    for (const Figure *figure = pool_figures; figure < pool_figures + COUNT_OF(pool_figures);
         figure++) {
        print_family(figure->name, "gauge", figure->help);
        for (size_t i = 0; i < status_user_count(status); i++)
            print_pools_of(status_user(status, i), status_uid(status, i), figure);
    }
}

static void print_usage_value(const clmux_value *map, const Figure *figure)
{
    if (strstr(figure->name, "_seconds"))
        printf(" %.9f\n", field_seconds(map, figure->path));
    else
        printf(" %" PRIu64 "\n", field_number(map, figure->path));
}

/* The priority can change, so it is a label only of the sample that `figure` is NULL for. */
static void print_client(const clmux_value *client, uint64_t uid, const Figure *figure)
{
    printf("clmux_client_%s{uid=\"%" PRIu64 "\",pid=\"%" PRIu64 "\",worker=\"%" PRIu64
           "\",client=\"%" PRIu64 "\",",
           figure ? figure->name : "info", uid, field_number(client, "pid"),
           field_number(client, "worker"), field_number(client, "client"));
    print_label("name", clmux_value_string(clmux_value_get(client, "name")));
    if (figure) {
        putchar('}');
        print_usage_value(client, figure);
    } else {
        putchar(',');
        print_label("priority", clmux_value_string(clmux_value_get(client, "priority")));
        puts("} 1");
    }
}

/* This process is left out, since each scrape would otherwise start new series. */
static void print_clients(const clmux_value *status, const Figure *figure)
{
    for (size_t user = 0; user < status_user_count(status); user++) {
        uint64_t uid = status_uid(status, user);
        const clmux_value *clients = clmux_value_get(status_user(status, user), "clients");
        for (size_t i = 0; i < clmux_value_length(clients); i++) {
            const clmux_value *client = clmux_value_at(clients, i);
            if (user || field_number(client, "worker") != field_number(status, "worker.pid") ||
                field_number(client, "client") != field_number(status, "worker.client"))
                print_client(client, uid, figure);
        }
    }
}

static void print_usage(const clmux_value *status)
{
    const clmux_value *totals = clmux_value_get(status, "counters");
    if (!clmux_value_get(totals, "running_ns"))
        return; /* The daemon is older than these figures. */
    print_family("client_info", "gauge", "1 for each client, with its priority.");
    print_clients(status, NULL);
    for (const Figure *figure = usage_figures; figure < usage_figures + COUNT_OF(usage_figures);
         figure++) {
        print_family(figure->name, "counter", figure->help);
        printf("clmux_%s", figure->name);
        print_usage_value(totals, figure);
        char *name = cli_format("client_%s", figure->name);
        print_family(name, "counter", figure->help);
        free(name);
        print_clients(status, figure);
    }
}

static void print_latency(const clmux_value *latency)
{
    const clmux_value *bounds = clmux_value_get(latency, "bounds_ns");
    const clmux_value *counts = clmux_value_get(latency, "counts");
    print_family("request_duration_seconds", "histogram",
                 "From a request's first run to its answer.");
    uint64_t total = 0;
    for (size_t i = 0; i < clmux_value_length(counts); i++) {
        char bound[32] = "+Inf";
        if (i < clmux_value_length(bounds))
            snprintf(bound, sizeof bound, "%g", clmux_value_float(clmux_value_at(bounds, i)) / 1e9);
        total += clmux_value_uint(clmux_value_at(counts, i));
        print_labelled("request_duration_seconds_bucket", "le", bound, total);
    }
    printf("clmux_request_duration_seconds_sum %.9f\n"
           "clmux_request_duration_seconds_count %" PRIu64 "\n",
           (double)field_number(latency, "sum_ns") / 1e9, total);
}

static void print_metrics(const clmux_value *greeting, const clmux_value *status)
{
    print_daemon(status);
    print_workers(clmux_value_get(status, "workers"));
    print_limits(greeting);
    print_pools(status);
    print_usage(status);
    print_counters(status, "method",
                   (Figure){"commands_total", "counters.commands", "Requests and notifications."});
    print_counters(status, "code", (Figure){"errors_total", "counters.errors", "Failed commands."});
    print_plain(status, "counter", (Figure){"faults_total", "counters.faults", "Lost workers."});
    print_plain(status, "counter",
                (Figure){"refusals_total", "counters.refusals", "Refused connections."});
    print_latency(clmux_value_get(status, "counters.latency"));
}

ExitCode command_metrics(const Invocation *invocation)
{
    clmux_connection *connection;
    clmux_value *status = NULL;
    ExitCode code = cli_connect(invocation, &connection);
    if (code == CLI_OK)
        code = cli_check(connection, clmux_query_status(connection, &status));
    if (code == CLI_OK)
        print_metrics(clmux_connection_info(connection), status);
    clmux_value_free(status);
    clmux_disconnect(connection);
    return code;
}
