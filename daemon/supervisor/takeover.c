#include "daemon/supervisor/takeover.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/supervisor/inheritance.h"
#include "daemon/supervisor/upgrade_link.h"

typedef struct {
    Inheritance inheritance;
    List link;
    uint64_t number;
} Part;

struct Takeover {
    Supervisor *supervisor;
    UpgradeLink link;
    Error failure; /* of the offer */
    bool owns_path;
    Manager manager; /* only its plain fields, which are not in force before the commit */
    List parts;
    uint64_t part_count, workers, connections;
};

/* A process has at most one. */
static Takeover the_takeover;

bool takeover_is_wanted(void)
{
    return getenv(UPGRADE_VARIABLE) ||
           (the_takeover.supervisor && the_takeover.supervisor->takeover);
}

void takeover_refuse(const char *reason)
{
    if (!takeover_is_wanted())
        return;
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "refusal");
    record_put_string(&record, "reason", reason);
    upgrade_link_send(UPGRADE_FD, &writer, (Descriptors){0});
}

void takeover_detach(void)
{
    const char *wish = getenv(UPGRADE_VARIABLE);
    if (!wish || strcmp(wish, UPGRADE_DETACH) != 0)
        return;
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        takeover_refuse("the new daemon cannot fork, for lack of memory or of tasks");
    if (child != 0)
        _exit(child < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    while (getppid() == parent)
        usleep(1000);
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "detached");
    record_put(&record, "pid", (uint64_t)getpid());
    upgrade_link_send(UPGRADE_FD, &writer, (Descriptors){0});
}

static void send_verdict(uint64_t part, const char *objection, bool awaits_exit)
{
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "verdict");
    record_put(&record, "part", part);
    record_put_string(&record, "objection",
                      objection && !objection[0] ? "the new worker gave no reason" : objection);
    record_put(&record, "awaits_exit", awaits_exit);
    upgrade_link_send(UPGRADE_FD, &writer, (Descriptors){0});
}

static void on_verdict(Inheritance *inheritance, const char *objection)
{
    send_verdict(CONTAINER_OF(inheritance, Part, inheritance)->number, objection,
                 inheritance->awaits_exit);
}

/* A new driver may list the devices in another order. */
static const DeviceInfo *find_device(const DeviceList *devices, Record record)
{
    uint64_t index = record_number(record, "device", UINT32_MAX);
    Text name = record_bytes(record, "device_name", UINT64_MAX);
    const DeviceInfo *found = NULL;
    for (const DeviceInfo *info = devices->items; info < devices->items + devices->count; info++)
        if (text_is(name, info->name) && (!found || info->index == index))
            found = info;
    if (!found)
        error_format(record.error, ERROR_NOT_FOUND, "the new daemon finds no device %s",
                     text_quote(name).chars);
    return found;
}

static Child *start_heir(Supervisor *supervisor, Record record)
{
    const DeviceInfo *device = find_device(&supervisor->devices, record);
    WorkerIdentity identity = {.uid = (uint32_t)record_number(record, "uid", UINT32_MAX),
                               .device = device ? device->index : 0,
                               .isolated = record_flag(record, "is_isolated"),
                               .is_moved_out = record_flag(record, "is_moved_out")};
    if (!record_is_sound(record))
        return NULL;
    /* The worker that listed the devices is warm already. */
    Child *heir = child_find(supervisor, identity);
    if (heir || (heir = child_new(supervisor, identity, record.error)))
        heir->is_reserved = true;
    return heir;
}

/* These only help to explain a later fault, so one that is malformed is left out. */
static Lineage read_lineage(Record record)
{
    Lineage lineage = {0};
    ValueList pids = record_list(record, "pids");
    for (size_t i = 0; i < pids.count; i++) {
        int64_t pid;
        if (value_to_i64(&pids.items[i], &pid, &(Error){0}) && pid > 0 && pid <= INT32_MAX)
            lineage_add(&lineage, (int32_t)pid);
    }
    return lineage;
}

static void on_part(Takeover *takeover, Record record, Descriptors *fds)
{
    uint64_t number = takeover->part_count++;
    Part *part = fds->count == 1 ? calloc(1, sizeof *part) : NULL;
    Child *heir = part ? start_heir(takeover->supervisor, record) : NULL;
    if (!heir) {
        send_verdict(
            number, part ? record.error->message : "the new daemon is out of memory or descriptors",
            false);
        free(part);
        return;
    }
    part->number = number;
    part->inheritance.on_verdict = on_verdict;
    part->inheritance.donors = read_lineage(record);
    list_init(&part->link);
    list_append(&takeover->parts, &part->link);
    inheritance_begin(&part->inheritance, heir, fds->fds[--fds->count]);
}

static void end_part(Takeover *takeover, Part *part, bool serves)
{
    serves &= part->inheritance.heir != NULL;
    takeover->workers += serves;
    takeover->connections += serves ? part->inheritance.connections : 0;
    inheritance_end(&part->inheritance, serves);
    list_remove(&part->link);
    free(part);
}

static void close_link(Takeover *takeover)
{
    LIST_EACH (Part, part, &takeover->parts, link)
        end_part(takeover, part, false);
    uv_close((uv_handle_t *)&takeover->link.poll, NULL);
    descriptor_close(&takeover->link.fd);
    takeover->supervisor->takeover = NULL;
}

static void on_commit(Takeover *takeover)
{
    Supervisor *supervisor = takeover->supervisor;
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "serving");
    record_put_string(&record, "release", CLMUX_RELEASE);
    record_put(&record, "workers", takeover->workers);
    record_put(&record, "connections", takeover->connections);
    upgrade_link_send(UPGRADE_FD, &writer, (Descriptors){0});
    close_link(takeover);

    supervisor->listener.owns_path = takeover->owns_path;
    supervisor->manager.notify_socket = takeover->manager.notify_socket;
    supervisor->manager.watchdog_us = takeover->manager.watchdog_us;
    manager_start_beating(&supervisor->manager);
    if (!supervisor->is_stopping)
        supervisor_listen(supervisor);
    arrivals_route_held(supervisor);
    log_info("clmuxd %s has taken over %" PRIu64 " connections, and is listening on %s",
             CLMUX_RELEASE, takeover->connections, supervisor->listener.address.sun_path);
}

static void on_record(UpgradeLink *link, Record record, Descriptors *fds)
{
    Takeover *takeover = CONTAINER_OF(link, Takeover, link);
    Supervisor *supervisor = takeover->supervisor;
    if (!record.map) {
        close_link(takeover);
        supervisor_stop(supervisor, EXIT_FAILURE);
    } else if (record_is(record, "part") && !supervisor->is_stopping) {
        on_part(takeover, record, fds);
    } else if (record_is(record, "keeper") && fds->count == 1) {
        keeper_follow(&supervisor->keeper, supervisor->loop, fds->fds[--fds->count]);
    } else if (record_is(record, "serve")) {
        LIST_EACH (Part, part, &takeover->parts, link)
            if (part->number == record_number(record, "part", UINT64_MAX))
                end_part(takeover, part, true);
    } else if (record_is(record, "arrival") && fds->count == 1 && !supervisor->is_stopping) {
        arrival_begin(supervisor, fds->fds[--fds->count],
                      record_bytes(record, "received", WIRE_HELLO_BYTES));
    } else if (record_is(record, "commit")) {
        on_commit(takeover);
    }
}

static void on_offer(UpgradeLink *link, Record record, Descriptors *fds)
{
    Takeover *takeover = CONTAINER_OF(link, Takeover, link);
    Supervisor *supervisor = takeover->supervisor;
    record.error = &takeover->failure;
    uint64_t version = record_number(record, "version", UINT64_MAX);
    if (!record_is(record, "offer") || !fds->count || version > UPGRADE_VERSION) {
        error_format(record.error, ERROR_UNSUPPORTED,
                     "the new daemon does not understand the old one's offer, of version %" PRIu64,
                     version);
        return;
    }
    takeover->owns_path = record_flag(record, "owns_path");
    record_string(record, "notify_socket", takeover->manager.notify_socket.chars, sizeof(Path));
    takeover->manager.watchdog_us = record_number(record, "watchdog_us", UINT64_MAX);
    listener_adopt(&supervisor->listener, supervisor->loop, fds->fds[0], record.error);
    supervisor->listener.lock = fds->count > 1 ? fds->fds[1] : -1;
    fds->count = 0;
}

bool takeover_begin(Supervisor *supervisor, Error *error)
{
    Takeover *takeover = supervisor->takeover = &the_takeover;
    *takeover =
        (Takeover){.supervisor = supervisor, .link = {.fd = UPGRADE_FD, .on_record = on_offer}};
    list_init(&takeover->parts);
    unsetenv(UPGRADE_VARIABLE);
    fcntl(UPGRADE_FD, F_SETFD, FD_CLOEXEC);
    supervisor->listener = (Listener){.fd = -1, .lock = -1};
    upgrade_link_receive(&takeover->link);
    *error = takeover->failure;
    takeover->link.on_record = on_record;
    return !error->code &&
           (upgrade_link_watch(&takeover->link, supervisor->loop) ||
            error_set(error, ERROR_OUT_OF_MEMORY, "cannot watch the old daemon's socket"));
}

void takeover_say_ready(Takeover *takeover)
{
    Writer writer = {0};
    record_begin(&writer, "ready");
    upgrade_link_send(takeover->link.fd, &writer, (Descriptors){0});
}
