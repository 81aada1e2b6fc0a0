#include "daemon/supervisor/survey.h"

#include <stdlib.h>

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

static bool may_see(const Child *asker, const Child *other)
{
    return other->is_ready && other->identity.uid == asker->identity.uid;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Survey, patience));
}

static void finish(Survey *survey)
{
    channel_send_token(survey->asker->channel, CONTROL_STATUS_DONE, survey->asker_token);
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
        count += may_see(asker, child);
    Survey *survey = calloc(1, sizeof *survey + count * sizeof(Respondent));
    if (!survey) {
        child_kill(asker);
        return;
    }
    survey->token = ++supervisor->last_survey_token;
    survey->asker = asker;
    survey->asker_token = asker_token;
    survey->missing = count;
    list_init(&survey->link);
    list_append(&supervisor->surveys, &survey->link);
    uv_timer_init(supervisor->loop, &survey->patience);
    uv_timer_start(&survey->patience, on_patience_over, PATIENCE_MS, 0);

    LIST_EACH (Child, child, &supervisor->children, link) {
        if (may_see(asker, child)) {
            survey->respondents[survey->count++] = (Respondent){child, child->connections};
            channel_send_token(child->channel, CONTROL_REPORT_ASK, survey->token);
        }
    }
}

static Respondent *respondent_for(Survey *survey, const Child *child)
{
    for (size_t i = 0; i < survey->count; i++)
        if (survey->respondents[i].child == child)
            return &survey->respondents[i];
    return NULL;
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
