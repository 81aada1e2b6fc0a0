#include "daemon/common/settings.h"

#include <grp.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/quantity.h"
#include "proto/checked.h"

#define FIELD(field) offsetof(Settings, field), sizeof((Settings *)0)->field
#define AT(field) FIELD(field), false
/* Reloads: only a loop's own thread reads it, and no client's framing depends on it. */
#define LIVE(field) FIELD(field), true
#define ANY SETTING_UNLIMITED

const Setting setting_table[] = {
    {"socket", SETTING_PATH, AT(socket), "auto", 0, 0,
     "Where to listen: $CLMUX_SOCKET, else $XDG_RUNTIME_DIR/clmux/socket, else /run/clmux/socket."},
    {"cache-dir", SETTING_PATH, AT(cache_dir), "auto", 0, 0,
     "Where compiled programs are kept: $CACHE_DIRECTORY, else clmux in the user's cache folder."},
    {"state-dir", SETTING_PATH, AT(state_dir), "auto", 0, 0,
     "Where durable names are saved: $STATE_DIRECTORY, else clmux in the user's state folder."},
    {"log-level", SETTING_LOG_LEVEL, LIVE(log_level), "info", 0, 0,
     "One of error, warning, info and debug."},
    {"group", SETTING_GROUP, AT(group), "none", 0, 0,
     "Admit the members of this group, by name or number, besides root and the daemon's owner."},

    {"sandbox", SETTING_SWITCH, AT(sandbox), "yes", 0, 0,
     "Confine workers with Landlock and seccomp. --sandbox=no turns that off."},
    {"sandbox-path", SETTING_PATHS, AT(sandbox_paths), "none", 0, 0,
     "More for workers to read, or after rw: to write, as in /opt/sdk,rw:/dev/npu0. Repeatable."},
    {"kernel-dir", SETTING_PATH, AT(kernel_dir), "none", 0, 0,
     "A folder in which each NAME.cl is a program that clients can have by its name."},
    {"restrict-kernels", SETTING_SWITCH, AT(restrict_kernels), "no", 0, 0,
     "Refuse clients' own source, which leaves built-in operations and the kernel-dir."},

    {"client-memory", SETTING_SIZE, LIVE(client_memory), "unlimited", 1, ANY,
     "Buffers, textures and shared memory of one connection, at the sizes asked for."},
    {"user-memory", SETTING_SIZE, LIVE(user_memory), "unlimited", 1, ANY,
     "The same for one user, across all connections and devices."},
    {"device-memory", SETTING_SIZE, LIVE(device_memory), "auto", 1, ANY,
     "What the daemon may hold on each device: 90% of it, or half where it is the host's memory."},
    {"host-memory", SETTING_SIZE, LIVE(host_memory), "auto", 0, ANY,
     "Shared memory, mapped buffers and spilled buffers of all users: half of the host's memory."},
    {"state-size", SETTING_SIZE, LIVE(state_size), "64G", 0, ANY,
     "The files of durable names, for each user. With 0, nothing more is saved."},

    {"user-weight", SETTING_WEIGHTS, LIVE(user_weights), "none", 0, 0,
     "Shares of a full device, as in alice:3,1002:2. Other users have 1. Repeatable."},

    {"pool-cached", SETTING_SIZE, LIVE(pool_cached), "auto", 0, ANY,
     "Free blocks that a worker keeps for reuse: half of device-memory."},
    {"pool-min-block", SETTING_SIZE, AT(pool_min_block), "256", 16, GIB(1),
     "The smallest block; smaller buffers take this much."},
    {"pool-max-block", SETTING_SIZE, AT(pool_max_block), "unlimited", 0, ANY,
     "The largest pooled block; larger buffers are allocated exactly and released when freed."},
    {"pool-preallocate", SETTING_BLOCKS, AT(pool_preallocate), "none", 0, 0,
     "Blocks that a shared worker makes when it starts, such as 4x64M,16x1M."},
    {"pool-idle", SETTING_SECONDS, LIVE(pool_idle_ns), "60", NS_PER_MS, ANY,
     "How long a free block is kept unused."},

    {"cache-size", SETTING_SIZE, AT(cache_size), "512M", 0, ANY,
     "Compiled programs on disk, for each user."},
    {"cached-programs", SETTING_COUNT, LIVE(cached_programs), "256", 0, 65536,
     "Programs that a worker keeps in memory while no client holds them."},

    {"kernel-timeout", SETTING_SECONDS, LIVE(kernel_timeout_ns), "300", NS_PER_MS, ANY,
     "How long a kernel may run before its client is dropped and its worker replaced."},
    {"build-timeout", SETTING_SECONDS, LIVE(build_timeout_ns), "300", NS_PER_MS, ANY,
     "How long a compile may take before its client is dropped and its worker replaced."},
    {"stop-timeout", SETTING_SECONDS, LIVE(stop_timeout_ns), "3", 0, ANY,
     "How long running work may take to finish when the daemon stops or hands clients over."},
    {"orphan-timeout", SETTING_SECONDS, LIVE(orphan_timeout_ns), "5", NS_PER_MS, ANY,
     "How long a kernel may run if its client has gone and nobody holds what it writes."},
    {"worker-timeout", SETTING_SECONDS, AT(worker_timeout_ns), "60", 100 * NS_PER_MS, ANY,
     "How long a worker may take to start, or be unresponsive, before it is killed."},
    {"worker-idle", SETTING_SECONDS, LIVE(worker_idle_ns), "3600", NS_PER_MS, ANY,
     "How long a shared worker stays warm without clients or persistent buffers."},
    {"offender-isolation", SETTING_SECONDS, LIVE(offender_isolation_ns), "600", 0, ANY,
     "How long a program gets isolated workers after it has caused a fault. 0 turns that off."},
    {"message-timeout", SETTING_SECONDS, LIVE(message_timeout_ns), "60", NS_PER_MS, ANY,
     "How long a message may stay unfinished before its sender has to give way to others."},
    {"stalled-bytes", SETTING_SIZE, LIVE(stalled_bytes), "1G", 0, ANY,
     "What a worker holds of such overdue messages, past which it drops their senders."},

    {"inline-bytes", SETTING_SIZE, AT(inline_bytes), "64M", KIB(64), GIB(1),
     "The data in one message or answer."},
    {"message-depth", SETTING_COUNT, AT(message_depth), "16", 8, WIRE_DEPTH_MAX,
     "The nesting of a message."},
    {"unsent-bytes", SETTING_SIZE, AT(unsent_bytes), "4M", MIB(1), GIB(1),
     "A queue's unsent answers, past which it carries out no more messages."},
    {"backlog-bytes", SETTING_SIZE, AT(backlog_bytes), "16M", KIB(64), GIB(1),
     "A connection's waiting messages, past which the daemon stops reading it."},
    {"queues", SETTING_COUNT, LIVE(queues), "256", 0, 65536,
     "The queues of one connection, besides its first."},
    {"source-bytes", SETTING_SIZE, LIVE(source_bytes), "4M", 1, MIB(64), "A program's source."},
    {"objects", SETTING_COUNT, LIVE(objects), "262144", 1, 1 << 24, "The ids of one connection."},
    {"queued-commands", SETTING_COUNT, LIVE(queued_commands), "256", 1, 65536,
     "A queue's commands on the device, past which its further messages wait."},
    {"queued-builds", SETTING_COUNT, LIVE(queued_builds), "32", 1, 65536,
     "A worker's unfinished builds, past which each client may have only one."},
    {"user-connections", SETTING_COUNT, LIVE(user_connections), "1500", 1, ANY,
     "The connections of one user."},
    {"user-workers", SETTING_COUNT, LIVE(user_workers), "32", 0, ANY,
     "The isolated workers of one user, who also has a shared one for each device."},

    {"spin", SETTING_SECONDS, AT(spin_ns), "auto", 0, NS_PER_SECOND,
     "How long a worker polls for a result before it sleeps: chosen by device and cores."},
    {"driver-quirks", SETTING_QUIRKS, AT(driver_quirks), "none", 0, 0,
     "Workarounds to add for every device, or after - to drop, as in no-fp64,-costly-pinning."},
    {"assume-discrete", SETTING_SWITCH, AT(assume_discrete), "no", 0, 0,
     "Treat every device as having its own memory. For testing."},
};

const size_t setting_count = COUNT_OF(setting_table);

static bool parse_path(const char *text, Path *path, Error *error)
{
    /* No shell has seen a value in a file, or one after "--flag=". */
    const char *home = strncmp(text, "~/", 2) == 0 ? getenv("HOME") : "";
    if (!home)
        return error_set(error, ERROR_INVALID_ARGUMENT, "starts with ~, but HOME is not set");
    return (text[0] && path_format(path, "%s%s", home, text + (home[0] != '\0'))) ||
           error_set(error, ERROR_INVALID_ARGUMENT, "must be a path of 1 to %d bytes",
                     PATH_MAX - 1);
}

/* Adds to the list, which "none" empties. */
static bool parse_paths(const char *text, Path *list, Error *error)
{
    if (text_is_ignoring_case(text_of(text), "none")) {
        list->chars[0] = '\0';
        return true;
    }
    for (const char *item = text;; item++) {
        item += strspn(item, " ");
        size_t span = strcspn(item, ","), length = span;
        while (length && item[length - 1] == ' ')
            length--;
        if (item[0] != '/' && strncasecmp(item, "rw:/", 4) != 0)
            return error_set(error, ERROR_INVALID_ARGUMENT,
                             "must be absolute paths, with rw: before writable ones, not %s",
                             text_quote((Text){item, length}).chars);
        Path before = *list;
        if (!path_format(list, "%s%s%.*s", before.chars, before.chars[0] ? "," : "", (int)length,
                         item))
            return error_set(error, ERROR_TOO_LARGE, "must come to at most %d bytes in all",
                             PATH_MAX - 1);
        item += span;
        if (!*item)
            return true;
    }
}

static bool parse_log_level(Text text, uint64_t *level, Error *error)
{
    static const char *const names[] = {"error", "warning", "info", "debug"};
    for (*level = 0; *level < COUNT_OF(names); ++*level)
        if (text_is_ignoring_case(text, names[*level]))
            return true;
    return error_set(error, ERROR_INVALID_ARGUMENT, "must be error, warning, info or debug, not %s",
                     text_quote(text).chars);
}

static bool parse_group(const char *text, uint64_t *gid, Error *error)
{
    *gid = SETTING_NO_GROUP;
    if (text_is_ignoring_case(text_of(text), "none"))
        return true;
    const struct group *entry = getgrnam(text);
    if (entry)
        *gid = entry->gr_gid;
    return entry || (quantity_parse_count(text, gid, error) && *gid < (gid_t)-1) ||
           error_set(error, ERROR_NOT_FOUND, "must be the name or number of a group, not %s",
                     text_quote(text_of(text)).chars);
}

static bool parse_block_group(char *group, Preallocation *list, Error *error)
{
    char *times = strpbrk(group, "xX");
    if (!times || list->count == PREALLOCATIONS_MAX)
        return false;
    *times = '\0';
    uint64_t *blocks = &list->groups[list->count].blocks;
    uint64_t *bytes = &list->groups[list->count++].bytes;
    return quantity_parse_count(group, blocks, error) && *blocks <= 65536 &&
           quantity_parse_size(times + 1, bytes, error) && *bytes > 0;
}

static bool parse_blocks(const char *text, Preallocation *list, Error *error)
{
    memset(list, 0, sizeof *list);
    if (text_is_ignoring_case(text_of(text), "none"))
        return true;
    Path copy;
    bool valid = path_format(&copy, "%s", text);
    for (char *rest = copy.chars; valid && rest;)
        valid = parse_block_group(strsep(&rest, ","), list, error);
    return valid || error_set(error, ERROR_INVALID_ARGUMENT,
                              "must be up to %d groups of COUNTxSIZE, such as 4x64M,16x1M, not %s",
                              PREALLOCATIONS_MAX, text_quote(text_of(text)).chars);
}

static Phrase describe_bound(const Setting *setting, uint64_t bound)
{
    Phrase phrase = {""};
    if (setting->kind == SETTING_SIZE)
        return text_bytes(bound);
    if (setting->kind == SETTING_SECONDS)
        text_append(phrase.chars, sizeof phrase.chars, "%g", (double)bound / NS_PER_SECOND);
    else
        text_append(phrase.chars, sizeof phrase.chars, "%" PRIu64, bound);
    return phrase;
}

static bool parse_quantity(const Setting *setting, const char *text, uint64_t *value, Error *error)
{
    if (setting->highest == ANY && text_is_ignoring_case(text_of(text), "unlimited")) {
        *value = SETTING_UNLIMITED;
        return true;
    }
    bool parsed = setting->kind == SETTING_SIZE    ? quantity_parse_size(text, value, error)
                  : setting->kind == SETTING_COUNT ? quantity_parse_count(text, value, error)
                                                   : quantity_parse_seconds(text, value, error);
    if (!parsed)
        return false;
    bool low = *value < setting->lowest;
    if (low || *value > setting->highest)
        return error_set(error, ERROR_OUT_OF_RANGE, "must be at %s %s, not %s",
                         low ? "least" : "most",
                         describe_bound(setting, low ? setting->lowest : setting->highest).chars,
                         text_quote(text_of(text)).chars);
    return true;
}

bool setting_parse(const Setting *setting, const char *text, Settings *settings, Error *error)
{
    void *field = (char *)settings + setting->offset;
    if (strcmp(setting->initial, "auto") == 0 && text_is_ignoring_case(text_of(text), "auto")) {
        if (setting->kind == SETTING_PATH)
            ((Path *)field)->chars[0] = '\0';
        else
            *(uint64_t *)field = SETTING_AUTO;
        return true;
    }
    switch (setting->kind) {
    case SETTING_PATH:
        if (strcmp(setting->initial, "none") == 0 && text_is_ignoring_case(text_of(text), "none"))
            return path_format(field, "%s", "");
        return parse_path(text, field, error);
    case SETTING_PATHS:
        return parse_paths(text, field, error);
    case SETTING_SWITCH:
        return quantity_parse_switch(text, field, error);
    case SETTING_LOG_LEVEL:
        return parse_log_level(text_of(text), field, error);
    case SETTING_GROUP:
        return parse_group(text, field, error);
    case SETTING_QUIRKS:
        return quirk_overrides_parse(text, field, error);
    case SETTING_WEIGHTS:
        return user_weights_parse(text, field, error);
    case SETTING_BLOCKS:
        return parse_blocks(text, field, error);
    default:
        return parse_quantity(setting, text, field, error);
    }
}

void settings_init(Settings *settings)
{
    Error unused;
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < setting_count; i++)
        setting_parse(&setting_table[i], setting_table[i].initial, settings, &unused);
}

static bool path_from_variable(Path *path, const char *variable, const char *suffix)
{
    const char *value = getenv(variable);
    return value && value[0] && path_format(path, "%s%s", value, suffix);
}

bool settings_finish(Settings *settings, Error *error)
{
    Path *socket = &settings->socket, *cache = &settings->cache_dir, *state = &settings->state_dir;
    if (!socket->chars[0] && !path_from_variable(socket, "CLMUX_SOCKET", "") &&
        !path_from_variable(socket, "XDG_RUNTIME_DIR", WIRE_USER_SOCKET_SUFFIX))
        path_format(socket, WIRE_SYSTEM_SOCKET);
    if (!cache->chars[0] && !path_from_variable(cache, "CACHE_DIRECTORY", "") &&
        !path_from_variable(cache, "XDG_CACHE_HOME", "/clmux") &&
        !path_from_variable(cache, "HOME", "/.cache/clmux"))
        path_format(cache, "/var/cache/clmux");
    if (!state->chars[0] && !path_from_variable(state, "STATE_DIRECTORY", "") &&
        !path_from_variable(state, "XDG_STATE_HOME", "/clmux") &&
        !path_from_variable(state, "HOME", "/.local/state/clmux"))
        path_format(state, "/var/lib/clmux");

    if (settings->host_memory == SETTING_AUTO)
        settings->host_memory = (uint64_t)(sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE));
    if (settings->pool_max_block && settings->pool_max_block < settings->pool_min_block)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "pool-max-block (%s) is below pool-min-block (%s); use 0 to pool nothing",
                         text_bytes(settings->pool_max_block).chars,
                         text_bytes(settings->pool_min_block).chars);
    return true;
}

bool setting_differs(const Setting *setting, const Settings *a, const Settings *b)
{
    const char *first = (const char *)a + setting->offset,
               *second = (const char *)b + setting->offset;
    if (setting->kind == SETTING_PATH || setting->kind == SETTING_PATHS)
        return strcmp(first, second) != 0;
    return memcmp(first, second, setting->size) != 0;
}

void settings_reload(Settings *settings, const Settings *fresh)
{
    for (const Setting *setting = setting_table; setting < setting_table + setting_count; setting++)
        if (setting->reloads)
            memcpy((char *)settings + setting->offset, (const char *)fresh + setting->offset,
                   setting->size);
}
