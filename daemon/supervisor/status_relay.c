#include "daemon/supervisor/status_relay.h"

#include <stdlib.h>

#include "proto/checked.h"

/* A worker that is stuck must not make everyone's status hang. */
#define PATIENCE_MS 1000

typedef struct {
    Child *child;          /* NULL once it has reported */
    uint32_t clients_left; /* that it can honestly still report */
} Respondent;

typedef struct {
    List link;
    uv_timer_t patience;
    uint64_t token;
    Child *asker;
    uint64_t asker_token;
    size_t count, missing;
    Respondent respondents[];
} StatusRelay;

static bool may_see(const Child *asker, uint32_t uid)
{
    return asker->identity.uid == uid || user_is_privileged(asker->identity.uid);
}

static bool is_asked(const Child *asker, const Child *other)
{
    return other->is_ready && may_see(asker, other->identity.uid);
}

static Respondent *respondent_for(StatusRelay *status_relay, const Child *child)
{
    for (size_t i = 0; i < status_relay->count; i++)
        if (status_relay->respondents[i].child == child)
            return &status_relay->respondents[i];
    return NULL;
}

static WorkerState state_of(StatusRelay *status_relay, const Child *child)
{
    if (child->is_retiring)
        return WORKER_STOPPING;
    if (!child->is_ready)
        return WORKER_STARTING;
    return respondent_for(status_relay, child) ? WORKER_UNRESPONSIVE : WORKER_RUNNING;
}

static void send_fault(const StatusRelay *status_relay, FaultRecord record)
{
    channel_send(status_relay->asker->channel, CONTROL_STATUS_FAULT,
                 &(ControlPastFault){status_relay->asker_token, record});
}

static void describe_worker(StatusRelay *status_relay, const Child *child, ControlTotals *totals)
{
    channel_send(status_relay->asker->channel, CONTROL_STATUS_WORKER,
                 &(ControlStanding){status_relay->asker_token, child->identity,
                                    state_of(status_relay, child), child->connections,
                                    child->spawned_ns ? uv_hrtime() - child->spawned_ns : 0});
    counters_add(&totals->counters, &child->counters);
    /* A driver can take seconds to let a failed worker exit. */
    if (child->fault.cause[0] && !child->was_told_to_stop)
        send_fault(status_relay, child_fault_record(child));
}

static void describe_user(const StatusRelay *status_relay, const User *user, ControlTotals *totals)
{
    for (uint64_t i = 0; i < min_u64(user->fault_count, USER_FAULTS_KEPT); i++)
        send_fault(status_relay, user->faults[i]);
    counters_add(&totals->counters, &user->retired);
    totals->faults += user->fault_count;
    totals->refusals += user->refusals;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, StatusRelay, patience));
}

static void finish(StatusRelay *status_relay)
{
    Supervisor *supervisor = status_relay->asker->supervisor;
    ControlTotals totals = {.token = status_relay->asker_token};
    LIST_EACH (Child, child, &supervisor->children, link)
        if (may_see(status_relay->asker, child->identity.uid))
            describe_worker(status_relay, child, &totals);
    LIST_EACH (User, user, &supervisor->users, link)
        if (may_see(status_relay->asker, user->uid))
            describe_user(status_relay, user, &totals);
    if (user_is_privileged(status_relay->asker->identity.uid))
        totals.refusals += supervisor->strangers;
    channel_send(status_relay->asker->channel, CONTROL_STATUS_DONE, &totals);
    status_relay->asker->awaits_status = false;
    list_remove(&status_relay->link);
    uv_close((uv_handle_t *)&status_relay->patience, on_closed);
}

static void on_patience_over(uv_timer_t *timer)
{
    finish(CONTAINER_OF(timer, StatusRelay, patience));
}

static void begin(Child *asker, uint64_t asker_token)
{
    Supervisor *supervisor = asker->supervisor;
    size_t count = 0;
    LIST_EACH (Child, child, &supervisor->children, link)
        count += is_asked(asker, child);
    StatusRelay *status_relay = calloc(1, sizeof *status_relay + count * sizeof(Respondent));
    if (!status_relay) {
        child_kill(asker);
        return;
    }
    asker->awaits_status = true;
    status_relay->token = ++supervisor->last_status_token;
    status_relay->asker = asker;
    status_relay->asker_token = asker_token;
    status_relay->missing = count;
    list_init(&status_relay->link);
    list_append(&supervisor->status_relays, &status_relay->link);
    uv_timer_init(supervisor->loop, &status_relay->patience);
    uv_timer_start(&status_relay->patience, on_patience_over, PATIENCE_MS, 0);

    LIST_EACH (Child, child, &supervisor->children, link) {
        if (is_asked(asker, child)) {
            status_relay->respondents[status_relay->count++] =
                (Respondent){child, child->connections};
            channel_send_token(child->channel, CONTROL_REPORT_ASK, status_relay->token);
            heartbeat_monitor_expect(child);
        }
    }
}

static void strike_off(StatusRelay *status_relay, Respondent *respondent)
{
    respondent->child = NULL;
    if (--status_relay->missing == 0)
        finish(status_relay);
}

static void relay_clients(const StatusRelay *status_relay, Respondent *from,
                          ControlClients *clients)
{
    if (clients->count == 0 || clients->count > CONTROL_CLIENTS_PER_PACKET ||
        clients->count > from->clients_left)
        return;
    from->clients_left -= clients->count;
    for (uint32_t i = 0; i < clients->count; i++)
        clients->items[i].name[WIRE_NAME_BYTES] = '\0';
    clients->token = status_relay->asker_token;
    clients->identity = from->child->identity;
    channel_send(status_relay->asker->channel, CONTROL_REPORT_CLIENTS, clients);
}

void status_relay_on_message(Child *child, ControlType type, ControlMessage *message)
{
    if (type == CONTROL_STATUS_ASK) {
        if (child->awaits_status)
            child_expel(child, "asked for status again before it had an answer");
        else
            begin(child, message->token);
        return;
    }
    LIST_EACH (StatusRelay, status_relay, &child->supervisor->status_relays, link) {
        Respondent *from =
            status_relay->token == message->token ? respondent_for(status_relay, child) : NULL;
        if (!from)
            continue;
        if (type == CONTROL_REPORT_CLIENTS) {
            relay_clients(status_relay, from, &message->clients);
            return;
        }
        message->report.token = status_relay->asker_token;
        message->report.identity = child->identity;
        OrphanReport *orphan = &message->report.report.orphan;
        orphan->kernel[sizeof orphan->kernel - 1] = '\0';
        channel_send(status_relay->asker->channel, CONTROL_REPORT, &message->report);
        strike_off(status_relay, from);
        return;
    }
}

void status_relays_forget(Child *child)
{
    LIST_EACH (StatusRelay, status_relay, &child->supervisor->status_relays, link) {
        Respondent *respondent = respondent_for(status_relay, child);
        if (status_relay->asker == child)
            finish(status_relay);
        else if (respondent)
            strike_off(status_relay, respondent);
    }
}
