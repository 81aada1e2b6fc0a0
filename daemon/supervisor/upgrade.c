#include "daemon/supervisor/upgrade.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/supervisor/handover.h"
#include "daemon/supervisor/upgrade_link.h"

typedef struct Upgrade {
    Supervisor *supervisor;
    Arrival *request;
    UpgradeLink link;
    uv_process_t process;
    pid_t detached_pid; /* of the new supervisor, once it has left `process`; or else 0 */
    uv_timer_t timer;   /* for the new supervisor to answer */
    int open_handles;
    Handover *handover;
    bool is_ready, is_committed, has_ended;
    uint64_t paused_ns;
} Upgrade;

/* The path by which the daemon was started, which now leads to the new file, even through a link
 * that has been changed. */
static const char *installed_path(void)
{
    return (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
}

static void on_closed(uv_handle_t *handle)
{
    Upgrade *upgrade = handle->data;
    if (--upgrade->open_handles == 0)
        free(upgrade);
}

static void close_handle(Upgrade *upgrade, void *handle)
{
    ((uv_handle_t *)handle)->data = upgrade;
    uv_close(handle, on_closed);
}

/* Without a keeper there is a service manager, whose child the new supervisor has to become. */
static bool wants_detaching(const Upgrade *upgrade)
{
    return !upgrade->supervisor->keeper.has_line;
}

static void signal_successor(Upgrade *upgrade, int number)
{
    if (upgrade->detached_pid)
        kill(upgrade->detached_pid, number);
    else if (uv_is_active((uv_handle_t *)&upgrade->process))
        uv_process_kill(&upgrade->process, number);
}

/* The hand-over, if there was one, has ended. */
static void fail(Upgrade *upgrade, ErrorCode code, const char *reason)
{
    Supervisor *supervisor = upgrade->supervisor;
    Error error;
    char escaped[sizeof error.message / 2];
    text_escape(escaped, sizeof escaped, text_of(reason));
    error_format(&error, code,
                 upgrade->is_committed
                     ? "the upgrade failed at its last step, and the clients are lost: %s"
                     : "the upgrade is off, and the old daemon goes on serving: %s",
                 escaped);
    log_warning("%s", error.message);
    arrival_refuse(upgrade->request, &error);
    upgrade->has_ended = true;
    supervisor->upgrade = NULL;
    /* Its workers end with it. Its handle is closed once it has been reaped. */
    signal_successor(upgrade, SIGKILL);
    close_handle(upgrade, &upgrade->timer);
    close_handle(upgrade, &upgrade->link.poll);
    descriptor_close(&upgrade->link.fd);
    if (upgrade->is_committed && !supervisor->is_stopping)
        supervisor_listen(supervisor);
    arrivals_route_held(supervisor);
}

static void give_up(Upgrade *upgrade, const char *reason)
{
    if (upgrade->has_ended)
        return;
    if (upgrade->handover)
        handover_call_off(upgrade->handover, reason);
    else
        fail(upgrade, ERROR_UNSUPPORTED, reason);
}

void upgrade_call_off(Supervisor *supervisor, const char *reason)
{
    if (supervisor->upgrade && !supervisor->upgrade->is_committed)
        give_up(supervisor->upgrade, reason);
}

bool upgrade_pass_signal(Supervisor *supervisor, int number)
{
    Upgrade *upgrade = supervisor->upgrade;
    if (!upgrade ||
        !(upgrade->is_committed || (upgrade->handover && upgrade->handover->is_decided)))
        return false;
    signal_successor(upgrade, number);
    return true;
}

static void on_timer(uv_timer_t *timer)
{
    give_up(timer->data, "the new daemon did not answer within --worker-timeout");
}

static void await_answer(Upgrade *upgrade)
{
    uv_timer_start(&upgrade->timer, on_timer,
                   upgrade->supervisor->settings.worker_timeout_ns / NS_PER_MS, 0);
}

static bool send_plain(const Upgrade *upgrade, const char *kind, Descriptors fds)
{
    Writer writer = {0};
    record_begin(&writer, kind);
    return upgrade_link_send(upgrade->link.fd, &writer, fds);
}

static bool send_arrivals(const Upgrade *upgrade, List *arrivals)
{
    LIST_EACH (const Arrival, arrival, arrivals, link) {
        Writer writer = {0};
        MapWriter record = record_begin(&writer, "arrival");
        record_put_bytes(&record, "received",
                         (Text){arrival->client.received, arrival->client.length});
        if (!upgrade_link_send(upgrade->link.fd, &writer, (Descriptors){1, {arrival->fds.fds[0]}}))
            return false;
    }
    return true;
}

static bool send_commit(Upgrade *upgrade, const Handover *handover)
{
    Supervisor *supervisor = upgrade->supervisor;
    const Keeper *keeper = &supervisor->keeper;
    bool is_sent =
        !keeper->has_line || send_plain(upgrade, "keeper", (Descriptors){1, {keeper->line}});
    for (size_t i = 0; is_sent && i < handover->count; i++) {
        if (handover->parts[i].state != PART_ACCEPTED)
            continue;
        Writer writer = {0};
        MapWriter record = record_begin(&writer, "serve");
        record_put(&record, "part", i);
        is_sent = upgrade_link_send(upgrade->link.fd, &writer, (Descriptors){0});
    }
    upgrade->paused_ns = uv_hrtime() - handover->paused_ns;
    return is_sent && send_arrivals(upgrade, &supervisor->held) &&
           send_arrivals(upgrade, &supervisor->arrivals) &&
           send_plain(upgrade, "commit", (Descriptors){0});
}

static void commit(Handover *handover)
{
    Upgrade *upgrade = handover->owner;
    Supervisor *supervisor = upgrade->supervisor;
    upgrade->handover = NULL;
    upgrade->is_committed = true;
    listener_stop(&supervisor->listener);
    bool is_sent = send_commit(upgrade, handover);
    /* The new supervisor may be reading their sockets already. */
    list_append_all(&supervisor->arrivals, &supervisor->held);
    LIST_EACH (Arrival, arrival, &supervisor->arrivals, link)
        arrival_free(arrival);
    if (is_sent)
        await_answer(upgrade);
    else
        fail(upgrade, ERROR_DEVICE_ERROR, "the new daemon has stopped answering");
}

static void call_off(Handover *handover, const char *reason)
{
    Upgrade *upgrade = handover->owner;
    upgrade->handover = NULL;
    fail(upgrade, ERROR_UNSUPPORTED, reason);
}

static bool send_part(Upgrade *upgrade, Child *donor)
{
    const WorkerIdentity *identity = &donor->identity;
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "part");
    record_put(&record, "uid", identity->uid);
    record_put(&record, "device", identity->device);
    record_put_string(&record, "device_name",
                      upgrade->supervisor->devices.items[identity->device].name);
    record_put(&record, "is_isolated", identity->isolated);
    record_put(&record, "is_moved_out", identity->is_moved_out);
    Lineage lineage = child_lineage_for_heir(donor);
    writer_array(map_key(&record, "pids"), lineage.count);
    for (uint32_t i = 0; i < lineage.count; i++)
        writer_i64(&writer, lineage.pids[i]);
    int socket = handover_add(upgrade->handover, donor);
    bool is_sent =
        socket >= 0 && upgrade_link_send(upgrade->link.fd, &writer, (Descriptors){1, {socket}});
    writer_deinit(&writer);
    descriptor_close(&socket);
    return is_sent;
}

static void hand_over(Upgrade *upgrade)
{
    static const HandoverType type = {commit, call_off};
    Supervisor *supervisor = upgrade->supervisor;
    size_t room = 0;
    LIST_EACH (const Child, child, &supervisor->children, link)
        room++;
    uv_timer_stop(&upgrade->timer);
    upgrade->is_ready = true;
    if (!(upgrade->handover = handover_new(supervisor, &type, upgrade, room))) {
        give_up(upgrade, "the host is out of memory");
        return;
    }
    LIST_EACH (Child, child, &supervisor->children, link) {
        if (!child->is_retiring && !send_part(upgrade, child)) {
            give_up(upgrade, "a worker's socket could not be passed to the new daemon");
            return;
        }
    }
    handover_advance(upgrade->handover);
}

static void on_verdict(Upgrade *upgrade, Record record)
{
    char objection[sizeof((Error){0}).message];
    record_string(record, "objection", objection, sizeof objection);
    size_t part = record_number(record, "part", UINT32_MAX);
    handover_on_verdict(upgrade->handover, part, objection[0] ? objection : NULL,
                        record_flag(record, "awaits_exit"));
}

static void on_serving(Upgrade *upgrade, Record record)
{
    Supervisor *supervisor = upgrade->supervisor;
    pid_t pid = upgrade->detached_pid ? upgrade->detached_pid : upgrade->process.pid;
    manager_notify(&supervisor->manager, "MAINPID=%d", pid);
    Writer result = {0};
    MapWriter map = map_begin(&result);
    writer_i64(map_key(&map, "pid"), pid);
    writer_text(map_key(&map, "version"), record_bytes(record, "release", UINT64_MAX));
    writer_u64(map_key(&map, "workers"), record_number(record, "workers", UINT64_MAX));
    writer_u64(map_key(&map, "connections"), record_number(record, "connections", UINT64_MAX));
    writer_double(map_key(&map, "pause_seconds"), (double)upgrade->paused_ns / NS_PER_SECOND);
    keeper_name_successor(&supervisor->keeper, pid);
    arrival_answer(upgrade->request, writer_contents(&result));
    writer_deinit(&result);
    /* The socket is the new supervisor's, and whatever workers are left end with this process. */
    upgrade->has_ended = supervisor->is_stopping = true;
    supervisor->listener.owns_path = false;
    uv_poll_stop(&upgrade->link.poll);
    uv_stop(supervisor->loop);
}

static void on_link_end(Upgrade *upgrade)
{
    uv_poll_stop(&upgrade->link.poll);
    if (!upgrade->detached_pid && !uv_is_closing((uv_handle_t *)&upgrade->process)) {
        /* Its exit tells more. */
        await_answer(upgrade);
        return;
    }
    /* Another process may get that pid now. */
    upgrade->detached_pid = 0;
    give_up(upgrade, "the new daemon has ended; the daemon's log may say why");
}

static void on_record(UpgradeLink *link, Record record, Descriptors *fds)
{
    (void)fds;
    Upgrade *upgrade = CONTAINER_OF(link, Upgrade, link);
    char reason[sizeof((Error){0}).message];
    if (!record.map) {
        on_link_end(upgrade);
    } else if (record_is(record, "detached")) {
        upgrade->detached_pid = (pid_t)record_number(record, "pid", INT32_MAX);
    } else if (record_is(record, "refusal")) {
        record_string(record, "reason", reason, sizeof reason);
        give_up(upgrade, reason);
    } else if (record_is(record, "ready") && !upgrade->is_ready) {
        hand_over(upgrade);
    } else if (record_is(record, "verdict") && upgrade->handover) {
        on_verdict(upgrade, record);
    } else if (record_is(record, "serving") && upgrade->is_committed) {
        on_serving(upgrade, record);
    }
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    Upgrade *upgrade = process->data;
    bool is_linked = !upgrade->has_ended && uv_is_active((uv_handle_t *)&upgrade->link.poll);
    if (is_linked && wants_detaching(upgrade) && status == 0 && !signal_number) {
        close_handle(upgrade, process);
        return;
    }
    /* It may have said why. */
    while (!upgrade->has_ended && uv_is_active((uv_handle_t *)&upgrade->link.poll))
        upgrade_link_receive(&upgrade->link);
    Error error;
    error_format(&error, ERROR_UNSUPPORTED,
                 signal_number ? "%s was ended by signal %d"
                               : "%s exited with status %d; the daemon's log may say why",
                 installed_path(), signal_number ? signal_number : (int)status);
    give_up(upgrade, error.message);
    close_handle(upgrade, process);
}

/* Returns a libuv status. */
static int spawn(Upgrade *upgrade, int link_end)
{
    uv_stdio_container_t stdio[] = {
        {.flags = UV_INHERIT_FD, .data.fd = STDIN_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = STDOUT_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [UPGRADE_FD] = {.flags = UV_INHERIT_FD, .data.fd = link_end},
    };
    /* In a session of its own, it gets a terminal's Ctrl-C only once, from the keeper. */
    uv_process_options_t options = {.file = installed_path(),
                                    .args = upgrade->supervisor->arguments,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio = stdio,
                                    .stdio_count = UPGRADE_FD + 1,
                                    .exit_cb = on_process_exit};
    setenv(UPGRADE_VARIABLE, wants_detaching(upgrade) ? UPGRADE_DETACH : "1", true);
    int status = uv_spawn(upgrade->supervisor->loop, &upgrade->process, &options);
    unsetenv(UPGRADE_VARIABLE);
    upgrade->process.data = upgrade;
    if (status < 0)
        close_handle(upgrade, &upgrade->process);
    return status;
}

static bool send_offer(const Upgrade *upgrade)
{
    const Supervisor *supervisor = upgrade->supervisor;
    const Listener *listener = &supervisor->listener;
    Writer writer = {0};
    MapWriter record = record_begin(&writer, "offer");
    record_put(&record, "version", UPGRADE_VERSION);
    record_put(&record, "owns_path", listener->owns_path);
    record_put_string(&record, "notify_socket", supervisor->manager.notify_socket.chars);
    record_put(&record, "watchdog_us", supervisor->manager.watchdog_us);
    return upgrade_link_send(
        upgrade->link.fd, &writer,
        (Descriptors){1 + (listener->lock >= 0), {listener->fd, listener->lock}});
}

static bool may_begin(const Arrival *request, Error *error)
{
    const Supervisor *supervisor = request->supervisor;
    if (!user_is_privileged(request->wanted.uid))
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "only root and the daemon's owner may upgrade it");
    bool is_busy = supervisor->upgrade || supervisor->takeover;
    LIST_EACH (const Child, child, &supervisor->children, link)
        is_busy |= child->handover || child->inheritance || child->holds_arrivals;
    return !is_busy ||
           error_set(error, ERROR_BUSY, "another upgrade or a hand-over is under way; try again");
}

static Upgrade *upgrade_new(Arrival *request, int *link_end)
{
    Supervisor *supervisor = request->supervisor;
    /* The first process of a container cannot exit, whoever listens to its notices. */
    bool needs_keeper = !supervisor->manager.notify_socket.chars[0] || getpid() == 1;
    int ends[2];
    if ((needs_keeper && !keeper_prepare(&supervisor->keeper)) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    Upgrade *upgrade = malloc(sizeof *upgrade);
    if (upgrade)
        *upgrade = (Upgrade){.supervisor = supervisor,
                             .request = request,
                             .link = {.fd = ends[0], .on_record = on_record},
                             .open_handles = 3};
    if (!upgrade || !upgrade_link_watch(&upgrade->link, supervisor->loop)) {
        free(upgrade);
        close(ends[0]);
        close(ends[1]);
        return NULL;
    }
    uv_timer_init(supervisor->loop, &upgrade->timer);
    upgrade->timer.data = upgrade;
    *link_end = ends[1];
    return upgrade;
}

void upgrade_begin(Arrival *request)
{
    Error error;
    int link_end;
    Upgrade *upgrade = NULL;
    if (may_begin(request, &error) && !(upgrade = upgrade_new(request, &link_end)))
        error_format(&error, ERROR_OUT_OF_MEMORY, "cannot start an upgrade: %s", strerror(errno));
    if (!upgrade) {
        arrival_refuse(request, &error);
        return;
    }
    list_remove(&request->link);
    request->supervisor->upgrade = upgrade;
    log_info("upgrading to %s, at the request of pid %d", installed_path(), request->client.pid);
    bool is_offered = send_offer(upgrade);
    int status = spawn(upgrade, link_end);
    close(link_end);
    await_answer(upgrade);
    error_format(&error, ERROR_UNSUPPORTED, "cannot start %s: %s", installed_path(),
                 status < 0 ? uv_strerror(status) : "the socket could not be passed to it");
    if (status < 0 || !is_offered)
        give_up(upgrade, error.message);
}
