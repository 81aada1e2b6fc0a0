#include "daemon/supervisor/status_relay.h"

#include "daemon/supervisor/roll_call.h"
#include "proto/checked.h"

static bool may_see(const Child *asker, uint32_t uid)
{
    return asker->identity.uid == uid || user_is_privileged(asker->identity.uid);
}

static bool is_asked(const RollCall *roll_call, const Child *child)
{
    return may_see(roll_call->asker, child->identity.uid);
}

static WorkerState state_of(RollCall *roll_call, const Child *child)
{
    if (child->is_retiring)
        return WORKER_STOPPING;
    if (!child->is_ready)
        return WORKER_STARTING;
    return roll_call_respondent(roll_call, child) ? WORKER_UNRESPONSIVE : WORKER_RUNNING;
}

static void send_fault(const RollCall *roll_call, FaultRecord record)
{
    channel_send(roll_call->asker->channel, CONTROL_STATUS_FAULT,
                 &(ControlPastFault){roll_call->request.token, record});
}

static void describe_worker(RollCall *roll_call, const Child *child, ControlTotals *totals)
{
    channel_send(roll_call->asker->channel, CONTROL_STATUS_WORKER,
                 &(ControlStanding){roll_call->request.token, child->identity,
                                    state_of(roll_call, child), child->connections,
                                    child->spawned_ns ? uv_hrtime() - child->spawned_ns : 0});
    counters_add(&totals->counters, &child->counters);
    /* A driver can take seconds to let a failed worker exit. */
    if (child->fault.cause[0] && !child->was_told_to_stop)
        send_fault(roll_call, child_fault_record(child));
}

static void describe_user(const RollCall *roll_call, const User *user, ControlTotals *totals)
{
    for (uint64_t i = 0; i < min_u64(user->fault_count, USER_FAULTS_KEPT); i++)
        send_fault(roll_call, user->faults[i]);
    ControlOffender offender = {.token = roll_call->request.token};
    for (size_t i = 0; i < OFFENDERS_KEPT; i++)
        if (offenders_report(&user->offenders, i, &offender.report))
            channel_send(roll_call->asker->channel, CONTROL_STATUS_OFFENDER, &offender);
    counters_add(&totals->counters, &user->retired);
    totals->faults += user->fault_count;
    totals->refusals += user->refusals;
}

static void finish(RollCall *roll_call)
{
    Supervisor *supervisor = roll_call->asker->supervisor;
    ControlTotals totals = {.token = roll_call->request.token};
    LIST_EACH (Child, child, &supervisor->children, link)
        if (may_see(roll_call->asker, child->identity.uid))
            describe_worker(roll_call, child, &totals);
    LIST_EACH (User, user, &supervisor->users, link)
        if (may_see(roll_call->asker, user->uid))
            describe_user(roll_call, user, &totals);
    if (user_is_privileged(roll_call->asker->identity.uid))
        totals.refusals += supervisor->strangers;
    channel_send(roll_call->asker->channel, CONTROL_STATUS_DONE, &totals);
    roll_call->asker->awaits_status = false;
}

static const RollCallType status_type = {is_asked, finish};

static void begin(Child *asker, uint64_t token)
{
    RollCall *roll_call = roll_call_new(&status_type, asker, &(ControlDirective){.token = token});
    if (!roll_call)
        return;
    asker->awaits_status = true;
    for (size_t i = 0; i < roll_call->count; i++)
        channel_send_token(roll_call->respondents[i].child->channel, CONTROL_REPORT_ASK,
                           roll_call->token);
}

static void relay_clients(const RollCall *roll_call, Respondent *from, ControlClients *clients)
{
    if (clients->count == 0 || clients->count > CONTROL_CLIENTS_PER_PACKET ||
        clients->count > from->clients_left)
        return;
    from->clients_left -= clients->count;
    for (ClientReport *item = clients->items; item < clients->items + clients->count; item++) {
        item->name[WIRE_NAME_BYTES] = '\0';
        item->priority = (uint32_t)min_u64(item->priority, PRIORITY_COUNT - 1);
    }
    clients->token = roll_call->request.token;
    clients->identity = from->child->identity;
    channel_send(roll_call->asker->channel, CONTROL_REPORT_CLIENTS, clients);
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
    RollCall *roll_call = roll_call_find(&status_type, message->token, child);
    if (!roll_call)
        return;
    if (type == CONTROL_REPORT_CLIENTS) {
        relay_clients(roll_call, roll_call_respondent(roll_call, child), &message->clients);
        return;
    }
    message->report.token = roll_call->request.token;
    message->report.identity = child->identity;
    OrphanReport *orphan = &message->report.report.orphan;
    orphan->kernel[sizeof orphan->kernel - 1] = '\0';
    channel_send(roll_call->asker->channel, CONTROL_REPORT, &message->report);
    roll_call_strike_off(roll_call, child);
}
