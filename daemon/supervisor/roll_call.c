#include "daemon/supervisor/roll_call.h"

#include <stdlib.h>

#define PATIENCE_MS 1000

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, RollCall, patience));
}

static void finish(RollCall *roll_call)
{
    list_remove(&roll_call->link);
    roll_call->type->finish(roll_call);
    uv_close((uv_handle_t *)&roll_call->patience, on_closed);
}

static void on_patience_over(uv_timer_t *timer)
{
    finish(CONTAINER_OF(timer, RollCall, patience));
}

RollCall *roll_call_new(const RollCallType *type, Child *asker, const ControlDirective *request)
{
    Supervisor *supervisor = asker->supervisor;
    size_t children = 0;
    LIST_EACH (Child, child, &supervisor->children, link)
        children++;
    RollCall *roll_call = calloc(1, sizeof *roll_call + children * sizeof(Respondent));
    if (!roll_call) {
        child_kill(asker);
        return NULL;
    }
    roll_call->type = type;
    roll_call->token = ++supervisor->last_roll_call_token;
    roll_call->asker = asker;
    roll_call->request = *request;
    list_init(&roll_call->link);
    list_append(&supervisor->roll_calls, &roll_call->link);
    uv_timer_init(supervisor->loop, &roll_call->patience);
    uv_timer_start(&roll_call->patience, on_patience_over, PATIENCE_MS, 0);

    LIST_EACH (Child, child, &supervisor->children, link) {
        if (child->is_ready && type->includes(roll_call, child)) {
            roll_call->respondents[roll_call->count++] = (Respondent){child, child->connections};
            heartbeat_monitor_expect(child);
        }
    }
    roll_call->missing = roll_call->count;
    return roll_call;
}

Respondent *roll_call_respondent(RollCall *roll_call, const Child *child)
{
    for (size_t i = 0; i < roll_call->count; i++)
        if (roll_call->respondents[i].child == child)
            return &roll_call->respondents[i];
    return NULL;
}

RollCall *roll_call_find(const RollCallType *type, uint64_t token, const Child *child)
{
    LIST_EACH (RollCall, roll_call, &child->supervisor->roll_calls, link)
        if (roll_call->type == type && roll_call->token == token)
            return roll_call_respondent(roll_call, child) ? roll_call : NULL;
    return NULL;
}

void roll_call_strike_off(RollCall *roll_call, const Child *child)
{
    Respondent *respondent = roll_call_respondent(roll_call, child);
    if (!respondent)
        return;
    respondent->child = NULL;
    if (--roll_call->missing == 0)
        finish(roll_call);
}

void roll_calls_forget(Child *child)
{
    LIST_EACH (RollCall, roll_call, &child->supervisor->roll_calls, link) {
        if (roll_call->asker == child)
            finish(roll_call);
        else
            roll_call_strike_off(roll_call, child);
    }
}
