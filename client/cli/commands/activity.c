#include "client/cli/commands/activity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/json.h"
#include "proto/checked.h"

typedef struct {
    const clmux_value *client;
    const clmux_value *earlier; /* NULL for a new client, all of whose work is recent */
    uint64_t uid;
    uint64_t running_ns, waiting_ns; /* since the earlier sample */
} Row;

static bool is_same_client(const clmux_value *a, const clmux_value *b)
{
    return field_number(a, "client") == field_number(b, "client") &&
           field_number(a, "pid") == field_number(b, "pid") &&
           field_number(a, "worker") == field_number(b, "worker");
}

static uint64_t growth(const Row *row, const char *key)
{
    uint64_t now = field_number(row->client, key);
    return now - min_u64(field_number(row->earlier, key), now);
}

/* An older daemon does not number its clients, so several of one process can match. The one whose
 * count of commands is closest, without being higher, is then the likeliest. */
static Row measure(const clmux_value *client, uint64_t uid, const clmux_value *earlier_clients)
{
    Row row = {.client = client, .uid = uid};
    for (size_t i = 0; i < clmux_value_length(earlier_clients); i++) {
        const clmux_value *earlier = clmux_value_at(earlier_clients, i);
        if (!is_same_client(earlier, client))
            continue;
        uint64_t commands = field_number(earlier, "commands");
        if (commands <= field_number(client, "commands") &&
            commands >= field_number(row.earlier, "commands"))
            row.earlier = earlier;
    }
    row.running_ns = growth(&row, status_running_key(client));
    row.waiting_ns = growth(&row, "waiting_ns");
    return row;
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_rows(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    int order = descending(a->running_ns, b->running_ns);
    if (!order)
        order = descending(a->waiting_ns, b->waiting_ns);
    if (!order)
        order = descending(field_number(a->client, "live_bytes"),
                           field_number(b->client, "live_bytes"));
    return order ? order
                 : descending(field_number(b->client, "pid"), field_number(a->client, "pid"));
}

static const clmux_value *clients_of(const clmux_value *status, uint64_t uid)
{
    for (size_t i = 0; i < status_user_count(status); i++)
        if (status_uid(status, i) == uid)
            return clmux_value_get(status_user(status, i), "clients");
    return NULL;
}

static bool is_shown(const clmux_value *client, const clmux_value *status)
{
    return field_number(client, "device") == field_number(status, "device.index") &&
           (field_number(client, "pid") != (uint64_t)getpid() ||
            strcmp(field_text(client, "name").chars, ACTIVITY_OBSERVER) != 0);
}

/* Those with the most time on the device come first. */
static Row *collect_rows(const Sample *before, const Sample *after, size_t *count)
{
    Row *rows = NULL;
    *count = 0;
    for (size_t user = 0; user < status_user_count(after->status); user++) {
        uint64_t uid = status_uid(after->status, user);
        const clmux_value *clients = clmux_value_get(status_user(after->status, user), "clients");
        const clmux_value *earlier = clients_of(before->status, uid);
        rows = cli_need(reallocarray(rows, *count + clmux_value_length(clients) + 1, sizeof *rows));
        for (size_t i = 0; i < clmux_value_length(clients); i++)
            if (is_shown(clmux_value_at(clients, i), after->status))
                rows[(*count)++] = measure(clmux_value_at(clients, i), uid, earlier);
    }
    if (*count)
        qsort(rows, *count, sizeof *rows, compare_rows);
    return rows;
}

static double rate(const Row *row, const char *key, double seconds)
{
    return (double)growth(row, key) / seconds;
}

/* The part of the interval that a figure in nanoseconds has taken. */
static double share(const Row *row, const char *key, double seconds)
{
    return fmin(1, rate(row, key, seconds) * 1e-9);
}

static uint64_t others_figure(const clmux_value *status, const char *key)
{
    uint64_t sum = 0;
    for (size_t user = 1; user < status_user_count(status); user++) {
        const clmux_value *pools = clmux_value_get(status_user(status, user), "pools");
        for (size_t i = 0; i < clmux_value_length(pools); i++)
            if (field_number(clmux_value_at(pools, i), "device") ==
                field_number(status, "device.index"))
                sum += field_number(clmux_value_at(pools, i), key);
    }
    return sum;
}

static void print_pool(const clmux_value *status, size_t client_count, FILE *file)
{
    fprintf(file, "%zu client%s, health %s, device %" PRIu64 ": %s\n", client_count,
            client_count == 1 ? "" : "s", field_text(status, "health").chars,
            field_number(status, "device.index"), field_text(status, "device.name").chars);
    fprintf(file, "pool    %s live, %s at the peak, %s cached, %.0f%% reused\n",
            field_bytes(status, "pool.live_bytes").chars,
            field_bytes(status, "pool.peak_bytes").chars,
            field_bytes(status, "pool.cached_bytes").chars,
            100 * clmux_value_float(clmux_value_get(status, "pool.hit_ratio")));
    fprintf(file, "held    %s of the device's %s, %s on the host, %" PRIu64 " spills\n",
            field_bytes(status, "pool.device_bytes").chars,
            field_bytes(status, "device.memory_bytes").chars,
            field_bytes(status, "pool.host_bytes").chars, field_number(status, "pool.spills"));
    if (status_user_count(status) > 1)
        fprintf(file, "others  %s live, %s cached, %s held on the device\n",
                text_bytes(others_figure(status, "live_bytes")).chars,
                text_bytes(others_figure(status, "cached_bytes")).chars,
                text_bytes(others_figure(status, "device_bytes")).chars);
}

/* The name comes last, so that a client cannot choose one that shifts or forges a column. */
static void print_row(const Row *row, double seconds, FILE *file)
{
    const clmux_value *client = row->client;
    double moved = rate(row, "to_device_bytes", seconds) + rate(row, "from_device_bytes", seconds);
    fprintf(file,
            "%7" PRIu64 " %5" PRIu64 " %10s %10s %7.0f %3.0f%% %3.0f%% %3.0f%% %10s  %-6s %s\n",
            field_number(client, "pid"), row->uid, field_bytes(client, "live_bytes").chars,
            field_bytes(client, "shm_bytes").chars, rate(row, "commands", seconds),
            100 * share(row, status_running_key(client), seconds),
            100 * share(row, "waiting_ns", seconds), 100 * share(row, "compiling_ns", seconds),
            text_bytes((uint64_t)moved).chars, field_text(client, "priority").chars,
            field_text(client, "name").chars);
}

void activity_print(const Sample *before, const Sample *after, FILE *file)
{
    size_t count;
    Row *rows = collect_rows(before, after, &count);
    double seconds = after->taken - before->taken;
    print_pool(after->status, count, file);
    fprintf(file, "\n%7s %5s %10s %10s %7s %4s %4s %4s %10s  %-6s %s\n", "PID", "UID", "BUFFERS",
            "SHM", "CMDS/S", "RUN", "WAIT", "COMP", "MOVED/S", "PRIO", "NAME");
    for (const Row *row = rows; row < rows + count; row++)
        print_row(row, seconds, file);
    free(rows);
}

void activity_print_json(const Sample *before, const Sample *after, FILE *file)
{
    size_t count;
    Row *rows = collect_rows(before, after, &count);
    double seconds = after->taken - before->taken;
    fprintf(file, "{\"seconds\": %.6f, \"pool\": ", seconds);
    json_print(file, clmux_value_get(after->status, "pool"));
    fputs(", \"clients\": [", file);
    for (const Row *row = rows; row < rows + count; row++) {
        fprintf(file, "%s{\"commands_per_second\": %.3f, \"busy\": %.6f, \"uid\": %" PRIu64 ", ",
                row > rows ? ", " : "", rate(row, "commands", seconds),
                share(row, "device_ns", seconds), row->uid);
        fprintf(file, "\"running\": %.6f, \"waiting\": %.6f, \"compiling\": %.6f, ",
                share(row, status_running_key(row->client), seconds),
                share(row, "waiting_ns", seconds), share(row, "compiling_ns", seconds));
        json_print_entries(file, row->client);
        fputc('}', file);
    }
    fputs("]}\n", file);
    free(rows);
}
