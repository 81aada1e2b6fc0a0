#include "daemon/supervisor/handover.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/common/clock.h"

static void order(const Handover *handover, Child *donor, HandoverStep step)
{
    channel_send(donor->channel, CONTROL_HANDOVER,
                 &(ControlHandover){.token = handover->token, .step = step});
    if (!donor->fault.cause[0])
        heartbeat_monitor_expect(donor);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void finish(Handover *handover, const char *objection)
{
    Supervisor *supervisor = handover->supervisor;
    handover->is_decided = true;
    for (size_t i = 0; i < handover->count; i++) {
        Child *donor = handover->parts[i].donor;
        if (!donor)
            continue;
        donor->handover = NULL;
        donor->holds_arrivals = false;
        if (objection)
            handover_resume(donor);
    }
    if (objection)
        handover->type->call_off(handover, objection);
    else
        handover->type->commit(handover);
    uv_close((uv_handle_t *)&handover->deadline, on_closed);
    arrivals_route_held(supervisor);
}

void handover_resume(Child *donor)
{
    channel_send(donor->channel, CONTROL_HANDOVER, &(ControlHandover){.step = HANDOVER_RESUME});
    /* A worker that has had a fault takes no new client. It will either ask for a rescue or give
     * up, and new clients are held until it is known which. */
    donor->holds_arrivals = donor->fault.cause[0] && !donor->has_given_up;
    if (donor->fault.cause[0])
        heartbeat_monitor_on_fault(donor);
    else
        heartbeat_monitor_expect(donor);
}

void handover_call_off(Handover *handover, const char *reason)
{
    if (!handover->is_decided)
        finish(handover, reason);
}

static void on_deadline(uv_timer_t *timer)
{
    Handover *handover = timer->data;
    handover_call_off(handover, handover->paused_ns
                                    ? "the workers took too long to move their clients"
                                    : "the workers took too long to prepare");
}

/* Preparing includes the heirs' builds, and the wait for a long kernel of a client's. */
static void set_deadline(Handover *handover)
{
    const Settings *settings = &handover->supervisor->settings;
    uint64_t allowed_ns = settings->worker_timeout_ns + settings->stop_timeout_ns;
    if (!handover->paused_ns)
        allowed_ns += settings->build_timeout_ns + settings->kernel_timeout_ns;
    uv_timer_start(&handover->deadline, on_deadline, allowed_ns / NS_PER_MS, 0);
}

Handover *handover_new(Supervisor *supervisor, const HandoverType *type, void *owner, size_t room)
{
    Handover *handover = calloc(1, sizeof *handover + room * sizeof(HandoverPart));
    if (!handover)
        return NULL;
    handover->type = type;
    handover->owner = owner;
    handover->supervisor = supervisor;
    handover->token = ++supervisor->last_handover_token;
    uv_timer_init(supervisor->loop, &handover->deadline);
    handover->deadline.data = handover;
    set_deadline(handover);
    return handover;
}

int handover_add(Handover *handover, Child *donor)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return -1;
    handover->parts[handover->count++] = (HandoverPart){donor, PART_PREPARING};
    donor->handover = handover;
    channel_give(donor->channel, CONTROL_HANDOVER,
                 &(ControlHandover){.token = handover->token, .step = HANDOVER_PREPARE}, ends[0]);
    if (donor->fault.cause[0])
        uv_timer_stop(&donor->monitor.timer);
    else
        heartbeat_monitor_expect(donor);
    return ends[1];
}

static bool all_have_reached(const Handover *handover, PartState state)
{
    for (size_t i = 0; i < handover->count; i++)
        if (handover->parts[i].state < state)
            return false;
    return true;
}

static void pause_donors(Handover *handover)
{
    handover->paused_ns = uv_hrtime();
    set_deadline(handover);
    for (size_t i = 0; i < handover->count; i++) {
        Child *donor = handover->parts[i].donor;
        if (!donor)
            continue;
        donor->holds_arrivals = true;
        order(handover, donor, HANDOVER_PAUSE);
    }
}

/* What a donor has charged to its clients is the heir's now. Its part of the device comes free only
 * when it has ended. */
static void dismiss_donors(Handover *handover)
{
    handover->is_decided = true;
    uv_timer_stop(&handover->deadline);
    for (size_t i = 0; i < handover->count; i++) {
        Child *donor = handover->parts[i].donor;
        if (!donor)
            continue;
        donor->has_handed_over = donor->is_retiring = true;
        order(handover, donor, HANDOVER_LEAVE);
        heartbeat_monitor_on_stop(donor);
        lease_end(&donor->leases[BUDGET_HOST]);
        lease_end(&donor->leases[BUDGET_USER]);
    }
}

static bool has_donors(const Handover *handover)
{
    for (size_t i = 0; i < handover->count; i++)
        if (handover->parts[i].donor)
            return true;
    return false;
}

void handover_advance(Handover *handover)
{
    if (!handover->paused_ns && all_have_reached(handover, PART_PREPARED))
        pause_donors(handover);
    if (!handover->is_decided && all_have_reached(handover, PART_ACCEPTED))
        dismiss_donors(handover);
    if (handover->is_decided && !(handover->awaits_exits && has_donors(handover)))
        finish(handover, NULL);
}

void handover_on_verdict(Handover *handover, size_t part, const char *objection, bool awaits_exit)
{
    if (handover->is_decided || part >= handover->count || handover->parts[part].state == PART_VOID)
        return;
    if (objection || !handover->paused_ns) {
        handover_call_off(handover, objection ? objection : "a worker sent its manifest too soon");
        return;
    }
    handover->parts[part].state = PART_ACCEPTED;
    handover->awaits_exits |= awaits_exit;
    handover_advance(handover);
}

static HandoverPart *part_of(const Child *donor)
{
    HandoverPart *part = donor->handover->parts;
    while (part->donor != donor)
        part++;
    return part;
}

void handover_on_message(Child *donor, const ControlHandover *message)
{
    Handover *handover = donor->handover;
    if (!handover || handover->token != message->token || handover->is_decided)
        return;
    if (message->step == HANDOVER_REFUSE) {
        handover_call_off(handover, message->reason);
    } else if (part_of(donor)->state == PART_PREPARING) {
        part_of(donor)->state = PART_PREPARED;
        handover_advance(handover);
    }
}

void handover_release(Child *donor)
{
    Handover *handover = donor->handover;
    if (!handover || handover->is_decided)
        return;
    *part_of(donor) = (HandoverPart){NULL, PART_VOID};
    donor->handover = NULL;
    handover_resume(donor);
    handover_advance(handover);
}

void handover_forget(Child *donor)
{
    Handover *handover = donor->handover;
    if (!handover)
        return;
    part_of(donor)->donor = NULL;
    donor->handover = NULL;
    Error error;
    error_format(&error, ERROR_DEVICE_ERROR, "worker %d has ended: %s", donor->identity.pid,
                 donor->fault.cause);
    if (handover->is_decided)
        handover_advance(handover);
    else
        handover_call_off(handover, error.message);
}

Child *handover_find_undecided(const Supervisor *supervisor)
{
    LIST_EACH (Child, child, &supervisor->children, link)
        if (child->handover && !child->handover->is_decided)
            return child;
    return NULL;
}
