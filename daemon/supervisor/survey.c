#include "daemon/supervisor/survey.h"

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
} Survey;

static bool may_see(const Child *asker, uint32_t uid)
{
    return asker->identity.uid == uid || user_is_privileged(asker->identity.uid);
}

static bool is_asked(const Child *asker, const Child *other)
{
    return other->is_ready && may_see(asker, other->identity.uid);
}

static Respondent *respondent_for(Survey *survey, const Child *child)
{
    for (size_t i = 0; i < survey->count; i++)
        if (survey->respondents[i].child == child)
            return &survey->respondents[i];
    return NULL;
}

static WorkerState state_of(Survey *survey, const Child *child)
{
    if (child->is_retiring)
        return WORKER_STOPPING;
    if (!child->is_ready)
        return WORKER_STARTING;
    return respondent_for(survey, child) ? WORKER_UNRESPONSIVE : WORKER_RUNNING;
}

static void send_fault(const Survey *survey, FaultRecord record)
{
    channel_send(survey->asker->channel, CONTROL_STATUS_FAULT,
                 &(ControlPastFault){survey->asker_token, record});
}

static void describe_worker(Survey *survey, const Child *child, ControlTotals *totals)
{
    channel_send(survey->asker->channel, CONTROL_STATUS_WORKER,
                 &(ControlStanding){survey->asker_token, child->identity, state_of(survey, child),
                                    child->connections,
                                    child->spawned_ns ? uv_hrtime() - child->spawned_ns : 0});
    counters_add(&totals->counters, &child->counters);
    /* A driver can take seconds to let a failed worker exit. */
    if (child->fault.cause[0] && !child->was_told_to_stop)
        send_fault(survey, child_fault_record(child));
}

static void describe_user(const Survey *survey, const User *user, ControlTotals *totals)
{
    for (uint64_t i = 0; i < min_u64(user->fault_count, USER_FAULTS_KEPT); i++)
        send_fault(survey, user->faults[i]);
    counters_add(&totals->counters, &user->retired);
    totals->faults += user->fault_count;
    totals->refusals += user->refusals;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Survey, patience));
}

static void finish(Survey *survey)
{
    Supervisor *supervisor = survey->asker->supervisor;
    ControlTotals totals = {.token = survey->asker_token};
    LIST_EACH (Child, child, &supervisor->children, link)
        if (may_see(survey->asker, child->identity.uid))
            describe_worker(survey, child, &totals);
    LIST_EACH (User, user, &supervisor->users, link)
        if (may_see(survey->asker, user->uid))
            describe_user(survey, user, &totals);
    if (user_is_privileged(survey->asker->identity.uid))
        totals.refusals += supervisor->strangers;
    channel_send(survey->asker->channel, CONTROL_STATUS_DONE, &totals);
    survey->asker->awaits_survey = false;
    list_remove(&survey->link);
    uv_close((uv_handle_t *)&survey->patience, on_closed);
}

static void on_patience_over(uv_timer_t *timer)
{
    finish(CONTAINER_OF(timer, Survey, patience));
}

static void begin(Child *asker, uint64_t asker_token)
{
    Supervisor *supervisor = asker->supervisor;
    size_t count = 0;
    LIST_EACH (Child, child, &supervisor->children, link)
        count += is_asked(asker, child);
    Survey *survey = calloc(1, sizeof *survey + count * sizeof(Respondent));
    if (!survey) {
        child_kill(asker);
        return;
    }
    asker->awaits_survey = true;
    survey->token = ++supervisor->last_survey_token;
    survey->asker = asker;
    survey->asker_token = asker_token;
    survey->missing = count;
    list_init(&survey->link);
    list_append(&supervisor->surveys, &survey->link);
    uv_timer_init(supervisor->loop, &survey->patience);
    uv_timer_start(&survey->patience, on_patience_over, PATIENCE_MS, 0);

    LIST_EACH (Child, child, &supervisor->children, link) {
        if (is_asked(asker, child)) {
            survey->respondents[survey->count++] = (Respondent){child, child->connections};
            channel_send_token(child->channel, CONTROL_REPORT_ASK, survey->token);
            vigil_expect(child);
        }
    }
}

static void strike_off(Survey *survey, Respondent *respondent)
{
    respondent->child = NULL;
    if (--survey->missing == 0)
        finish(survey);
}

static void relay_clients(const Survey *survey, Respondent *from, ControlClients *clients)
{
    if (clients->count == 0 || clients->count > CONTROL_CLIENTS_PER_PACKET ||
        clients->count > from->clients_left)
        return;
    from->clients_left -= clients->count;
    for (uint32_t i = 0; i < clients->count; i++)
        clients->items[i].name[WIRE_NAME_BYTES] = '\0';
    clients->token = survey->asker_token;
    clients->identity = from->child->identity;
    channel_send(survey->asker->channel, CONTROL_REPORT_CLIENTS, clients);
}

void survey_on_message(Child *child, ControlType type, ControlMessage *message)
{
    if (type == CONTROL_STATUS_ASK) {
        if (child->awaits_survey)
            child_expel(child, "asked for status again before it had an answer");
        else
            begin(child, message->token);
        return;
    }
    LIST_EACH (Survey, survey, &child->supervisor->surveys, link) {
        Respondent *from = survey->token == message->token ? respondent_for(survey, child) : NULL;
        if (!from)
            continue;
        if (type == CONTROL_REPORT_CLIENTS) {
            relay_clients(survey, from, &message->clients);
            return;
        }
        message->report.token = survey->asker_token;
        message->report.identity = child->identity;
        OrphanReport *orphan = &message->report.report.orphan;
        orphan->kernel[sizeof orphan->kernel - 1] = '\0';
        channel_send(survey->asker->channel, CONTROL_REPORT, &message->report);
        strike_off(survey, from);
        return;
    }
}

void surveys_forget(Child *child)
{
    LIST_EACH (Survey, survey, &child->supervisor->surveys, link) {
        Respondent *respondent = respondent_for(survey, child);
        if (survey->asker == child)
            finish(survey);
        else if (respondent)
            strike_off(survey, respondent);
    }
}
