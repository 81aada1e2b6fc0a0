#include "client/cli/commands/activity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/json.h"

typedef struct {
    const clmux_value *client;
    uint64_t uid;
    uint64_t commands, device_ns; /* since the earlier sample */
} Row;

static bool is_same_process(const clmux_value *a, const clmux_value *b)
{
    return field_number(a, "pid") == field_number(b, "pid") &&
           field_number(a, "worker") == field_number(b, "worker") &&
           strcmp(field_text(a, "name").chars, field_text(b, "name").chars) == 0;
}

/* `status` gives connections no identity, and one process may have several with the same name. A
 * client is therefore matched with the earlier entry of its process and name whose totals are
 * closest to its own without exceeding them. If there is none, the client is new and all its work
 * is recent. */
static Row measure(const clmux_value *client, uint64_t uid, const clmux_value *earlier_clients)
{
    uint64_t commands = field_number(client, "commands"), ns = field_number(client, "device_ns");
    Row row = {client, uid, commands, ns};
    for (size_t i = 0; i < clmux_value_length(earlier_clients); i++) {
        const clmux_value *earlier = clmux_value_at(earlier_clients, i);
        if (!is_same_process(earlier, client))
            continue;
        uint64_t old_commands = field_number(earlier, "commands");
        uint64_t old_ns = field_number(earlier, "device_ns");
        if (old_commands <= commands && old_ns <= ns && commands - old_commands <= row.commands)
            row = (Row){client, uid, commands - old_commands, ns - old_ns};
    }
    return row;
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_rows(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    int order = descending(a->device_ns, b->device_ns);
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

/* The busiest first. */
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

static double busy_share(const Row *row, double seconds)
{
    return fmin(1, (double)row->device_ns * 1e-9 / seconds);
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

void activity_print(const Sample *before, const Sample *after, FILE *file)
{
    size_t count;
    Row *rows = collect_rows(before, after, &count);
    double seconds = after->taken - before->taken;
    print_pool(after->status, count, file);
    fprintf(file, "\n%8s %6s %10s %10s %10s %5s %12s  %s\n", "PID", "UID", "BUFFERS", "SHM",
            "COMMANDS/S", "BUSY", "DEVICE TIME", "NAME");
    /* The name comes last, so that a client cannot choose one that shifts or forges a column. */
    for (const Row *row = rows; row < rows + count; row++)
        fprintf(file, "%8" PRIu64 " %6" PRIu64 " %10s %10s %10.0f %4.0f%% %10.3f s  %s\n",
                field_number(row->client, "pid"), row->uid,
                field_bytes(row->client, "live_bytes").chars,
                field_bytes(row->client, "shm_bytes").chars, (double)row->commands / seconds,
                100 * busy_share(row, seconds),
                (double)field_number(row->client, "device_ns") * 1e-9,
                field_text(row->client, "name").chars);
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
                row > rows ? ", " : "", (double)row->commands / seconds, busy_share(row, seconds),
                row->uid);
        json_print_entries(file, row->client);
        fputc('}', file);
    }
    fputs("]}\n", file);
    free(rows);
}
