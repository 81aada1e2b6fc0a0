#include "daemon/supervisor/child.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/log.h"
#include "daemon/supervisor/admission.h"
#include "daemon/supervisor/boards.h"
#include "daemon/supervisor/directive_relay.h"
#include "daemon/supervisor/handover.h"
#include "daemon/supervisor/inheritance.h"
#include "daemon/supervisor/replacement.h"
#include "daemon/supervisor/roll_call.h"
#include "daemon/supervisor/status_relay.h"
#include "proto/checked.h"

#define ROUTING_ATTEMPTS 3

static void on_handle_closed(uv_handle_t *handle)
{
    Child *child = handle->data;
    if (--child->open_handles == 0)
        free(child);
}

static bool is_kept_warm(const Child *child)
{
    Error unused;
    const DeviceList *devices = &child->supervisor->devices;
    return child->is_ready && !child->was_told_to_stop && !child->identity.isolated &&
           child->supervisor->settings.group == SETTING_NO_GROUP &&
           child->identity.uid == geteuid() &&
           child->identity.device == device_list_select(devices, NULL, &unused)->index;
}

/* Clients that it never took over have lost nothing, and can go to its successor. */
static void pass_on_arrivals(Child *child)
{
    Error error;
    error_format(&error, ERROR_DEVICE_ERROR, "%s",
                 child->supervisor->is_stopping ? "the daemon is stopping" : child->fault.cause);
    LIST_EACH (Arrival, arrival, &child->arrivals, link) {
        if (child->is_ready && !child->supervisor->is_stopping &&
            arrival->attempts < ROUTING_ATTEMPTS)
            arrival_route(arrival);
        else
            arrival_refuse(arrival, &error);
    }
}

Lineage child_lineage_for_heir(const Child *child)
{
    Lineage lineage = child->lineage;
    lineage_add(&lineage, child->identity.pid);
    return lineage;
}

FaultRecord child_fault_record(const Child *child)
{
    return (FaultRecord){child->identity, child->fault, uv_hrtime(), time(NULL), child->lineage};
}

static void note_death(Child *child)
{
    const ControlFault *fault = &child->fault;
    if (fault->kernel[0])
        log_error("worker %d of uid %u is lost: %s (kernel \"%s\" of pid %d)", child->identity.pid,
                  child->identity.uid, fault->cause, fault->kernel, fault->client_pid);
    else
        log_error("worker %d of uid %u is lost: %s", child->identity.pid, child->identity.uid,
                  fault->cause);
    FaultRecord record = child_fault_record(child);
    user_record_fault(child->user, &record, record.at_ns - child->spawned_ns);
}

static void child_finish(Child *child)
{
    Supervisor *supervisor = child->supervisor;
    list_remove(&child->link);
    channel_free(child->channel);
    child->channel = NULL;
    log_relay_free(child->log_relay);
    kill_switch_cut(&child->kill_switch);
    descriptor_close(&child->channel_end);
    for (int kind = 0; kind < BUDGET_KIND_COUNT; kind++)
        lease_end(&child->leases[kind]);
    counters_add(&child->user->retired, &child->counters);
    if (!child->was_told_to_stop)
        note_death(child);
    roll_calls_forget(child);
    directive_relay_forget(child);
    inheritance_forget(child);
    handover_forget(child);

    pass_on_arrivals(child);
    arrivals_route_held(supervisor);
    Error error;
    if (supervisor->devices.count == 0)
        supervisor_stop(supervisor, EXIT_FAILURE);
    else if (!supervisor->is_stopping && is_kept_warm(child) &&
             !arrivals_must_wait(supervisor, child->identity) &&
             !child_for(supervisor, child->identity, &error))
        log_error("%s", error.message);

    uv_close((uv_handle_t *)&child->delay, on_handle_closed);
    uv_close((uv_handle_t *)&child->monitor.timer, on_handle_closed);
    if (child->process.data)
        uv_close((uv_handle_t *)&child->process, on_handle_closed);
    supervisor_on_child_gone(supervisor);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    Child *child = process->data;
    channel_drain(child->channel);
    char *cause = child->fault.cause;
    child->was_told_to_stop |= child->has_handed_over && !cause[0];
    if (!cause[0] && signal_number)
        text_append(cause, sizeof child->fault.cause, "the worker was ended by signal %d (%s)",
                    signal_number, strsignal(signal_number));
    else if (!cause[0])
        text_append(cause, sizeof child->fault.cause, "the worker exited with status %d",
                    (int)status);
    child_finish(child);
}

void child_kill(Child *child)
{
    child->is_retiring = true;
    /* The whole group: a tracer that the worker started, as a leak checker does, would keep it from
     * being reaped. */
    if (uv_is_active((uv_handle_t *)&child->process))
        uv_kill(-child->process.pid, SIGKILL);
}

void child_expel(Child *child, const char *offence)
{
    if (!child->fault.cause[0])
        text_append(child->fault.cause, sizeof child->fault.cause, "the worker %s", offence);
    child_kill(child);
}

void child_stop(Child *child)
{
    handover_release(child);
    if (!child->is_retiring)
        heartbeat_monitor_on_stop(child);
    child->is_retiring = child->was_told_to_stop = true;
    channel_send_token(child->channel, CONTROL_STOP, 0);
    if (child->identity.pid == 0)
        child_finish(child);
}

static void on_devices(Child *child, const DeviceList *devices)
{
    Supervisor *supervisor = child->supervisor;
    Error unused;
    if (child->identity.device != CONTROL_DEVICE_UNKNOWN)
        return;
    const DeviceInfo *chosen = devices->count ? device_list_select(devices, NULL, &unused) : NULL;
    child->identity.device = chosen ? chosen->index : 0;
    /* A service's own user has no clients to keep a worker warm for. */
    if (supervisor->settings.group != SETTING_NO_GROUP)
        child_stop(child);
    else
        boards_invite(child);
    supervisor_on_devices(supervisor, devices);
}

static void on_fault(Child *child, const ControlFault *fault)
{
    if (!fault->cause[0]) {
        child_expel(child, "failed without a cause");
        return;
    }
    if (!child->fault.cause[0] && !child->handover)
        heartbeat_monitor_on_fault(child);
    child->holds_arrivals |= !child->has_given_up && !child->has_handed_over && child->is_ready;
    child->is_retiring = true;
    child->fault = *fault;
    child->fault.cause[sizeof fault->cause - 1] = '\0';
    child->fault.kernel[sizeof fault->kernel - 1] = '\0';
}

static void on_connection_gone(Child *child)
{
    child->connections--;
    if (child->identity.isolated && child->connections == 0 && !child->has_handed_over)
        child_stop(child);
}

static void on_closed(Child *child)
{
    if (!child->adopted) {
        child_expel(child, "closed a connection that it never had");
        return;
    }
    child->adopted--;
    on_connection_gone(child);
}

/* Were a socket closed while its message waits in the channel, the worker would be sent whatever
 * took its number next, such as another user's connection. */
static Arrival *acknowledged_arrival(Child *child)
{
    if (child->connections - child->adopted > channel_unsent_clients(child->channel))
        return LIST_FIRST(&child->arrivals, Arrival, link);
    child_expel(child, "answered for a connection that it was never sent");
    return NULL;
}

static void on_adopted(Child *child)
{
    Arrival *arrival = acknowledged_arrival(child);
    if (!arrival)
        return;
    child->adopted++;
    arrival_free(arrival);
}

static void on_declined(Child *child)
{
    Arrival *arrival = acknowledged_arrival(child);
    if (!arrival)
        return;
    Error error;
    error_format(&error, ERROR_OUT_OF_MEMORY,
                 "this user's worker is out of descriptors; close a connection or free mappable "
                 "buffers, or raise the daemon's limit on open files");
    arrival_refuse(arrival, &error);
    on_connection_gone(child);
}

static void on_handover(Child *child, ControlHandover *message)
{
    message->reason[sizeof message->reason - 1] = '\0';
    if (message->step == HANDOVER_ASK) {
        replacement_begin(child, message);
    } else if (message->step == HANDOVER_GIVE_UP) {
        child->has_given_up = true;
        handover_release(child);
        child->holds_arrivals = false;
        arrivals_route_held(child->supervisor);
    } else if (message->step == HANDOVER_PREPARED || message->step == HANDOVER_REFUSE) {
        handover_on_message(child, message);
    } else if (!inheritance_on_verdict(child, message)) {
        child_expel(child, "broke the rules of a hand-over");
    }
}

static void on_message(void *owner, ControlType type, ControlMessage *message, Descriptors *fds)
{
    (void)fds;
    Child *child = owner;
    switch (type) {
    case CONTROL_DEVICES:
        on_devices(child, &message->devices);
        break;
    case CONTROL_READY:
        child->is_ready = true;
        break;
    case CONTROL_SUSPECTS:
        if (!child->has_named_suspects)
            offenders_on_fault(&child->user->offenders, &child->identity, &message->suspects);
        child->has_named_suspects = true;
        break;
    case CONTROL_FAULT:
        on_fault(child, &message->fault);
        break;
    case CONTROL_ADOPTED:
        on_adopted(child);
        break;
    case CONTROL_CLOSED:
        on_closed(child);
        break;
    case CONTROL_DECLINED:
        on_declined(child);
        break;
    case CONTROL_UNUSED:
        /* A client on its way is counted already, and after this the worker gets no more. */
        if (child->connections == 0 && !child->is_retiring && !child->handover &&
            !child->inheritance)
            child_stop(child);
        break;
    case CONTROL_PARDON:
        offenders_pardon(&child->user->offenders, (int32_t)message->token);
        break;
    case CONTROL_HEARTBEAT:
        heartbeat_monitor_on_heartbeat(child, message->token);
        break;
    case CONTROL_LOG:
        log_relay_pass(child->log_relay, &message->log);
        break;
    case CONTROL_BUDGET_ASK:
    case CONTROL_BUDGET_RETURN:
    case CONTROL_BUDGET_SQUEEZED:
    case CONTROL_BUDGET_AMEND:
    case CONTROL_BUDGET_WITHDRAW:
    case CONTROL_BUDGET_PASS_ASK:
        /* Its leases have ended, or are about to. */
        if (child->has_handed_over)
            break;
        if (message->budget.kind >= BUDGET_KIND_COUNT ||
            !lease_on_message(child, type, &message->budget))
            child_expel(child, "broke the rules of a memory budget");
        break;
    case CONTROL_COUNTERS:
        child->counters = message->counters;
        break;
    case CONTROL_STATUS_ASK:
    case CONTROL_REPORT_CLIENTS:
    case CONTROL_REPORT:
        status_relay_on_message(child, type, message);
        break;
    case CONTROL_DIRECTIVE_ASK:
    case CONTROL_DIRECTIVE_REPLY:
    case CONTROL_SPANS:
        directive_relay_on_message(child, type, message);
        break;
    case CONTROL_HANDOVER:
        on_handover(child, &message->handover);
        break;
    default:
        child_expel(child, "sent a message that only the supervisor may");
    }
}

static void on_channel_lost(void *owner)
{
    child_kill(owner);
}

/* Returns a libuv status. */
static int start_process(Child *child, int errors)
{
    static char program[] = "clmuxd", flag[] = "--worker";
    /* Kernels can printf to standard output, and that is no place for a client's text. */
    uv_stdio_container_t stdio[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_IGNORE},
        {.flags = UV_INHERIT_FD, .data.fd = errors},
        [CONTROL_FD] = {.flags = UV_INHERIT_FD, .data.fd = child->channel_end},
    };
    /* /proc/self/exe stays this very build through an upgrade, and so do the control structs. Its
     * own session keeps a terminal's Ctrl-C from reaching the worker before the supervisor. */
    uv_process_options_t options = {.file = "/proc/self/exe",
                                    .args = (char *[]){program, flag, NULL},
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio = stdio,
                                    .stdio_count = COUNT_OF(stdio),
                                    .exit_cb = on_process_exit};
    int status = uv_spawn(child->supervisor->loop, &child->process, &options);
    child->process.data = child;
    child->open_handles++;
    return status;
}

static void spawn(uv_timer_t *timer)
{
    Child *child = timer->data;
    int errors = -1;
    child->spawned_ns = uv_hrtime();
    child->log_relay =
        log_relay_new(child->supervisor->loop, child->user, &child->identity, &errors);
    int status = child->log_relay ? start_process(child, errors) : uv_translate_sys_error(errno);
    descriptor_close(&errors);
    descriptor_close(&child->channel_end);
    if (status < 0) {
        text_append(child->fault.cause, sizeof child->fault.cause, "cannot start a worker: %s",
                    uv_strerror(status));
        child_finish(child);
        return;
    }
    child->identity.pid = child->process.pid;
    if (!kill_switch_tie(&child->kill_switch, child->process.pid)) {
        text_append(child->fault.cause, sizeof child->fault.cause, "cannot start a worker: %s",
                    strerror(errno));
        child_kill(child);
    }
    heartbeat_monitor_expect(child);
    log_debug("started worker %d for uid %u", child->identity.pid, child->identity.uid);
}

static void send_orders(Child *child)
{
    const Supervisor *supervisor = child->supervisor;
    ControlStart start = {.settings = supervisor->settings,
                          .identity = child->identity,
                          .supervisor_pid = getpid(),
                          .daemon_started_ns = supervisor->started_ns};
    if (child->identity.device != CONTROL_DEVICE_UNKNOWN)
        memcpy(start.device_name, supervisor->devices.items[child->identity.device].name,
               sizeof start.device_name);
    channel_send(child->channel, CONTROL_START, &start);
}

Child *child_new(Supervisor *supervisor, WorkerIdentity identity, Error *error)
{
    static const ChannelHandlers handlers = {on_message, on_channel_lost};
    int ends[2] = {-1, -1};
    User *user = user_for(supervisor, identity.uid);
    Child *child = user ? calloc(1, sizeof *child) : NULL;
    if (!child || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
        !(child->channel = channel_new(supervisor->loop, ends[0], &handlers, child))) {
        error_format(error, ERROR_OUT_OF_MEMORY, "cannot start a worker: %s", strerror(errno));
        descriptor_close(&ends[1]);
        free(child);
        return NULL;
    }
    channel_refuse_descriptors(child->channel);
    child->supervisor = supervisor;
    child->user = user;
    child->identity = identity;
    child->identity.pid = 0;
    child->channel_end = ends[1];
    list_init(&child->arrivals);
    list_init(&child->link);
    list_append(&supervisor->children, &child->link);
    send_orders(child);
    if (identity.device != CONTROL_DEVICE_UNKNOWN)
        boards_invite(child);
    directive_relay_welcome(child);

    uv_timer_init(supervisor->loop, &child->delay);
    uv_timer_init(supervisor->loop, &child->monitor.timer);
    child->delay.data = child->monitor.timer.data = child;
    child->open_handles = 2;
    uv_timer_start(&child->delay, spawn, identity.isolated ? 0 : user_back_off_ms(user), 0);
    return child;
}

Child *child_find(const Supervisor *supervisor, WorkerIdentity wanted)
{
    LIST_EACH (Child, child, &supervisor->children, link)
        if (workers_are_alike(&child->identity, &wanted) && !child->is_retiring &&
            !child->is_reserved)
            return child;
    return NULL;
}

Child *child_for(Supervisor *supervisor, WorkerIdentity wanted, Error *error)
{
    Child *running = child_find(supervisor, wanted);
    if (running)
        return running;
    if (wanted.isolated &&
        !admission_allows_isolated(supervisor, user_find(supervisor, wanted.uid), error))
        return NULL;
    return child_new(supervisor, wanted, error);
}

void child_take_arrival(Child *child, Arrival *arrival)
{
    child->connections++;
    list_append(&child->arrivals, &arrival->link);
    channel_send_with(child->channel, CONTROL_CLIENT, &arrival->client, arrival->fds);
    heartbeat_monitor_expect(child);
}
