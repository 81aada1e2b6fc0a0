#include "daemon/supervisor/inheritance.h"

#include "proto/checked.h"

void inheritance_begin(Inheritance *inheritance, Child *heir, int socket)
{
    inheritance->heir = heir;
    inheritance->token = ++heir->supervisor->last_handover_token;
    heir->inheritance = inheritance;
    heir->verdicts_due++;
    channel_give(heir->channel, CONTROL_HANDOVER,
                 &(ControlHandover){.token = inheritance->token, .step = HANDOVER_INHERIT}, socket);
    heartbeat_monitor_expect(heir);
}

void inheritance_end(Inheritance *inheritance, bool serves)
{
    Child *heir = inheritance->heir;
    if (!heir)
        return;
    inheritance->heir = NULL;
    heir->inheritance = NULL;
    serves &= inheritance->is_accepted;
    channel_send(heir->channel, CONTROL_HANDOVER,
                 &(ControlHandover){.token = inheritance->token,
                                    .step = serves ? HANDOVER_SERVE : HANDOVER_ABANDON});
    heartbeat_monitor_expect(heir);
    if (serves) {
        heir->connections += inheritance->connections;
        heir->adopted += inheritance->connections;
        for (uint32_t i = 0; inheritance->connections && i < inheritance->donors.count; i++)
            lineage_add(&heir->lineage, inheritance->donors.pids[i]);
    }
    bool is_useless = serves ? heir->identity.isolated && !heir->connections : heir->is_reserved;
    heir->is_reserved = false;
    if (!is_useless)
        return;
    /* It may be stuck, and until it ends it keeps the clients' sockets open. */
    heir->was_told_to_stop = true;
    child_kill(heir);
    if (heir->identity.pid == 0)
        child_stop(heir);
}

static void object(Inheritance *inheritance, const char *objection)
{
    inheritance_end(inheritance, false);
    inheritance->is_accepted = false;
    inheritance->on_verdict(inheritance, objection);
}

bool inheritance_on_verdict(Child *heir, const ControlHandover *verdict)
{
    if ((verdict->step != HANDOVER_ACCEPT && verdict->step != HANDOVER_REJECT) ||
        !heir->verdicts_due)
        return false;
    heir->verdicts_due--;
    bool fits = true;
    for (BudgetKind kind = 0; kind < BUDGET_KIND_COUNT; kind++)
        fits &= lease_inherit(heir, kind, verdict->leases[kind]);
    Inheritance *inheritance = heir->inheritance;
    if (!inheritance || inheritance->token != verdict->token)
        return fits;
    bool is_reserved = heir->is_reserved;
    if (verdict->step == HANDOVER_REJECT) {
        object(inheritance, verdict->reason);
    } else if (!fits) {
        object(inheritance, "the clients hold more than the new --host-memory or --user-memory");
    } else {
        inheritance->is_accepted = true;
        inheritance->awaits_exit = verdict->awaits_exit;
        inheritance->connections = (uint32_t)min_u64(verdict->connections, INT32_MAX);
        inheritance->on_verdict(inheritance, NULL);
    }
    /* Claiming more than the budgets allow breaks the rules. But a worker that was started only for
     * this has just been killed by the objection, and need not be expelled as well. */
    return fits || is_reserved;
}

void inheritance_forget(Child *heir)
{
    Inheritance *inheritance = heir->inheritance;
    if (!inheritance)
        return;
    Error error;
    error_format(&error, ERROR_DEVICE_ERROR, "the new worker has ended: %s",
                 heir->fault.cause[0] ? heir->fault.cause : "it was told to");
    heir->inheritance = NULL;
    inheritance->heir = NULL;
    object(inheritance, error.message);
}
